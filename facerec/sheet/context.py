"""What every exercise is given: the student's settings, and the data that they name."""

import math
import pickle
import zlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field, fields, replace
from functools import cached_property, lru_cache
from inspect import signature
from itertools import pairwise
from numbers import Integral
from typing import Any, Self
from uuid import UUID, uuid4

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.inputs import true_labels
from facerec.data.loading import Data, load_dataset
from facerec.data.splits import MOST_REPEATS, Split
from facerec.errors import FacerecError, RankError, TooLittleDataError, warn
from facerec.progress import track
from facerec.subspace.blocks import project, row_blocks, squared_lengths
from facerec.subspace.neighbors.search import nearest
from facerec.subspace.pca.estimator import PCA
from facerec.translation import tr, tr_plural

QUICK_TRAIN, QUICK_TEST = 5000, 1000


def whole_pca(X: np.ndarray) -> PCA:
    """Every component. Of many rows, "auto" would take a slow SVD just for the tiniest ones."""
    return PCA(solver="covariance" if len(X) > X.shape[1] else "auto").fit(X)


def squeezed(images: Dataset, side: int) -> Dataset:
    """Each whole image in side × side pixels."""
    return images.prepared(replace(images.preparation, size=(side, side), squeeze=True))


@dataclass(frozen=True)
class SplitData:
    """Training and test images, and a PCA with every component, fitted on the training ones."""

    name: str
    train: Dataset
    test: Dataset
    sample_note: str = ""

    @cached_property
    def pca(self) -> PCA:
        if len(self.train) < 2 or not (pca := whole_pca(self.train.matrix)).n_components_:
            raise FacerecError(f"{self.train.name}: needs at least two different images")
        return pca

    @property
    def rank(self) -> int:
        return self.pca.n_components_

    @property
    def shape(self) -> tuple[int, int]:
        return self.train.preparation.shape

    @property
    def description(self) -> str:
        height, width = self.shape
        labels = tr_plural("{count:,} label", "{count:,} labels", len(set(self.train.labels)))
        sentence = tr(
            "The data set is {name}: {train_count:,} training and {test_count:,} test images of "
            "{width}×{height} pixels, with {labels}.",
            name=self.name,
            train_count=len(self.train),
            test_count=len(self.test),
            width=width,
            height=height,
            labels=labels,
        )
        return sentence + self.sample_note

    def scores(self, matrix: np.ndarray, count: int) -> np.ndarray:
        """The first `count` scores of each row."""
        return project(matrix, self.pca.mean_, self.pca.components_[:count])

    def reconstruct(self, matrix: np.ndarray, count: int) -> np.ndarray:
        """Each row encoded in `count` scores and decoded again."""
        return self.pca.inverse_transform(self.scores(matrix, count))

    def mean_squared_errors(self, matrix: np.ndarray, counts: Sequence[int]) -> np.ndarray:
        """The MSE per pixel of rows that are rebuilt from each of these rising counts of scores."""
        sums = np.zeros(len(counts))
        for rows in row_blocks(matrix):
            scores, gaps = self.scores(matrix[rows], counts[-1]), self.pca.mean_ - matrix[rows]
            for at, (done, count) in enumerate(pairwise([0, *counts])):
                gaps += scores[:, done:count] @ self.pca.components_[done:count]
                sums[at] += squared_lengths(gaps).sum()
        return sums / matrix.size

    def as_images(self, matrix: np.ndarray) -> np.ndarray:
        return matrix.reshape(-1, *self.shape)

    def require_two_labels(self) -> None:
        if len(set(self.train.labels)) < 2:
            raise TooLittleDataError(tr("{name}: a classifier needs two labels", name=self.name))

    def neighbor_accuracy(self, gallery: np.ndarray, queries: np.ndarray) -> float:
        """The nearest neighbour's accuracy, given any features of the training and test images."""
        found = nearest(gallery, queries)[1][:, 0]
        return float(np.mean(self.train.labels[found] == self.test.labels))


@dataclass(frozen=True)
class SheetSettings:
    faces: Data = "orl"
    digits: Data = "mnist"
    n_components: int | None = None  # None leaves each exercise its own ℓ
    sigma: float = 0.5
    quick: bool = False
    seed: int = 0
    split: str | None = None  # a course's rule for which images train, such as "random:5"
    repeats: int | None = None
    of_faces: dict[str, Any] = field(default_factory=dict)  # keywords for `load_dataset`

    @classmethod
    def of(cls, given: dict[str, Any]) -> Self:
        """From one set of keywords: the sheet's own, and those that prepare the faces."""
        keywords = signature(load_dataset).parameters.values()
        of_faces = {each.name: each.default for each in keywords if each.kind is each.KEYWORD_ONLY}
        own = {each.name for each in fields(cls)}
        of_faces = {name: given.get(name, of_faces[name]) for name in of_faces if name not in own}
        return cls(
            **{name: given[name] for name in given if name not in of_faces}, of_faces=of_faces
        )

    def as_keywords(self) -> dict[str, Any]:
        own = {name: value for name, value in vars(self).items() if name != "of_faces"}
        return own | self.of_faces

    @property
    def has_own_faces(self) -> bool:
        is_cut = self.of_faces.get("crop") or self.of_faces.get("detect")
        return self.faces != SheetSettings.faces or bool(is_cut)

    @property
    def has_own_digits(self) -> bool:
        return self.digits != SheetSettings.digits

    def __post_init__(self) -> None:
        count = self.n_components
        if count is not None and not (isinstance(count, Integral) and count >= 1):
            raise FacerecError(f"n_components is {count!r}; the sheet takes a count of at least 1")
        if not (math.isfinite(self.sigma) and 0.001 <= self.sigma <= 100):
            raise FacerecError(f"sigma is {self.sigma!r}; give a number from 0.001 to 100")
        if not (isinstance(self.seed, Integral) and 0 <= self.seed < 2**32):
            raise FacerecError(f"the seed is {self.seed!r}; give a whole number from 0 to 2³² − 1")
        if self.split is not None:
            object.__setattr__(self, "split", str(Split.named(self.split)))
        elif self.repeats not in (None, 1):
            raise FacerecError("repeats need a split that is drawn at random, such as random:5")


class Context:
    def __init__(self, settings: SheetSettings) -> None:
        self.settings, self._run = settings, uuid4()

    def __reduce__(self) -> tuple[Any, ...]:
        """Another process is sent no images. It reads those that it needs, once in a run."""
        return _context_in_this_process, (self._run, pickle.dumps(self.settings))

    def open_what_was_given(self) -> None:
        """Meet a mistake in the student's data now, and not minutes into the sheet."""
        if self.settings.has_own_faces or self.settings.split:
            _ = self.faces.train.images, self.faces.test.images, true_labels(self.faces.test)
        if self.settings.has_own_digits:
            _ = self.digits.train.images, self.digits.test.images, true_labels(self.digits.test)

    def rng(self, purpose: str) -> np.random.Generator:
        """A stream of its own for each purpose, so that an exercise is the same when run alone."""
        return np.random.default_rng([self.settings.seed, zlib.crc32(purpose.encode())])

    def components(self, own: int, rank: int) -> int:
        """The student's ℓ, which must fit the rank; or else the exercise's own, capped at it."""
        given = self.settings.n_components
        if given is not None and given > rank:
            raise RankError(given, rank)
        return given or min(own, rank)

    def components_up_to(self, own: int, most: int) -> int:
        """As `components`, for a small experiment, where a large ℓ should not stop the sheet."""
        given = self.settings.n_components
        if given is not None and given > most:
            warn(tr("an experiment has room for only {most} components", most=most))
        return min(given or own, most)

    def sample(self, dataset: Dataset, count: int, purpose: str) -> Dataset:
        """At most `count` images, drawn at random and kept in order."""
        if len(dataset) <= count:
            return dataset
        return dataset.subset(np.sort(self.rng(purpose).choice(len(dataset), count, replace=False)))

    @cached_property
    def all_faces(self) -> Dataset:
        return load_dataset(self.settings.faces, **self.settings.of_faces)

    def faces_at(self, side: int) -> Dataset:
        """All the faces, squeezed whole into side × side pixels; or at the student's own size."""
        has_own_size = self.settings.of_faces.get("size") is not None
        return self.all_faces if has_own_size else squeezed(self.all_faces, side)

    @cached_property
    def all_digits(self) -> Dataset:
        return load_dataset(self.settings.digits, kind="digits")

    @cached_property
    def faces(self) -> SplitData:
        return self._pictured(self.all_faces, self.settings.split)

    @cached_property
    def digits(self) -> SplitData:
        # A rule such as first:9 is meant for the faces, and would leave MNIST 90 digits.
        return self._pictured(
            self.all_digits, self.settings.split if self.settings.has_own_digits else None
        )

    def test_masks(self, dataset: Dataset) -> list[np.ndarray]:
        """Which images are for testing, in each division by the course's rule."""
        rule, repeats = Split.named(self.settings.split or ""), self.settings.repeats or 1
        if rule.way == "leave-one-out" and len(dataset) > MOST_REPEATS:
            warn(tr("{name}: is too large to leave out each image in turn", name=dataset.name))
            return []
        return list(rule.test_masks(dataset.labels, repeats, self.settings.seed))

    def divisions(self, dataset: Dataset, test_masks: list[np.ndarray]) -> Iterator[SplitData]:
        for is_test in track(test_masks, "Divisions"):
            yield self._sampled(dataset.name, dataset.subset(~is_test), dataset.subset(is_test))

    def _pictured(self, dataset: Dataset, rule: str | None) -> SplitData:
        """The rule's first division, unless that has only one test image to show."""
        if rule in (None, "leave-one-out"):
            return self._sampled(dataset.name, *dataset.split())
        halves = dataset.splits(rule, repeats=self.settings.repeats or 1, seed=self.settings.seed)
        return self._sampled(dataset.name, *next(halves))

    def _sampled(self, name: str, train: Dataset, test: Dataset) -> SplitData:
        if not self.settings.quick or (len(train) <= QUICK_TRAIN and len(test) <= QUICK_TEST):
            return SplitData(name, train, test)
        note = tr(
            " This is a quick run, on a random sample of the {train_count:,} training and "
            "{test_count:,} test images.",
            train_count=len(train),
            test_count=len(test),
        )
        train = self.sample(train, QUICK_TRAIN, "train")
        return SplitData(name, train, self.sample(test, QUICK_TEST, "test"), note)


@lru_cache(maxsize=1)
def _context_in_this_process(run: UUID, settings: bytes) -> Context:
    return Context(pickle.loads(settings))

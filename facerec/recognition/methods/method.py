"""What a method consists of, and the user's choice of one."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from importlib import import_module
from numbers import Real
from typing import Any, Self

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.labels import renumbered
from facerec.errors import FacerecError
from facerec.imaging.preparation import Preparation
from facerec.recognition.methods import METHODS
from facerec.recognition.parts import Background, Features, Gallery, Head, Pixels
from facerec.storage.stored_part import StoredPart
from facerec.subspace.neighbors.search import METRICS

COUNTS = ("drop_first", "n_neighbors", "n_discriminants")
FLAGS = {"n_neighbors": "-k", "n_discriminants": "--discriminants"}  # the others go by their names


@dataclass(frozen=True)
class MethodChoice:
    """A method and its options, as the user chose them. `Recognizer` describes each."""

    method: str = "eigen"
    n_components: float | str | None = None
    whiten: bool = False
    metric: str = "euclidean"
    drop_first: int = 0
    lighting: bool = False
    deskew: bool = False
    n_neighbors: int = 1
    n_discriminants: int | None = None
    uncentred: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.method, str) or self.method not in ("auto", *METHODS):
            names = ", ".join(METHODS)
            raise FacerecError(f"the method is {self.method!r}; choose from auto, {names}")
        for field in fields(self):  # numpy's numbers become JSON's
            if isinstance(value := getattr(self, field.name), np.generic):
                object.__setattr__(self, field.name, value.item())
        wanted = self.n_components
        if wanted not in (None, "auto") and not (isinstance(wanted, Real) and wanted > 0):
            raise FacerecError(
                f"n_components is {wanted!r}; give a count of at least 1, a fraction, or 'auto'"
            )
        for name, value in self.options.items():
            if name in COUNTS and not (isinstance(value, int) and value >= 1):
                raise FacerecError(f"{name} is {value!r}; give a count")
        if self.metric not in METRICS:
            raise FacerecError(f"the metric is {self.metric!r}; choose from {', '.join(METRICS)}")
        if self.method == "auto":
            if not self._takers():
                raise FacerecError(f"no method has all of the options {', '.join(self.options)}")
            return
        for option in self.options.keys() - self.definition.options:
            takers = " and ".join(name for name in METHODS if option in method_named(name).options)
            raise FacerecError(
                f"{spelled(option)} is an option of {takers}, and not of {self.method}"
            )

    def settled(self, dataset: Dataset, background: object = None) -> Self:
        """For "auto", the method that the options call for, or else the one that suits the images.

        Courses mean eigenfaces, and hand out images that are cut to size. Others need pcanet.
        """
        if self.method != "auto":
            return self
        has_background = background is not None and background is not False
        if not self.options and (has_background or (not self.n_components and _is_raw(dataset))):
            return replace(self, method="pcanet")
        return replace(self, method=self._takers()[0])

    def _takers(self) -> list[str]:
        return [name for name in METHODS if self.options.keys() <= set(method_named(name).options)]

    @property
    def definition(self) -> "Method":
        return method_named(self.method)

    @property
    def options(self) -> dict[str, Any]:
        """Those after the method and ℓ that are not at their defaults."""
        given = (field.name for field in fields(self) if getattr(self, field.name) != field.default)
        return {
            name: getattr(self, name) for name in given if name not in ("method", "n_components")
        }

    @property
    def has_pca_per_label(self) -> bool:
        """Then ℓ is the head's to keep, and the model's own PCA keeps its default."""
        return self.definition.narrowed is not None

    @property
    def flags(self) -> str:
        """The method and its options, as `facerec train` spells them."""
        words = ["--method", self.method]
        for name, value in self.options.items():
            flag = FLAGS.get(name, "--" + name.replace("_", "-"))
            words += [flag] if value is True else [flag, str(value)]
        return " ".join(words)


@dataclass(frozen=True)
class Method:
    """Methods differ only in their features, their default ℓ and their head."""

    learn_features: Callable[[MethodChoice, Dataset], Features]
    components: dict[str, float]  # the default ℓ for each kind; a count stops at the rank
    fit_head: Callable[[MethodChoice, str, np.ndarray, np.ndarray], Head]
    parts: tuple[type[StoredPart], ...]  # all that a saved model of this method may hold
    options: tuple[str, ...] = ()
    variants: Callable[[Preparation], list[dict[str, Any]]] = lambda _: []  # `compare` tries these
    stored_as: type = np.float32  # of the components
    fit_against_background: Callable[[np.ndarray, np.ndarray, Background], Head] | None = None
    # For a head with a PCA for each label: the same head with a smaller ℓ.
    narrowed: Callable[[Any, int], Head] | None = None


@dataclass(frozen=True, eq=False)
class Targets:
    """What the head is to learn: whom each row of the design matrix shows.

    The model's C labels have the codes 0 … C − 1. The people of a background, whom the model never
    names, have the codes from C on.
    """

    choice: MethodChoice
    kind: str
    codes: np.ndarray
    label_count: int  # C
    is_bundled: bool = False  # whether the background is the bundled one

    @property
    def is_own(self) -> np.ndarray:
        """Which rows have one of the model's labels."""
        return self.codes < self.label_count

    def subset(self, rows: np.ndarray) -> Self:
        return replace(self, codes=self.codes[rows])

    def fit_head(self, scores: np.ndarray) -> Gallery:
        """Fit the head to the scores of these rows."""
        method, own = self.choice.definition, self.is_own
        codes = renumbered(self.codes[own])
        if method.fit_against_background and not own.all():
            others = Background(scores[~own], self.codes[~own], self.is_bundled)
            head = method.fit_against_background(scores[own], codes, others)
            return Gallery(scores[own], codes, head)
        if not (
            codes.any() or self.choice.has_pca_per_label
        ):  # one label leaves only the distance to judge by
            method = method_named("eigen")
        return Gallery(scores, codes, method.fit_head(self.choice, self.kind, scores, codes))

    def fit_heads(self, scores: np.ndarray, counts: Sequence[int]) -> Iterator[Gallery]:
        """Fit the head for each of these values of ℓ. A gallery may use only the first scores."""
        if narrowed := self.choice.definition.narrowed:
            choice = replace(self.choice, n_components=int(max(counts)))
            widest = replace(self, choice=choice).fit_head(scores)
            return (replace(widest, head=narrowed(widest.head, count)) for count in counts)
        return (self.fit_head(scores[:, :count]) for count in counts)

    def answers(self, gallery: Gallery, queries: np.ndarray) -> np.ndarray:
        """The code that one of these galleries gives to each query."""
        winners = gallery.winners(queries[:, : gallery.scores.shape[1]])
        return np.unique(self.codes[self.is_own])[winners]

    def most_components(self, scores: np.ndarray) -> int:
        """The largest ℓ that these rows can serve."""
        if not self.choice.has_pca_per_label:
            return scores.shape[1]
        return min(scores.shape[1], np.bincount(self.codes).max() - (not self.choice.uncentred))

    def trial(
        self, held: np.ndarray, scores: np.ndarray, queries: np.ndarray
    ) -> tuple[np.ndarray, np.ndarray]:
        """Fit the head without the `held` rows, and give its code and its confidence for each.

        `scores` are those of the other rows, and `queries` those of the held ones.
        """
        rest = self.subset(~held)
        guesses = rest.fit_head(scores).guess(queries)
        return rest.codes[rest.is_own][guesses.rows], guesses.confidences


def spelled(option: str) -> str:
    """An option's name for a message, with its flag if that is another word."""
    return f"{option} ({FLAGS[option]})" if option in FLAGS else option


def _is_raw(dataset: Dataset) -> bool:
    """True for whole photos, and for handwriting that is not framed already."""
    preparation = dataset.preparation
    if preparation.handwriting:
        return set(dataset.spread_sample(10).original_sizes()) != {preparation.size}
    return preparation.detect


def method_named(name: str) -> Method:
    return import_module(f"facerec.recognition.methods.{name}").METHOD


def pixel_features(choice: MethodChoice, dataset: Dataset) -> Features:
    return Pixels(bool(choice.lighting), bool(choice.deskew))

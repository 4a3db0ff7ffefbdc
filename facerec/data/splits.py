"""The ways to divide labelled images into a training set and a test set."""

import re
import warnings
from collections.abc import Iterator
from dataclasses import dataclass
from typing import Self

import numpy as np

from facerec.data.labels import coded
from facerec.errors import FacerecError

FORMS = "first:9, random:5, random:0.8, folds:3 or leave-one-out"
MOST_REPEATS = 1000


@dataclass(frozen=True)
class Split:
    """A course's rule for which images train. A label's only image always does."""

    way: str  # "first", "random", "folds" or "leave-one-out"
    amount: int | float  # the training images of each label, their share, or the number of folds

    @classmethod
    def named(cls, text: str) -> Self:
        spelled = str(text).strip().lower()
        if spelled == "leave-one-out":
            return cls(spelled, 1)
        if count := re.fullmatch(r"(first|random|folds) *: *([1-9][0-9]{0,8})", spelled):
            if count[1] != "folds" or count[2] != "1":
                return cls(count[1], int(count[2]))
        elif share := re.fullmatch(r"random *: *0?[.,]([0-9]*[1-9][0-9]*)", spelled):
            return cls("random", float(f"0.{share[1]}"))
        raise FacerecError(f"the split is {text!r}; give one such as {FORMS}")

    def __str__(self) -> str:
        return self.way if self.way == "leave-one-out" else f"{self.way}:{self.amount}"

    def test_masks(
        self, labels: np.ndarray, repeats: int = 1, seed: int = 0
    ) -> Iterator[np.ndarray]:
        """For each division in turn, which images are for testing."""
        if not 1 <= repeats <= MOST_REPEATS:
            raise FacerecError(f"the repeats are {repeats!r}; give 1 to {MOST_REPEATS:,}")
        if repeats > 1 and self.way in ("first", "leave-one-out"):
            raise FacerecError(f"the split {self} is the same each time, so it cannot be repeated")
        codes = coded(labels)[1]
        counts = np.bincount(codes)
        needed = {"folds": self.amount, "leave-one-out": 2}.get(self.way, max(1, self.amount) + 1)
        if counts.max() < needed:
            raise FacerecError(
                f"the split {self} needs a label with {needed} images; the most is {counts.max()}"
            )
        rows = np.flatnonzero(counts[codes] > 1)
        for tested in self._tested(codes[rows], repeats, seed):
            mask = np.zeros(len(codes), bool)
            mask[rows[tested]] = True
            yield mask

    def _tested(self, codes: np.ndarray, repeats: int, seed: int) -> list[np.ndarray]:
        from sklearn import model_selection as splitters  # slow to import

        if self.way == "leave-one-out":
            splitter = splitters.LeaveOneOut()
        elif self.way == "folds":
            splitter = splitters.RepeatedStratifiedKFold(
                n_splits=self.amount, n_repeats=repeats, random_state=seed
            )
        elif isinstance(self.amount, float):
            splitter = splitters.StratifiedShuffleSplit(
                repeats, train_size=self.amount, random_state=seed
            )
        elif self.way == "first":
            return [_past_first(codes, np.arange(len(codes)), self.amount)]
        else:  # scikit-learn has no splitter that takes the same count of every label
            rng, count = np.random.default_rng(seed), self.amount
            return [_past_first(codes, rng.permutation(len(codes)), count) for _ in range(repeats)]
        try:
            # A label with fewer images than folds is missing from some test sets, which is fine.
            with warnings.catch_warnings(action="ignore", category=UserWarning):
                return [tested for _, tested in splitter.split(codes, codes)]
        except ValueError as error:
            raise FacerecError(
                f"the split {self} leaves one side with fewer images than there are labels"
            ) from error


def _past_first(codes: np.ndarray, order: np.ndarray, count: int) -> np.ndarray:
    """The rows that come after the first `count` of their label, in this order."""
    by_label = order[np.argsort(codes[order], kind="stable")]
    starts = np.searchsorted(codes[by_label], codes[by_label])
    return by_label[np.arange(len(codes)) - starts >= count]


def held_out_quarter(labels: np.ndarray, fingerprints: np.ndarray) -> np.ndarray:
    """Every fourth distinct image of each label, or the last of two or three.

    Identical images stay together, and every label keeps an image for training.
    """
    label, image = coded(labels)[1], np.unique(fingerprints, return_inverse=True)[1]
    # The first row of each distinct image of each label: by label, and then in the rows' order.
    firsts = np.sort(np.unique(label * np.int64(len(image)) + image, return_index=True)[1])
    firsts = firsts[np.argsort(label[firsts], kind="stable")]
    counts = np.bincount(label[firsts])
    place = np.arange(len(firsts)) - np.repeat(np.cumsum(counts) - counts, counts)
    last_of_few = (place == np.repeat(counts - 1, counts)) & np.repeat(counts < 4, counts)
    held = np.zeros(len(image), bool)
    held[image[firsts[(place % 4 == 3) | last_of_few]]] = True
    held[image[firsts[place == 0]]] = False
    return held[image]

"""Accuracy against ℓ for several classifiers, over one or more divisions of the same rows."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache

import numpy as np
from scipy import linalg

from facerec.errors import FacerecError
from facerec.progress import track
from facerec.recognition.methods.method import MethodChoice, Targets
from facerec.recognition.training.cross_validation import FOLDS, fold_masks
from facerec.recognition.training.fitting import MOST_REFITTED
from facerec.subspace.blocks import project
from facerec.subspace.neighbors.sweep import nearest_by_components
from facerec.subspace.pca.chunked import ChunkedPCA, HeldRows
from facerec.subspace.sampling import random_rows

MOST_COMPONENTS = 200  # unless the user asks for more
TRAINING_QUERIES = 2000  # the training error is measured on so many, over all the divisions
# Past either limit, a classifier that is fitted anew for each ℓ gets only round values of ℓ.
MOST_FITS, MOST_ROWS = 2500, 2000
STEPS = ((10, 1), (50, 5), (100, 10), (200, 25))  # up to this ℓ, at this step; then at 100


@dataclass(frozen=True, eq=False)
class Curve:
    choice: MethodChoice
    counts: list[int]  # the values of ℓ
    test: np.ndarray  # (divisions, counts): the accuracies
    training: np.ndarray

    @property
    def accuracy(self) -> np.ndarray:
        return self.test.mean(axis=0)


@dataclass(frozen=True, eq=False)
class Sweep:
    """N rows of pixels with their label codes, and the classifiers to try on them."""

    rows: np.ndarray
    codes: np.ndarray
    choices: Sequence[MethodChoice]
    most: int | None = None  # the largest ℓ, which must then be within the rank
    is_trial: bool = False  # for cross-validation: no training error, and only round values of ℓ

    def curves(self, tests: Sequence[np.ndarray]) -> list[Curve]:
        """A curve for each classifier. Each mask says which rows are the test in one division."""
        rows = self.rows
        if len(tests) > 1 and len(rows) < rows.shape[1]:
            # Coordinates in the span of the rows keep every distance, and are far shorter.
            rows = linalg.qr(rows.T.astype(np.float64), mode="raw", overwrite_a=True)[1].T
        found = [self._divided(rows, mask, len(tests)) for mask in track(tests, "Sweeping")]
        curves = []
        for choice, *divisions in zip(self.choices, *found, strict=True):
            counts = sorted(set(divisions[0]).intersection(*divisions))
            accuracies = np.array([[each[count] for count in counts] for each in divisions])
            curves.append(Curve(choice, counts, accuracies[..., 0], accuracies[..., 1]))
        return curves

    def chosen_without(self, is_test: np.ndarray, among: list[Curve]) -> tuple[int, int] | None:
        """The best of these curves and its best ℓ, by cross-validation on the training rows."""
        own = np.flatnonzero(~is_test)
        own = own[random_rows(len(own), MOST_REFITTED)]
        trial = Sweep(self.rows[own], self.codes[own], self.choices, self.most, is_trial=True)
        if not (tests := fold_masks(trial.codes, trial.rows, FOLDS)):
            return None
        try:
            tried = trial.curves(tests)
        except FacerecError:  # the folds are too small for some classifier
            return None
        return best_point(tried, among)

    def _divided(
        self, rows: np.ndarray, is_test: np.ndarray, divisions: int
    ) -> list[dict[int, tuple[float, float]]]:
        """For each classifier and each ℓ, the accuracy on the test rows and on training rows."""
        train, codes = rows[~is_test], self.codes[~is_test]
        asked = random_rows(len(train), 1 if self.is_trial else TRAINING_QUERIES // divisions + 1)
        queries = np.vstack([rows[is_test], train[asked]])
        truth, tested = np.append(self.codes[is_test], codes[asked]), np.count_nonzero(is_test)

        @cache
        def projected() -> tuple[np.ndarray, ...]:
            if len(train) < 2:
                raise FacerecError("the training set has one image, and PCA needs at least two")
            up_to = self.most is None or self.is_trial
            wanted = min(self.most or MOST_COMPONENTS, len(train) - 1, train.shape[1])
            pca = ChunkedPCA(HeldRows(train)).fit(wanted if up_to else self.most, up_to=up_to)
            return tuple(project(each, pca.mean_, pca.components_) for each in (train, queries))

        found = []
        for choice in self.choices:
            targets = Targets(choice, "", codes, codes.max() + 1)
            scores, new = (train, queries) if choice.has_pca_per_label else projected()
            most = min(targets.most_components(scores), self.most or MOST_COMPONENTS)
            if most < 1 or choice.n_neighbors > len(train):
                raise FacerecError(
                    f"the training images are too few or too alike for {choice.flags}"
                )
            counts: Sequence[int]
            if choice == MethodChoice("eigen"):  # one search serves every ℓ
                counts, answers = (
                    range(1, most + 1),
                    iter(codes[nearest_by_components(scores, new).T]),
                )
            else:
                is_slow = self.is_trial or divisions * most > MOST_FITS or len(rows) > MOST_ROWS
                counts = _round_counts(most) if is_slow else range(1, most + 1)
                answers = (targets.answers(each, new) for each in targets.fit_heads(scores, counts))
            right = np.array([each == truth for each in answers])
            shares = zip(
                right[:, :tested].mean(axis=1), right[:, tested:].mean(axis=1), strict=True
            )
            found.append(dict(zip(counts, shares, strict=True)))
        return found


def best_point(curves: list[Curve], among: list[Curve]) -> tuple[int, int]:
    """The most accurate curve's index and ℓ; of equals, the smallest ℓ. `among` must have it."""
    points = [
        (-round(accuracy, 12), count, at)
        for at, curve in enumerate(curves)
        for count, accuracy in zip(curve.counts, curve.accuracy.tolist(), strict=True)
        if count in among[at].counts
    ]
    _, count, at = min(points)
    return at, count


def _round_counts(most: int) -> list[int]:
    def step(count: int) -> int:
        return next((step for last, step in STEPS if count <= last), 100)

    return [count for count in range(1, most + 1) if count % step(count) == 0 or count == most]

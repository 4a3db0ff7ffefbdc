"""How confident a model is of strangers, found by leaving people out of the training data."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, ClassVar, NamedTuple, Self

import numpy as np
from numpy.typing import ArrayLike

from facerec.data.labels import renumbered
from facerec.errors import FacerecError, warn
from facerec.progress import track
from facerec.recognition.heads import Gallery
from facerec.storage.stored_part import ArraySchema, StoredPart
from facerec.subspace.discriminants import pair_cosines

if TYPE_CHECKING:
    from facerec.subspace.pca.folds import FoldPCA

FEWEST_PEOPLE = 3  # one to leave out, and two to tell apart
STRANGER_FOLDS, PAIR_FOLDS = 10, 3
MOST_PAIRS = 20_000
MANY_PEOPLE, MANY_PHOTOS = 150, 1200  # then the strangers' folds hold enough pairs too


@dataclass(frozen=True, eq=False)
class Calibration(StoredPart):
    """Impostors' confidences and cosines. The weights make every person or pair count alike."""

    strangers: np.ndarray  # (2, S): the confidences in a wrong label, and their weights
    pairs: np.ndarray  # (2, P): the cosines between two people's photos, and their weights
    people: int
    stale: bool = False

    name: ClassVar = "left-out-people"
    schema: ClassVar[ArraySchema] = {
        "strangers": ("<f8", 2, "strangers"),
        "pairs": ("<f8", 2, "pairs"),
    }

    @classmethod
    def none(cls) -> Self:
        return cls(np.empty((2, 0)), np.empty((2, 0)), 0)

    def is_sound(self, sizes: dict[str, int]) -> bool:
        return bool((self.strangers[1] > 0).all() and (self.pairs[1] > 0).all())

    def supports(self, rate: float, *, of_pairs: bool = False) -> bool:
        """A new impostor beats all of n others with probability 1 / (n + 1), the least rate."""
        return rate * ((self.pairs if of_pairs else self.strangers).shape[1] + 1) >= 1 - 1e-12

    def threshold(self, rate: float | None, *, of_pairs: bool = False) -> float:
        """What an impostor exceeds with about this probability. With no rate, everyone passes."""
        if rate is None:
            return -math.inf
        if not 0 < rate < 1:
            raise FacerecError(f"the false-accept rate is {rate!r}; give a fraction such as 0.05")
        values, weights = self.pairs if of_pairs else self.strangers
        count, what = len(values), "pairs of two people" if of_pairs else "photos of strangers"
        if not count:
            raise FacerecError(
                f"the model is not calibrated for {'pairs of ' * of_pairs}strangers; that needs "
                f"training on the faces of at least {FEWEST_PEOPLE} people"
                + ("" if of_pairs else ", or with --method pcanet and its background")
            )
        if not self.supports(rate, of_pairs=of_pairs):
            raise FacerecError(
                f"too little data for a false-accept rate of {rate:g}: training gave {count:,} "
                f"{what}, and it takes {math.ceil(1 / rate) - 1:,}; train on more, or ask for "
                f"{math.ceil(1e4 / (count + 1)) / 1e4:g} or more"
            )
        if self.stale:
            warn(STALE)
        if rate * self.people < 0.25:
            warn(
                f"the threshold rests on only {self.people} people, so the real false-accept rate "
                f"may be well above {rate:g}"
            )
        order, allowed = np.argsort(-values), (rate * (count + 1) - 1) / count
        passed = np.searchsorted(np.cumsum(weights[order]) / weights.sum(), allowed + 1e-12)
        return float(values[order[min(int(passed), count - 1)]])


class HeldOut(NamedTuple):
    """How a model answered some of its own photos while they were held out of its training."""

    photos: np.ndarray  # their rows in the training set
    guesses: np.ndarray  # the code of the likeliest label
    confidences: np.ndarray


STALE = (
    "the calibration is stale: enroll or forget has changed the model since training, so the "
    "false-accept rate may be off; train again to renew it"
)


def calibrate(
    fold_pca: "FoldPCA",
    codes: np.ndarray,
    wanted: float,
    fit: Callable[[np.ndarray, np.ndarray], Gallery],
) -> Calibration:
    """Each fold refits the PCA and the head: people whom either has seen score as no stranger."""
    codes = renumbered(codes)
    people, weights = int(codes.max()) + 1, 1 / np.bincount(codes)[codes]
    if people < FEWEST_PEOPLE:
        return Calibration.none()
    shares_folds = people >= MANY_PEOPLE and len(codes) >= MANY_PHOTOS
    strangers: list[ArrayLike] = [np.empty((2, 0))]
    pairs = []
    for fold in track(range(min(people, STRANGER_FOLDS)), "Calibrating on left-out people"):
        held = codes % STRANGER_FOLDS == fold
        scores, queries = fold_pca.scores(held, wanted)
        if scores.shape[1]:
            confidences = fit(scores, renumbered(codes[~held])).guess(queries).confidences
            strangers.append([confidences, weights[held]])
            if shares_folds and fold < PAIR_FOLDS:
                pairs.append(_pairs(fold_pca, codes, held, scores, queries))
    cosines = _some_of(pairs) if shares_folds else impostor_pairs(fold_pca, codes, wanted)
    return Calibration(np.hstack(strangers), cosines, people)


def impostor_pairs(fold_pca: "FoldPCA", codes: np.ndarray, wanted: float) -> np.ndarray:
    """The cosines between photos of two left-out people, and their weights: (2, pairs)."""
    people, pairs = int(codes.max()) + 1, []
    if people < FEWEST_PEOPLE:
        return np.empty((2, 0))
    count = PAIR_FOLDS if people >= 2 * PAIR_FOLDS else 2
    for fold in track(range(count), "Calibrating on left-out pairs"):
        held = codes % count == fold
        scores, queries = fold_pca.scores(held, wanted)
        if scores.shape[1]:
            pairs.append(_pairs(fold_pca, codes, held, scores, queries))
    return _some_of(pairs)


def _pairs(
    fold_pca: "FoldPCA",
    codes: np.ndarray,
    held: np.ndarray,
    scores: np.ndarray,
    queries: np.ndarray,
) -> np.ndarray:
    cosines = pair_cosines(scores, renumbered(codes[~held]), queries, fold_pca.products(held))
    first, second = np.nonzero(codes[held] < codes[held, np.newaxis])
    weights = 1 / np.bincount(codes)[codes[held]]
    return np.array([cosines[first, second], weights[first] * weights[second]])


def _some_of(pairs: list[np.ndarray]) -> np.ndarray:
    every = np.hstack([np.empty((2, 0)), *pairs])
    return every[:, np.random.default_rng(0).permutation(every.shape[1])[:MOST_PAIRS]]

"""How confident a model is of strangers, found by leaving people out of the training data."""

import math
from dataclasses import dataclass, replace
from typing import ClassVar, NamedTuple, Protocol, Self

import numpy as np

from facerec.data.labels import renumbered
from facerec.errors import FacerecError, warn
from facerec.progress import track
from facerec.recognition.methods.method import Targets
from facerec.storage.stored_part import ArraySchema, StoredPart
from facerec.subspace.discriminants import pair_cosines

FEWEST_PEOPLE = 3  # one to leave out, and two to tell apart
STRANGER_FOLDS, BACKGROUND_FOLDS, PAIR_FOLDS = 10, 5, 3
MOST_PAIRS = 20_000
MANY_PEOPLE, MANY_PHOTOS = 150, 1200  # then the strangers' folds hold enough pairs too
# On everyday photos, strangers score about this far along from ORL's people to the known ones.
BUNDLED_SHORTFALL = 0.25
PRIOR_PEOPLE = 4  # that expectation counts as much as this many left-out people


class DefaultRate(float):
    """A false-accept rate that nobody asked for, so a model that cannot meet it does its best."""


DEFAULT_RATE = DefaultRate(0.05)


@dataclass(frozen=True, eq=False)
class Calibration(StoredPart):
    """Impostors' confidences and cosines. The weights make every person or pair count alike."""

    strangers: np.ndarray  # (2, S): the confidences in a wrong label, and their weights
    pairs: np.ndarray  # (2, P): the cosines between two people's photos, and their weights
    people: int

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

    def with_margin(self) -> Self:
        """As if one more person had been left out, and had scored as high as the highest photo."""
        values, weights = strangers = self.strangers.copy()
        if len(values):
            weights[values.argmax()] += weights.sum() / self.people
        return replace(self, strangers=strangers)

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
        if isinstance(rate, DefaultRate) and not self.supports(rate, of_pairs=of_pairs):
            return float(values.max(initial=-math.inf))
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
        if rate * self.people < 0.25:
            warn(
                f"the threshold rests on only {self.people} people, so the real false-accept rate "
                f"may be well above {rate:g}"
            )
        order, allowed = np.argsort(-values), (rate * (count + 1) - 1) / count
        passed = np.searchsorted(np.cumsum(weights[order]) / weights.sum(), allowed + 1e-12)
        return float(values[order[min(int(passed), count - 1)]])


class Folds(Protocol):
    """PCA of some rows, fitted anew without those that are held out."""

    def scores(self, held: np.ndarray, wanted: float) -> tuple[np.ndarray, np.ndarray]:
        """The scores of the other rows, and those of the held ones."""

    def products(self, held: np.ndarray) -> np.ndarray:
        """The dot products among the held rows, after subtracting the mean of the others."""


class HeldOut(NamedTuple):
    """How a model answered some of its own photos while they were held out of its training."""

    photos: np.ndarray  # their rows in the training set
    guesses: np.ndarray  # the code of the likeliest label
    confidences: np.ndarray


def calibrate(
    folds: Folds, own_folds: Folds, targets: Targets, wanted: float, held_out: HeldOut
) -> Calibration:
    """Leave out some people at a time, and see how the model treats them as strangers.

    Each fold refits the PCA and the head: people whom either has seen score as no stranger.
    `wanted` is ℓ, or the fraction of the variance to keep. `own_folds` lack the background, since
    pairs for `verify` are drawn from the model's own people.
    """
    people, own = renumbered(targets.codes), targets.is_own
    count = int(people.max()) + 1
    if count < FEWEST_PEOPLE:
        return Calibration.none()
    shares_folds = own.all() and count >= MANY_PEOPLE and len(people) >= MANY_PHOTOS
    confidences, pairs = np.full(len(people), np.nan), []
    for fold, held in enumerate(track(_left_out(people, own), "Calibrating on left-out people")):
        scores, queries = folds.scores(held, wanted)
        if scores.shape[1]:
            confidences[held] = targets.trial(held, scores, queries)[1]
            if shares_folds and fold < PAIR_FOLDS:
                pairs.append(_pairs(folds, people, held, scores, queries))
    if own.all():
        is_tried = np.isfinite(confidences)
        strangers = _weighted(confidences[is_tried], renumbered(people[is_tried]))
    else:
        strangers = _raised_background(confidences, targets, held_out)
    cosines = _some_of(pairs) if shares_folds else impostor_pairs(own_folds, people[own], wanted)
    return Calibration(strangers, cosines, count)


def _left_out(people: np.ndarray, own: np.ndarray) -> list[np.ndarray]:
    """For each fold, a mask of the photos of some people. A model's only person stays in."""
    masks = [~own & (people % BACKGROUND_FOLDS == fold) for fold in range(BACKGROUND_FOLDS)]
    if people[own].any():
        masks += [own & (people % STRANGER_FOLDS == fold) for fold in range(STRANGER_FOLDS)]
    return [mask for mask in masks if mask.any()]


def _weighted(confidences: np.ndarray, people: np.ndarray) -> np.ndarray:
    """The confidences, and weights that make every person count alike: (2, photos).

    One person's photos score alike, so they are worth fewer independent ones (Kish's design
    effect). It is then likelier that a new stranger beats them all, and the highest one gets that
    extra chance as weight.
    """
    counts, total = np.bincount(people), len(people)
    weights = 1 / counts[people]
    if total > len(counts) and (variance := confidences.var(ddof=1)):
        means = np.bincount(people, confidences) / counts
        within = np.sum((confidences - means[people]) ** 2) / (total - len(counts))
        correlation = max(0, 1 - within / variance)
        weights[confidences.argmax()] += correlation * (1 - len(counts) / total)
    return np.array([confidences, weights])


def _raised_background(confidences: np.ndarray, targets: Targets, held_out: HeldOut) -> np.ndarray:
    """The confidences to be expected of strangers, and their weights: (2, background photos).

    Left-out people of the background show how widely strangers' confidences spread. But they were
    photographed differently, so they score too low. The model's own people, when left out, show by
    how much, and the background's confidences are raised by each of those amounts in turn.
    """
    others, known = confidences[~targets.is_own], held_out.confidences
    usual, expected = others.mean(), 0.0
    if targets.is_bundled and len(known):
        expected = BUNDLED_SHORTFALL * (known.mean() - usual)
    shortfalls = [expected] * PRIOR_PEOPLE
    if targets.label_count > 1:
        for code in range(targets.label_count):
            shortfalls.append(confidences[targets.codes == code].mean() - usual)
    raised = np.add.outer(others, shortfalls)
    # As many values as photos: the sums know no more about rare strangers than the photos did.
    values = np.quantile(raised, np.arange(1, len(others) + 1) / (len(others) + 1))
    return np.array([values, np.ones(len(others))])


def impostor_pairs(folds: Folds, codes: np.ndarray, wanted: float) -> np.ndarray:
    """The cosines between photos of two left-out people, and their weights: (2, pairs)."""
    people, pairs = int(codes.max()) + 1, []
    if people < FEWEST_PEOPLE:
        return np.empty((2, 0))
    count = PAIR_FOLDS if people >= 2 * PAIR_FOLDS else 2
    for fold in track(range(count), "Calibrating on left-out pairs"):
        held = codes % count == fold
        scores, queries = folds.scores(held, wanted)
        if scores.shape[1]:
            pairs.append(_pairs(folds, codes, held, scores, queries))
    return _some_of(pairs)


def _pairs(
    folds: Folds, codes: np.ndarray, held: np.ndarray, scores: np.ndarray, queries: np.ndarray
) -> np.ndarray:
    cosines = pair_cosines(scores, renumbered(codes[~held]), queries, folds.products(held))
    first, second = np.nonzero(codes[held] < codes[held, np.newaxis])
    weights = 1 / np.bincount(codes)[codes[held]]
    return np.array([cosines[first, second], weights[first] * weights[second]])


def _some_of(pairs: list[np.ndarray]) -> np.ndarray:
    every = np.hstack([np.empty((2, 0)), *pairs])
    return every[:, np.random.default_rng(0).permutation(every.shape[1])[:MOST_PAIRS]]

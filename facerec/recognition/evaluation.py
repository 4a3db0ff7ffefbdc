"""Measuring how well a model labels images."""

import math
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from itertools import repeat
from typing import Self

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.labels import distinct, natural_key, positions
from facerec.errors import FacerecError, held_warnings
from facerec.imaging.geometry import View
from facerec.recognition.calibration import HeldOut
from facerec.recognition.matching import Judgement, in_batches, judged
from facerec.recognition.model import Model

WELL_KNOWN = 0.75  # the share of a person's photos that should be named
# Only a model that is this accurate, and has this many photos of a person, may doubt a label.
TRUSTED_ACCURACY, TRUSTED_PHOTOS = 0.8, 4

UNKNOWN = "(unknown)"
MOST_WRONG_CLAIMS = 1_000_000  # a sample of this many draws the same ROC curve


@dataclass(frozen=True, eq=False)
class Evaluation:
    truth: np.ndarray
    predicted: np.ndarray

    @property
    def right(self) -> np.ndarray:
        return self.truth == self.predicted

    @property
    def accuracy(self) -> float:
        return float(self.right.mean())

    @property
    def interval(self) -> tuple[float, float]:
        """Wilson's 95% interval for the accuracy."""
        from scipy.stats import binomtest

        low, high = binomtest(int(self.right.sum()), len(self.truth)).proportion_ci(method="wilson")
        return float(low), float(high)

    def by_label(self) -> list[tuple[str, int, float, float]]:
        """Each true label, its number of images, its accuracy, and its precision or NaN."""
        names = distinct(self.truth)
        codes = positions(self.truth, names)
        counts = np.bincount(codes)
        right, given = np.bincount(codes, self.right), Counter(self.predicted.tolist())
        return [
            (name, count, hits / count, hits / given[name] if given[name] else math.nan)
            for name, count, hits in zip(names, counts.tolist(), right.tolist(), strict=True)
        ]

    @property
    def balanced_accuracy(self) -> float:
        return float(np.mean([share for _, _, share, _ in self.by_label()]))

    def confusions(self) -> list[tuple[str, str, int]]:
        """(true label, predicted label, count) of the mistakes, commonest first."""
        wrong = ~self.right
        pairs = Counter(zip(self.truth[wrong].tolist(), self.predicted[wrong], strict=True))
        rows = [(truth, str(guess), count) for (truth, guess), count in pairs.items()]
        return sorted(rows, key=lambda row: (-row[2], natural_key(row[0]), natural_key(row[1])))


@dataclass(frozen=True, eq=False)
class Roc:
    """The shares of false and of true claims that pass, as a threshold on their ratings falls."""

    false_rates: np.ndarray
    true_rates: np.ndarray
    area: float

    @classmethod
    def of(cls, true_claims: np.ndarray, false_claims: np.ndarray) -> Self:
        from sklearn.metrics import auc, roc_curve

        is_true = np.arange(len(true_claims) + len(false_claims)) < len(true_claims)
        false_rates, true_rates, _ = roc_curve(is_true, np.append(true_claims, false_claims))
        return cls(false_rates, true_rates, float(auc(false_rates, true_rates)))


def majority_baseline(train_labels: np.ndarray, test_labels: np.ndarray) -> float:
    """The accuracy of always answering the commonest training label."""
    return float(np.mean(test_labels == Counter(train_labels.tolist()).most_common(1)[0][0]))


@dataclass
class Predictions:
    """A model's answers. What follows `copies` is for a report, and is kept only if asked for."""

    answers: list[str] = field(default_factory=list)  # a label, or a reason in brackets
    copies: int = 0  # of training images
    ranks: list[int] = field(default_factory=list)  # of the true label, from 1
    true_claims: list[float] = field(default_factory=list)  # its rating
    wrong_claims: list[float] = field(default_factory=list)  # the other labels' ratings
    missed: dict[int, Judgement] = field(default_factory=dict)  # the images not given their label


def predict_labelled(
    model: Model, dataset: Dataset, false_accept: float | None = None, *, ranked: bool = False
) -> Predictions:
    """Answer for the main face or digit of each image. `ranked` keeps what a report needs."""
    threshold, found = model.calibration.threshold(false_accept), Predictions()
    code_of = {label: code for code, label in enumerate(model.labels)}
    kept_share, rng = MOST_WRONG_CLAIMS / len(dataset) / len(model.labels), np.random.default_rng(0)
    main_views = (replace(each, views=each.views[:1]) for each in dataset.sightings())
    outcomes = in_batches(model, main_views, partial(_examined, model, threshold, ranked))
    for row, (truth, outcome) in enumerate(zip(dataset.labels.tolist(), outcomes, strict=True)):
        sighting, examined = outcome
        if sighting.error:
            raise FacerecError(sighting.error)
        if sighting.reason:
            found.answers.append(f"({sighting.reason})")
            continue
        ((judgement, is_copy, ratings),) = examined
        found.answers.append(judgement.match.label or f"({judgement.match.reason})")
        found.copies += is_copy
        if ratings is None:
            continue
        if found.answers[-1] != truth:  # a copy, since a row would keep its whole batch in memory
            found.missed[row] = judgement._replace(scores=judgement.scores.copy())
        if truth in code_of:
            true, ratings = ratings[code_of[truth]], np.delete(ratings, code_of[truth])
            found.ranks.append(1 + int((ratings > true).sum()))
            found.true_claims.append(true)
        found.wrong_claims += ratings[rng.random(len(ratings)) < kept_share].tolist()
    return found


def _examined(
    model: Model, threshold: float, ranked: bool, views: list[View]
) -> Iterator[tuple[Judgement, bool, np.ndarray | None]]:
    """Each view's judgement, whether it is a training image, and the ratings of all the labels."""
    judgements = judged(model, views, threshold)
    scores = np.array([judgement.scores for judgement in judgements])
    rows = np.array([judgement.taken_for for judgement in judgements])
    are_copies = model.are_copies(np.array([view.pixels for view in views]), scores, rows)
    ratings = model.gallery.ratings(scores) if ranked else repeat(None)
    return zip(judgements, are_copies.tolist(), ratings, strict=False)


@dataclass(frozen=True)
class Forecast:
    photos: int  # that were held out
    right: float  # the share whose best guess was right
    false_accept: float | None  # None if the calibration does not reach the rate that was asked for
    named: float | None  # the share that was right and passed the threshold for that rate
    needs_more_photos: list[str]  # the labels, the weakest first
    doubtful: list[dict[str, str | None]]  # "file", "label", and "looks_like": a label or None


def forecast(model: Model, false_accept: float) -> Forecast | None:
    if model.held_out is None or not len(model.held_out.photos):
        return None
    photos, guesses, confidences = model.held_out
    codes, counts = model.gallery.codes[photos], np.bincount(model.gallery.codes)
    is_right, has_rate = guesses == codes, model.calibration.supports(false_accept)
    is_named = is_right & (confidences > _threshold(model, false_accept))
    # A person with one photo cannot be tried at all, and comes first.
    shares = dict.fromkeys(np.flatnonzero(counts == 1), 0.0)
    shares |= {code: is_named[codes == code].mean() for code in np.unique(codes)}
    weak = sorted((code for code in shares if shares[code] < WELL_KNOWN), key=shares.__getitem__)

    return Forecast(
        len(photos),
        float(is_right.mean()),
        false_accept if has_rate else None,
        float(is_named.mean()) if has_rate else None,
        [model.labels[code] for code in weak],
        _doubtful(model, model.held_out),
    )


def _doubtful(model: Model, held_out: HeldOut) -> list[dict[str, str | None]]:
    """The photos that look like another person, or like nobody in the model."""
    photos, guesses, confidences = held_out
    codes, counts = model.gallery.codes[photos], np.bincount(model.gallery.codes)
    if (is_right := guesses == codes).mean() < TRUSTED_ACCURACY:
        return []
    # Surer than most strangers, or than some right answers, since a wrong label raises strangers.
    fairly_sure = min(_threshold(model, 0.2), float(np.quantile(confidences[is_right], 0.15)))
    is_other = ~is_right & (confidences > fairly_sure)
    # Only against a background does it mean much to score lower than most strangers do.
    is_nobody = bool(model.gallery.head.background()) & (confidences < _threshold(model, 0.5))
    return [
        {
            "file": model.files[photos[at]],
            "label": model.labels[codes[at]],
            "looks_like": model.labels[guesses[at]] if is_other[at] else None,
        }
        for at in np.flatnonzero((is_other | is_nobody) & (counts[codes] >= TRUSTED_PHOTOS))
    ]


def _threshold(model: Model, rate: float) -> float:
    with held_warnings():  # they are for those who ask the model for this rate
        return model.calibration.threshold(rate if model.calibration.supports(rate) else None)

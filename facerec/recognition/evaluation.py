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
from facerec.errors import FacerecError
from facerec.imaging.geometry import View
from facerec.recognition.matching import Judgement, in_batches, judged
from facerec.recognition.model import Model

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
        return wilson_interval(self.accuracy, len(self.truth))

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


def wilson_interval(accuracy: float, images: int) -> tuple[float, float]:
    """The 95% confidence interval of an accuracy that was measured on so many images."""
    from scipy.stats import binomtest

    low, high = binomtest(round(accuracy * images), images).proportion_ci(method="wilson")
    return float(low), float(high)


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
    threshold, found = model.threshold(false_accept), Predictions()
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
    model: Model, threshold: float | None, ranked: bool, views: list[View]
) -> Iterator[tuple[Judgement, bool, np.ndarray | None]]:
    """Each view's judgement, whether it is a training image, and the ratings of all the labels."""
    judgements = judged(model, views, threshold)
    scores = np.array([judgement.scores for judgement in judgements])
    rows = np.array([judgement.taken_for for judgement in judgements])
    are_copies = model.are_copies(np.array([view.pixels for view in views]), scores, rows)
    ratings = model.gallery.ratings(scores) if ranked else repeat(None)
    return zip(judgements, are_copies.tolist(), ratings, strict=False)

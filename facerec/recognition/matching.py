"""A model's answers: one for each face or digit, or the reason why there is none."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import NamedTuple, TypeVar

import numpy as np

from facerec.data.inputs import Input, as_dataset, warn_of_groups
from facerec.data.sources import Sighting
from facerec.errors import FacerecError, held_warnings
from facerec.imaging.geometry import Box, View
from facerec.levels import Levels
from facerec.recognition.model import Model
from facerec.subspace.discriminants import pair_cosines

Answer = TypeVar("Answer")

BATCH_VALUES = 2**24


@dataclass(frozen=True, slots=True)
class Neighbor:
    """A training image near the one that was asked about.

    Attributes
    ----------
    label, distance
        Its label, and how far away it is.
    index
        Its position in the training set.
    file
        Its folder and file name when it was trained on, or None for a digit.
    """

    label: str
    distance: float
    index: int
    file: str | None


@dataclass(frozen=True, slots=True)
class Match:
    """A recogniser's answer for one face or digit.

    Attributes
    ----------
    label
        The answer, or None if there is a `reason` for giving none.
    distance, index
        The distance to the nearest training image of the likeliest label, and that image's
        position in the training set.
    confidence
        Higher is surer. The scale depends on the model.
    distance_from_space
        The length of the part of the image's features that the components cannot represent.
    reason, error
        Why there is no label: "unknown", "no-face", "no-ink", "several-digits", or "unreadable"
        with an `error`.
    box
        Where a face was found: (left, top, right, bottom), in pixels of the upright photo.
    nearest
        The nearest training images, if they were asked for.
    best_guess
        For an "unknown" face, the label that it would get with `false_accept=None`.
    unsure
        True for a thing that is far from every training digit, such as a letter.
    """

    label: str | None
    distance: float | None = None
    index: int | None = None
    confidence: float | None = None
    distance_from_space: float | None = None
    reason: str | None = None
    error: str | None = None
    box: Box | None = None
    nearest: tuple[Neighbor, ...] = ()
    best_guess: str | None = None
    unsure: bool = False


class Judgement(NamedTuple):
    """A match, with what lies behind it even where the match gives no label."""

    match: Match
    taken_for: int  # the nearest training image of the likeliest label
    confidence: float
    scores: np.ndarray


def matches(
    model: Model,
    images: Iterable[Sighting],
    false_accept: float | None = None,
    nearest: int = 0,
) -> Iterator[list[Match]]:
    """For each image in turn, a match for each of its views. One batch is held at a time."""
    judge = partial(judged, model, threshold=model.threshold(false_accept), nearest=nearest)
    for sighting, judgements in in_batches(model, images, judge):
        found = [judgement.match for judgement in judgements]
        yield found or [Match(None, reason=sighting.reason, error=sighting.error)]


def in_batches(
    model: Model, images: Iterable[Sighting], work: Callable[[list[View]], Iterable[Answer]]
) -> Iterator[tuple[Sighting, list[Answer]]]:
    """Do `work` on the views of many images at once, and yield each image with its answers."""
    step = max(1, BATCH_VALUES // max(len(model.mean), math.prod(model.preparation.size)))
    images = iter(images)
    while batch := list(islice(images, step)):
        views = [view for sighting in batch for view in sighting.views]
        answers = iter(work(views) if views else [])
        for sighting in batch:
            yield sighting, [next(answers) for _ in sighting.views]


def judged(
    model: Model, views: list[View], threshold: float | None, nearest: int = 0
) -> list[Judgement]:
    """From prepared images to answers: features → scores → the head's guess → the threshold."""
    images = np.array([view.pixels for view in views])
    scores, residuals = model.encode(images)
    labels, guesses = model.decide(images, scores, threshold)
    near = _neighbors(model, scores, nearest) if nearest else [()] * len(views)
    rows, distances, confidences = (column.tolist() for column in guesses)
    judgements = []
    for at, (view, label) in enumerate(zip(views, labels, strict=True)):
        match = Match(
            label=label,
            distance=distances[at],
            index=rows[at],
            confidence=confidences[at],
            distance_from_space=float(residuals[at]),
            reason=None if label else "unknown",
            box=view.box,
            nearest=near[at],
            best_guess=None if label else model.labels[model.gallery.codes[rows[at]]],
            unsure=view.is_scene or model.is_unsure(distances[at]),
        )
        if view.shows_several:
            match = Match(None, reason="several-digits")
        judgements.append(Judgement(match, rows[at], confidences[at], scores[at]))
    return judgements


def _neighbors(model: Model, scores: np.ndarray, count: int) -> list[tuple[Neighbor, ...]]:
    def neighbor(distance: float, row: int) -> Neighbor:
        file = model.files[row] if model.files else None
        return Neighbor(model.labels[model.gallery.codes[row]], distance, row, file)

    distances, rows = model.gallery.nearest(scores, count)
    return [
        tuple(map(neighbor, *found))
        for found in zip(distances.tolist(), rows.tolist(), strict=True)
    ]


@dataclass(frozen=True)
class Verdict:
    """Whether two photos show one person.

    Attributes
    ----------
    same
        The answer. If the model names both people, the names decide; otherwise `similarity` does.
    similarity, threshold
        The cosine of the angle between the two photos' features, and what it has to exceed.
    labels
        The model's name for each photo, or None.
    """

    same: bool
    similarity: float
    threshold: float
    labels: tuple[str | None, str | None]


def verify(
    model: Model, first: Input, second: Input, false_accept: float, levels: Levels | None = None
) -> Verdict:
    photos = [as_dataset(photo, model.preparation, levels=levels) for photo in (first, second)]
    if any(len(photo) != 1 for photo in photos):
        raise FacerecError("verify compares one image with one other")
    for photo in photos:
        warn_of_groups(photo)
    pair = np.concatenate([photo.images for photo in photos])
    threshold = model.calibration.threshold(false_accept, of_pairs=True)
    centred, gallery = model.features(pair) - model.mean, model.gallery
    scores = model.encode(pair)[0]
    queries = scores.astype(float)
    if gallery.head.background():
        # The model's mean includes the background. Seen from there, all the user's photos would
        # look alike, so they are centred on their own mean.
        own_mean = gallery.scores.mean(axis=0, keepdims=True)
        centred, queries = centred + model.mean - model.rebuilt(own_mean), queries - own_mean
    cosines = pair_cosines(gallery.scores, gallery.codes, queries, centred @ centred.T)
    similarity = float(cosines[0, 1])
    one, other = _names(model, pair, scores, false_accept)
    # For people it has learned, the head is a far better judge than any one cosine.
    same = one == other if one and other else similarity > threshold
    return Verdict(same, similarity, threshold, (one, other))


def _names(model: Model, pair: np.ndarray, scores: np.ndarray, rate: float) -> list[str | None]:
    if not model.calibration.supports(rate):
        return [None] * len(scores)
    with held_warnings():  # the threshold for pairs has given the same ones
        return model.decide(pair, scores, model.threshold(rate))[0]

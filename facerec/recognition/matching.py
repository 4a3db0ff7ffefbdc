"""A model's answers: one for each face or digit, or the reason why there is none."""

import math
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import islice
from typing import TypeVar

import numpy as np

from facerec.data.sources import Sighting
from facerec.imaging.geometry import Box, View
from facerec.recognition.model import Model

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
        For an "unknown" face, the label that it would get with no `false_accept`.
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


def matches(
    model: Model,
    images: Iterable[Sighting],
    false_accept: float | None = None,
    nearest: int = 0,
) -> Iterator[list[Match]]:
    """For each image in turn, a match for each of its views. One batch is held at a time."""
    threshold = model.calibration.threshold(false_accept)
    answer = partial(_answers, model, threshold=threshold, nearest=nearest)
    for sighting, found in in_batches(model, images, answer):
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


def _answers(model: Model, views: list[View], threshold: float, nearest: int) -> Iterator[Match]:
    scores, residuals = model.encode(np.array([view.pixels for view in views]))
    labels, guesses = model.decide(scores, threshold)
    near = _neighbors(model, scores, nearest) if nearest else [()] * len(views)
    numbers = (column.tolist() for column in (*guesses, residuals))
    for view, label, neighbors, row, distance, confidence, residual in zip(
        views, labels, near, *numbers, strict=True
    ):
        if view.shows_several:
            yield Match(None, reason="several-digits")
            continue
        reason, guess = None, None
        if label is None:
            reason, guess = "unknown", model.labels[model.gallery.codes[row]]
        yield Match(
            label=label,
            distance=distance,
            index=row,
            confidence=confidence,
            distance_from_space=residual,
            reason=reason,
            box=view.box,
            nearest=neighbors,
            best_guess=guess,
            unsure=view.is_scene or model.is_unsure(distance),
        )


def _neighbors(model: Model, scores: np.ndarray, count: int) -> list[tuple[Neighbor, ...]]:
    def neighbor(distance: float, row: int) -> Neighbor:
        file = model.files[row] if model.files else None
        return Neighbor(model.labels[model.gallery.codes[row]], distance, row, file)

    distances, rows = model.gallery.nearest(scores, count)
    return [
        tuple(map(neighbor, *found))
        for found in zip(distances.tolist(), rows.tolist(), strict=True)
    ]

"""Read the numbers on a page, and learn a hand from a page whose text is known."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.inputs import as_dataset
from facerec.data.sources import Sighting
from facerec.errors import FacerecError, NothingFoundError, counted, warn
from facerec.imaging.decoding import Picture, decode, name_of
from facerec.imaging.geometry import Box, View
from facerec.levels import LevelHints, Levels
from facerec.recognition.matching import Match, matches
from facerec.recognition.model import Model


@dataclass(frozen=True, slots=True)
class DigitReading:
    """One digit of a page.

    Attributes
    ----------
    label, unsure
        The likeliest label, and whether the mark is far from every training digit.
    box
        (left, top, right, bottom), in pixels of the upright picture.
    line
        The line that it stands in, counted from 0.
    confidence
        Higher is surer. The scale depends on the model.
    """

    label: str
    unsure: bool
    box: Box
    line: int
    confidence: float


@dataclass(frozen=True, slots=True)
class PageReading:
    """What is written on a page. `str` gives its lines as one text.

    Attributes
    ----------
    lines
        From the top. A space parts two numbers, and "?" stands for a doubtful digit.
    digits
        A `DigitReading` for each digit, in reading order.
    """

    lines: list[str]
    digits: list[DigitReading]

    def __str__(self) -> str:
        return "\n".join(self.lines)


@dataclass(frozen=True, eq=False)
class CutDigit:
    """What was cut out as one digit, and the model's answer for it."""

    view: View
    match: Match
    starts_number: bool


def read_page(
    model: Model, picture: Picture, name: str | None = None, levels: Levels | None = None
) -> PageReading:
    return as_reading(cut_page(model, picture, name, levels))


def as_reading(lines: Sequence[Sequence[CutDigit]]) -> PageReading:
    texts, digits = [], []
    for at, line in enumerate(lines):
        text = ""
        for figure in line:
            match = figure.match
            assert match.label and match.box and match.confidence is not None
            digits.append(DigitReading(match.label, match.unsure, match.box, at, match.confidence))
            text += " " * figure.starts_number + ("?" if match.unsure else match.label)
        texts.append(text)
    return PageReading(texts, digits)


def cut_page(
    model: Model,
    picture: Picture,
    name: str | None = None,
    levels: Levels | None = None,
    expected: int | None = None,
    nearest: int = 0,
) -> list[list[CutDigit]]:
    """Line by line. If the marks give the `expected` count as they are, none is cut or joined."""
    # SciPy is slow to import.
    from facerec.imaging.digits.clutter import without_print, without_surroundings
    from facerec.imaging.digits.cuts import best_parting
    from facerec.imaging.digits.layout import number_starts
    from facerec.imaging.digits.marks import Mark
    from facerec.imaging.digits.page import Page

    check_reads(model)
    name, hints = name_of(picture, name), LevelHints(levels, model.preparation.levels)
    try:
        page = Page.of(*decode(picture, name, hints))
    except NothingFoundError as error:
        raise FacerecError(f"{name}: {error}") from None
    seen: dict[Mark, tuple[View, Match]] = {}

    def judge(marks: Sequence[Mark]) -> np.ndarray:
        new = [mark for mark in marks if mark not in seen]
        views = [page.view(mark, model.preparation.size) for mark in new]
        answers = matches(model, (Sighting([view]) for view in views), nearest=nearest)
        seen.update((m, (view, got)) for m, view, (got,) in zip(new, views, answers, strict=True))
        return np.array([seen[mark][1].distance for mark in marks], float) / model.distance_limit

    lines = page.layout.lines
    if sum(map(len, lines)) != expected:
        lines = without_surroundings(without_print(page.layout, judge), page.pixels.shape, judge)
        lines = best_parting(lines, judge)
    judge([mark for line in lines for mark in line])
    return [
        [
            CutDigit(*seen[mark], starts)
            for mark, starts in zip(line, number_starts(line, page.layout.signs), strict=True)
        ]
        for line in lines
    ]


def check_reads(model: Model) -> None:
    if not model.preparation.handwriting:
        raise FacerecError(
            "the model is not one of handwritten digits; make one with "
            "'facerec train handwriting -o digits.model --method pcanet'"
        )


def paired_with_text(
    model: Model, picture: Picture, text: str, levels: Levels | None = None
) -> Dataset:
    """The digits of a page, each labelled with its character of the text."""
    name, labels = name_of(picture), list("".join(text.split()))
    if not labels:
        raise FacerecError("the text is empty; give the digits that are on the page")
    if odd := [label for label in labels if label not in (*model.labels, *"0123456789")]:
        raise FacerecError(f"the text holds {odd[0]!r}; give only digits, and spaces if you like")
    lines = cut_page(model, picture, name, levels, expected=len(labels))
    figures = [figure for line in lines for figure in line]
    if len(figures) != len(labels):
        read = f" It reads as {' / '.join(as_reading(lines).lines)}." if figures else ""
        raise FacerecError(
            f"{name}: shows {counted(len(figures), 'digit')}, but the text has {len(labels):,}."
            f"{read} Nothing is enrolled"
        )
    differing = sum(f.match.label != label for f, label in zip(figures, labels, strict=True))
    if differing > len(labels) / 2:
        warn(
            f"{name}: the model read {differing} of the {len(labels)} digits otherwise than the "
            "text says; check that the text follows the page, line by line from the top"
        )
    images = np.array([figure.view.pixels for figure in figures])
    return as_dataset(images, model.preparation, labels)

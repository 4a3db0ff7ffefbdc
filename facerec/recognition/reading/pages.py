"""Read the numbers in a picture, and pair its marks with a text that is known."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain

import numpy as np
from PIL import Image

from facerec.data.dataset import Dataset
from facerec.data.inputs import as_dataset
from facerec.errors import FacerecError, NothingFoundError, counted, warn
from facerec.imaging.decoding import Picture, decode, name_of
from facerec.imaging.digits import CHARACTERS, LETTER, OTHER
from facerec.imaging.digits.marks import Mark, joined
from facerec.imaging.digits.page import Page
from facerec.imaging.digits.strips import Strip, cell_strips, line_strips
from facerec.imaging.geometry import Size, View
from facerec.levels import LevelHints, Levels
from facerec.recognition.model import Model
from facerec.recognition.network import Network
from facerec.recognition.reading import DigitReading, NumberReading, PageReading
from facerec.recognition.reading.characters import (
    IS_DIGIT,
    IS_SIGN,
    Character,
    characters_in,
    is_word,
    numbers_in,
)
from facerec.recognition.reading.teaching import Example, network_of

LEGIBLE, GAIN = 0.85, 0.15  # a less legible page is turned, if that makes it so much more legible
# The log odds that the model adds to a digit: for being asked, for the nearness of a training digit
# (from 0 at the model's limit to 1), and for lagging as far behind its answer as most labels do.
ASKED, NEAR, LAGGING = 3, 10, -9
TRUSTED, SIGN = 0.92, 0.45  # so likely a 1, and so likely a sign, are not put to the model
LONGEST_NUMBER = 12
CRISP = 245  # grey levels; such a cell is no blurred photo, and its marks can be put to the model
COPY = 0.8  # unless a training digit is so near


@dataclass(frozen=True, eq=False)
class Writing:
    """A page the right way up, with the characters of each line."""

    page: Page
    strips: list[Strip]
    lines: list[list[Character]]

    @classmethod
    def on(cls, page: Page, network: Network) -> "Writing":
        strips = cell_strips(page.pixels) if page.is_cell else line_strips(page.layout)
        return cls(page, strips, [characters_in(each, network, page.is_cell) for each in strips])

    @property
    def legibility(self) -> float:
        """The mean probability of the likeliest digit, for what is no sign and no letter."""
        chances = np.reshape([c.chances for c in chain(*self.lines)], (-1, len(CHARACTERS)))
        weights = chances @ IS_DIGIT + chances[:, CHARACTERS.index(OTHER)]
        weights += 0.3 * chances[:, CHARACTERS.index(LETTER)]
        return float(chances[:, IS_DIGIT].max(axis=1).sum() / (weights.sum() + 0.1))

    @property
    def is_no_writing(self) -> bool:
        """True for a portrait or a texture. A number that reads well is none, on any ground."""
        if self.page.is_scene:
            return self.legibility < LEGIBLE or not 1 < len(self.characters()) <= LONGEST_NUMBER
        return self.legibility < LEGIBLE - GAIN and self.page.is_rough

    @property
    def is_sure(self) -> bool:
        return bool(characters := self.characters()) and not any(c.unsure for c in characters)

    def numbers(self) -> list[list[list[Character]]]:
        """Line by line, without what reaches in from the picture's edge, such as a finger."""
        lines = [numbers_in(line, self.page.is_cell) for line in self.lines]
        if not self.page.is_cell and any(not c.unsure for c in chain(*self.lines)):
            lines = [line for line in lines if not all(map(self._intrudes, line))]
        return list(filter(None, lines))

    def characters(self) -> list[Character]:
        return [character for line in self.numbers() for number in line for character in number]

    def views(self, model: Model, characters: Iterable[Character]) -> list[View]:
        return [self.page.view(each.mark, model.preparation.size) for each in characters]

    def reading(self) -> PageReading:
        reading = PageReading(turned=90 * self.page.turns)
        for at, line in enumerate(self.numbers()):
            texts = ["".join(character.text for character in number) for number in line]
            reading.lines.append(" ".join(texts))
            for number, text in zip(line, texts, strict=True):
                box = self.page.box(joined([character.mark for character in number]))
                reading.numbers.append(NumberReading(text, at, box, OTHER in text))
                reading.digits.extend(
                    DigitReading(c.label, c.unsure, self.page.box(c.mark), at, c.confidence)
                    for c in number
                    if c.is_digit
                )
        return reading

    def _intrudes(self, number: list[Character]) -> bool:
        whole, (height, width) = joined([c.mark for c in number]), self.page.pixels.shape
        margin = min(whole.top, whole.left, height - whole.bottom, width - whole.right)
        return margin <= 1 and 2 * sum(character.unsure for character in number) >= len(number)


def read_page(
    model: Model, picture: Picture, name: str | None = None, levels: Levels | None = None
) -> PageReading:
    return writing_in(model, picture, name, levels).reading()


def writing_in(
    model: Model, picture: Picture, name: str | None = None, levels: Levels | None = None
) -> Writing:
    check_reads(model)
    name, hints = name_of(picture, name), LevelHints(levels, model.preparation.levels)
    image, size = decode(picture, name, hints)
    try:
        writing = _right_way_up(image, size, network_of(model))
    except NothingFoundError as error:
        raise FacerecError(f"{name}: {error}") from None
    if writing.page.is_cell and np.ptp(writing.page.pixels) > CRISP and not writing.is_sure:
        marked = Writing.on(Page.of(image, size, for_reading=True), network_of(model))
        writing = marked if len(marked.characters()) == len(writing.characters()) else writing
    _ask_model(model, writing)
    if writing.is_no_writing:
        for character in chain(*writing.lines):
            character.chances, character.own_label = 0.4 * character.chances, None
    return writing


def _right_way_up(image: Image.Image, size: Size, network: Network) -> Writing:
    writing = Writing.on(page := Page.to_read(image, size), network)
    # One digit cannot tell which way is up.
    if page.is_cell or writing.legibility >= LEGIBLE or len(page.marks) < 2:
        return writing
    legible = {turns: Writing.on(page.turned(turns), network).legibility for turns in (1, 2, 3)}
    turns = max(legible, key=legible.__getitem__)
    if legible[turns] < max(writing.legibility + GAIN, LEGIBLE - GAIN):
        return writing
    turned = Writing.on(Page.to_read(image, size, turns), network)  # its rules run another way
    return turned if turned.page.shows_several else writing


def _ask_model(model: Model, writing: Writing) -> None:
    """The model sees each digit larger than the network does, and may know its writer's hand."""
    numbers = (number for number in chain(*writing.numbers()) if not is_word(number, 3, 0.35))
    digits = [character for character in chain(*numbers) if character.may_be_digit]
    if writing.page.is_cell or not digits:
        return
    scores = model.encode(np.array([view.pixels for view in writing.views(model, digits)]))[0]
    ratings, labels = model.gallery.ratings(scores), list(map(str, model.labels))
    answers, lags = ratings.argmax(axis=1), ratings.max(axis=1, keepdims=True) - ratings
    lags = np.nan_to_num(lags / (np.median(lags, axis=1, keepdims=True) + 1e-9)).clip(max=1)
    nearness = 1 - model.gallery.nearest_of(answers, scores)[0] / model.distance_limit
    evidence = (ASKED + NEAR * nearness.clip(min=-0.3))[:, np.newaxis] + LAGGING * lags
    is_digit = np.equal.outer(labels, list(CHARACTERS)) & IS_DIGIT
    for digit, answer, near, each in zip(digits, answers, nearness, evidence, strict=True):
        if not is_digit[answer].any():
            digit.own_label = labels[answer] if near > 0 else None
        elif near < COPY and _is_beyond_model(digit):
            continue
        elif digit.is_whole or near > 0:  # a straight cut may have spoilt a good digit
            digit.weigh(np.exp(each @ is_digit))


def _is_beyond_model(character: Character) -> bool:
    """A model takes every slash for a 1, and many take a printed 1 for a 7."""
    return max(character.chances[1] / TRUSTED, character.chances @ IS_SIGN / SIGN) > 1


def check_reads(model: Model) -> None:
    if not model.preparation.handwriting:
        raise FacerecError(
            "the model is not one of handwritten digits; make one with "
            "'facerec train handwriting -o digits.model --method pcanet'"
        )


def as_example(writing: Writing, text: str) -> Example:
    known = (c if c in CHARACTERS and c != LETTER else OTHER for c in "".join(text.split()))
    return writing.strips, "".join(known)


def paired_digits(model: Model, writing: Writing, text: str, name: str) -> Dataset:
    """The digits of a page, each labelled with its character of the text."""
    if not (labels := list("".join(text.split()))):
        raise FacerecError("the text is empty; give the digits that are on the page")
    if odd := [label for label in labels if label not in (*map(str, model.labels), *"0123456789")]:
        raise FacerecError(f"the text holds {odd[0]!r}; give only digits, and spaces if you like")
    marks: list[Mark] = list(chain(*writing.page.layout.lines))
    reading = writing.reading()
    if len(reading.digits) == len(labels):
        marks = [character.mark for character in writing.characters() if character.is_digit]
        if (wrong := sum(map(str.__ne__, labels, (d.label for d in reading.digits)))) > len(
            marks
        ) / 2:
            warn(
                f"{name}: the model read {wrong} of the {len(labels)} digits otherwise than the "
                "text says; check that the text follows the page, line by line from the top"
            )
    elif len(marks) != len(labels):
        read = f" It reads as {' / '.join(reading.lines)}." if reading.lines else ""
        raise FacerecError(
            f"{name}: shows {counted(len(reading.digits), 'digit')}, but the text has "
            f"{len(labels):,}.{read} Nothing is enrolled"
        )
    images = np.array([writing.page.view(mark, model.preparation.size).pixels for mark in marks])
    return as_dataset(images, model.preparation, labels)

"""Made-up lines of numbers as a camera sees them, each with its characters and their places."""

import re
import string
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple, TypeVar

import numpy as np
from numpy.random import Generator
from PIL import Image
from scipy import ndimage

from facerec.data.handwriting import signs
from facerec.data.handwriting.drawing import FONTS
from facerec.data.handwriting.glyphs import (
    SCRIBBLE,
    Alphabet,
    Glyph,
    drawn_alphabet,
    printed_glyph,
    traced_alphabet,
)
from facerec.imaging.digits import LETTER, OTHER
from facerec.imaging.digits.strips import CELL_HEIGHT

Choice = TypeVar("Choice")

CHARACTERS = 22  # in a line, at least
FINE = 2  # the ink is laid down at so many times the size
DIGITS = "01" + 2 * string.digits
DRAWN_LETTERS = "".join(letter for letter, *_ in signs.LETTERS)
DRAWN_OTHERS = "xxx÷÷==:" + 3 * SCRIBBLE + "".join(sign for sign, *_ in signs.OTHER_SIGNS)
PRINTED_OTHERS = 2 * "x×÷=:%*#€$£<>?&()" + "ACEFHKLMNPRTUVWXYacdefhkmnprtuvwxy"
WALL = "|"  # between two cells of a row


class Line(NamedTuple):
    pixels: np.ndarray  # (CELL_HEIGHT, width), dark on light
    top: float  # of its digits
    height: float
    labels: str
    middles: np.ndarray  # the column of each


@dataclass(frozen=True)
class Hand:
    """What stays the same along a line."""

    is_small: bool  # a row of cells in a coarse photo, and not a line that was cut from a page
    height: float  # of a digit, in pixels
    pen: float  # in pixels
    font: str | None = None
    mnist_share: float = 0
    width: float = 1
    gap: float = 0.1  # in heights
    slant: float = 0
    unsteadiness: float = 0.05

    @classmethod
    def random(cls, rng: Generator) -> "Hand":
        is_small = rng.random() < 0.6
        height = rng.triangular(7, 13, 26) if is_small else 18
        if rng.random() < (0.04 if is_small else 0.26):
            font = _pick(FONTS, rng)
            gap = rng.uniform(0.04, 0.22) if rng.random() < 0.8 else rng.uniform(0.2, 0.8)
            return cls(is_small, height, 0.6, font, width=rng.uniform(0.8, 1.15), gap=gap)
        return cls(
            is_small,
            height,
            pen=rng.uniform(0.8, 2) if is_small else height * rng.triangular(0.035, 0.07, 0.19),
            mnist_share=_pick((0.1, 0.2, 0.5) if is_small else (0.3, 0.8, 1, 1), rng),
            width=rng.lognormal(-0.02, 0.2) * (15 / height) ** 0.25,
            gap=rng.triangular(-0.07, 0.09, 0.42 if is_small else 0.7),
            slant=rng.normal(0.1, 0.15),
            unsteadiness=rng.uniform(0.5, 1.3),
        )


def written_lines(images: np.ndarray, labels: np.ndarray, rng: Generator) -> Iterator[Line]:
    """Lines without end, in drawn strokes, in print, and in the hands of these digits of MNIST."""
    drawn, traced = drawn_alphabet(rng), traced_alphabet(images, labels, rng)
    while True:
        hand = Hand.random(rng)
        text, names = _text(hand, rng)
        glyphs = [_glyph(character, hand, drawn, traced, rng) for character in text]
        if not hand.is_small and rng.random() < 0.04:
            glyphs, names = _turned(glyphs, names, rng)
        points, weights, middles = _placed(text, glyphs, hand, rng)
        room = (CELL_HEIGHT - hand.height) / 2
        top = room + hand.is_small * np.clip(rng.normal(0, 0.4 * room), -room, room)
        width = int(middles[-1] + 2 * hand.height)
        ink = _inked(points + 1j * (top + hand.height / 2), weights, width, hand, rng)
        walls = middles[[character == WALL for character in text]]
        pixels = _photographed(ink, _printing(width, walls, hand, rng), hand, rng)
        is_named = [name != " " for name in names]
        yield Line(pixels, top, hand.height, names.replace(" ", ""), middles[is_named])


def _pick(choices: Sequence[Choice], rng: Generator) -> Choice:
    return choices[int(rng.random() * len(choices))]


def _text(hand: Hand, rng: Generator) -> tuple[str, str]:
    """The characters, and a label for each. The label is a space for what is to be passed over."""
    text, labels = " ", " "
    while len(labels.replace(" ", "")) < CHARACTERS:
        if rng.random() < (0.005 if hand.is_small else 0.25 if hand.font else 0.07):
            word = _word(hand, rng)
            text, labels = text + word, labels + LETTER * len(word)
        else:
            number = _number(hand, rng)
            text += number
            labels += "".join(c if c in f"{string.digits}.,-/+ " else OTHER for c in number)
        gap = f" {WALL} " if hand.is_small and rng.random() < 0.6 else "  "
        text, labels = text + gap, labels + " " * len(gap)
    return text, labels


def _number(hand: Hand, rng: Generator) -> str:
    def digits() -> str:
        if rng.random() < 0.1:
            return _pick(DIGITS, rng) + "00"
        return "".join(_pick(DIGITS, rng) for _ in range(_pick((1, 2, 2, 3), rng)))

    others = PRINTED_OTHERS if hand.font else DRAWN_OTHERS + DRAWN_LETTERS
    other, rarity = _pick(others, rng), 1.3 if hand.font else 0.12 if hand.is_small else 1
    number = digits() + _pick(("", "", "", digits(), "." + digits(), "," + digits()), rng)
    if rng.random() < 0.4 * rarity:
        sign = _pick(("-", "/", "/", "/", "+", other, other, other, other), rng)
        number += (f" {sign} " if rng.random() < 0.2 else sign) + digits()
    if rng.random() < 0.15 * rarity:
        return _pick((other, other + number, number + other, "+" + number, "." + digits()), rng)
    return "-" * (rng.random() < 0.07) + number


def _word(hand: Hand, rng: Generator) -> str:
    if hand.font:
        letters = string.ascii_lowercase + "aaeeeiinnoorsstt"
        word = "".join(_pick(letters, rng) for _ in range(rng.integers(3, 8)))
        return _pick((word, word.title(), word.title(), word.title() + ":", word.upper()), rng)
    letters = DRAWN_LETTERS + 2 * "".join(letter for letter, *_ in signs.LOOKALIKES)
    rest = list(filter(str.islower if rng.random() < 0.8 else str.isupper, letters))
    return _pick(letters, rng) + "".join(_pick(rest, rng) for _ in range(rng.integers(2, 7)))


def _glyph(character: str, hand: Hand, drawn: Alphabet, traced: Alphabet, rng: Generator) -> Glyph:
    if character in (" ", WALL):
        width = rng.uniform(0, 0.5) if character == " " else 0
        return Glyph(np.empty(0, np.complex64), np.empty(0, np.float32), width)
    if hand.font:
        return printed_glyph(character, hand.font)
    is_traced = character in traced and rng.random() < hand.mnist_share
    return _pick((traced if is_traced else drawn)[character], rng)


def _turned(glyphs: list[Glyph], labels: str, rng: Generator) -> tuple[list[Glyph], str]:
    """Digits on their sides or upside down are no digits, so that a page's right way up shows."""
    turn = _pick((1j, -1j, -1, -1), rng)
    table = str.maketrans("347.,69", OTHER * 3 + "  96")
    if turn != -1:
        table = str.maketrans("0123456789.,-", "0-" + OTHER * 8 + "  1")
    turned = [Glyph.of(g.points * turn, g.weights) if len(g.points) else g for g in glyphs]
    return turned, labels.translate(table)


def _placed(
    text: str, glyphs: list[Glyph], hand: Hand, rng: Generator
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """The points of a line with their weights, and each character's middle, in pixels."""
    count, characters = len(text), np.array(list(text))
    spreads = hand.unsteadiness * np.array([[0.08], [0.12], [0.08], [0.05], [0.08], [0.16]])
    size, stretch, lean, rise, gaps, pressure = rng.normal(0, spreads, (6, count))
    is_digit, is_point = np.char.isdigit(characters), np.isin(characters, [".", ","])
    size = 1 + size * is_digit
    gaps = np.maximum(hand.gap + gaps, -0.1) + hand.pen / hand.height / 2
    is_sign = ~is_digit & ~is_point & ~np.char.isalpha(characters)
    gaps += 0.08 * (is_sign | np.roll(is_sign, 1))
    if not hand.font:
        # Some digits, and zeros above all, are as little as half as high as their neighbours.
        is_low = is_digit & (rng.random(count) < np.where(characters == "0", 0.25, 0.04))
        size[is_low] = rng.uniform(0.45, 0.85, is_low.sum())
        rise += is_low * (1 - size) * rng.uniform(-0.3, 0.5, count)
        for at in (found.start() for found in re.finditer(r"(?<=\d)00", text)):
            if rng.random() < 0.6:  # the zeros of a round number are written in haste
                size[at : at + 2] = rng.uniform(0.5, 0.95)
                stretch[at : at + 2] -= rng.uniform(0, 0.3)
                gaps[at : at + 2] = rng.uniform(-0.03, 0.1, 2)
        touching = 0.02 if hand.is_small else 0.12
        is_touching = is_digit & np.roll(is_digit, 1) & (rng.random(count) < touching)
        gaps[is_touching] = rng.uniform(-0.2, 0.05, is_touching.sum())
        rise -= is_point * rng.uniform(0, 0.2, count)
        pressure += is_point * hand.is_small * rng.uniform(-0.6, 0.4, count)
        room = is_point * rng.triangular(-0.8, -0.2, 1.8, count) * np.clip(hand.gap, 0.12, 0.25)
        gaps += room + np.roll(room, 1)
    stretch = size * hand.width * (1 + stretch)
    widths = stretch * [glyph.width for glyph in glyphs]
    lefts = np.cumsum(gaps + widths) - widths + 0.5

    owner = np.repeat(np.arange(count), [len(glyph.points) for glyph in glyphs])
    own = np.concatenate([glyph.points for glyph in glyphs])
    points = lefts[owner] + own.real * stretch[owner] + lean[owner] * own.imag
    points = points + 1j * (own.imag * size[owner] + rise[owner])
    weights = np.concatenate([glyph.weights for glyph in glyphs]) * (size * np.exp(pressure))[owner]
    if not hand.font:
        # A pen may run on from the top of one digit to the top of a zero.
        is_joined = (characters == "0") & np.isin(np.roll(characters, 1), ["0", "5"])
        tops = lefts + widths / 2 + 1j * (rise - size / 2)
        ends = np.flatnonzero(is_joined & (rng.random(count) < 0.25))
        joins = np.linspace(tops[ends - 1], tops[ends], 25).ravel()
        points, weights = np.append(points, joins), np.append(weights, np.full(len(joins), 0.025))
        # A few long waves bend the figures, so strokes that meet stay joined.
        waves = np.sin(np.column_stack([points.real, points.imag]) @ rng.normal(0, 3.5, (2, 5)) + 1)
        points += waves[:, :3] @ (rng.normal(0, 0.022, (3, 2)) @ (1, 1j))
        weights *= np.exp(waves[:, 3:].sum(axis=1) * rng.uniform(0, 0.35))
    points += -hand.slant * points.imag + 0.08j * np.sin(0.6 * points.real + 7 * rng.random())
    heights = np.bincount(owner, own.imag, count) / np.bincount(owner, minlength=count).clip(1)
    middles = lefts + widths / 2 - hand.slant * heights * is_point
    return points * hand.height, weights, middles * hand.height


def _inked(
    points: np.ndarray, weights: np.ndarray, width: int, hand: Hand, rng: Generator
) -> np.ndarray:
    """(CELL_HEIGHT, width), from 0 to 1."""
    shape, sigma = (FINE * CELL_HEIGHT, FINE * width), max(0.7, FINE * hand.pen / 2.6)
    x, y = (np.floor(FINE * part).astype(int) for part in (points.real, points.imag))
    inside = (x >= 0) & (x < shape[1]) & (y >= 0) & (y < shape[0])
    counts = np.bincount((y * shape[1] + x)[inside], weights[inside], shape[0] * shape[1])
    density = ndimage.gaussian_filter(counts.reshape(shape), sigma, output="f", truncate=2.5)
    # A stroke's middle then has a density of 1.
    density *= FINE * hand.height * (FINE * hand.height if hand.font else 2.5 * sigma)
    if hand.font:
        ink = np.minimum(density * rng.uniform(1, 1.5), 1)
    elif rng.random() < (0.15 if hand.is_small else 0.7):  # a pen whose line has an edge
        ink = np.clip(3 * density - 0.6, 0, 1)
    else:
        ink = np.tanh(density * rng.uniform(0.6, 1.8))
    ink = np.array(Image.fromarray(ink).reduce(FINE))
    # Dirt is smaller or fainter than a point of the pen.
    specks = tuple(
        rng.integers((0, 0), ink.shape, (_pick((0, 0, 0, 5 if hand.is_small else 40), rng), 2)).T
    )
    ink[specks] = np.maximum(ink[specks], rng.uniform(0.1, 0.4, len(specks[0])))
    if not hand.is_small and rng.random() < 0.25:  # where a rule was wiped out
        row = rng.integers(20, 26) if rng.random() < 0.7 else rng.integers(6, 20)
        ink[row : row + rng.integers(1, 3)] *= np.sin(0.3 * np.arange(width)) > rng.uniform(0, 1)
    if hand.is_small and rng.random() < 0.15:  # the ghost of something rubbed out
        ghost = ndimage.uniform_filter(np.roll(ink, (rng.integers(-5, 6), width // 3), (0, 1)), 3)
        ink = np.maximum(ink, rng.uniform(0.2, 0.5) * ghost)
    return ink


def _printing(width: int, walls: np.ndarray, hand: Hand, rng: Generator) -> np.ndarray:
    """The darkness of the cells' sides, and of ruled lines or what wiping has left of them."""

    def rules(length: int, places: np.ndarray, depths: np.ndarray) -> np.ndarray:
        distances = (np.arange(length) - places[:, np.newaxis]) / rng.uniform(0.5, 1.2)
        return depths @ np.exp(-np.square(distances).clip(max=30))

    flat, upright = _pick((0, 0, 1, 2, 3), rng) // (2 - hand.is_small), _pick((0, 0, 0, 12), rng)
    rows = rules(CELL_HEIGHT, rng.uniform(0, CELL_HEIGHT, flat), rng.exponential(0.13, flat))
    columns = rules(width, rng.uniform(0, width, upright), rng.exponential(0.08, upright))
    if hand.is_small:
        insets = rng.exponential(1.6, 2) - 0.7
        edges = np.array([insets[0], CELL_HEIGHT - 1 - insets[1]])
        rows += rules(CELL_HEIGHT, edges, rng.exponential(0.5, 2))
        columns += rules(width, walls, rng.lognormal(-0.4, 0.6, len(walls)))
    fading = np.clip(rng.uniform(0.3, 2) + np.sin(np.arange(width) * rng.uniform(0, 0.15)), 0, 1)
    return np.maximum(np.outer(rows, fading), columns).astype(np.float32)


def _photographed(ink: np.ndarray, printing: np.ndarray, hand: Hand, rng: Generator) -> np.ndarray:
    depth = rng.uniform(0.2, 0.8)
    light = 255 * (1 - depth * ink) * (1 - depth * printing).clip(min=0.05)
    if not hand.is_small:
        return light
    grain = rng.standard_normal(light.shape, np.float32) * depth * rng.triangular(0, 5, 24)
    blur = rng.triangular(0.35, 0.65, 0.7 + 0.045 * hand.height) * rng.uniform(0.8, 1.2, 2)
    light = ndimage.gaussian_filter(light + grain, blur, truncate=3)
    return light + rng.uniform(0, 0.8) * (light - ndimage.uniform_filter(light, 5))  # sharpened

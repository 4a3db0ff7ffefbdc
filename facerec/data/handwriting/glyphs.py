"""Characters as clouds of points, which can be bent and then inked with any pen."""

import string
from collections import defaultdict
from functools import cache
from typing import NamedTuple

import numpy as np
from numpy.random import Generator
from PIL import Image, ImageDraw
from skimage.morphology import skeletonize

from facerec.data.handwriting import signs
from facerec.data.handwriting.drawing import curve, font_named
from facerec.data.handwriting.styles import STYLES

BLENDS = 12  # of a style's paths, for each share that it has
FONT_SIZE = 40
SCRIBBLE = "@"


class Glyph(NamedTuple):
    points: np.ndarray  # x + iy, with x from 0. A digit runs from y = -0.5 at its top to y = 0.5.
    weights: np.ndarray  # the length of stroke, or in print the area, that each point stands for
    width: float

    @classmethod
    def of(cls, points: np.ndarray, weights: np.ndarray) -> "Glyph":
        points = (points - points.real.min()).astype(np.complex64)
        return cls(points, weights.astype(np.float32), float(points.real.max()))


Alphabet = dict[str, list[Glyph]]  # the ways to write each character


def drawn_alphabet(rng: Generator) -> Alphabet:
    """Digits, signs, letters and scribbles, from paths of the pen."""
    styles = [(style.label, style.share, style.paths) for style in STYLES.values()]
    styles.append(("0", 16, STYLES["0"].paths))  # few slash it, and blurred it would be an 8
    others = signs.SIGNS + signs.OTHER_SIGNS + signs.LETTERS + signs.LOOKALIKES
    styles += [(label, 3, tuple(paths)) for label, *paths in signs.HASTY_DIGITS]
    styles += [(label, 1, tuple(paths)) for label, *paths in others]
    for knots in rng.integers(0, 100, (100, 11, 2)):
        styles.append((SCRIBBLE, 1, (" ".join(f"{x},{y}" for x, y in knots),)))
    alphabet = defaultdict(list)
    for label, share, paths in styles:
        strokes = [[curve(part) @ (0.01, 0.01j) for part in path.split("/")] for path in paths]
        is_down = np.concatenate([np.arange(len(stroke)) > 0 for stroke in strokes[0]])
        blends = rng.dirichlet(np.full(len(paths), 0.5), share * BLENDS)
        for points in blends @ [np.concatenate(path) for path in strokes]:
            steps = np.abs(np.diff(points, prepend=points[0])) * is_down
            # A pen that hardly moves leaves ink too.
            steps *= max(1, rng.uniform(0.06, 0.2) / steps.sum())
            alphabet[label].append(Glyph.of(points - 0.5j, steps))
    return dict(alphabet)


def traced_alphabet(images: np.ndarray, labels: np.ndarray, rng: Generator) -> Alphabet:
    """The centre lines of digits such as MNIST's."""
    alphabet: Alphabet = {digit: [] for digit in string.digits}
    for image, label in zip(images, labels, strict=True):
        large = Image.fromarray(image).resize((70, 70), Image.Resampling.BICUBIC)
        y, x = np.nonzero(skeletonize(np.asarray(large) > 120))
        height = max(float(np.ptp(y)), 0.7 * float(np.ptp(x)), 1)
        x, y = (x - x.mean()) / height, (y - (y.min() + y.max()) / 2) / height
        if rng.random() < 0.6:  # a writer's slant is mostly that of the whole line
            x -= y * (x @ y) / (y @ y + 1e-9)
        alphabet[label].append(Glyph.of(x + 1j * y, np.full(len(x), 1.12 / height)))
    return alphabet


@cache
def printed_glyph(character: str, font: str) -> Glyph:
    lacks_it = not (character.isalnum() if font.startswith("cm") else character.isascii())
    face = font_named("DejaVuSans" if lacks_it else font, FONT_SIZE)
    image = Image.new("L", (2 * FONT_SIZE,) * 2)
    base, height = 1.4 * FONT_SIZE, -face.getbbox("8", anchor="ls")[1]
    ImageDraw.Draw(image).text((10, base), character, 255, face, "ls")
    y, x = np.nonzero(ink := np.asarray(image) / 255)
    return Glyph.of((x + 1j * (y - base)) / height + 0.5j, ink[y, x] / height**2)

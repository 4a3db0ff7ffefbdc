"""Bring a line of writing into a strip, in which its digits are level and of one height."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import groupby, pairwise

import numpy as np
from PIL import Image
from scipy import ndimage

from facerec.imaging.digits.layout import BODY, Layout, upright
from facerec.imaging.digits.marks import Mark

HEIGHT, DIGIT_HEIGHT, ABOVE = 28, 16, 5  # of a strip, of its digits, and of the room over them
CELL_HEIGHT = 32
PAPER_WINDOW = 9  # wider than any stroke in a cell
FAINTEST = 0.05  # of the paper's brightness
THINNEST = 1.2  # pixels; a thinner pen is made darker, or it would fade in the strip


@dataclass(frozen=True, eq=False)
class Strip:
    ink: np.ndarray  # 0 is paper, and about 1 is writing
    top: float  # of the digits
    height: float
    marks: Sequence[Mark] = ()  # of the page, from which the strip was put together
    spans: Sequence[tuple[float, float]] = ()  # the columns between which each of them lies

    def levelled(self, zoom: float = 1, shift: float = 0, stretch: float = 1) -> np.ndarray:
        """(HEIGHT, an even width). The arguments give other views of the same writing."""
        step, margin = self.height / zoom / DIGIT_HEIGHT, 2 * len(self.ink)
        start = margin + self.top + (0.5 + shift) * self.height - (ABOVE + DIGIT_HEIGHT / 2) * step
        image = Image.fromarray(np.pad(self.ink, [(margin, margin), (0, 0)]))
        # Small digits are written wider than large ones.
        width = 2 * max(2, round(image.width * stretch * (DIGIT_HEIGHT / self.height) ** 0.7 / 2))
        box = 0, start, image.width, start + HEIGHT * step
        return np.asarray(image.resize((width, HEIGHT), Image.Resampling.BICUBIC, box))


def cell_ink(pixels: np.ndarray) -> np.ndarray:
    """The ink of a cell with dark writing. It keeps its greys, since its strokes may be a blur."""
    paper = ndimage.uniform_filter(ndimage.grey_closing(pixels, PAPER_WINDOW), 5)
    darkness = 1 - pixels / np.maximum(paper, 8)
    darkness -= np.median(darkness[::2, ::2])
    inside = darkness[4:-4, 4:-4]  # a cell's sides may be darker than what is written in it
    depth = np.sort(inside, axis=None)[-inside.shape[1] // 4 :].mean()
    return (darkness / max(depth, FAINTEST)).clip(-0.3, 1.5).astype(np.float32)


def cell_strips(pixels: np.ndarray) -> list[Strip]:
    """For a picture of one line, whatever rules run through it. An empty cell has none."""
    ink = cell_ink(pixels)
    strokes = ink - ndimage.grey_opening(ink, (1, 21)).clip(min=0)
    strokes -= ndimage.grey_opening(ink, (27, 1)).clip(min=0)
    inside = np.sort(strokes[3:-3, 4:-4], axis=None)
    if inside[-len(ink.T) // 4 :].mean() < max(0.5, -3.2 * np.quantile(ink[3:-3, 4:-4], 0.16)):
        return []
    down, across = (np.minimum(np.arange(n), np.arange(n)[::-1]) for n in ink.shape)
    weights = np.outer((down / 4).clip(0.05, 1), ((across - 1) / 5).clip(0.02, 1)) ** 2
    profile = np.sum(weights * (strokes - 0.2).clip(0, 0.6) ** 1.5, axis=1) + 1e-6
    shares = np.append(0, np.cumsum(profile)) / profile.sum()
    first, last = np.interp([0.1, 0.9], shares, np.arange(len(shares)))
    height = max(7, (last - first) / 0.74)
    top = (first + last - height) / 2 - 0.02 * height
    rows = slice(max(0, round(top - 0.1 * height)), round(top + 1.2 * height))
    writing = Mark(np.where(strokes > 0.3, strokes.clip(max=1), 0)[rows], rows.start, 0)
    return [Strip(ink, top, height, [writing], [(0, ink.shape[1])])]


def line_strips(layout: Layout) -> list[Strip]:
    """One for each line of a page. A small mark goes with the figure that is nearest to it."""
    # A long comma hangs so low that it may have been given a line of its own.
    lines = [
        line
        for above, line in pairwise([[], *layout.lines])
        if not all(any(_hangs_from(mark, digit) for digit in above) for mark in line)
    ]
    if not (figures := [mark for line in lines for mark in line]):
        return []
    small = [*layout.signs, *(m for line in layout.lines if line not in lines for m in line)]
    turn = np.exp(-1j * np.arctan(layout.slope))  # which makes the lines level
    places = {mark: complex(*mark.middle) * turn for mark in (*figures, *small)}
    frames = {mark: _frame(mark, line, places) for line in lines for mark in line}
    middles, heights = np.array(list(frames.values())).T
    x, widths, pens = np.array([(places[m].real, m.width, m.pen) for m in figures]).T
    signs: dict[Mark, list[Mark]] = {mark: [] for mark in figures}
    for sign in small:
        beside = (np.abs(places[sign].real - x) - (widths + sign.width) / 2).clip(min=0) / heights
        below = (places[sign].imag - middles) / heights
        at = np.hypot(beside, 2 * (below - 0.15)).argmin()
        is_speck = sign.ink.sum() < 0.4 * pens[at] ** 2 or sign.length < 0.06 * heights[at]
        is_near = beside[at] < 1.2 and -0.6 < below[at] < 0.9
        if is_near and not is_speck and sign.length < 2 * heights[at]:
            signs[figures[at]].append(sign)
            frames[sign] = frames[figures[at]]
    lines = [[m for mark in line for m in (mark, *signs[mark])] for line in lines]
    return [_pasted(line, places, frames, layout.slope) for line in lines]


def _hangs_from(mark: Mark, digit: Mark) -> bool:
    is_near = abs(complex(*mark.middle) - complex(digit.middle[0], digit.bottom)) < digit.height
    return is_near and mark.height < 0.7 * digit.height and mark.top < digit.bottom + mark.width


def _frame(mark: Mark, line: list[Mark], places: dict[Mark, complex]) -> tuple[float, float]:
    """The middle and the height of the writing round a figure."""
    at = line.index(mark)
    near = [
        other
        for other in line[max(0, at - 3) : at + 4]
        if abs(places[other] - places[mark]) < 3 * max(other.height, mark.height) + mark.width
    ]
    height = sorted(other.height for other in near)[int(0.7 * len(near))]
    middle = float(np.median([places[m].imag for m in near if m.height >= 0.75 * height]))
    play = max(0.08 * height, 0.7 * (height - mark.height))
    own = places[mark].imag
    return min(max(middle, own - play), own + play), max(height, mark.height / 1.25)


def _pasted(
    marks: list[Mark],
    places: dict[Mark, complex],
    frames: dict[Mark, tuple[float, float]],
    slope: float,
) -> Strip:
    """The marks side by side, at twice a strip's size. Wide gaps are made narrower."""
    marks, size = sorted(marks, key=lambda mark: places[mark].real), 2 * DIGIT_HEIGHT
    for is_low, group in groupby(marks, key=lambda mark: mark.height < BODY * frames[mark][1]):
        tallest = max(run := list(group), key=lambda mark: mark.height)
        is_long = len(run) > 1 and run[-1].right - run[0].left > 2 * tallest.height
        if is_low and is_long and tallest.height > max(0.25 * frames[tallest][1], 4 * tallest.pen):
            # Small print beside the writing is read at its own size.
            frames = frames | dict.fromkeys(run, (places[tallest].imag, tallest.height))
    middles, heights = np.array([frames[mark] for mark in marks]).T
    centres, scales = np.array([places[mark] for mark in marks]), size / heights
    inks = []
    for mark, scale in zip(marks, scales, strict=True):
        image = Image.fromarray(upright(mark, slope).astype(np.float32))
        image = image.resize([max(1, round(scale * side)) for side in image.size], reducing_gap=3)
        inks.append(np.asarray(image) * max(1, 2 * THINNEST / (scale * mark.pen)))
    tall, wide = np.array([ink.shape for ink in inks]).T
    steps = np.diff(centres.real) * (scales[1:] + scales[:-1]) / 2
    lefts = np.cumsum([0, *np.minimum(steps, (wide[1:] + wide[:-1]) / 2 + 1.2 * size)]) - wide / 2
    lefts = np.rint(lefts - lefts.min() + size / 2).astype(int)
    tops = np.rint(2 * size + (centres.imag - middles) * scales - tall / 2).astype(int).clip(min=0)
    canvas = np.zeros((max(4 * size, *tops + tall), max(lefts + wide) + size // 2), np.float32)
    for ink, top, left in zip(inks, tops, lefts, strict=True):
        part = canvas[top : top + len(ink), left : left + ink.shape[1]]
        np.maximum(part, ink, out=part)
    ink = np.asarray(Image.fromarray(canvas[size : 3 * size]).reduce(2)).clip(max=1.1)
    spans = list(zip(lefts / 2, (lefts + wide) / 2, strict=True))
    return Strip(ink, DIGIT_HEIGHT / 2, DIGIT_HEIGHT, marks, spans)

"""The marks of the pen on a page: its connected pieces of ink, without lines, specks and stains."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import ndimage

from facerec.errors import NothingFoundError
from facerec.imaging.digits import rules
from facerec.imaging.digits.framing import pen_width
from facerec.imaging.digits.ink import EIGHT_WAYS, bounds, is_shadow
from facerec.imaging.digits.paper import Paper

FAINTEST = 0.12  # of the paper's brightness
DARKEST_PAPER = 0.3  # of the lightest
SHORTEST = 9  # a digit's height in pixels, at the working size
DASHES = 10
MOST_MARKS = 5000


@dataclass(frozen=True, eq=False)
class Mark:
    ink: np.ndarray  # cut to its bounding box; 0 is paper, and 1 is full ink
    top: int
    left: int

    @classmethod
    def cut_from(cls, ink: np.ndarray, top: int, left: int) -> "Mark":
        rows, columns = bounds(ink > 0)
        return cls(ink[rows, columns], top + int(rows.start), left + int(columns.start))

    @property
    def height(self) -> int:
        return self.ink.shape[0]

    @property
    def width(self) -> int:
        return self.ink.shape[1]

    @property
    def length(self) -> int:
        return max(self.ink.shape)

    @property
    def bottom(self) -> int:
        return self.top + self.height

    @property
    def right(self) -> int:
        return self.left + self.width

    @property
    def middle(self) -> tuple[float, float]:
        return self.left + self.width / 2, self.top + self.height / 2

    @cached_property
    def pen(self) -> float:
        return max(1, pen_width(self.ink > 0.5))

    @cached_property
    def points(self) -> np.ndarray:
        """Up to 300 of its pixels, as complex numbers x + iy."""
        y, x = np.nonzero(self.ink > 0.3)
        return (self.left + x + 1j * (self.top + y))[:: len(x) // 300 + 1].astype(np.complex64)

    @cached_property
    def trace(self) -> float:
        """How far the pen went."""
        return np.count_nonzero(self.ink > 0.5) / self.pen


def joined(marks: Sequence[Mark]) -> Mark:
    top, left = min(mark.top for mark in marks), min(mark.left for mark in marks)
    bottom, right = max(mark.bottom for mark in marks), max(mark.right for mark in marks)
    ink = np.zeros((bottom - top, right - left), np.float32)
    for mark in marks:
        part = ink[mark.top - top : mark.bottom - top, mark.left - left : mark.right - left]
        np.maximum(part, mark.ink, out=part)
    return Mark(ink, top, left)


def usual_height(marks: Sequence[Mark]) -> float:
    """That of the writing: a median in which specks count for little, and no mark for much."""
    heights = np.array([mark.height for mark in marks])
    weights = np.array([min(mark.trace, 3 * mark.height) for mark in marks]) ** 1.5
    if sum(mark.height > max(2 * SHORTEST, 4 * mark.pen) for mark in marks) >= 6:
        weights = weights.clip(max=np.sort(weights)[-3])
    return _weighted_median(heights, weights)


def find_marks(paper: Paper, for_reading: bool = False) -> list[Mark]:
    """A single digit is found as saved models expect. Reading also minds margins and bent rules."""
    darkness, shape = paper.darkness(), paper.pixels.shape
    bent = rules.bent_rules(darkness) if for_reading else []
    lines = rules.straight_lines(rules.wiped(darkness, bent) if bent else darkness)
    marks = _on_sheet(_writing(darkness, lines, bent, for_reading), paper, 2 * for_reading)
    if _has_room(marks, shape[0]) or rules.is_form(lines, shape):
        return marks
    if not marks and len({rule.is_upright for rule in rules.evident_rules(lines, shape)}) == 2:
        return []  # the corner of an empty box
    return _cut_close(paper) or marks


def _on_sheet(marks: list[Mark], paper: Paper, reach: int) -> list[Mark]:
    """Without the grain of a desk, which is darker than the sheet is in any shadow.

    A dash fills its box, so its ground shows only a little further out.
    """
    grounds = [paper.pixels[m.top : m.bottom + reach, m.left : m.right].max() for m in marks]
    darkest = DARKEST_PAPER * max(grounds, default=0)
    return [mark for mark, ground in zip(marks, grounds, strict=True) if ground >= darkest]


def _has_room(marks: list[Mark], height: int) -> bool:
    """True if the writing is too small, or too far inside, to have lost a stroke to the edge."""
    if not (tall := [mark for mark in marks if mark.height > 0.3 * height]):
        return bool(marks)
    above, below = min(mark.top for mark in tall), height - max(mark.bottom for mark in tall)
    return min(above, below) > 0.06 * height and above + below > 0.28 * height


def _writing(
    darkness: np.ndarray, lines: list[rules.Line], bent: list[rules.Line], for_reading: bool
) -> list[Mark]:
    printed = set(rules.evident_rules(lines, darkness.shape))
    while True:
        ordered = bent + [line for line in lines if line in printed]
        marks = _marks(rules.wiped(darkness, ordered), for_reading)
        if not marks:
            return []
        height = usual_height(marks)
        known = ordered + rules.longer_rules(lines, height, of_many=len(marks) > 3)
        more = {*known, *rules.comb_teeth(lines, known), *rules.field_ends(lines, known, height)}
        if more <= printed | set(bent):
            return _without_dashes(_without_remnants(marks, ordered), for_reading)
        printed |= more


def _without_remnants(marks: list[Mark], printed: list[rules.Line]) -> list[Mark]:
    # In an empty box, its corners are all the marks that there are, and tell no height.
    largest = max(0.45 * usual_height(marks), 2 * SHORTEST)
    return [
        mark
        for mark in marks
        if mark.length > largest
        or not rules.is_remnant((mark.left, mark.top, mark.right, mark.bottom), printed)
    ]


def _without_dashes(marks: list[Mark], for_reading: bool) -> list[Mark]:
    """Many low marks of one size in a row are a dotted or dashed line."""
    height = usual_height(marks) if marks else 0
    low = [mark for mark in marks if mark.height < 0.2 * height]
    if len(low) < DASHES:
        return marks
    x, y, widths = np.array([(*mark.middle, mark.width) for mark in low]).T
    levels = y - rules.slope_of(x, y, 2) * x
    dashes = {
        mark
        for mark, level in zip(low, levels, strict=True)
        if np.sum((np.abs(levels - level) <= 2) & (np.abs(widths - mark.width) <= 1)) >= DASHES
    }
    if for_reading:  # the decimal points of a row are as alike, but have digits between them
        places = np.array([complex(*mark.middle) for mark in dashes])
        dashes = {
            mark
            for mark in dashes
            if np.sum(np.abs(places - complex(*mark.middle)) < 0.8 * height + mark.width) > 1
        }
    return [mark for mark in marks if mark not in dashes]


def _cut_close(paper: Paper) -> list[Mark]:
    """The marks, if the picture is cut so close round them that its edges are no form's."""
    darkness = paper.darkness(mirrored=True)
    height, width = darkness.shape
    if not (marks := _marks(darkness)) or max(mark.height for mark in marks) < 0.5 * height:
        return []
    whole = joined(marks)
    margins = whole.top, whole.left, height - whole.bottom, width - whole.right
    if max(margins) > 0.1 * height or np.quantile(darkness[darkness > 0], 0.9) < 0.3:
        return []
    lines = rules.straight_lines(darkness * (darkness > 0.3 * darkness.max()))
    return [] if rules.is_form(lines, darkness.shape) else marks


def _marks(darkness: np.ndarray, in_margins: bool = False) -> list[Mark]:
    """The connected pieces that are about as dark as the writing, each scaled to its own depth."""
    pieces, count = ndimage.label(is_inked := darkness > 0, EIGHT_WAYS)
    inked = np.flatnonzero(is_inked)
    numbers, values = pieces.ravel()[inked], darkness.ravel()[inked]
    strong = np.bincount(numbers[values > FAINTEST], minlength=count + 1) >= 3
    if not strong.any():
        return []
    if strong.sum() > MOST_MARKS:
        message = f"shows over {MOST_MARKS:,} marks, the limit; cut out the numbers first"
        raise NothingFoundError(message, "several-digits")
    boxes, found = ndimage.find_objects(pieces), []
    for number in np.flatnonzero(strong):
        rows, columns = box = boxes[number - 1]
        piece = np.where(pieces[box] == number, darkness[box], 0)
        depth = float(np.quantile(piece[piece > 0.4 * piece.max()], 0.75))
        for mark in _cores(piece / depth, rows.start, columns.start):
            is_scrap = _hugs_edge(mark, darkness.shape, in_margins)
            if not (is_scrap or _is_stain(mark, depth, darkness.shape)):
                found.append((mark, depth))
    strokes = [(mark, depth) for mark, depth in found if _is_stroke(mark, darkness.shape)]
    if not strokes:
        return []
    depths, traces, pens = np.array([(depth, mark.trace, mark.pen) for mark, depth in strokes]).T
    usual, pen = (_weighted_median(values, traces * depths**3) for values in (depths, pens))
    # A broad mark must be darker to count, or the tint between a form's white boxes would.
    return [mark for mark, depth in found if depth > (0.4 if mark.pen < 2.5 * pen else 0.7) * usual]


def evened(mark: Mark) -> np.ndarray:
    """The ink, as deep where the pen pressed lightly as elsewhere."""
    nearby = ndimage.maximum_filter(mark.ink, 2 * round(mark.pen) + 1)
    return mark.ink / np.maximum(nearby, 0.45)


def _cores(ink: np.ndarray, top: int, left: int) -> list[Mark]:
    """The parts of a piece that only a faint haze joins."""
    cores, _ = ndimage.label(np.pad(ink > 0.28, 1), EIGHT_WAYS)
    ink, marks = np.pad(ink.clip(max=1), 1), []
    for number, box in enumerate(ndimage.find_objects(cores), 1):
        rows, columns = box = tuple(slice(side.start - 1, side.stop + 1) for side in box)
        own = ndimage.maximum_filter(cores[box] == number, 3) & (ink[box] > 0.12)
        if (part := np.where(own, ink[box], 0)).max() > 0.5:
            marks.append(Mark.cut_from(part, top + rows.start - 1, left + columns.start - 1))
    return marks


def _is_stroke(mark: Mark, shape: tuple[int, ...]) -> bool:
    return mark.length >= max(SHORTEST, 3 * mark.pen, 0.035 * min(*shape, 400))


def _hugs_edge(mark: Mark, shape: tuple[int, ...], in_margins: bool) -> bool:
    """True for what the crop has left of a box or of the next cell."""
    is_clear = min(mark.top, mark.left, shape[0] - mark.bottom, shape[1] - mark.right) > 0
    if in_margins and is_clear and mark.length < 0.15 * min(shape):
        return False
    depths = mark.bottom, mark.right, shape[0] - mark.top, shape[1] - mark.left
    spans = [mark.width > 0.85 * shape[1], mark.height > 0.85 * shape[0]] * 2
    reach = min(0.12 * min(shape), 0.03 * max(shape) + 8)
    # A whole side may bend round a corner.
    return any(
        depth < reach * (1.5 if is_side else 1)
        for depth, is_side in zip(depths, spans, strict=True)
    )


def _is_stain(mark: Mark, depth: float, shape: tuple[int, ...]) -> bool:
    """True for a broad mark that fades away, as a shadow or a fold does."""
    if mark.pen < max(6, 0.025 * max(shape)):
        return False
    return is_shadow(mark.ink * depth, mark.ink > 0.5)


def _weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights + 1e-9, method="inverted_cdf"))

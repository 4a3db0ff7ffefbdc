"""From marks to figures, and from figures to lines, by their places alone."""

from dataclasses import dataclass

import numpy as np
from PIL import Image

from facerec.imaging.digits.marks import SHORTEST, Mark, evened, joined, usual_height
from facerec.imaging.digits.rules import slope_of

# All are shares of the writing's height.
BODY = 0.55  # a lower mark may be a part of a digit
SMALLEST = 0.33  # a lower figure is no digit
BREAK = 0.07  # a gap that a skipping pen leaves
DOT_GAP = 6  # in pixels


@dataclass(frozen=True, eq=False)
class Layout:
    lines: list[list[Mark]]  # from the top, each from the left
    signs: list[Mark]  # points, commas, dashes and specks
    slope: float


def laid_out(marks: list[Mark]) -> Layout:
    if not marks:
        return Layout([], [], 0)
    marks = _mended(_with_dots_joined(marks))
    height = usual_height(marks)
    figures = _with_loose_strokes(marks, height)
    height = usual_height(figures)
    digits = [mark for mark in figures if _may_be_digit(mark, height)]
    slope = _slope(digits, height)
    digits += _smaller_writing([mark for mark in figures if mark not in digits], digits, height)
    return Layout(_lines(digits, slope), [mark for mark in figures if mark not in digits], slope)


def gap_between(first: Mark, second: Mark) -> float:
    """The shortest way from the ink of one to that of the other."""
    return float(np.abs(first.points[:, np.newaxis] - second.points).min())


def _near_pairs(marks: list[Mark], reach: float) -> list[tuple[int, int]]:
    """Those whose boxes are no further apart than `reach`."""
    boxes = np.array([(mark.left, mark.top, mark.right, mark.bottom) for mark in marks])
    pairs = []
    for at, box in enumerate(boxes):
        gaps = np.maximum(boxes[:at, :2] - box[2:], box[:2] - boxes[:at, 2:]).max(axis=1)
        pairs += [(int(other), at) for other in np.flatnonzero(gaps <= reach)]
    return pairs


def _groups(marks: list[Mark], owner: np.ndarray) -> list[list[Mark]]:
    """The marks that have the same owner."""
    return [[marks[at] for at in np.flatnonzero(owner == whole)] for whole in np.unique(owner)]


def _with_dots_joined(marks: list[Mark]) -> list[Mark]:
    """A dry pen, or a coarse scan, leaves a digit as a chain of many small pieces."""
    owner = np.arange(len(marks))
    for a, b in _near_pairs(marks, DOT_GAP):
        if gap_between(marks[a], marks[b]) <= DOT_GAP:
            owner[owner == owner[b]] = owner[a]
    wholes: list[Mark] = []
    for pieces in _groups(marks, owner):
        whole = joined(pieces)
        wholes += [whole] if len(pieces) >= 6 and whole.width < 1.2 * whole.height else pieces
    return wholes


def _mended(marks: list[Mark]) -> list[Mark]:
    """Join pieces across the narrow breaks in a stroke, unless both could be digits."""
    for _ in range(2):  # the pieces of a broken digit tell its height only as they grow
        height = usual_height(marks)
        pen = float(np.median([mark.pen for mark in marks if mark.height >= height]))
        reach = max(BREAK * height, min(2 * pen, 0.15 * height), 3)
        # A few pieces may all be parts of one digit, and then they do not tell its height.
        is_few = sum(mark.height >= BODY * height for mark in marks) <= 3
        tallest, wide_reach = (2.4 * height, 0.55 * height) if is_few else (1.45 * height, reach)
        reach = max(reach, 0.13 * height) if is_few else reach
        pairs = _near_pairs(marks, max(reach, wide_reach))
        gaps = [(gap_between(marks[a], marks[b]), a, b) for a, b in pairs]
        owner, wholes = np.arange(len(marks)), dict(enumerate(marks))
        for gap, *pair in sorted(gaps):
            a, b = (owner[at] for at in pair)
            first, second = wholes[a], wholes[b]
            if a != b and (
                (gap <= reach and _fit_together(first, second, tallest))
                or (is_few and gap <= wide_reach and _are_stacked(first, second))
            ):
                wholes[a] = joined([wholes[a], wholes.pop(b)])
                owner[owner == b] = a
        if len(wholes) == len(marks):
            break
        marks = list(wholes.values())
    return marks


def _are_stacked(first: Mark, second: Mark) -> bool:
    """True for two strokes, one above the other, with hardly a blank row between them."""
    lower, higher = sorted((first, second), key=lambda mark: mark.middle[1], reverse=True)
    height = lower.bottom - higher.top
    is_above = lower.middle[1] - higher.middle[1] > 0.3 * height
    is_close = lower.top - higher.bottom < 0.1 * height
    overlap = min(first.right, second.right) - max(first.left, second.left)
    return is_above and is_close and overlap > 0 and min(first.length, second.length) > 0.3 * height


def _is_point(mark: Mark, digit: Mark) -> bool:
    """True for a point or a comma, at the foot of the digit and beside it."""
    is_beside = not digit.left <= mark.middle[0] <= digit.right
    is_small = mark.height < 0.4 * digit.height and mark.width < 0.22 * digit.height
    return is_beside and is_small and mark.top > digit.top + 0.7 * digit.height


def _fit_together(first: Mark, second: Mark, tallest: float) -> bool:
    """False for two digits side by side, or one above the other in two lines."""
    overlap = min(first.right, second.right) - max(first.left, second.left)
    width = first.width + second.width - overlap
    height = max(first.bottom, second.bottom) - min(first.top, second.top)
    lower, higher = sorted((first.height, second.height))
    if height > max(tallest, 1.15 * higher) or _is_point(first, second) or _is_point(second, first):
        return False
    is_inside = overlap > 0.7 * min(first.width, second.width)
    return lower < BODY * height or is_inside or width < 0.9 * height


def _with_loose_strokes(marks: list[Mark], height: float) -> list[Mark]:
    """Give each low stroke, such as the bar of a 5, to the nearest figure that it fits."""
    choices = []
    for pair in _near_pairs(marks, 0.4 * height):
        low, tall = sorted(pair, key=lambda at: marks[at].height)
        if (cost := _cost_of_joining(marks[low], marks[tall], height)) < 1:
            choices.append((cost, low, tall))
    owner = np.arange(len(marks))
    for _, low, tall in sorted(choices):
        if owner[low] == low and owner[tall] != low:
            owner[owner == low] = owner[tall]
    return [joined(group) for group in _groups(marks, owner)]


def _cost_of_joining(low: Mark, tall: Mark, height: float) -> float:
    """Less than 1 if the low mark may belong to the tall one."""
    size = max(height, tall.height)
    overlap = min(low.right, tall.right) - max(low.left, tall.left)
    span = max(low.bottom, tall.bottom) - min(low.top, tall.top)
    is_flat = low.width > 1.5 * low.height
    if low.length < max(0.15 * size, 2 * tall.pen) or span > 1.5 * size or size > 5 * height:
        return np.inf
    if overlap > 0.5 * min(low.width, tall.width) and low.height < BODY * size:
        return gap_between(low, tall) / (0.3 * size)
    # Beside a digit, only a bar at its top belongs to it; a dash or a comma lies lower.
    if is_flat and low.height < BODY * size and low.middle[1] < tall.top + 0.3 * tall.height:
        is_after = low.middle[0] > tall.middle[0]
        return gap_between(low, tall) / ((0.45 if is_after else 0.15) * size)
    return np.inf


def _may_be_digit(mark: Mark, height: float) -> bool:
    is_dash = mark.width > 3 * mark.height and mark.height < BODY * height
    lowest = max(SMALLEST * height, SHORTEST, 2.2 * mark.pen)
    return lowest <= mark.height < 8 * height and not is_dash


def _smaller_writing(others: list[Mark], digits: list[Mark], height: float) -> list[Mark]:
    """Low figures that stand in rows of their own, as under a large heading."""
    tops, bottoms = np.reshape(
        [(m.top, m.bottom) for m in digits if m.height > BODY * height], (-1, 2)
    ).T
    apart = [
        mark
        for mark in others
        if _may_be_digit(mark, height / 2)
        and mark.height > 4 * mark.pen
        and not np.any((tops < mark.bottom) & (mark.top < bottoms))
    ]
    low = [mark for mark in digits if mark.height <= BODY * height]
    return [
        mark for line in _lines(apart + low, 0) if len(line) > 2 for mark in line if mark in apart
    ]


def _slope(figures: list[Mark], height: float) -> float:
    """Of the lines of writing, where there is enough of it to tell."""
    if len(figures) < 4:
        return 0
    x, y = np.array([mark.middle for mark in figures]).T
    # Each figure is a short upright stroke, which blurs the rows' sharpness.
    spread = np.linspace(-0.3, 0.3, 13) * height
    slope = slope_of(np.repeat(x, len(spread)), np.add.outer(y, spread).ravel(), height / 20)
    return slope if len(_lines(figures, slope)) <= len(figures) / 3 else 0


def _lines(figures: list[Mark], slope: float) -> list[list[Mark]]:
    """From the left, each figure joins the line whose last few figures are most level with it."""

    def level(mark: Mark) -> float:
        return mark.middle[1] - slope * mark.middle[0]

    def misfit(line: list[Mark], mark: Mark) -> float:
        last = line[-3:]
        height = max(mark.height, sum(other.height for other in last) / len(last))
        return abs(level(mark) - sum(map(level, last)) / len(last)) / height

    lines: list[list[Mark]] = []
    for mark in sorted(figures, key=lambda mark: mark.middle[0] + slope * mark.middle[1]):
        best = min(lines, key=lambda line: misfit(line, mark), default=None)
        if best is not None and misfit(best, mark) < 0.65:
            best.append(mark)
        else:
            lines.append([mark])
    return sorted(lines, key=lambda line: np.mean([level(mark) for mark in line]))


def upright(mark: Mark, slope: float) -> np.ndarray:
    """The mark's ink, turned back by the slant of the page."""
    if abs(slope) < 0.05:
        return evened(mark)
    image = Image.fromarray(np.pad(evened(mark), 1).astype(np.float32))
    turned = image.rotate(np.degrees(np.arctan(slope)), Image.Resampling.BILINEAR, expand=True)
    return Mark.cut_from(np.asarray(turned), 0, 0).ink

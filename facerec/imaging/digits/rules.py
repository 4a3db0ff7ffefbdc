"""Find the printed lines of a page or form, and wipe them out from under the writing.

A 1, a 4 or a 7 has straight strokes too. So a straight line counts as printed only for a reason:
it is very long, it runs along the picture's edge, or it is part of a box or a comb.
"""

from dataclasses import dataclass
from itertools import compress

import numpy as np
from scipy import ndimage

from facerec.imaging.digits.ink import EIGHT_WAYS
from facerec.imaging.geometry import Box

SLENDER = 5  # a line is at least so many times as long as it is thick
STEEPEST = 25  # degrees
SKEW = 4  # by so many degrees, perspective may bend a right angle


@dataclass(frozen=True, eq=False)
class Line:
    """A straight run of ink. x counts along it and y across, so an upright one is transposed."""

    is_upright: bool
    x: np.ndarray  # each column from its start to its end
    y: np.ndarray  # its middle in each of them
    thickness: float
    darkness: float
    tilt: float  # its slope, less that of the page

    @property
    def length(self) -> int:
        return len(self.x)

    @property
    def slope(self) -> float:
        return (self.y[-1] - self.y[0]) / self.length


def straight_lines(darkness: np.ndarray) -> list[Line]:
    flat = _lines_along_rows(darkness, False)
    # Where there are rules, those across them are square to them, however the writing leans.
    rules = [line for line in flat if line.length > 40 * line.thickness]
    square = -float(np.median([line.slope for line in rules])) if rules else None
    return flat + _lines_along_rows(darkness.T, True, square)


def bent_rules(darkness: np.ndarray) -> list[Line]:
    """The rules of a page that does not lie flat, followed from one thin stretch to the next."""
    waiting, found = _thin_stretches(darkness), []
    starts, levels = np.reshape([(line.x[0], line.y[:4].mean()) for line in waiting], (-1, 2)).T
    is_free = np.ones(len(waiting), bool)
    for first in np.argsort(starts):
        chain, at = [], first
        while is_free[at]:
            is_free[at] = False
            chain.append(waiting[at])
            x, y = np.hstack([(line.x, line.y) for line in chain[-3:]])[:, -60:]
            gaps, slope = starts - x[-1], (y[-3] - y[2]) / (x[-3] - x[2])
            misses = np.abs(y[-4:].mean() + slope * (gaps + 3) - levels)
            fits = is_free & (gaps > 0) & (gaps < len(darkness.T) / 8) & (misses < 2 + 0.06 * gaps)
            if fits.any():
                at = np.where(fits, gaps + 10 * misses, np.inf).argmin()
        if sum(line.length for line in chain) > max(150, 0.3 * len(darkness.T)):
            x, y = np.hstack([(line.x, line.y) for line in chain])
            along = np.arange(int(x[0]), int(x[-1]) + 1)
            curve = ndimage.uniform_filter1d(np.interp(along, x, y), 9)
            pen, depth = np.median([(line.thickness, line.darkness) for line in chain], axis=0)
            bend = np.ptp(curve - np.linspace(curve[0], curve[-1], len(curve)))
            if len(x) > 0.6 * len(along) and bend > 2 * pen + 2:
                found.append(Line(False, along, curve, pen, depth, 0))
    return found


def _thin_stretches(darkness: np.ndarray) -> list[Line]:
    """Flat pieces of ink, which end wherever a stroke meets them."""
    y, x = _cores(darkness)
    by_column, ink = np.lexsort((y, x)), np.zeros(darkness.shape, bool)
    x, y = x[by_column], y[by_column]
    if not len(x):
        return []
    runs = np.cumsum(np.diff(x * (len(darkness) + 1) + y, prepend=-2) > 1) - 1
    heights = np.bincount(runs)
    is_thin = heights[runs] <= np.median(heights) + 1
    x, y = x[is_thin], y[is_thin]
    ink[y, x], stretches = True, []
    for (at,) in ndimage.value_indices(ndimage.label(ink, EIGHT_WAYS)[0][y, x]).values():
        if (length := x[at[-1]] - x[at[0]] + 1) >= max(12, 2 * np.ptp(y[at])):
            column, values = x[at] - x[at[0]], darkness[y[at], x[at]]
            middles = np.bincount(column, y[at] * values) / np.bincount(column, values)
            along, depth = x[at[0]] + np.arange(length), np.sort(values)[-length // 2]
            stretches.append(Line(False, along, middles, len(at) / length, depth, 0))
    return stretches


def evident_rules(lines: list[Line], shape: tuple[int, ...]) -> list[Line]:
    """Those that are printed whatever the size of the writing."""
    hairlines = [line for line in lines if line.length > 50 * line.thickness]
    long = [line for line in lines if _is_border_or_long(line, shape)]
    return long + _box_sides(lines) + (hairlines if len(hairlines) >= 6 else [])


def is_form(lines: list[Line], shape: tuple[int, ...]) -> bool:
    """True if there are more straight lines from edge to edge than a digit has."""
    crossing = [
        line
        for line in lines
        if line.length > max(0.85 * shape[not line.is_upright], 15 * line.thickness)
    ]
    flat = [line.length for line in crossing if not line.is_upright]
    hairlines = sum(line.length > 35 * line.thickness for line in crossing)
    return (
        len(crossing) > 2
        or hairlines > 1
        or max(flat, default=0) > 1.3 * shape[0]
        or bool(_box_sides(lines))
    )


def longer_rules(lines: list[Line], height: float, of_many: bool) -> list[Line]:
    """Those too long for writing of this height. A lone digit may be one upright stroke."""
    return [
        line
        for line in lines
        if line.length > (2.5 if line.is_upright else 2) * height
        and (of_many or not line.is_upright)
    ]


def field_ends(lines: list[Line], rules: list[Line], height: float) -> list[Line]:
    """Upright lines that are taller than the writing, and make a corner with a rule."""
    tall = [line for line in lines if line.is_upright and line.length > 1.15 * height]
    corners = np.logical_and(*_meetings([rule for rule in rules if not rule.is_upright], tall))
    return list(compress(tall, corners.any(axis=0)))


def comb_teeth(lines: list[Line], rules: list[Line]) -> list[Line]:
    """Short upright lines of one length, which stand on a rule at even steps."""
    uprights = [line for line in lines if line.is_upright and abs(line.tilt) < 0.1]
    bases = [rule for rule in rules if not rule.is_upright]
    teeth: list[Line] = []
    for base, touching in zip(bases, _meetings(bases, uprights)[1], strict=True):
        standing = [uprights[at] for at in np.flatnonzero(touching)]
        if len(standing) < 3:
            continue
        usual = np.median([line.length for line in standing])
        alike = [line for line in standing if abs(line.length - usual) <= 2 + 0.1 * usual]
        alike.sort(key=lambda line: line.y.mean())
        places = np.array([line.y.mean() for line in alike])
        if len(alike) >= 3 and np.ptp(places) > 0.6 * base.length:
            # A digit may hide a tooth, and a 1 may stand between two.
            steps = np.abs(places - places[:, np.newaxis]) / max(1, np.median(np.diff(places)))
            is_even = ((np.abs(steps - 1) < 0.06) | (np.abs(steps - 2) < 0.06)).any(axis=1)
            if is_even.mean() >= 0.75:
                teeth += compress(alike, is_even)
    return teeth


def is_remnant(box: Box, rules: list[Line]) -> bool:
    """True for what wiping leaves in this box: a rounded corner, or a comb's short tooth."""
    left, top, right, bottom = box
    width, height, sides = right - left, bottom - top, set()
    for rule in rules:
        x, y = (rule.y, rule.x) if rule.is_upright else (rule.x, rule.y)
        gaps = np.maximum(np.maximum(left - x, x - right), np.maximum(top - y, y - bottom))
        is_near = gaps <= rule.thickness + 3
        if (is_near[0] or is_near[-1]) and max(width, height) < 0.4 * rule.length:
            sides.add(rule.is_upright)
        is_tooth = width <= rule.thickness + 3 and 2 * width < height
        if is_tooth and is_near.any() and not rule.is_upright:
            return True
    return len(sides) == 2


def wiped(darkness: np.ndarray, rules: list[Line]) -> np.ndarray:
    """Without the rules. What is darker than a rule stays, and so does a stroke that crosses it."""
    clean, bands = darkness.copy(), []
    for rule in rules:
        page = clean.T if rule.is_upright else clean
        reach = int(rule.thickness / 2 + 1.5)
        x = np.arange(max(0, rule.x[0] - reach), min(page.shape[1], rule.x[-1] + reach + 1))
        middle = np.rint(np.interp(x, rule.x, rule.y)).astype(int)
        y = (middle + np.arange(-reach - 1, reach + 2)[:, np.newaxis]).clip(0, len(page) - 1)
        band = page[y[1:-1], x]
        bands.append((rule, page, y, x, band))
        page[y[1:-1], x] = np.where(band > 1.5 * rule.darkness + 0.05, band, 0)
    for _, page, y, x, band in bands:
        page[y[1:-1], x] = np.maximum(
            page[y[1:-1], x], _bridges(page[y[0], x], page[y[-1], x], band)
        )
    return clean


def _bridges(above: np.ndarray, below: np.ndarray, band: np.ndarray) -> np.ndarray:
    """The part of a rule's band that joins ink above it to ink below, straight or aslant."""
    rows = len(band)
    near = [
        np.minimum(
            ndimage.maximum_filter1d(above, 2 * row + 3),
            ndimage.maximum_filter1d(below, 2 * (rows - row) + 1),
        )
        for row in range(rows)
    ]
    return np.minimum(band, near)


def slope_of(x: np.ndarray, y: np.ndarray, step: float = 1, near: float | None = None) -> float:
    """The slope along which the points gather best into rows that are `step` high."""

    def sharpness(degrees: float) -> float:
        rows = (y - np.tan(np.radians(degrees)) * x) / step
        counts = np.bincount((rows - rows.min()).astype(int))
        return float(counts @ counts)

    start, reach = (0, STEEPEST) if near is None else (np.degrees(np.arctan(near)), SKEW)
    best = max((start + turn for turn in sorted(range(-reach, reach + 1), key=abs)), key=sharpness)
    return float(np.tan(np.radians(max(best + np.array([0, -0.3, 0.3]), key=sharpness))))


def _lines_along_rows(
    darkness: np.ndarray, is_upright: bool, near: float | None = None
) -> list[Line]:
    y, x = _cores(darkness)
    if not len(x):
        return []
    some = slice(None, None, len(x) // 20_000 + 1)
    slope = slope_of(x[some], y[some], 2, near)
    level = y - np.rint(slope * x).astype(int)
    level -= level.min()
    sheared = np.zeros((level.max() + 3, darkness.shape[1] + 1), bool)
    sheared[level, x] = sheared[level + 1, x] = True  # a pixel of play
    runs, columns = _run_numbers(sheared, level, x), _run_numbers(sheared.T, x, level)
    slenderness = np.bincount(runs, 1 / np.bincount(columns)[columns])
    is_straight = slenderness[runs] >= SLENDER
    x, y, level = x[is_straight], y[is_straight], level[is_straight]
    sheared[:] = False
    sheared[level, x] = sheared[level + 1, x] = True
    pieces = ndimage.value_indices(ndimage.label(sheared, EIGHT_WAYS)[0][level, x])
    fits = (
        _fitted(x[at], y[at], darkness[y[at], x[at]], is_upright, slope)
        for (at,) in pieces.values()
    )
    return [line for line in fits if line]


def _cores(darkness: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The rows and columns of the ink, without the blur above and below a stroke."""
    y, x = np.divmod(np.flatnonzero(darkness > 0), darkness.shape[1])
    nearby = [darkness[(y + step).clip(0, len(darkness) - 1), x] for step in (-2, -1, 1, 2)]
    is_core = darkness[y, x] > 0.4 * np.max(nearby, axis=0)
    return y[is_core], x[is_core]


def _run_numbers(mask: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
    """For some pixels of the mask, which run of a row they are in. Each row ends in a blank."""
    inked = np.flatnonzero(mask)
    starts = inked[np.diff(inked, prepend=-2) > 1]
    return np.searchsorted(starts, rows * mask.shape[1] + columns, "right")


def _fitted(
    x: np.ndarray, y: np.ndarray, darkness: np.ndarray, is_upright: bool, slope: float
) -> Line | None:
    """A gentle curve through the columns in which the line is alone, if they lie on one."""
    along, column = np.arange(x.min(), x.max() + 1), x - x.min()
    counts = np.bincount(column)
    thickness = float(np.median(counts))
    alone = (counts > 0) & (counts <= thickness + 1)
    if len(along) < max(8, SLENDER * thickness) or alone.sum() < 5:
        return None
    middles = np.bincount(column, y * darkness) / np.bincount(column, darkness).clip(1e-6)
    degree = 1 if len(along) < 150 else 3  # paper bends, and so do lenses
    powers = np.vander(np.linspace(-1, 1, len(along)), degree + 1)
    for _ in range(2):
        curve = powers @ np.linalg.lstsq(powers[alone], middles[alone])[0]
        errors = np.abs(curve - middles)
        alone &= errors <= max(1, np.quantile(errors[alone], 0.7))
    if np.median(errors) > 0.5 + 0.1 * thickness:
        return None
    peaks = np.zeros(len(along), darkness.dtype)
    np.maximum.at(peaks, column, darkness)
    tilt = (curve[-1] - curve[0]) / len(along) - slope
    return Line(is_upright, along, curve, thickness, float(np.median(peaks[alone])), tilt)


def _is_border_or_long(line: Line, shape: tuple[int, ...]) -> bool:
    across, along = shape[::-1] if line.is_upright else shape
    share, slenderness = line.length / along, line.length / line.thickness
    margin = min(line.y.mean(), across - 1 - line.y.mean()) / min(shape)
    is_square = abs(line.slope) < 0.08
    runs_out = line.x[0] <= 2 or line.x[-1] >= along - 3
    if is_square and (margin < 0.06 or (margin < 0.15 and runs_out)) and share > 0.3:
        return True
    crosses = share > (0.98 if line.is_upright else 0.93)
    return (crosses and slenderness > 20) or (not line.is_upright and slenderness > 100)


def _meetings(
    flat: list[Line], upright: list[Line], rounding: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """For each flat and upright line: whether the first ends at the second, and the reverse.

    A rounded corner leaves a gap between two ends, of up to the share `rounding` of their length.
    """
    if not flat or not upright:
        return (np.zeros((len(flat), len(upright)), bool),) * 2

    def gaps(lines: list[Line], others: list[Line]) -> np.ndarray:
        """From the nearer end of each of the others to each line."""
        x, y = np.array([[line.y[[0, -1]], line.x[[0, -1]]] for line in others]).transpose(1, 0, 2)
        return np.array(
            [
                np.hypot(np.interp(x, line.x, line.y) - y, x - x.clip(line.x[0], line.x[-1])).min(1)
                for line in lines
            ]
        )

    def reach(lines: list[Line]) -> np.ndarray:
        return np.array([line.thickness / 3 + 1.2 for line in lines])

    near = np.add.outer(reach(flat), reach(upright))
    first, second = gaps(upright, flat).T, gaps(flat, upright)
    shorter = np.minimum.outer(*([line.length for line in side] for side in (flat, upright)))
    is_corner = (np.abs(first - second) < 1) & (first <= rounding * shorter)
    return (first <= near) | is_corner, (second <= near) | is_corner


def _intruders(meets: np.ndarray, flat: list[Line], upright: list[Line]) -> list[int]:
    """Upright lines that would halve a cell: a 1, or the stem of a 4, that fills its box."""
    found = []
    for base, touching in zip(flat, meets, strict=True):
        walls = sorted(np.flatnonzero(touching), key=lambda at: upright[at].y.mean())
        steps = np.diff([upright[at].y.mean() for at in walls])
        widest = 1.3 * np.median(steps) if len(steps) > 4 else np.inf
        for at, width in zip(walls[1:], steps[1:] + steps[:-1], strict=False):
            place, length = upright[at].y.mean(), upright[at].length
            is_inside = min(place - base.x[0], base.x[-1] - place) > 0.15 * length
            if is_inside and meets[:, at].sum() <= 4 and width < min(widest, 1.15 * length):
                found.append(int(at))
    return found


def _in_rings(meets: np.ndarray) -> np.ndarray:
    """The meetings that are left when every line with a loose end is taken away, in turn."""
    while True:
        fewer = meets & (meets.sum(axis=0) > 1) & (meets.sum(axis=1, keepdims=True) > 1)
        if (fewer == meets).all():
            return meets
        meets = fewer


def _box_sides(lines: list[Line]) -> list[Line]:
    """Lines of one ink, each of which meets at least two of the others at a right angle."""
    square = [line for line in lines if abs(line.tilt) < 0.06 and line.length > 8 * line.thickness]
    flat, upright = ([line for line in square if line.is_upright == side] for side in (False, True))
    meets = np.logical_or(*_meetings(flat, upright, rounding=0.3))
    ratios = np.divide.outer(*([line.darkness for line in side] for side in (flat, upright)))
    meets &= (ratios > 0.65) & (ratios < 1 / 0.65)
    meets = _in_rings(meets)
    meets[:, _intruders(meets, flat, upright)] = False
    meets = _in_rings(meets)
    kept = np.concatenate([meets.any(axis=1), meets.any(axis=0)])
    return list(compress(flat + upright, kept))

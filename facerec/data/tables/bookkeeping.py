"""What a table holds for its reader and not as data: rows of totals, and the rows' numbers."""

import re
from collections import defaultdict
from collections.abc import Sequence

import numpy as np

from facerec.data.tables.columns import Column
from facerec.data.tables.layout import SUMMARY_WORDS
from facerec.data.tables.spelling import without_thousands

# Excel calls a subtotal "North Total", and people also write "Total North".
_NAMES_A_SUMMARY = re.compile(rf"\b({SUMMARY_WORDS})\b", re.IGNORECASE)
_SURELY_A_TOTAL = re.compile(r"(sub|grand)[- ]?totals?|zwischensumme|sous-total", re.IGNORECASE)
_IDENTIFIER = re.compile(r"(?i:(^|[\W_])id$|^id[\W_]|^(identifier|serial( n\w*\.?)?)$)|[a-z]I[Dd]$")
# These names could also be those of a measurement: NO is a gas.
_COUNTER = re.compile(
    r"(.*[\W_])?(no|nr|num|number|nummer|n[°º]|#|№|index|idx|row|obs)\.?"
    r"|(case|subject|participant|patient|respondent|student|customer|sample|record|proband|probe)"
    r"n?(id|no|nr|number|nummer)?",
    re.IGNORECASE,
)
_RANK = re.compile(r"rank|rang|place|platz|position|classement", re.IGNORECASE)
# So many rows hardly count 1, 2, 3, … by chance, in this order and in any.
FEWEST_IN_ORDER, FEWEST_SHUFFLED = 5, 8


def rows_of_totals(columns: Sequence[Column], values: np.ndarray) -> np.ndarray:
    """A mask of the rows that sum up others. `values` (N, D) are the numeric columns' numbers.

    A name alone proves little, since Total is also a company and average a grade.
    """
    is_total = np.zeros(len(values), bool)
    named = _named_like_totals(columns)
    is_named = np.isin(np.arange(len(values)), [row for rows in named.values() for row in rows])
    with np.errstate(all="ignore"):
        adds_up = _summarises_neighbors(values, is_named) if named else is_total
        for word, rows in named.items():
            if _SURELY_A_TOTAL.fullmatch(word) or adds_up[rows].mean() >= 0.5:
                is_total[rows] = True
        for order in (1, -1, 1):  # sums under their rows, sums above them, and the sum of all
            rows_left = np.flatnonzero(~is_total)[::order]
            is_total[rows_left[_running_totals(values[rows_left])]] = True
    return is_total if not is_total.all() else ~is_total


def _named_like_totals(columns: Sequence[Column]) -> dict[str, list[int]]:
    """The rows in which each word such as "total" stands."""
    rows = defaultdict(list)
    for column in columns:
        places = np.flatnonzero(~column.is_number).tolist()
        cells = [column.cells[at] for at in places]
        words = {cell: _NAMES_A_SUMMARY.search(cell) for cell in set(cells) if len(cell) < 50}
        for at, cell in zip(places, cells, strict=True):
            if word := words.get(cell):
                rows[word[0].casefold()].append(at)
    return rows


def _summarises_neighbors(values: np.ndarray, is_named: np.ndarray) -> np.ndarray:
    """Whether each named row is the sum or the mean of the rows before it, after it, or of all."""
    data = values[~is_named]
    sums, counts = (
        np.vstack([np.zeros(values.shape[1]), np.cumsum(each, axis=0)])
        for each in (np.nan_to_num(data), np.isfinite(data))
    )
    here = np.cumsum(~is_named)[is_named]  # how many rows of data precede each named row
    cuts = np.unique([0, *here, len(data)])
    place = np.searchsorted(cuts, here)
    before, after = cuts[np.maximum(place - 1, 0)], cuts[np.minimum(place + 1, len(cuts) - 1)]
    written, found = values[is_named], np.zeros(len(values), bool)
    enough = np.maximum(np.isfinite(written).sum(axis=1) / 2, 1)
    for start, stop in ((before, here), (here, after), (0 * here, 0 * here + len(data))):
        total, count = sums[stop] - sums[start], counts[stop] - counts[start]
        for summary in (total, total / count):
            agrees = np.isclose(written, summary, rtol=0.005, atol=0) & (count > 1) & (written != 0)
            found[is_named] |= agrees.sum(axis=1) >= enough
    return found


def _running_totals(values: np.ndarray) -> list[int]:
    """The rows that are the sum of all those since the last such row, whatever they are called."""
    found, start, window = [], 0, 64
    while True:
        rows = values[start : start + window]
        if (is_sum := _is_sum_of_those_above(rows)).any():
            found.append(start + int(is_sum.argmax()))
            start, window = found[-1] + 1, 64
        elif start + window >= len(values):
            return found
        else:  # the window grows, so that many subtotals do not each cost a pass over the table
            window *= 16


def _is_sum_of_those_above(rows: np.ndarray) -> np.ndarray:
    filled = np.nan_to_num(rows)
    is_equal = np.abs(np.cumsum(filled, axis=0) - 2 * filled) <= 1e-4 * np.abs(rows)
    is_sum = np.zeros(len(rows), bool)
    most = np.maximum(np.isfinite(rows).sum(axis=1) / 2, 1)
    for at in np.flatnonzero(is_equal.sum(axis=1) > most).tolist():
        # Small counts can add up by chance, and centred columns add up to nothing.
        above, own = filled[:at, is_equal[at]], np.abs(filled[at, is_equal[at]])
        terms = np.count_nonzero(above, axis=0)
        is_larger = (terms > 1) & (own > np.abs(above).max(axis=0, initial=0))
        is_unlikely = (own > 50) | (own % 1 != 0) | (terms > 3)
        if (is_larger & is_unlikely).sum() > most[at]:
            is_sum[at] = True
            break
    return is_sum


def row_numberings(numeric: Sequence[Column]) -> list[Column]:
    """The numeric columns that only number the rows, going by their names or by their values."""
    found = [column for column in numeric if _is_named_as_a_numbering(column)]
    if len(numeric) - len(found) > 2:  # in a table of x and y, an x of 1, 2, 3, … is meant
        counting = [column for column in numeric if _counts_the_rows(column)]
        # Shuffled, they may be ranks, above all if there are several or they do not come first.
        found += [
            column
            for column in counting
            if (np.diff(column.with_point) == 1).all()
            or (counting == [numeric[0]] and not _RANK.search(column.name))
        ]
    return found if len(set(found)) < len(numeric) else []


def is_an_axis(column: Column) -> bool:
    """Whether it moves in even steps, as the wavelengths beside some spectra do."""
    steps = np.diff(without_thousands(column.with_point, column.with_comma))
    is_even = (np.abs(np.diff(steps)) < 0.2 * np.abs(steps[1:])).all()
    return len(steps) >= FEWEST_IN_ORDER and bool(is_even)


def _is_named_as_a_numbering(column: Column) -> bool:
    is_identifier = _IDENTIFIER.search(column.name)
    if not (is_identifier or _COUNTER.fullmatch(column.name)):
        return False
    values = column.with_point[np.isfinite(column.with_point)]
    if not len(values) or (values % 1).any():
        return False
    if is_identifier:
        return True
    # Some rows may have been deleted.
    is_dense, is_sorted = np.ptp(values) < 1.5 * len(values), (np.diff(values) > 0).all()
    is_telling = is_dense or (is_sorted and len(values) >= FEWEST_SHUFFLED)
    return bool(is_telling and len(np.unique(values)) == len(values))


def _counts_the_rows(column: Column) -> bool:
    values = column.with_point
    if values.min() not in (0, 1) or np.ptp(values) != len(values) - 1:
        return False
    fewest = FEWEST_IN_ORDER if (np.diff(values) == 1).all() else FEWEST_SHUFFLED
    return len(values) >= fewest and bool((np.diff(np.sort(values)) == 1).all())

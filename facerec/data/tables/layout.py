"""Where the table lies among the cells: title, header, data, totals and footnotes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, Self

import numpy as np

from facerec.data.tables.delimited import Row, quote
from facerec.data.tables.spelling import (
    is_missing,
    is_number,
    is_word,
    read_both_ways,
    starts_like_a_number,
    without_thousands,
)
from facerec.errors import FacerecError, some

SAMPLE_ROWS, _SAMPLE_CELLS = 200, 100_000
_HAS_A_UNIT = re.compile(r"[-+<>~]?[\d.,]+ ?\S*")
_PROSE = re.compile(r"^[*#†(©`]|:|\S \S+ \S")
SUMMARY_WORDS = (
    r"((grand|sub|column|sous)[- ]?)?(totals?|totale|totaal|sum|(zwischen)?summe|somme|suma"
    r"|(ins)?gesamt|(gesamt)?ergebnis|mean|average|avg|median|mittelwert|moyenne|std)"
)
SUMMARY = re.compile(f"{SUMMARY_WORDS}:?", re.IGNORECASE)

# What the user says of the header: that there is one, that there is none, or its number of rows.
Header = bool | int | None


@dataclass(frozen=True)
class TableLayout:
    header: list[str] | None
    columns: Sequence[Sequence[str]]  # the cells of the data
    row_numbers: Sequence[int]
    separator: str | None = None  # None unless the file is text
    ragged: Sequence[Row] = ()  # the rows with too few or too many cells, which are left out
    other_headers: Sequence[Row] = ()  # the rows of the header that do not give the names
    # The columns that are not measurements, if the file declares this. Else None.
    categories: frozenset[str] | None = None
    is_bare: bool = False  # a matrix, whose header is of our making

    @classmethod
    def of(cls, header: list[str] | None, width: int, rows: list[Row], **rest: Any) -> Self:
        regular = [row for row in rows if fits(row.cells, width)]
        ragged = [row for row in rows if not fits(row.cells, width)]
        columns = list(zip(*(row.cells for row in regular), strict=False))[:width] or [()] * width
        return cls(header, columns, [row.number for row in regular], ragged=ragged, **rest)

    @property
    def has_names(self) -> bool:
        return self.header is not None and not self.is_bare


def find_layout(
    rows: list[Row], separator: str | None, header: Header, notes: list[str]
) -> TableLayout:
    """From the rows that are not empty. A workbook has no separator."""
    if not rows:
        raise FacerecError("the table is empty")
    shape = _Shape(rows)
    at = _find_header(rows, separator, shape, bool(header)) if header != 0 else None
    if at is None:
        start = _first_data_row(rows, shape)
        names, body, others = None, rows[start:], []
        _note_skipped(rows[:start], "above the table", notes)
        if header is None:
            notes.append(f"no header found; if row {body[0].number} is one, give --header")
    else:
        start, stop = _header_rows(rows, at, shape, header)
        _note_skipped(rows[:start], "above the table", notes)
        names = _names(rows[at], shape.width, notes)
        if header is None and any(map(is_number, names)):
            notes.append(f"took row {rows[at].number} for the header; else give --no-header")
        others = rows[start:at] + rows[at + 1 : stop]
        written = [row.cells for row in rows[start:stop]]
        repeats = [row for row in rows[stop:] if row.cells in written]
        body = [row for row in rows[stop:] if row.cells not in written]
        _note_skipped(others + repeats, "as part of the header", notes)
    body = _without_footer(body, shape, notes)
    _note_skipped(list(filter(shape.is_comment, body)), "as a comment", notes)
    body = [row for row in body if not shape.is_comment(row)]
    if not body:
        raise FacerecError("there are no rows under the header; if it is data, give --no-header")
    return TableLayout.of(names, shape.width, body, separator=separator, other_headers=others)


class _Shape:
    """What a typical row looks like: its width, and which of its cells are numbers."""

    def __init__(self, rows: list[Row]) -> None:
        count = max(10, min(SAMPLE_ROWS, _SAMPLE_CELLS // max(len(row.cells) for row in rows)))
        spread = rows[:: max(1, len(rows) // count)]
        sample = [row.cells for row in spread if any(map(is_number, row.cells))]
        sample = sample or [row.cells for row in rows if any(map(is_number, row.cells))][:count]
        if not sample:
            raise FacerecError(
                "no numbers were found; cells must be separated by commas, semicolons, tabs or "
                "spaces, and hold no units or uncalculated formulas"
            )
        lengths = Counter(map(len, sample))
        first_lengths = Counter(len(row.cells) for row in rows[:count])
        length = max(lengths, key=lambda n: (lengths[n], first_lengths[n], n))
        # A separator at the end of each row adds no column.
        self.width = max(filled_width(row.cells) for row in rows if len(row.cells) == length)
        numbers = Counter(
            index
            for cells in sample
            for index, cell in enumerate(cells[: self.width])
            if is_number(cell)
        )
        most = max(numbers.values(), default=0)
        self.numeric = sorted(index for index, found in numbers.items() if 2 * found > most)

    def numeric_cells(self, cells: list[str]) -> list[str]:
        return [cells[index] for index in self.numeric if index < len(cells)]

    def numbers(self, row: Row) -> np.ndarray:
        return without_thousands(*read_both_ways(self.numeric_cells(row.cells)))

    def is_complete(self, row: Row) -> bool:
        numbers = sum(map(is_number, self.numeric_cells(row.cells)))
        return fits(row.cells, self.width) and numbers == len(self.numeric)

    def is_remark(self, row: Row) -> bool:
        """Words that do not fill a row of the table."""
        filled = [cell for cell in row.cells if cell]
        if not is_word(filled[0]) or self.is_complete(row):
            return False
        if len(filled) == 1:
            return self.width > 1
        numbers = sum(map(is_number, filled))
        return not fits(row.cells, self.width) and (
            not numbers or (3 * numbers <= len(filled) and numbers < len(self.numeric) - 1)
        )

    def is_units(self, row: Row) -> bool:
        """Words above the numbers, and nothing but gaps or brackets in the other columns."""
        words = [cell for cell in row.cells if not is_missing(cell)]
        if not words or any(map(starts_like_a_number, words)) or not all(map(is_word, words)):
            return False
        above_numbers = [cell for cell in self.numeric_cells(row.cells) if is_word(cell)]
        return words == above_numbers or all(word[0] in "([" for word in words)

    def is_heading(self, row: Row) -> bool:
        """Words above most of the numbers, as in a survey's questions, and no number among them."""
        cells = self.numeric_cells(row.cells)
        words = [cell for cell in cells if is_word(cell) and not _HAS_A_UNIT.fullmatch(cell)]
        is_wordy = 2 * len(words) > len(self.numeric) > 1 and not any(map(is_number, cells))
        return is_wordy or self.is_units(row)

    def is_comment(self, row: Row) -> bool:
        return row.cells[0].startswith("#") and self.is_remark(row)


def fits(cells: list[str], width: int) -> bool:
    return len(cells) >= width and not any(cells[width:])


def filled_width(cells: list[str]) -> int:
    width = len(cells)
    while width and not cells[width - 1]:
        width -= 1
    return width


def _first_data_row(rows: list[Row], shape: _Shape) -> int:
    return next((at for at, row in enumerate(rows) if not shape.is_remark(row)), 0)


def _header_rows(rows: list[Row], at: int, shape: _Shape, header: Header) -> tuple[int, int]:
    """Where the header starts and stops, around the row `at` that gives the names."""
    start, stop = at, at + 1
    while stop < len(rows) and shape.is_heading(rows[stop]):
        stop += 1
    below = rows[stop : stop + SAMPLE_ROWS]
    are_numbers = any(map(is_number, shape.numeric_cells(rows[at].cells)))
    has_scale = _is_a_scale(below, shape, must_be_even=not are_numbers)
    if header is None or header is True:
        if has_scale:
            raise _names_or_data(rows[stop], stop - start)
        return start, stop
    # The count may take in a row of group names above the names.
    while stop + has_scale - start < header and start and _touch(rows[start - 1], rows[start]):
        start -= 1
    return start, start + header


def _touch(upper: Row, lower: Row) -> bool:
    return upper.number + 1 == lower.number


def _find_header(
    rows: list[Row], separator: str | None, shape: _Shape, required: bool
) -> int | None:
    """The row with the most names above the first complete row of numbers, else a row of years."""
    top = rows[:SAMPLE_ROWS]
    complete = next((at for at, row in enumerate(top) if shape.is_complete(row)), len(top) - 1)
    named = [at for at in range(complete + 1) if _has_names(rows[at].cells, shape)]
    best = max(named, key=lambda at: (_rank(rows[at].cells, shape.width), at), default=None)
    if best is not None and _rank(rows[best].cells, shape.width)[0]:
        best = [row.cells for row in top].index(rows[best].cells)  # it may be repeated
        # Of several full rows of words, the first gives the names. Spaces also split a title.
        full = [at for at in named if _is_as_full(rows[at], rows[best], shape.width)]
        while shape.width > 2 and separator != " " and best - 1 in full:
            best -= 1
        return best
    first = _first_data_row(rows, shape)
    if best is not None and best >= first:
        return best
    if _has_numbers_for_names(rows[first:][:SAMPLE_ROWS], shape, required):
        return first
    if _is_a_scale(rows[first:][:SAMPLE_ROWS], shape, must_be_even=False):
        raise _names_or_data(rows[first])
    # Several cells straight above the data are a header of the wrong width, not a title.
    is_split = first > 0 and separator != " " and filled_width(rows[first - 1].cells) > 1
    return first - 1 if is_split and _touch(rows[first - 1], rows[first]) else None


def _is_as_full(row: Row, other: Row, width: int) -> bool:
    counts = [len(set(filter(None, each.cells[1:]))) for each in (row, other)]
    return fits(row.cells, width) and counts[0] >= counts[1]


def _has_names(cells: list[str], shape: _Shape) -> bool:
    if len(cells) == shape.width - 1 > 1:
        cells = ["", *cells]
    above_numbers = shape.numeric_cells(cells)
    names = sum(map(is_word, above_numbers))
    # A few of the names may be blank, or read as gaps: Na is an element.
    is_full = any(cells[1:]) and sum(map(bool, cells)) >= shape.width - 1
    return 2 * names > len(shape.numeric) or (
        names > 0 and is_full and not any(map(is_number, above_numbers))
    )


def _rank(cells: list[str], width: int) -> tuple[bool, int]:
    names = {cell for cell in _uncommented(cells) if is_word(cell)}
    right_width = fits(_uncommented(cells), width) or len(cells) == width - 1 > 1
    return right_width, sum(1 if starts_like_a_number(name) else 2 for name in names)


def _has_numbers_for_names(rows: list[Row], shape: _Shape, required: bool) -> bool:
    """Whether the first row holds years or a count, such as 0, 1, 2, and the others don't."""
    if required:
        return True
    first, *below = rows
    cells = [cell for cell in first.cells if is_number(cell)]
    if len(cells) < 2 or not below or not all(re.fullmatch(r"\d{1,6}", cell) for cell in cells):
        return False
    steps = {int(right) - int(left) for left, right in pairwise(cells)}
    if min(steps) <= 0 <= max(steps):
        return False
    if all(map(_is_year, cells)):
        if not any(_is_year(cell) for row in below for cell in shape.numeric_cells(row.cells)[-1:]):
            return True
        is_doubtful = len(steps) == 1 and (len(cells) > 2 or steps == {1})
    elif not first.cells[0] and cells[0] in ("0", "1") and steps == {1}:
        return True
    else:
        is_doubtful = len(steps) == 1 and (len(cells) > 3 or cells == ["0", "1", "2"])
    if is_doubtful:
        raise _names_or_data(first)
    return False


def _is_a_scale(rows: list[Row], shape: _Shape, must_be_even: bool) -> bool:
    """Whether the first row runs one way, unlike the numbers below it, as wavelengths do."""
    if len(shape.numeric) < 3 or not rows or not shape.is_complete(rows[0]):
        return False
    first = shape.numbers(rows[0])
    if not _is_ordered(first):
        return False
    below = np.array([shape.numbers(row) for row in rows[1:] if shape.is_complete(row)])
    if len(below) < 2:
        return False
    below = below[min(2, len(below) - 2) :]  # more such rows may follow
    steps = np.diff(first)
    is_even = bool((np.abs(np.diff(steps)) <= 0.2 * np.abs(steps[1:])).all())
    is_far = (abs(first - below.mean(axis=0)) > 10 * np.ptp(below, axis=0)).mean() > 0.75
    is_alone = len(first) >= 8 and not any(map(_is_ordered, below))
    return bool(is_far or is_alone) if is_even else bool(is_far) and not must_be_even


def _is_ordered(values: np.ndarray) -> bool:
    return bool(abs(np.sign(np.diff(values)).sum()) == len(values) - 1)


def _names_or_data(row: Row, header_rows: int = 0) -> FacerecError:
    cells = some([cell for cell in row.cells if is_number(cell)], 4)
    fix = "give --header or --no-header, or --header-rows N if the names fill several rows"
    if header_rows:
        fix = f"give --header-rows {header_rows + 1} for names, or {header_rows} for data"
    return FacerecError(f"row {row.number} ({cells}) could be names or data; {fix}")


def _is_year(cell: str) -> bool:
    return bool(re.fullmatch(r"(18|19|20)\d\d", cell))


def _uncommented(cells: list[str]) -> list[str]:
    """NumPy and gnuplot put "# " before the header."""
    return cells[1:] if cells[0] == "#" and len(cells) > 1 else cells


def _names(header: Row, width: int, notes: list[str]) -> list[str]:
    cells = header.cells if fits(header.cells, width) else _uncommented(header.cells)
    cells = [" ".join(cell.split()) for cell in [cells[0].removeprefix("# "), *cells[1:]]]
    if len(cells) == width - 1:
        notes.append("the header is one cell short, so the first column has no name")
        return ["", *cells]
    if not fits(cells, width):
        raise FacerecError(
            f"the header in row {header.number} has {len(cells)} cells, but the rows have {width}; "
            "quote cells that hold the separator, or give --no-header if it is a title"
        )
    return cells[:width]


def _without_footer(body: list[Row], shape: _Shape, notes: list[str]) -> list[Row]:
    end = len(body)
    while end > 1 and (shape.is_remark(body[end - 1]) or _summary_label(body[end - 1])):
        end -= 1
    labels_in_use = {_summary_label(row) for row in body[:end]} if end < len(body) else set()
    while end < len(body):
        row, label = body[end], _summary_label(body[end])
        # A lone name straight under the data is a row whose numbers are missing.
        is_apart = row.number > body[end - 1].number + 1 or _PROSE.search(_text(row))
        if (label not in labels_in_use) if label else is_apart:
            break
        end += 1
    _note_skipped(body[end:], "under the table", notes)
    return body[:end]


def _summary_label(row: Row) -> str | None:
    first = next(cell for cell in row.cells if cell)
    return first if SUMMARY.fullmatch(first) else None


def _text(row: Row) -> str:
    return " ".join(filter(None, row.cells))


def _note_skipped(rows: list[Row], where: str, notes: list[str]) -> None:
    if rows:
        shown = some((f"row {row.number} ({quote(_text(row))})" for row in rows), 5)
        notes.append(f"skipped {where}: {shown}")

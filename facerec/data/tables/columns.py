"""Each column's name, whether it holds numbers, dates or text, and the values of its cells."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from facerec.data.tables import spelling
from facerec.data.tables.delimited import quote
from facerec.data.tables.layout import TableLayout
from facerec.errors import FacerecError, some

NUMBERS, TEXT, DATES, ROW_NAMES, EMPTY = "numbers", "text", "dates", "row names", "empty"
ROW_NUMBERS = "row numbers"
_DATE_NAME = re.compile(r"(?i:(?<![a-z])(date|fecha|day$)|datum)|[a-z]Date")


class Column:
    def __init__(self, name: str, cells: Sequence[str], is_named: bool) -> None:
        self.name, self.cells, self.is_named = name, cells, is_named
        self.with_point, self.with_comma = spelling.read_both_ways(cells)
        self.is_number = ~(np.isnan(self.with_point) & np.isnan(self.with_comma))

    def only(self, rows: np.ndarray) -> "Column":
        """The cells in a mask of rows."""
        if isinstance(self.cells, spelling.StoredColumn):
            return Column(self.name, spelling.StoredColumn(self.cells.values[rows]), self.is_named)
        return Column(self.name, list(compress(self.cells, rows)), self.is_named)


def is_name(written: str) -> bool:
    """pandas writes "Unnamed: 0" when it has read its own index as a column."""
    return written not in ("", "Unnamed: 0")


def make_columns(layout: TableLayout, notes: list[str]) -> list[Column]:
    """The columns under unique names, less those with neither a name nor a cell."""
    header = layout.header or [""] * len(layout.columns)
    found = [pair for pair in zip(header, layout.columns, strict=True) if pair[0] or any(pair[1])]
    names = unique_names([written for written, _ in found], "column", notes)
    return [
        Column(name, cells, is_name(written))
        for name, (written, cells) in zip(names, found, strict=True)
    ]


def unique_names(written_names: Sequence[str], noun: str, notes: list[str]) -> list[str]:
    """An empty name becomes V1, V2 and so on by its position, and the second a becomes a.1."""
    taken, seen = set(written_names), Counter[str]()
    names, renamed = [], []
    for position, written in enumerate(written_names, 1):
        name = stem = written or f"V{position}"
        if seen[stem] or (not written and stem in taken):
            while name in taken:
                name = f"{stem}.{max(seen[stem], 1)}"
                seen[stem] += 1
            renamed.append(f"{noun} {position} is now {quote(name)}")
        seen[stem] = seen[stem] or 1
        taken.add(name)
        names.append(name)
    if renamed:
        notes.append(f"some names occur twice, so {some(renamed, 5)}")
    return names


def kind_of(column: Column) -> str:
    days = column.with_point[column.is_number] if _DATE_NAME.search(column.name) else np.empty(0)
    if len(days) and ((days > 10_000) & (days < 80_000)).all():  # spreadsheets count from 1900
        return DATES
    if column.is_number.all():
        return DATES if all(map(spelling.COMPACT_DATE.fullmatch, column.cells)) else NUMBERS
    cells = np.fromiter(column.cells, object)
    numbers, others = Counter(cells[column.is_number]), Counter(cells[~column.is_number])
    for cell in list(filter(spelling.is_formula, others)):
        numbers[cell] = others.pop(cell)
    for cell in list(filter(spelling.is_missing, others)):
        del others[cell]
    if not numbers and not others:
        return EMPTY
    if numbers:
        words = Counter({c: n for c, n in others.items() if not spelling.starts_like_a_number(c)})
        is_dated = sum(n for c, n in others.items() if spelling.is_date(c)) > 9 * numbers.total()
        # Distinct cells count too: a few numbers among many "unknown" are still numbers.
        if not is_dated and (
            3 * words.total() <= 2 * (numbers.total() + others.total())
            or len(words) <= len(numbers)
        ):
            return NUMBERS
    dates = sum(count for cell, count in others.items() if spelling.is_date(cell))
    return DATES if 2 * dates > others.total() else TEXT


def names_rows(first: Column, kind: str, has_header: bool = True) -> bool:
    """Unique text names the rows, and so does the nameless index that R and pandas write."""
    is_index = has_header and not first.is_named
    if kind == TEXT or (is_index and kind == DATES):
        return len(set(first.cells)) == len(first.cells) and all(first.cells)
    return is_index and all(map(str.isdecimal, first.cells))


def remark_on(column: Column, kind: str, row_numbers: Sequence[int]) -> str | None:
    """What the user should know about a column that may not be what it was taken for."""
    name = quote(column.name)
    if kind == NUMBERS:
        values = column.with_point
        if len(values) > 4 and (np.diff(values) == 1).all():
            return f"column {name} rises by 1 in each row; if it is an identifier, --exclude it"
    elif kind == ROW_NUMBERS:
        return f"column {name} only numbers the rows; name it in --columns to fit it"
    elif column.is_named and kind != EMPTY and column.is_number.any():
        at = int(column.is_number.argmax())
        return (
            f"column {name} is taken for {kind}, though row {row_numbers[at]} holds "
            f"{quote(column.cells[at])}; name it in --columns to read it as numbers"
        )
    elif kind in (TEXT, ROW_NAMES) and not column.is_number.all():
        like_numbers = list(filter(spelling.starts_like_a_number, column.cells))
        if 2 * len(like_numbers) > sum(map(bool, column.cells)):
            return (
                f"column {name} is taken for {kind}, since {quote(like_numbers[0])} is no number; "
                "remove any units to use it"
            )
    return None


def find_decimal(
    columns: Sequence[Column], separator: str | None, row_numbers: Sequence[int], notes: list[str]
) -> str:
    """Cells that only one mark can explain, such as 0,5, decide how 1.234 and 1,234 are read."""
    votes = Counter[str]()
    doubtful: dict[str, list[tuple[Column, int]]] = {".": [], ",": []}
    for column in columns:
        no_point, no_comma = np.isnan(column.with_point), np.isnan(column.with_comma)
        votes["."] += int((no_comma & ~no_point).sum())
        votes[","] += int((no_point & ~no_comma).sum())
        for at in np.flatnonzero(abs(column.with_point - column.with_comma) > 0).tolist():
            doubtful["." if "." in column.cells[at] else ","].append((column, at))
    if separator in (",", " ") and not votes[","]:
        votes["."] += len(doubtful["."])  # programs write these files, with decimal points
    decimal, thousands = (",", ".") if votes[","] > votes["."] else (".", ",")
    # One typing slip must not multiply a file's numbers by a thousand.
    is_decided = votes[decimal] > votes[thousands] and 10 * votes[decimal] > len(
        doubtful[thousands]
    )
    if cells := doubtful[thousands] or ([] if is_decided else doubtful[decimal]):
        column, at = cells[0]
        found = f"{_locate(column, row_numbers[at])}: {quote(column.cells[at])}"
        if not is_decided:
            low, high = sorted((column.with_point[at], column.with_comma[at]), key=abs)
            raise FacerecError(f"{found} could be {low:g} or {high:g}; give --decimal . or ,")
        notes.append(f"{found} and its like are read as thousands; else give --decimal {thousands}")
    return decimal


def read_values(column: Column, decimal: str, notes: list[str]) -> np.ndarray:
    """NaN where a cell is missing, mistyped, or in another unit than the rest."""
    values = column.with_point if decimal == "." else column.with_comma
    if isinstance(column.cells, spelling.StoredColumn):
        return values
    if spelling.is_plain(text := "".join(column.cells)) or not spelling.UNIT.search(text):
        return values
    units = np.array(
        [found[0] if (found := spelling.UNIT.search(cell)) else "" for cell in column.cells]
    )
    counts = Counter(units[~np.isnan(values)].tolist())
    # A price may leave its sign out, but 0.5 among percentages could be 0.5% or 50%.
    may_be_bare = not counts.keys() & {"%", "‰"}
    if may_be_bare:
        del counts[""]
    if not counts:
        return values
    usual = counts.most_common(1)[0][0]
    if usual:
        notes.append(f"column {quote(column.name)} is read as written, without its {usual} sign")
    return np.where((units == usual) | (may_be_bare & (units == "")), values, np.nan)


def first_fault(
    columns: Sequence[Column], faults: np.ndarray, row_numbers: Sequence[int], decimal: str
) -> str:
    """Where the first cell in the mask (N, D) is and what is wrong with it, and the other rows."""
    row, at = np.argwhere(faults)[0].tolist()
    first, *later = np.array(row_numbers)[faults.any(axis=1)].tolist()
    others = f" (other rows with faults: {some(later, 5)})" if later else ""
    return f"{_locate(columns[at], first)}: {_fault(columns[at], row, decimal)}{others}"


def _locate(column: Column, row_number: int) -> str:
    return f"row {row_number}, column {quote(column.name)}"


def _fault(column: Column, at: int, decimal: str) -> str:
    """Why a cell has no value."""
    cell = column.cells[at]
    if spelling.is_missing(cell):
        return f"the number is missing ({quote(cell)})" if cell else "the number is missing"
    if spelling.is_formula(cell):
        return f"the formula {quote(cell)} has no result (a spreadsheet stores one on saving)"
    if not column.is_number[at]:
        return f"{quote(cell)} is not a number"
    if np.isnan((column.with_point if decimal == "." else column.with_comma)[at]):
        return f"{quote(cell)} is not a number with the decimal mark {decimal!r} (see --decimal)"
    return f"{quote(cell)} is not in the same unit as the rest of the column"

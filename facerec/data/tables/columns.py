"""What each column is called, and whether it holds numbers, dates, text or row names."""

import re
from collections import Counter
from collections.abc import Sequence
from itertools import compress

import numpy as np

from facerec.data.tables import spelling
from facerec.data.tables.delimited import quote
from facerec.data.tables.layout import ByColumn, TableLayout
from facerec.errors import some

NUMBERS, TEXT, DATES, ROW_NAMES, EMPTY = "numbers", "text", "dates", "row names", "empty"
ROW_NUMBERS = "row numbers"
_DATE_NAME = re.compile(r"dat(e|um)|day|time|fecha", re.IGNORECASE)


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


def make_columns(layout: TableLayout, data: ByColumn, notes: list[str]) -> list[Column]:
    """The columns under unique names, less those with neither a name nor a cell."""
    header = layout.header or [""] * layout.width
    found = [
        (name, cells)
        for name, cells in zip(header, data.columns, strict=False)
        if name or any(cells)
    ]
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


def names_rows(first: Column, kind: str, has_header: bool) -> bool:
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
        # A spreadsheet counts days from 1900.
        if _DATE_NAME.search(column.name) and ((values > 10_000) & (values < 80_000)).all():
            return f"column {name} may hold a spreadsheet's dates; if so, --exclude it"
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

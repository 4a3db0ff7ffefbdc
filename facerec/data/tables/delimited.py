"""The one reader of delimited text: tables, lists of images, tables of pixels and rosters."""

import csv
import math
import re
from bisect import bisect
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import accumulate, compress, groupby, islice
from typing import Any, NamedTuple

import numpy as np

from facerec.errors import FacerecError, cause
from facerec.limits import MAX_TABLE_CELLS, MAX_TABLE_COLUMNS

SEPARATORS = "\t;|, "  # in order of preference; the space stands for any run of blanks
SAMPLE_LINES, SAMPLE_CELLS, SAMPLE_LENGTH = 200, 200, 2**19
DECLARATION = re.compile(r'"?sep=([^"])"?[,;\t ]*', re.IGNORECASE)  # Excel's first line
DIGIT = re.compile(r"\d")
# A cell that still holds a separator, either beside a number or all alone.
UNSPLIT = re.compile(r"\d[,;|\t]|[,;|\t]-?\d|\d +-?\d|^[,;|]$")
OTHER_MARK = str.maketrans(".,", ",.")


class Row(NamedTuple):
    number: int  # as an editor or a spreadsheet shows it
    cells: list[str]  # as they are written, less the blanks around them


@dataclass(frozen=True)
class Delimited:
    """Lines of text, and the character between their cells."""

    lines: list[str]
    separator: str
    is_declared: bool = False  # whether the file names its separator

    @classmethod
    def of(
        cls, lines: list[str], is_value: Callable[[str], bool], separators: str = SEPARATORS
    ) -> "Delimited":
        """`is_value` tells a cell that the caller expects, such as a number or a file's name."""
        if lines and (declared := DECLARATION.fullmatch(lines[0])):
            return cls(["", *lines[1:]], declared[1], is_declared=True)
        return cls(lines, _best_separator(sample_lines(lines), cache(is_value), separators))

    def rows(self) -> Iterator[Row]:
        """The rows that are not empty. A quoted cell may run over several lines."""
        return self._rows(self.lines, 1)

    def rows_at(self, places: Iterable[int]) -> Iterator[Row]:
        """The same for some of the lines, which are counted from 0."""
        return (row for at in places for row in self._rows([self.lines[at]], at + 1))

    def _rows(self, lines: list[str], first: int) -> Iterator[Row]:
        reader, number = _cell_reader(lines, self.separator, strict=True), first
        try:
            for written in reader:
                if any(cells := list(map(str.strip, written))):
                    yield Row(number, cells)
                number = first + reader.line_num
        except csv.Error as error:
            raise FacerecError(
                f"row {number} cannot be split into cells ({cause(error)}); "
                "check its quotation marks"
            ) from error

    def plain_columns(
        self, places: Sequence[int], is_numeric: Sequence[bool], decimal: str
    ) -> tuple[np.ndarray, list[list[str]]]:
        """The quick way through some lines: their numbers as a matrix, and the other columns.

        It raises ValueError unless each line is one full row, and each number plain and finite.
        """
        lines = [self.lines[at] for at in places]
        inner = rf'[^"{re.escape(self.separator)}]'
        stray_quote = re.compile(rf'"(?={inner})(?<={inner}")')  # NumPy would let it pass
        if any(stray_quote.search(line) for line in lines if '"' in line):
            raise ValueError("a quotation mark stands in the middle of a cell")
        marks = OTHER_MARK if decimal == "," else {}
        spare = max(0, len(split_line(lines[0], self.separator)) - len(is_numeric))
        is_numeric = [*is_numeric, *[False] * spare]  # a separator may end each line
        runs = [(numeric, len(list(run))) for numeric, run in groupby(is_numeric)]
        table = np.loadtxt(
            _translated(lines, marks),
            [("", float if numeric else object, (length,)) for numeric, length in runs],
            delimiter=None if self.separator == " " else self.separator.translate(marks),
            quotechar='"',
            comments=None,
            ndmin=1,
        )
        parts = [table[field] for field in table.dtype.names or ()]
        numbers = np.hstack([part for part in parts if part.dtype == float])
        if len(table) != len(lines) or not np.isfinite(numbers).all():
            raise ValueError("a line is blank, a cell runs over several, or a number is missing")
        texts = [column.tolist() for part in parts if part.dtype == object for column in part.T]
        texts = [list(map(str.strip, _translated(column, marks))) for column in texts]
        if spare and any(map(any, texts[-spare:])):
            raise ValueError("a line has too many cells")
        return numbers, texts[: len(texts) - spare]


def _translated(texts: list[str], marks: dict[int, int]) -> list[str]:
    return "\n".join(texts).translate(marks).split("\n") if marks else texts


def _cell_reader(lines: Iterable[str], separator: str, strict: bool = False) -> Any:
    if separator == " ":
        lines = (line.expandtabs(1).strip() for line in lines)
    # The csv module takes a blank after a closing quotation mark for a fault.
    padding = re.compile(rf'(?<=") +(?={re.escape(separator)}|$)' if separator != " " else "$^")
    ended = ((padding.sub("", line) if '" ' in line else line) + "\n" for line in lines)
    return csv.reader(ended, delimiter=separator, skipinitialspace=True, strict=strict)


def split_line(line: str, separator: str) -> list[str]:
    """The cells of one line, as well as they can be told."""
    try:
        return list(map(str.strip, next(_cell_reader([line], separator))))
    except csv.Error:
        return [line]


def sample_lines(lines: list[str]) -> list[str]:
    """The first filled lines, and fewer of them if they are very long."""
    first = list(islice(filter(str.strip, lines), SAMPLE_LINES))
    enough = bisect(list(accumulate(map(len, first))), SAMPLE_LENGTH)
    return first[: max(3, enough)]


def _best_separator(sample: list[str], is_value: Callable[[str], bool], separators: str) -> str:
    """The one that cuts the lines most evenly into the cells that the caller expects."""
    rows = {mark: [split_line(line, mark) for line in sample] for mark in separators}
    # A line with neither a digit nor a value is a title or a remark, and has no say.
    is_data = [
        DIGIT.search(line) or any(is_value(cell) for row in ways for cell in row[:SAMPLE_CELLS])
        for line, *ways in zip(sample, *rows.values(), strict=True)
    ]
    misfits = {mark: _misfit(list(compress(rows[mark], is_data)), is_value) for mark in rows}
    if misfits["\t"] < math.inf:
        misfits.pop(" ", None)  # it splits at tabs too, but loses the empty cells
    best = min(misfits, key=misfits.__getitem__)
    return best if misfits[best] < math.inf else max(",;\t|", key="".join(sample).count)


def _misfit(rows: list[list[str]], is_value: Callable[[str], bool]) -> float:
    """How many rows come out ragged, plus how many separators are left inside the cells."""
    width, regular = Counter(map(len, rows)).most_common(1)[0] if rows else (0, 0)
    cells = Counter(cell for row in rows for cell in row[:SAMPLE_CELLS])
    others = [cell for cell in cells if not is_value(cell)]
    if width < 2 or len(others) == len(cells):
        return math.inf
    return len(rows) - regular + sum(cells[cell] * len(UNSPLIT.findall(cell)) for cell in others)


def filled_rows(rows: Iterable[Row]) -> list[Row]:
    kept, count = [], 0
    for row in rows:
        count += len(row.cells) or 1
        check_size(count, len(row.cells))
        if any(row.cells):
            kept.append(row)
    return kept


def check_size(cells: int, columns: int) -> None:
    if cells > MAX_TABLE_CELLS or columns > MAX_TABLE_COLUMNS:
        raise FacerecError(
            f"the table is past the limit of {MAX_TABLE_CELLS:,} cells or "
            f"{MAX_TABLE_COLUMNS:,} columns; save a part of it"
        )


def quote(text: str) -> str:
    """A cell as a message shows it: short, and on one line."""
    return repr(text if len(text) <= 40 else text[:39] + "…")

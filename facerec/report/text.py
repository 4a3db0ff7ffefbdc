"""A result's tables as plain text, for the terminal and for the page's cells."""

import math
from itertools import islice
from numbers import Integral, Real
from typing import Any, NamedTuple

from facerec.report.findings import ResultTable
from facerec.text import printable
from facerec.translation import local_number, tr, translated


class Cell(NamedTuple):
    text: str
    is_number: bool


class Excerpt(NamedTuple):
    """The part of a table that is shown."""

    header: list[str]
    rows: list[list[Cell]]
    omitted: str  # a sentence that says what is shown, if something is not


def excerpt(table: ResultTable, most_columns: int, most_rows: int | None = None) -> Excerpt:
    def cell(column: str, value: Any) -> Cell:
        if not isinstance(value, Real):
            return Cell(_as_text(value), False)
        if math.isnan(value):
            return Cell("-", True)
        if isinstance(value, Integral):
            return Cell(local_number(value, table.formats.get(column) or ","), True)
        # "z" keeps a tiny negative number from showing as -0.000.
        return Cell(local_number(value, "z" + (table.formats.get(column) or "g")), True)

    header = list(table.columns)[:most_columns]
    count = table.shown if most_rows is None else most_rows
    first = islice(zip(*(table.columns[name] for name in header), strict=True), count)
    rows = [list(map(cell, header, row)) for row in first]
    omitted, total = "", len(table.columns[header[0]])
    if len(rows) < total:
        omitted += tr(
            " The first {count} of {total:,} rows are shown.", count=len(rows), total=total
        )
    if len(header) < (total := len(table.columns)):
        omitted += tr(
            " The first {count} of {total:,} columns are shown.", count=len(header), total=total
        )
    return Excerpt(list(map(_as_text, header)), rows, omitted)


def _as_text(value: object) -> str:
    return printable(translated(value))


def as_lines(table: ResultTable, most_columns: int = 9) -> list[str]:
    header, rows, omitted = excerpt(table, most_columns)
    titles = [Cell(name, cell.is_number) for name, cell in zip(header, rows[0], strict=True)]
    widths = [max(len(cell.text) for cell in column) for column in zip(titles, *rows, strict=True)]
    lines = [
        "  ".join(
            text.rjust(width) if is_number else text.ljust(width)
            for (text, is_number), width in zip(row, widths, strict=True)
        )
        for row in (titles, *rows)
    ]
    return [table.caption + omitted, *lines, ""]

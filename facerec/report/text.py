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
            return Cell(local_number(value, table.formats.get(column, ",")), True)
        # "z" keeps a tiny negative number from showing as -0.000.
        return Cell(local_number(value, "z" + (table.formats.get(column) or "g")), True)

    header = list(table.columns)[:most_columns]
    count = table.shown if most_rows is None else most_rows
    first = islice(zip(*(table.columns[name] for name in header), strict=True), count)
    rows = [list(map(cell, header, row)) for row in first]
    sizes = {
        "rows": len(rows),
        "all_rows": len(table.columns[header[0]]),
        "columns": len(header),
        "all_columns": len(table.columns),
    }
    return Excerpt(list(map(_as_text, header)), rows, _omitted(sizes))


def _as_text(value: object) -> str:
    return printable(translated(value))


def _omitted(sizes: dict[str, int]) -> str:
    match sizes["rows"] < sizes["all_rows"], sizes["columns"] < sizes["all_columns"]:
        case True, True:
            return " " + tr(
                "The first {rows} of {all_rows:,} rows and {columns} of {all_columns:,} columns "
                "are shown.",
                **sizes,
            )
        case True, False:
            return " " + tr("The first {rows} of {all_rows:,} rows are shown.", **sizes)
        case False, True:
            return " " + tr("The first {columns} of {all_columns:,} columns are shown.", **sizes)
    return ""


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

"""The quick way through a long, clean text table: NumPy parses it, and makes no cell of text.

The title, the header and the footer are found as in any file, from a sample of the lines. If one
of the rows between them needs a closer look, nothing is returned, and every cell gets that look.

With it, `facerec pca` on 100,000 rows of 20 numbers takes 3.5 s in place of 7.5 s.
"""

from collections.abc import Sequence
from dataclasses import replace
from itertools import compress

import numpy as np

from facerec.data.tables.columns import is_name
from facerec.data.tables.delimited import Delimited, check_size
from facerec.data.tables.layout import SAMPLE_ROWS, SUMMARY, Header, TableLayout, find_layout
from facerec.data.tables.spelling import (
    COMPACT_DATE,
    StoredColumn,
    is_number,
    is_plain,
    read_both_ways,
)

FEWEST_LINES = 5 * SAMPLE_ROWS


def read_clean_rows(
    text: Delimited, decimal: str | None, header: Header, notes: list[str]
) -> TableLayout | None:
    if len(places := range(len(text.lines))) < FEWEST_LINES:
        return None
    # Both ends of the file, and lines that are spread evenly between them.
    sample = {*places[:SAMPLE_ROWS], *places[:: len(places) // SAMPLE_ROWS], *places[-SAMPLE_ROWS:]}
    remarks: list[str] = []
    try:
        layout = find_layout(list(text.rows_at(sorted(sample))), text.separator, header, remarks)
        if layout.ragged:
            return None
        body = places[layout.row_numbers[0] - 1 : layout.row_numbers[-1]]
        filled = [at for at in body if text.lines[at]]
        check_size(len(filled) * len(layout.columns), 0)
        columns = _parsed(text, filled, layout, decimal)
    except ValueError:  # our own errors too, which the careful way meets again
        return None
    notes += remarks
    return replace(layout, columns=columns, row_numbers=[at + 1 for at in filled])


def _parsed(
    text: Delimited, places: list[int], layout: TableLayout, decimal: str | None
) -> list[Sequence[str]]:
    """The columns of these lines, or a ValueError with the reason why they are not clean."""
    sampled, names = layout.columns, layout.header or [""] * len(layout.columns)
    is_numeric = [_holds_plain_numbers(cells) for cells in sampled]
    if layout.header and not is_name(names[0]):
        is_numeric[0] = False  # an index, whose cells name the rows as they are written
    if not any(is_numeric) or all(map(is_number, compress(names, is_numeric))):
        raise ValueError("a repeated header could pass for data")
    cells = [cell for column in compress(sampled, is_numeric) for cell in column[::10]]
    decimal = decimal or _decimal_mark(cells, [text.lines[at] for at in places], text.separator)

    numbers, texts = text.plain_columns(places, is_numeric, decimal)
    for cell in set().union(*texts):
        if SUMMARY.fullmatch(cell) or (("." in cell or "," in cell) and is_number(cell)):
            raise ValueError("a row may hold totals, or a cell has a say in the decimal mark")
    stored, written = map(StoredColumn, numbers.T), iter(texts)
    return [next(stored) if numeric else next(written) for numeric in is_numeric]


def _holds_plain_numbers(cells: Sequence[str]) -> bool:
    return all(cells) and is_plain("".join(cells)) and not COMPACT_DATE.fullmatch(cells[0])


def _decimal_mark(cells: list[str], lines: list[str], separator: str) -> str:
    """The mark that alone explains one of the cells. Programs write points between commas."""
    no_point, no_comma = np.isnan(read_both_ways(cells))
    if no_point.any():
        return ","
    if no_comma.any() or separator in ", " or not any("." in line for line in lines):
        return "."
    raise ValueError("the decimal mark is in doubt")

"""Telling what kind of file holds a table, and having the right reader find its cells."""

import math
import re
from dataclasses import replace
from pathlib import Path

from facerec.data.arrays.variables import (
    Variable,
    by_preference,
    listed,
    read_array_file,
    starts_as_array_file,
)
from facerec.data.labels import spelled
from facerec.data.streams import ZIP_START, decode, naming_the_file, read_bytes
from facerec.data.tables.arff import is_arff, read_arff
from facerec.data.tables.clean_rows import read_clean_rows
from facerec.data.tables.delimited import (
    SEPARATORS,
    Delimited,
    Row,
    check_size,
    filled_rows,
    quote,
    sample_lines,
)
from facerec.data.tables.layout import Header, TableLayout, find_layout
from facerec.data.tables.spelling import StoredColumn, is_date, is_number
from facerec.data.tables.workbook import read_workbook
from facerec.errors import FacerecError, cause, warn
from facerec.files import expanded
from facerec.limits import MAX_TABLE_BYTES, MAX_TABLE_CELLS, MAX_TABLE_COLUMNS

OLD_WORKBOOK_START = b"\xd0\xcf\x11\xe0"
_MAX_LINE_LENGTH = 40 * MAX_TABLE_COLUMNS
_COMMA_NUMBER = re.compile(r"[-+]?\d+(,\d+)?")


def read_cells(path: Path) -> list[Row]:
    """The filled rows of a CSV, TSV or xlsx file of texts, such as a roster, as they are written.

    A title and a header are rows like the others. A space separates no cells, since names hold it.
    """
    notes: list[str] = []
    with naming_the_file(path, "table"):
        content = _content(expanded(path))
        if content.startswith(ZIP_START):
            rows = read_workbook(content, None, notes, is_value=bool)
        else:
            lines = decode(content, None, or_else=", or as xlsx")
            rows = _rows(Delimited.of(lines, bool, SEPARATORS.replace(" ", "")))
    for note in notes:
        warn(f"{path}: {note}")
    return rows


def read_layout(
    path: Path,
    notes: list[str],
    decimal: str | None,
    header: Header,
    sheet: str | None,
    encoding: str | None,
    variable: str | None,
) -> TableLayout:
    # The content decides, because a .mat file may also be a table in plain text.
    holds_arrays = path.is_file() and starts_as_array_file(path)
    content = b"" if holds_arrays else _content(path)
    is_workbook = content.startswith(ZIP_START)
    if sheet is not None and not is_workbook:
        raise FacerecError("only an xlsx workbook has sheets; leave out --sheet")
    if variable is not None and not holds_arrays:
        raise FacerecError("only a file of arrays has variables; leave out --variable")
    if holds_arrays:
        return _read_matrix(path, variable, notes)
    if is_workbook:
        return find_layout(read_workbook(content, sheet, notes), None, header, notes)
    if max(map(len, lines := decode(content, encoding))) > _MAX_LINE_LENGTH:
        raise FacerecError(f"a line is past the limit of {_MAX_LINE_LENGTH:,} characters")
    return read_arff(lines) if is_arff(lines) else _read_delimited(lines, decimal, header, notes)


def _content(path: Path) -> bytes:
    try:
        content = read_bytes(path, MAX_TABLE_BYTES, MAX_TABLE_CELLS)
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise FacerecError(f"{cause(error)}; give the path of a CSV, TSV or xlsx file") from error
    if content.startswith(OLD_WORKBOOK_START):
        raise FacerecError("this is an old .xls or an encrypted workbook; save it as xlsx or CSV")
    return content


def _read_delimited(
    lines: list[str], decimal: str | None, header: Header, notes: list[str]
) -> TableLayout:
    text = Delimited.of(lines, lambda cell: is_number(cell) or is_date(cell))
    if not text.is_declared and _is_one_column(sample_lines(lines), decimal):
        text = replace(text, separator=";")
    quickly = read_clean_rows(text, decimal, header, notes)
    return quickly or find_layout(_rows(text), text.separator, header, notes)


def _rows(text: Delimited) -> list[Row]:
    # The cells are counted before they are made. A separator in quotation marks may be text.
    if text.separator != " ":
        check_size(sum(line.count(text.separator) + 1 for line in text.lines if '"' not in line), 0)
    return filled_rows(text.rows())


def _is_one_column(sample: list[str], decimal: str | None) -> bool:
    """Lines such as 1,5 are one number with a decimal comma, or two whole numbers."""
    cells = [line.strip() for line in sample[1:]]
    if decimal == "." or not all(_COMMA_NUMBER.fullmatch(cell) for cell in cells):
        return False
    example = next((cell for cell in cells if "," in cell), None)
    if example and decimal is None and "," not in sample[0]:
        raise FacerecError(
            f"{quote(example)} could be one number or two; give --decimal , for one or . for two"
        )
    return bool(example and decimal and ("," not in sample[0] or is_number(sample[0].strip())))


def _read_matrix(path: Path, name: str | None, notes: list[str]) -> TableLayout:
    """Each row is an observation. Vectors with a value for each row come along, to colour by."""
    file = read_array_file(path, MAX_TABLE_CELLS, MAX_TABLE_CELLS, name)
    matrix = _only_matrix(file.variables) if name is None else file.named(name, "--variable")
    if not matrix.is_numeric or matrix.values.ndim != 2:
        raise FacerecError(f"{matrix} is not a matrix of numbers; see --variable")
    height, width = matrix.values.shape
    others = [variable for variable in file.variables if variable is not matrix]
    vectors = [v for v in others if v.is_vector and v.values.size == height > 1]
    if name is None and (unread := [variable for variable in others if variable not in vectors]):
        notes.append(f"read {matrix}; --variable chooses among the others: {listed(unread)}")
    check_size(height * (width + len(vectors)), width + len(vectors))

    extra = [[_text(value) for value in vector.values.ravel().tolist()] for vector in vectors]
    columns = [*map(StoredColumn, matrix.values.T.astype(float)), *extra]
    names = [f"V{number}" for number in range(1, width + 1)] + [v.name for v in vectors]
    categories = frozenset(names[width:])
    return TableLayout(names, columns, range(1, height + 1), categories=categories, is_bare=True)


def _only_matrix(variables: list[Variable]) -> Variable:
    matrices = [v for v in variables if v.is_numeric and v.values.ndim == 2 and not v.is_vector]
    found = by_preference(matrices, ("x", "data", "fea")) or matrices
    if not found:
        raise FacerecError(f"holds no matrix of numbers, but {listed(variables)}")
    if len(found) > 1:
        raise FacerecError(f"the table could be any of {listed(matrices)}; give --variable NAME")
    return found[0]


def _text(value: object) -> str:
    return "" if isinstance(value, float) and not math.isfinite(value) else spelled(value)

"""Weka's ARFF format: a header that names and types the columns, and then rows of cells.

scipy.io.arff is not used, because it refuses columns of strings and cannot locate a bad cell.
"""

import re

from facerec.data.tables.delimited import Row, filled_rows, split_line
from facerec.data.tables.layout import TableLayout
from facerec.errors import FacerecError

_QUOTED = r"""'(?:\\.|[^'\\])*'|"(?:\\.|[^"\\])*\""""
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\w+|\S).*", re.IGNORECASE)
_CELL = re.compile(rf"\s*({_QUOTED}|[^,\t]*?) *(?:[,\t]|$)")
_BEFORE_COMMENT = re.compile(rf"(?:{_QUOTED}|[^%])*")
_NUMERIC_TYPES = ("numeric", "real", "integer")


def is_arff(lines: list[str]) -> bool:
    first = next((line for line in map(str.strip, lines) if line and line[0] != "%"), "")
    return first.lower().startswith("@relation")


def read_arff(lines: list[str]) -> TableLayout:
    numbered = (
        (at, line) for at, line in enumerate(map(str.strip, lines), 1) if line[:1] not in "%"
    )
    names, categories = [], set()
    for number, line in numbered:
        if line.lower().startswith("@data"):
            break
        if attribute := _ATTRIBUTE.fullmatch(line):
            names.append(_unquoted(attribute[1]))
            if attribute[2].lower() not in _NUMERIC_TYPES:
                categories.add(names[-1])
        elif not line.lower().startswith("@relation"):
            raise FacerecError(f"row {number} should be an @attribute or the @data line")
    rows = filled_rows(Row(number, _cells(number, line)) for number, line in numbered)
    if not (names and rows):
        raise FacerecError("the ARFF file has no attributes, or no rows after @data")
    return TableLayout.of(names, len(names), rows, separator=",", categories=frozenset(categories))


def _cells(number: int, line: str) -> list[str]:
    if line.startswith("{"):
        raise FacerecError(f"row {number} is in sparse ARFF; save the table in full, or as CSV")
    if "%" in line:
        line = _BEFORE_COMMENT.match(line)[0].rstrip()  # type: ignore[index]
    if "," not in line and "'" not in line:
        return split_line(line, " ")
    return list(map(_unquoted, _CELL.findall(line + ",")[:-1]))


def _unquoted(cell: str) -> str:
    is_quoted = len(cell) > 1 and cell[0] == cell[-1] and cell[0] in "'\""
    return re.sub(r"\\(.)", r"\1", cell[1:-1]) if is_quoted else cell

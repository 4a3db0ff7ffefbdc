"""An xlsx file to cells."""

import io
import re
import warnings
import zipfile
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import Any

from facerec.data.tables.delimited import Row, check_size, filled_rows, quote
from facerec.data.tables.spelling import Stored, is_formula, is_number
from facerec.errors import FacerecError, cause, some
from facerec.limits import MAX_WORKBOOK_BYTES

_LAST_ROW = 2**20  # of any spreadsheet
_TAGS_A_CELL, _MAX_OTHER_TAGS = 7, 2_000_000
# How a workbook asks to have its formulas calculated when it is opened.
_UNCALCULATED = re.compile(rb'fullCalcOnLoad="(1|true)"|calcOnSave="(0|false)"')
# The parts that are read as a stream or not at all. The others are held whole in memory.
_BULK = re.compile(r"worksheets/[^/]+$|sharedStrings|calcChain|pivotCache|media/|charts/")


def read_workbook(
    data: bytes, sheet: str | None, notes: list[str], is_value: Callable[[str], bool] = is_number
) -> list[Row]:
    try:
        with warnings.catch_warnings(action="ignore"):  # about styles and extensions
            rows = _read_sheet(data, sheet, notes, is_value)
    except FacerecError:
        raise
    except Exception as error:  # openpyxl passes on whatever its zip and XML readers raise
        raise FacerecError(
            f"this is no readable xlsx workbook ({cause(error)}); save it as xlsx or CSV"
        ) from error
    width = max((len(row.cells) for row in rows), default=0)
    check_size(width * len(rows), width)
    return [Row(number, cells + [""] * (width - len(cells))) for number, cells in rows]


def _read_sheet(
    data: bytes, wanted: str | None, notes: list[str], is_value: Callable[[str], bool]
) -> list[Row]:
    """The wanted sheet, else the first visible one with values in more than one row."""
    from openpyxl import load_workbook

    _check_sizes(data)
    is_calculated = not _UNCALCULATED.search(_workbook_xml(data))
    results = load_workbook(io.BytesIO(data), read_only=True, data_only=True)
    formulas = load_workbook(io.BytesIO(data), read_only=True)
    titles = [sheet.title for sheet in results.worksheets]
    if wanted is None:
        candidates = [title for title in titles if results[title].sheet_state == "visible"]
    else:
        candidates = [title for title in titles if title.casefold() == wanted.casefold()]
    if not candidates:
        raise FacerecError(
            f"there is no sheet {quote(wanted or '')}; --sheet takes {some(map(quote, titles), 20)}"
        )
    for title in candidates:
        rows = filled_rows(_rows(results[title], formulas[title]))
        if not is_calculated:
            _restore_formulas(rows, formulas[title])
        if sum(any(map(is_value, row.cells)) for row in rows[:200]) > 1:
            break
    if wanted is None and len(titles) > 1:
        others = some((quote(other) for other in titles if other != title), 20)
        notes.append(f"read sheet {quote(title)}; --sheet chooses among the others: {others}")
    return rows


def _workbook_xml(data: bytes) -> bytes:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        xml = b"".join(archive.read(n) for n in archive.namelist() if n.endswith("workbook.xml"))
    if b"purl.oclc.org/ooxml/spreadsheetml" in xml:
        raise FacerecError(
            'this is a "Strict Open XML Spreadsheet", which facerec cannot read; '
            'save it as an ordinary "Excel Workbook" or as CSV'
        )
    return xml


def _restore_formulas(rows: list[Row], formulas: Any) -> None:
    """Put a formula in place of its result, in a column where every stored result is 0.

    Programs that cannot calculate, such as XlsxWriter, store 0 and leave the work to Excel.
    """
    cells_of_row = dict(rows)
    by_column = defaultdict(list)
    if any("0" in row.cells for row in rows):  # otherwise there is no need to parse the sheet again
        for number, written in enumerate(formulas.iter_rows(values_only=True), 1):
            for index, value in enumerate(written):
                formula = str(getattr(value, "text", value))
                if is_formula(formula) and index < len(cells := cells_of_row.get(number, [])):
                    by_column[index].append((cells, formula))
    for index, found in by_column.items():
        if all(cells[index] in ("0", formula) for cells, formula in found):
            for cells, formula in found:
                cells[index] = formula


def _check_sizes(data: bytes) -> None:
    """Count in the raw XML, which takes a hundredth of the time that parsing it does."""
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        members = archive.infolist()
        if sum(member.file_size for member in members) > MAX_WORKBOOK_BYTES:
            raise FacerecError(
                f"it unpacks to more than the limit of {MAX_WORKBOOK_BYTES >> 20} MB; "
                "save a part of it"
            )
        for member in members:
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                raise ValueError("it is not packed as a workbook is")
            is_bulk = _BULK.search(member.filename)
            cells, tags = 0, 0
            with archive.open(member) as stream:
                while block := stream.read(2**22):
                    cells += sum(map(block.count, (b"<c ", b"<c>", b"<c/", b"<si")))
                    tags += block.count(b"<")
                    check_size(max(cells, tags // _TAGS_A_CELL), 0)
                    if tags > _MAX_OTHER_TAGS and not is_bulk:
                        raise FacerecError("its formatting is past the limit; save it as CSV")


def _rows(results: Any, formulas: Any) -> Iterator[Row]:
    """Each cell's result, or its formula where the file holds no result."""
    from openpyxl.cell.read_only import EMPTY_CELL

    results.reset_dimensions()  # the size that a sheet declares is often wrong
    formulas.reset_dimensions()
    formula_rows = enumerate(formulas.iter_rows(values_only=True), 1)  # parsed only on demand
    for number, row in enumerate(results.iter_rows(), 1):
        if number > _LAST_ROW:
            raise ValueError(f"it has a row past the limit of {_LAST_ROW:,}")
        values = [cell.value for cell in row]
        unset = [
            index
            for index, cell in enumerate(row)
            if cell is not EMPTY_CELL and cell.value is None and cell.data_type == "n"
        ]
        if unset:
            written = next(cells for found, cells in formula_rows if found == number)
            for index in unset:
                values[index] = getattr(written[index], "text", written[index])
        while values and values[-1] is None:
            values.pop()
        yield Row(number, [_text(value) for value in values])


def _text(value: object) -> str:
    if type(value) in (int, float):
        return Stored(value)
    return "" if value is None else str(value).strip().removesuffix(" 00:00:00")

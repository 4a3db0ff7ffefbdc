"""A file to a Table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from facerec.data.arrays.numpy_files import is_pickle, refuse_pickle
from facerec.data.streams import naming_the_file
from facerec.data.tables.bookkeeping import is_an_axis, row_numberings, rows_of_totals
from facerec.data.tables.columns import (
    NUMBERS,
    ROW_NAMES,
    ROW_NUMBERS,
    TEXT,
    Column,
    kind_of,
    make_columns,
    names_rows,
    remark_on,
    unique_names,
)
from facerec.data.tables.delimited import quote
from facerec.data.tables.file_types import read_layout
from facerec.data.tables.layout import ByColumn, TableLayout, fits
from facerec.data.tables.numbers import Gaps, find_decimal, read_values
from facerec.data.tables.spelling import Stored
from facerec.errors import FacerecError, counted, some
from facerec.files import expanded

_BY_POSITION = re.compile(r"V\d+")


@dataclass(frozen=True)
class Table:
    name: str  # the file's name
    columns: tuple[str, ...]  # the numeric ones, in file order
    values: np.ndarray  # (N, len(columns)) float64, with NaN for a gap
    fitted: tuple[str, ...]  # the numeric columns left in the fit
    text: dict[str, list[str]]  # the cells of the columns set aside
    set_aside: dict[str, str]  # column → "text", "dates", "row names", "row numbers" or "empty"
    row_names: list[str]  # the row-name column, else each row's number among the data rows
    positions: list[int]  # each row's place among the data rows, from 0
    all_columns: list[str]  # the numeric ones and those set aside, in file order
    dropped_rows: list[int]  # numbered as in the file
    notes: list[str]  # what else was passed over or assumed
    has_names: bool = True  # False if the columns are only called V1, V2, … by their position


def read_table(
    path: Path,
    *,
    columns: Sequence[str] = (),
    exclude: Sequence[str] = (),
    needed: Sequence[str] = (),
    fitted_among: Sequence[str] = (),
    transpose: bool = False,
    drop_missing: bool = False,
    impute: bool | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    header_rows: int | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    variable: str | None = None,
) -> Table:
    """Read a CSV, TSV, xlsx, ARFF or array file. An option left at None is worked out.

    `needed` names the columns of an earlier fit, and `fitted_among` its table's numeric ones.
    With `impute`, a missing number in a fitted column stays as NaN. False means that the user could
    ask for it. `columns` and `exclude` name the file's own columns, before `transpose` turns it.
    """
    notes: list[str] = []
    if expanded(path).is_file() and is_pickle(expanded(path)):
        refuse_pickle(expanded(path))
    with naming_the_file(path, "table"):
        if decimal not in (None, ".", ","):
            raise FacerecError(f"--decimal takes . or , but not {decimal!r}")
        if None not in (header, header_rows) and header != bool(header_rows):
            raise FacerecError("--header-rows contradicts --header or --no-header; give only one")
        heading = header if header_rows is None else header_rows
        layout = read_layout(expanded(path), notes, decimal, heading, sheet, encoding, variable)
        cells = _Cells.of(layout, drop_missing, notes).without_totals(decimal, notes)
        kinds = _kinds(cells, transpose)
        fitted, excluded = _choose(cells.columns, kinds, columns, exclude)
        if needed and not transpose:
            fitted = _found_again(needed, fitted_among, list(kinds), fitted, _has_names(layout))
            excluded = kinds.keys() - fitted
        kinds |= dict.fromkeys(fitted, NUMBERS)
        for column in cells.columns:
            remark = remark_on(column, kinds[column.name], cells.row_numbers)
            if remark and column.name not in excluded | (layout.categories or set()):
                notes.append(remark)

        numeric = [column for column in cells.columns if kinds[column.name] == NUMBERS]
        decimal = decimal or find_decimal(numeric, layout.separator, cells.row_numbers, notes)
        values = np.array([read_values(column, decimal, notes) for column in numeric]).T
        in_fit = np.array([column.name in fitted for column in numeric])
        gaps = Gaps(numeric, cells.row_numbers, decimal, np.isnan(values), in_fit)
        keep = _rows_to_keep(gaps, layout, drop_missing, impute, bool(needed), notes)
        table = _table(path.name, cells, kinds, fitted, values, keep, notes)
        if not transpose:
            return table
        table = _turned(table, layout)
        if needed:
            names = table.columns
            fitted = _found_again(needed, fitted_among, names, set(names), table.has_names)
            table = replace(table, fitted=tuple(name for name in names if name in fitted))
        return table


@dataclass(frozen=True)
class _Cells:
    """The rows of data, column by column."""

    layout: TableLayout
    columns: list[Column]
    row_numbers: Sequence[int]
    ragged: list[int]  # the numbers of the rows that are dropped for having too few or many cells

    @classmethod
    def of(cls, layout: TableLayout, drop_missing: bool, notes: list[str]) -> "_Cells":
        data = layout.by_column or _regular_rows(layout, drop_missing)
        ragged = sorted({row.number for row in layout.rows}.difference(data.row_numbers))
        return cls(layout, make_columns(layout, data, notes), data.row_numbers, ragged)

    def without_totals(self, decimal: str | None, notes: list[str]) -> "_Cells":
        numeric = [column for column in self.columns if kind_of(column) == NUMBERS]
        if self.layout.categories is not None or not numeric:  # programs write no totals
            return self
        decimal = decimal or find_decimal(numeric, self.layout.separator, self.row_numbers, [])
        values = np.array([read_values(column, decimal, []) for column in numeric]).T
        if not (is_total := rows_of_totals(self.columns, values)).any():
            return self
        skipped = list(compress(self.row_numbers, is_total))
        notes.append(f"skipped as totals of other rows: row {some(skipped, 20)}")
        columns = [column.only(~is_total) for column in self.columns]
        return replace(
            self, columns=columns, row_numbers=list(compress(self.row_numbers, ~is_total))
        )


def _found_again(
    needed: Sequence[str],
    fitted_among: Sequence[str],
    names: Sequence[str],
    chosen: set[str],
    has_names: bool,
) -> set[str]:
    """An earlier fit's columns among `names`, of which the `chosen` ones are numeric and wanted."""
    if not has_names and all(map(_BY_POSITION.fullmatch, needed)):
        # Only their number can tell: it must be that of the fit, or that of the fit's table.
        if len(chosen) == len(needed):
            return chosen
        if chosen != set(fitted_among):
            raise FacerecError(
                f"has no header, and {counted(len(chosen), 'numeric column')} where the fit has "
                f"{len(needed)}; say which are meant with --columns or --exclude"
            )
    exact, folded = set(names), {name.casefold() for name in names}
    if absent := [name for name in needed if name.casefold() not in folded]:
        raise FacerecError(
            f"lacks {counted(len(absent), 'column')} of the fit: {some(map(quote, absent), 50)}"
        )
    return {name if name in exact else find_column(name, names) for name in needed}


def _has_names(layout: TableLayout) -> bool:
    return layout.header is not None and not layout.is_bare


def _rows_to_keep(
    gaps: Gaps,
    layout: TableLayout,
    drop_missing: bool,
    impute: bool | None,
    is_fitted: bool,
    notes: list[str],
) -> np.ndarray:
    """A mask of the rows without a fault. Others are an error, unless `drop_missing`."""
    faults = gaps.faults(impute)
    keep = np.count_nonzero(faults, axis=1) == 0
    if not (keep.all() or (drop_missing and keep.any())):
        fix = "no row is complete, so" if drop_missing else "correct it, give --drop-missing or"
        fix = "correct it or give --drop-missing" if is_fitted else f"{fix} --exclude the column"
        if not keep[0] and layout.header is None:
            fix = f"give --header if row {gaps.row_numbers[0]} holds the names; else {fix}"
        raise gaps.error(faults, fix, impute)
    if (left_out := gaps.is_gap & ~gaps.in_fit & keep[:, None]).any():
        notes.append(f"outside the fit, {gaps.first_of(left_out)}")
    return keep


def _table(
    name: str,
    cells: _Cells,
    kinds: dict[str, str],
    fitted: set[str],
    values: np.ndarray,
    keep: np.ndarray,
    notes: list[str],
) -> Table:
    set_aside = {name: kind for name, kind in kinds.items() if kind != NUMBERS}
    text = {
        column.name: list(map(_as_text, compress(column.cells, keep)))
        for column in cells.columns
        if column.name in set_aside
    }
    numbers = np.array(cells.row_numbers)
    places = (np.arange(len(numbers)) + np.searchsorted(cells.ragged, numbers))[keep]
    named = [text[name] for name, kind in set_aside.items() if kind == ROW_NAMES]
    return Table(
        name=name,
        columns=tuple(name for name in kinds if name not in set_aside),
        values=values[keep],
        fitted=tuple(name for name in kinds if name in fitted),
        text=text,
        set_aside=set_aside,
        row_names=named[0] if named else list(map(str, (places + 1).tolist())),
        positions=places.tolist(),
        all_columns=list(kinds),
        dropped_rows=sorted([*cells.ragged, *numbers[~keep].tolist()]),
        notes=notes,
        has_names=_has_names(cells.layout),
    )


def _as_text(cell: str) -> str:
    return cell.removesuffix(".0").replace("nan", "") if type(cell) is Stored else cell


def _turned(table: Table, layout: TableLayout) -> Table:
    """The fitted columns as rows. The other rows of the header become columns of text."""
    notes, is_named = table.notes, ROW_NAMES in table.set_aside.values()
    # Genes may share a name, so the first column names the variables even then.
    first = table.row_names if is_named else table.text.get(table.all_columns[0])
    names = unique_names(first or [f"V{at + 1}" for at in table.positions], "data row", notes)
    if unused := [name for name in table.set_aside if table.text[name] is not first]:
        notes.append(f"set aside before turning the table: {some(unused, 20)}")
    text = {}
    if len(table.all_columns) == layout.width:
        places = {name: at for at, name in enumerate(table.all_columns)}
        for _, cells in layout.other_headers:
            if len(cells) >= layout.width and cells[0] and cells[0] not in names:
                text[cells[0]] = [cells[places[name]] for name in table.fitted]
    return replace(
        table,
        columns=tuple(names),
        values=table.values[:, np.isin(table.columns, table.fitted)].T,
        fitted=tuple(names),
        text=text,
        set_aside=dict.fromkeys(text, TEXT),
        row_names=list(table.fitted),
        positions=list(range(len(table.fitted))),
        all_columns=[*text, *names],
        has_names=first is not None,
    )


def find_column(name: str, names: Sequence[str]) -> str:
    """The exact name, else the only one that differs from it in case."""
    if name in names:
        return name
    matches = [other for other in names if other.casefold() == name.strip().casefold()]
    if len(matches) == 1:
        return matches[0]
    problem = "more than one column could be" if matches else "there is no column"
    choices = some(map(quote, matches or names), 50)
    raise FacerecError(f"{problem} {quote(name)}; choose from {choices}")


def _kinds(cells: _Cells, transpose: bool) -> dict[str, str]:
    found, layout = cells.columns, cells.layout
    kinds = {column.name: kind_of(column) for column in found}
    kinds |= {name: TEXT for name in layout.categories or () if kinds[name] == NUMBERS}
    if names_rows(found[0], kinds[found[0].name], layout.header is not None):
        kinds[found[0].name] = ROW_NAMES
    numeric = [column for column in found if kinds[column.name] == NUMBERS]
    kinds |= {column.name: ROW_NUMBERS for column in row_numberings(numeric)}
    if transpose and numeric[:1] == found[:1] and is_an_axis(found[0]):
        kinds[found[0].name] = ROW_NAMES
    # Names may follow the rows' numbers.
    if kinds[found[0].name] == ROW_NUMBERS and kinds[found[1].name] == TEXT:
        kinds[found[1].name] = ROW_NAMES if names_rows(found[1], TEXT, True) else TEXT
    return kinds


def _regular_rows(layout: TableLayout, drop_missing: bool) -> ByColumn:
    """In a ragged row, there is no telling which cell belongs to which column."""
    rows = [row for row in layout.rows if fits(row.cells, layout.width)]
    if len(rows) < len(layout.rows) and not (drop_missing and rows):
        ragged = next(row for row in layout.rows if not fits(row.cells, layout.width))
        raise FacerecError(
            f"row {ragged.number} has {len(ragged.cells)} cells, but the table has {layout.width} "
            "columns; correct it (quote cells that hold the separator), or give --drop-missing"
        )
    columns = list(zip(*(row.cells for row in rows), strict=False))
    return ByColumn([row.number for row in rows], columns)


def _choose(
    found: list[Column], kinds: dict[str, str], wanted: Sequence[str], unwanted: Sequence[str]
) -> tuple[set[str], set[str]]:
    """The names of the columns to fit, and of those that the user has left out."""
    names = list(kinds)
    chosen = _named(wanted, names)
    excluded = _named(unwanted, names)
    for column in found:
        is_numeric = kinds[column.name] == NUMBERS or column.is_number.any()
        if column.name in chosen and column.name not in excluded and not is_numeric:
            raise FacerecError(
                f"column {quote(column.name)} holds no numbers ({kinds[column.name]}); "
                "leave it out of --columns"
            )
    fitted = (chosen or {name for name in names if kinds[name] == NUMBERS}) - excluded
    if not fitted:
        shown = some((f"{quote(name)} ({kind})" for name, kind in kinds.items()), 20)
        raise FacerecError(
            f"no numeric column is left to fit among {shown}; see --columns and --exclude"
        )
    return fitted, set(names) - fitted if chosen else excluded


def _named(given: Sequence[str], names: list[str]) -> set[str]:
    """Each item is one column's name, or several with commas between."""
    whole = {name.casefold() for name in names}
    parts = (
        part.strip()
        for item in given
        for part in ([item] if item.casefold() in whole else item.split(","))
    )
    return {find_column(part, names) for part in parts}

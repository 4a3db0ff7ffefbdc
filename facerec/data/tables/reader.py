"""A file to a Table."""

import re
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import compress
from pathlib import Path

import numpy as np

from facerec.data.arrays.variables import is_pickle, refuse_pickle
from facerec.data.streams import naming_the_file
from facerec.data.tables.bookkeeping import is_an_axis, row_numberings, rows_of_totals
from facerec.data.tables.columns import (
    DATES,
    NUMBERS,
    ROW_NAMES,
    ROW_NUMBERS,
    TEXT,
    Column,
    find_decimal,
    first_fault,
    kind_of,
    make_columns,
    names_rows,
    read_values,
    remark_on,
    unique_names,
)
from facerec.data.tables.delimited import quote
from facerec.data.tables.file_types import read_layout
from facerec.data.tables.layout import TableLayout
from facerec.data.tables.spelling import Stored, is_missing, without_thousands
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
        if layout.ragged and not (drop_missing and layout.row_numbers):
            number, cells = layout.ragged[0]
            raise FacerecError(
                f"row {number} has {len(cells)} cells, but the table has {len(layout.columns)} "
                "columns; correct it (quote cells that hold the separator), or give --drop-missing"
            )
        found, layout = _without_totals(make_columns(layout, notes), layout, decimal, notes)
        kinds = _kinds(found, layout, transpose)
        fitted, excluded = _choose(found, kinds, columns, exclude)
        if needed and not transpose:
            fitted = _found_again(needed, fitted_among, list(kinds), fitted, layout.has_names)
            excluded = kinds.keys() - fitted
        kinds |= dict.fromkeys(fitted, NUMBERS)
        for column in found:
            remark = remark_on(column, kinds[column.name], layout.row_numbers)
            if remark and column.name not in excluded | (layout.categories or set()):
                notes.append(remark)

        numeric = [column for column in found if kinds[column.name] == NUMBERS]
        values, decimal = _values(numeric, layout, decimal, notes)
        in_fit = np.array([column.name in fitted for column in numeric])
        faults = _faults(numeric, np.isnan(values), in_fit, bool(impute))
        keep = np.count_nonzero(faults, axis=1) == 0
        if not (keep.all() or (drop_missing and keep.any())):
            fault = first_fault(numeric, faults, layout.row_numbers, decimal)
            fix = _fix(numeric, faults, layout, drop_missing, impute, bool(needed))
            raise FacerecError(f"{fault}; {fix}")
        if (gaps := np.isnan(values) & ~in_fit & keep[:, np.newaxis]).any():
            fault = first_fault(numeric, gaps, layout.row_numbers, decimal)
            notes.append(f"outside the fit, {fault}")

        table = _table(path.name, found, layout, kinds, fitted, values, keep, notes)
        return _turned(table, layout, needed, fitted_among) if transpose else table


def _values(
    numeric: list[Column], layout: TableLayout, decimal: str | None, notes: list[str]
) -> tuple[np.ndarray, str]:
    """The numbers (N, D), and the decimal mark with which they were read."""
    decimal = decimal or find_decimal(numeric, layout.separator, layout.row_numbers, notes)
    return np.array([read_values(column, decimal, notes) for column in numeric]).T, decimal


def _without_totals(
    found: list[Column], layout: TableLayout, decimal: str | None, notes: list[str]
) -> tuple[list[Column], TableLayout]:
    numeric = [column for column in found if kind_of(column) == NUMBERS]
    if layout.categories is not None or not numeric:  # programs write no totals
        return found, layout
    # A doubt about the decimal mark may lie in a column that the user leaves out.
    values = np.array([without_thousands(each.with_point, each.with_comma) for each in numeric]).T
    with suppress(FacerecError):
        values = _values(numeric, layout, decimal, [])[0]
    if not (is_total := rows_of_totals(found, values)).any():
        return found, layout
    numbers = np.array(layout.row_numbers)
    notes.append(f"skipped as totals of other rows: row {some(numbers[is_total], 20)}")
    layout = replace(layout, row_numbers=numbers[~is_total].tolist())
    return [column.only(~is_total) for column in found], layout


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


def _faults(
    numeric: list[Column], is_gap: np.ndarray, in_fit: np.ndarray, impute: bool
) -> np.ndarray:
    """The gaps that spoil their rows, (N, D)."""
    faults = is_gap & in_fit
    if impute:  # but not a mistyped number, nor a whole row, which may be no data at all
        has_number = (~is_gap & in_fit).any(axis=1, keepdims=True)
        for row, at in np.argwhere(faults & has_number).tolist():
            faults[row, at] = not is_missing(numeric[at].cells[row])
    return faults


def _fix(
    numeric: list[Column],
    faults: np.ndarray,
    layout: TableLayout,
    drop_missing: bool,
    impute: bool | None,
    is_fitted: bool,
) -> str:
    """What the user can do about the first fault."""
    row, at = np.argwhere(faults)[0].tolist()
    is_blank = is_missing(numeric[at].cells[row])
    if impute and is_blank:
        return "the row has no number from which to estimate it, so give --drop-missing"
    fix = "no row is complete, so" if drop_missing else "correct it, give --drop-missing or"
    fix = "correct it or give --drop-missing" if is_fitted else f"{fix} --exclude the column"
    if row == 0 and layout.header is None:
        fix = f"give --header if row {layout.row_numbers[0]} holds the names; else {fix}"
    return f"{fix}; --impute estimates missing numbers" if is_blank and impute is False else fix


def _table(
    name: str,
    found: list[Column],
    layout: TableLayout,
    kinds: dict[str, str],
    fitted: set[str],
    values: np.ndarray,
    keep: np.ndarray,
    notes: list[str],
) -> Table:
    set_aside = {name: kind for name, kind in kinds.items() if kind != NUMBERS}
    text = {
        column.name: list(map(_as_text, compress(column.cells, keep)))
        for column in found
        if column.name in set_aside
    }
    numbers, ragged = np.array(layout.row_numbers), [row.number for row in layout.ragged]
    places = (np.arange(len(numbers)) + np.searchsorted(ragged, numbers))[keep]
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
        dropped_rows=sorted([*ragged, *numbers[~keep].tolist()]),
        notes=notes,
        has_names=layout.has_names,
    )


def _as_text(cell: str) -> str:
    if type(cell) is Stored:
        return cell.removesuffix(".0").replace("nan", "")
    return cell.replace("\xa0", " ")


def _turned(
    table: Table, layout: TableLayout, needed: Sequence[str], fitted_among: Sequence[str]
) -> Table:
    """The fitted columns as rows. The other rows of the header become columns of text."""
    # Genes may share a name, so the first column of text names the variables even then.
    naming = [name for name, kind in table.set_aside.items() if kind in (ROW_NAMES, TEXT, DATES)]
    naming += [name for name, kind in table.set_aside.items() if kind == ROW_NUMBERS]
    notes, first = table.notes, table.text[naming[0]] if naming else None
    names = unique_names(first or [f"V{at + 1}" for at in table.positions], "data row", notes)
    if unused := [name for name in table.set_aside if table.text[name] is not first]:
        notes.append(f"set aside before turning the table: {some(unused, 20)}")
    text = {}
    if len(table.all_columns) == (width := len(layout.columns)):
        places = {name: at for at, name in enumerate(table.all_columns)}
        for _, cells in layout.other_headers:
            if len(cells) >= width and cells[0] and cells[0] not in names:
                text[cells[0]] = [cells[places[name]] for name in table.fitted]
    fitted = set(names)
    if needed:
        fitted = _found_again(needed, fitted_among, names, fitted, has_names=first is not None)
    return replace(
        table,
        columns=tuple(names),
        values=table.values[:, np.isin(table.columns, table.fitted)].T,
        fitted=tuple(name for name in names if name in fitted),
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


def _kinds(found: list[Column], layout: TableLayout, transpose: bool) -> dict[str, str]:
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
        kinds[found[1].name] = ROW_NAMES if names_rows(found[1], TEXT) else TEXT
    return kinds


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

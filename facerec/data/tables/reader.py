"""A file to a Table."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import compress
from pathlib import Path

import numpy as np

from facerec.data.arrays.numpy_files import is_pickle, refuse_pickle
from facerec.data.streams import naming_the_file
from facerec.data.tables.columns import (
    NUMBERS,
    ROW_NAMES,
    TEXT,
    Column,
    kind_of,
    make_columns,
    names_rows,
    remark_on,
)
from facerec.data.tables.delimited import quote
from facerec.data.tables.file_types import read_layout
from facerec.data.tables.layout import ByColumn, TableLayout, fits
from facerec.data.tables.numbers import Gaps, find_decimal, read_values
from facerec.errors import FacerecError, counted, some
from facerec.files import expanded


@dataclass(frozen=True)
class Table:
    name: str  # the file's name
    columns: tuple[str, ...]  # the numeric ones, in file order
    values: np.ndarray  # (N, len(columns)) float64, with NaN for a gap
    fitted: tuple[str, ...]  # the numeric columns left in the fit
    text: dict[str, list[str]]  # the cells of the columns set aside
    set_aside: dict[str, str]  # column → "text", "dates", "row names" or "empty"
    row_names: list[str]  # the row-name column, else each row's number among the data rows
    positions: list[int]  # each row's place among the data rows, from 0
    all_columns: list[str]  # the numeric ones and those set aside, in file order
    dropped_rows: list[int]  # numbered as in the file
    notes: list[str]  # what else was passed over or assumed


def read_table(
    path: Path,
    *,
    columns: Sequence[str] = (),
    exclude: Sequence[str] = (),
    needed: Sequence[str] = (),
    drop_missing: bool = False,
    impute: bool | None = None,
    decimal: str | None = None,
    header: bool | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
    variable: str | None = None,
) -> Table:
    """Read a CSV, TSV, xlsx, ARFF or array file. An option left at None is worked out.

    `needed` names the columns of an earlier fit, and takes the place of `columns`. With `impute`,
    a missing number in a fitted column stays as NaN. False means that the user could ask for it.
    """
    notes: list[str] = []
    if expanded(path).is_file() and is_pickle(expanded(path)):
        refuse_pickle(expanded(path))
    with naming_the_file(path, "table"):
        if decimal not in (None, ".", ","):
            raise FacerecError(f"--decimal takes . or , but not {decimal!r}")
        layout = read_layout(expanded(path), notes, decimal, header, sheet, encoding, variable)
        data = layout.by_column or _regular_rows(layout, drop_missing)
        row_numbers = data.row_numbers
        found = make_columns(layout, data, notes)
        kinds, declared = _kinds(found, layout), layout.categories or frozenset()
        if needed:
            fitted = _found_again(needed, list(kinds))
            excluded = kinds.keys() - fitted
        else:
            fitted, excluded = _choose(found, kinds, columns, exclude)
        kinds |= dict.fromkeys(fitted, NUMBERS)
        for column in found:
            remark = remark_on(column, kinds[column.name], row_numbers)
            if remark and column.name not in excluded | declared:
                notes.append(remark)

        numeric = [column for column in found if kinds[column.name] == NUMBERS]
        decimal = decimal or find_decimal(numeric, layout.separator, row_numbers, notes)
        values = np.array([read_values(column, decimal, notes) for column in numeric]).T
        in_fit = np.array([column.name in fitted for column in numeric])
        is_data = np.ones(len(values), dtype=bool)
        is_data[-1] = layout.categories is not None or not _ends_in_totals(
            values, row_numbers, notes
        )
        gaps = Gaps(numeric, row_numbers, decimal, np.isnan(values) & is_data[:, None], in_fit)
        faults = gaps.faults(impute)
        is_whole = np.count_nonzero(faults, axis=1) == 0
        keep = is_data & is_whole
        if not (is_whole.all() or (drop_missing and keep.any())):
            fix = "no row is complete, so" if drop_missing else "correct it, give --drop-missing or"
            fix = "correct it or give --drop-missing" if needed else f"{fix} --exclude the column"
            if not is_whole[0] and layout.header is None:
                fix = f"give --header if row {row_numbers[0]} holds the names; else {fix}"
            raise gaps.error(faults, fix, impute)
        if (left_out := gaps.is_gap & ~in_fit & keep[:, None]).any():
            notes.append(f"outside the fit, {gaps.first_of(left_out)}")

    set_aside = {name: kind for name, kind in kinds.items() if kind != NUMBERS}
    text = {c.name: list(map(str, compress(c.cells, keep))) for c in found if c.name in set_aside}
    all_numbers = np.array([row.number for row in layout.rows] or row_numbers)  # ragged ones too
    regular = np.flatnonzero(np.isin(all_numbers, row_numbers))
    places = regular[keep]
    is_named = ROW_NAMES in set_aside.values()
    return Table(
        name=path.name,
        columns=tuple(column.name for column in numeric),
        values=values[keep],
        fitted=tuple(column.name for column in compress(numeric, in_fit)),
        text=text,
        set_aside=set_aside,
        row_names=text[found[0].name] if is_named else list(map(str, (places + 1).tolist())),
        positions=places.tolist(),
        all_columns=list(kinds),
        dropped_rows=np.delete(all_numbers, regular[is_whole]).tolist(),
        notes=notes,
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


def _kinds(found: list[Column], layout: TableLayout) -> dict[str, str]:
    kinds = {column.name: kind_of(column) for column in found}
    kinds |= {name: TEXT for name in layout.categories or () if kinds[name] == NUMBERS}
    if names_rows(found[0], kinds[found[0].name], layout.header is not None):
        kinds[found[0].name] = ROW_NAMES
    return kinds


def _found_again(needed: Sequence[str], names: list[str]) -> set[str]:
    folded = {name.casefold() for name in names}
    if absent := [name for name in needed if name.casefold() not in folded]:
        raise FacerecError(
            f"lacks {counted(len(absent), 'column')} of the fit: {some(map(quote, absent), 50)}"
        )
    return {find_column(name, names) for name in needed}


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


def _ends_in_totals(values: np.ndarray, row_numbers: Sequence[int], notes: list[str]) -> bool:
    """Whether the last row is the sum of the others, whatever it is called."""
    with np.errstate(all="ignore"):
        is_sum = np.isclose(np.nansum(values[:-1], axis=0), values[-1], rtol=1e-4, atol=0)
    above, last = np.nan_to_num(values[:-1, is_sum]), values[-1, is_sum]
    # Small counts can add up by chance, and centred columns add up to nothing.
    is_telling = ((above != 0).sum(axis=0) > 3) & (abs(last) > abs(above).max(axis=0, initial=0))
    if is_telling.sum() <= max(1, np.isfinite(values[-1]).sum() / 2):
        return False
    notes.append(f"skipped row {row_numbers[-1]}, which holds the totals of the rows above")
    return True

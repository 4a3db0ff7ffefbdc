"""Columns of cells to values: the file's decimal mark, units, and what is wrong with a cell."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from facerec.data.tables.columns import Column
from facerec.data.tables.delimited import quote
from facerec.data.tables.spelling import UNIT, StoredColumn, is_formula, is_missing, is_plain
from facerec.errors import FacerecError, some


def find_decimal(
    columns: Sequence[Column], separator: str | None, row_numbers: Sequence[int], notes: list[str]
) -> str:
    """Cells that only one mark can explain, such as 0,5, decide how 1.234 and 1,234 are read."""
    votes = Counter[str]()
    doubtful: dict[str, list[tuple[Column, int]]] = {".": [], ",": []}
    for column in columns:
        no_point, no_comma = np.isnan(column.with_point), np.isnan(column.with_comma)
        votes["."] += int((no_comma & ~no_point).sum())
        votes[","] += int((no_point & ~no_comma).sum())
        for at in np.flatnonzero(abs(column.with_point - column.with_comma) > 0).tolist():
            doubtful["." if "." in column.cells[at] else ","].append((column, at))
    if separator in (",", " ") and not votes[","]:
        votes["."] += len(doubtful["."])  # programs write these files, with decimal points
    decimal, thousands = (",", ".") if votes[","] > votes["."] else (".", ",")
    # One typing slip must not multiply a file's numbers by a thousand.
    is_decided = votes[decimal] > votes[thousands] and 10 * votes[decimal] > len(
        doubtful[thousands]
    )
    if cells := doubtful[thousands] or ([] if is_decided else doubtful[decimal]):
        column, at = cells[0]
        found = f"{_locate(column, row_numbers[at])}: {quote(column.cells[at])}"
        if not is_decided:
            low, high = sorted((column.with_point[at], column.with_comma[at]), key=abs)
            raise FacerecError(f"{found} could be {low:g} or {high:g}; give --decimal . or ,")
        notes.append(f"{found} and its like are read as thousands; else give --decimal {thousands}")
    return decimal


def read_values(column: Column, decimal: str, notes: list[str]) -> np.ndarray:
    """NaN where a cell is missing, mistyped, or in another unit than the rest."""
    values = column.with_point if decimal == "." else column.with_comma
    if isinstance(column.cells, StoredColumn):
        return values
    if is_plain(text := "".join(column.cells)) or not UNIT.search(text):
        return values
    units = np.array([found[0] if (found := UNIT.search(cell)) else "" for cell in column.cells])
    counts = Counter(units[~np.isnan(values)].tolist())
    # A price may leave its sign out, but 0.5 among percentages could be 0.5% or 50%.
    may_be_bare = not counts.keys() & {"%", "‰"}
    if may_be_bare:
        del counts[""]
    if not counts:
        return values
    usual = counts.most_common(1)[0][0]
    if usual:
        notes.append(f"column {quote(column.name)} is read as written, without its {usual} sign")
    return np.where((units == usual) | (may_be_bare & (units == "")), values, np.nan)


@dataclass(frozen=True, eq=False)
class Gaps:
    columns: list[Column]  # the D numeric ones
    row_numbers: Sequence[int]
    decimal: str
    is_gap: np.ndarray  # (N, D)
    in_fit: np.ndarray  # (D,)

    def faults(self, impute: bool | None) -> np.ndarray:
        """The gaps that spoil their rows, (N, D)."""
        faults = self.is_gap & self.in_fit
        if impute:  # but not a mistyped number, nor a whole row, which may be no data at all
            has_number = (~self.is_gap & self.in_fit).any(axis=1, keepdims=True)
            for row, at in np.argwhere(faults & has_number).tolist():
                faults[row, at] = not is_missing(self.columns[at].cells[row])
        return faults

    def error(self, faults: np.ndarray, fix: str, impute: bool | None) -> FacerecError:
        row, at = np.argwhere(faults)[0].tolist()
        if impute is False and is_missing(self.columns[at].cells[row]):
            fix += "; --impute estimates missing numbers"
        elif impute and (self.is_gap | ~self.in_fit)[row].all():
            fix = "the row has no number from which to estimate it, so give --drop-missing"
        return FacerecError(f"{self.first_of(faults)}; {fix}")

    def first_of(self, cells: np.ndarray) -> str:
        """Where the first of these cells is and what is wrong with it, and the rows of the rest."""
        row, at = np.argwhere(cells)[0].tolist()
        first, *later = np.array(self.row_numbers)[cells.any(axis=1)].tolist()
        others = f" (other rows with faults: {some(later, 5)})" if later else ""
        column = self.columns[at]
        return f"{_locate(column, first)}: {_fault(column, row, self.decimal)}{others}"


def _locate(column: Column, row_number: int) -> str:
    return f"row {row_number}, column {quote(column.name)}"


def _fault(column: Column, at: int, decimal: str) -> str:
    """Why a cell has no value."""
    cell = column.cells[at]
    if is_missing(cell):
        return f"the number is missing ({quote(cell)})" if cell else "the number is missing"
    if is_formula(cell):
        return f"the formula {quote(cell)} has no result (a spreadsheet stores one on saving)"
    if not column.is_number[at]:
        return f"{quote(cell)} is not a number"
    if np.isnan((column.with_point if decimal == "." else column.with_comma)[at]):
        return f"{quote(cell)} is not a number with the decimal mark {decimal!r} (see --decimal)"
    return f"{quote(cell)} is not in the same unit as the rest of the column"

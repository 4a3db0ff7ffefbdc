"""Opening a user's table, and taking from it the columns to fit and the one that colours."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from facerec.data.loading import is_table
from facerec.data.tables import Table, find_column, read_table
from facerec.errors import FacerecError, counted, some, warn
from facerec.files import expanded, protect

MAX_CODES, NO_VALUE = 10, "no value"


def open_table(path: Path, options: dict[str, Any]) -> Table:
    """Read the table, and warn of all that was set aside, dropped or assumed."""
    table = read_table(path, **options)
    protect([expanded(path)])
    for remark in remarks(table):
        warn(f"{path}: {remark}")
    return table


def is_table_to_map(data: str, has_table_options: bool, encoding: str | None) -> bool:
    """A table with a column of file names looks like a list of images, unless the options tell."""
    if is_table(data, encoding) or (has_table_options and Path(data).is_file()):
        return True
    try:  # a list of images has no two columns of numbers
        return encoding is not None and len(read_table(Path(data), encoding=encoding).columns) > 1
    except FacerecError:
        return False


def remarks(table: Table) -> list[str]:
    said = list(table.notes)
    if table.set_aside:
        columns = ", ".join(f"{name} ({why})" for name, why in table.set_aside.items())
        said.append(f"set aside: {columns}")
    if rows := table.dropped_rows:
        count = counted(len(rows), "row")
        said.append(f"dropped {count}, numbered as in the file: {some(rows, 20)}")
    return said


def check_magnitude(table: Table, X: np.ndarray) -> None:
    if (largest := np.fmax.reduce(np.abs(X), axis=None)) > 1e150:
        raise FacerecError(f"{table.name}: {largest:g} is too large to square; change its unit")


def fitted_matrix(table: Table, scale: bool) -> np.ndarray:
    """The columns in the fit, refused where PCA has nothing to work on. They may have gaps."""
    position = {name: at for at, name in enumerate(table.columns)}
    X = table.values[:, [position[name] for name in table.fitted]]
    if len(X) < 2:
        raise FacerecError(f"{table.name}: has {len(X)} row of numbers, and PCA needs two")
    check_magnitude(table, X)
    if empty := np.array(table.fitted)[np.isnan(X).all(axis=0)].tolist():
        raise FacerecError(f"{table.name}: no row has a number in {some(empty, 20)}; --exclude it")
    constant = np.array(table.fitted)[is_constant(X)].tolist()
    if len(constant) == len(table.fitted):
        raise FacerecError(f"{table.name}: every row is the same")
    spreads = _spreads(X)[~is_constant(X)]
    if (least := spreads.min() if scale else spreads.max()) < 1e-150:
        raise FacerecError(f"{table.name}: {least:g} is too small to square; change its unit")
    if scale and constant:
        raise FacerecError(
            f"{table.name}: --scale cannot standardise a constant column: {some(constant, 20)}; "
            "leave it out with --exclude"
        )
    return X


def is_constant(X: np.ndarray) -> np.ndarray:
    """For each column. 0.1 + 0.2 beside 0.3 is constant too."""
    return _spreads(X) <= 4 * np.finfo(float).eps * np.nanmax(np.abs(X), axis=0)


def _spreads(X: np.ndarray) -> np.ndarray:
    return np.nanmax(X, axis=0) - np.nanmin(X, axis=0)


@dataclass(frozen=True)
class Colouring:
    name: str
    labels: np.ndarray  # groups; of a numeric column, above or below its median
    values: np.ndarray | None = None

    @property
    def classes(self) -> np.ndarray | None:
        """A few whole numbers are most likely codes, which a colour bar would blur."""
        if self.values is None:
            return self.labels
        known = np.unique(self.values[np.isfinite(self.values)])
        if len(known) > MAX_CODES or (known % 1).any():
            return None
        return np.array([NO_VALUE if np.isnan(v) else f"{v:z.0f}" for v in self.values.tolist()])


def colouring(table: Table, column: str) -> Colouring:
    name = find_column(column, [*table.columns, *table.text])
    if name in table.text:
        return Colouring(name, np.array([cell or "(empty)" for cell in table.text[name]]))
    values = table.values[:, table.columns.index(name)]
    if np.isnan(values).all():
        raise FacerecError(f"{table.name}: {name} has no value in the rows that are left")
    if name in table.fitted:
        warn(f"{name} both colours the map and shapes it; if it is a target, --exclude it")
    median = np.nanmedian(values)
    # In a 0/1 column the median may be the largest value, and nothing would lie above it.
    is_top = median == np.nanmax(values)
    low, high = ("<", "≥") if is_top else ("≤", ">")
    above = values >= median if is_top else values > median
    halves = np.where(above, f"{high} {median:,.9g}", f"{low} {median:,.9g}")
    return Colouring(name, np.where(np.isnan(values), NO_VALUE, halves), values)

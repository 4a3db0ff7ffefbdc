"""What `pca` and `project` both report: the gaps that were filled, and the outliers."""

import numpy as np

from facerec.data.tables import Table
from facerec.errors import counted, some
from facerec.report.result import Result, by_column
from facerec.subspace.outliers import FALSE_ALARMS, Diagnosis, OutlierDetector

LISTED = 40


def add_filled(
    result: Result, table: Table, columns: list[str], X: np.ndarray, filled: np.ndarray
) -> None:
    """List the gaps in X, which holds these columns of the table, and add the completed table."""
    gaps = [(row, columns[at], filled[row, at]) for row, at in np.argwhere(np.isnan(X)).tolist()]
    result.numbers["filled"] = [
        {"row": table.positions[row], "column": column, "value": value}
        for row, column, value in gaps
    ]
    if not gaps:
        return
    named = [(table.row_names[row], column, value) for row, column, value in gaps]
    listing = by_column(("row", "column", "value"), named)
    result.add_table("filled", "The values that were filled in.", listing, ".6g", shown=LISTED)
    cells = dict(zip(table.columns, table.values.T, strict=True)) | table.text
    cells |= zip(columns, filled.T, strict=True)
    completed = {name: cells[name] for name in table.all_columns}
    result.add_table("completed", "The completed table.", completed, ".6g", shown=10)
    result.reading.append(
        f"Missing values were estimated from the rest of their rows: {len(gaps):,} in "
        f"{counted(len({row for row, _, _ in gaps}), 'row')}."
    )


def add_outliers(
    result: Result, table: Table, columns: list[str], X: np.ndarray, detector: OutlierDetector
) -> Diagnosis:
    found = detector.diagnose(X)
    rows, variables = found.outliers.tolist(), [columns[at] for at in found.blamed]
    result.numbers |= {
        "outliers": [
            {"row": table.positions[row], "variable": variable}
            for row, variable in zip(rows, variables, strict=True)
        ],
        "score_distances": found.distances[:, 0],
        "orthogonal_distances": found.distances[:, 1],
        "cutoffs": dict(zip(("score", "orthogonal"), detector.cutoffs, strict=True)),
    }
    every_row = {"row": table.row_names, "T²": found.distances[:, 0], "Q": found.distances[:, 1]}
    limits = "The cut-offs are T² = {:.4g} and Q = {:.4g}.".format(*detector.cutoffs)
    caption = f"Each row's score distance T² and orthogonal distance Q. {limits}"
    result.add_table("distances", caption, every_row, ".4g", shown=10)
    if not rows:
        return found
    cases = [
        (table.row_names[row], *found.distances[row], columns[at], X[row, at])
        for row, at in zip(rows, found.blamed, strict=True)
    ]
    cases.sort(key=lambda case: -max(case[1:3] / detector.cutoffs))
    listing = by_column(("row", "T²", "Q", "most to blame", "its value"), cases)
    formats = {"T²": ".4g", "Q": ".4g", "its value": ".6g"}
    result.add_table("outliers", f"Outliers, worst first. {limits}", listing, formats, shown=LISTED)
    worst = some([f"{name} ({variable} = {value:g})" for name, _, _, variable, value in cases])
    verdict = "is an outlier" if len(rows) == 1 else "are outliers"
    result.reading.append(
        f"{len(rows):,} of the {counted(len(X), 'row')} {verdict}: {worst}. "
        f"In normally distributed data, about {FALSE_ALARMS:.0%} of the rows are flagged by chance."
    )
    return found

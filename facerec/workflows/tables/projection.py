"""Place the rows of a new table in a PCA that was saved earlier."""

from pathlib import Path
from typing import Any

import numpy as np
from pandas import DataFrame

from facerec.data.tables import find_column
from facerec.errors import FacerecError, counted
from facerec.files import protect
from facerec.report.result import Result
from facerec.storage.estimator_file import read_estimator
from facerec.subspace.outliers import detector_from_theory
from facerec.subspace.pca.estimator import gap_model, own_model
from facerec.workflows.tables.diagnostics import add_filled, add_outliers
from facerec.workflows.tables.opening import check_magnitude, colouring, open_table, remarks


def project(
    fit: Path, path: Path, options: dict[str, Any], colour_by: str | None, draw: bool
) -> Result:
    """A fit that filled its own gaps also fills those of the new rows."""
    pca, _, detector, among = read_estimator(fit, "pca")
    protect([fit])
    names = list(getattr(pca, "feature_names_in_", []))
    impute = options.get("impute") or (pca.missing == "impute" and not options.get("drop_missing"))
    table = open_table(path, options | {"needed": names, "fitted_among": among, "impute": impute})
    # Where the fit or the table has no names, the columns are known only by their order.
    is_by_name = names and table.has_names
    columns = [find_column(name, table.fitted) for name in names] if is_by_name else [*table.fitted]
    if len(set(columns)) != pca.n_features_in_:
        raise FacerecError(
            f"{path}: has {counted(len(set(columns)), 'numeric column')} to project, and {fit} "
            f"was fitted on {pca.n_features_in_}"
        )
    X = table.values[:, [table.columns.index(name) for name in columns]]
    check_magnitude(table, X)
    filled = gap_model(pca).filled(X)
    scores = np.asarray(pca.transform(DataFrame(filled, columns=names) if names else filled))

    question = "Where do the new rows lie in the saved PCA, and do they belong there?"
    result = Result("project", f"{table.name} in the PCA of {fit.name}", question)
    result.settings = {"fit": fit.name, "table": table.name, "colour_by": colour_by}
    result.numbers = {"columns": columns, "n": len(X), "rows": table.row_names, "scores": scores}
    result.headline = (
        f"{counted(len(X), 'row')} on {counted(pca.n_components_, 'component')}, which were "
        f"fitted on {pca.n_samples_:,} rows."
    )
    result.add_text(result.headline)
    for remark in remarks(table):
        result.add_text(f"Note: {remark}.")
    listing = {"row": table.row_names} | {f"PC{at + 1}": each for at, each in enumerate(scores.T)}
    result.add_table("scores", "Scores.", listing, ".5g", shown=10)
    add_filled(result, table, columns, X, filled)
    detector = detector or detector_from_theory(own_model(pca), pca.n_samples_)
    found = add_outliers(result, table, columns, X, detector)
    if draw:
        from facerec.figures.maps import component_names
        from facerec.workflows.tables.figures import add_maps, add_outlier_map

        if pca.n_components_ > 1:
            colours = None if colour_by is None else colouring(table, colour_by)
            axis_names = component_names(pca.explained_variance_ratio_, 2)
            add_maps(result, scores[:, :2], axis_names, colours, table.row_names)
        add_outlier_map(result, found, detector.cutoffs, table.row_names)
    return result

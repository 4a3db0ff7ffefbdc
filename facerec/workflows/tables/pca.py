"""PCA of a user's table, as R's `prcomp` and `summary` give it: centred, unscaled, N − 1."""

from pathlib import Path
from typing import Any

import numpy as np

from facerec.data.tables import Table
from facerec.errors import FacerecError, counted
from facerec.report.result import Result
from facerec.storage.archive import check_destination
from facerec.storage.estimator_file import write_estimator
from facerec.subspace.outliers import FEWEST_ROWS, fit_detector
from facerec.subspace.pca.estimator import PCA, gap_model, plain_pca
from facerec.subspace.pca.rank import count_for_fraction, gavish_donoho, parallel_analysis
from facerec.subspace.pca.solvers import with_fixed_signs
from facerec.workflows.tables.diagnostics import add_filled, add_outliers
from facerec.workflows.tables.opening import colouring, fitted_matrix, is_constant, remarks

LOSSES = (0.10, 0.05, 0.01)
FEW_FOR_A_MEDIAN = 10


def analyse(
    table: Table,
    *,
    n_components: float | None = None,
    scale: bool = False,
    colour_by: str | None = None,
    axes: tuple[int, int] | None = None,
    draw: bool = False,
    save_to: Path | None = None,
) -> Result:
    """`n_components` is a count or a fraction of the variance. The figures may show later ones."""
    if save_to:
        check_destination(save_to, "pca")
    given, columns = fitted_matrix(table, scale), list(table.fitted)
    colours = None if colour_by is None else colouring(table, colour_by)
    has_gaps = bool(np.isnan(given).any())
    pca = plain_pca(scale=scale, missing="impute" if has_gaps else "error").fit(given)
    X = gap_model(pca).filled(given) if has_gaps else given
    rank, (count, width) = pca.n_components_, X.shape
    for flag, last in (("--axes", max(axes or [0])), ("-l", n_components or 0)):
        if last > rank:
            raise FacerecError(f"{table.name}: has {rank} components, and {flag} asks for PC{last}")

    # prcomp lists min(N, D) components. Those past the rank have no variance, and scores of zero.
    components = _completed(pca.components_, min(count, width))
    padding = (0, len(components) - rank)
    values = np.pad(pca.explained_variance_, padding)
    shares = np.pad(pca.explained_variance_ratio_, padding)
    scores = np.pad(pca.transform(X), ((0, 0), padding))
    cells = dict(zip(table.columns, table.values.T, strict=True))
    cells |= zip(columns, X.T, strict=True)
    correlations = np.array([_correlations(column, scores) for column in cells.values()])
    needed = {loss: count_for_fraction(shares, 1 - loss) for loss in LOSSES}
    variances = X.var(axis=0, ddof=1) / pca.scale_**2
    if isinstance(n_components, float):
        n_components = min(count_for_fraction(shares, n_components), rank)
    first = slice(n_components)

    result = Result("pca", f"PCA of {table.name}", "In which directions do the rows vary most?")
    result.settings = {"table": table.name, "scale": scale, "colour_by": colour_by}
    result.settings["components"] = n_components
    result.numbers = {
        "columns": table.fitted,
        "n": count,
        "eigenvalues": values[first],
        "explained_variance_ratio": shares[first],
        "components": components[first],
        "rank": rank,
        "imputation_rank": pca.imputation_rank_,
        "outliers": [],
        "center": pca.mean_,
        "scale": pca.scale_ if scale else None,
        "rows": table.row_names,
        "scores": scores[:, first],
        "correlations": dict(zip(table.columns, correlations[:, first], strict=True)),
        "droppable_dimensions": {loss: width - kept for loss, kept in needed.items()},
        "components_to_keep": {
            "variance": {round(1 - loss, 2): kept for loss, kept in needed.items()},
            "gavish_donoho": gavish_donoho(values, count, int(np.count_nonzero(variances))),
            "parallel_analysis": parallel_analysis(values, count, variances),
        },
        "set_aside": table.set_aside,
        "dropped_rows": table.dropped_rows,
    }
    losses = ", ".join(f"{width - kept} at {loss:.0%}" for loss, kept in needed.items())
    result.headline = (
        f"{count:,} rows and {counted(width, 'column')}, "
        f"{'standardised' if scale else 'centred'}. "
        f"Dimensions that can go, by the variance lost: {losses}."
    )
    result.add_text(result.headline)
    for remark in remarks(table):
        result.add_text(f"Note: {remark}.")
    _add_tables(result, table, correlations[:, first])
    _add_contributions(result, table, components**2, values, scores.T**2, first)
    result.reading = _reading(table, X, pca)
    add_filled(result, table, columns, given, X)
    detector = fit_detector(given) if count >= FEWEST_ROWS else None
    if detector:
        diagnosis = add_outliers(result, table, columns, given, detector)
        if len(diagnosis.outliers):
            result.reading.append(
                "Outliers stay in this PCA, where a large one can turn the axes. Correct any that "
                "are mistakes."
            )
    if draw:
        from facerec.workflows.tables.figures import add_figures, add_outlier_map

        add_figures(result, table, pca, scores[:, :rank], correlations, colours, axes or (1, 2))
        if detector:
            add_outlier_map(result, diagnosis, detector.cutoffs, table.row_names)
    if save_to:
        if n_components:
            pca.set_params(n_components=n_components).fit(given)
        pca.feature_names_in_ = np.array(columns, object)
        unnamed = () if table.has_names else table.columns
        write_estimator(pca, save_to, outlier_detector=detector, table_columns=unnamed)
    return result


def _completed(components: np.ndarray, count: int) -> np.ndarray:
    """Add orthonormal rows, up to `count`."""
    rank, width = components.shape
    if rank == count:
        return components
    spare = np.random.default_rng(0).standard_normal((count - rank, width))
    basis = np.linalg.qr(np.vstack([components, spare]).T)[0].T
    return np.vstack([components, with_fixed_signs(basis[rank:])])


def _correlations(column: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Of one variable with each score, over the rows where it has a value."""
    known = np.isfinite(column)
    if known.sum() < 2 or is_constant(column[known]):
        return np.full(scores.shape[1], np.nan)
    if not known.all():  # the whole scores are centred already
        column, scores = column[known], scores[known] - scores[known].mean(axis=0)
    column = column - column.mean()
    column /= np.abs(column).max()
    lengths = np.linalg.norm(column) * np.sqrt(np.einsum("nl,nl->l", scores, scores))
    return column @ scores / np.where(lengths > 0, lengths, np.nan)


def _add_tables(result: Result, table: Table, correlations: np.ndarray) -> None:
    numbers = result.numbers
    shares = numbers["explained_variance_ratio"]
    names = [f"PC{at + 1}" for at in range(len(shares))]
    importance = {
        "component": names,
        "eigenvalue": numbers["eigenvalues"],
        "standard deviation": np.sqrt(numbers["eigenvalues"]),
        "proportion of variance": shares,
        "cumulative proportion": np.cumsum(shares),
    }
    formats = dict.fromkeys(importance, ".5f") | {"eigenvalue": ".6g", "standard deviation": ".6g"}
    result.add_table("importance", "Importance of the components.", importance, formats)

    kept = numbers["components_to_keep"]
    rules = {f"{share:.0%} of the variance": count for share, count in kept["variance"].items()}
    rules["Gavish–Donoho threshold"] = kept["gavish_donoho"]
    rules["parallel analysis"] = kept["parallel_analysis"]
    choices = {"rule": list(rules), "components": list(rules.values())}
    result.add_table("how-many", "How many components to keep.", choices)

    def by_component(rows: np.ndarray) -> dict[str, np.ndarray]:
        return dict(zip(names, rows, strict=True))

    loadings = {"variable": table.fitted} | by_component(numbers["components"])
    result.add_table("loadings", "Loadings.", loadings, ".4f", shown=40)
    fitted = set(table.fitted)
    columns: dict[str, Any] = {
        "variable": table.columns,
        "in the fit": ["yes" if name in fitted else "no" for name in table.columns],
    }
    columns |= by_component(correlations.T)
    result.add_table("correlations", "Correlations with the scores.", columns, ".3f", shown=40)
    scores = {"row": table.row_names} | by_component(numbers["scores"].T)
    result.add_table("scores", "Scores.", scores, ".5g", shown=10)


def _add_contributions(
    result: Result,
    table: Table,
    of_variables: np.ndarray,
    eigenvalues: np.ndarray,
    of_rows: np.ndarray,
    kept: slice,
) -> None:
    """Add FactoMineR's aids to interpretation, from the squares of all loadings and all scores."""
    tables = {
        "contributions": ("Each variable's share in each component.", of_variables),
        "cos2": (
            "cos²: the share of each variable's variance that each component holds.",
            _shares(of_variables * eigenvalues[:, np.newaxis], axis=0),
        ),
        "row-contributions": (
            "Each row's share in the variance of each component.",
            _shares(of_rows, axis=1),
        ),
        "row-cos2": (
            "cos²: the share of each row's squared distance from the centre along each component.",
            _shares(of_rows, axis=0),
        ),
    }
    for name, (caption, shares) in tables.items():
        result.numbers[name.replace("-", "_")] = shares[kept]
        is_of_rows = name.startswith("row")
        columns: dict[str, Any] = (
            {"row": table.row_names} if is_of_rows else {"variable": table.fitted}
        )
        columns |= {f"PC{at + 1}": each for at, each in enumerate(shares[kept])}
        result.add_table(name, caption, columns, ".3f", shown=10 if is_of_rows else 40)


def _shares(squares: np.ndarray, axis: int) -> np.ndarray:
    totals = squares.sum(axis=axis, keepdims=True)
    return squares / np.where(totals > 0, totals, 1)


def _reading(table: Table, X: np.ndarray, pca: PCA) -> list[str]:
    said = []
    variances = X.var(axis=0)
    share, limit = variances.max() / variances.sum(), 0.8 if len(variances) > 2 else 0.95
    if not pca.scale and len(variances) > 1 and share > limit:
        said.append(
            f"{table.fitted[variances.argmax()]} alone has {share:.1%} of the variance. If the "
            "columns have different units, give --scale."
        )
    if pca.n_components_ < min(X.shape):
        said.append(
            f"The centred table has rank {pca.n_components_}. Later components have no variance, "
            "and any others at right angles to the first ones would do as well."
        )
    if 1 < (most := min(len(X) - 1, X.shape[1])) < FEW_FOR_A_MEDIAN:
        said.append(
            f"The Gavish–Donoho threshold takes the middle one of only {most} eigenvalues for "
            "noise, so it may keep too few."
        )
    return said

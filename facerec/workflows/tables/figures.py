"""The figures in the report on a table."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facerec import figures
from facerec.data.labels import distinct
from facerec.data.tables import Table
from facerec.errors import warn
from facerec.figures import scenes
from facerec.figures.canvas import blank, blank_3d, panels
from facerec.figures.maps import (
    COVERAGE,
    MAX_ARROWS,
    MAX_GROUPS,
    add_centres,
    add_ellipses,
    component_names,
    correlation_circle,
    outlier_map,
)
from facerec.figures.point_names import PointNames
from facerec.report.result import Result
from facerec.subspace.outliers import Diagnosis
from facerec.subspace.pca.estimator import PCA
from facerec.subspace.sampling import random_rows
from facerec.workflows.tables.opening import Colouring

MAX_POINTS_3D, MAX_ELLIPSES = 5000, 10
NAMED = "The outermost rows are named, as many as fit."


def add_figures(
    result: Result,
    table: Table,
    pca: PCA,
    scores: np.ndarray,
    correlations: np.ndarray,
    colours: Colouring | None,
    axes: tuple[int, int],
) -> None:
    """The maps show the two components that `axes` numbers from 1."""
    shares = pca.explained_variance_ratio_

    def draw_spectrum() -> Figure:
        figure, (left, right) = panels(2)
        figures.scree(pca.explained_variance_, ax=left)
        figures.cumulative_variance(shares, (0.9, 0.95, 0.99), ax=right)
        return figure

    result.add_figure(
        "scree",
        draw_spectrum,
        "The scree plot, and the fraction of variance explained (FVE) by the first ℓ components.",
        f"A falling curve, and a curve that rises from {shares[0]:.0%} to 100%.",
    )
    if len(shares) < 2:
        warn(f"{table.name}: the rows lie on one line, so there is no biplot and no map")
        return
    # The 3-D view has the two chosen components, and the first of the others.
    chosen = list(dict.fromkeys([axes[0] - 1, axes[1] - 1, *range(len(shares))]))[:3]
    axis_names = np.array(component_names(shares, len(shares)))[chosen].tolist()
    points, loadings = scores[:, chosen], pca.components_[chosen[:2]].T
    look: dict[str, Any] = _look(colours) | {"names": table.row_names, "axis_names": axis_names[:2]}
    cut = f" The {MAX_ARROWS} longest arrows are shown." if len(loadings) > MAX_ARROWS else ""
    result.add_figure(
        "biplot",
        lambda: figures.biplot(points[:, :2], loadings, table.fitted, ax=blank(4.8), **look),
        "The biplot: rows at their scores, and variables as their loadings, enlarged alike."
        f"{cut} {NAMED}",
        "A scatter of the rows, with an arrow from the centre for each variable.",
    )
    tips, in_fit = correlations[:, chosen[:2]], np.isin(table.columns, table.fitted)
    dashed = "" if in_fit.all() else " Dashed arrows are supplementary: they are not in the fit."
    result.add_figure(
        "correlation-circle",
        lambda: correlation_circle(tips, table.columns, in_fit, axis_names[:2], ax=blank(4.4)),
        "The correlation circle: each numeric column at its correlations with the two components. "
        f"An arrow that reaches the circle is fully explained by them.{dashed}{cut}",
        "A unit circle with an arrow from its centre for each variable.",
    )
    add_maps(result, points[:, :2], axis_names[:2], colours, table.row_names, sums_up_groups=True)
    if len(chosen) == 3:
        _add_3d(result, points, axis_names, colours, table.row_names)


def _look(colours: Colouring | None, rows: np.ndarray | slice = slice(None)) -> dict[str, Any]:
    """The arguments of a map that colour these rows."""
    if colours is None:
        return {}
    if (classes := colours.classes) is None and colours.values is not None:
        return {"values": colours.values[rows], "key": colours.name}
    return {"labels": np.asarray(classes)[rows], "key": colours.name}


def add_maps(
    result: Result,
    points: np.ndarray,
    axis_names: Sequence[str],
    colours: Colouring | None,
    names: Sequence[str],
    are_written: bool = True,
    sums_up_groups: bool = False,
) -> None:
    """The points by group; for a numeric column, by value, and as above or below its median."""

    def add(name: str, caption: str, look: dict[str, Any]) -> None:
        groups = len(distinct(look["labels"])) if sums_up_groups and "labels" in look else 0
        if groups > 1:
            caption += " The large markers are the groups' centres."
        if has_ellipses := 0 < groups <= MAX_ELLIPSES:
            caption += f" An ellipse would hold {COVERAGE:.0%} of its group, if that were normal."

        def draw() -> Axes:
            written = names if are_written else None
            ax = figures.score_map(
                points, names=written, axis_names=axis_names, ax=blank(4.4), **look
            )
            if groups > 1:
                add_centres(ax, points, look["labels"])
            if has_ellipses:
                add_ellipses(ax, points, look["labels"])
            if not are_written:
                PointNames(ax, points, names)
            return ax

        alt = f"A scatter of {len(points):,} points. {caption}"
        result.add_figure(name, draw, f"{caption} {NAMED}" if are_written else caption, alt)

    if colours is None:
        add("map", "The map.", {})
        return
    if (classes := colours.classes) is not None and (count := len(distinct(classes))) > MAX_GROUPS:
        warn(f"{colours.name} has {count} values, and colours can tell {MAX_GROUPS} apart")
        add("map", f"The map. The {count} values of {colours.name} are too many to colour.", {})
    else:
        add("map", f"The map, coloured by {colours.name}.", _look(colours))
    if colours.values is not None:
        caption = f"Above or below the median of {colours.name}."
        add("median", caption, {"labels": colours.labels, "key": colours.name})


def add_outlier_map(
    result: Result, diagnosis: Diagnosis, cutoffs: np.ndarray, names: Sequence[str]
) -> None:
    result.add_figure(
        "outliers",
        lambda: outlier_map(diagnosis.distances, cutoffs, names, ax=blank(3.8)),
        "The outlier map. A row to the right of the dashed line is extreme in the usual "
        "directions. A row above the other line breaks the usual relations between the columns.",
        f"A scatter of the rows, of which {len(diagnosis.outliers):,} lie beyond a cut-off.",
    )


def _add_3d(
    result: Result,
    points: np.ndarray,
    axis_names: list[str],
    colours: Colouring | None,
    names: Sequence[str],
) -> None:
    # Every nth row could miss whole groups, where the table takes them in turn.
    shown = random_rows(len(points), MAX_POINTS_3D)
    look: dict[str, Any] = _look(colours, shown) | {"names": [names[row] for row in shown]}
    part = f" of the {len(points):,}" if len(shown) < len(points) else ""
    caption = f"{len(shown):,}{part} rows on three components."
    alt = "A cloud of points in three dimensions."
    result.add_figure(
        "3d",
        lambda: figures.score_map(points[shown], axis_names=axis_names, ax=blank_3d(), **look),
        f"{caption} {NAMED}",
        alt,
    )
    scene = scenes.scene(scenes.cloud(points[shown], **look), axis_names)
    result.add_scene(scene, f"{caption} Rest the pointer on a point to see its name.", alt)

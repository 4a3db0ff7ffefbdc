"""Points on a map, in two or three dimensions, and the diagrams that help to read one."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib import colormaps
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.offsetbox import AnnotationBbox, OffsetImage
from matplotlib.patches import Circle, Ellipse

from facerec.data.labels import distinct
from facerec.errors import FacerecError
from facerec.figures.canvas import axes
from facerec.figures.charts import PLAIN
from facerec.figures.inputs import check_length, image_list, is_model, learned, numbers
from facerec.figures.point_names import MOST_NAMES, PointNames
from facerec.figures.style import (
    BLUE,
    GREY,
    MARKERS,
    PAGE_WIDTH,
    PALETTE,
    SEQUENTIAL,
    VERMILION,
    WINE,
    size_of,
)
from facerec.figures.text import literal, supply_fonts
from facerec.translation import tr

TWO_SCORES = "two scores for each point, such as pca.transform(X)[:, :2]"
MAX_GROUPS, MAX_ARROWS = 60, 15
MANY_POINTS = 5000  # more than this would make a PDF or an SVG file slow to show
COVERAGE = 0.95
WIDEST_LINEAR_RANGE = 10  # in cut-offs; with a row beyond this, the axes become logarithmic


def component_names(shares: np.ndarray, count: int) -> list[str]:
    return [
        tr("PC{number} ({share:.1%})", number=at + 1, share=share)
        for at, share in enumerate(shares[:count])
    ]


def group_look(at: int) -> tuple[str, int]:
    """A colour and the number of a marker, as a pair that no other group has."""
    return PALETTE[at % len(PALETTE)], (at + at // len(PALETTE)) % len(MARKERS)


def score_map(
    points: np.ndarray,
    labels: np.ndarray | None = None,
    *,
    values: np.ndarray | None = None,
    names: Sequence[str] | None = None,
    axis_names: Sequence[str] = ("PC1", "PC2"),
    key: str | None = "",
    cmap: str | Colormap = SEQUENTIAL,
    ax: Axes | None = None,
) -> Axes:
    """Draw points, marked by their labels or coloured by their values.

    Parameters
    ----------
    points : array of shape (n_points, 2) or (n_points, 3)
        The coordinates, such as the first PCA scores. Three columns need an `ax` in 3-D.
    labels : array of shape (n_points,), optional
        The group of each point. Each of up to 60 groups gets its own colour and shape.
    values : array of shape (n_points,), optional
        A number for each point, which sets its colour. It takes the place of `labels`.
    names : sequence of str, optional
        A name for each point. As many as fit are written beside their points, outermost first.
    axis_names : sequence of str
        The labels of the axes.
    key : str or None
        The title of the legend or of the colour bar. None leaves it out.
    cmap : str or matplotlib.colors.Colormap
        The colours of the `values`.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new pyplot figure is opened.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import facerec
    >>> faces = facerec.load_dataset("orl:train", size=(23, 28))
    >>> scores = facerec.PCA(2).fit_transform(faces.matrix)
    >>> ax = facerec.figures.score_map(scores[:15], faces.labels[:15], key="person")
    >>> len(ax.collections)
    3
    """
    points = numbers(points, TWO_SCORES, (None, 2), (None, 3))
    if points.shape[1] == 3 and getattr(ax, "name", "") != "3d":
        raise FacerecError(f"three columns need an ax in 3-D; give one, or {TWO_SCORES}")
    check_length("names", names, len(points), "points")
    ax = axes(ax)
    _scatter(ax, points, labels, values, key, cmap)
    name_axes(ax, axis_names)
    if names is not None:
        ax.margins(0.1)
        PointNames(ax, points, names).label_outermost()
    supply_fonts(ax)
    return ax


def _scatter(
    ax: Any,
    points: np.ndarray,
    labels: np.ndarray | None,
    values: np.ndarray | None,
    key: str | None,
    cmap: str | Colormap = SEQUENTIAL,
) -> None:
    check_length("labels", labels, len(points), "points")
    check_length("values", values, len(points), "points")
    area = np.clip(20000 / len(points), 4, 26) * min(1, size_of(ax)[0] / 4) ** 0.8
    dots: dict[str, Any] = {"s": area, "linewidths": 0, "rasterized": len(points) > MANY_POINTS}
    if points.shape[1] == 3:
        dots["depthshade"] = False  # fading would change the colours' meaning
    groups = [] if labels is None else distinct(np.asarray(labels, str))
    if values is not None:
        colours = colormaps.get_cmap(cmap).with_extremes(bad="lightgrey")
        drawn = ax.scatter(*points.T, c=values, cmap=colours, plotnonfinite=True, **dots)
        if key is not None:
            add_colour_bar(drawn, [ax], key)
    elif 1 < len(groups) <= MAX_GROUPS:
        handles = []
        for at, group in enumerate(groups):
            colour, marker = group_look(at)
            own = points[np.asarray(labels, str) == group]
            handles.append(ax.scatter(*own.T, c=colour, marker=MARKERS[marker], alpha=0.8, **dots))
        if key is not None:
            place: dict[str, Any] = {"loc": "upper left", "bbox_to_anchor": (1, 1)}
            place |= {"ncols": 1 + len(groups) // 21, "markerscale": (30 / area) ** 0.5}
            ax.legend(handles, list(map(literal, groups)), title=literal(key), **place)
    else:
        ax.scatter(*points.T, c=BLUE, alpha=0.7, **dots)


def add_colour_bar(drawn: Any, panels: Sequence[Axes], label: str) -> None:
    """A colour bar for the panels: beside them, or below them where they have no room to spare."""
    figure = panels[0].figure
    is_narrow = size_of(figure)[0] < 0.75 * PAGE_WIDTH
    side = "bottom" if is_narrow or panels[0].name == "3d" else "right"
    figure.colorbar(
        drawn, ax=panels, label=literal(label), location=side, shrink=0.8, aspect=30, pad=0.03
    )


def name_axes(ax: Any, names: Sequence[str]) -> None:
    """Label two axes, or three. In 3-D the labels stay level, and the ticks are few."""
    if ax.name != "3d":
        ax.set(**{f"{axis}label": literal(name) for axis, name in zip("xy", names, strict=False)})
        return
    for axis, name in zip((ax.xaxis, ax.yaxis, ax.zaxis), names, strict=False):
        axis.set_rotate_label(False)
        axis.set_label_text(literal(name).replace(" ", "\n", 1), rotation=0)
        axis.labelpad = (7 if axis is ax.xaxis else 13) if len(name) > 1 else 0
    ax.tick_params(pad=0)
    ax.locator_params(nbins=3, prune="both")
    ax.set_box_aspect(None, zoom=1)


def thumbnail_map(
    points: np.ndarray,
    images: np.ndarray,
    *,
    axis_names: Sequence[str] = ("PC1", "PC2"),
    ax: Axes | None = None,
) -> Axes:
    """Draw small images at their points, as many as fit without covering each other.

    Parameters
    ----------
    points : array of shape (n_images, 2)
        The coordinates, such as the first two PCA scores.
    images : array of shape (n_images, height, width)
        The images, with grey levels from 0 to 255.
    axis_names : sequence of str
        The labels of the axes.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new pyplot figure is opened.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import facerec
    >>> faces = facerec.load_dataset("orl:train", size=(23, 28))
    >>> scores = facerec.PCA(2).fit_transform(faces.matrix)
    >>> facerec.figures.thumbnail_map(scores, faces.images).get_xlabel()
    'PC1'
    """
    points, images = numbers(points, TWO_SCORES, (None, 2)), np.array(image_list(images))
    check_length("images", images, len(points), "points")
    ax = axes(ax)
    is_many = len(points) > MANY_POINTS
    ax.scatter(points[:, 0], points[:, 1], s=5, color=GREY, linewidths=0, rasterized=is_many)
    name_axes(ax, axis_names)
    ax.margins(0.08)
    inches = 0.85 * size_of(ax)
    side = float(np.clip(inches[0] / 13, 0.24, 0.36))
    places = (points - points.min(axis=0)) / np.ptp(points, axis=0).clip(min=1e-300) * inches
    free = np.ones(len(points), bool)
    while free.any():
        at = int(free.argmax())
        picture = OffsetImage(images[at], zoom=72 * side / max(images.shape[1:]), cmap="gray")
        picture.get_children()[0].set_clim(0, 255)  # type: ignore[attr-defined]
        box = AnnotationBbox(picture, tuple(points[at]), frameon=False, pad=0)
        ax.add_artist(box).set_in_layout(False)
        free &= np.abs(places - places[at]).max(axis=1) > side
    return ax


def biplot(
    scores: np.ndarray,
    loadings: Any,
    variables: Sequence[str],
    *,
    labels: np.ndarray | None = None,
    values: np.ndarray | None = None,
    names: Sequence[str] | None = None,
    axis_names: Sequence[str] = ("PC1", "PC2"),
    key: str | None = "",
    ax: Axes | None = None,
) -> Axes:
    """Draw the rows of a table as points, and its variables as arrows.

    The 15 longest arrows are drawn. Their names are placed so that they do not overlap.

    Parameters
    ----------
    scores : array of shape (n_rows, 2)
        Each row's scores on two components.
    loadings : PCA or array of shape (n_variables, 2)
        Each variable's weights in the same two components. A fitted PCA gives its first two.
    variables : sequence of str
        The names of the variables.
    labels, values : array of shape (n_rows,), optional
        A group or a number for each row, which sets its colour as in `score_map`.
    names : sequence of str, optional
        A name for each point. As many as fit are written beside their points, outermost first.
    axis_names : sequence of str
        The labels of the axes.
    key : str or None
        The title of the legend or of the colour bar. None leaves it out.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new pyplot figure is opened.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import facerec
    >>> from sklearn.datasets import load_iris
    >>> iris = load_iris()
    >>> pca = facerec.PCA(2, scale=True).fit(iris.data)
    >>> ax = facerec.figures.biplot(pca.transform(iris.data), pca, iris.feature_names)
    >>> ax.get_ylabel()
    'PC2'
    """
    if is_model(loadings):
        loadings = learned(loadings, "components_")[:2].T
    wanted = "a fitted PCA, or two loadings for each variable, such as pca.components_[:2].T"
    loadings = numbers(loadings, wanted, (len(variables), 2))
    scores = numbers(scores, TWO_SCORES, (None, 2))
    check_length("names", names, len(scores), "points")
    ax = axes(ax)
    _scatter(ax, scores, labels, values, key)
    lengths = np.linalg.norm(loadings, axis=1)
    tips = loadings * 0.8 * np.abs(scores).max() / lengths.max()
    placer = PointNames(ax, scores, names)
    add_arrows(ax, tips, list(variables), placer)
    placer.label_outermost()
    ax.margins(0.12)
    ax.set_aspect("equal", adjustable="datalim")
    name_axes(ax, axis_names[:2])
    supply_fonts(ax)
    return ax


def add_arrows(
    ax: Axes, tips: np.ndarray, names: Sequence[str], placer: PointNames, dashed: bool = False
) -> None:
    """Draw and name the longest of the arrows that go from the origin to these tips."""
    shown = np.argsort(-np.linalg.norm(tips, axis=1), kind="stable")[:MAX_ARROWS]
    colour, line = (BLUE, (0, (4, 2))) if dashed else (WINE, "solid")
    arrow = {"arrowstyle": "-|>", "color": colour, "shrinkA": 0, "shrinkB": 0, "lw": 0.8}
    placer.keep_clear(np.linspace(0, tips[shown], 20).reshape(-1, 2))
    for at in shown:
        ax.annotate("", tuple(tips[at]), (0, 0), arrowprops=arrow | {"linestyle": line})
        placer.label(tips[at], names[at], must_show=True, color=colour, style="italic")
    ax.update_datalim(tips[shown])


def correlation_circle(
    correlations: np.ndarray,
    variables: Sequence[str],
    in_fit: np.ndarray,
    axis_names: Sequence[str],
    *,
    ax: Axes,
) -> Axes:
    """Each variable as an arrow to its correlations with two components; dashed unless `in_fit`."""
    ax.add_patch(Circle((0, 0), 1, fill=False, color=GREY, lw=0.8))
    ax.axhline(0, color=GREY, lw=0.4)
    ax.axvline(0, color=GREY, lw=0.4)
    tips, names = np.nan_to_num(correlations), np.array(variables)
    placer = PointNames(ax, tips, None)
    add_arrows(ax, tips[in_fit], names[in_fit].tolist(), placer)
    add_arrows(ax, tips[~in_fit], names[~in_fit].tolist(), placer, dashed=True)
    ticks = np.linspace(-1, 1, 5)
    ax.set(xlim=(-1.4, 1.4), ylim=(-1.15, 1.15), xticks=ticks, yticks=ticks, aspect="equal")
    name_axes(ax, axis_names)
    supply_fonts(ax)
    return ax


def add_centres(ax: Axes, points: np.ndarray, labels: np.ndarray) -> None:
    """Each group's mean, as its own marker, larger and with a black edge."""
    labels = np.asarray(labels, str)
    for at, group in enumerate(distinct(labels)):
        colour, marker = group_look(at)
        x, y = centre = points[labels == group].mean(axis=0)
        ax.plot(x, y, marker=MARKERS[marker], color=colour, ms=10, mec="black", mew=1.2, zorder=4)
        for names in ax.findobj(PointNames):
            names.keep_clear(centre + np.ptp(points, axis=0) * [[0, -0.015], [0, 0.015]])


def add_ellipses(ax: Axes, points: np.ndarray, labels: np.ndarray) -> None:
    """For each group of three or more, the ellipse that holds COVERAGE of a normal distribution."""
    labels, radius = np.asarray(labels, str), np.sqrt(-2 * np.log(1 - COVERAGE))
    for at, group in enumerate(distinct(labels)):
        if len(own := points[labels == group]) >= 3:
            variances, directions = np.linalg.eigh(np.cov(own.T))
            width, height = 2 * radius * np.sqrt(variances.clip(min=0))
            angle = np.degrees(np.arctan2(directions[1, 0], directions[0, 0]))
            ellipse = Ellipse(tuple(own.mean(axis=0)), width, height, angle=angle, fill=False)
            ellipse.set(edgecolor=group_look(at)[0], linewidth=0.8)
            ax.add_patch(ellipse)
    ax.autoscale_view()


def outlier_map(
    distances: np.ndarray, cutoffs: np.ndarray, names: Sequence[str], *, ax: Axes
) -> Axes:
    """Each row at its score distance and its orthogonal distance. The outliers are named."""
    score_map(distances, axis_names=(tr("score distance T²"), tr("orthogonal distance Q")), ax=ax)
    excess = (distances / cutoffs).max(axis=1)
    worst = np.argsort(-excess, kind="stable")[: np.count_nonzero(excess > 1)]
    ax.scatter(
        distances[worst, 0], distances[worst, 1], c=VERMILION, marker="D", s=16, linewidths=0
    )
    ax.axvline(cutoffs[0], color=GREY, ls="--", lw=0.8)
    ax.axhline(cutoffs[1], color=GREY, ls="--", lw=0.8)
    for name, column, cutoff in zip("xy", distances.T, cutoffs, strict=True):
        low, high = -0.04 * max(cutoff, column.max()), 1.2 * max(cutoff, column.max())
        if column.max() > WIDEST_LINEAR_RANGE * cutoff:
            getattr(ax, f"set_{name}scale")("symlog", linthresh=10 ** np.ceil(np.log10(cutoff)))
            getattr(ax, f"{name}axis").set_major_formatter(PLAIN)
            low, high = 0, 4 * column.max()
        ax.set(**{f"{name}lim": (low, high)})
    placer = PointNames(ax, distances, None)
    for row in worst[:MOST_NAMES]:
        placer.label(distances[row], names[row], must_show=False)
    supply_fonts(ax)
    return ax

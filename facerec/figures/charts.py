"""Curves against ℓ, the spectrum, bars and the confusion matrix."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullFormatter, PercentFormatter
from numpy.typing import ArrayLike

from facerec.errors import FacerecError
from facerec.figures.canvas import axes, is_own, room_in, set_height
from facerec.figures.inputs import numbers, spectrum
from facerec.figures.style import BLACK, BLUE, DASHES, GREY, MARKERS, PALETTE
from facerec.figures.text import line_height, literal, small_size, supply_fonts, text_width, wrapped
from facerec.subspace.pca.rank import count_for_fraction
from facerec.translation import tr, translatable, translated

COMPONENTS = translatable("ℓ, the number of components")
LEVEL_DASHES: tuple[Any, ...] = ((0, (8, 4)), (0, (1, 3)), (0, (8, 3, 1, 3)))
FEW_POINTS = 20  # up to here, a curve shows its points
PLAIN = FuncFormatter(lambda value, _: f"{value:,.0f}" if value >= 1000 else f"{value:g}")


def curves(
    x: ArrayLike,
    series: Mapping[str, ArrayLike] | np.ndarray,
    *,
    levels: Mapping[str, float] | None = None,
    xlabel: str = COMPONENTS,
    ylabel: str = "",
    percent: bool = False,
    ax: Axes | None = None,
) -> Axes:
    """Draw curves over the same x values, such as accuracies against ℓ.

    Parameters
    ----------
    x : array of shape (n,)
        The positions on the horizontal axis.
    series : dict of str to array of shape (n,)
        The name and the values of each curve. A single curve needs no dict.
    levels : dict of str to float, optional
        Named horizontal lines to compare the curves with.
    xlabel, ylabel : str
        The labels of the axes.
    percent : bool
        Whether the values are fractions that should be shown as percentages.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new pyplot figure is opened.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from facerec import figures
    >>> accuracy = {"eigenfaces": [0.4, 0.7, 0.8]}
    >>> ax = figures.curves([2, 5, 10], accuracy, levels={"chance": 0.1}, percent=True)
    >>> [line.get_label() for line in ax.lines]
    ['eigenfaces', 'chance']
    """
    if not isinstance(series, Mapping):
        series = {"": numbers(series, "one curve, or a dict of named curves", (None,))}
    x = np.asarray(x)
    for values in series.values():
        numbers(values, f"one value for each of the {x.size:,} places in x", x.shape[:1])
    ax = axes(ax)
    for at, (name, values) in enumerate(series.items()):
        # Each curve has its own marker or its own dashes, which tell it apart in grey print.
        look = {"marker": MARKERS[at % len(MARKERS)]} if len(x) <= FEW_POINTS else _dashes(at)
        ax.plot(x, values, label=literal(name), **look)
    for at, (name, level) in enumerate((levels or {}).items()):
        ax.axhline(level, color=GREY, ls=LEVEL_DASHES[at % 3], lw=1, label=literal(name))
    ax.set(xlabel=translated(xlabel), ylabel=translated(ylabel))
    ax.grid(True)
    if x.dtype.kind in "iu":
        ax.xaxis.set_major_locator(
            MaxNLocator("auto", integer=True, min_n_ticks=1, steps=[1, 2, 5, 10])
        )
    if percent:
        ax.yaxis.set_major_formatter(PercentFormatter(1))
    if len(series) + len(levels or {}) > 1:
        ax.legend()
    supply_fonts(ax)
    return ax


def _dashes(at: int) -> dict[str, Any]:
    has_users_dashes = "linestyle" in rcParams["axes.prop_cycle"].keys
    return {} if has_users_dashes else {"linestyle": DASHES[at % len(DASHES)]}


def logarithmic(ax: Axes, which: str) -> None:
    """Put the "x" or "y" axis on a log scale, with plain numbers."""
    ax.set(**{f"{which}scale": "log"})
    axis = getattr(ax, f"{which}axis")
    low, high = axis.get_view_interval()
    axis.set_major_formatter(PLAIN)
    axis.set_minor_formatter(PLAIN if high < 10 * low else NullFormatter())


def histograms(groups: Mapping[str, np.ndarray], bins: np.ndarray, *, ax: Axes) -> Axes:
    """Up to three histograms on the same axes. The later ones are hatched, for print in grey."""
    looks: list[dict[str, Any]] = [
        {"color": BLUE, "alpha": 0.75},
        {"facecolor": "none", "edgecolor": PALETTE[1], "hatch": "/////"},
        {"facecolor": "none", "edgecolor": PALETTE[2], "hatch": "\\" * 5},
    ]
    for (name, values), look in zip(groups.items(), looks, strict=False):
        ax.hist(values, bins.tolist(), histtype="stepfilled", label=translated(name), **look)
    ax.legend()
    return ax


def scree(eigenvalues: Any, *, log: bool = False, ax: Axes | None = None) -> Axes:
    """Draw a scree plot: each eigenvalue against the number of its component.

    Parameters
    ----------
    eigenvalues : PCA, Recognizer or array of shape (n_components,)
        A fitted model, or its eigenvalues with the largest first. Of a `Recognizer`, each
        eigenvalue's share of the variance is drawn.
    log : bool
        Whether the vertical axis is logarithmic.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new pyplot figure is opened.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from facerec import figures
    >>> figures.scree([9.0, 3.0, 0.5], log=True).get_yscale()
    'log'
    """
    has_only_shares = hasattr(type(eigenvalues), "eigenimages_")  # as a Recognizer has
    values = spectrum(eigenvalues, "explained_variance_" + "ratio_" * has_only_shares)
    label = tr("share of the variance") if has_only_shares else tr("eigenvalue λ")
    places = np.arange(1, len(values) + 1)
    ax = curves(places, {"": values}, xlabel=tr("component"), ylabel=label, ax=ax)
    if log:
        logarithmic(ax, "y")
    else:
        ax.set_ylim(bottom=0)
        ax.yaxis.set_major_formatter(PLAIN)
    return ax


def cumulative_variance(
    shares: Any, marks: Sequence[float] = (0.8, 0.95, 0.99), *, ax: Axes | None = None
) -> Axes:
    """Draw the fraction of the variance that the first ℓ components explain, for each ℓ.

    Parameters
    ----------
    shares : PCA, Recognizer or array of shape (n_components,)
        A fitted model, or each component's share of the variance.
    marks : sequence of float
        Up to five fractions. The first ℓ that reaches each of them is marked.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new pyplot figure is opened.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> from facerec import figures
    >>> ax = figures.cumulative_variance([0.5, 0.35, 0.15], marks=[0.8])
    >>> ax.get_legend_handles_labels()[1]
    ['80% at ℓ=2']
    """
    shares = spectrum(shares, "explained_variance_ratio_")
    total = np.cumsum(shares)
    if total[-1] > 1.01:
        raise FacerecError(
            f"these shares add up to {total[-1]:.4g}; give a fitted PCA, or its "
            "explained_variance_ratio_"
        )
    counts = np.arange(1, len(total) + 1)
    ax = curves(counts, {"": total}, ylabel=tr("variance explained (FVE)"), percent=True, ax=ax)
    for mark, marker in zip(marks, "osD^v", strict=False):
        if (count := count_for_fraction(shares, mark)) <= len(total):
            ax.vlines(count, 0, total[count - 1], color=GREY, ls=":", lw=1)
            label = tr("{mark:.0%} at ℓ={count}", mark=mark, count=count)
            ax.plot(count, total[count - 1], marker, ms=6, mfc="white", color=BLUE, label=label)
    if ax.get_legend_handles_labels()[0]:
        # The corner under the curve is free, so this legend need not move out of the axes.
        legend = ax.legend(loc="lower right", frameon=True, edgecolor="none", labelspacing=0.3)
        legend.set_in_layout(False)
    ax.set_ylim(0, 1.04)
    return ax


def roc_curves(
    series: Mapping[str, tuple[np.ndarray, np.ndarray]], *, ax: Axes | None = None
) -> Axes:
    """Named (false rates, true rates). The first are on a log scale, as small ones matter most."""
    ax = axes(ax)
    least = min(false[false > 0].min() for false, _ in series.values())
    chance = np.geomspace(min(least, 0.01), 1, 100)
    for at, (name, (false, true)) in enumerate(series.items()):
        ax.plot(np.maximum(false, chance[0] / 10), true, label=literal(name), **_dashes(at))
    ax.plot(chance, chance, color=GREY, ls=LEVEL_DASHES[0], lw=1, label=tr("chance"))
    ax.set(xlabel=tr("false claims that pass"), ylabel=tr("true claims that pass"), xscale="log")
    ax.set(xlim=(chance[0], 1), ylim=(0, 1.02))
    ax.xaxis.set_major_formatter(FuncFormatter(lambda rate, _: f"{100 * rate:g}%"))
    ax.xaxis.set_minor_formatter(NullFormatter())
    ax.yaxis.set_major_formatter(PercentFormatter(1))
    ax.grid(True)
    ax.legend()
    return ax


def bars(values: Mapping[str, float], xlabel: str, *, ax: Axes, errors: Any = None) -> Axes:
    """A level bar for each name, with the first on top. Long names are broken into lines."""
    size = small_size()
    names = [
        wrapped("\n".join(map(literal, name.split("\n"))), 0.45 * room_in(ax)[0], size)
        for name in values
    ]
    lines = max(name.count("\n") + 1 for name in names)
    set_height(ax, 4 * line_height(size) + len(names) * (lines + 0.6) * line_height(size))
    rows = range(len(names))
    ax.barh(rows, list(values.values()), 0.6, color=BLUE, xerr=errors, ecolor=BLACK)
    ax.set_yticks(rows, names, size=size)
    ax.set(xlabel=xlabel, ylim=(len(names) - 0.5, -0.5))
    return ax


def _matrix_geometry(labels: Sequence[str], ax: Axes) -> tuple[list[str], float, float]:
    """The names in lines, the inches that they and the axis label take, and the matrix's side."""
    size, room = small_size(), min(room_in(ax))
    names = list(map(literal, labels))
    if len(names) <= 8:  # with more, a row is too low for two lines
        names = [wrapped(name, 0.3 * room, size) for name in names]
    names = [wrapped(name, 0.5 * room, size) for name in names]
    margin = max(text_width(name, size) for name in names) + 2.5 * line_height(size)
    return names, margin, min(room - margin, 1.5 + 0.25 * len(names)) if is_own(ax) else room


def names_that_fit(labels: Sequence[str], ax: Axes) -> int:
    """How many rows of a confusion matrix have room for their names."""
    names, _, side = _matrix_geometry(labels, ax)
    lines = max(name.count("\n") + 1 for name in names)
    return max(2, int(side / (lines * 0.95 * line_height(small_size()))))


def confusion_matrix(
    counts: np.ndarray,
    labels: Sequence[str],
    *,
    totals: ArrayLike | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw how often each true label got each answer.

    The darker a cell is, the larger is its share of its row. The scale follows the square root of
    that share, so that rare mistakes stay visible. Names and counts are written where they fit.

    Parameters
    ----------
    counts : array of shape (n_labels, n_labels)
        The counts, with one row for each true label and one column for each answer.
    labels : sequence of str
        The names of the rows, which are also those of the columns.
    totals : array of shape (n_labels,), optional
        The number of images of each true label, if some of their answers have no column.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new pyplot figure is opened.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import numpy as np
    >>> from facerec import figures
    >>> ax = figures.confusion_matrix(np.array([[9, 1], [2, 8]]), ["cat", "dog"])
    >>> [text.get_text() for text in ax.texts]
    ['9', '1', '2', '8']
    """
    wanted = "a square of counts with a row for each label, as from sklearn's confusion_matrix"
    counts = numbers(counts, wanted, (len(labels), len(labels)))
    ax, size = axes(ax), small_size()
    totals = counts.sum(axis=1) if totals is None else totals
    shade = np.sqrt(counts / np.maximum(1, totals)[:, np.newaxis])
    ax.imshow(shade, cmap="Blues", vmin=0, vmax=1, interpolation="none")
    ax.set(xlabel=tr("answer"), ylabel=tr("true label"))
    ax.spines[:].set_visible(True)

    names, margin, side = _matrix_geometry(labels, ax)
    cell = side / len(names)
    is_turned = max(text_width(name, size) for name in names) > 0.8 * cell
    set_height(ax, side + (margin if is_turned else 4 * line_height(size)))
    named = range(0, len(names), -(-len(names) // names_that_fit(labels, ax)))
    ax.set_xticks(named, names[:: named.step], rotation=90 * is_turned, size=size)
    ax.set_yticks(named, names[:: named.step], size=size)
    ax.tick_params(length=2, pad=2)
    if named.step == 1:
        for row, column in np.argwhere(counts):
            if text_width(text := str(counts[row, column]), size) <= cell:
                colour = "white" if shade[row, column] > 0.6 else "black"
                ax.text(column, row, text, ha="center", va="center", size=size, color=colour)
    supply_fonts(ax)
    return ax

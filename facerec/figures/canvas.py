"""New figures of the width that `styled` sets, and their files."""

import io
import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.backends.backend_agg import FigureCanvasAgg
from matplotlib.figure import Figure
from matplotlib.transforms import Bbox
from mpl_toolkits.mplot3d import Axes3D

from facerec.figures.layout import PageLayout
from facerec.figures.style import (
    MAX_HEIGHT,
    PAGE_WIDTH,
    REQUIRED,
    current_style,
    figure_width,
    is_styled,
    size_of,
    using,
)

DPI = 160
OWN_AXES = "_facerec"  # the label of an Axes whose figure is ours to resize
SAVING: dict[str, dict[str, Any]] = {
    "png": {"pil_kwargs": {"compress_level": 3}},  # higher levels are slower, and no smaller
    "pdf": {"metadata": {"CreationDate": None}},
    "svg": {"metadata": {"Date": None}},
}


class PageFigure(Figure):
    """A figure that is laid out for its width, and keeps the style in which it was made."""

    def __init__(self, *args: Any, **options: Any) -> None:
        options["layout"] = PageLayout()
        super().__init__(*args, **options)
        self.style = current_style() if is_styled() else {}

    def savefig(self, *args: Any, **options: Any) -> None:
        with using(self.style):
            super().savefig(*args, **options)

    def _repr_png_(self) -> bytes:
        return encoded(self, "png")


class LabelledAxes3D(Axes3D):
    """3-D axes for whose labels the layout leaves room, which matplotlib's own do not ask for."""

    def get_tightbbox(self, renderer: Any = None, **options: Any) -> Any:
        labels = [axis.get_tightbbox(renderer) for axis in (self.xaxis, self.yaxis, self.zaxis)]
        return Bbox.union([super().get_tightbbox(renderer, **options), *labels])


def encoded(figure: Figure, format: str) -> bytes:
    """The content of a PNG, PDF or SVG file."""
    return encoded_as(figure, [format])[format]


def encoded_as(figure: Figure, formats: Iterable[str]) -> dict[str, bytes]:
    """The content of a file in each format. None holds a date, so equal figures are equal files."""
    contents, engine = {}, figure.get_layout_engine()
    no_layout = {"figure.constrained_layout.use": False, "figure.autolayout": False}
    with using({**getattr(figure, "style", {}), **REQUIRED, **no_layout}):
        if engine:  # once for all the formats, since the layout takes most of the time
            engine.execute(figure)
        figure.set_layout_engine(None)
        try:
            for format in formats:
                content = io.BytesIO()
                Figure.savefig(figure, content, format=format, dpi=DPI, **SAVING[format])
                contents[format] = content.getvalue()
        finally:
            figure.set_layout_engine(engine)
    return contents


def _canvas(height: float) -> Figure:
    """`height` is in inches at the full page width. A narrower figure is lower, but less so."""
    width = figure_width()
    height = min(height * math.sqrt(width / PAGE_WIDTH), MAX_HEIGHT)
    figure = PageFigure(figsize=(width, height), dpi=DPI)
    FigureCanvasAgg(figure)  # which keeps one renderer for measuring text
    return figure


def blank(height: float = 3) -> Axes:
    """The one Axes of a new figure. A helper that needs another height may change it."""
    return _canvas(height).add_subplot(label=OWN_AXES)


def blank_3d(height: float = 4.2) -> Any:
    return _canvas(height).add_subplot(axes_class=LabelledAxes3D)


def panels(
    count: int, *, height: float = 2.6, narrowest: float = 2.4, **options: Any
) -> tuple[Figure, list[Any]]:
    """A new figure and a list of `count` axes, which wrap into as many rows as the width needs.

    `height` is that of one row. `narrowest` is the least width of a panel in inches, with text
    of 9 points. The options are those of `pyplot.subplots`.
    """
    fitting = int(figure_width() / (narrowest * rcParams["font.size"] / 9))
    rows = math.ceil(count / max(1, fitting))
    figure = _canvas(rows * height)
    grid = np.ravel(figure.subplots(rows, math.ceil(count / rows), **options)).tolist()
    for spare in grid[count:]:
        spare.remove()
    return figure, grid[:count]


def axes(ax: Axes | None) -> Axes:
    """The given axes, or those of a new pyplot figure."""
    if ax is not None:
        return ax
    from matplotlib import pyplot

    return pyplot.figure(FigureClass=PageFigure).add_subplot(label=OWN_AXES)


def is_own(ax: Axes) -> bool:
    """Whether we made the figure for these axes alone, and so may choose its height."""
    return ax.get_label() == OWN_AXES


def room_in(ax: Axes) -> tuple[float, float]:
    """The width and the height, in inches, that a drawing and its labels may take."""
    if is_own(ax):
        return size_of(ax.figure)[0] - 0.1, MAX_HEIGHT - 0.1
    width, height = size_of(ax.figure) * ax.get_position(original=True).size
    return width, height


def set_height(ax: Axes, inches: float) -> None:
    """Change the figure's height, if it is ours to change."""
    if is_own(ax) and isinstance(ax.figure, Figure):
        ax.figure.set_figheight(min(inches + 0.1, MAX_HEIGHT))

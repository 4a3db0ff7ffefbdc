"""Laying a figure out for its width: legends move, labels wrap, and ticks thin out."""

import math
from collections.abc import Sequence
from functools import partial
from itertools import pairwise
from typing import Any

import numpy as np
from matplotlib import rcParams
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.backends.backend_agg import RendererAgg
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.layout_engine import ConstrainedLayoutEngine
from matplotlib.lines import Line2D
from matplotlib.text import Text
from matplotlib.ticker import FixedFormatter, FixedLocator, Formatter, NullFormatter

from facerec.figures.style import CM, MAX_HEIGHT, size_of
from facerec.figures.text import POINTS_PER_INCH, line_height, supply_fonts, text_width, wrapped
from facerec.translation import current_language, in_language, tr, with_local_signs

ROUNDS = 5  # each change can call for another, but few figures need more than two
EDGE = 0.03  # inches between the outermost text and the edge
ROOM_FOR_A_SIDE_LEGEND, TALLEST_LEGEND = 12 * CM, 9 * CM


class PageLayout(ConstrainedLayoutEngine):
    """Matplotlib's constrained layout, repeated until no text overlaps or leaves the figure."""

    def __init__(self) -> None:
        super().__init__()
        self.language = current_language()  # the figure may be drawn much later

    def execute(self, fig: Figure) -> None:
        with in_language(self.language):
            _gather_legends(fig)
            _localise_ticks(fig)
        supply_fonts(fig)
        for _ in range(ROUNDS):
            super().execute(fig)
            changes = [_wrap_labels(ax) for ax in fig.axes]
            changes += [_thin_ticks(axis) for ax in fig.axes for axis in _axes_with_ticks(ax)]
            if not any(changes) and not self._pull_in(fig):
                break

    def _pull_in(self, fig: Figure) -> bool:
        """Widen the margins by what sticks out, as the labels of 3-D or square axes can."""
        for ax in fig.axes:
            if ax.name == "3d":  # matplotlib 3.10 places their labels only while it draws them
                ax.draw(RendererAgg(1, 1, fig.dpi))
        drawn, size = fig.get_tightbbox(), fig.get_size_inches()
        before, beyond = -np.minimum(0, drawn.min), np.maximum(0, drawn.max - size)
        if not (before.any() or beyond.any()):
            return False
        before, beyond = ((1.5 * out + EDGE * (out > 0)) / size for out in (before, beyond))
        rect = np.add(self.get()["rect"], [*before, *-(before + beyond)])
        if rect[2:].min() < 0.5:  # something is simply too large, and no margin will help
            return False
        self.set(rect=tuple(rect))
        return True


def _gather_legends(figure: Figure) -> None:
    """Merge the axes' legends into one, which stands beside the axes or below them.

    A legend stays where it is after `legend.set_in_layout(False)`.
    """
    entries: dict[str, Any] = {}
    title = ""
    for ax in figure.axes:
        if (legend := ax.get_legend()) and legend.get_in_layout():
            names = (text.get_text() for text in legend.get_texts())
            entries |= zip(names, legend.legend_handles, strict=True)
            title = title or legend.get_title().get_text()
            legend.remove()
    if entries:
        _place_legend(figure, list(entries.values()), list(entries), title)


def _place_legend(figure: Figure, handles: list[Any], names: list[str], title: str) -> None:
    width, height = figure.get_size_inches()
    size = FontProperties(size=rcParams["legend.fontsize"]).get_size_in_points()
    handle = 2.4 if any(isinstance(each, Line2D) for each in handles) else 1
    em = size / POINTS_PER_INCH
    symbol, row_height = (handle + 1.4) * em, line_height(size) + 0.3 * em
    names = [wrapped(name, width - symbol - em, size) for name in names]
    column_width = symbol + max(text_width(name, size) for name in names)
    lines = sum(name.count("\n") + 1 for name in names)

    columns = math.ceil(lines / max(1, int(height / row_height) - 2))
    is_beside = (
        len(figure.axes) == 1
        and width >= ROOM_FOR_A_SIDE_LEGEND
        and height >= 0.4 * width
        and columns * column_width <= 0.36 * width
    )
    if not is_beside:
        columns = max(1, min(len(names), int(width / column_width)))
        room = int(TALLEST_LEGEND / row_height * columns * len(names) / lines)
        if len(names) > room:
            handles = [*handles[: room - 1], Line2D([], [], ls="")]
            names = [*names[: room - 1], tr("and {count} more", count=len(names) - room + 1)]
        columns = math.ceil(len(names) / math.ceil(len(names) / columns))  # rows of even length
    legend = figure.legend(
        handles,
        names,
        title=wrapped(title, 0.36 * width if is_beside else width - 2 * em, size),
        loc="outside right upper" if is_beside else "outside lower center",
        ncols=columns,
        handlelength=handle,
        handletextpad=0.4,
        columnspacing=1,
        labelspacing=0.3,
        borderaxespad=0.1,
    )
    if not is_beside:
        taller = height + legend.get_window_extent().height / figure.dpi
        figure.set_figheight(min(taller, max(height, MAX_HEIGHT)))


def _wrap_labels(ax: Axes) -> bool:
    """Break the title and the axis labels that are longer than their side of the axes."""
    if ax.name == "3d":
        return False
    across, upward = size_of(ax)
    changed = False
    for label, room in ((ax.title, across), (ax.xaxis.label, across), (ax.yaxis.label, upward)):
        text, size = label.get_text(), float(label.get_fontsize())
        is_formula = "$" in text.replace(r"\$", "")
        room = max(room + line_height(size), 6 * line_height(size))
        if not is_formula and (broken := wrapped(text, room, size)) != text:
            label.set_text(broken)
            changed = True
    return changed


def _axes_with_ticks(ax: Axes) -> list[Axis]:
    return [ax.xaxis, ax.yaxis] if ax.axison and ax.name != "3d" else []


def tick_labels(axis: Axis, minor: bool = False) -> list[tuple[float, Text]]:
    """The place and the label of each tick that is drawn, in rising order."""
    low, high = sorted(axis.get_view_interval())
    slack = 1e-10 * (high - low)
    ticks = zip(axis.get_ticklocs(minor=minor), axis.get_ticklabels(minor=minor), strict=False)
    return [
        (place, label)
        for place, label in ticks
        if low - slack <= place <= high + slack and label.get_text()
    ]


def _thin_ticks(axis: Axis) -> bool:
    """Where tick labels touch, drop the minor ones, or else keep every second or third."""
    major, minor = tick_labels(axis), tick_labels(axis, minor=True)
    if minor and _are_crowded(sorted(major + minor, key=lambda tick: tick[0]), axis):
        axis.set_minor_formatter(NullFormatter())
        return True
    step = next(step for step in range(1, len(major) + 2) if not _are_crowded(major[::step], axis))
    if step > 1:
        places = [place for place, _ in major]
        start = places.index(0) % step if 0 in places else 0
        axis.set_major_locator(FixedLocator(places[start::step]))
    return step > 1


def _are_crowded(ticks: list[tuple[float, Text]], axis: Axis) -> bool:
    is_level = axis is axis.axes.xaxis and all(label.get_rotation() == 0 for _, label in ticks)
    gap = (2 if is_level else 0) * axis.axes.figure.dpi / POINTS_PER_INCH
    boxes = [label.get_window_extent().padded(gap) for _, label in ticks]
    return any(first.fully_overlaps(second) for first, second in pairwise(boxes))


class LocalTicks(Formatter):
    """Labels with the language's decimal sign. Matplotlib's own way sets the process's locale."""

    def __init__(self, english: Formatter) -> None:
        self.english, self.language = english, current_language()

    def __call__(self, x: float, pos: int | None = None) -> str:
        return self._local(self.english(x, pos))

    def format_ticks(self, values: Sequence[float]) -> list[str]:
        return list(map(self._local, self.english.format_ticks(list(values))))

    def get_offset(self) -> str:
        return self._local(self.english.get_offset())

    def _local(self, label: str) -> str:
        with in_language(self.language):
            return with_local_signs(label)


def _localise_ticks(figure: Figure) -> None:
    if current_language() == "en":
        return
    for axis in figure.findobj(Axis):
        for ticker in (axis.major, axis.minor):
            formatter = ticker.formatter
            # `set_ticklabels` makes one of these two kinds, and its labels are names.
            has_names = isinstance(formatter, FixedFormatter) or isinstance(
                getattr(formatter, "func", None), partial
            )
            if formatter and not has_names and not isinstance(formatter, LocalTicks):
                ticker.formatter = LocalTicks(formatter)

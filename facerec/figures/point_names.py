"""Names beside the points of a map, placed so that none covers another."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.text import Text
from mpl_toolkits.mplot3d import proj3d

from facerec.figures.style import GREY, size_of
from facerec.figures.text import line_height, literal, small_size, text_width, wrapped

MOST_NAMES, MOST_OBSTACLES = 80, 2000
NEAR, FAR = (0.035, 0.12, 0.22), np.arange(0.035, 2, 0.08)  # inches from a point to its name
ANGLES = np.radians([0, 180, 90, 270, 45, 135, 315, 225, 20, 160, 340, 200, 70, 110, 290, 250])
DIRECTIONS = np.column_stack([np.cos(ANGLES), np.sin(ANGLES)])


class PointNames(Artist):
    """Places the names when the axes are drawn, since only then is their size known."""

    zorder = 0.9  # before the texts that it moves

    def __init__(self, ax: Axes, points: np.ndarray, names: Sequence[str] | None) -> None:
        super().__init__()
        self.points, self.names = points, names
        self._ax: Any = ax
        self._obstacles = points[:: 1 + len(points) // MOST_OBSTACLES]
        self._labels: list[tuple[np.ndarray, Text, np.ndarray, bool]] = []
        self._leaders = LineCollection([], colors=GREY, linewidths=0.4, transform=ax.transAxes)
        self._placed_for: Any = None
        self.set_in_layout(False)
        ax.add_artist(self)

    def keep_clear(self, points: np.ndarray) -> None:
        """More points that names should not cover, such as those along an arrow."""
        self._obstacles = np.vstack([self._obstacles, points])

    def label(self, point: np.ndarray, name: str, *, must_show: bool, **look: Any) -> None:
        """Ask for a name at a point. Names that were asked for first get the best places."""
        size, widest = small_size(), 0.4 * size_of(self._ax)[0]
        lines = wrapped(literal(name), widest, size)
        text = Text(0.5, 0.5, lines, size=size, ha="center", va="center", zorder=5, **look)
        text.set(transform=self._ax.transAxes, in_layout=False, clip_on=False)
        if must_show:
            text.set_bbox({"color": "white", "alpha": 0.7, "pad": 0, "linewidth": 0})
        self._ax.add_artist(text)
        extent = np.array([text_width(lines, size), (lines.count("\n") + 1) * line_height(size)])
        self._labels.append((point, text, extent / 2 + (0.015, 0), must_show))

    def label_outermost(self) -> None:
        """Ask for the names of the points, beginning with those farthest from the centre."""
        if self.names is not None:
            spread = np.ptp(self.points, axis=0).clip(min=1e-300)
            distance = np.linalg.norm((self.points - self.points.mean(axis=0)) / spread, axis=1)
            for row in np.argsort(-distance, kind="stable")[:MOST_NAMES]:
                self.label(self.points[row], self.names[row], must_show=False)

    def on_figure(self) -> np.ndarray:
        """Where the points are drawn, as fractions of the figure's width and height."""
        return self._ax.figure.transFigure.inverted().transform(self._pixels(self.points))

    def draw(self, renderer: Any) -> None:
        if not self._labels:
            return
        size = size_of(self._ax)
        anchors = self._inches(np.array([label[0] for label in self._labels]))
        if (geometry := np.vstack([size, anchors]).round(3).tolist()) != self._placed_for:
            self._place(anchors, size)
            self._placed_for = geometry
        self._leaders.set_figure(self._ax.figure)
        self._leaders.draw(renderer)

    def _pixels(self, points: np.ndarray) -> np.ndarray:
        if points.shape[1] == 3:
            points = np.column_stack(proj3d.proj_transform(*points.T, self._ax.get_proj())[:2])
        return self._ax.transData.transform(points)

    def _inches(self, points: np.ndarray) -> np.ndarray:
        return (self._pixels(points) - self._ax.bbox.min) / self._ax.figure.dpi

    def _place(self, anchors: np.ndarray, size: np.ndarray) -> None:
        dots = self._inches(self._obstacles)
        taken, leaders = self._tick_boxes(), []  # each box is a centre and half its extent
        for anchor, (_, text, half, must_show) in zip(anchors, self._labels, strict=True):
            gaps = np.repeat(FAR if must_show else NEAR, len(DIRECTIONS))
            directions = np.resize(DIRECTIONS, (len(gaps), 2))
            ends = anchor + gaps[:, np.newaxis] * directions
            centres = ends + half * directions / np.abs(directions).max(axis=1, keepdims=True)
            is_free = ((centres >= half) & (centres <= size - half)).all(axis=1)
            is_free &= ~_covers(centres, taken[:, :2], half + taken[:, 2:]).any(axis=1)
            hidden = _covers(centres, dots, half + 0.02).sum(axis=1)
            if not must_show:
                is_free &= hidden == 0
            text.set_visible(bool(is_free.any()))
            if is_free.any():
                best = np.where(is_free, gaps + 0.05 * hidden.clip(max=5), np.inf).argmin()
                text.set_position(tuple(centres[best] / size))
                taken = np.vstack([taken, [*centres[best], *half]])
                if gaps[best] > NEAR[0]:
                    leaders.append([anchor / size, ends[best] / size])
        self._leaders.set_segments(leaders)

    def _tick_boxes(self) -> np.ndarray:
        """In 3-D the labels of the axes stand inside the axes' own box, and are in the way."""
        ax = self._ax
        if ax.name != "3d":
            return np.empty((0, 4))
        axes = (ax.xaxis, ax.yaxis, ax.zaxis)
        texts = [axis.label for axis in axes]
        texts += [tick.label1 for axis in axes for tick in axis.majorTicks]
        boxes = [text.get_window_extent() for text in texts]
        pixels = [[*(box.min + box.size / 2 - ax.bbox.min), *box.size / 2] for box in boxes]
        return np.array(pixels) / ax.figure.dpi


def _covers(centres: np.ndarray, others: np.ndarray, reach: np.ndarray) -> np.ndarray:
    """For each centre and each other point, whether they are within reach in both directions."""
    return (np.abs(centres[:, np.newaxis] - others) < reach).all(axis=2)

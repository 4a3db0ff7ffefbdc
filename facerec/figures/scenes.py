"""3-D views that the reader can rotate, as the plain dictionaries that plotly.js draws."""

from collections.abc import Sequence
from html import escape
from typing import Any

import numpy as np

from facerec.data.labels import distinct
from facerec.figures.maps import MAX_GROUPS, group_look
from facerec.figures.style import BLUE
from facerec.text import printable
from facerec.translation import tr, with_local_signs

Trace = dict[str, Any]
SYMBOLS = ("circle", "diamond", "square", "cross", "circle-open", "square-open", "diamond-open")


def _text(text: object) -> str:
    return escape(printable(text), quote=False)  # plotly reads tags in any text


def _at(points: np.ndarray, name: str, **rest: Any) -> Trace:
    # Five digits are more than a screen shows, and keep the page small.
    xyz = ([float(f"{value:.5g}") for value in axis] for axis in points.T)
    return {"type": "scatter3d", "name": _text(name), **dict(zip("xyz", xyz, strict=True)), **rest}


def dots(
    points: np.ndarray, name: str, colour: Any = BLUE, size: float = 2.5, **look: Any
) -> Trace:
    return _at(points, name, mode="markers", marker={"size": size, "color": colour, **look})


def line(points: np.ndarray, name: str, colour: str) -> Trace:
    return _at(points, name, mode="lines", line={"color": colour, "width": 6})


def quadrilateral(corners: np.ndarray, name: str, colour: str) -> Trace:
    triangles = {"i": [0, 0], "j": [1, 2], "k": [2, 3]}
    return _at(
        corners, name, type="mesh3d", color=colour, opacity=0.25, showlegend=True, **triangles
    )


def cloud(
    points: np.ndarray,
    labels: np.ndarray | None = None,
    values: np.ndarray | None = None,
    names: Sequence[str] | None = None,
    key: str = "",
) -> list[Trace]:
    """Points (N × 3) in the colours that `score_map` gives them. Each shows its name on hover."""

    def some(rows: np.ndarray, *look: Any, **more: Any) -> Trace:
        trace = dots(points[rows], *look, **more)
        if names is not None:
            trace |= {"hovertext": [_text(names[row]) for row in np.flatnonzero(rows).tolist()]}
            trace |= {"hoverinfo": "text+name"}
        return trace

    if values is not None:
        known = np.isfinite(values)
        look: Trace = {"colorscale": "Viridis", "showscale": True}
        title = {"text": _text(key), "side": "top"}
        look["colorbar"] = {"title": title, "orientation": "h", "thickness": 10, "len": 0.7}
        traces = [some(known, "", values[known].tolist(), **look)]
        traces.append(some(~known, tr("no value"), "lightgrey"))
        return [trace | {"showlegend": False} for trace in traces]
    if labels is None or len(groups := distinct(labels)) > MAX_GROUPS:
        return [some(np.ones(len(points), bool), "")]
    looks = map(group_look, range(len(groups)))
    return [
        some(labels == group, group, colour, symbol=SYMBOLS[marker % len(SYMBOLS)])
        for group, (colour, marker) in zip(groups, looks, strict=True)
    ]


def scene(traces: list[Trace], axis_names: Sequence[str], to_scale: bool = False) -> dict[str, Any]:
    view: dict[str, Any] = {
        f"{axis}axis": {"title": {"text": _text(name)}, "nticks": 5}
        for axis, name in zip("xyz", axis_names, strict=True)
    }
    view["aspectmode"] = "data" if to_scale else "cube"
    # From any nearer, the labels of the lowest axis fall outside the view.
    view["camera"] = {"eye": {"x": 1.25, "y": -2.1, "z": 0.9}, "center": {"z": -0.15}}
    layout: dict[str, Any] = {
        "scene": view,
        "margin": dict.fromkeys("lrtb", 0),
        "legend": {"orientation": "h", "itemsizing": "constant"},
    }
    if (signs := with_local_signs(".,")) != ".,":
        layout["separators"] = signs
    config = {"displayModeBar": False, "responsive": True, "scrollZoom": False}
    return {"data": traces, "layout": layout, "config": config}

"""Results as one HTML page that needs no other file and no network."""

import base64
import gzip
import io
from collections.abc import Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from matplotlib import mathtext
from matplotlib.figure import Figure
from matplotlib.font_manager import FontProperties
from matplotlib.image import AxesImage
from matplotlib.offsetbox import AnnotationBbox
from PIL import Image

from facerec.figures.canvas import encoded
from facerec.figures.point_names import PointNames
from facerec.figures.style import COLUMN_WIDTH, styled
from facerec.report.findings import Findings, Plot
from facerec.report.records import templates
from facerec.report.text import excerpt
from facerec.text import printable

MOST_TOOLTIPS = 5000
FORMULA_DPI = 240  # sharp on a phone and on paper


class FigureView(NamedTuple):
    """A figure as the page shows it."""

    webp: bytes
    inches: float
    tooltips: list[tuple[float, float, str]]  # a name, at percentages from the top left


def figure_views(plot: Plot, png: bytes, for_phones: bool = False) -> list[FigureView]:
    """The figure and, if its text would be tiny on a phone, a second one as narrow as a phone."""
    views = [_view(plot.figure, png)]
    if for_phones and views[0].inches > 1.15 * COLUMN_WIDTH:
        narrow = plot.drawn(width=COLUMN_WIDTH, font_size=8)
        views.append(_view(narrow, encoded(narrow, "png")))
    return views


def _view(figure: Figure, png: bytes) -> FigureView:
    artists = [artist for ax in figure.axes for artist in (*ax.artists, *ax.images)]
    tooltips = [
        (round(100 * x, 2), round(100 - 100 * y, 2), str(name))
        for named in artists
        if isinstance(named, PointNames)
        and named.names is not None
        and len(named.names) <= MOST_TOOLTIPS
        for (x, y), name in zip(named.on_figure().tolist(), named.names, strict=True)
    ]
    has_photos = any(isinstance(artist, AxesImage | AnnotationBbox) for artist in artists)
    # A lossy file would wash out the colours of small dots and thin lines.
    webp = _webp(Image.open(io.BytesIO(png)), lossless=not has_photos)
    return FigureView(webp, figure.get_figwidth(), tooltips)


def section_html(
    result: Findings, views: Mapping[Plot, list[FigureView]], in_notebook: bool = False
) -> str:
    return _template("result.html").render(result=result, views=views, in_notebook=in_notebook)


def page(title: str, about: Mapping[str, Any], sections: Mapping[str, str], has_scene: bool) -> str:
    """`about` is the content of results.json, and `sections` holds each result's HTML."""
    warnings = [text for record in about["results"].values() for text in record["warnings"]]
    return _template("page.html").render(
        title=title,
        about=about,
        sections=sections,
        warnings=list(dict.fromkeys(warnings)),
        has_scene=has_scene,
    )


def fragment(result: Findings) -> str:
    """One result, to stand inside a notebook."""
    plots = (block for block in result.blocks if isinstance(block, Plot) and block.on_page)
    views = {plot: figure_views(plot, encoded(plot.figure, "png")) for plot in plots}
    section = section_html(result, views, in_notebook=True)
    return _template("fragment.html").render(result=result, section=section)


@cache
def _template(name: str) -> Any:
    filters: dict[str, Any] = {"data_uri": _data_uri, "typeset": _typeset, "excerpt": excerpt}
    filters["webp"] = lambda image: _webp(Image.fromarray(image))
    environment = templates(
        filters, autoescape=True, finalize=_printable, trim_blocks=True, lstrip_blocks=True
    )
    environment.globals["packed_plotly"] = _packed_plotly
    return environment.get_template(name)


def _printable(value: Any) -> Any:
    """Applied to whatever a template prints. Text that is marked as safe HTML stays so."""
    if not isinstance(value, str):
        return value
    shown = printable(value, keep="\t\n\r")
    return value if shown == value else type(value)(shown)


def _data_uri(webp: bytes) -> str:
    return f"data:image/webp;base64,{base64.b64encode(webp).decode()}"


def _webp(image: Image.Image, lossless: bool = False) -> bytes:
    """A fraction of the size of a PNG file, which keeps the page small enough for an email."""
    content, image = io.BytesIO(), image.convert("RGB")
    if lossless:  # a drawing needs few colours
        image = image.quantize(method=Image.Quantize.FASTOCTREE)
    image.save(content, "WEBP", lossless=lossless, quality=20 if lossless else 72, method=2)
    return content.getvalue()


@cache
def _packed_plotly() -> str:
    """plotly.js has nearly 5 MB, so the page holds it compressed."""
    from plotly.offline import get_plotlyjs

    return base64.b64encode(gzip.compress(get_plotlyjs().encode(), 6, mtime=0)).decode()


@styled()
def _typeset(tex: str) -> tuple[bytes, int]:
    """A picture of the formula, and its width in the page's pixels."""
    font = FontProperties(size=15)
    ink = np.asarray(mathtext.MathTextParser("agg").parse(f"${tex}$", FORMULA_DPI, font).image)
    return _webp(Image.fromarray(255 - ink), lossless=True), ink.shape[1] * 96 // FORMULA_DPI

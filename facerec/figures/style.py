"""The one style of all our figures: their colours, their width and their font.

Sizes of figures are in inches, and sizes of text in points.
"""

import re
import warnings
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

import matplotlib
import numpy as np
from matplotlib import rcParams, rcParamsDefault
from matplotlib.colors import LinearSegmentedColormap

from facerec.errors import FacerecError
from facerec.figures.text import DEFAULT_FONT, POINTS_PER_INCH, installed_font

# Okabe and Ito's colours and three of Paul Tol's, which stay apart for colour-blind readers.
BLUE, VERMILION, GREEN, ORANGE = "#0072B2", "#D55E00", "#009E73", "#E69F00"
PURPLE, SKY, BLACK, GREY = "#CC79A7", "#56B4E9", "#111111", "#6E6E6E"
WINE = "#882255"
PALETTE = (BLUE, VERMILION, GREEN, ORANGE, PURPLE, SKY, BLACK, WINE, "#999933", "#332288")
SEQUENTIAL = "viridis"
CYCLIC = LinearSegmentedColormap.from_list("cyclic", [BLUE, GREEN, ORANGE, VERMILION, PURPLE, BLUE])
# In grey print, colours alone do not tell curves or groups apart.
DASHES: tuple[Any, ...] = ("-", (0, (4, 1.2)), (0, (1, 1)), "-.", (0, (4, 1, 1, 1, 1, 1)))
MARKERS = "o^sDvPX*<>"

Style = Mapping[Any, Any]  # matplotlib's settings

# Each of these gives way if the user has changed that setting.
PREFERRED: Style = {
    "axes.prop_cycle": f"cycler(color={list(PALETTE)})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": "medium",
    "axes.titley": 1,  # or each drawing would measure all the ticks to place the title
    "axes.axisbelow": True,
    "figure.constrained_layout.use": True,
    "grid.color": "#E6E6E6",
    "legend.frameon": False,
    "lines.linewidth": 1.5,
    "lines.markersize": 4,
    "mathtext.fontset": "cm",
    "text.hinting": "no_hinting",  # so that text is as wide in a PNG file as in a PDF
}
REQUIRED: Style = {
    "pdf.fonttype": 42,  # TrueType
    "savefig.bbox": "standard",  # "tight" would change the width
    "svg.hashsalt": "facerec",  # equal figures are equal files
    "text.usetex": False,  # TeX would read a user's names as commands
}
TEXT_SIZES = (
    "axes.labelsize",
    "axes.titlesize",
    "legend.fontsize",
    "xtick.labelsize",
    "ytick.labelsize",
)
LEAST_LETTERS = 14  # a figure is at least this many times as wide as its text is tall
UNITS = {"cm": 1 / 2.54, "mm": 1 / 25.4, "in": 1, "pt": 1 / POINTS_PER_INCH}
CM = UNITS["cm"]
PAGE_WIDTH, COLUMN_WIDTH = 16 * CM, 8.5 * CM  # the text of an A4 page, and one of two columns
MAX_HEIGHT = 20 * CM  # leaves room for a caption on A4 and on US letter paper
NARROWEST, WIDEST = 5 * CM, 100 * CM
SMALLEST_FONT, LARGEST_FONT = 4, 40

_is_styled = ContextVar("is_styled", default=False)


@contextmanager
def styled(
    width: str | float | None = None, font_size: float | None = None, font: str | None = None
) -> Iterator[None]:
    """Give the report's style to the figures that are made or saved inside a `with` block.

    Matplotlib settings that you have changed yourself are kept. Inside another such block,
    whatever you leave out stays as the outer block set it.

    Parameters
    ----------
    width : str or float, optional
        The width of each figure, such as "8.5cm", "3.3in" or "240pt". A number is in inches.
        The default is 16 cm.
    font_size : float, optional
        The size of the text in points. The default is 9, or 8 in figures narrower than 12 cm.
    font : str, optional
        The name of an installed font, or "serif". The default is DejaVu Sans.

    Examples
    --------
    >>> from facerec import figures
    >>> with figures.styled(width="3.3in", font_size=8):
    ...     ax = figures.scree([9.0, 3.0, 0.5])
    >>> float(ax.figure.get_figwidth()), ax.xaxis.label.get_fontsize()
    (3.3, 8.0)
    """
    settings: dict[Any, Any] = {}
    inches = rcParams["figure.figsize"][0] if width is None else width_in_inches(width)
    if not is_styled():
        if width is None and _is_default("figure.figsize"):
            inches = PAGE_WIDTH
        preferred = {**PREFERRED, "font.size": 9 if inches >= 12 * CM else 8}
        settings = {key: value for key, value in preferred.items() if _is_default(key)}
        settings |= REQUIRED
    if inches != rcParams["figure.figsize"][0]:
        settings["figure.figsize"] = (inches, min(0.7 * inches, MAX_HEIGHT))
    if font_size is not None:
        if not SMALLEST_FONT <= font_size <= LARGEST_FONT:
            raise FacerecError(
                f"the font size is {font_size:g}; give {SMALLEST_FONT} to {LARGEST_FONT} points"
            )
        settings["font.size"] = font_size
        settings |= dict.fromkeys(TEXT_SIZES, "medium")
        if inches * POINTS_PER_INCH < LEAST_LETTERS * font_size:
            raise FacerecError(
                f"text of {font_size:g} points does not fit a figure {inches / CM:.3g} cm "
                "wide; give a larger width or a smaller font size"
            )
    if font is not None:
        settings["font.family"] = [installed_font(font), DEFAULT_FONT]
    with using(settings):
        yield


@contextmanager
def using(style: Style) -> Iterator[None]:
    token = _is_styled.set(True)
    try:
        with matplotlib.rc_context(dict(style)), warnings.catch_warnings():
            # Matplotlib warns of each missing letter at each drawing; `supply_fonts` says it once.
            warnings.filterwarnings("ignore", "Glyph .* missing from")
            yield
    finally:
        _is_styled.reset(token)


def is_styled() -> bool:
    """Whether this code runs inside `styled` or `using`."""
    return _is_styled.get()


def current_style() -> Style:
    """The settings in force, so that `using` can bring them back later."""
    return {key: rcParams[key] for key in rcParams if key not in ("backend", "interactive")}


def figure_width() -> float:
    """The width of a new figure, in inches."""
    return rcParams["figure.figsize"][0]


def _is_default(key: Any) -> bool:
    return rcParams[key] == rcParamsDefault[key]


def width_in_inches(width: str | float) -> float:
    """Read a width such as "8.5cm". A number that is not text is in inches, as in matplotlib."""
    if isinstance(width, str):
        parts = re.fullmatch(rf"\s*(\d*[.,]?\d+)\s*({'|'.join(UNITS)})\s*", width.lower())
        if not parts:
            raise FacerecError(
                f"the width is {width!r}; give a number and a unit, such as 8.5cm, 3.3in or 240pt"
            )
        inches = float(parts[1].replace(",", ".")) * UNITS[parts[2]]
    else:
        inches = float(width)
    if not NARROWEST - 1e-9 <= inches <= WIDEST + 1e-9:
        raise FacerecError(
            f"the width is {inches / CM:.3g} cm; give {NARROWEST / CM:g} cm to {WIDEST / CM:g} cm"
        )
    return inches


def size_of(ax: Any) -> np.ndarray:
    """The width and the height of a figure or an axes, in inches."""
    return np.asarray(ax.bbox.size) / ax.figure.dpi

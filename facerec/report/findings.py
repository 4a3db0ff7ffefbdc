"""What an exercise or a workflow finds: text, formulas, tables, figures and checks, in order."""

from __future__ import annotations

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any

import numpy as np

from facerec.translation import current_language, in_language, tr

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure
    from pandas import DataFrame

    from facerec.recognition.recognizer import Recognizer


@dataclass(frozen=True)
class Heading:
    text: str


@dataclass(frozen=True)
class Text:
    text: str


@dataclass(frozen=True)
class Code:
    source: str  # Python, in ASCII


@dataclass(frozen=True)
class Formula:
    tex: str  # LaTeX that matplotlib's mathtext reads too
    spoken: str


@dataclass(frozen=True, eq=False)
class ResultTable:
    name: str
    caption: str
    columns: Mapping[str, Any]
    formats: Mapping[str, str]  # a column's format specification, such as ".1%"
    shown: int  # rows on the page; the CSV file has them all
    csv_only: bool = False  # for numbers that no seed fixes, which must not be handed in


class Plot:
    """A figure that is drawn when it is needed, and can be drawn again for another width."""

    def __init__(
        self, name: str, draw: Callable[[], Figure | Axes], caption: str, alt: str, on_page: bool
    ) -> None:
        from facerec.figures.style import current_style, styled

        self.name, self.caption, self.alt, self.on_page = name, caption, alt, on_page
        self._draw, self._language = draw, current_language()
        self._figure: Figure | None = None
        with styled():
            self._style = current_style()

    @property
    def figure(self) -> Figure:
        """In the style of the `styled` block that is open now, or else of the last one."""
        from facerec.figures.style import current_style, is_styled

        if is_styled() and (style := current_style()) != self._style:
            self._style, self._figure = style, None
        self._figure = self._figure or self.drawn()
        return self._figure

    def drawn(self, **changes: Any) -> Figure:
        """A new drawing, in its style with some arguments of `styled` changed."""
        from facerec.figures.style import styled, using

        with using(self._style), styled(**changes), in_language(self._language):
            figure: Any = self._draw().figure  # a Figure's figure is itself
        return figure


@dataclass(frozen=True, eq=False)
class ImageRow:
    """A few images that belong together, each with its caption."""

    images: Sequence[np.ndarray]  # each (H, W) uint8
    captions: Sequence[str]
    right: bool | None = None  # whether the answer that they show is right, if that is known


@dataclass(frozen=True, eq=False)
class ImageRows:
    """More images than a figure holds. LaTeX leaves them out, so a figure of a few goes along."""

    rows: Sequence[ImageRow]
    caption: str


@dataclass(frozen=True, eq=False)
class Slider:
    """One picture for each ℓ, of which the reader picks one."""

    frames: Mapping[int, np.ndarray]  # (H, W) uint8
    caption: str


@dataclass(frozen=True, eq=False)
class Scene:
    """A 3-D view that the reader can rotate. Print leaves it out, so a still goes with it."""

    scene: Mapping[str, Any]
    caption: str
    alt: str


@dataclass(frozen=True)
class Check:
    """A claim, what was measured for it, and whether that bears it out."""

    claim: str
    measured: str
    holds: bool
    threshold: str = ""  # a sentence that says what it takes to hold


Block = Heading | Text | Code | Formula | ResultTable | Plot | ImageRows | Slider | Scene


@dataclass(eq=False, repr=False)
class Findings:
    """The content of a `Result`. The renderers read it, and it knows nothing of them."""

    name: str
    title: str
    question: str
    headline: str = ""
    numbers: dict[str, Any] = field(default_factory=dict)
    checks: list[Check] = field(default_factory=list)
    reading: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    settings: dict[str, Any] = field(default_factory=dict)
    data_names: list[str] | None = None  # the data that it uses, if not that in its settings
    models: dict[str, Recognizer] = field(default_factory=dict)
    blocks: list[Block] = field(default_factory=list)
    is_draft: bool = False  # its figures are then drawn neither for print nor for phones
    language: str = field(default_factory=current_language)

    def __repr__(self) -> str:
        return f"<Result {self.name}: {self.headline}>"

    @property
    def tables(self) -> dict[str, DataFrame]:
        from pandas import DataFrame

        return {b.name: DataFrame(b.columns) for b in self.blocks if isinstance(b, ResultTable)}

    @property
    def figures(self) -> dict[str, Figure]:
        return {block.name: block.figure for block in self.blocks if isinstance(block, Plot)}

    def add_heading(self, text: str) -> None:
        self.blocks.append(Heading(text))

    def add_text(self, text: str) -> None:
        self.blocks.append(Text(text))

    def explain(self, message: str, /, **fields: Any) -> None:
        """Add a paragraph, which is translated and filled in as by `tr`."""
        self.add_text(tr(message, **fields))

    def interpret(self, message: str, /, **fields: Any) -> None:
        """As `explain`, for the reading at the end, which says what to look at and why."""
        self.reading.append(tr(message, **fields))

    def add_code(self, source: str) -> None:
        self.blocks.append(Code(source))

    def add_formula(self, tex: str, spoken: str) -> None:
        self.blocks.append(Formula(tex, spoken))

    def add_table(
        self,
        name: str,
        caption: str,
        columns: Mapping[str, Any],
        formats: Mapping[str, str] | str = "",
        shown: int = 25,
        csv_only: bool = False,
    ) -> None:
        """`formats` holds a format for each column, or is one format for all the floats."""
        if isinstance(formats, str):
            floats = (key for key, cells in columns.items() if np.asarray(cells).dtype.kind == "f")
            formats = dict.fromkeys(floats, formats)
        self.blocks.append(
            ResultTable(name, caption, columns, formats, 0 if csv_only else shown, csv_only)
        )

    def add_figure(
        self,
        name: str,
        draw: Callable[[], Figure | Axes] | Figure | Axes,
        caption: str,
        alt: str,
        on_page: bool = True,
    ) -> None:
        """`draw` is called once the width is known. A finished figure keeps its own width."""
        self.blocks.append(
            Plot(name, draw if callable(draw) else lambda: draw, caption, alt, on_page)
        )

    def add_image_rows(self, rows: Sequence[ImageRow], caption: str) -> None:
        self.blocks.append(ImageRows(rows, caption))

    def add_slider(self, frames: Mapping[int, np.ndarray], caption: str) -> None:
        self.blocks.append(Slider(frames, caption))

    def add_scene(self, scene: Mapping[str, Any], caption: str, alt: str) -> None:
        self.blocks.append(Scene(scene, caption, alt))

    def add_check(
        self, claim: str, measured: str, holds: bool | np.bool_, threshold: str = ""
    ) -> None:
        self.checks.append(Check(claim, measured, bool(holds), threshold))

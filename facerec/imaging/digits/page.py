"""A page's figures, and the finder that takes one of them as a picture's digit.

Saved models depend on what this finder cuts out, and so on the constants in the modules that it
uses: paper.py, rules.py, marks.py and layout.py.
"""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from PIL import Image
from scipy import ndimage

from facerec.imaging.digits.framing import conventional, framed, with_usual_pen
from facerec.imaging.digits.layout import BODY, Layout, laid_out, upright
from facerec.imaging.digits.marks import SHORTEST, Mark, find_marks, joined
from facerec.imaging.digits.paper import Paper
from facerec.imaging.digits.polarity import has_dark_ink
from facerec.imaging.geometry import Box, Size, View

WIDEST = 1.9  # of a digit, in heights
CELL_HEIGHTS = range(12, 49)  # in pixels; a flat picture as low as this is read as one line
FEWEST_FIGURES, JUDGED_FIGURES = 6, 9  # from which, and by which, a page is told from a scene


@dataclass(frozen=True, eq=False)
class Page:
    pixels: np.ndarray  # at the working size, in which the marks are placed
    marks: list[Mark]
    original: Size
    turns: int = 0  # quarter turns anticlockwise, from the original
    is_cell: bool = False  # too coarse to be cut into marks

    @classmethod
    def of(cls, image: Image.Image, original: Size, for_reading: bool = False) -> "Page":
        if min(image.size) < 3:
            return cls(np.asarray(image), [], original)
        paper = Paper.of(image)
        return cls(paper.pixels, find_marks(paper, for_reading), original)

    @classmethod
    def to_read(cls, image: Image.Image, original: Size, turns: int = 0) -> "Page":
        if image.height in CELL_HEIGHTS and image.width > image.height:
            pixels = np.asarray(image, np.float32)
            return cls(pixels if has_dark_ink(pixels) else 255 - pixels, [], original, is_cell=True)
        image = image.rotate(90 * turns, expand=True) if turns else image
        return replace(cls.of(image, original, for_reading=True), turns=turns)

    def turned(self, turns: int) -> "Page":
        """The same marks, turned anticlockwise by so many quarters."""
        page = self
        for _ in range(turns):
            width = page.pixels.shape[1]
            marks = [Mark(np.rot90(m.ink), width - m.right, m.top) for m in page.marks]
            page = Page(np.rot90(page.pixels), marks, page.original, page.turns + 1)
        return page

    @cached_property
    def layout(self) -> Layout:
        return laid_out(self.marks)

    @cached_property
    def is_scene(self) -> bool:
        """True for a portrait or a texture, and False for writing on paper."""
        figures = self.main_figures()
        if len(figures) < FEWEST_FIGURES:
            return bool(figures) and not self.is_on_paper(joined(figures))
        # Rules and shadows make a whole page lively, but not the ground close to each digit.
        return bool(np.mean([self.is_on_paper(figure) for figure in self._some_figures()]) < 0.7)

    @property
    def is_rough(self) -> bool:
        """True for gravel or cloth, but also for faint writing in a grainy photo."""
        return bool(np.median([*map(self._roughness_round, self._some_figures())] or 0) > 0.4)

    def _some_figures(self) -> list[Mark]:
        figures = self.main_figures()
        return figures[:: len(figures) // JUDGED_FIGURES + 1]

    def _roughness_round(self, mark: Mark) -> float:
        """The spread of the lighter half of the pixels near a mark, as a share of its depth."""
        reach, own = mark.length // 2, self.pixels[mark.top : mark.bottom, mark.left : mark.right]
        top, left = max(0, mark.top - reach), max(0, mark.left - reach)
        near = self.pixels[top : mark.bottom + reach, left : mark.right + reach]
        low, ground, high = np.quantile(near, [0.45, 0.6, 0.9])
        return float((high - low) / max(1, ground - np.median(own[mark.ink > 0.5])))

    @property
    def shows_several(self) -> bool:
        """Whether the picture holds more than one digit. Nothing else decides that."""
        if not (figures := self.main_figures()) or self.is_scene:
            return False
        return len(figures) > 1 or figures[0].width > WIDEST * figures[0].height

    def box(self, mark: Mark) -> Box:
        """In the pixels of the original."""
        height, width = self.pixels.shape
        left, top, right, bottom = mark.left, mark.top, mark.right, mark.bottom
        for _ in range(self.turns):
            left, top, right, bottom = height - bottom, left, height - top, right
            height, width = width, height
        across, down = self.original[0] / width, self.original[1] / height
        return round(left * across), round(top * down), round(right * across), round(bottom * down)

    def view(self, mark: Mark, size: Size) -> View:
        """The mark as MNIST would frame it, with its box."""
        figure = with_usual_pen(upright(mark, self.layout.slope))
        return View(framed(figure, size), self.box(mark))

    def is_on_paper(self, mark: Mark) -> bool:
        """False where the ground between the strokes is as lively as they are, as in a portrait."""
        pixels = self.pixels[mark.top : mark.bottom, mark.left : mark.right]
        is_ground = ~ndimage.maximum_filter(mark.ink > 0, 5)
        if is_ground.mean() < 0.1:
            return True
        ground = pixels[is_ground]
        contrast = np.median(ground) - np.median(pixels[mark.ink > 0.5])
        slopes = ndimage.gaussian_gradient_magnitude(pixels, max(1, mark.length / 40))[is_ground]
        is_uneven = np.ptp(np.quantile(ground, [0.2, 0.8])) > 0.3 * contrast
        return not (is_uneven and np.median(slopes) * mark.length > 2 * contrast)

    def main_figures(self) -> list[Mark]:
        """Without those that are much smaller than the heaviest."""
        figures = [mark for line in self.layout.lines for mark in line]
        heaviest = max(figures, key=lambda mark: mark.trace * mark.pen, default=None)
        return [mark for mark in figures if heaviest and mark.height >= BODY * heaviest.height]


def views(image: Image.Image, size: Size, original: Size) -> list[View]:
    if (pixels := conventional(image, size)) is not None:
        return [View(pixels)]
    page = Page.of(image, original)
    if not (figures := page.main_figures()):
        return []
    # Where the picture is known to show one digit, as in training, the figures are its pieces.
    pixels = page.view(joined(figures), size).pixels
    is_coarse = len(page.marks) >= FEWEST_FIGURES or figures[0].height < 2 * SHORTEST
    return [View(pixels, None, page.shows_several, page.is_scene, is_coarse)]

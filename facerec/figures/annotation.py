"""A photo with a box and a name on each face or digit."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.axes import Axes
from PIL import Image, ImageDraw, ImageFont

from facerec.figures.canvas import blank, room_in, set_height
from facerec.figures.style import BLUE, VERMILION
from facerec.figures.text import DEFAULT_FONT, families_for, font_file
from facerec.imaging.geometry import Box
from facerec.text import printable

SMALLEST_TEXT = 11  # pixels


class NamedBox(NamedTuple):
    box: Box
    name: str
    is_unsure: bool = False

    @property
    def colour(self) -> str:
        return VERMILION if self.is_unsure else BLUE


def annotated(image: Image.Image, boxes: Sequence[NamedBox]) -> Image.Image:
    """An RGB copy of `image`, with lines and text in proportion to the boxes."""
    picture = image.convert("RGB")
    draw = ImageDraw.Draw(picture)
    for named in boxes:
        left, top, right, bottom = named.box
        line = max(1, min((bottom - top) // 30, max(2, max(picture.size) // 300)))
        # The line lies outside the box, so that it covers no ink, but inside the picture.
        start = max(0, left - line), max(0, top - line)
        stop = min(picture.width, right + line) - 1, min(picture.height, bottom + line) - 1
        draw.rectangle((*start, *stop), outline=named.colour, width=line)
    tags: list[Box] = []
    for named in boxes:  # afterwards, so that no box crosses a name
        _write_name(draw, picture.size, named, tags)
    return picture


def photo_figure(picture: Image.Image) -> Axes:
    """The picture in colour, across the figure's width."""
    ax = blank()
    set_height(ax, room_in(ax)[0] * picture.height / picture.width)
    ax.imshow(picture)
    ax.set_axis_off()
    return ax


def _write_name(
    draw: ImageDraw.ImageDraw, size: tuple[int, int], named: NamedBox, tags: list[Box]
) -> None:
    """Write under the box, or as near as the picture's edges and the earlier `tags` allow."""
    if not (name := printable(" ".join(named.name.split()))):
        return
    left, top, right, bottom = named.box
    largest = max(SMALLEST_TEXT, min(max(size) // 36, int(0.35 * (bottom - top))))
    # A long name shrinks towards its box's size, to keep off its neighbours.
    room = 1.3 * max(right - left, bottom - top)
    fitting = largest * room / max(1, _font(name, largest).getlength(name))
    height = int(max(SMALLEST_TEXT, largest // 2, min(largest, fitting)))
    font, margin = _font(name, height), height // 6
    while len(name) > 2 and font.getlength(name) + 2 * margin > size[0]:
        name = name[: min(len(name) - 2, size[0])] + "…"
    wide, tall = font.getlength(name) + 2 * margin, height + 2 * margin
    x, y = max(0, min(left, size[0] - wide)), max(0, min(bottom, size[1] - tall))
    near = [tag for tag in tags if tag[0] < x + wide and x < tag[2]]
    rows = [
        row for row in (y, y + tall + 1, top - tall, y - tall - 1) if 0 <= row <= size[1] - tall
    ]
    y = next((row for row in rows if not any(t[1] < row + tall and row < t[3] for t in near)), y)
    tags.append((int(x), y, int(x + wide), y + tall))
    draw.rectangle((x, y, x + wide, y + tall), fill=named.colour)
    draw.text((x + margin, y + tall / 2), name, "white", font, anchor="lm")


def _font(name: str, height: int) -> ImageFont.FreeTypeFont:
    """Pillow writes in one font. A font for another script also has the Latin letters."""
    return ImageFont.truetype(font_file(families_for(name, [DEFAULT_FONT])[-1]), height)

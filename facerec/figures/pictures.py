"""Images laid out in rows and columns, all inside one Axes whose unit is the inch."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.image import AxesImage
from matplotlib.patches import Rectangle

from facerec.figures.canvas import axes, is_own, room_in, set_height
from facerec.figures.inputs import check_length, image_list, is_model, learned, numbers
from facerec.figures.style import BLUE, VERMILION
from facerec.figures.text import (
    line_height,
    literal,
    small_size,
    supply_fonts,
    text_width,
    widest_word,
    wrapped,
)
from facerec.translation import tr, translated

Images = Sequence[np.ndarray] | np.ndarray

SHOWN = 13  # of a model's components; with the mean they fill two rows

# All in inches
GAP = 0.05
LARGEST = 1.2  # a few images do not grow to fill the page
SMALLEST, SMALLEST_IN_A_TABLE = 0.36, 0.17  # below this, images wrap into more rows
LONGEST_WORD = 1.1  # a longer word is broken, and does not widen every column


def _open(ax: Axes, width: float, height: float) -> None:
    """Show `width` by `height` inches, with the origin at the top left."""
    set_height(ax, height)
    spare = (room_in(ax)[0] - width) / 2 if is_own(ax) else 0
    ax.set(xlim=(-spare, width + spare), ylim=(height, 0), aspect="equal", autoscale_on=False)
    ax.set_axis_off()


def _show(ax: Axes, image: np.ndarray, left: float, top: float, width: float, white: float) -> None:
    extent = (left, left + width, top + width * image.shape[0] / image.shape[1], top)
    # With no interpolation, a PDF holds the image's own pixels.
    drawn = AxesImage(ax, cmap="gray", interpolation="none", origin="upper", extent=extent)
    drawn.set(data=image, clim=(0, white), in_layout=False)
    ax.add_image(drawn)


def _write(ax: Axes, x: float, y: float, text: str, **look: Any) -> None:
    ax.text(x, y, text, size=small_size(), in_layout=not is_own(ax), **look)


def _height_of(texts: Iterable[str]) -> float:
    lines = max((text.count("\n") + 1 for text in texts if text), default=0)
    return lines * line_height(small_size())


def _white(images: Images) -> float:
    return 255 if max(float(np.max(image)) for image in images) > 16 else 1


def _columns_that_fit(wanted: int, room: float, least: float) -> int:
    """Divide a row of `wanted` cells into equal shorter rows, if the cells would be too narrow."""
    return math.ceil(wanted / math.ceil(wanted / max(1, int(room / (least + GAP)))))


def image_grid(
    images: Any,
    captions: Sequence[str] | None = None,
    *,
    columns: int = 10,
    wrap: bool = True,
    right: Sequence[bool] | np.ndarray | None = None,
    white: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw images in a grid, each above its caption.

    Parameters
    ----------
    images : Dataset or array of shape (n_images, height, width)
        The grey images. Reshape a design matrix X with `X.reshape(-1, height, width)`.
    captions : sequence of str, optional
        A caption for each image, which may have several lines.
    columns : int
        How many images stand side by side.
    wrap : bool
        Whether a new figure may change the number of columns to suit its width.
    right : array of shape (n_images,), optional
        Whether each image was answered correctly. Its caption then starts with a tick or a cross.
    white : float, optional
        The grey level that is drawn as white. By default it is 255, or 1 if no pixel exceeds 16.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new pyplot figure is opened.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import facerec
    >>> faces = facerec.load_dataset("orl:train", size=(23, 28))
    >>> ax = facerec.figures.image_grid(faces.images[:6], list(faces.labels[:6]), columns=3)
    >>> len(ax.images)
    6
    """
    images = image_list(images)
    check_length("answers", right, len(images), "images")
    ax, size, aspect = axes(ax), small_size(), images[0].shape[0] / images[0].shape[1]
    texts = [""] * len(images) if captions is None or not len(captions) else captions
    texts = ["\n".join(map(literal, translated(text).split("\n"))) for text in texts]
    if right is not None:
        texts = [f"{'✓' if ok else '✗'}\xa0{text}" for ok, text in zip(right, texts, strict=True)]
    (room, tallest), columns = room_in(ax), min(columns, len(images))
    if wrap := wrap and is_own(ax):
        word = min(widest_word(texts, size), LONGEST_WORD)
        columns = _columns_that_fit(columns, room, max(word, SMALLEST / min(1, aspect)))
    while True:
        rows = math.ceil(len(images) / columns)
        lines = [wrapped(text, room / columns - GAP, size) for text in texts]
        below = _height_of(lines) + GAP
        side = min(room / columns - GAP, (tallest / rows - below) / aspect)
        # A grid that is too tall for the page gets more columns.
        if not wrap or side >= min(SMALLEST, room / columns - GAP) or rows == 1:
            break
        columns += 1
    side = float(np.clip(side, GAP, LARGEST / max(1, aspect) if is_own(ax) else None))
    cell = GAP + max(side, *(text_width(text, size) for text in lines))
    _open(ax, columns * cell, rows * (side * aspect + below))

    white = white or _white(images)
    for at, image in enumerate(images):
        row, column = divmod(at, columns)
        middle, top = (column + 0.5) * cell, GAP / 2 + row * (side * aspect + below)
        _show(ax, image, middle - side / 2, top, side, white)
        look: dict[str, Any] = {"ha": "center", "va": "top"}
        if right is not None:
            look["color"] = BLUE if right[at] else VERMILION
            frame = Rectangle((middle - side / 2, top), side, side * aspect, fill=False, lw=1.3)
            ax.add_artist(frame).set(color=look["color"])
        if at < len(lines) and lines[at]:
            _write(ax, middle, top + side * aspect + GAP / 2, lines[at], **look)
    supply_fonts(ax)
    return ax


def image_rows(
    rows: Sequence[Images] | np.ndarray,
    row_titles: Sequence[str] = (),
    column_titles: Sequence[str] = (),
    *,
    white: float | None = None,
    ax: Axes | None = None,
) -> Axes:
    """Draw a table of images, with titles on the left and on top.

    Parameters
    ----------
    rows : array of shape (n_rows, n_columns, height, width)
        The grey images, row by row.
    row_titles, column_titles : sequence of str, optional
        A title for each row, and one for each column.
    white : float, optional
        The grey level that is drawn as white. By default it is 255, or 1 if no pixel exceeds 16.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new pyplot figure is opened.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import facerec
    >>> faces = facerec.load_dataset("orl:train", size=(23, 28))
    >>> photos = faces.images[:4]
    >>> ax = facerec.figures.image_rows([photos, 255 - photos], ["photo", "negative"])
    >>> len(ax.images)
    8
    """
    rows = [image_list(row, may_be_coloured=True) for row in rows]
    ax, size, aspect = axes(ax), small_size(), rows[0][0].shape[0] / rows[0][0].shape[1]
    (room, tallest), count = room_in(ax), max(map(len, rows))
    beside = [wrapped(literal(title), 0.27 * room, size) for title in row_titles]
    margin = max((text_width(title, size) + GAP for title in beside), default=0)
    above, columns = list(map(literal, column_titles)), count
    if is_own(ax):  # a table that is too wide goes on below, in further bands
        least = max(min(widest_word(above, size), LONGEST_WORD), SMALLEST_IN_A_TABLE)
        columns = _columns_that_fit(count, room - margin, least)
    while True:
        bands, widest = math.ceil(count / columns), (room - margin) / columns - GAP
        above = [wrapped(literal(title), widest, size) for title in column_titles]
        heading = _height_of(above) + GAP * (bands > 1)
        least_height = heading + len(rows) * max(SMALLEST_IN_A_TABLE + GAP, _height_of(beside))
        if bands == 1 or bands * least_height <= tallest:
            break
        columns += 1
    side = min(widest, ((tallest / bands - heading) / len(rows) - GAP) / aspect)
    side = float(np.clip(side, GAP, LARGEST / max(1, aspect) if is_own(ax) else None))
    cell = GAP + max([side, *(text_width(title, size) for title in above)])
    pitch = max(side * aspect + GAP, _height_of(beside))
    band_height = heading + len(rows) * pitch
    _open(ax, margin + columns * cell, bands * band_height)

    white = white or _white([image for row in rows for image in row])
    for band in range(bands):
        top, shown = band * band_height + heading, slice(band * columns, (band + 1) * columns)
        centres = margin + (np.arange(columns) + 0.5) * cell
        middles = top + (np.arange(len(rows)) + 0.5) * pitch
        for images, middle in zip(rows, middles, strict=True):
            for image, centre in zip(images[shown], centres, strict=False):
                _show(ax, image, centre - side / 2, middle - side * aspect / 2, side, white)
        for title, middle in zip(beside, middles, strict=False):
            _write(ax, margin - GAP / 2, middle, title, ha="right", va="center")
        for title, centre in zip(above[shown], centres, strict=False):
            _write(ax, centre, top, title, ha="center", va="bottom")
    supply_fonts(ax)
    return ax


def about_grey(patterns: np.ndarray) -> list[np.ndarray]:
    """Each signed pattern in [0, 1], with zero as mid-grey."""
    return [0.5 + pattern / (2 * np.abs(pattern).max() or 1) for pattern in patterns]


def eigenimages(
    components: Any,
    shares: Sequence[float] | np.ndarray | None = None,
    *,
    mean: np.ndarray | None = None,
    shape: tuple[int, int] | None = None,
    columns: int = 7,
    ax: Axes | None = None,
) -> Axes:
    """Draw principal components as images, such as eigenfaces.

    Mid-grey is zero, and light and dark are opposite signs.

    Parameters
    ----------
    components : Recognizer, PCA or array of shape (n_components, height, width)
        The components. Of a fitted model, the mean and the first 13 components are drawn.
    shares : array of shape (n_components,), optional
        Each component's share of the variance, for the captions.
    mean : array of shape (height, width), optional
        The mean image, which is drawn first.
    shape : (int, int), optional
        The height and the width of an image. A PCA, whose components are flat rows, needs it.
    columns : int
        How many images stand side by side.
    ax : matplotlib.axes.Axes, optional
        Where to draw. By default a new pyplot figure is opened.

    Returns
    -------
    matplotlib.axes.Axes
        The axes that were drawn on.

    Examples
    --------
    >>> import facerec
    >>> faces = facerec.load_dataset("orl:train", size=(23, 28))
    >>> pca = facerec.PCA(6).fit(faces.matrix)
    >>> ax = facerec.figures.eigenimages(pca, shape=(28, 23))
    >>> len(ax.images)
    7
    """
    if is_model(model := components):
        is_recognizer = hasattr(type(model), "eigenimages_")
        components = learned(model, "eigenimages_" if is_recognizer else "components_")[:SHOWN]
        mean = learned(model, "mean_image_" if is_recognizer else "mean_")
        shares = learned(model, "explained_variance_ratio_")
    wanted = "components as images, or flat ones together with shape=(height, width)"
    flat = [(None, math.prod(shape))] if shape else []
    components = numbers(components, wanted, (None, None, None), *flat)
    shape = shape or components.shape[1:]
    images = about_grey(components.reshape(-1, *shape))
    captions = [f"PC{at + 1}" for at in range(len(images))]
    if shares is not None:
        captions = [
            tr("{name}: {share:.1%}", name=name, share=share)
            for name, share in zip(captions, shares, strict=False)
        ]
    if mean is not None:
        mean = numbers(mean, "a mean of the images' size", shape, (math.prod(shape),))
        images, captions = [mean.reshape(shape) / _white([mean]), *images], [tr("mean"), *captions]
    return image_grid(images, captions, columns=columns, white=1, ax=ax)

"""The images that a program hands over, in any form, as one source."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from facerec.data.orientation import evident_shape, flattened_shape
from facerec.data.sources import ArraySource, PictureSource, Source
from facerec.errors import FacerecError
from facerec.files import protect
from facerec.imaging.decoding import Picture
from facerec.imaging.geometry import Size, checked_size

Images = ArrayLike | Picture | Iterable[ArrayLike | Picture]

CHANNELS = (1, 3, 4)  # grey, RGB, and RGB with transparency
MOST_STRETCH = 4  # a 2-D array whose aspect is further than this from the model's is no image


def source_of(images: Images, size: Any = None, *, for_model: bool = False) -> Source:
    """`size` is the width and height of images that come as rows of a design matrix.

    With `for_model`, `size` is the model's, and the input may also be a single array (H, W).
    """
    size = None if size is None else checked_size(size)
    if _is_picture(images):
        images = [images]  # type: ignore[list-item]
    elif hasattr(images, "__array__") and (array := np.asarray(images)).dtype.kind in "UO":
        images = array.tolist()  # a column of paths, or of Pillow's images
    if isinstance(images, Iterable) and not hasattr(images, "__array__"):
        items = [_kept(item) for item in images]
        forms = {
            (item.shape, item.dtype) if isinstance(item, np.ndarray) else None for item in items
        }
        are_rows = all(form and len(form[0]) < 2 for form in forms)
        if not items or not (are_rows or (len(forms) == 1 and None not in forms)):
            return _pictures(items, for_model)
        images = _stacked(items)
    array = np.asarray(images)
    if array.size == 0:
        raise FacerecError("there are no images")
    stack = _for_model(array, size) if for_model and size else array
    return ArraySource(as_stack(stack, size), "image {}".format)


def as_stack(images: np.ndarray, size: Size | None = None) -> np.ndarray:
    """(N, H, W) or (N, H, W, channels), from either or from a design matrix."""
    if images.ndim == 2 and (shape := flattened_shape(images, size)):
        return images.reshape(-1, *shape)
    if images.ndim == 3 or (images.ndim == 4 and images.shape[3] in CHANNELS):
        return images
    raise FacerecError(
        f"the images have shape {images.shape}; give (N, height, width), or rows and their size"
    )


def _is_picture(item: object) -> bool:
    return isinstance(item, str | os.PathLike | bytes | bytearray | Image.Image) or hasattr(
        item, "read"
    )


def _kept(item: Any) -> Picture:
    """In a form that can be read again, and from any thread, after a file has been closed."""
    if isinstance(item, str | os.PathLike):
        return Path(item)
    if isinstance(item, Image.Image):
        # Until its pixels are used, an image from `Image.open` is read as its file would be.
        if not (getattr(item, "tile", None) and getattr(item, "fp", None) and item.tell() == 0):
            return _loaded(item)
        item = item.fp  # type: ignore[attr-defined]
    if hasattr(item, "read"):
        if getattr(item, "closed", False):
            raise FacerecError("a file is closed already; give its path, or its bytes")
        if item.seekable():
            item.seek(0)
        item = item.read()
    return bytes(item) if isinstance(item, bytes | bytearray) else _stacked(item)


def _loaded(image: Image.Image) -> Image.Image:
    with suppress(Exception):  # decoding meets the same fault, and reports it for this image alone
        image.load()
    return image


def _stacked(values: Any) -> np.ndarray:
    try:
        return np.asarray(values)
    except ValueError as error:
        raise FacerecError("the rows of pixels differ in length") from error


def _pictures(items: Sequence[Picture], for_model: bool) -> PictureSource:
    for array in (item for item in items if isinstance(item, np.ndarray)):
        if not array.size or array.ndim < 2 or array.shape[2:] not in [(), (1,), (3,), (4,)]:
            raise FacerecError(
                f"an array has shape {array.shape}; give (height, width) for an image"
            )
    source = PictureSource(items, may_be_cut=for_model)
    protect(source.paths)
    return source


def _for_model(array: np.ndarray, size: Size) -> np.ndarray:
    """A model knows its size, so it can tell one image from a design matrix or a stack."""
    width, height = size
    if array.ndim == 3 and array.shape[2] in CHANNELS and array.shape[1:] != (height, width):
        return array[np.newaxis]  # one colour image, and not many that are 3 pixels wide
    if array.ndim != 2 or array.shape[1] == width * height or evident_shape(array):
        return array
    stretch = array.shape[1] * height / (array.shape[0] * width)
    if abs(array.shape[1] - width * height) <= 1 or not 1 / MOST_STRETCH <= stretch <= MOST_STRETCH:
        raise FacerecError(
            f"the array has shape {array.shape}, and the model takes rows of {width * height:,} "
            "pixels; if it is one image, give it in a list"
        )
    return array[np.newaxis]

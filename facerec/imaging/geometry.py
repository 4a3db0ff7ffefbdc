"""Sizes and boxes in pixels: reading them as users write them, and scaling an image to a size."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from numbers import Integral

import numpy as np
from PIL import Image, ImageOps

from facerec.errors import FacerecError
from facerec.limits import MAX_WORKING_PIXELS

Size = tuple[int, int]  # width, height
Box = tuple[int, int, int, int]  # left, top, right, bottom


@dataclass(frozen=True, eq=False)
class View:
    """One face or digit as a model sees it, and where it was found in the picture."""

    pixels: np.ndarray  # (H, W) uint8
    box: Box | None = None
    shows_several: bool = False  # digits, where the picture was to show one
    is_scene: bool = False  # and not writing on paper, where the picture was to show a digit
    is_coarse: bool = False  # at a larger size, the picture might turn out to show several


def fitted(image: Image.Image, size: Size) -> Image.Image:
    """Scale to cover `size` and trim the overhang evenly, so that nothing is distorted."""
    return image if image.size == size else ImageOps.fit(image, size, Image.Resampling.BICUBIC)


def shrunk_to(size: Size, longest: int) -> Size:
    factor = min(1, longest / max(size))
    return max(1, round(size[0] * factor)), max(1, round(size[1] * factor))


def with_area(images: np.ndarray, area: int) -> np.ndarray:
    """As float32, scaled to about this many pixels."""
    _, height, width = images.shape
    factor = math.sqrt(area / height / width)
    size = (max(8, min(256, round(width * factor))), max(8, min(256, round(height * factor))))
    if size == (width, height):
        return images.astype(np.float32)
    scaled = [Image.fromarray(image).convert("F").resize(size) for image in images]
    return np.array(scaled).clip(min=0)


def checked_size(size: str | Sequence[int]) -> Size:
    """From (width, height) or "WxH"."""
    width, height = whole_numbers(size, 2, "size", "WxH, such as 32x32")
    if min(width, height) < 1 or width * height > MAX_WORKING_PIXELS:
        raise FacerecError(f"the size is {width}x{height}; give 1 to {MAX_WORKING_PIXELS:,} pixels")
    return width, height


def checked_crop(crop: str | Sequence[int]) -> Box:
    """From (left, top, right, bottom) or "L,T,R,B"."""
    left, top, right, bottom = whole_numbers(crop, 4, "crop", "LEFT,TOP,RIGHT,BOTTOM in pixels")
    if not (0 <= left < right and 0 <= top < bottom):
        raise FacerecError(f"the crop is {crop!r}; it needs 0 <= left < right, 0 <= top < bottom")
    return left, top, right, bottom


def whole_numbers(given: str | Sequence[int], count: int, what: str, form: str) -> list[int]:
    if isinstance(given, str):
        parts = given.translate(str.maketrans("xX×,;", "     ")).split()
        if len(parts) == count and all(part.isdecimal() for part in parts):
            return [int(part) for part in parts]
    elif np.shape(given) == (count,) and all(isinstance(part, Integral) for part in given):
        return [int(part) for part in given]
    raise FacerecError(f"the {what} is {given!r}; give {form}")

"""From prepared images (N, H, W) to rows of features (N, D), which PCA then reduces."""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from facerec.imaging.normalization import deskewed, evenly_lit
from facerec.parallel import on_all_cores
from facerec.storage.stored_part import StoredPart
from facerec.subspace.blocks import slices


class Features(StoredPart, ABC):
    are_pixels: ClassVar = False  # if they are, a row of features can be drawn as an image

    @abstractmethod
    def __call__(self, images: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def width(self, shape: tuple[int, int]) -> int:
        """D, for images of this shape."""

    def rows(self, images: np.ndarray, description: str | None = None) -> np.ndarray:
        """The features, computed for a few images at a time on all cores."""
        parts = slices(len(images), 64)
        return np.concatenate(on_all_cores(lambda part: self(images[part]), parts, description))

    def grey_levels(self, rows: np.ndarray) -> np.ndarray:
        """Features that are pixels, on the scale from 0 to 255."""
        return rows

    def filter_images(self) -> dict[str, np.ndarray]:
        """The learned filters, as small images in named groups."""
        return {}


@dataclass(frozen=True)
class Pixels(Features):
    lighting: bool = False
    deskew: bool = False

    name: ClassVar = "pixels"
    are_pixels: ClassVar = True

    def __call__(self, images: np.ndarray) -> np.ndarray:
        if self.deskew:
            images = deskewed(images)
        if self.lighting:
            images = evenly_lit(images)
        return images.reshape(len(images), -1)

    def width(self, shape: tuple[int, int]) -> int:
        return math.prod(shape)

    def grey_levels(self, rows: np.ndarray) -> np.ndarray:
        # Evenly lit pixels lie round zero, and few are past ±5.
        return 127.5 + 25 * rows if self.lighting else rows

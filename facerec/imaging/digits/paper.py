"""Take the paper, its light and the desk out of a picture, and leave how dark the writing is."""

from dataclasses import dataclass

import numpy as np
from PIL import Image
from scipy import ndimage

from facerec.imaging.digits.ink import darkness_of, edges_of, enlarged, noise_of, sheet_in
from facerec.imaging.digits.polarity import has_dark_ink

# Longer sides in pixels. A small scan is enlarged, so that a thin pen is a few pixels wide.
LEAST_SIDE, MOST_SIDE = 112, 2100
SKETCH_SIDE = 400  # enough to tell the paper's colour and the pen's width
WINDOWS = (1 / 32, 1 / 16, 1 / 8, 1 / 4, 1 / 2)  # of the longer side
NARROWEST_WINDOW = 15  # pixels; a narrower one would eat the blots in small, bold digits
FAINTEST = 0.06  # of the paper's brightness


@dataclass(frozen=True, eq=False)
class Paper:
    """A picture at its working size, with the writing darker than the ground."""

    pixels: np.ndarray
    window: float  # wider than any stroke
    noise: float  # in grey levels

    @classmethod
    def of(cls, image: Image.Image) -> "Paper":
        if (factor := LEAST_SIDE // max(image.size)) > 1:
            image = image.resize((factor * image.width, factor * image.height))
        image = _reduced(image, MOST_SIDE)
        pixels = np.asarray(image, np.float32)
        sketch = np.asarray(_reduced(image, SKETCH_SIDE), np.float32)
        if not has_dark_ink(sketch):
            pixels, sketch = 255 - pixels, 255 - sketch
        if (noise := noise_of(pixels[::4])) > 1:
            pixels = ndimage.gaussian_filter(pixels, 0.8)
        window = _window(sketch) * max(pixels.shape) / max(sketch.shape)
        return cls(pixels, max(window, NARROWEST_WINDOW), noise)

    def darkness(self, mirrored: bool = False) -> np.ndarray:
        """From 0 to 1, and 0 wherever it is no more than the grain. See `darkness_of`."""
        window = 2 * self.window if mirrored else self.window
        darkness = darkness_of(self.pixels, window, mirrored)
        is_ink = darkness > (2 * FAINTEST if mirrored else _grain(darkness, window))
        is_ink &= darkness * self.pixels.max() > 2 * self.noise
        if (sheet := sheet_in(self.pixels, self.window)) is not None:
            is_ink &= enlarged(sheet, darkness.shape) > 0.5
        return np.where(is_ink, darkness, 0)


def _reduced(image: Image.Image, side: int) -> Image.Image:
    factor = -(-max(image.size) // side)
    return image.reduce((min(factor, image.width // 3), min(factor, image.height // 3)))


def _window(sketch: np.ndarray) -> float:
    """Twice the width from which a wider window finds no new sharp edge."""
    side = min(max(sketch.shape), 4 * min(sketch.shape))  # a row's length says nothing of its pen
    found = [np.sum(edges_of(darkness_of(sketch, share * side)) ** 4) for share in WINDOWS]
    for share, now, then in zip(WINDOWS[1:], found, found[1:], strict=False):
        if now >= max(0.8 * then, 0.1 * max(found)):
            return share * side
    return WINDOWS[-1] * side


def _grain(darkness: np.ndarray, window: float) -> np.ndarray:
    """What the ground's own texture does not reach, from place to place."""
    side = max(32, int(1.5 * window))
    rows, columns = (max(1, length // side) for length in darkness.shape)
    height, width = darkness.shape[0] // rows, darkness.shape[1] // columns
    step = max(1, side // 24)
    tiles = darkness[: rows * height, : columns * width].reshape(rows, height, columns, width)
    low, high = np.quantile(tiles[:, ::step, :, ::step], [0.05, 0.4], axis=(1, 3))
    # A tile that is full of ink is outvoted by those round it.
    grain = ndimage.percentile_filter(high + 3 * (high - low), 30, 3, mode="mirror")
    return enlarged(grain.clip(FAINTEST, 0.5), darkness.shape)

"""Bring a photographed or drawn digit to MNIST's convention.

That is light on black, 20 pixels long in a frame of 28, with the centre of mass in the middle.
A frame of 20 pixels or fewer has no margin, as in the USPS digits.
"""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from facerec.imaging.geometry import Size

MNIST_SIDE, MNIST_LENGTH = 28, 20
# Pen widths, as shares of the digit's length. One outside the range is brought to its nearer end.
THINNEST, THICKEST = 0.12, 0.17
FINE_LENGTH = 100  # in pixels, while the pen is changed


def conventional(image: Image.Image, size: Size) -> np.ndarray | None:
    """(H, W) uint8 for an image that is in the convention already, in either polarity."""
    if image.size == size or max(image.size) <= MNIST_SIDE:
        for pixels in (np.asarray(image), 255 - np.asarray(image)):
            if is_conventional(pixels):
                return pixels if image.size == size else framed(trimmed(pixels / 255), size)
    return None


def is_conventional(pixels: np.ndarray) -> bool:
    """True for what could be a digit of MNIST, or of USPS in a frame as small as theirs."""
    length = _length_in(pixels.shape)
    if pixels.max() <= 200 or not 0.8 * length <= max(trimmed(pixels).shape) <= length:
        return False
    if length == min(pixels.shape):
        rim = np.concatenate([pixels[0], pixels[-1], pixels[:, 0], pixels[:, -1]])
        return bool(np.sum(rim == 0) > max(np.sum(rim == 255), len(rim) / 5))
    off_centre = np.abs(_centre_of_mass(pixels) - np.divide(pixels.shape, 2)).max()
    return bool(off_centre <= length / MNIST_LENGTH)


def pen_width(mask: np.ndarray) -> float:
    """The mean width of the strokes: twice their area over their outline."""
    padded = np.pad(mask, 1)
    steps = sum(np.count_nonzero(np.diff(padded, axis=axis)) for axis in (0, 1))
    return 2 * np.count_nonzero(mask) / max(1, steps * np.pi / 4)  # a staircase is 4/π as long


def with_usual_pen(figure: np.ndarray) -> np.ndarray:
    from scipy.ndimage import distance_transform_edt as distance_to_zero

    fine = _scaled(figure, max(FINE_LENGTH, *figure.shape))
    length, mask = max(fine.shape), fine > fine.max() / 2
    pen = pen_width(mask)
    if pen < THINNEST * length:
        growth = (THINNEST * length - pen) / (1 - THINNEST) / 2
        mask = np.pad(fine > 0.4 * fine.max(), int(growth) + 2)
        return trimmed(np.clip(growth + 1 - distance_to_zero(~mask), 0, 1))
    if pen > THICKEST * length:
        depth = distance_to_zero(np.pad(mask, 1))
        loss = min((pen - THICKEST * length) / (1 - THICKEST), pen / 3) / 2
        return trimmed(np.clip(depth - loss, 0, 1))
    return figure


def framed(figure: np.ndarray, size: Size) -> np.ndarray:
    small = _scaled(figure, _length_in(size))
    frame = np.zeros(size[::-1], np.uint8)
    corner = np.rint(np.divide(frame.shape, 2) - _centre_of_mass(small)).astype(int)
    top, left = np.clip(corner, 0, np.subtract(frame.shape, small.shape))
    frame[top : top + len(small), left : left + small.shape[1]] = np.rint(small / small.max() * 255)
    return frame


def _length_in(frame: Sequence[int]) -> int:
    side = min(frame)
    return max(min(side, MNIST_LENGTH), round(side * MNIST_LENGTH / MNIST_SIDE))


def _scaled(figure: np.ndarray, length: int) -> np.ndarray:
    height, width = (max(1, round(side * length / max(figure.shape))) for side in figure.shape)
    image = Image.fromarray(figure.astype(np.float32))
    return np.asarray(image.resize((width, height), Image.Resampling.BICUBIC)).clip(0, 1)


def trimmed(figure: np.ndarray) -> np.ndarray:
    rows, columns = np.flatnonzero(figure.any(axis=1)), np.flatnonzero(figure.any(axis=0))
    return figure[rows[0] : rows[-1] + 1, columns[0] : columns[-1] + 1]


def _centre_of_mass(figure: np.ndarray) -> np.ndarray:
    profiles = figure.sum(axis=1), figure.sum(axis=0)
    return np.array([profile @ np.arange(len(profile)) / profile.sum() for profile in profiles])

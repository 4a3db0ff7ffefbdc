"""What a file does not record about its images, worked out from their pixels.

MATLAB stores an image column by column and numpy row by row, and files pass between the two. A
flattened image also loses its width. Each function here answers None where the pixels leave doubt.
"""

import math
from functools import partial

import numpy as np

from facerec.data.arrays.variables import MOST_ELONGATED
from facerec.data.disk import DiskStack
from facerec.imaging.geometry import Size
from facerec.subspace.sampling import spread_rows

Shape = tuple[int, int]  # height, width

SAMPLE_IMAGES, SAMPLE_PIXELS, FEWEST_IMAGES = 256, 2**21, 20
SMALLEST_SIDE = 4  # of an image whose shape is worked out
# A pixel differs 0.2 to 0.8 times as much from its neighbour as from one half a line away.
CLEARLY_CLOSER = 0.85
SAME_EDGES = 0.8  # a correlation, which two photos of one face stay under
# Upright, the ink of MNIST, USPS and the optical digits spreads 1.3 to 1.8 times as far down as
# across. ORL, LFW and Yale faces differ 1.5 to 4 times as much from their vertical mirror image
# as from their horizontal one. Lying sideways, they give the reciprocals.
CLEARLY_TALLER, CLEARLY_MORE_SYMMETRIC = 1.2, 1.4


def flattened_shape(rows: np.ndarray, size: Size | None) -> Shape | None:
    """The shape of the images that were flattened to these rows (N, P).

    It is the size that the user gave if that fits, else what the pixels show, else a square.
    """
    if size and math.prod(size) == rows.shape[1]:
        return size[::-1]
    return evident_shape(rows) or square_shape(rows.shape[1])


def square_shape(pixels: int) -> Shape | None:
    side = math.isqrt(pixels)
    return (side, side) if side**2 == pixels and side >= SMALLEST_SIDE else None


def evident_shape(rows: np.ndarray) -> Shape | None:
    """In a flattened image, a pixel is most like the next one and the one a line further on."""
    from facerec.subspace.denoising.patches import find_shape

    if rows.dtype.kind not in "biuf" or len(rows) < 2 or not 0 < rows.shape[1] <= SAMPLE_PIXELS:
        return None
    sample = _sample(rows)
    unlikeness = partial(_unlikeness, sample - sample.mean(axis=0))
    # Small squares give too little evidence for the search, but there is only one width to try.
    for shape in filter(None, (find_shape(sample), square_shape(rows.shape[1]))):
        # Labels or poses that repeat also look like lines, but their neighbours are not alike.
        near, far = max(unlikeness(1), unlikeness(shape[1])), unlikeness(shape[1] // 2)
        if near < CLEARLY_CLOSER * far and max(shape) <= MOST_ELONGATED * min(shape):
            return shape
    return None


def rougher_end(values: np.ndarray) -> int | None:
    """The first axis (0) or the last (-1), whichever leads from image to image.

    Neighbouring pixels differ much less than neighbouring images do.
    """
    middle = tuple(slice(max(0, n // 2 - 16), n // 2 + 16) for n in values.shape)
    if min(len(values), values.shape[-1]) < 2:
        return None
    first, last = (np.abs(np.diff(_scaled(values[middle]), axis=at)).mean() for at in (0, -1))
    return 0 if first > 1.5 * last else -1 if last > 1.5 * first else None


def are_pictures(values: np.ndarray, axes: tuple[int, int]) -> bool:
    """Whether these two axes are the height and the width of pictures."""
    sides = [values.shape[axis] for axis in axes]
    if min(sides) < 2 * SMALLEST_SIDE or max(sides) > MOST_ELONGATED * min(sides):
        return False
    moved = np.moveaxis(values, axes, (0, 1))
    steps = [1 + n // 256 for n in sides] + [1 + n // 8 for n in moved.shape[2:]]
    sample = _scaled(moved[tuple(slice(None, None, step) for step in steps)])
    return all(
        _unlikeness(lines, 1) < CLEARLY_CLOSER * _unlikeness(lines, lines.shape[1] // 2)
        for lines in (sample, sample.swapaxes(0, 1))
    )


def are_channels(images: np.ndarray) -> bool:
    """Whether (N, C, H, W) holds the colours of N pictures, which have their edges in common."""
    if images.shape[1] not in (3, 4):
        return images.shape[1] == 1
    red, green, blue = np.diff(_sample(images[:, :3]), axis=2).swapaxes(0, 1).reshape(3, -1)
    with np.errstate(all="ignore"):
        return not np.corrcoef([red, green, blue])[1].min() < SAME_EDGES


def look_like_faces(images: np.ndarray | DiskStack) -> bool:
    """Faces fill their frame with shades of grey, where digits are mostly ink and blank paper."""
    if min(images.shape[1:3]) < 4 * SMALLEST_SIDE:
        return False
    sample = _sample(images)
    return (np.abs(sample - 0.5) > 0.4).mean() < 0.12 and (_ink(sample) < 0.15).mean() < 0.6


def lie_sideways(images: np.ndarray | DiskStack) -> bool | None:
    """Whether rows and columns are swapped, in faces or digits of shape (N, H, W[, channels])."""
    if len(images) < FEWEST_IMAGES or min(images.shape[1:3]) < SMALLEST_SIDE:
        return None
    sample = _sample(images)
    sample = sample.mean(axis=3) if sample.ndim == 4 else sample
    ink = _ink(sample)
    blank_share = (ink < 0.15).mean()
    if 0.5 < blank_share < 1:
        down, across = _spread(ink.sum(axis=(0, 2))), _spread(ink.sum(axis=(0, 1)))
        if max(down, across) > CLEARLY_TALLER * min(down, across):
            return across > down
    if blank_share < 0.6:
        edges = np.hypot(*np.gradient(sample, axis=(1, 2))).mean(axis=0)
        vertical, horizontal = (float((edges - np.flip(edges, at)).std()) for at in (0, 1))
        if max(vertical, horizontal) > CLEARLY_MORE_SYMMETRIC * min(vertical, horizontal):
            return horizontal > vertical
    return None


def _ink(sample: np.ndarray) -> np.ndarray:
    """How far each pixel is from the corners, which are blank in a picture of a digit."""
    return np.abs(sample - np.median(sample[:, [0, -1]][:, :, [0, -1]]))


def _unlikeness(values: np.ndarray, lag: int) -> float:
    """The mean difference between values that lie `lag` apart on the second axis."""
    return float(np.abs(values[:, lag:] - values[:, :-lag]).mean())


def _sample(images: np.ndarray | DiskStack) -> np.ndarray:
    count = min(SAMPLE_IMAGES, max(1, SAMPLE_PIXELS // math.prod(images.shape[1:])))
    return _scaled(images[spread_rows(len(images), count)])


def _scaled(values: np.ndarray) -> np.ndarray:
    """To the range 0..1. Values that are not finite are refused later, so any stand-in will do."""
    with np.errstate(all="ignore"):
        values = values.astype(np.float32)
        return np.nan_to_num((values - values.min()) / np.ptp(values))


def _spread(weights: np.ndarray) -> float:
    """The standard deviation of a position along an axis, as a share of the axis's length."""
    positions = np.arange(len(weights)) / len(weights)
    offsets = positions - np.average(positions, weights=weights)
    return math.sqrt(np.average(offsets**2, weights=weights))

"""Treating rows as pictures: finding their shape, and cutting them into overlapping patches."""

from collections.abc import Callable
from itertools import product

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

Shape = tuple[int, int]  # height, width

SIDE = 8  # of the smallest picture, and of the smallest patch
LEAST_LIKENESS = 8  # in standard errors; weaker evidence for a width is taken to be chance


def find_shape(X: np.ndarray) -> Shape | None:
    """The height and width if the rows are pictures, and otherwise None.

    In a picture of width w, the pixel w places further on lies directly below. So the correlation
    between pixels has a peak at a distance of w.
    """
    size = X.shape[1]
    widths = [width for width in range(SIDE, size // SIDE + 1) if size % width == 0]
    centred = (X - X.mean(axis=0)).astype(np.float32)
    centred /= np.abs(centred).max() or 1

    def likeness(lag: int) -> np.ndarray:
        return np.einsum("nd,nd->d", centred[:, :-lag], centred[:, lag:])[: size - widths[-1] - 2]

    def evidence(width: int) -> tuple[float, float]:
        straight = likeness(width)
        peak = straight - (likeness(width - 2) + likeness(width + 2)) / 2
        return float(peak.mean()), float(peak.std() / np.sqrt(len(peak)))

    found = {width: evidence(width) for width in widths}
    clear = [width for width, (peak, error) in found.items() if peak > LEAST_LIKENESS * error]
    if not clear:
        return None
    width = max(clear, key=found.__getitem__)
    return size // width, width


def random_patches(X: np.ndarray, shape: Shape, side: int, count: int) -> np.ndarray:
    """Up to `count` patches, from any place in any image, one in each row."""
    windows = sliding_window_view(X.reshape(-1, *shape), (side, side), axis=(1, 2))
    total = int(np.prod(windows.shape[:3]))
    chosen = np.random.default_rng(0).choice(total, min(count, total), replace=False)
    return windows[np.unravel_index(chosen, windows.shape[:3])].reshape(-1, side**2)


def by_patches(
    X: np.ndarray, shape: Shape, side: int, work: Callable[[np.ndarray], np.ndarray]
) -> np.ndarray:
    """Cut the images into patches, `work` on those as rows, and average where they overlap."""
    return averaged_patches(work(overlapping_patches(X, shape, side)), shape, side)


def overlapping_patches(X: np.ndarray, shape: Shape, side: int) -> np.ndarray:
    """Patches that cover each image and overlap by half, one in each row."""
    tops, lefts = _corners(shape, side)
    windows = sliding_window_view(X.reshape(-1, *shape), (side, side), axis=(1, 2))
    return windows[:, np.array(tops)[:, np.newaxis], lefts].reshape(-1, side**2)


def averaged_patches(patches: np.ndarray, shape: Shape, side: int) -> np.ndarray:
    """Put such patches together into images again."""
    corners = list(product(*_corners(shape, side)))
    patches = patches.reshape(-1, len(corners), side, side)
    # The estimate is least reliable at the edge of a patch, so the edges get less weight.
    taper = np.outer(*[np.hanning(side + 4)[2:-2]] * 2).astype(patches.dtype)
    total, cover = np.zeros((len(patches), *shape), taper.dtype), np.zeros(shape, taper.dtype)
    for at, (top, left) in enumerate(corners):
        total[:, top : top + side, left : left + side] += taper * patches[:, at]
        cover[top : top + side, left : left + side] += taper
    return (total / cover).reshape(len(patches), -1)


def _corners(shape: Shape, side: int) -> list[list[int]]:
    return [[*range(0, length - side, side // 2), length - side] for length in shape]

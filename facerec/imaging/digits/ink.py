"""Measure ink against its paper, whatever the light.

A grey closing wipes out every dark mark narrower than its window, and keeps gradients and the
edges of shadows. That is the bare paper, and ink is what the picture lacks of it.
"""

import numpy as np
from PIL import Image
from scipy import ndimage

WORKING_SIDE = 640
DEEPEST_SHADOW = 0.6
EIGHT_WAYS = np.ones((3, 3), bool)


def noise_of(pixels: np.ndarray) -> float:
    return float(np.median(np.abs(np.diff(pixels))))


def darkness_of(pixels: np.ndarray, window: float, mirrored: bool = False) -> np.ndarray:
    """How much of the paper's light each pixel lacks, from 0 to 1.

    What lies along the picture's edge is taken to go on beyond it, as a desk or a shadow does.
    `mirrored` is for a figure that touches the edge.
    """
    reach = max(1, int(window) // 2)
    padded = np.pad(pixels, reach, "symmetric" if mirrored else "edge")
    paper = ndimage.grey_closing(padded, 2 * reach + 1, mode="nearest")[reach:-reach, reach:-reach]
    darkness = (paper - pixels) / np.maximum(paper, 32)
    # The closing rides on the peaks of the grain.
    sample = darkness[:: max(1, darkness.size // WORKING_SIDE**2)]
    return darkness - min(np.median(sample), 2 * np.quantile(sample, 0.2))


def is_shadow(darkness: np.ndarray, mark: np.ndarray) -> bool:
    """A pen's line is deep, or as sharp on one side as on the other. A shadow fades away."""
    depth = np.quantile(darkness[mark], 0.9)
    rim = mark & ~ndimage.binary_erosion(mark, border_value=1)
    if depth > DEEPEST_SHADOW or not rim.any():
        return False
    soft, sharp = np.quantile(ndimage.gaussian_gradient_magnitude(darkness, 1)[rim], [0.25, 0.85])
    return bool(soft < sharp / 3 or soft < depth / (16 if touches_edge(mark) else 50))


def touches_edge(mask: np.ndarray) -> bool:
    return bool(mask[[0, -1]].any() or mask[:, [0, -1]].any())


def bounds(mask: np.ndarray) -> tuple[slice, slice]:
    rows, columns = np.flatnonzero(mask.any(axis=1)), np.flatnonzero(mask.any(axis=0))
    return slice(rows[0], rows[-1] + 1), slice(columns[0], columns[-1] + 1)


def enlarged(values: np.ndarray, shape: tuple[int, ...]) -> np.ndarray:
    image = Image.fromarray(values.astype(np.float32))
    return np.asarray(image.resize((shape[1], shape[0]), Image.Resampling.BILINEAR))


def edges_of(values: np.ndarray) -> np.ndarray:
    return np.hypot(*np.gradient(values))


def sheet_in(pixels: np.ndarray, window: float) -> np.ndarray | None:
    """A small mask of the sheet, if a desk shows round it."""
    step = -(-max(pixels.shape) // 200)
    small = np.asarray(Image.fromarray(pixels).reduce(step))
    ground = np.log(ndimage.grey_closing(small, int(window / step) | 1, mode="nearest") + 8)
    # A sheet's edge is sharp. That of a shadow mostly is not, and then parts nothing.
    regions, count = ndimage.label(ndimage.morphological_gradient(ground, 3) < 0.12)
    rim = np.concatenate([regions[0], regions[-1], regions[:, 0], regions[:, -1]])
    areas, light, on_rim = (
        np.bincount(where.ravel(), weights, count + 1)[1:]
        for where, weights in ((regions, None), (regions, small.ravel() ** 3), (rim, None))
    )
    if not count or on_rim[light.argmax()] > 0.25 * len(rim):
        return None
    is_sheet = (areas > 0.02 * regions.size) & (on_rim == 0)
    is_sheet[light.argmax()] = True
    sheet, rectangle = hull_of(np.append(False, is_sheet)[regions])
    # A round stroke has no four corners, nor has the lit part of a sheet that a shadow cuts across.
    return sheet if sheet.sum() > 0.82 * rectangle else None


def hull_of(mask: np.ndarray) -> tuple[np.ndarray, float]:
    """What all the rectangles round the mask have in common, and the area of the smallest."""
    y, x = np.indices(mask.shape, np.float32)
    hull, widths = np.ones_like(mask), []
    for turn in np.radians(np.arange(0, 180, 2, dtype=np.float32)):
        along = x * np.cos(turn) + y * np.sin(turn)
        low, high = (end(along[mask]) for end in (np.min, np.max))
        hull &= (low <= along) & (along <= high)
        widths.append(high - low + 1)
    return hull, float(np.prod(np.reshape(widths, (2, -1)), axis=0).min())

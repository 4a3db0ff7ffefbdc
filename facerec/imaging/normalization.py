"""Taking the lighting or the slant out of images (N, H, W), so that PCA spends nothing on it."""

import numpy as np

# The largest shear, in columns per row. Without a limit, a flat stroke would be sheared away.
STEEPEST_SLANT = 1.0


def gaussian_rows(centres: np.ndarray, length: int, width: float) -> np.ndarray:
    """Weights (centres × length) that average the pixels of a line around each centre."""
    weights = np.exp(-0.5 * ((np.arange(length) + 0.5 - centres[:, np.newaxis]) / width) ** 2)
    weights[weights < 1e-9] = 0  # denormal numbers would slow every product
    return (weights / weights.sum(axis=1, keepdims=True)).astype(np.float32)


def evenly_lit(images: np.ndarray) -> np.ndarray:
    """Tan and Triggs's steps: raise to the power 0.2, subtract two blurs, equalise contrast."""
    _, height, width = images.shape
    levels = images.astype(np.float32) ** 0.2
    unit = max(0.5, np.sqrt(height * width) / 100)  # their blurs suit faces of about 100 pixels

    def blurred(sigma: float) -> np.ndarray:
        down, across = (gaussian_rows(np.arange(n) + 0.5, n, sigma) for n in (height, width))
        return down @ levels @ across.T

    detail = blurred(unit) - blurred(2 * unit)
    detail[np.abs(detail) < 1e-5] = 0  # rounding errors in a flat image must not be magnified
    for ceiling in (np.inf, 10):
        contrast = np.mean(np.minimum(np.abs(detail), ceiling) ** 0.1, axis=(1, 2)) ** 10
        detail /= np.maximum(contrast, 1e-6)[:, np.newaxis, np.newaxis]
    return 10 * np.tanh(detail / 10)


def deskewed(images: np.ndarray) -> np.ndarray:
    """Slide each row sideways, so that the ink's principal axis is upright and central."""
    count, height, width = images.shape
    ink = images.astype(np.float32)
    by_row, columns = ink.sum(axis=2), np.arange(width, dtype=np.float32)
    mass = np.maximum(by_row.sum(axis=1, keepdims=True), 1e-6)
    down = np.arange(height, dtype=np.float32)
    down = down - (by_row * down).sum(axis=1, keepdims=True) / mass  # (N, H), from the centre
    across = ink @ columns  # (N, H), each row's first moment
    spread = np.maximum((by_row * down**2).sum(axis=1, keepdims=True), 1e-6)
    slant = (across * down).sum(axis=1, keepdims=True) / spread
    shift = slant.clip(-STEEPEST_SLANT, STEEPEST_SLANT) * down
    shift += across.sum(axis=1, keepdims=True) / mass - (width - 1) / 2

    padded = np.zeros((count, height, width + 3), np.float32)
    padded[:, :, 1:-2] = ink
    source = (columns + 1 + shift[:, :, np.newaxis]).clip(0, width + 1)
    left = source.astype(np.intp)
    near, far = (np.take_along_axis(padded, left + step, axis=2) for step in (0, 1))
    return near + (source - left).astype(np.float32) * (far - near)

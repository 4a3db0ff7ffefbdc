"""PCANet (Chan et al. 2015): the principal components of small patches, used as filters.

Images are float32, (N, H, W). Filters are (count, side, side).
"""

from collections.abc import Iterator
from functools import reduce
from operator import add

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facerec.imaging.normalization import gaussian_rows
from facerec.subspace.blocks import slices

FLAT = 1e-4  # a smaller response is only rounding error, and counts as zero
REGION_WIDTH = 0.38  # of the Gaussian in which a face's codes are counted, in grid steps
AT_ONCE = 3  # digits, whose agreements then fit in the processor's cache
AGREEMENT = 0.5  # a patch counts towards a direction if their cosine is above this


def patches(images: np.ndarray, side: int, *, mirror_edges: bool) -> np.ndarray:
    """The patch around every pixel, one in each row: (N·H·W, side²)."""
    padded = _padded(images, side, mirror_edges)
    return sliding_window_view(padded, (side, side), axis=(1, 2)).reshape(-1, side * side)


def _padded(images: np.ndarray, side: int, mirror_edges: bool) -> np.ndarray:
    margins = [(0, 0), (side // 2,) * 2, (side // 2,) * 2]
    return np.pad(images, margins, "reflect") if mirror_edges else np.pad(images, margins)


def _patches_by_row(
    images: np.ndarray, side: int, at_once: int, *, mirror_edges: bool
) -> Iterator[tuple[slice, np.ndarray]]:
    """Yield a few images' numbers, and their patches as columns: (H, side², images·W).

    Each row of an image is copied at every sideways shift. The patches of one row of pixels are
    then side² neighbouring rows of that copy, and need no copy of their own.
    """
    shifts = sliding_window_view(_padded(images, side, mirror_edges), images.shape[2], axis=2)
    for part in slices(len(images), at_once):
        rows = np.ascontiguousarray(shifts[part].transpose(1, 2, 0, 3))
        rows = rows.reshape(len(rows), side, -1)
        shape = (images.shape[1], side * side, rows.shape[2])
        yield part, np.ndarray(shape, rows.dtype, rows, strides=rows.strides)


def principal_filters(images: np.ndarray, side: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The leading principal axes of the patches, and their variances. Each patch is centred."""
    # scikit-learn is slow to import, and a trained model does not need it.
    from facerec.subspace.pca.estimator import PCA
    from facerec.subspace.pca.moments import Moments

    def moments(image: np.ndarray) -> Moments:
        rows = patches(image[np.newaxis], side, mirror_edges=True).astype(np.float64)
        return Moments.of(rows - rows.mean(axis=1, keepdims=True))

    # Plain images have fewer axes than were asked for. The other filters then respond to nothing.
    filters, variances = np.zeros((count, side * side), np.float32), np.zeros(count)
    if np.ptp(images, axis=(1, 2)).any():
        pca = PCA().fit_moments(reduce(add, map(moments, images)))
        found = min(count, pca.n_components_)
        filters[:found] = pca.components_[:found]
        variances[:found] = pca.explained_variance_[:found]
    return filters.reshape(count, side, side), variances


def responses(images: np.ndarray, filters: np.ndarray, *, mirror_edges: bool) -> np.ndarray:
    """Each filter's response at each pixel: (N, H, W, filters)."""
    rows = patches(images, filters.shape[1], mirror_edges=mirror_edges)
    return (rows @ filters.reshape(len(filters), -1).T).reshape(*images.shape, len(filters))


def regions(shape: tuple[int, ...], rows: int, columns: int, width: float) -> np.ndarray:
    """Overlapping Gaussian regions, as weights (rows, columns, H·W). `width` is in grid steps."""
    down, across = _bands(shape[0], rows, width), _bands(shape[1], columns, width)
    return np.einsum("rh,cw->rchw", down, across).reshape(rows, columns, -1)


def _bands(length: int, count: int, width: float) -> np.ndarray:
    """Such regions along one line: (count, length)."""
    return gaussian_rows((np.arange(count) + 0.5) * length / count, length, width * length / count)


def binary_codes(images: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """One code for each pixel and each of the `first` filters: (N, H, filters, W), uint8.

    The image is filtered by each of the `first` filters, and each result by all the `second`
    filters. At each pixel, the signs of those second responses are the bits of one code.
    """
    kernels, (count, height, width) = _in_series(first, second), images.shape
    side = kernels.shape[-1]
    bits = (1 << np.arange(len(second), dtype=np.uint8))[:, np.newaxis]
    codes = np.empty((count, height, len(first) * width), np.uint8)
    for part, columns in _patches_by_row(images, side, 1, mirror_edges=True):
        signs = (kernels.reshape(-1, side * side) @ columns > FLAT).view(np.uint8)
        codes[part] = (signs.reshape(height, len(second), -1) * bits).sum(axis=1, dtype=np.uint8)
    return codes.reshape(count, height, len(first), width)


def code_histograms(codes: np.ndarray, bits: int, weights: np.ndarray) -> np.ndarray:
    """How often each code occurs in each region: (N, filters · 2**bits, regions).

    `weights` (regions, H·W) says how much each pixel counts in each region.
    """
    from scipy import sparse

    maps, pixels = codes.shape[2], weights.shape[1]
    first_bin = np.arange(maps, dtype=np.int32) << bits
    ones, starts = np.ones(maps * pixels, np.float32), maps * np.arange(pixels + 1, dtype=np.int32)
    weights = np.ascontiguousarray(weights.T)
    shares = np.empty((len(codes), maps << bits, weights.shape[1]), np.float32)
    for own, share in zip(codes, shares, strict=True):
        bins = (own.swapaxes(1, 2) + first_bin).ravel()
        share[:] = sparse.csc_array((ones, bins, starts), (len(share), pixels)) @ weights
    return shares


def mirrored_codes(codes: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The codes of each image's mirror image.

    A mirror must leave each filter as it is, or only change its sign. It then flips the same bits
    of every code, and the mirror image need not be filtered.
    """
    is_odd = [(each * each[:, :, ::-1]).sum(axis=(1, 2)) < 0 for each in (first, second)]
    return codes[..., ::-1] ^ np.packbits(np.not_equal.outer(*is_odd), axis=1, bitorder="little")


def left_halves(codes: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The codes in the left half of each image and of its mirror image: (N, 2, H, filters, W′)."""
    half = slice(1, codes.shape[-1] // 2)  # on the edge, half of the responses are zero
    return np.stack([codes[..., half], mirrored_codes(codes, first, second)[..., half]], axis=1)


def grid_histograms(halves: np.ndarray, bits: int, rows: int, columns: int) -> np.ndarray:
    """Histograms of `left_halves` in a grid of overlapping regions: (N, regions, bins).

    Only the lowest `bits` of a code are used. Codes are counted in cells of a quarter of a region,
    and the cells are blended into regions, which is far quicker than weighting every pixel.
    """
    count, _, height, maps, width = halves.shape
    bins = maps << bits
    cell_row, down = _cells(height, rows)
    cell_column, across = _cells(width, columns)
    cells = cell_row[:, np.newaxis, np.newaxis] * 2 * columns + cell_column
    first_bin = cells * bins + (np.arange(maps)[:, np.newaxis] << bits)
    shares = np.empty((count, rows, columns, bins), np.float32)
    for own, share in zip(halves & np.uint8(2**bits - 1), shares, strict=True):
        counts = np.zeros(4 * share.size, np.float32)
        np.add.at(counts, (first_bin + own).ravel(), np.float32(1))
        blended = down @ counts.reshape(2 * rows, -1)
        np.matmul(across, blended.reshape(rows, -1, bins), out=share)
    return shares.reshape(count, -1, bins)


def _cells(length: int, count: int) -> tuple[np.ndarray, np.ndarray]:
    """Each pixel's cell along a line of `count` regions, and the weights (regions, cells)."""
    cell_of = (2 * np.arange(length) + 1) * count // length
    return cell_of, _bands(2 * count, count, REGION_WIDTH)


def _in_series(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Combine each pair of filters into one larger kernel, which works as both are linear."""
    side, steps = first.shape[1], second.shape[1]
    kernels = np.zeros((len(second), len(first), *(side + steps - 1,) * 2), np.float32)
    for y, x in np.ndindex(steps, steps):
        kernels[:, :, y : y + side, x : x + side] += second[:, y, x, None, None, None] * first
    return kernels


def common_directions(images: np.ndarray, filters: np.ndarray, count: int) -> np.ndarray:
    """Unit vectors (count, filters) around which strong responses cluster: spherical k-means."""
    scores = responses(images, filters, mirror_edges=False).reshape(-1, len(filters))
    lengths = np.linalg.norm(scores, axis=1)
    strong = lengths >= 0.7 * np.sqrt(np.mean(lengths**2))
    points = scores[strong] / np.maximum(lengths[strong, np.newaxis], FLAT)
    points = np.random.default_rng(0).choice(points, 400 * count)
    directions = points[:count].copy()
    for _ in range(30):
        # The old direction stays in the sum, so that one with no points does not vanish.
        np.add.at(directions, (points @ directions.T).argmax(axis=1), points)
        directions /= np.maximum(np.linalg.norm(directions, axis=1, keepdims=True), FLAT)
    return directions


def pooled_agreement(
    images: np.ndarray, filters: np.ndarray, directions: np.ndarray, grid: int
) -> np.ndarray:
    """How much each of grid × grid regions points in each direction: (N, regions · directions).

    A patch with responses v adds max(0, v·d − |v| / 2) to direction d.
    """
    count, height, width = images.shape
    down, across = _bands(height, grid, 0.5), _bands(width, grid, 0.5)
    mixing = np.full((len(filters) + 1, len(directions)), -AGREEMENT, np.float32)
    mixing[:-1] = directions.T
    # One more filter makes room for the length.
    kernels = np.pad(filters.reshape(len(filters), -1), [(0, 1), (0, 0)])
    pooled = np.empty((count, grid, grid, len(directions)), np.float32)
    for part, columns in _patches_by_row(images, filters.shape[1], AT_ONCE, mirror_edges=False):
        scores = kernels @ columns
        scores[:, -1] = np.sqrt(np.einsum("yfx,yfx->yx", scores, scores))
        agreement = scores.swapaxes(1, 2) @ mixing
        np.maximum(agreement, np.zeros_like(agreement[0]), out=agreement)  # twice as fast as with 0
        bands = (down @ agreement.reshape(height, -1)).reshape(grid, -1, width, len(directions))
        pooled[part] = (across @ bands).swapaxes(0, 1)
    return pooled.reshape(count, -1)

"""Working through a matrix a block at a time, so that no float64 copy of it is made."""

from collections.abc import Callable
from functools import reduce
from operator import iadd

import numpy as np

from facerec.parallel import cores, on_all_cores

BLOCK_VALUES = 2**20  # 8 MB of float64
PRODUCT_ROWS = 128  # a matrix product with fewer rows than this is slow
CACHED_VALUES = 2**17  # 1 MB of float64, which stays in a core's cache
# Up to this many columns, each thread sums its own D × D matrix. With more columns that would take
# too much memory, so there is one matrix, and the threads of BLAS share the work.
WIDEST_PER_THREAD = 2048


def slices(count: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, count)) for start in range(0, count, step)]


def row_blocks(X: np.ndarray, at_least: int = 1) -> list[slice]:
    return slices(len(X), max(at_least, BLOCK_VALUES // max(1, X.shape[1])))


def squared_lengths(X: np.ndarray) -> np.ndarray:
    """The sum of squares of each row."""
    return np.einsum("nd,nd->n", X, X)


def project(X: np.ndarray, mean: np.ndarray, axes: np.ndarray) -> np.ndarray:
    """(X − mean) · axesᵀ in float64: X is (N, D), axes (ℓ, D) and the result (N, ℓ)."""
    mean, axes = np.asarray(mean, np.float64), np.asarray(axes, np.float64)
    scores = np.zeros((len(X), len(axes)))
    step = max(PRODUCT_ROWS, CACHED_VALUES // max(1, X.shape[1]))

    def fill(rows: slice) -> None:
        for columns in slices(X.shape[1], CACHED_VALUES // PRODUCT_ROWS):
            # Centring after the product would be cheaper, but a large mean would swamp the scores.
            block = X[rows, columns].astype(np.float64)
            block -= mean[columns]
            scores[rows] += block @ axes[:, columns].T

    on_all_cores(fill, slices(len(X), step))
    return scores


def slices_per_core(count: int, at_least: int) -> list[slice]:
    """One slice for each core, or fewer if a slice would have less than `at_least` rows."""
    parts = max(1, min(cores(), count // at_least))
    return slices(count, max(1, -(-count // parts)))


def products_of(
    block_of: Callable[[slice], np.ndarray], shape: tuple[int, ...], step: int
) -> np.ndarray:
    """BᵀB in float64, for a matrix B that `block_of` makes `step` rows at a time."""
    count, width = shape

    def total(share: slice) -> np.ndarray:
        products, buffer = np.zeros((width, width)), None
        for start in range(share.start, share.stop, step):
            block = block_of(slice(start, min(start + step, share.stop)))
            buffer = np.matmul(block.T, block, out=buffer)
            products += buffer
        return products

    parts = slices_per_core(count, step) if width <= WIDEST_PER_THREAD else slices(count, count)
    return reduce(iadd, on_all_cores(total, parts))


def unit_rows(rows: np.ndarray) -> np.ndarray:
    return rows / np.linalg.norm(rows, axis=1, keepdims=True).clip(min=1e-30)

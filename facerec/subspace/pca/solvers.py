"""Three exact ways to find the eigenvalues and eigenvectors of the scatter matrix AᵀA.

A is the centred, and perhaps scaled, data (N × D). It is never held in memory as a whole.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from scipy import linalg

from facerec.parallel import on_all_cores
from facerec.subspace.blocks import BLOCK_VALUES, CACHED_VALUES, row_blocks, slices, squared_lengths
from facerec.subspace.pca.lanczos import Spectrum
from facerec.subspace.pca.moments import Moments, column_means, precision_of
from facerec.subspace.products import holds_pixels, pixel_totals, products_of

EPSILON = float(np.finfo(np.float64).eps)


@dataclass(frozen=True)
class ColumnStatistics:
    """What is known of the data without decomposing it."""

    count: int  # N
    mean: np.ndarray
    scale: np.ndarray  # each column of A was divided by this
    precision: float  # the relative rounding of the input

    @property
    def largest_rank(self) -> int:
        return min(self.count - 1, len(self.mean))  # centred rows sum to zero


@dataclass(frozen=True)
class Decomposition:
    """What a solver found. The eigenvectors are computed only once it is known how many."""

    solver: str
    columns: ColumnStatistics
    values: np.ndarray  # the eigenvalues of AᵀA, largest first; exact as far as they were wanted
    axes: Callable[[int], np.ndarray]  # the first ℓ eigenvectors, (ℓ, D)
    diagonal: Callable[[], np.ndarray]  # the diagonal of AᵀA
    total: float  # the sum of all the eigenvalues

    @property
    def resolution(self) -> float:
        """The solver cannot tell an eigenvalue below this from zero."""
        count, width = self.columns.count, len(self.columns.mean)
        if self.solver == "svd":
            return (max(count, width) * EPSILON) ** 2 * self.values[0]
        return max(min(count, width), 32) * EPSILON * self.values[0]


class CentredData:
    """A = (X − mean) / scale, made a block at a time. Its products are computed in `dtype`."""

    def __init__(
        self, X: np.ndarray, standardise: bool, divisor: int, dtype: type = np.float64
    ) -> None:
        self.X, self.standardised, self._dtype = X, False, dtype
        self._mean, self._mean_rounding = column_means(X)
        self._scale, precision = np.ones(X.shape[1]), precision_of(X.dtype)
        if standardise:
            self._scale = _scale(self.diagonal() / divisor, self._mean, precision)
            self.standardised = True
        self.columns = ColumnStatistics(len(X), self._mean, self._scale, precision)

    @property
    def is_tall(self) -> bool:
        return self.X.shape[0] >= self.X.shape[1]

    def block(self, rows: slice = slice(None), columns: slice = slice(None)) -> np.ndarray:
        block = self.X[rows, columns].astype(np.float64)
        block -= self._mean[columns]
        if self._mean_rounding is not None:
            # The mean's rounding error is the same in every row, and would look like a component.
            block -= self._mean_rounding[columns]
        if self.standardised:
            block /= self._scale[columns]
        return block

    def diagonal(self) -> np.ndarray:
        blocks = (self.block(rows) for rows in row_blocks(self.X))
        return np.asarray(sum(np.einsum("nd,nd->d", block, block) for block in blocks))

    @cached_property
    def gram(self) -> Spectrum:
        """AAᵀ, the dot product of every two rows."""
        if not self.standardised and holds_pixels(self.X):
            return Spectrum(_double_centred(pixel_totals(self.X.T)[1]))
        step = max(512, BLOCK_VALUES // len(self.X))
        return Spectrum(products_of(lambda part: self._columns(part).T, self.X.T.shape, step))

    def strips(self, at_least: int) -> Iterator[np.ndarray]:
        """Blocks of rows of A or of Aᵀ, whichever has more rows than columns."""
        if self.is_tall:
            return (self.block(rows) for rows in row_blocks(self.X, at_least))
        return (self.block(columns=part).T for part in row_blocks(self.X.T, at_least))

    def combined(self, weights: np.ndarray) -> np.ndarray:
        """weights · A, for weights (ℓ, N)."""
        weights = np.ascontiguousarray(weights, self._dtype)
        product = np.empty((len(weights), self.X.shape[1]))
        on_all_cores(
            lambda part: np.matmul(weights, self._columns(part), out=product[:, part]),
            slices(self.X.shape[1], max(128, CACHED_VALUES // len(self.X))),
        )
        return product

    def _columns(self, part: slice) -> np.ndarray:
        return self.block(columns=part).astype(self._dtype, copy=False)


def by_covariance(
    moments: Moments, standardise: bool, divisor: int, wanted: float | None
) -> Decomposition:
    """Decompose the D × D matrix AᵀA, up to a count or a fraction of the variance."""
    mean, scatter, precision = moments.mean, moments.scatter, moments._precision
    scale = np.ones(len(mean))
    if standardise:
        scale = _scale(scatter.diagonal().clip(min=0) / divisor, mean, precision)
        scatter /= scale
        scatter /= scale[:, np.newaxis]
    diagonal = scatter.diagonal().clip(min=0)
    eigen = Spectrum(scatter).up_to(wanted)
    columns = ColumnStatistics(moments.count, mean, scale, precision)
    return Decomposition(
        "covariance", columns, eigen.values, eigen.vectors, lambda: diagonal, diagonal.sum()
    )


def by_gram(A: CentredData, wanted: float | None) -> Decomposition:
    """Decompose the N × N Gram matrix AAᵀ, which has the same nonzero eigenvalues as AᵀA."""
    eigen = A.gram.up_to(wanted)

    def axes(count: int) -> np.ndarray:
        # If AAᵀu = λu, then Aᵀu is an eigenvector of AᵀA, of length √λ.
        stretched = A.combined(eigen.vectors(count))
        stretched /= np.sqrt(squared_lengths(stretched))[:, np.newaxis]
        return stretched

    return Decomposition("gram", A.columns, eigen.values, axes, A.diagonal, A.gram.total)


def by_svd(A: CentredData) -> Decomposition:
    """Reduce A by QR to a small triangular matrix with the same singular values; take its SVD."""
    size = min(A.X.shape)
    triangle = np.empty((0, size))
    for strip in A.strips(at_least=8 * size if A.is_tall else 2 * size):
        triangle = np.asarray(np.linalg.qr(np.vstack([triangle, strip]), mode="r"))
    _, singular_values, vectors = np.linalg.svd(triangle)

    def axes(count: int) -> np.ndarray:
        if A.is_tall:
            return vectors[:count]
        # For a tiny λ, rounding leaves Aᵀu not quite orthogonal to earlier axes. QR corrects that.
        stretched = A.combined(vectors[:count])
        return linalg.qr(stretched.T, mode="economic", overwrite_a=True)[0].T

    values = singular_values**2
    return Decomposition("svd", A.columns, values, axes, A.diagonal, values.sum())


def _scale(variances: np.ndarray, mean: np.ndarray, precision: float) -> np.ndarray:
    deviation = np.sqrt(variances)
    # A column that varies only by rounding errors must not be magnified to variance 1.
    return np.where(deviation > precision * np.abs(mean), deviation, 1.0)


def _double_centred(gram: np.ndarray) -> np.ndarray:
    """Turn the Gram matrix of uncentred rows of whole numbers into that of the centred rows."""
    # Subtracting the whole part of the shift is exact, and the rest is too small to lose digits.
    for rounded in (np.rint, np.asarray):
        shift = rounded(gram.mean(axis=1) - gram.mean() / 2)
        gram -= shift
        gram -= shift[:, np.newaxis]
    return gram


def eigenpairs(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The `count` largest eigenvalues of a symmetric matrix, and their eigenvectors as rows."""
    values, vectors = linalg.eigh(matrix, driver="evd")
    return values[::-1][:count].clip(min=0), vectors.T[::-1][:count]

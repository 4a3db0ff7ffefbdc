"""The first step of PCA: the centred, and perhaps scaled, data A = (X − μ) / scale.

A itself would take eight times the memory of the pixels, so its products are made a block of X at
a time.
"""

from abc import ABC, abstractmethod
from functools import cached_property

import numpy as np

from facerec.parallel import on_all_cores
from facerec.subspace.blocks import BLOCK_VALUES, CACHED_VALUES, products_of, row_blocks, slices
from facerec.subspace.pca.eigen import Spectrum
from facerec.subspace.pca.moments import (
    Moments,
    column_means,
    holds_pixels,
    pixel_totals,
    precision_of,
)


class Centred(ABC):
    """What is known of A (N × D), however its rows are given."""

    def __init__(self, count: int, mean: np.ndarray, precision: float) -> None:
        self.count, self.width = count, len(mean)
        self.mean, self.scale = mean, np.ones(len(mean))
        self.precision = precision  # the relative rounding error of the values in X

    @property
    def is_wide(self) -> bool:
        return self.width > self.count

    @property
    def largest_rank(self) -> int:
        return min(self.count - 1, self.width)  # centred rows sum to zero

    @abstractmethod
    def squares(self) -> np.ndarray:
        """The sum of squares of each column, (D,)."""

    def standardise(self, ddof: int) -> None:
        """Divide each column by its standard deviation."""
        deviation = np.sqrt(self.squares() / (self.count - ddof))
        # A column that varies only by rounding errors must not be magnified to variance 1.
        self.scale = np.where(deviation > self.precision * np.abs(self.mean), deviation, 1.0)

    def _scaled(self, scatter: np.ndarray) -> np.ndarray:
        scatter /= self.scale
        scatter /= self.scale[:, np.newaxis]
        return scatter


class CentredMoments(Centred):
    """Only the moments of the rows are known, which is enough for the covariance matrix."""

    def __init__(self, moments: Moments) -> None:
        super().__init__(moments.count, moments.mean, moments.precision)
        self._moments = moments

    def squares(self) -> np.ndarray:
        return self.scatter().diagonal().clip(min=0)

    def scatter(self) -> np.ndarray:
        """AᵀA, (D, D)."""
        return self._scaled(self._moments.scatter)


class CentredRows(Centred):
    """The Gram matrix and the weighted sums are multiplied in `product_type`."""

    def __init__(self, X: np.ndarray, product_type: type = np.float64) -> None:
        mean, self._mean_rounding = column_means(X)
        super().__init__(len(X), mean, precision_of(X.dtype))
        self._X, self._product_type = X, product_type

    def squares(self) -> np.ndarray:
        blocks = (self.block(rows) for rows in row_blocks(self._X))
        return np.asarray(sum(np.einsum("nd,nd->d", block, block) for block in blocks))

    def scatter(self) -> np.ndarray:
        """AᵀA, (D, D)."""
        return self._scaled(Moments.of(self._X).scatter)

    @cached_property
    def gram(self) -> Spectrum:
        """AAᵀ, (N, N): the dot product of every two rows."""
        if (self.scale == 1).all() and holds_pixels(self._X):
            return Spectrum(_double_centred(pixel_totals(self._X.T)[1]))
        step = max(512, BLOCK_VALUES // self.count)
        return Spectrum(products_of(lambda part: self._columns(part).T, self._X.T.shape, step))

    def weighted_sums(self, weights: np.ndarray) -> np.ndarray:
        """weights · A: (ℓ, D), for weights (ℓ, N)."""
        weights = np.ascontiguousarray(weights, self._product_type)
        sums = np.empty((len(weights), self.width))
        on_all_cores(
            lambda part: np.matmul(weights, self._columns(part), out=sums[:, part]),
            slices(self.width, max(128, CACHED_VALUES // self.count)),
        )
        return sums

    def shortened(self) -> np.ndarray:
        """A matrix of at most D rows that has the same singular values and axes as A.

        If A is tall, that is the triangle R of A = QR, since RᵀR = AᵀA.
        """
        if self.is_wide:
            return self.block()
        triangle = np.empty((0, self.width))
        for rows in row_blocks(self._X, at_least=8 * self.width):
            triangle = np.asarray(np.linalg.qr(np.vstack([triangle, self.block(rows)]), mode="r"))
        return triangle

    def _columns(self, part: slice) -> np.ndarray:
        return self.block(columns=part).astype(self._product_type, copy=False)

    def block(self, rows: slice = slice(None), columns: slice = slice(None)) -> np.ndarray:
        block = self._X[rows, columns].astype(np.float64)
        block -= self.mean[columns]
        if self._mean_rounding is not None:
            # The mean's rounding error is the same in every row, and would look like a component.
            block -= self._mean_rounding[columns]
        if (self.scale[columns] != 1).any():
            block /= self.scale[columns]
        return block


def _double_centred(gram: np.ndarray) -> np.ndarray:
    """Turn the Gram matrix of uncentred rows of whole numbers into that of the centred rows."""
    # Subtracting the whole part of the shift is exact, and the rest is too small to lose digits.
    for rounded in (np.rint, np.asarray):
        shift = rounded(gram.mean(axis=1) - gram.mean() / 2)
        gram -= shift
        gram -= shift[:, np.newaxis]
    return gram

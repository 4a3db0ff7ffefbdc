"""PCA of many subsets of the same rows, from one matrix of their dot products."""

import numpy as np
from scipy import linalg

from facerec.subspace.pca.eigen import Spectrum, eigenpairs
from facerec.subspace.pca.estimator import fit_up_to
from facerec.subspace.pca.rank import count_for

RESOLUTION = 1e-6  # in float32, an eigenvalue below this share of the largest is only rounding
MOST_EXACT_ROWS = 1000  # a larger fold starts from the PCA of all the rows, if that is faster
SPARE = 1.2  # it starts from this many directions for each component that it keeps
MOST_DIRECTIONS = 0.6  # for each row; with more of them, the exact fit is the faster one

Scores = tuple[np.ndarray, np.ndarray]  # of the training rows and of the held rows, in float32


class FoldPCA:
    """PCA for each fold of a cross-validation. A fit's time does not depend on the columns."""

    def __init__(self, rows: np.ndarray | Spectrum, sample: np.ndarray | None = None) -> None:
        """Give the rows, or their centred Gram matrix and the `sample` that the folds divide."""
        if not isinstance(rows, Spectrum):
            centred = np.subtract(rows, rows.mean(axis=0, dtype=np.float64), dtype=np.float32)
            rows = Spectrum(centred @ centred.T)
        self._gram, gram = rows, rows.matrix
        self._sample = np.arange(len(gram)) if sample is None else sample
        products = gram if sample is None else gram[sample].take(sample, axis=1)
        self._products = products.astype(np.float32, copy=False)
        self._weights = self._along = np.empty((len(products), 0), np.float32)

    def scores(self, held: np.ndarray, wanted: float) -> Scores:
        """Fit on the rows that are not `held` out. Return their scores and the held rows' scores.

        `wanted` is a fraction of the variance, or a count. A count is reduced to the rank.
        """
        if (size := np.count_nonzero(~held)) > MOST_EXACT_ROWS:
            count = round(
                SPARE * _count(self._gram.leading(wanted)[0], self._gram.total, wanted, len(held))
            )
            if 0 < count <= MOST_DIRECTIONS * size:
                return self._starting_from(count, held, wanted)
        own, across = self._centred(held, ~held, ~held), self._centred(held, held, ~held)
        values, vectors = eigenpairs(own, wanted)
        count = _count(values, own.trace(dtype=np.float64), wanted, len(own))
        vectors, lengths = vectors[:count].T, np.sqrt(values[:count], dtype=np.float32)
        return vectors * lengths, across @ vectors / lengths

    def products(self, held: np.ndarray) -> np.ndarray:
        """The dot products among the held rows, after subtracting the mean of the other rows."""
        return self._centred(held, held, held)

    def _starting_from(self, count: int, held: np.ndarray, wanted: float) -> Scores:
        """PCA of the training rows within `count` directions, which is nearly their full PCA.

        A component of all the rows is a weighted sum of them. We drop the held rows from that sum.
        What is left is close to a component of the training rows, and is made of those alone.
        With exact folds, training on 3,000 faces takes 28 s of CPU time instead of 11 s.
        """
        values, vectors = self._gram.leading(count)
        if self._weights.shape[1] != count:
            self._weights = vectors.T[self._sample].astype(np.float32)
            self._along = self._products @ self._weights
        weights, with_mean = self._weights[~held], self._with_mean(held)
        # Each row's product with each direction, once both are centred on the training rows.
        along = self._along - self._products[held].T @ self._weights[held]
        along -= np.outer(with_mean, weights.sum(axis=0))
        along -= along[~held].mean(axis=0)
        coordinates = _orthonormal(along, weights.T @ along[~held], RESOLUTION * values[0])
        training = coordinates[~held]
        if training.size:
            values, axes = eigenpairs(training.T @ training, None)
            total = np.sum((self._products.diagonal() - with_mean)[~held], dtype=np.float64)
            coordinates = coordinates @ axes[: _count(values, total, wanted, len(training))].T
        return coordinates[~held], coordinates[held]

    def _with_mean(self, held: np.ndarray) -> np.ndarray:
        """Each row's product with the mean of the training rows."""
        return self._products @ (~held / np.count_nonzero(~held)).astype(np.float32)

    def _centred(self, held: np.ndarray, rows: np.ndarray, columns: np.ndarray) -> np.ndarray:
        with_mean = self._with_mean(held)
        products = self._products[rows].compress(columns, axis=1)
        products -= with_mean[columns]
        products -= (with_mean[rows] - with_mean[~held].mean())[:, np.newaxis]
        return products


class TallFoldPCA:
    """The same for rows that are too many for a Gram matrix. Each fold is fitted afresh."""

    def __init__(self, rows: np.ndarray) -> None:
        self._rows = rows

    def scores(self, held: np.ndarray, wanted: float) -> Scores:
        scores = fit_up_to(self._rows[~held], wanted).transform(self._rows).astype(np.float32)
        return scores[~held], scores[held]

    def products(self, held: np.ndarray) -> np.ndarray:
        mean = self._rows[~held].mean(axis=0, dtype=np.float64)
        centred = np.subtract(self._rows[held], mean, dtype=np.float32)
        return centred @ centred.T


class UncentredFolds:
    """The same with no centring, for coordinates in the whole span of each fold's rows."""

    def __init__(self, rows: np.ndarray) -> None:
        self._rows = rows

    def scores(self, held: np.ndarray, wanted: float) -> Scores:
        training = self._rows[~held]
        is_wide = len(training) < training.shape[1]
        scores = self._rows @ np.linalg.qr(training.T)[0] if is_wide else self._rows
        return scores[~held], scores[held]

    def products(self, held: np.ndarray) -> np.ndarray:
        return self._rows[held] @ self._rows[held].T


def _count(values: np.ndarray, total: float, wanted: float, rows: int) -> int:
    resolved = np.count_nonzero(values > RESOLUTION * values.max(initial=0))
    return min(count_for(wanted, values, total), rows - 1, int(resolved))


def _orthonormal(along: np.ndarray, overlaps: np.ndarray, least: float) -> np.ndarray:
    """Turn the rows' products with some directions into coordinates on orthonormal axes.

    `overlaps` are the directions' products with each other, and their Cholesky factor makes the
    change. Its pivoting leaves out a direction that adds less than `least` to the others.
    """
    if overlaps.diagonal().max() <= least:
        return along[:, :0]
    factor, order, rank, _ = linalg.lapack.spstrf(overlaps, least)
    along = along.take(order[:rank] - 1, axis=1)
    return linalg.solve_triangular(factor[:rank, :rank], along.T, trans="T").T

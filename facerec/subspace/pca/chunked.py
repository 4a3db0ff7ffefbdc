"""PCA of rows that come in chunks, and may not fit in memory.

Tall rows are summed up as `Moments`, and wide rows are loaded. If both sides are large, even
forming the covariance or Gram matrix takes too long, and the randomised solver takes over.
"""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from facerec.errors import FacerecError, warn
from facerec.progress import task
from facerec.subspace.blocks import PRODUCT_ROWS, row_blocks
from facerec.subspace.pca.centring import Centred, CentredMoments, CentredRows
from facerec.subspace.pca.eigen import eigenpairs
from facerec.subspace.pca.estimator import PCA, from_decomposition
from facerec.subspace.pca.folds import FoldPCA, TallFoldPCA
from facerec.subspace.pca.moments import Moments
from facerec.subspace.pca.rank import check_count, count_for, is_count, wants_all
from facerec.subspace.pca.solvers import (
    Decomposition,
    by_covariance,
    count_above_rounding,
    decompose,
)

SOLVERS = ("auto", "exact", "randomized")
LARGEST_EXACT_SIDE = 8192  # a matrix of this side takes 0.5 GB, and about a minute to decompose
# The randomised solver:
SPARE = 16  # extra directions, which make the last components converge faster
FIRST_GUESS = 64  # the first ℓ to try when a fraction of the variance is wanted
TOLERANCE = 1e-3
MOST_PASSES = 12  # if more are needed, the eigenvalues are so alike that the axes mean little


class ChunkedRows(Protocol):
    """A matrix X (N × D) that is made a chunk of rows at a time."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def whole(self) -> np.ndarray:
        """All of X. It is asked for only if X has more columns than rows."""

    def summed(self, work: Callable[[np.ndarray], Any], description: str) -> Any:
        """The sum of `work` over the chunks, in their order."""


@dataclass
class HeldRows:
    """A matrix that is in memory, as one chunk."""

    matrix: np.ndarray

    @property
    def shape(self) -> tuple[int, int]:
        return self.matrix.shape[0], self.matrix.shape[1]

    def whole(self) -> np.ndarray:
        return self.matrix

    def summed(self, work: Callable[[np.ndarray], Any], description: str) -> Any:
        return work(self.matrix)


class ChunkedPCA:
    """Fits PCA to the rows, and to the folds of a cross-validation among them.

    `precision` is the type in which wide rows are multiplied.
    """

    def __init__(
        self, rows: ChunkedRows, solver: str = "auto", precision: type = np.float64
    ) -> None:
        if solver not in SOLVERS:
            raise FacerecError(f"the solver is {solver!r}; choose from {', '.join(SOLVERS)}")
        self._rows, self._solver, self._precision = rows, solver, precision

    def fit(self, wanted: float | None, *, up_to: bool = False) -> PCA:
        """With `up_to`, a count above the rank gives all the components instead of an error."""
        check_count(wanted)
        A, found = self._decomposed(wanted)
        if up_to and is_count(wanted):
            wanted = count_above_rounding(A, found)
        return from_decomposition(A, found, wanted)

    def folds(
        self, sample: np.ndarray, sampled_rows: Callable[[], np.ndarray]
    ) -> FoldPCA | TallFoldPCA:
        """For cross-validation on the rows whose indices are in `sample`."""
        count, width = self._rows.shape
        if count < width and count <= LARGEST_EXACT_SIDE and self._solver != "randomized":
            A = self._loaded
            with task("Preparing folds"):
                return FoldPCA(A.gram, sample)  # `fit` needs the same Gram matrix
        if len(sample) > min(2 * width, LARGEST_EXACT_SIDE):
            return TallFoldPCA(sampled_rows())
        return FoldPCA(sampled_rows())

    def _decomposed(self, wanted: float | None) -> tuple[Centred, Decomposition]:
        (count, width), side = self._rows.shape, min(self._rows.shape)
        # For a large share of the components, the exact solver is the faster one at any size.
        is_slow = side > LARGEST_EXACT_SIDE and not wants_all(wanted) and (wanted or 0) <= side / 8
        if self._solver == "randomized" or (self._solver == "auto" and is_slow):
            return _by_random_directions(self._rows, wanted)
        if count >= width:
            summed = CentredMoments(self._rows.summed(Moments.of, "Summing images"))
            with task("Fitting PCA"):
                return summed, by_covariance(summed, wanted)
        A = self._loaded
        with task("Fitting PCA"):
            return A, decompose(A, wanted)

    @cached_property
    def _loaded(self) -> CentredRows:
        return CentredRows(self._rows.whole(), self._precision)


class _ColumnMoments(Centred):
    """Like `Moments`, but with only the diagonal of the scatter matrix."""

    def __init__(self, count: int, mean: np.ndarray, precision: float, squares: np.ndarray) -> None:
        super().__init__(count, mean, precision)
        self._squares = squares

    @classmethod
    def of(cls, X: np.ndarray) -> "_ColumnMoments":
        A = CentredRows(X)
        return cls(A.count, A.mean, A.precision, A.squares())

    def squares(self) -> np.ndarray:
        return self._squares

    def __add__(self, other: "_ColumnMoments") -> "_ColumnMoments":
        count, gap = self.count + other.count, other.mean - self.mean
        mean = self.mean + gap * (other.count / count)
        squares = self._squares + other._squares + gap**2 * (self.count * other.count / count)
        return _ColumnMoments(count, mean, self.precision, squares)


def _by_random_directions(rows: ChunkedRows, wanted: float | None) -> tuple[Centred, Decomposition]:
    """Approximate the leading eigenvectors v of S = AᵀA, without forming S.

    One pass over the rows multiplies some directions by S, as Aᵀ(Av). We then solve the small
    problem within all the directions so far (the Rayleigh–Ritz method). A true eigenvalue lies
    within |Sv − cv| of each value c, and these residuals are also the next pass's directions.

    This is kept because it is seven times as fast as the exact solver on 20,000 faces. The
    randomised SVDs of the libraries need all the rows in memory, and do not state their error.
    """
    if wants_all(wanted):
        raise FacerecError("the randomized solver needs a count, or a fraction below 1")
    A: _ColumnMoments = rows.summed(_ColumnMoments.of, "Summing images")
    total = float(A.squares().sum())
    count = min(int(wanted) if is_count(wanted) else FIRST_GUESS, A.largest_rank)
    directions = np.random.default_rng(0).standard_normal((count + SPARE, A.width))
    axes = products = np.empty((0, A.width))  # orthonormal rows, and their products with S
    passes, error = 0, np.inf
    # One pass cannot tell a small eigenvalue from a direction that missed it.
    while passes < 2 or (error > TOLERANCE and passes < MOST_PASSES):
        directions = np.linalg.qr(np.vstack([axes, directions]).T)[0].T[len(axes) :]
        if len(directions):
            times_scatter = partial(_times_scatter, mean=A.mean, directions=directions)
            axes = np.vstack([axes, directions])
            products = np.vstack([products, rows.summed(times_scatter, "Refining components")])
        values, rotation = eigenpairs(axes @ products.T, None)
        needed = min(count_for(wanted, values, total), A.largest_rank)
        count = min(needed, len(values))
        kept = rotation[: 2 * (count + SPARE)]
        axes, products, values = kept @ axes, kept @ products, values[: len(kept)]
        directions = (products - values[:, np.newaxis] * axes)[: count + SPARE]

        found = Decomposition("randomized", values[:count], axes[:count], total)
        real = count_above_rounding(A, found)
        error = float(np.max(np.linalg.norm(directions[:real], axis=1) / values[:real], initial=0))
        # Until there are enough directions to reach a fraction, their number doubles.
        if count == needed or real < count:
            passes += 1
    warn(
        f"PCA of {A.count:,} × {A.width:,} values used the randomized solver; the relative error "
        f"of each variance is at most {error:.1e}"
    )
    return A, found


def _times_scatter(X: np.ndarray, mean: np.ndarray, directions: np.ndarray) -> np.ndarray:
    product = np.zeros(directions.shape)
    for rows in row_blocks(X, 2 * PRODUCT_ROWS):
        block = X[rows].astype(np.float64)
        block -= mean
        product += (directions @ block.T) @ block
    return product

"""The leading eigenvalues and eigenvectors of a scatter or Gram matrix, sorted, from scipy."""

import numpy as np
from scipy import linalg
from scipy.sparse.linalg import ArpackError, eigsh

from facerec.parallel import one_blas_thread
from facerec.subspace.pca.rank import count_for, is_count

# These affect only the speed. They say which of scipy's routines is likely to be the fastest.
SMALL_MATRIX = 1024  # up to this size, LAPACK is faster on one thread than on several
SHARE_FOR_EIGSH, SHARE_FOR_SUBSET = 1 / 20, 1 / 6  # of the eigenvectors, at most
MOST_RESTARTS = 20

Eigenpairs = tuple[np.ndarray, np.ndarray]  # the values (ℓ,), and the vectors as rows (ℓ, size)


class Spectrum:
    """A matrix that remembers its eigenvectors, so that a fit and its folds can share them."""

    def __init__(self, matrix: np.ndarray) -> None:
        self.matrix, self.total = matrix, float(matrix.trace(dtype=np.float64))
        self._values, self._vectors = np.empty(0), np.empty((0, len(matrix)), matrix.dtype)

    def leading(self, wanted: float | None) -> Eigenpairs:
        """`wanted` is a count, a fraction of the total, or None for all."""
        size = len(self.matrix)
        needed = min(wanted, size) if is_count(wanted) else size
        if len(self._values) < needed:
            with one_blas_thread(size <= SMALL_MATRIX):
                few = _few(self.matrix, needed)
                values, vectors = few or linalg.eigh(self.matrix, driver="evd")
            # scipy gives the smallest first.
            self._values, self._vectors = values[::-1].astype(float).clip(min=0), vectors.T[::-1]
        count = count_for(wanted, self._values, self.total)
        return self._values[:count], np.ascontiguousarray(self._vectors[:count])


def eigenpairs(matrix: np.ndarray, wanted: float | None) -> Eigenpairs:
    return Spectrum(matrix).leading(wanted)


def _few(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray] | None:
    """None if it is faster, or safer, to find them all."""
    size = len(matrix)
    if count > SHARE_FOR_SUBSET * size or not matrix.trace():
        return None
    if size > SMALL_MATRIX and count <= SHARE_FOR_EIGSH * size:
        return _by_eigsh(matrix, count)
    values, vectors = linalg.eigh(matrix, subset_by_index=(size - count, size - 1))
    # LAPACK may return too few if many eigenvalues are equal.
    return (values, vectors) if len(values) == count else None


def _by_eigsh(matrix: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray] | None:
    trace, starts = matrix.trace(), np.random.default_rng(0).standard_normal((2, len(matrix)))
    rest = matrix / trace  # because eigsh takes a very small eigenvalue for converged
    try:
        values, vectors = eigsh(rest, count, v0=starts[0], maxiter=MOST_RESTARTS)
        # It can miss a copy of a repeated eigenvalue, which would then be left in the rest.
        rest -= (vectors * values) @ vectors.T
        (largest_left,), _ = eigsh(rest, 1, v0=starts[1], maxiter=MOST_RESTARTS, tol=1e-6)
    except ArpackError:
        return None
    order = np.argsort(values)
    return (values[order] * trace, vectors[:, order]) if largest_left <= values.min() else None

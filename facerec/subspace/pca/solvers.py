"""The three textbook routes to the principal axes of the centred data A (N × D).

Each gives the leading eigenvalues c and eigenvectors v of the scatter matrix AᵀA, largest first.
The covariance matrix is AᵀA / (N − 1), so its eigenvalues are λ = c / (N − 1).

`wanted` is a count of components, a fraction of the variance, or None for all.
"""

from dataclasses import dataclass

import numpy as np
from scipy import linalg

from facerec.errors import FacerecError
from facerec.limits import MAX_ARRAY_BYTES
from facerec.subspace.blocks import squared_lengths
from facerec.subspace.pca.centring import Centred, CentredMoments, CentredRows
from facerec.subspace.pca.eigen import eigenpairs
from facerec.subspace.pca.rank import count_for

EPSILON = float(np.finfo(np.float64).eps)
# Forming AᵀA or AAᵀ leaves an error of about EPSILON times the largest eigenvalue in every other.
# An eigenvalue above this share of the largest still has ten correct digits.
SMALLEST_SAFE_SHARE = 1e-6
TIE = 1e-9  # the sign rule treats loadings with a smaller relative difference as equal


@dataclass(frozen=True)
class Decomposition:
    solver: str
    values: np.ndarray  # (ℓ,), the eigenvalues c
    axes: np.ndarray  # (ℓ, D), the eigenvectors v
    total: float  # the sum of all the eigenvalues, wanted or not


def by_covariance(A: CentredRows | CentredMoments, wanted: float | None) -> Decomposition:
    """Solve AᵀA v = c v, a problem of size D × D."""
    scatter = A.scatter()
    values, axes = eigenpairs(scatter, wanted)
    return Decomposition("covariance", values, axes, scatter.trace())


def by_gram(A: CentredRows, wanted: float | None) -> Decomposition:
    """Solve AAᵀ u = c u, a problem of size N × N. This is Turk and Pentland's trick.

    Multiplying by Aᵀ gives AᵀA (Aᵀu) = c (Aᵀu). So v is Aᵀu, scaled to length 1.
    """
    values, vectors = A.gram.leading(wanted)
    axes = A.weighted_sums(vectors)
    lengths = np.sqrt(squared_lengths(axes))[:, np.newaxis]
    axes /= np.where(lengths > 0, lengths, 1)
    return Decomposition("gram", values, axes, A.gram.total)


def by_svd(A: CentredRows, wanted: float | None) -> Decomposition:
    """Factorise A = U Σ Vᵀ. Then AᵀA = V Σ² Vᵀ, so c = σ² and v is a row of Vᵀ."""
    _, singular_values, axes = linalg.svd(A.shortened(), full_matrices=False, overwrite_a=True)
    values = singular_values**2
    count = count_for(wanted, values, values.sum())
    return Decomposition("svd", values[:count], axes[:count], values.sum())


SOLVERS = {"covariance": by_covariance, "gram": by_gram, "svd": by_svd}


def decompose(A: CentredRows, wanted: float | None, solver: str = "auto") -> Decomposition:
    """With "auto", take the smaller matrix, and the SVD if that was not precise enough."""
    if solver != "auto":
        _check_size(A, solver)
        return SOLVERS[solver](A, wanted)
    found = by_gram(A, wanted) if A.is_wide else by_covariance(A, wanted)
    values = found.values[: A.largest_rank]
    is_precise = not len(values) or values[-1] >= SMALLEST_SAFE_SHARE * values[0]
    return found if is_precise else by_svd(A, wanted)


def _check_size(A: Centred, solver: str) -> None:
    side = {"covariance": A.width, "gram": A.count}.get(solver, 0)
    if 8 * side**2 > MAX_ARRAY_BYTES:
        raise FacerecError(
            f"the {solver} matrix would have {side:,} × {side:,} entries, which is over the limit "
            f'of {MAX_ARRAY_BYTES:,} bytes; use solver="auto"'
        )


def count_above_rounding(A: Centred, found: Decomposition) -> int:
    """How many of the components are more than rounding errors, of the solver or of the data."""
    values, axes = found.values[: A.largest_rank], found.axes[: A.largest_rank]
    if found.solver == "svd":
        resolution = (max(A.count, A.width) * EPSILON) ** 2
    else:
        resolution = max(min(A.count, A.width), 32) * EPSILON
    magnitude = np.abs(A.mean) / A.scale
    if A.precision > EPSILON:  # in float64, the solver's resolution covers the spread
        magnitude += np.sqrt(A.squares() / A.count)
    noise = np.einsum("ld,ld,d->l", axes, axes, (A.precision * magnitude) ** 2)
    # (√N + √D)² is the largest eigenvalue of the scatter of unit noise.
    noise *= (np.sqrt(A.count) + np.sqrt(A.width)) ** 2
    real = np.flatnonzero(values > np.maximum(noise, resolution * values.max(initial=0)))
    return int(real[-1]) + 1 if len(real) else 0


def with_fixed_signs(axes: np.ndarray) -> np.ndarray:
    """Flip each row so that its first entry of largest magnitude is positive."""
    large = (1 - TIE) * np.maximum(axes.max(axis=1), -axes.min(axis=1))[:, np.newaxis]
    first_largest = np.argmax((axes >= large) | (axes <= -large), axis=1)
    return axes * np.sign(axes[np.arange(len(axes)), first_largest])[:, np.newaxis]

"""PCA of rows that come in chunks, and may not fit in memory."""

from collections.abc import Callable
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from facerec.errors import FacerecError, RankError, warn
from facerec.progress import task
from facerec.subspace.pca.estimator import PCA, from_decomposition
from facerec.subspace.pca.folds import FoldPCA
from facerec.subspace.pca.moments import Moments
from facerec.subspace.pca.randomized import by_random_directions
from facerec.subspace.pca.selection import check_count, decompose_wide
from facerec.subspace.pca.solvers import CentredData

SOLVERS = ("auto", "exact", "randomized")
LARGEST_EXACT_SIDE = 8192  # a matrix of this side takes 0.5 GB, and about a minute to decompose


class ChunkedRows(Protocol):
    """A matrix X (N × D) that is made a chunk of rows at a time."""

    @property
    def shape(self) -> tuple[int, int]: ...

    def whole(self) -> np.ndarray:
        """All of X. It is asked for only if X has more columns than rows."""

    def summed(self, work: Callable[[np.ndarray], Any], description: str) -> Any:
        """The sum of `work` over the chunks, in their order."""


class ChunkedPCA:
    """Fits PCA to the rows, and to the folds of a cross-validation among them.

    `precision` is the type in which the dot products of wide rows are computed.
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
        count, width = self._rows.shape
        fit: Callable[[Any], PCA]
        if self._solver == "randomized" or (
            self._solver == "auto" and _is_past_exact(self._rows.shape, wanted)
        ):
            fit = self._randomized(wanted)
        elif count >= width:
            fit = partial(_from_moments, self._rows.summed(Moments.of, "Summing images"))
        else:
            fit = partial(_from_rows, self._centred)
        with task("Fitting PCA"):
            try:
                return fit(wanted)
            except RankError as error:
                if not up_to:
                    raise
                return fit(error.rank)

    def folds(self, sample: np.ndarray, sampled_rows: Callable[[], np.ndarray]) -> FoldPCA:
        """For cross-validation on the rows with the indices in `sample`."""
        count, width = self._rows.shape
        if count < width and count <= LARGEST_EXACT_SIDE and self._solver != "randomized":
            centred = self._centred  # `fit` needs the same Gram matrix
            with task("Preparing folds"):
                return FoldPCA(centred, sample)
        return FoldPCA(sampled_rows())

    @cached_property
    def _centred(self) -> CentredData:
        return CentredData(self._rows.whole(), False, self._rows.shape[0] - 1, self._precision)

    def _randomized(self, wanted: float | None) -> Callable[[Any], PCA]:
        if _wants_all(wanted):
            raise FacerecError("the randomized solver needs a count, or a fraction below 1")
        summed = partial(self._rows.summed, description="Refining components")
        spectrum, error = by_random_directions(summed, wanted)
        count, width = self._rows.shape
        warn(
            f"PCA of {count:,} × {width:,} values used the "
            f"randomized solver; the relative error of each variance is at most {error:.1e}"
        )
        return partial(from_decomposition, spectrum)


def _wants_all(wanted: float | None) -> bool:
    return wanted is None or (wanted == 1 and not isinstance(wanted, int | np.integer))


def _is_past_exact(shape: tuple[int, int], wanted: float | None) -> bool:
    """For a large share of the components, the exact solver is the faster one at any size."""
    side = min(shape)
    return side > LARGEST_EXACT_SIDE and not _wants_all(wanted) and (wanted or 0) <= side / 8


def _from_moments(moments: Moments, wanted: float | None) -> PCA:
    return PCA(wanted).fit_moments(moments)


def _from_rows(A: CentredData, wanted: float | None) -> PCA:
    return from_decomposition(decompose_wide(A, wanted), wanted)

"""Fitting probabilistic PCA to a table with gaps, by expectation–maximisation (EM).

EM repeats two steps. It fills the gaps from the current model, and then fits the model to the
filled table, allowing for how uncertain the filled values are. The columns are standardised
first, so the answer does not depend on their units.
"""

from dataclasses import dataclass
from itertools import product

import numpy as np

from facerec.errors import FacerecError, some
from facerec.progress import track
from facerec.subspace.blocks import BLOCK_VALUES, row_blocks
from facerec.subspace.pca.centring import CentredRows
from facerec.subspace.pca.eigen import eigenpairs
from facerec.subspace.pca.probabilistic import ProbabilisticPCA
from facerec.subspace.pca.solvers import by_gram

RANKS = (0, 1, 2, 3, 4, 6, 8, 11, 15, 20, 30, 45, 65, 100)
# A ridge is added to the variance in every direction. It keeps a model of few rows from trusting
# relations between the columns that hold only by chance.
RIDGES = (1e-6, 0.003, 0.03, 0.1, 0.3)
FIRST_RANK, FIRST_RIDGE, FIRST_ROUNDS = 30, 0.03, 8
MOST_ROUNDS, TOLERANCE = 60, 1e-3  # EM stops when the filled values move by less than this
FOLDS, HIDDEN_SHARE, TESTED_VALUES = 5, 0.1, 100_000
FEWEST_SAMPLED_ROWS = 2000
# A value is extreme if it is this many times as far from its column's median as all but the
# farthest few are. For a normal column, that is 16 standard deviations. Skewed measurements
# come close to it, and leaving those out would spoil the fit.
EXTREME, FARTHEST_SHARE, FEWEST_TO_JUDGE = 8, 0.05, 5
BORNE_OUT = 1 / 3  # if the rest of its row predicts this share of its distance from the mean
MOST_SLIPS = 3  # in one row


@dataclass(frozen=True, eq=False)
class Imputation:
    """A model of the standardised rows (x − centre) / scale, which fills their gaps."""

    centre: np.ndarray
    scale: np.ndarray
    model: ProbabilisticPCA
    ridge: float
    usual_range: np.ndarray | None = None  # (2, D): beyond these limits, a value may be a slip

    def standardised(self, X: np.ndarray) -> np.ndarray:
        """The standardised rows, with their NaNs filled."""
        return self.model.completed((X - self.centre) / self.scale, self.ridge).rows

    def filled(self, X: np.ndarray) -> np.ndarray:
        """A float64 copy of X with its NaNs filled. The other values are not changed."""
        filled = X.astype(np.float64)
        for rows in row_blocks(filled):
            block = filled[rows]
            expected = self.standardised(self._without_slips(block)) * self.scale + self.centre
            np.copyto(block, expected, where=np.isnan(block))
        return filled

    def _without_slips(self, X: np.ndarray) -> np.ndarray:
        """Hide each extreme value that the rest of its row does not bear out.

        A huge house with a huge price is real, and says much about its missing number of rooms.
        A small house with a huge price is a slip, and must not say anything.
        """
        if self.usual_range is None:
            return X
        X, gaps = X.copy(), np.isnan(X).sum(axis=1, keepdims=True)
        suspects = _are_outside(X, self.usual_range) & (gaps > 0) & (gaps < X.shape[1] - 1)
        sizes = np.where(suspects, np.abs(X - self.centre) / self.scale, 0)
        for _ in range(MOST_SLIPS):
            if not len(rows := np.flatnonzero(sizes.any(axis=1))):
                break
            columns = sizes[rows].argmax(axis=1)
            values, X[rows, columns], sizes[rows, columns] = X[rows, columns], np.nan, 0
            expected = self.standardised(X[rows])[np.arange(len(rows)), columns]
            share = expected * self.scale[columns] / (values - self.centre[columns])
            X[rows, columns] = np.where(share >= BORNE_OUT, values, np.nan)
        return X


def fit_imputation(X: np.ndarray) -> Imputation:
    """Fit to the observed values of X (N × D). The rank and the ridge are cross-validated."""
    if len(empty := np.flatnonzero(np.isnan(X).all(axis=0))):
        raise FacerecError(f"no row has a value in column {some(list(map(str, empty)))}")
    # Extreme values would bend the model towards themselves, so it is fitted as if they were gaps.
    usual_range = _usual_range(X)
    X = np.where(_are_outside(X, usual_range), np.nan, X)
    centre, spread = np.nanmean(X, axis=0, dtype=float), np.nanstd(X, axis=0, dtype=float)
    scale = np.where(spread > 1e-14 * np.abs(centre), spread, 1)
    rng = np.random.default_rng(0)
    # The model of a very long table is as good from a sample, and far quicker to fit.
    sample = rng.permutation(len(X))[: max(FEWEST_SAMPLED_ROWS, BLOCK_VALUES // X.shape[1])]
    Z = (X[sample] - centre) / scale
    # Cross-validation needs a first fill. A low rank keeps it from copying one row into another.
    first_rank = min(FIRST_RANK, len(Z) // 8)
    first = _by_em(
        Z, leading_components(np.nan_to_num(Z), 0), first_rank, FIRST_RIDGE, FIRST_ROUNDS
    )
    rank, ridge = _cross_validated(Z, first, rng)
    return Imputation(centre, scale, _by_em(Z, first, rank, ridge, MOST_ROUNDS), ridge, usual_range)


def _usual_range(X: np.ndarray) -> np.ndarray:
    """Each column's lower and upper limit, (2, D). A few wild values cannot move them."""
    medians = np.nanmedian(X.astype(np.float64, copy=False), axis=0)
    deviations = np.sort(np.nan_to_num(np.abs(X - medians)), axis=0)[::-1]
    # Only the values that differ count, or the ones among many zeros would all be extreme.
    differing = np.count_nonzero(deviations, axis=0)
    farthest = np.ceil(FARTHEST_SHARE * differing).astype(int).clip(max=len(X) - 1)
    ranks = np.where(differing < FEWEST_TO_JUDGE, 0, farthest)
    reach = EXTREME * deviations[ranks, np.arange(X.shape[1])]
    return np.array([medians - reach, medians + reach])


def _are_outside(X: np.ndarray, limits: np.ndarray) -> np.ndarray:
    return (limits[0] > X) | (limits[1] < X)


def _by_em(
    Z: np.ndarray, model: ProbabilisticPCA, rank: int, ridge: float, rounds: int
) -> ProbabilisticPCA:
    missing, before = np.isnan(Z), np.inf
    for _ in track(range(rounds), "Filling the gaps"):
        filled = model.completed(Z, ridge).rows
        model = leading_components(filled, rank, _uncertainty(model, missing))
        if not missing.any() or np.sqrt(np.mean((filled[missing] - before) ** 2)) < TOLERANCE:
            break
        before = filled[missing]
    return model


def _uncertainty(model: ProbabilisticPCA, missing: np.ndarray) -> np.ndarray:
    """The scatter that filled values lack, because each is only an expected value.

    For a wide table the D × D matrix is too costly, so a 1 × 1 matrix stands in for its trace.
    """
    if missing.shape[1] > len(missing):
        return np.array([[model.rest * missing.sum()]])
    return model.missing_scatter(missing)


def leading_components(
    filled: np.ndarray, rank: int, uncertainty: np.ndarray | None = None
) -> ProbabilisticPCA:
    """The maximum-likelihood model of complete rows, with at most `rank` components."""
    A, added = CentredRows(filled), np.zeros((1, 1)) if uncertainty is None else uncertainty
    rank = min(rank, max(1, A.width - 1), A.count // 2)
    if A.is_wide:
        found = by_gram(A, rank)
        values, axes, total = found.values, found.axes, found.total + added.trace()
    else:
        scatter = A.scatter() + added
        (values, axes), total = eigenpairs(scatter, rank), scatter.trace()
    real = values > 1e-12 * total
    return ProbabilisticPCA.with_total(A.mean, axes[real], values[real] / A.count, total / A.count)


def _cross_validated(
    Z: np.ndarray, first: ProbabilisticPCA, rng: np.random.Generator
) -> tuple[int, float]:
    """The rank and ridge that best restore values which we hide in rows left out of the fit."""
    (count, width), filled = Z.shape, first.completed(Z, FIRST_RIDGE).rows
    ranks = sorted({min(rank, width - 1, count // 2) for rank in RANKS})
    errors = dict.fromkeys(product(ranks, RIDGES), 0.0)
    for fold in track(range(min(FOLDS, count)), "Choosing the rank"):
        held = np.arange(count) % FOLDS == fold
        full = leading_components(filled[~held], ranks[-1], _uncertainty(first, np.isnan(Z[~held])))
        # A small table's rows are each tested several times, with different values hidden.
        tested = min(20 * held.sum(), max(1, TESTED_VALUES // FOLDS // width))
        truth = np.resize(Z[held], (tested, width))
        hidden = (rng.random(truth.shape) < HIDDEN_SHARE) & ~np.isnan(truth)
        for rank, ridge in errors:
            restored = full.truncated(rank).completed(np.where(hidden, np.nan, truth), ridge).rows
            errors[rank, ridge] += np.sum((restored - truth)[hidden] ** 2)
    return min(errors, key=errors.__getitem__)

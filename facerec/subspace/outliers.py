"""Which rows of a table do not belong with the others, and which variable is to blame.

A row can be unusual in two ways. Its score distance (Hotelling's T²) is Σ zₖ² / λₖ over its scores
z, and is large if it lies far out within the subspace. Its orthogonal distance (Q) is its squared
distance from the subspace, and is large if it breaks the relations between the columns.

A gross outlier would pull a component towards itself, and then look ordinary. So the subspace is
fitted to the ordinary rows only, and each of those is measured by a fit that leaves it out.
"""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy import special

from facerec.subspace.blocks import row_blocks, squared_lengths
from facerec.subspace.duplicates import FINGERPRINT, fingerprints
from facerec.subspace.pca.imputation import Imputation, leading_components
from facerec.subspace.pca.rank import count_for_fraction
from facerec.subspace.sampling import random_rows

FALSE_ALARMS = 0.01  # the share of normal rows that is flagged, half of it by each distance
GROSS = 4  # a row is left out of the fit if it lies this many standard deviations out
FEWEST_ROWS = 6
CENTRAL_SHARE = 0.75  # this share of the rows, those nearest the medians, is always in the fit
FAR = 6  # median deviations, or 4 σ; a row with such a value stays out of the first fit
ROUNDS = 3
VARIANCE_SHARE, MOST_COMPONENTS = 0.8, 10
FEWEST_FOLDS, MOST_FOLDS, VALUES_IN_ALL_FOLDS = 3, 20, 1_000_000
SAMPLED_ROWS = (500, 20_000)  # the least and the most
NEGLIGIBLE = 1e-12  # a smaller distance between standardised rows is only rounding


class Diagnosis(NamedTuple):
    distances: np.ndarray  # (N, 2): each row's T² and Q
    outliers: np.ndarray  # the indices of the rows that exceed a cut-off
    blamed: np.ndarray  # for each outlier, the column that fits the rest of its row least


@dataclass(frozen=True, eq=False)
class OutlierDetector:
    ordinary: Imputation  # the model of the ordinary rows
    cutoffs: np.ndarray  # for T² and for Q
    # A row lies unfairly close to a subspace that was fitted to it. So the rows of the fit are
    # remembered by their fingerprints, in sorted order, with the distances that they had left out.
    fitted_rows: np.ndarray  # (n,)
    fitted_distances: np.ndarray  # (n, 2)

    def diagnose(self, X: np.ndarray) -> Diagnosis:
        """Measure the rows of X, which may have gaps."""
        distances = _distances(self.ordinary, X)
        if len(known := self.fitted_rows):
            marks = _fingerprints(X)
            places = np.searchsorted(known, marks).clip(max=len(known) - 1)
            was_fitted = known[places] == marks
            distances[was_fitted] = self.fitted_distances[places[was_fitted]]
        outliers = np.flatnonzero((distances > self.cutoffs).any(axis=1))
        surprises = self.ordinary.model.surprises(self.ordinary.standardised(X[outliers]))
        return Diagnosis(distances, outliers, np.abs(surprises).argmax(axis=1))


def fit_detector(X: np.ndarray) -> OutlierDetector:
    """Learn what is ordinary from a table (N × D) that may itself hold outliers and gaps."""
    fallback = _standardisation(X, (np.zeros(X.shape[1]), np.ones(X.shape[1])))
    # A sample of a large table is enough. Its other rows are later measured as new ones.
    most = np.clip(VALUES_IN_ALL_FOLDS // X.shape[1], *SAMPLED_ROWS)
    X = X[random_rows(len(X), most)]
    central, ordinary = _first_guess(X)
    for attempt in range(ROUNDS):
        model, distances = _cross_fitted(X, ordinary, fallback)
        kept = (distances <= _cutoffs(distances[ordinary], GROSS)).all(axis=1) | central
        if attempt == ROUNDS - 1 or np.array_equal(kept, ordinary):
            break
        ordinary = kept
    # Student's t allows for how little a few rows tell about the spread.
    reach = special.stdtrit(ordinary.sum() - 1, 1 - FALSE_ALARMS / 2)
    marks = _fingerprints(X[ordinary])
    order = np.argsort(marks, kind="stable")
    return OutlierDetector(
        model,
        _cutoffs(distances[ordinary], reach),
        marks[order],
        distances[ordinary][order],
    )


def detector_from_theory(model: Imputation, count: int) -> OutlierDetector:
    """For a PCA whose `count` rows are no longer known. The rows are assumed to be normal."""
    rank, width = model.model.axes.shape
    free, level = max(1, count - rank), 1 - FALSE_ALARMS / 2
    score = rank * (count**2 - 1) / (count * free) * special.fdtri(max(1, rank), free, level)
    # The variances outside the subspace are unknown, so take the worst case: all in one direction.
    orthogonal = model.model.rest * (width - rank) * special.chdtri(1, 1 - level)
    floor = NEGLIGIBLE * model.model.variances.max(initial=1)
    cutoffs = np.maximum([score, orthogonal], [NEGLIGIBLE, floor])
    return OutlierDetector(model, cutoffs, np.empty(0, FINGERPRINT), np.empty((0, 2)))


def _first_guess(X: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Two masks, from medians alone: the central rows, and all the rows that seem ordinary."""
    columns = np.ma.masked_invalid(X)
    deviations = np.abs(columns - np.ma.median(columns, axis=0)).filled(0)
    # Zeros are skipped, or the ones in a column of mostly zeros would all be infinitely far.
    typical = np.ma.median(np.ma.masked_equal(deviations, 0), axis=0).filled(1)
    farthest = (deviations / typical).max(axis=1)
    central = np.argsort(np.argsort(farthest, kind="stable")) < CENTRAL_SHARE * len(X)
    return central, central | (farthest < FAR)


Standardisation = tuple[np.ndarray, np.ndarray]  # each column's centre and scale


def _standardisation(X: np.ndarray, fallback: Standardisation) -> Standardisation:
    """A column that is empty or constant in these rows gets the fallback's centre or scale."""
    columns = np.ma.masked_invalid(X)
    centre, spread = columns.mean(axis=0).filled(fallback[0]), columns.std(axis=0).filled(0)
    return centre, np.where(spread > 1e-14 * np.abs(centre), spread, fallback[1])


def _cross_fitted(
    X: np.ndarray, ordinary: np.ndarray, fallback: Standardisation
) -> tuple[Imputation, np.ndarray]:
    """The model of the ordinary rows, and each row's distances in a fit that did not use it."""
    rows = np.flatnonzero(ordinary)
    whole = _model(X[rows], fallback, None)
    distances = _distances(whole, X)
    folds = min(len(rows), np.clip(VALUES_IN_ALL_FOLDS // X.size, FEWEST_FOLDS, MOST_FOLDS))
    for fold in range(folds):
        held = np.arange(len(rows)) % folds == fold
        model = _model(X[rows[~held]], (whole.centre, whole.scale), len(whole.model.axes))
        distances[rows[held]] = _distances(model, X[rows[held]])
    return whole, distances


def _model(X: np.ndarray, fallback: Standardisation, rank: int | None) -> Imputation:
    """PCA of the standardised rows, with column means in the gaps. None chooses the rank."""
    centre, scale = _standardisation(X, fallback)
    most = min(MOST_COMPONENTS, max(1, len(X) // 5)) if rank is None else rank
    model = leading_components(np.nan_to_num((X - centre) / scale), most)
    if rank is None:
        wanted = count_for_fraction(model.variances, VARIANCE_SHARE * model.total_variance)
        model = model.truncated(wanted)
    return Imputation(centre, scale, model, 0.0)


def _distances(ordinary: Imputation, X: np.ndarray) -> np.ndarray:
    model, distances = ordinary.model, np.empty((len(X), 2))
    for rows in row_blocks(X):
        centred = ordinary.standardised(X[rows]) - model.mean
        scores = centred @ model.axes.T
        distances[rows, 0] = squared_lengths(scores / np.sqrt(model.variances))
        distances[rows, 1] = squared_lengths(centred - scores @ model.axes)
    return distances


def _cutoffs(distances: np.ndarray, reach: float) -> np.ndarray:
    """The values of T² and Q that lie `reach` standard deviations above those of these rows.

    Both are sums of squares, which are skewed. Their fourth roots are nearly normal.
    """
    roots = distances**0.25
    return ((roots.mean(axis=0) + reach * roots.std(axis=0, ddof=1)) ** 4).clip(min=NEGLIGIBLE)


def _fingerprints(X: np.ndarray) -> np.ndarray:
    return fingerprints(np.where(np.isnan(X), np.inf, X).astype("<f8"))

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_wine

from facerec import PCA
from facerec.subspace.outliers import FALSE_ALARMS, detector_from_theory, fit_detector
from facerec.subspace.pca.estimator import own_model

WINE = load_wine().data


def gaussian(count, width, rank, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(count, rank)) @ rng.normal(size=(rank, width))
    return (X + 0.3 * rng.normal(size=X.shape) + 10) * np.geomspace(0.01, 100, width)


def flagged(X):
    diagnosis = fit_detector(X).diagnose(X)
    return dict(zip(diagnosis.outliers.tolist(), diagnosis.blamed.tolist(), strict=True))


@given(st.integers(0, 177), st.integers(0, 12), st.sampled_from([8, 30, 178]))
def test_a_value_typed_100_times_too_large_is_flagged_and_blamed(row, column, count):
    X = np.roll(WINE, -row, axis=0)[:count].copy()
    X[0, column] *= 100
    assert flagged(X)[0] == column


def test_outliers_cannot_hide_in_a_component_of_their_own():
    X = gaussian(200, 8, 2)
    X[:20, 7] *= 100
    plain = detector_from_theory(own_model(PCA(2).fit(X)), len(X)).diagnose(X)
    assert np.count_nonzero(plain.outliers < 20) < 15
    assert flagged(X).items() >= {(row, 7) for row in range(20)}


def test_a_row_that_only_breaks_a_relation_has_a_large_orthogonal_distance():
    X = gaussian(300, 6, 1)
    X[0] = X.mean(axis=0) + X.std(axis=0) * [1.5, -1.5, 1.5, 1.5, -1.5, -1.5]
    detector = fit_detector(X)
    assert (detector.diagnose(X).distances[0] > detector.cutoffs).tolist() == [False, True]


@pytest.mark.parametrize(("count", "width", "rank"), [(3000, 10, 10), (600, 13, 3), (60, 200, 3)])
@pytest.mark.parametrize("gaps", [0, 0.1])
def test_normal_rows_are_flagged_at_about_the_stated_rate(count, width, rank, gaps):
    X = gaussian(count + 3000, width, rank)
    X[np.random.default_rng(1).random(X.shape) < gaps] = np.nan
    detector = fit_detector(X[:count])
    own, new = (len(detector.diagnose(rows).outliers) for rows in np.split(X, [count]))
    assert own <= 2 * FALSE_ALARMS * count + 1
    assert FALSE_ALARMS / 3 < new / 3000 < 2.5 * FALSE_ALARMS


def test_the_cutoffs_from_theory_are_not_too_eager():
    X = gaussian(4000, 8, 2)
    detector = detector_from_theory(own_model(PCA(2, scale=True).fit(X[:500])), 500)
    assert 0 < len(detector.diagnose(X[500:]).outliers) < 1.5 * FALSE_ALARMS * 3500


@pytest.mark.filterwarnings("error")
def test_constant_rare_and_dependent_columns_flag_nothing_by_themselves():
    X = gaussian(100, 2, 2)
    X = np.column_stack([X, X.sum(axis=1), np.full(100, 0.1), np.arange(100) % 5 == 0])
    assert len(flagged(X)) <= 3
    assert not flagged(np.outer(np.arange(20), [1, 2, 3]) * 1.0)

"""Probabilistic PCA against the full Gaussian, and filled tables against scikit-learn's."""

from unittest import mock

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import multivariate_normal
from sklearn import datasets
from sklearn.experimental import enable_iterative_imputer  # noqa: F401
from sklearn.impute import IterativeImputer
from sklearn.utils.estimator_checks import check_estimator

from facerec import PCA, FacerecError
from facerec.subspace.pca.probabilistic import ProbabilisticPCA


def blanked(X, share=0.1, seed=0):
    return np.where(np.random.default_rng(seed).random(X.shape) < share, np.nan, X)


def planted(count, width, rank, noise):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(count, rank)) @ rng.normal(size=(rank, width))
    return X + noise * rng.normal(size=X.shape)


@mock.patch("facerec.subspace.pca.probabilistic.LEAST_SAVING", 0)  # even so few rows share a solve
@given(
    rank=st.integers(0, 6),
    share=st.sampled_from([0, 0.2, 0.8, 1]),
    patterns=st.sampled_from([1, 6, 9]),
    noise=st.sampled_from([0, 0.5]),
    seed=st.integers(0, 99),
)
def test_conditioning_is_that_of_the_full_gaussian(rank, share, patterns, noise, seed):
    rng = np.random.default_rng(seed)
    axes, variances = np.linalg.qr(rng.normal(size=(7, 7)))[0][:rank], np.geomspace(9, 1, rank)
    model = ProbabilisticPCA(rng.normal(size=7), axes, variances, 0.3)
    covariance = axes.T * (variances - 0.3) @ axes + (0.3 + noise) * np.eye(7)
    missing = np.resize(rng.random((patterns, 7)) < share, (9, 7))
    rows = np.where(missing, np.nan, rng.normal(size=(9, 7)))
    scatter = np.zeros((7, 7))
    for row, m, *found in zip(rows, missing, *model.completed(rows, noise), strict=True):
        seen, across = covariance[np.ix_(~m, ~m)], covariance[np.ix_(m, ~m)]
        gains = across @ np.linalg.inv(seen)
        spread = covariance[np.ix_(m, m)] - gains @ across.T
        scatter[np.ix_(m, m)] += spread
        assert_array_equal(found[0][~m], row[~m])
        assert_allclose(found[0][m], model.mean[m] + gains @ (row - model.mean)[~m], atol=1e-9)
        assert_allclose(found[1][m], spread.diagonal())
        density = 0 if m.all() else multivariate_normal(model.mean[~m], seen).logpdf(row[~m])
        assert found[2] == pytest.approx(density, abs=1e-9)
    assert_allclose(model.missing_scatter(missing, noise), scatter, atol=1e-9)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", ["wine", "diabetes"])
def test_gaps_are_filled_as_well_as_by_iterative_regression(name):
    X = getattr(datasets, f"load_{name}")().data
    X = (X - X.mean(axis=0)) / X.std(axis=0)
    holed = blanked(X)
    ours, theirs, means = (
        np.sqrt(np.mean((filled - X)[np.isnan(holed)] ** 2))
        for filled in (
            PCA(missing="impute").fit(holed).fill(holed),
            IterativeImputer().fit_transform(holed),
            np.nan_to_num(holed),
        )
    )
    assert ours < 1.02 * theirs < 0.85 * means


@pytest.mark.parametrize("count", [15, 150])
@pytest.mark.parametrize("column", range(4))
def test_a_number_typed_100_times_too_large_fills_the_gaps_as_a_blank_would(count, column):
    holed = blanked(datasets.load_iris().data[:: 150 // count])
    holed[7] = [6.4, 3.2, 4.5, 1.5]
    holed[7, column - 1] = np.nan  # so that its own row has a gap too
    mistyped, blank = holed.copy(), holed.copy()
    mistyped[7, column], blank[7, column] = 100 * holed[7, column], np.nan
    filled, expected = (PCA(missing="impute").fit(X).fill(X) for X in (mistyped, blank))
    assert_allclose(filled[np.isnan(holed)], expected[np.isnan(holed)])
    assert filled[7, column] == mistyped[7, column]


def test_extreme_values_that_bear_each_other_out_still_fill_their_row():
    pca = PCA(missing="impute").fit(planted(100, 1, 1, 0) * [1, 2, 3] + planted(100, 3, 3, 0) / 1e3)
    filled = pca.fill([[50, 100, np.nan], [50, np.nan, np.nan], [50, 0.2, np.nan]])
    assert_allclose(filled[:, 2], [150, 150, 0.3], rtol=0.1)


def test_a_wide_table_finds_its_rank_and_its_missing_values():
    X = planted(40, 120, 3, 0.1)
    pca = PCA(missing="impute").fit(blanked(X))
    assert 3 <= pca.imputation_rank_ <= 6
    assert np.abs(pca.fill(blanked(X)) - X).max() < 0.6


def test_independent_columns_are_filled_with_about_their_means():
    holed = blanked(np.random.default_rng(1).normal(size=(200, 6)))
    assert np.std(PCA(missing="impute").fit(holed).fill(holed)[np.isnan(holed)]) < 0.15


def test_the_fit_is_that_of_the_completed_table_and_ignores_units():
    holed, units = blanked(planted(60, 5, 2, 0.2)), np.geomspace(1e-6, 1e6, 5)
    pca = PCA(2, missing="impute").fit(holed)
    filled = pca.fill(holed)
    assert_array_equal(filled[~np.isnan(holed)], holed[~np.isnan(holed)])
    assert_allclose(pca.transform(holed), PCA(2).fit_transform(filled), atol=1e-9)
    scaled = holed * units + 1
    assert_allclose((PCA(missing="impute").fit(scaled).fill(scaled) - 1) / units, filled, atol=1e-6)


@pytest.mark.filterwarnings("error")
def test_empty_rows_and_constant_columns_get_the_means():
    holed = blanked(np.column_stack([planted(30, 3, 1, 0.1), np.full(30, 0.1)]))
    holed[0] = np.nan
    filled = PCA(missing="impute").fit(holed).fill(holed)
    assert_allclose(filled[:, 3], 0.1)
    assert_allclose(filled[0], filled.mean(axis=0), atol=0.01)


def test_a_pca_of_complete_rows_fills_new_ones():
    X = planted(220, 8, 2, 0.01)
    assert_allclose(PCA(2).fit(X[20:]).fill(blanked(X[:20])), X[:20], atol=0.1)


@pytest.mark.parametrize(
    ("pca", "X", "message"),
    [
        (PCA(), [[1, np.nan], [2, 3]], 'missing="impute"'),
        (PCA(missing="impute"), [[1, np.nan], [2, np.nan]], "no row has a value in column 1"),
        (PCA(missing="drop"), [[1], [2]], "missing is 'drop'"),
    ],
)
def test_bad_input_is_named(pca, X, message):
    with pytest.raises(FacerecError, match=message):
        pca.fit(X)


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
def test_an_imputing_pca_is_a_scikit_learn_estimator():
    check_estimator(PCA(missing="impute"))

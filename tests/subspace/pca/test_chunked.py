"""PCA of rows that come in chunks, and the randomised solver."""

import re
from functools import reduce
from operator import add

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition

from facerec import FacerecError, FacerecWarning
from facerec.errors import RankError
from facerec.subspace.pca import chunked
from facerec.subspace.pca.chunked import ChunkedPCA

each_shape = pytest.mark.parametrize("shape", [(500, 300), (300, 500)], ids=["tall", "wide"])


class InChunks:
    def __init__(self, X):
        self.X, self.shape = X, X.shape

    def whole(self):
        assert self.shape[0] < self.shape[1]
        return self.X

    def summed(self, work, description):
        return reduce(add, map(work, np.array_split(self.X, 3)))


def fit(X, wanted, solver="auto", up_to=False):
    return ChunkedPCA(InChunks(X), solver).fit(wanted, up_to=up_to)


def falling(shape):
    return np.random.default_rng(0).normal(size=shape) / np.arange(1, shape[1] + 1) + 3


def randomized(X, wanted, solver="randomized"):
    with pytest.warns(FacerecWarning, match="randomized solver") as said:
        pca = fit(X, wanted, solver)
    return pca, float(re.search(r"\d\.\de[-+]\d+", str(said[0].message))[0])


@each_shape
@pytest.mark.parametrize("wanted", [10, 0.95])
def test_chunks_give_scikit_learns_answer(shape, wanted):
    X = falling(shape)
    ours, theirs = fit(X, wanted), decomposition.PCA(wanted, svd_solver="full").fit(X)
    assert_allclose(ours.explained_variance_, theirs.explained_variance_, rtol=1e-11)
    assert_allclose(ours.components_, theirs.components_, atol=1e-10)


@each_shape
@pytest.mark.parametrize("wanted", [10, 0.9, 0.997])
def test_the_randomized_solver_is_within_the_error_that_it_reports(shape, wanted):
    pca, error = randomized(X := falling(shape), wanted)
    exact = decomposition.PCA(wanted, svd_solver="full").fit(X)
    assert (pca.solver_, pca.n_components_) == ("randomized", exact.n_components_)
    assert error <= 1e-3
    assert_allclose(pca.explained_variance_, exact.explained_variance_, rtol=error + 1e-12)
    assert_allclose(pca.explained_variance_ratio_, exact.explained_variance_ratio_, rtol=1e-3)
    assert_allclose(pca.components_[:5], exact.components_[:5], atol=1e-4)
    assert_allclose(pca.components_ @ pca.components_.T, np.eye(pca.n_components_), atol=1e-10)


def test_a_poor_answer_reports_a_large_error(monkeypatch):
    monkeypatch.setattr(chunked, "MOST_PASSES", 2)
    assert randomized(np.random.default_rng(0).normal(size=(400, 400)), 5)[1] > 0.05


def test_the_randomized_solver_is_repeatable():
    assert_array_equal(*(randomized(falling((90, 80)), 5)[0].components_ for _ in range(2)))


@pytest.mark.filterwarnings("error")
def test_auto_is_exact_unless_both_sides_are_large_and_few_components_are_wanted(monkeypatch):
    monkeypatch.setattr(chunked, "LARGEST_EXACT_SIDE", 99)
    large = falling((120, 110))
    assert randomized(large, 5, "auto")[0].solver_ == "randomized"
    for X, wanted, solver in [
        (large, 5, "exact"),
        (large, 60, "auto"),
        (large, 1.0, "auto"),
        (large[:, :99], 5, "auto"),
        (large[:99], 5, "auto"),
    ]:
        assert fit(X, wanted, solver).solver_ != "randomized"


@pytest.mark.filterwarnings("ignore::facerec.FacerecWarning")
@pytest.mark.parametrize("shape", [(60, 40), (40, 60)], ids=["tall", "wide"])
@pytest.mark.parametrize("solver", ["exact", "randomized"])
@pytest.mark.parametrize("rank", [0, 3])
def test_every_solver_stops_at_the_rank(shape, solver, rank):
    X = falling(shape)[np.arange(shape[0]) % (rank + 1)]
    assert fit(X, 9, solver, up_to=True).n_components_ == rank
    assert fit(X, 0.999999, solver).n_components_ == rank
    for count in (9, 10**9):
        with pytest.raises(RankError, match=f"rank {rank}"):
            fit(X, count, solver)


@pytest.mark.parametrize(
    ("wanted", "solver", "message"),
    [(2, "fast", "'fast'; choose"), (1.0, "randomized", "below 1"), (-1, "auto", "is -1")],
)
def test_bad_settings_are_refused(wanted, solver, message):
    with pytest.raises(FacerecError, match=message):
        fit(falling((9, 4)), wanted, solver)

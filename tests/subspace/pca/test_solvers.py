"""Every solver against scikit-learn and R, and the eigenvectors of awkward spectra."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from sklearn import decomposition

from facerec import PCA, FacerecError, Moments
from facerec.data.named import BUNDLED
from facerec.subspace.pca import centring, eigen

CLOUD = BUNDLED / "cloud"
each_solver = pytest.mark.parametrize("solver", ["auto", "covariance", "gram", "svd"])

SIZE = 400
FALLING = np.arange(1.0, SIZE + 1) ** -2
SPECTRA = {
    "falling": FALLING,
    "flat": np.linspace(2, 1, SIZE),
    "equal": np.ones(SIZE),
    "pairs": FALLING[: SIZE // 2].repeat(2),
    "many copies": np.where(np.arange(SIZE) < 12, 1, FALLING),
    "low rank": np.where(np.arange(SIZE) < 9, FALLING, 0),
    "huge": FALLING * 1e250,
    "tiny": FALLING * 1e-250,
}


def table(shape, rank, dtype):
    rng = np.random.default_rng(1)
    if rank is None:
        X = rng.integers(0, 256, shape)
    else:
        X = rng.integers(0, 7, (shape[0], rank)) @ rng.integers(0, 7, (rank, shape[1]))
    return (X / 7 + 3 if np.dtype(dtype).kind == "f" else X).astype(dtype)


@each_solver
@pytest.mark.parametrize("shape", [(300, 20), (20, 300)], ids=["tall", "wide"])
@pytest.mark.parametrize("rank", [None, 5], ids=["full-rank", "rank-5"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8, np.int64])
@pytest.mark.parametrize("wanted", [None, 3, 0.9])
def test_every_solver_agrees_with_scikit_learn_signs_included(
    solver, shape, rank, dtype, wanted, monkeypatch
):
    monkeypatch.setattr("facerec.subspace.blocks.BLOCK_VALUES", 100)  # several blocks
    monkeypatch.setattr(centring, "CACHED_VALUES", 100)
    X = table(shape, rank, dtype)
    count = wanted or rank or min(shape[0] - 1, shape[1])
    theirs = decomposition.PCA(count, svd_solver="full").fit(X.astype(float))
    ours = PCA(wanted, solver=solver).fit(X)
    assert solver in ("auto", ours.solver_)
    assert_allclose(ours.explained_variance_, theirs.explained_variance_, rtol=1e-10)
    assert_allclose(ours.explained_variance_ratio_, theirs.explained_variance_ratio_, rtol=1e-10)
    assert_allclose(ours.components_, theirs.components_, atol=1e-9)
    assert_allclose(ours.transform(X), theirs.transform(X.astype(float)), atol=1e-7)


@each_solver
def test_every_solver_agrees_with_r(solver):
    X = pd.read_csv(CLOUD / "cloud.csv")[["x", "y", "z"]].to_numpy()
    rotation = pd.read_csv(CLOUD / "cloud-prcomp-rotation.csv", index_col=0).to_numpy()
    scores = pd.read_csv(CLOUD / "cloud-prcomp-scores.csv", index_col=0).to_numpy()
    signs = [np.sign(max(axis, key=abs)) for axis in rotation.T]  # R has no rule for them
    pca = PCA(solver=solver, scale=True).fit(X)
    assert_allclose(pca.explained_variance_, [2.0532338, 0.6215607, 0.3252054], atol=1e-7)
    assert_allclose(pca.components_.T, rotation * signs, atol=1e-9)
    assert_allclose(pca.transform(X), scores * signs, atol=1e-9)


@pytest.mark.parametrize(("shape", "solver"), [((30, 8), "covariance"), ((8, 30), "gram")])
def test_auto_decomposes_the_smaller_matrix(shape, solver):
    assert PCA().fit(table(shape, None, float)).solver_ == solver


@pytest.mark.parametrize(
    ("attempt", "message"),
    [
        (lambda: PCA(solver="full").fit(np.eye(3)), "'full'; choose from auto, covariance"),
        (lambda: PCA(solver="gram").fit(np.ones((60_000, 2))), "60,000 × 60,000 entries"),
        (lambda: PCA(solver="svd").fit_moments(Moments.of(np.eye(3))), "needs the rows"),
    ],
)
def test_a_solver_that_cannot_work_is_refused(attempt, message):
    with pytest.raises(FacerecError, match=message):
        attempt()


def matrix_with(values, is_turned=True):
    rng = np.random.default_rng(0)
    axes = np.linalg.qr(rng.normal(size=(SIZE, SIZE)))[0] if is_turned else np.eye(SIZE)
    axes = axes[rng.permutation(SIZE)]
    return axes * values @ axes.T


@pytest.mark.parametrize("name", SPECTRA)
@pytest.mark.parametrize("is_turned", [True, False])
@pytest.mark.parametrize("count", [1, 20, 60, SIZE])  # by eigsh, by part of eigh and by all of it
def test_the_leading_eigenpairs_are_exact(name, is_turned, count, monkeypatch):
    monkeypatch.setattr(eigen, "SMALL_MATRIX", 0)
    values = SPECTRA[name]
    matrix, shares = matrix_with(values, is_turned), values[:count] / values[0]
    found, vectors = eigen.eigenpairs(matrix, count)
    assert_allclose(found / values[0], shares, rtol=0, atol=1e-13)
    assert_allclose(vectors @ vectors.T, np.eye(count), atol=1e-12)
    assert_allclose(vectors @ (matrix / values[0]), shares[:, np.newaxis] * vectors, atol=1e-13)

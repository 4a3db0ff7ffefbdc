import tracemalloc

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import decomposition
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator

from facerec import PCA, FacerecError
from facerec.errors import RankError
from facerec.subspace.pca.estimator import fit_up_to

SHAPES = {"tall": (300, 20), "wide": (20, 300)}
POINTS = np.array([[2, 1], [1, 2], [-1, -2], [-2, -1]])
each_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


def with_spectrum(shape, deviations, seed=0):
    """Centred data whose components have exactly these standard deviations."""
    rng = np.random.default_rng(seed)
    left = rng.normal(size=(shape[0], len(deviations)))
    left = np.linalg.qr(left - left.mean(axis=0))[0]
    right = np.linalg.qr(rng.normal(size=(shape[1], len(deviations))))[0]
    return left * deviations * np.sqrt(shape[0] - 1) @ right.T


def sample(shape, rank=None, dtype=np.float64):
    rng = np.random.default_rng(1)
    if np.dtype(dtype).kind == "f":
        return (with_spectrum(shape, np.geomspace(5, 0.5, rank or min(shape) - 1)) + 3).astype(
            dtype
        )
    if rank is None:
        return rng.integers(0, 256, shape).astype(dtype)
    return (rng.integers(0, 7, (shape[0], rank)) @ rng.integers(0, 7, (rank, shape[1]))).astype(
        dtype
    )


def by_numpy(X, count):
    centred = X - X.mean(axis=0, dtype=np.float64)
    _, singular_values, axes = np.linalg.svd(centred, full_matrices=False)
    axes = np.array([axis * np.sign(max(axis, key=abs)) for axis in axes[:count]])
    return singular_values[:count] ** 2 / (len(X) - 1), axes, centred @ axes.T


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize("pca", [PCA(), PCA(0.9, scale=True, whiten=True, ddof=0)], ids=repr)
def test_is_a_scikit_learn_estimator(pca):
    check_estimator(pca)


@each_shape
@pytest.mark.parametrize("whiten", [False, True])
def test_agrees_with_scikit_learn(shape, whiten):
    X, fresh = sample(shape), np.random.default_rng(2).normal(size=(7, shape[1]))
    ours = PCA(6, whiten=whiten).fit(X)
    theirs = decomposition.PCA(6, whiten=whiten, svd_solver="full").fit(X)
    spectrum = ("explained_variance_", "explained_variance_ratio_", "singular_values_")
    for name in ("mean_", "components_", *spectrum):
        assert_allclose(getattr(ours, name), getattr(theirs, name), atol=1e-9, err_msg=name)
    scores = theirs.transform(fresh)
    assert_allclose(ours.transform(fresh), scores, atol=1e-9)
    assert_allclose(ours.inverse_transform(scores), theirs.inverse_transform(scores), atol=1e-9)


@given(
    arrays(np.int8, st.tuples(st.integers(2, 12), st.integers(1, 12)), elements=st.integers(-9, 9)),
    st.booleans(),
    st.booleans(),
)
def test_any_table_is_rebuilt_from_orthonormal_components_and_uncorrelated_scores(X, scale, whiten):
    pca = PCA(scale=scale, whiten=whiten).fit(X)
    scores, count = pca.transform(X), pca.n_components_
    assert count == np.linalg.matrix_rank(X - X[0])
    assert_allclose(pca.components_ @ pca.components_.T, np.eye(count), atol=1e-9)
    variances = np.ones(count) if whiten else pca.explained_variance_
    assert_allclose(scores.T @ scores / (len(X) - 1), np.diag(variances), atol=1e-8)
    assert_allclose(pca.inverse_transform(scores), X, atol=1e-8)


def test_four_points():
    assert_allclose(PCA(ddof=0).fit(POINTS).explained_variance_, [4.5, 0.5])
    assert_allclose(PCA().fit(POINTS).explained_variance_, [6, 2 / 3])
    pca = PCA(1, ddof=0).fit(POINTS)
    decoded = pca.inverse_transform(pca.transform(POINTS))
    assert_allclose(decoded[0], [1.5, 1.5])
    assert np.square(decoded - POINTS).sum(axis=1).mean() == pytest.approx(0.5)


@each_shape
def test_a_tiny_eigenvalue_brings_in_the_svd_only_if_it_is_wanted(shape):
    deviations = np.geomspace(1, 1e-9, 10)
    X = with_spectrum(shape, deviations)
    assert PCA(3).fit(X).solver_ != "svd"
    pca = PCA().fit(X)
    assert pca.solver_ == "svd"
    assert_allclose(pca.explained_variance_, deviations**2, rtol=1e-5)
    assert_allclose(pca.components_ @ pca.components_.T, np.eye(10), atol=1e-12)
    squared = np.linalg.eigvalsh(np.cov(X.T))[::-1][:10]
    assert not np.allclose(squared, deviations**2, rtol=1e-2, atol=0)


OFFSETS = pytest.mark.parametrize(
    ("offset", "dtype", "tolerance"), [(1.7e9, np.float64, 1e-6), (1000, np.float32, 2e-4)]
)


@each_shape
@OFFSETS
def test_an_offset_leaves_the_variances(shape, offset, dtype, tolerance):
    deviations = np.geomspace(5, 0.5, 19)
    X = (with_spectrum(shape, deviations) + offset).astype(dtype)
    pca = PCA().fit(X)
    assert_allclose(pca.explained_variance_, deviations**2, rtol=tolerance)
    assert_allclose(pca.transform(X).var(axis=0, ddof=1), deviations**2, rtol=tolerance)


@pytest.mark.parametrize("shape", [*SHAPES.values(), (1500, 200), (200, 1500)], ids=str)
@pytest.mark.parametrize("scale", [False, True])
@OFFSETS
def test_whitening_stops_at_the_rank_despite_an_offset(shape, scale, offset, dtype, tolerance):
    offsets = offset * np.random.default_rng(3).uniform(0.9, 1, shape[1])
    # Less one row, the mean is no longer the offset, and has to be rounded itself.
    X = (with_spectrum(shape, [8, 4, 2, 1])[1:] + offsets).astype(dtype)
    scores = PCA(whiten=True, scale=scale).fit_transform(X)
    assert scores.shape == (len(X), 4)
    assert_allclose(np.cov(scores.T), np.eye(4), atol=tolerance)


@each_shape
@pytest.mark.parametrize("dtype", [np.float64, np.float32, np.uint8])
def test_no_component_lies_past_the_rank(shape, dtype):
    X = sample(shape, 5, dtype)
    assert [pca.fit(X).n_components_ for pca in (PCA(), PCA(1.0), PCA(5))] == [5, 5, 5]
    assert [fit_up_to(X, count).n_components_ for count in (3, 6, 999)] == [3, 5, 5]
    for count in (6, 999):
        with pytest.raises(RankError, match=f"{count} components .* rank 5"):
            PCA(count).fit(X)


@pytest.mark.parametrize("factor", [1e-100, 1e100])
def test_the_unit_does_not_matter(factor):
    X = sample(SHAPES["tall"], 5)
    assert_allclose(PCA().fit(X * factor).components_, by_numpy(X, 5)[1], atol=1e-9)


@each_shape
@pytest.mark.parametrize("dtype", [np.float64, np.uint8])
def test_scaling_is_standardising_first(shape, dtype):
    X = sample(shape, dtype=dtype)
    X[:, 2] = 7
    scaler = StandardScaler().fit(X)
    pca = PCA(scale=True, ddof=0).fit(X)
    assert_allclose(pca.scale_, scaler.scale_)
    assert pca.total_variance_ == pytest.approx(shape[1] - 1)
    assert_allclose(pca.transform(X)[:, :4], by_numpy(scaler.transform(X), 4)[2], atol=1e-8)
    assert_allclose(pca.inverse_transform(pca.transform(X)), X, atol=1e-8)


@pytest.mark.parametrize(("wanted", "count"), [(0.5, 1), (0.9, 1), (0.901, 2), (1.0, 2), (1, 1)])
def test_a_fraction_keeps_the_least_count_that_reaches_it(wanted, count):
    assert PCA(wanted).fit(POINTS).n_components_ == count


@pytest.mark.parametrize("factor", [1, -1, 0.1, 3, 1e7 / 3])
def test_of_equal_loadings_the_first_is_positive(factor):
    components = PCA().fit(POINTS * factor).components_
    assert_allclose(components, np.array([[1, 1], [1, -1]]) / np.sqrt(2))


@each_shape
def test_the_order_of_the_rows_changes_no_sign(shape):
    X = sample(shape)
    assert_allclose(PCA(8).fit(X[::-1]).components_, PCA(8).fit(X).components_, atol=1e-9)


@pytest.mark.filterwarnings("error")
@each_shape
@pytest.mark.parametrize("value", [0.1, np.float32(0.1), np.uint8(7), 0])
@pytest.mark.parametrize("wanted", [None, 0.9])
def test_constant_data_has_no_components(shape, value, wanted):
    X = np.full(shape, value)
    pca = PCA(wanted, whiten=True, scale=wanted is None).fit(X)
    assert pca.components_.shape == (0, shape[1])
    assert_allclose(pca.inverse_transform(pca.transform(X)), X)
    with pytest.raises(RankError, match="rank 0"):
        PCA(1).fit(X)


@pytest.mark.parametrize("shape", [(100_000, 100), (100, 100_000)], ids=SHAPES)
def test_pixels_are_not_copied_as_floats(shape):
    X = np.random.default_rng(0).integers(0, 256, shape, np.uint8)
    tracemalloc.start()
    try:
        PCA(2).fit_transform(X)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < 4 * X.nbytes  # less than even a float32 copy


def test_bright_pixels_with_little_spread_lose_no_digits():
    X = 255 - (np.random.default_rng(0).random((5000, 6)) < 0.002).astype(np.uint8)
    assert_allclose(PCA().fit(X).explained_variance_, by_numpy(X, 6)[0], rtol=1e-12)


@pytest.mark.parametrize(
    "convert",
    [np.asarray, np.ndarray.tolist, pd.DataFrame, np.int8, np.asfortranarray],
    ids=["bool", "list", "frame", "int8", "fortran"],
)
def test_forms_of_input(convert):
    X = np.random.default_rng(0).random((40, 6)) < 0.4
    assert_allclose(PCA().fit_transform(convert(X)), by_numpy(X * 1.0, 6)[2], atol=1e-10)


def test_a_data_frame_keeps_its_names():
    frame = pd.DataFrame(POINTS, columns=["a", "b"], index=list("wxyz"))
    pca = PCA().set_output(transform="pandas").fit(frame)
    scores = pca.transform(frame)
    assert (list(scores.columns), list(scores.index)) == (["pca0", "pca1"], list("wxyz"))
    with pytest.raises(ValueError, match="feature names"):
        pca.transform(frame[["b", "a"]])


def test_the_first_scores_decode_as_a_smaller_model_would():
    X = sample(SHAPES["tall"])
    large, small = PCA(9, whiten=True).fit(X), PCA(3).fit(X)
    expected = small.inverse_transform(small.transform(X))
    assert_allclose(large.inverse_transform(large.transform(X)[:, :3]), expected, atol=1e-9)
    with pytest.raises(FacerecError, match="9 scores a row, for 3"):
        small.inverse_transform(large.transform(X))


@pytest.mark.parametrize("wanted", [-1, 0.0, 1.5, np.nan, True, "mle"])
def test_a_bad_count_is_refused(wanted):
    with pytest.raises(FacerecError, match="n_components is"):
        PCA(wanted).fit(POINTS)


def test_a_bad_divisor_is_refused():
    with pytest.raises(FacerecError, match="ddof is 2"):
        PCA(ddof=2).fit(POINTS)


def test_mnist_variance(mnist):
    pca = PCA(0.99).fit(mnist[0].matrix)
    explained = pca.explained_variance_ratio_.cumsum()
    assert_array_equal(np.searchsorted(explained, [0.8, 0.9, 0.95]) + 1, [44, 87, 154])
    assert pca.n_components_ == 331

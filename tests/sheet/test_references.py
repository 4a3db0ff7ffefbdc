"""The sheet's numbers against published figures and plain computations."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import stats
from skimage.metrics import peak_signal_noise_ratio
from sklearn import decomposition
from sklearn.datasets import load_digits, load_wine
from sklearn.metrics import mean_squared_error, roc_auc_score
from sklearn.model_selection import (
    LeaveOneOut,
    RepeatedStratifiedKFold,
    StratifiedShuffleSplit,
    cross_val_score,
    train_test_split,
)
from sklearn.naive_bayes import GaussianNB
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

from facerec import load_dataset, sheet
from facerec.sheet import noise
from facerec.sheet.context import Context, SheetSettings
from facerec.sheet.exercises import not_clustering
from facerec.sheet.exercises.threes import measure_shapes


def test_four_points():
    numbers = sheet.run("encode-decode", quick=True).numbers["four_points"]
    assert_allclose(numbers["eigenvalues"], [4.5, 0.5])
    assert numbers["explained"] == pytest.approx(0.9)
    assert numbers["error"] == pytest.approx(0.5)
    assert numbers["error_keeping_one_coordinate"] == pytest.approx(2.5)


def test_the_cloud_gives_the_figures_of_r():
    numbers = sheet.run("cloud-3d").numbers
    assert_allclose(numbers["eigenvalues"], [2.0532338, 0.6215607, 0.3252054], atol=1e-7)
    assert_allclose(numbers["first_foot"], [0.5342585, -0.5261034, 1.5574580], atol=1e-7)
    # R's first component has only negative loadings, so our sign rule turns it.
    assert_allclose(numbers["first_scores"] * [-1, 1], [-0.896832, 1.477696], atol=1e-6)


def test_the_two_small_sets_explain_what_the_lecture_says():
    shares = sheet.run("projection-2d").numbers["fve_of_small_sets"]
    assert [round(share, 2) for share in shares.values()] == [0.96, 0.74]


def test_the_measures_of_shape_recover_drawn_strokes():
    rows, columns = np.indices((60, 60)) - 29.5
    strokes = [(0, 3), (0, 6), (0.5, 6), (-0.3, 6)]  # slant, and half the width
    images = np.array([(abs(columns + s * rows) < half) & (abs(rows) < 25) for s, half in strokes])
    found = measure_shapes(255 * images.astype(np.uint8))
    assert_allclose(found["slant"], [0, 0, 0.5, -0.3], atol=0.01)
    assert_allclose(found["width"], np.array([3, 6, 6, 6]) / 3**0.5, rtol=0.02)
    assert_allclose(found["height"], 25 / 3**0.5, rtol=0.01)
    assert_allclose(found["thickness"][:2], [300 / 56, 600 / 62], rtol=0.03)
    pear = 255 * ((abs(columns) < np.where(rows > 0, 9, 3)) & (abs(rows) < 20)).astype(np.uint8)
    halves = measure_shapes(pear[np.newaxis])
    assert halves["width of the lower half"] == pytest.approx(9 / 3**0.5, rel=0.01)
    assert halves["width of the upper half"] < 0.75 * halves["width of the lower half"]


def test_usps_threes_give_the_figures_of_hastie_et_al(shared_data):
    numbers = sheet.run("threes", digits=shared_data / "usps").numbers
    assert numbers["n"] == 658
    assert (round(numbers["explained"][12], 2), round(numbers["explained"][50], 2)) == (0.63, 0.9)
    # They read PC1 as the length of the lower tail, and PC2 as the thickness.
    assert abs(numbers["correlations"]["width of the lower half"][0]) > 0.7
    assert abs(numbers["correlations"]["thickness"][1]) > 0.7


def test_noisy_mnist_at_sigma_one_half(monkeypatch):
    monkeypatch.setattr(noise, "NEIGHBOR_COUNTS", (50,))
    context = Context(SheetSettings())
    data = context.digits
    regression = noise.fit_regression(data)
    level = noise.measure_noise_level(context, data, regression, 0.5, 150)

    clean = 1 - regression.score(data.test.matrix / 255, data.test.labels)
    # A standard error is under half a point, and the figures are rounded to whole points.
    assert_allclose(
        [clean, level.noisy_regression, level.regression[149]], [0.07, 0.36, 0.27], atol=0.02
    )
    neighbors = [level.pixel_neighbor, level.neighbor[150], level.neighbor[50]]
    assert_allclose(neighbors, [0.20, 0.10, 0.08], atol=0.012)
    assert_allclose([level.noisy_psnr, level.psnr[149]], [6.0, 12.9], atol=0.1)


def test_the_curves_equal_really_denoising():
    context = Context(SheetSettings(quick=True))
    data = context.digits
    regression = noise.fit_regression(data)
    level = noise.measure_noise_level(context, data, regression, 0.5, 150)
    for count in (3, 40):
        pca = decomposition.PCA(count, svd_solver="full").fit(data.train.matrix / 255)
        denoised = pca.inverse_transform(pca.transform(level.noisy.astype(float)))
        error = np.mean((denoised - data.test.matrix / 255) ** 2)
        assert level.psnr[count - 1] == pytest.approx(-10 * np.log10(error))
        wrong = 1 - regression.score(denoised, data.test.labels)
        assert level.regression[count - 1] == pytest.approx(wrong)


def test_eigendigits_equal_scikit_learn():
    data = Context(SheetSettings(quick=True)).digits
    pca = decomposition.PCA(12, svd_solver="full").fit(data.train.matrix)
    peer = KNeighborsClassifier(1).fit(pca.transform(data.train.matrix), data.train.labels)
    expected = 1 - peer.score(pca.transform(data.test.matrix), data.test.labels)
    result = sheet.run("eigendigits", quick=True, n_components=12)
    assert result.numbers["error"][12] == pytest.approx(expected)
    assert result.models["eigendigits"].n_components_ == 12


def test_searching_in_parts_finds_the_same_rows(monkeypatch):
    monkeypatch.setattr(noise, "GALLERY_PART", 7)
    gallery, queries = np.random.default_rng(0).integers(0, 4, (2, 30, 3))  # with many ties
    expected = np.square(queries[:, np.newaxis] - gallery).sum(axis=2).argmin(axis=1)
    assert noise._nearest_in_parts(gallery, queries).tolist() == expected.tolist()


def test_distances_settle_at_the_means_of_their_chi_distributions():
    numbers = sheet.run("curse").numbers
    dimensions = numbers["dimensions"][4:]  # in fewer, 40 points are too small a sample
    assert_allclose(numbers["within"][4:], stats.chi.mean(dimensions) * 0.5**0.5, rtol=0.03)


def test_the_wines_shares_are_those_of_scikit_learn():
    numbers, wine = sheet.run("scaling").numbers, load_wine().data
    for case, table in (("as given", wine), ("standardised", stats.zscore(wine))):
        share = decomposition.PCA(1).fit(table).explained_variance_ratio_[0]
        assert numbers[case]["pc1_share"] == pytest.approx(share)
    assert numbers["as given"]["main_column"] == "proline"


def test_the_compressed_faces_have_the_psnr_of_scikit_image(orl):
    row = sheet.run("how-many-components", quick=True).numbers["faces"][0.8]
    X = orl[0].matrix.astype(float)
    pca = decomposition.PCA(0.8, svd_solver="full").fit(X)
    decoded = pca.inverse_transform(pca.transform(X))
    assert row["ℓ"] == pca.n_components_
    assert row["PSNR"] == pytest.approx(peak_signal_noise_ratio(X, decoded, data_range=255), 1e-4)


def test_the_digit_maps_accuracy_is_that_of_scikit_learn():
    data = Context(SheetSettings(quick=True)).digits
    peer = make_pipeline(decomposition.PCA(3, svd_solver="full"), KNeighborsClassifier(1))
    expected = peer.fit(data.train.matrix, data.train.labels).score(
        data.test.matrix, data.test.labels
    )
    accuracy = sheet.run("maps", quick=True).numbers["digits"]["neighbour_accuracy"]
    assert accuracy[3] == pytest.approx(expected)


def test_the_distance_from_face_space_is_that_of_scikit_learn(orl):
    pca, X = decomposition.PCA(50, svd_solver="full").fit(orl[0].matrix), orl[1].matrix
    expected = np.median(np.linalg.norm(X - pca.inverse_transform(pca.transform(X)), axis=1))
    medians = sheet.run("outliers", quick=True).numbers["median_distance"]
    assert medians["new faces"] == pytest.approx(expected, rel=1e-5)


def test_a_black_band_costs_the_accuracy_that_scikit_learn_finds(orl):
    peer = make_pipeline(decomposition.PCA(50, svd_solver="full"), KNeighborsClassifier(1))
    hidden = orl[1].images.copy()
    hidden[:, 33:67] = 0  # 30% of the 112 rows, around the eyes
    expected = peer.fit(orl[0].matrix, orl[0].labels).score(hidden.reshape(200, -1), orl[1].labels)
    accuracy = sheet.run("missing-pixels", quick=True).numbers["faces"]["accuracy"]
    assert accuracy["left black"][2] == pytest.approx(expected)


def test_the_autoencoder_ends_at_the_error_of_scikit_learns_pca():
    X = Context(SheetSettings(quick=True)).digits.train.matrix / 255
    dropped = decomposition.PCA(svd_solver="covariance_eigh").fit(X).explained_variance_[5:].sum()
    assert sheet.run("linear-autoencoder", quick=True).numbers["loss"] == pytest.approx(dropped)


def test_pcas_features_rebuild_the_variance_that_scikit_learn_explains():
    X, y = load_digits(return_X_y=True)
    train = train_test_split(X, train_size=600, stratify=y, random_state=0)[0]
    shares = decomposition.PCA(20, svd_solver="full").fit(train).explained_variance_ratio_
    rebuilt = sheet.run("feature-selection").numbers["variance_rebuilt"]
    assert_allclose(rebuilt["PCA"], np.cumsum(shares))


def test_each_route_gives_the_eigenvalues_of_scikit_learn():
    X = load_dataset("orl:train", size=(32, 32), squeeze=True).matrix.astype(float)
    peer = decomposition.PCA(12, svd_solver="full").fit(X)
    numbers = sheet.run("three-routes").numbers
    assert_allclose(list(numbers["eigenvalues"].values()), [peer.explained_variance_] * 3)
    assert_allclose(numbers["singular_values"], peer.singular_values_)


def test_the_faces_errors_are_scikit_learns_per_pixel(orl):
    curves = sheet.run("eigenfaces", quick=True).numbers["mse"]
    pca = decomposition.PCA(30, svd_solver="full").fit(orl[0].matrix)
    for side, faces in zip(("training", "test"), orl, strict=True):
        error = mean_squared_error(faces.matrix, pca.inverse_transform(pca.transform(faces.matrix)))
        assert curves[side][curves["components"].index(30)] == pytest.approx(error, rel=1e-5)


def test_the_clusters_lie_as_far_apart_as_their_centres_say():
    centres = np.array(list(not_clustering.CENTRES.values()))
    b, c = decomposition.PCA().fit_transform(centres)[1:]
    apart = sheet.run("not-clustering").numbers["separation"]
    assert_allclose(apart, abs(b - c) / not_clustering.SPREAD, rtol=0.1, atol=0.4)


def test_the_roc_pools_every_persons_claims_as_scikit_learn_does():
    train, test = load_dataset("orl", size="23x28").split()
    pca = decomposition.PCA(2, svd_solver="full").fit(train.matrix)
    known, new = pca.transform(train.matrix), pca.transform(test.matrix)
    people = np.unique(train.labels)
    odds = [
        np.diff(GaussianNB().fit(known, train.labels == p).predict_log_proba(new)) for p in people
    ]
    expected = roc_auc_score(np.ravel([test.labels == p for p in people]), np.ravel(odds))
    numbers = sheet.run("beyond-eigenfaces", size="23x28").numbers
    assert numbers["one_against_the_rest"]["roc_area"][2] == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize(
    ("split", "repeats", "splitter"),
    [
        ("folds:3", 2, RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=4)),
        ("random:0.6", 3, StratifiedShuffleSplit(3, train_size=0.6, random_state=4)),
        ("leave-one-out", 1, LeaveOneOut()),
    ],
)
def test_a_courses_split_has_the_mean_and_spread_of_scikit_learn(
    tmp_path, split, repeats, splitter
):
    faces = load_dataset("orl", size="12x14").subset(np.arange(400) % 10 < 3)
    np.savez(tmp_path / "faces.npz", images=faces.images, labels=faces.labels)
    peer = make_pipeline(decomposition.PCA(7, svd_solver="full"), KNeighborsClassifier(1))
    expected = cross_val_score(peer, faces.matrix, faces.labels, cv=splitter)
    given = {"split": split, "repeats": repeats, "seed": 4, "kind": "faces", "quick": True}
    result = sheet.run("eigenfaces", faces=tmp_path / "faces.npz", **given)
    assert expected.std() > 0 and f"{expected.mean():.1%}" in result.headline
    assert result.numbers["split"]["ℓ=7"] == pytest.approx(
        {"mean": expected.mean(), "spread": expected.std(ddof=1)}
    )

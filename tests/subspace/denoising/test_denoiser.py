import pickle
from functools import cache

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.special import softmax
from scipy.stats import multivariate_normal
from skimage.restoration import denoise_tv_chambolle
from sklearn.decomposition import PCA
from sklearn.utils.estimator_checks import check_estimator

from facerec import Denoiser
from facerec.errors import FacerecError, FacerecWarning, RankError
from facerec.subspace.denoising.clipping import Clipping, PixelRange
from facerec.subspace.denoising.denoiser import METHODS
from facerec.subspace.denoising.gaussian import new_variances
from facerec.subspace.denoising.mixture import TEMPERATURE, Mixture
from facerec.subspace.denoising.patches import by_patches, find_shape


def psnr(found, clean):
    return -10 * np.log10(np.mean((found - clean) ** 2) + 1e-20)


def noisy(X, sigma, seed=1):
    return X + sigma * np.random.default_rng(seed).normal(size=X.shape)


def best_total_variation(Y, clean, shape, sigma):
    def smoothed(weight):
        return np.array([denoise_tv_chambolle(y.reshape(shape), weight).ravel() for y in Y])

    return max(psnr(smoothed(share * sigma).clip(0, 1), clean) for share in (0.5, 0.75, 1))


def low_rank(count, width=40, rank=4):
    rng = np.random.default_rng(0)
    return rng.normal(size=(count, rank)) @ rng.normal(size=(rank, width))


@pytest.fixture(scope="module")
def digits(mnist):
    """Images to learn from, and others to clean."""
    return mnist[0].matrix[:1500] / 255, mnist[0].matrix[-40:] / 255


@pytest.fixture(scope="module")
def fitted(digits):
    return cache(lambda method, count=1500: Denoiser(method).fit(digits[0][:count]))


def test_truncating_is_the_projection_of_scikit_learn(digits):
    train, Y = digits[0][:300], noisy(digits[1], 0.3)
    pca = PCA(30, svd_solver="full").fit(train)
    found = Denoiser(n_components=30).fit(train).transform(Y)
    np.testing.assert_allclose(found, pca.inverse_transform(pca.transform(Y)).clip(0, 1), atol=1e-5)


def test_shrinking_is_the_wiener_filter():
    X = np.random.default_rng(0).normal(size=(20_100, 12)) * np.geomspace(3, 0.01, 12) + 5
    train, Y = X[100:], noisy(X[:100], 1)
    covariance, mean = np.cov(train.T), train.mean(axis=0)
    expected = mean + (Y - mean) @ np.linalg.solve(covariance + np.eye(12), covariance)
    found = Denoiser("shrink", n_components=12, sigma=1).fit(train).transform(Y)
    np.testing.assert_allclose(found, expected, atol=0.01)


@pytest.mark.parametrize(("count", "width"), [(150, 600), (400, 200)])
def test_the_variance_of_new_rows_along_each_axis_is_foreseen(count, width):
    spread = np.arange(1, width + 1) ** -0.6
    pca = PCA(min(count - 1, width), svd_solver="full").fit(noisy(np.zeros((count, width)), spread))
    true = pca.components_**2 @ spread**2

    def typical_miss(variances):
        return np.mean(np.abs(np.log(variances / true)))

    foreseen = new_variances(pca.explained_variance_, count)
    assert typical_miss(foreseen) < 0.2 < 0.3 < typical_miss(pca.explained_variance_)


def test_the_posterior_is_that_of_the_full_gaussians():
    X = noisy(low_rank(600, 10) / 5, 0.1).astype(np.float32)
    mixture, rows = Mixture.fit(X, groups=3, members=200, rank=3, noise=0), X[:20]
    densities = [
        multivariate_normal(
            group.mean,
            group.axes.T * (group.variances - group.rest) @ group.axes
            + (group.rest + 0.3**2) * np.eye(10),
        ).logpdf(rows)
        for group in mixture.groups
    ]
    expected = softmax((np.transpose(densities) + mixture.log_priors) / TEMPERATURE, axis=1)
    np.testing.assert_allclose(mixture.posterior(rows, 0.3), expected, atol=1e-4)


@pytest.mark.parametrize("ends", [PixelRange(0, 1), PixelRange(low=0), PixelRange()])
def test_the_moments_of_clipped_noise_match_a_simulation(ends):
    levels = np.array([0, 0.3, 1])
    drawn = noisy(np.tile(levels, (100_000, 1)), 0.5).clip(*ends)
    found = Clipping(ends, levels, 1).moments(0.5)
    np.testing.assert_allclose(found, [drawn.mean(axis=0), drawn.var(axis=0)], atol=0.005)


@pytest.mark.parametrize("rule", ["gavish-donoho", "parallel"])
@pytest.mark.parametrize("shape", [(400, 40), (40, 300)])
def test_a_rule_finds_a_planted_rank_and_pure_noise_decodes_to_the_mean(rule, shape):
    assert Denoiser(n_components=rule).fit(noisy(low_rank(*shape), 1)).n_components_ == 4
    noise = noisy(np.zeros(shape), 1)
    model = Denoiser(n_components=rule).fit(noise)
    assert model.n_components_ == 0
    np.testing.assert_allclose(model.transform(noise[:3]), [noise.mean(axis=0)] * 3, atol=1e-12)


@pytest.mark.parametrize("method", ["truncate", "shrink"])
def test_auto_takes_pure_noise_to_its_mean(method):
    noise = noisy(np.zeros((400, 40)), 1)
    assert np.std(Denoiser(method).fit(noise).transform(noise) - noise.mean(axis=0)) < 0.02


@pytest.mark.parametrize("count", [200, 1500])
def test_each_method_beats_the_last_and_the_mixture_beats_total_variation(digits, fitted, count):
    clean, Y = digits[1], noisy(digits[1], 0.5)
    truncate, shrink, mixture = (psnr(fitted(m, count).transform(Y), clean) for m in METHODS)
    assert psnr(Y, clean) + 8 < truncate < shrink < mixture
    assert mixture > best_total_variation(Y, clean, (28, 28), 0.5) + 2.5


def test_the_defaults_suit_faces(orl):
    halved = (side.images.reshape(200, 56, 2, 46, 2).mean(axis=(2, 4)) for side in orl)
    train, clean = (images.reshape(200, -1) / 255 for images in halved)
    clean, model = clean[::20], Denoiser("mixture").fit(train)
    Y = noisy(clean, 0.15)
    assert model.image_shape_ == (56, 46)
    assert model.estimate_sigma(Y).mean() == pytest.approx(0.15, rel=0.06)
    assert psnr(model.transform(Y), clean) > best_total_variation(Y, clean, (56, 46), 0.15) + 0.3
    assert psnr(model.transform(clean), clean) > 37


@pytest.mark.parametrize("count", [200, 1500])
@pytest.mark.parametrize("ends", [PixelRange(), PixelRange(0, 1)])
def test_sigma_is_estimated_for_each_image(digits, fitted, count, ends):
    sigmas = np.tile([0.05, 0.1, 0.25, 0.5], 10)
    Y = noisy(digits[1], sigmas[:, np.newaxis]).clip(*ends)
    ratios = fitted("shrink", count).estimate_sigma(Y) / sigmas
    # Faint noise is measured on the background, where clipping takes most, and so reads low.
    allowed = 0.1 if ends == PixelRange() else [0.25, 0.15, 0.05, 0.05]
    np.testing.assert_array_less(np.abs(ratios.reshape(10, 4).mean(axis=0) - 1), allowed)


def test_a_sigma_that_is_given_is_used(digits):
    Y = noisy(digits[1], 0.4)
    model = Denoiser("shrink").fit(digits[0][:200])
    low, right, high = (model.set_params(sigma=s).transform(Y) for s in (0.1, 0.4, 1.6))
    assert psnr(right, digits[1]) > max(psnr(low, digits[1]), psnr(high, digits[1])) + 1


@pytest.mark.parametrize("method", METHODS)
def test_clipped_noise_leaves_no_grey_background(digits, fitted, method):
    clean, Y, model = digits[1], noisy(digits[1], 0.5), fitted(method)
    found = model.transform(Y.clip(0, 1))
    assert found[clean == 0].mean() < Y.clip(0, 1)[clean == 0].mean() / 4
    assert psnr(found, clean) > psnr(model.transform(Y), clean) - 0.5


@pytest.mark.parametrize("method", METHODS)
def test_clean_images_come_back_almost_unchanged(digits, fitted, method):
    assert psnr(fitted(method).transform(digits[1]), digits[1]) > 45


@pytest.mark.parametrize(("method", "least"), [("shrink", 13.5), ("mixture", 19)])
@pytest.mark.parametrize("ends", [PixelRange(), PixelRange(0, 1)])
def test_noisy_images_are_enough_to_learn_from(digits, method, least, ends):
    clean = digits[0][:300]
    Y = noisy(clean, 0.4).clip(*ends)
    model = Denoiser(method).fit(Y[20:])
    assert model.training_sigma_ == pytest.approx(0.4, rel=0.1)
    for rows in (slice(0, 20), slice(20, 40)):  # new images, and those that it learnt from
        assert psnr(model.transform(Y[rows]).clip(0, 1), clean[rows]) > least


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize(("black", "span"), [(0, 255), (-1, 2), (1e6, 1e3), (0, 1e-5)])
def test_the_pixels_may_have_any_range(digits, fitted, method, black, span):
    Y = noisy(digits[1][:5], 0.3)
    model = Denoiser(method).fit(black + span * digits[0][:200])
    found = (model.transform(black + span * Y) - black) / span
    assert psnr(found, fitted(method, 200).transform(Y)) > 35


def test_bytes_are_read_as_numbers(digits, fitted):
    train, Y = (np.rint(255 * X.clip(0, 1)) for X in (digits[0][:200], noisy(digits[1], 0.3)))
    found = Denoiser("shrink").fit(train.astype(np.uint8)).transform(Y.astype(np.uint8))
    assert psnr(found / 255, fitted("shrink", 200).transform(Y / 255)) > 50


def test_other_units_than_the_training_images_are_converted_or_refused(digits, fitted):
    Y, model = noisy(digits[1], 0.3), fitted("shrink")
    with pytest.warns(FacerecWarning, match="0..255"):
        np.testing.assert_allclose(model.transform(255 * Y), 255 * model.transform(Y), atol=1e-6)
    with pytest.raises(FacerecError, match="same units"):
        model.transform(65535 * Y)


@pytest.fixture(scope="module")
def by_white(digits):
    return {white: Denoiser("shrink").fit(white * digits[0][:200]) for white in (1, 255)}


def test_a_batch_of_unit_floats_is_converted_for_a_denoiser_of_bytes(digits, by_white):
    Y = noisy(digits[1], 0.5)
    with pytest.warns(FacerecWarning, match="returned as 0..1"):
        np.testing.assert_allclose(by_white[255].transform(Y), by_white[1].transform(Y), atol=1e-4)


@pytest.mark.filterwarnings("error")
def test_a_dark_image_of_floats_keeps_its_units(digits, by_white):
    dark = noisy(3 + digits[1][:1], 0.9)
    batch = np.vstack([dark, 255 * digits[1][:1]])
    np.testing.assert_allclose(by_white[255].transform(dark), by_white[255].transform(batch)[:1])


@pytest.mark.filterwarnings("ignore::facerec.FacerecWarning")
@given(
    white=st.sampled_from([1, 255]),
    brightness=st.lists(st.sampled_from([0, 0.2, 1, 3, 30, 255]), min_size=2, max_size=4),
    sigma=st.sampled_from([0, 0.1, 0.4]),
)
def test_an_answer_does_not_depend_on_the_brightness_of_the_batch(
    digits, by_white, white, brightness, sigma
):
    Y = noisy(digits[1][: len(brightness)], sigma) * np.array(brightness)[:, np.newaxis]
    alone = [by_white[white].transform([y])[0] for y in Y]
    np.testing.assert_allclose(by_white[white].transform(Y), alone, atol=1e-4)


@pytest.mark.parametrize("method", METHODS)
def test_an_answer_is_the_same_alone_and_after_pickling(digits, fitted, method):
    Y, model = noisy(digits[1][:3], np.array([[0.1], [0.3], [0.6]])), fitted(method, 200)
    copy, before = pickle.loads(pickle.dumps(model)), Y.copy()
    alone = [copy.transform([y])[0] for y in Y]
    np.testing.assert_allclose(model.transform(Y), alone, atol=1e-4)
    np.testing.assert_array_equal(Y, before)


@pytest.mark.parametrize("method", METHODS)
def test_rows_need_not_be_pictures(method):
    X = low_rank(450, 100)
    model = Denoiser(method).fit(X[50:])
    assert model.image_shape_ is None
    assert np.std(model.transform(noisy(X[:50], 1)) - X[:50]) < 0.25  # √(4/100) is the least


def test_the_shape_is_found_in_pictures_only(orl):
    rows = orl[0].images[:20, :90, :60].reshape(20, -1)
    assert find_shape(rows) == (90, 60)
    assert find_shape(np.random.default_rng(0).permutation(rows, axis=1)) is None


def test_patches_add_up_to_the_image():
    X = np.random.default_rng(0).random((2, 19 * 13))
    np.testing.assert_allclose(by_patches(X, (19, 13), 8, lambda rows: rows), X)


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"method": "median"}, "choose truncate"),
        ({"sigma": -1}, "sigma is -1"),
        ({"sigma": np.nan}, "sigma is nan"),
        ({"n_components": 1.5}, "n_components is 1.5"),
        ({"n_components": "many"}, "n_components is 'many'"),
        ({"image_shape": (5, 5)}, "of 40 pixels"),
    ],
)
def test_bad_settings_are_named(settings, cause):
    with pytest.raises(FacerecError, match=cause):
        Denoiser(**settings).fit(low_rank(30))


def test_bad_data_is_named():
    with pytest.raises(RankError, match="rank 4"):
        Denoiser(n_components=9).fit(low_rank(30))
    with pytest.raises(FacerecError, match="all the same"):
        Denoiser().fit(np.ones((5, 64)))
    with pytest.raises(FacerecError, match="one a row"):
        Denoiser().fit(np.ones((5, 8, 8)))


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("method", METHODS)
def test_it_is_a_scikit_learn_transformer(method):
    outcomes = check_estimator(Denoiser(method), on_fail=None)
    assert [(o["check_name"], o["exception"]) for o in outcomes if o["status"] == "failed"] == []

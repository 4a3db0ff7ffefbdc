"""PCANet's steps and the normalisations, against direct versions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import ndimage
from sklearn.decomposition import PCA

from facerec.imaging import filters
from facerec.imaging.normalization import deskewed, evenly_lit


def test_the_filters_are_the_principal_axes_of_the_patches(orl):
    images = orl[0].images[:3, ::3, ::3].astype(np.float32)
    rows = filters.patches(images, 5, mirror_edges=True).astype(float)
    reference = PCA(6, svd_solver="full").fit(rows - rows.mean(axis=1, keepdims=True))
    found = filters.principal_filters(images, 5, 6)[0].reshape(6, -1)
    assert_allclose(np.abs(found @ reference.components_.T), np.eye(6), atol=1e-5)


@pytest.mark.parametrize("step", [0, 1])
def test_images_with_few_axes_still_give_every_filter(step):
    stripes = np.tile(np.arange(8, dtype=np.float32) % 2 * step, (2, 8, 1))
    found, variances = filters.principal_filters(stripes, 5, 6)
    assert found.shape == (6, 5, 5)
    assert np.count_nonzero(variances) == step


def test_the_histograms_count_the_codes_of_two_stages():
    rng = np.random.default_rng(0)
    image, first, second = (
        rng.normal(size=shape).astype(np.float32) for shape in [(20, 16), (2, 5, 5), (3, 5, 5)]
    )
    inside = np.zeros(image.shape, np.float32)
    inside[4:-4, 4:-4] = 1  # where padding once and padding twice agree
    expected = []
    for kernel in first:
        stage = ndimage.correlate(image, kernel)
        codes = sum((ndimage.correlate(stage, k) > 0) << bit for bit, k in enumerate(second))
        expected += np.bincount(codes.ravel(), inside.ravel(), 8).tolist()
    codes = filters.binary_codes(image[None], first, second)
    assert filters.code_histograms(codes, 3, inside.reshape(1, -1)).ravel().tolist() == expected


@pytest.mark.parametrize("width", [16, 17])
def test_the_codes_of_a_mirror_image_need_no_filtering(orl, width):
    images = orl[0].images[:3, ::5, ::5][:, :, :width].astype(np.float32)
    both = np.concatenate([images, images[:, :, ::-1]])
    first, second = (filters.principal_filters(both, 5, count)[0] for count in (4, 8))
    straight, mirrored = np.split(filters.binary_codes(both, first, second), 2)
    expected = np.stack([straight[..., 1:8], mirrored[..., 1:8]], axis=1)
    assert np.mean(filters.left_halves(straight, first, second) == expected) > 0.999
    assert np.mean(straight[..., ::-1] == mirrored) < 0.2


def test_a_grid_counts_both_halves_in_gaussian_regions():
    # With one pixel in each cell, blending the cells is the same as weighting the pixels.
    halves = np.random.default_rng(0).integers(256, size=(2, 2, 8, 3, 6), dtype=np.uint8)
    weights = filters.regions((8, 6), 4, 3, filters.REGION_WIDTH).reshape(12, 8, 6)
    is_code = halves[..., np.newaxis] % 4 == np.arange(4)
    expected = np.einsum("nsyfxc,ryx->nrfc", is_code, weights).reshape(2, 12, 12)
    assert_allclose(filters.grid_histograms(halves, 2, 4, 3), expected, atol=1e-6)


def test_agreement_is_pooled_as_its_formula_says():
    rng = np.random.default_rng(0)
    images, kernels, directions = (
        rng.normal(size=shape).astype(np.float32) for shape in [(7, 12, 9), (4, 5, 5), (6, 4)]
    )
    v = np.stack([ndimage.correlate(images, k[None], mode="constant") for k in kernels], axis=-1)
    agreement = (v @ directions.T - np.linalg.norm(v, axis=-1, keepdims=True) / 2).clip(min=0)
    expected = filters.regions((12, 9), 3, 3, 0.5).reshape(9, -1) @ agreement.reshape(7, -1, 6)
    found = filters.pooled_agreement(images, kernels, directions, 3)
    assert_allclose(found, expected.reshape(7, -1), atol=1e-4)


def test_deskewing_sets_a_slanted_stroke_upright():
    y, x = np.indices((28, 28))
    slanted, upright = (
        255 * np.exp(-0.2 * (x - 13.5 - slope * (y - 13.5)) ** 2) * (abs(y - 13.5) < 10)
        for slope in (0.5, 0)
    )
    assert np.abs(slanted - upright).max() > 200
    assert np.abs(deskewed(slanted[None])[0] - upright).max() < 15
    assert not deskewed(np.zeros((1, 28, 28))).any()


def test_even_lighting_cancels_a_lamp_at_the_side(orl):
    face = orl[0].images[0].astype(float)
    pair = np.array([face, face * np.geomspace(0.1, 1, face.shape[1])])
    assert np.corrcoef(pair.reshape(2, -1))[0, 1] < 0.7
    assert np.corrcoef(evenly_lit(pair).reshape(2, -1))[0, 1] > 0.9
    assert not evenly_lit(np.full((1, 9, 9), 200)).any()

"""Training a piece at a time."""

import struct
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn import decomposition
from threadpoolctl import threadpool_limits

from facerec import Dataset, load_dataset
from facerec.imaging import preparation
from facerec.recognition.training import design_matrix
from facerec.recognition.training.design_matrix import DesignMatrix, pixels

SHAPES = {"tall": (700, 6, 5), "wide": (150, 20, 15)}
each_shape = pytest.mark.parametrize("shape", SHAPES.values(), ids=SHAPES)


def fit_and_score(dataset, features, wanted, solver="auto"):
    matrix = DesignMatrix(dataset, features, solver)
    pca = matrix.fit(wanted)
    return pca, matrix.scores(pca, np.float32)


def roots(images):
    return np.sqrt(pixels(images), dtype=np.float32)


def smooth(shape):
    """Images whose spectrum decays, as real ones' does."""
    walk = np.random.default_rng(0).normal(size=shape).cumsum(axis=1).cumsum(axis=2)
    return as_dataset((128 + 30 * walk / walk.std()).clip(0, 255).astype(np.uint8))


def as_dataset(images):
    return Dataset.from_arrays(images, np.arange(len(images)) % 3, kind="faces")


def keep_nothing(monkeypatch):
    monkeypatch.setattr(design_matrix, "KEPT_BYTES", 0)
    monkeypatch.setattr(design_matrix, "KEPT_BYTES_FOR_MANY_PASSES", 0)


@each_shape
@pytest.mark.parametrize("features", [pixels, roots])
def test_streamed_or_kept_the_model_is_scikit_learns(shape, features, monkeypatch):
    dataset = smooth(shape)
    kept, kept_scores = fit_and_score(dataset, features, 6)
    keep_nothing(monkeypatch)
    with threadpool_limits(2):
        streamed, scores = fit_and_score(dataset, features, 6)

    theirs = decomposition.PCA(6, svd_solver="full")
    expected = theirs.fit_transform(features(dataset.images).astype(float))
    assert scores.dtype == np.float32
    assert_allclose(scores, expected, atol=1e-3)
    assert_allclose(streamed.explained_variance_, theirs.explained_variance_, rtol=1e-10)
    assert_allclose(streamed.components_, kept.components_, atol=1e-12)
    assert_allclose(scores, kept_scores, atol=1e-4)


@pytest.mark.parametrize(("kept", "passes"), [(True, 1), (False, 2)])
def test_a_folder_that_fits_is_decoded_once(tmp_path, monkeypatch, kept, passes):
    for number, image in enumerate(smooth((40, 4, 4)).images):
        Image.fromarray(image).save(tmp_path / f"a_{number:04}.png")
    dataset, opened, real_open = load_dataset(tmp_path), [], preparation.decode
    monkeypatch.setattr(
        preparation, "decode", lambda *a, **k: opened.append(a) or real_open(*a, **k)
    )
    if not kept:
        keep_nothing(monkeypatch)
    fit_and_score(dataset, roots, 3)
    assert len(opened) == 40 * passes + 1  # the first also shows the features' size


def test_a_large_idx_file_is_never_in_memory(tmp_path, monkeypatch):
    keep_nothing(monkeypatch)
    images = np.random.default_rng(0).integers(0, 256, (200_000, 12, 12), np.uint8)
    path = tmp_path / "big-images-idx3-ubyte"
    path.write_bytes(struct.pack(">4I", 0x803, *images.shape) + images.tobytes())
    labels = struct.pack(">2I", 0x801, len(images)) + bytes(len(images))
    (tmp_path / "big-labels-idx1-ubyte").write_bytes(labels)
    dataset = load_dataset(path)
    with threadpool_limits(1):
        tracemalloc.start()
        try:
            pca, _ = fit_and_score(dataset, pixels, 2)
            peak = tracemalloc.get_traced_memory()[1]
        finally:
            tracemalloc.stop()
    assert_array_equal(pca.mean_, pixels(images).mean(axis=0))
    assert peak < images.nbytes / 2


@pytest.mark.filterwarnings("ignore::facerec.FacerecWarning")
def test_the_randomized_solver_gives_the_same_answer_streamed(monkeypatch):
    dataset = smooth((300, 15, 15))
    kept = fit_and_score(dataset, roots, 5, "randomized")[0]
    keep_nothing(monkeypatch)
    streamed = fit_and_score(dataset, roots, 5, "randomized")[0]
    assert_array_equal(streamed.components_, kept.components_)

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import decomposition

from facerec.subspace.pca import folds
from facerec.subspace.pca.folds import FoldPCA, TallFoldPCA


def rows_like_photos(count, width):
    rng = np.random.default_rng(0)
    return rng.normal(size=(count, width)) / np.arange(1, width + 1) + 3


@pytest.mark.parametrize("wanted", [30, 0.98])
def test_a_large_fold_is_nearly_the_pca_of_its_rows_and_knows_no_held_row(wanted, monkeypatch):
    monkeypatch.setattr(folds, "MOST_EXACT_ROWS", 0)
    rows, held = rows_like_photos(360, 500), np.arange(360) % 10 == 0
    rows[held, -1] += 0.5  # a strong component of all the rows, which the training rows lack
    scores, queries = FoldPCA(rows).scores(held, wanted)

    def distances(pca):
        return pca.transform(rows[held])[:, np.newaxis] - pca.transform(rows[~held])

    exact, leaked = (
        np.linalg.norm(distances(decomposition.PCA(wanted, svd_solver="full").fit(some)), axis=2)
        for some in (rows[~held], rows)
    )
    found = np.linalg.norm(queries[:, np.newaxis] - scores, axis=2)
    assert np.abs(found / exact - 1).mean() < 0.002 < 0.02 < np.abs(leaked / exact - 1).mean()


def test_a_large_fold_of_equal_rows_has_no_components(monkeypatch):
    monkeypatch.setattr(folds, "MOST_EXACT_ROWS", 0)
    rows, held = np.ones((64, 5)), np.arange(64) < 32
    rows[held] = 3
    assert [part.shape for part in FoldPCA(rows).scores(held, 0.9)] == [(32, 0), (32, 0)]


@pytest.mark.parametrize("kind", [FoldPCA, TallFoldPCA])
@pytest.mark.parametrize("wanted", [4, 0.9])
def test_a_fold_is_scikit_learns_pca_of_its_training_rows(kind, wanted):
    rows, held = rows_like_photos(100, 20), np.arange(100) % 10 == 0
    theirs = decomposition.PCA(wanted, svd_solver="full").fit(rows[~held])
    scores, queries = kind(rows).scores(held, wanted)
    expected = theirs.transform(rows[held]) @ theirs.transform(rows[~held]).T
    assert_allclose(queries @ scores.T, expected, atol=1e-4)
    centred = rows[held] - theirs.mean_
    assert_allclose(kind(rows).products(held), centred @ centred.T, atol=1e-4)

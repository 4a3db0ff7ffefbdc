"""The recogniser among scikit-learn's own tools."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.model_selection import GridSearchCV, StratifiedKFold, cross_val_score
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

from facerec import PCA, FacerecWarning, Recognizer, load_dataset, load_model


@pytest.fixture(scope="module")
def faces():
    return load_dataset("orl", size=(23, 28)).subset(slice(60))


def test_a_clone_has_the_parameters_and_not_the_fit(faces):
    model = Recognizer("fisher", n_components=np.int64(9), lighting=True).fit(faces)
    copy = clone(model)
    assert is_classifier(copy) and copy.get_params() == model.get_params()
    assert not hasattr(copy, "classes_")
    with pytest.raises(NotFittedError):
        copy.predict(faces)
    assert pickle.loads(pickle.dumps(model)).match(faces) == model.match(faces)


def test_a_clone_of_a_saved_model_prepares_images_alike(faces, tmp_path):
    originals = load_dataset("orl").subset(slice(20))
    cropped = load_dataset("orl", crop=(6, 20, 86, 100), size=(8, 16), squeeze=True)
    cropped = cropped.subset(slice(20))
    Recognizer(n_components=5).fit(cropped).save(tmp_path / "cropped.model")
    saved = load_model(tmp_path / "cropped.model")
    assert clone(saved).fit(originals.images, originals.labels).preparation_ == cropped.preparation
    for images in (originals.images, cropped, cropped.images, cropped.matrix):
        assert_allclose(clone(saved).fit(images, cropped.labels).mean_image_, saved.mean_image_)
    with pytest.warns(FacerecWarning, match="prepared already"):
        assert saved.fit(faces).preparation_ == faces.preparation


@pytest.mark.parametrize("form", ["images", "matrix"])
def test_cross_validation_agrees_with_scikit_learns_own_pipeline(faces, form):
    reference = make_pipeline(PCA(4), KNeighborsClassifier(1))
    numbers = np.arange(60) // 10
    expected = cross_val_score(reference, faces.matrix, numbers, cv=StratifiedKFold(3))
    found = cross_val_score(Recognizer(n_components=4), getattr(faces, form), numbers, cv=3)
    assert_allclose(found, expected)


def test_a_grid_search_finds_that_one_component_is_too_few(faces):
    search = GridSearchCV(Recognizer(calibrate=False), {"n_components": [1, 15]}, cv=3)
    search.fit(faces.images, faces.labels)
    assert search.best_params_ == {"n_components": 15}
    assert search.predict(faces.images[:1]).tolist() == ["s1"]


def test_in_a_pipeline_it_classifies_or_gives_the_scores(faces):
    last = make_pipeline(FunctionTransformer(np.fliplr), Recognizer(n_components=10))
    assert last.fit(faces.images, faces.labels).score(faces.images, faces.labels) == 1
    first = make_pipeline(Recognizer(n_components=10), KNeighborsClassifier(1))
    assert first.fit(faces.images, faces.labels).score(faces.images, faces.labels) == 1
    table = clone(first).set_output(transform="pandas").fit(faces.images, faces.labels)
    assert table[0].transform(faces).columns[0] == "recognizer0"
    assert_allclose(first[0].transform(faces), PCA(10).fit_transform(faces.matrix), atol=0.01)

"""The recogniser among scikit-learn's own tools."""

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import decomposition
from sklearn.base import clone, is_classifier
from sklearn.exceptions import NotFittedError
from sklearn.metrics import accuracy_score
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


@pytest.mark.parametrize(
    "names",
    [[10, 0, 9, -1, 2, 3], [1.0, 0.0, 2.0, 9.0, 10.0, 3.0], ["e\u0301", "b10", "b9", *"xyz"]],
)
def test_labels_keep_their_type_and_are_sorted_as_scikit_learns(faces, names, tmp_path):
    labels = np.repeat(names, 10)
    Recognizer(n_components=20).fit(faces.images, labels).save(tmp_path / "model")
    model = load_model(tmp_path / "model")
    assert accuracy_score(labels, model.predict(faces.images)) == 1
    assert model.predict(faces.images).dtype == labels.dtype
    assert model.classes_.tolist() == np.unique(labels).tolist()
    (match,) = model.match(faces.images[10], nearest=1)
    assert match.label == match.nearest[0].label == names[1]
    assert names[1] not in model.forget(names[1]).classes_


def test_a_label_that_is_no_number_turns_the_numbers_into_texts(faces):
    model = Recognizer().fit(faces.images[:20], np.repeat([1, 2], 10))
    with pytest.warns(FacerecWarning, match="now are texts"):
        assert model.enroll(faces.images[20:23], "new").classes_.tolist() == ["1", "2", "new"]


def test_parameters_are_checked_by_fit_and_not_before(faces):
    model = clone(Recognizer("magic", n_components=-1))
    assert model.set_params(method="eigen", n_components=3).fit(faces).n_components_ == 3


def test_the_probabilities_are_the_neighbours_votes(faces):
    known, new = faces.subset(slice(0, None, 2)), faces.subset(slice(1, None, 2))
    labels = np.repeat(["b10", "b9", "a", "d", "c", "e"], 5)
    reference = make_pipeline(PCA(4), KNeighborsClassifier(7)).fit(known.matrix, labels)
    model = Recognizer(n_components=4, n_neighbors=7).fit(known.images, labels)
    assert_allclose(model.predict_proba(new.images), reference.predict_proba(new.matrix))
    assert not hasattr(Recognizer("pcanet"), "predict_proba")
    assert not hasattr(model, "discriminant_images_")


def test_scores_turn_back_into_images(faces):
    model, pca = Recognizer(n_components=12).fit(faces), decomposition.PCA(12, svd_solver="full")
    expected = pca.inverse_transform(pca.fit_transform(faces.matrix)).reshape(faces.images.shape)
    assert_allclose(model.inverse_transform(model.transform(faces)), expected, atol=0.01)

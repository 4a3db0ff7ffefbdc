"""The methods and their options: against scikit-learn, and the accuracy that they promise."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.decomposition import PCA
from sklearn.neighbors import KNeighborsClassifier
from sklearn.svm import SVC

from facerec import FacerecError, FacerecWarning, Recognizer, load_dataset
from facerec.recognition.methods.pcanet.digits import SupportVectorMachine
from facerec.recognition.parts import Gallery
from facerec.recognition.training.cross_validation import folds


@pytest.fixture(scope="module")
def small():
    return load_dataset("orl", size="23x28").split()


@pytest.mark.parametrize(
    ("whiten", "metric", "dropped"),
    [(True, "euclidean", 0), (False, "cosine", 3), (True, "cosine", 1)],
)
def test_the_options_of_eigen_agree_with_scikit_learn(small, whiten, metric, dropped):
    train, test = small
    pca = PCA(30, whiten=whiten, svd_solver="full").fit(train.matrix)
    reference = KNeighborsClassifier(1, metric=metric)
    reference.fit(pca.transform(train.matrix)[:, dropped:], train.labels)
    options = {"whiten": whiten, "metric": metric, "drop_first": dropped}
    found = Recognizer(n_components=30, **options, calibrate=False).fit(train).predict(test)
    assert_array_equal(found, reference.predict(pca.transform(test.matrix)[:, dropped:]))
    assert (found != Recognizer(n_components=30, calibrate=False).fit(train).predict(test)).any()


def test_an_option_of_another_method_is_refused():
    with pytest.raises(FacerecError, match="whiten is an option of eigen, and not of pcanet"):
        Recognizer("pcanet", whiten=True).fit(np.zeros((2, 4, 4)), [0, 1])


@pytest.mark.parametrize("labels", [2, 5])
def test_the_stored_machine_answers_as_scikit_learns(labels):
    rng = np.random.default_rng(0)
    codes = np.arange(400) % labels
    scores = (2 * rng.normal(size=(labels, 6))[codes] + rng.normal(size=(400, 6))).astype("f4")
    head = SupportVectorMachine.fit(scores[:200], codes[:200])
    reference = SVC(C=10, gamma=1).fit(scores[:200] * head.scales, codes[:200])
    gallery = Gallery(scores[:200], codes[:200], head)
    won_all = gallery.ratings(scores[200:]).max(axis=1) > 0  # otherwise votes are tied
    assert won_all.mean() > 0.95
    expected = reference.predict(scores[200:] * head.scales)
    assert_array_equal(codes[gallery.guess(scores[200:]).rows][won_all], expected[won_all])


@pytest.mark.parametrize(("method", "least"), [("fisher", 0.93), ("pcanet", 0.985)])
def test_accuracy_on_orl(orl, method, least):
    assert Recognizer(method, calibrate=False).fit(orl[0]).score(orl[1]) >= least


@pytest.mark.parametrize("method", ["fisher", "pcanet"])
def test_shuffled_labels_teach_nothing(small, method):
    train, test = (side.subset(slice(50)) for side in small)
    labels = np.random.default_rng(0).permutation(train.labels)
    assert Recognizer(method, calibrate=False).fit(train.images, labels).score(test) < 0.3


def test_digits_gain_from_deskewing_and_more_from_filters(mnist):
    train, test = mnist[0].subset(slice(1000)), mnist[0].subset(slice(1000, 2000))
    models = Recognizer(), Recognizer(deskew=True), Recognizer("pcanet")
    plain, upright, filtered = (model.fit(train).score(test) for model in models)
    assert plain + 0.02 < upright < filtered
    assert filtered > 0.96


@pytest.mark.parametrize("method", ["eigen", "fisher", "pcanet"])
@pytest.mark.parametrize("rows", [[0, 5], [0, 1, 2], [0, 1, 5, 6]])
def test_the_smallest_galleries_know_their_own_photos(small, method, rows):
    train = small[0].subset(rows)
    assert Recognizer(method).fit(train).score(train) == 1


def test_auto_stops_before_the_components_that_are_noise():
    rng = np.random.default_rng(0)
    labels = np.arange(300) % 20
    signal = rng.normal(size=(20, 4))[labels] @ rng.normal(size=(4, 100))
    images = (128 + 12 * signal + rng.normal(0, 10, signal.shape)).clip(0, 255).astype(np.uint8)
    model = Recognizer(n_components="auto", whiten=True).fit(images.reshape(-1, 10, 10), labels)
    assert 3 <= model.n_components_ <= 6


def test_auto_says_when_it_cannot_choose(small):
    with pytest.warns(FacerecWarning, match="no label has two images"):
        Recognizer(n_components="auto").fit(small[0].subset([0, 5, 10]))


def test_folds_keep_copies_together_and_only_images_in_training():
    images = np.array([1, 2, 3, 1, 4, 5, 6, 7], np.uint8).reshape(-1, 1, 1)
    fold_of = folds(np.array(list("aaaabbbc")), images, 3)
    assert fold_of[0] == fold_of[3]
    assert sorted(fold_of[:3]) == sorted(fold_of[4:7]) == [0, 1, 2]
    assert fold_of[7] == -1


@pytest.mark.parametrize("uncentred", [False, True])
@pytest.mark.parametrize("data", ["orl", "mnist"])
def test_the_subspace_classifier_is_the_textbooks(request, data, uncentred):
    train, test = (side.subset(slice(1000)) for side in request.getfixturevalue(data))
    model = Recognizer("subspace", n_components=3, uncentred=uncentred, calibrate=False).fit(train)
    errors = []
    for label, basis in zip(model.classes_, model.basis_images_, strict=True):
        own = train.matrix[train.labels == label].astype(float)
        centre = 0 if uncentred else own.mean(axis=0)
        axes = np.linalg.svd(own - centre, full_matrices=False)[2][:3]
        centred = test.matrix - centre
        errors.append(np.linalg.norm(centred - centred @ axes.T @ axes, axis=1))
        np.testing.assert_allclose(np.abs(basis.reshape(3, -1) @ axes.T), np.eye(3), atol=1e-3)
    assert model.predict(test).tolist() == model.classes_[np.argmin(errors, axis=0)].tolist()


def test_a_tied_vote_goes_to_the_nearer_image():
    images = np.array([0, 30, 40, 90, 100], np.uint8).repeat(16).reshape(5, 4, 4)
    asked = np.full((1, 4, 4), 10, np.uint8)
    answers = [
        Recognizer(n_neighbors=k).fit(images, list("abbaa")).predict(asked)[0] for k in (2, 3, 4)
    ]
    assert answers == ["a", "b", "a"]


def test_fewer_discriminants_are_the_first_of_them(orl):
    options = {"n_components": 40, "calibrate": False}
    every = Recognizer("fisher", **options).fit(orl[0])
    few = Recognizer(n_discriminants=2, **options).fit(orl[0])
    assert every.discriminant_images_.shape == (39, 112, 92)
    np.testing.assert_allclose(few.discriminant_images_, every.discriminant_images_[:2], atol=1e-9)
    assert few.score(orl[1]) < 0.7 < every.score(orl[1])


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"n_discriminants": 40}, "at most 39"),
        ({"n_neighbors": 201}, "more than the 200 images"),
        ({"method": "subspace", "n_components": 5}, "ask for 4 at most"),
        ({"uncentred": True, "whiten": True}, "no method has all of the options"),
    ],
)
def test_a_count_that_cannot_be_met_is_refused(orl, options, cause):
    with pytest.raises(FacerecError, match=cause):
        Recognizer(**options).fit(orl[0])

"""The curves of `sweep`, against scikit-learn and against a model for each point."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn.decomposition import PCA
from sklearn.model_selection import LeaveOneOut, RepeatedStratifiedKFold, cross_validate
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline

import facerec


@pytest.fixture(scope="module")
def faces():
    return facerec.load_dataset("orl", size=(23, 28)).subset(slice(80))


@pytest.mark.parametrize(
    ("split", "repeats", "splitter"),
    [
        ("folds:3", 2, RepeatedStratifiedKFold(n_splits=3, n_repeats=2, random_state=4)),
        ("leave-one-out", 1, LeaveOneOut()),
    ],
)
def test_the_mean_and_the_spread_are_scikit_learns(faces, split, repeats, splitter):
    result = facerec.sweep(faces, split=split, repeats=repeats, seed=4, max_components=3)
    (curve,) = result.numbers["curves"]
    pipeline = make_pipeline(PCA(2, svd_solver="full"), KNeighborsClassifier(1))
    expected = cross_validate(pipeline, faces.matrix, faces.labels, cv=splitter)["test_score"]
    assert_allclose([curve["accuracy"][1], curve["spread"][1]], [expected.mean(), expected.std()])
    assert curve["training_accuracy"][1] == 1


@pytest.mark.parametrize("uncentred", [False, True])
def test_each_point_is_the_accuracy_of_that_model(faces, uncentred):
    methods = ["eigen", "fisher", "subspace"]
    numbers = facerec.sweep(
        faces, methods=methods, n_neighbors=[1, 3], split="first:4", uncentred=uncentred
    ).numbers
    train, test = next(faces.splits("first:4"))
    named = [(curve["method"], curve["k"]) for curve in numbers["curves"]]
    assert named == [("eigen", 1), ("eigen", 3), ("fisher", 1), ("fisher", 3), ("subspace", None)]
    for curve in numbers["curves"]:
        options = {"n_neighbors": curve["k"]} if curve["k"] else {"uncentred": uncentred}
        for at in (1, -1):
            count = curve["components"][at]
            model = facerec.Recognizer(curve["method"], n_components=count, **options).fit(train)
            found = [curve["accuracy"][at], curve["training_accuracy"][at]]
            assert found == pytest.approx([model.score(test), model.score(train)])
    assert numbers["best"]["accuracy"] == max(max(c["accuracy"]) for c in numbers["curves"])


def test_the_cross_validated_choice_does_not_see_the_test_labels(faces):
    train, test = next(faces.splits("first:6"))
    shuffled = np.random.default_rng(0).permutation(test.labels)
    true, false = (
        facerec.sweep(train, each, n_neighbors=[1, 3]).numbers
        for each in (test, facerec.Dataset.from_arrays(test.images, shuffled))
    )
    assert true["best"]["components"] != false["best"]["components"]
    for key in ("k", "components"):
        assert true["cross_validated"][key] == false["cross_validated"][key]


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"methods": "pcanet"}, "choose from eigen, fisher, subspace"),
        ({"uncentred": True}, "uncentred is no option of eigen"),
        ({"repeats": 3}, "only a random split can be repeated"),
        ({"split": "first:2", "max_components": 16}, "rank 15"),
    ],
)
def test_what_cannot_be_swept_is_refused(faces, options, cause):
    with pytest.raises(facerec.FacerecError, match=cause):
        facerec.sweep(faces, **options)


def test_a_data_set_keeps_the_rule_that_it_was_loaded_with():
    faces = facerec.load_dataset("orl", size=(8, 8), split="folds:3", seed=2)
    own = facerec.sweep(faces, max_components=2).numbers
    given = facerec.sweep(faces, split="folds:3", seed=2, max_components=2).numbers
    assert own["splits"] == 3 and own["best"] == given["best"]
    assert facerec.sweep(*faces.split(), max_components=2).numbers["splits"] == 1
    with pytest.raises(facerec.FacerecError, match="give a Dataset"):
        facerec.sweep(faces.images, faces.labels)

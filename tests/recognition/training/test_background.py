"""Small models that learn against a background of other people."""

import numpy as np
import pytest
from sklearn.linear_model import Ridge

from facerec import Dataset, FacerecError, FacerecWarning, Recognizer, load_dataset, load_model
from facerec.recognition.methods.pcanet.faces import RidgeWithBackground
from facerec.recognition.parts import Background
from facerec.subspace.discriminants import RIDGE

PERSON, PHOTO = np.divmod(np.arange(400), 10)


@pytest.fixture(scope="module")
def faces():
    return load_dataset("orl")


@pytest.fixture(scope="module")
def others(faces):
    return faces.subset((PERSON >= 20) & (PHOTO < 2))


@pytest.fixture(scope="module")
def strangers(faces):
    return faces.subset((PERSON >= 5) & (PERSON < 20) & (PHOTO < 2))


@pytest.fixture(scope="module")
def saved_pair(faces, others, tmp_path_factory):
    path = tmp_path_factory.mktemp("pair") / "pair.model"
    Recognizer("pcanet", background=others).fit(faces.subset((PERSON < 2) & (PHOTO < 6))).save(path)
    return path


def check_open_set(model, faces, people, strangers):
    test = faces.subset(np.isin(PERSON, people) & (PHOTO >= 6))
    assert np.mean(model.predict(test, false_accept=0.05) == test.labels) >= 0.85
    assert np.mean(model.predict(strangers, false_accept=0.05) != None) <= 0.2  # noqa: E711


def test_the_head_is_ridge_regression_in_which_the_background_has_no_label():
    rng = np.random.default_rng(0)
    scores, codes = rng.normal(size=(30, 8)).astype(np.float32), np.arange(10) % 2
    background = Background(scores[10:], np.arange(20), False)
    head = RidgeWithBackground.against(scores[:10], codes, background)
    targets = np.vstack([np.eye(2)[codes], np.zeros((20, 2))])
    expected = Ridge(RIDGE * scores.var(axis=0).sum()).fit(scores, targets).coef_
    cosines = np.diag(expected @ head.weights) / np.linalg.norm(expected, axis=1)
    np.testing.assert_allclose(cosines, np.linalg.norm(head.weights, axis=0), rtol=1e-5)


def test_two_people_can_turn_strangers_away(saved_pair, faces, strangers):
    model = load_model(saved_pair)
    check_open_set(model, faces, [0, 1], strangers)
    assert model.classes_.tolist() == ["s1", "s2"]
    assert len(model.labels_) == 12


def test_an_unknown_face_keeps_its_best_guess(saved_pair, strangers):
    model, some = load_model(saved_pair), strangers.subset(slice(6))
    strict, lenient = model.match(some), model.match(some, false_accept=None)
    assert any(match.reason == "unknown" for match in strict)
    assert [m.label or m.best_guess for m in strict] == [m.label for m in lenient]
    assert {match.best_guess for match in lenient} == {None}


@pytest.mark.filterwarnings("error")
def test_enroll_and_forget_renew_the_calibration(saved_pair, faces, strangers):
    model = load_model(saved_pair).enroll(faces.subset((PERSON == 2) & (PHOTO < 6)))
    check_open_set(model, faces, [0, 1, 2], strangers)
    model.forget("s1", "s2")
    check_open_set(model, faces, [2], strangers)
    assert model.predict(faces.subset([0, 10]), false_accept=0.05).tolist() == [None, None]
    assert model.n_components_ == 6 + 40 - 1  # the forgotten photos have left the components too


def test_a_person_who_is_enrolled_leaves_the_background(saved_pair, faces):
    with pytest.warns(FacerecWarning, match="1 of the background's people"):
        model = load_model(saved_pair).enroll(faces.subset((PERSON == 20) & (PHOTO >= 6)))
    assert set(model.predict(faces.subset([200, 201]), false_accept=0.05)) == {"s21"}


def test_the_default_background_leaves_out_the_users_own_orl_people(faces):
    # These are other photos than those in the background, and under another name.
    photos = Dataset.from_arrays(faces.images[[1, 2, 3, 5]], ["me"] * 4)
    with pytest.warns(FacerecWarning, match="1 of the ORL people. The other 39 .* no fair test"):
        model = Recognizer("pcanet").fit(photos)
    # As part of the background, these three would have been rated far below 0.
    assert np.mean([m.confidence for m in model.match(faces.subset([0, 4, 8]))]) > 0


def test_without_a_background_two_people_are_not_calibrated(faces):
    model = Recognizer("pcanet", background=False).fit(faces.subset([0, 1, 10, 11]))
    with pytest.raises(FacerecError, match="not calibrated"):
        model.predict(faces.subset([2]), false_accept=0.05)


@pytest.mark.parametrize(
    ("options", "people", "message"),
    [
        ({"method": "eigen"}, 20, "is for the method pcanet"),
        ({"method": "pcanet", "n_components": "auto"}, 20, "cross-validation"),
        ({"method": "pcanet"}, 4, "has 4 people, and a background needs 10"),
    ],
)
def test_a_background_that_cannot_be_used_is_refused(faces, others, options, people, message):
    recognizer = Recognizer(**options, background=others.subset(slice(2 * people)))
    with pytest.raises(FacerecError, match=message):
        recognizer.fit(faces.subset([0, 1, 10, 11]))

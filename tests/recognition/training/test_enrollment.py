"""`forget` and `enroll`, against models that were trained on the resulting images."""

import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest
from sklearn import decomposition

from facerec import FacerecError, Recognizer, load_dataset, load_model

pytestmark = pytest.mark.filterwarnings("ignore:the model seems to hold")

SAVED = Path(__file__).parents[1] / "saved"
METHODS = {
    "eigen": {"method": "eigen"},
    "eigen-30": {"method": "eigen", "n_components": 30},
    "fisher": {"method": "fisher"},
    "subspace": {"method": "subspace"},
    "uncentred": {"method": "subspace", "uncentred": True},
    "pcanet": {"method": "pcanet", "background": False},
    "pcanet-30": {"method": "pcanet", "n_components": 30},
    "pcanet-background": {"method": "pcanet"},
}


@pytest.fixture(scope="module")
def faces():
    train, test = load_dataset("orl", size="46x56").split()
    return train.subset(slice(100)), test.subset(slice(100))


def error(model, images):
    return np.mean([match.distance_from_space**2 for match in model.match(images)])


def check_forgetting(options, train, test, label):
    theirs, others = train.subset(train.labels == label), test.subset(test.labels != label)
    never_saw = Recognizer(**options, calibrate=False).fit(train.subset(train.labels != label))
    model = Recognizer(**options, calibrate=False).fit(train)
    accuracy = model.score(others)
    assert error(model, theirs) < 0.8 * error(never_saw, theirs)
    model.forget(label)
    assert 0.8 <= error(model, theirs) / error(never_saw, theirs) < 2.5
    assert model.score(others) >= accuracy - 0.01


@pytest.mark.parametrize("method", METHODS)
def test_a_forgotten_face_is_rebuilt_as_poorly_as_a_strangers(faces, method):
    check_forgetting(METHODS[method], *faces, "s3")


@pytest.mark.parametrize("method", ["eigen", "fisher", "pcanet"])
def test_a_forgotten_digit_is_too(mnist, method):
    train, test = (side.subset(slice(500)) for side in mnist)
    check_forgetting({"method": method}, train, test, "7")


def test_the_mean_no_longer_gives_the_face_away(faces):
    def likeness(model):
        """N times the mean, less the others' rebuilt photos, against the person's average photo."""
        with np.load(io.BytesIO(bytes(model))) as saved:
            scores = saved["scores"][model.labels_ != "s3"]
            rebuilt = scores @ saved["components"] + saved["mean"]
            face = len(train) * saved["mean"] - rebuilt.sum(axis=0)
        return np.corrcoef(face, train.matrix[train.labels == "s3"].mean(axis=0))[0, 1]

    train = faces[0]
    model = Recognizer("fisher").fit(train)
    assert likeness(model) > 0.99
    never_saw = Recognizer("fisher").fit(train.subset(train.labels != "s3"))
    assert likeness(model.forget("s3")) == pytest.approx(likeness(never_saw), abs=0.01)


def test_with_every_component_the_model_is_the_pca_of_the_images_that_it_holds(faces):
    train = faces[0]
    model = Recognizer("eigen", n_components=1.0).fit(train.subset(slice(50)))
    model.forget("s1", "s2").enroll(train.subset(slice(50, 70)))
    expected = decomposition.PCA(59, svd_solver="full").fit(train.matrix[10:70])
    np.testing.assert_allclose(model.mean_image_.ravel(), expected.mean_, atol=1e-3)
    np.testing.assert_allclose(model.eigenimages_.reshape(59, -1), expected.components_, atol=1e-4)
    shares = expected.explained_variance_ratio_
    np.testing.assert_allclose(model.explained_variance_ratio_, shares, rtol=1e-3)


@pytest.mark.parametrize("path", sorted(SAVED.rglob("*.model")), ids=lambda path: path.stem)
def test_forgetting_renews_everything_in_a_released_model_but_its_filters(path):
    model = load_model(path)
    before = zipfile.ZipFile(io.BytesIO(bytes(model)))
    label = model.classes_[0]
    after = zipfile.ZipFile(io.BytesIO(bytes(model.forget(label))))
    assert label not in model.classes_
    learned = {"mean", "components", "variances", "scores", "calibration.strangers"}
    for name in learned:
        content = before.read(f"{name}.npy")
        assert content != after.read(f"{name}.npy") or not np.load(io.BytesIO(content)).any()


def test_one_image_is_too_little_to_keep(faces):
    model = Recognizer("eigen").fit(faces[0].subset([0, 5, 6]))
    with pytest.raises(FacerecError, match="would leave one image"):
        model.forget("s2")


@pytest.mark.parametrize("method", METHODS)
def test_few_strangers_are_named_after_enrolling_and_forgetting(orl, method):
    train, test = load_dataset("orl", size="46x56").split()
    strangers = test.subset(slice(100, None))
    options = METHODS[method] | {"background": False}  # the strangers are ORL's people

    def named(images):
        return np.mean([match.label is not None for match in model.match(images)])

    model = Recognizer(**options).fit(train.subset(slice(50))).enroll(train.subset(slice(50, 100)))
    assert named(strangers) <= 0.1 and named(test.subset(slice(50, 100))) > 0.4
    model.forget("s1", "s12", "s13")
    assert named(strangers) <= 0.1


def test_a_photo_that_is_enrolled_under_another_label_moves(faces):
    train = faces[0].subset(slice(20))
    model = Recognizer().fit(train)
    with pytest.warns(match="1 of 1 images were in the model as s1, and are moved"):
        model.enroll(train.images[0], "s2")
    assert sorted(model.labels_) == sorted(["s2", *train.labels[1:]])
    with pytest.warns(match="as s3"):
        model.enroll(train.images[10:15], "renamed")
    assert model.classes_.tolist() == ["renamed", "s1", "s2", "s4"]
    assert model.predict(train.images[[0, 12]]).tolist() == ["s2", "renamed"]


def test_forgetting_one_person_after_another_leaves_the_rest_recognised():
    train, test = load_dataset("orl", size="23x28").split()
    model, left = Recognizer(n_components=20, calibrate=False).fit(train), test.subset(slice(25))
    before = np.sum(model.predict(left) == left.labels)
    for person in range(6, 41):
        model.forget(f"s{person}")
    assert model.n_components_ == 10
    assert np.sum(model.predict(left) == left.labels) >= before - 1


def test_a_calibration_that_an_earlier_version_left_stale_is_renewed(faces, orl, tmp_path):
    model = Recognizer("eigen").fit(faces[0])
    stale = io.BytesIO()
    with zipfile.ZipFile(io.BytesIO(bytes(model))) as old, zipfile.ZipFile(stale, "w") as new:
        header = json.loads(old.read("model.json"))
        header["calibration"]["stale"] = True
        np.save(lax := io.BytesIO(), np.array([[-1e9] * 100, [1] * 100]))
        changed = {"model.json": json.dumps(header), "calibration.strangers.npy": lax.getvalue()}
        for name in old.namelist():
            new.writestr(name, changed.get(name) or old.read(name))
    (tmp_path / "model").write_bytes(stale.getvalue())
    opened, strangers = load_model(tmp_path / "model"), orl[1].subset(slice(100, None))
    assert opened.predict(faces[1]).tolist() == model.predict(faces[1]).tolist()
    assert np.mean([match.label is not None for match in opened.match(strangers)]) <= 0.1

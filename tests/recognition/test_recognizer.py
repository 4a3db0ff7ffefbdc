import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn import decomposition
from sklearn.neighbors import NearestNeighbors

from facerec import Dataset, FacerecError, Recognizer, load_dataset
from facerec.errors import RankError


@pytest.fixture(scope="module")
def model(orl):
    return Recognizer(n_components=50).fit(orl[0])


def test_matches_agree_with_scikit_learn(model, orl):
    train, test = orl
    pca = decomposition.PCA(50, svd_solver="full").fit(train.matrix)
    search = NearestNeighbors(n_neighbors=1).fit(pca.transform(train.matrix))
    distances, indices = search.kneighbors(pca.transform(test.matrix))
    matches = model.match(test)
    assert_array_equal([match.index for match in matches], indices[:, 0])
    assert_allclose([match.distance for match in matches], distances[:, 0], rtol=1e-5)
    assert_allclose(model.eigenimages_.reshape(50, -1), pca.components_, atol=1e-7)
    assert_allclose(model.explained_variance_ratio_, pca.explained_variance_ratio_)


def test_score(model, orl):
    test = orl[1]
    assert model.score(test) == model.score(test.matrix, test.labels) == 0.885
    assert model.score(test.images, np.roll(test.labels, 5)) < 0.1
    with pytest.raises(FacerecError, match="200 images, and labels of shape"):
        model.score(test.images, ["s1"])


def test_the_default_keeps_95_percent(orl):
    shares = Recognizer().fit(orl[0]).explained_variance_ratio_
    assert shares[:-1].sum() < 0.95 <= shares.sum()


FORMS = {
    "one image": lambda face: face,
    "a list": lambda face: [face],
    "a row": lambda face: face.reshape(1, -1),
    "floats": lambda face: face / 255,
    "one colour image": lambda face: np.dstack([face] * 3),
    "colour images": lambda face: [np.dstack([face] * 3)],
    "pillow": lambda face: Image.fromarray(face).convert("RGB"),
    "larger": lambda face: face.repeat(2, axis=0).repeat(2, axis=1),
}


@pytest.mark.parametrize("form", FORMS)
def test_forms_of_one_image(model, orl, form):
    assert model.predict(FORMS[form](orl[0].images[17])).tolist() == ["s4"]


def test_no_images_get_no_labels(model):
    assert model.predict([]).tolist() == []


def test_the_models_crop_and_size_apply_to_every_input(orl, tmp_path):
    train = load_dataset("orl:train", crop="10,20,80,100", size="14x16")
    model, path = Recognizer(n_components=20).fit(train), tmp_path / "face.png"
    Image.fromarray(orl[0].images[17]).save(path)
    for given in (path, [str(path)], orl[0].images[17], orl[0].subset([17]), train.images[17]):
        (match,) = model.match(given)
        assert (match.index, match.distance) == (17, pytest.approx(0, abs=0.01))


STACK = np.random.default_rng(0).integers(0, 256, (3, 4, 4), np.uint8)


@pytest.mark.parametrize(
    ("action", "message"),
    [
        (lambda: Recognizer("magic").fit(STACK, [1, 2, 3]), "choose from auto, eigen"),
        (lambda: Recognizer().predict(STACK), "not fitted"),
        (lambda: Recognizer().fit(STACK), "need their labels"),
        (lambda: Recognizer().fit(STACK[:1], [1]), "one image"),
        (lambda: Recognizer().fit(STACK * 0, [1, 2, 3]), "all the images are the same"),
        (lambda: Recognizer(n_components=0).fit(STACK, [1, 2, 3]), "at least 1"),
        (lambda: Recognizer().fit(Dataset.from_arrays(STACK, [1, 2, 3]), [3, 2, 1]), "own labels"),
    ],
)
def test_misuse_is_explained(action, message):
    with pytest.raises(FacerecError, match=message):
        action()


def test_a_failed_fit_keeps_the_last_one():
    model = Recognizer(n_components=2).fit(STACK, [1, 2, 3])
    with pytest.raises(RankError):
        model.fit(STACK[:2], [8, 9])
    assert model.predict(STACK).tolist() == [1, 2, 3]


def test_an_rgba_array_is_read_as_its_png_would_be(orl):
    model = Recognizer(n_components=10, calibrate=False).fit(orl[0].subset(slice(20)))
    face = orl[0].images[7]
    (match,) = model.match(np.dstack([face, face, face, np.full_like(face, 255)]) / 255)
    assert (match.index, match.distance) == (7, pytest.approx(0, abs=0.01))
    with pytest.raises(FacerecError, match="no images"):
        model.score([], [])
    with pytest.raises(FacerecError, match="give a count"):
        Recognizer(n_components=[1, 2]).fit(STACK, [1, 2, 3])


def test_each_form_of_one_image_gets_one_answer_and_other_matrices_none(orl):
    model = Recognizer(n_components=10, calibrate=False).fit(orl[0].subset(slice(20)))
    face = orl[0].images[7]
    palette = Image.fromarray(255 - face)
    palette.putpalette(np.repeat(np.arange(255, -1, -1), 3).tolist())
    for form in (face, face[..., np.newaxis], palette, [palette], palette.convert("CMYK")):
        assert [match.index for match in model.match(form)] == [7]
    for width in (32 * 32, face.size + 1):
        with pytest.raises(FacerecError, match="takes rows of 10,304"):
            model.predict(np.zeros((36, width), np.uint8))


def test_whole_floats_label_as_integers_do_and_a_missing_label_is_refused(orl):
    images, labels = orl[0].images[:10], np.repeat([1, 2], 5)
    model = Recognizer().fit(images, labels.astype(float))
    assert model.score(images, labels) == 1
    assert model.enroll(orl[0].images[10:12], 7).classes_.tolist() == [1, 2, 7]
    for missing in (None, np.nan):
        with pytest.raises(FacerecError, match="a label is missing"):
            Recognizer().fit(images, [*labels[:9], missing])

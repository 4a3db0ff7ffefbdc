"""A picture gives the same pixels by whichever way it comes in."""

import base64
import io
import subprocess
import sys
from functools import cache

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from PIL import ExifTags, Image
from sklearn.datasets import load_digits

from facerec import Dataset, FacerecWarning, Recognizer, load_dataset, load_model
from facerec.sheet.context import Context, SheetSettings
from facerec.subspace.denoising.denoiser import mean_image
from facerec.web.app import create_app
from facerec.workflows.explore import Explorers

pytestmark = pytest.mark.filterwarnings("ignore::facerec.FacerecWarning")

KEYS = ("distance", "distance_from_space")
PREPARATIONS = {
    "scaled": {"size": "14x16"},
    "squeezed": {"size": "14x14", "squeeze": True},
    "cropped": {"size": "14x16", "crop": "10,20,80,100"},
    "detected": {"size": "16x20", "detect": True},
    "handwriting": {"kind": "digits"},
}


@cache
def originals(name):
    return load_dataset("mnist:test" if name == "handwriting" else "orl").subset(slice(40)).images


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    folder = tmp_path_factory.mktemp("models")
    for name, steps in PREPARATIONS.items():
        train = Dataset.from_arrays(originals(name)[[0, 1, 2, 10, 11, 20]], list("aaabbc"), **steps)
        Recognizer(n_components=5).fit(train).save(folder / name)
    return folder


@st.composite
def pictures(draw, name):
    """An RGB image, and the content of a file of it that a camera or a scanner might write."""
    image = Image.fromarray(originals(name)[draw(st.sampled_from([3, 4, 12, 21]))])
    if name == "handwriting" and draw(st.booleans()):
        image = image.point(lambda level: 255 - level)
    zoom = draw(st.sampled_from([1, 1.5, 3]))
    pixels = np.asarray(image.resize((round(zoom * image.width), round(zoom * image.height))))
    tint = draw(st.sampled_from([(1, 1, 1), (1, 0.95, 0.9)]))
    upright, exif, file = (
        Image.fromarray((pixels[..., None] * tint).astype("u1")),
        Image.Exif(),
        io.BytesIO(),
    )
    stored = upright
    if draw(st.booleans()):
        stored, exif[ExifTags.Base.Orientation] = upright.rotate(90, expand=True), 6
    stored.save(file, draw(st.sampled_from(["PNG", "TIFF"])), exif=exif)
    return upright, file.getvalue()


def forms_of(upright, path):
    """The forms in which a program may hold the picture."""
    pixels = np.asarray(upright)
    return {
        "path": path,
        "text": str(path),
        "bytes": path.read_bytes(),
        "open file": io.BytesIO(path.read_bytes()),
        "opened by Pillow": Image.open(io.BytesIO(path.read_bytes())),
        "Pillow": upright,
        "array": pixels,
        "grey array": np.asarray(upright.convert("L")),
        "floats": pixels / 255,
        "16 bits": pixels.astype(np.uint16) * 257,
    }


@pytest.mark.parametrize("name", PREPARATIONS)
@settings(max_examples=4, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(data=st.data())
def test_every_way_in_gives_the_same_pixels(name, data, models, cli, tmp_path_factory):
    upright, content = data.draw(pictures(name))
    folder, model, steps = (
        tmp_path_factory.mktemp("ways"),
        load_model(models / name),
        PREPARATIONS[name],
    )
    path = folder / "photos" / "a" / "picture"
    path.parent.mkdir(parents=True)
    path.write_bytes(content)
    np.savez(folder / "set.npz", x=[np.asarray(upright)], y=["a"])
    pixels = load_dataset(folder / "photos").prepared(model.preparation_).images
    # The distance from the subspace and the scores together depend on every pixel.
    (expected,) = model.match(pixels)

    def check(match):
        found = match if isinstance(match, dict) else {key: getattr(match, key) for key in KEYS}
        assert [found[key] for key in KEYS] == pytest.approx(
            [getattr(expected, key) for key in KEYS]
        )

    forms = forms_of(upright, path)
    for form in forms.values():
        check(model.match(form)[0])
    mixed = [*forms.values(), load_dataset(folder / "set.npz"), upright.resize((99, 120))]
    for match in model.match(form for form in mixed)[:-1]:
        check(match)
    if name != "handwriting":  # one image does not tell handwriting from other things
        assert_array_equal(
            Dataset.from_arrays(forms.values(), ["a"] * 10, **steps).images, [*pixels] * 10
        )

    for given_as in (path, folder / "photos", folder / "set.npz"):
        check(cli("predict", models / name, given_as, "--json").json[0])
    client = create_app(Explorers([models / name]), "secret").test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = "Bearer secret"
    (uploaded,) = client.post(f"/api/models/{name}/explain", data=content).json["matches"]
    check(uploaded)
    seen = Image.open(io.BytesIO(base64.b64decode(uploaded["seen"].partition(",")[2])))
    assert_array_equal(seen, pixels[0])

    model.enroll(pixels, "a").save(folder / "m")
    assert cli("enroll", folder / "m", path, "--label", "a", "--json").json["change"] == 0
    for given_as in (folder / "photos", folder / "set.npz"):
        assert cli("evaluate", folder / "m", given_as, "--json").json["copies"] == 1
    if name != "handwriting":
        upright.save(folder / "upright.png")
        pair = (path, folder / "upright.png", "--false-accept", "0.5", "--json")
        assert cli("verify", models / name, *pair).json["similarity"] == pytest.approx(1)


@pytest.mark.parametrize("name", ["scaled", "squeezed", "cropped", "detected"])
def test_every_command_that_learns_prepares_as_python_does(name, cli, tmp_path):
    faces, steps = originals(name)[[0, 1, 2, 3, 10, 11, 12, 14]], PREPARATIONS[name]
    paths = [tmp_path / "photos" / f"{'ab'[at // 4]}_{at}.png" for at in range(8)]
    paths[0].parent.mkdir()
    for face, path in zip(faces, paths, strict=True):
        Image.fromarray(face).save(path)
    dataset = Dataset.from_arrays(faces, list("aaaabbbb"), **steps)
    flags = [
        word for key, value in steps.items() for word in (f"--{key}", value) if word is not True
    ]

    cli("train", paths[0].parent, "-o", tmp_path / "m", *flags)
    assert_array_equal(load_model(tmp_path / "m").training_images(range(8)), dataset.images)
    if name != "squeezed":
        from_paths = Recognizer(**steps).fit(iter(paths), dataset.labels)
        assert_array_equal(from_paths.training_images(range(8)), dataset.images)
    mapped = cli("embed", paths[0].parent, "--json", *flags).json["coordinates"]
    assert_allclose(mapped, Recognizer(n_components=2).fit_transform(dataset), atol=0.01)
    Image.fromarray(dataset.images[0]).save(tmp_path / "noisy.png")
    learning = ("--learn-from", paths[0].parent, "--method", "shrink", "--model", tmp_path / "d")
    cli("denoise", tmp_path / "noisy.png", *learning, "-o", tmp_path / "clean", *flags)
    assert_allclose(mean_image(load_model(tmp_path / "d")), dataset.matrix.mean(axis=0))


def test_a_program_can_load_the_photos_of_the_classroom_protocol():
    squeezed = load_dataset("orl", size=(32, 32), squeeze=True).images
    assert_array_equal(squeezed, Context(SheetSettings()).faces_at(32).images)
    assert_array_equal(squeezed[0], Image.fromarray(originals("scaled")[0]).resize((32, 32)))


def test_an_answer_does_not_depend_on_the_other_images(models):
    model, faces = load_model(models / "cropped"), load_dataset("orl").subset(slice(3))
    cut = faces.prepared(model.preparation_)
    alone = model.transform(cut)
    assert_allclose(
        model.transform([*cut.images, faces.images[0], cut]), alone[[0, 1, 2, 0, 0, 1, 2]]
    )
    model, digit = load_model(models / "handwriting"), originals("handwriting")[0]
    noisy = (digit + np.random.default_rng(0).normal(0, 60, digit.shape)).clip(0, 255)
    assert_allclose(model.transform([noisy, digit])[0], model.transform(noisy)[0])


def test_a_design_matrix_of_another_size_is_not_taken_for_one_image(models):
    model, digits = load_model(models / "handwriting"), load_digits()
    assert_array_equal(model.transform(digits.data[:100]), model.transform(digits.images[:100]))
    faces = load_dataset("orl", size=(36, 49)).subset(slice(40))  # 1,764 is a square number too
    assert_array_equal(Dataset.from_arrays(faces.matrix, faces.labels).images, faces.images)


@settings(max_examples=3, suppress_health_check=[HealthCheck.function_scoped_fixture])
@given(picture=pictures("handwriting"))
def test_a_page_is_read_alike_in_every_form(picture, models, cli, tmp_path):
    (path := tmp_path / "page").write_bytes(picture[1])
    (expected,) = cli("read", models / "handwriting", path, "--json").json
    for form in forms_of(picture[0], path).values():
        (digit,) = load_model(models / "handwriting").read(form).digits
        assert list(digit.box) == expected["digits"][0]["box"]
        assert digit.confidence == pytest.approx(expected["digits"][0]["confidence"])


def test_digits_that_are_dark_on_light_are_learnt_as_they_are_read(mnist):
    digits = mnist[1].subset(slice(100))
    for form in (255 - digits.images, map(Image.fromarray, 255 - digits.images)):
        assert_array_equal(Dataset.from_arrays(form, digits.labels).images, digits.images)


def test_noisy_digits_of_the_models_size_are_not_framed_anew(mnist):
    digits = mnist[1].subset(slice(100))
    noisy = (digits.images + np.random.default_rng(0).normal(0, 128, (100, 28, 28))).clip(0, 255)
    dataset = Dataset.from_arrays(noisy.round(), digits.labels).prepared(digits.preparation)
    assert_array_equal(dataset.images, noisy.round())


@pytest.mark.parametrize("method", ["eigen", "pcanet"])
def test_digits_are_enrolled_once(mnist, method):
    model = Recognizer(method, n_components=20).fit(mnist[0].subset(slice(100)))
    new = mnist[1].subset([*range(30), 0])
    with pytest.warns(FacerecWarning, match="1 of 31 images are in the model already"):
        assert len(model.enroll(new).labels_) == 130
    with pytest.warns(FacerecWarning, match="31 of 31 images are in the model already"):
        assert len(model.enroll(new).labels_) == 130


UNCHANGED = """
import mimetypes, sys, warnings
import matplotlib, numpy, scipy.ndimage, skimage.feature, sklearn.decomposition, threadpoolctl
from PIL import Image

def state():
    threads = [pool["num_threads"] for pool in threadpoolctl.threadpool_info()]
    formats = sorted(Image.registered_extensions())
    return Image.MAX_IMAGE_PIXELS, formats, threads, list(warnings.filters), mimetypes.inited

before = state()
import facerec, facerec.web.app
model = facerec.Recognizer(n_components=5).fit(facerec.load_dataset("orl:train"))
assert model.predict(sys.argv[1:])[0]
assert state() == before
"""


def test_using_facerec_changes_nothing_for_the_process(tmp_path):
    heif = pytest.importorskip("pillow_heif")
    heif.from_pillow(Image.fromarray(originals("scaled")[0])).save(tmp_path / "face.heic")
    run = subprocess.run(
        [sys.executable, "-c", UNCHANGED, tmp_path / "face.heic"], capture_output=True
    )
    assert run.returncode == 0, run.stderr.decode()

import warnings

import numpy as np
import pytest
import scipy.io
import tifffile
from numpy.testing import assert_allclose, assert_array_equal
from PIL import Image
from sklearn.datasets import load_digits

from facerec import Dataset, FacerecError, FacerecWarning, Recognizer, load_dataset, load_model

RAMP = np.linspace(0, 1, 17 * 16).reshape(17, 4, 4)  # the first images are dark, the last light
LABELS = list("ab" * 8 + "a")


@pytest.mark.parametrize(
    ("stored", "expected", "said"),
    [
        (RAMP.round().astype(np.uint8), RAMP.round(), "0 is taken as black and 1 as white"),
        ((16 * RAMP).round(), (16 * RAMP).round() / 16, "0 is taken as black and 16 as white"),
        ((16 * RAMP).round().astype(np.uint8), (16 * RAMP).round() / 16, "16 as white"),
        (2 * RAMP - 1, RAMP, "-1 is taken as black and 1 as white"),
        (255 * RAMP - 128, RAMP, "-128 is taken as black and 127 as white"),
        (1.26 * RAMP - 0.13, (1.26 * RAMP - 0.13).clip(0, 1), "run from -0.13 to 1.13"),
        ((12 * RAMP).round().astype(np.uint8), (12 * RAMP).round() / 255, "nearly black"),
    ],
)
def test_a_guess_is_made_once_for_all_the_images_and_is_said(stored, expected, said):
    with pytest.warns(FacerecWarning, match=said) as caught:
        dataset = Dataset.from_arrays(stored, LABELS)
        one_by_one = [images[0] for images, _ in dataset.batches(1)]
    assert len(caught) == 1
    assert_allclose(one_by_one, 255 * expected, atol=0.501)


@pytest.mark.parametrize("suffix", ["csv", "npz", "mat"])
def test_black_and_white_is_the_same_in_every_format(tmp_path, suffix):
    bits, path = (
        np.random.default_rng(0).integers(0, 2, (6, 5, 5), np.uint8),
        tmp_path / f"a.{suffix}",
    )
    if suffix == "csv":
        header = ",".join(f"pixel{at}" for at in range(25))
        np.savetxt(path, bits.reshape(6, -1), "%d", ",", header=header, comments="")
    elif suffix == "npz":
        np.savez(path, x=bits, y=np.arange(6))
    else:
        scipy.io.savemat(path, {"X": bits, "y": np.arange(6)})
    with pytest.warns(FacerecWarning, match="1 as white"):
        assert_array_equal(load_dataset(path).images, 255 * bits)


def test_scikit_learns_digits_are_read_by_a_model_of_mnist(mnist):
    model, digits = Recognizer(n_components=40).fit(mnist[0].subset(slice(5000))), load_digits()
    with pytest.warns(FacerecWarning, match="16 as white"):
        assert model.score(digits.images[:200], digits.target[:200]) > 0.5


def test_a_folder_of_floats_has_one_range(tmp_path):
    for at, image in enumerate(255 * RAMP**3):
        Image.fromarray(image.astype(np.float32)).save(tmp_path / f"a_{at}.tif")
    assert_allclose(load_dataset(tmp_path).images, 255 * RAMP**3, atol=0.501)


def test_training_and_test_images_may_be_stored_on_two_scales(tmp_path):
    np.savez(tmp_path / "a.npz", x_train=RAMP, x_test=(255 * RAMP).round().astype(np.uint8))
    assert_allclose(
        load_dataset(tmp_path / "a.npz").images, 255 * np.vstack([RAMP] * 2), atol=0.501
    )


def test_a_model_keeps_its_levels_for_images_like_its_own(cli, tmp_path):
    (tmp_path / "deep").mkdir()
    for at, image in enumerate(RAMP):
        Image.fromarray((4000 * image).round().astype(np.uint16)).save(
            tmp_path / f"deep/a_{at}.png"
        )
    assert cli("train", tmp_path / "deep", "-o", tmp_path / "m", "--levels", "0,4000").status == 0
    model = load_model(tmp_path / "m")
    with warnings.catch_warnings(action="error"):
        for form in (tmp_path / "deep/a_5.png", RAMP[5], (255 * RAMP[5]).round().astype(np.uint8)):
            assert model.match(form)[0].index == 5


def test_levels_that_are_given_for_new_images_overrule_the_guess(cli, tmp_path):
    Recognizer().fit(RAMP, LABELS).save(tmp_path / "m")
    np.savez(tmp_path / "a.npz", x=1000 * RAMP, y=LABELS)
    refused = cli("evaluate", tmp_path / "m", tmp_path / "a.npz")
    assert refused.status == 1 and "--levels LOW,HIGH" in refused.err
    given = (tmp_path / "m", tmp_path / "a.npz", "--levels", "0,1000", "--json")
    assert cli("evaluate", *given).json["accuracy"] == 1
    assert [answer["label"] for answer in cli("predict", *given).json] == LABELS


@pytest.mark.parametrize("levels", ["16", "16,0", "0,nan", "a,b", (0, 1, 2), 5])
def test_levels_that_are_no_range_are_refused(levels):
    with pytest.raises(FacerecError, match="LOW,HIGH"):
        load_dataset("orl", levels=levels)


@pytest.mark.parametrize("white", [16, 1023])
def test_a_photo_is_read_as_a_photo_whatever_the_models_levels(white):
    model = Recognizer().fit(Dataset.from_arrays(white * RAMP, LABELS, levels=(0, white)))
    photos = [Image.fromarray((255 * image).round().astype(np.uint8)) for image in RAMP[4:]]
    assert [match.index for match in model.match(photos)] == list(range(4, 17))


@pytest.mark.parametrize("white", [1, 16])
def test_files_of_few_levels_are_read_as_their_arrays_are(tmp_path, white):
    stored = (white * RAMP).round().astype(np.uint8)
    for at, image in enumerate(stored):
        Image.fromarray(image).save(tmp_path / f"a_{at}.png")
    with pytest.warns(FacerecWarning, match=f"{white} as white"):
        assert_array_equal(
            load_dataset(tmp_path).images, Dataset.from_arrays(stored, LABELS).images
        )
    Image.new("L", (4, 4), 200).save(tmp_path / "b_1.png")
    with warnings.catch_warnings(action="error"):  # among ordinary photos, a dark one stays dark
        assert_array_equal(load_dataset(tmp_path).images[:17], stored)


@pytest.mark.parametrize("channels", [1, 3])
def test_floats_have_one_range_wherever_they_lie_in_a_folder(tmp_path, channels):
    Image.new("L", (4, 4), 200).save(tmp_path / "a_0.png")
    for at, image in enumerate(255 * RAMP**3):
        stored = np.dstack([image] * channels).squeeze()
        tifffile.imwrite(tmp_path / f"b_{at}.tif", stored, photometric="rgb" if channels > 1 else 1)
    assert_allclose(load_dataset(tmp_path).images[1:], 255 * RAMP**3, atol=0.501)


def test_opacity_may_be_one_where_white_is_255():
    colours = np.stack([255 * RAMP] * 3 + [np.ones_like(RAMP)], axis=3)
    assert_allclose(Dataset.from_arrays(colours, LABELS).images, 255 * RAMP, atol=0.501)

"""`denoise` and `predict` on images with holes, and saved denoisers."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import facerec

BAR, BAND = np.zeros((112, 92), bool), np.zeros((28, 28), bool)
BAR[40:60] = BAND[10:18] = True


@pytest.fixture(autouse=True)
def masks(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Image.fromarray(BAR).save("bar.png")
    Image.fromarray(BAND).save("band.png")


@pytest.fixture(scope="module")
def saved(mnist, tmp_path_factory):
    path = tmp_path_factory.mktemp("saved") / "digits.model"
    facerec.save_model(facerec.Denoiser("shrink").fit(mnist[0].matrix[:1000]), path)
    return path


def write(folder, images):
    Path(folder).mkdir()
    for at, image in enumerate(images):
        Image.fromarray(image.astype(np.uint8)).save(f"{folder}/{at:03}.png")


def read(folder):
    return np.array([Image.open(file) for file in sorted(Path(folder).glob("[0-9]*.png"))], float)


def accuracy(outcome, labels):
    return np.mean([record["label"] for record in outcome.json] == labels)


@pytest.mark.parametrize("on_paper", [False, True])
def test_denoise_fills_the_mask_and_leaves_the_rest(cli, mnist, saved, on_paper):
    clean = 255 - mnist[1].images[:8] if on_paper else mnist[1].images[:8]
    write("in", np.where(BAND, 128, clean))
    assert cli("denoise", "in", "--model", saved, "--mask", "band.png", "-o", "out").status == 0
    errors = read("out") - clean
    assert not errors[:, ~BAND].any()
    assert np.sqrt(np.mean(errors[:, BAND] ** 2)) < 70


def test_a_denoiser_is_saved_with_its_preparation_and_reused(cli, orl):
    noisy = orl[1].images[:2] + np.random.default_rng(0).normal(0, 20, (2, 112, 92))
    write("in", noisy.clip(0, 255)[:, 40:72, 30:62])
    learning = "--learn-from", "orl:train", "--method", "shrink", "--crop", "30,40,62,72"
    assert cli("denoise", "in", *learning, "--model", "d.model", "-o", "first").status == 0
    assert cli("denoise", "in", "--model", "d.model", "-o", "second").status == 0
    assert read("first").shape == (2, 32, 32)
    np.testing.assert_array_equal(read("first"), read("second"))
    assert cli("denoise", "in", "--model", "d.model", "-l", "5", "-o", "third").status == 2
    assert cli("denoise", "in", "-o", "third").status == 2


def test_salt_and_pepper_is_announced(cli, mnist, saved):
    clean, draws = mnist[1].images[:4], np.random.default_rng(0).random((4, 28, 28))
    write("in", [*np.where(draws < 0.1, 255 * (draws < 0.05), clean), clean[0]])
    outcome = cli("denoise", "in", "--model", saved, "-o", "out", "--json")
    assert "salt-and-pepper noise was found in 4 images" in outcome.err
    shares = [record.get("salt_and_pepper", 0) for record in outcome.json]
    assert shares == pytest.approx([0.1] * 4 + [0], abs=0.05)
    assert np.sqrt(np.mean((read("out")[:4] - clean) ** 2)) < 15


@pytest.mark.parametrize("size", [[], ["--size", "46x56"]])
def test_predict_recognises_faces_from_the_visible_pixels(cli, orl, size):
    cli("train", "orl:train", "--method", "eigen", "-l", "50", *size, "-o", "m.model")
    write("in", np.where(BAR, 0, orl[1].images))
    plain = cli("predict", "m.model", "in", "--always-name", "--json")
    masked = cli("predict", "m.model", "in", "--mask", "bar.png", "--always-name", "--json")
    assert accuracy(plain, orl[1].labels) < 0.7 < 0.84 < accuracy(masked, orl[1].labels)


@pytest.mark.parametrize("method", ["eigen", "pcanet"])
def test_predict_ignores_whatever_is_under_the_mask(cli, mnist, method):
    train, test = mnist[0].subset(slice(600)), mnist[1].subset(slice(60))
    facerec.Recognizer(method, n_components=40, calibrate=False).fit(train).save("m.model")
    write("black", np.where(BAND, 0, test.images))
    write("paper", np.where(BAND, 99, 255 - test.images))
    black, paper = (
        cli("predict", "m.model", folder, "--mask", "band.png", "--json")
        for folder in ("black", "paper")
    )
    assert [each["distance"] for each in black.json] == [each["distance"] for each in paper.json]
    unmasked = cli("predict", "m.model", "black", "--json")
    assert accuracy(black, test.labels) > accuracy(unmasked, test.labels) + 0.1


def test_a_mask_that_cannot_be_meant_is_refused(cli, mnist, saved):
    write("in", mnist[1].images[:1])
    Image.new("L", (28, 28), 255).save("white.png")
    facerec.Recognizer(n_components=5).fit(mnist[0].subset(slice(50))).save("m.model")
    for command in (["denoise", "in", "--model", saved, "-o", "out"], ["predict", "m.model", "in"]):
        for mask, cause in (("bar.png", "and the mask 92x112"), ("white.png", "hides every pixel")):
            outcome = cli(*command, "--mask", mask)
            assert outcome.status == 1 and cause in outcome.err

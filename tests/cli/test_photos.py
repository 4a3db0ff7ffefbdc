"""Whole photos and handwriting, from the command line."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facerec import Recognizer, load_model


def save_photo(path, *faces):
    """The faces side by side on a wall, each in a column 120 pixels wide."""
    wall = Image.new("L", (120 * max(1, len(faces)), 150), 50)
    for at, face in enumerate(faces):
        wall.paste(Image.fromarray(face), (120 * at + 14, 20))
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    wall.save(path, quality=95)


@pytest.fixture
def trained(cli, orl, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    ann, bo = orl[0].images[:5], orl[0].images[5:10]
    for at in range(4):
        save_photo(f"album/ann/{at}.jpg", ann[at])
        save_photo(f"album/bo/{at}.jpg", bo[at])
    save_photo("album/bo/wall.jpg")
    save_photo("new/1/IMG_0001.JPG", ann[4], bo[4])
    save_photo("new/2/IMG_0001.JPG", bo[4])
    save_photo("new/3/IMG_0001.JPG")
    return cli("train", "album", "-o", "model", "--detect")


def test_training_lists_the_faceless_and_the_report_shows_the_crops(cli, trained):
    assert (trained.status, "wall.jpg" in trained.err) == (0, True)
    assert "ann (4), bo (4)" in trained.out
    assert load_model("model").preparation_.detect
    assert cli("info", "model", "--report", "report").status == 0
    assert Path("report/figures/info-crops-1.png").is_file()


def test_each_face_gets_an_answer_a_box_and_a_copy(cli, trained):
    outcome = cli("predict", "model", "new", "--json", "--copy-to", "sorted", "--annotate", "drawn")
    *pair, single, none = outcome.json
    assert {face["label"]: face["box"][0] // 120 for face in pair} == {"ann": 0, "bo": 1}
    assert (outcome.status, single["label"]) == (0, "bo")
    assert (none["label"], none["reason"]) == (None, "no-face")

    both, one, wall = (path.read_bytes() for path in sorted(Path("new").rglob("*.JPG")))
    copies = {
        home.name: {path.read_bytes() for path in home.iterdir()}
        for home in Path("sorted").iterdir()
    }
    assert copies == {"ann": {both}, "bo": {both, one}, "no-face": {wall}}

    assert len(list(Path("drawn").iterdir())) == 3
    with Image.open("drawn/IMG_0001.jpg") as drawn:
        colour = np.ptp(np.asarray(drawn), axis=2)
    for left, top, right, bottom in (face["box"] for face in pair):
        assert colour[top - 2 : top + 1, (left + right) // 2].max() > 40
        assert colour[(top + bottom) // 2, (left + right) // 2] < 10


def test_a_missed_face_counts_as_wrong(cli, trained):
    scored = cli("evaluate", "model", "album", "--json").json
    assert (scored["n"], scored["accuracy"]) == (9, pytest.approx(8 / 9))


@pytest.mark.parametrize("flags", [(), ("--skip-bad",)])
def test_a_sweep_leaves_out_a_test_photo_with_no_face(cli, trained, orl, flags):
    save_photo("held/ann/0.jpg", orl[0].images[4])
    save_photo("held/ann/empty.jpg")
    outcome = cli("sweep", "album", "--test", "held", "--detect", "--json", *flags)
    assert (outcome.status, "empty.jpg" in outcome.err) == (0, True)
    assert outcome.json["accuracy"][-1] == 1


def test_a_scanned_digit_is_read_and_a_blank_page_is_not(cli, mnist, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Recognizer(n_components=30).fit(mnist[0].subset(slice(2000))).save("model")
    page = Image.new("L", (400, 300), 255)
    page.save("blank.png")
    page.paste(Image.fromarray(255 - mnist[1].subset([0]).images[0]).resize((140, 140)), (220, 30))
    page.save("seven.jpg")
    seven, blank = cli("predict", "model", "seven.jpg", "blank.png", "--json").json
    assert (seven["label"], blank["label"], blank["reason"]) == ("7", None, "no-ink")


def test_enrolling_a_group_photo_says_which_face_is_used(cli, trained):
    assert "shows 2 faces" in cli("enroll", "model", "new/1", "--label", "ann").err


@pytest.mark.parametrize(("side", "method"), [(28, "eigen"), (140, "pcanet")])
def test_handwriting_is_taken_for_digits_whatever_its_labels(cli, mnist, tmp_path, side, method):
    digits = mnist[0].subset(slice(30))
    for at, (image, label) in enumerate(zip(digits.images, digits.labels, strict=True)):
        on_paper = Image.fromarray(230 - image // 2 if side > 28 else image).resize((side, side))
        on_paper.save(tmp_path / f"mark{label}x_{at}.png")
    trained = cli("train", tmp_path, "-o", tmp_path / "m", "--json").json
    assert (trained["kind"], trained["handwriting"], trained["method"]) == ("digits", True, method)


def test_cut_out_faces_with_digits_for_labels_stay_faces(cli, orl, tmp_path):
    for at, face in enumerate(orl[0].images[:30]):
        Image.fromarray(face).save(tmp_path / f"{at // 5}_{at}.png")
    assert cli("info", tmp_path, "--json").json["kind"] == "faces"

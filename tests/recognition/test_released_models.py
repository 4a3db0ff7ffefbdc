"""Models that a release saved give the answers that they gave in that release.

The JSON file beside each model holds those answers, for the images that `QUESTIONS` draws.
"""

import json
from pathlib import Path

import cv2
import numpy as np
import pytest
from PIL import Image, ImageFilter

from facerec import load_dataset, load_model

SAVED = Path(__file__).parent / "saved"


def whole_photos(folder):
    """ORL test faces on a wall, at several sizes and tilts, and then the bare wall."""
    photos = []
    for at, face in enumerate(load_dataset("orl:test").images[[0, 6, 12, 17]]):
        wall = Image.new("L", (260, 220), 60)
        wall.paste(Image.fromarray(face).resize((80 + 15 * at, 97 + 18 * at)), (30 + 20 * at, 25))
        photos.append(wall.rotate(4 * at - 6, Image.Resampling.BILINEAR, fillcolor=60))
    return saved(folder, [*photos, Image.new("L", (90, 90), 60)])


def drawn_digits(folder):
    """MNIST test digits in dark ink on a larger sheet, in three pens, and then a blank sheet."""
    sheets = []
    for at, digit in enumerate(load_dataset("mnist:test").images[:9]):
        ink = Image.fromarray(255 - digit).resize((70 + 9 * at,) * 2, Image.Resampling.BICUBIC)
        pen = [ImageFilter.MaxFilter(5), ImageFilter.SMOOTH, ImageFilter.MinFilter(5)][at % 3]
        sheet = Image.new("L", (220, 170), 255)
        sheet.paste(ink.filter(pen), (8 * at, 3 * at))
        sheets.append(sheet)
    return saved(folder, [*sheets, Image.new("L", (90, 90), 255)])


def side_lit_faces(folder):
    faces = load_dataset("orl:test").images[[0, 6, 12, 17]] * np.linspace(0.3, 1, 92)
    return saved(folder, [Image.fromarray(face.astype(np.uint8)) for face in faces])


def digits_of_16_levels(folder):
    return load_dataset("mnist:test").images[:9, 2:26:2, 2:26:2] // 15.9


def saved(folder, images):
    paths = [folder / f"{at}.png" for at in range(len(images))]
    for image, path in zip(images, paths, strict=True):
        image.save(path)
    return paths


QUESTIONS = {
    "detect-v1": whole_photos,
    "haar-cascade-v2": whole_photos,
    "background-v2": side_lit_faces,
    "handwriting-v1": drawn_digits,
    "page-marks-v2": drawn_digits,
    "lighting-v1": side_lit_faces,
    "16-levels-v1": digits_of_16_levels,
}


@pytest.mark.parametrize("name", QUESTIONS)
def test_a_released_model_prepares_images_as_it_did(name, tmp_path):
    expected = json.loads((SAVED / "prepared" / f"{name}.json").read_text("utf-8"))
    model, images = load_model(SAVED / "prepared" / f"{name}.model"), QUESTIONS[name](tmp_path)
    matches = model.match(images, false_accept=None)
    model.save(tmp_path / "saved-again.model")
    assert load_model(tmp_path / "saved-again.model").match(images, false_accept=None) == matches
    # The release needed OpenCV 5. Version 4 rounds otherwise, which moves a box a little.
    is_other_opencv = name == "haar-cascade-v2" and cv2.__version__.startswith("4.")
    pixels, share = (1, 0.12) if is_other_opencv else (0, 5e-3)
    for match, answer in zip(matches, expected, strict=True):
        assert (match.label, match.reason) == (answer["label"], answer["reason"])
        assert list(match.box or ()) == pytest.approx(answer["box"], abs=pixels)
        if match.label:
            assert match.distance == pytest.approx(answer["distance"], rel=share)
        if answer.get("confidence"):
            assert match.confidence == pytest.approx(answer["confidence"], rel=share)

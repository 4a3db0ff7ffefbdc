import io
import math
import os
import shutil
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np
import pytest
import skimage.data
from numpy.testing import assert_allclose
from PIL import ExifTags, Image

from facerec import FacerecError, Recognizer, load_dataset
from facerec.errors import NothingFoundError
from facerec.imaging.faces import haar_cascade
from facerec.imaging.faces.face import Face
from facerec.imaging.faces.face_space import distance_from_face_space
from facerec.imaging.faces.opencv import Pyramid
from facerec.imaging.preparation import FINDERS, Preparation, finder_named


@pytest.fixture(params=FINDERS["faces"])
def detecting(request):
    return Preparation("faces", (64, 80), finder=request.param)


@pytest.fixture(scope="module")
def face(orl):
    return Image.fromarray(orl[0].images[0])


def scene(face, *places, size=(300, 200)):
    """The face on a plain wall, at each (x, y of its centre, zoom)."""
    wall = Image.new("L", size, 50)
    for x, y, zoom in places:
        scaled = face.resize((round(face.width * zoom), round(face.height * zoom)))
        wall.paste(scaled, (x - scaled.width // 2, y - scaled.height // 2))
    return wall


def centre(view):
    return np.reshape(view.box, (2, 2)).mean(axis=0)


def likeness(first, second):
    return np.corrcoef(first.pixels.ravel(), second.pixels.ravel())[0, 1]


def test_the_crop_is_the_same_at_any_place_and_size(detecting, face, orl):
    (alone,) = detecting.views_in(face, "a")  # it fills its photo
    likenesses = []
    for x, y, zoom in [(60, 70, 0.6), (150, 90, 0.8), (90, 100, 1.2), (200, 100, 1.5)]:
        (view,) = detecting.views_in(scene(face, (x, y, zoom)), "a")
        assert math.dist(centre(view), (x, y)) < 20 * zoom
        likenesses.append(likeness(view, alone))
    # OpenCV 4 and 5 round differently when they sample, which can move one box by a few pixels.
    assert np.mean(likenesses) > 0.85 and min(likenesses) > 0.75
    (other,) = detecting.views_in(Image.fromarray(orl[0].images[5]), "a")
    assert likeness(other, alone) < 0.7


@pytest.mark.parametrize("tilt", [-15, 15])
def test_a_slight_tilt_is_followed(detecting, face, tilt):
    find_faces = finder_named("faces", detecting.finder).find_faces
    upright = scene(face, (100, 100, 1), size=(200, 200))
    (before,), (after,) = map(find_faces, (upright, upright.rotate(-tilt, fillcolor=50)))
    assert after.tilt - before.tilt == pytest.approx(tilt, abs=8)


@pytest.mark.parametrize(
    "places", [[(220, 100, 1.3), (60, 100, 0.7)], [(160, 100, 0.8), (45, 55, 0.8)]]
)
def test_the_larger_or_more_central_face_comes_first(detecting, face, places):
    views = detecting.views_in(scene(face, *places), "a")
    assert_allclose([centre(view) for view in views], np.array(places)[:, :2], atol=20)


def test_boxes_are_in_the_pixels_of_the_upright_original(detecting, face):
    small, file, exif = scene(face, (220, 80, 1)), io.BytesIO(), Image.Exif()
    exif[ExifTags.Base.Orientation] = 6
    small.resize((3000, 2000)).transpose(Image.Transpose.ROTATE_90).save(file, "JPEG", exif=exif)
    (plain,), (large,) = detecting.views_in(small, "a"), detecting.views(file)
    (cropped,) = replace(detecting, crop=(140, 10, 300, 170)).views_in(small, "a")
    assert_allclose(np.divide(large.box, 10), plain.box, atol=4)
    assert_allclose(cropped.box, plain.box, atol=4)


@pytest.mark.parametrize(
    "pixels",
    [
        skimage.data.brick()[:200, :200],
        skimage.data.text(),
        np.random.default_rng(0).integers(0, 256, (150, 150), np.uint8),
        np.zeros((1, 1), np.uint8),
        np.zeros((20, 3000), np.uint8),
    ],
    ids=["bricks", "text", "noise", "one pixel", "strip"],
)
def test_a_photo_with_no_face_says_so(detecting, pixels):
    with pytest.raises(NothingFoundError, match="wall: no face") as caught:
        detecting.views_in(Image.fromarray(pixels), "wall")
    assert caught.value.reason == "no-face"


def test_a_data_set_searches_each_photo_once(face, monkeypatch):
    searched, search = [], haar_cascade.find_faces
    monkeypatch.setattr(haar_cascade, "find_faces", lambda i: searched.append(i) or search(i))
    photos = [face, scene(face, (100, 100, 1)), scene(face, (90, 90, 0.8))]
    Recognizer("eigen", detect=True).fit(photos, list("abc"))
    assert len(searched) == 3


def test_digits_are_not_detected():
    with pytest.raises(FacerecError, match="leave it out for digits"):
        load_dataset("orl", kind="digits", detect=True)


@pytest.mark.parametrize("tilt", [-90, -40, 40, 90])
def test_a_steep_or_sideways_face_is_set_upright(orl, tilt):
    for pixels in orl[1].images[::50]:
        upright = scene(Image.fromarray(pixels), (120, 110, 1), size=(240, 240))
        turned = upright.rotate(-tilt, Image.Resampling.BILINEAR, fillcolor=50)
        (before,), (after,) = (haar_cascade.views(i, (64, 80), i.size) for i in (upright, turned))
        assert likeness(before, after) > 0.8


def test_small_faces_are_found_in_a_large_photo(orl):
    photo, file = Image.new("L", (4000, 3000), 50), io.BytesIO()
    places = [(300 + 650 * at, 400 + 400 * at) for at in range(6)]
    for pixels, place in zip(orl[1].images[::35], places, strict=True):
        photo.paste(Image.fromarray(pixels).resize((64, 78)), place)
    photo.save(file, "JPEG", quality=90)
    views = Preparation("faces", (64, 80), finder="haar-cascade").views(file)
    assert_allclose(sorted(tuple(centre(v)) for v in views), np.add(places, (32, 43)), atol=12)


def test_a_patterned_ground_adds_no_face(face):
    ground = Image.fromarray(skimage.data.gravel())
    ground.paste(face, (200, 180))
    (found,) = haar_cascade.find_faces(ground)
    assert math.dist((found.x, found.y), (246, 240)) < 12


def test_face_space_is_nearer_to_a_new_face_than_to_clutter():
    astronaut = Image.fromarray(skimage.data.astronaut()).convert("L")
    photo, (found,) = Pyramid(astronaut), haar_cascade.find_faces(astronaut)
    others = [Face(x, y, 90) for x in (80, 250, 420) for y in (250, 420)]
    others.append(replace(found, tilt=180))
    nearest_other = min(distance_from_face_space(photo, other) for other in others)
    assert distance_from_face_space(photo, found) < 0.7 * nearest_other


def test_threads_find_the_same_faces(face):
    photos = [scene(face, (80 + 20 * at, 100, 1)) for at in range(6)]
    with ThreadPoolExecutor(3) as pool:
        together = list(pool.map(haar_cascade.find_faces, photos))
    assert together == [haar_cascade.find_faces(photo) for photo in photos]


def test_opencv_leaves_the_environment_alone():
    code = (
        "import os; before = dict(os.environ); from PIL import Image; "
        "from facerec.imaging.faces.haar_cascade import find_faces; "
        "find_faces(Image.new('L', (40, 40))); "
        "assert dict(os.environ) == before"
    )
    clean = {name: value for name, value in os.environ.items() if name != "LD_LIBRARY_PATH"}
    subprocess.run([sys.executable, "-c", code], env=clean, check=True)


@pytest.mark.parametrize(
    ("stand_in", "message"),
    [("None", "needs the photos extra"), ("cv2; del cv2.CascadeClassifier", "without the cascade")],
)
def test_without_a_cascade_the_error_says_what_to_install(stand_in, message):
    code = (
        f"import sys, cv2; sys.modules['cv2'] = {stand_in}; from PIL import Image; "
        "from facerec.imaging.faces.haar_cascade import find_faces; "
        "find_faces(Image.new('L', (40, 40)))"
    )
    error = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True).stderr
    assert message in error.splitlines()[-1]
    assert error.endswith('pip install "opencv-contrib-python-headless!=5.0.*"\n')


def test_the_cascade_is_found_where_conda_keeps_it(face, tmp_path, monkeypatch):
    cv2 = pytest.importorskip("cv2")
    (tmp_path / "share/opencv4").mkdir(parents=True)
    shutil.copytree(cv2.data.haarcascades, tmp_path / "share/opencv4/haarcascades")
    monkeypatch.setattr(cv2, "__file__", str(tmp_path / "lib/cv2.so"))
    monkeypatch.setattr(sys, "prefix", str(tmp_path))
    with ThreadPoolExecutor(1) as pool:  # a new thread loads the cascade anew
        assert len(pool.submit(haar_cascade.find_faces, face).result()) == 1

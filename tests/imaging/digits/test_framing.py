import io

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from PIL import Image, ImageDraw
from scipy import ndimage

from facerec import Dataset, Recognizer
from facerec.errors import NothingFoundError
from facerec.imaging.digits.polarity import are_dark_on_light
from facerec.imaging.preparation import Preparation

DIGITS = Preparation("digits", (28, 28), finder="heaviest-stroke")


def read(levels):
    """From a PNG file of these levels in [0, 1]."""
    file = io.BytesIO()
    Image.fromarray(np.rint(255 * np.clip(levels, 0, 1)).astype(np.uint8)).save(file, "PNG")
    return DIGITS.views(file)[0].pixels


def seven(length=80, pen=11, corner=(60, 40)):
    sheet = Image.new("L", (240, 180))
    points = np.array([(0, 0), (0.7, 0), (0.25, 1)]) * length + corner
    ImageDraw.Draw(sheet).line(points.ravel().tolist(), 255, pen, joint="curve")
    return np.asarray(sheet) / 255


def photographed(ink, paper=0.9, pen=0.2):
    """Grainy, lit from one side, and half in a shadow."""
    y, x = np.indices(ink.shape) / max(ink.shape)
    light = (1 - 0.3 * y) * (0.8 + 0.2 * np.tanh((x - 0.4) * 15))
    grain = np.random.default_rng(0).normal(0, 0.015, ink.shape)
    return (paper + (pen - paper) * ink) * light + grain


def canvas(ink, colour):
    return np.dstack([colour * (ink > 0)] * 3 + [ink])


def likeness(first, second):
    """The best correlation within a pixel, since centring rounds to whole pixels."""
    shifted = [np.roll(second, (y - 1, x - 1), (0, 1)).ravel() for y, x in np.ndindex(3, 3)]
    return np.corrcoef(first.ravel(), shifted)[0, 1:].max()


def test_mnist_digits_stay_as_they_are_in_either_polarity(mnist):
    assert mnist[0].preparation.handwriting
    for digit in mnist[1].subset(slice(200)).images:
        assert_array_equal(read(digit / 255), digit)
        assert_array_equal(read(1 - digit / 255), digit)


def test_a_drawing_comes_out_20_long_with_its_mass_in_the_middle():
    digit = read(1 - seven())
    assert (np.count_nonzero(digit.any(axis=1)), digit.max(), digit[0, 0]) == (20, 255, 0)
    assert ndimage.center_of_mass(digit) == pytest.approx((14, 14), abs=0.5)
    assert likeness(read(1 - seven()[::-1]), digit) < 0.5


@pytest.mark.parametrize(
    "levels",
    [seven(), canvas(seven(), 0), canvas(seven(), 1), 1 - seven(corner=(150, 80))],
    ids=["light on dark", "black on clear", "white on clear", "elsewhere"],
)
def test_ground_and_place_change_no_pixel(levels):
    assert_array_equal(read(levels), read(1 - seven()))


RULES = 0.2 * (np.arange(180)[:, np.newaxis] % 25 < 2)
VARIANTS = {
    "small": 1 - seven(22, 3),
    "large": 1 - seven(150, 20, (50, 15)),
    "no margin": 1 - seven()[35:123, 60:122],
    "thin pen": 1 - seven(pen=2),
    "thick pen": 1 - seven(pen=18),
    "photo": photographed(seven()),
    "pencil": photographed(seven(pen=4), pen=0.55),
    "chalk": photographed(seven(), 0.2, 0.9),
    "on a desk": photographed(np.pad(seven(), 30, constant_values=0.9)),
    "ruled, on a desk": photographed(
        np.pad(np.maximum(seven(pen=4), RULES), 40, constant_values=0.9)
    ),
    "thick, light on dark": seven(pen=18),
    "a stray dot": 1 - seven() - seven(2, 3, (200, 150)),
}


@pytest.mark.parametrize("name", VARIANTS)
def test_size_pen_and_light_change_little(name):
    assert likeness(read(VARIANTS[name]), read(1 - seven())) > 0.85


def test_photographed_digits_get_the_answers_of_the_originals(mnist):
    model = Recognizer(n_components=40).fit(mnist[0].subset(slice(5000)))
    digits = mnist[1].subset(slice(40)).images
    sheets = [np.pad(ndimage.zoom(digit / 255, 3, order=1), (5, 50)) for digit in digits]
    answers = model.predict(np.array([read(photographed(sheet)) for sheet in sheets]))
    assert np.mean(answers == model.predict(digits)) >= 0.9


@pytest.mark.parametrize(
    "levels",
    [
        np.zeros((28, 28)),
        np.ones((28, 28)),
        np.ones((1, 1)),
        np.zeros((100, 100, 4)),
        photographed(0 * seven()),
        1 - seven(1, 2),
    ],
    ids=["black", "white", "one pixel", "clear", "paper in shadow", "a speck"],
)
def test_a_blank_has_no_ink(levels):
    with pytest.raises(NothingFoundError, match="no ink") as caught:
        read(levels)
    assert caught.value.reason == "no-ink"


def test_small_pictures_of_other_things_are_left_alone(orl):
    faces = np.array([Image.fromarray(face).resize((28, 28)) for face in orl[0].images[:20]])
    dataset = Dataset.from_arrays(faces, range(20))
    assert (dataset.preparation.kind, dataset.preparation.handwriting) == ("digits", False)
    assert_array_equal(dataset.images, faces)


def test_a_bold_digit_that_covers_most_of_its_frame_has_the_right_ground():
    zero = np.zeros((1, 16, 16), np.uint8)
    zero[:, 1:-1, 1:-1] = 255
    zero[:, 5:-5, 6:-6] = 0
    assert are_dark_on_light(np.concatenate([zero, 255 - zero])).tolist() == [False, True]

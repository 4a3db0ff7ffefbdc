"""The answer "unknown", and `verify`."""

from dataclasses import replace

import numpy as np
import pytest
from sklearn.datasets import load_sample_images

from facerec import FacerecError, FacerecWarning, Recognizer, load_dataset
from facerec.recognition.calibration import Calibration, calibrate, impostor_pairs
from facerec.recognition.methods.method import MethodChoice, Targets
from facerec.subspace.pca.folds import FoldPCA


@pytest.fixture(scope="module")
def faces():
    return load_dataset("orl", size="23x28")


def dealt(faces, seed):
    """Training and test photos of 24 random people, and the photos of the 16 others."""
    person, photo = np.divmod(np.arange(400), 10)
    known = np.random.default_rng(seed).permutation(40)[person] < 24
    return map(faces.subset, [known & (photo < 5), known & (photo >= 5), ~known])


@pytest.fixture(scope="module")
def people(faces):
    return list(dealt(faces, 0))


@pytest.fixture(scope="module", params=["eigen", "fisher", "pcanet"])
def model(request, people):
    return Recognizer(request.param).fit(people[0])


def named(labels):
    return np.mean([label is not None for label in labels])


@pytest.mark.parametrize("method", ["eigen", "fisher"])
def test_on_average_the_rate_asked_of_strangers_get_a_name(faces, method):
    rates = [
        named(Recognizer(method).fit(train).predict(strangers, false_accept=0.1))
        for train, _, strangers in (dealt(faces, seed) for seed in range(8))
    ]
    assert 0.05 < np.mean(rates) < 0.15


def test_known_people_pass_where_strangers_do_not(model, people):
    _, test, strangers = (side.subset(slice(None, None, 2)) for side in people)
    assert named(model.predict(strangers.subset(slice(10)))) == 1
    assert named(model.predict(strangers, false_accept=0.1)) < 0.25
    assert np.mean(model.predict(test, false_accept=0.1) == test.labels) > 0.6


def test_verify_tells_pairs_of_strangers(model, people):
    images = people[2].images
    one = [model.verify(images[at], images[at + 7]).same for at in range(0, 160, 10)]
    two = [model.verify(images[at], images[at + 10]).same for at in range(0, 150, 10)]
    assert np.mean(two) <= 0.2
    assert np.mean(one) >= 0.5


def test_verify_goes_by_name_for_people_that_it_knows(model, people):
    images, names = people[0].images, people[0].labels
    same, different = model.verify(images[0], images[3]), model.verify(images[0], images[5])
    assert (same.same, same.labels) == (True, (names[0], names[0]))
    assert (different.same, different.labels) == (False, (names[0], names[5]))


@pytest.mark.parametrize("rate", [0.01, 0.05, 0.3])
def test_the_threshold_passes_the_rate_on_average(rate):
    """The impostors are uniform on [0, 1], so a threshold t passes 1 − t of them."""
    rng = np.random.default_rng(0)
    samples = (np.array([rng.random(199), np.ones(199)]) for _ in range(500))
    passed = [1 - Calibration(sample, sample, 199).threshold(rate) for sample in samples]
    assert np.mean(passed) == pytest.approx(rate, rel=0.08)


def test_too_little_data_is_said(people):
    train, test, _ = people
    few = Recognizer().fit(train.subset(slice(20)))
    with pytest.raises(FacerecError, match=r"gave 20 photos of strangers, and it takes 99"):
        few.predict(test, false_accept=0.01)
    with pytest.warns(FacerecWarning, match="only 4 people"):
        few.predict(test, false_accept=0.05)
    with pytest.raises(FacerecError, match="at least 3 people"):
        Recognizer().fit(train.subset(slice(10))).predict(test, false_accept=0.2)


def test_many_people_give_pairs_from_the_folds_of_the_strangers():
    rng = np.random.default_rng(0)
    codes = np.arange(1200) % 150
    rows = rng.normal(size=(150, 30))[codes] + rng.normal(size=(1200, 30))
    folds, targets = FoldPCA(rows), Targets(MethodChoice("eigen"), "faces", codes, 150)
    shared = calibrate(folds, folds, targets, 20, held_out=None)
    separate = replace(shared, pairs=impostor_pairs(folds, codes, 20))
    assert shared.pairs.shape == (2, 20_000)
    assert shared.threshold(0.05, of_pairs=True) == pytest.approx(
        separate.threshold(0.05, of_pairs=True), abs=0.02
    )


@pytest.mark.filterwarnings("ignore::facerec.FacerecWarning")
@pytest.mark.parametrize("people", [2, 12])
@pytest.mark.parametrize("method", ["eigen", "fisher", "subspace", "pcanet"])
def test_a_digit_a_landscape_and_a_blank_get_no_name(orl, mnist, method, people):
    train, test = (side.subset(slice(5 * people)) for side in orl)
    model, digits = Recognizer(method).fit(train), mnist[1].images[:10]
    blanks = [np.full((112, 92), level, np.uint8) for level in (0, 60, 128, 190, 255)]
    others = [*digits, *(255 - digits), *blanks, *load_sample_images().images]
    assert {match.label for match in model.match(others)} == {None}
    assert None not in model.predict(others)
    assert np.mean([match.label for match in model.match(test)] == test.labels) > 0.6

"""The shared cross-validation, against training a whole model for each fold."""

from dataclasses import asdict

import numpy as np
import pytest

from facerec import Dataset, FacerecError, Recognizer, load_dataset
from facerec.recognition.methods.method import MethodChoice
from facerec.recognition.training.cross_validation import cross_validated, fold_masks

CHOICES = [
    MethodChoice(),
    MethodChoice(whiten=True, metric="cosine"),
    MethodChoice("fisher"),
    MethodChoice("subspace"),
    MethodChoice("fisher", lighting=True),
]


@pytest.mark.parametrize("size", ["23x28", "5x6"], ids=["wide", "tall"])
def test_the_answers_are_those_of_a_model_for_each_fold(size):
    faces = load_dataset("orl:train", size=size).subset(np.r_[0:100, 100])
    tests = fold_masks(faces.labels, faces.images, 2)
    answers = cross_validated(CHOICES, faces, tests)
    for choice in CHOICES:
        for held, found in zip(tests, answers[choice], strict=True):
            model = Recognizer(**asdict(choice), calibrate=False).fit(faces.subset(~held))
            assert found.tolist() == model.predict(faces.subset(held)).tolist()
    assert len({tuple(np.concatenate(labels)) for labels in answers.values()}) >= 4


def test_a_held_out_label_does_not_leak_past_a_background(orl):
    faces = orl[0].subset(slice(30))
    shuffled = Dataset.from_arrays(faces.images, np.random.default_rng(0).permutation(faces.labels))
    accuracies = []
    for dataset in (faces, shuffled):
        tests = fold_masks(dataset.labels, dataset.images, 3)
        with pytest.warns(match="ORL people"):
            [found] = cross_validated([MethodChoice("pcanet")], dataset, tests).values()
        truth = [dataset.labels[held] for held in tests]
        accuracies.append(np.mean(np.concatenate(found) == np.concatenate(truth)))
    assert accuracies[0] > 0.9 and accuracies[1] < 0.4


def test_a_fold_with_nothing_to_learn_from_is_an_error():
    images = np.array([0, 0, 9, 9], np.uint8).repeat(64).reshape(4, 8, 8) * 20
    with pytest.raises(FacerecError, match="all the images are the same"):
        cross_validated(CHOICES, Dataset.from_arrays(images, list("abab")), [np.arange(4) < 2])

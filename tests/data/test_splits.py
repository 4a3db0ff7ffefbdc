"""A course's own division into training and test images."""

import numpy as np
import pytest
from sklearn.model_selection import StratifiedKFold

from facerec import FacerecError, load_dataset
from facerec.data.splits import Split

LABELS = np.array(list("abcabcabcabcaaad"))  # seven a, four b, four c and one d


def masks(split, **options):
    return np.array(list(Split.named(split).test_masks(LABELS, **options)))


def test_the_first_images_of_each_label_train():
    assert np.flatnonzero(masks("first:3")[0]).tolist() == [9, 10, 11, 12, 13, 14]


def test_a_random_count_of_each_label_trains_and_the_seed_decides_which():
    drawn = masks("random:2", repeats=8)
    assert {"".join(sorted(LABELS[~mask])) for mask in drawn} == {"aabbccd"}
    assert len(np.unique(drawn, axis=0)) > 4
    assert (drawn == masks("random:2", repeats=8)).all()
    assert (drawn != masks("random:2", repeats=8, seed=1)).any()


@pytest.mark.parametrize("split", ["folds:3", "Folds: 5", "leave-one-out"])
def test_every_image_is_tested_once_but_a_labels_only_one(split):
    assert masks(split).sum(axis=0).tolist() == [1] * 15 + [0]


def test_folds_are_those_of_scikit_learn():
    faces = load_dataset("orl")
    expected = StratifiedKFold(3, shuffle=True, random_state=7).split(faces.labels, faces.labels)
    for (_, test), (_, rows) in zip(faces.splits("folds:3", seed=7), expected, strict=True):
        assert test.files == faces.subset(rows).files


@pytest.mark.parametrize("spelling", ["random:0.8", "random:.8", "random:0,8"])
def test_a_share_of_each_label_trains(spelling):
    train, test = next(load_dataset("orl").splits(spelling))
    assert set(np.unique(train.labels, return_counts=True)[1]) == {8} and len(test) == 80


@pytest.mark.parametrize(
    ("split", "repeats", "cause"),
    [
        ("half", 1, "give one such as first:9"),
        ("folds:1", 1, "give one such as"),
        ("random:1.5", 1, "give one such as"),
        ("first:7", 1, "needs a label with 8 images; the most is 7"),
        ("random:0.1", 1, "fewer images than there are labels"),
        ("first:2", 3, "cannot be repeated"),
    ],
)
def test_a_split_that_cannot_be_made_names_the_cause(split, repeats, cause):
    with pytest.raises(FacerecError, match=cause):
        masks(split, repeats=repeats)

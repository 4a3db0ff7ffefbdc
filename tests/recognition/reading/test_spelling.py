"""The dynamic programmes, against a list of all the paths."""

from itertools import combinations, pairwise, product

import numpy as np
import pytest
from numpy.testing import assert_allclose

from facerec.imaging.digits import CHARACTERS
from facerec.recognition.reading.spelling import chances, chances_given

SCORES = np.random.default_rng(0).normal(-2, 2, (6, len(CHARACTERS)))


def paths(texts):
    for text in texts:
        for places in combinations(range(len(SCORES)), len(text)):
            if all(after - before > 1 for before, after in pairwise(places)):
                yield list(places), [CHARACTERS.index(character) for character in text]


def by_counting(texts):
    sums, total = np.zeros_like(SCORES), 0
    for places, codes in paths(texts):
        weight = np.exp(SCORES[places, codes].sum())
        sums[places, codes] += weight
        total += weight
    return sums / total, np.log(total)


def test_the_chances_are_sums_over_all_paths():
    texts = (text for length in range(4) for text in product(CHARACTERS, repeat=length))
    for found, expected in zip(chances(SCORES), by_counting(texts), strict=True):
        assert_allclose(found, expected)


@pytest.mark.parametrize("text", ["7", "11", "3.5"])
def test_a_known_text_counts_only_the_paths_that_spell_it(text):
    for found, expected in zip(chances_given(SCORES, text), by_counting([text]), strict=True):
        assert_allclose(found, expected)


def test_a_text_too_long_for_its_strip_is_impossible():
    assert chances_given(SCORES, "1234")[1] == -np.inf

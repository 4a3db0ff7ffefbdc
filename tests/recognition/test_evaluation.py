import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from facerec.recognition.evaluation import Evaluation, majority_baseline

TRUTH = np.array(["s10"] * 5 + ["s2"] * 3 + ["s1"])
PREDICTED = np.array(["s10", "s10", "s2", "s2", "s3", "s2", "s2", "s2", "s10"], dtype=object)


@pytest.mark.filterwarnings("ignore:y_pred contains classes")
def test_agrees_with_scikit_learn():
    evaluation = Evaluation(TRUTH, PREDICTED)
    assert evaluation.accuracy == metrics.accuracy_score(TRUTH, PREDICTED)
    balanced = metrics.balanced_accuracy_score(TRUTH, PREDICTED)
    assert evaluation.balanced_accuracy == pytest.approx(balanced)
    names = ["s1", "s2", "s3", "s10"]
    counts = metrics.confusion_matrix(TRUTH, PREDICTED, labels=names)
    for truth, guess, count in evaluation.confusions():
        assert count == counts[names.index(truth), names.index(guess)]
    assert evaluation.confusions() == [("s10", "s2", 2), ("s1", "s10", 1), ("s10", "s3", 1)]


@pytest.mark.parametrize("right", [0, 7, 20])
def test_the_interval_is_wilsons(right):
    evaluation = Evaluation(np.full(20, "a"), np.where(np.arange(20) < right, "a", "b"))
    expected = binomtest(right, 20).proportion_ci(method="wilson")
    assert evaluation.interval == pytest.approx(tuple(expected), abs=1e-7)


def test_the_majority_is_that_of_the_training_set():
    assert majority_baseline(TRUTH, np.array(["s2", "s2", "s2", "s10"])) == 0.25

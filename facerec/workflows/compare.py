"""Which method suits the user's images? Cross-validation ranks them."""

from dataclasses import replace
from typing import Any

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.inputs import as_dataset, check_dataset, true_labels
from facerec.data.splits import Split
from facerec.errors import FacerecError, counted
from facerec.imaging.preparation import Preparation
from facerec.levels import EIGHT_BITS
from facerec.recognition.evaluation import Evaluation, majority_baseline, wilson_interval
from facerec.recognition.methods import METHODS
from facerec.recognition.methods.method import MethodChoice, method_named
from facerec.recognition.training.cross_validation import cross_validated, fold_masks
from facerec.report.result import Result
from facerec.subspace.sampling import random_rows

FOLDS, SAMPLE = 5, 3000


def compare(
    data: Dataset,
    *,
    split: str | None = None,
    repeats: int = 1,
    seed: int | None = None,
    folds: int = FOLDS,
    sample: int | None = None,
    draw: bool = True,
) -> Result:
    """Rank the methods on some images, as `facerec compare` does.

    Parameters
    ----------
    data
        The labelled images.
    split, repeats, seed
        A course's rule for which images train, as for `Dataset.splits`.
    folds
        Without a `split`, cross-validate in so many folds, with identical images in the same one.
    sample
        Of more images, use so many at random. Without a `split`, the default is 3,000.
    draw
        False leaves out the figure.

    Examples
    --------
    >>> import facerec
    >>> faces = facerec.load_dataset("orl", size=(23, 28)).subset(slice(50))
    >>> facerec.compare(faces, split="first:5").numbers["n"]
    25
    """
    check_dataset(data)
    split, seed = data.split_rule(split, seed)
    total, sample = len(true_labels(data)), sample or (len(data) if split else SAMPLE)
    data = _in_memory(data.subset(random_rows(total, sample, seed)))
    labels = data.labels
    if split:
        tests = list(Split.named(split).test_masks(labels, repeats, seed))
    else:
        seeds = range(seed, seed + repeats)
        tests = [mask for each in seeds for mask in fold_masks(labels, data.images, folds, each)]
    if len(set(labels)) < 2 or not tests:
        raise FacerecError(
            f"{data.name}: comparing needs two labels, and a label with two different images"
        )
    answers = cross_validated(_candidates(data.preparation), data, tests)
    records = [_record(choice, labels, tests, found) for choice, found in answers.items()]
    records.sort(key=lambda record: -record["accuracy"])
    best, is_tested = records[0], np.any(tests, axis=0)
    tested, baseline = int(is_tested.sum()), majority_baseline(labels, labels[is_tested])

    result = Result("compare", "The methods compared", f"Which method suits {data.name}?")
    division = {"split": split} if split else {"folds": folds}
    result.settings = {"data": data.name, **division, "repeats": repeats}
    result.settings |= {"sample": sample, "seed": seed}
    result.numbers = {"n": tested, "methods": records, "majority_baseline": baseline}
    drawn = f", of a random {len(data):,} of the {total:,}" if len(data) < total else ""
    close = sum(record["interval"][1] >= best["interval"][0] for record in records[1:])
    result.headline = (
        f"Best: {best['flags']}, with {best['accuracy']:.1%} of {tested:,} held-out images{drawn}; "
        f"the majority baseline is {baseline:.1%}. Other intervals that overlap its own: {close}."
    )
    result.add_text(result.headline)
    columns = {
        "flags of train": [record["flags"] for record in records],
        "accuracy": [record["accuracy"] for record in records],
        "spread": [record["spread"] for record in records],
        "from": [record["interval"][0] for record in records],
        "to": [record["interval"][1] for record in records],
        "balanced accuracy": [record["balanced_accuracy"] for record in records],
    }
    caption = (
        f"The mean accuracy over {counted(len(tests), 'test set')}, its standard deviation among "
        "them (the spread), and the ends of its 95% confidence interval."
    )
    result.add_table("methods", caption, columns, ".1%")
    if draw:
        from facerec.report.sections import add_ranking, method_title

        titles = {choice.flags: method_title(choice) for choice in answers}
        ranked = {titles[r["flags"]]: (r["accuracy"], *r["interval"]) for r in records}
        add_ranking(result, ranked, baseline)
    return result


def _in_memory(dataset: Dataset) -> Dataset:
    """The prepared images, so that no fold reads the files again."""
    own = replace(dataset.preparation.without_cuts(), levels=None)
    copy = as_dataset(dataset.images, own, dataset.labels, EIGHT_BITS)
    copy.name = dataset.name
    return copy


def _candidates(preparation: Preparation) -> list[MethodChoice]:
    return [
        MethodChoice(name, **options)
        for name in METHODS
        for options in ({}, *method_named(name).variants(preparation))
    ]


def _record(
    choice: MethodChoice, labels: np.ndarray, tests: list[np.ndarray], answers: list[np.ndarray]
) -> dict[str, Any]:
    truths = [labels[is_tested] for is_tested in tests]
    each = [np.mean(truth == found) for truth, found in zip(truths, answers, strict=True)]
    pooled = Evaluation(np.concatenate(truths), np.concatenate(answers))
    return {
        "method": choice.method,
        "flags": choice.flags,
        "accuracy": pooled.accuracy,
        "spread": float(np.std(each)),
        # Testing an image again does not make the estimate surer, so each one counts once.
        "interval": wilson_interval(pooled.accuracy, int(np.any(tests, axis=0).sum())),
        "balanced_accuracy": pooled.balanced_accuracy,
    }

"""Which method suits the user's images? Cross-validation ranks them."""

from dataclasses import replace
from typing import Any

from facerec.data.dataset import Dataset
from facerec.data.inputs import as_dataset, true_labels
from facerec.data.loading import load_dataset
from facerec.errors import FacerecError
from facerec.imaging.preparation import Preparation
from facerec.levels import EIGHT_BITS
from facerec.recognition.evaluation import Evaluation, majority_baseline
from facerec.recognition.methods import METHODS
from facerec.recognition.methods.method import MethodChoice, method_named
from facerec.recognition.training.cross_validation import cross_validated, folds
from facerec.report.result import Result
from facerec.subspace.sampling import random_rows


def compare(
    data: str, options: dict[str, Any], fold_count: int, sample: int, seed: int, *, draw: bool
) -> Result:
    """`options` are those of `load_dataset`."""
    dataset = load_dataset(data, **options)
    true_labels(dataset)
    total = len(dataset)
    rows = random_rows(total, sample, seed)
    dataset = _in_memory(dataset.subset(rows))
    fold_of = folds(dataset.labels, dataset.images, fold_count, seed)
    if len(set(dataset.labels)) < 2 or fold_of.max() < 0:
        raise FacerecError(
            f"{dataset.name}: comparing needs two labels, and a label with two different images"
        )
    answers = cross_validated(_candidates(dataset.preparation), dataset, fold_of)
    records = [
        _record(choice, Evaluation(dataset.labels[fold_of >= 0], labels[fold_of >= 0]))
        for choice, labels in answers.items()
    ]
    records.sort(key=lambda record: -record["accuracy"])
    best, tested = records[0], int((fold_of >= 0).sum())
    baseline = majority_baseline(dataset.labels, dataset.labels[fold_of >= 0])

    result = Result("compare", "The methods compared", f"Which method suits {dataset.name}?")
    result.settings = {"data": dataset.name, "folds": fold_count, "sample": sample, "seed": seed}
    result.numbers = {"n": tested, "methods": records, "majority_baseline": baseline}
    drawn = f", of a random {len(dataset):,} of the {total:,}" if len(dataset) < total else ""
    close = sum(record["interval"][1] >= best["interval"][0] for record in records[1:])
    result.headline = (
        f"Best: {best['flags']}, with {best['accuracy']:.1%} of {tested:,} held-out images{drawn}; "
        f"the majority baseline is {baseline:.1%}. Other intervals that overlap its own: {close}."
    )
    result.add_text(result.headline)
    columns = {
        "flags of train": [record["flags"] for record in records],
        "accuracy": [record["accuracy"] for record in records],
        "from": [record["interval"][0] for record in records],
        "to": [record["interval"][1] for record in records],
        "balanced accuracy": [record["balanced_accuracy"] for record in records],
    }
    caption = f"Each image is tested once, in {fold_count} folds. The intervals are 95% ones."
    result.add_table("methods", caption, columns, ".1%")
    if draw:
        from facerec.report.sections import add_ranking

        ranked = {
            r["flags"].removeprefix("--method "): (r["accuracy"], *r["interval"]) for r in records
        }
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


def _record(choice: MethodChoice, evaluation: Evaluation) -> dict[str, Any]:
    return {
        "method": choice.method,
        "flags": choice.flags,
        "accuracy": evaluation.accuracy,
        "interval": evaluation.interval,
        "balanced_accuracy": evaluation.balanced_accuracy,
    }

"""Score a model on labelled images, and show each mistake."""

import math
from collections import Counter
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.inputs import true_labels
from facerec.data.labels import positions
from facerec.data.loading import half_of, load_prepared
from facerec.errors import warn
from facerec.recognition.evaluation import (
    UNKNOWN,
    Evaluation,
    Predictions,
    Roc,
    majority_baseline,
    predict_labelled,
)
from facerec.recognition.matching import Judgement
from facerec.recognition.model import Model
from facerec.recognition.model_file import read_model
from facerec.report.findings import ImageRow
from facerec.report.result import Result, by_column

MOST_RANKS = 20
MOST_PICTURED = 2000


def evaluate(
    model_file: Path,
    data: str,
    selection: dict[str, Any],
    false_accept: float | None = None,
    *,
    draw: bool = False,
) -> Result:
    """With `false_accept`, "unknown" is the right answer for a label that the model lacks."""
    model = read_model(model_file)
    dataset = load_prepared(half_of(data, "test", selection), model.preparation, **selection)
    truth = true_labels(dataset)
    is_stranger = np.isin(truth, model.labels, invert=True)
    if false_accept is not None:
        truth = np.where(is_stranger, UNKNOWN, truth)
    elif is_stranger.any():
        warn(
            f"{dataset.name}: {is_stranger.sum()} of {len(dataset)} images have a label that the "
            "model does not know, and count as wrong"
        )
    predictions = predict_labelled(model, dataset, false_accept, ranked=draw)
    evaluation = Evaluation(truth, np.array(predictions.answers))
    _warn_of(predictions, dataset)
    baseline = majority_baseline(model.training_labels, dataset.labels)
    low, high = evaluation.interval

    result = Result(
        "evaluate", "Evaluation", f"How well does the model label the images of {dataset.name}?"
    )
    result.settings = {"data": dataset.name, "false_accept": false_accept}
    result.numbers = {
        "n": len(dataset),
        "accuracy": evaluation.accuracy,
        "balanced_accuracy": evaluation.balanced_accuracy,
        "interval": [low, high],
        "majority_baseline": baseline,
        "copies": predictions.copies,
    }
    result.headline = (
        f"Accuracy {evaluation.accuracy:.2%} on {len(dataset):,} images (95% interval {low:.1%} "
        f"to {high:.1%}). Balanced accuracy {evaluation.balanced_accuracy:.2%}. "
        f"Always answering the commonest training label gets {baseline:.2%}."
    )
    if false_accept is not None:
        named = int(np.isin(evaluation.predicted[is_stranger], model.labels).sum())
        result.numbers |= {"strangers": int(is_stranger.sum()), "strangers_named": named}
        if is_stranger.any():
            result.headline += f" Of {is_stranger.sum():,} strangers' photos, {named:,} got a name."
    result.add_text(result.headline)
    caption = (
        "Accuracy says how many of a label's images were recognised. Precision says how often "
        "the model was right when it gave that label."
    )
    columns = by_column(["label", "images", "accuracy", "precision"], evaluation.by_label())
    result.add_table("labels", caption, columns, ".1%", shown=100)
    if draw:
        from facerec.report.sections import add_confusions

        add_confusions(result, evaluation)
        _add_curves(result, predictions, len(model.labels), int((~is_stranger).sum()))
        _add_mistakes(result, model, dataset, evaluation, predictions.missed)
    return result


def _warn_of(predictions: Predictions, dataset: Dataset) -> None:
    total = len(dataset)
    if predictions.copies:
        warn(
            f"{dataset.name}: {predictions.copies} of {total} images are copies of training "
            "images, which flatters the accuracy; train on DATA:train and evaluate on DATA:test, "
            "with the same --split and --seed"
        )
    answers = Counter(predictions.answers)
    for shown in ("no face", "no ink", "several digits"):
        if missed := answers[f"({shown.replace(' ', '-')})"]:
            warn(f"{dataset.name}: {missed} of {total} images show {shown}, and count as wrong")


def _add_curves(result: Result, predictions: Predictions, labels: int, known: int) -> None:
    from facerec import figures
    from facerec.figures.canvas import blank
    from facerec.figures.charts import roc_curves

    if labels < 2 or not predictions.ranks:
        return
    ranks = np.arange(1, min(labels, MOST_RANKS) + 1)
    within = np.searchsorted(np.sort(predictions.ranks), ranks, "right") / known
    roc = Roc.of(np.array(predictions.true_claims), np.array(predictions.wrong_claims))
    result.numbers |= {"rank_accuracy": within, "roc_area": roc.area}
    labelled = {"xlabel": "rank k", "ylabel": "true label among the first k"}
    result.add_figure(
        "ranks",
        lambda: figures.curves(
            ranks, {"": within}, levels=None, percent=True, ax=blank(), **labelled
        ),
        "How often the true label is among the model's first k guesses.",
        f"A curve from {within[0]:.0%} at rank 1 to {within[-1]:.0%} at rank {ranks[-1]}.",
    )
    result.add_figure(
        "roc",
        lambda: roc_curves({"the model": (roc.false_rates, roc.true_rates)}, ax=blank()),
        "Every image claims every label, and a claim passes if the model rates it above a "
        f"threshold. The area under the curve is {roc.area:.4f}; chance gives 0.5.",
        "A curve of the true claims that pass against the false ones, as the threshold falls.",
    )
    result.add_table("ranks", "", {"rank": ranks, "accuracy": within}, shown=0)
    columns = {"false accepts": roc.false_rates, "true accepts": roc.true_rates}
    result.add_table("roc", "", columns, shown=0)


@dataclass(frozen=True)
class Mistake:
    """An image that got a wrong answer. An index is a position among the training images."""

    row: int
    confidence: float = -math.inf  # where no face or ink was found
    taken_for: int | None = None
    nearest_right: int | None = None  # None where the model does not know the true label


def _add_mistakes(
    result: Result,
    model: Model,
    dataset: Dataset,
    evaluation: Evaluation,
    missed: dict[int, Judgement],
) -> None:
    from facerec.report.sections import add_image_rows, file_caption, kept_image

    if evaluation.right.all():
        return
    mistakes = _surest_first(
        model, dataset.labels, np.flatnonzero(~evaluation.right).tolist(), missed
    )
    files, labels, answers = dataset.files, dataset.labels, evaluation.predicted
    pictured = [each for each in mistakes if each.taken_for is not None][:MOST_PICTURED]
    images = dataset.subset(np.array([each.row for each in pictured], int)).images
    rows = []
    for mistake, image in zip(pictured, images, strict=True):
        label, guess = labels[mistake.row], model.labels[model.gallery.codes[mistake.taken_for]]
        answer = answers[mistake.row]
        taken = f"taken for {guess}" if guess == answer else f"{answer[1:-1]}; most like {guess}"
        shown = [(image, f"{label}\n{file_caption(files[mistake.row])}")]
        shown.append((kept_image(model, mistake.taken_for), taken))
        if mistake.nearest_right is not None:
            shown.append((kept_image(model, mistake.nearest_right), f"nearest {label}"))
        rows.append(ImageRow(*zip(*shown, strict=True)))

    result.add_heading("The mistakes")
    result.add_text(
        "The mistakes of which the model was surest come first. They are the likeliest to be "
        "images with a wrong label or a bad crop."
    )
    if len(rows) < len(mistakes):
        result.add_text(
            f"Of the {len(mistakes):,} mistakes, {len(rows):,} are pictured: at most "
            f"{MOST_PICTURED:,}, and none in which no face or ink was found. The table has them "
            "all."
        )
    caption = (
        "Each image with its true label, then the training image that it was taken for, and then "
        "the nearest training image with the true label. A model keeps only small or rebuilt "
        "copies of its training images."
    )
    add_image_rows(result, "mistakes", rows, caption, figure_count=1)
    table = [
        (
            files[m.row],
            labels[m.row],
            answers[m.row],
            math.nan if m.taken_for is None else m.confidence,
        )
        for m in mistakes
    ]
    columns = by_column(["file", "true label", "answer", "confidence"], table)
    result.add_table("mistakes", "The mistakes, surest first.", columns, ".4g", shown=10)


def _surest_first(
    model: Model, labels: np.ndarray, rows: list[int], missed: dict[int, Judgement]
) -> list[Mistake]:
    nearest_right = {}
    if known := [row for row in rows if row in missed and labels[row] in model.labels]:
        scores = np.array([missed[row].scores for row in known])
        nearest = model.gallery.nearest_of(positions(labels[known], model.labels), scores)[1]
        nearest_right = dict(zip(known, nearest.tolist(), strict=True))
    mistakes = [
        Mistake(row, missed[row].confidence, missed[row].taken_for, nearest_right.get(row))
        if row in missed
        else Mistake(row)
        for row in rows
    ]
    return sorted(mistakes, key=lambda mistake: -mistake.confidence)

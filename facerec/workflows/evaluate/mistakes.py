"""The part of an evaluation's report that shows each mistake."""

import math
from dataclasses import dataclass

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.labels import positions
from facerec.recognition.evaluation import Evaluation, Judged
from facerec.recognition.model import Model
from facerec.report.findings import ImageRow
from facerec.report.result import Result, by_column
from facerec.report.sections import add_image_rows, file_caption, kept_image

MOST_PICTURED = 2000


@dataclass(frozen=True)
class Mistake:
    """An image that got a wrong answer. An index is a position among the training images."""

    row: int
    confidence: float = -math.inf  # where no face or ink was found
    taken_for: int | None = None
    nearest_right: int | None = None  # None where the model does not know the true label


def add_mistakes(
    result: Result,
    model: Model,
    dataset: Dataset,
    evaluation: Evaluation,
    missed: dict[int, Judged],
) -> None:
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
    model: Model, labels: np.ndarray, rows: list[int], missed: dict[int, Judged]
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

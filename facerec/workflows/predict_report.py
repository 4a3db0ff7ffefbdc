"""The report of `predict`: each answer beside the training images that are nearest to it."""

from collections.abc import Iterator, Sequence
from itertools import count
from pathlib import PurePath

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.labels import as_labels
from facerec.errors import some
from facerec.limits import MAX_LABEL_LENGTH
from facerec.recognition.matching import Match
from facerec.recognition.model import Model
from facerec.report.findings import ImageRow
from facerec.report.result import Result, by_column
from facerec.report.sections import ROWS_IN_A_FIGURE, add_image_rows, file_caption, kept_image
from facerec.workflows.predict import Answers, Predicted, answer_text

MOST_PICTURED, FIGURES, MOST_FIGURES = 300, 6, 20
NOTHING_FOUND = {
    "no-face": "No face was found in",
    "no-ink": "No ink was found in",
    "several-digits": "There are several digits, which 'facerec read' is for, in",
    "unreadable": "These could not be read:",
}


def describe(predicted: Predicted, name: str) -> Result:
    model, datasets, answers = predicted.model, predicted.datasets, predicted.answers
    question = f"What does the model {name} see, and which training images are nearest to it?"
    result = Result("predict", "Predictions", question)
    result.settings = {"model": name, "method": model.choice.flags.removeprefix("--method ")}
    truths = _known_labels(model, datasets, answers)
    found = [
        (file, truth, match)
        for (file, matches), truth in zip(answers, truths, strict=True)
        for match in matches
    ]
    named = sum(match.label is not None for *_, match in found)
    result.numbers = {"images": len(answers), "answers": len(found), "labelled": named}
    result.headline = f"The model gave a label in {named:,} of its {len(found):,} answers."
    result.add_text(result.headline)
    if doubtful := sum(match.unsure for *_, match in found):
        result.add_text(f"{doubtful:,} of them are marked as unsure, and may be no digits at all.")
    if judged := [match.label == truth for _, truth, match in found if truth]:
        result.numbers |= {"with_known_label": len(judged), "right": sum(judged)}
        result.add_text(
            f"The data or the name of the folder gives the true label for {len(judged):,} of them. "
            f"Of these, {sum(judged):,} are right (✓) and {judged.count(False):,} wrong (✗)."
        )
    _explain_numbers(result, [match for *_, match in found])
    _name_unanswered(result, found)

    # Mistakes come first, and every one is shown.
    order = sorted(range(len(found)), key=lambda at: not _is_wrong(*found[at][1:]))
    pictured = order[: max(MOST_PICTURED, judged.count(False))]
    drawn = dict(_image_rows(model, datasets, answers, truths, set(pictured)))
    rows = [drawn[at] for at in pictured if at in drawn]
    if len(pictured) < len(found):
        result.add_text(
            f"Of the {len(found):,} answers, {len(rows):,} are pictured, and the table has all."
        )
    caption = (
        f"{'The mistakes come first. ' * (False in judged)}Each image is shown as the model sees "
        "it, with its answer. Beside it are the nearest training images as the model keeps them, "
        "with their distances."
    )
    figures = max(FIGURES, min(MOST_FIGURES, -(-judged.count(False) // ROWS_IN_A_FIGURE)))
    add_image_rows(result, "nearest", rows, caption, figures)
    found = [found[at] for at in order]
    table = [
        (file, answer_text(match), *(np.nan if x is None else x for x in _numbers(match)))
        for file, _, match in found
    ]
    columns = by_column(
        ["file", "answer", "distance", "confidence", "distance from face space"], table
    )
    if any(match.best_guess for *_, match in found):
        columns["best guess"] = [match.best_guess or "" for *_, match in found]
    if judged:
        columns["true label"] = [truth for _, truth, _ in found]
        columns["right"] = [
            truth and ("yes" if m.label == truth else "no") for _, truth, m in found
        ]
    result.add_table("answers", "Every answer.", columns, ".4g", shown=200)
    return result


def _is_wrong(truth: str, match: Match) -> bool:
    return bool(truth) and match.label != truth


def _name_unanswered(result: Result, found: Sequence[tuple[str, str, Match]]) -> None:
    if any(match.reason == "unknown" for *_, match in found):
        result.add_text(
            "The answer (unknown) means that the model is not sure enough to give a name. The face "
            "may be a stranger's, or a known person's in an unusual photo. The name after "
            '"perhaps" is the best guess.'
        )
    for reason, words in NOTHING_FOUND.items():
        if files := [file for file, _, match in found if match.reason == reason]:
            result.add_text(f"{words} {some(files, MOST_PICTURED)}.")


def _numbers(match: Match) -> tuple[float | None, ...]:
    return match.distance, match.confidence, match.distance_from_space


def _known_labels(
    model: Model, datasets: Sequence[Dataset], answers: Sequence[Answers]
) -> list[str]:
    """Each image's true label, or "". A photo of several faces does not say which is whose."""
    known = set(model.labels)
    given = (str(label) for dataset in datasets for label in dataset.labels)
    labels = (
        (label or str(as_labels([PurePath(file).parent.name[:MAX_LABEL_LENGTH]])[0]))
        if len(matches) == 1
        else ""
        for label, (file, matches) in zip(given, answers, strict=True)
    )
    return [label if label in known else "" for label in labels]


def _explain_numbers(result: Result, matches: Sequence[Match]) -> None:
    if all(m.distance is None or m.confidence == -m.distance for m in matches):
        result.add_text(
            "The distance is to the nearest training image, and the confidence is that distance "
            "with a minus sign. So a confidence nearer to zero is surer."
        )
    else:
        result.add_text(
            "The distance is to the nearest training image of the likeliest label. The confidence "
            "says how strongly the model prefers that label, and higher is surer."
        )
    result.add_text(
        "A confidence is not a probability, and can only be compared with others of the same "
        "model. The distance from face space is the part of an image that the model's components "
        "cannot represent. It is large for an image unlike all the training images."
    )


def _image_rows(
    model: Model,
    datasets: Sequence[Dataset],
    answers: Sequence[Answers],
    truths: Sequence[str],
    wanted: set[int],
) -> Iterator[tuple[int, ImageRow]]:
    """The answers with these numbers, each with its pictures, if something was found."""
    numbers, last = count(), max(wanted, default=-1)
    seen = (each.views for dataset in datasets for each in dataset.sightings())
    for (file, matches), views, truth in zip(answers, seen, truths, strict=True):
        for at, (match, number) in enumerate(zip(matches, numbers, strict=False)):
            if number > last:
                return
            if not views or number not in wanted:
                continue
            right = match.label == truth if truth else None
            mark = {None: "→", True: "✓", False: "✗"}[right]
            caption = f"{file_caption(file)}\n{mark}\xa0{answer_text(match)}"
            if match.best_guess:
                caption += f"\nperhaps {match.best_guess}"
            yield (
                number,
                ImageRow(
                    [views[at].pixels, *(kept_image(model, near.index) for near in match.nearest)],
                    [
                        f"{caption}\nis {truth}" if right is False else caption,
                        *(f"{near.label}\n{near.distance:.4g}" for near in match.nearest),
                    ],
                    right,
                ),
            )

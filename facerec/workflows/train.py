"""Train a recogniser, save it, and say what to expect of it."""

import math
from contextlib import nullcontext
from dataclasses import asdict
from pathlib import Path
from typing import Any

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.loading import half_of, load_dataset
from facerec.errors import some, warn
from facerec.recognition.methods.method import MethodChoice
from facerec.recognition.model import Model
from facerec.recognition.model_file import write_model
from facerec.recognition.training import fitting
from facerec.recognition.training.background import BackgroundChoice
from facerec.recognition.training.dask_scheduler import on_cluster
from facerec.recognition.training.forecast import Forecast, forecast
from facerec.report.result import Result
from facerec.storage.archive import check_destination
from facerec.subspace.sampling import random_rows
from facerec.workflows.info import describe

MOST_DOUBTS = 10
POOR = 0.8  # below this held-out accuracy, another method is suggested
TRIED_IMAGES = 500  # of a model that has no calibration to judge by


def train_and_save(
    choice: MethodChoice,
    data: str,
    options: dict[str, Any],
    output: Path,
    solver: str,
    scheduler: str | None,
    background: BackgroundChoice,
    false_accept: float,
) -> Result:
    """What `info` says of the model, and how it did on its own photos while they were held out.

    `options` are those of `load_dataset`. The result's `reading` says what was chosen.
    """
    check_destination(output)
    dataset = load_dataset(half_of(data, "train", options), **options)
    settled = choice.settled(dataset, background)
    with nullcontext() if scheduler is None else on_cluster(scheduler):
        model = fitting.train(settled, dataset, solver=solver, background=background)
    if len(model.labels) == 1 and not model.calibration.people:
        warn(f"{dataset.name}: has the one label {model.labels[0]}, so it tells nobody apart")
    write_model(model, output)

    result = describe(model, str(output))
    if choice.method == "auto" or (dataset.preparation.detect and "detect" not in options):
        result.reading.append(_what_was_chosen(settled, dataset, options.get("detect") is False))
    if expected := forecast(model, false_accept, dataset):
        result.numbers["expected"] = asdict(expected)
        result.headline += f" {_in_words(expected, model)}"
        _warn_of_doubts(expected)
    if choice.method == "auto" and settled.method != "pcanet":
        right = expected.right if expected else _left_out_accuracy(model)
        if right < POOR:
            result.headline += (
                f" Only {right:.0%} of held-out images were right; --method pcanet usually does "
                "far better on such images."
            )
    return result


def _what_was_chosen(choice: MethodChoice, dataset: Dataset, is_finder_off: bool) -> str:
    preparation, count = dataset.preparation, choice.n_components
    flags = [choice.flags, *([f"-l {count}"] if count else [])]
    if preparation.detect:
        what = " with the face finder, for whole photos"
        flags.append("--detect")
    else:
        what = ", for handwriting" if preparation.handwriting else ", for the images as they are"
        flags += [f"--kind {preparation.kind}", *(["--no-detect"] if is_finder_off else [])]
    return f"Chose {choice.method}{what}. These flags say the same: {' '.join(flags)}"


def _left_out_accuracy(model: Model) -> float:
    """How often a training image has the label of the nearest other one, if that can be."""
    gallery = model.gallery
    rows = random_rows(len(gallery.codes), TRIED_IMAGES)
    rows = rows[np.bincount(gallery.codes)[gallery.codes[rows]] > 1]
    if not len(rows):
        return math.nan
    others = gallery.nearest(gallery.scores[rows], 2)[1][:, 1]
    return float(np.mean(gallery.codes[others] == gallery.codes[rows]))


def _warn_of_doubts(expected: Forecast) -> None:
    doubts = [photo for photo in expected.doubtful if photo["looks_like"]]
    for photo in doubts[:MOST_DOUBTS]:
        warn(f"{photo['file']}: may be mislabelled, since it looks like {photo['looks_like']}")
    if (more := len(doubts) - MOST_DOUBTS) > 0:
        warn(f"{more:,} more photos may be mislabelled; --json lists them")


def _in_words(expected: Forecast, model: Model) -> str:
    words = f"Judging by {expected.photos:,} held-out photos, expect about "
    if expected.named is None:
        words += f"{expected.right:.0%} of new photos of these people to be named rightly "
        words += "with --always-name, and fewer without it."
    else:
        words += (
            f"{expected.named:.0%} of new photos of these people to be named rightly when "
            f"{100 * (expected.false_accept or 0):g}% of strangers may get a name, and "
            f"{expected.right:.0%} with --always-name."
        )
    if expected.needs_more_photos:
        words += f" More photos would help for {some(expected.needs_more_photos, 5)}."
    if unlike := [photo["file"] for photo in expected.doubtful if not photo["looks_like"]]:
        words += f" These are unlike the other photos of their person: {some(unlike, 5)}."
    background = model.gallery.head.background()
    if background and background.is_bundled and len(model.labels) < 3:
        words += (
            " With so few people the share of strangers who get a name is a rough estimate; "
            "--background with photos of others, taken as yours were, improves it."
        )
    return words

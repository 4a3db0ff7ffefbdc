"""Adding and removing people. The model is fitted anew, from what it holds."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import compress

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.labels import (
    LabelValue,
    as_labels,
    case_twins,
    distinct,
    positions,
    twins_warning,
)
from facerec.errors import FacerecError, some, warn
from facerec.recognition.model import Model, short_names, thumbnails
from facerec.recognition.training.background import MOST_OWN_PHOTOS
from facerec.recognition.training.fitting import TrainingSet, fit
from facerec.recognition.training.main_faces import with_likeliest_faces
from facerec.recognition.training.rebuilding import RebuiltRows, rows_with, rows_without
from facerec.subspace.duplicates import fingerprints, first_copies

MOST_COPIES = 3  # of one image, under different labels


def enrolled(model: Model, dataset: Dataset, calibrate: bool = True) -> Model:
    """The model with these images added, or moved to their new labels.

    `dataset` has the model's preparation.
    """
    if not len(dataset):
        raise FacerecError("there are no images")
    count = len(model.gallery.codes)
    if model.gallery.head.background() and count + len(dataset) > MOST_OWN_PHOTOS:
        raise FacerecError(
            f"a model with a background holds up to {MOST_OWN_PHOTOS:,} photos; train a new one"
        )
    dataset = with_likeliest_faces(dataset, model)
    images, labels = dataset.images, dataset.labels
    rows = model.features.rows(images, "Preparing images")
    scores = model.scores(rows)

    originals = first_copies(fingerprints(images))
    is_copy = originals != np.arange(len(dataset))
    is_new = ~_are_known(model, images, scores, labels) & ~(is_copy & (labels[originals] == labels))
    if repeats := np.count_nonzero(~is_new):
        warn(f"{repeats} of {len(dataset)} images are in the model already, and are passed over")
    kept = ~_are_relabelled(model, images, scores, labels)
    if moved := np.count_nonzero(~kept):
        were = some(distinct(model.training_labels[~kept]))
        warn(f"{moved} of {len(dataset)} images were in the model as {were}, and are moved")
    elif repeats == len(dataset):
        return model
    if twice := np.count_nonzero(is_new & is_copy):
        warn(f"{twice} of {len(dataset)} images are given twice, under different labels")
    for twin, label in case_twins([*model.labels, *distinct(labels)]):
        if label not in model.labels:
            warn(twins_warning(twin, label))

    old = _training_set(model, kept, rows_with(model, kept, rows[is_new]))
    small = thumbnails(images, model.preparation.kind, model.features)[is_new]
    together = replace(
        old,
        labels=np.concatenate([old.labels, labels[is_new]]),
        thumbnails=np.concatenate([old.thumbnails, small]),
        files=old.files + short_names(dataset.subset(is_new)),
    )
    model = _refitted(model, together, calibrate)
    if len(model.labels) > len(model.variances) + 1:
        warn(
            f"{len(model.variances)} components are few to tell {len(model.labels)} labels apart; "
            "train again on all the images if you have them"
        )
    return model


def without(model: Model, labels: Sequence[str], calibrate: bool = True) -> Model:
    """As nearly as can be, the model that would have been trained without these labels."""
    names = as_labels(labels).tolist()
    for label in names:
        if label not in model.labels:
            close = get_close_matches(label, model.labels, 1)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            raise FacerecError(f"the model has no label {label!r}{hint}")
    kept = ~np.isin(model.training_labels, names)
    if not kept.any():
        raise FacerecError("that would leave the model with no label; delete its file instead")
    if kept.sum() == 1 and not model.gallery.head.background():
        raise FacerecError("that would leave one image, and PCA needs two; delete the file instead")
    return _refitted(model, _training_set(model, kept, rows_without(model, ~kept)), calibrate)


def recalibrated(model: Model) -> Model:
    """The same model, with a calibration from what it now holds."""
    everything = np.ones(len(model.gallery.codes), bool)
    rows = rows_with(model, everything, np.empty((0, len(model.mean)), np.float32))
    same = replace(model, choice=replace(model.choice, n_components=len(model.variances)))
    refitted = _refitted(same, _training_set(model, everything, rows), calibrate=True)
    return replace(model, calibration=refitted.calibration)


def _training_set(model: Model, kept: np.ndarray, rows: RebuiltRows) -> TrainingSet:
    return TrainingSet(
        name="the model",
        preparation=model.preparation,
        features=model.features,
        rows=rows,
        labels=model.training_labels[kept],
        thumbnails=model.thumbnails[kept],
        files=list(compress(model.files, kept)),
        background=rows.background,
    )


def _refitted(model: Model, training_set: TrainingSet, calibrate: bool) -> Model:
    choice = model.choice
    if choice.n_components == "auto":  # cross-validation has spoken, and it saw the real images
        bases = model.gallery.head.bases()
        new_labels = len(set(training_set.labels.tolist()) - set(model.labels))
        count = len(model.variances) + new_labels if bases is None else bases.shape[1]
        choice = replace(choice, n_components=count)
    refitted = replace(fit(choice, training_set, calibrate), network=model.network)
    if not training_set.background:  # rebuilt photos are poorer strangers than real ones
        refitted = replace(refitted, calibration=refitted.calibration.with_margin())
    return replace(refitted, choice=model.choice, label_values=_values(model, refitted.labels))


def _values(model: Model, labels: list[str]) -> dict[str, LabelValue]:
    """A model whose labels are numbers takes its new labels as numbers too, if they are."""
    values = model.label_values
    sample = next(iter(values.values()), "")
    if isinstance(sample, int | float):
        try:
            values = {label: type(sample)(label) for label in labels} | values
        except ValueError:
            values = {label: value for label, value in values.items() if label in labels}
            if len(values) < len(labels):
                warn("a new label is not of the others' type, so all the labels now are texts")
                return {}
    return {label: values[label] for label in labels if label in values}


def _are_relabelled(
    model: Model, images: np.ndarray, scores: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Which of the training images are copies of these, and have another label."""
    relabelled = np.zeros(len(model.gallery.codes), bool)
    for rows in model.gallery.nearest(scores, MOST_COPIES)[1].T:
        is_other = model.training_labels[rows] != labels
        relabelled[rows[is_other & model.are_copies(images, scores, rows)]] = True
    return relabelled


def _are_known(
    model: Model, images: np.ndarray, scores: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Which of the images the model holds already, under the same label."""
    known = np.isin(labels, model.labels)
    if known.any():
        rows = model.gallery.nearest_of(positions(labels[known], model.labels), scores[known])[1]
        known[known] = model.are_copies(images[known], scores[known], rows)
    return known

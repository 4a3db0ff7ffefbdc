"""Adding and removing people. The model is fitted anew, from what it holds."""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches
from itertools import compress

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.labels import as_labels, case_twins, distinct, positions, twins_warning
from facerec.errors import FacerecError, warn
from facerec.recognition.model import Model, short_names, thumbnails
from facerec.recognition.training.background import MOST_OWN_PHOTOS
from facerec.recognition.training.fitting import TrainingSet, fit
from facerec.recognition.training.main_faces import with_likeliest_faces
from facerec.recognition.training.rebuilding import RebuiltRows, rows_with, rows_without
from facerec.subspace.duplicates import fingerprints, first_copies


def enrolled(model: Model, dataset: Dataset, calibrate: bool = True) -> Model:
    """The model with these images added. `dataset` has the model's preparation."""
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
    if repeats == len(dataset):
        return model
    nearest = model.gallery.nearest(scores, 1)[1][:, 0]
    if twice := np.count_nonzero(is_new & (is_copy | model.are_copies(images, scores, nearest))):
        warn(f"{twice} of {len(dataset)} images are in the model already under another label")
    for twin, label in case_twins([*model.labels, *distinct(labels)]):
        if label not in model.labels:
            warn(twins_warning(twin, label))

    kept = np.ones(count, bool)
    old = _training_set(model, kept, rows_with(model, kept, rows[is_new]))
    small = thumbnails(images[is_new], model.preparation.kind, model.features)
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
        choice = replace(choice, n_components=len(model.variances))
    return replace(fit(choice, training_set, calibrate), choice=model.choice)


def _are_known(
    model: Model, images: np.ndarray, scores: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Which of the images the model holds already, under the same label."""
    known = np.isin(labels, model.labels)
    if known.any():
        rows = model.gallery.nearest_of(positions(labels[known], model.labels), scores[known])[1]
        known[known] = model.are_copies(images[known], scores[known], rows)
    return known

"""Adding and removing people.

A model with a background is fitted and calibrated anew, with the same filters. Any other keeps its
components too, and only its head is refitted.
"""

from collections.abc import Sequence
from dataclasses import replace
from difflib import get_close_matches

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.labels import as_labels, case_twins, distinct, positions, twins_warning
from facerec.errors import FacerecError, warn
from facerec.recognition.calibration import STALE
from facerec.recognition.model import Model, short_names, thumbnails
from facerec.recognition.training.background import MOST_OWN_PHOTOS
from facerec.recognition.training.main_faces import with_likeliest_faces
from facerec.subspace.duplicates import fingerprints, first_copies

WHOLE_VARIANCE = 0.99  # with less, the photos cannot be rebuilt well enough to calibrate on


def enrolled(model: Model, dataset: Dataset) -> Model:
    """The model with these images added. `dataset` has the model's preparation."""
    if not len(dataset):
        raise FacerecError("there are no images")
    is_refitted = model.gallery.head.background() is not None
    if is_refitted and len(model.gallery.codes) + len(dataset) > MOST_OWN_PHOTOS:
        raise FacerecError(
            f"a model with a background holds up to {MOST_OWN_PHOTOS:,} photos; train a new one"
        )
    dataset = with_likeliest_faces(dataset, model)
    scores, small, hashes, are_known, are_relabelled = [], [], [], [], []
    for images, labels in dataset.batches():
        scores.append(model.encode(images)[0])
        small.append(thumbnails(images, model.preparation.kind, model.features))
        hashes.append(fingerprints(images))
        are_known.append(_are_known(model, images, scores[-1], labels))
        nearest = model.gallery.nearest(scores[-1], 1)[1][:, 0]
        are_relabelled.append(model.are_copies(images, scores[-1], nearest))
    originals = first_copies(np.concatenate(hashes))
    is_copy = originals != np.arange(len(dataset))
    is_new = ~np.concatenate(are_known) & ~(is_copy & (dataset.labels[originals] == dataset.labels))
    if repeats := np.count_nonzero(~is_new):
        warn(f"{repeats} of {len(dataset)} images are in the model already, and are passed over")
    if repeats == len(dataset):
        return model
    if twice := np.count_nonzero(is_new & (is_copy | np.concatenate(are_relabelled))):
        warn(f"{twice} of {len(dataset)} images are in the model already under another label")
    labels = np.concatenate([model.training_labels, dataset.labels])
    for twin, label in case_twins([*model.labels, *distinct(dataset.labels)]):
        if label not in model.labels:
            warn(twins_warning(twin, label))
    if (count := len(np.unique(labels))) > len(model.variances) and not is_refitted:
        warn(
            f"{len(model.variances)} components are few to tell {count} labels apart; "
            "train again on all the images if you have them"
        )
    added = [model.features.rows(dataset.images)] if is_refitted else scores
    return _with_images(
        model,
        np.concatenate([_own_rows(model), *added]),
        labels,
        np.concatenate([model.thumbnails, *small]),
        model.files + short_names(dataset),
        kept=np.append(np.ones(len(model.gallery.codes), bool), is_new),
    )


def without(model: Model, labels: Sequence[str]) -> Model:
    names = as_labels(labels).tolist()
    for label in names:
        if label not in model.labels:
            close = get_close_matches(label, model.labels, 1)
            hint = f"; did you mean {close[0]!r}?" if close else ""
            raise FacerecError(f"the model has no label {label!r}{hint}")
    known = model.training_labels
    if not (kept := ~np.isin(known, names)).any():
        raise FacerecError("that would leave the model with no label; delete its file instead")
    return _with_images(model, _own_rows(model), known, model.thumbnails, model.files, kept)


def _are_known(
    model: Model, images: np.ndarray, scores: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    """Which of the images the model holds already, under the same label."""
    known = np.isin(labels, model.labels)
    if known.any():
        rows = model.gallery.nearest_of(positions(labels[known], model.labels), scores[known])[1]
        known[known] = model.are_copies(images[known], scores[known], rows)
    return known


def _own_rows(model: Model) -> np.ndarray:
    """What the model is refitted from: its images' features if it has a background, else scores."""
    scores = model.gallery.scores
    return model.rebuilt(scores) if model.gallery.head.background() else scores


def _with_images(
    model: Model,
    rows: np.ndarray,
    labels: np.ndarray,
    small: np.ndarray,
    files: list[str],
    kept: np.ndarray,
) -> Model:
    names = distinct(labels[kept])
    codes = positions(labels[kept], names)
    stale = is_calibrated = model.calibration.people > 0
    if background := model.gallery.head.background():
        from facerec.recognition.training.with_background import learned  # slow to import

        background = replace(background, rows=model.rebuilt(background.rows))
        refitted = replace(
            model, **learned(model.choice, rows[kept], codes, background, is_calibrated)
        )
        stale &= model.calibration.stale or bool(model.variance_shares.sum() < WHOLE_VARIANCE)
    else:
        gallery = model.choice.fit_gallery(model.preparation.kind, rows[kept], codes)
        refitted = replace(model, gallery=gallery, held_out=None)
    if stale:
        warn(STALE)
    return replace(
        refitted,
        labels=names,
        thumbnails=small[kept],
        files=[file for file, keep in zip(files, kept, strict=False) if keep],
        calibration=replace(refitted.calibration, stale=stale),
    )

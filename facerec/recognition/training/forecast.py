"""What to expect of a new model, judging by its own photos while they were held out."""

from dataclasses import dataclass

import numpy as np

from facerec.data.dataset import Dataset
from facerec.errors import held_warnings
from facerec.recognition.calibration import HeldOut
from facerec.recognition.methods.pcanet.faces import FoldedHistograms
from facerec.recognition.model import Model
from facerec.subspace.blocks import unit_rows

WELL_KNOWN = 0.75  # the share of a person's photos that should be named
# Only a model that is this accurate, and has this many photos of a person, may doubt a label.
TRUSTED_ACCURACY, TRUSTED_PHOTOS = 0.8, 4
# A wrong answer raises a doubt if it is surer than this share of the right ones. Pixels mislead
# often, so there pcanet's features must bear the doubt out instead, by this cosine.
SURER_THAN, CLEAR_LEAD = 0.3, 0.15
MOST_SUSPECTS, COMPARED = 25, 3


@dataclass(frozen=True)
class Forecast:
    photos: int  # that were held out
    right: float  # the share whose best guess was right
    false_accept: float | None  # None if the calibration does not reach the rate that was asked for
    named: float | None  # the share that was right and passed the threshold for that rate
    needs_more_photos: list[str]  # the labels, the weakest first
    doubtful: list[dict[str, str | None]]  # "file", "label", and "looks_like": a label or None


def forecast(model: Model, false_accept: float, dataset: Dataset) -> Forecast | None:
    if model.held_out is None or not len(model.held_out.photos):
        return None
    photos, guesses, confidences = model.held_out
    codes, counts = model.gallery.codes[photos], np.bincount(model.gallery.codes)
    is_right, has_rate = guesses == codes, model.calibration.supports(false_accept)
    is_named = is_right & (confidences > _threshold(model, false_accept))
    # A person with one photo cannot be tried at all, and comes first.
    shares = dict.fromkeys(np.flatnonzero(counts == 1), 0.0)
    shares |= {code: is_named[codes == code].mean() for code in np.unique(codes)}
    weak = sorted((code for code in shares if shares[code] < WELL_KNOWN), key=shares.__getitem__)

    return Forecast(
        len(photos),
        float(is_right.mean()),
        false_accept if has_rate else None,
        float(is_named.mean()) if has_rate else None,
        [model.labels[code] for code in weak],
        _doubtful(model, model.held_out, dataset),
    )


def _doubtful(model: Model, held_out: HeldOut, dataset: Dataset) -> list[dict[str, str | None]]:
    """The photos that look like another person, or like nobody in the model."""
    photos, guesses, confidences = held_out
    codes, counts = model.gallery.codes[photos], np.bincount(model.gallery.codes)
    if (is_right := guesses == codes).mean() < TRUSTED_ACCURACY:
        return []
    is_trusted = counts[codes] >= TRUSTED_PHOTOS
    is_other = ~is_right & is_trusted
    if not model.features.are_pixels:
        is_other &= confidences > np.quantile(confidences[is_right], SURER_THAN)
    elif (is_other := is_other & (confidences > _threshold(model, 0.3))).any():
        suspects = np.flatnonzero(is_other)[np.argsort(-confidences[is_other])[:MOST_SUSPECTS]]
        is_other[:] = False
        is_other[suspects] = (
            _leads(model, dataset, photos[suspects], guesses[suspects]) > CLEAR_LEAD
        )
    # Only against a background does it mean much to score lower than most strangers do.
    is_nobody = bool(model.gallery.head.background()) & (confidences < _threshold(model, 0.5))
    return [
        {
            "file": model.files[photos[at]],
            "label": model.labels[codes[at]],
            "looks_like": model.labels[guesses[at]] if is_other[at] else None,
        }
        for at in np.flatnonzero(is_other | (is_nobody & is_trusted))
    ]


def _leads(model: Model, dataset: Dataset, photos: np.ndarray, guesses: np.ndarray) -> np.ndarray:
    """By how much each photo is more like its guessed label than like its own, for pcanet."""
    gallery, sample = model.gallery, dataset.spread_sample(10).images
    features = FoldedHistograms.learn(sample[::3])
    centre = features(sample).mean(axis=0)

    def likeness(photo: int, code: int) -> float:
        others = np.setdiff1d(np.flatnonzero(gallery.codes == code), photo)
        distances = np.linalg.norm(gallery.scores[others] - gallery.scores[photo], axis=1)
        rows = np.append(photo, others[np.argsort(distances)[:COMPARED]])
        faces = unit_rows(features(dataset.subset(rows).images) - centre)
        return float(np.sort(faces[1:] @ faces[0])[-2:].mean())

    pairs = zip(photos, guesses, strict=True)
    return np.array([likeness(at, guess) - likeness(at, gallery.codes[at]) for at, guess in pairs])


def _threshold(model: Model, rate: float) -> float:
    with held_warnings():  # they are for those who ask the model for this rate
        return model.calibration.threshold(rate if model.calibration.supports(rate) else None)

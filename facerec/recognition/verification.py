"""Do two photos show one person?"""

from dataclasses import dataclass

import numpy as np

from facerec.data.inputs import Input, as_dataset, warn_of_groups
from facerec.errors import FacerecError, held_warnings
from facerec.levels import Levels
from facerec.recognition.model import Model
from facerec.subspace.discriminants import pair_cosines


@dataclass(frozen=True)
class Verdict:
    """Whether two photos show one person.

    Attributes
    ----------
    same
        The answer. If the model names both people, the names decide; otherwise `similarity` does.
    similarity, threshold
        The cosine of the angle between the two photos' features, and what it has to exceed.
    labels
        The model's name for each photo, or None.
    """

    same: bool
    similarity: float
    threshold: float
    labels: tuple[str | None, str | None]


def verify(
    model: Model, first: Input, second: Input, false_accept: float, levels: Levels | None = None
) -> Verdict:
    photos = [as_dataset(photo, model.preparation, levels=levels) for photo in (first, second)]
    if any(len(photo) != 1 for photo in photos):
        raise FacerecError("verify compares one image with one other")
    for photo in photos:
        warn_of_groups(photo)
    pair = np.concatenate([photo.images for photo in photos])
    threshold = model.calibration.threshold(false_accept, of_pairs=True)
    centred, gallery = model.features(pair) - model.mean, model.gallery
    scores = model.encode(pair)[0]
    queries = scores.astype(float)
    if gallery.head.background():
        # The model's mean includes the background. Seen from there, all the user's photos would
        # look alike, so they are centred on their own mean.
        own_mean = gallery.scores.mean(axis=0, keepdims=True)
        centred, queries = centred + model.mean - model.rebuilt(own_mean), queries - own_mean
    cosines = pair_cosines(gallery.scores, gallery.codes, queries, centred @ centred.T)
    similarity = float(cosines[0, 1])
    one, other = _names(model, scores, false_accept)
    # For people it has learned, the head is a far better judge than any one cosine.
    same = one == other if one and other else similarity > threshold
    return Verdict(same, similarity, threshold, (one, other))


def _names(model: Model, scores: np.ndarray, false_accept: float) -> list[str | None]:
    if not model.calibration.supports(false_accept):
        return [None] * len(scores)
    with held_warnings():  # the threshold for pairs has given the same ones
        return model.decide(scores, model.calibration.threshold(false_accept))[0]

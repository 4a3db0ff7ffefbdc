"""Which of the faces in a group photo belongs to the photo's label."""

import numpy as np

from facerec.data.dataset import Dataset
from facerec.errors import FacerecError, warn
from facerec.imaging.geometry import View
from facerec.recognition.methods.pcanet.faces import FoldedHistograms
from facerec.recognition.model import Model

SAMPLED_FACES = 20
HEAD_START = 0.01  # of the most prominent face, as a cosine


def with_likeliest_faces(dataset: Dataset, model: Model | None = None) -> Dataset:
    """The data set in which each group photo stands for the face most like its label's others.

    A warning names the face if it is not the most prominent one. When photos are added to a
    `model`, the warning always comes, and the model itself picks out the people whom it knows.
    """
    if not dataset.preparation.detect:
        return dataset
    groups = np.flatnonzero([len(views) > 1 for views in dataset.views()])
    if not len(groups):
        return dataset
    features = FoldedHistograms.learn(dataset.spread_sample(SAMPLED_FACES).images)

    def described(photo: int) -> np.ndarray:
        """Rows of length 1. They are not centred, since the mean may be this one person."""
        return features(_faces(dataset, photo))

    picks = {}
    for label in np.unique(dataset.labels[groups]):
        own = np.flatnonzero(dataset.labels == label)
        unsettled = np.intersect1d(groups, own).tolist()
        if model and label in model.labels:
            for photo in unsettled:
                ratings = model.gallery.ratings(model.encode(_faces(dataset, photo))[0])
                picks[photo] = int(ratings[:, model.labels.index(label)].argmax())
        else:
            compared = {at: described(at) for at in own[:: max(1, len(own) // SAMPLED_FACES)]}
            for photo in unsettled:
                others = [faces for at, faces in compared.items() if at != photo]
                picks[photo] = _most_alike(described(photo), others)
    for photo, pick in sorted(picks.items()):
        if pick or model:
            one, views = dataset.subset([photo]), _views(dataset, photo)
            warn(
                f"{one.files[0]}: shows {len(views)} faces; face {pick + 1}, in the box "
                f"{views[pick].box}, is taken for {one.labels[0]}"
            )
    return dataset.with_main_faces(picks)


def with_face_number(dataset: Dataset, number: int) -> Dataset:
    """The data set in which one photo stands for the face that `--annotate` gives this number."""
    if not dataset.preparation.detect:
        raise FacerecError("--face is for a model that was trained with --detect")
    if len(dataset) != 1:
        raise FacerecError(f"--face goes with one photo, and these are {len(dataset):,}")
    if number > (count := len(_views(dataset, 0))):
        raise FacerecError(f"{dataset.files[0]}: has no face {number}; it shows {count}")
    return dataset.with_main_faces({0: number - 1})


def _most_alike(faces: np.ndarray, other_photos: list[np.ndarray]) -> int:
    if not other_photos:
        return 0
    # Any face of another photo may be the person, so the best match in each one counts.
    likeness = np.mean([(faces @ others.T).max(axis=1) for others in other_photos], axis=0)
    likeness[0] += HEAD_START
    return int(likeness.argmax())


def _faces(dataset: Dataset, photo: int) -> np.ndarray:
    return np.array([view.pixels for view in _views(dataset, photo)])


def _views(dataset: Dataset, photo: int) -> list[View]:
    return next(dataset.subset([photo]).views())

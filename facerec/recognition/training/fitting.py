"""The one way to train: prepare → features → PCA → head → calibrate.

`train` takes the first two steps, and `fit` the others. `enroll` and `forget` enter at `fit`.
"""

import math
from dataclasses import dataclass, replace

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.inputs import true_labels
from facerec.data.labels import coded, distinct, positions
from facerec.errors import FacerecError, warn
from facerec.imaging.preparation import Preparation
from facerec.progress import task
from facerec.recognition import calibration, unsure
from facerec.recognition.calibration import Calibration, HeldOut
from facerec.recognition.methods.method import MethodChoice, Targets
from facerec.recognition.model import Model, has_thumbnails, short_names, thumbnails
from facerec.recognition.parts import Background, Features
from facerec.recognition.training import cross_validation
from facerec.recognition.training.background import (
    BackgroundChoice,
    add_background,
    chosen_background,
)
from facerec.recognition.training.design_matrix import (
    DesignMatrix,
    Rows,
    UncentredRows,
    fits_in_memory,
)
from facerec.recognition.training.main_faces import with_likeliest_faces
from facerec.subspace.sampling import random_rows

MOST_REFITTED = 3000  # images in calibration and in the choice of ℓ; a refit takes N³ steps


@dataclass(frozen=True, eq=False)
class TrainingSet:
    """N images as rows of features, with all else that a model keeps of them."""

    name: str  # for messages
    preparation: Preparation
    features: Features
    rows: Rows
    labels: np.ndarray  # (N,)
    thumbnails: np.ndarray
    files: list[str]
    background: Background | None


def train(
    choice: MethodChoice,
    dataset: Dataset,
    *,
    solver: str = "auto",
    calibrate: bool = True,
    background: BackgroundChoice = None,
) -> Model:
    labels = true_labels(dataset)
    if len(dataset) < 2:
        raise FacerecError(f"{dataset.name}: has one image, and PCA needs at least two")
    # Prepare. The data set does that as it is read, once it knows which face of a group is meant.
    dataset = with_likeliest_faces(dataset)
    choice = choice.settled(dataset, background)
    _check_counts(choice, labels)
    # Features.
    features = choice.definition.learn_features(choice, dataset)
    training_set = TrainingSet(
        name=dataset.name,
        preparation=dataset.preparation,
        features=features,
        rows=DesignMatrix(dataset, features, solver, choice.definition.stored_as),
        labels=labels,
        thumbnails=_thumbnails(dataset, features),
        files=short_names(dataset),
        background=chosen_background(background, choice, dataset, features, solver),
    )
    return fit(choice, training_set, calibrate)


def fit(choice: MethodChoice, data: TrainingSet, calibrate: bool = True) -> Model:
    labels, kind = distinct(data.labels), data.preparation.kind
    if choice.uncentred:
        data = replace(data, rows=UncentredRows(data.rows))
    targets = Targets(choice, kind, positions(data.labels, labels), len(labels))
    if data.background:
        targets = add_background(data.rows, targets, data.background)

    # PCA. A count that the user gave must be met, and the method's own stops at the rank.
    wanted = _wanted_components(data, targets)
    if choice.has_pca_per_label:  # ℓ is for each label's own PCA, in the head
        if choice.n_components == "auto" and isinstance(wanted, int):
            targets = replace(targets, choice=replace(choice, n_components=wanted))
        wanted = choice.definition.components[kind]
    subspace = data.rows.subspace(wanted, up_to=choice.n_components in (None, "auto"))
    count = len(subspace.variances)
    if count == 0:
        raise FacerecError(f"{data.name}: all the images are the same")
    if choice.drop_first >= count:
        raise FacerecError(f"dropping {choice.drop_first} of {count} components leaves none")

    # Head.
    with task("Fitting the classifier"):
        gallery = targets.fit_head(subspace.scores)

    # Calibrate: how do strangers score, or how far off may a thing lie and still be a digit?
    impostors, held_out, distance_limit = Calibration.none(), None, math.inf
    if kind == "faces" and calibrate and targets.codes.max() + 1 >= calibration.FEWEST_PEOPLE:
        impostors, held_out = _calibrated(data.rows, targets, wanted)
    if data.preparation.handwriting:
        distance_limit = unsure.distance_limit(gallery)

    return Model(
        choice=choice,
        preparation=data.preparation,
        features=data.features,
        mean=subspace.mean,
        components=subspace.components,
        variances=subspace.variances,
        total_variance=subspace.total_variance,
        labels=labels,
        gallery=gallery,
        thumbnails=data.thumbnails,
        files=data.files,
        calibration=impostors,
        distance_limit=distance_limit,
        held_out=held_out,
    )


def _check_counts(choice: MethodChoice, labels: np.ndarray) -> None:
    """Refuse a count that these images cannot meet, rather than quietly use a smaller one."""
    counts, wanted = np.bincount(coded(labels)[1]), choice.n_components
    if choice.n_neighbors > len(labels):
        raise FacerecError(
            f"{choice.n_neighbors} neighbours are more than the {len(labels)} images"
        )
    most = min(len(counts) - 1, wanted if isinstance(wanted, int) else math.inf)
    if (choice.n_discriminants or 0) > most:
        raise FacerecError(
            f"{choice.n_discriminants} discriminants were asked for; there are at most {most}, "
            "which is one fewer than the labels, and no more than the components"
        )
    most = counts.max() - (not choice.uncentred)
    if choice.has_pca_per_label and not most:
        raise FacerecError(f"{choice.method} fits a PCA to each label, and none has two images")
    if choice.has_pca_per_label and isinstance(wanted, int) and wanted > most:
        raise FacerecError(
            f"{wanted} components were asked for, but {choice.method} fits them to each label, "
            f"and no label has more than {counts.max()} images; ask for {most} at most"
        )


def _wanted_components(data: TrainingSet, targets: Targets) -> float:
    """ℓ, or the fraction of the variance to keep."""
    choice = targets.choice
    if isinstance(choice.n_components, int | float):
        return choice.n_components
    if choice.n_components == "auto":
        sample = random_rows(len(targets.codes), MOST_REFITTED)
        folds, rows = data.rows.folds(sample), data.rows.take(sample)
        if best := cross_validation.best_count(folds, targets.subset(sample), rows):
            return best
        warn(f"{data.name}: no label has two images to choose ℓ with; using the default")
    return choice.definition.components[targets.kind]


def _calibrated(rows: Rows, targets: Targets, wanted: float) -> tuple[Calibration, HeldOut]:
    sample = random_rows(len(targets.codes), MOST_REFITTED)
    targets, folds = targets.subset(sample), rows.folds(sample)
    held_out = cross_validation.held_out_guesses(folds, targets, rows.take(sample), wanted)
    own_folds = folds if targets.is_own.all() else rows.folds(sample[targets.is_own])
    impostors = calibration.calibrate(folds, own_folds, targets, wanted, held_out)
    return impostors, held_out._replace(photos=sample[held_out.photos])


def _thumbnails(dataset: Dataset, features: Features) -> np.ndarray:
    kind = dataset.preparation.kind
    if not has_thumbnails(kind, features):
        return np.empty((len(dataset), 0, 0), np.uint8)
    if fits_in_memory(dataset):  # then the design matrix uses the same images
        return thumbnails(dataset.images, kind, features)
    return np.concatenate([thumbnails(images, kind, features) for images, _ in dataset.batches()])

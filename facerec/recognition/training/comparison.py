"""Cross-validating several methods at once. Those with the same features share their PCA."""

from collections import defaultdict
from collections.abc import Callable, Iterator
from functools import partial

import numpy as np

from facerec.data.dataset import Dataset
from facerec.errors import FacerecError
from facerec.progress import track
from facerec.recognition.features import Features
from facerec.recognition.methods.method import MethodChoice
from facerec.recognition.training.background import chosen_background, without_own_people
from facerec.recognition.training.design_matrix import DesignMatrix
from facerec.recognition.training.with_background import fitted_gallery
from facerec.subspace.blocks import project
from facerec.subspace.pca.folds import FoldPCA

MOST_SHARED_ROWS = 8192  # the folds share a matrix with this side, and it takes 270 MB

# From a mask of the held-out images and ℓ, to the scores of the others and of those.
FoldScores = Callable[[np.ndarray, float], tuple[np.ndarray, np.ndarray]]


def cross_validated(
    choices: list[MethodChoice], dataset: Dataset, fold_of: np.ndarray
) -> dict[MethodChoice, np.ndarray]:
    """Each method's label for each image, given by a model that was fitted without its fold.

    Only pcanet's filters, which use no labels, are learned once for all the folds.
    """
    sharing = defaultdict(list)
    for choice in choices:
        sharing[choice.definition.learn_features(choice, dataset)].append(choice)
    names, codes = np.unique(dataset.labels, return_inverse=True)
    guesses = {choice: codes.copy() for choice in choices}
    for features, sharers in track(list(sharing.items()), "Comparing methods"):
        for choice, held, found in _trials(features, sharers, dataset, codes, fold_of):
            guesses[choice][held] = found
    return {choice: names[found] for choice, found in guesses.items()}


def _trials(
    features: Features,
    choices: list[MethodChoice],
    dataset: Dataset,
    codes: np.ndarray,
    fold_of: np.ndarray,
) -> Iterator[tuple[MethodChoice, np.ndarray, np.ndarray]]:
    """Yield a method, a mask of the images in a fold, and the codes that it guesses for them."""
    kind, width = dataset.preparation.kind, features.width(dataset.preparation.shape)
    fold_scores: FoldScores = partial(_refitted, dataset, features)
    if len(dataset) <= min(2 * width, MOST_SHARED_ROWS):
        rows = features.rows(dataset.images, "Preparing images")
        background = chosen_background(None, choices[0], dataset, features, "auto")
        if others := background and without_own_people(background, rows):
            rows, codes = np.vstack([rows, others.rows]), np.append(codes, -1 - others.people)
        fold_scores = FoldPCA(rows).scores
        del rows
    for fold in track(np.unique(fold_of[fold_of >= 0]), "Folds"):
        held = np.pad(fold_of == fold, (0, len(codes) - len(fold_of)))  # a background always trains
        known, counts = codes[~held], {choice.definition.components[kind] for choice in choices}
        fits = {wanted: fold_scores(held, wanted) for wanted in counts}
        for choice in choices:
            scores, queries = fits[choice.definition.components[kind]]
            if not scores.shape[1]:
                raise FacerecError(f"{dataset.name}: all the images are the same")
            gallery = fitted_gallery(choice, kind, True, scores, known)
            yield choice, fold_of == fold, known[gallery.guess(queries).rows]


def _refitted(
    dataset: Dataset, features: Features, held: np.ndarray, wanted: float
) -> tuple[np.ndarray, np.ndarray]:
    """With many images of few features, a PCA of its own for each fold is the quicker way."""
    matrix = DesignMatrix(dataset.subset(~held), features)
    pca = matrix.fit(wanted, up_to=True)
    queries = project(features.rows(dataset.images[held]), pca.mean_, pca.components_)
    return matrix.scores(pca, np.float32), queries.astype(np.float32)

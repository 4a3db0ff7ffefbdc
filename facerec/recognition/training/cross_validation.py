"""Cross-validation: the folds, the choice of ℓ, trial answers, and the comparison of methods."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from facerec.data.dataset import Dataset
from facerec.errors import FacerecError
from facerec.progress import track
from facerec.recognition.calibration import Folds, HeldOut
from facerec.recognition.methods.method import MethodChoice, Targets
from facerec.recognition.parts import Features
from facerec.recognition.training.background import add_background, chosen_background
from facerec.recognition.training.design_matrix import DesignMatrix
from facerec.subspace.duplicates import fingerprints

FOLDS = 5
CANDIDATES, MOST_COMPONENTS = 24, 1000  # values of ℓ that are tried, and the largest of them
FEW_PHOTOS, MANY_PHOTOS = 300, 1000


def folds(labels: np.ndarray, images: np.ndarray, count: int, seed: int = 0) -> np.ndarray:
    """Each image's fold, with every label dealt evenly and identical images together.

    A label's only image is in no fold (−1), so that it always trains.
    """
    distinct: defaultdict[object, dict[bytes, None]] = defaultdict(dict)
    contents = fingerprints(images).tolist()
    for label, content in zip(labels.tolist(), contents, strict=True):
        distinct[label][content] = None
    rng, fold_of, dealt = np.random.default_rng(seed), dict[bytes, int](), 0
    for own in map(list, distinct.values()):
        for at in rng.permutation(len(own)):
            fold_of[own[at]] = dealt % count
            dealt += 1
    for own in map(list, distinct.values()):
        if len({fold_of[content] for content in own} - {-1}) == 1:
            fold_of[own[0]] = -1
    return np.array([fold_of[content] for content in contents])


def fold_masks(labels: np.ndarray, rows: np.ndarray, count: int, seed: int = 0) -> list[np.ndarray]:
    """The same folds, each as a mask. There are none if no label has two different rows."""
    fold_of = folds(labels, rows, count, seed)
    return [fold_of == fold for fold in np.unique(fold_of[fold_of >= 0])]


def best_count(fold_pca: Folds, targets: Targets, rows: np.ndarray) -> int | None:
    """The ℓ that gets most held-out rows right; of equals, the middle one.

    It is None if no label has two different rows.
    """
    most = 1.0 if targets.choice.has_pca_per_label else MOST_COMPONENTS
    fits = [
        (targets.subset(~held), held, *fold_pca.scores(held, most))
        for held in track(fold_masks(targets.codes, rows, FOLDS), "Fitting the folds")
    ]
    if not fits:
        return None
    least = targets.choice.drop_first + 1
    most = min(MOST_COMPONENTS, *(rest.most_components(scores) for rest, _, scores, _ in fits))
    candidates = np.unique(np.geomspace(least, max(least, most), CANDIDATES).round().astype(int))
    right = np.zeros(len(candidates), int)
    for rest, held, scores, queries in track(fits, "Choosing ℓ"):
        if scores.shape[1]:
            for at, gallery in enumerate(rest.fit_heads(scores, candidates.tolist())):
                right[at] += np.count_nonzero(rest.answers(gallery, queries) == targets.codes[held])
    best = candidates[right == right.max()]
    return int(best[len(best) // 2])


def held_out_guesses(fold_pca: Folds, targets: Targets, rows: np.ndarray, wanted: float) -> HeldOut:
    """Answer for each of the model's own rows without it. A background always trains.

    Few photos get ten folds, since each one is missed. Of many photos, one fold is sample enough.
    """
    count = np.count_nonzero(targets.is_own)  # they come first
    fold_of = np.full(len(rows), -1)
    fold_count = 2 * FOLDS if count <= FEW_PHOTOS else FOLDS
    fold_of[:count] = folds(targets.codes[:count], rows[:count], fold_count)
    tried = np.unique(fold_of[fold_of >= 0])[: 1 if count > MANY_PHOTOS else None]
    guesses, confidences = np.full(len(rows), -1), np.empty(len(rows))
    for fold in track(tried, "Trying held-out photos"):
        held = fold_of == fold
        scores, queries = fold_pca.scores(held, wanted)
        if scores.shape[1]:
            guesses[held], confidences[held] = targets.trial(held, scores, queries)
    photos = np.flatnonzero(guesses >= 0)
    return HeldOut(photos, guesses[photos], confidences[photos])


def cross_validated(
    choices: list[MethodChoice], dataset: Dataset, tests: list[np.ndarray]
) -> dict[MethodChoice, list[np.ndarray]]:
    """Each method's labels for each mask of test images, after training on the other images.

    Methods with the same features share their PCA. Only pcanet's filters, which use no labels,
    are learned once for all the tests.
    """
    sharing = defaultdict(list)
    for choice in choices:
        sharing[choice.definition.learn_features(choice, dataset)].append(choice)
    names, codes = np.unique(dataset.labels, return_inverse=True)
    answers: dict[MethodChoice, list[np.ndarray]] = {choice: [] for choice in choices}
    for features, sharers in track(list(sharing.items()), "Comparing methods"):
        for choice, found in _trials(features, sharers, dataset, codes, tests):
            answers[choice].append(names[found])
    return answers


def _trials(
    features: Features,
    choices: list[MethodChoice],
    dataset: Dataset,
    codes: np.ndarray,
    tests: list[np.ndarray],
) -> Iterator[tuple[MethodChoice, np.ndarray]]:
    """For each test in turn, yield each method with the codes that it guesses."""
    first, kind = choices[0], dataset.preparation.kind
    rows = DesignMatrix(dataset, features, stored_as=first.definition.stored_as)
    targets = Targets(first, kind, codes, codes.max() + 1)
    if background := chosen_background(None, first, dataset, features, "auto"):
        targets = add_background(rows, targets, background)
    fold_pca = rows.folds(np.arange(len(targets.codes)))
    for is_tested in track(tests, "Folds"):
        held = np.zeros(len(targets.codes), bool)  # a background always trains
        held[targets.is_own] = is_tested
        counts = {choice.definition.components[kind] for choice in choices}
        fits = {wanted: fold_pca.scores(held, wanted) for wanted in counts}
        for choice in choices:
            scores, queries = fits[choice.definition.components[kind]]
            if not scores.shape[1]:
                raise FacerecError(f"{dataset.name}: all the images are the same")
            rest = replace(targets, choice=choice).subset(~held)
            yield choice, rest.answers(rest.fit_head(scores), queries)

"""Choosing the other people from whom a small model learns what a stranger looks like."""

from dataclasses import replace
from functools import lru_cache

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.labels import coded
from facerec.data.loading import Data, load_prepared
from facerec.errors import FacerecError, held_warnings, warn
from facerec.imaging.preparation import Preparation
from facerec.recognition.methods.method import MethodChoice, Targets
from facerec.recognition.parts import Background, Features
from facerec.recognition.training.design_matrix import Rows
from facerec.subspace.blocks import unit_rows
from facerec.subspace.sampling import random_rows

# None leaves the choice to the size of the model, and False refuses a background.
BackgroundChoice = Dataset | Data | bool | None

SMALL_PEOPLE, SMALL_PHOTOS = 10, 500  # a model below either of these gets one by default
MOST_OWN_PHOTOS, MOST_BACKGROUND_PHOTOS = 2500, 400  # calibration takes N³ steps
FEWEST_BACKGROUND_PEOPLE = 10
ORL_PHOTOS = (0, 4, 8)  # of each person; more of them take longer, and add little
SAME_PERSON = 0.3  # a cosine that photos of two people seldom reach


def chosen_background(
    given: BackgroundChoice, choice: MethodChoice, dataset: Dataset, features: Features, solver: str
) -> Background | None:
    """The features of the background for a model of `dataset`, if it is to have one."""
    if given is False:
        return None
    obstacle = _obstacle(choice, dataset, solver)
    if given is None:
        is_small = len(set(dataset.labels)) < SMALL_PEOPLE or len(dataset) < SMALL_PHOTOS
        # A user's own ℓ would be spent on the background, and not on their people.
        if obstacle or not is_small or choice.n_components is not None:
            return None
    elif obstacle:
        raise FacerecError(f"a background {obstacle}")
    if (dataset.images == dataset.images[0]).all():  # the background would hide that from PCA
        raise FacerecError(f"{dataset.name}: all the images are the same")
    if given is None or given is True or given == "orl":
        images, people = _bundled(replace(dataset.preparation, crop=None, levels=None))
        return Background(features.rows(images, "Preparing the background"), people, True)
    images, people = _opened(given, dataset.preparation)
    return Background(features.rows(images, "Preparing the background"), people, False)


def add_background(rows: Rows, targets: Targets, background: Background) -> Targets:
    """Append the background's rows to the model's own, and give the targets of them all."""
    own = rows.take(np.arange(len(targets.codes)))
    if (others := _without_own_people(background, own)) is None:
        return targets
    rows.append(others.rows)
    codes = np.append(targets.codes, targets.label_count + others.people)
    return replace(targets, codes=codes, is_bundled=others.is_bundled)


def _without_own_people(background: Background, rows: np.ndarray) -> Background | None:
    """The background without anyone who is among the model's own `rows`; None if few are left."""
    mean = (rows.sum(axis=0) + background.rows.sum(axis=0)) / (len(rows) + len(background.rows))
    own, others = (unit_rows(each - mean) for each in (rows, background.rows))
    shared = np.unique(background.people[(others @ own.T).max(axis=1) > SAME_PERSON])
    kept = ~np.isin(background.people, shared)
    left = len(np.unique(background.people[kept]))
    if left < FEWEST_BACKGROUND_PEOPLE:
        if not background.is_bundled:
            warn("the background is not used, since most of its people seem to be in the model")
        return None
    if len(shared) and background.is_bundled:
        warn(
            f"the model seems to hold {len(shared)} of the ORL people. The other {left} are its "
            "background, so they are no fair test of how it treats strangers; for such a test, "
            "train with --background none"
        )
    elif len(shared):
        warn(f"the model seems to hold {len(shared)} of the background's people; they are left out")
    return replace(background, rows=background.rows[kept], people=background.people[kept])


def _obstacle(choice: MethodChoice, dataset: Dataset, solver: str) -> str | None:
    if dataset.preparation.kind != "faces" or not choice.definition.fit_against_background:
        return "is for the method pcanet, on faces"
    if choice.n_components == "auto" or solver not in ("auto", "exact"):
        return "needs the exact solver, and does not go with choosing ℓ by cross-validation"
    if len(dataset) > MOST_OWN_PHOTOS:
        return f"is for up to {MOST_OWN_PHOTOS:,} training photos, and these are {len(dataset):,}"
    return None


@lru_cache(maxsize=2)  # cross-validation trains several times, and finding faces is slow
def _bundled(preparation: Preparation) -> tuple[np.ndarray, np.ndarray]:
    with held_warnings():  # the user can do nothing about these photos
        faces = load_prepared("orl", preparation)
        faces = faces.subset(np.isin(np.arange(len(faces)) % 10, ORL_PHOTOS)).usable(False)
    return faces.images, coded(faces.labels)[1]


def _opened(given: Dataset | Data, preparation: Preparation) -> tuple[np.ndarray, np.ndarray]:
    faces = given if isinstance(given, Dataset) else load_prepared(given, preparation)
    faces = faces.prepared(preparation)
    faces = faces.subset(random_rows(len(faces), MOST_BACKGROUND_PHOTOS)).usable(False)
    people = coded(faces.labels)[1]
    if not people.any():  # a plain folder of strangers says nothing of who is who
        people = np.arange(len(faces))
    if (count := people.max() + 1) < FEWEST_BACKGROUND_PEOPLE:
        raise FacerecError(
            f"{faces.name}: has {count} people, and a background needs {FEWEST_BACKGROUND_PEOPLE}"
        )
    return faces.images, people

"""Models that train in seconds on the bundled sets, and test images to try on them."""

from pathlib import Path
from typing import Any

import numpy as np
import platformdirs
from PIL import Image

from facerec import __version__
from facerec.data.dataset import Dataset
from facerec.data.loading import load_dataset, load_prepared
from facerec.imaging.preparation import DEFAULT_FINDERS, FACE_SIZE, Preparation
from facerec.recognition.methods.method import MethodChoice
from facerec.recognition.model import Model
from facerec.recognition.model_file import kept_model

STRANGERS = [f"s{person}" for person in range(33, 41)]  # left out, so that "unknown" can be seen
SAMPLED_PEOPLE = [f"s{person}" for person in range(1, 17)] + STRANGERS
SAMPLED_PHOTO = 5  # of a person's ten, counted from 0: the first one in orl:test


def _digits() -> tuple[MethodChoice, Dataset]:
    return MethodChoice(n_components=50, deskew=True), load_dataset("handwriting")


def _faces() -> tuple[MethodChoice, Dataset]:
    """Learns nine photos of each person. The one that is left out is their sample."""
    photos = load_prepared("orl", Preparation("faces", FACE_SIZE, finder=DEFAULT_FINDERS["faces"]))
    is_sample = np.arange(len(photos)) % 10 == SAMPLED_PHOTO
    return MethodChoice("fisher"), photos.subset(~is_sample & ~np.isin(photos.labels, STRANGERS))


DEMO = {"digits": _digits, "faces": _faces}


def demo_model(name: str) -> Model:
    """Trained at the first start, and read from the user's cache folder at every later one."""

    def trained() -> Model:
        from facerec.recognition.training.fitting import train  # which loads scikit-learn

        return train(*DEMO[name]())

    return kept_model(cache_folder() / f"demo-{name}-{__version__}.model", trained)


def cache_folder() -> Path:
    return platformdirs.user_cache_path("facerec")


def samples_for(preparation: Preparation) -> list[dict[str, Any]]:
    """The first test image of some labels of ORL or MNIST, where the model can read the like."""
    if preparation.crop or not (preparation.kind == "faces" or preparation.handwriting):
        return []
    if preparation.kind == "faces":
        dataset, labels = load_dataset("orl:test"), SAMPLED_PEOPLE
    else:
        dataset, labels = load_dataset("mnist:test"), list("0123456789")
    chosen = dataset.subset([int(np.argmax(dataset.labels == label)) for label in labels])
    return [
        {"label": label, "image": Image.fromarray(pixels)}
        for label, pixels in zip(labels, chosen.images, strict=True)
    ]

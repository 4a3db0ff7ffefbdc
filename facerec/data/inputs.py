"""What a recogniser is given, in any form, as a Dataset with its labels."""

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from facerec.data.collection import Collection
from facerec.data.dataset import Dataset
from facerec.data.in_memory import Images, source_of
from facerec.data.labels import check_label_count, labels_of
from facerec.errors import FacerecError, warn
from facerec.imaging.preparation import Preparation
from facerec.levels import Levels

Input = Dataset | Images | Iterable[Dataset]


def as_dataset(
    images: Input,
    own: Preparation,
    labels: ArrayLike | None = None,
    levels: Levels | None = None,
) -> Dataset:
    """The images under `own`, the preparation of a model. One label may stand for them all."""
    if isinstance(images, Dataset):
        # A model that was given cropped arrays knows of no crop, and the Dataset does.
        is_cut = images.preparation.size == own.size and images.preparation.cuts
        return images if is_cut and not own.cuts else images.prepared(own)
    source = source_of(without_datasets(images), own.size, for_model=True)
    own = own.for_pixels_of(source.size)
    names = labels_of("" if labels is None else labels)
    names = np.full(len(source), names) if names.ndim == 0 else names
    check_label_count(len(source), names)
    return Dataset("images", Collection(source, names, levels=levels), np.arange(len(source)), own)


def without_datasets(images: Any) -> Images:
    """A list or a generator, with each Dataset in it replaced by its images."""

    def each() -> Iterator[Any]:
        for item in images:
            if not isinstance(item, Dataset):
                yield item
            elif item.preparation.cuts:
                yield from item.images
            else:
                yield from map(np.asarray, item.originals())

    is_series = isinstance(images, list | tuple | Iterator) and not hasattr(images, "read")
    return each() if is_series else images


def true_labels(images: Input, labels: ArrayLike | None = None) -> np.ndarray:
    """The labels that were given, or a Dataset's own. None may be empty."""
    given = None if labels is None else labels_of(labels)
    if isinstance(images, Dataset):
        if given is not None and not np.array_equal(given, images.labels):
            raise FacerecError("a Dataset brings its own labels; give no others with it")
        if (images.labels == "").any():
            raise FacerecError(
                f"{images.name}: has images with no label; if they come label by label, "
                "give --per-label N"
            )
        return images.labels
    if given is None:
        raise FacerecError("images that are not in a Dataset need their labels")
    if (given == "").any():
        raise FacerecError("a label is empty")
    return given


def check_dataset(*given: object) -> None:
    for each in given:
        if not isinstance(each, Dataset):
            raise FacerecError(f"got {type(each).__name__}; give a Dataset, as from load_dataset")


def warn_of_groups(dataset: Dataset) -> None:
    """Where only one face of a photo is used, say which."""
    if dataset.preparation.detect:
        for file, sighting in zip(dataset.files, dataset.sightings(), strict=True):
            if len(views := sighting.views) > 1:
                warn(f"{file}: shows {len(views)} faces; the one in the box {views[0].box} is used")

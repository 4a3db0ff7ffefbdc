"""Changing who a saved model knows. The file is locked, so that two changes at once both last."""

import re
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from facerec.data.dataset import Dataset
from facerec.data.inputs import as_dataset, true_labels
from facerec.data.labels import distinct
from facerec.data.loading import half_of, image_files, load_prepared, only_image_files
from facerec.errors import FacerecError, some
from facerec.imaging.preparation import Preparation
from facerec.recognition.model import Model
from facerec.recognition.model_file import change_model
from facerec.recognition.training.enrollment import enrolled, without
from facerec.recognition.training.main_faces import with_face_number

CAMERA_NAME = re.compile(r"(img|image|dsc[fn]?|pxl|photo|screenshot)?[0-9 _-]*", re.I)


def enroll(
    path: Path,
    inputs: Sequence[str],
    label: str | None,
    selection: dict[str, Any],
    face: int | None = None,
) -> dict[str, Any]:
    def with_images(model: Model) -> Model:
        dataset = _opened(inputs, label, model.preparation, selection)
        if label is None and not selection.get("label_regex"):
            _check_named(dataset, Path(inputs[0]), model.labels)
        true_labels(dataset)
        return enrolled(model, dataset if face is None else with_face_number(dataset, face))

    return change(path, with_images)


def forget(path: Path, labels: Sequence[str]) -> dict[str, Any]:
    return change(path, lambda model: without(model, labels))


def change(path: Path, changed: Callable[[Model], Model]) -> dict[str, Any]:
    """Replace the saved model, and say what is different."""
    before, after = change_model(path, changed)
    count = len(after.gallery.codes)
    return {
        "model": str(path),
        "change": count - len(before.gallery.codes),
        "n": count,
        "labels": after.labels,
        "new_labels": [label for label in after.labels if label not in before.labels],
        "refitted": after.components is not before.components,
    }


def _check_named(dataset: Dataset, folder: Path, known: list[str]) -> None:
    """One person's folder of 1.jpg or IMG_0001.jpg would be read as people of those names."""
    is_flat = dataset.is_from_files and Path(dataset.files[0]).parent == folder
    nameless = [label for label in distinct(dataset.labels) if CAMERA_NAME.fullmatch(label)]
    if is_flat and nameless and not any(map(CAMERA_NAME.fullmatch, known)):
        raise FacerecError(
            f"{folder}: the file names would give the labels {some(nameless)}; give --label NAME "
            "if all show one person, or else --label-regex"
        )


def _opened(
    inputs: Sequence[str], label: str | None, preparation: Preparation, selection: dict[str, Any]
) -> Dataset:
    skip_bad = selection.get("skip_bad", False)
    if label is None:
        if len(inputs) > 1 or (Path(inputs[0]).is_file() and image_files(inputs[0])):
            raise FacerecError("give one DATA with its own labels, or images and --label NAME")
        data = half_of(inputs[0], "train", selection)
        dataset = load_prepared(data, preparation, **selection | {"skip_bad": False})
        return dataset.usable(skip_bad)
    if not label.strip():
        raise FacerecError("the label is empty")
    dataset = as_dataset(only_image_files(inputs), preparation, label, selection.get("levels"))
    dataset.name = some(inputs)
    return dataset.usable(skip_bad)

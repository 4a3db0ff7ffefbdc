"""Accuracy against ℓ on the user's data."""

from typing import Any

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.inputs import true_labels
from facerec.data.loading import load_dataset, load_prepared
from facerec.errors import FacerecError, warn
from facerec.recognition.evaluation import majority_baseline
from facerec.recognition.training.design_matrix import DesignMatrix, pixels
from facerec.report.result import Result
from facerec.subspace.neighbors.sweep import accuracy_of_scores

DEFAULT_MAX_COMPONENTS = 200


def open_split(
    data: str, test: str | None, preparation: dict[str, Any], selection: dict[str, Any]
) -> tuple[Dataset, Dataset]:
    """DATA's own training and test sets, or DATA and the test images under DATA's preparation."""
    dataset = load_dataset(data, **preparation, **selection)
    if test is None:
        return dataset.split()
    # --min-images counts training images; the test set keeps the same labels.
    least = 1 if selection.get("min_images") else None
    of_test: dict[str, Any] = selection | {"min_images": least, "skip_bad": False}
    held_out = load_prepared(test, dataset.preparation, **of_test)
    # A sweep needs every image's scores, so test photos with no face are left out too.
    if (skip_bad := selection.get("skip_bad", False)) or dataset.preparation.detect:
        held_out = held_out.usable(skip_bad)
    if least:
        held_out = held_out.subset(np.isin(held_out.labels, dataset.labels))
        if not len(held_out):
            raise FacerecError(f"{test}: has no label that --min-images leaves in {data}")
    return dataset, held_out


def sweep(
    train: Dataset, test: Dataset, max_components: int | None, *, draw: bool = False
) -> Result:
    """By default ℓ stops at the rank. A `max_components` above the rank is an error."""
    if len(train) < 2:
        raise FacerecError(f"{train.name}: has one image, and PCA needs at least two")
    test = test.prepared(train.preparation)
    if strangers := int(np.isin(true_labels(test), true_labels(train), invert=True).sum()):
        warn(f"{test.name}: {strangers} images have a label that {train.name} lacks")
    matrix = DesignMatrix(train, pixels)
    if max_components is None:
        pca = matrix.fit(min(DEFAULT_MAX_COMPONENTS, len(train) - 1), up_to=True)
    else:
        pca = matrix.fit(max_components)
    if not pca.n_components_:
        raise FacerecError(f"{train.name}: all the images are the same")
    gallery, queries = matrix.scores(pca), DesignMatrix(test, pixels).scores(pca)
    accuracy = accuracy_of_scores(gallery, train.labels, queries, test.labels)
    counts, best = np.arange(1, len(accuracy) + 1), int(accuracy.argmax())
    baseline = majority_baseline(train.labels, test.labels)

    question = f"How many components does {test.name} need, given {train.name}?"
    result = Result("sweep", "Accuracy against ℓ", question)
    result.settings = {"train": train.name, "test": test.name, "max_components": len(counts)}
    result.numbers = {"components": counts, "accuracy": accuracy, "majority_baseline": baseline}
    result.headline = (
        f"The highest accuracy is {accuracy[best]:.2%}, at {best + 1} components; the majority "
        f"baseline is {baseline:.2%}. That peak was picked on the test images, so it is optimistic."
    )
    result.add_text(result.headline)
    if draw:
        from facerec.report.sections import add_accuracy_curve

        add_accuracy_curve(result, accuracy, {"majority class": baseline})
    return result

"""The tasks that recognise a face: by its pixels, and by its first ℓ scores."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from facerec import figures
from facerec.course.material import Material, random_rows
from facerec.course.task import (
    Arguments,
    SingleAnswerTask,
    close,
)
from facerec.course.tasks.encoding import own_mean_hint, scaling_hint
from facerec.figures.canvas import blank
from facerec.report.result import Result
from facerec.subspace.blocks import project
from facerec.subspace.neighbors.search import nearest
from facerec.subspace.neighbors.sweep import accuracy_of_scores
from facerec.subspace.pca.estimator import PCA
from facerec.translation import tr, translatable

COUNTS = (1, 2, 5, 10, 20, 50, 100)


class NearestNeighborTask(SingleAnswerTask):
    name, parameters = "nearest_neighbor", "train, labels, test"
    builds_on = ("design_matrix",)
    title = translatable("The nearest neighbour")
    contract = translatable(
        "The array train has the shape (N, D), and labels holds a whole number for each of its "
        "rows. For each row of test, of shape (M, D), find the row of train at the smallest "
        "Euclidean distance. Return the labels of those rows, as an array of shape (M,). The rows "
        "may be floats, or raw pixels of the type uint8."
    )
    question = translatable(
        "Classify X_test by its pixels, without PCA. What is the accuracy, which is the share of "
        "test images that get the right label?"
    )
    model_answer = """\
train = train.astype(float)  # uint8: 3 - 5 = 254
return np.array([labels[np.argmin(((train - row) ** 2).sum(axis=1))] for row in test])"""

    def answer(self, key: Result, material: Material) -> None:
        found = self.reference(material.X_train, material.train_labels, material.X_test)
        key.numbers = {"accuracy": np.mean(found == material.test_labels)}
        key.headline = tr("On the pixels, the accuracy is {accuracy:.1%}.", **key.numbers)

    def trials(self, rng: np.random.Generator) -> list[Arguments]:
        labels = 100 + rng.permutation(30)
        train, test = rng.integers(0, 256, (2, 30, 12), np.uint8)
        # A tie has two right answers, so rows that come close to one are left out.
        distances = nearest(train, test, 2)[0]
        test = test[distances[:, 1] > 1.001 * distances[:, 0]][:25]
        return [(train / 7 - 9, labels, test / 7 - 9), (train, labels, test)]

    def reference(self, *arguments: Any) -> np.ndarray:
        train, labels, test = arguments
        return labels[nearest(train, test)[1][:, 0]]

    def mistakes(self) -> Mapping[str, Callable[..., Any]]:
        def by(distance: Callable[[np.ndarray], np.ndarray]) -> Callable[..., np.ndarray]:
            return lambda train, labels, test: labels[
                distance(test[:, np.newaxis].astype(float) - train).sum(axis=2).argmin(axis=1)
            ]

        return {
            tr("These are the numbers of the nearest rows. Return their labels."): (
                lambda train, labels, test: self.reference(train, np.arange(len(train)), test)
            ),
            tr("These are the farthest rows. Take the smallest distance."): by(lambda d: -(d**2)),
            tr("The differences are added up without squaring, which is not Euclidean."): by(abs),
        }

    def hint(self, trials: Sequence[Arguments], answers: Sequence[Any]) -> str:
        # The two trials hold the same points. Overflow can strike in a difference, a square or a
        # product, but it always shows as a right answer for floats and a wrong one for uint8.
        for_floats, for_bytes = (close(answer, self.reference(*trials[0])) for answer in answers)
        if for_floats and not for_bytes:
            return tr(
                "The distances overflow for uint8 pixels, in which 3 − 5 is 254. Convert the rows "
                "to floats first."
            )
        return super().hint(trials, answers)


class Accuracy(SingleAnswerTask):
    name = "accuracy_by_components"
    parameters = "X_train, y_train, X_test, y_test, mean, components"
    builds_on = ("design_matrix", "pca", "encode", "decode", "nearest_neighbor")
    title = translatable("Accuracy against ℓ")
    contract = translatable(
        "X_train and X_test are design matrices with the labels y_train and y_test. The arrays "
        "mean and components come from X_train, and components has L rows. For each l from 1 to "
        "L, classify the test rows by the nearest neighbour on their first l scores. Return the "
        "accuracies, each between 0 and 1, as an array of shape (L,)."
    )
    question = translatable(
        "Plot the accuracy for ℓ from 1 to 100. What is it at ℓ = 1, 2, 5, 10, 20, 50 and 100? "
        "At which ℓ does it first come within two percentage points of the accuracy on the "
        "pixels?"
    )
    model_answer = """\
train, test = encode(X_train, mean, components), encode(X_test, mean, components)
counts = range(1, len(components) + 1)
found = [nearest_neighbor(train[:, :l], y_train, test[:, :l]) for l in counts]
return np.mean(np.array(found) == y_test, axis=1)"""

    def answer(self, key: Result, material: Material) -> None:
        data = material.X_train, material.train_labels, material.X_test, material.test_labels
        every = self.reference(*data, material.pca.mean_, material.pca.components_)
        accuracy, on_pixels = every[: COUNTS[-1]], every[-1]  # all components keep the neighbours
        enough = int(np.argmax(every >= on_pixels - 0.02 - 1e-9)) + 1
        key.numbers = {"accuracy": accuracy, "enough_components": enough}
        key.headline = tr(
            "The accuracy first comes within two percentage points of that on the pixels at "
            "ℓ = {enough}.",
            enough=enough,
        )
        key.add_table(
            "accuracy",
            tr("The accuracy on the test images."),
            {"ℓ": COUNTS, translatable("accuracy"): accuracy[np.array(COUNTS) - 1]},
            ".1%",
        )
        key.add_figure(
            "accuracy",
            lambda: figures.curves(
                np.arange(len(accuracy)) + 1,
                {tr("nearest neighbour on ℓ scores"): accuracy},
                levels={tr("raw pixels"): on_pixels},
                ylabel=tr("accuracy"),
                percent=True,
                ax=blank(),
            ),
            tr("The accuracy on the test images."),
            tr("A curve that rises steeply and then levels off."),
        )

    def trials(self, rng: np.random.Generator) -> list[Arguments]:
        trials: list[Arguments] = []
        for count in (4, 6):
            X_train, labels = random_rows(rng, 60, 8), 1 + np.arange(60) % 20
            # The test rows are shifted, so that their own mean is not the training mean.
            X_test = X_train[:50] + rng.normal(0, 6, (50, 8)) + rng.choice([-7, 7], 8)
            pca = PCA(count).fit(X_train)
            trials.append((X_train, labels, X_test, labels[:50], pca.mean_, pca.components_))
        return trials

    def reference(self, *arguments: Any) -> np.ndarray:
        X_train, y_train, X_test, y_test, mean, components = arguments
        train, test = project(X_train, mean, components), project(X_test, mean, components)
        return accuracy_of_scores(train, y_train, test, y_test)

    def mistakes(self) -> Mapping[str, Callable[..., Any]]:
        right = self.reference

        def own_mean(X: np.ndarray, y: np.ndarray, X_test: np.ndarray, *rest: Any) -> np.ndarray:
            return right(X, y, X_test - X_test.mean(axis=0) + X.mean(axis=0), *rest)

        def scaled(power: float) -> Callable[..., np.ndarray]:
            def accuracy(X: np.ndarray, *rest: Any) -> np.ndarray:
                *between, W = rest
                return right(X, *between, W / np.var(W @ X.T, axis=1, keepdims=True) ** power)

            return accuracy

        return {
            own_mean_hint(): own_mean,
            scaling_hint(): scaled(1),
            tr(
                "The scores are scaled by their standard deviation. Leave them as they are."
            ): scaled(0.5),
            tr("These are percentages. Return shares between 0 and 1."): lambda *a: 100 * right(*a),
            tr("These are error rates, and not accuracies."): lambda *a: 1 - right(*a),
        }

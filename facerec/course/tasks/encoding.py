"""The tasks that turn rows into scores and back, which also removes noise."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from facerec import figures
from facerec.course.material import Material, random_rows
from facerec.course.task import (
    TOLERANCE,
    Arguments,
    SingleAnswerTask,
    as_array,
    close,
)
from facerec.figures.canvas import blank
from facerec.report.result import Result
from facerec.subspace.blocks import project
from facerec.subspace.pca.estimator import PCA
from facerec.translation import tr, translatable

DECODING_COUNTS = (5, 20, 100)
DENOISING_COUNTS = (5, 20, 50, 100, 199)


class Encode(SingleAnswerTask):
    name, parameters = "encode", "X, mean, components"
    builds_on = ("design_matrix",)
    title = translatable("Encoding")
    contract = translatable(
        "X has the shape (N, D). The arrays mean and components are as pca returns them, and may "
        "come from other rows than those of X. Return the scores Z, of shape (N, l)."
    )
    question = translatable("What are the first three scores of the first row of X_test?")
    model_answer = "return (X - mean) @ components.T"

    def explain(self, handout: Result, material: Material) -> None:
        handout.add_text(
            tr(
                "The scores of an image are its coordinates along the first ℓ components, which "
                "are the rows of the matrix W."
            )
        )
        handout.add_formula(r"Z = (X - \mu)\, W^{\top}", tr("Z is X minus mu, times W transposed."))

    def answer(self, key: Result, material: Material) -> None:
        first, second, third = scores = material.pca.transform(material.X_test[:1])[0, :3]
        key.numbers = {"scores": scores}
        key.headline = tr(
            "The scores are {first:.1f}, {second:.1f} and {third:.1f}. Each may have the other "
            "sign.",
            first=first,
            second=second,
            third=third,
        )

    def trials(self, rng: np.random.Generator) -> list[Arguments]:
        fits = (PCA(count).fit(random_rows(rng, 30, 8)) for count in (3, 5))
        return [(random_rows(rng, 12, 8), pca.mean_, pca.components_) for pca in fits]

    def reference(self, *arguments: Any) -> np.ndarray:
        return project(*arguments)

    def mistakes(self) -> Mapping[str, Callable[..., Any]]:
        return {
            tr("The data is not centred. Subtract the mean before projecting."): (
                lambda X, mean, W: X @ W.T
            ),
            own_mean_hint(): lambda X, mean, W: project(X, X.mean(axis=0), W),
        }

    def hint(self, trials: Sequence[Arguments], answers: Sequence[Any]) -> str:
        hint = super().hint(trials, answers)
        right, found = self.reference(*trials[0]), as_array(answers[0])
        if hint and found is not None and found.shape == right.shape:
            # Any factor for each column, since a variance can be estimated in several ways.
            factors = (found * right).sum(axis=0) / (right * right).sum(axis=0)
            if close(found, right * factors) and factors.min() > 0 and np.ptp(factors) > TOLERANCE:
                return scaling_hint()
        return hint


def own_mean_hint() -> str:
    return tr("The test set is centred on its own mean. Subtract the mean of the training set.")


def scaling_hint() -> str:
    return tr("The scores are scaled by their variance or its root. Leave them as they are.")


class Decode(SingleAnswerTask):
    name, parameters = "decode", "Z, mean, components"
    # It does not build on encode, since a right encode with turned components would do this task.
    title = translatable("Decoding")
    contract = translatable(
        "Z holds scores, and has the shape (N, l). Return the rows that they stand for, as an "
        "array of shape (N, D)."
    )
    question = translatable(
        "Encode and decode X_test with ℓ = 5, 20 and 100, and draw the first image each time. What "
        "is the reconstruction error, measured as the mean squared difference over all pixels of "
        "all test images?"
    )
    model_answer = "return Z @ components + mean"

    def explain(self, handout: Result, material: Material) -> None:
        handout.add_text(tr("An image is rebuilt as the mean plus a weighted sum of components."))
        handout.add_formula(r"\hat{X} = Z\, W + \mu", tr("X hat is Z times W, plus mu."))

    def answer(self, key: Result, material: Material) -> None:
        rebuilt = [material.rebuilt(material.X_test, count) for count in DECODING_COUNTS]
        errors = [np.mean((rows - material.X_test) ** 2) for rows in rebuilt]
        key.numbers = {"components": DECODING_COUNTS, "errors": errors}
        key.headline = tr(
            "The reconstruction errors are {first:.1f}, {second:.1f} and {third:.1f}.",
            first=errors[0],
            second=errors[1],
            third=errors[2],
        )
        images = material.as_images(np.array([rows[0] for rows in (*rebuilt, material.X_test)]))
        captions = [*(f"ℓ = {count}" for count in DECODING_COUNTS), tr("original")]
        key.add_figure(
            "rebuilt",
            lambda: figures.image_grid(images, captions, white=255, ax=blank()),
            tr("The first test image, rebuilt from more and more components."),
            tr("Four faces, each sharper than the one before."),
        )

    def trials(self, rng: np.random.Generator) -> list[Arguments]:
        fits = (PCA(count).fit(random_rows(rng, 30, 8)) for count in (3, 5))
        return [
            (pca.transform(random_rows(rng, 12, 8)), pca.mean_, pca.components_) for pca in fits
        ]

    def reference(self, *arguments: Any) -> np.ndarray:
        Z, mean, components = arguments
        return project(Z, np.zeros(len(components)), components.T) + mean

    def mistakes(self) -> Mapping[str, Callable[..., Any]]:
        return {
            missing_mean_hint(): lambda Z, mean, W: Z @ W,
            tr("The mean is subtracted. Decoding adds it."): lambda Z, mean, W: Z @ W - mean,
        }


def missing_mean_hint() -> str:
    return tr("The mean is not added back after multiplying the scores by the components.")


class Denoise(SingleAnswerTask):
    name, parameters = "denoise", "X_noisy, mean, components, l"
    builds_on = ("design_matrix", "pca", "encode", "decode")
    title = translatable("Denoising")
    contract = translatable(
        "X_noisy has the shape (N, D). The arrays mean and components come from clean training "
        "images, and components has at least l rows. Return the rows rebuilt from the first l "
        "components only, as an array of shape (N, D). Do not round or clip them."
    )
    question = translatable(
        "Denoise X_noisy with ℓ = 5, 20, 50, 100 and 199. Measure the mean squared difference from "
        "the clean X_test, before and after. Which ℓ is best, and why does the method work?"
    )
    model_answer = "return decode(encode(X_noisy, mean, components[:l]), mean, components[:l])"

    def answer(self, key: Result, material: Material) -> None:
        clean, noisy = material.X_test, material.X_noisy
        errors = [
            np.mean((material.rebuilt(noisy, count) - clean) ** 2) for count in DENOISING_COUNTS
        ]
        before, best = np.mean((noisy - clean) ** 2), DENOISING_COUNTS[np.argmin(errors)]
        key.numbers = {"before": before, "components": DENOISING_COUNTS, "errors": errors}
        key.headline = tr(
            "The error falls from {before:,.1f} to {after:.1f}, at ℓ = {best}. The noise is spread "
            "evenly over all D directions, so ℓ components keep only the share ℓ/D of it, while "
            "they keep most of a face.",
            before=before,
            after=min(errors),
            best=best,
        )
        columns = {"ℓ": DENOISING_COUNTS, translatable("mean squared error"): errors}
        key.add_table("errors", tr("The error after denoising."), columns, ".1f")

    def trials(self, rng: np.random.Generator) -> list[Arguments]:
        pca = PCA(6).fit(random_rows(rng, 30, 8))
        return [(random_rows(rng, 12, 8), pca.mean_, pca.components_, count) for count in (2, 4)]

    def reference(self, *arguments: Any) -> np.ndarray:
        X, mean, components, count = arguments
        kept = components[:count]
        return Decode().reference(project(X, mean, kept), mean, kept)

    def mistakes(self) -> Mapping[str, Callable[..., Any]]:
        right = self.reference
        return {
            missing_mean_hint(): lambda X, mean, *rest: right(X, mean, *rest) - mean,
            tr("The mean is neither subtracted nor added back."): (
                lambda X, mean, *rest: right(X, 0 * mean, *rest)
            ),
            tr("The data is not centred. Subtract the mean before projecting."): (
                lambda X, mean, *rest: right(X + mean, mean, *rest)
            ),
            own_mean_hint(): lambda X, mean, *rest: right(X - X.mean(axis=0) + mean, mean, *rest),
            tr("The noisy rows' own mean is used in place of the mean that is given."): (
                lambda X, mean, *rest: right(X, X.mean(axis=0), *rest)
            ),
            tr("All the components are used. Keep only the first l."): (
                lambda X, mean, W, count: right(X, mean, W, len(W))
            ),
        }

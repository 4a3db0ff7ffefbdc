"""The tasks that lead from images to their principal components, and to a choice of ℓ."""

from collections.abc import Callable, Mapping, Sequence
from typing import Any

import numpy as np

from facerec import figures
from facerec.course.material import Material, random_rows
from facerec.course.task import (
    TOLERANCE,
    Arguments,
    SingleAnswerTask,
    Task,
    close,
    named_parts,
)
from facerec.figures.canvas import blank
from facerec.report.result import Result
from facerec.subspace.pca.estimator import PCA
from facerec.subspace.pca.rank import count_for_fraction
from facerec.translation import tr, translatable

SHOWN = 6
SHARES = (0.8, 0.95)


class DesignMatrixTask(SingleAnswerTask):
    name, parameters = "design_matrix", "images"
    title = translatable("The design matrix")
    contract = translatable(
        "The array images has the shape (N, height, width). Return an array of floats of shape "
        "(N, D), where D is height times width. Each row holds one image, read line by line from "
        "the top, with its grey levels unchanged."
    )
    question = translatable(
        "Make the design matrices X_train, X_test and X_noisy from the three sets of images. What "
        "are N and D for X_train, and how many components can it have at most?"
    )
    model_answer = "return images.reshape(len(images), -1).astype(float)"

    def answer(self, key: Result, material: Material) -> None:
        count, width = material.X_train.shape
        key.numbers = {"N": count, "D": width, "rank": material.pca.n_components_}
        key.headline = tr(
            "N is {N} and D is {D:,}. The centred rows add up to zero, so there are at most "
            "N − 1 = {rank} components.",
            **key.numbers,
        )

    def trials(self, rng: np.random.Generator) -> list[Arguments]:
        return [(rng.integers(0, 256, shape, np.uint8),) for shape in ((5, 4, 3), (2, 6, 7))]

    def reference(self, *arguments: Any) -> np.ndarray:
        (images,) = arguments
        return images.reshape(len(images), -1)

    def mistakes(self) -> Mapping[str, Callable[..., Any]]:
        right = self.reference
        return {
            tr("The images are in the columns. Each belongs in a row."): lambda x: right(x).T,
            tr("Each image is read column by column, and not line by line."): (
                lambda x: right(x.transpose(0, 2, 1))
            ),
            tr("The grey levels are divided by 255. Keep them as they are."): (
                lambda x: right(x) / 255
            ),
        }


class PrincipalComponents(Task):
    name, parameters = "pca", "X, l"
    builds_on = ("design_matrix", "encode", "decode")
    title = translatable("Principal component analysis")
    contract = translatable(
        "X is a design matrix of floats, of shape (N, D). Return three arrays: the mean of its "
        "rows, of shape (D,); the first l principal components, of shape (l, D), one in each row "
        "and each of length 1; and their variances, of shape (l,), the largest first. You may "
        "divide by N or by N − 1."
    )
    question = translatable(
        "Apply it to X_train, and use this mean and these components in all later tasks. Draw the "
        "mean and the first six components as images, which are called eigenfaces. What are the "
        "three largest variances?"
    )
    model_answer = """\
mean = X.mean(axis=0)
_, singular_values, components = np.linalg.svd(X - mean, full_matrices=False)
return mean, components[:l], singular_values[:l] ** 2 / (len(X) - 1)"""

    def explain(self, handout: Result, material: Material) -> None:
        handout.add_text(
            tr(
                "Subtract the mean μ from each row of X, and form the covariance matrix S. The "
                "principal components w are the eigenvectors of S, and the variance along each is "
                "its eigenvalue λ. Use np.linalg.eigh on S, or np.linalg.svd on the centred rows, "
                "which is faster here."
            )
        )
        handout.add_formula(
            r"S = \dfrac{1}{N - 1} (X - \mu)^{\top} (X - \mu) \qquad S w = \lambda w",
            tr("S is the covariance matrix of X, and S w is lambda w."),
        )

    def answer(self, key: Result, material: Material) -> None:
        pca, as_images = material.pca, material.as_images
        key.numbers = {"variances": pca.explained_variance_[:3]}
        first, second, third = pca.explained_variance_[:3]
        key.headline = tr(
            "With the divisor N − 1, the largest variances are {first:,.0f}, {second:,.0f} and "
            "{third:,.0f}.",
            first=first,
            second=second,
            third=third,
        )
        components, mean = as_images(pca.components_[:SHOWN]), as_images(pca.mean_)[0]
        key.add_figure(
            "eigenfaces",
            lambda: figures.eigenimages(components, mean=mean, ax=blank()),
            tr("The mean and the first eigenfaces. The negative of an eigenface is right too."),
            tr("A blurred face, and six faces in patterns of light and dark."),
        )

    def trials(self, rng: np.random.Generator) -> list[Arguments]:
        # The second and third variances are equal. The covariance is exactly diagonal, because
        # np.linalg.eig may turn a tie that rounding has blurred into complex vectors.
        steps = np.diag(rng.permutation([9.0, 5, 5, 2]))
        tied = np.vstack([steps, -steps]) + rng.integers(10, 99, 4)
        return [(random_rows(rng, 40, 7), 3), (random_rows(rng, 9, 14), 5), (tied, 2), (tied, 3)]

    def hint(self, trials: Sequence[Arguments], answers: Sequence[Any]) -> str:
        hints = (_hint(X, count, found) for (X, count), found in zip(trials, answers, strict=True))
        return next(filter(None, hints), "")


def _hint(X: np.ndarray, count: int, answer: Any) -> str:
    width = X.shape[1]
    parts = named_parts(
        answer, {"mean": (width,), "components": (count, width), "variances": (count,)}
    )
    if isinstance(parts, str):
        return parts
    mean, components, variances = parts
    pca = PCA().fit(X)
    return (
        _components_hint(X, pca, components)
        or _variances_hint(len(X), pca.explained_variance_, variances)
        or ("" if close(mean, pca.mean_) else tr("The mean is not the mean of the rows of X."))
    )


def _components_hint(X: np.ndarray, pca: PCA, components: np.ndarray) -> str:
    count, lengths = len(components), np.linalg.norm(components, axis=1)
    unit = components / np.maximum(lengths, 1e-300)[:, np.newaxis]
    variances, centred = pca.explained_variance_, X - pca.mean_

    def are_axes_of(rows: np.ndarray, ranks: Any = slice(count)) -> bool:
        """The test S w = λ w holds for either sign, and for any basis of a tied eigenspace."""
        scatter = rows.T @ rows
        values = np.linalg.eigvalsh(scatter)[::-1]
        return close(unit @ scatter, values[ranks, np.newaxis] * unit, TOLERANCE * values[0])

    if np.linalg.matrix_rank(unit, 0.01) < count:
        return tr("The components are not the leading eigenvectors of the covariance matrix.")
    if are_axes_of(centred):
        if close(lengths, np.ones(count)):
            return ""
        return tr("The components have the right directions, but their length is not 1.")
    if are_axes_of(X):
        return tr("The data is not centred. Subtract the mean before the decomposition.")
    ascending = np.arange(X.shape[1])[::-1]
    if are_axes_of(centred, ascending[:count]) or are_axes_of(centred, ascending[-count:]):
        return tr(
            "The eigenvalues are in ascending order, as np.linalg.eigh returns them. Put the "
            "largest first, and reorder the eigenvectors with them."
        )
    if are_axes_of(centred / X.std(axis=0)) or are_axes_of(centred / X.var(axis=0)):
        return tr("The columns are scaled by their spread. Subtract the mean, and do not divide.")
    # Whatever the eigenvectors' order and signs, a row of their matrix holds the same sizes.
    rows = np.sort(np.abs(pca.components_.T))
    if all(any(close(np.sort(np.abs(found)), row) for row in rows) for found in components):
        return tr(
            "These are rows of the eigenvector matrix, but the eigenvectors are its columns. "
            "Transpose it first."
        )
    found = np.var(centred @ unit.T, axis=0, ddof=1)
    if are_axes_of(centred, np.abs(found[:, np.newaxis] - variances).argmin(axis=1)):
        return tr("The eigenvectors are not sorted by their eigenvalues, with the largest first.")
    return tr("The components are not the leading eigenvectors of the covariance matrix.")


def _variances_hint(rows: int, spectrum: np.ndarray, variances: np.ndarray) -> str:
    right = spectrum[: len(variances)]
    squares = (rows - 1) * right  # of the singular values
    divided = [squares / (rows - 1), squares / rows]
    roots = [np.sqrt(squares) / divisor for divisor in (1, rows - 1, rows)]
    either = np.array([[1], [(rows - 1) / rows]])
    candidates: dict[str, Any] = {
        "": divided,
        tr("These are singular values and not variances. Square them, and divide by N − 1."): roots,
        tr("These are standard deviations and not variances. Square them."): np.sqrt(divided),
        tr("The variances are not divided by N or by N − 1."): [squares],
        tr("These are shares of the total variance, and not variances."): [
            right / spectrum.sum(),
            right / right.sum(),
        ],
        tr("The variances are in ascending order. Put the largest first."): [
            *either * right[::-1],
            *either * spectrum[::-1][: len(right)],
        ],
    }
    for hint, values in candidates.items():
        if any(close(variances, value) for value in values):
            return hint
    return tr("The components are right, but the variances are not their eigenvalues.")


class VarianceShare(SingleAnswerTask):
    name, parameters = "components_for_share", "variances, share"
    title = translatable("Explained variance")
    contract = translatable(
        "The array variances holds the variances of all components, the largest first, and share "
        "is a number between 0 and 1. Return the smallest l for which the first l variances add "
        "up to at least that share of their total."
    )
    question = translatable(
        "How many components explain 80% of the variance of X_train, and how many explain 95%?"
    )
    model_answer = "return int(np.argmax(np.cumsum(variances) >= share * np.sum(variances))) + 1"

    def answer(self, key: Result, material: Material) -> None:
        counts = [self.reference(material.pca.explained_variance_, share) for share in SHARES]
        key.numbers = {"shares": SHARES, "components": counts}
        key.headline = tr(
            "It takes {fewer} components for 80%, and {more} for 95%.",
            fewer=counts[0],
            more=counts[1],
        )

    def trials(self, rng: np.random.Generator) -> list[Arguments]:
        spectra = np.sort(rng.exponential(10, (4, 30)) ** 2)[:, ::-1]
        exactly_reached = (np.array([8.0, 4, 2, 1, 1]), 0.75)
        return [*zip(spectra, (0.5, 0.8, 0.9, 0.99), strict=True), exactly_reached]

    def reference(self, *arguments: Any) -> int:
        variances, share = arguments
        return count_for_fraction(variances, share * variances.sum())

    def mistakes(self) -> Mapping[str, Callable[..., Any]]:
        right = self.reference
        return {
            tr("The result is one too small. An index counts from 0, and l counts from 1."): (
                lambda variances, share: right(variances, share) - 1
            ),
            tr("A sum that reaches the share exactly is enough. Compare with >=."): (
                lambda variances, share: right(variances, share + 1e-9)
            ),
            tr("The variances are squared once more. Add them up as they are."): (
                lambda variances, share: right(variances**2, share)
            ),
        }

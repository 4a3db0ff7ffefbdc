"""PCA of four points, on paper."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from facerec.course.material import Material, Points
from facerec.course.task import (
    Arguments,
    Task,
    close,
    named_parts,
)
from facerec.report.result import Result
from facerec.subspace.pca.estimator import PCA
from facerec.translation import tr, translatable

ROUNDING = 0.011  # of a result with two decimals
SHAPES = {"points": (4, 2), "mean": (2,), "variances": (2,), "component": (2,), "scores": (4,)}
BODY = """\
points = {points}
mean = {mean}
variances = {variances}
component = {component}
scores = {scores}
return points, mean, variances, component, scores"""


class ByHand(Task):
    name, parameters = "by_hand", ""
    title = translatable("Four points by hand")
    contract = translatable(
        "Work on paper, and then write your results in place of the dots, to two decimals: the "
        "mean, both eigenvalues with the larger first, the first principal component with length "
        "1, and the score of each point on it. Leave the points as they are."
    )
    question = translatable("Which share of the variance does the first component explain?")

    def explain(self, handout: Result, material: Material) -> None:
        handout.add_text(
            tr(
                "Centre the points, and form their covariance matrix S. Its eigenvalues solve "
                "det(S − λI) = 0, where I is the identity matrix. You may divide by N or by N − 1."
            )
        )
        handout.add_text(tr("These are your four points, which are in points.csv too:"))
        handout.add_code(f"points = {material.points.tolist()}")

    def bodies(self, material: Material) -> tuple[str, str]:
        gaps = {name: f"[{', '.join(['...'] * shape[0])}]" for name, shape in SHAPES.items()}
        right = {name: value.round(2).tolist() for name, value in _worked(material.points).items()}
        points = {"points": material.points.tolist()}
        return BODY.format_map(gaps | points), BODY.format_map(right | points)

    def answer(self, key: Result, material: Material) -> None:
        key.numbers = worked = _worked(material.points)
        larger, smaller = worked["variances"]
        key.headline = tr(
            "The first component explains {share:.1%} of the variance. With the divisor N − 1, the "
            "eigenvalues are {larger:.2f} and {smaller:.2f}. With N, they are {larger_by_n:.2f} "
            "and {smaller_by_n:.2f}. The component and the scores may both have the other sign.",
            share=larger / (larger + smaller),
            larger=larger,
            smaller=smaller,
            larger_by_n=0.75 * larger,
            smaller_by_n=0.75 * smaller,
        )

    def trials(self, rng: np.random.Generator) -> list[Arguments]:
        return [()]

    def hint(self, trials: Sequence[Arguments], answers: Sequence[Any]) -> str:
        if "Ellipsis" in str(answers):
            return tr("This task is not done yet.")
        if isinstance(parts := named_parts(answers[0], SHAPES), str):
            return parts
        points, mean, variances, component, scores = parts
        if np.abs(points).max() > 100 or np.linalg.matrix_rank(points - points[0]) < 2:
            return tr("These are not the points of the assignment.")
        right = _worked(points)
        sign = np.sign(component @ right["component"])
        spectra = [right["variances"], 0.75 * right["variances"]]
        # Scores that were worked out with the rounded component carry its rounding.
        carried = ROUNDING * (1 + np.abs(points - right["mean"]).sum(axis=1).max() / 2)
        if not close(mean, right["mean"], ROUNDING):
            return tr("The mean is not the mean of the points.")
        if any(close(variances[::-1], spectrum, ROUNDING) for spectrum in spectra):
            return tr("The variances are in ascending order. Put the largest first.")
        if close(variances, 3 * right["variances"], ROUNDING):
            return tr("The variances are not divided by N or by N − 1.")
        if not any(close(variances, spectrum, ROUNDING) for spectrum in spectra):
            return tr(
                "The mean is right, but the eigenvalues are not. Check the covariance matrix."
            )
        if not close(np.linalg.norm(component), 1, ROUNDING):
            return tr("The component does not have length 1.")
        if not close(component, sign * right["component"], ROUNDING):
            return tr("The component is not the eigenvector of the larger eigenvalue.")
        if close(scores, sign * right["scores"], carried):
            return ""
        if close(scores, points @ component, 2 * carried):
            return tr("The data is not centred. Subtract the mean before projecting.")
        return tr("Only the scores are wrong. Multiply each centred point by the component.")


def points_hint(answer: Any, own_points: Points | None) -> str:
    """For an answer that is right for its points, which may stand in any order."""
    if own_points is None:
        return tr("The key does not say whose work this is, so the points cannot be confirmed.")
    if sorted(np.reshape(answer[0], (4, 2)).tolist()) != sorted(own_points):
        return tr("These are not your four points. Use those in your own points.csv.")
    return ""


def _worked(points: np.ndarray) -> dict[str, np.ndarray]:
    pca = PCA().fit(points)
    return {
        "points": points,
        "mean": pca.mean_,
        "variances": pca.explained_variance_,
        "component": pca.components_[0],
        "scores": pca.transform(points)[:, 0],
    }

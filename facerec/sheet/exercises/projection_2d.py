"""Projection in 2-D: the most variance and the least error are the same line."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from facerec import figures
from facerec.figures.canvas import blank, panels
from facerec.figures.style import BLACK, GREY
from facerec.report.result import Result
from facerec.sheet.common import add_score_histograms, draw_groups, draw_projection, separation
from facerec.sheet.context import Context
from facerec.subspace.pca.estimator import PCA
from facerec.translation import tr, translatable

GROUP_SIZE, CENTRE, COVARIANCE = 60, np.array([1.7, 1.0]), [[0.6, 0.15], [0.15, 0.45]]
ANGLE_STEP = 0.1  # degrees
# Both sets have the coordinates 1 to 8, and so the same total variance.
SMALL_SETS = {"narrow": (1, 2, 3, 4, 7, 5, 6, 8), "wide": (3, 1, 8, 2, 5, 6, 4, 7)}


def run(context: Context) -> Result:
    question = tr("Onto which line should points be projected, to lose the least?")
    result = Result("projection-2d", tr("Projection in two dimensions"), question)
    groups = np.repeat([tr("group A"), tr("group B")], GROUP_SIZE)
    X = context.rng("projection").multivariate_normal(
        [0, 0], COVARIANCE, len(groups), method="cholesky"
    )
    X += np.where(groups[:, np.newaxis] == groups[0], -CENTRE, CENTRE)
    X -= X.mean(axis=0)
    pca = PCA(ddof=0).fit(X)
    _derivation(result)
    _turn_the_line(result, X, pca)
    _perpendiculars(result, X, groups, pca)
    _two_small_sets(result)
    return result


def _derivation(result: Result) -> None:
    result.explain(
        "Take N points x, each a column of two numbers, with their mean taken away. The sign ᵀ "
        "turns a column into a row, and the covariance matrix S is the mean of xxᵀ. On the line "
        "along a vector w of length 1, a point has the score wᵀx, and the scores have the variance "
        "wᵀSw. To maximise that under wᵀw = 1, form the Lagrange function L with a multiplier λ, "
        "and set its gradient ∇ with respect to w to zero:"
    )
    result.add_formula(
        r"L = w^{\top} S w - \lambda\,(w^{\top} w - 1) \qquad "
        r"\nabla_w L = 2Sw - 2\lambda w = 0 \;\Rightarrow\; Sw = \lambda w",
        tr("the gradient of the Lagrange function is zero where S w is lambda w"),
    )
    result.explain(
        "So w is an eigenvector of S, and its variance wᵀSw is the eigenvalue λ. The best one has "
        "the largest λ, and is called the first principal component, or PC1. The reconstruction "
        "error E is the squared distance ‖·‖² from a point to the line, averaged over the points n "
        "= 1, …, N. By Pythagoras, it is what the scores do not keep of the total variance. That "
        "total is the trace tr S, the sum of the diagonal of S:"
    )
    result.add_formula(
        r"E = \frac{1}{N} \sum_n \Vert x_n - w w^{\top} x_n \Vert^2 "
        r"= \mathrm{tr}\,S - w^{\top} S w",
        tr("the reconstruction error is the trace of S minus w S w"),
    )


def _turn_the_line(result: Result, X: np.ndarray, pca: PCA) -> None:
    angles = np.arange(0, 180, ANGLE_STEP)
    lines = np.column_stack([np.cos(np.radians(angles)), np.sin(np.radians(angles))])
    variance = np.array([np.var(X @ w) for w in lines])
    error = np.array([np.sum((X - np.outer(X @ w, w)) ** 2) / len(X) for w in lines])
    most, least = angles[variance.argmax()], angles[error.argmin()]
    first = np.degrees(np.arctan2(*pca.components_[0, ::-1])) % 180

    series = {
        translatable("variance of the scores"): variance,
        translatable("reconstruction error"): error,
    }

    def draw() -> Axes:
        levels = {translatable("total variance"): pca.total_variance_}
        ax = figures.curves(angles, series, levels=levels, ylabel=tr("mean square"), ax=blank())
        ax.axvline(
            first, color=BLACK, ls=":", label=tr("first eigenvector, {first:.1f}°", first=first)
        )
        ax.set(xlabel=tr("angle of the line (degrees)"), xticks=range(0, 181, 30), ylim=(0, None))
        ax.legend()
        return ax

    result.add_figure(
        "angles",
        draw,
        tr("Every line through the mean, tried in steps of {angle_step}°.", angle_step=ANGLE_STEP),
        tr("Two mirrored waves: the variance peaks where the error is lowest."),
    )
    result.add_table("angles", "", {"angle": angles, "variance": variance, "error": error}, shown=0)
    result.numbers = {"most_variance": most, "least_error": least, "first_eigenvector": first}
    result.headline = tr(
        "The variance is largest at {most:.1f}° and the error is least at {least:.1f}°; the first "
        "eigenvector lies at {first:.1f}°.",
        most=most,
        least=least,
        first=first,
    )
    result.add_check(
        tr("Most variance and least error both fall on the first eigenvector."),
        result.headline,
        max(abs(most - first), abs(least - first)) <= ANGLE_STEP,
        tr("They may differ by one step of {angle_step}°.", angle_step=ANGLE_STEP),
    )
    result.interpret(
        "In the first figure, the two curves are mirror images, because at every angle they add up "
        "to the total variance. So the peak of one is the trough of the other. The heights of the "
        "peak and the trough are the two eigenvalues, {values[0]:.2f} and {values[1]:.2f}.",
        values=pca.explained_variance_,
    )


def _perpendiculars(result: Result, X: np.ndarray, groups: np.ndarray, pca: PCA) -> None:
    feet = pca.inverse_transform(pca.transform(X)[:, :1])
    end = 1.1 * np.linalg.norm(feet, axis=1).max() * pca.components_[0]

    def draw() -> Axes:
        ax = draw_groups(X, groups)
        ax.plot(*np.transpose([-end, end]), color=BLACK, lw=1.2, label="PC1")
        drops = list(np.stack([X, feet], axis=1))
        ax.add_collection(LineCollection(drops, color=GREY, lw=0.6, zorder=0, label=tr("error")))
        ax.legend()
        return ax

    result.add_figure(
        "perpendiculars",
        draw,
        tr(
            "Each point, with its coordinates x₁ and x₂, drops onto PC1 at a right angle. The "
            "squared drops are the error."
        ),
        tr("Two groups of points along a slanted line, each point joined to it."),
    )
    scores = pca.transform(X)
    alt = tr("On PC1 two separate humps; on PC2 two humps on top of each other.")
    add_score_histograms(result, scores, groups, alt)
    apart = separation(scores[groups == groups[0]], scores[groups == groups[-1]])
    result.numbers["separation"] = apart
    result.interpret(
        "In the histograms, the groups' means are {apart[0]:.1f} standard deviations apart on PC1, "
        "and {apart[1]:.1f} on the second component, PC2. PCA never saw the groups. It separates "
        "them here only because their distance makes most of the variance.",
        apart=apart,
    )


def _two_small_sets(result: Result) -> None:
    result.add_heading(tr("How good is the best line?"))
    result.explain(
        "Every set of points has a best line, but it may be a poor one. The fraction of variance "
        "explained (FVE) says how good it is. With the eigenvalues λ₁ ≥ λ₂, the FVE of PC1 is:"
    )
    result.add_formula(
        r"\mathrm{FVE} = \dfrac{\lambda_1}{\lambda_1 + \lambda_2}",
        tr("the FVE is the first eigenvalue over the sum of both"),
    )
    sets = {name: np.column_stack([sorted(x2), x2]) for name, x2 in SMALL_SETS.items()}
    fits = {name: PCA(1).fit(points) for name, points in sets.items()}
    shares = {name: fit.explained_variance_ratio_[0] for name, fit in fits.items()}

    def draw() -> Figure:
        figure, axes = panels(2, height=2.7, narrowest=1.5, sharey=True)
        for ax, (name, points), fit in zip(axes, sets.items(), fits.values(), strict=True):
            feet = fit.inverse_transform(fit.transform(points))
            draw_projection(ax, points, feet, tr("FVE {share:.0%}", share=shares[name]))
        return figure

    result.add_figure(
        "two-sets",
        draw,
        tr("Two sets of eight points with the same mean, total variance and PC1."),
        tr("On the left the points lie close to the diagonal, and on the right far from it."),
    )
    result.numbers["fve_of_small_sets"] = shares
    result.interpret(
        "In the last figure, compare the lengths of the dashed lines. Both sets have the same PC1, "
        "but it describes only the narrow one well. With two coordinates the FVE cannot fall under "
        "50%, since PC1 is the better of two directions."
    )

"""A cloud in 3-D: the best plane, a point's foot on it, and R's result."""

import numpy as np
from matplotlib.axes import Axes
from mpl_toolkits.mplot3d.art3d import Poly3DCollection

from facerec.data.named import BUNDLED
from facerec.figures import scenes
from facerec.figures.canvas import blank, blank_3d
from facerec.figures.maps import component_names, name_axes
from facerec.figures.style import BLACK, BLUE, DASHES, GREEN, PURPLE, SKY, VERMILION
from facerec.report.result import Result
from facerec.sheet.common import check_equal
from facerec.sheet.context import Context
from facerec.subspace.pca.estimator import PCA
from facerec.translation import tr, translatable

AXIS_COLOURS = (VERMILION, GREEN, PURPLE)
COORDINATES = ("x", "y", "z")
TRUE_COVARIANCE = np.array([[3, 1.5, 1], [1.5, 2, 0.5], [1, 0.5, 1]])  # what R was asked for


def _read(name: str) -> np.ndarray:
    return np.loadtxt(BUNDLED / "cloud" / name, delimiter=",", skiprows=1, usecols=(1, 2, 3))


def run(context: Context) -> Result:
    question = tr("Which plane lies closest to a cloud, and where does a point land on it?")
    result = Result("cloud-3d", tr("A cloud in three dimensions"), question)
    cloud = _read("cloud.csv")
    pca = PCA(scale=True).fit(cloud)
    points, scores = (cloud - pca.mean_) / pca.scale_, pca.transform(cloud)
    names = component_names(pca.explained_variance_ratio_, 3)
    _compare_covariances(result, cloud)
    result.explain(
        "Each coordinate is now standardised to mean 0 and variance 1. The first two components, "
        "w₁ and w₂, span a plane with the normal n. The foot f of a point x on the plane follows "
        "from n alone, and its coordinates within the plane are its scores z₁ and z₂:"
    )
    result.add_formula(
        r"n = w_1 \times w_2 \qquad f = x - (n^{\top} x)\,n = z_1 w_1 + z_2 w_2",
        tr("n is the cross product of w 1 and w 2, and the foot is x minus its part along n"),
    )
    plane = pca.components_[:2]
    normal = np.cross(*plane)
    feet = points - np.outer(points @ normal, normal)
    _add_views(result, points, feet[0], pca, names)
    columns = {
        translatable("component"): names,
        translatable("eigenvalue"): pca.explained_variance_,
    }
    columns |= dict(zip("xyz", pca.components_.T, strict=True))
    result.add_table("components", tr("The three axes."), columns, ".7f")
    gap = np.abs(feet - scores[:, :2] @ plane).max()
    check_equal(result, tr("Projecting by the normal gives the points that the scores give."), gap)
    _compare_with_r(result, pca, scores, names)

    share = pca.explained_variance_ratio_[:2].sum()
    result.numbers |= {
        "eigenvalues": pca.explained_variance_,
        "components": pca.components_,
        "first_foot": feet[0],
        "first_scores": scores[0, :2],
    }
    result.headline = tr("The PC1–PC2 plane holds {share:.1%} of the variance.", share=share)
    result.interpret(
        "Turn the cloud until you see the plane from its edge. The points lie close to it, because "
        "x, y and z are correlated, and the thickness that is left is the third component. Point 1 "
        "has its foot at ({foot[0]:.4f}, {foot[1]:.4f}, {foot[2]:.4f}), with the scores "
        "({scores[0]:.4f}, {scores[1]:.4f}). It lies {distance:.4f} from the plane, which is the "
        "size of its third score.",
        foot=feet[0],
        scores=scores[0],
        distance=np.linalg.norm(points[0] - feet[0]),
    )
    return result


def _compare_covariances(result: Result, cloud: np.ndarray) -> None:
    estimated, variances = np.cov(cloud.T), np.diag(TRUE_COVARIANCE)
    result.explain(
        "{cloud_count} points were drawn in R from a Gaussian with a known covariance. PCA never "
        "sees that true covariance, but only its estimate from the points.",
        cloud_count=len(cloud),
    )
    formats = {translatable("coordinate"): ""}
    for kind in (translatable("true"), translatable("estimated")):
        formats |= {translatable("{kind} {name}", kind=kind, name=c): ".2f" for c in COORDINATES}
    rows = list(zip(COORDINATES, *TRUE_COVARIANCE, *estimated, strict=True))
    result.add_rows("covariance", tr("The true covariance beside its estimate."), formats, rows)
    errors = np.sqrt((np.outer(variances, variances) + TRUE_COVARIANCE**2) / (len(cloud) - 1))
    worst = np.max(np.abs(estimated - TRUE_COVARIANCE) / errors)
    result.add_check(
        tr("The estimated covariance is the true one, within sampling error."),
        tr("The largest difference is {worst:.1f} standard errors.", worst=worst),
        worst < 3,
        tr("It must be under 3."),
    )
    result.numbers["covariance"] = {"true": TRUE_COVARIANCE, "estimated": estimated}


def _add_views(
    result: Result, points: np.ndarray, foot: np.ndarray, pca: PCA, names: list[str]
) -> None:
    tips = 2.8 * np.sqrt(pca.explained_variance_)[:, np.newaxis] * pca.components_
    corners = np.array([[1, 1], [1, -1], [-1, -1], [-1, 1]]) @ tips[:2]
    drop = np.array([points[0], foot])
    lines = list(zip(np.stack([-tips, tips], axis=1), names, AXIS_COLOURS, strict=True))

    def draw() -> Axes:
        ax = blank_3d()
        ax.computed_zorder = False
        ax.add_collection3d(
            Poly3DCollection([corners], color=SKY, alpha=0.2, label=tr("PC1–PC2 plane"))
        )
        ax.scatter(*points.T, s=5, color=BLUE, alpha=0.5, linewidths=0, depthshade=False)
        for (ends, name, colour), dashes in zip(lines, DASHES, strict=False):
            ax.plot(*ends.T, color=colour, lw=2, ls=dashes, label=name)
        ax.plot(*drop.T, color=BLACK, lw=1.5)
        ax.plot(*drop[:1].T, "o", color=BLACK, ms=5, label=tr("point 1"))
        ax.plot(*drop[1:].T, "D", color=BLACK, mfc="white", ms=5, label=tr("its foot"))
        ax.set(xlim=(-3.5, 3.5), ylim=(-3.5, 3.5), zlim=(-3.5, 3.5))
        name_axes(ax, COORDINATES)
        ax.set_box_aspect((1, 1, 1), zoom=0.95)
        ax.view_init(elev=18, azim=-66)
        ax.legend()
        return ax

    alt = tr("A long cloud with three axes at right angles, a plane, and a point dropped onto it.")
    caption = tr("The standardised cloud, its components, the plane, and the foot of point 1.")
    result.add_figure("cloud", draw, caption, alt)

    traces = [
        scenes.dots(points, tr("points"), opacity=0.5),
        scenes.quadrilateral(corners, tr("PC1–PC2 plane"), SKY),
        *(scenes.line(*line) for line in lines),
        scenes.line(drop, "", BLACK) | {"showlegend": False},
        scenes.dots(drop[:1], tr("point 1"), BLACK, 6),
        scenes.dots(drop[1:], tr("its foot"), BLACK, 6, symbol="diamond-open"),
    ]
    result.add_scene(scenes.scene(traces, COORDINATES, to_scale=True), tr("The same view."), alt)


def _compare_with_r(result: Result, pca: PCA, scores: np.ndarray, names: list[str]) -> None:
    rotation, theirs = _read("cloud-prcomp-rotation.csv").T, _read("cloud-prcomp-scores.csv")
    signs = np.sign(np.sum(rotation * pca.components_, axis=1))
    rotation, theirs = rotation * signs[:, np.newaxis], theirs * signs
    flipped = ", ".join(f"PC{at + 1}" for at in np.flatnonzero(signs < 0)) or tr("none")

    def draw() -> Axes:
        ax = blank(3.6)
        label = tr("R's prcomp")
        ax.plot(*theirs[:, :2].T, "o", ms=5, mfc="none", mew=0.6, color=VERMILION, label=label)
        ax.plot(*scores[:, :2].T, ".", ms=2.5, color=BLUE, label="facerec")
        ax.plot(*scores[0, :2], "D", color=BLACK, mfc="white", ms=5, label=tr("point 1"))
        ax.set(xlabel=names[0], ylabel=names[1])
        ax.set_aspect("equal", adjustable="datalim")
        ax.legend()
        return ax

    result.add_figure(
        "scores",
        draw,
        tr(
            "The plane seen from above. A component's sign is arbitrary, so R's are turned to "
            "match ours (turned: {flipped}).",
            flipped=flipped,
        ),
        tr("A scatter of dots, each inside a ring of its own."),
    )
    gap = max(np.abs(theirs - scores).max(), np.abs(rotation - pca.components_).max())
    check_equal(result, tr("The components and scores are R's, up to sign."), gap)

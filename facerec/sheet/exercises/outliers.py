"""One outlier can turn a component, and the distance from a subspace reveals outliers."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from PIL import Image
from sklearn.metrics import roc_auc_score

from facerec import figures
from facerec.figures.canvas import blank, panels
from facerec.figures.charts import histograms
from facerec.figures.style import BLACK, BLUE, VERMILION
from facerec.report.result import Result
from facerec.sheet.context import Context
from facerec.subspace.outliers import fit_detector
from facerec.subspace.pca.estimator import PCA
from facerec.translation import tr, translatable, translated

POINTS, SPREADS = 50, (2.0, 0.5)
DISTANCES = np.linspace(0, 25, 51)  # of the extra point from the origin
DIRECTION = np.array([np.cos(np.radians(75)), np.sin(np.radians(75))])
COMPONENTS, MOST_TESTED = 50, 200
FACES, DIGITS = translatable("new faces"), translatable("digits")
UPSIDE_DOWN = translatable("upside down")


def run(context: Context) -> Result:
    question = tr("What does a point that does not belong do to PCA, and how can PCA find it?")
    result = Result("outliers", tr("Outliers"), question)
    result.headline = _turn_the_first_component(result, context)
    _tell_faces_apart(result, context)
    result.interpret(
        "In the first figure, the angle hardly moves at first, and then rises steeply. That "
        "happens when the one squared distance outweighs those of the whole cloud. Once PC1 points "
        "at the outlier, the outlier lies close to PC1 and looks ordinary. So it must be measured "
        "against a fit that leaves it out."
    )
    result.interpret(
        "Look at what the digit and the upturned face are rebuilt as. Eigenfaces can only make "
        "something like a face, so anything else is left with a large distance. The less the "
        "histograms overlap, the better that distance works as a face detector."
    )
    return result


def _turn_the_first_component(result: Result, context: Context) -> str:
    result.explain(
        "PCA minimises squared distances, so a point that is ten times as far away counts a "
        "hundred times as much. We add one point to a cloud of {points}, and move it outwards.",
        points=POINTS,
    )
    cloud = context.rng("outlier").normal(0, SPREADS, (POINTS, 2))
    clean = PCA(1).fit(cloud)
    tables = [np.vstack([cloud, distance * DIRECTION]) for distance in DISTANCES]
    fits = [PCA(1).fit(table) for table in tables]
    cosines = np.abs([fit.components_[0] @ clean.components_[0] for fit in fits])
    angles = np.degrees(np.arccos(cosines.clip(max=1)))
    table = tables[-1]

    def draw() -> Figure:
        figure, (left, right) = panels(2)
        figures.score_map(table, axis_names=("x₁", "x₂"), key=None, ax=left)
        for fit, colour, dashes, name in (
            (clean, BLUE, "-", tr("PC1 without it")),
            (fits[-1], VERMILION, "--", tr("PC1 with it")),
        ):
            ends = fit.inverse_transform([[-8], [DISTANCES[-1] if fit is fits[-1] else 8]])
            left.plot(*ends.T, color=colour, ls=dashes, lw=1, label=name)
        left.scatter(*table[-1], s=70, facecolors="none", edgecolors=BLACK)
        left.set_aspect("equal", adjustable="datalim")
        left.legend()
        xlabel, ylabel = tr("distance of the extra point"), tr("turn of PC1 (degrees)")
        figures.curves(DISTANCES, {"PC1": angles}, xlabel=xlabel, ylabel=ylabel, ax=right)
        return figure

    result.add_figure(
        "one-point",
        draw,
        tr("One far point, which is circled, pulls the first component towards itself."),
        tr("A flat cloud with one point far above it, and a curve that rises steeply."),
    )
    flagged = fit_detector(table).diagnose(table).outliers
    result.numbers |= {"distances": DISTANCES, "angles": angles, "flagged": flagged}
    measured = tr(
        "One point among {count}, at a distance of {last_distance:g}, turns PC1 by "
        "{last_angle:.0f}°.",
        count=len(table),
        last_distance=DISTANCES[-1],
        last_angle=angles[-1],
    )
    result.add_check(
        tr("One point turns PC1."), measured, angles[-1] > 45, tr("It must turn by over 45°.")
    )
    result.add_check(
        tr("A fit to the ordinary points finds the outlier."),
        tr("It flags {count} of the {total} points.", count=len(flagged), total=len(table)),
        POINTS in flagged and len(flagged) <= 4,
        tr("It must flag the extra point, and at most three others."),
    )
    return measured


def _tell_faces_apart(result: Result, context: Context) -> None:
    data = context.faces
    count = context.components_up_to(COMPONENTS, max(1, data.rank // 2))
    result.add_heading(tr("The distance from face space"))
    result.explain(
        "{description} Face space is the span of the first {count} components, which are the rows "
        "of W. An image x lies at the distance d from it, where μ is the mean face. The other "
        "images are given the brightness and contrast of the faces, so that those cannot give them "
        "away.",
        description=data.description,
        count=count,
    )
    result.add_formula(
        r"d = \Vert (x - \mu) - W^{\top} W (x - \mu) \Vert",
        tr("d is the length of what remains of x minus mu after its projection is subtracted"),
    )
    faces = context.sample(data.test, MOST_TESTED, "face space").images
    digits = context.sample(context.digits.test, MOST_TESTED, "not faces").images
    enlarged = np.array([Image.fromarray(digit).resize(data.shape[::-1]) for digit in digits])
    images = {FACES: faces, UPSIDE_DOWN: faces[:, ::-1], DIGITS: _toned_like(enlarged, faces)}
    rows = {name: each.reshape(len(each), -1) for name, each in images.items()}
    rebuilt = {name: data.reconstruct(each, count) for name, each in rows.items()}
    distances = {name: np.linalg.norm(rows[name] - rebuilt[name], axis=1) for name in rows}

    def draw_examples() -> Axes:
        pictures = [
            data.as_images(np.array([each[name][0] for name in rows])) for each in (rows, rebuilt)
        ]
        titles = translatable("image"), translatable("rebuilt")
        return figures.image_rows(pictures, titles, list(rows), white=255, ax=blank())

    def draw_distances() -> Figure:
        bins = np.histogram_bin_edges(np.concatenate(list(distances.values())), 30)
        figure, axes = panels(2)
        for ax, other in zip(axes, (UPSIDE_DOWN, DIGITS), strict=True):
            groups = {FACES: distances[FACES], translatable("others"): distances[other]}
            histograms(groups, bins, ax=ax).set_title(translated(other))
            ax.set(xlabel=tr("distance from face space"), ylabel=tr("images"))
        return figure

    result.add_figure(
        "rebuilt",
        draw_examples,
        tr("Three images, and the nearest point of face space to each."),
        tr("A face, a face upside down and a digit, above their reconstructions."),
    )
    result.add_figure(
        "distances",
        draw_distances,
        tr("The distances of new faces, and of other things, from face space."),
        tr("Two panels, each with a histogram for new faces and one for other images."),
    )
    farther = {}
    for name in (UPSIDE_DOWN, DIGITS):
        is_other = np.repeat([False, True], [len(faces), len(distances[name])])
        farther[name] = float(roc_auc_score(is_other, np.append(distances[FACES], distances[name])))
    medians = {name: float(np.median(each)) for name, each in distances.items()}
    result.numbers |= {"median_distance": medians, "farther_than_a_face": farther}
    measured = tr(
        "A digit lies farther from face space than a new face in {digits:.1%} of all pairs, and a "
        "face that is upside down does in {upside_down:.1%}.",
        digits=farther[DIGITS],
        upside_down=farther[UPSIDE_DOWN],
    )
    result.add_check(
        tr("The distance from face space tells faces from other things."),
        measured,
        min(farther.values()) > 0.8,
        tr("Both must exceed 80%; chance is 50%."),
    )


def _toned_like(images: np.ndarray, faces: np.ndarray) -> np.ndarray:
    """The images, with the mean and the standard deviation of an average face."""
    centred = images - images.mean(axis=(1, 2), keepdims=True)
    spread = centred.std(axis=(1, 2), keepdims=True).clip(min=1e-9)
    return centred / spread * faces.std(axis=(1, 2)).mean() + faces.mean()

"""Threes: what the first two components of one digit mean."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from sklearn.feature_selection import r_regression

from facerec import figures
from facerec.figures.canvas import blank, panels
from facerec.figures.style import GREY, VERMILION
from facerec.report.result import Result
from facerec.sheet.common import add_components, capped, too_few_images
from facerec.sheet.context import Context, whole_pca
from facerec.subspace.blocks import project
from facerec.subspace.neighbors.search import nearest
from facerec.translation import local_number, tr, translatable

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
CLEAR = 0.5  # the size of a correlation from which we say that a score follows a measure


def run(context: Context) -> Result:
    question = tr("In which ways does one handwritten digit vary most?")
    result = Result("threes", tr("Threes"), question)
    data = context.digits
    labels, sizes = np.unique(data.train.labels, return_counts=True)
    label = "3" if "3" in labels else str(labels[sizes.argmax()])
    images = data.train.images[data.train.labels == label]
    X = images.reshape(len(images), -1)
    if len(X) < 3 or (pca := whole_pca(X)).n_components_ < 2:
        raise too_few_images(f"{data.name} ({label})", 3)
    scores, shares = project(X, pca.mean_, pca.components_[:2]), pca.explained_variance_ratio_
    result.explain(
        "{description} PCA is fitted on the {count:,} training images with the label {label} "
        "alone. Their mean μ, the components w₁ and w₂, and two scores z₁ and z₂ then give a model "
        "of that digit, which is written x with a hat:",
        description=data.description,
        count=len(X),
        label=label,
    )
    if label != "3":
        result.title = tr("Threes, or here the label {label}", label=label)
    result.add_formula(
        r"\hat{x} = \mu + z_1 w_1 + z_2 w_2", tr("x hat is the mean plus z 1 w 1 plus z 2 w 2")
    )
    add_components(result, pca, data.shape, 6)

    across, upward = np.quantile(scores, QUANTILES, axis=0).T
    nodes = np.array([(x, y) for y in upward[::-1] for x in across])
    found = nearest(scores, nodes)[1][:, 0]

    modelled = pca.inverse_transform(nodes)
    _add_grids(result, scores, nodes, found, images, data.as_images(modelled))
    _say_what_they_mean(result, images, scores)
    counts = (2, 12, 50, context.components_up_to(2, len(shares)))
    explained = {count: shares[:count].sum() for count in capped(counts, len(shares))}
    columns = {"ℓ": list(explained), translatable("variance explained"): list(explained.values())}
    caption = tr("The fraction of this digit's variance that ℓ components explain (FVE).")
    result.add_table("variance", caption, columns, ".1%")

    own = np.mean((X[found] - modelled) ** 2) ** 0.5
    plain = np.mean((X[found] - pca.mean_) ** 2) ** 0.5
    result.add_check(
        tr("The two-score model is nearer to the real images at the nodes than the mean image is."),
        tr("They differ by {own:.1f} grey levels, against {plain:.1f}.", own=own, plain=plain),
        own < plain,
        tr("The model's difference must be the smaller one."),
    )
    result.numbers |= {"label": label, "n": len(X), "explained": explained}
    result.headline = tr(
        "Two components explain {share:.0%} of the variance of {count:,} images of {label}.",
        share=explained[2],
        count=len(X),
        label=label,
    )
    result.interpret(
        "The real images follow the same trends, but less clearly, because they also differ by the "
        "{rest:.0%} of the variance that two scores leave out.",
        rest=1 - explained[2],
    )
    return result


def _add_grids(
    result: Result,
    scores: np.ndarray,
    nodes: np.ndarray,
    found: np.ndarray,
    images: np.ndarray,
    modelled: np.ndarray,
) -> None:
    side, quantiles = len(QUANTILES), [local_number(quantile, ".0%") for quantile in QUANTILES]

    def draw_scores() -> Axes:
        ax = figures.score_map(scores, ax=blank(3.2))
        for x, y in zip(nodes[:side, 0], nodes[::side, 1], strict=True):
            ax.axvline(x, color=GREY, ls="--", lw=0.7, label=tr("quantile"))
            ax.axhline(y, color=GREY, ls="--", lw=0.7)
        ax.plot(*scores[found].T, "o", mfc="white", mec=VERMILION, ms=5, label=tr("pictured image"))
        ax.legend()
        return ax

    def draw_grids() -> Figure:
        figure, axes = panels(2, height=3.2)
        grids = {tr("The model"): modelled, tr("The nearest real image"): images[found]}
        for ax, (title, grid) in zip(axes, grids.items(), strict=True):
            mosaic = np.block([list(grid[at : at + side]) for at in range(0, len(grid), side)])
            ax.imshow(mosaic, "gray", vmin=0, vmax=255, extent=(-0.5, side - 0.5) * 2)
            ax.set_xticks(range(side), quantiles)
            ax.set_yticks(range(side), quantiles)
            ax.set(title=title, xlabel=tr("score on PC{number}", number=1))
            ax.set(ylabel=tr("score on PC{number}", number=2))
        return figure

    result.add_figure(
        "scores",
        draw_scores,
        tr(
            "The first two scores of each image, with a grid at five quantiles. The 5% quantile is "
            "the value below which 5% of the scores lie. The image nearest to each node is ringed."
        ),
        tr("A scatter with 25 ringed points on a grid."),
    )
    result.add_figure(
        "grid",
        draw_grids,
        tr("The model's image at each node of the grid, and the real image that is ringed there."),
        tr("25 smooth digits whose shape changes steadily across a grid, beside 25 real ones."),
    )


def _say_what_they_mean(result: Result, images: np.ndarray, scores: np.ndarray) -> None:
    result.explain(
        "To find out what the components mean, we measure each image's shape. Slant is how far the "
        "ink moves to the right for each pixel upward. Width and height are the standard "
        "deviations of the ink's position, with the slant taken out. Thickness is twice the ink's "
        "area over the length of its outline."
    )
    correlations = {
        name: r_regression(scores, values) for name, values in measure_shapes(images).items()
    }
    caption = tr("The correlation r of each measure with the scores, whose sign is arbitrary.")
    formats = {translatable("measure"): "", "PC1": ".2f", "PC2": ".2f"}
    result.add_rows("meaning", caption, formats, [(name, *r) for name, r in correlations.items()])
    result.numbers["correlations"] = correlations
    said = [tr("In the model's grid, only PC1 changes along a row, and only PC2 up a column.")]
    strongest = []
    for at, name in enumerate(("PC1", "PC2")):
        measure, r = max(correlations.items(), key=lambda each: abs(each[1][at]))
        strongest.append(abs(r[at]))
        facts = {"name": name, "measure": measure, "r": r[at]}
        said.append(
            tr("{name} mainly measures the {measure} (r = {r:.2f}).", **facts)
            if strongest[-1] >= CLEAR
            else tr("{name} follows no measure; the {measure} is closest (r = {r:.2f}).", **facts)
        )
    result.reading.append(" ".join(said))
    result.add_check(
        tr("At least one of the two components follows a visible feature of the handwriting."),
        tr("The strongest correlation has size {strongest:.2f}.", strongest=max(strongest)),
        max(strongest) >= CLEAR,
        tr("It must reach {clear}.", clear=CLEAR),
    )


def measure_shapes(images: np.ndarray) -> dict[str, np.ndarray]:
    """One number an image for each feature. The images (N, H, W) show light ink on black."""
    ink = images / np.maximum(1, images.sum(axis=(1, 2), keepdims=True))  # adds up to 1

    def mean(values: np.ndarray) -> np.ndarray:
        return np.sum(ink * values, axis=(1, 2), keepdims=True)

    rows, columns = np.ogrid[: images.shape[1], : images.shape[2]]
    down, across = rows - mean(rows), columns - mean(columns)
    slant = -mean(down * across) / np.maximum(mean(down**2), 1e-9)
    # The size of the gradient adds up to the length of the outline, also where edges are soft.
    padded = np.pad(images / 255, ((0, 0), (1, 1), (1, 1)))
    outline = np.hypot(*np.gradient(padded, axis=(1, 2))).sum(axis=(1, 2))
    upright = across + slant * down

    def width(part: np.ndarray) -> np.ndarray:
        return np.sqrt(mean(upright**2 * part) / np.maximum(mean(part), 1e-9)).ravel()

    return {
        translatable("slant"): slant.ravel(),
        translatable("width"): width(np.ones(1)),
        translatable("width of the upper half"): width(down <= 0),
        translatable("width of the lower half"): width(down > 0),
        translatable("height"): np.sqrt(mean(down**2)).ravel(),
        translatable("thickness"): 2 * padded.sum(axis=(1, 2)) / np.maximum(outline, 1e-9),
    }

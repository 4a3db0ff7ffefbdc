"""Threes: what the first two components of one digit mean."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.feature_selection import r_regression

from facerec import figures
from facerec.errors import TooLittleDataError
from facerec.figures.canvas import panels
from facerec.figures.maps import component_names
from facerec.figures.style import GREY, VERMILION
from facerec.report.result import Result, by_column
from facerec.sheet.common import add_components, capped
from facerec.sheet.context import Context, whole_pca
from facerec.subspace.blocks import project
from facerec.subspace.neighbors.search import nearest
from facerec.translation import local_number, tr, translatable

QUANTILES = (0.05, 0.25, 0.5, 0.75, 0.95)
CLEAR = 0.5  # the size of a correlation from which we say that a score follows a measure


def run(context: Context) -> Result:
    result = Result(
        "threes", tr("Threes"), tr("In which ways does one handwritten digit vary most?")
    )
    data = context.digits
    labels, sizes = np.unique(data.train.labels, return_counts=True)
    label = "3" if "3" in labels else str(labels[sizes.argmax()])
    images = data.train.images[data.train.labels == label]
    X = images.reshape(len(images), -1)
    if len(X) < 3 or (pca := whole_pca(X)).n_components_ < 2:
        raise TooLittleDataError(
            f"{data.name}: a map of the label {label} needs three different images"
        )
    scores, shares = project(X, pca.mean_, pca.components_[:2]), pca.explained_variance_ratio_
    result.add_text(
        tr(
            "{description} PCA is fitted on the {count:,} training images with the label {label} "
            "alone. Their mean μ, the components w₁ and w₂, and two scores z₁ and z₂ then give a "
            "model of that digit:",
            description=data.description,
            count=len(X),
            label=label,
        )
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

    titles = [local_number(quantile, ".0%") for quantile in QUANTILES]
    grid = images[found].reshape(len(QUANTILES), len(QUANTILES), *data.shape)

    def draw() -> Figure:
        figure, (left, right) = panels(2, height=3.2)
        figures.score_map(scores, axis_names=component_names(shares, 2), ax=left)
        for x, y in zip(across, upward, strict=True):
            left.axvline(x, color=GREY, ls="--", lw=0.7, label=tr("quantile"))
            left.axhline(y, color=GREY, ls="--", lw=0.7)
        left.plot(
            *scores[found].T, "o", mfc="white", mec=VERMILION, ms=5, label=tr("pictured image")
        )
        left.legend()
        figures.image_rows(grid, titles[::-1], titles, white=255, ax=right)
        return figure

    result.add_figure(
        "grid",
        draw,
        tr(
            "The first two scores, with a grid at their quantiles. The real image nearest to each "
            "node is ringed, and is pictured with PC1 across and PC2 upward."
        ),
        tr(
            "A scatter with 25 ringed points, beside 25 digits whose shape changes across the grid."
        ),
    )
    _say_what_they_mean(result, images, scores)
    counts = (2, 12, 50, context.components_up_to(2, len(shares)))
    explained = {count: shares[:count].sum() for count in capped(counts, len(shares))}
    columns = {"ℓ": list(explained), translatable("variance explained"): list(explained.values())}
    result.add_table(
        "variance",
        tr("The fraction of this digit's variance that ℓ components explain (FVE)."),
        columns,
        ".1%",
    )

    modelled = pca.inverse_transform(nodes)
    own = np.mean((X[found] - modelled) ** 2) ** 0.5
    plain = np.mean((X[found] - pca.mean_) ** 2) ** 0.5
    result.add_check(
        tr("The two-score model is nearer to the real images at the nodes than the mean image is."),
        tr(
            "The root mean square difference is {own:.1f} grey levels, against {plain:.1f}.",
            own=own,
            plain=plain,
        ),
        own < plain,
        tr("The model's difference must be the smaller one."),
    )
    result.numbers |= {"label": label, "n": len(X), "explained": explained}
    listed = ", ".join(
        tr("{share:.0%} with {count}", share=share, count=count)
        for count, share in explained.items()
    )
    result.headline = tr(
        "The fraction of variance explained in {count:,} images of {label} is {listed} components.",
        count=len(X),
        label=label,
        listed=listed,
    )
    result.reading.append(
        tr(
            "{headline} The images also differ by the {rest:.0%} of the variance that two scores "
            "leave out.",
            headline=result.headline,
            rest=1 - explained[2],
        )
    )
    return result


def _say_what_they_mean(result: Result, images: np.ndarray, scores: np.ndarray) -> None:
    result.add_text(
        tr(
            "To find out what the components mean, we measure each image's shape. Slant is how "
            "far the ink moves to the right for each pixel upward. Width and height are the "
            "standard deviations of the ink's position, with the slant taken out. Thickness is "
            "twice the ink's area over the length of its outline."
        )
    )
    correlations = {
        name: r_regression(scores, values) for name, values in measure_shapes(images).items()
    }
    columns = by_column(
        [translatable("measure"), "PC1", "PC2"], [(name, *r) for name, r in correlations.items()]
    )
    caption = tr(
        "The correlation r of each measure with the scores. The sign of a score is arbitrary."
    )
    result.add_table("meaning", caption, columns, ".2f")
    result.numbers["correlations"] = correlations
    said, strongest = [], []
    for at, name in enumerate(("PC1", "PC2")):
        own = {measure: r[at] for measure, r in correlations.items()}
        first, second = sorted(own, key=lambda measure: -abs(own[measure]))[:2]
        strongest.append(abs(own[first]))
        if strongest[-1] < CLEAR:
            said.append(
                tr(
                    "{name} follows no single measure; the {first} comes closest (r = "
                    "{first_r:.2f}).",
                    name=name,
                    first=first,
                    first_r=own[first],
                )
            )
        else:
            said.append(
                tr(
                    "{name} mainly measures the {first} (r = {first_r:.2f}), followed by the "
                    "{second} (r = {second_r:.2f}).",
                    name=name,
                    first=first,
                    first_r=own[first],
                    second=second,
                    second_r=own[second],
                )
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

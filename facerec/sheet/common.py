"""The calculations, checks and pictures that several exercises share."""

from collections.abc import Iterable, Mapping, Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facerec import figures
from facerec.data.dataset import Dataset
from facerec.errors import TooLittleDataError
from facerec.figures.canvas import blank, panels
from facerec.figures.charts import histograms
from facerec.figures.style import BLACK, GREY
from facerec.figures.text import LONGEST_NAME
from facerec.recognition.evaluation import Evaluation, majority_baseline
from facerec.report.result import Result
from facerec.report.sections import add_accuracy_curve, add_confusions, add_eigenimages
from facerec.sheet.context import Context, SplitData
from facerec.subspace.neighbors.search import nearest
from facerec.subspace.neighbors.sweep import accuracy_of_scores
from facerec.subspace.pca.estimator import PCA, fit_up_to
from facerec.translation import local_number, tr, translatable

SLIDER_STEPS, SWEPT_COMPONENTS = 28, 200


def capped(counts: Iterable[int], rank: int) -> list[int]:
    """The sheet's own values of ℓ in rising order, none above the rank."""
    return sorted({min(count, rank) for count in counts})


def psnr(mean_squared_error: np.ndarray | float, white: float = 1) -> np.ndarray:
    """The peak signal-to-noise ratio in decibels. A perfect copy stops at 100.

    It takes an error and not two images, because the exercises also predict errors from
    eigenvalues.
    """
    return -10 * np.log10(np.maximum(np.divide(mean_squared_error, white**2), 1e-10))


def separation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How far apart two groups' means are in each column, in standard deviations of a group."""
    spread = np.sqrt((first.var(axis=0) + second.var(axis=0)) / 2)
    return np.abs(first.mean(axis=0) - second.mean(axis=0)) / spread


def add_recognition(
    result: Result, data: SplitData, chosen: int, levels: Mapping[str, float]
) -> tuple[np.ndarray, np.ndarray, Evaluation]:
    """Return the accuracy for each ℓ, and at `chosen` the nearest training images and answers."""
    most = min(max(SWEPT_COMPONENTS, chosen), data.rank)
    gallery, queries = data.scores(data.train.matrix, most), data.scores(data.test.matrix, most)
    accuracy = accuracy_of_scores(gallery, data.train.labels, queries, data.test.labels)
    baseline = majority_baseline(data.train.labels, data.test.labels)
    result.add_heading(tr("Recognition by the nearest neighbour"))
    result.explain("The majority baseline is the accuracy of always answering the commonest label.")
    add_accuracy_curve(result, accuracy, {**levels, translatable("majority baseline"): baseline})
    result.explain("The next figures look at the answers at ℓ={chosen}.", chosen=chosen)
    found = nearest(gallery[:, :chosen], queries[:, :chosen])[1][:, 0]
    evaluation = Evaluation(data.test.labels, data.train.labels[found])
    add_confusions(result, evaluation)
    return accuracy, found, evaluation


def check_equal(result: Result, claim: str, gap: float, tolerance: float = 1e-9) -> None:
    """Check that two things, which differ by `gap`, are equal but for rounding."""
    measured = tr("The largest difference is {gap:.1e}.", gap=gap)
    threshold = tr("Up to {tolerance:.0e} counts as rounding.", tolerance=tolerance)
    result.add_check(claim, measured, gap <= tolerance, threshold)


def too_few_images(name: str, needed: int) -> TooLittleDataError:
    return TooLittleDataError(tr("{name}: needs {count} different images", name=name, count=needed))


def one_of_each(labels: np.ndarray, count: int) -> np.ndarray:
    """The index of the first image of up to `count` labels."""
    return np.unique(labels, return_index=True)[1][:count]


def draw_projection(ax: Axes, points: np.ndarray, feet: np.ndarray, title: str) -> None:
    """A few points in the plane, each joined to its foot on a line."""
    ax.plot(*points.T, "o", ms=5, label=tr("point"), zorder=3)
    ax.plot(*feet.T, "s", ms=3.5, label=tr("decoded"), zorder=3)
    ax.axline(feet[0], feet[-1], color=BLACK, lw=1, label=tr("the line that is kept"))
    ax.plot(*np.transpose([points, feet], (2, 0, 1)), "--", color=GREY, lw=1, label=tr("error"))
    limits = points.min() - 0.7, points.max() + 0.7
    ax.set(title=title, xlabel="x₁", ylabel="x₂", xlim=limits, ylim=limits, aspect="equal")
    ax.legend()


def draw_groups(points: np.ndarray, groups: np.ndarray) -> Axes:
    """Groups of points in the plane, to scale. A legend can name them along with other things."""
    ax = figures.score_map(points, groups, axis_names=("x₁", "x₂"), key=None, ax=blank(3.4))
    for dots, group in zip(ax.collections, np.unique(groups), strict=True):
        dots.set_label(group)
    ax.set_aspect("equal", adjustable="datalim")
    return ax


def add_score_histograms(result: Result, scores: np.ndarray, groups: np.ndarray, alt: str) -> None:
    def draw() -> Figure:
        figure, axes = panels(2, height=2.2, narrowest=1.5, sharey=True)
        bins = np.linspace(scores.min(), scores.max(), 40)
        for at, ax in enumerate(axes):
            histograms({g: scores[groups == g, at] for g in np.unique(groups)}, bins, ax=ax)
            ax.set_xlabel(tr("score on PC{number}", number=at + 1))
        axes[0].set_ylabel(tr("points"))
        return figure

    result.add_figure("scores", draw, tr("What is left of the groups in one score."), alt)


def add_pairs(result: Result, name: str, tests: Dataset, neighbors: Dataset, caption: str) -> None:
    """Each test image beside its nearest training image."""
    pairs = np.concatenate([tests.images, neighbors.images], axis=2)
    # A line that is too long loses its middle, which must not be the arrow.
    captions = [
        truth + ("\n" if len(f"{truth} → {guess}") > LONGEST_NAME else " ") + f"→\xa0{guess}"
        for truth, guess in zip(tests.labels, neighbors.labels, strict=True)
    ]
    right = tests.labels == neighbors.labels
    result.add_figure(
        name,
        lambda: figures.image_grid(pairs, captions, columns=6, right=right, white=255, ax=blank()),
        caption,
        tr("Pairs of images that look alike, each marked as right or wrong."),
    )


def add_divisions(
    result: Result, context: Context, dataset: Dataset, counts: Sequence[int]
) -> None:
    """The nearest neighbour's accuracy at each ℓ, for every division by the course's rule."""
    masks = context.test_masks(dataset)
    counts = capped(counts, min((int(np.sum(~mask)) - 1 for mask in masks), default=1))
    accuracy: dict[str, list[float]] = {f"ℓ={count}": [] for count in counts}
    for data in context.divisions(dataset, masks):
        pca = fit_up_to(data.train.matrix, max(counts))
        gallery, queries = pca.transform(data.train.matrix), pca.transform(data.test.matrix)
        for count, each in zip(counts, accuracy.values(), strict=True):
            each.append(data.neighbor_accuracy(gallery[:, :count], queries[:, :count]))
    add_spread(result, context, accuracy)


def add_spread(result: Result, context: Context, accuracy: Mapping[str, Sequence[float]]) -> None:
    """The mean and the spread of each method's accuracy over the divisions, if there are any."""
    if not (count := min(map(len, accuracy.values()))):
        return
    rule = context.settings.split
    rows = [(name, np.mean(a), np.std(a, ddof=int(count > 1))) for name, a in accuracy.items()]
    result.add_heading(tr("Your split: {rule}", rule=rule))
    caption = tr(
        "The mean accuracy over the divisions into training and test images, of which there are "
        "{count:,}. Everything is fitted anew for each. The spread is the standard deviation.",
        count=count,
    )
    formats = {translatable("method"): "", translatable("mean"): ".1%"}
    formats[translatable("spread")] = ".1%"
    result.add_rows("split", caption, formats, rows)
    result.numbers["split"] = {"rule": rule, "divisions": count}
    result.numbers["split"] |= {name: {"mean": mean, "spread": sd} for name, mean, sd in rows}
    listed = "; ".join(
        tr("{name}: {level:.1%}", name=name, level=mean)
        + (count > 1) * f" ± {local_number(sd, '.1%')}"
        for name, mean, sd in rows
    )
    result.headline = tr("With {rule}, the accuracy is: {listed}.", rule=rule, listed=listed)


def add_components(result: Result, pca: PCA, shape: tuple[int, int], count: int) -> None:
    """The mean and the first components, as images."""
    images = pca.components_[:count].reshape(-1, *shape)
    add_eigenimages(result, pca.mean_.reshape(shape), images, pca.explained_variance_ratio_)


def add_reconstructions(
    result: Result, data: SplitData, counts: Iterable[int], examples: int
) -> None:
    """A training image and a test image of each of the first labels, up to the full rank."""
    sides = {translatable("training"): data.train, translatable("test"): data.test}
    each = [side.matrix[one_of_each(side.labels, examples)] for side in sides.values()]
    chosen = np.array([row for pair in zip(*each, strict=False) for row in pair])
    names = list(sides) * (len(chosen) // 2)
    counts = capped((*counts, data.rank), data.rank)
    stages = [data.reconstruct(chosen, count) for count in counts]
    rows = np.stack([data.as_images(stage) for stage in (*stages, chosen)], axis=1)
    titles = [*(f"ℓ={count}" for count in counts), tr("original")]
    result.add_figure(
        "reconstructions",
        lambda: figures.image_rows(rows, names, titles, white=255, ax=blank()),
        tr(
            "Images rebuilt from their first ℓ scores. The PCA was fitted on the training images, "
            "and has not seen the test images. With all {rank} components, a training image comes "
            "back exactly.",
            rank=data.rank,
        ),
        tr("Rows of images that sharpen from left to right."),
    )
    originals = np.hstack(list(data.as_images(chosen)))
    frames = {}
    for count in np.unique(np.geomspace(1, data.rank, SLIDER_STEPS).round().astype(int)).tolist():
        rebuilt = np.hstack(list(data.as_images(data.reconstruct(chosen, count))))
        frames[count] = np.vstack([rebuilt.clip(0, 255).round().astype(np.uint8), originals])
    result.add_slider(frames, tr("Move ℓ, and compare with the originals in the lower row."))

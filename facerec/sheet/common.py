"""The calculations, checks and pictures that several exercises share."""

from collections.abc import Iterable

import numpy as np

from facerec import figures
from facerec.figures.canvas import blank
from facerec.recognition.evaluation import Evaluation
from facerec.report.result import Result
from facerec.report.sections import add_eigenimages
from facerec.sheet.context import SplitData
from facerec.subspace.pca.estimator import PCA
from facerec.translation import tr

SLIDER_STEPS = 28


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


def commonest_mistake(evaluation: Evaluation) -> str:
    """A sentence to follow another, or nothing if there is no mistake."""
    if not (confusions := evaluation.confusions()):
        return ""
    truth, guess, times = confusions[0]
    if times == 1:
        return tr(" No mistake is made twice.")
    return tr(
        " The commonest mistake, which is made {times} times, takes {truth} for {guess}.",
        times=times,
        truth=truth,
        guess=guess,
    )


def check_equal(result: Result, claim: str, gap: float, tolerance: float = 1e-9) -> None:
    """Check that two things, which differ by `gap`, are equal but for rounding."""
    measured = tr("The largest difference is {gap:.1e}.", gap=gap)
    result.add_check(
        claim,
        measured,
        gap <= tolerance,
        tr("Up to {tolerance:.0e} counts as rounding.", tolerance=tolerance),
    )


def one_of_each(labels: np.ndarray, count: int) -> np.ndarray:
    """The index of the first image of up to `count` labels."""
    return np.unique(labels, return_index=True)[1][:count]


def add_components(result: Result, pca: PCA, shape: tuple[int, int], count: int) -> None:
    """The mean and the first components, as images."""
    images = pca.components_[:count].reshape(-1, *shape)
    add_eigenimages(result, pca.mean_.reshape(shape), images, pca.explained_variance_ratio_)


def add_reconstructions(
    result: Result, data: SplitData, counts: Iterable[int], examples: int
) -> None:
    chosen = data.test.matrix[one_of_each(data.test.labels, examples)]
    counts = capped(counts, data.rank)
    stages = [data.reconstruct(chosen, count) for count in counts]
    rows = np.stack([data.as_images(stage) for stage in (*stages, chosen)], axis=1)
    titles = [*(f"ℓ={count}" for count in counts), tr("original")]
    result.add_figure(
        "reconstructions",
        lambda: figures.image_rows(rows, column_titles=titles, white=255, ax=blank()),
        tr("Test images, which the PCA has not seen, rebuilt from their first ℓ scores."),
        tr(
            "{count} rows of images that sharpen from ℓ={first_count} to ℓ={last_count}.",
            count=len(chosen),
            first_count=counts[0],
            last_count=counts[-1],
        ),
    )
    originals = np.hstack(list(data.as_images(chosen)))
    frames = {}
    for count in np.unique(np.geomspace(1, data.rank, SLIDER_STEPS).round().astype(int)).tolist():
        rebuilt = np.hstack(list(data.as_images(data.reconstruct(chosen, count))))
        frames[count] = np.vstack([rebuilt.clip(0, 255).round().astype(np.uint8), originals])
    result.add_slider(
        frames, tr("Move ℓ, and compare the rebuilt images with the originals below.")
    )

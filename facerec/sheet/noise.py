"""The experiments of the noisy MNIST exercise: a fixed ℓ at each σ, and denoisers that adapt."""

import warnings
from dataclasses import dataclass

import numpy as np
from matplotlib.figure import Figure
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import LogisticRegression

from facerec import figures
from facerec.figures.canvas import blank, panels
from facerec.figures.charts import logarithmic
from facerec.progress import task, track
from facerec.report.result import Result
from facerec.sheet.common import capped, one_of_each, psnr
from facerec.sheet.context import Context, SplitData
from facerec.subspace.blocks import project, row_blocks, slices, squared_lengths
from facerec.subspace.denoising.denoiser import Denoiser
from facerec.subspace.neighbors.search import nearest
from facerec.subspace.pca.estimator import fit_up_to
from facerec.subspace.sampling import random_rows
from facerec.translation import tr, translatable

MAX_COMPONENTS, ITERATIONS = 300, 100
GALLERY_PART = 20_000
NEIGHBOR_COUNTS = (5, 10, 20, 30, 50, 100, 150)
FEWER_QUERIES = 1000  # at half and twice the σ that was asked for; the searches take most time
METHODS = (translatable("truncate"), translatable("shrink"), translatable("mixture"))
SAMPLE, QUICK_SAMPLE = 1000, 200


@dataclass(frozen=True)
class NoiseLevel:
    """What one σ gives. Curves have an entry for each ℓ from 1; errors are fractions."""

    sigma: float
    noisy: np.ndarray  # the test digits
    noisy_psnr: float
    psnr: np.ndarray
    noisy_regression: float
    regression: np.ndarray
    pixel_neighbor: float
    neighbor: dict[int, float]


def in_unit_range(matrix: np.ndarray) -> np.ndarray:
    return matrix / np.float32(255)


def fit_regression(data: SplitData) -> LogisticRegression:
    data.require_two_labels()
    with task("Fitting the logistic regression"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # the report states the early stop
        model = LogisticRegression(max_iter=ITERATIONS)
        return model.fit(in_unit_range(data.train.matrix), data.train.labels)


def measure_noise_level(
    context: Context, data: SplitData, regression: LogisticRegression, sigma: float, chosen: int
) -> NoiseLevel:
    noisy = _with_noise(data.test.matrix, sigma, context.rng("test noise"))
    most = min(max(MAX_COMPONENTS, chosen), data.rank)
    psnrs, errors = _curves(data, regression, noisy, most)
    asked = np.arange(len(noisy))
    if sigma != context.settings.sigma:
        asked = context.rng("fewer queries").permutation(asked)[:FEWER_QUERIES]

    def error(found: np.ndarray) -> float:
        return float(np.mean(data.train.labels[found] != data.test.labels[asked]))

    counts = capped((*NEIGHBOR_COUNTS, chosen), most)
    gallery = _with_noise(data.train.matrix, sigma, context.rng("train noise"))
    on_pixels = error(_nearest_in_parts(gallery, noisy[asked]))
    pca = fit_up_to(gallery, counts[-1])
    gallery, queries = pca.transform(gallery), pca.transform(noisy[asked])
    return NoiseLevel(
        sigma=sigma,
        noisy=noisy,
        noisy_psnr=float(psnr(np.mean((noisy - data.test.matrix / 255) ** 2))),
        psnr=psnrs,
        noisy_regression=1 - regression.score(noisy, data.test.labels),
        regression=errors,
        pixel_neighbor=on_pixels,
        neighbor={n: error(nearest(gallery[:, :n], queries[:, :n])[1][:, 0]) for n in counts},
    )


def _with_noise(matrix: np.ndarray, sigma: float, rng: np.random.Generator) -> np.ndarray:
    noisy = rng.standard_normal(matrix.shape, np.float32)
    noisy *= np.float32(sigma)
    for rows in row_blocks(matrix):
        noisy[rows] += in_unit_range(matrix[rows])
    return noisy


def _nearest_in_parts(gallery: np.ndarray, queries: np.ndarray) -> np.ndarray:
    """Each query's nearest row. A search copies its gallery, so it gets a part at a time."""
    least, found = np.full(len(queries), np.inf), np.zeros(len(queries), int)
    for part in slices(len(gallery), GALLERY_PART):
        distances, rows = (column[:, 0] for column in nearest(gallery[part], queries))
        found = np.where(distances < least, part.start + rows, found)
        least = np.minimum(distances, least)
    return found


def _curves(
    data: SplitData, regression: LogisticRegression, noisy: np.ndarray, most: int
) -> tuple[np.ndarray, np.ndarray]:
    """The PSNR and the regression's error, after denoising with each ℓ from 1 to `most`."""
    clean, mean, axes = data.test.matrix, data.pca.mean_ / 255, data.pca.components_[:most]
    z_clean, z_noisy = data.scores(clean, most) / 255, project(noisy, mean, axes)

    # Each component swaps the clean digit's part along it for the noise along it.
    change = np.mean((z_noisy - z_clean) ** 2 - z_clean**2, axis=0)
    squared_error = np.mean(squared_lengths(clean / 255 - mean)) + np.cumsum(change)

    # The regression is linear, so each component adds its own term to the decision values.
    decisions = np.tile(regression.coef_ @ mean + regression.intercept_, (len(noisy), 1))
    errors = []
    for z, weights in zip(z_noisy.T, axes @ regression.coef_.T, strict=True):
        decisions += np.outer(z, weights)
        codes = decisions.argmax(axis=1) if len(weights) > 1 else (decisions[:, 0] > 0).astype(int)
        errors.append(np.mean(regression.classes_[codes] != data.test.labels))
    return psnr(squared_error / clean.shape[1]), np.array(errors)


def add_denoisers(
    result: Result,
    context: Context,
    levels: list[NoiseLevel],
    regression: LogisticRegression,
    chosen: int,
) -> None:
    data = context.digits
    most = QUICK_SAMPLE if context.settings.quick else SAMPLE
    rows = random_rows(len(data.test), most, context.rng("denoisers"))
    clean, labels = in_unit_range(data.test.matrix[rows]), data.test.labels[rows]
    _explain(result, data, len(rows))

    noisy = [255 * level.noisy[rows] for level in levels]
    fixed = translatable("ℓ={chosen}, clipped", chosen=chosen)
    outputs = {fixed: [data.reconstruct(y, chosen) for y in noisy]}
    for method in track(METHODS, "Denoisers"):
        denoiser = Denoiser(method, image_shape=data.shape).fit(data.train.matrix)
        outputs[method] = [denoiser.transform(y) for y in noisy]
    found = [float(denoiser.estimate_sigma(y).mean()) / 255 for y in noisy]
    outputs = {name: [(x / 255).clip(0, 1) for x in each] for name, each in outputs.items()}
    psnrs = {
        name: [float(psnr(np.mean((x - clean) ** 2))) for x in each]
        for name, each in outputs.items()
    }
    errors = {
        name: [1 - regression.score(x, labels) for x in each] for name, each in outputs.items()
    }
    clean_error = 1 - regression.score(clean, labels)

    sigmas = [level.sigma for level in levels]
    title, shown = translatable("noisy, σ={sigma:g}", sigma=sigmas[1]), one_of_each(labels, 10)
    pictures = [(translatable("clean"), clean[shown]), (title, noisy[1][shown] / 255)]
    pictures += [(name, each[1][shown]) for name, each in outputs.items()]
    caption = tr("The same noisy digits under a fixed ℓ, and under the three methods that adapt.")
    add_digit_rows(result, "denoisers", pictures, data, caption)
    _draw_curves(result, sigmas, psnrs, errors, clean_error)
    table = [
        (sigma, found[at], name, psnrs[name][at], errors[name][at])
        for at, sigma in enumerate(sigmas)
        for name in outputs
    ]
    caption = tr("The noise that was added, its mean estimate, and what each method makes of it.")
    formats = {"σ": "", translatable("estimated σ"): ".3f", translatable("method"): ""}
    formats |= {"PSNR": ".1f", translatable("regression's error"): ".1%"}
    result.add_rows("denoisers", caption, formats, table)
    result.numbers["denoisers"] = {
        sigma: {"estimated_sigma": found[at]}
        | {name: {"psnr": psnrs[name][at], "error": errors[name][at]} for name in outputs}
        for at, sigma in enumerate(sigmas)
    }
    decibels = [psnrs[method][1] for method in METHODS]
    result.add_check(
        tr("Shrinking beats truncating, and the mixture beats both."),
        tr("They reach {dB[0]:.1f}, {dB[1]:.1f} and {dB[2]:.1f} dB at the middle σ.", dB=decibels),
        decibels[0] < decibels[1] < decibels[2],
        tr("Each of the three must have a higher PSNR than the one before."),
    )
    result.interpret(
        "In the last rows of digits, compare the backgrounds. One PCA of all digits leaves ghosts "
        "of other strokes there. The mixture first finds out what kind of digit it sees, so it "
        "needs fewer components and lets less noise through."
    )


def _explain(result: Result, data: SplitData, count: int) -> None:
    result.add_heading(tr("Without knowing σ or ℓ"))
    result.explain(
        "Clean digits hardly vary in some directions, so what a noisy image y has in those "
        "directions tells its σ. Truncating then keeps the components whose eigenvalue λ exceeds "
        "σ². Shrinking keeps the share of each score z that is signal, which is the best that a "
        "linear map can do. The mixture shrinks in the PCAs of many groups g of similar digits, "
        "and of similar patches, and weights each group by the probability P that y belongs to it. "
        "A hat marks an estimate, and k is the number of a component."
    )
    result.add_formula(
        r"\hat{z}_k = \frac{\lambda_k}{\lambda_k + \sigma^2}\,z_k"
        r"\qquad \hat{x} = \sum_g \mathrm{P}(g \mid y)\,\hat{x}_g",
        tr("each score shrinks, and the mixture adds the groups' answers by their probabilities"),
    )
    result.explain(
        "These are measured on {count:,} of the {test_count:,} test digits, and all outputs are "
        "clipped to [0, 1]. Unlike above, that includes the fixed ℓ. Clipping raises its PSNR, but "
        "turns the noise that is left into a grey haze, which can mislead the regression.",
        count=count,
        test_count=len(data.test),
    )


def add_digit_rows(
    result: Result, name: str, rows: list[tuple[str, np.ndarray]], data: SplitData, caption: str
) -> None:
    """Each row has a title, and digits with pixels in [0, 1]."""
    images, titles = [data.as_images(matrix) for _, matrix in rows], [title for title, _ in rows]
    alt = tr("A row of clean digits, above noisy and denoised rows of the same digits.")
    result.add_figure(
        name, lambda: figures.image_rows(images, titles, white=1, ax=blank()), caption, alt
    )


def _draw_curves(
    result: Result,
    sigmas: list[float],
    psnrs: dict[str, list[float]],
    errors: dict[str, list[float]],
    clean_error: float,
) -> None:
    def draw() -> Figure:
        figure, (left, right) = panels(2)
        figures.curves(sigmas, psnrs, ylabel="PSNR (dB)", ax=left)
        levels, label = {translatable("clean digits"): clean_error}, tr("the regression's error")
        figures.curves(sigmas, errors, levels=levels, ylabel=label, percent=True, ax=right)
        for ax in (left, right):
            logarithmic(ax, "x")
            ax.set(xticks=sigmas, xlabel=tr("noise σ"))
            ax.minorticks_off()
        return figure

    result.add_figure(
        "denoisers-by-noise",
        draw,
        tr("Each method against the noise."),
        tr("One curve for each method: the PSNR falls and the error rises with σ."),
    )

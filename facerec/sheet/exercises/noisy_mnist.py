"""Noisy MNIST: projecting onto the first components drops most of the noise."""

import numpy as np
from matplotlib.axes import Axes

from facerec import figures
from facerec.figures.canvas import blank
from facerec.figures.style import BLACK, DASHES
from facerec.progress import track
from facerec.report.result import Result
from facerec.sheet.common import capped, one_of_each
from facerec.sheet.context import Context, SplitData
from facerec.sheet.noise import (
    FEWER_QUERIES,
    ITERATIONS,
    NoiseLevel,
    add_denoisers,
    add_digit_rows,
    fit_regression,
    in_unit_range,
    measure_noise_level,
)
from facerec.translation import tr, translatable

COMPONENTS = 150


def run(context: Context) -> Result:
    question = tr("Does dropping small components remove noise, and does that help a classifier?")
    result = Result("noisy-mnist", tr("Noisy MNIST"), question)
    data, sigma = context.digits, context.settings.sigma
    chosen = context.components(COMPONENTS, data.rank)
    result.explain(
        "{description} Pixels lie in [0, 1]. Each gets Gaussian noise with the standard deviation "
        "σ, which is not clipped. The noise spreads evenly over all directions, while a digit x "
        "lies mostly in the first few. Keeping ℓ components keeps ℓ parts of the noise, and loses "
        "the eigenvalues λ of the components whose number k is higher. Together these make the "
        "reconstruction error E, the expected squared distance from the rebuilt digit to the clean "
        "one. Dividing E by the number of pixels gives the mean squared error (MSE), which we "
        "state as the peak signal-to-noise ratio (PSNR) in decibels, for which higher is better.",
        description=data.description,
    )
    result.add_formula(
        r"E = \ell\,\sigma^2 + \sum_{k > \ell} \lambda_k"
        r"\qquad \mathrm{PSNR} = -10\,\log_{10} \mathrm{MSE}",
        tr("the reconstruction error is ell sigma squared plus the sum of the dropped eigenvalues"),
    )
    regression = fit_regression(data)
    sigmas = (sigma / 2, sigma, sigma * 2)
    levels = [
        measure_noise_level(context, data, regression, s, chosen)
        for s in track(sigmas, "Noise levels")
    ]
    _show_digits(result, data, levels, chosen)
    _report_psnr(result, data, levels, chosen)
    clean_error = 1 - regression.score(in_unit_range(data.test.matrix), data.test.labels)
    _report_regression(result, levels, chosen, clean_error)
    _report_noisy_gallery(result, levels, chosen)
    _report_clean_gallery(result, data, levels[1], chosen)
    add_denoisers(result, context, levels, regression, chosen)
    return result


def _show_digits(result: Result, data: SplitData, levels: list[NoiseLevel], chosen: int) -> None:
    examples = one_of_each(data.test.labels, 10)
    rows = [(translatable("clean"), in_unit_range(data.test.matrix[examples]))]
    denoised = translatable("denoised, ℓ={chosen}", chosen=chosen)
    for level in levels:
        noisy = level.noisy[examples]
        rows.append((translatable("noisy, σ={sigma:g}", sigma=level.sigma), noisy))
        rows.append((denoised, data.reconstruct(noisy * 255, chosen) / 255))
    caption = tr(
        "Test digits with noise, and rebuilt from the components of the clean training digits. "
        "Only the picture is clipped to [0, 1]."
    )
    add_digit_rows(result, "digits", rows, data, caption)


def _add_curves(
    result: Result,
    name: str,
    counts: np.ndarray,
    curves: dict[float, tuple[np.ndarray, float]],
    caption: str,
) -> None:
    """For each σ: a curve against ℓ with its peak, and the level without PCA."""
    series = {
        translatable("σ={sigma:g}", sigma=sigma): curve for sigma, (curve, _) in curves.items()
    }

    def draw() -> Axes:
        ylabel = "PSNR (dB)" if name == "psnr" else tr("accuracy")
        ax = figures.curves(counts, series, ylabel=ylabel, percent=name != "psnr", ax=blank())
        for line, dashes, (sigma, (_, without)) in zip(
            list(ax.lines), DASHES, curves.items(), strict=False
        ):
            look = {"color": line.get_color(), "ls": dashes, "lw": 0.7}
            ax.axhline(without, label=tr("σ={sigma:g}, no PCA", sigma=sigma), **look)
        best = [(counts[curve.argmax()], curve.max()) for curve in series.values()]
        ax.plot(*np.transpose(best), "*", color=BLACK, mfc="white", ms=9, label=tr("best ℓ"))
        ax.legend()
        return ax

    caption += tr(" Stars mark the best ℓ; the thin lines are for the noisy pixels, without PCA.")
    result.add_figure(name, draw, caption, tr("One curve for each level of noise, with its peak."))
    result.add_table(f"{name}-curves", "", {"components": counts} | series, shown=0)


def _report_psnr(result: Result, data: SplitData, levels: list[NoiseLevel], chosen: int) -> None:
    counts = np.arange(1, len(levels[0].psnr) + 1)
    curves = {level.sigma: (level.psnr, level.noisy_psnr) for level in levels}
    _add_curves(result, "psnr", counts, curves, tr("Likeness to the clean digits."))
    best = [int(level.psnr.argmax()) + 1 for level in levels]
    variances = data.pca.explained_variance_ / 255**2
    columns = {
        "σ": [level.sigma for level in levels],
        translatable("noisy"): [level.noisy_psnr for level in levels],
        f"ℓ={chosen}": [level.psnr[chosen - 1] for level in levels],
        translatable("at the best ℓ"): [level.psnr.max() for level in levels],
        translatable("best ℓ"): best,
        translatable("eigenvalues above σ²"): [
            int(np.sum(variances > level.sigma**2)) for level in levels
        ],
    }
    caption = tr("PSNR in dB. By the formula, a component is worth keeping while λ > σ².")
    result.add_table("psnr", caption, columns, dict.fromkeys(list(columns)[1:4], ".1f"))
    result.numbers["n_components"] = chosen
    result.numbers["psnr"] = {
        t.sigma: {"noisy": t.noisy_psnr, "denoised": t.psnr[chosen - 1], "best_components": count}
        for t, count in zip(levels, best, strict=True)
    }
    falls = best[0] >= best[1] >= best[2] and best[0] > best[2]
    result.add_check(
        tr("The best ℓ falls as the noise rises."),
        tr("By PSNR it is {best[0]}, {best[1]} and {best[2]}.", best=best),
        falls,
        tr("It must never rise, and must end lower than it starts."),
    )
    result.interpret(
        "Each PSNR curve has a peak. To its left, dropping components loses too much of the digit, "
        "and to its right, each further component adds more noise than digit. So more noise calls "
        "for a smaller ℓ."
    )


def _report_regression(
    result: Result, levels: list[NoiseLevel], chosen: int, clean_error: float
) -> None:
    result.add_heading(tr("(a) A classifier that was trained on clean digits"))
    result.explain(
        "A logistic regression on all the pixels learns from the clean training digits, in at most "
        "{iterations} steps. It is given the noisy test digits, and then the denoised ones.",
        iterations=ITERATIONS,
    )
    counts = np.arange(1, len(levels[0].regression) + 1)
    curves = {t.sigma: (1 - t.regression, 1 - t.noisy_regression) for t in levels}
    _add_curves(result, "regression", counts, curves, tr("The regression's accuracy."))
    errors = {
        t.sigma: {
            translatable("clean"): clean_error,
            translatable("noisy"): t.noisy_regression,
            translatable("denoised"): t.regression[chosen - 1],
        }
        for t in levels
    }
    _add_errors(
        result, "regression", tr("Its error, denoising with ℓ={chosen}.", chosen=chosen), errors
    )
    main = levels[1]
    claim = tr("Denoising helps a classifier that was trained on clean digits.")
    _check_gain(result, claim, main, main.noisy_regression, main.regression[chosen - 1])
    result.interpret(
        "The regression errs on {clean_error:.1%} of clean digits. It also gives weight to "
        "directions in which clean digits hardly vary, and noise in those directions misleads it. "
        "Projecting removes them, so compare each of its curves with the thin line of the same "
        "colour.",
        clean_error=clean_error,
    )


def _report_noisy_gallery(result: Result, levels: list[NoiseLevel], chosen: int) -> None:
    result.add_heading(tr("(b) Only noisy digits exist"))
    fewer = tr(
        " At the least and the most noise, {fewer_queries:,} random test digits are used.",
        fewer_queries=FEWER_QUERIES,
    )
    result.add_text(
        tr(
            "The training digits are noisy too, and the PCA is fitted on them. The nearest "
            "neighbour is found on the pixels, and then on ℓ scores."
        )
        + (fewer if len(levels[0].noisy) > FEWER_QUERIES else "")
    )
    counts = np.array(list(levels[0].neighbor))
    curves = {
        t.sigma: (1 - np.array(list(t.neighbor.values())), 1 - t.pixel_neighbor) for t in levels
    }
    _add_curves(result, "neighbour", counts, curves, tr("The neighbour's accuracy."))
    shown = capped((50, chosen), counts[-1])[::-1]
    errors = {
        t.sigma: {translatable("pixels"): t.pixel_neighbor}
        | {f"ℓ={n}": t.neighbor[n] for n in shown}
        for t in levels
    }
    _add_errors(result, "neighbour", tr("Its error."), errors)
    main = levels[1]
    before, after = main.pixel_neighbor, main.neighbor[chosen]
    claim = tr("Among noisy digits, scores find better neighbours than pixels do.")
    _check_gain(result, claim, main, before, after)
    result.headline = tr(
        "At σ={sigma:g}, ℓ={chosen} takes a regression's error from {noisy_regression:.1%} to "
        "{regression:.1%}, and the nearest neighbour's from {before:.1%} to {after:.1%}.",
        sigma=main.sigma,
        chosen=chosen,
        noisy_regression=main.noisy_regression,
        regression=main.regression[chosen - 1],
        before=before,
        after=after,
    )
    result.interpret(
        "When the training digits are noisy too, the noise of all the pixels adds to every "
        "distance, and by a different amount for each digit. Fewer scores let less of it in, which "
        "is why the neighbour's curves peak at a small ℓ."
    )


def _report_clean_gallery(result: Result, data: SplitData, level: NoiseLevel, chosen: int) -> None:
    result.add_heading(tr("Where PCA does not help: clean training digits"))
    result.explain(
        "Noise at right angles to the span of the digits adds the same amount to the squared "
        "distance to every clean training digit. Removing it cannot change which one is nearest. "
        "Only the small components inside that span are left to make a difference."
    )
    noisy = level.noisy * 255
    on_pixels = 1 - data.neighbor_accuracy(data.train.matrix, noisy)
    gallery, queries = data.scores(data.train.matrix, chosen), data.scores(noisy, chosen)
    on_scores = 1 - data.neighbor_accuracy(gallery, queries)
    errors = {level.sigma: {translatable("pixels"): on_pixels, f"ℓ={chosen}": on_scores}}
    _add_errors(
        result, "clean-gallery", tr("The nearest neighbour's error on noisy digits."), errors
    )
    margin = max(0.01, _margin(on_pixels, level))
    result.add_check(
        tr("With clean training digits, PCA gains next to nothing."),
        _change(level, on_pixels, on_scores),
        on_pixels - on_scores < margin,
        tr("It must fall by less than {margin:.2f} percentage points.", margin=100 * margin),
    )


def _margin(error: float, level: NoiseLevel) -> float:
    """Two standard errors of an error rate on the test digits."""
    return 2 * float(np.sqrt(error * (1 - error) / len(level.noisy)))


def _change(level: NoiseLevel, before: float, after: float) -> str:
    return tr(
        "At σ={sigma:g} the error goes from {before:.1%} to {after:.1%}.",
        sigma=level.sigma,
        before=before,
        after=after,
    )


def _check_gain(result: Result, claim: str, level: NoiseLevel, before: float, after: float) -> None:
    margin = _margin(before, level)
    threshold = tr(
        "It must fall by two standard errors, or {margin:.2f} points.", margin=100 * margin
    )
    result.add_check(claim, _change(level, before, after), before - after > margin, threshold)


def _add_errors(
    result: Result, name: str, caption: str, errors: dict[float, dict[str, float]]
) -> None:
    names = list(next(iter(errors.values())))
    columns = {"σ": list(errors)} | {key: [row[key] for row in errors.values()] for key in names}
    result.add_table(name, caption, columns, dict.fromkeys(names, ".1%"))
    result.numbers[f"{name.replace('-', '_')}_error"] = errors

"""The curse of dimensionality: distances grow, and concentrate."""

import numpy as np
from matplotlib.figure import Figure
from scipy.spatial.distance import pdist

from facerec import figures
from facerec.figures.canvas import panels
from facerec.figures.charts import histograms, logarithmic
from facerec.report.result import Result
from facerec.sheet.context import Context
from facerec.translation import tr, translatable

POINTS, VARIANCE = 40, 0.25
DIMENSIONS = np.array([2, 5, 10, 30, 100, 300, 1000, 10000])
PICTURED = (2, 10, 100, 1000)


def run(context: Context) -> Result:
    question = tr("What happens to near and far as the dimension grows?")
    result = Result("curse", tr("The curse of dimensionality"), question)
    result.explain(
        "{points} points come from two Gaussian groups in D dimensions, with the means (1, …, 1) "
        "and (−1, …, −1). Each coordinate has the variance σ² = {variance}. A squared distance is "
        "a sum of D independent terms. It grows like D, and its spread only like √D. So the "
        "distances settle at d₁ within a group, and at d₂ between the groups:",
        points=POINTS,
        variance=VARIANCE,
    )
    result.add_formula(
        r"d_1 \approx \sqrt{2\sigma^2 D} \qquad d_2 \approx \sqrt{(2\sigma^2 + 4)\,D}",
        tr("d 1 is the root of 2 sigma squared D, and d 2 has 4 D more under the root"),
    )
    rng, centres = context.rng("curse"), np.repeat([[-1.0], [1.0]], POINTS // 2, axis=0)
    same_group = pdist(centres) == 0
    distances = [pdist(rng.normal(centres, VARIANCE**0.5, (POINTS, D))) for D in DIMENSIONS]
    within, between = np.array(distances)[:, same_group], np.array(distances)[:, ~same_group]
    _add_histograms(result, within, between)

    ratio = within.max(axis=1) / within.min(axis=1)
    table = {
        "D": DIMENSIONS,
        translatable("within"): within.mean(axis=1),
        translatable("within, expected"): np.sqrt(2 * VARIANCE * DIMENSIONS),
        translatable("between"): between.mean(axis=1),
        translatable("between, expected"): np.sqrt((2 * VARIANCE + 4) * DIMENSIONS),
        translatable("farthest ÷ nearest, within"): ratio,
    }
    _add_curves(result, table, ratio)
    result.add_table("distances", tr("Mean distances, measured and expected."), table, ".2f")

    measured = {"within, expected": within[-1], "between, expected": between[-1]}
    worst = max(np.abs(each / table[name][-1] - 1).max() for name, each in measured.items())
    change = {"first": ratio[0], "fewest": DIMENSIONS[0], "last": ratio[-1], "most": DIMENSIONS[-1]}
    result.numbers = {"dimensions": DIMENSIONS, "farthest_over_nearest": ratio}
    result.numbers |= {"within": table["within"], "between": table["between"]}
    result.add_check(
        tr("Distances concentrate at the two values."),
        tr("In the most dimensions, every one is within {worst:.1%} of its value.", worst=worst),
        worst < 0.05,
        tr("They must be within 5%."),
    )
    result.add_check(
        tr("Inside a group, near and far become alike."),
        tr("Farthest ÷ nearest falls from {first:.1f} to {last:.2f}.", **change),
        ratio[-1] < 1.1 < ratio[0],
        tr("The ratio must fall below 1.1."),
    )
    result.headline = tr(
        "Inside a group, the farthest distance over the nearest is {first:.1f} in {fewest} "
        "dimensions, and {last:.2f} in {most:,}.",
        **change,
    )
    result.interpret(
        "In the histograms, watch the two humps narrow as D grows. The groups stay apart, because "
        "every dimension separates them. Inside a group the dimensions are only noise, and so much "
        "of it adds up to nearly the same distance for every pair. The nearest neighbour is then "
        "hardly nearer than any other point, which is why dimensions without signal are worth "
        "dropping."
    )
    return result


def _add_histograms(result: Result, within: np.ndarray, between: np.ndarray) -> None:
    def draw() -> Figure:
        figure, axes = panels(len(PICTURED), height=2, narrowest=1.4)
        for ax, dimension in zip(axes, PICTURED, strict=True):
            at = DIMENSIONS.tolist().index(dimension)
            groups = {
                translatable("within a group"): within[at],
                translatable("between the groups"): between[at],
            }
            histograms(groups, np.linspace(0, 1.05 * between[at].max(), 40), ax=ax)
            ax.set(title=tr("D = {dimension:,}", dimension=dimension), xlabel=tr("distance"))
        axes[0].set_ylabel(tr("pairs"))
        return figure

    result.add_figure(
        "histograms",
        draw,
        tr("All the pairwise distances."),
        tr("Four histograms, in which two broad humps narrow into two spikes."),
    )


def _add_curves(result: Result, table: dict[str, np.ndarray], ratio: np.ndarray) -> None:
    means = {name: table[name] for name in (translatable("within"), translatable("between"))}

    def draw() -> Figure:
        figure, (left, right) = panels(2)
        figures.curves(DIMENSIONS, means, ylabel=tr("mean distance"), ax=left)
        figures.curves(DIMENSIONS, {"": ratio}, ylabel=tr("farthest ÷ nearest, within"), ax=right)
        for ax in (left, right):
            ax.set_xlabel(tr("dimension D"))
            logarithmic(ax, "x")
            logarithmic(ax, "y")
        return figure

    result.add_figure(
        "growth",
        draw,
        tr("Distances grow with the dimension, while the contrast inside a group fades."),
        tr("Two rising straight lines, and a curve that falls towards 1."),
    )

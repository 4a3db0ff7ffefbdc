"""A linear autoencoder, trained by gradient descent, finds the PCA subspace."""

from itertools import islice

import numpy as np
from matplotlib.figure import Figure
from scipy.linalg import subspace_angles

from facerec import figures
from facerec.figures.canvas import blank, panels
from facerec.figures.pictures import about_grey
from facerec.figures.style import BLACK
from facerec.progress import track
from facerec.report.result import Result
from facerec.sheet.context import Context
from facerec.subspace.embedding.autoencoders import descend_linear_autoencoder
from facerec.subspace.pca.estimator import fit_up_to
from facerec.translation import tr, translatable

SAMPLE, WIDTH, SHOWN = 5000, 5, 5
WIDEST = 20  # later eigenvalues lie so close together that the descent takes too long to part them
MAX_STEPS, RECORD_EVERY, SETTLED = 6000, 5, 1e-8


def run(context: Context) -> Result:
    question = tr("Does a network that knows nothing of eigenvectors find the same subspace?")
    result = Result("linear-autoencoder", tr("A linear autoencoder"), question)
    data = context.digits
    X = context.sample(data.train, SAMPLE, "autoencoder").matrix / 255
    pca, covariance = fit_up_to(X, context.components_up_to(WIDTH, WIDEST)), np.cov(X.T)
    width, least = pca.n_components_, pca.total_variance_ - pca.explained_variance_.sum()
    result.explain(
        "An encoder matrix A turns each of N={count:,} centred images x of {name} into ℓ={width} "
        "numbers, and a decoder matrix B turns them back. Both start small and random, and follow "
        "the gradient, with momentum, until the loss L stops changing. It is the reconstruction "
        "error, summed over the images n and divided as a variance is:",
        count=len(X),
        name=data.name,
        width=width,
    )
    result.add_formula(
        r"L(A, B) = \frac{1}{N - 1} \sum_n \Vert x_n - B A x_n \Vert^2",
        tr("the loss is the mean squared distance between x and B A x"),
    )
    losses, angles = [], []
    descent = descend_linear_autoencoder(covariance, width, context.rng("autoencoder start"))
    records = islice(descent, 0, MAX_STEPS + 1, RECORD_EVERY)
    for loss, decoder in track(records, "Gradient descent"):
        losses.append(loss)
        angles.append(np.degrees(subspace_angles(decoder, pca.components_.T)))
        if len(losses) > 10 and np.ptp(losses[-5:]) < SETTLED * losses[0]:
            break
    steps = RECORD_EVERY * np.arange(len(losses))
    _add_curves(result, steps, np.array(losses), np.array(angles), least)

    rows = [about_grey(data.as_images(axes[:SHOWN])) for axes in (pca.components_, decoder.T)]
    result.add_figure(
        "weights",
        lambda: figures.image_rows(rows, ["PCA", translatable("decoder B")], white=1, ax=blank()),
        tr("PCA's first components, and the first columns of B, which span the same subspace."),
        tr("Two rows of grey patterns that are alike in kind and differ one by one."),
    )
    first, last = angles[0].max(), angles[-1].max()
    result.numbers = {"steps": steps[-1], "angles": angles[-1], "loss": loss, "pca_loss": least}
    result.headline = tr(
        "In {last_step:,} steps the largest angle to the PCA subspace goes from {first:.1f}° to "
        "{last:.2g}°.",
        last_step=steps[-1],
        first=first,
        last=last,
    )
    claim = tr("The principal angles go to zero.")
    result.add_check(claim, result.headline, last < 1, tr("They must end under 1°."))
    result.add_check(
        tr("The loss reaches PCA's error."),
        tr("It ends at {loss:.5f}, and PCA's error is {pca_loss:.5f}.", **result.numbers),
        abs(loss - least) < 1e-4 * pca.total_variance_,
        tr("They may differ by a ten-thousandth of the total variance."),
    )
    result.interpret(
        "The angles fall to zero, so the network finds PCA's subspace. Yet in the last figure its "
        "images are not the components, but mixtures of them. The loss depends on the product BA "
        "alone, so any basis of the subspace does as well. PCA adds what the network lacks: axes "
        "at right angles, in order of variance."
    )
    return result


def _add_curves(
    result: Result, steps: np.ndarray, losses: np.ndarray, angles: np.ndarray, least: float
) -> None:
    series = {
        translatable("angle {number}", number=at + 1): angle for at, angle in enumerate(angles.T)
    }

    def draw() -> Figure:
        figure, (left, right) = panels(2)
        figures.curves(steps, {"": losses}, levels={translatable("PCA's error"): least}, ax=left)
        left.lines[0].set_color(BLACK)
        left.set(xlabel=tr("step"), ylabel=tr("loss L"), ylim=(0, 1.05 * losses.max()))
        figures.curves(steps, dict(islice(series.items(), SHOWN)), ax=right)
        right.set(xlabel=tr("step"), ylabel=tr("principal angle (degrees)"), ylim=(0, 90))
        right.set_yticks(range(0, 91, 30))
        return figure

    result.add_figure(
        "descent",
        draw,
        tr(
            "The loss falls to PCA's error, and not to zero. The largest principal angles between "
            "the span of B's columns and the PCA subspace fall from nearly 90°, which means "
            "unrelated, to 0°, which means equal."
        ),
        tr("The loss falls to a dashed line, and the angles fall towards zero."),
    )
    result.add_table("descent", "", {translatable("step"): steps, "loss": losses} | series, shown=0)

"""PCA completes an image from the part that is visible."""

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facerec import figures
from facerec.figures.canvas import blank, panels
from facerec.report.result import Result
from facerec.sheet.common import psnr
from facerec.sheet.context import Context, SplitData
from facerec.subspace.neighbors.search import nearest
from facerec.subspace.pca.estimator import own_model
from facerec.translation import local_number, tr, translatable

HIDDEN_SHARES = (0.1, 0.2, 0.3, 0.4, 0.5)  # of the rows of pixels
COMPARED = 2  # the position of the share that the checks use
BAND_CENTRE = 0.45  # from the top, which is about where the eyes are
FILLING_COMPONENTS, RECOGNISING_COMPONENTS, MOST_TESTED = 100, 50, 1000
BLACK, MEAN = translatable("left black"), translatable("mean image")
FILLED = translatable("filled by PCA")

Curves = dict[str, list[float]]  # for each way of filling, a value at each hidden share


def run(context: Context) -> Result:
    question = tr("Can PCA restore a hidden part of an image, and does that help to recognise it?")
    result = Result("missing-pixels", tr("Missing pixels"), question)
    result.explain(
        "An image x is close to μ + Wᵀz, where μ is the mean image, the rows of W are the "
        "components, and z holds the scores. If some pixels are hidden, we find the scores that "
        "fit the visible pixels v best, and decode them to get the hidden ones. The second term "
        "keeps each score small compared with the variance λ of its component k. Here τ is the "
        "variance of a pixel that the components leave unexplained."
    )
    result.add_formula(
        r"\hat{z} = \arg\min_z \; \Vert x_v - \mu_v - W_v^{\top} z \Vert^2 "
        r"+ \sum_k \frac{\tau}{\lambda_k - \tau} \, z_k^2",
        tr("the scores minimise the squared error on the visible pixels, plus a penalty"),
    )
    sets = {translatable("faces"): context.faces, translatable("digits"): context.digits}
    found = {kind: _hide_and_fill(result, context, kind, data) for kind, data in sets.items()}

    def draw() -> Figure:
        figure, axes = panels(2)
        hidden = [100 * share for share in HIDDEN_SHARES]
        for ax, (kind, (_, accuracy, whole)) in zip(axes, found.items(), strict=True):
            levels = {translatable("nothing hidden"): whole}
            figures.curves(hidden, accuracy, levels=levels, percent=True, ax=ax)
            ax.set(xlabel=tr("hidden rows (%)"), ylabel=tr("accuracy on {kind}", kind=kind))
        return figure

    result.add_figure(
        "accuracy",
        draw,
        tr("The nearest neighbour's accuracy as more is hidden, for three ways to treat the hole."),
        tr("Two panels with three falling curves each, one for faces and one for digits."),
    )
    rows = [
        (kind, share, way, psnrs[way][at], accuracy[way][at])
        for kind, (psnrs, accuracy, _) in found.items()
        for at, share in enumerate(HIDDEN_SHARES)
        for way in psnrs
    ]
    caption = tr(
        "The peak signal-to-noise ratio (PSNR) inside the hole, in decibels, of which more is "
        "better, and the nearest neighbour's accuracy."
    )
    formats = {translatable("images"): "", translatable("hidden"): ".0%", translatable("hole"): ""}
    formats |= {"PSNR": ".1f", translatable("accuracy"): ".1%"}
    result.add_rows("filling", caption, formats, rows)
    result.numbers["hidden_shares"] = HIDDEN_SHARES
    said = [_conclude(result, kind, *each) for kind, each in found.items()]
    result.headline = said[0]
    result.interpret(
        "In the last figure, compare the curve for a black hole with the other two. A black band "
        "is itself a strong pattern, which moves all the scores, so even the mean image is a "
        "better filling. PCA can do more, because hidden pixels are correlated with visible ones. "
        "It gives the most probable content, and that is why a large hole comes out blurred in the "
        "pictures."
    )
    return result


def _hide_and_fill(
    result: Result, context: Context, kind: str, data: SplitData
) -> tuple[Curves, Curves, float]:
    """Draw an example. Return the PSNRs, the accuracies, and the accuracy with nothing hidden."""
    test = context.sample(data.test, MOST_TESTED, "missing pixels")
    # Some variance must be left outside the components, or τ would be zero.
    model = own_model(data.pca, context.components_up_to(FILLING_COMPONENTS, data.rank // 2))
    count = context.components_up_to(RECOGNISING_COMPONENTS, data.rank)
    gallery = data.scores(data.train.matrix, count)

    def accuracy_on(rows: np.ndarray) -> float:
        neighbors = nearest(gallery, data.scores(rows, count))[1][:, 0]
        return float(np.mean(data.train.labels[neighbors] == test.labels))

    psnrs: Curves = {way: [] for way in (BLACK, MEAN, FILLED)}
    accuracy: Curves = {way: [] for way in psnrs}
    shown = int(test.matrix[:4].std(axis=1).argmax())  # not a thin 1, which shows little
    examples = {way: [test.matrix[shown]] for way in (BLACK, FILLED)}
    for share in HIDDEN_SHARES:
        hole = _band(data.shape, share)
        filled = model.filled(np.where(hole, np.nan, test.matrix)).clip(0, 255)
        for way, content in ((BLACK, 0.0), (MEAN, data.pca.mean_), (FILLED, filled)):
            rows = np.where(hole, content, test.matrix)
            psnrs[way].append(float(psnr(np.mean((rows - test.matrix)[:, hole] ** 2), 255)))
            accuracy[way].append(accuracy_on(rows))
            examples.get(way, []).append(rows[shown].copy())

    def draw() -> Axes:
        images = [data.as_images(np.array(each)) for each in examples.values()]
        titles = [local_number(share, ".0%") for share in (0, *HIDDEN_SHARES)]
        names = translatable("hidden"), translatable("filled")
        return figures.image_rows(images, names, titles, white=255, ax=blank())

    result.explain(
        "{description} We fill {test_count:,} test images with {filling} components, and recognise "
        "them with {count}.",
        description=data.description,
        test_count=len(test),
        filling=len(model.model.axes),
        count=count,
    )
    result.add_figure(
        kind,
        draw,
        tr("A test image with more and more rows hidden, and as PCA completes it."),
        tr("Images with a widening black band, above the same images with the band filled."),
    )
    return psnrs, accuracy, accuracy_on(test.matrix)


def _band(shape: tuple[int, int], share: float) -> np.ndarray:
    """A flat mask of a horizontal band with this share of the rows."""
    count = max(1, round(share * shape[0]))
    top = max(0, round(BAND_CENTRE * shape[0] - count / 2))
    hole = np.zeros(shape, bool)
    hole[top : top + count] = True
    return hole.ravel()


def _conclude(result: Result, kind: str, psnrs: Curves, accuracy: Curves, whole: float) -> str:
    result.numbers[kind] = {"psnr": psnrs, "accuracy": accuracy, "accuracy_whole": whole}
    share = HIDDEN_SHARES[COMPARED]
    black, filled = accuracy[BLACK][COMPARED], accuracy[FILLED][COMPARED]
    by_pca, by_mean = psnrs[FILLED][COMPARED], psnrs[MEAN][COMPARED]
    result.add_check(
        tr("PCA restores hidden parts of {kind} better than the mean image does.", kind=kind),
        tr("With {share:.0%} hidden, it gains {gain:.1f} dB.", share=share, gain=by_pca - by_mean),
        by_pca > by_mean + 0.5,
        tr("It must gain over 0.5 dB."),
    )
    measured = tr(
        "Hiding {share:.0%} of the rows takes the accuracy on {kind} from {whole:.1%} to "
        "{black:.1%}, and filling them takes it to {filled:.1%}.",
        share=share,
        kind=kind,
        whole=whole,
        black=black,
        filled=filled,
    )
    result.add_check(
        tr("Filling wins back most of the accuracy on {kind}.", kind=kind),
        measured,
        filled - black > max(0, whole - black) / 2,
        tr("It must recover more than half of what was lost."),
    )
    return measured

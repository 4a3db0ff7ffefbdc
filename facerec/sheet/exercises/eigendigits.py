"""Eigendigits: how much variance ℓ components keep, and how well they recognise."""

import numpy as np

from facerec import figures
from facerec.figures.canvas import blank
from facerec.recognition.evaluation import majority_baseline
from facerec.recognition.recognizer import Recognizer
from facerec.report.result import Result
from facerec.sheet.common import (
    add_components,
    add_divisions,
    add_pairs,
    add_recognition,
    add_reconstructions,
    capped,
)
from facerec.sheet.context import Context, SplitData
from facerec.subspace.neighbors.search import nearest
from facerec.subspace.pca.rank import count_for_fraction
from facerec.translation import tr, translatable

COMPONENTS, EIGENDIGITS, WORST = 50, 13, 18
MARKS = (0.8, 0.9, 0.95, 0.99)


def run(context: Context) -> Result:
    question = tr("How many components does a handwritten digit need: to be seen, and to be read?")
    result = Result("eigendigits", tr("Eigendigits"), question)
    data = context.digits
    chosen = context.components(COMPONENTS, data.rank)
    result.add_text(data.description)
    _variance(result, data)
    _recognition(result, data, chosen)
    if context.settings.split:
        add_divisions(result, context, context.all_digits, capped((10, 50, 150, chosen), data.rank))
    result.models["eigendigits"] = Recognizer(method="eigen", n_components=chosen).fit(data.train)
    return result


def _variance(result: Result, data: SplitData) -> None:
    pca, shares = data.pca, data.pca.explained_variance_ratio_
    add_components(result, pca, data.shape, EIGENDIGITS)
    result.explain(
        "Each eigenvalue λ is the variance along its component. The fraction of variance explained "
        "(FVE) by the first ℓ of all D components is therefore:"
    )
    result.add_formula(
        r"\mathrm{FVE}(\ell) = "
        r"\dfrac{\lambda_1 + \dots + \lambda_\ell}{\lambda_1 + \dots + \lambda_D}",
        tr("the FVE of ell is the sum of the first ell eigenvalues over the sum of all of them"),
    )
    needed = {mark: count_for_fraction(shares, mark) for mark in MARKS}
    result.add_figure(
        "variance",
        lambda: figures.cumulative_variance(shares, MARKS, ax=blank()),
        tr("The variance explained by the first ℓ of the {rank} components.", rank=data.rank),
        tr("A curve that rises steeply, and then creeps up to 100%."),
    )
    columns = {translatable("variance"): MARKS, translatable("components"): list(needed.values())}
    result.add_table("variance", tr("The components that each share needs."), columns, ".0%")
    add_reconstructions(result, data, (1, 2, 5, 10, 20, 50, 150), examples=3)
    result.numbers["components_for_variance"] = needed
    result.interpret(
        "The curve of the variance rises steeply and then flattens, so the last few percent cost "
        "the most components. The first components draw whole strokes, and the later ones only "
        "sharpen their edges, as the rebuilt digits show."
    )


def _recognition(result: Result, data: SplitData, chosen: int) -> None:
    train, test = data.train, data.test
    on_pixels = data.neighbor_accuracy(train.matrix, test.matrix)
    levels = {translatable("raw pixels"): on_pixels}
    accuracy, found, evaluation = add_recognition(result, data, chosen, levels)
    counts = capped((10, 50, 150, chosen), data.rank)
    errors = {translatable("pixels"): 1 - on_pixels} | {
        f"ℓ={count}": 1 - accuracy[count - 1] for count in counts
    }
    columns = {translatable("features"): list(errors), translatable("error"): list(errors.values())}
    result.add_table("errors", tr("The error on the test digits."), columns, ".2%")

    if len(wrong := np.flatnonzero(~evaluation.right)):
        gallery = data.scores(train.matrix, chosen)
        queries = data.scores(test.matrix[wrong], chosen)
        to_taken = np.linalg.norm(queries - gallery[found[wrong]], axis=1)
        to_own = _distance_to_own_label(gallery, train.labels, queries, test.labels[wrong])
        worst = wrong[np.argsort(to_taken / (to_own + 1e-9), kind="stable")[:WORST]]
        caption = tr(
            "The worst mistakes: a test digit (left) whose nearest training digit (right) is far "
            "closer than any with the true label."
        )
        add_pairs(result, "mistakes", test.subset(worst), train.subset(found[worst]), caption)

    error, pixels = 1 - evaluation.accuracy, train.matrix.shape[1]
    result.numbers |= {
        "error": {count: 1 - accuracy[count - 1] for count in counts},
        "error_on_pixels": 1 - on_pixels,
        "majority_baseline": majority_baseline(train.labels, test.labels),
    }
    high = evaluation.interval[1]
    result.add_check(
        tr(
            "ℓ={chosen} recognises as well as all the pixels, within sampling error.", chosen=chosen
        ),
        tr("The 95% confidence interval of its accuracy ends at {high:.2%}.", high=high),
        high >= on_pixels,
        tr("It must reach the accuracy on pixels, {on_pixels:.2%}.", on_pixels=on_pixels),
    )
    result.headline = tr(
        "The error is {error:.2%} at ℓ={chosen}, and {pixel_error:.2%} on {pixels} pixels.",
        error=error,
        chosen=chosen,
        pixel_error=1 - on_pixels,
        pixels=pixels,
    )
    result.interpret(
        "In the close-up of the accuracy, compare the curve with the line for raw pixels. With all "
        "the components, PCA only turns the axes, so the curve must end at that line. It can pass "
        "it earlier, because the dropped components mostly hold the accidents of each stroke. Its "
        "peak at ℓ={best} was read off the test digits, so that is no fair choice for a model.",
        best=accuracy.argmax() + 1,
    )


def _distance_to_own_label(
    gallery: np.ndarray, gallery_labels: np.ndarray, queries: np.ndarray, labels: np.ndarray
) -> np.ndarray:
    distances = np.full(len(queries), np.inf)
    for label in np.intersect1d(labels, gallery_labels):
        own = labels == label
        distances[own] = nearest(gallery[gallery_labels == label], queries[own])[0][:, 0]
    return distances

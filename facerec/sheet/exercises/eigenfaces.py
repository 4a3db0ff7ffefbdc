"""Eigenfaces: the design matrix, its components, and recognition by the nearest neighbour."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facerec import figures
from facerec.data.dataset import Dataset
from facerec.figures.canvas import blank, panels
from facerec.figures.maps import add_colour_bar
from facerec.figures.style import BLACK
from facerec.progress import track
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
    check_equal,
)
from facerec.sheet.context import Context, SplitData
from facerec.subspace.duplicates import fingerprints, first_copies
from facerec.subspace.neighbors.search import nearest
from facerec.subspace.pca.estimator import fit_up_to
from facerec.subspace.pca.rank import count_for_fraction
from facerec.translation import tr, translatable, translated

CLASSROOM_SIDE, CLASSROOM_COMPONENTS = 32, 7
HOLD_OUTS, QUICK_HOLD_OUTS = 50, 10
MISTAKES_SHOWN, RIGHT_SHOWN = 24, 6
COMPONENTS, EIGENVALUES, EIGENFACES = 50, 150, 12


def run(context: Context) -> Result:
    question = tr("Can a few numbers describe a face well enough to tell whose it is?")
    result = Result("eigenfaces", tr("Eigenfaces"), question)
    data = context.faces
    chosen = context.components(COMPONENTS, data.rank)
    result.add_text(data.description)
    _design_matrix(result, data)
    _components(result, data)
    _reconstruction_errors(result, data)
    _classroom(result, context)
    _standard_split(result, data, chosen)
    if context.settings.split:
        add_divisions(result, context, context.all_faces, capped((7, 50, 150, chosen), data.rank))
    result.models["eigenfaces"] = Recognizer(method="eigen", n_components=chosen).fit(data.train)
    return result


def _design_matrix(result: Result, data: SplitData) -> None:
    count, pixels = data.train.matrix.shape
    result.explain(
        "Each training photo, read row by row, is one row of the design matrix X, which is "
        "{count:,} × {pixels:,}. With the mean face μ taken away, its rank is {rank:,}. The "
        "eigenfaces w are the eigenvectors of its covariance matrix S, numbered k = 1, 2, … by "
        "falling eigenvalue λ. We keep the first ℓ of them as the rows of W. That matrix encodes a "
        "face x as ℓ scores z. Its transpose Wᵀ decodes them into the rebuilt face, which is "
        "written x with a hat.",
        count=count,
        pixels=pixels,
        rank=data.rank,
    )
    result.add_formula(
        r"S\,w_k = \lambda_k w_k \qquad z = W(x - \mu) \qquad \hat{x} = \mu + W^{\top} z",
        tr("S w equals lambda w; z equals W times x minus mu; x hat equals mu plus W transposed z"),
    )

    def draw() -> Axes:
        ax = blank(2.4)
        drawn = ax.imshow(data.train.matrix, cmap="gray", vmin=0, vmax=255, aspect="auto")
        ax.set(xlabel=tr("pixel"), ylabel=tr("photo"))
        ax.locator_params(integer=True)
        add_colour_bar(drawn, [ax], tr("grey level"))
        return ax

    result.add_figure(
        "design-matrix",
        draw,
        tr("The design matrix. Neighbouring rows that hold similar photos show as a band."),
        tr("A wide grey rectangle with horizontal bands."),
    )
    result.numbers["design_matrix"] = {"rows": count, "columns": pixels, "rank": data.rank}


def _components(result: Result, data: SplitData) -> None:
    pca = data.pca
    values, shares = pca.explained_variance_[:EIGENVALUES], pca.explained_variance_ratio_
    add_components(result, pca, data.shape, EIGENFACES)

    def draw() -> Figure:
        figure, (left, right) = panels(2)
        figures.scree(values, ax=left)
        figures.scree(values, log=True, ax=right)
        return figure

    result.add_figure(
        "eigenvalues",
        draw,
        tr("The first eigenvalues, on a linear and on a logarithmic scale."),
        tr("Two curves that fall steeply at first."),
    )
    columns = {"component": np.arange(len(values)) + 1, "eigenvalue": values}
    result.add_table("eigenvalues", "", columns | {"share": shares[: len(values)]}, shown=0)
    add_reconstructions(result, data, (1, 3, 7, 15, 30, 50, 100), examples=2)
    needed = count_for_fraction(shares, 0.9)
    result.interpret(
        "The first eigenfaces are smooth, and the later ones show finer detail. Light, hair and "
        "background change many pixels at once, so they carry the most variance: the first "
        "eigenface explains {first_share:.0%} of it. The eigenvalues then fall slowly, and it "
        "takes ℓ={needed} to explain 90%.",
        first_share=shares[0],
        needed=needed,
    )


def _reconstruction_errors(result: Result, data: SplitData) -> None:
    result.explain(
        "The mean squared error (MSE) is the squared difference of grey levels between a photo and "
        "its rebuilt copy, averaged over all pixels and photos. For the N training photos of D "
        "pixels, it follows from the sum of the dropped eigenvalues. The factor before the sum "
        "turns a variance, which divides by N − 1, into a mean per pixel:"
    )
    result.add_formula(
        r"\mathrm{MSE} = \frac{N - 1}{N D} \sum_{k > \ell} \lambda_k",
        tr("the MSE is N minus 1 over N D, times the sum of the dropped eigenvalues"),
    )
    counts = capped((1, 3, 7, 15, 30, 50, 75, 100, 125, 150, 175, 200), data.rank)
    training, test = (data.mean_squared_errors(s.matrix, counts) for s in (data.train, data.test))
    factor, values = (len(data.train) - 1) / data.train.matrix.size, data.pca.explained_variance_
    predicted = factor * np.array([values[count:].sum() for count in counts])
    measured = {translatable("training photos"): training, translatable("test photos"): test}
    by_formula = translatable("from the dropped eigenvalues")

    def draw() -> Axes:
        ax = figures.curves(counts, measured, ylabel=tr("MSE per pixel"), ax=blank())
        ax.plot(counts, predicted, "o", ms=9, mfc="none", color=BLACK, label=translated(by_formula))
        ax.set_ylim(bottom=-0.04 * test.max())
        ax.legend()
        return ax

    result.add_figure(
        "errors",
        draw,
        tr("The error of the rebuilt photos, measured, and as the formula predicts it."),
        tr("Two falling curves, of which the lower one runs through a row of rings."),
    )
    result.add_table("errors", "", {"ℓ": counts, **measured, by_formula: predicted}, shown=0)
    result.numbers["mse"] = {"components": counts, "training": training, "test": test}
    check_equal(
        result,
        tr("The dropped eigenvalues give the training error, relative to the total variance."),
        np.abs(training - predicted).max() / (factor * values.sum()),
    )
    result.interpret(
        "In the figure of the errors, the training curve falls towards zero and the test curve "
        "levels off. The eigenfaces are sums of the training photos, so enough of them rebuild "
        "those exactly. A new photo also has a part outside their span, which no ℓ brings back."
    )


def _hold_out_one_each(faces: Dataset, rng: np.random.Generator) -> np.ndarray:
    """A mask of one photo a person. A person's only photo, and copies of a photo, stay in."""
    originals = first_copies(fingerprints(faces.images))
    has_no_copy = np.bincount(originals)[originals] == 1
    held = np.zeros(len(faces), bool)
    for person in np.unique(faces.labels):
        own = faces.labels == person
        if own.sum() > 1 and len(choices := np.flatnonzero(own & has_no_copy)):
            held[rng.choice(choices)] = True
    return held


def _classroom(result: Result, context: Context) -> None:
    faces, rng = context.faces_at(CLASSROOM_SIDE), context.rng("hold-outs")
    X, labels = faces.matrix, faces.labels
    repeats = QUICK_HOLD_OUTS if context.settings.quick else HOLD_OUTS
    result.add_heading(tr("The classroom protocol"))
    hold_outs = [_hold_out_one_each(faces, rng) for _ in range(repeats)]
    if not hold_outs[0].any():
        result.explain("It cannot be run: nobody has two photos of which one has no copy.")
        return

    accuracies, baselines, shown = [], [], None
    for held in track(hold_outs, "Hold-outs"):
        pca = fit_up_to(X[~held], context.settings.n_components or CLASSROOM_COMPONENTS)
        count = context.components(CLASSROOM_COMPONENTS, pca.n_components_)
        found = nearest(pca.transform(X[~held]), pca.transform(X[held]))[1][:, 0]
        neighbors = np.flatnonzero(~held)[found]
        shown = shown or (np.flatnonzero(held), neighbors)
        accuracies.append(np.mean(labels[neighbors] == labels[held]))
        baselines.append(majority_baseline(labels[~held], labels[held]))
    assert shown
    mean, baseline = np.mean(accuracies), np.mean(baselines)
    low, high = np.quantile(accuracies, [0.025, 0.975])

    width, height = faces.preparation.size
    result.explain(
        "The photos are scaled to {width}×{height} pixels, one photo a person is held out, and PCA "
        "with ℓ={count} is fitted on the rest. Training photo number i has a name y and scores of "
        "its own. Of all these, i* is the one whose scores lie at the least distance ‖·‖ from the "
        "scores z of a held-out photo. Its name is the answer ŷ.",
        width=width,
        height=height,
        count=count,
    )
    result.add_formula(
        r"\hat{y} = y_{\,i^*} \qquad i^* = \arg\min_i\, \Vert z - z_i \Vert",
        tr("the answer is the label of the training photo i whose scores are nearest to z"),
    )
    _add_pairs(result, "neighbours", *map(faces.subset, shown))
    caption = tr(
        "The hold-out is repeated, each time with other photos and a new PCA. The range holds the "
        "middle 95% of the accuracies, and shows how much a single hold-out depends on luck."
    )
    columns = {
        translatable("hold-outs"): [1, repeats],
        translatable("accuracy"): [accuracies[0], mean],
        translatable("interval from"): [math.nan, low],
        translatable("to"): [math.nan, high],
        translatable("majority baseline"): [baselines[0], baseline],
    }
    result.add_table("classroom", caption, columns, ".1%")
    result.numbers["classroom"] = {
        "n_components": count,
        "size": [width, height],
        "accuracy": accuracies[0],
        "hold_outs": repeats,
        "mean_accuracy": mean,
        "interval": [low, high],
        "majority_baseline": baseline,
    }


def _add_pairs(result: Result, name: str, tests: Dataset, neighbors: Dataset) -> None:
    """The mistakes, and then a few right answers."""
    right = tests.labels == neighbors.labels
    shown = [*_evenly_spaced(~right, MISTAKES_SHOWN), *_evenly_spaced(right, RIGHT_SHOWN)]
    caption = tr(
        "Test photos, each with its nearest training photo on its right. Of {count:,} answers, "
        "{wrong:,} are wrong. Up to {most} of those come first.",
        count=len(right),
        wrong=np.sum(~right),
        most=MISTAKES_SHOWN,
    )
    add_pairs(result, name, tests.subset(shown), neighbors.subset(shown), caption)


def _evenly_spaced(mask: np.ndarray, most: int) -> np.ndarray:
    rows = np.flatnonzero(mask)
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).round().astype(int)]


def _standard_split(result: Result, data: SplitData, chosen: int) -> None:
    train, test = data.train, data.test
    accuracy, found, evaluation = add_recognition(result, data, chosen, {})
    baseline = majority_baseline(train.labels, test.labels)
    _add_pairs(result, "standard-neighbours", test, train.subset(found))
    counts = capped((7, 50, 150, chosen), data.rank)
    at_counts = accuracy[np.subtract(counts, 1)]
    columns = {"ℓ": counts, translatable("accuracy"): at_counts}
    result.add_table("standard-split", tr("Some points of the accuracy curve."), columns, ".1%")

    low, high = evaluation.interval
    enough = int(np.argmax(accuracy >= accuracy.max() - 0.02)) + 1
    result.numbers["standard_split"] = {
        "accuracy": dict(zip(counts, at_counts, strict=True)),
        "majority_baseline": baseline,
    }
    result.add_check(
        tr("The scores tell people apart better than the majority baseline does."),
        tr("The 95% confidence interval is {low:.1%} to {high:.1%}.", low=low, high=high),
        low > baseline,
        tr("It must lie above {baseline:.1%}.", baseline=baseline),
    )
    result.headline = tr(
        "ℓ={chosen} names {accuracy:.1%} of the test photos of {name} correctly; the majority "
        "baseline is {baseline:.1%}.",
        chosen=chosen,
        accuracy=evaluation.accuracy,
        name=data.name,
        baseline=baseline,
    )
    result.interpret(
        "Look for where the accuracy curve flattens. It comes within two percentage points of its "
        "highest value, {highest_accuracy:.1%}, at ℓ={enough}. Later components have small "
        "variances, so they hardly change which photo is nearest. In the pairs that are marked "
        "wrong, compare pose and light: the distance between scores responds to those as much as "
        "to the person.",
        highest_accuracy=accuracy.max(),
        enough=enough,
    )

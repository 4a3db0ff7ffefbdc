"""Eigenfaces: the design matrix, its components, and recognition by the nearest neighbour."""

import math

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from facerec import figures
from facerec.data.dataset import Dataset
from facerec.figures.canvas import blank, panels
from facerec.figures.maps import add_colour_bar
from facerec.progress import track
from facerec.recognition.evaluation import Evaluation, majority_baseline
from facerec.recognition.recognizer import Recognizer
from facerec.report.result import Result
from facerec.report.sections import add_accuracy_curve, add_confusions
from facerec.sheet.common import add_components, add_reconstructions, capped, commonest_mistake
from facerec.sheet.context import Context, SplitData
from facerec.subspace.duplicates import fingerprints, first_copies
from facerec.subspace.neighbors.search import nearest
from facerec.subspace.pca.estimator import fit_up_to
from facerec.subspace.pca.rank import count_for_fraction
from facerec.translation import tr, translatable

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
    _classroom(result, context)
    _standard_split(result, data, chosen)
    result.models["eigenfaces"] = Recognizer(n_components=chosen).fit(data.train)
    return result


def _design_matrix(result: Result, data: SplitData) -> None:
    count, pixels = data.train.matrix.shape
    result.add_text(
        tr(
            "Each training photo, read row by row, is one row of the design matrix X, which is "
            "{count:,} × {pixels:,}. With the mean face μ taken away, its rank is {rank:,}. The "
            "eigenfaces w are the eigenvectors of its covariance matrix S, and λ are their "
            "eigenvalues. The first ℓ eigenfaces are the rows of W, which encodes a face x as "
            "scores z and decodes them again.",
            count=count,
            pixels=pixels,
            rank=data.rank,
        )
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
        tr(
            "A grey rectangle of {count} rows and {pixels} columns, with horizontal bands.",
            count=count,
            pixels=pixels,
        ),
    )
    result.numbers["design_matrix"] = {"rows": count, "columns": pixels, "rank": data.rank}


def _components(result: Result, data: SplitData) -> None:
    pca = data.pca
    values, shares = pca.explained_variance_[:EIGENVALUES], pca.explained_variance_ratio_
    shown = min(EIGENFACES, data.rank)
    add_components(result, pca, data.shape, shown)

    def draw() -> Figure:
        figure, (left, right) = panels(2)
        figures.scree(values, ax=left)
        figures.scree(values, log=True, ax=right)
        return figure

    result.add_figure(
        "eigenvalues",
        draw,
        tr(
            "The first {value_count} eigenvalues, on a linear and on a logarithmic scale.",
            value_count=len(values),
        ),
        tr(
            "Two falling curves, from {first_value:,.0f} to {last_value:,.0f}.",
            first_value=values[0],
            last_value=values[-1],
        ),
    )
    numbers = np.arange(1, len(values) + 1)
    columns = {
        translatable("component"): numbers,
        translatable("eigenvalue"): values,
        "share": shares[: len(values)],
    }
    result.add_table("eigenvalues", "", columns, shown=0)
    add_reconstructions(result, data, (1, 3, 7, 15, 30, 50, 100, 150), examples=4)
    needed = count_for_fraction(shares, 0.9)
    result.reading.append(
        tr(
            "The first eigenface explains {first_share:.0%} of the variance of the {pixels:,} "
            "pixels, and it takes ℓ={needed} to explain 90%.",
            first_share=shares[0],
            pixels=pca.n_features_in_,
            needed=needed,
        )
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
        result.add_text(tr("It cannot be run: nobody has two photos of which one has no copy."))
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
    result.add_text(
        tr(
            "The photos are scaled to {width}×{height} pixels, one photo a person is held out, "
            "and PCA with ℓ={count} is fitted on the rest. A held-out photo gets the name of the "
            "training photo whose scores are nearest.",
            width=width,
            height=height,
            count=count,
        )
    )
    result.add_formula(
        r"\hat{y} = y_{\,i^*} \qquad i^* = \arg\min_i\, \Vert z - z_i \Vert",
        tr("the answer is the label of the training photo i whose scores are nearest to z"),
    )
    _add_pairs(result, "neighbours", *map(faces.subset, shown))
    result.add_table(
        "classroom",
        tr(
            "One hold-out tests only {tested:,} photos, so it is repeated {repeats} times, each "
            "time with other photos and a new PCA. The range holds the middle 95% of these "
            "{repeats} accuracies. It shows how much a single hold-out depends on luck, and is no "
            "confidence interval for their mean.",
            tested=hold_outs[0].sum(),
            repeats=repeats,
        ),
        {
            translatable("hold-outs"): [
                translatable("the first"),
                translatable("mean of {repeats}", repeats=repeats),
            ],
            translatable("accuracy"): [accuracies[0], mean],
            translatable("interval from"): [math.nan, low],
            translatable("to"): [math.nan, high],
            translatable("majority baseline"): [baselines[0], baseline],
        },
        ".1%",
    )
    result.numbers["classroom"] = {
        "n_components": count,
        "size": [width, height],
        "accuracy": accuracies[0],
        "hold_outs": repeats,
        "mean_accuracy": mean,
        "interval": [low, high],
        "majority_baseline": baseline,
    }
    result.reading.append(
        tr(
            "In the classroom protocol, ℓ={count} names on average {mean:.1%} of the held-out "
            "photos correctly, against {baseline:.1%} for always answering the commonest name. "
            "The worst of the {repeats} hold-outs gives {worst:.1%}, and the best {best:.1%}.",
            count=count,
            mean=mean,
            baseline=baseline,
            repeats=repeats,
            worst=min(accuracies),
            best=max(accuracies),
        )
    )


def _add_pairs(result: Result, name: str, tests: Dataset, neighbors: Dataset) -> None:
    """The mistakes, and then a few right answers."""
    right = tests.labels == neighbors.labels
    wrong_shown = _evenly_spaced(np.flatnonzero(~right), MISTAKES_SHOWN)
    right_shown = _evenly_spaced(np.flatnonzero(right), RIGHT_SHOWN)
    shown = np.concatenate([wrong_shown, right_shown])
    pairs = np.concatenate([tests.images[shown], neighbors.images[shown]], axis=2)
    captions = [f"{tests.labels[row]} →\xa0{neighbors.labels[row]}" for row in shown]
    result.add_figure(
        name,
        lambda: figures.image_grid(
            pairs, captions, columns=6, right=right[shown], white=255, ax=blank()
        ),
        tr(
            "Test photos, each with its nearest training photo on its right. Wrong answers shown: "
            "{wrong_shown} of {wrong:,}. Right answers shown: {right_shown} of {right:,}.",
            wrong_shown=len(wrong_shown),
            wrong=np.sum(~right),
            right_shown=len(right_shown),
            right=right.sum(),
        ),
        tr(
            "{pair_count} pairs of faces, of which {right_shown} are marked right.",
            pair_count=len(pairs),
            right_shown=len(right_shown),
        ),
    )


def _evenly_spaced(rows: np.ndarray, most: int) -> np.ndarray:
    return rows[np.linspace(0, len(rows) - 1, min(len(rows), most)).round().astype(int)]


def _standard_split(result: Result, data: SplitData, chosen: int) -> None:
    train, test = data.train, data.test
    gallery, queries, accuracy = data.sweep(chosen)
    baseline = majority_baseline(train.labels, test.labels)

    result.add_heading(tr("Accuracy against ℓ on the test photos"))
    add_accuracy_curve(result, accuracy, {translatable("majority class"): baseline})
    counts = capped((7, 50, 150, chosen), data.rank)
    at_counts = accuracy[np.subtract(counts, 1)]
    columns = {
        "ℓ": counts,
        translatable("accuracy"): at_counts,
        translatable("majority baseline"): [baseline] * len(counts),
    }
    result.add_table("standard-split", tr("Some points of that curve."), columns, ".1%")
    result.add_text(
        tr("The rest of this section looks at the answers at ℓ={chosen}.", chosen=chosen)
    )
    found = nearest(gallery[:, :chosen], queries[:, :chosen])[1][:, 0]
    evaluation = Evaluation(test.labels, train.labels[found])
    _add_pairs(result, "standard-neighbours", test, train.subset(found))
    add_confusions(result, evaluation)

    low, high = evaluation.interval
    enough = int(np.argmax(accuracy >= accuracy.max() - 0.02)) + 1
    result.numbers["standard_split"] = {
        "accuracy": dict(zip(counts, at_counts, strict=True)),
        "majority_baseline": baseline,
    }
    result.add_check(
        tr("The scores tell people apart better than the majority baseline does."),
        tr(
            "At ℓ={chosen} the accuracy is {accuracy:.1%}, with a 95% confidence interval from "
            "{low:.1%} to {high:.1%}.",
            chosen=chosen,
            accuracy=evaluation.accuracy,
            low=low,
            high=high,
        ),
        low > baseline,
        tr(
            "The whole interval must lie above the baseline, which is {baseline:.1%}.",
            baseline=baseline,
        ),
    )
    result.headline = tr(
        "ℓ={chosen} names {accuracy:.1%} of the test photos of {name} correctly; the majority "
        "baseline is {baseline:.1%}.",
        chosen=chosen,
        accuracy=evaluation.accuracy,
        name=data.name,
        baseline=baseline,
    )
    reading = tr(
        "On the {test_count:,} test photos the accuracy is {accuracy:.1%} at ℓ={chosen}. It first "
        "comes within two percentage points of its highest value, {highest_accuracy:.1%}, at "
        "ℓ={enough}.",
        test_count=len(test),
        accuracy=evaluation.accuracy,
        chosen=chosen,
        highest_accuracy=accuracy.max(),
        enough=enough,
    )
    result.reading.append(reading + commonest_mistake(evaluation))

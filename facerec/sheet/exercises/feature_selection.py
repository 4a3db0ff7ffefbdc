"""Selecting or transforming features: a few of the pixels, against mixtures of them all."""

import numpy as np
from matplotlib.figure import Figure
from sklearn.datasets import load_digits
from sklearn.model_selection import train_test_split

from facerec import figures
from facerec.figures.canvas import blank, panels
from facerec.figures.pictures import about_grey
from facerec.progress import track
from facerec.report.result import Result
from facerec.sheet.context import Context
from facerec.subspace.embedding.feature_selection import greedy_order
from facerec.subspace.neighbors.classifier import NeighborClassifier
from facerec.subspace.pca.estimator import PCA
from facerec.translation import tr, translatable

TRAINING, MOST, PICTURED = 600, 20, 8
SHOWN = np.array([1, 2, 4, 8, 12, 20])


def run(context: Context) -> Result:
    question = tr("Given d numbers an image, is it better to pick d pixels or to mix them all?")
    result = Result("feature-selection", tr("Selecting or transforming features"), question)
    X, y = load_digits(return_X_y=True)
    train, test, y_train, y_test = train_test_split(
        X, y, train_size=TRAINING, stratify=y, random_state=context.settings.seed
    )
    result.explain(
        "The data is scikit-learn's 8×8 digits (Alpaydin and Kaynak, UCI): {train_count} to train "
        "and {test_count:,} to test. Forward selection adds the pixel that most helps the nearest "
        "neighbour, and backward selection drops the one that is missed least. Both judge on the "
        "training images alone, leaving one out. They use the labels, and PCA does not. Each "
        "method makes d features z. Feature number k is either the pixel j of the image x, or the "
        "score on a component w after the mean image μ is taken away:",
        train_count=len(train),
        test_count=len(test),
    )
    result.add_formula(
        r"z_k = x_{j_k} \qquad z_k = w_k^{\top} (x - \mu)",
        tr("a selected feature is one pixel; a PCA feature is a weighted sum of all the pixels"),
    )
    chosen = context.components_up_to(PICTURED, MOST)
    # Each method is a matrix whose first d rows make its d features.
    maps = {"PCA": PCA(MOST).fit(train).components_}
    for name in track((translatable("forward"), translatable("backward")), "Selecting pixels"):
        order = greedy_order(train, y_train, forward=name == "forward", count=MOST)
        maps[name] = np.eye(X.shape[1])[order]

    sizes, centred = np.arange(1, MOST + 1), train - train.mean(axis=0)
    accuracy, kept = {}, {}
    for name, W in maps.items():
        fits = (NeighborClassifier().fit(train @ W[:d].T, y_train) for d in sizes)
        accuracy[name] = np.array([f.score(test @ W[: f.n_features_in_].T, y_test) for f in fits])
        kept[name] = np.array([_share_rebuilt(centred, centred @ W[:d].T) for d in sizes])
    _add_figures(result, maps, accuracy, kept)
    shown = np.union1d(SHOWN, [chosen])
    columns = {"d": shown} | {name: curve[shown - 1] for name, curve in accuracy.items()}
    result.add_table("accuracy", tr("Test accuracy with equally many features."), columns, ".1%")

    lead = np.min(kept["PCA"] - np.maximum(kept["forward"], kept["backward"]))
    result.add_check(
        tr("At every d, PCA's features rebuild more of the variance than the selected pixels do."),
        tr("Its smallest lead is {lead:.1f} points.", lead=100 * lead),
        lead > 0,
        tr("The lead must be above zero."),
    )
    wins = np.sum(accuracy["PCA"] > np.maximum(accuracy["forward"], accuracy["backward"]))
    listed = ", ".join(
        tr("{name} {curve:.1%}", name=name, curve=curve[chosen - 1])
        for name, curve in accuracy.items()
    )
    result.numbers = {"accuracy": accuracy, "variance_rebuilt": kept}
    result.headline = tr("With d={chosen} the accuracy is: {listed}.", chosen=chosen, listed=listed)
    result.interpret(
        "In the first figure, a PCA feature weighs all the pixels, and a selected one only its "
        "white dot. That is why PCA rebuilds more of the variance. For accuracy there is no such "
        "guarantee, and PCA is best at {wins} of the {most} sizes. It still needs all {pixels} "
        "pixels to be measured, while selection needs only d, and each keeps its meaning.",
        wins=wins,
        most=MOST,
        pixels=X.shape[1],
    )
    return result


def _share_rebuilt(centred: np.ndarray, features: np.ndarray) -> float:
    """The share of the variance that the best linear decoder gets back from the features."""
    rebuilt = features @ np.linalg.lstsq(features, centred)[0]
    return float(np.sum(rebuilt**2) / np.sum(centred**2))


def _add_figures(
    result: Result,
    maps: dict[str, np.ndarray],
    accuracy: dict[str, np.ndarray],
    kept: dict[str, np.ndarray],
) -> None:
    rows = [about_grey(W[:PICTURED].reshape(-1, 8, 8)) for W in maps.values()]
    titles = [str(at + 1) for at in range(PICTURED)]
    result.add_figure(
        "features",
        lambda: figures.image_rows(rows, list(maps), titles, white=1, ax=blank()),
        tr("Each method's first features, as weights on the pixels. Mid-grey is zero."),
        tr("A row of smooth patterns, above two rows of squares with one white pixel each."),
    )
    measures = {tr("test accuracy"): accuracy, tr("training variance rebuilt"): kept}

    def draw() -> Figure:
        figure, axes = panels(2)
        for ax, (name, series) in zip(axes, measures.items(), strict=True):
            figures.curves(np.arange(1, MOST + 1), series, ylabel=name, percent=True, ax=ax)
            ax.set_xlabel(tr("features, d"))
        return figure

    result.add_figure(
        "curves",
        draw,
        tr("Recognition, and reconstruction by the best linear decoder."),
        tr("Three rising curves in each of two panels."),
    )

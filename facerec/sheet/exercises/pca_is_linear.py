"""PCA is linear: curved data, and the methods that can bend."""

import math
import time
import warnings
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import Colormap
from matplotlib.figure import Figure
from scipy import ndimage
from scipy.spatial.distance import pdist, squareform
from sklearn.datasets import make_swiss_roll
from sklearn.linear_model import LinearRegression
from sklearn.manifold import Isomap

from facerec import figures
from facerec.data.loading import load_dataset
from facerec.errors import held_warnings
from facerec.figures.canvas import blank, blank_3d, panels
from facerec.figures.maps import add_colour_bar
from facerec.figures.style import CYCLIC, SEQUENTIAL
from facerec.progress import track
from facerec.report.result import Result
from facerec.sheet.common import too_few_images
from facerec.sheet.context import Context
from facerec.subspace.embedding.methods import (
    FIRST_COMPONENTS,
    METHODS,
    NEIGHBORS,
    Embedding,
    embed,
    neighbor_agreement,
    trustworthiness,
)
from facerec.subspace.neighbors.search import nearest
from facerec.translation import tr, translatable, translated

POINTS, QUICK_POINTS, NEW_SHARE = 1250, 750, 0.2
MIN_DIGITS = 10
TITLES = {method: title for method, (title, _) in METHODS.items()}
TITLES |= {"autoencoder": translatable("autoencoder"), "kernel-pca": translatable("kernel PCA")}
TUNED_ISOMAP, LABEL = translatable("Isomap, tuned"), translatable("label")
SECTORS, SIDE, DIMMEST = 12, 32, 0.65


@dataclass(frozen=True)
class Case:
    name: str
    X: np.ndarray
    labels: np.ndarray
    values: np.ndarray | None = None  # colour by these, where the labels are only their bands
    meaning: str = LABEL  # of the colours
    cmap: str | Colormap = SEQUENTIAL
    is_sheet: bool = False  # a good map then has the values along a straight line


def run(context: Context) -> Result:
    question = tr("What does a flat projection miss when the data lies on a curved surface?")
    result = Result("pca-is-linear", tr("PCA is linear"), question)
    count, seed = QUICK_POINTS if context.settings.quick else POINTS, context.settings.seed
    if context.digits.rank < MIN_DIGITS:
        raise too_few_images(context.digits.name, MIN_DIGITS + 1)
    result.explain(
        "PCA can only turn the data and drop coordinates. Kernel PCA does the same to the points' "
        "similarities, which fall off with distance. Isomap keeps distances along the surface. "
        "Locally linear embedding (LLE) keeps the way each point is made of its neighbours, "
        "multidimensional scaling (MDS) keeps all distances, and t-SNE the neighbourhoods. A "
        "self-organising map (SOM) bends a grid through the data, and an autoencoder learns a "
        "curved encoding."
    )
    result.explain(
        "Trustworthiness T says whether neighbours on a map are true neighbours, and is 1 if they "
        "all are. For each of the N points i, take its k={count} nearest points j on the map. The "
        "rank r says how near j is to i in the data itself, with 1 for the nearest:",
        count=NEIGHBORS,
    )
    result.add_formula(
        r"T = 1 - \dfrac{2}{Nk\,(2N - 3k - 1)} \sum_i \sum_j \max(0,\; r_{ij} - k)",
        tr("T is 1 minus the normalised sum of how far each map neighbour's true rank exceeds k"),
    )
    result.explain(
        "These methods are slow, so each case is a sample of at most {count:,} points, reduced to "
        "at most {first_components} scores. {new_share:.0%} are held back as new points. An "
        "inductive method can place them on its finished map; a transductive one cannot.",
        count=count,
        first_components=FIRST_COMPONENTS,
        new_share=NEW_SHARE,
    )
    seconds: dict[str, Any] = {translatable("method"): list(TITLES.values())}
    for make in (_swiss_roll, _turned_image, _digits):
        case = make(result, context, count)
        seconds[case.name] = _compare(result, case, seed)
    result.add_table("seconds", tr("Seconds to fit."), seconds, csv_only=True)
    _conclude(result)
    return result


def _bands(values: np.ndarray) -> np.ndarray:
    return np.digitize(values, np.linspace(values.min(), values.max(), SECTORS + 1)[1:-1])


def _swiss_roll(result: Result, context: Context, count: int) -> Case:
    X, along = make_swiss_roll(count, random_state=context.settings.seed)
    result.add_heading(tr("The swiss roll"))
    meaning = translatable("position along the sheet")

    def draw() -> Axes:
        ax: Any = figures.score_map(X, values=along, axis_names="xyz", key=meaning, ax=blank_3d())
        ax.view_init(elev=12, azim=-72)
        ax.set_yticks([10])
        return ax

    result.add_figure(
        "roll",
        draw,
        tr("A flat sheet, rolled up. Colour runs along it, and bands of colour are the labels."),
        tr("A spiral sheet of points whose colour changes from the inside to the outside."),
    )
    result.explain(
        "Isomap joins each point to its nearest neighbours. In a small sample one of these links "
        "can jump from one layer of the roll to the next, which spoils the map. So it is also run "
        "tuned: with the number of neighbours whose map best keeps the distances along the links."
    )
    return Case(translatable("swiss roll"), X, _bands(along), along, meaning, is_sheet=True)


def _turned_image(result: Result, context: Context, count: int) -> Case:
    # Always this photo: in one that is lit from the side, the turn outweighs the brightness.
    photo = load_dataset("orl", size=(SIDE, SIDE)).images[0].astype(float)
    disc = np.hypot(*np.indices(photo.shape) - (SIDE - 1) / 2) < SIDE / 2 - 1
    rng = context.rng("turned image")
    angles, brightness = rng.uniform(0, 360, count), rng.uniform(DIMMEST, 1, count)
    turned = [ndimage.rotate(photo, angle, reshape=False, order=3) * disc for angle in angles]
    images = np.array(turned) * brightness[:, np.newaxis, np.newaxis]
    X = images.reshape(count, -1)

    result.add_heading(tr("One image, turned through a full circle"))
    shown = np.argsort(angles)[:: count // 10][:10]
    captions = [f"{angles[at]:.0f}°" for at in shown]
    result.add_figure(
        "turned",
        lambda: figures.image_grid(images[shown], captions, white=photo.max(), ax=blank()),
        tr("One ORL photo at random angles and brightness. Sectors of angle are the labels."),
        tr("Ten round copies of a face, each turned further, some dim and some bright."),
    )
    scores = embed(X, "pca").coordinates

    def draw() -> Figure:
        figure, (left, right) = panels(2, height=2.8)
        figures.score_map(scores, values=brightness, key=tr("brightness"), ax=left)
        figures.score_map(scores, values=angles, key=tr("angle (degrees)"), cmap=CYCLIC, ax=right)
        return figure

    result.add_figure(
        "turned-pca",
        draw,
        tr("PCA's map, by brightness and by angle."),
        tr("By brightness the colours run smoothly along PC1; by angle, different colours mix."),
    )
    result.numbers["pc1_with_brightness"] = abs(np.corrcoef(scores[:, 0], brightness)[0, 1])
    meaning = translatable("angle (degrees)")
    return Case(translatable("turned image"), X, _bands(angles), angles, meaning, CYCLIC)


def _digits(result: Result, context: Context, count: int) -> Case:
    digits = context.sample(context.digits.train, count, "embedded digits")
    order = context.rng("embedded order").permutation(len(digits))  # a folder comes label by label
    result.add_heading(tr("Digits of {name}", name=context.digits.name))
    return Case(translatable("digits"), digits.matrix[order] / 255, digits.labels[order])


def _compare(result: Result, case: Case, seed: int) -> list[float]:
    """Add the maps of one case and their scores. Returns the seconds that each took."""
    old = slice(len(case.X) - math.ceil(NEW_SHARE * len(case.X)))
    new = slice(old.stop, None)
    X, labels = case.X[old], case.labels[old]
    values = None if case.values is None else case.values[old]
    embeddings, seconds = {}, []
    for method, title in track(TITLES.items(), case.name):
        start = time.perf_counter()
        with held_warnings(), warnings.catch_warnings():
            warnings.simplefilter("ignore")  # of a graph in pieces; the scores show the outcome
            embeddings[title] = embed(X, method, seed)
        seconds.append(time.perf_counter() - start)
    if case.is_sheet:
        embeddings[TUNED_ISOMAP] = _tuned_isomap(X)
    rows = {}
    for title, embedding in embeddings.items():
        points, placed = embedding.coordinates, math.nan
        if embedding.place:
            found = nearest(points, embedding.place(case.X[new]))[1][:, 0]
            placed = float(np.mean(labels[found] == case.labels[new]))
        kind = translatable("inductive") if embedding.place else translatable("transductive")
        rows[title] = {
            translatable("trustworthiness"): trustworthiness(X, points),
            translatable("neighbour accuracy"): neighbor_agreement(points, labels),
            translatable("places new points"): kind,
            translatable("accuracy of new points"): placed,
        }
        if case.is_sheet:
            line = LinearRegression().fit(points, values)
            rows[title][translatable("unrolled")] = line.score(points, values)

    def draw() -> Figure:
        figure, axes = panels(len(embeddings), height=1.7, narrowest=1.4)
        key = case.meaning if values is None else None
        for ax, (title, embedding) in zip(axes, embeddings.items(), strict=True):
            look: dict[str, Any] = {"values": values, "key": key, "cmap": case.cmap}
            figures.score_map(embedding.coordinates, labels, axis_names=(), ax=ax, **look)
            for dots in ax.collections:
                dots.set_sizes([5])
            ax.set(title=translated(title), xticks=[], yticks=[])
        if values is not None:
            add_colour_bar(axes[0].collections[0], axes, case.meaning)
        return figure

    stem = case.name.replace(" ", "-")
    alt = tr("Small scatter plots, one for each method.")
    result.add_figure(f"{stem}-maps", draw, tr("Each method's map: {name}.", name=case.name), alt)
    columns = {translatable("method"): list(rows)} | {
        key: [row[key] for row in rows.values()] for key in rows["PCA"]
    }
    formats = {"trustworthiness": ".3f", "unrolled": ".2f"}
    formats |= dict.fromkeys(("neighbour accuracy", "accuracy of new points"), ".1%")
    caption = tr("Accuracy is how often the nearest other point on the map has the same label.")
    if case.is_sheet:
        caption += tr(
            " Unrolled is R², the share of the variance of the position along the sheet that one "
            "straight axis of the map explains."
        )
    result.add_table(stem, caption, columns, formats)
    result.numbers[case.name] = rows
    return seconds


def _tuned_isomap(X: np.ndarray) -> Embedding:
    """Tuned by the residual variance, which needs neither the labels nor the true positions."""

    def distances_kept(isomap: Isomap) -> float:
        along_links = squareform(isomap.dist_matrix_, checks=False)
        return np.corrcoef(along_links, pdist(isomap.embedding_))[0, 1]

    with warnings.catch_warnings():
        warnings.simplefilter("ignore")  # too few neighbours leave the graph in pieces
        fits = [Isomap(n_neighbors=count, eigen_solver="dense").fit(X) for count in (4, 5, 6, 7)]
    best = max(fits, key=distances_kept)
    return Embedding(best.embedding_, best.transform)


def _conclude(result: Result) -> None:
    # Seen from its end the roll is a spiral, which keeps neighbours without unrolling anything.
    unrolled = {title: row["unrolled"] for title, row in result.numbers["swiss roll"].items()}
    best = max(unrolled, key=unrolled.__getitem__)
    result.add_check(
        tr("PCA cannot unroll the sheet, and the best curved map can."),
        tr("R² is {PCA:.2f} for PCA, and {best:.2f} at best.", best=unrolled[best], **unrolled),
        unrolled["PCA"] < 0.5 and unrolled[best] > 0.8,
        tr("R² must be under 0.5 for PCA, and over 0.8 for the best."),
    )
    summaries = {}
    for name in (translatable("turned image"), translatable("digits")):
        accuracy = {title: row["neighbour accuracy"] for title, row in result.numbers[name].items()}
        linear = accuracy.pop("PCA")
        best = max(accuracy, key=accuracy.__getitem__)
        summaries[name] = tr(
            "On the {name}, PCA's map has a neighbour accuracy of {linear:.0%}, and the best of "
            "the others ({best}) has {accuracy:.0%}.",
            name=name,
            linear=linear,
            best=best,
            accuracy=accuracy[best],
        )
        claim = tr("The best curved map of the {name} beats the flat one.", name=name)
        threshold = tr("It must lead by over 10 percentage points.")
        result.add_check(claim, summaries[name], accuracy[best] > linear + 0.1, threshold)
    follows = result.numbers["pc1_with_brightness"]
    result.add_check(
        tr("PC1 follows the brightness of the turned image."),
        tr("Their correlation has size {follows:.2f}.", follows=follows),
        follows > 0.9,
        tr("It must exceed 0.9."),
    )
    result.headline = summaries["turned image"]
    result.interpret(
        "On the swiss roll, look for a map whose colours run from one side to the other. R² is "
        "over 0.8 only for: {good}. Being able to bend is thus not enough. A method must measure "
        "along the sheet, since a straight line takes a short cut between its layers.",
        good=_listed(title for title in unrolled if unrolled[title] > 0.8),
    )
    result.interpret(
        "For the turned image, look for a ring. A turn is a circle, which needs two coordinates of "
        "its own. PCA spends PC1 on the brightness, and with the one that is left it cannot tell "
        "the way there from the way back."
    )
    result.interpret(
        "For the digits, look for islands of one colour. The maps that lead PCA by over 10 "
        "percentage points of neighbour accuracy are: {good}. Real digits vary in more than two "
        "ways, so every map must give something up. The sizes of islands, and the gaps between "
        "them, mean little.",
        good=_listed(title for title in accuracy if accuracy[title] > linear + 0.1),
    )


def _listed(titles: Iterable[str]) -> str:
    return "; ".join(map(translated, titles)) or tr("none")

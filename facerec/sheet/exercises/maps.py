"""Maps: faces and digits on their first two and three components."""

from collections import Counter

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from scipy.spatial.distance import pdist

from facerec import figures
from facerec.figures import scenes
from facerec.figures.canvas import blank, blank_3d
from facerec.figures.maps import component_names, group_look, name_axes
from facerec.figures.style import MARKERS
from facerec.figures.text import literal
from facerec.report.result import Result
from facerec.sheet.common import capped, too_few_images
from facerec.sheet.context import Context
from facerec.subspace.embedding.methods import neighbor_agreement
from facerec.subspace.pca.estimator import fit_up_to
from facerec.translation import tr, translatable

FACE_SIDE, SHOWN, MANY, PEOPLE = 48, 2000, 50, 6


def run(context: Context) -> Result:
    question = tr("What do two or three scores show of many images, and what do they hide?")
    result = Result("maps", tr("Maps"), question)
    result.explain(
        "A map puts each image x at its first scores z. It can only shorten the distance ‖·‖ "
        "between two images i and j. So images that are far apart on the map are unlike, but close "
        "ones need not be alike:"
    )
    result.add_formula(
        r"\Vert z_i - z_j \Vert \leq \Vert x_i - x_j \Vert",
        tr("the distance between two images' scores is at most the distance between the images"),
    )
    _faces(result, context)
    _digits(result, context)
    return result


def _faces(result: Result, context: Context) -> None:
    faces = context.sample(context.faces_at(FACE_SIDE), SHOWN, "face map")
    pca = fit_up_to(faces.matrix, 2)
    if pca.n_components_ < 2:
        raise too_few_images(faces.name, 3)
    points, shares = pca.transform(faces.matrix), pca.explained_variance_ratio_
    names, (width, height) = component_names(shares, 2), faces.preparation.size
    result.add_heading(tr("Faces"))
    result.add_figure(
        "people",
        lambda: _draw_people(points, faces.labels, names),
        tr(
            "{face_count:,} photos of {name} at {width}×{height} pixels. The photos of a few "
            "people are coloured, and joined to that person's mean.",
            face_count=len(faces),
            name=faces.name,
            width=width,
            height=height,
        ),
        tr("A grey scatter, in which a few coloured stars each join the photos of one person."),
    )
    result.add_figure(
        "thumbnails",
        lambda: figures.thumbnail_map(points, faces.images, axis_names=names, ax=blank(4.8)),
        tr("The same map, with as many of the photos as fit."),
        tr("Small faces spread over the plane, changing gradually from one side to the other."),
    )
    some = slice(None, None, max(1, len(faces) // 200))
    stretch = np.max(pdist(points[some]) / np.maximum(pdist(faces.matrix[some]), 1e-9))
    result.add_check(
        tr("The map shortens distances."),
        tr("No pair that was tried keeps over {stretch:.1%} of its distance.", stretch=stretch),
        stretch <= 1 + 1e-9,
        tr("No pair may keep over 100%."),
    )
    agreement = neighbor_agreement(points, faces.labels)
    brightness = abs(np.corrcoef(points[:, 0], faces.matrix.mean(axis=1))[0, 1])
    result.numbers["faces"] = {"explained": shares.sum(), "neighbour_accuracy": agreement}
    result.interpret(
        "On the face map, compare the size of each coloured star with the whole cloud, and see how "
        "many other photos lie inside it. Two scores hold only {share:.0%} of the variance, so a "
        "photo's nearest neighbour on the map is the same person {agreement:.0%} of the time. The "
        "small photos show what the axes do measure. For example, PC1's correlation with a photo's "
        "mean brightness has size {brightness:.2f}.",
        share=shares.sum(),
        agreement=agreement,
        brightness=brightness,
    )


def _draw_people(points: np.ndarray, labels: np.ndarray, axis_names: list[str]) -> Axes:
    ax = blank(4.4)
    people = [label for label, _ in Counter(labels.tolist()).most_common(PEOPLE)]
    handles = []
    for at, person in enumerate(people):
        own, (colour, marker) = points[labels == person], group_look(at)
        spokes = [(point, own.mean(axis=0)) for point in own]
        ax.add_collection(LineCollection(spokes, color=colour, lw=0.7))
        handles.append(ax.scatter(own[:, 0], own[:, 1], 24, colour, marker=MARKERS[marker]))
    names = list(map(literal, people))
    if len(others := points[~np.isin(labels, people)]):
        handles.append(ax.scatter(others[:, 0], others[:, 1], 9, "silver", lw=0, zorder=0))
        names.append(tr("others"))
    ax.legend(handles, names)
    name_axes(ax, axis_names)
    return ax


def _digits(result: Result, context: Context) -> None:
    data = context.digits
    if data.rank < 3:
        raise too_few_images(data.name, 4)
    shown = context.sample(data.train, SHOWN, "digit map")
    points, labels = data.scores(shown.matrix, 3), shown.labels
    names = component_names(data.pca.explained_variance_ratio_, 3)
    result.add_heading(tr("Digits"))
    result.add_text(data.description)
    result.add_figure(
        "digits-2d",
        lambda: figures.score_map(points[:, :2], labels, axis_names=names[:2], ax=blank(4.2)),
        tr("{count:,} training digits on two components.", count=len(shown)),
        tr("A scatter of points, with a colour and a shape for each digit."),
    )
    alt = tr("A cloud of points by digit in three dimensions.")
    result.add_figure(
        "digits-3d",
        lambda: figures.score_map(points, labels, axis_names=names, ax=blank_3d()),
        tr("Digits on three components."),
        alt,
    )
    view = scenes.scene(scenes.cloud(points, labels), names)
    result.add_scene(view, tr("The same cloud. Click a label to hide its points."), alt)

    counts = capped((2, 3, MANY, context.components_up_to(2, data.rank)), data.rank)
    gallery, queries = (data.scores(side.matrix, counts[-1]) for side in (data.train, data.test))
    accuracy = {n: data.neighbor_accuracy(gallery[:, :n], queries[:, :n]) for n in counts}
    columns = {"ℓ": counts, translatable("accuracy"): list(accuracy.values())}
    result.add_table(
        "overlap", tr("The nearest neighbour's accuracy on the test digits."), columns, ".1%"
    )
    result.numbers["digits"] = {"neighbour_accuracy": accuracy}
    change = {"few": accuracy[3], "many": accuracy[counts[-1]], "most": counts[-1]}
    result.headline = tr(
        "Three scores read {few:.0%} of the digits, and {most} read {many:.0%}.", **change
    )
    result.add_check(
        tr("Classes overlap on the maps, though more components separate them."),
        result.headline,
        accuracy[3] < accuracy[counts[-1]] - 0.1,
        tr("Three components must do worse than the most by over 10 percentage points."),
    )
    result.interpret(
        "On the digit map, look for digits whose colours mix, and then turn the 3-D view to see "
        "whether they part. What tells them apart lies mostly in later components, which the table "
        "adds. So overlap on a map does not show that classes are alike."
    )

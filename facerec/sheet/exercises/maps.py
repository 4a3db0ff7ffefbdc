"""Maps: faces and digits on their first two and three components."""

import numpy as np
from scipy.spatial.distance import pdist

from facerec import figures
from facerec.errors import TooLittleDataError
from facerec.figures import scenes
from facerec.figures.canvas import blank, blank_3d
from facerec.figures.maps import component_names
from facerec.report.result import Result
from facerec.sheet.common import capped
from facerec.sheet.context import Context
from facerec.subspace.embedding.methods import neighbor_agreement
from facerec.subspace.pca.estimator import fit_up_to
from facerec.translation import tr, translatable

FACE_SIDE, SHOWN, MANY = 48, 2000, 50


def run(context: Context) -> Result:
    question = tr(
        "What do two or three scores show of a collection of images, and what do they hide?"
    )
    result = Result("maps", tr("Maps"), question)
    result.add_text(
        tr(
            "A map puts each image x at its first scores z. It can only shorten a distance, so "
            "images that are far apart on the map are unlike, but close ones need not be alike:"
        )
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
        raise TooLittleDataError(f"{faces.name}: a map needs at least three different images")
    points, shares = pca.transform(faces.matrix), pca.explained_variance_ratio_
    names, (width, height) = component_names(shares, 2), faces.preparation.size
    result.add_heading(tr("Faces"))
    result.add_figure(
        "people",
        lambda: figures.score_map(points, faces.labels, axis_names=names, ax=blank(4.4)),
        tr(
            "{face_count:,} photos of {name} at {width}×{height} pixels, by person.",
            face_count=len(faces),
            name=faces.name,
            width=width,
            height=height,
        ),
        tr("A scatter of points with a colour and a shape for each person."),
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
        tr(
            "Among {point_count} photos, no pair keeps over {stretch:.1%} of its distance.",
            point_count=len(points[some]),
            stretch=stretch,
        ),
        stretch <= 1 + 1e-9,
        tr("No pair may keep over 100%."),
    )
    agreement = neighbor_agreement(points, faces.labels)
    brightness = abs(np.corrcoef(points[:, 0], faces.matrix.mean(axis=1))[0, 1])
    result.numbers["faces"] = {"explained": shares.sum(), "neighbour_accuracy": agreement}
    result.reading.append(
        tr(
            "The face map holds {share:.0%} of the variance, and a photo's nearest neighbour on "
            "it is the same person {agreement:.0%} of the time. PC1's correlation with a photo's "
            "mean brightness has size {brightness:.2f}.",
            share=shares.sum(),
            agreement=agreement,
            brightness=brightness,
        )
    )


def _digits(result: Result, context: Context) -> None:
    data = context.digits
    if data.rank < 3:
        raise TooLittleDataError(f"{data.name}: a 3-D map needs at least four different images")
    shown = context.sample(data.train, SHOWN, "digit map")
    points, labels = data.scores(shown.matrix, 3), shown.labels
    names = component_names(data.pca.explained_variance_ratio_, 3)
    result.add_heading(tr("Digits"))
    result.add_text(
        tr(
            "{description} The pictures show {count:,} training images.",
            description=data.description,
            count=len(shown),
        )
    )
    result.add_figure(
        "digits-2d",
        lambda: figures.score_map(points[:, :2], labels, axis_names=names[:2], ax=blank(4.2)),
        tr("Digits on two components."),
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
    listed = ", ".join(
        tr("{value:.0%} with {count}", value=value, count=count)
        for count, value in accuracy.items()
    )
    result.numbers["digits"] = {"neighbour_accuracy": accuracy}
    result.headline = tr("The digits' neighbour accuracy is {listed} components.", listed=listed)
    result.add_check(
        tr("Classes overlap on the maps, though more components separate them."),
        result.headline,
        accuracy[3] < accuracy[counts[-1]] - 0.1,
        tr("Three components must do worse than the most by over 10 percentage points."),
    )
    result.reading.append(
        tr(
            "{headline} Overlap on a map does not show that classes are alike.",
            headline=result.headline,
        )
    )

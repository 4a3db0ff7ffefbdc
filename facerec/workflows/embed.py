"""A two-dimensional map of the user's images or table."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from facerec.data.dataset import Dataset
from facerec.data.tables import Table
from facerec.errors import FacerecError, warn
from facerec.progress import task
from facerec.report.result import Result
from facerec.subspace.embedding import methods as embeddings
from facerec.subspace.sampling import random_rows
from facerec.workflows.tables.opening import Colouring, colouring, fitted_matrix

DEFAULT_SAMPLE = 2000  # for every method but PCA; most take time and memory in N²
JUDGED = 2000
SCATTER = 0.35  # of the distance between two nodes of a SOM


@dataclass(frozen=True)
class Points:
    """What is to be mapped."""

    source: str
    names: list[str]
    X: np.ndarray
    colours: Colouring | None
    images: np.ndarray | None = None

    @classmethod
    def of_images(cls, dataset: Dataset) -> "Points":
        colours = Colouring("label", dataset.labels) if (dataset.labels != "").any() else None
        return cls(dataset.name, dataset.files, dataset.matrix, colours, dataset.images)

    @classmethod
    def of_table(cls, table: Table, scale: bool, colour_by: str | None) -> "Points":
        X = fitted_matrix(table, scale)
        if scale:
            X = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1)
        colours = None if colour_by is None else colouring(table, colour_by)
        return cls(table.name, table.row_names, X, colours)


def embed(
    points: Points, method: str, *, sample: int | None = None, seed: int = 0, draw: bool = False
) -> Result:
    """Fit on at most `sample` rows. The others are placed if the method can, and else left out."""
    title, total = embeddings.METHODS[method][0], len(points.X)
    rng = np.random.default_rng(seed)
    limit = sample or (total if method == "pca" else DEFAULT_SAMPLE)
    fitted = random_rows(total, limit, rng)
    with task(f"Fitting {title}"):
        try:
            embedding = embeddings.embed(points.X[fitted], method, seed)
        except FacerecError as error:
            raise FacerecError(f"{points.source}: {error}") from error

    rows, coordinates, sampling = fitted, embedding.coordinates, ""
    if len(fitted) < total:
        fate = "cannot place the others, which are left out"
        if embedding.place:
            rows, fate = np.arange(total), "placed the others on its map"
            with task("Placing the other rows"):
                coordinates = embedding.place(points.X)
            coordinates[fitted] = embedding.coordinates
        sampling = f"{title} was fitted on {len(fitted):,} of {total:,} rows, and {fate}"
        warn(f"{sampling}; see --sample")

    judged = random_rows(len(rows), JUDGED, rng)
    trust = embeddings.trustworthiness(points.X[rows[judged]], coordinates[judged])
    colours = points.colours and _of_rows(points.colours, rows)
    names = [points.names[row] for row in rows]
    question = "Which rows lie near each other?"
    result = Result("embed", f"{title} map of {points.source}", question)
    result.settings = {"data": points.source, "method": method, "sample": limit, "seed": seed}
    result.numbers = {
        "method": method,
        "n": len(rows),
        "fitted_on": len(fitted),
        "trustworthiness": trust,
        "rows": names,
        "labels": colours.labels if colours else None,
        "coordinates": coordinates,
    }
    result.headline = (
        f"{title} maps {len(rows):,} rows, with a trustworthiness of {trust:.3f} on "
        f"{len(judged):,} of them (1 means that neighbours on the map are true neighbours)."
    )
    result.add_text(f"{result.headline} {sampling}{'.' if sampling else ''}")
    if draw:
        images = None if points.images is None else points.images[rows]
        drawn = coordinates
        if method == "som":
            drawn = coordinates + rng.uniform(-SCATTER, SCATTER, coordinates.shape)
            result.add_text("Rows that share a node of the grid are drawn scattered around it.")
        _draw(result, drawn, [f"{title} 1", f"{title} 2"], colours, names, images)
    columns: dict[str, Any] = {"row": names}
    if colours:
        columns["label"] = colours.labels if colours.values is None else colours.values
    columns |= {"x": coordinates[:, 0], "y": coordinates[:, 1]}
    result.add_table("coordinates", "The coordinates.", columns, ".5g", shown=10)
    return result


def _of_rows(colours: Colouring, rows: np.ndarray) -> Colouring:
    values = None if colours.values is None else colours.values[rows]
    return Colouring(colours.name, colours.labels[rows], values)


def _draw(
    result: Result,
    coordinates: np.ndarray,
    axis_names: list[str],
    colours: Colouring | None,
    names: list[str],
    images: np.ndarray | None,
) -> None:
    from facerec import figures
    from facerec.figures.canvas import blank
    from facerec.workflows.tables.figures import add_maps

    # Files' names are too long to stand beside their points, and show only on hover.
    add_maps(result, coordinates, axis_names, colours, names, are_written=images is None)
    if images is not None:
        result.add_figure(
            "thumbnails",
            lambda: figures.thumbnail_map(
                coordinates, images, axis_names=axis_names, ax=blank(4.8)
            ),
            "The same map, with as many of the images as fit.",
            "Small images spread over the plane.",
        )

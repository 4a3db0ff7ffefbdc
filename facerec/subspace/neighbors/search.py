"""Exact nearest neighbours. Of rows at the same distance, the earlier one comes first."""

import math
from collections.abc import Callable, Iterable, Iterator

import numpy as np

from facerec.errors import FacerecError
from facerec.parallel import on_all_cores
from facerec.subspace.blocks import squared_lengths
from facerec.subspace.neighbors.distance_bounds import (
    DistanceBounds,
    Pairs,
    in_batches,
    pairs_below,
    squared_distances,
)
from facerec.subspace.neighbors.projection_bounds import ProjectionBounds

METRICS = ("euclidean", "cosine")
LARGEST_SAFE_EXPONENT = 300  # past 2^±300, squared numbers come close to the limits of float64
# If the search is smaller in any of these ways, projecting the gallery costs more than it can save.
MANY_ROWS, MANY_QUERIES, LONG_ROWS = 4096, 1024, 256

Found = tuple[np.ndarray, np.ndarray]  # squared distances and gallery rows, both (queries × k)


def nearest(
    gallery: np.ndarray, queries: np.ndarray, k: int = 1, metric: str = "euclidean"
) -> tuple[np.ndarray, np.ndarray]:
    """Distances to the k nearest gallery rows, and those rows: both (queries × k), nearest first.

    The cosine distance is 1 − cos θ, and 1 where either vector is zero.
    """
    check_search(len(gallery), k, metric)
    search = _by_cosine if metric == "cosine" else _by_euclidean
    return search(gallery, queries, k)


def most_voted(codes: np.ndarray) -> np.ndarray:
    """For each row of its neighbours' label codes, nearest first: the winner's first position.

    Of labels with equally many votes, that of the nearer neighbour wins.
    """
    ballots = np.arange(len(codes))[:, np.newaxis] * (int(codes.max(initial=0)) + 1) + codes
    _, ballot_of, counts = np.unique(ballots.ravel(), return_inverse=True, return_counts=True)
    return counts[ballot_of].reshape(codes.shape).argmax(axis=1)


def check_search(gallery_size: int, k: int, metric: str) -> None:
    if metric not in METRICS:
        raise FacerecError(f"the metric is {metric!r}; choose from {', '.join(METRICS)}")
    if not isinstance(k, int | np.integer) or not 1 <= k <= gallery_size:
        raise FacerecError(
            f"n_neighbors is {k!r}; give a count from 1 to n_samples = {gallery_size}"
        )


def _by_euclidean(
    gallery: np.ndarray, queries: np.ndarray, k: int
) -> tuple[np.ndarray, np.ndarray]:
    largest = max(abs(float(end(X))) for X in (gallery, queries) for end in (np.min, np.max))
    exponent = math.frexp(largest)[1]
    if abs(exponent) > LARGEST_SAFE_EXPONENT:  # scaling by a power of two is exact
        gallery, queries = (np.ldexp(X, -exponent, dtype=float) for X in (gallery, queries))
        distances, indices = _by_euclidean(gallery, queries, k)
        return np.ldexp(distances, exponent), indices
    count, width = gallery.shape
    is_large = count >= MANY_ROWS and len(queries) >= MANY_QUERIES and width >= LONG_ROWS
    search = _with_projection if is_large else _with_distance_bounds
    squared, indices = search(gallery, queries, k)
    return np.sqrt(squared), indices


def _with_distance_bounds(gallery: np.ndarray, queries: np.ndarray, k: int) -> Found:
    bounds = DistanceBounds(gallery, queries)

    def search(block: np.ndarray) -> Found:
        return _nearest_of(_candidates(bounds, block, k), gallery, queries[block], k)

    return _gathered(search, bounds.blocks())


def _with_projection(gallery: np.ndarray, queries: np.ndarray, k: int) -> Found:
    """Guess k rows from the projections, and measure the true distance to the farthest of them.

    A row whose projection lies beyond that radius cannot be among the k nearest.
    """
    projected = ProjectionBounds(gallery, queries)

    def squared_radii(rows: np.ndarray) -> np.ndarray:
        guesses = _with_distance_bounds(projected.gallery, projected.queries[rows], k)[1]
        squared = squared_distances(queries, gallery, rows.repeat(k), guesses.ravel())
        return projected.widened(rows, squared.reshape(-1, k).max(axis=1))

    if not projected.rule_out_enough(squared_radii(projected.probes)):
        return _with_distance_bounds(gallery, queries, k)
    limits = squared_radii(np.arange(len(queries)))
    bounds = DistanceBounds(projected.gallery, projected.queries)

    def search(block: np.ndarray) -> Found:
        candidates = in_batches(bounds.pairs_within(block, limits[block]))
        return _nearest_of(candidates, gallery, queries[block], k)

    return _gathered(search, bounds.blocks())


def _gathered(search: Callable[[np.ndarray], Found], blocks: list[np.ndarray]) -> Found:
    found = on_all_cores(search, blocks, "Finding neighbours")
    places = np.argsort(np.concatenate(blocks))
    squared, indices = (np.vstack(parts)[places] for parts in zip(*found, strict=True))
    return squared, indices


def _by_cosine(gallery: np.ndarray, queries: np.ndarray, k: int) -> tuple[np.ndarray, np.ndarray]:
    """Between rows of length 1, 1 − cos θ is half the squared distance."""
    # A zero query ties with every row, and rounding must not settle that tie.
    distances, indices = np.ones((len(queries), k)), np.tile(np.arange(k), (len(queries), 1))
    if (directed := queries.any(axis=1)).any():
        chords, indices[directed] = _by_euclidean(
            _on_sphere(gallery), _on_sphere(queries[directed]), k
        )
        distances[directed] = chords**2 / 2
    return distances, indices


def _on_sphere(X: np.ndarray) -> np.ndarray:
    points = np.zeros((len(X), X.shape[1] + 1))
    points[:, 1:] = X
    largest = np.maximum(points.max(axis=1), -points.min(axis=1))
    # A zero row is put on an extra axis, where it is at a right angle to every query.
    zero = largest == 0
    points[zero, 0] = largest[zero] = 1
    # Dividing by the largest entry prevents overflow, and makes exact multiples of a row equal.
    points /= largest[:, np.newaxis]
    points /= np.sqrt(squared_lengths(points))[:, np.newaxis]
    return points


def _candidates(bounds: DistanceBounds, block: np.ndarray, k: int) -> Iterator[Pairs]:
    """Yield batches of pairs that include the k nearest gallery rows of each query in the block."""
    upper_bounds = bounds.upper_bounds(block)
    smallest = np.full((len(block), k), np.inf, np.float32)  # the k lowest bounds so far
    limit = np.full(len(block), np.inf, np.float32)  # at least k rows are known to be this near

    def within_limit() -> Iterator[Pairs]:
        for rows, indices, tile in bounds.lower_bounds(block, limit):
            least = tile.min(axis=0)
            hit = (least <= limit[rows]).nonzero()[0]
            if not len(hit):
                continue
            rows, tile = rows[hit], tile.take(hit, axis=1)
            if k == 1:
                smallest[rows, 0] = np.minimum(smallest[rows, 0], least[hit])
            else:
                smallest[rows] = np.partition(np.hstack([smallest[rows], tile.T]), k - 1)[:, :k]
            limit[rows] = upper_bounds(rows, smallest[rows, k - 1])
            yield pairs_below((rows, indices, tile), limit)

    for rows, indices, lower in in_batches(within_limit()):
        alive = lower <= limit[rows]  # the limits have fallen while the batch was being filled
        yield rows[alive], indices[alive], lower[alive]


def _nearest_of(
    candidates: Iterable[Pairs], gallery: np.ndarray, queries: np.ndarray, k: int
) -> Found:
    """Measure the candidate pairs exactly, and keep the k nearest for each query."""
    every_query = np.arange(len(queries))
    best_squared = np.full((len(queries), k), np.inf)
    best_indices = np.full((len(queries), k), len(gallery))
    for rows, indices, _ in candidates:
        squared = np.append(squared_distances(queries, gallery, rows, indices), best_squared)
        rows, indices = np.append(rows, every_query.repeat(k)), np.append(indices, best_indices)
        order = np.lexsort((indices, squared, rows))
        first_k = order[np.searchsorted(rows[order], every_query)[:, np.newaxis] + np.arange(k)]
        best_squared, best_indices = squared[first_k], indices[first_k]
    return best_squared, best_indices

"""How unlike the training images a thing may be, and still be taken for a digit or a face."""

import numpy as np

from facerec.imaging.normalization import gaussian_rows
from facerec.recognition.parts import Gallery
from facerec.subspace.blocks import unit_rows
from facerec.subspace.neighbors.search import nearest
from facerec.subspace.sampling import spread_rows

# The share of training digits that lie further than the limit from every other of their label.
# It is well under 1%, since other people's digits lie a little further off than these.
MARKED = 0.003
SAMPLE = 3000
FEWEST = 100  # training digits; fewer cannot tell what one in a hundred looks like
# A face must be this share as like its nearest training face as those are like each other. The
# frames of a video are very alike, so there is a ceiling.
SHARE_OF_USUAL, MOST_NEEDED = 0.65, 0.45
MOST_FACES = 1000


def distance_limit(gallery: Gallery) -> float:
    """From each digit of a sample to the nearest other training digit with its label."""
    points, codes = gallery.head.placed(gallery.scores), gallery.codes
    is_asked = np.random.default_rng(0).permutation(len(codes)) < SAMPLE
    found = [np.empty(0)]
    for code in np.flatnonzero(np.bincount(codes) > 1):
        if (asked := is_asked & (codes == code)).any():
            own = points[codes == code]
            found.append(nearest(own, points[asked], 2, gallery.head.metric)[0][:, 1])
    distances = np.concatenate(found)
    distances = distances[distances > 1e-4 * distances.max(initial=0)]  # copies tell nothing
    return float(np.quantile(distances, 1 - MARKED, method="higher")) if len(distances) else np.inf


class Likeness:
    """Whether a picture shows a face at all, judged by its edges beside the training faces'.

    A head only compares people, so one of them may well win by a clear lead on a landscape.
    """

    def __init__(self, thumbnails: np.ndarray) -> None:
        self._known = _edges(thumbnails[spread_rows(len(thumbnails), MOST_FACES)])
        cosines = self._known @ self._known.T
        cosines[cosines > 0.999] = 0  # a photo itself, and its copies
        self._least = min(SHARE_OF_USUAL * np.median(cosines.max(axis=1)), MOST_NEEDED)

    def holds_for(self, thumbnails: np.ndarray) -> np.ndarray:
        return (_edges(thumbnails) @ self._known.T).max(axis=1) >= self._least


def _edges(thumbnails: np.ndarray) -> np.ndarray:
    """The direction of the edge at each pixel, whichever side is darker, as rows of length 1."""
    _, height, width = thumbnails.shape
    down, across = (gaussian_rows(np.arange(n) + 0.5, n, 0.7) for n in (height, width))
    levels = np.pad(np.log(thumbnails + np.float32(16)), [(0, 0), (1, 1), (1, 1)], "edge")
    slopes = (levels[:, 1:-1, 2:] - levels[:, 1:-1, :-2]) + 1j * (
        levels[:, 2:, 1:-1] - levels[:, :-2, 1:-1]
    )
    strength = np.abs(slopes) ** 2
    # Squaring doubles the angle, and the division makes faint edges count nearly as strong ones.
    edges = slopes**2 / (strength + 0.3 * strength.mean(axis=(1, 2), keepdims=True) + 1e-3)
    parts = [(down @ part @ across.T).reshape(len(part), -1) for part in (edges.real, edges.imag)]
    return unit_rows(np.hstack(parts))

"""How far from every training digit a thing may lie, and still be taken for a digit."""

import numpy as np

from facerec.recognition.parts import Gallery
from facerec.subspace.neighbors.search import nearest

# The share of training digits that lie further than the limit from every other of their label.
# It is well under 1%, since other people's digits lie a little further off than these.
MARKED = 0.003
SAMPLE = 3000
FEWEST = 100  # training digits; fewer cannot tell what one in a hundred looks like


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

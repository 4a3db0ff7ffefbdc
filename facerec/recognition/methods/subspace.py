"""The subspace classifier: one PCA for each label, and the smallest reconstruction error wins.

The model's own PCA keeps every component, so the scores lose nothing of the training images. What
a new image has outside them adds the same error for every label, and cannot change the answer.
Without centring, this is the SVD classifier of Eldén (2007), chapter 10.
"""

from dataclasses import dataclass, replace
from typing import ClassVar

import numpy as np

from facerec.recognition.methods.method import Method, MethodChoice, pixel_features
from facerec.recognition.parts import BestGuesses, Gallery, Head, Pixels
from facerec.storage.stored_part import ArraySchema
from facerec.subspace.blocks import squared_lengths

COMPONENTS = 20  # for each label, unless the user gives ℓ


@dataclass(frozen=True, eq=False)
class LabelSubspaces(Head):
    centres: np.ndarray  # each label's mean, or zero
    axes: np.ndarray  # each label's components; a label of few images has zeros for the last ones

    name: ClassVar = "label-subspaces"
    schema: ClassVar[ArraySchema] = {
        "centres": ("<f4", "labels", "components"),
        "axes": ("<f4", "labels", "axes", "components"),
    }

    def ratings(self, gallery: Gallery, scores: np.ndarray) -> np.ndarray:
        """Minus the error |z − c|² − |W (z − c)|², for each label's centre c and axes W."""
        errors = []
        for centre, axes in zip(self.centres, self.axes, strict=True):
            centred = np.subtract(scores, centre, dtype=np.float64)
            errors.append(squared_lengths(centred) - squared_lengths(centred @ axes.T))
        return -np.column_stack(errors)

    def guess(self, gallery: Gallery, scores: np.ndarray) -> BestGuesses:
        ratings = self.ratings(gallery, scores)
        distances, rows = gallery.nearest_of(ratings.argmax(axis=1), scores)
        return BestGuesses(rows, distances, -np.sqrt(np.abs(ratings.max(axis=1))))

    def bases(self) -> np.ndarray:
        return self.axes


def _fit_head(choice: MethodChoice, kind: str, scores: np.ndarray, codes: np.ndarray) -> Head:
    from facerec.subspace.pca.estimator import fit_up_to  # which loads scikit-learn

    wanted = choice.n_components if isinstance(choice.n_components, int | float) else COMPONENTS
    centres, bases = np.zeros((codes.max() + 1, scores.shape[1]), np.float32), []
    for code in range(len(centres)):
        own = scores[codes == code].astype(np.float64)
        if choice.uncentred:  # rows and their negatives have the mean 0, so PCA gives their SVD
            own = np.vstack([own, -own])
        centres[code] = own.mean(axis=0)
        bases.append(fit_up_to(own, wanted).components_ if len(own) > 1 else own[:0])
    most = max(map(len, bases))
    padded = [np.pad(basis, [(0, most - len(basis)), (0, 0)]) for basis in bases]
    return LabelSubspaces(centres, np.array(padded, np.float32))


def _narrowed(head: LabelSubspaces, count: int) -> Head:
    return replace(head, axes=head.axes[:, :count])


METHOD = Method(
    pixel_features,
    {"faces": 1.0, "digits": 1.0},
    _fit_head,
    parts=(Pixels, LabelSubspaces),
    options=("lighting", "deskew", "uncentred"),
    narrowed=_narrowed,
)

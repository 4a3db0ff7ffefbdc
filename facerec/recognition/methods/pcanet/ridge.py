"""The heads of PCANet for faces: ridge regression, alone or against a background."""

from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np

from facerec.data.labels import renumbered
from facerec.recognition.parts import Background, BestGuesses, Gallery, Head
from facerec.storage.stored_part import ArraySchema
from facerec.subspace.discriminants import ridge_weights


@dataclass(frozen=True, eq=False)
class Ridge(Head):
    """The label whose linear function of the scores is largest."""

    weights: np.ndarray
    offsets: np.ndarray

    name: ClassVar = "ridge"
    schema: ClassVar[ArraySchema] = {
        "weights": ("<f4", "components", "labels"),
        "offsets": ("<f4", "labels"),
    }

    @classmethod
    def fit(cls, scores: np.ndarray, codes: np.ndarray) -> Self:
        return cls(*(np.ascontiguousarray(a, np.float32) for a in ridge_weights(scores, codes)))

    def ratings(self, gallery: Gallery, scores: np.ndarray) -> np.ndarray:
        return scores.astype(np.float64) @ self.weights + self.offsets


@dataclass(frozen=True, eq=False)
class RidgeWithBackground(Ridge):
    """Ridge regression that has also learned the people of a background, and never names them.

    A known face needs only its own label to explain it, and a stranger needs a bit of everyone. So
    the confidence is the best label's rating, less half the length of the vector of the background
    people's ratings.
    """

    their_weights: np.ndarray
    their_offsets: np.ndarray
    others: np.ndarray  # the background's scores, which `enroll` and `forget` need again
    people: np.ndarray
    is_bundled: bool

    name: ClassVar = "ridge-with-background"
    schema: ClassVar[ArraySchema] = Ridge.schema | {
        "their_weights": ("<f4", "components", "background people"),
        "their_offsets": ("<f4", "background people"),
        "others": ("<f4", "background", "components"),
        "people": ("<i4", "background"),
    }

    @classmethod
    def against(cls, scores: np.ndarray, codes: np.ndarray, background: Background) -> Self:
        labels = codes.max() + 1
        people = renumbered(background.people)
        both = Ridge.fit(np.vstack([scores, background.rows]), np.append(codes, labels + people))
        weights, their_weights = (part.copy() for part in np.hsplit(both.weights, [labels]))
        offsets, their_offsets = np.split(both.offsets, [labels])
        return cls(
            weights,
            offsets,
            their_weights,
            their_offsets,
            background.rows,
            people,
            background.is_bundled,
        )

    def guess(self, gallery: Gallery, scores: np.ndarray) -> BestGuesses:
        ratings = self.ratings(gallery, scores)
        distances, rows = gallery.nearest_of(ratings.argmax(axis=1), scores)
        theirs = scores.astype(np.float64) @ self.their_weights + self.their_offsets
        return BestGuesses(
            rows, distances, ratings.max(axis=1) - np.linalg.norm(theirs, axis=1) / 2
        )

    def background(self) -> Background:
        return Background(self.others, self.people, self.is_bundled)

    def is_sound(self, sizes: dict[str, int]) -> bool:
        return sizes["background"] > 0 and bool((self.people >= 0).all())

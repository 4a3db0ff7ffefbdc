"""The two parts in which methods differ, and the simplest of each.

*Features* turn prepared images (N, H, W) into rows (N, D), which PCA reduces to scores (N, ℓ).
A *head* turns scores into labels. It is fitted on the training scores alone.
"""

import math
from abc import ABC, abstractmethod
from dataclasses import dataclass, field
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from facerec.imaging.normalization import deskewed, evenly_lit
from facerec.parallel import on_all_cores
from facerec.storage.stored_part import ArraySchema, StoredPart
from facerec.subspace.blocks import slices
from facerec.subspace.neighbors.search import METRICS, most_voted, nearest


class Features(StoredPart, ABC):
    are_pixels: ClassVar = False  # if they are, a row of features can be drawn as an image

    @abstractmethod
    def __call__(self, images: np.ndarray) -> np.ndarray: ...

    @abstractmethod
    def width(self, shape: tuple[int, int]) -> int:
        """D, for images of this shape."""

    def rows(self, images: np.ndarray, description: str | None = None) -> np.ndarray:
        """The features, computed for a few images at a time on all cores."""
        parts = slices(len(images), 64)
        return np.concatenate(on_all_cores(lambda part: self(images[part]), parts, description))

    def grey_levels(self, rows: np.ndarray) -> np.ndarray:
        """Features that are pixels, on the scale from 0 to 255."""
        return rows

    def filter_images(self) -> dict[str, np.ndarray]:
        """The learned filters, as small images in named groups."""
        return {}


@dataclass(frozen=True)
class Pixels(Features):
    lighting: bool = False
    deskew: bool = False

    name: ClassVar = "pixels"
    are_pixels: ClassVar = True

    def __call__(self, images: np.ndarray) -> np.ndarray:
        if self.deskew:
            images = deskewed(images)
        if self.lighting:
            images = evenly_lit(images)
        return images.reshape(len(images), -1)

    def width(self, shape: tuple[int, int]) -> int:
        return math.prod(shape)

    def grey_levels(self, rows: np.ndarray) -> np.ndarray:
        # Evenly lit pixels lie round zero, and few are past ±5.
        return 127.5 + 25 * rows if self.lighting else rows


class BestGuesses(NamedTuple):
    """For each query, the nearest training image of the likeliest label."""

    rows: np.ndarray
    distances: np.ndarray
    confidences: np.ndarray  # higher is surer


@dataclass(frozen=True, eq=False)
class Background:
    """Photos of other people, which a head learns to give no label."""

    rows: np.ndarray  # their features, or their scores
    people: np.ndarray  # a number for each photo's person
    is_bundled: bool  # then they were not taken as the user's photos were


class Head(StoredPart, ABC):
    """The classifier at the end of a recogniser. By default, the highest rating wins."""

    metric = "euclidean"

    @abstractmethod
    def ratings(self, gallery: "Gallery", scores: np.ndarray) -> np.ndarray:
        """(queries × labels); higher is likelier."""

    def guess(self, gallery: "Gallery", scores: np.ndarray) -> BestGuesses:
        ratings = self.ratings(gallery, scores)
        distances, rows = gallery.nearest_of(ratings.argmax(axis=1), scores)
        lead = np.ptp(np.sort(ratings)[:, -2:], axis=1)  # of the winner over the runner-up
        return BestGuesses(rows, distances, lead)

    def winners(self, gallery: "Gallery", scores: np.ndarray) -> np.ndarray:
        """Only the code of each query's likeliest label, which is quicker than `guess`."""
        return self.ratings(gallery, scores).argmax(axis=1)

    def probabilities(self, gallery: "Gallery", scores: np.ndarray) -> np.ndarray:
        """(queries × labels). Only a head that counts votes has honest ones."""
        raise NotImplementedError

    def placed(self, scores: np.ndarray) -> np.ndarray:
        """The points between which distances are measured."""
        return scores

    def discriminants(self) -> np.ndarray | None:
        """The axes in score space that tell the labels apart, one a row, if the head has such."""
        return None

    def bases(self) -> np.ndarray | None:
        """Each label's own axes in score space, (labels, axes, ℓ), if the head has such."""
        return None

    def background(self) -> Background | None:
        """The scores of the other people against whom the head was fitted, if there were any."""
        return None


@dataclass(frozen=True, eq=False)
class DistanceHead(Head):
    """The k nearest training images vote. In a tie, the label of the nearer image wins."""

    k: int = field(default=1, kw_only=True)

    def ratings(self, gallery: "Gallery", scores: np.ndarray) -> np.ndarray:
        codes = (np.full(len(scores), code) for code in range(gallery.codes.max() + 1))
        distances = np.column_stack([gallery.nearest_of(code, scores)[0] for code in codes])
        if self.k == 1:
            return -distances
        return self.k * self.probabilities(gallery, scores) + 0.5 / (1 + distances)

    def probabilities(self, gallery: "Gallery", scores: np.ndarray) -> np.ndarray:
        voters = gallery.codes[gallery.nearest(scores, self.k)[1]]
        votes = np.zeros((len(scores), gallery.codes.max() + 1))
        np.add.at(votes, (np.arange(len(scores))[:, np.newaxis], voters), 1)
        return votes / voters.shape[1]

    def guess(self, gallery: "Gallery", scores: np.ndarray) -> BestGuesses:
        distances, rows = gallery.nearest(scores, self.k)
        winners = np.arange(len(scores)), most_voted(gallery.codes[rows])
        return BestGuesses(rows[winners], distances[winners], -distances[winners])

    def winners(self, gallery: "Gallery", scores: np.ndarray) -> np.ndarray:
        return gallery.codes[self.guess(gallery, scores).rows]

    def is_sound(self, sizes: dict[str, int]) -> bool:
        return self.k >= 1


@dataclass(frozen=True, eq=False)
class NearestNeighbor(DistanceHead):
    """Distances are measured after each score is multiplied by its weight."""

    weights: np.ndarray
    metric: str = "euclidean"

    name: ClassVar = "neighbour"
    schema: ClassVar[ArraySchema] = {"weights": ("<f4", "components")}

    def __post_init__(self) -> None:
        if self.metric not in METRICS:
            raise ValueError(f"the metric {self.metric!r} is unknown")

    def placed(self, scores: np.ndarray) -> np.ndarray:
        return scores if (self.weights == 1).all() else scores * self.weights


@dataclass(frozen=True, eq=False)
class Gallery:
    """The training images' scores and label codes, with the head that was fitted on them."""

    scores: np.ndarray  # (N, ℓ)
    codes: np.ndarray  # (N,), each of 0 … C − 1 at least once
    head: Head

    def guess(self, scores: np.ndarray) -> BestGuesses:
        return self.head.guess(self, scores)

    def winners(self, scores: np.ndarray) -> np.ndarray:
        return self.head.winners(self, scores)

    def ratings(self, scores: np.ndarray) -> np.ndarray:
        return self.head.ratings(self, scores)

    def nearest(self, scores: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
        """The distances to each query's nearest training images, and their rows."""
        count = min(count, len(self.codes))
        return nearest(self._points, self.head.placed(scores), count, self.head.metric)

    def nearest_of(self, codes: np.ndarray, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The distance to each query's nearest training image with a given label, and its row."""
        distances, rows = np.empty(len(scores)), np.empty(len(scores), np.intp)
        for code in np.unique(codes):
            asked, own = codes == code, np.flatnonzero(self.codes == code)
            found = nearest(self._points[own], self.head.placed(scores[asked]), 1, self.head.metric)
            distances[asked], rows[asked] = found[0][:, 0], own[found[1][:, 0]]
        return distances, rows

    @cached_property
    def _points(self) -> np.ndarray:
        return self.head.placed(self.scores)

"""PCANet for faces: histograms of binary codes, and ridge regression."""

import math
from dataclasses import dataclass
from functools import lru_cache
from typing import ClassVar, Self

import numpy as np

from facerec.data.labels import renumbered
from facerec.imaging import filters
from facerec.imaging.geometry import with_area
from facerec.recognition.parts import Background, BestGuesses, Features, Gallery, Head
from facerec.storage.stored_part import ArraySchema
from facerec.subspace.blocks import slices
from facerec.subspace.discriminants import ridge_weights

AREA = 9000  # a face is scaled to about this many pixels
ROWS, COLUMNS = 8, 3  # of the regions in one half of the face
REGION_WIDTH = 0.5  # of the Gaussian in which a region's codes are counted, in grid steps
POWER = 0.6  # of the counts, so that the commonest codes do not drown the others
SHARED = 0.6  # this much of the regions' mean is taken off: it shows the photo's noise and blur
COARSE_SHARE = 1 / 3  # of the squared length: coarse filters suit poses, and fine ones harsh light
AT_ONCE = 8  # faces, whose histograms then stay in the processor's cache


@dataclass(frozen=True, eq=False)
class FoldedHistograms(Features):
    """Histograms of binary codes from fine and coarse filters, with the face folded in half."""

    first: np.ndarray
    second: np.ndarray
    coarse_first: np.ndarray
    coarse_second: np.ndarray

    name: ClassVar = "folded-histograms"
    schema: ClassVar[ArraySchema] = {
        "first": ("<f4", 4, 5, 5),
        "second": ("<f4", 8, 5, 5),
        "coarse_first": ("<f4", 4, 7, 7),
        "coarse_second": ("<f4", 8, 7, 7),
    }

    @classmethod
    def learn(cls, images: np.ndarray) -> Self:
        levels = log_levels(images, 2500)  # smaller than AREA, or most patches would be blur
        levels = np.concatenate([levels, levels[:, :, ::-1]])  # which makes the filters symmetric
        stages = []
        for side in (5, 7):
            first = filters.principal_filters(levels, side, 4)[0]
            maps = np.moveaxis(filters.responses(levels, first, mirror_edges=True), -1, 0)
            stages += [first, filters.principal_filters(np.concatenate(maps), side, 8)[0]]
        return cls(*stages)

    def width(self, shape: tuple[int, int]) -> int:
        return 2 * ROWS * COLUMNS * 4 * 256

    def __call__(self, images: np.ndarray) -> np.ndarray:
        rows = np.empty((len(images), self.width(images.shape[1:])), np.float32)
        for part in slices(len(images), AT_ONCE):
            levels = log_levels(images[part], AREA)
            fine = _histograms(levels, self.first, self.second) * math.sqrt(1 - COARSE_SHARE)
            coarse = _histograms(levels, self.coarse_first, self.coarse_second)
            rows[part] = np.hstack([fine, coarse * math.sqrt(COARSE_SHARE)])
        return rows

    def filter_images(self) -> dict[str, np.ndarray]:
        return {"stage 1": self.first, "stage 2": self.second}


def log_levels(images: np.ndarray, area: int) -> np.ndarray:
    """The logarithm turns lighting into an offset, which the filters cancel. 10 damps noise."""
    return np.log(with_area(images, area) + 10)


def _histograms(levels: np.ndarray, first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """Count the codes in the regions of the left half. The mirror image brings the right half."""
    codes = filters.binary_codes(levels, first, second)
    weights = _left_regions(levels.shape[1:])
    width = weights.shape[1] // levels.shape[1]
    counts = sum(
        filters.code_histograms(side[..., :width], 8, weights) ** POWER
        for side in (codes, filters.mirrored_codes(codes, first, second))
    )
    return evened(np.swapaxes(counts, 1, 2), SHARED).reshape(len(levels), -1)


@lru_cache(maxsize=4)
def _left_regions(shape: tuple[int, ...]) -> np.ndarray:
    """(regions, pixels), without the right third of the image, where they have faded out."""
    regions = filters.regions(shape, ROWS, 2 * COLUMNS, REGION_WIDTH)[:, :COLUMNS]
    return regions.reshape(-1, *shape)[..., : 2 * shape[1] // 3].reshape(ROWS * COLUMNS, -1)


def evened(regions: np.ndarray, shared: float) -> np.ndarray:
    """Scale (N, regions, values) so that each image has length 1, shared equally by its regions."""
    regions = regions - shared * regions.mean(axis=1, keepdims=True)
    squares = regions.shape[1] * np.einsum("nrv,nrv->nr", regions, regions)
    regions /= np.sqrt(squares.clip(min=1e-20))[:, :, np.newaxis]
    return regions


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

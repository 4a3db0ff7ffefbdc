"""PCANet for faces: histograms of binary codes, and ridge regression."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple, Self

import numpy as np

from facerec.data.labels import renumbered
from facerec.imaging import filters
from facerec.imaging.geometry import with_area
from facerec.parallel import on_all_cores
from facerec.recognition.parts import Background, BestGuesses, Features, Gallery, Head
from facerec.storage.stored_part import ArraySchema
from facerec.subspace.blocks import slices
from facerec.subspace.discriminants import ridge_weights

SMALL, LARGE = 2500, 9000  # pixels: one size for the face's shapes, and one for its texture
SHARED = 0.8  # this much of the regions' mean is taken off: it shows the photo's noise and blur
WHITENING = 0.2  # an axis of the histograms is divided by this power of its variance
TEXTURES = 48
AT_ONCE = 8  # faces, whose histograms then stay in the processor's cache


class RegionGrid(NamedTuple):
    """One way of counting codes."""

    area: int  # the face is scaled to about this many pixels
    bits: int  # of a code
    rows: int  # of regions
    columns: int  # in one half of the face
    axes: int  # PCA reduces a region's histogram to this many numbers
    share: float  # of the features' squared length


GRIDS = {
    "shapes": RegionGrid(SMALL, 8, 8, 3, 224, 0.4),
    "texture": RegionGrid(LARGE, 8, 8, 3, 256, 0.4),
    # Harsh light changes which codes a face has, and much less where its edges lie.
    "edges": RegionGrid(LARGE, 6, 18, 8, 48, 0.2),
}


@dataclass(frozen=True, eq=False)
class CodeHistograms(Features):
    """Histograms of two-stage binary codes at two sizes, summed over a face and its mirror."""

    first: np.ndarray
    second: np.ndarray

    name: ClassVar = "code-histograms"
    schema: ClassVar[ArraySchema] = {"first": ("<f4", 4, 5, 5), "second": ("<f4", 8, 5, 5)}

    @classmethod
    def learn(cls, images: np.ndarray) -> Self:
        levels = _levels(images, SMALL)
        levels = np.concatenate([levels, levels[:, :, ::-1]])  # which makes the filters symmetric
        first = filters.principal_filters(levels, 5, 4)[0]
        maps = np.moveaxis(filters.responses(levels, first, mirror_edges=True), -1, 0)
        return cls(first, filters.principal_filters(np.concatenate(maps), 5, 8)[0])

    def width(self, shape: tuple[int, int]) -> int:
        return 2 * 4 * 256 * 8 * 3

    def __call__(self, images: np.ndarray) -> np.ndarray:
        sizes = [self._pooled(_levels(images, area)) for area in (SMALL, LARGE)]
        return np.hstack(sizes) / math.sqrt(2)

    def filter_images(self) -> dict[str, np.ndarray]:
        return {"stage 1": self.first, "stage 2": self.second}

    def _pooled(self, levels: np.ndarray) -> np.ndarray:
        # The mirror image brings the right-hand regions over to the left.
        regions = filters.regions(levels.shape[1:], 8, 6, filters.REGION_WIDTH)
        weights = regions[:, :3].reshape(24, -1)
        straight, mirrored = (
            filters.code_histograms(filters.binary_codes(side, self.first, self.second), 8, weights)
            for side in (levels, levels[:, :, ::-1])
        )
        roots = np.sqrt(straight) + np.sqrt(mirrored)
        return _evened(roots.swapaxes(1, 2)).swapaxes(1, 2).reshape(len(levels), -1)


@dataclass(frozen=True, eq=False)
class ReducedHistograms(CodeHistograms):
    """Histograms in three grids of regions, each reduced to its principal components."""

    shapes: np.ndarray  # the axes for each of the grids, (bins, axes)
    texture: np.ndarray
    edges: np.ndarray

    name: ClassVar = "reduced-histograms"
    schema: ClassVar[ArraySchema] = CodeHistograms.schema | {
        name: ("<f2", 4 << grid.bits, grid.axes) for name, grid in GRIDS.items()
    }

    @classmethod
    def learn(cls, images: np.ndarray) -> Self:
        plain = CodeHistograms.learn(images)
        # Axes from the faces themselves would fit those few photos, and no later ones.
        roots = _root_histograms(_random_textures(), plain.first, plain.second)
        axes = on_all_cores(lambda name: _principal_axes(roots[name], GRIDS[name].axes), [*GRIDS])
        return cls(plain.first, plain.second, *axes)

    def width(self, shape: tuple[int, int]) -> int:
        return sum(grid.rows * grid.columns * grid.axes for grid in GRIDS.values())

    def __call__(self, images: np.ndarray) -> np.ndarray:
        rows = np.empty((len(images), self.width(images.shape[1:])), np.float32)
        for part in slices(len(images), AT_ONCE):
            reduced = [
                _evened(roots @ self._axes[name]) * math.sqrt(GRIDS[name].share)
                for name, roots in _root_histograms(images[part], self.first, self.second).items()
            ]
            rows[part] = np.hstack([each.reshape(len(each), -1) for each in reduced])
        return rows

    @cached_property
    def _axes(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name).astype(np.float32) for name in GRIDS}


def _levels(images: np.ndarray, area: int) -> np.ndarray:
    """The logarithm turns lighting into an offset, which the filters cancel. 10 damps noise."""
    return np.log(with_area(images, area) + 10)


def _root_histograms(
    images: np.ndarray, first: np.ndarray, second: np.ndarray
) -> dict[str, np.ndarray]:
    """For each grid, the square roots of the histograms: (N, regions, bins)."""
    halves = {}
    for area in (SMALL, LARGE):
        codes = filters.binary_codes(_levels(images, area), first, second)
        halves[area] = filters.left_halves(codes, first, second)
    return {
        name: np.sqrt(filters.grid_histograms(halves[area], bits, rows, columns))
        for name, (area, bits, rows, columns, *_) in GRIDS.items()
    }


def _evened(regions: np.ndarray) -> np.ndarray:
    """Scale (N, regions, values) so that each image has length 1, shared equally by its regions."""
    regions = regions - SHARED * regions.mean(axis=1, keepdims=True)
    squares = regions.shape[1] * np.einsum("nrv,nrv->nr", regions, regions)
    regions /= np.sqrt(squares.clip(min=1e-20))[:, :, np.newaxis]
    return regions


def _random_textures() -> np.ndarray:
    """Cloudy images which, like photos, have much more coarse detail than fine detail."""
    noise = np.random.default_rng(0).normal(size=(TEXTURES, 112, 92))
    frequencies = np.hypot(np.fft.fftfreq(112)[:, np.newaxis], np.fft.rfftfreq(92))
    frequencies[0, 0] = 1
    clouds = np.fft.irfft2(np.fft.rfft2(noise) / frequencies**1.3)
    return (128 + 40 * clouds / clouds.std()).clip(0, 255).astype(np.uint8)


def _principal_axes(roots: np.ndarray, count: int) -> np.ndarray:
    from facerec.subspace.pca.eigen import eigenpairs
    from facerec.subspace.pca.solvers import with_fixed_signs

    rows = (roots - SHARED * roots.mean(axis=1, keepdims=True)).reshape(-1, roots.shape[2])
    variances, axes = eigenpairs((rows.T @ rows).astype(np.float64), count)
    weights = (variances[:count] / variances[0]).clip(min=1e-6) ** -WHITENING
    return (with_fixed_signs(axes[:count]).T * weights).astype(np.float16, order="C")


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

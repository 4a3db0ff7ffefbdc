"""The features of faces in models of format versions 1 and 2. New models do not use them."""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, NamedTuple

import numpy as np

from facerec.imaging import filters
from facerec.recognition.methods.pcanet.faces import evened, log_levels
from facerec.recognition.parts import Features
from facerec.storage.stored_part import ArraySchema
from facerec.subspace.blocks import slices

SMALL, LARGE = 2500, 9000  # pixels: one size for the face's shapes, and one for its texture
SHARED = 0.8  # this much of the regions' mean is taken off: it shows the photo's noise and blur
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

    def width(self, shape: tuple[int, int]) -> int:
        return 2 * 4 * 256 * 8 * 3

    def __call__(self, images: np.ndarray) -> np.ndarray:
        sizes = [self._pooled(log_levels(images, area)) for area in (SMALL, LARGE)]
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
        return evened(roots.swapaxes(1, 2), SHARED).swapaxes(1, 2).reshape(len(levels), -1)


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

    def width(self, shape: tuple[int, int]) -> int:
        return sum(grid.rows * grid.columns * grid.axes for grid in GRIDS.values())

    def __call__(self, images: np.ndarray) -> np.ndarray:
        rows = np.empty((len(images), self.width(images.shape[1:])), np.float32)
        for part in slices(len(images), AT_ONCE):
            reduced = [
                evened(roots @ self._axes[name], SHARED) * math.sqrt(GRIDS[name].share)
                for name, roots in _root_histograms(images[part], self.first, self.second).items()
            ]
            rows[part] = np.hstack([each.reshape(len(each), -1) for each in reduced])
        return rows

    @cached_property
    def _axes(self) -> dict[str, np.ndarray]:
        return {name: getattr(self, name).astype(np.float32) for name in GRIDS}


def _root_histograms(
    images: np.ndarray, first: np.ndarray, second: np.ndarray
) -> dict[str, np.ndarray]:
    """For each grid, the square roots of the histograms: (N, regions, bins)."""
    halves = {}
    for area in (SMALL, LARGE):
        codes = filters.binary_codes(log_levels(images, area), first, second)
        halves[area] = filters.left_halves(codes, first, second)
    return {
        name: np.sqrt(filters.grid_histograms(halves[area], bits, rows, columns))
        for name, (area, bits, rows, columns, *_) in GRIDS.items()
    }

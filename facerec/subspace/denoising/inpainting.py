"""Filling the holes in images, by conditioning probabilistic PCA on the visible pixels.

A model of whole images knows what belongs in a large hole, such as a pair of eyes. A model of small
patches is better at continuing the edges around a hole. Each pixel gets a weighted mean of the two.
"""

from dataclasses import dataclass, replace

import numpy as np
from scipy import ndimage

from facerec.subspace.blocks import CACHED_VALUES, slices
from facerec.subspace.denoising.methods import held_out_count, interpolation_weights, overall_model
from facerec.subspace.denoising.mixture import Mixture
from facerec.subspace.denoising.patches import (
    SIDE,
    Shape,
    averaged_patches,
    overlapping_patches,
    random_patches,
)

PATCHES, PATCH_GROUPS, PATCH_MEMBERS, PATCH_RANK = 20_000, 20, 1500, 48
# Both soften the groups' probabilities, so that a hole that could hold several things gets their
# average. See TEMPERATURE in mixture.py.
IMAGE_TEMPERATURE, PATCH_TEMPERATURE = 20, 4
LEAST_NOISE = 1e-5  # a variance, about that of rounding to 256 levels; no pixel is known exactly
# A pixel's depth in a hole is the share of missing pixels around it, within about this distance.
DEPTH_RADIUS = 2
DEPTHS = np.array([0, 0.3, 0.6, 0.8, 0.95, 1])
TRIAL_PIXELS, FEWEST_TRIALS = 50_000, 6


@dataclass(frozen=True, eq=False)
class Inpainter:
    """Its rows range over about 0..1. Rows that are not pictures have no shape and no patches."""

    of_images: Mixture
    shape: Shape | None
    of_patches: Mixture | None
    patch_weights: np.ndarray  # the weight of the patches' answer, at each of the DEPTHS

    @classmethod
    def fit(
        cls, X: np.ndarray, shape: Shape | None, of_images: Mixture | None = None
    ) -> "Inpainter":
        """Learn from float32 images in random order.

        The first few are held out, to fit the weights. A model `of_images` must not have seen them.
        """
        held_out, X = np.split(X, [held_out_count(X)])
        of_images = of_images or overall_model(X, None, 0)
        if shape is None:
            return cls(of_images, None, None, np.zeros(len(DEPTHS)))
        patches = random_patches(X, shape, SIDE, PATCHES)
        of_patches = Mixture.fit(patches, PATCH_GROUPS, PATCH_MEMBERS, PATCH_RANK, 0)
        unweighted = cls(of_images, shape, of_patches, np.zeros(len(DEPTHS)))

        truth = np.resize(held_out, (max(FEWEST_TRIALS, TRIAL_PIXELS // X.shape[1]), X.shape[1]))
        holes = _trial_holes(len(truth), shape)
        whole, change, depth = unweighted._estimates(np.where(holes, np.nan, truth), 0)
        change, wanted, depth = change[holes], (truth - whole)[holes], depth[holes]
        # At each depth, this is the least-squares weight for the pixels of about that depth.
        nearness = interpolation_weights(depth, DEPTHS).T
        weights = nearness @ (change * wanted) / (nearness @ change**2 + LEAST_NOISE)
        return replace(unweighted, patch_weights=weights.clip(0, 1))

    def filled(self, rows: np.ndarray, noise: float) -> np.ndarray:
        """Fill the NaNs of rows whose other pixels hold noise of this variance."""
        filled = np.empty(rows.shape)
        for part in slices(len(rows), max(16, CACHED_VALUES // rows.shape[1])):
            whole, change, depth = self._estimates(rows[part], noise)
            filled[part] = whole + np.interp(depth, DEPTHS, self.patch_weights) * change
        return filled

    def _estimates(self, rows: np.ndarray, noise: float) -> tuple[np.ndarray, ...]:
        """The answer from whole images, how the patches' answer differs, and the depths."""
        noise += LEAST_NOISE
        whole = self.of_images.completed(rows, noise, IMAGE_TEMPERATURE)[0]
        if not (self.shape and self.of_patches):
            return whole, np.zeros(rows.shape), np.zeros(rows.shape)
        patches = overlapping_patches(rows, self.shape, SIDE)
        missing, variances = np.isnan(patches), np.ones(patches.shape)
        useful = missing.any(axis=1) & ~missing.all(axis=1)
        patches[useful], variances[useful] = self.of_patches.completed(
            patches[useful], noise, PATCH_TEMPERATURE
        )
        # A patch that is entirely missing knows nothing, and repeats the other answer.
        patches = np.where(np.isnan(patches), overlapping_patches(whole, self.shape, SIDE), patches)
        trust = (variances + noise) ** -2.0
        local = averaged_patches(trust * patches, self.shape, SIDE)
        local /= averaged_patches(trust, self.shape, SIDE)
        holes = np.isnan(rows).reshape(-1, *self.shape).astype(float)
        depth = ndimage.gaussian_filter(holes, DEPTH_RADIUS, axes=(1, 2))
        return whole, local - whole, depth.reshape(rows.shape)


def _trial_holes(count: int, shape: Shape) -> np.ndarray:
    """Three kinds of hole in turn: scattered pixels, thin scratches, and a wide band."""
    rng, (height, width) = np.random.default_rng(0), shape
    kinds = np.zeros((3, height, width), bool)
    kinds[0] = rng.random(shape) < 0.1
    kinds[1, :, np.arange(width) % 12 >= 9] = True
    kinds[1, height // 2 : height // 2 + 2] = True
    kinds[2, 3 * height // 8 : 5 * height // 8] = True
    return np.resize(kinds, (count, height * width))

"""How much noise does an image hold?

White noise has the same variance in every direction, while clean images hardly vary at all in some
directions. So what an image has in those directions is its noise.
"""

import math
from dataclasses import dataclass
from typing import Protocol

import numpy as np
from scipy import fft, special

from facerec.subspace.denoising.gaussian import Gaussian
from facerec.subspace.denoising.patches import Shape

BLOCK = 4  # the side of the blocks of the cosine transform
STEPS = 8
ROUGHNESS_MARGIN = 1.4  # the roughness is a cruder estimate, so it must be lower by this factor
# A squared coefficient is capped at this multiple of its variance, which is three standard
# deviations. A larger one is more likely an unusual stroke than noise.
LARGEST_SURPRISE = 9


class Basis(Protocol):
    """An orthonormal basis in which to look at images."""

    def squared_coefficients(self, rows: np.ndarray) -> np.ndarray: ...


@dataclass(frozen=True, eq=False)
class ComponentBasis:
    """The principal components. All directions outside them get the mean of their squares."""

    mean: np.ndarray
    axes: np.ndarray

    def squared_coefficients(self, rows: np.ndarray) -> np.ndarray:
        centred = rows - self.mean
        squared = (centred @ self.axes.T) ** 2
        others = len(self.mean) - len(self.axes)
        left = ((centred**2).sum(axis=1) - squared.sum(axis=1)).clip(min=0) / max(1, others)
        return np.hstack([squared, np.repeat(left[:, np.newaxis], others, axis=1)])


@dataclass(frozen=True, eq=False)
class CosineBasis:
    """The discrete cosine transform of small blocks of the image."""

    mean_image: np.ndarray

    def squared_coefficients(self, rows: np.ndarray) -> np.ndarray:
        down, across = (length // BLOCK for length in self.mean_image.shape)
        images = rows.reshape(-1, *self.mean_image.shape) - self.mean_image
        blocks = images[:, : down * BLOCK, : across * BLOCK].reshape(-1, down, BLOCK, across, BLOCK)
        cosines = fft.dct(np.eye(BLOCK), norm="ortho")
        coefficients = blocks.swapaxes(2, 3).reshape(-1, BLOCK**2) @ np.kron(cosines, cosines)
        return coefficients.reshape(len(rows), -1) ** 2


@dataclass(frozen=True, eq=False)
class NoiseEstimator:
    """If coefficient j has the variance vⱼ in clean images, it has vⱼ + σ² in noisy ones."""

    basis: Basis
    variances: np.ndarray  # v, one for each coefficient
    shape: Shape | None

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        """The standard deviation σ of each row's noise."""
        sigmas = self._most_likely(rows)
        if not self.shape:
            return sigmas
        # To the model, an image unlike the training images looks noisy even if it is smooth.
        return np.minimum(sigmas, ROUGHNESS_MARGIN * roughness(rows, self.shape))

    def _most_likely(self, rows: np.ndarray) -> np.ndarray:
        """The maximum-likelihood estimate of σ, found by Fisher scoring."""
        unit = self.variances.mean() or 1.0  # after dividing by this, float32 is enough
        squared = (self.basis.squared_coefficients(rows) / unit).astype(np.float32)
        clean = (self.variances / unit).astype(np.float32)
        quiet = squared[:, clean <= np.median(clean)]
        noise = quiet.mean(axis=1, keepdims=True)
        for _ in range(STEPS):
            expected = clean + noise.clip(min=1e-6)
            weights = np.square(expected.min(axis=1, keepdims=True) / expected)
            excess = np.minimum(squared, LARGEST_SURPRISE * expected) - clean
            noise = (np.einsum("nm,nm->n", weights, excess) / weights.sum(axis=1))[:, np.newaxis]
        return np.sqrt(noise.ravel().clip(min=0).astype(np.float64) * unit)


def by_components(model: Gaussian, shape: Shape | None) -> NoiseEstimator:
    """An estimator in the PCA's basis. It needs many training rows, which need not be pictures."""
    rest = np.full(len(model.mean) - len(model.axes), model.rest)
    basis = ComponentBasis(model.mean, model.axes)
    return NoiseEstimator(basis, np.append(model.variances, rest), shape)


def by_cosines(X: np.ndarray, shape: Shape) -> tuple[NoiseEstimator, float]:
    """An estimator in the cosine basis, and the variance of the noise in the pictures X."""
    basis = CosineBasis(X.mean(axis=0).reshape(shape))
    squared = basis.squared_coefficients(X) * (len(X) / (len(X) - 1))
    # The quietest coefficients are chosen on half of the images and measured on the other half.
    # Using the same images for both would pick those that are small by chance.
    quietest = np.argsort(squared[::2].mean(axis=0), kind="stable")[: squared.shape[1] // 16]
    own = float(squared[1::2, quietest].mean())
    variances = squared.mean(axis=0)
    chance = 2 * own * np.sqrt(2 / len(X))
    return NoiseEstimator(basis, np.where(variances > own + chance, variances - own, 0), shape), own


def roughness(
    rows: np.ndarray, shape: Shape, orders: tuple[int, int] = (1, 1), quantile: float = 0.5
) -> np.ndarray:
    """An estimate of σ that needs no model: the typical size of the finest detail.

    The detail is what remains after taking differences `orders` times, downwards and across. Its
    size is by default the median. NaNs are skipped.
    """
    detail = rows.reshape(-1, *shape).astype(np.float32)
    for axis, order in enumerate(orders, 1):
        detail = np.diff(detail, order, axis) / math.sqrt(math.comb(2 * order, order))
    # np.nanquantile would loop over the rows in Python. Sorting puts the NaNs last.
    sizes = np.sort(np.abs(detail).reshape(len(rows), -1))
    places = quantile * (np.isfinite(sizes).sum(axis=1) - 1)
    below, above = (
        sizes[np.arange(len(rows)), to(places).astype(int)] for to in (np.floor, np.ceil)
    )
    return np.nan_to_num((below + above) / 2) / special.ndtri((1 + quantile) / 2)

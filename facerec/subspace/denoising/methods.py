"""The three methods that turn noisy rows into clean ones, once the noise is known."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Protocol

import numpy as np

from facerec.subspace.denoising.clipping import Clipping, PixelRange
from facerec.subspace.denoising.gaussian import Gaussian
from facerec.subspace.denoising.mixture import Mixture
from facerec.subspace.denoising.patches import Shape, by_patches, random_patches

IMAGES_PER_GROUP, MOST_GROUPS, MOST_GROUP_PIXELS = 150, 200, 2**18
FEWEST_MEMBERS, MOST_MEMBERS, RANK = 400, 900, 60
OVERALL_MEMBERS, OVERALL_RANK = 3000, 150
PATCHES, PATCH_GROUPS, PATCH_MEMBERS = 40_000, 100, 600
PATCH_SIDES = (8, 16)  # the larger is for images that are several patches across
HELD_OUT_PIXELS, HELD_OUT_IMAGES = 80_000, 8

KNOTS = 9
SMOOTHING = 30  # a grey level with fewer pixels than this takes its weights from nearby levels


@dataclass(frozen=True)
class Noise:
    """The noise in some images: its σ, where it was clipped, and if they are training images."""

    sigma: float
    ends: PixelRange
    seen: bool


class NoiseFilter(Protocol):
    def __call__(self, noisy: np.ndarray, noise: Noise, clipping: Clipping) -> np.ndarray: ...

    def image_model(self) -> Mixture | None:
        """The method's mixture of whole images of 0..1, if it has one."""


@dataclass(frozen=True, eq=False)
class LinearFilter:
    """Truncation keeps or drops each score. Shrinkage keeps the share of it that is signal."""

    model: Gaussian
    truncate: bool
    count: int | None  # ℓ, or None to let it follow from the noise

    def __call__(self, noisy: np.ndarray, noise: Noise, clipping: Clipping) -> np.ndarray:
        if not noise.sigma:
            kept = self.count
            return noisy if kept is None else self.model.scaled(noisy, np.ones(kept), 0)
        rows, sigma = clipping.debiased(noisy, noise.sigma)
        if self.count is None and not self.truncate:
            return self.model.shrunk(rows, sigma, noise.seen)
        gains, rest = self.model.gains(sigma, noise.seen)
        if self.count is not None:
            gains, rest = np.ones(self.count) if self.truncate else gains[: self.count], 0
        else:  # a component is worth keeping while λ > σ²
            gains, rest = np.ones(np.count_nonzero(gains > 0.5)), float(rest > 0.5)
        return self.model.scaled(rows, gains, rest)

    def image_model(self) -> None:
        return None


@dataclass(frozen=True, eq=False)
class BlendedMixtures:
    """Mixture models of whole images and of patches, whose answers are blended.

    Whole images work better if there are many training images, and patches if there are few. So
    some training images are held out, and the weights of the blend are fitted on those.
    """

    of_images: list[Mixture]  # one overall PCA and, if there are enough images, many groups
    of_patches: list[Mixture]  # for each of the PATCH_SIDES that suits the images
    shape: Shape | None
    origin: float  # the mixtures see (pixel − origin) / unit
    unit: float
    training_sigma: float
    held_out: np.ndarray
    _blends: dict[tuple[float, PixelRange], "Blend"] = field(default_factory=dict, init=False)

    @classmethod
    def fit(
        cls, X: np.ndarray, shape: Shape | None, rank: int | None, noise: float
    ) -> "BlendedMixtures":
        held, kept = np.split(np.random.default_rng(0).permutation(len(X)), [held_out_count(X)])
        origin, unit = float(X.min()), float(X.max()) - float(X.min())
        self = cls([], [], shape, origin, unit, math.sqrt(noise), X[held].astype(np.float64))
        rows, noise = self._normalised(X[kept]), noise / unit**2

        self.of_images.append(overall_model(rows, rank, noise))
        groups = min(len(X) // IMAGES_PER_GROUP, MOST_GROUPS, MOST_GROUP_PIXELS // X.shape[1])
        if groups > 1:
            members = min(int(np.clip(len(X) // 12, FEWEST_MEMBERS, MOST_MEMBERS)), len(rows) // 2)
            local_rank = RANK if rank is None else rank
            self.of_images.append(Mixture.fit(rows, groups, members, local_rank, noise))
        for side in PATCH_SIDES:
            if shape and (side == PATCH_SIDES[0] or min(shape) >= 2.5 * side):
                patches = random_patches(rows, shape, side, PATCHES)
                self.of_patches.append(
                    Mixture.fit(patches, PATCH_GROUPS, PATCH_MEMBERS, 3 * side, noise)
                )
        return self

    def image_model(self) -> Mixture:
        return self.of_images[-1]

    def __call__(self, noisy: np.ndarray, noise: Noise, clipping: Clipping) -> np.ndarray:
        if not noise.sigma:
            return noisy
        if (key := (noise.sigma, noise.ends)) not in self._blends:
            self._blends[key] = self._fit_blend(noise.sigma, clipping)
        estimates = self._estimates(*clipping.debiased(noisy, noise.sigma), noise.seen)
        return self._blends[key](*estimates).astype(np.float64) * self.unit + self.origin

    def _estimates(
        self, noisy: np.ndarray, sigma: float, seen: bool
    ) -> tuple[list[np.ndarray], np.ndarray]:
        rows, sigma = self._normalised(noisy), sigma / self.unit
        estimates = [mixture.denoise(rows, sigma, seen) for mixture in self.of_images]
        for side, mixture in zip(PATCH_SIDES, self.of_patches, strict=False):
            assert self.shape
            work = partial(mixture.denoise, sigma=sigma, temperature=1)
            estimates.append(by_patches(rows, self.shape, side, work))
        return estimates, rows

    def _fit_blend(self, sigma: float, clipping: Clipping) -> "Blend":
        """Add this noise to the held-out images, and fit the blend that restores them best."""
        own, noise = self.training_sigma, np.random.default_rng(0).normal(size=self.held_out.shape)
        if own < sigma / 4:
            noisy = (self.held_out + sigma * noise).clip(*clipping.ends)
            estimates, noisy = self._estimates(*clipping.debiased(noisy, sigma), seen=False)
            return Blend(estimates, noisy, self._normalised(self.held_out))
        # The held-out images are noisy themselves, and the blend must not learn to keep that noise.
        # So we add fresh noise to the input, and subtract a multiple of it from the target. The
        # multiple is chosen to make the noise of the input independent of that of the target.
        sigma = clipping.debiased(self.held_out, sigma)[1]
        shared = min(own, sigma)
        added = math.sqrt(max(sigma**2 - own**2, shared**2 / 4))
        noisier, target = self.held_out + added * noise, self.held_out - shared**2 / added * noise
        estimates, noisy = self._estimates(noisier, math.hypot(shared, added), seen=False)
        # The independence holds only for Gaussian noise. If the noise was clipped, the blend is not
        # shown the noisy pixel, from which it could still learn the noise.
        is_gaussian = clipping.ends == PixelRange()
        return Blend(estimates, noisy if is_gaussian else None, self._normalised(target))

    def _normalised(self, rows: np.ndarray) -> np.ndarray:
        exact = np.result_type(rows.dtype, np.float32)
        shifted = np.subtract(rows, self.origin, dtype=exact)
        shifted /= self.unit
        return shifted.astype(np.float32, copy=False)


def held_out_count(X: np.ndarray) -> int:
    """How many of these training images to keep back, for fitting the weights of a blend."""
    return max(1, min(len(X) // 8, max(HELD_OUT_IMAGES, HELD_OUT_PIXELS // X.shape[1])))


def overall_model(rows: np.ndarray, rank: int | None, noise: float) -> Mixture:
    """A single PCA of whole images, as a mixture of one group."""
    sample = rows[:OVERALL_MEMBERS]
    return Mixture.fit(sample, 1, len(sample), OVERALL_RANK if rank is None else rank, noise)


class Blend:
    """x̂ = m + a(m) + Σ bᵢ(m) (eᵢ − m) + c(m) (y − m).

    For each pixel, m is the mean of the estimates eᵢ and y is the noisy value. The functions a, b
    and c are piecewise linear, and are fitted by least squares so that x̂ comes close to `wanted`.
    If `noisy` is None, c is zero.

    A Gaussian model cannot express that paper is exactly white. Weights that are fitted for each
    grey level can learn that, and also which estimate is best for these images and this noise.
    """

    def __init__(
        self, estimates: Sequence[np.ndarray], noisy: np.ndarray | None, wanted: np.ndarray
    ) -> None:
        self.uses_noisy = noisy is not None
        middle, terms = _terms(estimates, noisy)
        self.darkest = float(middle.min())
        self.step = float(np.ptp(middle)) / (KNOTS - 1) or 1.0
        basis = interpolation_weights(self._position(middle).ravel(), np.arange(KNOTS))
        design = np.hstack([basis * term.reshape(-1, 1) for term in terms])
        steps = np.diff(np.eye(KNOTS), axis=0)
        sizes = np.diag([np.mean(term**2) for term in terms])
        normal = design.T @ design + SMOOTHING * np.kron(sizes, steps.T @ steps)
        weights = np.linalg.lstsq(normal, design.T @ (wanted - middle).ravel())[0]
        self.weights = weights.reshape(len(terms), KNOTS).astype(np.float32)

    def __call__(self, estimates: Sequence[np.ndarray], noisy: np.ndarray) -> np.ndarray:
        middle, terms = _terms(estimates, noisy if self.uses_noisy else None)
        position = self._position(middle)
        knot = position.astype(np.intp).clip(max=KNOTS - 2)
        past = position - knot.astype(np.float32)
        for weights, term in zip(self.weights, terms, strict=True):
            middle += (weights[knot] + past * np.diff(weights)[knot]) * term
        return middle

    def _position(self, levels: np.ndarray) -> np.ndarray:
        return ((levels - self.darkest) / self.step).clip(0, KNOTS - 1)


def interpolation_weights(values: np.ndarray, knots: np.ndarray) -> np.ndarray:
    """The weight of each knot when interpolating linearly at each value, (values × knots)."""
    return np.column_stack([np.interp(values, knots, knot) for knot in np.eye(len(knots))])


def _terms(
    estimates: Sequence[np.ndarray], noisy: np.ndarray | None
) -> tuple[np.ndarray, list[np.ndarray]]:
    middle = np.mean(estimates, axis=0)
    # The differences from the mean add up to zero, so the first is left out.
    others = estimates[1:] if noisy is None else [*estimates[1:], noisy]
    return middle, [np.ones_like(middle), *(other - middle for other in others)]

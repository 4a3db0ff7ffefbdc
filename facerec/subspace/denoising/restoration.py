"""The steps that restore an image: fill its holes, repair impulses, and remove Gaussian noise."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from facerec.subspace.denoising.gaussian_noise import GRAIN, GaussianNoiseRemover
from facerec.subspace.denoising.impulses import (
    ImpulseRemover,
    count_threshold,
    find_impulses,
    spikes_in,
)
from facerec.subspace.denoising.inpainting import Inpainter
from facerec.subspace.denoising.noise import ROUGHNESS_MARGIN, roughness
from facerec.subspace.denoising.patches import Shape

FLAT_SHARE = 0.2  # noise, even if it is clipped, never leaves this share of an image perfectly flat

MARGIN = 1.5  # by this factor an image must exceed what clean images and white noise account for
CHANCE = 8  # over the root of the number of pixels, this allows for the scatter of the medians
LEAST_ROUGHNESS = 0.01
STEPS = (1, 3)  # blotches show only between pixels that are some way apart
LEAST_COARSE_SIDE = 48  # a smaller image has too few pixels that are so far apart
# Each pair says how often the image is differenced downwards and across.
ONE_WAY, BOTH_WAYS = ((2, 0), (0, 2)), (2, 2)


class Restored(NamedTuple):
    images: np.ndarray  # (N, D)
    sigmas: np.ndarray  # (N,), of the Gaussian noise
    impulse_shares: np.ndarray  # (N,), the share of the pixels that salt and pepper had hit
    are_unexplained: np.ndarray  # (N,), whether the image has noise of a kind that we do not model


@dataclass(frozen=True, eq=False)
class Repairs:
    inpainter: Inpainter
    impulse_remover: ImpulseRemover | None


@dataclass(eq=False)
class Restorer:
    """All pixels, and every σ, are in the units of the training images."""

    gaussian: GaussianNoiseRemover
    shape: Shape | None
    extremes: tuple[float, float]  # the lowest and the highest training pixel
    mean: np.ndarray  # the mean training image
    texture: "CleanTexture | None"
    # Most images need no repairs, so those are learnt from the examples only when first needed.
    examples: np.ndarray | None
    repairs: Repairs | None = None

    def learn_repairs(self) -> Repairs:
        if self.repairs is None:
            assert self.examples is not None
            X = self._to_unit(self.examples).astype(np.float32)
            is_clean = not self.gaussian.training_sigma
            of_images = self.gaussian.method.image_model() if is_clean else None
            inpainter = Inpainter.fit(X, self.shape, of_images)
            remover = ImpulseRemover.fit(X, self.shape) if self.shape else None
            self.repairs, self.examples = Repairs(inpainter, remover), None
        return self.repairs

    def restored(self, rows: np.ndarray, given: np.ndarray | None, marks: np.ndarray) -> Restored:
        """Restore images with these fingerprints. `given` holds their σ, if the user knows it."""
        rows, sigmas, shares, are_repaired = self.repaired(rows, measure=given is None)
        sigmas = sigmas if given is None else given
        unexplained = np.zeros(len(rows), bool)
        if self.texture:
            unexplained = self.texture.is_exceeded(self._to_unit(rows))
        # The visible pixels of a clean image stay exactly as they are.
        if len(noisy := np.flatnonzero((sigmas > 0) | ~are_repaired)):
            rows[noisy] = self.gaussian.removed(
                rows[noisy], sigmas[noisy], given is not None, marks[noisy]
            )
        return Restored(rows, sigmas, shares, unexplained)

    def repaired(self, rows: np.ndarray, measure: bool = True) -> tuple[np.ndarray, ...]:
        """Deal with holes and impulses.

        Return the rows, the σ that is left, the shares hit by impulses, and which rows changed.
        """
        rows, unit = rows.copy(), self._to_unit(rows)
        holes, shares, rough = np.isnan(rows), np.zeros(len(rows)), np.zeros(len(rows))
        pepper = salt = spikes = np.zeros(rows.shape, bool)
        if self.shape:
            limits = self._to_unit(np.array(self.gaussian.limits))
            pepper, salt, spikes = find_impulses(unit, self.shape, limits)
        damaged = holes | spikes
        are_repaired = damaged.any(axis=1)
        if are_repaired.any():
            repairs = self.learn_repairs()
            if self.shape:
                intact = np.where(damaged, np.nan, unit)
                rough = roughness(intact, self.shape)
                rough[roughness(intact, self.shape, quantile=FLAT_SHARE) == 0] = 0
            noises = _rounded_variances(rough)
            with_holes = holes.any(axis=1)
            for noise in np.unique(noises[with_holes]):
                some = with_holes & (noises == noise)
                filled = repairs.inpainter.filled(np.where(damaged, np.nan, unit)[some], noise)
                unit[some] = np.where(holes[some], filled, unit[some])
            for row in np.flatnonzero(spikes.any(axis=1)):
                assert repairs.impulse_remover
                unit[row], shares[row] = repairs.impulse_remover.repaired(
                    unit[row], pepper[row], salt[row], noises[row]
                )
            estimates = (unit * self.gaussian.span + self.extremes[0]).clip(*self.gaussian.limits)
            np.copyto(rows, estimates, where=holes | pepper | salt)
        if not measure:
            return rows, np.zeros(len(rows)), shares, are_repaired
        # Filled pixels hold no noise, so they make the noise look weaker than it is.
        visible = (1 - holes.mean(axis=1) - shares).clip(min=0.1)
        sigmas = self.gaussian.measure(rows) / np.sqrt(visible)
        if self.shape:
            is_grain = np.minimum(sigmas / self.gaussian.span, ROUGHNESS_MARGIN * rough) < GRAIN
            sigmas[are_repaired & is_grain] = 0
        return rows, sigmas, shares, are_repaired

    def _to_unit(self, rows: np.ndarray) -> np.ndarray:
        return (rows - self.extremes[0]) / self.gaussian.span


def _rounded_variances(sigmas: np.ndarray) -> np.ndarray:
    """Each σ², rounded to a power of 2 so that images can be filled together. Grain counts as 0."""
    return np.where(sigmas < GRAIN, 0, 2 ** np.rint(2 * np.log2(sigmas.clip(min=GRAIN))))


@dataclass(frozen=True, eq=False)
class CleanTexture:
    """The most that was seen in any training image, by which noise of other kinds is noticed.

    Impulses of random brightness leave more spikes than clean images have. Stripes and blotches
    make an image rougher across or down than along its diagonals, whereas white noise adds the
    same to all three. Images are rows that range over about 0..1.
    """

    shape: Shape
    spikes: int
    roughnesses: np.ndarray  # for each step, downwards and across, beyond that along the diagonals

    @classmethod
    def of(cls, X: np.ndarray, shape: Shape) -> "CleanTexture":
        spikes, one_way, both_ways = _texture(X, shape)
        excess = np.sqrt((one_way**2 - both_ways**2).clip(min=0))
        return cls(shape, int(spikes.max()), excess.max(axis=0).clip(min=LEAST_ROUGHNESS))

    def is_exceeded(self, rows: np.ndarray) -> np.ndarray:
        spikes, one_way, both_ways = _texture(rows, self.shape)
        too_spiky = spikes > MARGIN * (self.spikes + count_threshold(rows))
        margin = MARGIN + CHANCE / np.sqrt(rows.shape[1])
        return too_spiky | (one_way > margin * np.hypot(self.roughnesses, both_ways)).any(axis=1)


def _texture(rows: np.ndarray, shape: Shape) -> tuple[np.ndarray, ...]:
    spikes = spikes_in(rows, shape, roughness(rows, shape), most_alike=0).sum(axis=1)
    images = rows.reshape(-1, *shape)
    views = [
        images[:, ::step, ::step] for step in STEPS if step == 1 or min(shape) >= LEAST_COARSE_SIDE
    ]
    one_way = np.column_stack(
        [roughness(view, view.shape[1:], orders) for view in views for orders in ONE_WAY]
    )
    return spikes, one_way, roughness(rows, shape, BOTH_WAYS)[:, np.newaxis]

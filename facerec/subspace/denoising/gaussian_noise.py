"""Measuring and removing Gaussian noise, which may have been clipped to the range of the pixels."""

import math
from collections import defaultdict
from dataclasses import dataclass, field, replace

import numpy as np

from facerec.subspace.denoising.clipping import Clipping, PixelRange, clipping_in, levels_of
from facerec.subspace.denoising.gaussian import TrainingSpectrum
from facerec.subspace.denoising.methods import BlendedMixtures, LinearFilter, Noise, NoiseFilter
from facerec.subspace.denoising.noise import NoiseEstimator, by_components, by_cosines
from facerec.subspace.denoising.patches import Shape
from facerec.subspace.duplicates import are_among, fingerprints

SAMPLE_PIXELS, FEWEST_SAMPLED = 2**21, 50
MIXTURE_SPECTRUM_PIXELS = 2**23
# Both are shares of the range of the training pixels. Less noise than the first is left alone, and
# less than the second in a photograph is taken to be its natural grain.
NEGLIGIBLE_SIGMA, GRAIN = 0.002, 0.02
STEPS_PER_OCTAVE = 6  # σ is rounded to such steps, so that similar images are denoised together


@dataclass(frozen=True, eq=False)
class GaussianNoiseRemover:
    """All pixels, and every σ, are in the units of the training images."""

    method: NoiseFilter
    estimator: NoiseEstimator
    limits: PixelRange
    span: float  # from the lowest training pixel to the highest
    levels: np.ndarray  # quantiles of the clean pixels
    training_sigma: float
    # Components fit the noise of their own training images, so noisy ones must be recognised.
    noisy_fingerprints: np.ndarray
    _clippings: dict[PixelRange, Clipping] = field(default_factory=dict, init=False)

    @classmethod
    def fit(
        cls,
        X: np.ndarray,
        shape: Shape | None,
        method: str,
        wanted: float | str,
        sigma: float | None,
    ) -> tuple["GaussianNoiseRemover", int | None]:
        """Learn from the images X. Also return the ℓ that `wanted` comes to."""
        sample, extremes = sample_of(X), (float(X.min()), float(X.max()))
        limits, span = PixelRange.of(X), extremes[1] - extremes[0]
        # A mixture needs the overall PCA only to measure the noise, for which a sample will do.
        enough = method == "mixture" and wanted == "auto"
        spectrum = TrainingSpectrum(sample_of(X, MIXTURE_SPECTRUM_PIXELS) if enough else X, wanted)
        estimator, own = _noise_estimator(sample.astype(np.float64), spectrum, shape, span, sigma)
        training_sigma = left = math.sqrt(own)
        levels = levels_of(np.append(sample, extremes).astype(np.float64))
        marks = image_fingerprints(X if own else X[:0])
        if own and shape and (ends := PixelRange.saturated(X)) != PixelRange():
            clipping, training_sigma = clipping_in(sample.mean(axis=0), left, ends)
            X, left = clipping.debiased(X.astype(np.float32), training_sigma)
            levels, spectrum = clipping.levels, TrainingSpectrum(X, wanted)
        count = spectrum.chosen()
        fitted: NoiseFilter = (
            BlendedMixtures.fit(X, shape, count, left**2)
            if method == "mixture"
            else LinearFilter(spectrum.gaussian(left**2), method == "truncate", count)
        )
        return cls(fitted, estimator, limits, span, levels, training_sigma, marks), count

    def measure(self, rows: np.ndarray) -> np.ndarray:
        """Each image's σ before any clipping."""
        sigmas, reached = np.empty(len(rows)), self.limits.reached(rows)
        for ends in set(reached):
            mine = [each == ends for each in reached]
            sigmas[mine] = self._clipping(ends).measure(rows[mine], self.estimator)
        return sigmas

    def removed(
        self, rows: np.ndarray, sigmas: np.ndarray, are_given: bool, marks: np.ndarray
    ) -> np.ndarray:
        """Denoise images with these fingerprints. Their σ was either given or measured."""
        own, least = self.training_sigma, NEGLIGIBLE_SIGMA * self.span
        seen = are_among(marks, self.noisy_fingerprints)
        if are_given:
            # If the given σ is far from that of the training images, they count as new images.
            seen &= np.abs(sigmas - own) <= sigmas / 2
        else:
            steps = np.rint(STEPS_PER_OCTAVE * np.log2(np.maximum(sigmas / least, 1e-9)))
            sigmas = np.where(steps < 0, 0, least * 2 ** (steps / STEPS_PER_OCTAVE))
            sigmas[seen] = own if own >= least else 0
        alike = defaultdict(list)
        noises = map(Noise, sigmas.tolist(), self.limits.reached(rows), seen.tolist())
        for row, noise in enumerate(noises):
            alike[noise].append(row)
        clean = np.empty(rows.shape)
        for noise, some in alike.items():
            clean[some] = self.method(rows[some], noise, self._clipping(noise.ends))
        return clean.clip(*self.limits)

    def _clipping(self, ends: PixelRange) -> Clipping:
        return self._clippings.setdefault(ends, Clipping(ends, self.levels, self.span))


def _noise_estimator(
    sample: np.ndarray,
    spectrum: TrainingSpectrum,
    shape: Shape | None,
    span: float,
    sigma: float | None,
) -> tuple[NoiseEstimator, float]:
    """An estimator of σ, and the variance of the noise in the training images."""

    def is_grain(variance: float) -> bool:
        """A photograph's faint noise counts as part of the picture, unless `sigma` matches it."""
        found = math.sqrt(variance)
        is_named = sigma is not None and abs(found - sigma) <= sigma / 4
        return bool(shape) and found < GRAIN * span and not is_named

    if shape and not spectrum.is_tall:
        estimator, own = by_cosines(sample, shape)
        if is_grain(own):
            return replace(estimator, variances=estimator.variances + own), 0.0
        return estimator, own
    own = spectrum.noise_variance()
    own = 0.0 if is_grain(own) else own
    return by_components(spectrum.gaussian(own), shape), own


def sample_of(X: np.ndarray, pixels: int = SAMPLE_PIXELS) -> np.ndarray:
    """Random rows, in random order, with about this many pixels in all."""
    count = max(FEWEST_SAMPLED, pixels // X.shape[1])
    return X[np.random.default_rng(0).permutation(len(X))[:count]]


def image_fingerprints(X: np.ndarray) -> np.ndarray:
    return fingerprints(row.astype("<f4") for row in X)

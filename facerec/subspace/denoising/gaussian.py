"""One PCA as a Gaussian model of clean images, which shrinks a noisy one towards its mean."""

from dataclasses import dataclass, replace
from functools import cached_property
from numbers import Integral

import numpy as np

from facerec.subspace.blocks import squared_lengths
from facerec.subspace.pca.centring import CentredRows
from facerec.subspace.pca.estimator import PCA
from facerec.subspace.pca.probabilistic import ProbabilisticPCA
from facerec.subspace.pca.rank import (
    count_for_fraction,
    gavish_donoho,
    noise_variance,
    parallel_analysis,
)

NOISE_MARGIN = 1.2  # σ is only an estimate, so a variance of up to this times σ² may be noise

RULES = ("gavish-donoho", "parallel")
# Components beyond this share of the variance do not help against noise, and would need the SVD.
NEARLY_ALL = 0.9999
TALL = 10  # with this many images for each pixel, even the last components are well estimated


@dataclass(frozen=True, eq=False)
class Gaussian(ProbabilisticPCA):
    """The model of clean images x, with variance λ along each component and τ in other directions.

    Given y = x + noise of variance σ², the expected x keeps the share λ / (λ + σ²) of each score
    of y, and the share τ / (τ + σ²) of what lies outside the components.
    """

    own_gains: np.ndarray  # the share of each score that is signal in a training image, (ℓ,)

    @classmethod
    def of_sample(
        cls,
        mean: np.ndarray,
        axes: np.ndarray,
        eigenvalues: np.ndarray,
        *,
        count: int,
        outside: float,
        noise: float,
    ) -> "Gaussian":
        """Build the model from the PCA of `count` images that hold noise of variance `noise`.

        `outside` is the variance of a new image, noise included, in a direction that the axes
        miss. Axes that are fitted to a sample also fit its random accidents, so new images vary
        less along them than the eigenvalues say. The spiked covariance model gives the correction.
        """
        aspect = len(mean) / max(1, count - 1)
        floor = max(outside, noise)
        root = _above_bulk(eigenvalues, floor, aspect)
        spike = (eigenvalues - floor * (1 + aspect) + root) / 2
        along = np.divide(
            spike * root, spike + floor * aspect, out=np.zeros_like(root), where=root > 0
        )
        signal = _above_bulk(eigenvalues, noise, aspect)
        own = np.divide(signal, eigenvalues, out=np.zeros_like(root), where=signal > 0)
        return cls(mean, axes, along + (floor - noise), floor - noise, own)

    def gains(self, sigma: float, seen: bool = False) -> tuple[np.ndarray, float]:
        """The share that is signal in each score, and in the rest. `seen` means training rows."""
        if seen:
            return self.own_gains, 0.0
        noise = sigma**2
        return self.variances / (self.variances + noise), self.rest / (self.rest + noise)

    def scaled(self, rows: np.ndarray, gains: np.ndarray, rest: float) -> np.ndarray:
        """The rows with their first scores multiplied by `gains`, and all else by `rest`."""
        axes, centred = self.axes[: len(gains)], rows - self.mean
        scores = centred @ axes.T
        return self.mean + rest * centred + (scores * (gains - rest)) @ axes

    def shrunk(self, rows: np.ndarray, sigma: float, seen: bool = False) -> np.ndarray:
        """The expected clean rows. A row that the components do not fit keeps more of itself."""
        gains, rest = self.gains(sigma, seen)
        centred = rows - self.mean
        scores = centred @ self.axes.T
        outside = squared_lengths(centred) - np.einsum("nl,nl->n", scores, scores)
        by_noise = (
            NOISE_MARGIN * sigma**2 * max(len(self.mean) - len(self.axes), len(self.mean) / 4)
        )
        kept = np.maximum(1 - by_noise / outside.clip(min=by_noise), rest)[:, np.newaxis]
        scores *= (gains - kept).clip(min=0)
        centred *= kept
        centred += scores @ self.axes
        centred += self.mean
        return centred


def _above_bulk(eigenvalues: np.ndarray, floor: float, aspect: float) -> np.ndarray:
    """√((λ − λ₊)(λ − λ₋)), or 0 below λ₊. Pure noise has its eigenvalues between λ₋ and λ₊."""
    upper, lower = floor * (1 + aspect**0.5) ** 2, floor * (1 - aspect**0.5) ** 2
    return np.sqrt((eigenvalues - upper).clip(min=0) * (eigenvalues - lower).clip(min=0))


class TrainingSpectrum:
    """The PCA of all the training images X, and what a denoiser reads from its eigenvalues.

    It is computed when first needed. `wanted` is the denoiser's `n_components`.
    """

    def __init__(self, X: np.ndarray, wanted: float | str) -> None:
        self.X, self.wanted = X, wanted
        self.count, self.width = X.shape
        self.is_tall = self.count >= TALL * self.width

    @cached_property
    def pca(self) -> PCA:
        if self.wanted in RULES:
            return PCA().fit(self.X)
        pca = PCA(NEARLY_ALL).fit(self.X)
        most = pca.n_components_ if isinstance(self.wanted, Integral) else NEARLY_ALL
        if isinstance(self.wanted, str) or self.wanted <= most:
            return pca
        return PCA(self.wanted).fit(self.X)

    @cached_property
    def values(self) -> np.ndarray:
        """All min(N − 1, D) eigenvalues. Those that were not computed are set to their mean."""
        known = self.pca.explained_variance_
        missing = min(self.count - 1, self.width) - len(known)
        left = max(0.0, self.pca.total_variance_ - known.sum())
        return np.append(known, np.full(missing, left / max(1, missing)))

    def chosen(self) -> int | None:
        """The ℓ that was asked for, or None for "auto"."""
        if self.wanted == "auto":
            return None
        values = self.pca.explained_variance_
        if self.wanted == "gavish-donoho":
            return gavish_donoho(values, self.count, self.width)
        if self.wanted == "parallel":
            variances = CentredRows(self.X).squares() / (self.count - 1)
            return parallel_analysis(values, self.count, variances)
        if isinstance(self.wanted, Integral):
            return int(self.wanted)
        target = float(self.wanted) * self.pca.total_variance_
        return min(len(values), count_for_fraction(values, target))

    def noise_variance(self) -> float:
        """The noise variance. Fine detail inflates both estimates, so the lower one is taken."""
        by_median = noise_variance(self.values, self.count, self.width)
        if not self.is_tall:
            return by_median
        # The least eigenvalue of pure noise is σ² (1 − √(D/N))².
        return min(by_median, float(self.values[-1] / (1 - np.sqrt(self.width / self.count)) ** 2))

    def gaussian(self, noise: float) -> Gaussian:
        """The model of new clean images, if the training images hold this noise variance."""
        pca, known = self.pca, self.pca.explained_variance_
        outside = 0.0
        if unspanned := self.width - len(known):
            outside = self.values[len(known) :].sum() / unspanned
            if len(known) > self.count / 2 and self.count < 0.75 * self.width:
                # A few images lie entirely within their own subspace, but a new one does not. This
                # adds the variance by which a left-out image lies outside the span of the others.
                outside += (self.count - 1) * len(known) / np.sum(1 / known) / unspanned
        model = Gaussian.of_sample(
            pca.mean_, pca.components_, known, count=self.count, outside=outside, noise=noise
        )
        if noise or self.is_tall:
            return model
        # Clean images have no flat floor of eigenvalues, which the spiked model would assume.
        variances = new_variances(self.values, self.count)[: len(known)]
        return replace(model, variances=variances.clip(min=model.rest))


def new_variances(eigenvalues: np.ndarray, count: int) -> np.ndarray:
    """How much new rows vary along each axis of a PCA of `count` rows, given all its eigenvalues.

    This is Ledoit and Péché's 1 / (λ |m(λ)|²), where m(z) is the mean of 1 / (λⱼ − z) over the
    N − 1 eigenvalues of the Gram matrix. Giving z a small imaginary part smooths m.
    """
    free, variances = count - 1, np.zeros(len(eigenvalues))
    for at in np.flatnonzero(eigenvalues > 0):
        value = eigenvalues[at]
        z = 1 + 1j / np.sqrt(free)  # in units of this eigenvalue
        m = (np.sum(1 / (eigenvalues / value - z)) - (free - len(eigenvalues)) / z) / free
        variances[at] = value / abs(z * m) ** 2
    return variances

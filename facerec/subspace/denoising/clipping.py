"""The range of the pixels, and what happens to noise that is clipped to it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np
from scipy import special

from facerec.levels import StoredRange, usual_levels

SATURATED_SHARE = 0.001  # if this share of the pixels has the extreme value, it is a limit
LEVELS = 200
SIGMAS = np.geomspace(1e-4, 2, 100)  # as shares of the range; more noise hides the image


class PixelRange(NamedTuple):
    """The values that a pixel can take. An open end is infinite."""

    low: float = -np.inf
    high: float = np.inf

    @classmethod
    def of(cls, X: np.ndarray) -> "PixelRange":
        """The limits at which X saturates, or else black and white, as far as they are evident."""
        low, high = cls.saturated(X)
        if X.min() < 0:
            return cls(low, high)
        usual = usual_levels(StoredRange.of([X]))
        return cls(max(low, 0.0), min(high, float(usual.white)) if usual else high)

    @classmethod
    def saturated(cls, X: np.ndarray) -> "PixelRange":
        """The lowest and highest value of X, each only if many pixels have exactly that value."""

        def end(value: float, otherwise: float) -> float:
            is_limit = np.count_nonzero(value == X) > max(10, SATURATED_SHARE * X.size)
            return float(value) if is_limit else otherwise

        return cls(end(X.min(), -np.inf), end(X.max(), np.inf))

    def reached(self, rows: np.ndarray) -> list["PixelRange"]:
        """For each row, the limits that it touches exactly. Only clipping makes noise do that."""
        lows = np.where(np.isclose(rows.min(axis=1), self.low, 1e-6, 0), self.low, -np.inf)
        highs = np.where(np.isclose(rows.max(axis=1), self.high, 1e-6, 0), self.high, np.inf)
        return list(map(PixelRange, lows.tolist(), highs.tolist()))


@dataclass(frozen=True, eq=False)
class Clipping:
    """A noisy pixel y = clip(x + σ·noise), where the clean pixels x are distributed like `levels`.

    Clipping biases the noise: it can make a black pixel lighter, but not darker. On average, y is
    close to a straight-line function of x, so inverting that line removes most of the bias.
    """

    ends: PixelRange
    levels: np.ndarray
    span: float

    def moments(self, sigma: float) -> tuple[np.ndarray, np.ndarray]:
        """The mean and the variance of y at each level."""
        below, above = (((end - self.levels) / sigma).clip(-9, 9) for end in self.ends)
        p_below, p_above = special.ndtr(below), special.ndtr(-above)
        d_below, d_above = (np.exp(-(z**2) / 2) / np.sqrt(2 * np.pi) for z in (below, above))
        first = below * p_below + above * p_above + d_below - d_above
        second = 1 + (below**2 - 1) * p_below + (above**2 - 1) * p_above
        second += below * d_below - above * d_above
        return self.levels + sigma * first, sigma**2 * (second - first**2)

    def line(self, sigma: float) -> tuple[float, float, float]:
        """The a and b of the best line y ≈ a + b·x, and the standard deviation about it."""
        means, variances = self.moments(sigma)
        centred = self.levels - self.levels.mean()
        slope = float(centred @ means / (centred @ centred))
        residuals = means - means.mean() - slope * centred
        offset = float(means.mean() - slope * self.levels.mean())
        return offset, slope, float(np.sqrt(np.mean(variances + residuals**2)))

    def debiased(self, noisy: np.ndarray, sigma: float) -> tuple[np.ndarray, float]:
        """Return (y − a) / b, which is x plus noise of mean zero, and the σ of that noise."""
        if self.ends == PixelRange():
            return noisy, sigma
        offset, slope, left = self.line(sigma)
        return (noisy - offset) / slope, left / slope

    def measure(
        self, noisy: np.ndarray, estimator: Callable[[np.ndarray], np.ndarray]
    ) -> np.ndarray:
        """Each row's σ before clipping, using an estimator of σ that ignores clipping."""
        if self.ends == PixelRange():
            return estimator(noisy)
        # Noise pushes at most about half of the pixels past a limit. A row with more pixels at the
        # limit has a clean background.
        most = 0.5 + 1.5 / np.sqrt(noisy.shape[1])
        shares = [np.isclose(noisy, end, 1e-6, 0).mean(axis=1) for end in self.ends]
        rows = np.flatnonzero(np.maximum(*shares) <= most)
        found = np.zeros(len(noisy))
        if len(rows):
            # The first estimate mistakes the bias for noise. The second is made without the bias.
            rough = self._sigma_before(estimator(noisy[rows]))[:, np.newaxis]
            offsets, slopes = (np.interp(rough, self._lines[0], self._lines[at]) for at in (1, 2))
            found[rows] = self._sigma_before(
                estimator((noisy[rows] - offsets) / slopes) * slopes.ravel()
            )
        return found

    def _sigma_before(self, observed: np.ndarray) -> np.ndarray:
        """The σ before clipping, given the standard deviation that is left after it."""
        sigmas, _, _, left = self._lines
        return np.interp(observed, left, sigmas)

    @cached_property
    def _lines(self) -> np.ndarray:
        """Four rows: values of σ, and what `line` gives for them."""
        lines = [(sigma, *self.line(sigma)) for sigma in SIGMAS * self.span]
        return np.transpose([(0, 0, 1, 0), *lines])


def levels_of(pixels: np.ndarray) -> np.ndarray:
    """Evenly spaced quantiles, which summarise the distribution of the pixels."""
    return np.quantile(pixels, np.linspace(0, 1, LEVELS))


def clipping_in(mean: np.ndarray, observed: float, ends: PixelRange) -> tuple[Clipping, float]:
    """Infer how noisy training images were clipped, and their σ before the clipping.

    `mean` is their mean image, and `observed` is the σ that remains in their quietest pixels.
    """
    span = ends.high - ends.low if np.isfinite(ends).all() else 8 * observed + float(np.ptp(mean))
    darkest, lightest = max(ends.low, mean.min() - span), min(ends.high, mean.max() + span)
    ramp = Clipping(ends, np.linspace(darkest, lightest, LEVELS), span)
    sigma = observed
    for _ in range(10):  # the levels and σ depend on each other
        levels = np.interp(levels_of(mean), ramp.moments(sigma)[0], ramp.levels)
        least = np.quantile(Clipping(ends, levels, span).moments(sigma)[1], 0.1)
        sigma = min(sigma * observed / float(np.sqrt(least)), SIGMAS[-1] * span)
    # The mean image has less contrast than a single image, so we add levels from the whole range.
    return Clipping(ends, np.append(levels, ramp.levels[::20]), span), sigma

"""Rules for choosing ℓ from the eigenvalues λ of the covariance of N rows and D columns.

The eigenvalues come largest first. Any that are missing from the end are taken to be zero.
"""

from numbers import Integral, Real
from typing import Any, TypeGuard

import numpy as np

from facerec.errors import FacerecError

FALSE_ALARM = 0.002  # the chance, roughly, that parallel analysis takes noise for a component
MOST_DRAWS, FEWEST_DRAWS = 100, 4
DRAWN_VALUES = 4_000_000  # in all the draws together; large tables vary little, so need few draws


def is_count(wanted: Any) -> TypeGuard[int]:
    """Whether `n_components` is a count. 1 is one component, and 1.0 is all of the variance."""
    return isinstance(wanted, Integral) and not isinstance(wanted, bool)


def wants_all(wanted: float | None) -> bool:
    return wanted is None or (wanted == 1 and not is_count(wanted))


def check_count(wanted: Any, words: tuple[str | None, ...] = (None,)) -> None:
    """Refuse an `n_components` that is not a count, a fraction or one of the given words."""
    is_fraction = isinstance(wanted, Real) and not isinstance(wanted, Integral)
    if (is_count(wanted) and wanted >= 0) or (is_fraction and 0 < wanted <= 1) or wanted in words:
        return
    choices = " or ".join(map(str, words))
    raise FacerecError(
        f"n_components is {wanted!r}; give a count, a fraction in (0, 1] or {choices}"
    )


def count_for(wanted: float | None, values: np.ndarray, total: float) -> int:
    """The ℓ that is meant by a count, by a fraction of the `total`, or by None for all."""
    if is_count(wanted):
        return int(wanted)
    if wanted is None or wanted == 1:
        return len(values)
    return count_for_fraction(values, wanted * total)


def count_for_fraction(values: np.ndarray, target: float) -> int:
    """How many of the leading values it takes to add up to `target`."""
    # The tolerance lets 4.5 out of 5 count as 90%, whichever way the sum is rounded.
    return int(np.searchsorted(np.cumsum(values), target * (1 - 1e-12))) + 1


def noise_variance(eigenvalues: np.ndarray, count: int, width: int) -> float:
    """Estimate σ², assuming that the median eigenvalue is due to equal noise in all columns."""
    short, long = sorted((count - 1, width))
    median = np.median(np.pad(eigenvalues, (0, max(0, short - len(eigenvalues))))[:short])
    return float(median * (count - 1) / (long * _marchenko_pastur_median(short / long)))


def gavish_donoho(eigenvalues: np.ndarray, count: int, width: int) -> int:
    """The ℓ whose truncation best recovers a matrix of low rank from noise of unknown size."""
    short, long = sorted((count - 1, width))
    aspect = short / long
    factor = 2 * (aspect + 1) + 8 * aspect / (aspect + 1 + np.sqrt(aspect**2 + 14 * aspect + 1))
    threshold = factor * noise_variance(eigenvalues, count, width) * long / (count - 1)
    return int(np.count_nonzero(eigenvalues > threshold))


def parallel_analysis(eigenvalues: np.ndarray, count: int, variances: np.ndarray) -> int:
    """Horn's ℓ: how many leading λ exceed those of independent columns with these variances."""
    from scipy import special  # slow to import, and a figure needs only `count_for_fraction`

    variances = variances[variances > 0]
    if len(variances) < 2:
        return 0
    rng = np.random.default_rng(0)
    size = min(count - 1, len(variances)) * len(variances)
    draws = int(np.clip(DRAWN_VALUES // size, FEWEST_DRAWS, MOST_DRAWS))
    shares = variances / variances.sum()
    null = np.array([_independent_spectrum(count, shares, rng) for _ in range(draws)])
    # This is Student's prediction interval for one more draw. It is wider if the draws are few.
    reach = special.stdtrit(draws - 1, 1 - FALSE_ALARM) * np.sqrt(1 + 1 / draws)
    bounds = (null.mean(axis=0) + reach * null.std(axis=0, ddof=1)) * variances.sum()
    compared = min(len(eigenvalues), len(bounds))
    exceeds = eigenvalues[:compared] > bounds[:compared] * (1 + 1e-9)
    return int(np.logical_and.accumulate(exceeds).sum())


def _independent_spectrum(
    count: int, variances: np.ndarray, rng: np.random.Generator
) -> np.ndarray:
    """The eigenvalues of one random table with independent normal columns."""
    # The factor R of such a table's QR decomposition can be drawn directly (Bartlett's
    # decomposition), so the cost does not grow with N.
    rows = min(count - 1, len(variances))
    triangle = np.triu(rng.standard_normal((rows, len(variances))))
    np.fill_diagonal(triangle, np.sqrt(rng.chisquare(count - 1 - np.arange(rows))))
    triangle *= np.sqrt(variances) / np.linalg.norm(triangle, axis=0)
    return np.linalg.eigvalsh(triangle @ triangle.T)[::-1]


def _marchenko_pastur_median(aspect: float) -> float:
    """The median eigenvalue of unit noise, in a matrix with this aspect ratio (at most 1)."""
    from scipy import integrate

    # In terms of this angle, the density is smooth at both edges.
    angles = np.linspace(1e-6, np.pi, 2001)
    values = 1 + aspect - 2 * np.sqrt(aspect) * np.cos(angles)
    mass = integrate.cumulative_trapezoid(np.sin(angles) ** 2 / values, initial=0)
    return float(np.interp(mass[-1] / 2, mass, values))

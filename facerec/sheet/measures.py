"""Small calculations and checks that several exercises make."""

from collections.abc import Iterable

import numpy as np

from facerec.recognition.evaluation import Evaluation
from facerec.report.result import Result
from facerec.translation import tr


def capped(counts: Iterable[int], rank: int) -> list[int]:
    """The sheet's own values of ℓ in rising order, none above the rank."""
    return sorted({min(count, rank) for count in counts})


def psnr(mean_squared_error: np.ndarray | float, white: float = 1) -> np.ndarray:
    """The peak signal-to-noise ratio in decibels. A perfect copy stops at 100.

    It takes an error and not two images, because the exercises also predict errors from
    eigenvalues.
    """
    return -10 * np.log10(np.maximum(np.divide(mean_squared_error, white**2), 1e-10))


def separation(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """How far apart two groups' means are in each column, in standard deviations of a group."""
    spread = np.sqrt((first.var(axis=0) + second.var(axis=0)) / 2)
    return np.abs(first.mean(axis=0) - second.mean(axis=0)) / spread


def commonest_mistake(evaluation: Evaluation) -> str:
    """A sentence to follow another, or nothing if there is no mistake."""
    if not (confusions := evaluation.confusions()):
        return ""
    truth, guess, times = confusions[0]
    if times == 1:
        return tr(" No mistake is made twice.")
    return tr(
        " The commonest mistake, which is made {times} times, takes {truth} for {guess}.",
        times=times,
        truth=truth,
        guess=guess,
    )


def check_equal(result: Result, claim: str, gap: float, tolerance: float = 1e-9) -> None:
    """Check that two things, which differ by `gap`, are equal but for rounding."""
    measured = tr("The largest difference is {gap:.1e}.", gap=gap)
    result.add_check(
        claim,
        measured,
        gap <= tolerance,
        tr("Up to {tolerance:.0e} counts as rounding.", tolerance=tolerance),
    )

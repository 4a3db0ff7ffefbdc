"""From the scores along a strip to its characters, by dynamic programming.

A *path* puts characters at some places, no two of them next to each other. Its probability is
proportional to the exponential of the sum of their scores.
"""

import math
from collections.abc import Iterator
from itertools import pairwise

import numpy as np

from facerec.imaging.digits import CHARACTERS
from facerec.imaging.digits.strips import Strip
from facerec.recognition.network import Network

LEEWAY = 2.2  # places, by which a character may miss the middle that is known for it
VIEWS = ((1, 0, 1), (1.14, 0, 1.12), (0.88, 0, 0.9), (1, 0.07, 1.2), (1, -0.07, 1))  # of a strip
FAINTEST = 0.2  # a lower peak of probability is passed over
IS_POINT = np.isin(list(CHARACTERS), [".", ","])


def chances(scores: np.ndarray) -> tuple[np.ndarray, float]:
    """The probability of each character at each place, and the log of the sum over all paths."""
    totals = np.log(np.exp(scores.astype(float)).sum(axis=1)).tolist()
    before, after = _running_sums(totals), _running_sums(totals[::-1])
    return np.exp(scores + (before[:-2] + after[-3::-1] - before[-1])[:, None]), before[-1]


def _running_sums(totals: list[float]) -> np.ndarray:
    sums = [0.0, 0.0]
    for total in totals:
        without, with_it = sums[-1], sums[-2] + total
        sums.append(max(without, with_it) + math.log1p(math.exp(-abs(without - with_it))))
    return np.array(sums)


def chances_given(
    scores: np.ndarray, text: str, middles: np.ndarray | None = None
) -> tuple[np.ndarray, float]:
    """As `chances`, among the paths that spell the text. `middles` are in places."""
    codes = [CHARACTERS.index(character) for character in text]
    own = scores.T[codes].astype(float)
    if middles is not None:
        own -= 30 * (np.abs(np.arange(len(scores)) + 0.5 - middles[:, None]) - LEEWAY).clip(min=0)
    paths = _ending_at(own) + _ending_at(own[::-1, ::-1])[::-1, ::-1] - own
    total = float(np.logaddexp.reduce(paths[0])) if text else 0
    if total == -np.inf:  # the strip is too short
        return np.zeros_like(scores), total
    return np.exp(paths - total).T @ np.eye(len(CHARACTERS))[codes], total


def _ending_at(own: np.ndarray) -> np.ndarray:
    """For each character and place, the log sum over the paths that spell the text up to there."""
    sums = own.copy()
    for before, row in pairwise(sums):
        row[:2] = -np.inf
        row[2:] += np.logaddexp.accumulate(before[:-2])
    return sums


def correction(scores: np.ndarray, text: str, middles: np.ndarray | None = None) -> np.ndarray:
    """The gradient of the text's log probability."""
    return chances_given(scores, text, middles)[0] - chances(scores)[0]


def spelled(network: Network, strip: Strip, prior: np.ndarray) -> list[tuple[float, np.ndarray]]:
    """Wherever there may be a character: its column, and the probability of each one.

    The probabilities are means over several views. What they lack of 1 is the chance of none.
    `prior` (columns, characters) is added to the scores.
    """
    views = []
    for scores in (network.scores(strip.levelled(*view)) for view in VIEWS):
        columns = (np.arange(len(scores)) + 0.5) * len(prior) / len(scores)
        views.append(chances(scores + prior[columns.astype(int)])[0])
    count = len(views[0])
    mean = np.mean([_resampled(view, count) for view in views], axis=0)
    # A point may stand as near to a digit as two views of one digit do.
    found = [*_peaks(mean * IS_POINT), *_peaks(mean * ~IS_POINT)]
    found.sort(key=lambda peak: peak[0])
    return [((place + 0.5) * strip.ink.shape[1] / count, each) for place, each in found]


def _resampled(each: np.ndarray, count: int) -> np.ndarray:
    sums = np.pad(each, [(1, 0), (0, 0)]).cumsum(axis=0)
    ends, known = np.linspace(0, len(each), count + 1), np.arange(len(sums))
    return np.diff([np.interp(ends, known, column) for column in sums.T]).T


def _peaks(left: np.ndarray) -> Iterator[tuple[int, np.ndarray]]:
    """Gather the probability round each peak, up to a total of 1."""
    while (heights := np.convolve(left.sum(axis=1), [0.9, 1, 0.9], "same")).max() > FAINTEST:
        place, gathered = int(heights.argmax()), np.zeros(len(CHARACTERS))
        for reach in (1, 2):
            near = left[max(0, place - reach) : place + reach + 1]
            share = min(1, (1 - gathered.sum()) / max(near.sum(), 1e-9))
            gathered += share * near.sum(axis=0)
            near *= 1 - share
        yield place, gathered

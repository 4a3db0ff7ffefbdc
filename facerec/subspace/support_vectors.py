"""Fitting support vector machines with the kernel exp(−|a − b|²), one for each pair of labels.

LIBSVM, through scikit-learn, solves each problem. It computes one kernel value at a time, which is
slow for many points. But a machine depends only on the few points near its boundary. So a large
problem is solved for a sample, which then gains the points that the machine gets wrong or nearly
wrong, until there are no more. That gives the same machine, with all kernels as matrix products.
With plain `SVC`, `train handwriting --method pcanet` needs 104 s of CPU time instead of 49 s.
"""

from itertools import combinations
from typing import NamedTuple

import numpy as np
from sklearn.svm import SVC

from facerec.parallel import on_all_cores
from facerec.subspace.blocks import slices, squared_lengths
from facerec.subspace.sampling import spread_rows

PENALTY = 10  # the cost C of a point on the wrong side of its margin
TOLERANCE = 1e-3  # of a margin; it is LIBSVM's own
FEW_PER_LABEL = 100  # with so few points, starting a fit for each pair costs more than it saves
FIRST_SAMPLE, MOST_ADDED = 600, 600
LARGEST_KERNEL = 4000  # points; their kernel matrix takes 128 MB
NEAR_MARGIN = 1.25  # a point with a wider margin seldom matters, and is only checked at the end


class Machines(NamedTuple):
    """Laid out as by LIBSVM. A machine's value is positive for the first label of its pair."""

    support: np.ndarray  # (S,), the rows that are support vectors, label by label
    support_counts: np.ndarray  # (C,)
    coefficients: np.ndarray  # (C − 1, S), of each support vector against each other label
    intercepts: np.ndarray  # one for each pair


def support_vectors(points: np.ndarray, codes: np.ndarray) -> Machines:
    """The machines for float32 points (N, ℓ) whose labels are the codes 0 … C − 1."""
    labels = int(codes.max()) + 1
    if len(codes) <= FEW_PER_LABEL * labels:
        svc = _libsvm().fit(points, codes)
        sign = np.float32(-1 if labels == 2 else 1)  # scikit-learn turns a lone machine round
        numbers = (sign * each.astype(np.float32) for each in (svc.dual_coef_, svc.intercept_))
        return Machines(svc.support_, svc.n_support_, *numbers)

    members = [np.flatnonzero(codes == code) for code in range(labels)]

    def fitted(pair: tuple[int, int]) -> tuple[np.ndarray, np.ndarray, float]:
        rows = np.concatenate([members[code] for code in pair])
        used, weights, intercept = _machine(points[rows], np.where(codes[rows] == pair[0], 1, -1))
        return rows[used], weights, intercept

    pairs = list(combinations(range(labels), 2))
    rows, weights, intercepts = zip(*on_all_cores(fitted, pairs), strict=True)
    support = np.unique(np.concatenate(rows))
    support = support[np.argsort(codes[support], kind="stable")].astype(np.int32)
    column = np.empty(len(codes), np.intp)
    column[support] = np.arange(len(support))
    coefficients = np.zeros((labels - 1, len(support)), np.float32)
    for (first, second), own, values in zip(pairs, rows, weights, strict=True):
        coefficients[np.where(codes[own] == first, second - 1, first), column[own]] = values
    counts = np.bincount(codes[support], minlength=labels).astype(np.int32)
    return Machines(support, counts, coefficients, np.array(intercepts, np.float32))


def _machine(points: np.ndarray, signs: np.ndarray) -> tuple[np.ndarray, np.ndarray, float]:
    """The rows of one machine's support vectors, their signed weights, and its intercept."""
    everyone = watched = np.arange(len(points))
    sample = spread_rows(len(points), FIRST_SAMPLE)  # with both ends, and so with both labels
    while len(sample) <= LARGEST_KERNEL:
        kernel = _kernel(points[sample], points[sample])
        svc = _libsvm("precomputed").fit(kernel, signs[sample])
        used, weights = sample[svc.support_], svc.dual_coef_[0].astype(np.float32)
        for candidates in (watched, everyone):
            others = np.setdiff1d(candidates, sample, assume_unique=True)
            values = _weighted_kernels(points, others, points[used], weights) + svc.intercept_
            if (is_inside := signs[others] * values < 1 - TOLERANCE).any():
                break
        else:
            return used, weights, svc.intercept_[0]
        margins = signs[others] * values
        worst = others[np.argsort(margins)[: min(MOST_ADDED, 2 * is_inside.sum())]]
        sample, watched = np.union1d(sample, worst), others[margins < NEAR_MARGIN]
    svc = _libsvm().fit(points, signs)  # the labels overlap so much that few points can be spared
    return svc.support_, svc.dual_coef_[0], svc.intercept_[0]


def _libsvm(kernel: str = "rbf") -> SVC:
    return SVC(C=PENALTY, kernel=kernel, gamma=1, tol=TOLERANCE, cache_size=200, random_state=0)


def _weighted_kernels(
    points: np.ndarray, rows: np.ndarray, vectors: np.ndarray, weights: np.ndarray
) -> np.ndarray:
    sums = np.empty(len(rows))
    for part in slices(len(rows), 512):
        sums[part] = _kernel(points[rows[part]], vectors) @ weights
    return sums


def _kernel(a: np.ndarray, b: np.ndarray) -> np.ndarray:
    exponents = a @ (2 * b).T
    exponents -= squared_lengths(b)
    exponents -= squared_lengths(a)[:, np.newaxis]
    return np.exp(exponents, out=exponents)

"""A mixture of local PCA models, one for each group of similar images.

Each group denoises an image in its own subspace. The answers are averaged, weighted by the
probability that the image belongs to each group.
"""

import warnings
from dataclasses import dataclass

import numpy as np
from scipy import linalg, special
from sklearn.cluster import KMeans
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils.extmath import randomized_svd
from threadpoolctl import threadpool_limits

from facerec.parallel import on_all_cores
from facerec.subspace.blocks import BLOCK_VALUES, slices, squared_lengths
from facerec.subspace.denoising.gaussian import Gaussian

GUIDE_ROWS, CLUSTERED_ROWS = 3000, 15_000
CLUSTERED_SCORES = 40
SPARE_AXES = 10  # extra axes, which make the last of the wanted ones converge faster
# Groups of whole images are not quite Gaussian, so their probabilities come out too extreme.
# Dividing the log-probabilities by this temperature corrects that.
TEMPERATURE = 2
LEAST_WEIGHT = 0.02  # a group with less than this share of the best group's weight is skipped


@dataclass(frozen=True, eq=False)
class Mixture:
    groups: list[Gaussian]
    log_priors: np.ndarray

    @classmethod
    def fit(cls, X: np.ndarray, groups: int, members: int, rank: int, noise: float) -> "Mixture":
        """k-means places the groups, and each is the PCA of the `members` rows nearest its centre.

        The rows must be float32, range over about 0..1, and come in random order. `noise` is the
        variance of the noise that they hold themselves.
        """
        members = min(members, len(X))
        rank = min(rank, members // 2, X.shape[1] - 1)
        sample = X[:GUIDE_ROWS] - X[:GUIDE_ROWS].mean(axis=0)
        guide = randomized_svd(sample, rank + SPARE_AXES, n_iter=2, random_state=0)[2]
        points = X @ guide[:CLUSTERED_SCORES].T
        centres, sizes = _clusters(points[:CLUSTERED_ROWS], groups)
        lengths = np.einsum("nl,nl->n", points, points)

        def group_around(centre: np.ndarray) -> Gaussian:
            nearest = np.argpartition(lengths - 2 * (points @ centre), members - 1)[:members]
            return _local_pca(X[nearest], guide, rank, noise)

        return cls(on_all_cores(group_around, list(centres), "Fitting the groups"), np.log(sizes))

    def completed(
        self, rows: np.ndarray, noise: float, temperature: float
    ) -> tuple[np.ndarray, np.ndarray]:
        """The rows with their NaNs filled, and the variance of each filled value."""
        # The weights are normalised at the end. Keeping the best so far at 1 prevents overflow.
        best, total = np.full((len(rows), 1), -np.inf), np.zeros((len(rows), 1))
        means, mean_squares = np.zeros(rows.shape), np.zeros(rows.shape)
        for group, log_prior in zip(self.groups, self.log_priors, strict=True):
            filled, variances, log_densities = group.completed(rows, noise)
            log_weights = (log_densities[:, np.newaxis] + log_prior) / temperature
            new_best = np.maximum(best, log_weights)
            earlier, weights, best = (
                np.exp(best - new_best),
                np.exp(log_weights - new_best),
                new_best,
            )
            total = earlier * total + weights
            means = earlier * means + weights * filled
            mean_squares = earlier * mean_squares + weights * (variances + filled**2)
        means /= total
        return means, (mean_squares / total - means**2).clip(min=0)

    def denoise(
        self, rows: np.ndarray, sigma: float, seen: bool = False, temperature: float = TEMPERATURE
    ) -> np.ndarray:
        weights = self.posterior(rows, sigma, temperature)
        weights[weights < LEAST_WEIGHT * weights.max(axis=1, keepdims=True)] = 0
        weights /= weights.sum(axis=1, keepdims=True)
        denoised = np.zeros_like(rows)
        for group, weight in zip(self.groups, weights.T, strict=True):
            if len(mine := np.flatnonzero(weight)):
                part = group.shrunk(rows[mine], sigma, seen)
                part *= weight[mine, np.newaxis]
                denoised[mine] += part
        return denoised

    def posterior(
        self, rows: np.ndarray, sigma: float, temperature: float = TEMPERATURE
    ) -> np.ndarray:
        """The probability that each of N noisy rows belongs to each of the K groups, (N, K)."""
        means = np.array([group.mean for group in self.groups])  # (K, D)
        along = np.array([group.variances for group in self.groups], float) + sigma**2  # (K, ℓ)
        across = np.array([group.rest for group in self.groups]) + sigma**2  # (K,)
        # The squared Mahalanobis distance is the squared Euclidean distance divided by `across`,
        # minus a multiple of each squared score.
        discounts = np.sqrt((1 / across[:, np.newaxis] - 1 / along).clip(min=0)).astype(np.float32)
        axes = np.array([group.axes for group in self.groups])  # (K, ℓ, D)
        axes *= discounts[..., np.newaxis]
        offsets = np.einsum("kld,kd->kl", axes, means)

        distances = rows @ (-2 * means.T)
        distances += squared_lengths(rows)[:, np.newaxis] + (means**2).sum(axis=1)
        distances /= across.astype(np.float32)
        for block in slices(len(rows), max(256, BLOCK_VALUES // 4 // max(1, offsets.size))):
            scores = rows[block] @ axes.reshape(-1, rows.shape[1]).T
            scores = scores.reshape(len(scores), *offsets.shape)
            scores -= offsets
            distances[block] -= np.einsum("nkl,nkl->nk", scores, scores)
        volumes = np.log(along).sum(axis=1) + (rows.shape[1] - along.shape[1]) * np.log(across)
        distances += (volumes - volumes.min() - 2 * self.log_priors).astype(np.float32)
        return special.softmax(distances / (-2 * temperature), axis=1)


def _clusters(points: np.ndarray, count: int) -> tuple[np.ndarray, np.ndarray]:
    """The centres and sizes of up to `count` clusters."""
    # Threads would add in an order that differs from run to run.
    with threadpool_limits(1, "openmp"), warnings.catch_warnings():
        warnings.simplefilter("ignore", ConvergenceWarning)  # copies may leave clusters empty
        found = KMeans(min(count, len(points)), n_init=1, max_iter=10, random_state=0)
        found.fit(points.astype(np.float64))  # it would convert float32 anew for every centre
    used, sizes = np.unique(found.labels_, return_counts=True)
    return found.cluster_centers_[used].astype(points.dtype), sizes


def _local_pca(rows: np.ndarray, guide: np.ndarray, rank: int, noise: float) -> Gaussian:
    """Approximate PCA by two power iterations, starting from `guide`, the axes of all the data.

    The package's exact PCA denoises no better, and makes learning from MNIST four times as slow.
    """
    (count, width), mean = rows.shape, rows.mean(axis=0)
    centred, basis = rows - mean, guide.T
    # Between the two, LU keeps the axes apart as well as QR would, and is cheaper.
    basis = linalg.lu(centred.T @ (centred @ basis), permute_l=True)[0]
    basis = linalg.qr(centred.T @ (centred @ basis), mode="economic")[0]
    scores = centred @ basis
    scatter, rotation = np.linalg.eigh(scores.T @ scores)
    scatter, rotation = scatter[::-1][:rank].clip(min=0), rotation.T[::-1][:rank]
    left = max(0.0, float(squared_lengths(centred).sum() - scatter.sum()))
    outside = left / (max(1, count - 1 - rank) * (width - rank))
    eigenvalues = scatter / max(1, count - 1)
    return Gaussian.of_sample(
        mean, rotation @ basis.T, eigenvalues, count=count, outside=outside, noise=noise
    )

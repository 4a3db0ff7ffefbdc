"""Maps of data in two dimensions, by PCA and by the methods that it is compared with."""

import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy.sparse import SparseEfficiencyWarning
from scipy.sparse.csgraph import connected_components
from scipy.spatial.distance import pdist, squareform
from sklearn import manifold
from sklearn.decomposition import KernelPCA
from sklearn.neighbors import kneighbors_graph

from facerec.errors import FacerecError, warn
from facerec.subspace.blocks import slices
from facerec.subspace.duplicates import fingerprints, first_copies
from facerec.subspace.embedding.autoencoders import Autoencoder
from facerec.subspace.neighbors.search import nearest
from facerec.subspace.pca.estimator import fit_up_to

FIRST_COMPONENTS = 50  # the nonlinear methods start from this many scores, as is usual
NEIGHBORS, PERPLEXITY, MIN_ROWS, MDS_STEPS = 10, 30, 5, 100
# A map of few rows settles early, and coarser forces between far points do not change it.
FEW_ROWS, TSNE_OF_FEW = 1500, {"max_iter": 450, "angle": 0.8}
SIDE, ROUNDS, LAST_RADIUS = 20, 40, 0.7  # of the self-organising map

Place = Callable[[np.ndarray], np.ndarray]


@dataclass(frozen=True)
class Embedding:
    coordinates: np.ndarray  # (N, 2)
    place: Place | None  # puts new rows on the map, or None if the method cannot do that


class SelfOrganisingMap:
    """Kohonen's grid of prototypes, pulled towards the data while grid neighbours stay alike."""

    def fit(self, X: np.ndarray) -> Self:
        self.grid_ = np.indices((SIDE, SIDE)).reshape(2, -1).T.astype(float)
        apart = np.sum((self.grid_[:, np.newaxis] - self.grid_) ** 2, axis=2)

        # The grid starts flat in the plane of the first two components, so nothing is random.
        pca = fit_up_to(X, 2)
        spread = (self.grid_ / (SIDE - 1) - 0.5)[:, : pca.n_components_]
        self.prototypes_ = pca.inverse_transform(4 * spread * np.sqrt(pca.explained_variance_))

        for radius in np.geomspace(SIDE / 4, LAST_RADIUS, ROUNDS):
            winners = self._winners(X)
            sums = np.zeros_like(self.prototypes_)
            np.add.at(sums, winners, X)
            pull = np.exp(-apart / (2 * radius**2))
            weights = pull @ np.bincount(winners, minlength=SIDE**2)
            reached = weights > 1e-12
            self.prototypes_[reached] = (pull @ sums)[reached] / weights[reached, np.newaxis]
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        """The grid position of each row's nearest prototype."""
        return self.grid_[self._winners(X)]

    def _winners(self, X: np.ndarray) -> np.ndarray:
        return nearest(self.prototypes_, X)[1][:, 0]


def _inductive(model: Any, X: np.ndarray) -> Embedding:
    """The map of a model that can also place new rows."""
    model.fit(X)
    own = model.embedding_ if hasattr(model, "embedding_") else model.transform(X)
    return Embedding(own, model.transform)


def _on_graph(kind: Any, X: np.ndarray) -> Embedding:
    count = min(NEIGHBORS, len(X) - 1)
    if (groups := connected_components(kneighbors_graph(X, count))[0]) > 1:
        warn(
            f"the rows fall into {groups} groups that share no neighbours, which distorts this "
            "map; t-SNE and MDS do not need them joined"
        )
    with warnings.catch_warnings():
        warnings.filterwarnings("ignore", "The number of connected components")
        warnings.simplefilter("ignore", SparseEfficiencyWarning)
        # The dense solver is exact; ARPACK's random start would change the map from run to run.
        return _inductive(
            kind(n_neighbors=count, eigen_solver="dense").set_output(transform="default"), X
        )


def _kernel_pca(X: np.ndarray, seed: int) -> Embedding:
    """With the kernel exp(−|a − b|² / v), where v is the total variance."""
    model = KernelPCA(2, kernel="rbf", gamma=1 / X.var(axis=0).sum(), random_state=seed)
    return _inductive(model.set_output(transform="default"), X)


def _mds(X: np.ndarray, seed: int) -> Embedding:
    """SMACOF, from the first two scores.

    With scikit-learn's `smacof`, which takes the same steps, `embed mnist:test --method mds`
    needs 8.1 s of CPU time instead of 4.9 s.
    """
    wanted, points = pdist(X), X[:, :2]
    for _ in range(MDS_STEPS):
        found = pdist(points)
        ratios = squareform(np.divide(wanted, found, out=found, where=found > 0))
        points = (ratios.sum(axis=1, keepdims=True) * points - ratios @ points) / len(X)
    return Embedding(points, None)


def _tsne(X: np.ndarray, seed: int) -> Embedding:
    model = manifold.TSNE(perplexity=min(PERPLEXITY, (len(X) - 1) / 3), random_state=seed)
    if len(X) <= FEW_ROWS:
        model.set_params(**TSNE_OF_FEW)
    return Embedding(np.asarray(model.fit_transform(X), float), None)


# Each method has a title, and a function that maps the PCA scores X, given a random seed.
METHODS: dict[str, tuple[str, Callable[[np.ndarray, int], Embedding]]] = {
    "pca": ("PCA", lambda X, seed: Embedding(X[:, :2], lambda new: new[:, :2])),
    "kernel-pca": ("kernel PCA", _kernel_pca),
    "isomap": ("Isomap", lambda X, seed: _on_graph(manifold.Isomap, X)),
    "lle": ("LLE", lambda X, seed: _on_graph(manifold.LocallyLinearEmbedding, X)),
    "mds": ("MDS", _mds),
    "tsne": ("t-SNE", _tsne),
    "som": ("SOM", lambda X, seed: _inductive(SelfOrganisingMap(), X)),
    "autoencoder": ("autoencoder", lambda X, seed: _inductive(Autoencoder(seed), X)),
}


def embed(X: np.ndarray, method: str, seed: int = 0) -> Embedding:
    if method != "pca" and len(X) < MIN_ROWS:
        raise FacerecError(f"{method} needs at least {MIN_ROWS} rows, and there are {len(X)}")
    pca = fit_up_to(X, 2 if method == "pca" else FIRST_COMPONENTS)
    if pca.n_components_ < 2:
        raise FacerecError(f"a map needs two dimensions, and the data has rank {pca.n_components_}")
    # Some methods stop at fixed tolerances, so their input is scaled to make the units irrelevant.
    unit = 1 if method in ("pca", "mds", "isomap") else np.sqrt(pca.explained_variance_[0])
    inner = METHODS[method][1](pca.transform(X) / unit, seed)
    if (place := inner.place) is None:
        return inner

    def place_in_blocks(new: np.ndarray) -> np.ndarray:
        return np.vstack(
            [place(pca.transform(new[rows]) / unit) for rows in slices(len(new), 2048)]
        )

    return Embedding(inner.coordinates, place_in_blocks)


def trustworthiness(X: np.ndarray, coordinates: np.ndarray) -> float:
    """1 if each point's neighbours on the map are its true ones; about 0.5 for a random map."""
    # Copies tie for a rank, and would cost even a perfect map some of its score.
    once = np.unique(first_copies(fingerprints(X)))
    if len(once) < 3:
        return 1.0
    X, coordinates = X[once], coordinates[once]
    count = min(NEIGHBORS, (len(X) - 1) // 2)
    centred = X - X.mean(axis=0)  # scikit-learn's distances lose digits to a large mean
    return float(manifold.trustworthiness(centred, coordinates, n_neighbors=count))


def neighbor_agreement(points: np.ndarray, labels: np.ndarray) -> float:
    """How often the nearest other point has the same label."""
    two = nearest(points, points, k=2)[1]
    other = np.where(two[:, 0] == np.arange(len(points)), two[:, 1], two[:, 0])
    return float(np.mean(labels[other] == labels))

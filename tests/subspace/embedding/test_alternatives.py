"""The methods that the sheet compares PCA with."""

from itertools import islice

import numpy as np
import pytest
from scipy.linalg import subspace_angles
from scipy.optimize import approx_fprime
from scipy.spatial.distance import pdist, squareform
from sklearn.feature_selection import SequentialFeatureSelector
from sklearn.manifold import smacof
from sklearn.model_selection import LeaveOneOut
from sklearn.neighbors import KNeighborsClassifier

from facerec.subspace.embedding.autoencoders import copying_gradient, descend_linear_autoencoder
from facerec.subspace.embedding.feature_selection import greedy_order
from facerec.subspace.embedding.methods import MDS_STEPS, embed, trustworthiness


@pytest.mark.parametrize("direction", ["forward", "backward"])
def test_selection_equals_scikit_learn(direction):
    rng = np.random.default_rng(3)
    labels = np.repeat([0, 1, 2], 10)
    X = rng.standard_normal((30, 5)) + np.outer(labels, [0, 2, 0, 1, 0.3])
    peer = SequentialFeatureSelector(
        KNeighborsClassifier(1), n_features_to_select=2, direction=direction, cv=LeaveOneOut()
    )
    ours = greedy_order(X, labels, forward=direction == "forward", count=2)
    assert sorted(ours) == peer.fit(X, labels).get_support(indices=True).tolist()


def test_a_linear_autoencoder_moves_from_chance_to_the_leading_eigenvectors():
    rng = np.random.default_rng(0)
    basis = np.linalg.qr(rng.standard_normal((30, 30)))[0]
    values = 1e4 * 0.7 ** np.arange(30)
    descent = descend_linear_autoencoder(basis * values @ basis.T, 3, rng)
    (first_loss, first), (last_loss, last) = islice(descent, 0, 1001, 1000)
    assert subspace_angles(first, basis[:, :3]).min() > 0.5
    assert subspace_angles(last, basis[:, :3]).max() < 1e-3
    assert first_loss == pytest.approx(values.sum(), rel=1e-4)
    assert last_loss == pytest.approx(values[3:].sum(), rel=1e-5)


def test_mds_equals_scikit_learn_also_with_copies():
    X = np.random.default_rng(0).standard_normal((30, 5))[[*range(30), 0, 0]]
    start = embed(X, "pca").coordinates
    peer = smacof(squareform(pdist(X)), init=start, n_init=1, max_iter=MDS_STEPS, eps=0)[0]
    assert np.abs(peer - start).max() > 0.5
    assert embed(X, "mds").coordinates == pytest.approx(peer, abs=1e-3)


def test_kernel_pca_gives_the_eigenvectors_of_the_centred_kernel_in_any_unit():
    X = np.random.default_rng(0).standard_normal((40, 4)) * [3, 2, 1, 1]
    kernel, centring = np.exp(-squareform(pdist(X) ** 2) / X.var(axis=0).sum()), np.eye(40) - 1 / 40
    values, vectors = np.linalg.eigh(centring @ kernel @ centring)
    expected = (vectors * np.sqrt(values.clip(min=0)))[:, :-3:-1]
    found = embed(1000 * X, "kernel-pca")
    signs = np.sign(found.coordinates[0] * expected[0])
    assert found.coordinates == pytest.approx(signs * expected)
    assert found.place(1000 * X[:3]) == pytest.approx(signs * expected[:3])


def test_backpropagation_equals_finite_differences():
    rng = np.random.default_rng(0)
    X, weights = rng.standard_normal((7, 3)), rng.standard_normal(36)

    def loss(weights):
        first, second, last = weights.reshape(3, 4, 3)
        hidden = np.tanh(np.tanh(X @ first[:3] + first[3]) @ second[:3] + second[3])
        return np.sum((hidden @ last[:3] + last[3] - X) ** 2) / (2 * len(X))

    gradient = copying_gradient(list(weights.reshape(3, 4, 3)), X)
    assert gradient == pytest.approx(approx_fprime(weights, loss), abs=1e-5)


def test_the_autoencoder_bends_where_pca_cannot():
    along = np.linspace(0, 1, 100)
    helix = np.column_stack([np.cos(9 * along), np.sin(9 * along), along])
    flat, bent = (embed(helix, method).coordinates for method in ("pca", "autoencoder"))
    assert trustworthiness(helix, bent) > 0.97 > trustworthiness(helix, flat)

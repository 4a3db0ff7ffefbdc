"""Networks that learn to copy their input through a narrow layer."""

import math
from collections.abc import Iterator
from itertools import islice, pairwise
from typing import Self

import numpy as np

HIDDEN, UPDATES, BATCH, MOST_EPOCHS = 64, 5000, 128, 1000
ADAM_STEP, ADAM_MOMENTUM, ADAM_SQUARE_MOMENTUM = 0.005, 0.9, 0.999
STEP, MOMENTUM = 0.1, 0.9

Layers = list[np.ndarray]  # each is (inputs + 1, outputs): the weights, and last the biases


class Autoencoder:
    """A network with layers of D, 64, 2, 64 and D units. The middle layer gives the map.

    With the same steps of scikit-learn's `MLPRegressor`, `embed orl --method autoencoder` needs
    4.5 s of CPU time instead of 2.8 s, because on layers this small most of it is bookkeeping.
    """

    def __init__(self, seed: int) -> None:
        self.seed = seed

    def fit(self, X: np.ndarray) -> Self:
        self._mean = X.mean(axis=0)
        self._unit = X.std(axis=0).max()  # one unit for all columns, so that shapes are kept
        inputs = ((X - self._mean) / self._unit).astype(np.float32)
        rng, sizes = np.random.default_rng(self.seed), (X.shape[1], HIDDEN, 2, HIDDEN, X.shape[1])
        starts = [  # Glorot's rule
            math.sqrt(6 / (before + after)) * rng.uniform(-1, 1, (before + 1, after))
            for before, after in pairwise(sizes)
        ]
        # The layers are views of one vector, so that Adam updates them all at once.
        weights = np.concatenate(starts, axis=None, dtype=np.float32)
        parts = np.split(weights, np.cumsum([start.size for start in starts[:-1]]))
        self._layers = [part.reshape(-1, size) for part, size in zip(parts, sizes[1:], strict=True)]
        mean, mean_square = np.zeros_like(weights), np.zeros_like(weights)
        for count, rows in enumerate(islice(_batches(len(X), rng), UPDATES), 1):
            gradient = copying_gradient(self._layers, inputs[rows])
            mean += (1 - ADAM_MOMENTUM) * (gradient - mean)
            mean_square += (1 - ADAM_SQUARE_MOMENTUM) * (gradient**2 - mean_square)
            warming = math.sqrt(1 - ADAM_SQUARE_MOMENTUM**count) / (1 - ADAM_MOMENTUM**count)
            weights -= ADAM_STEP * warming * mean / (np.sqrt(mean_square) + 1e-8)
        return self

    def transform(self, X: np.ndarray) -> np.ndarray:
        hidden = np.tanh(_through(self._layers[0], (X - self._mean) / self._unit))
        return _through(self._layers[1], hidden)  # a last tanh would crowd the map's edges


def _batches(count: int, rng: np.random.Generator) -> Iterator[np.ndarray]:
    for _ in range(MOST_EPOCHS):
        yield from np.array_split(rng.permutation(count), math.ceil(count / BATCH))


def _through(layer: np.ndarray, inputs: np.ndarray) -> np.ndarray:
    return inputs @ layer[:-1] + layer[-1]


def copying_gradient(layers: Layers, X: np.ndarray) -> np.ndarray:
    """The gradient of the mean of ½|output − x|², by backpropagation, as one vector."""
    inputs = [X]
    for layer in layers[:-1]:
        inputs.append(np.tanh(_through(layer, inputs[-1])))
    error = (_through(layers[-1], inputs[-1]) - X) / len(X)
    gradients: list[np.ndarray] = []
    for layer, given in zip(layers[::-1], inputs[::-1], strict=True):
        gradients[:0] = given.T @ error, error.sum(axis=0)
        if given is not X:
            error = error @ layer[:-1].T * (1 - given**2)
    return np.concatenate(gradients, axis=None)


def descend_linear_autoencoder(
    covariance: np.ndarray, width: int, rng: np.random.Generator
) -> Iterator[tuple[float, np.ndarray]]:
    """Gradient descent with momentum on the mean of |x − B A x|², for centred x.

    A (width × D) encodes and B (D × width) decodes. That mean depends on the data only through
    its covariance S, so each step sees all the data. Yields the loss and B, without end.
    """
    unit = np.linalg.norm(covariance)  # at least λ₁, which keeps the steps stable
    S = covariance / unit
    A, B = 1e-3 * rng.standard_normal((width, len(S))), 1e-3 * rng.standard_normal((len(S), width))
    velocity_A, velocity_B = np.zeros_like(A), np.zeros_like(B)
    while True:
        AS, BS = np.split(np.vstack([A, B.T]) @ S, 2)
        code, overlap = AS @ A.T, B.T @ B
        yield unit * (np.trace(S) - 2 * np.sum(AS * B.T) + np.sum(code * overlap)), B
        velocity_A = MOMENTUM * velocity_A - STEP * 2 * (overlap @ AS - BS)
        velocity_B = MOMENTUM * velocity_B - STEP * 2 * (B @ code - AS.T)
        A, B = A + velocity_A, B + velocity_B

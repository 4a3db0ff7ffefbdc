"""A small convolutional network, which scores every character at every place along a strip.

scikit-learn has no convolutions, so the few lines that train one are here. Arrays have the shape
(columns, rows, channels), and a batch is one long strip.
"""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import ClassVar, Self

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from facerec.imaging.digits import CHARACTERS
from facerec.storage.stored_part import ArraySchema, StoredPart

PLACE = 2  # a strip has a place for a character at every second column
# For each layer: the columns and rows of its patches, the step between them, and its channels.
LAYERS = (
    (6, 6, 2, 24),
    (4, 4, 2, 48),
    (3, 3, 1, 80),
    (3, 3, 1, 160),
    (5, 1, 1, 128),
    (1, 1, 1, 2 * len(CHARACTERS)),
)
STEP, MARGIN = 4, 20  # the last layer scores two places in 4 columns, and sees 20 more either side
INPUTS = (1, *(channels for *_, channels in LAYERS))
SHAPES = [(w * h * INPUTS[at] + 1, out) for at, (w, h, _, out) in enumerate(LAYERS)]  # with a bias
SIZES = [rows * columns for rows, columns in SHAPES]
MOMENTUM, DECAY = 0.9, 0.03

# A strip, and a function from its scores to the direction in which they should change.
Lesson = tuple[np.ndarray, Callable[[np.ndarray], np.ndarray]]
Batch = Sequence[Lesson]


@dataclass(frozen=True, eq=False)
class Network(StoredPart):
    weights: np.ndarray  # of all the layers in turn

    name: ClassVar = "strip-network"
    schema: ClassVar[ArraySchema] = {"weights": ("<f4", sum(SIZES))}

    @classmethod
    def random(cls, rng: np.random.Generator) -> Self:
        network = cls(rng.standard_normal(sum(SIZES), np.float32))
        for layer in network.layers:
            layer *= np.sqrt(2 / len(layer))
        network.layers[-1][:-1] *= 0.1
        network.layers[-1][-1] = -4  # most places hold no character
        return network

    @property
    def layers(self) -> list[np.ndarray]:
        parts = np.split(self.weights, np.cumsum(SIZES)[:-1])
        return [part.reshape(shape) for part, shape in zip(parts, SHAPES, strict=True)]

    def scores(self, strip: np.ndarray) -> np.ndarray:
        """(places, characters): the log odds of each character against none."""
        return self._forward(strip)[1][-1].reshape(-1, len(CHARACTERS))[: strip.shape[1] // PLACE]

    def trained(self, steps: Iterable[tuple[Batch, float]]) -> Self:
        """A copy that has taken one step of gradient ascent for each batch, at its rate."""
        network = type(self)(self.weights.copy())
        velocities = [np.zeros_like(layer) for layer in network.layers]
        for batch, rate in steps:
            each = zip(network.layers, velocities, network._gradients(batch), strict=True)
            for layer, velocity, gradient in each:
                velocity *= MOMENTUM
                velocity += gradient
                layer *= 1 - DECAY * rate
                layer += rate * _whitened(gradient + MOMENTUM * velocity)
        return network

    def _forward(self, strip: np.ndarray) -> tuple[list[np.ndarray], list[np.ndarray]]:
        """Each layer's patches, and its output."""
        values = np.pad(strip.T, [(MARGIN, MARGIN + -strip.shape[1] % STEP), (0, 0)])[..., None]
        patches, outputs = [], []
        for layer, (width, height, step, channels) in zip(self.layers, LAYERS, strict=True):
            windows = sliding_window_view(values, (width, height, values.shape[2]))[::step, ::step]
            patches.append(windows.reshape(-1, len(layer) - 1))
            values = (patches[-1] @ layer[:-1] + layer[-1]).reshape(*windows.shape[:2], channels)
            outputs.append(values)
            if len(outputs) < len(LAYERS):
                values *= values > 0
        return patches, outputs

    def _gradients(self, batch: Batch) -> list[np.ndarray]:
        """Backpropagation. Each strip has a whole number of places."""
        strips, teachers = zip(*batch, strict=True)
        patches, outputs = self._forward(np.hstack(strips))
        scores = outputs[-1].reshape(-1, len(CHARACTERS))
        change, start = np.zeros_like(scores), 0
        for strip, teacher in zip(strips, teachers, strict=True):
            own = slice(start, start := start + strip.shape[1] // PLACE)
            change[own] = teacher(scores[own])
        gradients = []
        for at, layer in reversed(list(enumerate(self.layers))):
            change = change.reshape(len(patches[at]), -1)
            gradients.append(np.vstack([patches[at].T @ change, change.sum(axis=0)]))
            if at:
                (width, height, step, _), (columns, rows, _) = LAYERS[at], outputs[at].shape
                spread = (change @ layer[:-1].T).reshape(columns, rows, width, height, -1)
                change = np.zeros_like(outputs[at - 1])
                for x, row in np.ndindex(width, rows):
                    change[x::step][:columns, step * row :][:, :height] += spread[:, row, x]
                change *= outputs[at - 1] > 0
        return gradients[::-1]


def _whitened(gradient: np.ndarray) -> np.ndarray:
    """With the same length along each of its principal axes, so that rare patterns are learnt."""
    variances, axes = np.linalg.eigh(gradient.T @ gradient)
    lengths = np.sqrt(variances.clip(min=0) + 1e-5 * variances[-1] + 1e-12)
    return gradient @ (axes / lengths @ axes.T)

import numpy as np
import pytest

from facerec.recognition.network import Network


def test_backpropagation_agrees_with_finite_differences():
    rng = np.random.default_rng(0)
    network = Network(Network.random(rng).weights.astype(float))
    strip = rng.normal(size=(28, 30))
    wanted = rng.normal(size=network.scores(strip).shape)
    gradients = network._gradients([(strip, lambda scores: wanted)])
    for layer, gradient in zip(network.layers, gradients, strict=True):
        before, step = network.scores(strip), 1e-8 * rng.normal(size=layer.shape)
        layer += step
        gain = np.sum(wanted * (network.scores(strip) - before))
        assert gain == pytest.approx(np.sum(gradient * step), rel=1e-3)

"""Training the network: on made-up lines at first, and then on pictures whose text is known."""

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import islice
from pathlib import Path

import numpy as np
import platformdirs
from numpy.random import Generator
from threadpoolctl import threadpool_limits

from facerec import __version__
from facerec.data.loading import load_dataset
from facerec.imaging.digits.strips import Strip, cell_ink
from facerec.progress import track
from facerec.recognition.methods.method import MethodChoice
from facerec.recognition.model import Model
from facerec.recognition.model_file import kept_model
from facerec.recognition.network import PLACE, Batch, Lesson, Network
from facerec.recognition.reading.spelling import chances, chances_given, correction

DIGITS, TRACED = (
    20_000,
    12_000,
)  # digits for the default model, and for the made-up lines
STEPS, LINES, RATE = 3600, 3, 0.015  # LINES in each step
# For a user's pictures: the characters in a step, the rounds through them all, and the limits.
OWN_CHARACTERS, ROUNDS, FEWEST_STEPS, MOST_STEPS, OWN_RATE = 50, 20, 40, 2000, 0.006
LEAST_LOG_CHANCE = -4  # of a picture's text, for each of its characters and one more

Example = tuple[Sequence[Strip], str]  # the lines of a picture, and its text with no spaces


def default_model() -> Model:
    """Trained at its first use, and read from the user's cache folder at every later one."""
    folder = os.environ.get("FACEREC_CACHE") or platformdirs.user_cache_path("facerec")
    return _default_model(Path(folder) / f"reader-{__version__}.model")


@cache
def _default_model(path: Path) -> Model:
    def trained() -> Model:
        from facerec.recognition.training.fitting import train  # which loads scikit-learn

        rng = np.random.default_rng(0)
        lines = _made_up_lessons(rng)
        description = "Learning to read, which is needed only once"
        network = _trained(
            Network.random(rng), lambda: list(islice(lines, LINES)), STEPS, RATE, description
        )
        digits = load_dataset("handwriting").subset(slice(DIGITS))
        return replace(train(MethodChoice("pcanet", 150), digits), network=network)

    return kept_model(path, trained)


def network_of(model: Model) -> Network:
    """A model that was taught no texts shares the default one's."""
    network = model.network or default_model().network
    assert network
    return network


def can_pair(network: Network, example: Example) -> bool:
    """False if the marks can hardly be read as the text, which is then likely to be wrong."""
    strips, text = example
    if not strips or not text:
        return False
    scores = network.scores(np.hstack([strip.levelled() for strip in strips]))
    return chances_given(scores, text)[1] - chances(scores)[1] > LEAST_LOG_CHANCE * (len(text) + 1)


def taught(network: Network, examples: Sequence[Example]) -> Network:
    """Each step has a made-up line too, so that what the pictures do not show is not forgotten."""
    rng = np.random.default_rng(1)
    lines, count = _made_up_lessons(rng), sum(len(text) for _, text in examples)
    at_once = max(1, round(min(OWN_CHARACTERS, count) * len(examples) / count))

    def batch() -> Batch:
        chosen = (examples[at] for at in rng.integers(len(examples), size=at_once))
        return [next(lines)] + [
            (np.hstack([_varied(strip, rng) for strip in strips]), partial(correction, text=text))
            for strips, text in chosen
        ]

    steps = int(np.clip(ROUNDS * len(examples) / at_once, FEWEST_STEPS, MOST_STEPS))
    rate = OWN_RATE * min(1, steps / 300) ** 0.5
    return _trained(network, batch, steps, rate, "Learning the handwriting")


def _trained(
    network: Network, batch: Callable[[], Batch], steps: int, rate: float, description: str
) -> Network:
    """The rate rises over the first steps, and falls to 0 at the end."""
    rates = rate * np.minimum(np.linspace(1.4, 0, steps), np.arange(1, steps + 1) / 20).clip(max=1)
    with threadpool_limits(1):  # the matrices are too small to share out
        return network.trained((batch(), each) for each in track(rates.tolist(), description))


def _made_up_lessons(rng: Generator) -> Iterator[Lesson]:
    from facerec.data.handwriting.lines import written_lines  # scikit-image is slow to import

    digits = load_dataset("mnist:train").subset(slice(TRACED))
    for line in written_lines(digits.images, digits.labels.astype(str), rng):
        ink = _varied(Strip(cell_ink(line.pixels), line.top, line.height), rng)
        middles = line.middles * ink.shape[1] / line.pixels.shape[1] / PLACE
        yield ink, partial(correction, text=line.labels, middles=middles)


def _varied(strip: Strip, rng: Generator) -> np.ndarray:
    zoom, stretch, depth = rng.lognormal(0, (0.11, 0.1, 0.12)).tolist()
    return depth * strip.levelled(zoom, rng.normal(0, 0.06), stretch)

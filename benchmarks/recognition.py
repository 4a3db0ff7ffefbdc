"""Accuracy with default settings beside OpenCV's recognisers, and the answer to strangers.

    python benchmarks/recognition.py [orl lfw lfw-many yaleb mnist strangers size]

LFW and Yale B are read through the lists in $FACEREC_DATA/splits, and lfw-many is the folder
$FACEREC_DATA/lfw_many, with every fourth photo of a person held out.
"""

import os
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Callable
from pathlib import Path
from typing import Any

import cv2
import numpy as np

from facerec import Dataset, Recognizer, load_dataset

SPLITS = Path(os.environ.get("FACEREC_DATA", "../shared/data")) / "splits"
LFW_FACE = "78,70,172,195"
METHODS = ("eigen", "fisher", "pcanet")
PEERS = ("Eigen", "Fisher", "LBPH")


def lfw(side: str) -> Dataset:
    return load_dataset(SPLITS / f"lfw-{side}.csv", crop=LFW_FACE)


def yaleb(side: str) -> Dataset:
    return load_dataset(SPLITS / f"yaleb-{side}.csv")


SIDES: dict[str, Callable[[], tuple[Dataset, Dataset]]] = {
    "orl": lambda: load_dataset("orl").split(),
    "lfw": lambda: (lfw("train"), lfw("test")),
    "lfw-many": lambda: load_dataset(SPLITS.parent / "lfw_many", crop=LFW_FACE).split(),
    "yaleb": lambda: (yaleb("gallery"), yaleb("probe")),
    "mnist": lambda: load_dataset("mnist").split(),
}


def opencv_accuracy(name: str, train: Dataset, test: Dataset) -> float:
    """The better of two sizes: the very pixels that facerec gets, and about 47×62."""
    factor = (47 * 62 / train.images[0].size) ** 0.5
    return max(_opencv_accuracy(name, train, test, scale) for scale in (1, factor))


def _opencv_accuracy(name: str, train: Dataset, test: Dataset, scale: float) -> float:
    def scaled(dataset: Dataset) -> list[np.ndarray]:
        return [cv2.resize(x, None, None, scale, scale, cv2.INTER_AREA) for x in dataset.images]

    labels, codes = np.unique(train.labels, return_inverse=True)
    faces: Any = vars(cv2)["face"]
    peer = getattr(faces, f"{name}FaceRecognizer_create")()
    peer.train(scaled(train), codes.astype(np.int32))
    answers = np.array([peer.predict(image)[0] for image in scaled(test)])
    return float(np.mean((answers >= 0) & (labels[answers] == test.labels)))


def accuracies(names: list[str]) -> None:
    columns = ["Data", *METHODS, *(f"OpenCV {peer}" for peer in PEERS), "pcanet trains in"]
    print(f"| {' | '.join(columns)} |\n{'|---' * len(columns)}|")
    for name in names:
        train, test = SIDES[name]()
        cells = [f"{name}, {len(train):,} / {len(test):,}"]
        for method in METHODS:
            start = time.process_time()
            model = Recognizer(method).fit(train)
            seconds = time.process_time() - start
            cells.append(f"{model.score(test):.2%}")
        peers = {"mnist": (), "lfw-many": ("LBPH",)}.get(name, PEERS)  # the others are too slow
        cells += [f"{opencv_accuracy(p, train, test):.2%}" if p in peers else "" for p in PEERS]
        print(f"| {' | '.join(cells)} | {seconds:.0f} s |", flush=True)


def strangers() -> None:
    train, test, unknown = lfw("train"), lfw("test"), lfw("strangers")
    print("\n| Method | Rate asked | Strangers named | Known people named rightly |")
    print("|---" * 4 + "|")
    for method in METHODS:
        model = Recognizer(method).fit(train)
        for rate in (0.05, 0.1):
            named = np.mean([bool(label) for label in model.predict(unknown, false_accept=rate)])
            right = np.mean(model.predict(test, false_accept=rate) == test.labels)
            print(f"| {method} | {rate:.0%} | {named:.1%} | {right:.1%} |", flush=True)

    # Neighbours in the list of strangers are two people; a person's two halves are one.
    others = unknown.images
    passed = [model.verify(a, b).same for a, b in zip(others[::2], others[1::2], strict=False)]
    halves = [np.array_split(test.images[test.labels == label], 2) for label in model.classes_]
    pairs = [pair for half in halves for pair in zip(*half, strict=False)]
    matched = [model.verify(a, b).same for a, b in pairs]
    print(
        f"\nverify with {model.method} at 5%: {np.mean(passed):.1%} of {len(passed)} pairs of "
        f"strangers pass, and {np.mean(matched):.1%} of {len(pairs)} pairs of one known person."
    )


def size(count: int = 3000, people: int = 60) -> None:
    """Memory and model size depend on the counts alone, so shifted ORL photos serve."""
    rng, faces = np.random.default_rng(0), load_dataset("orl").images
    images = [
        np.roll(faces[at % len(faces)], rng.integers(-6, 7, 2), (0, 1)) for at in range(count)
    ]
    tracemalloc.start()
    start = time.perf_counter()
    model = Recognizer("pcanet").fit(images, np.arange(count) * people // count)
    seconds, peak = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    with tempfile.TemporaryDirectory() as folder:
        model.save(path := Path(folder, "large.model"))
        print(
            f"\npcanet on {count:,} photos of {people} people: {seconds:.0f} s, "
            f"{peak / 1e9:.1f} GB at most, and a model of {path.stat().st_size / 1e6:.0f} MB."
        )


def main(jobs: list[str]) -> None:
    others: dict[str, Callable[[], None]] = {"strangers": strangers, "size": size}
    every = [*SIDES, *others]
    if set(jobs) - set(every):
        sys.exit(__doc__)
    if names := [job for job in jobs or every if job in SIDES]:
        accuracies(names)
    for job in jobs or every:
        if job in others:
            others[job]()


if __name__ == "__main__":
    main(sys.argv[1:])

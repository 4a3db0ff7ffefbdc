"""facerec's speed beside scikit-learn, faiss and OpenCV. It fails if their answers disagree."""

import argparse
import sys
import tempfile
import timeit
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field
from functools import cache, partial
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np
import speed_contenders as contenders
from PIL import Image
from speed_contenders import COMPONENTS, SWEEP_STEP, SWEPT
from speed_measuring import (
    FACEREC,
    Runs,
    command,
    in_megabytes,
    in_seconds,
    in_turn,
    machine,
    show,
    table,
)
from threadpoolctl import threadpool_info

from facerec import PCA, load_dataset

US = "facerec"
HEADER = ("Job", "Program", "Time", "CPU time", "Memory", "Error", "Ratio")
PACKAGES = ("numpy", "scipy", "scikit-learn", "faiss-cpu", "opencv-contrib-python-headless")


@dataclass
class Race:
    title: str
    runs: dict[str, Runs]  # ours is first
    errors: dict[str, float] = field(default_factory=dict)
    allowed: tuple[float, float] = (0, 0)  # our error, and a peer's
    operations: float = 0  # of the matrix product that would do the job by brute force
    remark: str = ""

    def rows(self) -> Iterator[list[str]]:
        ours = next(iter(self.runs.values()))
        for name, runs in self.runs.items():
            yield [
                self.title if runs is ours else "",
                name,
                in_seconds(runs.seconds),
                in_seconds(runs.cpu_seconds),
                in_megabytes(runs.peak),
                f"{self.errors[name]:.1g}" if self.errors else "",
                "" if runs is ours else f"{runs.seconds / ours.seconds:.1f}×",
            ]

    def disagreements(self) -> Iterator[str]:
        for name, error in self.errors.items():
            if not error <= self.allowed[name != US]:
                yield f"{self.title}: the error of {name} is {error:g}"


def fit(title: str, X: np.ndarray, peers: dict[str, Any]) -> Race:
    programs = {
        US: contenders.our_variances,
        "scikit-learn": contenders.sklearn_variances,
        "scikit-learn, float32": contenders.sklearn_float32_variances,
    }
    runs = in_turn(programs | peers, (X,), 7)
    exact = np.linalg.svdvals(X - X.mean(axis=0))[:COMPONENTS] ** 2 / (len(X) - 1)
    errors = {name: np.abs(run.answer / exact - 1).max() for name, run in runs.items()}
    # For wide data, scikit-learn's default solver is a randomised one.
    return Race(title, runs, errors, (1e-10, 0.05), X.size * min(X.shape))


def fit_mnist() -> Race:
    X, peers = load_dataset("mnist:train").matrix, {"faiss": contenders.faiss_variances}
    return fit(f"Fit MNIST, ℓ={COMPONENTS}", X, peers)


def fit_orl() -> Race:
    X, peers = load_dataset("orl").matrix, {"OpenCV": contenders.opencv_variances}
    return fit(f"Fit ORL, ℓ={COMPONENTS}", X, peers)


def search(title: str, given: tuple, peers: dict[str, Any], repeats: int) -> Race:
    programs = {US: contenders.our_neighbors, "faiss": contenders.faiss_neighbors}
    runs = in_turn(programs | peers, given, repeats)
    gallery, queries = given
    squares = {
        name: np.square(gallery[run.answer].astype(float) - queries).sum(axis=1)
        for name, run in runs.items()
    }
    least = np.min(list(squares.values()), axis=0)
    errors = {name: np.mean(found > least) for name, found in squares.items()}
    return Race(title, runs, errors, (0, 1e-3), 2 * gallery.size * len(queries))


def neighbors() -> Race:
    gallery, _, queries, _ = mnist_scores(COMPONENTS)
    peers = {
        "scikit-learn": contenders.sklearn_neighbors,
        "scikit-learn, float32": contenders.sklearn_float32_neighbors,
    }
    return search(f"Neighbours, ℓ={COMPONENTS}", (gallery, queries), peers, 5)


def pixels() -> Race:
    given = tuple(side.matrix for side in load_dataset("mnist").split())
    return search("Neighbours, 784 pixels", given, {}, 3)


def sweep() -> Race:
    programs = {US: contenders.our_accuracies, "faiss": contenders.faiss_accuracies}
    runs = in_turn(programs, mnist_scores(SWEPT), 3)
    theirs = runs["faiss"]
    theirs.times = [(elapsed * SWEEP_STEP, cpu * SWEEP_STEP) for elapsed, cpu in theirs.times]
    errors = {name: np.abs(run.answer - runs[US].answer).max() for name, run in runs.items()}
    return Race(f"Accuracy for ℓ=1..{SWEPT}", runs, errors, (0, 1e-3))


def mnist_scores(count: int) -> tuple[np.ndarray, ...]:
    train, test = load_dataset("mnist").split()
    pca = PCA(count).fit(train.matrix)
    return pca.transform(train.matrix), train.labels, pca.transform(test.matrix), test.labels


def predict() -> Race:
    orl = load_dataset("orl")
    with tempfile.TemporaryDirectory() as folder:
        photo, model, yaml = (Path(folder, name) for name in ("a.png", "a.model", "a.yml"))
        Image.fromarray(orl.images[-1]).save(photo)
        command(*FACEREC, "train", "orl", "-l", str(COMPONENTS), "-o", model)
        contenders.opencv_eigenfaces(orl.matrix).write(str(yaml))
        race = beside_an_import("`facerec predict`, one photo", ("predict", model, photo))
        ours, theirs = (file.stat().st_size / 1e6 for file in (model, yaml))
    if orl.labels[-1] not in race.runs[US].answer.split():
        raise SystemExit(f"a photo of {orl.labels[-1]} gave: {race.runs[US].answer}")
    race.remark = (
        f"The model of all ORL at ℓ={COMPONENTS} takes {ours:.1f} MB, "
        f"and OpenCV's YAML {theirs:.1f} MB."
    )
    return race


def beside_an_import(title: str, words: tuple) -> Race:
    peer = "`import sklearn.decomposition`"
    programs = {US: (*FACEREC, *words), peer: (sys.executable, "-c", peer.strip("`"))}
    runs = {name: Runs() for name in programs}
    for _ in range(9):
        for name, program in programs.items():
            run = command(*program)
            runs[name] = Runs(run.answer, run.peak, runs[name].times + run.times)
    return Race(title, runs)


JOBS: dict[str, Callable[[], Race]] = {
    "fit-mnist": fit_mnist,
    "fit-orl": fit_orl,
    "neighbors": neighbors,
    "pixels": pixels,
    "sweep": sweep,
    "predict": predict,
    "help": partial(beside_an_import, "`facerec --help`", ("--help",)),
}


@cache
def multiply_rate() -> float:
    """Floating-point operations a second, in numpy's float32 matrix product."""
    A, B = np.ones((2, 3000, 3000), np.float32)
    return 2 * len(A) ** 3 / min(timeit.repeat(lambda: A @ B, number=1, repeat=5))


def surroundings(races: list[Race]) -> Iterator[str]:
    yield from (race.remark for race in races if race.remark)
    shares = [
        f"{race.operations / race.runs[US].seconds / multiply_rate():.0%} ({race.title})"
        for race in races
        if race.operations
    ]
    if shares:
        yield (
            f"numpy multiplies float32 matrices at {multiply_rate() / 1e9:.0f} billion operations "
            "a second here. Dividing the operations that the plain method needs by facerec's time "
            f"gives these shares of that rate: {', '.join(shares)}."
        )
    blas = sorted(
        f"{Path(pool['filepath']).parent.name.split('_')[0].removesuffix('.libs')}: "
        f"{pool['internal_api']} {pool['version']}, {pool.get('architecture')} kernels, "
        f"{pool['num_threads']} threads"
        for pool in threadpool_info()
        if pool["user_api"] == "blas"
    )
    yield f"{machine()}; {', '.join(f'{name} {version(name)}' for name in PACKAGES)}."
    yield (
        "Each program multiplies matrices with a library of its own, and facerec and scikit-learn "
        f"use numpy's and scipy's. They are, for {'; for '.join(blas)}."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"{', '.join(JOBS)}; default: all")
    parser.add_argument("--write", action="store_true", help="update docs/results.md")
    options = parser.parse_args()
    if set(options.jobs) - set(JOBS):
        parser.error(f"choose jobs from {', '.join(JOBS)}")
    if options.write and options.jobs:
        parser.error("--write takes all the jobs")
    races = []
    for name in options.jobs or JOBS:
        print(f"{name}...", file=sys.stderr)
        races.append(JOBS[name]())
    rows = [row for race in races for row in race.rows()]
    disagreements = [line for race in races for line in race.disagreements()]
    text = "\n\n".join([table(HEADER, rows), *surroundings(races)])
    show("speed", text, write=options.write and not disagreements)
    sys.exit("\n".join(disagreements) or None)


if __name__ == "__main__":
    main()

"""facerec on large inputs: millions of digits, the randomised solver, and each command tenfold.

It needs about 2.5 GB of temporary files, and 4 GB of memory for the exact solver to compare with.
"""

import argparse
import json
import shutil
import sys
import tempfile
import time
import tracemalloc
import warnings
from collections.abc import Callable, Iterator
from pathlib import Path

import numpy as np
from scale_inputs import matrix, write_digits, write_faces, write_table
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

from facerec import PCA, Dataset
from facerec.recognition.training.design_matrix import DesignMatrix, pixels

COMPONENTS = 50
# Capitals name the inputs and outputs of one size.
COMMANDS = (
    "train FACES -o FACES.model",
    "train FACES -o OUT --method fisher",
    "train FACES -o OUT --method pcanet",
    "predict FACES.model FACES",
    "evaluate FACES.model FACES --report OUT",
    "info FACES.model --report OUT",
    "verify FACES.model PHOTO PHOTO",
    "enroll FACES.model PHOTO --label new",
    "forget FACES.model new",
    "sweep FACES",
    "compare FACES",
    "denoise FACES --learn-from FACES -o OUT",
    "train DIGITS -o DIGITS.model",
    "evaluate DIGITS.model mnist:test",
    "predict mnist.model TEST_DIGITS",
    "sweep DIGITS --test mnist:test",
    "embed DIGITS --report OUT",
    "pca TABLE --report OUT",
)


def _fit(X: np.ndarray) -> None:
    PCA(COMPONENTS).fit(X)


def _fit_a_tenth(X: np.ndarray) -> None:
    _fit(X[: len(X) // 10])


def fit(folder: Path) -> str:
    X = matrix("mnist:train", 600_000)
    small, large = in_turn({"small": _fit_a_tenth, "large": _fit}, (X,), 3).values()
    tracemalloc.start()
    _fit(X)
    allocated = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    growth = large.seconds / small.seconds
    return (
        f"`PCA({COMPONENTS}).fit` takes {in_seconds(large.seconds)} on {len(X):,} digits, "
        f"{growth:.1f} times its time on a tenth of them, "
        f"and allocates {in_megabytes(allocated)}."
    )


def train(folder: Path) -> str:
    count, model = 2_000_000, folder / "digits.model"
    digits = write_digits(folder, "mnist:train", count)
    run = command(*FACEREC, "train", digits, "-l", str(COMPONENTS), "-o", model)
    test = command(*FACEREC, "evaluate", model, "mnist:test", "--json")
    return (
        f"`facerec train -l {COMPONENTS}` on an IDX file of {count:,} digits "
        f"({in_megabytes(digits.stat().st_size)}) takes {in_seconds(run.seconds)} and "
        f"{in_megabytes(run.peak)}. The model takes "
        f"{in_megabytes(model.stat().st_size)}. `evaluate` on MNIST's test digits takes "
        f"{in_seconds(test.seconds)} and {in_megabytes(test.peak)}, and finds "
        f"{1 - json.loads(test.answer)['accuracy']:.2%} wrong."
    )


def randomized(folder: Path) -> str:
    X = matrix("orl", 20_000)
    dataset = Dataset.from_arrays(X.reshape(-1, 112, 92), np.zeros(len(X)))

    def timed(solver: str) -> tuple[PCA, str]:
        design = DesignMatrix(dataset, pixels, solver)
        tracemalloc.start()
        start = time.perf_counter()
        pca = design.fit(COMPONENTS)
        seconds, allocated = time.perf_counter() - start, tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return pca, f"{in_seconds(seconds)} and allocates {in_megabytes(allocated)}"

    with warnings.catch_warnings(record=True) as said:
        quick, quick_cost = timed("randomized")
    exact, exact_cost = timed("exact")
    error = np.abs(quick.explained_variance_ / exact.explained_variance_ - 1).max()
    cosines = np.linalg.svdvals(quick.components_ @ exact.components_.T)
    return (
        f"On {X.shape[0]:,} × {X.shape[1]:,} pixels with ℓ={COMPONENTS}, the randomised solver "
        f"takes {quick_cost}; the exact one takes {exact_cost}. The warning gave a bound of "
        f"{str(said[-1].message).split()[-1]}. The largest relative error of a variance is "
        f"{error:.1e}, and the two subspaces differ by {np.degrees(np.arccos(cosines.min())):.1g}°."
    )


def _each_command(folder: Path, times: int) -> Iterator[Runs]:
    folder.mkdir()
    faces, out = write_faces(folder / "faces", 400 * times), folder / "out"
    paths = {
        "FACES": faces,
        "PHOTO": min(faces.glob("*/*")),
        "DIGITS": write_digits(folder, "mnist:train", 60_000 * times),
        "TEST_DIGITS": write_digits(folder, "mnist:test", 10_000 * times),
        "TABLE": write_table(folder / "table.csv", 10_000 * times),
        **{name: folder / name for name in ("FACES.model", "DIGITS.model", "mnist.model")},
    }
    command(*FACEREC, "train", "mnist:train", "-o", paths["mnist.model"])
    paths["OUT"] = out / "result"
    for line in COMMANDS:
        out.mkdir()
        run = command(*FACEREC, *(paths.get(word, word) for word in line.split()))
        shutil.rmtree(out)
        costs = f"{in_seconds(run.cpu_seconds)} of CPU time, {in_megabytes(run.peak)}"
        print(f"{times}× {line}: {costs}", file=sys.stderr)
        yield run


def tenfold(folder: Path) -> str:
    usual, large = (_each_command(folder / str(times), times) for times in (1, 10))
    rows = [
        [
            f"`{line}`",
            f"{in_seconds(one.seconds)} → {in_seconds(ten.seconds)}",
            f"{ten.cpu_seconds / one.cpu_seconds:.1f}×",
            f"{in_megabytes(one.peak)} → {in_megabytes(ten.peak)}",
        ]
        for line, one, ten in zip(COMMANDS, usual, large, strict=True)
    ]
    return table(("Command", "Time", "Growth of CPU time", "Memory"), rows)


JOBS: dict[str, Callable[[Path], str]] = {
    job.__name__: job for job in (fit, train, randomized, tenfold)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"{', '.join(JOBS)}; default: all")
    parser.add_argument("--write", action="store_true", help="update docs/results.md")
    options = parser.parse_args()
    if set(options.jobs) - set(JOBS):
        parser.error(f"choose jobs from {', '.join(JOBS)}")
    print(machine(), end="\n\n")
    for name in options.jobs or JOBS:
        with tempfile.TemporaryDirectory() as folder:
            show(name, JOBS[name](Path(folder)), write=options.write and name != "tenfold")


if __name__ == "__main__":
    main()

"""Whole jobs, from the command line, beside an earlier commit of facerec.

It needs git. All jobs take about half an hour.
"""

import argparse
import io
import os
import subprocess
import sys
import tarfile
import tempfile
from collections.abc import Callable, Iterator
from contextlib import chdir
from pathlib import Path

import pandas as pd
from scale_inputs import write_faces, write_table
from speed_measuring import (
    FACEREC,
    Runs,
    command,
    in_megabytes,
    in_seconds,
    in_turn,
    machine,
    table,
)

from facerec.data.tables import read_table

CHECKOUT = Path(__file__).resolve().parents[1]
# FACES_N is a folder of N photos.
JOBS = {
    "sheet": "sheet",
    "quick-sheet": "sheet --quick",
    "pcanet-faces": "train FACES_3000 --method pcanet -o MODEL",
    "pcanet-digits": "train mnist:train --method pcanet -o MODEL",
    "eigen": "train FACES_4000 -o MODEL",
    "fisher-small": "train FACES_400 --method fisher -o MODEL",
    "predict": "predict MODEL FACES_400",
    "info": "info MODEL --report report",
    "fisher": "train FACES_4000 --method fisher -o MODEL",
    "compare": "compare FACES_400",
    "sweep": "sweep mnist",
    "table": "pca TABLE",
}


class Version:
    """A checkout of facerec, and a folder of its own for what it writes."""

    def __init__(self, code: Path, folder: Path) -> None:
        self.folder, self.model = folder, folder / "job.model"
        self.environment = os.environ | {"PYTHONPATH": str(code), "XDG_CACHE_HOME": str(folder)}
        folder.mkdir()
        self.run("sheet", "projection-2d")  # compiles the modules, and fills the font cache

    def run(self, *words: str | Path) -> Runs:
        with chdir(self.folder):
            return command(*FACEREC, *words, environment=self.environment)


def checkout_of(commit: str, folder: Path) -> Path:
    archive = subprocess.run(["git", "archive", commit], cwd=CHECKOUT, capture_output=True)
    if archive.returncode:
        raise SystemExit(archive.stderr.decode())
    with tarfile.open(fileobj=io.BytesIO(archive.stdout)) as files:
        files.extractall(folder, filter="data")
    return folder


def arguments(line: str, version: Version, inputs: Path) -> Iterator[str | Path]:
    for word in line.split():
        path = inputs / word
        if word.startswith("FACES_"):
            yield path if path.exists() else write_faces(path, int(word.removeprefix("FACES_")))
        elif word == "TABLE":
            yield path if path.exists() else write_table(path, 100_000)
        else:
            yield version.model if word == "MODEL" else word


def measured(line: str, earlier: Version, today: Version, inputs: Path) -> list[str]:
    versions = earlier, today
    old, new = (each.run(*arguments(line, each, inputs)) for each in versions)
    sizes = [each.model.stat().st_size for each in versions if line.startswith("train")]
    return [
        f"`{line.removesuffix(' -o MODEL')}`",
        f"{in_seconds(old.seconds)} → {in_seconds(new.seconds)}",
        f"{old.seconds / new.seconds:.1f}×",
        " → ".join(in_megabytes(run.peak) for run in (old, new) if run.peak),
        " → ".join(map(in_megabytes, sizes)),
    ]


def _by_facerec(path: Path) -> None:
    read_table(path)


def _by_pandas(path: Path) -> None:
    pd.read_csv(path)


def reading(inputs: Path) -> str:
    readers: dict[str, Callable[[Path], None]] = {"facerec": _by_facerec, "pandas": _by_pandas}
    ours, theirs = in_turn(readers, (write_table(inputs / "clean.csv", 100_000),), 7).values()
    return (
        f"Reading and checking TABLE takes {in_seconds(ours.seconds)}, which is "
        f"{ours.seconds / theirs.seconds:.1f} times the time of `pandas.read_csv`."
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("commit", help="the earlier commit")
    parser.add_argument("jobs", nargs="*", metavar="JOB", help=f"{', '.join(JOBS)}; default: all")
    options = parser.parse_args()
    if set(options.jobs) - set(JOBS):
        parser.error(f"choose jobs from {', '.join(JOBS)}")
    with tempfile.TemporaryDirectory() as name:
        folder, rows = Path(name), []
        earlier = Version(checkout_of(options.commit, folder / "code"), folder / "earlier")
        today = Version(CHECKOUT, folder / "today")
        for job in options.jobs or JOBS:
            rows.append(measured(JOBS[job], earlier, today, folder))
            print(*rows[-1], sep="   ", file=sys.stderr)
        results = table(("Job", "Time", "Ratio", "Memory", "Model file"), rows)
        print(results, reading(folder), machine(), sep="\n\n")


if __name__ == "__main__":
    main()

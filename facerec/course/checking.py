"""Running students' solutions, each in a process of its own, and marking what they return."""

import json
import os
import pickle
import re
import subprocess
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np

from facerec.course import probe
from facerec.course.task import Arguments
from facerec.course.tasks import TASKS
from facerec.errors import FacerecError
from facerec.files import FileKind
from facerec.parallel import in_order
from facerec.progress import track
from facerec.report.records import as_csv
from facerec.translation import tr

MEMORY_BYTES = 2 * 2**30
START_SECONDS = 120  # for Python and matplotlib, which may have to list the fonts first
SUFFIXES = (".py", ".ipynb")
ENVIRONMENT = {"MPLBACKEND": "agg", "OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}
FRAME = re.compile(r'File "(.*)", line (\d+)')

Outcome = dict[str, Any]  # as probe.py writes it


@dataclass(frozen=True)
class TaskMark:
    name: str
    passed: bool
    hint: str


@dataclass(frozen=True)
class MarkedSolution:
    file: Path
    tasks: list[TaskMark]

    @property
    def passed(self) -> int:
        return sum(mark.passed for mark in self.tasks)


def solutions_in(path: Path) -> list[Path]:
    """The file itself, or a folder's solutions at any depth. Hidden copies are left out."""
    if not path.exists():
        raise FacerecError(f"{path}: there is no such file or folder")
    files = [
        file
        for file in (sorted(path.rglob("*")) if path.is_dir() else [path])
        if file.suffix.lower() in SUFFIXES
        and file.is_file()
        and not any(part.startswith(".") for part in file.relative_to(path).parts)
    ]
    if not files:
        raise FacerecError(f"{path}: give a .py file, a .ipynb notebook, or a folder with some")
    return files


def check(files: Sequence[Path], seed: int, seconds: float) -> Iterator[MarkedSolution]:
    """Every file is tried on the same inputs. `seconds` is the limit for each task."""
    trials = {
        task.name: task.trials(np.random.default_rng([seed, at])) for at, task in enumerate(TASKS)
    }
    runs = in_order(lambda file: _outcomes(file.resolve(), trials, seconds), files)
    for file, outcomes in zip(files, track(runs, "Checking", len(files)), strict=True):
        marks = []
        for task in TASKS:
            outcome = outcomes[task.name]
            if "answers" in outcome:
                with np.errstate(all="ignore"):  # wrong answers can be of any size
                    hint = task.hint(trials[task.name], outcome["answers"])
            else:
                hint = _explained(outcome, seconds)
            marks.append(TaskMark(task.name, not hint, hint))
        yield MarkedSolution(file, marks)


def _is_marks_table(path: Path) -> bool:
    with path.open("rb") as stream:
        names = set(stream.readline(10_000).decode(errors="replace").strip().split(","))
    return {"file", "total", TASKS[0].name} <= names


MARKS_TABLE = FileKind("a table of marks", _is_marks_table)


def marks_table(solutions: Sequence[MarkedSolution]) -> bytes:
    """CSV with a row for each file, and 1 or 0 for each task."""
    columns: dict[str, list[Any]] = {"file": [str(solution.file) for solution in solutions]}
    for at, task in enumerate(TASKS):
        columns[task.name] = [int(solution.tasks[at].passed) for solution in solutions]
    return as_csv(columns | {"total": [solution.passed for solution in solutions]})


def _outcomes(
    file: Path, trials: Mapping[str, list[Arguments]], seconds: float
) -> dict[str, Outcome]:
    """If a task ends the process, a new one goes on with the next task."""
    done: dict[str, Outcome] = {}
    while left := {name: calls for name, calls in trials.items() if name not in done}:
        loading, *of_tasks = _run_probe(file, left, seconds)
        if "error" in loading:
            return done | dict.fromkeys(left, loading)
        done |= zip(left, of_tasks, strict=False)
    return done


def _run_probe(file: Path, trials: Mapping[str, list[Arguments]], seconds: float) -> list[Outcome]:
    """The outcomes that the process wrote, and then the way in which it ended."""
    # Each call is pickled apart, so that it gets its own copy of an array that it may change.
    calls = {name: list(map(pickle.dumps, arguments)) for name, arguments in trials.items()}
    with TemporaryDirectory(ignore_cleanup_errors=True) as name:
        job, outcomes, stack = (Path(name, part) for part in ("job", "outcomes", "stack"))
        job.write_bytes(pickle.dumps((file, calls, seconds, MEMORY_BYTES)))
        with suppress(subprocess.TimeoutExpired):
            subprocess.run(
                [sys.executable, "-B", "-P", probe.__file__, name],
                cwd=file.parent,
                env=os.environ | ENVIRONMENT,
                stdin=subprocess.DEVNULL,
                stdout=subprocess.DEVNULL,
                stderr=subprocess.DEVNULL,
                timeout=START_SECONDS + seconds * (len(calls) + 1),
            )
        if not outcomes.exists():
            raise FacerecError(f"{file}: Python could not be started to check it")
        *lines, _unfinished = outcomes.read_text().split("\n")
        ending = stack.read_text()
    kind = "timeout" if ending.startswith("Timeout") else "crash"
    return [*map(json.loads, lines), {"error": kind, "stack": FRAME.findall(ending)}]


def _explained(outcome: Outcome, seconds: float) -> str:
    match outcome["error"]:
        case "NotImplementedError":
            return tr("This task is not done yet.")
        case "missing":
            return tr("There is no function of this name.")
        case "JSONDecodeError" if all(source != probe.SCRIPT for source, _ in outcome["stack"]):
            return tr("The file is not a notebook, or it is damaged.")
        case "timeout":
            reason = tr(
                "It was stopped after {seconds:g} s. Does a loop never end?", seconds=seconds
            )
        case "crash":
            reason = tr("Python crashed, or was made to exit.")
        case "MemoryError":
            reason = tr("It needs more than {size:g} GB of memory.", size=MEMORY_BYTES / 2**30)
        case "WaitsForUser":
            reason = tr(
                '{call} waits for a person. Move it under if __name__ == "__main__", or remove it.',
                call=outcome["text"],
            )
        case kind:
            reason = f"{kind}: {outcome['text']}".removesuffix(": ")
    for source, line in outcome["stack"]:
        if source == probe.SCRIPT:
            return tr("Line {line}: {reason}", line=line, reason=reason)
        if source.startswith(probe.CELL):
            cell = source.removeprefix(probe.CELL)
            return tr("Cell {cell}, line {line}: {reason}", cell=cell, line=line, reason=reason)
    return reason

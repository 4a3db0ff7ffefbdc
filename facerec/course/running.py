"""Running a solution in a process and a temporary folder of its own, and reading what it gave."""

import json
import os
import pickle
import re
import shutil
import signal
import subprocess
import sys
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from tempfile import TemporaryFile, mkdtemp
from typing import IO

from facerec.course import probe
from facerec.course.confinement import READY_MADE, Confinement, environment
from facerec.course.probe import Outcome
from facerec.course.submissions import Solution
from facerec.course.task import Arguments
from facerec.errors import FacerecError
from facerec.translation import tr

MEMORY_BYTES = 2 * 2**30
FILE_BYTES = 64 * 2**20  # of each file that a solution writes
OUTPUT_BYTES = 8 * 2**20  # of all its answers; the right ones are far smaller
START_SECONDS = 60
FRAME = re.compile(r'File "(.*)", line (\d+)')
CRASH: Outcome = {"error": "crash", "text": "", "stack": []}

Trials = Mapping[str, list[Arguments]]  # by the name of the task


@dataclass(frozen=True)
class Runner:
    seconds: float  # for each task
    confinement: Confinement | None

    def outcomes(
        self, solution: Solution, trials: Trials, stand_ins: str = ""
    ) -> dict[str, Outcome]:
        """`stand_ins` is code whose functions replace the student's functions of the same names.

        If a task ends the process, a new one goes on with the next task.
        """
        if solution.cells is None:
            return dict.fromkeys(trials, CRASH | {"error": "damaged"})
        done: dict[str, Outcome] = {}
        while left := {name: calls for name, calls in trials.items() if name not in done}:
            done |= zip(left, self._run(solution, left, stand_ins), strict=False)
        return done

    def _run(self, solution: Solution, trials: Trials, stand_ins: str) -> list[Outcome]:
        """The outcomes that the process printed, and then the way in which it ended."""
        with _scratch() as scratch, TemporaryFile() as output, TemporaryFile() as errors:
            home = scratch / "home"
            folder = solution.copy_to(home / "work")
            command = [sys.executable, "-BPs", shutil.copy(probe.__file__, home)]
            if self.confinement:
                command = [*self.confinement.prefix(home, scratch / "rules"), *command]
            job = {
                "cells": solution.cells,
                # Pickled apart, so that each call gets its own copy of an array to change.
                "calls": {name: list(map(pickle.dumps, calls)) for name, calls in trials.items()},
                "stand_ins": stand_ins,
                "ready_made": READY_MADE,
                "folder": str(folder),
                "seconds": self.seconds,
                "memory_bytes": MEMORY_BYTES,
                "file_bytes": FILE_BYTES,
            }
            process = subprocess.Popen(
                command,
                cwd=home,  # not yet among the student's files, since it is not yet confined
                env=environment(home),
                stdin=subprocess.PIPE,
                stdout=output,
                stderr=errors,
                start_new_session=True,
            )
            _finish(process, pickle.dumps(job), START_SECONDS + self.seconds * len(trials))
            lines, ending = _text_of(output).split("\n")[:-1], _text_of(errors)
        if not lines and (ending or process.returncode > 0):
            reason = ending.strip().rpartition("\n")[2] or "it gave no reason"
            raise FacerecError(f"Python could not be started to check the solutions: {reason}")
        kind = "timeout" if ending.startswith("Timeout") else "crash"
        return [*map(_outcome, lines[1:]), CRASH | {"error": kind, "stack": FRAME.findall(ending)}]

    def explained(self, outcome: Outcome) -> str:
        """The hint for an outcome that has no answers."""
        text = " ".join(outcome["text"].split())[:300]
        match outcome["error"]:
            case "NotImplementedError":
                return tr("This task is not done yet.")
            case "missing":
                return tr("There is no function of this name.")
            case "damaged":
                return tr("The file is damaged or too large, or it is not a notebook.")
            case "timeout":
                reason = tr(
                    "It was stopped after {seconds:g} s. Does a loop never end?",
                    seconds=self.seconds,
                )
            case "crash":
                reason = tr("Python crashed, or was made to exit.")
            case "MemoryError":
                reason = tr("It needs more than {size:g} GB of memory.", size=MEMORY_BYTES / 2**30)
            case "WaitsForUser":
                reason = tr(
                    '{call} waits for a person. Move it under if __name__ == "__main__", or remove '
                    "it.",
                    call=text,
                )
            case "ReadyMade":
                reason = tr(
                    "It calls {name}, which does the task for you. Write it yourself, with numpy.",
                    name=text,
                )
            case kind:
                reason = f"{kind[:80]}: {text}".removesuffix(": ")
        for source, line in outcome["stack"]:
            if source == probe.SCRIPT:
                return tr("Line {line}: {reason}", line=line, reason=reason)
            if source.startswith(probe.CELL):
                cell = source.removeprefix(probe.CELL)
                return tr("Cell {cell}, line {line}: {reason}", cell=cell, line=line, reason=reason)
        return reason


@contextmanager
def _scratch() -> Iterator[Path]:
    folder = Path(mkdtemp(prefix="facerec-")).resolve()
    try:
        yield folder
    finally:
        with suppress(RecursionError):  # folders that a solution nested without end
            shutil.rmtree(folder, ignore_errors=True)


def _finish(process: subprocess.Popen[bytes], job: bytes, seconds: float) -> None:
    """Give the process its job, wait for it, and end every process that it has started."""
    assert process.stdin
    try:
        with suppress(OSError, subprocess.TimeoutExpired):
            process.stdin.write(job)
            process.stdin.flush()
            process.wait(seconds)
    finally:
        with suppress(OSError):
            if sys.platform != "win32":
                os.killpg(process.pid, signal.SIGKILL)
        process.kill()
        process.wait()
        with suppress(OSError):
            process.stdin.close()


def _text_of(file: IO[bytes]) -> str:
    file.seek(0)
    return file.read(OUTPUT_BYTES).decode(errors="replace")


def _outcome(line: str) -> Outcome:
    """The solution shares the probe's process, so nothing that it prints is taken on trust."""
    with suppress(ValueError, TypeError, RecursionError):
        match json.loads(line):
            case {"answers": list(answers)}:
                return {"answers": answers}
            case {"error": str(kind), "text": str(text), "stack": list(stack)}:
                frames = [(str(source)[:80], str(number)[:9]) for source, number in stack]
                return {"error": kind, "text": text, "stack": frames}
    return CRASH

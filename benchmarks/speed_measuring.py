"""Clocks, memory gauges and tables for speed.py, scale.py and jobs.py."""

import itertools
import multiprocessing
import os
import platform
import re
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from pathlib import Path
from statistics import median
from typing import Any

import psutil

PAGE = Path(__file__).resolve().parents[1] / "docs" / "results.md"
REST_SECONDS = 0.2  # a BLAS's threads spin for a while after a call, and would slow the next
LOOKS_PER_SEARCH = 300  # searching for child processes is slow, and takes a core from the job
FACEREC = (sys.executable, "-m", "facerec")


@dataclass
class Runs:
    answer: Any = None
    peak: int = 0  # bytes of resident memory
    times: list[tuple[float, float]] = field(default_factory=list)  # elapsed, and on the CPU

    @property
    def seconds(self) -> float:
        return median(elapsed for elapsed, _ in self.times)

    @property
    def cpu_seconds(self) -> float:
        return median(cpu for _, cpu in self.times)


def in_turn(contenders: dict[str, Callable[..., Any]], given: tuple, runs: int) -> dict[str, Runs]:
    """Time each on the same input, each in a process of its own.

    The first run is untimed. It gives the answer, and the memory needed beyond the input's.
    """
    found = {name: Runs() for name in contenders}
    with ExitStack() as stack:
        spawn, homes = multiprocessing.get_context("spawn"), {}
        for name, work in contenders.items():
            homes[name] = stack.enter_context(ProcessPoolExecutor(1, spawn, _hold, given))
            process = psutil.Process(homes[name].submit(os.getpid).result())
            before, first = process.memory_info().rss, homes[name].submit(_timed, work)
            found[name].peak = max(0, _peak(process, first.done) - before)
            found[name].answer = first.result()[0]
        for _ in range(runs):
            for name, work in contenders.items():
                time.sleep(REST_SECONDS)
                found[name].times.append(homes[name].submit(_timed, work).result()[1])
    return found


_held: list[Any] = []


def _hold(*given: Any) -> None:
    _held.extend(given)


def _timed(work: Callable[..., Any]) -> tuple[Any, tuple[float, float]]:
    start, cpu = time.perf_counter(), time.process_time()
    answer = work(*_held)
    return answer, (time.perf_counter() - start, time.process_time() - cpu)


def command(*words: str | Path, environment: dict[str, str] | None = None) -> Runs:
    """Run a program once. The answer is what it prints, and the peak includes its children."""
    with tempfile.TemporaryFile() as out, tempfile.TemporaryFile() as errors:
        start, cpu = time.perf_counter(), _childrens_cpu()
        with subprocess.Popen(words, stdout=out, stderr=errors, env=environment) as child:
            peak = _peak(psutil.Process(child.pid), lambda: child.poll() is not None)
        times = [(time.perf_counter() - start, _childrens_cpu() - cpu)]
        out.seek(0)
        errors.seek(0)
        if child.returncode:
            raise SystemExit(f"{' '.join(map(str, words))} failed:\n{errors.read().decode()}")
        return Runs(out.read().decode(), peak, times)


def _childrens_cpu() -> float:
    return os.times().children_user + os.times().children_system


def _peak(process: psutil.Process, is_done: Callable[[], bool]) -> int:
    peak, family = 0, [process]
    for look in itertools.takewhile(lambda _: not is_done(), itertools.count(1)):
        with suppress(psutil.NoSuchProcess):
            if look % LOOKS_PER_SEARCH == 0:
                family = [process, *process.children(recursive=True)]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        time.sleep(0.003)
    return peak


def machine() -> str:
    return (
        f"{os.cpu_count()} {platform.machine()} cores, "
        f"{psutil.virtual_memory().total / 1e9:.0f} GB, {platform.system()}, "
        f"Python {platform.python_version()}"
    )


def in_seconds(value: float) -> str:
    return f"{value:.3g} s" if value < 1000 else f"{value:,.0f} s"


def in_megabytes(size: float) -> str:
    return f"{size / 1e6:,.0f} MB"


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *rows))


def show(section: str, text: str, *, write: bool) -> None:
    """Print the text. With `write`, it also replaces that section's figures in the manual."""
    print(text, end="\n\n", flush=True)
    if write:
        marks = f"<!-- {section} -->", f"<!-- /{section} -->"
        before, _, after = re.split("|".join(marks), PAGE.read_text("utf-8"))
        PAGE.write_text(f"{before}{marks[0]}\n{text}\n{marks[1]}{after}", "utf-8")

"""Having a MATLAB or HDF5 file read in another process, with limits on its time and memory.

One damaged byte can make scipy.io.loadmat or h5py crash, hang, or take all the memory. The
process is a fresh interpreter and not one of multiprocessing's, which would run a user's script
again. It is watched from outside, since only Linux lets a process cap its own memory.
"""

import os
import pickle
import subprocess
import sys
from concurrent.futures import Future, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import NamedTuple, TypeAlias

import numpy as np

from facerec.errors import FacerecError
from facerec.limits import MAX_UNPACKED_BYTES

# MATLAB's cell array is a list, and its struct a dict. None stands for what we do not read.
Nested: TypeAlias = "np.ndarray | list[Nested] | dict[str, Nested] | None"

WORKER = [sys.executable, "-P", "-m", "facerec.data.arrays.worker"]
BASE_SECONDS, SECONDS_A_MEGABYTE = 5, 1  # of the processor's time, so a busy computer is no fault
BASE_BYTES = 2**29  # for the interpreter and the libraries
MOST_EXPANSION = 8 * 1032  # doubles that are stored as bytes, and packed as tightly as zlib can
PAUSE = 0.05  # seconds between two looks at the worker


@dataclass(frozen=True)
class Job:
    path: Path
    is_hdf5: bool
    is_matlab: bool
    max_values: int  # in one array
    max_length: int  # of one axis
    wanted: str | None = None  # the array that the user has named

    @property
    def max_bytes(self) -> int:
        """What all the arrays together may unpack to."""
        return min(MAX_UNPACKED_BYTES, 2**24 + MOST_EXPANSION * self.path.stat().st_size)

    @property
    def seconds(self) -> float:
        return BASE_SECONDS + SECONDS_A_MEGABYTE * self.path.stat().st_size / 1e6

    @property
    def seconds_alive(self) -> float:
        """By the clock, for a worker that waits without working."""
        return 20 * self.seconds

    def unreadable(self, reason: str) -> str:
        hint = "; download it again, or save it with -v7" if self.is_matlab else ""
        return f"unreadable {'HDF5' if self.is_hdf5 else 'MATLAB'} file: {reason}{hint}"


class Answer(NamedTuple):
    content: Nested
    refusal: str | None = None


def read_guarded(job: Job) -> Nested:
    # The worker must find what this process finds, even in a notebook that has changed sys.path.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    environment |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # idle ones spin
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with (
        subprocess.Popen(
            WORKER, stdin=pipe, stdout=pipe, stderr=nowhere, env=environment
        ) as worker,
        ThreadPoolExecutor(1) as thread,  # on Windows, Ctrl+C does not interrupt reading a pipe
    ):
        try:
            pending = thread.submit(_ask, worker, job)
            _watch(worker.pid, job, pending)
        finally:
            worker.kill()
    content, refusal = pending.result()
    if refusal:
        raise FacerecError(refusal)
    return content


def _ask(worker: "subprocess.Popen[bytes]", job: Job) -> Answer:
    assert worker.stdin and worker.stdout
    try:
        with worker.stdin:
            pickle.dump(job, worker.stdin)
        return pickle.load(worker.stdout)
    except (OSError, EOFError, pickle.UnpicklingError) as error:
        raise FacerecError(job.unreadable("the library that reads it crashed")) from error


def _watch(pid: int, job: Job, pending: Future[Answer]) -> None:
    """Return once the answer is there, or raise once the worker is past a limit."""
    import psutil

    seconds, memory = job.seconds, BASE_BYTES + 2 * job.max_bytes
    while not wait([pending], PAUSE).done:
        with suppress(psutil.Error):  # it has just ended
            # In a virtual environment on Windows, python.exe only starts the real interpreter.
            processes = [process := psutil.Process(pid)]
            processes += process.children() if os.name == "nt" else []
            if sum(sum(each.cpu_times()[:2]) for each in processes) > seconds:
                raise FacerecError(job.unreadable(f"reading it did not end in {seconds:.0f} s"))
            if sum(each.memory_info().rss for each in processes) > memory:
                raise FacerecError(job.unreadable(f"reading it takes over {memory >> 20:,} MiB"))

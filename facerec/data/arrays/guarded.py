"""Having a MATLAB or HDF5 file read in another process, with limits on its time and memory.

One damaged byte can make scipy.io.loadmat or h5py crash, hang, or take all the memory. The
process is a fresh interpreter and not one of multiprocessing's, which would run a user's script
again.
"""

import math
import os
import pickle
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path
from typing import TypeAlias

import numpy as np

from facerec.errors import FacerecError
from facerec.limits import MAX_UNPACKED_BYTES

# MATLAB's cell array is a list, and its struct a dict. None stands for what we do not read.
Nested: TypeAlias = "np.ndarray | list[Nested] | dict[str, Nested] | None"

WORKER = [sys.executable, "-P", "-m", "facerec.data.arrays.worker"]
BASE_SECONDS, SECONDS_A_MEGABYTE = 5, 1  # of the processor's time, so a busy computer is no fault
BASE_BYTES = 2**29  # for the interpreter and the libraries
MOST_EXPANSION = 8 * 1032  # doubles that are stored as bytes, and packed as tightly as zlib can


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

    def unreadable(self, reason: str) -> str:
        hint = "; download it again, or save it with -v7" if self.is_matlab else ""
        return f"unreadable {'HDF5' if self.is_hdf5 else 'MATLAB'} file: {reason}{hint}"


def read_guarded(job: Job) -> Nested:
    seconds = math.ceil(BASE_SECONDS + SECONDS_A_MEGABYTE * job.path.stat().st_size / 1e6)
    # The worker must find what this process finds, even in a notebook that has changed sys.path.
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(map(str, sys.path))}
    environment |= {"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"}  # idle ones spin
    pipe, nowhere = subprocess.PIPE, subprocess.DEVNULL
    with subprocess.Popen(
        WORKER, stdin=pipe, stdout=pipe, stderr=nowhere, env=environment
    ) as worker:
        assert worker.stdin and worker.stdout
        try:
            with worker.stdin:
                pickle.dump((job, seconds, BASE_BYTES + 2 * job.max_bytes), worker.stdin)
            content, refusal = pickle.load(worker.stdout)
        except (OSError, EOFError, pickle.UnpicklingError):
            refusal = job.unreadable(f"the library crashed on it, or did not end in {seconds} s")
        finally:
            worker.kill()
    if refusal:
        raise FacerecError(refusal)
    return content

"""Reading a MATLAB or HDF5 file in another process, with limits on its time and memory.

One damaged byte can make scipy.io.loadmat or h5py crash, hang, or take all the memory. The worker
runs this module in a fresh interpreter, since multiprocessing would run a user's script again.
"""

import faulthandler
import math
import os
import pickle
import signal
import subprocess
import sys
import warnings
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from facerec.errors import FacerecError, cause
from facerec.limits import MAX_CELLS, MAX_UNPACKED_BYTES, MAX_VARIABLES

# MATLAB's cell array is a list, and its struct a dict. None stands for what we do not read.
Nested: TypeAlias = "np.ndarray | list[Nested] | dict[str, Nested] | None"

WORKER = [sys.executable, "-P", "-m", "facerec.data.arrays.guarded"]
BASE_SECONDS, SECONDS_A_MEGABYTE = 5, 1  # of the processor's time, so a busy computer is no fault
BASE_BYTES = 2**29  # for the interpreter and the libraries
MOST_EXPANSION = 8 * 1032  # doubles that are stored as bytes, and packed as tightly as zlib can
OBJECT_BYTES = 64  # roughly what Python needs for one text or reference
MATLAB_BYTES = {"double": 8, "single": 4, "logical": 1, "char": 4, "cell": OBJECT_BYTES}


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


class Claim(NamedTuple):
    """What a file says about one of its arrays, before the array is read."""

    name: str
    shape: tuple[int, ...]
    item_bytes: int


def admitted(claims: list[Claim], job: Job) -> list[str]:
    """The names of the arrays to read. One that is too large may stay only if another is wanted."""
    names, total = [], 0
    for name, shape, item_bytes in claims:
        if math.prod(shape) <= job.max_values and max(shape, default=0) <= job.max_length:
            names.append(name)
            total += math.prod(shape) * item_bytes
        elif job.wanted is None or job.wanted.replace("/", ".") == name.replace("/", "."):
            raise FacerecError(
                f"{name!r} ({'x'.join(map(str, shape))}) is past the limit of {job.max_values:,} "
                f"values, or {job.max_length:,} along an axis; save a part of it"
            )
    if total > job.max_bytes:
        raise FacerecError(
            f"claims {total:,} bytes, and a file of its size may hold at most {job.max_bytes:,}"
        )
    return names


def read_matlab(job: Job) -> Nested:
    """Real arrays, texts, cells and structs, from a file of version 4 to 7."""
    from scipy.io import loadmat, whosmat

    with job.path.open("rb") as file:
        listing = [each for each in whosmat(file) if each[2] != "sparse" and each[0][:2] != "__"]
        if len(listing) > MAX_VARIABLES:
            raise FacerecError(f"holds over {MAX_VARIABLES:,} arrays; stack the images into one")
        claims = [Claim(name, shape, _item_bytes(kind)) for name, shape, kind in listing]
        variables = {}
        warnings.simplefilter("error", np.exceptions.ComplexWarning)
        for name in admitted(claims, job):
            # MATLAB stores small doubles as bytes, and mat_dtype turns them into doubles again.
            with suppress(np.exceptions.ComplexWarning):
                variables[name] = _plain(loadmat(file, variable_names=[name], mat_dtype=True)[name])
    return variables


def _item_bytes(matlab_class: str) -> int:
    if "int" in matlab_class:
        return np.dtype(matlab_class).itemsize
    return MATLAB_BYTES.get(matlab_class, OBJECT_BYTES)


def _plain(value: Any) -> Nested:
    """From scipy's arrays of objects and of records to lists and dicts."""
    if type(value) is not np.ndarray or not value.size:
        return None
    if value.dtype.kind in "biufU":
        return value
    if value.size > MAX_CELLS:
        raise FacerecError(f"has a cell array of over {MAX_CELLS:,} cells, the limit")
    if fields := value.dtype.names:  # in an array of structs, each field becomes a list
        lists = {field: list(map(_plain, value[field].ravel("F"))) for field in fields}
        return {field: cells[0] if value.size == 1 else cells for field, cells in lists.items()}
    if value.dtype.kind == "O":
        return _cell_list(list(map(_plain, value.ravel("F"))), value.shape)
    return None


def _cell_list(cells: list[Nested], shape: Sequence[int]) -> list[Nested]:
    """From cells in MATLAB's order, column by column. A matrix of cells becomes a list of rows."""
    if len(cells) == max(shape):
        return cells
    return [cells[row :: shape[0]] for row in range(shape[0])]


def read_hdf5(job: Job) -> Nested:
    """MATLAB's files of version 7.3 are HDF5 files too."""
    import h5py

    claims = []

    def note(name: str, item: Any) -> None:
        # Values that are stored in other files are passed over, as links to other files are.
        if isinstance(item, h5py.Dataset) and item.shape is not None:
            item_bytes = OBJECT_BYTES if item.dtype.hasobject else item.dtype.itemsize
            if all(item.shape) and not (item.external or item.is_virtual):
                claims.append(Claim(name, item.shape, item_bytes))

    with h5py.File(job.path, "r", locking=False) as file:
        file.visititems(note)
        readable = {hash(file[name]) for name in admitted(claims, job)}
        return _hdf5_item(file, readable, job.is_matlab)


def _hdf5_item(item: Any, readable: set[int], is_matlab: bool) -> Nested:
    import h5py

    if isinstance(item, h5py.Group):
        return None if "MATLAB_sparse" in item.attrs else _hdf5_group(item, readable, is_matlab)
    if hash(item) not in readable:
        return None
    if h5py.check_string_dtype(item.dtype):
        return np.array(item.asstr("utf-8", "backslashreplace")[...], dtype=object)
    if is_matlab and h5py.check_ref_dtype(item.dtype):
        cells = [_hdf5_item(item.file[cell], readable, is_matlab) for cell in item[...].flat]
        return _cell_list(cells, item.shape[::-1])
    if item.dtype.kind not in "biuf" or item.attrs.get("MATLAB_empty"):
        return None
    matlab_class = np.asarray(item.attrs.get("MATLAB_class", "")).astype(str)
    if matlab_class == "char":  # one text a row, stored column by column
        letters, rows = item[...].astype("<u2").tobytes().decode("utf-16-le"), item.shape[-1]
        return np.array([letters[row::rows] for row in range(rows)])
    values = item[...].astype(bool) if matlab_class == "logical" else item[...]
    return values.T if is_matlab else values  # MATLAB lists its axes backwards


def _hdf5_group(group: Any, readable: set[int], is_matlab: bool) -> Nested:
    import h5py

    fields: dict[str, Nested] = {}
    for name in group:
        # MATLAB keeps the content of its cells in groups with names such as #refs#.
        if name[0] != "#" and isinstance(group.get(name, getlink=True), h5py.HardLink):
            inner = _hdf5_item(group[name], readable, is_matlab)
            if isinstance(inner, dict) and not is_matlab:
                fields |= {f"{name}/{field}": value for field, value in inner.items()}
            else:
                fields[name] = inner
    return fields


def _limit(seconds: int, memory: int) -> None:
    """Have the system end this process, since a library that hangs lets no Python code run."""
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    is_windows = sys.platform == "win32"  # which can only go by the clock
    faulthandler.dump_traceback_later(seconds * (3 if is_windows else 20), exit=True)
    if not is_windows:
        import resource

        for kind, most in ((resource.RLIMIT_CPU, seconds), (resource.RLIMIT_DATA, memory)):
            with suppress(ValueError, OSError):  # it has a lower limit already, or can have none
                resource.setrlimit(kind, (most, most))


def main() -> None:
    """The worker: from a pickled job to the pickled content, or a refusal."""
    job, seconds, memory = pickle.load(sys.stdin.buffer)
    _limit(seconds, memory)
    content, refusal = None, None
    try:
        content = read_hdf5(job) if job.is_hdf5 else read_matlab(job)
    except FacerecError as error:
        refusal = str(error)
    except Exception as error:  # a damaged file makes these libraries fail in many ways
        refusal = job.unreadable(cause(error)[:200])
    pickle.dump((content, refusal), sys.stdout.buffer, protocol=5)
    sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()

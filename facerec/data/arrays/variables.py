"""The variables of an array file, whatever its format, and however it nests them."""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice
from pathlib import Path

import numpy as np

from facerec.data.arrays.guarded import Job, Nested, read_guarded
from facerec.data.arrays.numpy_files import read_numpy
from facerec.data.streams import head
from facerec.errors import FacerecError, some, warn
from facerec.limits import MAX_VARIABLES

MOST_ELONGATED = 4  # of a picture, as against a matrix of flattened ones
SPLIT_WORDS = re.compile(r"(train(ing)?|test(ing)?)([-_ ]?set)?|[-_ ]")
SUFFIXES = (".npz", ".npy", ".mat", ".h5", ".hdf5", ".hdf")
HDF5_START, NPY_START, MATLAB_STARTS = b"\x89HDF", b"\x93NUMPY", (b"MATLAB 5.0", b"MATLAB 7.3")


@dataclass(frozen=True, eq=False)
class Variable:
    name: str  # such as X, train/data, dataset.train.images or people{3}
    values: np.ndarray
    is_list: bool = False  # it was a list of pictures, which now run along the first axis

    def __str__(self) -> str:
        return f"{self.name!r} ({'x'.join(map(str, self.values.shape))})"

    @property
    def is_numeric(self) -> bool:
        return self.values.dtype.kind in "biuf" and self.values.size > 0

    @property
    def is_vector(self) -> bool:
        return self.values.size == max(self.values.shape, default=1)


@dataclass(frozen=True, eq=False)
class ArrayFile:
    variables: list[Variable]
    is_matlab: bool
    is_from_matlab: bool  # False for a .mat file that scipy wrote

    def named(self, name: str, flag: str) -> Variable:
        for variable in self.variables:
            if variable.name == name:
                return variable
        raise FacerecError(f"has no variable {name!r}; {flag} takes {listed(self.variables)}")


def is_array_file(path: Path) -> bool:
    return path.suffix.lower() in SUFFIXES or starts_as_array_file(path)


def starts_as_array_file(path: Path) -> bool:
    start = head(path, 128)
    is_npz = start.startswith(b"PK") and b".npy" in start
    return is_npz or start.startswith((NPY_START, HDF5_START, *MATLAB_STARTS))


def read_array_file(path: Path, max_values: int, max_length: int, wanted: str | None) -> ArrayFile:
    """The limits are those on one array and on one of its axes. `wanted` is the user's choice."""
    start, suffix = head(path, 128), path.suffix.lower()
    is_matlab = start.startswith(b"MATLAB") or (suffix == ".mat" and start[:4] != HDF5_START)
    is_hdf5 = start.startswith((b"MATLAB 7.3", HDF5_START)) or suffix.startswith(".h")
    if is_hdf5 and not find_spec("h5py"):
        other_way = ", or save it in MATLAB with -v7" if is_matlab else ""
        raise FacerecError(f"HDF5 needs the hdf5 extra: pip install h5py{other_way}")
    content: Nested
    if is_hdf5 or is_matlab:
        content = read_guarded(Job(path, is_hdf5, is_matlab, max_values, max_length, wanted))
    else:
        content = dict(read_numpy(path))
    variables = list(islice(_flattened(path, "", content), MAX_VARIABLES + 1))
    if len(variables) > MAX_VARIABLES:
        raise FacerecError(f"holds over {MAX_VARIABLES:,} arrays; stack the images into one")
    is_from_scipy = re.search(rb"Platform: (posix|nt)", start) is not None
    return ArrayFile(variables, is_matlab, is_matlab and not is_from_scipy)


def by_preference(variables: list[Variable], names: tuple[str, ...]) -> list[Variable]:
    """Those that have the best of these names: train/data and x_train count as data and x."""
    bare = [SPLIT_WORDS.sub("", re.split(r"[./]", v.name.lower())[-1]) for v in variables]
    best = next((name for name in names if name in bare), None)
    return [variable for variable, name in zip(variables, bare, strict=True) if name == best]


def listed(variables: list[Variable]) -> str:
    return some(variables, 12) or "no arrays"


def _flattened(path: Path, name: str, content: Nested) -> Iterator[Variable]:
    """A list of labels or of pictures becomes one array. Other lists are numbered from 1."""
    if isinstance(content, np.ndarray):
        yield Variable(name, content)
    elif isinstance(content, dict):
        for field, inner in content.items():
            yield from _flattened(path, f"{name}.{field}" if name else field, inner)
    elif content:
        arrays = [item for item in content if isinstance(item, np.ndarray)]
        are_arrays = len(arrays) == len(content)
        if are_arrays and all(array.size == 1 and array.itemsize <= 1024 for array in arrays):
            yield Variable(name, np.array([array.item() for array in arrays]))
        elif not (are_arrays and all(map(_is_picture, arrays))):
            for number, inner in enumerate(content, 1):
                yield from _flattened(path, f"{name}{{{number}}}", inner)
        elif len({array.shape for array in arrays}) == 1:
            yield Variable(name, np.stack(arrays), is_list=True)
        else:
            warn(f"{path}: {name} is not read, because its pictures differ in size")


def _is_picture(array: np.ndarray) -> bool:
    """Grey or colour, and not so elongated as a matrix of flattened images is."""
    if array.dtype.kind not in "biuf" or array.ndim < 2 or array.shape[2:] not in ((), (3,)):
        return False
    return max(array.shape[:2]) <= MOST_ELONGATED * min(array.shape[:2])

"""The variables of an array file, whatever its format, and however it nests them.

Pickles are never loaded, because loading one can run any code.
"""

import re
import sys
import warnings
import zipfile
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.util import find_spec
from itertools import islice
from pathlib import Path
from typing import NoReturn

import numpy as np

from facerec.data.arrays.guarded import Job, Nested, read_guarded
from facerec.data.streams import check_claim, head, is_gzipped
from facerec.errors import FacerecError, cause, some, warn
from facerec.limits import MAX_UNPACKED_BYTES, MAX_VARIABLES

MOST_ELONGATED = 4  # of a picture, as against a matrix of flattened ones
SPLIT_WORDS = re.compile(r"(train(ing)?|test(ing)?)([-_ ]?set)?|[-_ ]")
SUFFIXES = (".npz", ".npy", ".mat", ".h5", ".hdf5", ".hdf")
HDF5_START, NPY_START, MATLAB_STARTS = b"\x89HDF", b"\x93NUMPY", (b"MATLAB 5.0", b"MATLAB 7.3")
PICKLE_NAME = re.compile(r"(.+?)\.(pkl|pickle|joblib)(\.gz)?", re.IGNORECASE)
PICKLE_START = re.compile(rb"\x80[\x02-\x05]")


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


def read_numpy(path: Path) -> dict[str, np.ndarray]:
    """The arrays of real numbers and of text. The only array of an .npy file is called array."""
    check_claim(path.stat().st_size, MAX_UNPACKED_BYTES)
    try:
        with path.open("rb") as file, warnings.catch_warnings(action="ignore"):  # about Python 2
            loaded = np.load(file, allow_pickle=False)
            arrays = {"array": loaded} if isinstance(loaded, np.ndarray) else _members(loaded)
    except FacerecError:
        raise
    except Exception as error:  # an array's header is a Python expression, which fails in many ways
        reason = "it holds no plain array" if "pickle" in str(error) else cause(error)[:200]
        raise FacerecError(f"unreadable NumPy file: {reason}") from error
    for name, array in arrays.items():
        if array is None:
            warn(f"{path}: {name} is not read, being pickled; save labels as dtype str")
        elif array.dtype.kind == "U" and _is_damaged_text(array):
            raise FacerecError(f"the text in {name!r} is damaged")
    return {name: a for name, a in arrays.items() if a is not None and a.dtype.kind in "biufSU"}


def _members(archive: np.lib.npyio.NpzFile) -> dict[str, np.ndarray | None]:
    """None stands for an array that is pickled."""
    assert archive.zip
    members = [member for member in archive.zip.infolist() if member.filename.endswith(".npy")]
    if not members:
        raise FacerecError("is an archive without arrays; unpack it, and give the folder")
    check_claim(sum(member.file_size for member in members), MAX_UNPACKED_BYTES)
    # zipfile unpacks the other methods with no bound on the memory.
    if any(m.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED) for m in members):
        raise FacerecError("is not packed as numpy.savez_compressed packs")
    arrays: dict[str, np.ndarray | None] = {}
    for name in (member.filename.removesuffix(".npy") for member in members):
        try:
            arrays[name] = np.asarray(archive[name])
        except ValueError as error:
            if "allow_pickle" not in str(error):
                raise
            arrays[name] = None
    return arrays


def _is_damaged_text(array: np.ndarray) -> bool:
    letters = np.frombuffer(array.tobytes(), f"{array.dtype.byteorder}u4")
    return bool(letters.max(initial=0) > sys.maxunicode)


def is_pickle(path: Path) -> bool:
    return bool(PICKLE_START.match(head(path, 2)) or PICKLE_NAME.fullmatch(path.name))


def refuse_pickle(path: Path) -> NoReturn:
    """The lines suit the usual pickle of MNIST: pairs of images and labels, the test pair last."""
    named = PICKLE_NAME.fullmatch(path.name)
    converted = path.with_name(f"{named[1] if named else path.name}.npz")
    opener = "gzip.open" if is_gzipped(path) else "open"
    error = FacerecError(
        f"{path}: is a pickle, which facerec never loads, because a pickle can run any code. "
        "If you trust it, convert it in Python with these lines, and adapt the third to its content"
    )
    for line in (
        "import gzip, pickle, numpy",
        f"content = pickle.load({opener}({str(path)!r}, 'rb'), encoding='latin1')",
        "(x, y), (u, v) = content[0], content[-1]",
        f"numpy.savez({str(converted)!r}, x_train=x, y_train=y, x_test=u, y_test=v)",
    ):
        error.add_note(line)
    raise error

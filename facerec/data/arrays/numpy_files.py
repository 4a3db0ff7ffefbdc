"""NumPy's .npz and .npy files. Pickles are never loaded, because loading one can run any code."""

import re
import sys
import warnings
import zipfile
from pathlib import Path
from typing import NoReturn

import numpy as np

from facerec.data.streams import check_claim, head, is_gzipped
from facerec.errors import FacerecError, cause, warn
from facerec.limits import MAX_UNPACKED_BYTES

PICKLE_NAME = re.compile(r"(.+?)\.(pkl|pickle|joblib)(\.gz)?", re.IGNORECASE)
PICKLE_START = re.compile(rb"\x80[\x02-\x05]")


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

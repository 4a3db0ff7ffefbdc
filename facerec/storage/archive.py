"""The container of every model: a ZIP of `model.json` and plain `.npy` arrays."""

import io
import json
import zipfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import fields
from pathlib import Path
from typing import Any

import numpy as np

from facerec import __version__
from facerec.errors import FacerecError, cause
from facerec.files import FileKind, check_named, write_named
from facerec.limits import MAX_ARRAY_BYTES
from facerec.privacy import note_sources

FORMAT, VERSION, HEADER = "facerec-model", 3, "model.json"
LARGEST_VALUE = 1e18  # whose square still fits in float32
# What a file can hold. A header that does not say holds a recogniser.
CONTENTS = {
    "recognizer": "a recogniser, for facerec predict",
    "pca": "a PCA, for facerec project",
    "denoiser": "a denoiser, for facerec denoise --model",
}


class NewerModelError(Exception):
    pass


def packed(header: Mapping[str, Any], arrays: Mapping[str, np.ndarray]) -> bytes:
    header = {"format": FORMAT, "version": VERSION, "written_by": __version__, **header}
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as archive:
        # A bare ZipInfo has a fixed date, so the same model gives the same bytes.
        archive.writestr(zipfile.ZipInfo(HEADER), json.dumps(header, indent=1))
        for name, array in arrays.items():
            with archive.open(zipfile.ZipInfo(f"{name}.npy"), "w", force_zip64=True) as stream:
                stored = np.ascontiguousarray(array, array.dtype.newbyteorder("<"))
                np.lib.format.write_array(stream, stored, version=(1, 0), allow_pickle=False)
    return content.getvalue()


def is_model_file(path: Path) -> bool:
    """True for a file that is named as a model or begins as one, even if it is damaged."""
    if not path.is_file():
        return False
    return path.suffix == ".model" or _begins_as_model(path)


def _begins_as_model(path: Path) -> bool:
    with path.open("rb") as stream:  # a ZIP begins with its first member's name
        start = stream.read(64)
    return start.startswith(b"PK") and HEADER.encode() in start


def check_destination(path: Path, holds: str = "recognizer") -> None:
    check_named(path, _file_kind(holds))


def write(path: Path, content: bytes) -> None:
    write_named(path, content, _file_kind(_holds(io.BytesIO(content))))


def _file_kind(holds: str) -> FileKind:
    """A model replaces one that holds the same kind of thing, or one that is damaged."""

    def describes(path: Path) -> bool:
        try:
            return _holds(path) == holds
        except Exception:  # zipfile and json each have their own kinds
            return _begins_as_model(path)

    return FileKind(CONTENTS[holds].partition(",")[0], describes)


def _holds(file: Path | io.BytesIO) -> str:
    with zipfile.ZipFile(file) as archive, archive.open(HEADER) as stream:
        header = json.loads(stream.read(2**28))
    return str(header.get("holds", "recognizer")) if header.get("format") == FORMAT else ""


@contextmanager
def opened(path: Path, wanted: str | None) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    """The archive and its header. Any error in the block means that the file is damaged."""
    if not path.is_file():
        raise FacerecError(f"{path}: no such model file")
    note_sources([path])
    try:
        with zipfile.ZipFile(path) as archive:
            header = _header(archive, path.stat().st_size)
            if wanted in (None, header["holds"]):
                yield archive, header
                return
    except NewerModelError as error:
        raise FacerecError(f"{path}: {error}; upgrade facerec") from None
    except MemoryError:
        raise
    except Exception as error:  # zipfile, json and numpy each have their own kinds
        reason = f"its header lacks {error}" if isinstance(error, KeyError) else cause(error)
        raise FacerecError(f"{path}: is damaged, or not a facerec model ({reason})") from error
    raise FacerecError(f"{path}: holds {CONTENTS[header['holds']]}")


def content_of(path: Path) -> str:
    with opened(path, None) as (_, header):
        return str(header["holds"])


def _header(archive: zipfile.ZipFile, size: int) -> dict[str, Any]:
    claimed = sum(member.file_size for member in archive.infolist())
    if claimed > MAX_ARRAY_BYTES:
        raise ValueError(f"it claims over {MAX_ARRAY_BYTES:,} bytes, the limit")
    if claimed > 2**24 + 20 * size:  # ours are not compressed at all
        raise ValueError(f"it claims {claimed:,} bytes, far more than its size")
    header = {"holds": "recognizer", **json.loads(_member(archive, HEADER))}
    if header["format"] != FORMAT or header["version"] < 1:
        raise ValueError("its header is not ours")
    if header["version"] > VERSION:
        raise NewerModelError(
            f"is a newer model, of format version {header['version']}, and this facerec reads up "
            f"to version {VERSION}"
        )
    if header["holds"] not in CONTENTS:
        raise NewerModelError(f"holds the unknown kind of model {header['holds']!r}")
    return header


def known_fields(kind: Any, stored: dict[str, Any]) -> dict[str, Any]:
    """A later release may add a key that changes no answer, without a new version."""
    return {field.name: stored[field.name] for field in fields(kind) if field.name in stored}


def read_array(
    archive: zipfile.ZipFile, name: str, dtypes: Sequence[str], largest: float = LARGEST_VALUE
) -> np.ndarray:
    content = _member(archive, f"{name}.npy")
    stream = io.BytesIO(content)
    np.lib.format.read_magic(stream)
    shape, fortran_order, dtype = np.lib.format.read_array_header_1_0(stream)
    if dtype.str not in dtypes or fortran_order:
        raise ValueError(f"{name} is not stored as rows of {np.dtype(dtypes[0])}")
    array = np.frombuffer(content, dtype, offset=stream.tell()).reshape(shape)
    if dtype.kind == "f":
        least, most = float(array.min(initial=0)), float(array.max(initial=0))
        if not -largest < least <= most < largest:
            raise ValueError(f"{name} holds values that are not numbers, or far too large")
    return array


def _member(archive: zipfile.ZipFile, name: str) -> bytes:
    if name not in archive.namelist():
        raise ValueError(f"it lacks {name}")
    return archive.read(name)  # checks the CRC

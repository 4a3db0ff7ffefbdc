"""MNIST's IDX format: a big-endian header of dimensions, and then the bytes."""

import math
import re
import struct
from pathlib import Path

import numpy as np

from facerec.data.collection import Collection
from facerec.data.disk import DiskStack, Extent
from facerec.data.formats.folders import entries
from facerec.data.formats.image_arrays import ImageSet, as_collection, check_shape
from facerec.data.labels import labels_of
from facerec.data.streams import (
    Stream,
    check_claim,
    check_length,
    head,
    is_gzipped,
    naming_the_file,
    read_up_to,
    unpacked,
)
from facerec.errors import FacerecError
from facerec.limits import MAX_UNPACKED_BYTES

UNSIGNED_BYTES = b"\x00\x00\x08"
IMAGES_NAME = re.compile(r"(.*)images[-._]idx3[-._]ubyte(\.gz)?", re.IGNORECASE)


def is_idx(path: Path) -> bool:
    return head(path, 3) == UNSIGNED_BYTES or bool(IMAGES_NAME.fullmatch(path.name))


def read_idx(*files: Path, pixel_order: str | None = None) -> Collection:
    """One images file, or a training file and a test file."""
    return as_collection(list(map(_read_set, files)), pixel_order)


def _read_set(path: Path) -> ImageSet:
    images = _read_images(path)
    if (beside := _labels_beside(path)) is None:
        return ImageSet(path.name, images, None, (path,))
    with naming_the_file(beside, "IDX file"), unpacked(beside) as stream:
        codes = _read_values(stream, _read_shape(stream, 1))
    return ImageSet(path.name, images, labels_of(codes), (path, beside))


def _read_images(path: Path) -> np.ndarray | DiskStack:
    with naming_the_file(path, "IDX file"), unpacked(path) as stream:
        shape = _read_shape(stream, 3)
        if is_gzipped(path):
            return _read_values(stream, shape)
        check_length(path.stat().st_size - stream.tell(), math.prod(shape))
        return DiskStack((Extent(path.absolute(), stream.tell(), shape[0]),), shape[1:])


def _read_shape(stream: Stream, dimensions: int) -> tuple[int, ...]:
    if stream.read(4) != UNSIGNED_BYTES + bytes([dimensions]):
        what = "images" if dimensions == 3 else "labels"
        raise FacerecError(f"is not an IDX file of 8-bit {what}")
    shape = struct.unpack(f">{dimensions}I", stream.read(4 * dimensions))
    check_shape(shape)
    return shape


def _read_values(stream: Stream, shape: tuple[int, ...]) -> np.ndarray:
    claimed = math.prod(shape)
    check_claim(claimed, MAX_UNPACKED_BYTES)
    content = read_up_to(stream, claimed + 1)
    check_length(len(content), claimed)
    return np.frombuffer(content, np.uint8).reshape(shape)


def _labels_beside(images: Path) -> Path | None:
    def spelling(name: str) -> str:
        return re.sub(r"[-._]", "", name.lower().removesuffix(".gz"))

    wanted = spelling(images.name).replace("images", "labels").replace("idx3", "idx1")
    if wanted == spelling(images.name):
        return None
    beside = (path for path in entries(images.parent) if spelling(path.name) == wanted)
    return next(filter(Path.is_file, beside), None)


def idx_files_in(folder: Path) -> list[Path]:
    """A folder's images file, or its training and test ones. Empty if it has none."""
    # Of a file and its unpacked copy, the copy comes first in the listing, and is taken.
    found = {
        match[1].lower(): path
        for path in reversed(entries(folder))
        if (match := IMAGES_NAME.fullmatch(path.name)) and path.is_file()
    }
    train = [path for prefix, path in found.items() if "train" in prefix]
    test = [path for prefix, path in found.items() if "t10k" in prefix or "test" in prefix]
    if len(found) <= 1:
        return list(found.values())
    if len(found) == 2 and len(train) == len(test) == 1:
        return train + test
    raise FacerecError(f"{folder}: holds {len(found)} IDX images files; name the one to read")

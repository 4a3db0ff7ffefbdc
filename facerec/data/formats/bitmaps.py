"""Digits as text files of 0s and 1s, one file each, as "Machine Learning in Action" has them."""

import re
from pathlib import Path

import numpy as np

from facerec.data.collection import Collection
from facerec.data.formats.folders import entries, labelled_files
from facerec.data.formats.image_arrays import ReadOptions
from facerec.data.labels import as_labels
from facerec.data.sources import ArraySource
from facerec.data.streams import first_lines, naming_the_file
from facerec.errors import FacerecError
from facerec.imaging.decoding import is_image
from facerec.privacy import note_data_folder
from facerec.progress import track

SMALLEST_SIDE, MAX_BYTES = 5, 2**18
DEEPEST = 2  # as in digits/train/7/12.txt
BETWEEN_DIGITS = re.compile(r"[ ,;\t]")


def is_bitmap(path: Path, encoding: str | None) -> bool:
    """A single file with separators between its 0s and 1s is more likely a table."""
    return _pixels(path, encoding, may_be_spaced=False) is not None


def bitmaps_in(folder: Path, encoding: str | None) -> list[Path]:
    """The folder, if it holds bitmaps and no images; else nothing."""
    files = _files(folder, DEEPEST) or []
    sample = files[:: 1 + len(files) // 3]
    return [folder] if any(_pixels(file, encoding) is not None for file in sample) else []


def read_bitmaps(places: list[Path], options: ReadOptions) -> Collection:
    """From one file, or from a folder, whose labels and split are those of a folder of images."""
    (place,) = places
    folder = place if place.is_dir() else place.parent
    files = _files(place, DEEPEST) if place.is_dir() else [place]
    note_data_folder(folder)
    files, labels, is_test = labelled_files(folder, files or [], options.label_regex)
    images: list[np.ndarray] = []
    for file in track(files, "Reading bitmaps"):
        if (image := _pixels(file, options.encoding)) is None:
            raise FacerecError(f"{file}: should hold lines of 0s and 1s, all of one length")
        if images and image.shape != images[0].shape:
            raise FacerecError(f"{file}: differs in size from {files[0].name}")
        images.append(image)
    source = ArraySource(np.array(images), list(map(str, files)).__getitem__)
    return Collection(source, as_labels(labels), is_test, files, kind="digits")


def _files(folder: Path, depth: int) -> list[Path] | None:
    """The .txt files but for a README, or None as soon as an image turns up."""
    found = []
    for path in entries(folder):
        if path.is_dir():
            if (inner := _files(path, depth - 1) if depth else []) is None:
                return None
            found += inner
        elif path.suffix.lower() == ".txt":
            found += [] if path.stem.lower() in ("readme", "license", "licence") else [path]
        elif is_image(path):
            return None
    return found


def _pixels(path: Path, encoding: str | None, may_be_spaced: bool = True) -> np.ndarray | None:
    if path.stat().st_size > MAX_BYTES:
        return None
    with naming_the_file(path, "bitmap"):
        lines = [line.strip() for line in first_lines(path, encoding)]
    rows = [BETWEEN_DIGITS.sub("", line) if may_be_spaced else line for line in lines if line]
    digits = "".join(rows)
    if len(set(map(len, rows))) != 1 or digits.strip("01"):
        return None
    if min(len(rows), len(rows[0])) < SMALLEST_SIDE:
        return None
    return (np.array(list(digits)) == "1").reshape(len(rows), -1).astype(np.uint8) * 255

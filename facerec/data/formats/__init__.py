"""The table of the file formats that hold images, and the choice among them.

To add a format, write a module that recognises and reads it, and give it a line in FORMATS.
"""

from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from facerec.data.arrays.variables import is_array_file, is_pickle, refuse_pickle
from facerec.data.collection import Collection
from facerec.data.formats import bitmaps, folders, idx, lists, pixel_table
from facerec.data.formats.array_files import read_images
from facerec.data.formats.image_arrays import ReadOptions
from facerec.data.labels import case_twins, distinct, twins_warning
from facerec.errors import FacerecError, warn
from facerec.imaging.decoding import is_image


class FileFormat(NamedTuple):
    """`recognises` and `files_in` take a path, and the user's encoding for text."""

    recognises: Callable[[Path, str | None], bool]
    read: Callable[[list[Path], ReadOptions], Collection]  # one file, or a training and a test file
    files_in: Callable[[Path, str | None], list[Path]] = lambda *_: []  # of a folder that is a set


def _refuse_one_image(files: list[Path], _: ReadOptions) -> Collection:
    raise FacerecError(f"{files[0]}: is one image; give a folder or a list of labelled images")


# The first format that recognises a file reads it.
FORMATS = (
    FileFormat(
        lambda path, _: idx.is_idx(path),
        lambda files, options: idx.read_idx(*files, pixel_order=options.pixel_order),
        lambda folder, _: idx.idx_files_in(folder),
    ),
    FileFormat(lambda path, _: is_array_file(path), read_images),
    FileFormat(lambda path, _: is_pickle(path), lambda files, _: refuse_pickle(files[0])),
    FileFormat(lambda path, _: is_image(path), _refuse_one_image),
    FileFormat(
        pixel_table.is_pixel_table, pixel_table.read_pixel_tables, pixel_table.pixel_tables_in
    ),
    FileFormat(lists.is_list, lists.read_lists, lists.lists_in),
    FileFormat(bitmaps.is_bitmap, bitmaps.read_bitmaps, bitmaps.bitmaps_in),
)


def read_path(path: Path, options: ReadOptions) -> Collection:
    """The images and labels of an existing file or folder."""
    collection = _read_folder(path, options) if path.is_dir() else _read_file(path, options)
    if twins := case_twins(distinct(collection.labels)):
        warn(f"{path}: {twins_warning(*twins[0])}")
    return collection


def holds_images(file: Path, encoding: str | None) -> bool:
    """False for a file that no format recognises, which may be an analyst's table."""
    try:
        return any(form.recognises(file, encoding) for form in FORMATS)
    except FacerecError:  # it is no text, but perhaps a workbook
        return False


def holds_data_files(folder: Path) -> bool:
    """True for a folder whose images are inside data files, such as MNIST's four IDX files."""
    try:
        return any(form.files_in(folder, None) for form in FORMATS)
    except FacerecError:  # reading it as DATA will explain the fault, or has the right encoding
        return True


def _read_folder(folder: Path, options: ReadOptions) -> Collection:
    for form in FORMATS:
        if files := form.files_in(folder, options.encoding):
            return form.read(files, options)
    return folders.read_folder(folder, options.label_regex)


def _read_file(file: Path, options: ReadOptions) -> Collection:
    if not file.is_file():
        raise FacerecError(f"{file}: is a device or a pipe; save what it gives as a file")
    for form in FORMATS:
        if form.recognises(file, options.encoding):
            return form.read([file], options)
    # The user says that the file holds images, so a table of numbers is searched for them.
    if pixel_table.could_be_pixel_table(file, options.encoding):
        return pixel_table.read_pixel_tables([file], options)
    return lists.read_lists([file], options)  # which explains why the file is not a list

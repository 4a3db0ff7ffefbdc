"""A `path;label` list as a collection. Paths are relative to the list, or to a folder near it."""

import os
import re
import unicodedata
from collections.abc import Iterator
from itertools import chain, islice
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facerec.data.collection import Collection
from facerec.data.formats.folders import split_files
from facerec.data.formats.image_arrays import ReadOptions
from facerec.data.labels import as_labels
from facerec.data.sources import PictureSource
from facerec.data.streams import first_lines, naming_the_file, read_lines
from facerec.data.tables.delimited import Delimited
from facerec.errors import FacerecError
from facerec.imaging.decoding import SUFFIXES
from facerec.limits import MAX_TEXT_BYTES

MAX_HEADING_ROWS = 50
LABEL_HEADINGS = ("label", "class", "person", "subject", "name")  # in order of preference
IMAGE_NAME = re.compile(rf"\w({'|'.join(map(re.escape, sorted(SUFFIXES)))})\b", re.IGNORECASE)
SPACED_ENTRY = re.compile(rf"\S*{IMAGE_NAME.pattern} +\S+ *", re.IGNORECASE)


class ListLine(NamedTuple):
    number: int
    cells: dict[int, str]  # the filled ones, by column


class ListLayout(NamedTuple):
    text: Delimited
    first_entry: int  # the rows before it are titles and a header
    path_column: int
    base: Path  # the folder that the paths start from


def is_list(path: Path, encoding: str | None) -> bool:
    try:
        return _layout(path, first_lines(path, encoding)) is not None
    except FacerecError:
        return False


def lists_in(folder: Path, encoding: str | None) -> list[Path]:
    """A folder's training and test lists, such as train.txt and test.txt; else nothing."""

    def lists_labelled_files(path: Path) -> bool:
        try:
            layout = _layout(path, first_lines(path, encoding))
            return layout is not None and next(_entries(layout))[0].is_file()
        except FacerecError:
            return False

    return split_files(folder, lists_labelled_files)


def read_lists(files: list[Path], options: ReadOptions) -> Collection:
    """One list, or a training list and a test list."""
    halves = [read_entries(path, options.encoding) for path in files]
    images, labels = zip(*(entry for half in halves for entry in half), strict=True)
    is_test = np.arange(len(images)) >= len(halves[0]) if len(halves) > 1 else None
    return Collection(PictureSource(images), as_labels(labels), is_test, files)


def read_entries(path: Path, encoding: str | None = None) -> list[tuple[Path, str]]:
    """Each image of a list, with its label as text."""
    with naming_the_file(path, "list"):
        lines = read_lines(path, MAX_TEXT_BYTES, encoding)
        if (layout := _layout(path, lines)) is None:
            raise FacerecError(f"is not DATA: {_why_no_list(lines)}")
        images, labels = zip(*_entries(layout), strict=True)
        return list(zip(images, as_labels(labels).tolist(), strict=True))


def _entries(layout: ListLayout) -> Iterator[tuple[Path, str]]:
    text, first, path_column, base = layout
    rows = _rows(base, text)
    fault = f"should hold an image's path and a label, with {text.separator!r} between them"
    *above, first_entry = islice(rows, first + 1)
    for number, cells in above:
        if any(_looks_like_path(base, cell) for cell in cells.values()):
            raise FacerecError(f"line {number} {fault}")
    header = above[-1].cells if above else {}
    label_column, other_columns = _label_column(header, first_entry.cells, path_column)
    for number, cells in chain([first_entry], rows):
        if (columns := cells.keys() - other_columns) != {path_column, label_column}:
            hint = "; quote a label or a path that holds it, or name the label column in a header"
            raise FacerecError(f"line {number} {fault}{hint if len(columns) > 2 else ''}")
        yield _located(base, cells[path_column]), cells[label_column]


def names_images(lines: list[str]) -> bool:
    return any(map(IMAGE_NAME.search, lines[:MAX_HEADING_ROWS]))


def _why_no_list(lines: list[str]) -> str:
    if names_images(lines):
        return "it names images, but no labels; write each line as path;label"
    found = "no line names an image" if any(lines) else "it is empty"
    return (
        f"{found}; give a folder, a list of path;label lines, a table of pixels, "
        "or an IDX, .npz, .mat or HDF5 file. A table of measurements is for facerec pca"
    )


def _layout(path: Path, lines: list[str]) -> ListLayout | None:
    """Under the first base at which the first image exists, so that all have the same base."""
    above = Path(os.path.normpath(path.parent / ".."))
    own = _layout_under(path.parent, lines)
    if own is None or _finds_first_image(own):
        return own
    # Kaggle's train.csv names the files in the folder train.
    others = (_layout_under(base, lines) for base in (above, path.with_suffix("")))
    return next(filter(_finds_first_image, filter(None, others)), own)


def _finds_first_image(layout: ListLayout) -> bool:
    (entry,) = islice(_rows(layout.base, layout.text), layout.first_entry, layout.first_entry + 1)
    return _is_file(layout.base, entry.cells[layout.path_column])


def _layout_under(base: Path, lines: list[str]) -> ListLayout | None:
    """The entries start at the first row that has an image and another cell."""
    # A wrong separator can cut out something that ends in .jpg, but hardly an existing file.
    text = Delimited.of(lines, lambda cell: _is_file(base, cell))
    start = lines[:MAX_HEADING_ROWS]
    if text.separator not in "".join(start) and any(map(SPACED_ENTRY.fullmatch, start)):
        text = Delimited(lines, " ")  # none of its files exists, which is the fault to report
    for at, (_, cells) in enumerate(islice(_rows(base, text), MAX_HEADING_ROWS)):
        for column, cell in cells.items():
            if len(cells) > 1 and (Path(cell).suffix.lower() in SUFFIXES or _is_file(base, cell)):
                return ListLayout(text, at, column, base)
    return None


def _label_column(
    header: dict[int, str], entry: dict[int, str], path_column: int
) -> tuple[int, set[int]]:
    """The label's column, and the other columns of a header that names it."""
    named = {name.casefold(): column for column, name in header.items() if column != path_column}
    for heading in LABEL_HEADINGS:
        if heading in named:
            # A leading column may have no name: pandas and R write their row numbers so.
            return named[heading], set(range(max(header) + 1)) - {path_column, named[heading]}
    return min(entry.keys() - {path_column}), set()


def _rows(base: Path, text: Delimited) -> Iterator[ListLine]:
    for number, written in text.rows():
        cells = {column: cell for column, cell in enumerate(written) if cell}
        if not _is_comment(base, list(cells.values())):
            yield ListLine(number, cells)


def _is_comment(base: Path, cells: list[str]) -> bool:
    """A remark or an entry that is commented out, but not a file or a label such as #1."""
    if not cells[0].startswith("#") or _is_file(base, cells[0]):
        return False
    return cells[0].startswith("# ") or len(cells) == 1 or _is_file(base, cells[0].lstrip("#"))


def _looks_like_path(base: Path, cell: str) -> bool:
    folder = _located(base, cell).parent
    in_folder = folder != base and os.path.isdir(folder)  # noqa: PTH112
    return in_folder or bool(IMAGE_NAME.search(cell)) or _is_file(base, cell)


def _is_file(base: Path, cell: str) -> bool:
    # os.path's version answers False for a name that no file can have, where Path's raises.
    return os.path.isfile(_located(base, cell))  # noqa: PTH113


def _located(base: Path, cell: str) -> Path:
    name = cell.replace("\\", "/")
    if not name.isascii():  # the list and the disk may spell é in different ways
        spellings = (name, *(unicodedata.normalize(form, name) for form in ("NFC", "NFD")))
        name = next((s for s in spellings if os.path.lexists(base / s)), name)
    return base / name

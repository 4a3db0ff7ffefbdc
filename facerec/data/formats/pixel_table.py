"""A text table with one image a line, as Kaggle's and the USPS digits come, or one a column."""

import math
import re
from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import compress, islice
from pathlib import Path

import numpy as np

from facerec.data.collection import Collection
from facerec.data.formats.folders import COUNTER, split_files
from facerec.data.formats.image_arrays import (
    NO_IMAGES,
    SURE_WIDTH,
    ImageSet,
    ReadOptions,
    as_collection,
    checked_stack,
    unflattened,
)
from facerec.data.formats.lists import names_images
from facerec.data.labels import as_labels, labels_of
from facerec.data.orientation import evident_shape, rougher_end, square_shape
from facerec.data.streams import first_lines, naming_the_file, read_lines
from facerec.data.tables.arff import is_arff
from facerec.data.tables.delimited import SEPARATORS, Delimited, Row, quote, split_line
from facerec.data.tables.layout import filled_width, fits
from facerec.data.tables.spelling import POINT, is_number
from facerec.errors import FacerecError, some, warn
from facerec.imaging.geometry import Size
from facerec.limits import MAX_PIXEL_TABLE_BYTES
from facerec.progress import track
from facerec.subspace.blocks import slices

BLOCK_CELLS = 2**20
LEAST_WIDTH, MAX_WIDTH = 16, 2**20 + 16
MAX_ONE_HOT = 100
MAX_HEADING_LINES, MAX_BLANK_LINES = 50, 10_000
LABEL_HEADINGS = ("label", "labels", "class", "target", "digit", "y", "person", "subject", "name")
ROW_NUMBER_HEADING = re.compile(r"|(image|row)?[ _]?id|index|row|unnamed: 0|usage")
PIXEL_PATTERN = re.compile(r"(pixel|pix|px)[ _.-]?#([ _.x-]#)?|#x#")
DIGITS = re.compile(r"[0-9]{1,9}")


@dataclass(frozen=True)
class Start:
    """The first wide row of a table, which titles and remarks may precede."""

    text: Delimited
    number: int
    cells: list[str]

    @cached_property
    def is_header(self) -> bool:
        numbers = list(filter(is_number, self.cells))
        # pandas names the columns of a bare array 0, 1, 2, ...
        counts = any(all(cell == str(at) for at, cell in enumerate(numbers, by)) for by in (0, 1))
        return counts or 2 * len(numbers) < len(self.cells)

    @property
    def names_pixels(self) -> bool:
        return self.is_header and bool(PIXEL_PATTERN.fullmatch(_usual_pattern(self.cells)))


@dataclass(frozen=True)
class Body:
    """The rows under the header. Columns that may hold labels are kept as text."""

    line_numbers: list[int]
    values: np.ndarray  # (N, columns), as bytes if they fit; 0 in the columns of text
    texts: dict[int, list[str]]

    def numbers(self, columns: list[int], is_strict: bool = True) -> np.ndarray:
        """(N, len(columns)). A cell that is no number is an error, or else 0."""
        values = self.values[:, columns]
        for column in self.texts.keys() & columns:
            parsed = _compact(_as_numbers(self.texts[column]))
            if is_strict and np.isnan(parsed).any():
                at = int(np.isnan(parsed).argmax())
                raise _no_grey_level(self.line_numbers[at], column, self.texts[column][at])
            values = values.astype(np.result_type(values, parsed), copy=False)
            values[:, columns.index(column)] = np.nan_to_num(parsed)
        return values


def could_be_pixel_table(path: Path, encoding: str | None, least_width: int = 2) -> bool:
    with naming_the_file(path, "table"):
        lines = first_lines(path, encoding)
        if _find_start(lines, LEAST_WIDTH):
            return True
        return not names_images(lines) and _find_start(lines, least_width) is not None


def is_pixel_table(path: Path, encoding: str | None) -> bool:
    """True only beyond doubt, so that an analyst's table is not taken for images."""
    with naming_the_file(path, "table"):
        if (start := _find_start(first_lines(path, encoding), LEAST_WIDTH)) is None:
            return False
    if start.is_header or (width := len(start.cells)) < SURE_WIDTH:
        return start.names_pixels
    row = _as_numbers(start.cells)
    inner = row[1:-1]
    if set(row.tolist()) == {0, 1} and _one_hot_width(row[np.newaxis], None, width):
        return True
    are_usps = width == 257 and inner.min() == -1 and inner.max() <= 1
    are_levels = _compact(inner).dtype == np.uint8
    return are_usps or (are_levels and bool(square_shape(width) or square_shape(width - 1)))


def pixel_tables_in(folder: Path, encoding: str | None) -> list[Path]:
    return split_files(folder, lambda path: could_be_pixel_table(path, encoding, LEAST_WIDTH))


def read_pixel_tables(files: list[Path], options: ReadOptions) -> Collection:
    """One table, or a training table and a test table."""
    sets = []
    for path in files:
        with naming_the_file(path, "table"):
            sets.append(ImageSet(path.name, *_read(path, options), (path,)))
    return as_collection(sets, options.pixel_order)


def _read(path: Path, options: ReadOptions) -> tuple[np.ndarray, np.ndarray | None]:
    if is_arff(lines := read_lines(path, MAX_PIXEL_TABLE_BYTES, options.encoding)):
        raise FacerecError(NO_IMAGES)
    if not (start := _find_start(lines, LEAST_WIDTH) or _find_start(lines, 2)):
        raise FacerecError("is not a table of pixels")
    size = options.stored_size
    places = range(start.number - (not start.is_header), len(lines))
    if not (filled := [at for at in places if not _is_blank(lines[at])]):
        raise FacerecError("has a header and no images")
    (first,) = start.text.rows_at(filled[:1])
    if start.is_header and filled_width(first.cells) == len(start.cells) + 1:
        start = Start(start.text, start.number, ["", *start.cells])  # R names no column of names

    pixels = _numbered_alike(start.cells) if start.is_header else list(range(len(start.cells)))
    # Unless the header says which columns are pixels, the first and the last may hold labels.
    is_wide = len(pixels) >= LEAST_WIDTH
    numeric = pixels if start.names_pixels else pixels[1:-1] if is_wide else []
    body = _read_body(start, filled, numeric)
    if not start.names_pixels and (found := _one_a_column(path, start, body, size)):
        return found
    if not is_wide:
        raise FacerecError(NO_IMAGES)
    label = _label_column(start.cells, pixels) if start.is_header else None
    texts = [] if label is None else body.texts[label]
    if label is None and not start.names_pixels:
        pixels, texts = _pixels_and_labels(path, body, pixels, size)
    size = (_named_size([start.cells[at] for at in pixels]) if start.is_header else None) or size
    images = unflattened(path, body.numbers(pixels), size, are_pixels=start.names_pixels)
    return checked_stack(images), _labels(texts, body.line_numbers)


def _one_a_column(
    path: Path, start: Start, body: Body, size: Size | None
) -> tuple[np.ndarray, np.ndarray | None] | None:
    """The images and labels, if the pixels show that each column is an image."""
    above = start.number - (1 if start.is_header else 2)
    names = split_line(start.text.lines[above], start.text.separator) if above >= 0 else []
    names = start.cells if start.is_header else names[: filled_width(names)]
    has_names = len(names) == len(start.cells)
    columns = [
        column
        for column in range(len(start.cells))
        if not (has_names and ROW_NUMBER_HEADING.fullmatch(names[column].casefold()))
        if column not in body.texts or _could_be_levels(body.texts[column])
    ]
    if len(columns) < 2 or rougher_end(values := body.numbers(columns, is_strict=False)) == 0:
        return None
    in_header = [COUNTER.sub("", names[at].split(".")[0]) for at in columns] if has_names else []
    for rows, labels in ((values, None), (values[1:], values[0]), (values[:-1], values[-1])):
        is_sized = size and math.prod(size) == len(rows) and len(columns) < LEAST_WIDTH
        is_likely = len(rows) > len(columns) or rougher_end(rows) == -1
        if is_sized or (is_likely and evident_shape(rows.T)):
            body.numbers(columns)  # reports a bad cell
            warn(f"{path}: each column is read as one image")
            images = checked_stack(unflattened(path, rows.T, size, are_pixels=True))
            if labels is not None:
                return images, labels_of(labels)
            return images, as_labels(in_header) if in_header else None
    return None


def _are_numbers(cells: list[str]) -> bool:
    """A mistyped cell or two must not turn a column of pixels into one of names."""
    return np.isnan(_as_numbers(cells)).mean() <= 0.25


def _could_be_levels(cells: list[str]) -> bool:
    """Numbers, but not those that count the lines."""
    return _are_numbers(cells) and not (np.diff(_as_numbers(cells)) == 1).all()


def _find_start(lines: list[str], least_width: int) -> Start | None:
    """Pass over titles and remarks, which are shorter than the table's lines or hold no digits."""
    filled = (at for at, line in enumerate(lines[:MAX_BLANK_LINES]) if not _is_blank(line))
    heading = list(islice(filled, MAX_HEADING_LINES))
    for at in heading:
        if max(map(lines[at].count, ",;\t|")) > MAX_WIDTH or lines[at].count(" ") > 16 * MAX_WIDTH:
            raise FacerecError(f"line {at + 1} has over {MAX_WIDTH:,} cells, the limit")
    text = Delimited(lines, Delimited.of([lines[at] for at in heading], is_number).separator)
    for at in heading:
        cells = split_line(lines[at], text.separator)
        if sum(map(bool, map(DIGITS.search, cells))) >= least_width:
            return Start(text, at + 1, cells[: filled_width(cells)])
    return None


def _is_blank(line: str) -> bool:
    """True for an empty line or a remark, but not for a line whose label is #1."""
    return line.startswith("# ") or not line.strip(SEPARATORS + '"')


def _read_body(start: Start, filled: list[int], numeric: list[int]) -> Body:
    """Block by block, so that only a few lines are ever held as floats."""
    is_numeric = np.isin(np.arange(len(start.cells)), numeric)
    texts: dict[int, list[str]] = {column: [] for column in np.flatnonzero(~is_numeric).tolist()}
    blocks = []
    for part in track(slices(len(filled), 1 + BLOCK_CELLS // len(is_numeric)), "Reading the table"):
        numbers, others = _read_block(start, filled[part], is_numeric.tolist())
        block = np.zeros((len(numbers), len(is_numeric)), (numbers := _compact(numbers)).dtype)
        block[:, is_numeric] = numbers
        blocks.append(block)
        for column, cells in zip(texts.values(), others, strict=True):
            column += cells
    return Body([at + 1 for at in filled], np.concatenate(blocks), texts)


def _read_block(
    start: Start, places: list[int], is_numeric: list[bool]
) -> tuple[np.ndarray, list[list[str]]]:
    """The numbers as a matrix, and the other columns."""
    (first,) = start.text.rows_at(places[:1])
    decimal = "," if "," in "".join(compress(first.cells, is_numeric)) else "."
    with suppress(ValueError):
        return start.text.plain_columns(places, is_numeric, decimal)
    rows = list(start.text.rows_at(places))
    numbers = np.array([_numbers_of_row(row, start, is_numeric) for row in rows])
    others = (column for column, numeric in enumerate(is_numeric) if not numeric)
    return numbers, [[row.cells[column] for row in rows] for column in others]


def _numbers_of_row(row: Row, start: Start, is_numeric: list[bool]) -> np.ndarray:
    if not fits(row.cells, len(start.cells)):
        raise FacerecError(
            f"line {row.number} has {filled_width(row.cells):,} cells, and line {start.number} has "
            f"{len(start.cells):,}"
        )
    values = _as_numbers(list(compress(row.cells, is_numeric)))
    if np.isnan(values).any():
        column = np.flatnonzero(is_numeric)[np.isnan(values).argmax()]
        raise _no_grey_level(row.number, column, row.cells[column])
    return values


def _as_numbers(cells: list[str]) -> np.ndarray:
    """NaN for a cell that is no number. Grey levels have no thousands, so a comma is decimal."""
    values = np.array(POINT.values([cell.replace(",", ".") for cell in cells]))
    return np.where(np.isfinite(values), values, np.nan)


def _compact(values: np.ndarray) -> np.ndarray:
    with np.errstate(all="ignore"):
        as_bytes = values.astype(np.uint8)
        return as_bytes if (as_bytes == values).all() else values.astype(np.float32)


def _no_grey_level(line: int, column: int, cell: str) -> FacerecError:
    return FacerecError(f"line {line}, column {column + 1}: {quote(cell)} is not a grey level")


def _pixels_and_labels(
    path: Path, body: Body, columns: list[int], size: Size | None
) -> tuple[list[int], list[str]]:
    """Where no header says which columns are pixels, their number does."""
    if _is_a_picture(len(columns), size):
        return columns, []
    if not _is_a_picture(len(columns) - 1, size):
        if count := _one_hot_width(body.numbers(columns[-MAX_ONE_HOT:]), size, len(columns)):
            warn(
                f"{path}: the last {count} columns are read as marking the labels 0 to {count - 1}"
            )
            return columns[:-count], _positions_of_ones(body, columns[-count:])
        return columns, []
    label = _label_end(body, columns)
    return [column for column in columns if column != label], body.texts[label]


def _is_a_picture(pixels: int, size: Size | None) -> bool:
    return bool(square_shape(pixels) or (size and math.prod(size) == pixels))


def _one_hot_width(ends: np.ndarray, size: Size | None, width: int) -> int | None:
    """How many columns follow the pixels, if in most rows they hold a single 1 among zeros."""
    for count in range(2, min(MAX_ONE_HOT, ends.shape[1]) + 1):
        if _is_a_picture(width - count, size) and _is_one_hot(ends[:, -count:]).mean() > 0.9:
            return count
    return None


def _is_one_hot(rows: np.ndarray) -> np.ndarray:
    return (np.count_nonzero(rows, axis=1) == 1) & (rows.max(axis=1) == 1)


def _positions_of_ones(body: Body, columns: list[int]) -> list[str]:
    marks = body.numbers(columns)
    if not (is_right := _is_one_hot(marks)).all():
        raise FacerecError(
            f"line {body.line_numbers[is_right.argmin()]} should mark its label with a single 1 "
            f"in the last {len(columns)} columns"
        )
    return list(map(str, marks.argmax(axis=1).tolist()))


def _label_end(body: Body, columns: list[int]) -> int:
    """The first column or the last: a corner pixel's values are like its neighbour's."""

    def unlikeness(corner: int, neighbor: int) -> float:
        if not _are_numbers(body.texts[corner]):
            return np.inf
        values = np.nan_to_num(_as_numbers(body.texts[corner]))
        return float(np.abs(np.sort(values) - np.sort(body.values[:, neighbor])).sum())

    first, last = unlikeness(columns[0], columns[1]), unlikeness(columns[-1], columns[-2])
    if max(first, last) <= 3 * min(first, last):
        raise FacerecError(
            "the labels could be in the first column or in the last; "
            "add a header such as label,pixel0,pixel1,... "
            "A table of measurements is for facerec pca"
        )
    return columns[0] if first > last else columns[-1]


def _numbered_alike(names: list[str]) -> list[int]:
    """The columns whose names differ only in their numbers, in the order of those numbers."""
    usual = _usual_pattern(names)
    places = {at: _numbers_in(name) for at, name in enumerate(names) if _pattern(name) == usual}
    return (
        sorted(places, key=places.__getitem__) if len(set(places.values())) == len(places) else []
    )


def _numbers_in(name: str) -> tuple[int, ...]:
    return tuple(map(int, DIGITS.findall(name)))


def _named_size(names: list[str]) -> Size | None:
    """From names such as 1x1, 1x2, ..., which give the row and the column."""
    counts = [len(set(numbers)) for numbers in zip(*map(_numbers_in, names), strict=True)]
    return (counts[1], counts[0]) if len(counts) == 2 and math.prod(counts) == len(names) else None


def _label_column(header: list[str], pixels: list[int]) -> int | None:
    others = {header[at].casefold(): at for at in sorted(set(range(len(header))) - set(pixels))}
    if heading := next((name for name in LABEL_HEADINGS if name in others), None):
        return others[heading]
    names = [name for name in others if not ROW_NUMBER_HEADING.fullmatch(name)]
    if len(names) > 1:
        raise FacerecError(f"the labels could be in any of {some(names)}; name their column label")
    return others[names[0]] if names else None


def _usual_pattern(names: list[str]) -> str:
    return Counter(map(_pattern, names)).most_common(1)[0][0]


def _pattern(name: str) -> str:
    return DIGITS.sub("#", name.casefold().replace("#", "?"))


def _labels(texts: list[str], line_numbers: list[int]) -> np.ndarray | None:
    if not any(texts):
        return None
    if "" in texts:
        raise FacerecError(f"line {line_numbers[texts.index('')]} has no label")
    # 6.0000 is 6, but 007 and 1.10 are names.
    numbers = _as_numbers(texts)
    if (numbers % 1 == 0).all() and not all(map(str.isdecimal, texts)):
        return labels_of(numbers)
    return as_labels(texts)

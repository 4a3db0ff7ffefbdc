"""What the files that hold many images share: shapes, labels and the split."""

import math
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facerec.data.collection import Collection
from facerec.data.disk import DiskStack, joined
from facerec.data.in_memory import as_stack
from facerec.data.orientation import evident_shape, flattened_shape, lie_sideways, look_like_faces
from facerec.data.sources import ArraySource, on_one_scale
from facerec.errors import FacerecError, warn
from facerec.imaging.geometry import Size
from facerec.limits import MAX_IMAGE_PIXELS, MAX_IMAGES

ROWS, COLUMNS = "rows", "columns"
NO_IMAGES = "does not look like images; a table of measurements is for facerec pca"
FEWEST_TO_JUDGE = 10  # fewer rows say too little about whether they are images
SURE_WIDTH = 256  # a narrower table of whole numbers may well be a survey


@dataclass(frozen=True)
class ReadOptions:
    size: Size | None = None  # of images that are stored as rows and are not square
    label_regex: str | None = None  # finds the label in the name of each file of a folder
    encoding: str | None = None  # of a list or a table of pixels
    variable: str | None = None  # the array that holds the images
    label_variable: str | None = None  # the array that holds the labels
    pixel_order: str | None = None  # whether an image is stored row by row or column by column
    per_label: int | None = None  # how many images in a row share a label

    def __post_init__(self) -> None:
        if self.pixel_order not in (None, ROWS, COLUMNS):
            raise FacerecError(f"the pixel order is {self.pixel_order!r}; give rows or columns")
        if self.per_label is not None and (self.per_label < 1 or self.per_label % 1):
            raise FacerecError(f"per_label is {self.per_label!r}; give a whole number from 1")

    @property
    def stored_size(self) -> Size | None:
        """The width and height of an image as it is stored, before it is turned upright."""
        return self.size[::-1] if self.size and self.pixel_order == COLUMNS else self.size


class ImageSet(NamedTuple):
    """The images of one file, or of one array in it."""

    name: str
    images: np.ndarray | DiskStack  # (N, H, W), or with channels
    labels: np.ndarray | None  # (N,) str
    read_from: tuple[Path, ...]


def as_collection(
    sets: list[ImageSet], pixel_order: str | None, presumed_order: str | None = None
) -> Collection:
    """From one set of images, or from a training set and a test set. A missing label is "".

    The sets have been read row by row. `pixel_order` is the user's word on how they are stored.
    `presumed_order` is the likelier one, for a kind of file that is passed round in both orders.
    """
    first = sets[0]
    for name, images, labels, (file, *_) in sets:
        if labels is not None and len(labels) != len(images):
            raise FacerecError(f"{file}: has {len(images)} images for {len(labels)} labels")
        if images.shape[1:] != first.images.shape[1:]:
            raise FacerecError(f"{file}: the images of {name} and {first.name} differ in size")
        if labels is None and any(other.labels is not None for other in sets):
            raise FacerecError(
                f"{file}: has no labels, unlike the other half of the split; name the file to read"
            )
    count = len(first.images)
    labels = np.concatenate(
        [np.full(len(each.images), "") if each.labels is None else each.labels for each in sets]
    )
    image_name = partial(_image_name, [each.name for each in sets], count)
    images = joined(on_one_scale([each.images for each in sets]))
    if (pixel_order or _order(first, presumed_order)) == COLUMNS:
        images = images.swapaxes(1, 2)
    source = ArraySource(images, image_name)
    is_test = np.arange(len(labels)) >= count if len(sets) > 1 else None
    files = [file for each in sets for file in each.read_from]
    kind = "faces" if look_like_faces(images) else None
    return Collection(source, labels, is_test, files, kind=kind)


def _order(images: ImageSet, presumed: str | None) -> str:
    """The order in which the pixels are taken to be stored. Any guess is announced."""
    file, sideways = images.read_from[0], lie_sideways(images.images)
    if presumed is None and "emnist" in file.name.lower():  # it is published column by column
        presumed = COLUMNS
    if presumed is None:
        if sideways:
            warn(f"{file}: the images seem to lie sideways; if so, give --pixel-order columns")
        return ROWS
    order = presumed if sideways is None else COLUMNS if sideways else ROWS
    how, other = ("row by row", COLUMNS) if order == ROWS else ("column by column", ROWS)
    warn(
        f"{file}: the images are read {how}; if facerec info --report shows them lying sideways, "
        f"give --pixel-order {other}"
    )
    return order


def _image_name(names: list[str], training_count: int, row: int) -> str:
    return f"{names[0]}#{row}" if row < training_count else f"{names[1]}#{row - training_count}"


def check_shape(shape: tuple[int, ...]) -> None:
    if not 0 < shape[0] <= MAX_IMAGES:
        raise FacerecError(f"claims {shape[0]:,} images; from 1 to {MAX_IMAGES:,} are allowed")
    if not 0 < (pixels := math.prod(shape[1:])) <= MAX_IMAGE_PIXELS:
        raise FacerecError(
            f"claims images of {pixels:,} pixels; from 1 to {MAX_IMAGE_PIXELS:,} are allowed"
        )


def unflattened(
    path: Path, rows: np.ndarray, size: Size | None, are_pixels: bool = False
) -> np.ndarray:
    """(N, H, W) from one image in each row. Unless `are_pixels`, the rows may be measurements."""
    pixels = rows.shape[1]
    if (shape := flattened_shape(rows, size)) is None:
        raise FacerecError(
            f"{NO_IMAGES}. If it has {pixels:,} values an image, give their width and height "
            "with --size WxH"
        )
    if not (are_pixels or shape[::-1] == size or _look_like_images(rows)):
        raise FacerecError(f"{NO_IMAGES}. If it holds images, give --size {shape[1]}x{shape[0]}")
    if shape[0] != shape[1] and shape[::-1] != size:
        warn(
            f"{path}: the {pixels:,} pixels of an image are read as {shape[0]} lines of "
            f"{shape[1]}; if that is wrong, give --size WxH"
        )
    return rows.reshape(-1, *shape)


def _look_like_images(rows: np.ndarray) -> bool:
    """Any 16 or 25 measurements fill a square too, but their neighbours in it are not alike."""
    if len(rows) < FEWEST_TO_JUDGE or (rows.dtype == np.uint8 and rows.shape[1] >= SURE_WIDTH):
        return True
    return evident_shape(rows) is not None


def checked_stack(images: np.ndarray) -> np.ndarray:
    """(N, H, W) or (N, H, W, channels), with the values as they are stored."""
    check_shape(images.shape)
    return as_stack(images)

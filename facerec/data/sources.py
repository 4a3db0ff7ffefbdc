"""Where a data set's pixels come from: one array, or a picture for each image."""

import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property, partial
from pathlib import Path
from typing import ClassVar, TypeVar

import numpy as np
from PIL import Image

from facerec.data.disk import DiskStack
from facerec.errors import FacerecError, MissingPackageError, NothingFoundError, held_warnings
from facerec.imaging.decoding import Picture, decode, grey_stack, stored_range, upright_size
from facerec.imaging.geometry import Size, View
from facerec.imaging.preparation import DECODED_SIDE, Preparation
from facerec.levels import (
    EIGHT_BITS,
    LevelHints,
    Levels,
    StoredRange,
    to_uint8,
    usual_levels,
)
from facerec.parallel import in_order
from facerec.progress import track
from facerec.subspace.blocks import slices
from facerec.subspace.duplicates import fingerprints

Answer = TypeVar("Answer")

BATCH_PIXELS = 2**21
FILES_A_TASK = 4
UNREADABLE = "unreadable"


@dataclass(frozen=True)
class Sighting:
    """What one image shows: all that there is to recognise in it, or why there is nothing."""

    views: list[View]
    reason: str | None = None  # "unreadable", or such as "no-face" for an image that was read
    message: str | None = None  # the same in a sentence, which names the image

    @classmethod
    def of(cls, find_views: Callable[..., list[View]], *arguments: object) -> "Sighting":
        """What `find_views(*arguments)` finds, or the reason why it fails."""
        try:
            return cls(find_views(*arguments))
        except NothingFoundError as error:
            return cls([], error.reason, str(error))
        except MissingPackageError:
            raise
        except FacerecError as error:
            return cls([], UNREADABLE, str(error))

    @property
    def error(self) -> str | None:
        """The message, if the image could not be read at all."""
        return self.message if self.reason == UNREADABLE else None

    def require(self) -> list[View]:
        """The views, for work that cannot go on without this image."""
        if self.reason is None:
            return self.views
        if self.error:
            raise FacerecError(self.error)
        raise NothingFoundError(str(self.message), self.reason)


@dataclass(frozen=True, eq=False)
class ArraySource:
    """Images of one size with their stored values: (N, H, W), or (N, H, W, channels)."""

    stack: np.ndarray | DiskStack
    name: Callable[[int], str]  # of each image; it must not be a closure, since it is pickled

    paths: ClassVar[Sequence[Path]] = ()

    def __len__(self) -> int:
        return len(self.stack)

    @property
    def size(self) -> Size:
        return self.stack.shape[2], self.stack.shape[1]

    def hints(self, name: str, given: Levels | None, trained: Levels | None) -> LevelHints:
        """Settle the levels for the whole array."""
        return LevelHints(LevelHints(given, trained).settle(self.pixel_range, name))

    @cached_property
    def pixel_range(self) -> StoredRange:
        if isinstance(self.stack, np.ndarray):
            return StoredRange.of([self.stack])
        # A file on disk holds bytes, so there is no need to read past the first bright ones.
        for rows in self._batches(np.arange(len(self))):
            if (found := StoredRange.of([self.stack[rows]])).is_bright_bytes:
                return found
        return StoredRange.of(self.stack[rows] for rows in self._batches(np.arange(len(self))))

    def greys(
        self, rows: np.ndarray, hints: LevelHints, at_least: int | None = None
    ) -> Iterator[Image.Image]:
        for some in self._batches(rows):
            yield from map(Image.fromarray, self._grey(some, hints))

    def picture(self, row: int, hints: LevelHints) -> Picture:
        return Image.fromarray(self._grey(np.array([row]), hints)[0])

    def size_of(self, row: int) -> Size:
        return self.size

    def sizes(self, rows: np.ndarray) -> list[Size | None]:
        return [self.size] * len(rows)

    def ready(
        self, rows: np.ndarray, preparation: Preparation, hints: LevelHints
    ) -> np.ndarray | None:
        """The images, if none of them needs any step of the preparation."""
        if preparation.cuts or preparation.size != self.size:
            return None
        images = self._grey(rows, hints)
        return images if preparation.are_prepared(images).all() else None

    def sightings(
        self, rows: np.ndarray, preparation: Preparation, hints: LevelHints
    ) -> Iterator[Sighting]:
        for some in self._batches(rows):
            images = self._grey(some, hints)
            for row, pixels, is_prepared in zip(
                some.tolist(), images, preparation.are_prepared(images), strict=True
            ):
                if is_prepared:
                    yield Sighting([View(pixels)])
                else:
                    yield Sighting.of(preparation.views_in, Image.fromarray(pixels), self.name(row))

    def fingerprints(self, rows: np.ndarray) -> np.ndarray:
        return fingerprints(image for some in self._batches(rows) for image in self.stack[some])

    def part(self, rows: np.ndarray) -> "ArraySource":
        stack: np.ndarray | DiskStack
        if isinstance(self.stack, DiskStack):
            stack = self.stack.only(rows)
        elif len(rows) and (np.diff(rows) == 1).all():
            stack = self.stack[rows[0] : rows[-1] + 1]  # no copy
        else:
            stack = self.stack[rows]
        return ArraySource(stack, partial(_name_in_whole, self.name, rows))

    def _grey(self, rows: np.ndarray, hints: LevelHints) -> np.ndarray:
        assert hints.given
        return np.ascontiguousarray(grey_stack(self.stack[rows], hints.given))

    def _batches(self, rows: np.ndarray) -> list[np.ndarray]:
        step = max(1, BATCH_PIXELS // math.prod(self.size))
        return [rows[part] for part in slices(len(rows), step)]


@dataclass(frozen=True, eq=False)
class PictureSource:
    """Images that are decoded one by one: files, their bytes, Pillow's images or arrays."""

    pictures: Sequence[Picture]
    may_be_cut: bool = False  # whether images in memory may have been cut out for a model already
    _ranges: dict[np.dtype, StoredRange] = field(default_factory=dict, init=False)

    size = pixel_range = None  # the pictures need not have one size, nor one range

    def __len__(self) -> int:
        return len(self.pictures)

    @cached_property
    def paths(self) -> list[Path]:
        return [picture for picture in self.pictures if isinstance(picture, Path)]

    def name(self, row: int) -> str:
        picture = self.pictures[row]
        return str(picture) if isinstance(picture, Path) else f"image {row}"

    def hints(self, name: str, given: Levels | None, trained: Levels | None) -> LevelHints:
        """The other pictures are looked at only once one turns up whose range is in doubt."""
        return LevelHints(given, trained, None if given else partial(self._range_of_all, name))

    def _range_of_all(self, name: str, one: StoredRange) -> tuple[str, StoredRange]:
        if one.is_bright_bytes or len(self) == 1:
            return (name if len(self) > 1 else self.name(0)), one
        if one.dtype not in self._ranges:
            ends = [one.low, one.high]
            for other in map(stored_range, self.pictures):
                if other and other.dtype == one.dtype:
                    ends += [other.low, other.high]
                    if other.is_bright_bytes:
                        ends.append(EIGHT_BITS.white)
                        break
            self._ranges[one.dtype] = StoredRange(min(ends), max(ends), one.dtype)
        return name, self._ranges[one.dtype]

    def greys(
        self, rows: np.ndarray, hints: LevelHints, at_least: int | None = None
    ) -> Iterator[Image.Image]:
        return self._each(
            lambda each, name: decode(each, name, hints, at_least=at_least).image, rows
        )

    def picture(self, row: int, hints: LevelHints) -> Picture:
        return self.pictures[row]

    def size_of(self, row: int) -> Size:
        return upright_size(self.pictures[row], self.name(row))

    def sizes(self, rows: np.ndarray) -> list[Size | None]:
        """None for an unreadable picture, which is reported when its pixels are read."""

        def size(picture: Picture, name: str) -> Size | None:
            try:
                return upright_size(picture, name)
            except FacerecError:
                return None

        return list(track(self._each(size, rows), "Looking at images", len(rows)))

    def ready(self, rows: np.ndarray, preparation: Preparation, hints: LevelHints) -> None:
        return None

    def sightings(
        self, rows: np.ndarray, preparation: Preparation, hints: LevelHints
    ) -> Iterator[Sighting]:
        def prepare(picture: Picture, name: str) -> list[View]:
            may_be_cut = self.may_be_cut and isinstance(picture, Image.Image | np.ndarray)
            own = preparation.for_pixels_of(upright_size(picture)) if may_be_cut else preparation
            return own.views(picture, name, hints)

        return self._each(partial(Sighting.of, prepare), rows)

    def fingerprints(self, rows: np.ndarray) -> np.ndarray:
        """Equal for pictures with equal pixels. An unreadable one equals no other."""

        def pixels(picture: Picture, name: str) -> np.ndarray:
            try:
                with held_warnings():  # they are given when the picture is read
                    return np.asarray(decode(picture, at_least=DECODED_SIDE).image)
            except FacerecError:
                return np.array(name)

        return fingerprints(track(self._each(pixels, rows), "Looking for copies", len(rows)))

    def part(self, rows: np.ndarray) -> "PictureSource":
        chosen = (self.pictures[row] for row in rows)
        return PictureSource([p.absolute() if isinstance(p, Path) else p for p in chosen])

    def _each(self, work: Callable[[Picture, str], Answer], rows: np.ndarray) -> Iterator[Answer]:
        def task(part: slice) -> list[Answer]:
            return [work(self.pictures[row], self.name(row)) for row in rows[part]]

        for answers in in_order(task, slices(len(rows), FILES_A_TASK)):
            yield from answers


Source = ArraySource | PictureSource


def on_one_scale(stacks: list[np.ndarray | DiskStack]) -> list[np.ndarray | DiskStack]:
    """A file may hold its training images as 0..1 and its test images as 0..255, or the reverse."""
    arrays = [stack for stack in stacks if isinstance(stack, np.ndarray)]
    if len(arrays) < 2:
        return stacks
    levels = [usual_levels(StoredRange.of([array])) for array in arrays]
    if None in levels or len(set(levels)) == 1:
        return stacks
    return [to_uint8(array, own) for array, own in zip(arrays, filter(None, levels), strict=True)]


def _name_in_whole(name: Callable[[int], str], rows: np.ndarray, row: int) -> str:
    return name(int(rows[row]))

"""From a DATA argument to a Dataset."""

import os
from collections.abc import Sequence
from dataclasses import replace
from fnmatch import fnmatchcase
from functools import partial
from pathlib import Path, PurePath
from typing import Any

import numpy as np

from facerec.data.collection import Collection
from facerec.data.dataset import Dataset
from facerec.data.default_preparation import choose_preparation
from facerec.data.formats import holds_data_files, holds_images, read_path
from facerec.data.formats.folders import images_under
from facerec.data.formats.image_arrays import ReadOptions
from facerec.data.labels import coded, composed, labels_of
from facerec.data.named import NAMED_SETS, NamedSet
from facerec.data.splits import Split
from facerec.errors import FacerecError, warn
from facerec.files import expanded, protect
from facerec.imaging.decoding import is_image
from facerec.imaging.geometry import Box, checked_size
from facerec.imaging.preparation import Preparation
from facerec.levels import checked_levels

Data = str | os.PathLike[str]


def load_dataset(
    data: Data,
    *,
    kind: str | None = None,
    size: str | Sequence[int] | None = None,
    squeeze: bool = False,
    crop: str | Sequence[int] | None = None,
    detect: bool | None = None,
    levels: str | Sequence[float] | None = None,
    min_images: int | None = None,
    ignore: str | Sequence[str] = (),
    skip_bad: bool = False,
    label_regex: str | None = None,
    encoding: str | None = None,
    variable: str | None = None,
    label_variable: str | None = None,
    pixel_order: str | None = None,
    per_label: int | None = None,
    split: str | None = None,
    seed: int = 0,
) -> Dataset:
    """Open a set of labelled images.

    Parameters
    ----------
    data
        A named set such as "orl" or "mnist", a folder, a list of files, or a file that holds
        many images. Add ":train" or ":test" for one half of its split. Where a file has no
        labels, every label is "".
    kind : "faces" or "digits"
        By default, handwriting and arrays of up to 28 × 28 pixels are digits, and the rest faces.
    size : (width, height)
        The size to scale every image to. By default it is the commonest size.
    squeeze
        Squeeze an image of another shape into `size`. By default its overhang is trimmed off.
    crop : (left, top, right, bottom)
        A box to cut out first, in pixels of the original.
    detect
        Find the face in each photo, and leave out the photos that show none. By default that is
        done for whole photos. With False, pictures are not searched for faces or handwriting.
    levels : (black, white)
        The stored values of black and of white. By default they are inferred.
    min_images
        Leave out the labels that have fewer images than this, training and test together.
    ignore
        Patterns such as "*.bak", of the files or folders to leave out.
    skip_bad
        Leave out unreadable images, with a warning for each, instead of stopping.
    label_regex
        A regular expression that finds the label in the name of each file of a folder.
    encoding
        The encoding of a list or a table of pixels, such as "cp1250".
    variable, label_variable
        The names of the images and of the labels in a .mat, .npz or HDF5 file.
    pixel_order : "rows" or "columns"
        Whether a file of many images stores each one row by row, or column by column.
    per_label
        Label the images by their position: the first so many are "1", the next "2", and so on.
    split, seed
        A rule such as "first:9" or "random:5", as for `Dataset.splits`, and its seed. Its first
        division then is what ":train", ":test" and `Dataset.split` give.

    Examples
    --------
    >>> import facerec
    >>> facerec.load_dataset("orl:train", size=(32, 32), squeeze=True)
    <Dataset orl:train: 200 faces of 32x32, 40 labels>
    """
    name, size = os.fspath(data), None if size is None else checked_size(size)
    options = ReadOptions(
        size, label_regex, encoding, variable, label_variable, pixel_order, per_label
    )
    place, collection, rows, own_crop = _opened(
        data, levels, min_images, ignore, split, seed, **vars(options)
    )
    protect(collection.files, "the training data", are_public=collection.is_public)
    crop = own_crop if crop is None and not detect else crop
    preparation = choose_preparation(place, collection, rows, kind, size, squeeze, crop, detect)
    dataset = Dataset(name, collection, _of_half(name, collection, rows), preparation)
    return dataset.usable(skip_bad) if skip_bad or preparation.detect else dataset


def load_prepared(
    data: Data, preparation: Preparation, *, skip_bad: bool = False, **selection: Any
) -> Dataset:
    """As `load_dataset`, under a model's preparation and without a named set's own crop.

    Images with nothing to recognise stay in, since a model that misses them is wrong.
    """
    name = os.fspath(data)
    _, collection, rows, _ = _opened(data, size=preparation.size, **selection)
    protect(collection.files, are_public=collection.is_public)
    dataset = Dataset(name, collection, _of_half(name, collection, rows), preparation)
    return dataset.usable(skip_bad, is_training=False) if skip_bad else dataset


def _opened(
    data: Data,
    levels: str | Sequence[float] | None = None,
    min_images: int | None = None,
    ignore: str | Sequence[str] = (),
    split: str | None = None,
    seed: int = 0,
    **reading: Any,
) -> tuple[str, Collection, np.ndarray, Box | None]:
    """DATA's name without :train or :test, its collection, the rows wanted, and its own crop."""
    name = os.fspath(data)
    place, given = _place_and_half(name)[0], None if levels is None else checked_levels(levels)
    options = ReadOptions(**reading)
    public = _named(data, place)
    named = public or NamedSet(partial(_read_path, Path(place), options))
    collection = replace(named.read(), levels=given, is_public=public is not None)
    if options.per_label:
        collection = _labelled_by_position(name, collection, int(options.per_label))
    if split is not None:
        rule = Split.named(split)
        if rule.way == "leave-one-out" and place != name:
            raise FacerecError(
                f"{name}: {rule} has many training and test sets; use sweep or compare"
            )
        is_test = next(rule.test_masks(collection.labels, seed=seed))
        collection = replace(collection, published_test=is_test, rule=(str(rule), seed))
    rows = _not_ignored(collection, [ignore] if isinstance(ignore, str) else ignore)
    if not len(rows):
        raise FacerecError(f"{name}: --ignore leaves no images")
    least = named.min_images if min_images is None else min_images
    return place, collection, _with_enough_images(name, collection, rows, least), named.crop


def _labelled_by_position(name: str, collection: Collection, per_label: int) -> Collection:
    count = len(collection.labels)
    if collection.published_test is not None:
        raise FacerecError(f"{name}: has a training and a test set; --per-label is for one stack")
    if count % per_label:
        raise FacerecError(
            f"{name}: has {count:,} images, which is no multiple of --per-label {per_label}"
        )
    return replace(collection, labels=labels_of(np.arange(count) // per_label + 1))


def _not_ignored(collection: Collection, patterns: Sequence[str]) -> np.ndarray:
    def ignored(row: int) -> bool:
        parts = PurePath(composed(collection.source.name(row)).casefold()).parts
        # A pattern may fit the name, the folder above it, or any tail of the path.
        tails = ["/".join(parts[start:]) for start in range(len(parts))]
        return any(
            fnmatchcase(text, composed(pattern).casefold().replace("\\", "/").rstrip("/"))
            for pattern in patterns
            for text in (tails if "/" in pattern.rstrip("/") else parts[-2:])
        )

    rows = np.arange(len(collection.labels))
    return rows[[not ignored(row) for row in rows.tolist()]] if patterns else rows


def _with_enough_images(
    name: str, collection: Collection, rows: np.ndarray, least: int
) -> np.ndarray:
    if least <= 1:
        return rows
    codes = coded(collection.labels[rows])[1]
    counts = np.bincount(codes)
    if (most := counts.max()) < least:
        raise FacerecError(f"{name}: no label has {least} images; the most is {most}")
    return rows[counts[codes] >= least]


def _of_half(name: str, collection: Collection, rows: np.ndarray) -> np.ndarray:
    if (half := _place_and_half(name)[1]) is None:
        return rows
    if not len(rows := rows[collection.is_test[rows] == (half == "test")]):
        raise FacerecError(f"{name}: is empty; a split needs a label with two different images")
    return rows


def half_of(data: str, half: str, options: dict[str, Any]) -> str:
    """With a `split` among the options, plain DATA means the half that suits the command."""
    return f"{data}:{half}" if options.get("split") and not _place_and_half(data)[1] else data


def _is_name(data: str) -> bool:
    return _place_and_half(data)[0].lower() in NAMED_SETS


def exists(data: str) -> bool:
    """True for a named set, a file or a folder, with or without :train or :test."""
    return _is_name(data) or expanded(_place_and_half(data)[0]).exists()


def is_table(data: str, encoding: str | None = None) -> bool:
    """True for an existing file that is none of the forms of DATA."""
    path = expanded(data)
    return not _is_name(data) and path.is_file() and not holds_images(path, encoding)


def image_files(given: str) -> list[Path] | None:
    """The image, or the images in the folder; None for any other form of DATA."""
    path = Path(given)
    if _is_name(given):
        return None
    if path.is_dir():
        return None if holds_data_files(path) else images_under(path)
    return [path] if is_image(path) else None


def only_image_files(inputs: Sequence[str]) -> list[Path]:
    """For a command that takes images and folders of images, and no other form of DATA."""
    files = []
    for given in inputs:
        if (found := image_files(given)) is None:
            raise FacerecError(f"{given}: is no image, nor a folder of images")
        files += found
    return files


def _place_and_half(name: str) -> tuple[str, str | None]:
    place, _, half = name.rpartition(":")
    if place and half.lower() in ("train", "test") and not Path(name).exists():
        return place, half.lower()
    if not name:
        raise FacerecError("DATA is empty; give a name, a folder or a file")
    return name, None


def _named(data: Data, place: str) -> NamedSet | None:
    named = NAMED_SETS.get(place.lower()) if isinstance(data, str) else None
    if named and Path(place).exists():
        warn(f"{place} means the named set; write ./{place} for the one in this folder")
    return named


def _read_path(path: Path, options: ReadOptions) -> Collection:
    path = expanded(path)
    if not path.exists():
        raise FacerecError(
            f"{path}: no such file or folder, nor a named set ({', '.join(NAMED_SETS)})"
        )
    return read_path(path, options)

"""An array file as a collection of images: their axis, their shape and their labels."""

import math
from dataclasses import replace
from pathlib import Path

import numpy as np

from facerec.data.arrays.variables import ArrayFile, Variable, read_array_file
from facerec.data.collection import Collection
from facerec.data.formats.array_roles import Roles, are_counts, find_roles, one_hot_rows
from facerec.data.formats.image_arrays import (
    COLUMNS,
    ROWS,
    ImageSet,
    ReadOptions,
    as_collection,
    check_shape,
    checked_stack,
    unflattened,
)
from facerec.data.in_memory import CHANNELS
from facerec.data.labels import labels_of
from facerec.data.orientation import (
    Shape,
    are_channels,
    are_pictures,
    evident_shape,
    rougher_end,
    square_shape,
)
from facerec.data.streams import naming_the_file
from facerec.errors import FacerecError, warn
from facerec.imaging.geometry import Size
from facerec.limits import MAX_IMAGES, MAX_UNPACKED_BYTES

FEWEST_PIXELS = 64  # of a flattened image whose array has three axes
OLIVETTI_SHAPE, OLIVETTI_PHOTOS = (4096, 400), 10
YALE_PEOPLE, YALE_PHOTOS = 15, 11
ONE_TO_TEN = {str(number) for number in range(1, 11)}


def read_images(files: list[Path], options: ReadOptions) -> Collection:
    (path,), sets, presumed_order = files, [], None
    with naming_the_file(path, "array file"):
        file = read_array_file(path, MAX_UNPACKED_BYTES, MAX_IMAGES, options.variable)
        for half, roles in find_roles(path, file, options).items():
            first = next(iter(roles.images.values()))
            images, labels = _images_and_labels(path, file, roles, options)
            check_shape(images.shape)
            if images.ndim == 4 and images.shape[1] in CHANNELS and images.shape[3] not in CHANNELS:
                images = np.moveaxis(images, 1, 3)  # PyTorch puts the channels first
            if images.ndim == 2:
                presumed_order = _presumed_order(file, first)
                options = _with_order_of_size(options, images, presumed_order)
                images = unflattened(path, images, options.stored_size)
            name = f"{path.name}:{half}" if half else path.name
            sets.append(ImageSet(name, checked_stack(images), labels, (path,)))
    collection = as_collection(sets, options.pixel_order, presumed_order)
    are_small = max(images.shape[1:3]) <= 28
    are_written = labels is not None and roles.labels and roles.labels.values.size == len(labels)
    if file.is_matlab and are_small and are_written and set(collection.labels) == ONE_TO_TEN:
        warn(f"{path}: the labels 1 to 10 are kept as written; among digits, 10 stands for 0")
    return collection


def _images_and_labels(
    path: Path, file: ArrayFile, roles: Roles, options: ReadOptions
) -> tuple[np.ndarray, np.ndarray | None]:
    """The images along the first axis, perhaps still flattened, and their labels."""
    if "" not in roles.images:
        return _one_variable_a_label(path, file, roles.images, options)
    variable = roles.images[""]
    if (people := _by_person(variable, roles.labels, options)) is not None:
        return _one_entry_a_person(path, variable, people, roles.labels)
    axes = _possible_axes(file, variable)
    labels = _labels(path, roles.labels, [variable.values.shape[axis] for axis in axes])
    if labels is None and not options.per_label:
        labels = _published_labels(path, file, variable)
    if labels is not None and len(axes) > 1:
        axes = [axis for axis in axes if variable.values.shape[axis] == len(labels)]
        if not axes:
            raise FacerecError(f"{variable} does not fit {len(labels):,} labels")
    return np.moveaxis(variable.values, _image_axis(path, file, variable, axes, options), 0), labels


def _by_person(
    images: Variable, labels: Variable | None, options: ReadOptions
) -> np.ndarray | None:
    """(person, photo, H, W) or (person, photo, pixel), if the array has an axis for each.

    The person's axis is the outer one: the last in MATLAB's order, and the first in NumPy's.
    """
    values = images.values
    if images.is_list or values.ndim < 3:
        return None
    people = (
        _flattened_by_person(values, options.size)
        if values.ndim == 3
        else _stacked_by_person(values)
    )
    if people is None:
        return None
    if people.ndim == 4 and people.shape[1] in CHANNELS and options.per_label != people.shape[1]:
        has_own_labels = labels is not None and labels.values.size != math.prod(people.shape[:2])
        if has_own_labels or are_channels(people):
            return None
    count, photos = people.shape[:2]
    is_swapped = options.per_label == count or (labels and labels.values.size == photos)
    return people.swapaxes(0, 1) if is_swapped and count != photos else people


def _flattened_by_person(values: np.ndarray, size: Size | None) -> np.ndarray | None:
    for people in (values.T, values):
        if people.shape[2] >= FEWEST_PIXELS and not are_pictures(people, (0, 1)):
            sample = people[:32, :8].reshape(-1, people.shape[2])
            if (size and math.prod(size) == people.shape[2]) or evident_shape(sample):
                return people
    return None


def _stacked_by_person(values: np.ndarray) -> np.ndarray | None:
    if values.shape[3] in CHANNELS and are_channels(np.moveaxis(values, 3, 1)):
        return None
    ways = [values.transpose(3, 2, 0, 1), values]
    has_channels = any(values.shape[axis] in CHANNELS for axis in (1, 2, 3))
    likely = [way for way in ways if are_pictures(way, (2, 3))] or ([] if has_channels else ways)
    return max(likely, key=lambda way: math.prod(way.shape[2:]), default=None)


def _one_entry_a_person(
    path: Path, variable: Variable, people: np.ndarray, names: Variable | None
) -> tuple[np.ndarray, np.ndarray]:
    count, photos = people.shape[:2]
    labels = _labels(path, names, [count, count * photos])
    if labels is None:
        labels = labels_of(np.arange(count) + 1)
        warn(
            f"{path}: {variable} is read as {count} people with {photos} images each; "
            f"if it is the other way round, give --per-label {count}"
        )
    images = people.reshape(-1, *people.shape[2:])
    return images, labels.repeat(photos) if len(labels) == count else labels


def _one_variable_a_label(
    path: Path, file: ArrayFile, variables: dict[str, Variable], options: ReadOptions
) -> tuple[np.ndarray, np.ndarray]:
    first, *_, last = variables.values()
    stacks = {
        axis: [np.moveaxis(variable.values, axis, 0) for variable in variables.values()]
        for axis in _possible_axes(file, first)
    }
    axes = [axis for axis in stacks if len({stack.shape[1:] for stack in stacks[axis]}) == 1]
    if not axes:
        raise FacerecError(f"the images of {first} to {last} differ in size; see --variable")
    chosen = stacks[_image_axis(path, file, first, axes, options)]
    warn(f"{path}: each of {first.name} to {last.name} is one label, named by its number")
    return np.concatenate(chosen), np.repeat(labels_of(list(variables)), list(map(len, chosen)))


def _labels(path: Path, variable: Variable | None, totals: list[int]) -> np.ndarray | None:
    """From one label for each image, from one-hot rows, or from a count for each label."""
    if variable is None:
        return None
    values = variable.values
    if values.size and max(values.shape, default=1) > MAX_IMAGES:
        raise FacerecError(f"has over {MAX_IMAGES:,} labels, the limit")
    if values.size not in totals and any(are_counts(variable, total) for total in totals):
        warn(f"{path}: {variable.name} is read as the number of images of label 1, 2, and so on")
        return labels_of(np.repeat(np.arange(values.size) + 1, values.ravel().astype(int)))
    if variable.is_vector:
        return labels_of(values.ravel())
    if (rows := one_hot_rows(values)) is not None:
        return labels_of(rows.argmax(axis=1))
    raise FacerecError(f"{variable} should hold one label an image; see --label-variable")


def _published_labels(path: Path, file: ArrayFile, images: Variable) -> np.ndarray | None:
    """Two well-known sets are passed round without labels, with each person's photos in a row."""
    shape = images.values.shape
    if file.is_matlab and (images.name, shape) == ("faces", OLIVETTI_SHAPE):
        warn(f"{path}: holds no labels; it is read as Olivetti's, with 10 photos of each person")
        return labels_of(np.arange(shape[1]) // OLIVETTI_PHOTOS + 1)
    people, rest = divmod(shape[0], YALE_PHOTOS)
    if images.is_list and "yale" in path.name.lower() and not rest and people <= YALE_PEOPLE:
        warn(
            f"{path}: holds no labels; going by its name, it is read as the Yale faces, "
            f"in which each person has {YALE_PHOTOS} photos in a row"
        )
        return labels_of(np.arange(shape[0]) // YALE_PHOTOS + 1)
    return None


def _possible_axes(file: ArrayFile, variable: Variable) -> list[int]:
    """Images are counted along the first axis, or along the last as in the lecture's matrices."""
    shape = variable.values.shape
    is_as_numpy_stacks = len(shape) == 4 or (len(shape) == 3 and shape[1] == shape[2])
    return [0] if variable.is_list or (is_as_numpy_stacks and not file.is_matlab) else [0, -1]


def _image_axis(
    path: Path, file: ArrayFile, variable: Variable, axes: list[int], options: ReadOptions
) -> int:
    """The axis that counts the images. The first test that only one axis passes decides."""
    if len(axes) == 1:
        return axes[0]
    values, size = variable.values, options.size
    stacks = {axis: np.moveaxis(values, axis, 0) for axis in axes}
    if not file.is_matlab:
        # NumPy's custom is the first axis, so only clear evidence in the pixels overrules it.
        if not _run_along_last_axis(values, size):
            return 0
        warn(f"{path}: the images of {variable} are counted along its last axis")
        return -1
    flat_tests = (
        lambda axis: size is not None and stacks[axis].shape[1] == math.prod(size),
        lambda axis: evident_shape(stacks[axis]) is not None,
        lambda axis: square_shape(stacks[axis].shape[1]) is not None,
    )
    picture_tests = (
        lambda axis: stacks[axis].shape[2:0:-1] == size,
        lambda axis: stacks[axis].shape[1] == stacks[axis].shape[2],
        lambda axis: rougher_end(values) == axis,
        lambda axis: are_pictures(stacks[axis], (1, 2)),
    )
    tests = flat_tests if values.ndim == 2 else picture_tests
    for test in (*tests, lambda axis: len(stacks[axis]) % (options.per_label or 1) == 0):
        if len(passing := list(filter(test, axes))) == 1:
            return passing[0]
    raise FacerecError(
        f"the images could lie along the first or the last axis of {variable}; give their width "
        "and height with --size WxH, or analyse it as a table with facerec pca"
    )


def _run_along_last_axis(values: np.ndarray, size: Size | None) -> bool:
    if values.ndim == 2:
        if size and math.prod(size) in values.shape:
            return math.prod(size) != values.shape[1]
        return evident_shape(values) is None and evident_shape(values.T) is not None
    if values.shape[-1] <= 28:  # in small digits, a pixel differs much from its neighbour
        return False
    # The last axis must be rougher than both others, since the frames of a film are alike too.
    return rougher_end(values) == rougher_end(values.swapaxes(0, 1)) == -1


def _presumed_order(file: ArrayFile, variable: Variable) -> str | None:
    """The likely order of the pixels in a flattened image. Only .mat files come in both."""
    if not file.is_matlab:
        return None
    # The published sets of Roweis and of Cai use these names.
    return COLUMNS if file.is_from_matlab or variable.name in ("faces", "fea") else ROWS


def _with_order_of_size(
    options: ReadOptions, rows: np.ndarray, presumed: str | None
) -> ReadOptions:
    """An oblong size settles the order, since a stored line is as long as a row or a column."""
    if options.pixel_order or not options.size or math.prod(options.size) != rows.shape[1]:
        return options
    width, height = options.size
    if width == height:
        return options
    orders: dict[Shape | None, str] = {(height, width): ROWS, (width, height): COLUMNS}
    return replace(options, pixel_order=orders.get(evident_shape(rows), presumed))

"""Which variables of an array file are the images, and which are their labels."""

import re
from collections import defaultdict
from pathlib import Path
from typing import NamedTuple

import numpy as np

from facerec.data.arrays.variables import ArrayFile, Variable, by_preference, listed
from facerec.data.formats.image_arrays import ReadOptions
from facerec.errors import FacerecError, warn

# In order of preference.
IMAGE_NAMES = ("images", "image", "imgs", "faces", "x", "fea", "data")
LABEL_NAMES = ("labels", "label", "y", "gnd", "target", "targets")
NUMBERED = re.compile(r"(?!arr_)(.*?)\{?([0-9]+)\}?")  # train7 or people{7}, but not numpy's arr_7


class Roles(NamedTuple):
    """Either one variable of images with perhaps one of labels, or one variable for each label."""

    images: dict[str, Variable]  # by label; the only key is "" if one variable holds all images
    labels: Variable | None = None


def find_roles(path: Path, file: ArrayFile, options: ReadOptions) -> dict[str, Roles]:
    """The roles for the whole file under "", or for its two halves under "train" and "test"."""
    labels = None
    if options.label_variable is not None:
        labels = file.named(options.label_variable, "--label-variable")
    if options.variable is not None:
        images = file.named(options.variable, "--variable")
        if not _could_be_images(images):
            raise FacerecError(f"{images} holds no images; see --variable")
        half = next((h for h in _halves(file.variables).values() if images in h), file.variables)
        return {"": Roles({"": images}, labels or _labels(half, images, file.is_matlab))}
    halves = _halves(file.variables)
    if labels and len(halves) > 1:
        raise FacerecError("has a training and a test set, so --label-variable needs --variable")
    others = [v for v in file.variables if all(v not in half for half in halves.values())]
    if unread := [v for v in others if _could_be_images(v) and "val" in v.name.lower()]:
        warn(f"{path}: only the training and test sets are read, and not {listed(unread)}")
    return {word: _roles(half, labels, file.is_matlab) for word, half in halves.items()}


def one_hot_rows(values: np.ndarray) -> np.ndarray | None:
    """The matrix or its transpose, if each row has a single 1 among zeros, or among -1s."""
    if values.ndim != 2 or values.dtype.kind not in "biuf" or min(values.shape) < 2:
        return None
    if values.max() != 1 or (low := values.min()) not in (0, -1):
        return None
    for rows in (values, values.T):
        if (np.count_nonzero(rows != low, axis=1) == 1).all() and (rows.max(axis=1) == 1).all():
            return rows
    return None


def are_counts(variable: Variable, total: int) -> bool:
    """Whether it could say how many images each person has, as `nfaces` does for Yale B."""
    if not (variable.is_numeric and variable.is_vector and 1 < variable.values.size < total):
        return False
    counts = variable.values
    return (
        bool(1 <= counts.min() <= counts.max() < total and counts.sum() == total)
        and not (counts % 1).any()
    )


def _halves(variables: list[Variable]) -> dict[str, list[Variable]]:
    """Names such as Keras's x_train, y_train, x_test and y_test make a training and a test set."""
    halves = {word: [v for v in variables if word in v.name.lower()] for word in ("train", "test")}
    if not halves["train"] and by_preference(halves["test"], IMAGE_NAMES):  # X beside Xtest
        rest = [v for v in variables if v not in halves["test"]]
        halves["train"] = rest if by_preference(rest, IMAGE_NAMES) else []
    has_both = all(any(map(_could_be_images, half)) for half in halves.values())
    return halves if has_both else {"": variables}


def _could_be_images(variable: Variable) -> bool:
    return variable.is_numeric and 2 <= variable.values.ndim <= 4


def _roles(variables: list[Variable], labels: Variable | None, is_matlab: bool) -> Roles:
    candidates = [v for v in variables if _could_be_images(v) and v is not labels]
    large = [v for v in candidates if not v.is_vector]
    found = by_preference(candidates, IMAGE_NAMES) or [
        v for v in large if len(large) == 1 or one_hot_rows(v.values) is None
    ]
    if len(found) == 1:
        return Roles({"": found[0]}, labels or _labels(variables, found[0], is_matlab))
    if not labels and (numbered := _numbered(variables)):
        return Roles(numbered)
    raise FacerecError(
        f"holds {listed(variables)}; say which are the images with --variable NAME, "
        "and the labels with --label-variable NAME"
    )


def _numbered(variables: list[Variable]) -> dict[str, Variable]:
    """Variables such as train0, train1, ..., by their numbers, if they are the only such series.

    Beside X1 and X2, a second series y1 and y2 shows that the numbers are not the labels.
    """
    series: dict[str, dict[str, Variable]] = defaultdict(dict)
    for variable in variables:
        if match := NUMBERED.fullmatch(variable.name):
            series[match[1]][match[2]] = variable
    if len(series) != 1 or by_preference(variables, LABEL_NAMES):
        return {}
    (members,) = series.values()
    if len(members) < 2 or not all(map(_could_be_images, members.values())):
        return {}
    return {number: members[number] for number in sorted(members, key=int)}


def _labels(variables: list[Variable], images: Variable, is_matlab: bool) -> Variable | None:
    """The variable that is named as labels, or else the only one that fits the images' number."""
    others = [variable for variable in variables if variable is not images]
    shape = images.values.shape
    ends = {shape[0]} if images.is_list else {shape[0], shape[-1]}
    totals = ends if is_matlab else {shape[0]}  # in NumPy, a mean image would fit the last axis
    found = (
        by_preference(others, LABEL_NAMES)
        or [v for v in others if v.is_vector and v.values.size in totals]
        or [v for v in others if (r := one_hot_rows(v.values)) is not None and len(r) in totals]
        or [v for v in others if any(are_counts(v, total) for total in ends)]
    )
    if len(found) > 1:
        raise FacerecError(
            f"the labels could be any of {listed(found)}; choose with --label-variable NAME"
        )
    return found[0] if found else None

"""Checks for the public figure functions, which take the obvious thing or name what they want."""

from typing import Any

import numpy as np

from facerec.errors import FacerecError


def is_model(given: Any) -> bool:
    return hasattr(given, "fit")


def learned(given: Any, attribute: str) -> Any:
    """That attribute of a fitted model, whether ours or scikit-learn's. Anything else stays."""
    if not is_model(given):
        return given
    try:
        return getattr(given, attribute)
    except (AttributeError, ValueError):
        name = type(given).__name__
        raise FacerecError(f"this {name} has no {attribute}; give a fitted PCA") from None


def numbers(given: Any, wanted: str, *shapes: tuple[int | None, ...]) -> np.ndarray:
    """An array of one of the shapes, in which None is any length. `wanted` describes it."""
    try:
        array = np.asarray(given)
        array = array if array.dtype.kind in "biuf" else array.astype(float)
    except (TypeError, ValueError):
        raise FacerecError(f"this is a {type(given).__name__}; give {wanted}") from None

    def fits(shape: tuple[int | None, ...]) -> bool:
        lengths = zip(shape, array.shape, strict=False)
        return len(shape) == array.ndim and all(want in (None, has) for want, has in lengths)

    if not (array.size and any(map(fits, shapes))):
        raise FacerecError(f"this array has the shape {array.shape}; give {wanted}")
    return array


def spectrum(given: Any, attribute: str) -> np.ndarray:
    """Eigenvalues, or their shares."""
    wanted = f"a fitted PCA, or its {attribute}"
    values = numbers(learned(given, attribute), wanted, (None,))
    if (np.diff(values.astype(float)) > 1e-6 * abs(values[0])).any():
        raise FacerecError(f"these numbers do not fall from the largest; give {wanted}")
    return values


def image_list(given: Any, may_be_coloured: bool = False) -> list[np.ndarray]:
    """From an array of images, a list of them, or a `Dataset`."""
    wanted = "images with a height and a width, such as X.reshape(-1, height, width)"
    given = getattr(given, "images", given)
    if isinstance(given, list | tuple) and given:
        shapes = [(None, None), (None, None, 3)] if may_be_coloured else [(None, None)]
        return [numbers(image, wanted, *shapes) for image in given]
    return list(numbers(given, wanted, (None, None, None)))


def check_length(name: str, given: Any, count: int, noun: str) -> None:
    if given is not None and len(given) != count:
        raise FacerecError(f"there are {len(given):,} {name} for {count:,} {noun}; give one each")

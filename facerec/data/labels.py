"""Labels and names as people read them."""

import re
import unicodedata
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike

from facerec.errors import FacerecError
from facerec.limits import MAX_LABEL_LENGTH
from facerec.subspace.blocks import slices

STEP = 2**16

LabelValue = str | int | float  # a label as a program gave it


def composed(text: str) -> str:
    """One spelling for é, which macOS writes as e and an accent."""
    return unicodedata.normalize("NFC", text)


def legible(text: str) -> str:
    """Spell out the bytes of a file's name that are not UTF-8, so that it can be written."""
    return text.encode(errors="backslashreplace").decode()


def as_labels(texts: Iterable[str]) -> np.ndarray:
    index: dict[str, int] = {}
    codes = np.fromiter((index.setdefault(text, len(index)) for text in texts), np.int32)
    names = [composed(text.strip().replace("\xa0", " ")) for text in index]
    # NumPy gives every label as much memory as the longest, so one huge label would exhaust it.
    if len(longest := max(names, key=len, default="")) > MAX_LABEL_LENGTH:
        raise FacerecError(
            f"the label {longest[:30]!r}… has over {MAX_LABEL_LENGTH} characters, the limit"
        )
    return np.array([legible(name) for name in names], dtype=str)[codes]


def labels_of(values: ArrayLike) -> np.ndarray:
    """Labels from an array of numbers, bytes or texts. 1.0 and 1 are the same label."""
    given = np.asarray(values)
    if given.dtype.kind in "OU":
        return as_labels(map(spelled, given.ravel().tolist())).reshape(given.shape)
    names, codes = np.unique(given.ravel(), return_inverse=True)
    return as_labels(map(spelled, names))[codes].reshape(given.shape)


def values_of(values: ArrayLike) -> dict[str, LabelValue]:
    """For each label's text, the value that was given for it, where that is not the same text."""
    given = dict.fromkeys(np.asarray(values).ravel().tolist())
    plain = [value.item() if isinstance(value, np.generic) else value for value in given]
    kept = [value for value in plain if isinstance(value, LabelValue)]
    pairs = zip(as_labels(map(spelled, kept)).tolist(), kept, strict=True)
    return {text: value for text, value in pairs if text != value}


def spelled(value: object) -> str:
    """One label as text."""
    if isinstance(value, str):
        return value
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    if str(value) in ("None", "nan", "<NA>", "inf", "-inf"):
        raise FacerecError(f"a label is missing: it is {value}")
    is_whole = isinstance(value, float | np.floating) and value.is_integer()
    return str(int(value) if is_whole else value)  # type: ignore[call-overload]


def check_label_count(count: int, labels: np.ndarray) -> None:
    if labels.shape != (count,):
        raise FacerecError(f"there are {count} images, and labels of shape {labels.shape}")


def natural_key(text: str) -> tuple[list[str | int], str]:
    """Sorts s2 before s10, whatever the letter case."""
    parts = re.split(r"([0-9]{1,30})", composed(text).casefold())
    return [int(part) if at % 2 else part for at, part in enumerate(parts)], text


def distinct(labels: np.ndarray) -> list[str]:
    return sorted(_sorted_names(labels).tolist(), key=natural_key)


def case_twins(names: Iterable[str]) -> list[tuple[str, str]]:
    """The pairs that differ only in letter case, each with the earlier name first."""
    seen: dict[str, str] = {}
    pairs = ((seen.setdefault(name.casefold(), name), name) for name in names)
    return [(first, name) for first, name in pairs if first != name]


def twins_warning(first: str, second: str) -> str:
    return f"{first!r} and {second!r} differ only in case, and count as two labels"


def positions(labels: np.ndarray, names: list[str]) -> np.ndarray:
    """Each label's index in `names`."""
    index = {name: at for at, name in enumerate(names)}
    present, codes = coded(labels)
    return np.array([index[name] for name in present.tolist()], dtype=np.int32)[codes]


def renumbered(codes: np.ndarray) -> np.ndarray:
    """The codes in the same order, with the gaps between them closed: 0 … C − 1."""
    return np.unique(codes, return_inverse=True)[1]


def coded(labels: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The distinct labels, and each label's index among them."""
    names = _sorted_names(labels)
    return names, np.searchsorted(names, labels)


def _sorted_names(labels: np.ndarray) -> np.ndarray:
    # Millions of labels hold only a few different names. A set finds those faster than np.unique.
    names: set[str] = set()
    for part in slices(len(labels), STEP):
        names.update(labels[part].tolist())
    return np.array(sorted(names), dtype=labels.dtype)

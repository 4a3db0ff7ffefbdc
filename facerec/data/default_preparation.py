"""The preparation that suits some images, where the user leaves it open."""

from collections import Counter
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np
from PIL import Image

from facerec.data.collection import Collection
from facerec.data.sources import Source
from facerec.errors import FacerecError, held_warnings, some, warn
from facerec.imaging.digits import looks_handwritten
from facerec.imaging.digits.framing import MNIST_SIDE, is_conventional
from facerec.imaging.geometry import Box, Size, checked_crop, checked_size, shrunk_to
from facerec.imaging.preparation import (
    DECODED_SIDE,
    DEFAULT_FINDERS,
    FACE_SIZE,
    Preparation,
    check_kind,
    check_switch,
)
from facerec.levels import LevelHints, usual_levels
from facerec.parallel import in_order

LONGEST_SIDE = {"faces": 256, "digits": MNIST_SIDE}
SAMPLE = 63  # so many images are looked at, to tell whether they are handwriting
FEW = 0.1  # if at most this share of the images has another size, those are likely mistakes


def choose_preparation(
    name: str,
    collection: Collection,
    rows: np.ndarray,
    kind: str | None = None,
    size: Any = None,
    squeeze: bool = False,
    crop: Any = None,
    detect: bool = False,
) -> Preparation:
    """Fill in what the user left open, from the images themselves."""
    source = collection.source
    check_switch("detect", detect)
    box = None if crop is None else checked_crop(crop)
    size = None if size is None else checked_size(size)
    kind = kind or ("faces" if detect else collection.kind or _default_kind(source))
    check_kind(kind)
    hints = source.hints(name, collection.levels, None)
    is_guess = source.pixel_range and not usual_levels(source.pixel_range)
    levels = collection.levels or (hints.given if is_guess else None)
    prepared = partial(Preparation, kind, crop=box, squeeze=squeeze, levels=levels)
    if detect:
        if kind != "faces":
            raise FacerecError("detection finds faces; leave it out for digits")
        return prepared(size or FACE_SIZE, finder=DEFAULT_FINDERS[kind])
    if collection.kind == "digits" and not (size or box):  # bitmaps need no shrinking
        size = source.size
    if kind == "digits":
        sample = _sample(source, rows, hints, box)
        frame = size or (sample[0].size if _is_framed(sample) else (MNIST_SIDE, MNIST_SIDE))
        if _is_handwriting(sample, frame, source):
            return prepared(frame, finder=DEFAULT_FINDERS[kind])
    usual = source.size or _commonest_size(name, source, rows, is_deciding=not (size or box))
    size = size or shrunk_to(
        (box[2] - box[0], box[3] - box[1]) if box else usual, LONGEST_SIDE[kind]
    )
    return prepared(size, crop_of=usual if box else None)


def kind_of_size(size: Size) -> str:
    return "digits" if max(size) <= MNIST_SIDE else "faces"


def _default_kind(source: Source) -> str:
    return kind_of_size(source.size) if source.size else "faces"


def _sample(
    source: Source, rows: np.ndarray, hints: LevelHints, crop: Box | None
) -> list[Image.Image]:
    """Some of the originals, evenly spread. A bad one is reported later, when all are read."""

    def thumbnail(row: int) -> Image.Image | None:
        try:
            (original,) = source.greys(np.array([row]), hints, None if crop else DECODED_SIDE)
        except FacerecError:
            return None
        image = original.crop(crop)
        image.thumbnail((512, 512))
        return image

    spread = rows[:: max(1, -(-len(rows) // SAMPLE))]
    with held_warnings():
        return [image for image in in_order(thumbnail, spread.tolist()) if image is not None]


def _is_framed(sample: list[Image.Image]) -> bool:
    """True for small images of one size, which someone has prepared already."""
    return len({image.size for image in sample}) == 1 and max(sample[0].size) <= MNIST_SIDE


def _is_handwriting(sample: list[Image.Image], frame: Size, source: Source) -> bool:
    if not sample:
        return False
    # Arrays of the right size are learned as they are, so photos must end up looking like them.
    if _is_framed(sample) or (source.size and sample[0].size == frame):
        stack = np.array(sample)
        if all(np.mean(list(map(is_conventional, each))) < 0.75 for each in (stack, 255 - stack)):
            return False
    return looks_handwritten(sample)


def _commonest_size(name: str, source: Source, rows: np.ndarray, is_deciding: bool) -> Size:
    """The size of most of the images. A warning names the others, if they are few.

    If they are many, it comes only when `is_deciding`: the user has given no size and no crop.
    """
    each = source.sizes(rows)
    known = {row: size for row, size in zip(rows, each, strict=True) if size}
    sizes = Counter(known.values() or [source.size_of(rows[0])])
    usual = sizes.most_common(1)[0][0]
    odd = [PurePath(source.name(row)).name for row, size in known.items() if size != usual]
    are_few = len(odd) <= FEW * len(rows)
    if is_deciding and not are_few:
        warn(
            f"{name}: the images come in {len(sizes)} sizes, most often {usual[0]}x{usual[1]}; "
            "all are scaled and trimmed to one"
        )
    elif odd and are_few:
        warn(
            f"{name}: {len(odd):,} of {len(rows):,} images differ in size from the others' "
            f"{usual[0]}x{usual[1]}: {some(odd)}. "
            "They are scaled and trimmed to fit; --ignore GLOB leaves them out"
        )
    return usual

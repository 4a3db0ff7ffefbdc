"""The preparation that suits some images, where the user leaves it open."""

from collections import Counter
from functools import partial
from pathlib import PurePath
from typing import Any

import numpy as np
from PIL import Image

from facerec.data.collection import Collection
from facerec.data.sources import Source
from facerec.errors import FacerecError, MissingPackageError, held_warnings, some, warn
from facerec.imaging.digits import looks_handwritten
from facerec.imaging.digits.framing import MNIST_SIDE, is_conventional
from facerec.imaging.geometry import Box, Size, checked_crop, checked_size, shrunk_to
from facerec.imaging.preparation import (
    DECODED_SIDE,
    DECODED_SIDE_FOR_FACES,
    DEFAULT_FINDERS,
    FACE_SIZE,
    Preparation,
    check_kind,
    check_switch,
    finder_named,
)
from facerec.levels import LevelHints, usual_levels
from facerec.parallel import in_order

LONGEST_SIDE = {"faces": 256, "digits": MNIST_SIDE}
SAMPLE = 63  # so many images are looked at, to tell whether they are handwriting
GLANCE = 9  # and so many for a first look
LEAST_PHOTO_SIDE = 128  # a smaller picture has been cut out
CLOSE_CROP = 0.33  # a face that was cut out takes at least this share of its picture
# An album may mix close-ups with wider views, and the finder does close-ups no harm.
ENOUGH_WHOLE, ENOUGH_OTHERS = 2, 4
MOST_BUSYNESS = {False: 0.12, True: 0.17}  # of handwriting; labels that are digits speak for it
FEW = 0.1  # if at most this share of the images has another size, those are likely mistakes


def choose_preparation(
    name: str,
    collection: Collection,
    rows: np.ndarray,
    kind: str | None = None,
    size: Any = None,
    squeeze: bool = False,
    crop: Any = None,
    detect: bool | None = None,
) -> Preparation:
    """Fill in what the user left open, from the images themselves."""
    source = collection.source
    box = None if crop is None else checked_crop(crop)
    size = None if size is None else checked_size(size)
    hints = source.hints(name, collection.levels, None)
    if detect is None:
        kind, detect = _by_looks(name, collection, rows, hints, kind or collection.kind, box)
    check_switch("detect", detect)
    kind = kind or ("faces" if detect else collection.kind or _default_kind(source))
    check_kind(kind)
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


def _by_looks(
    name: str,
    collection: Collection,
    rows: np.ndarray,
    hints: LevelHints,
    kind: str | None,
    crop: Box | None,
) -> tuple[str | None, bool]:
    """The kind, if the pictures show it, and whether they are whole photos of people."""
    source = collection.source
    if kind == "digits" or (source.size and max(source.size) < LEAST_PHOTO_SIDE):
        return kind, False
    photos = _sample(source, rows, hints, crop, GLANCE, DECODED_SIDE_FOR_FACES)
    are_digits = set(collection.labels[rows].tolist()) <= set("0123456789")
    may_be_writing = kind is None and _have_plain_ground(photos, are_digits)
    if crop and not may_be_writing:
        return kind, False
    try:
        shares = _face_shares(photos, DEFAULT_FINDERS["faces"])
    except MissingPackageError as error:
        # Faces that are cut out, and handwriting, need no OpenCV. A weaker finder can tell those.
        shares = _face_shares(photos, "lbp-cascade")
        are_large = np.median([max(photo.size) for photo in photos]) > LONGEST_SIDE["faces"]
        if are_large and not may_be_writing and np.median(shares) < CLOSE_CROP:
            raise MissingPackageError(
                f"{name}: seems to be whole photos (if not, give --no-detect), and {error}"
            ) from error
    enough = min(ENOUGH_WHOLE, max(1, len(shares) / 2))
    shows_faces = np.count_nonzero(shares) >= enough
    if may_be_writing and not shows_faces and looks_handwritten(_sample(source, rows, hints, crop)):
        return "digits", False
    return kind, not crop and sum(0 < share < CLOSE_CROP for share in shares) >= enough


def _have_plain_ground(photos: list[Image.Image], are_digits: bool) -> bool:
    """True for a few marks on paper, and false for a face, which has shading all over."""
    from scipy.ndimage import median_filter  # slow to import

    def busyness(photo: Image.Image) -> float:
        pixels = np.asarray(photo.resize(shrunk_to(photo.size, 48)), float)
        marks = np.abs(pixels - median_filter(pixels, max(pixels.shape) // 3 | 1, mode="nearest"))
        return np.quantile(marks, 0.6) / max(np.quantile(marks, 0.99), 1)

    return bool(photos) and np.median([*map(busyness, photos)]) < MOST_BUSYNESS[are_digits]


def _face_shares(photos: list[Image.Image], finder: str) -> list[float]:
    """How much of each photo its largest face takes, until it is clear what kind they are."""
    shares: list[float] = []
    for photo in (photo for photo in photos if max(photo.size) >= LEAST_PHOTO_SIDE):
        views = finder_named("faces", finder).views(photo, FACE_SIZE, photo.size)
        width = max((view.box[2] - view.box[0] for view in views if view.box), default=0)
        shares.append(width**2 / (photo.width * photo.height))
        whole = sum(0 < share < CLOSE_CROP for share in shares)
        if whole == ENOUGH_WHOLE or len(shares) - whole == ENOUGH_OTHERS:
            break
    return shares


def _sample(
    source: Source,
    rows: np.ndarray,
    hints: LevelHints,
    crop: Box | None,
    count: int = SAMPLE,
    side: int = 2 * DECODED_SIDE,
) -> list[Image.Image]:
    """Some of the originals, evenly spread. A bad one is reported later, when all are read."""

    def thumbnail(row: int) -> Image.Image | None:
        try:
            (original,) = source.greys(np.array([row]), hints, None if crop else side // 2)
        except FacerecError:
            return None
        image = original.crop(crop)
        image.thumbnail((side, side))
        return image

    spread = rows[:: max(1, -(-len(rows) // count))]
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

"""From a file, its bytes, a Pillow image or an array to upright pixels of 8 bits."""

import io
import os
import struct
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from importlib.util import find_spec
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from PIL import ExifTags, Image

from facerec.errors import FacerecError, cause, held_warnings, warn
from facerec.imaging import tiff
from facerec.imaging.geometry import Size
from facerec.levels import (
    EIGHT_BITS,
    NO_HINTS,
    UNIT,
    LevelHints,
    Levels,
    StoredRange,
    to_uint8,
)
from facerec.limits import MAX_IMAGE_PIXELS

# One image. An array is (H, W) or (H, W, channels). An open file is read from its start.
Picture = str | os.PathLike[str] | bytes | IO[bytes] | Image.Image | np.ndarray

FORMATS = ("JPEG", "PNG", "PPM", "TIFF", "BMP", "GIF", "WEBP", "AVIF", "JPEG2000")
SUFFIXES = {
    *(".jpg", ".jpeg", ".jfif", ".png", ".pgm", ".ppm", ".pbm", ".pnm", ".tif", ".tiff"),
    *(".bmp", ".gif", ".webp", ".avif", ".jp2", ".heic", ".heif", ".hif"),
}
HEIF_BRANDS = (b"heic", b"heix", b"heim", b"heis", b"hevc", b"hevx", b"mif1", b"msf1")
TO_UPRIGHT = {  # by EXIF orientation
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
SIDEWAYS = (5, 6, 7, 8)  # the orientations that swap width and height
PNG_NOTES = (b"eXIf", b"tEXt", b"zTXt", b"iTXt")  # the chunks that can hold an orientation
PALE = 160  # a drawing with no darker grey would hardly show on white
SETTLED = LevelHints(EIGHT_BITS)  # for an image that has been brought to 0..255 already
HEADER_ONLY = LevelHints(Levels(-1e20, 1e20))  # any values will do where no pixel is used


class Decoded(NamedTuple):
    image: Image.Image
    full_size: Size  # of the upright original, which a large JPEG is decoded smaller than


def decode(
    picture: Picture,
    name: str | None = None,
    hints: LevelHints = NO_HINTS,
    *,
    at_least: int | None = None,
    mode: str = "L",
) -> Decoded:
    """The upright image, grey or "RGB". A large JPEG may shrink, to no side under `at_least`."""
    name = name_of(picture, name)
    with _opened(picture, name, hints) as (image, hints):
        full_size = _upright_size(image)
        if image is not picture:  # a program's own image is left as it is
            if image.format != "MPO" and getattr(image, "is_animated", False):
                warn(f"{name}: has several pages or frames; only the first is used")
            if at_least and image.format in ("JPEG", "MPO"):  # HEIC would give its thumbnail
                image.draft(None, (at_least, at_least))
        image.load()  # which turns a TIFF, and drops its orientation
        # ImageOps.exif_transpose also rewrites the EXIF data, and fails on some cameras' odd tags.
        turn = TO_UPRIGHT.get(_orientation(image))
        plain = _in_eight_bits(image, mode, name, hints)
        plain.info = {}  # or a saved copy might be turned again
        return Decoded(plain if turn is None else plain.transpose(turn), full_size)


def grey_stack(images: np.ndarray, levels: Levels) -> np.ndarray:
    """(N, H, W) uint8, from that shape or (N, H, W, channels), as their files would be read."""
    if images.ndim == 3 or images.shape[3] == 1:
        return to_uint8(images, levels).reshape(images.shape[:3])
    colours = to_uint8(images, levels)
    if images.shape[3] == 4 and images[..., 3].max() == 1:  # opacity, on a scale of its own
        colours = np.concatenate([colours[..., :3], to_uint8(images[..., 3:], UNIT)], axis=3)
    return np.array([_opaque(Image.fromarray(image)).convert("L") for image in colours])


def name_of(picture: Picture, name: str | None = None) -> str:
    """What messages call a picture."""
    return name or (os.fspath(picture) if isinstance(picture, str | os.PathLike) else "the image")


def is_image(path: Path) -> bool:
    """True for a file named as an image, even a damaged one, and for an image named otherwise."""
    if path.suffix.lower() in SUFFIXES:
        return True
    if not path.is_file():  # opening a pipe would wait for ever
        return False
    try:
        upright_size(path)
    except FacerecError as error:
        return isinstance(error.__cause__, ImportError | Image.DecompressionBombError)
    return True


def upright_size(picture: Picture, name: str | None = None) -> Size:
    """The size that `decode` would give, from the file's header."""
    with _opened(picture, name_of(picture, name)) as (image, _):
        # Pillow would decode a whole PNG, to see whether an orientation follows its pixels.
        if image.format == "PNG" and image is not picture and (file := getattr(image, "fp", None)):
            file.seek(0)
            content = file.read()
            if not any(chunk in content for chunk in PNG_NOTES):
                return image.size
        return _upright_size(image)


def stored_range(picture: Picture) -> StoredRange | None:
    """The range of a picture's stored values. None if it is unreadable, or declares over 8 bits."""
    ranges = []

    def note(found: StoredRange) -> tuple[str, StoredRange]:
        ranges.append(found)
        return "", found

    with suppress(FacerecError), held_warnings():
        decode(picture, hints=LevelHints(collection=note), at_least=1)
    return ranges[0] if ranges else None


@contextmanager
def _opened(
    picture: Picture, name: str, hints: LevelHints = HEADER_ONLY
) -> Iterator[tuple[Image.Image, LevelHints]]:
    """The image, and the hints that still apply to its values."""
    try:
        if isinstance(picture, Image.Image):
            yield picture, hints
        elif isinstance(picture, np.ndarray):
            levels = hints.of_picture(picture, name, None)
            yield Image.fromarray(grey_stack(picture[np.newaxis], levels)[0]), SETTLED
        elif isinstance(picture, str | os.PathLike):
            # Given a name, Pillow maps a plain TIFF into memory, and scrambles a sideways one.
            with Path(picture).open("rb") as stream:
                yield _identified(stream, name, hints)
        else:
            yield _identified(
                io.BytesIO(picture) if isinstance(picture, bytes) else picture, name, hints
            )
    except FacerecError:
        raise
    except Exception as error:  # decoders raise errors of many kinds on damaged files
        raise FacerecError(f"{name}: unreadable image: {cause(error)}") from error


def _identified(stream: IO[bytes], name: str, hints: LevelHints) -> tuple[Image.Image, LevelHints]:
    """As `Image.open`, whose limit refuses a large phone photo and is one for the whole process."""
    stream.seek(0)
    start = stream.read(32)
    stream.seek(0)
    is_heif = start[4:8] == b"ftyp" and start[8:12] in HEIF_BRANDS and b"avif" not in start
    image = _by_pillow_heif(stream) if is_heif else _by_pillow(stream, start)
    if start.startswith(tiff.SIGNATURES) and (image is None or tiff.is_misread_by_pillow(image)):
        image, is_settled = tiff.read_tiff(stream, name, hints)
        hints = SETTLED if is_settled else hints
    if image is None:
        raise ValueError(f"it is damaged, or none of {', '.join(FORMATS)}, HEIC")
    if image.width * image.height > MAX_IMAGE_PIXELS:
        raise Image.DecompressionBombError(f"it has over {MAX_IMAGE_PIXELS:,} pixels, the limit")
    return image, hints


def _by_pillow_heif(stream: IO[bytes]) -> Image.Image:
    if find_spec("pillow_heif") is None:
        raise ImportError("HEIC needs the heic extra: pip install pillow-heif")
    from pillow_heif import HeifImageFile

    return HeifImageFile(stream)


def _by_pillow(stream: IO[bytes], start: bytes) -> Image.Image | None:
    for load_plugins in (Image.preinit, Image.init):  # the common formats load much sooner
        load_plugins()
        for reader, accepts in (Image.OPEN[name] for name in FORMATS if name in Image.OPEN):
            if accepts and accepts(start) is True:
                with suppress(SyntaxError, IndexError, TypeError, ValueError, struct.error):
                    return reader(stream, "")
    return None


def _orientation(image: Image.Image) -> int:
    return image.getexif().get(ExifTags.Base.Orientation, 1)


def _upright_size(image: Image.Image) -> Size:
    # Pillow already reports a TIFF's size as turned.
    is_sideways = image.format != "TIFF" and _orientation(image) in SIDEWAYS
    return image.size[::-1] if is_sideways else image.size


def _declared_levels(image: Image.Image) -> Levels | None:
    if image.mode.startswith("I;16") or (image.mode, image.format) == ("I", "PPM"):
        bits = getattr(image, "tag_v2", {}).get(ExifTags.Base.BitsPerSample, (16,))[0]
        return Levels(0, 2**bits - 1)
    return None if image.mode in ("I", "F") else EIGHT_BITS


def _deep_pixels(image: Image.Image) -> np.ndarray:
    pixels = np.asarray(image)
    has_16_bits = image.mode == "I" and pixels.min() >= 0 and pixels.max() < 2**16
    return pixels.astype(np.uint16) if has_16_bits else pixels


def _in_eight_bits(image: Image.Image, mode: str, name: str, hints: LevelHints) -> Image.Image:
    declared, is_inverted = _declared_levels(image), False
    if declared == EIGHT_BITS:
        image = _opaque(image.convert("RGB") if image.mode == "LAB" else image).convert(mode)
        if hints.given and hints.given.white > 2 * EIGHT_BITS.white:
            raise FacerecError(
                f"{name}: is read as 0..255, so the levels that were given do not fit it"
            )
        pixels = np.asarray(image)
    else:  # Pillow's own conversion would clip these at 255
        pixels, tags = _deep_pixels(image), getattr(image, "tag_v2", {})
        is_inverted = tags.get(ExifTags.Base.PhotometricInterpretation) == 0
    pixels = to_uint8(pixels, hints.of_picture(pixels, name, declared))
    return Image.fromarray(255 - pixels if is_inverted else pixels).convert(mode)


def _opaque(image: Image.Image) -> Image.Image:
    """Lay a transparent image on white, or on black if it is a drawing in pale ink."""
    if not image.has_transparency_data:
        return image
    image = image.convert("RGBA")
    alpha = np.asarray(image.getchannel("A"))
    visible = np.asarray(image.convert("L"))[alpha > alpha.max() // 2]
    is_pale_drawing = 0 < visible.size < alpha.size / 2 and np.quantile(visible, 0.01) > PALE
    backing = Image.new("RGB", image.size, "black" if is_pale_drawing else "white")
    backing.paste(image, mask=image)
    return backing

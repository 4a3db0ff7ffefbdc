"""The TIFF files that Pillow refuses or misreads, which are those with many bits a sample."""

from typing import IO, Any

import numpy as np
from PIL import ExifTags, Image

from facerec.levels import LevelHints, Levels, to_uint8
from facerec.limits import MAX_IMAGE_PIXELS

SIGNATURES = (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")
# As the TIFF standard numbers them.
UNCOMPRESSED, PREMULTIPLIED, DEFLATED = 1, 1, (8, 32946)
WHITE_IS_ZERO, BLACK_IS_ZERO, RGB = 0, 1, 2


def is_misread_by_pillow(image: Any) -> bool:
    if image.format != "TIFF":
        return False
    tags = image.tag_v2
    compression = tags.get(ExifTags.Base.Compression, UNCOMPRESSED)
    if image.mode in ("F", "I"):
        return tags.prefix == b"MM" and compression != UNCOMPRESSED  # it swaps their bytes twice
    # It scrambles deep colour that is stored in planes, and drops the lower 8 bits of the rest.
    is_deep = image.mode in ("RGB", "RGBA") and max(tags.get(ExifTags.Base.BitsPerSample, (1,))) > 8
    return is_deep and compression in (UNCOMPRESSED, *DEFLATED)


def read_tiff(stream: IO[bytes], name: str, hints: LevelHints) -> tuple[Image.Image, bool]:
    """The first page, and whether the hints have been used up in bringing it to 8 bits."""
    from tifffile import TiffFile

    stream.seek(0)
    with TiffFile(stream, name="") as file:
        page = file.pages.first
        if page.imagewidth * page.imagelength > MAX_IMAGE_PIXELS:
            raise Image.DecompressionBombError(
                f"it has over {MAX_IMAGE_PIXELS:,} pixels, the limit"
            )
        colours = 3 if page.photometric == RGB else 1
        if page.photometric > RGB or page.imagedepth > 1 or page.samplesperpixel > colours + 1:
            raise ValueError("it is damaged, or its samples are neither grey nor RGB")
        # (planes, depth, H, W, samples), of which either the planes or the samples are one.
        stored = _unpacked(page, stream).reshape(page.shaped)
        pixels = np.moveaxis(stored[:, 0], 0, -1).reshape(*page.shaped[2:4], -1)
        orientation = page.tags.valueof("Orientation", 1)
    declared = Levels(0, 2**page.bitspersample - 1) if pixels.dtype.kind == "u" else None
    is_plain = pixels.shape[2] == 1 and not declared and page.photometric == BLACK_IS_ZERO
    if is_plain:  # its levels are settled with those of the other images
        image = Image.fromarray(pixels[..., 0].astype(np.float32))
    else:
        bands = to_uint8(pixels, hints.of_picture(pixels[..., :colours], name, declared))
        if page.photometric == WHITE_IS_ZERO:
            bands[..., 0] = 255 - bands[..., 0]
        mode = "RGB" if colours == 3 else "L"
        if pixels.shape[2] > colours:
            bands[..., -1] = to_uint8(
                pixels[..., -1], declared or Levels(0, pixels[..., -1].max() or 1)
            )
            mode += "a" if PREMULTIPLIED in page.extrasamples else "A"
        image = Image.frombytes(mode, bands.shape[1::-1], bands.tobytes()).convert(mode.upper())
    image.getexif()[ExifTags.Base.Orientation] = int(orientation)
    return image, not is_plain


def _unpacked(page: Any, stream: IO[bytes]) -> np.ndarray:
    """tifffile needs another large package for samples that are not whole bytes, as of 12 bits."""
    bits = page.bitspersample
    if bits % 8 == 0 or page.compression != UNCOMPRESSED or page.is_tiled:
        return page.asarray()
    samples, strips = page.shaped[3] * page.shaped[4], []  # in one line, which ends on a byte
    for offset, length in zip(page.dataoffsets, page.databytecounts, strict=True):
        stream.seek(offset)
        strips.append(stream.read(length))
    lines = np.frombuffer(b"".join(strips), np.uint8).reshape(-1, -(-samples * bits // 8))
    weights = (1 << np.arange(bits)[::-1]).astype(np.uint16)
    return np.array(
        [np.unpackbits(line, count=samples * bits).reshape(-1, bits) @ weights for line in lines]
    )

import io
import struct

import numpy as np
import pytest
import tifffile
from numpy.testing import assert_allclose
from PIL import Image

from facerec import FacerecError, load_dataset
from facerec.imaging.decoding import decode, upright_size

COLOURS = np.random.default_rng(0).integers(0, 256, (6, 7, 3), np.uint8)
GREY = np.asarray(Image.fromarray(COLOURS).convert("L"))
OPAQUE = np.full_like(GREY, 255)
RGB, ALPHA = {"photometric": "rgb"}, {"extrasamples": ["unassalpha"]}
BLACK_IS_ZERO = {"photometric": "minisblack"}


def deep(levels):
    return levels.astype(np.uint16) * 257


FORMS = {
    "planar, 16 bits": (deep(COLOURS).transpose(2, 0, 1), RGB | {"planarconfig": "separate"}),
    "planar floats": (COLOURS.transpose(2, 0, 1) / 255, RGB | {"planarconfig": "separate"}),
    "float64": (GREY / 255, {}),
    "float16": ((GREY / 255).astype("f2"), {}),
    "big-endian floats": ((GREY / 255).astype("f4"), {"byteorder": ">"}),
    "big-endian integers": (GREY.astype("i4"), {"byteorder": ">"}),
    "RGB floats": ((COLOURS / 255).astype("f4"), RGB),
    "RGBA floats": (np.dstack([COLOURS, OPAQUE]) / 255, RGB | ALPHA),
    "white is zero": (1 - GREY / 255, {"photometric": "miniswhite"}),
    "16 bits with alpha": (deep(np.dstack([GREY, OPAQUE])), BLACK_IS_ZERO | ALPHA),
    "ink on nothing": (deep(np.dstack([0 * GREY, 255 - GREY])), BLACK_IS_ZERO | ALPHA),
    "premultiplied": (
        deep(np.dstack([0 * GREY, 255 - GREY])),
        BLACK_IS_ZERO | {"extrasamples": ["assocalpha"]},
    ),
    "sideways": (np.rot90(GREY) / 255, {"extratags": [(274, "H", 1, 6, True)]}),
}


@pytest.mark.parametrize("compression", [None, "zlib"])
@pytest.mark.parametrize("form", FORMS)
def test_every_layout_gives_the_same_grey(tmp_path, form, compression):
    values, options = FORMS[form]
    tifffile.imwrite(tmp_path / "a.tif", values, compression=compression, **options)
    assert upright_size(tmp_path / "a.tif") == (7, 6)
    assert_allclose(load_dataset(tmp_path).images[0] / 1, GREY, atol=1)


def test_rgb_of_12_bits():
    lines = np.rint(COLOURS * (4095 / 255)).astype(int).reshape(6, -1)
    packed = b"".join(bytes.fromhex("".join(f"{v:03x}" for v in line) + "0") for line in lines)
    tags = {256: 7, 257: 6, 258: 12, 259: 1, 262: 2, 273: 8, 277: 3, 278: 6, 279: len(packed)}
    entries = b"".join(struct.pack("<HHIH2x", tag, 3, 1, value) for tag, value in tags.items())
    content = struct.pack("<4sI", b"II*\0", 8 + len(packed)) + packed
    content += struct.pack("<H", len(tags)) + entries + bytes(4)
    assert_allclose(np.asarray(decode(content).image) / 1, GREY, atol=1)


def test_12_bits_inside_16_bit_colour_are_not_lost(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", deep(COLOURS) // 16, **RGB)
    assert_allclose(load_dataset(tmp_path, levels="0,4095").images[0] / 1, GREY, atol=1)


def test_given_levels_apply_to_the_stored_values(tmp_path):
    tifffile.imwrite(tmp_path / "a.tif", 10.0 * COLOURS, **RGB)
    assert_allclose(load_dataset(tmp_path, levels="0,2550").images[0] / 1, GREY, atol=1)


@pytest.mark.parametrize("damage", [slice(10, 60), slice(4, 8), slice(-60, -20)])
def test_a_damaged_file_gets_a_clear_error(damage):
    file = io.BytesIO()
    Image.fromarray(COLOURS).save(file, "TIFF", compression="tiff_lzw")
    content = bytearray(file.getvalue())
    content[damage] = b"\xff" * len(content[damage])
    with pytest.raises(FacerecError, match="unreadable image"):
        decode(bytes(content))

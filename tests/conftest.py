import gzip
import itertools
import json
import os
import struct
import sys
import zlib
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import platformdirs
import pytest
from hypothesis import settings
from PIL import Image

import facerec
import facerec.cli
from facerec.data import named

settings.register_profile("quick", derandomize=True, max_examples=25, deadline=None, database=None)
settings.load_profile("quick")

CHECKOUT = Path(__file__).resolve().parents[1]
SHARED_DATA = Path(os.environ.get("FACEREC_DATA") or CHECKOUT.parent / "shared" / "data").resolve()

# The default reader takes minutes to train, so it is kept until the code that trains it changes.
_READER = ("data/handwriting/*.py", "recognition/network.py", "recognition/reading/teaching.py")
_code = b"".join(f.read_bytes() for p in _READER for f in sorted(CHECKOUT.glob(f"facerec/{p}")))
_kept = platformdirs.user_cache_path("facerec-tests") / f"{zlib.crc32(_code):08x}"
os.environ.setdefault("FACEREC_CACHE", str(_kept))


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    """An address with no known scheme is refused before any connection is made."""
    monkeypatch.setattr(named, "LFW_URL", "offline:lfw")
    monkeypatch.setattr(named, "FASHION_URL", "offline:")


@pytest.fixture(scope="session")
def shared_data():
    """The public sets that we may not ship. run.py's own download folder lacks most of them."""
    if not (SHARED_DATA / "splits").is_dir():
        pytest.skip(f"the public test data is not in {SHARED_DATA}; set FACEREC_DATA")
    return SHARED_DATA


@pytest.fixture(scope="session")
def orl():
    return facerec.load_dataset("orl").split()


@pytest.fixture(scope="session")
def mnist():
    return facerec.load_dataset("mnist").split()


@dataclass
class Outcome:
    status: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(monkeypatch, capsys):
    """Run the command line in this process: `cli("info", path, "--json").json`."""

    def run(*arguments):
        monkeypatch.setattr(sys, "argv", ["facerec", *map(str, arguments)])
        capsys.readouterr()
        status = 0
        try:
            facerec.cli.main()
        except SystemExit as stop:
            status = stop.code or 0
        return Outcome(status, *capsys.readouterr())

    return run


@pytest.fixture
def photos(tmp_path):
    """Write a different small image under each name, and return the folder."""
    seeds = itertools.count()

    def write(*names, size=(6, 8)):
        for name in names:
            pixels = np.random.default_rng(next(seeds)).integers(0, 256, size[::-1], np.uint8)
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(pixels).save(tmp_path / name, "PNG")
        return tmp_path

    return write


@pytest.fixture
def idx():
    """An array as the content of an IDX file."""

    def encode(array, packed=False):
        array = np.asarray(array, np.uint8)
        content = struct.pack(f">4B{array.ndim}I", 0, 0, 8, array.ndim, *array.shape)
        content += array.tobytes()
        return gzip.compress(content) if packed else content

    return encode


@pytest.fixture(scope="session")
def layout_faults():
    """What is wrong with a figure on paper: text that overlaps, is clipped, or is under 7 "
    "points."""
    from matplotlib.text import Text

    from facerec.figures.style import using

    def faults(figure, width_in_cm):
        boxes, draw = {}, Text.draw

        def record(text, renderer):
            draw(text, renderer)
            if text.get_visible() and text.get_text().strip():
                # An annotation's own extent would include its arrow.
                box = Text.get_window_extent(text, renderer)
                boxes[text, text.get_text()] = box.padded(-0.5), text.get_fontsize()
            else:  # the layout may have drawn it before
                boxes.pop((text, text.get_text()), None)

        with pytest.MonkeyPatch.context() as patch, using(figure.style):
            patch.setattr(Text, "draw", record)
            figure.draw_without_rendering()
        drawn = [(words, box, size) for (_, words), (box, size) in boxes.items()]
        width, height = 2.54 * figure.get_size_inches()
        found = [f"{width:.2f} cm wide"] * bool(abs(width - width_in_cm) > 1e-6)
        found += [f"{height:.1f} cm tall"] * bool(height > 20.01)
        for words, box, size in drawn:
            if size < 7:
                found.append(f"{words!r} has {size} points")
            if (box.min < 0).any() or (box.max > figure.bbox.max).any():
                found.append(f"{words!r} is clipped")
        pairs = itertools.combinations(drawn, 2)
        return found + [f"{a[0]!r} covers {b[0]!r}" for a, b in pairs if a[1].overlaps(b[1])]

    return faults

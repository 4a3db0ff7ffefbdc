"""Files that claim too much, and files of any bytes."""

import gzip
import io
import json
import struct
import subprocess
import sys
import warnings
import zipfile
import zlib

import h5py
import numpy as np
import openpyxl
import pytest
import scipy.io
from hypothesis import given, settings
from hypothesis import strategies as st

from facerec import FacerecError, load_dataset

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 4, 4), np.uint8)
MAT_HEADER = b"MATLAB 5.0 MAT-file".ljust(124) + b"\x00\x01IM"

# It may take 256 MiB beyond what its imports took. The cap on time only ends a runaway.
CAPPED = """
import json, pathlib, resource, sys, time
import h5py, openpyxl, pandas
from facerec import FacerecError, load_dataset
from facerec.data.tables import read_table

taken = int(pathlib.Path("/proc/self/statm").read_text().split()[0]) * resource.getpagesize()
resource.setrlimit(resource.RLIMIT_AS, (taken + 2**28,) * 2)
resource.setrlimit(resource.RLIMIT_CPU, (int(time.process_time()) + 120,) * 2)
errors = {}
for path in pathlib.Path(sys.argv[1]).iterdir():
    try:
        (read_table if path.stem.endswith("table") else load_dataset)(path)
    except FacerecError as error:
        errors[path.name] = str(error)
print(json.dumps(errors))
"""


def written(save, *arguments, **options):
    content = io.BytesIO()
    save(content, *arguments, **options)
    return content.getvalue()


def zipped(members, claim=None):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        for name, member in members.items():
            archive.writestr(name, member)
        if claim:
            archive.infolist()[0].file_size = claim
    return content.getvalue()


def npy_header(*shape):
    fields = {"descr": "|u1", "fortran_order": False, "shape": shape}
    return written(np.lib.format.write_array_header_1_0, fields)


def idx_header(*shape):
    return struct.pack(">4I", 0x803, *shape)


def hdf5_claiming(*shape):
    content = io.BytesIO()
    with h5py.File(content, "w") as file:
        file.create_dataset("x", shape, np.uint8, chunks=True)
    return content.getvalue()


def workbook_with(rows):
    with zipfile.ZipFile(io.BytesIO(written(openpyxl.Workbook().save))) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}
    sheet = b'<worksheet xmlns="%s"><sheetData>%s</sheetData></worksheet>'
    space = openpyxl.xml.constants.SHEET_MAIN_NS.encode()
    return zipped(members | {"xl/worksheets/sheet1.xml": sheet % (space, rows)})


def oversized():
    """By name: a file's content, and what its refusal must say."""
    variable = zlib.compress(struct.pack("<II", 14, 2**32 - 8))
    lines = gzip.compress((b"0," * 16 + b"0\n") * 100_000, 1)
    return {
        "count.idx": (idx_header(2**32 - 1, 28, 28), "4,294,967,295 images"),
        "sides.idx": (idx_header(1, 60_000, 60_000), "3,600,000,000 pixels"),
        "short.idx": (idx_header(10**7, 28, 28), "cut short"),
        "packed.idx": (gzip.compress(idx_header(10**7, 28, 28)), "at most 4,000,000,000"),
        "packed-short.idx": (gzip.compress(idx_header(10**6, 28, 28)), "cut short"),
        "packed-long.idx": (
            gzip.compress(idx_header(1, 28, 28)) + gzip.compress(bytes(2**20)) * 2000,
            "longer than it says",
        ),
        "shape.npy": (npy_header(10**9, 28, 28), "unreadable NumPy file"),
        "shape.npz": (zipped({"x.npy": npy_header(10**9, 28, 28)}), "unreadable NumPy file"),
        "member.npz": (zipped({"x.npy": b""}, claim=2**40), "at most 4,000,000,000"),
        "short.npz": (zipped({"x.npy": npy_header(10**6, 28, 28)}, 784_000_128), "unreadable"),
        "variable.mat": (
            MAT_HEADER + struct.pack("<II", 15, len(variable)) + variable,
            "unreadable MATLAB file",
        ),
        "shape.h5": (hdf5_claiming(10**9, 28, 28), "past the limit"),
        "short.mat": (MAT_HEADER + struct.pack("<II", 14, 2**31), "unreadable MATLAB file"),
        "pixels.csv.gz": (lines * 500, "past the limit"),
        "wide.csv": (b"0," * 2**21, "cells, the limit"),
        "list.csv": (b"a.png;a\n" + b"\n" * 6_000_000, "past the limit"),
        "label.csv": (b"a.png;" + b"a" * 5000, "over 255 characters"),
        "long-table.csv": (b"1\n" * 11_000_000, "past the limit"),
        "wide-table.csv": (b"1," * 3_000_000, "past the limit"),
        "cells-table.csv": ((b"1," * 999 + b"1\n") * 11_000, "past the limit"),
        "cells-table.xlsx": (workbook_with(b"<row>" + b"<c/>" * 11_000_000), "past the limit"),
        "far-table.xlsx": (workbook_with(b'<row r="2000000000"><c/></row>'), "past the limit"),
        "claim-table.xlsx": (zipped({"xl/workbook.xml": b""}, 2**40), "more than the limit"),
    }


@pytest.mark.skipif(sys.platform != "linux", reason="caps the memory as Linux does")
def test_too_much_is_refused_before_the_memory_is_taken(tmp_path):
    files = oversized()
    for name, (content, _) in files.items():
        (tmp_path / name).write_bytes(content)
    run = subprocess.run([sys.executable, "-c", CAPPED, tmp_path], capture_output=True, text=True)
    assert run.returncode == 0, run.stderr
    errors = json.loads(run.stdout)
    for name, (_, message) in files.items():
        assert name in errors[name] and message in errors[name]


def sound_files():
    names = np.array(["ann", "bo", "ann"])
    rows = np.column_stack([np.arange(3), IMAGES.reshape(3, -1)])
    rows[:, -2:] = 0  # a corner, which tells the label column from the last
    header = ",".join(["label", *(f"pixel{at}" for at in range(16))])
    cells = np.empty(3, object)
    cells[:] = list(IMAGES)
    return {
        "idx": idx_header(3, 4, 4) + IMAGES.tobytes(),
        "npy": written(np.save, IMAGES / 255),
        "npz": written(np.savez, x=IMAGES, y=names),
        "nested.mat": written(scipy.io.savemat, {"set": {"X": cells, "y": names}}),
        "csv": written(np.savetxt, rows, "%d", ",", header=header, comments=""),
        "txt": written(np.savetxt, rows, "%.1f"),
        "list": b'path;label\na.png;ann\n"b.png";bo\n',
    }


@pytest.mark.parametrize("form", sound_files())
def test_any_bytes_give_images_or_our_error(photos, damaged, form):
    sound, path = sound_files()[form], photos("a.png", "b.png") / f"set.{form}"
    refusals = []

    def read(content):
        path.write_bytes(content)
        with warnings.catch_warnings(action="ignore"):
            dataset = load_dataset(path)
            assert len(dataset.images) == len(dataset.labels) > 0

    @settings(max_examples=5 if "mat" in form else 100)  # each .mat file starts a process
    @given(damaged([sound]), st.sampled_from([bytes] * 5 + [gzip.compress]))
    def check(content, pack):
        try:
            read(pack(content))
        except FacerecError as error:
            assert str(path.parent) in str(error)
            refusals.append(error)

    read(sound)
    check()
    assert refusals

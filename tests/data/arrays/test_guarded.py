"""Damaged files that make scipy and h5py crash or hang, and files that claim too much."""

import signal
import subprocess
import sys
import time

import h5py
import numpy as np
import psutil
import pytest
import scipy.io

from facerec import FacerecError, load_dataset
from facerec.data.arrays import guarded
from facerec.data.tables import read_table

IMAGES = np.random.default_rng(0).integers(0, 256, (3, 4, 4), np.uint8)


@pytest.fixture
def endless(tmp_path):
    """HDF5 never gets past a text that has lost its number and its length."""
    with h5py.File(path := tmp_path / "set.h5", "w") as file:
        file["x"], file["y"] = IMAGES, ["ann", "bo", "cy"]
    content = bytearray(path.read_bytes())
    first_text = content.index(b"GCOL") + 16
    content[first_text : first_text + 16] = bytes(16)
    path.write_bytes(content)
    return path


def workers(process):
    return [child for child in process.children() if child.cmdline()[-1:] == guarded.WORKER[-1:]]


def test_a_file_that_hangs_the_library_is_refused(endless, monkeypatch):
    monkeypatch.setattr(guarded, "BASE_SECONDS", 1.5)
    with pytest.raises(FacerecError, match=r"set\.h5: unreadable HDF5 file"):
        load_dataset(endless)
    assert not workers(psutil.Process())


def test_a_file_that_crashes_the_library_is_refused(tmp_path):
    scipy.io.savemat(path := tmp_path / "set.mat", {"X": IMAGES})
    content = bytearray(path.read_bytes())
    content[content.index(IMAGES.tobytes("F")) - 8] = 0  # the type of the values
    path.write_bytes(content)
    with pytest.raises(FacerecError, match=r"set\.mat: unreadable MATLAB file"):
        load_dataset(path)


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces a limit on memory")
def test_a_worker_that_takes_too_much_memory_is_ended(tmp_path, monkeypatch):
    wide = np.zeros((1000, 200, 200), np.uint8)  # a struct's header does not tell its size
    scipy.io.savemat(path := tmp_path / "set.mat", {"set": {"X": wide}}, do_compression=True)
    assert len(load_dataset(path)) == 1000
    monkeypatch.setattr(guarded, "BASE_BYTES", 2**26)
    monkeypatch.setattr(guarded, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(FacerecError, match="unreadable MATLAB file"):
        load_dataset(path)


@pytest.mark.skipif(sys.platform == "win32", reason="sends a POSIX signal")
def test_ctrl_c_ends_the_reading_and_the_worker(endless):
    script = (
        "import facerec, signal, sys; signal.signal(signal.SIGINT, signal.default_int_handler); "
        "facerec.load_dataset(sys.argv[1])"
    )
    with psutil.Popen([sys.executable, "-c", script, endless], stderr=subprocess.PIPE) as user:
        while not (found := workers(user)) or found[0].cpu_times().user < 0.5:
            assert user.poll() is None
            time.sleep(0.05)
        user.send_signal(signal.SIGINT)  # to it alone, as a notebook may
        assert b"KeyboardInterrupt" in user.communicate()[1]
    assert not found[0].is_running()


def test_a_script_needs_no_main_guard(tmp_path):
    scipy.io.savemat(tmp_path / "set.mat", {"X": IMAGES, "y": [1, 2, 3]})
    script = tmp_path / "script.py"
    script.write_text("import facerec\nprint('start')\nprint(len(facerec.load_dataset('set.mat')))")
    run = subprocess.run([sys.executable, script], cwd=tmp_path, capture_output=True, text=True)
    assert run.stdout.split() == ["start", "3"]


@pytest.mark.parametrize(
    ("read", "shape", "message"),
    [
        (load_dataset, (30_000_000, 4, 4), "past the limit"),
        (load_dataset, (1, 60_000, 60_000), "claims 3,600,000,048 bytes"),
        (read_table, (2_000_000, 10), "past the limit of 10,000,000 values"),
    ],
)
def test_the_size_is_checked_before_an_array_is_read(tmp_path, read, shape, message):
    with h5py.File(tmp_path / "set.h5", "w") as file:
        file["small"] = IMAGES
        file.create_dataset("x", shape, np.uint8, chunks=True)
    with pytest.raises(FacerecError, match=message):
        read(tmp_path / "set.h5")


def test_a_small_array_can_be_read_beside_one_that_is_too_large(tmp_path):
    with h5py.File(tmp_path / "set.h5", "w") as file:
        file["small"] = IMAGES[0]
        file.create_dataset("x", (2_000_000, 10), np.uint8, chunks=True)
    assert read_table(tmp_path / "set.h5", variable="small").values.tolist() == IMAGES[0].tolist()

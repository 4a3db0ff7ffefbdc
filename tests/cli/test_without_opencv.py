"""OpenCV is an extra. Only finding faces needs it, and says so."""

import os
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

STAND_INS = {
    "absent": "raise ModuleNotFoundError(name='cv2')",
    "broken": "raise AttributeError('two packages have overwritten each other')",
}


@pytest.fixture(params=STAND_INS)
def run(request, tmp_path):
    (tmp_path / "packages").mkdir()
    (tmp_path / "packages/cv2.py").write_text(STAND_INS[request.param])
    paths = [str(tmp_path / "packages"), *sys.path]
    environment = os.environ | {"PYTHONPATH": os.pathsep.join(paths)}

    def command(*arguments):
        line = [sys.executable, "-m", "facerec", *arguments]
        return subprocess.run(line, cwd=tmp_path, env=environment, capture_output=True, text=True)

    return command


def test_faces_that_are_cut_out_need_no_opencv(run):
    done = run("train", "orl:train", "-o", "faces.model")
    assert done.returncode == 0 and "OpenCV" not in done.stderr


def test_whole_photos_get_one_install_hint_and_no_model(run, orl, tmp_path):
    for at in range(10):
        folder = tmp_path / "album" / orl[0].labels[at]
        folder.mkdir(parents=True, exist_ok=True)
        Image.fromarray(np.pad(orl[0].images[at], 150, "edge")).save(folder / f"{at}.jpg")
    done = run("train", "album", "--detect", "-o", "faces.model")
    assert done.returncode == 1 and not (tmp_path / "faces.model").exists()
    (line,) = done.stderr.splitlines()
    assert line.endswith('pip install "opencv-contrib-python-headless!=5.0.*"')

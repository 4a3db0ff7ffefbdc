"""Writers that overlap, runs that are interrupted, and outputs that lie among the inputs."""

import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PureWindowsPath

import pytest
from PIL import Image

from facerec import Recognizer, files, load_model
from facerec.cli.program import with_wildcards_expanded
from facerec.recognition.model_file import change_model
from facerec.workflows import denoise

pytestmark = pytest.mark.filterwarnings("ignore::facerec.FacerecWarning")
DENOISE = ("denoise", "photos", "--learn-from", "photos", "--method", "shrink")


@pytest.fixture(autouse=True)
def album(orl, tmp_path, monkeypatch):
    """Two people's photos in photos/, and their model in m."""
    monkeypatch.chdir(tmp_path)
    faces = orl[0].subset(slice(10))
    for at, (face, label) in enumerate(zip(faces.images, faces.labels, strict=True)):
        Path("photos", label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(face[::4, ::4]).save(f"photos/{label}/{at}.png")
    Recognizer(calibrate=False).fit(faces).save("m")


def test_a_new_model_waits_for_a_change_that_is_under_way(orl):
    retrained = Recognizer(calibrate=False).fit(orl[0].subset(slice(10, 20)))
    saving = threading.Thread(target=retrained.save, args=["m"])

    def slowly(model):
        saving.start()
        saving.join(1)
        return model

    change_model(Path("m"), slowly)
    saving.join()
    assert load_model("m").classes_.tolist() == ["s3", "s4"]


def test_threads_that_enrol_into_one_recogniser_lose_nobody(orl):
    model = load_model("m")
    with ThreadPoolExecutor(8) as pool:
        list(pool.map(lambda at: model.enroll(orl[0].subset([5 * at])), range(2, 26)))
    assert len(model.classes_) == 26


@pytest.mark.parametrize("command", ["train photos -o m", "forget m s1"])
def test_a_write_protected_model_stays(cli, command):
    before = Path("m").read_bytes()
    Path("m").chmod(0o444)
    outcome = cli(*command.split())
    assert outcome.status == 1 and "m: is write-protected" in outcome.err
    assert Path("m").read_bytes() == before


def test_a_file_that_a_reader_has_open_is_replaced_when_it_is_free(monkeypatch):
    refusals, replace = [PermissionError(13, "in use")] * 2, Path.replace

    def as_on_windows(draft, target):
        if refusals:
            raise refusals.pop()
        return replace(draft, target)

    monkeypatch.setattr(Path, "replace", as_on_windows)
    files.write_named(Path("m"), b"new", files.FileKind("a model", Path.is_file))
    assert Path("m").read_bytes() == b"new"


def test_denoising_again_finishes_an_interrupted_run(cli, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(denoise, "_drawn", lambda pairs: sys.exit(130))
        assert cli(*DENOISE, "-o", "clean").status == 130
    assert cli(*DENOISE, "-o", "clean").status == 0
    Image.new("L", (9, 9)).save("clean/before-and-after.png")
    assert cli(*DENOISE, "-o", "clean").status == 0


@pytest.mark.parametrize(
    "command",
    [
        (*DENOISE, "-o"),
        *(("predict", "m", "photos", flag) for flag in ("--copy-to", "--annotate", "--report")),
    ],
    ids=lambda command: command[-1],
)
def test_outputs_inside_an_input_folder_are_not_input(cli, command):
    assert cli(*command, "photos/made").status == 0
    trained = cli("train", "photos", "-o", "again", "--json")
    assert (trained.json["n"], trained.json["labels"]) == (10, ["s1", "s2"])
    assert "that facerec wrote into made" in trained.err
    assert len(cli("predict", "m", "photos/made", "--json").json) >= 1


def test_photos_may_be_sorted_inside_their_own_folder(cli):
    for _ in range(2):
        assert len(cli("predict", "m", "photos/s1", "--copy-to", "photos/s1", "--json").json) == 5


@pytest.mark.skipif(sys.platform != "linux", reason="other systems refuse such a name")
def test_a_name_that_is_not_utf_8_is_copied_and_annotated(cli):
    Path("photos/s1/0.png").rename(os.fsdecode(b"photos/s1/caf\xe9.png"))
    assert cli("predict", "m", "photos", "--copy-to", "a", "--annotate", "b").status == 0
    assert len(list(Path("a").rglob("*.png"))) == len(list(Path("b").glob("*.jpg"))) == 10


def test_jupyters_backend_need_not_be_installed():
    command = [sys.executable, "-m", "facerec", *DENOISE, "-o", "clean"]
    run = subprocess.run(command, env=os.environ | {"MPLBACKEND": "absent"}, capture_output=True)
    assert run.returncode == 0, run.stderr


def test_on_windows_files_are_expanded_and_patterns_are_not():
    words = ["photos/s1/[01].png", "--ignore", "photos/*", "--label-regex", "*", "none*"]
    assert with_wildcards_expanded(words) == ["photos/s1/0.png", "photos/s1/1.png", *words[1:]]


def test_files_on_two_drives_get_a_folder_for_each():
    paths = [PureWindowsPath("C:/x/a.png"), PureWindowsPath("D:/x/a.png")]
    assert denoise.below_common_folder(paths) == [Path("C/x/a.png"), Path("D/x/a.png")]

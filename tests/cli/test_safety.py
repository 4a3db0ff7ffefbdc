"""What every command keeps to: labels stay text, Windows works, and no file is lost."""

import csv
import os
import re
import subprocess
import sys

import numpy as np
import pytest
from PIL import Image

LABELS = ["<b>x</b>", "=1+1", "$a_$", "../x", "李雷"]


@pytest.fixture(autouse=True)
def trained(tmp_path, monkeypatch, cli):
    monkeypatch.chdir(tmp_path)
    images = np.random.default_rng(0).integers(0, 256, (10, 12, 10), np.uint8)
    for at, image in enumerate(images):
        Image.fromarray(image).save(f"{at}.png")
    lines = "".join(f"{at}.png;{LABELS[at // 2]}\n" for at in range(10))
    (tmp_path / "list.csv").write_text(lines, "utf-8")
    assert cli("train", "list.csv", "-o", "m").status == 0


def files_in(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def run_after(setup, *arguments, **environment):
    script = f"{setup}\nimport facerec.cli\nfacerec.cli.main()"
    command = [sys.executable, "-c", script, *arguments]
    return subprocess.run(command, capture_output=True, env=os.environ | environment)


@pytest.mark.parametrize(
    "command", ["info m", "evaluate m list.csv", "predict m 0.png 2.png 4.png"]
)
def test_labels_stay_text_in_reports(cli, tmp_path, command):
    """A figure that took $a_$ for a formula would fail to draw."""
    assert cli(*command.split(), "--report", "report").status == 0
    page = (tmp_path / "report" / "index.html").read_text("utf-8")
    assert "<b>x" not in page
    assert "&lt;b&gt;x&lt;/b&gt;" in page
    tables = (path.read_text("utf-8").splitlines() for path in tmp_path.glob("report/tables/*"))
    cells = {cell for lines in tables for row in csv.reader(lines) for cell in row}
    assert "'=1+1" in cells and "=1+1" not in cells


def test_labels_stay_inside_the_folder_of_copies(cli, tmp_path):
    before = files_in(tmp_path)
    assert cli("predict", "m", "list.csv", "--copy-to", "to", "--annotate", "drawn").status == 0
    copies, drawn = files_in(tmp_path / "to"), files_in(tmp_path / "drawn")
    assert files_in(tmp_path) == before | copies | drawn
    assert {path.parents[1].name for path in copies} == {"to"}
    assert (len({path.parent for path in copies}), len(copies), len(drawn)) == (5, 10, 10)


def test_as_on_windows():
    """There is no fcntl, and redirected output is in cp1252."""
    setup = "import sys; sys.modules['fcntl'] = None"
    enrolled = run_after(setup, "enroll", "m", "0.png", "--label", "Zoë")
    assert enrolled.returncode == 0, enrolled.stderr
    shown = run_after(setup, "info", "m", PYTHONIOENCODING="cp1252")
    assert (shown.returncode, shown.stderr) == (0, b"")
    assert "Zoë (1), \\u674e\\u96f7 (2)" in shown.stdout.decode("cp1252")


@pytest.mark.skipif(os.name != "posix", reason="limits the size of files as POSIX does")
def test_a_write_that_runs_out_of_room_leaves_the_old_model(tmp_path):
    before = files_in(tmp_path)
    setup = "import resource; resource.setrlimit(resource.RLIMIT_FSIZE, (500, 500))"
    run = run_after(setup, "train", "list.csv", "-o", "m", "-l", "2", PYTHONDONTWRITEBYTECODE="1")
    assert run.returncode == 1
    assert run.stderr.endswith(b"error: m: cannot be written: File too large\n")
    assert files_in(tmp_path) == before


@pytest.mark.parametrize(
    "command",
    [
        "train list.csv -o list.csv",
        "train list.csv:test -o 0.png",
        "pca tables/pca-scores.csv --report .",
        "predict m figures --report .",
    ],
)
def test_no_command_overwrites_its_input(cli, tmp_path, command):
    for folder in ("tables", "figures"):
        (tmp_path / folder).mkdir()
    (tmp_path / "tables/pca-scores.csv").write_text("a,b\n1,5\n3,2\n4,9\n")
    (tmp_path / "figures/predict-nearest-1.png").write_bytes((tmp_path / "0.png").read_bytes())
    before = files_in(tmp_path)
    outcome = cli(*command.split())
    assert outcome.status == 1 and re.search("is part of|is not a recogniser", outcome.err)
    assert files_in(tmp_path) == before

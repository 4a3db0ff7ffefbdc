"""`assign` and `check`, as a teacher and a student use them."""

import csv
import json
import runpy
import shutil
import subprocess
import sys

import nbformat
import numpy as np
import pytest

from facerec.course.tasks import TASKS

NAMES = [task.name for task in TASKS]
ENCODE = "def encode(X, mean, components):\n    return (X - mean) @ components.T\n"


def hints(solution):
    assert [task["name"] for task in solution["tasks"]] == NAMES
    assert all(task["passed"] == (not task["hint"]) for task in solution["tasks"])
    return {task["name"]: task["hint"] for task in solution["tasks"]}


def test_the_key_passes_and_the_empty_functions_do_not(cli, course):
    files = ["key/solution.py", "student/solution.py", "student/solution.ipynb"]
    key, script, notebook = cli("check", *(course / file for file in files), "--json").json
    assert set(hints(key).values()) == {""}
    assert set(hints(script).values()) == set(hints(notebook).values())
    assert set(hints(script).values()) == {"This task is not done yet."}
    nbformat.validate(nbformat.read(course / files[2], as_version=4))


def test_plain_numpy_on_the_students_files_gives_the_keys_numbers(course):
    f, data = runpy.run_path(course / "key/solution.py"), np.load(course / "student/faces.npz")
    key = json.loads((course / "key/results.json").read_text("utf-8"))["results"]
    train, test, noisy = (
        f["design_matrix"](data[f"{name}_images"]) for name in ("train", "test", "noisy")
    )
    mean, W, variances = f["pca"](train, 199)
    labelled = train, data["train_labels"], test, data["test_labels"]
    error = np.mean((f["denoise"](noisy, mean, W, 50) - test) ** 2)
    points = np.loadtxt(course / "student/points.csv", delimiter=",", skiprows=1)
    assert key["pca"]["numbers"]["variances"] == pytest.approx(variances[:3])
    assert key["accuracy_by_components"]["numbers"]["accuracy"][:20] == pytest.approx(
        f["accuracy_by_components"](*labelled, mean, W[:20])
    )
    assert key["denoise"]["numbers"]["errors"][2] == pytest.approx(error)
    assert key["by_hand"]["numbers"]["points"] == points.tolist() == f["by_hand"]()[0]
    handout = "".join(p.read_text("utf-8") for p in course.glob("student/*") if p.suffix != ".npz")
    assert not any(result["headline"] in handout for result in key.values())
    assert not any(task.model_answer in handout for task in TASKS[:-1])
    assert len(list((course / "student").iterdir())) == 6


def test_the_seed_varies_the_points_the_split_and_the_noise(cli, course, tmp_path):
    assert cli("assign", tmp_path, "--seed", 2).status == 0
    one, two = (np.load(folder / "faces.npz") for folder in (course / "student", tmp_path))
    assert not np.array_equal(one["train_images"], two["train_images"])
    assert not np.allclose(
        *(data["noisy_images"] - data["test_images"] for data in (one, two)), atol=1
    )
    assert (tmp_path / "points.csv").read_text() != (course / "student/points.csv").read_text()


def test_no_work_is_overwritten(cli, course, tmp_path):
    student = shutil.copytree(course / "student", tmp_path / "student")
    (student / "solution.py").write_text(ENCODE)
    before = {file: file.read_bytes() for file in student.iterdir()}
    (student / "points.csv").unlink()
    assert "another seed" in cli("assign", student, "--seed", 2).err
    assert "would get the key" in cli("assign", student, "--seed", 1, "--key", student / "key").err
    assert cli("assign", tmp_path / "other", "--key", student).status == 1
    again = cli("assign", student, "--seed", 1)
    assert again.status == 0 and "is kept" in again.err
    assert {file: file.read_bytes() for file in student.iterdir()} == before


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="needs pdflatex")
def test_the_german_questions_compile(cli, tmp_path):
    assert cli("assign", tmp_path, "--lang", "de").status == 0
    for name in ("questions.html", "questions.tex", "solution.py", "solution.ipynb"):
        assert "Hauptkomponentenanalyse" in (tmp_path / name).read_text("utf-8")
    command = ["pdflatex", "-halt-on-error", "questions.tex"]
    subprocess.run(command, cwd=tmp_path, check=True, capture_output=True, stdin=subprocess.DEVNULL)
    assert "noch nicht bearbeitet" in cli("check", tmp_path / "solution.py", "--lang", "de").out


TROUBLED = f"""\
import os, sys, numpy as np
def design_matrix(images):
    while True: pass
def pca(X, l):
    return np.linalg.inv(X)
def decode(*_):
    input("Go on?")
def components_for_share(*_):
    return open('absent.txt')
def nearest_neighbor(*_):
    return np.empty(3 * 2**30, np.uint8)
def accuracy_by_components(*_):
    os._exit(0)
def denoise(*_):
    print("[not JSON"); sys.exit(3)
{ENCODE}"""


def test_trouble_fails_one_task_and_names_its_line(cli, tmp_path):
    (tmp_path / "übung.py").write_text(TROUBLED)
    outcome = cli("check", tmp_path / "übung.py", "--timeout", 1, "--json")
    found = hints(*outcome.json)
    assert outcome.status == 0 and found["encode"] == ""
    assert found["design_matrix"].startswith("Line 3: It was stopped after 1 s")
    assert found["pca"].startswith("Line 5: LinAlgError")
    assert found["decode"].startswith("Line 7: input() waits")
    assert found["components_for_share"].startswith("Line 9: FileNotFoundError")
    assert found["nearest_neighbor"].startswith("Line 11: It needs") or sys.platform != "linux"
    assert "exit" in found["accuracy_by_components"]
    assert found["denoise"] == "Line 15: SystemExit: 3"
    assert "no function" in found["by_hand"]


def test_a_notebooks_experiments_are_not_run(cli, tmp_path):
    cells = [
        "%matplotlib inline\nimport numpy as np\ndata = np.load('absent.npz')\nONE = 1",
        "def pca(X, l:\n    pass",
        "FACTOR = ONE\ndef product(A, B):\n    return FACTOR * A @ B\nwhile True: input()",
        "def encode(X, mean, components):\n    return product(X - mean, components.T)",
        "def decode(Z, mean, components):\n    return 1 / 0",
    ]
    notebook = nbformat.v4.new_notebook(cells=list(map(nbformat.v4.new_code_cell, cells)))
    nbformat.write(notebook, tmp_path / "student.ipynb")
    found = hints(*cli("check", tmp_path / "student.ipynb", "--json").json)
    assert found["encode"] == ""
    assert found["pca"].startswith("Cell 2, line 1: SyntaxError")
    assert found["decode"].startswith("Cell 5, line 2: ZeroDivisionError")


def test_a_folder_gets_marks_whatever_its_files_do(cli, tmp_path):
    files = {
        "s1/solution.py": b"\xef\xbb\xbf" + ENCODE.replace("\n", "\r\n").encode(),
        "s1/.ipynb_checkpoints/solution.py": b"",
        "s2.py": ENCODE.encode() + b"def pca(:\n",
        "s3.py": ENCODE.encode() + b"while True: pass\n",
        "s4.ipynb": b"{",
        "marks.csv": b"the teacher's own",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_bytes(content)
    outcome = cli("check", tmp_path, "--json")
    found = {record["student"]: hints(record)["encode"] for record in outcome.json}
    assert found["s1"] == found["s3"] == ""
    assert found["s2"].startswith("Line 3: SyntaxError") and "not a notebook" in found["s4"]
    rows = list(csv.DictReader((tmp_path / "marks (2).csv").read_text("utf-8").splitlines()))
    assert {row["student"]: row["total"] for row in rows} == {
        "s1": "1",
        "s2": "0",
        "s3": "1",
        "s4": "0",
    }
    assert outcome.status == 0 and (tmp_path / "marks.csv").read_bytes() == files["marks.csv"]
    assert cli("check", tmp_path / "marks.csv").status == cli("check", tmp_path / "no").status == 1

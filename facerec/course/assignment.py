"""A student's folder with the questions, the data and the empty functions, and the matching key."""

import io
import json
import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from facerec.course.material import SIGMA, Material
from facerec.course.roster import (
    Student,
    enrolled,
    language_of,
    read_roster,
    record_students,
    recorded_students,
)
from facerec.course.task import Task
from facerec.course.tasks import TASKS
from facerec.errors import FacerecError, warn
from facerec.figures.style import styled
from facerec.files import OutputFolder, check_folder, commit, write_new
from facerec.privacy import Barrier, made_from
from facerec.progress import track
from facerec.report import latex, page
from facerec.report.findings import Plot
from facerec.report.folder import check_report_folder, write_report
from facerec.report.records import as_csv, record_of, summary, utf8
from facerec.report.result import Result
from facerec.translation import current_language, in_language, tr

FOR_THE_TEACHER = frozenset({Barrier(None, None)})  # no other user of the computer may read it
ARRAYS = ("train_images", "train_labels", "test_images", "test_labels", "noisy_images")
IMPORTS = "import matplotlib.pyplot as plt\nimport numpy as np"
LOADING = 'data = np.load("faces.npz")\nprint(data["train_images"].shape)'


def write_assignment(folder: Path, seed: int, key: Path | None = None) -> None:
    """Write the files that are missing. No file in the student's folder is ever replaced."""
    material = Material(seed)
    files = _missing_files(folder, material)
    if key:
        _check_apart(folder, key)
        check_report_folder(key, [task.name for task in TASKS])
        model = files[key / "solution.py"] = _model_solution(material)
        _check_same(key / "solution.py", model)
        with styled():
            sections = [_answer(task, material) for task in TASKS]
            write_report(sections, key, tr("Principal component analysis: the answers"))
    for path, content in files.items():
        write_new(path, content)


def write_class(folder: Path, roster: Path, key: Path) -> int:
    """A folder for each student on the roster, and say how many the key now has.

    The key is written first, so that a run that is interrupted can be repeated.
    """
    _check_apart(folder, key)
    check_folder(folder)
    earlier = recorded_students(key)
    students = enrolled(read_roster(roster, current_language()), earlier)
    for student in students[len(earlier) :]:
        if (folder / student.folder / "points.csv").exists():
            raise FacerecError(
                f"{folder / student.folder}: holds an assignment that {key} does not record; "
                "give its key, or write to a new folder"
            )
    with made_from(FOR_THE_TEACHER):
        record_students(key, students)
    for student in track(students, "Writing the assignments"):
        with in_language(student.language):
            material = Material(student.seed)
            for path, content in _missing_files(folder / student.folder, material).items():
                write_new(path, content)
        with made_from(FOR_THE_TEACHER):
            _write_answers(key / student.folder, student, material)
    return len(students)


def _check_apart(folder: Path, key: Path) -> None:
    if key.resolve().is_relative_to(folder.resolve()):
        raise FacerecError(f"{key}: the students would get the key; put it outside {folder}")


def _check_same(path: Path, content: bytes) -> None:
    if path.exists() and path.read_bytes() != content:
        raise FacerecError(
            f"{path}: was edited, or is from another seed or language; write to a new folder"
        )


def _missing_files(folder: Path, material: Material) -> dict[Path, bytes]:
    stubs = [_function(task, task.bodies(material)[0]) for task in TASKS]
    points = dict(zip(("x1", "x2"), material.points.T, strict=True))
    data = {"faces.npz": _archive(material), "points.csv": as_csv(points)}
    work = {"solution.py": _script(stubs), "solution.ipynb": _notebook(stubs)}
    for name, content in data.items():
        _check_same(folder / name, content)
    if language_of(folder / "questions.html") not in (None, current_language()):
        raise FacerecError(f"{folder}: is in another language; write to a new folder")
    for name, content in work.items():
        if (folder / name).exists() and (folder / name).read_bytes() != content:
            warn(f"{folder / name}: holds somebody's work, so it is kept")
    files = {
        folder / name: content for name, content in (data | work | _questions(material)).items()
    }
    return {path: content for path, content in files.items() if not path.exists()}


def _write_answers(folder: Path, student: Student, material: Material) -> None:
    """The figures are left out: they are slow to draw, and look much the same for everyone."""
    sections = [_answer(task, material) for task in TASKS]
    for section in sections:
        section.blocks = [block for block in section.blocks if not isinstance(block, Plot)]
    title = tr("Principal component analysis: the answers for {student}", student=student.name)
    answers = OutputFolder(folder)
    answers.add("index.html", single_page(title, sections))
    answers.add("solution.py", _model_solution(material))
    commit(answers)


def single_page(title: str, sections: Sequence[Result]) -> bytes:
    """A page without figures, which needs no folder around it."""
    about = summary({section.name: record_of(section) for section in sections})
    html = {section.name: page.section_html(section, {}) for section in sections}
    return utf8(page.page(title, about, html, False))


def _model_solution(material: Material) -> bytes:
    return _script([_function(task, task.bodies(material)[1]) for task in TASKS])


def _answer(task: Task, material: Material) -> Result:
    key = Result(task.name, tr(task.title), tr(task.question), settings={"seed": material.seed})
    key.data_names = ["orl"]
    key.add_code(task.definition(task.bodies(material)[1]))
    task.answer(key, material)
    key.reading.append(key.headline)
    return key


def _questions(material: Material) -> dict[str, bytes]:
    title = tr("Principal component analysis: the assignment")
    question = tr("How can a computer recognise a face from a few numbers?")
    handout = Result("questions", title, question, data_names=["orl"])
    height, width = material.train_images.shape[1:]
    handout.add_text(
        tr(
            "Fill in the functions in solution.py, or in the notebook solution.ipynb, and hand in "
            "that file with your answers to the questions. You need only numpy and matplotlib. "
            "Keep the functions' names and parameters. The number of components is written ℓ in "
            "the text, and l in the code."
        )
    )
    handout.add_text(tr("A function that calls scikit-learn's PCA or facerec does not pass."))
    handout.add_text(
        tr(
            "The file faces.npz holds photos of {people} people, each {width} pixels wide and "
            "{height} high, with grey levels from 0 to 255. The arrays train_images and "
            "test_images hold half of each person's photos, and train_labels and test_labels hold "
            "the person's number. The array noisy_images holds the test images with Gaussian noise "
            "of standard deviation {sigma}.",
            people=len(set(material.train_labels)),
            width=width,
            height=height,
            sigma=SIGMA,
        )
    )
    handout.add_code(LOADING)
    handout.add_text(
        tr(
            "If facerec is installed, this command tries your functions on other data, and gives "
            "a hint for each one that is wrong:"
        )
    )
    handout.add_code(tr("facerec check solution.py"))
    for number, task in enumerate(TASKS, 1):
        handout.add_heading(f"{number}. {tr(task.title)}")
        task.explain(handout, material)
        handout.add_code(f"{task.name}({task.parameters})")
        handout.add_text(tr(task.contract))
        handout.add_text(tr(task.question))
    about = summary({handout.name: record_of(handout)})
    tex = latex.document(title, about, {handout.name: latex.section(handout)}, is_report=False)
    return {"questions.html": single_page(title, [handout]), "questions.tex": utf8(tex)}


def _archive(material: Material) -> bytes:
    content = io.BytesIO()
    np.savez(content, **{name: getattr(material, name) for name in ARRAYS})
    return content.getvalue()


def _function(task: Task, body: str) -> str:
    docstring = f'"""{tr(task.title)}\n\n{textwrap.fill(tr(task.contract), 84)}\n"""'
    return task.definition(f"{docstring}\n{body}")


def _script(functions: Sequence[str]) -> bytes:
    comment = tr("Put your experiments and plots here. The check does not run this part.")
    experiments = textwrap.indent(f"# {comment}\n{LOADING}", "    ")
    parts = [IMPORTS, *functions, f'if __name__ == "__main__":\n{experiments}\n']
    return utf8("\n\n\n".join(parts))


def _notebook(functions: Sequence[str]) -> bytes:
    sources = [("code", f"{IMPORTS}\n\n{LOADING}")]
    for number, (task, function) in enumerate(zip(TASKS, functions, strict=True), 1):
        sources += [
            ("markdown", f"## {number}. {tr(task.title)}"),
            ("code", function),
            ("markdown", tr(task.question)),
            ("code", ""),
        ]
    cells: list[dict[str, object]] = [
        {"cell_type": kind, "id": f"cell-{at}", "metadata": {}, "source": source}
        | ({"execution_count": None, "outputs": []} if kind == "code" else {})
        for at, (kind, source) in enumerate(sources)
    ]
    kernel = {"name": "python3", "display_name": "Python 3", "language": "python"}
    notebook = {"cells": cells, "metadata": {"kernelspec": kernel}, "nbformat": 4}
    return utf8(json.dumps(notebook | {"nbformat_minor": 5}, indent=1, ensure_ascii=False))

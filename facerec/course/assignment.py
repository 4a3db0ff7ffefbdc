"""A student's folder with the questions, the data and the empty functions, and the matching key."""

import io
import json
import textwrap
from pathlib import Path

import numpy as np

from facerec.course.material import SIGMA, Material
from facerec.course.task import Task
from facerec.course.tasks import TASKS
from facerec.errors import FacerecError, warn
from facerec.figures.style import styled
from facerec.files import write_new
from facerec.report import latex, page
from facerec.report.folder import check_report_folder, write_report
from facerec.report.records import as_csv, record_of, summary, utf8
from facerec.report.result import Result
from facerec.translation import tr

STUDENTS_WORK = ("solution.py", "solution.ipynb")
ARRAYS = ("train_images", "train_labels", "test_images", "test_labels", "noisy_images")
IMPORTS = "import matplotlib.pyplot as plt\nimport numpy as np"
LOADING = 'data = np.load("faces.npz")\nprint(data["train_images"].shape)'


def write_assignment(folder: Path, seed: int, key: Path | None = None) -> None:
    """Write the files that are missing. No file in the student's folder is ever replaced."""
    if key and key.resolve().is_relative_to(folder.resolve()):
        raise FacerecError(f"{key}: the students would get the key; put it outside {folder}")
    material = Material(seed)
    stubs, answers = zip(*(_functions(task, material) for task in TASKS), strict=True)
    files = {
        **_questions(material),
        "faces.npz": _archive(material),
        "points.csv": as_csv(dict(zip(("x1", "x2"), material.points.T, strict=True))),
        "solution.py": _script(stubs),
        "solution.ipynb": _notebook(stubs),
    }
    contents = {folder / name: content for name, content in files.items()}
    kept = [folder / name for name in STUDENTS_WORK]
    if key:
        check_report_folder(key, [task.name for task in TASKS])
        contents[key / "solution.py"] = _script(answers)
    changed = [path for path in contents if path.exists() and path.read_bytes() != contents[path]]
    for path in changed:
        if path not in kept:
            raise FacerecError(
                f"{path}: was edited, or is from another seed or language; write to a new folder"
            )
    for path in changed:
        warn(f"{path}: holds somebody's work, so it is kept")
    if key:
        with styled():
            sections = [_answer(task, material) for task in TASKS]
            write_report(sections, key, tr("Principal component analysis: the answers"))
    for path, content in contents.items():
        if not path.exists():
            write_new(path, content)


def _answer(task: Task, material: Material) -> Result:
    key = Result(task.name, tr(task.title), tr(task.question), settings={"seed": material.seed})
    key.data_names = ["orl"]
    key.add_code(_definition(task, task.bodies(material)[1]))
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
    html = page.page(title, about, {handout.name: page.section_html(handout, {})}, False)
    tex = latex.document(title, about, {handout.name: latex.section(handout)}, is_report=False)
    return {"questions.html": utf8(html), "questions.tex": utf8(tex)}


def _archive(material: Material) -> bytes:
    content = io.BytesIO()
    np.savez(content, **{name: getattr(material, name) for name in ARRAYS})
    return content.getvalue()


def _definition(task: Task, body: str) -> str:
    return f"def {task.name}({task.parameters}):\n{textwrap.indent(body, '    ')}"


def _functions(task: Task, material: Material) -> list[str]:
    """The documented function with the student's body, and with the key's."""
    docstring = f'"""{tr(task.title)}\n\n{textwrap.fill(tr(task.contract), 84)}\n"""'
    return [_definition(task, f"{docstring}\n{body}") for body in task.bodies(material)]


def _script(functions: tuple[str, ...]) -> bytes:
    comment = tr("Put your experiments and plots here. The check does not run this part.")
    experiments = textwrap.indent(f"# {comment}\n{LOADING}", "    ")
    parts = [IMPORTS, *functions, f'if __name__ == "__main__":\n{experiments}\n']
    return utf8("\n\n\n".join(parts))


def _notebook(functions: tuple[str, ...]) -> bytes:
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

"""The result of a check: as text, JSON and a table for the teacher, and as a page a student."""

from collections.abc import Iterator, Sequence
from pathlib import Path, PurePath
from typing import Any

from facerec.course.assignment import single_page
from facerec.course.checking import Marked
from facerec.course.tasks import TASKS
from facerec.files import FileKind, OutputFolder, commit, safe_name
from facerec.report.records import as_csv
from facerec.report.result import Result
from facerec.translation import in_language, tr


def as_record(marked: Marked) -> dict[str, Any]:
    tasks = [
        {"name": name, "passed": not hint, "hint": hint} for name, hint in marked.tasks().items()
    ]
    return {"student": marked.student, "file": marked.file, "tasks": tasks}


def as_lines(marked: Marked, with_student: bool) -> Iterator[str]:
    if marked.file is None:
        yield f"{marked.student}: {tr('No solution was handed in.')}"
        return
    title = f"{marked.student} ({marked.file})" if with_student else marked.file
    counts = {"passed": marked.passed, "total": len(TASKS)}
    yield tr("{file}: {passed} of {total} tasks passed", file=title, **counts)
    for name, hint in marked.tasks().items():
        yield f"  {tr('FAILED') if hint else tr('passed'):<8}{name:<24}{hint}".rstrip()


def _is_marks_table(path: Path) -> bool:
    with path.open("rb") as stream:
        names = set(stream.readline(10_000).decode(errors="replace").strip().split(","))
    return {"file", "total", TASKS[0].name} <= names


MARKS_TABLE = FileKind("a table of marks", _is_marks_table)


def marks_table(students: Sequence[Marked]) -> bytes:
    """CSV with a row for each student, and 1 or 0 for each task."""
    columns: dict[str, list[Any]] = {
        "student": [marked.student for marked in students],
        "file": [marked.file or "" for marked in students],
    }
    for task in TASKS:
        columns[task.name] = [int(not marked.tasks()[task.name]) for marked in students]
    return as_csv(columns | {"total": [marked.passed for marked in students]})


def write_feedback(students: Sequence[Marked], folder: Path) -> None:
    pages, names = OutputFolder(folder), [marked.student for marked in students]
    for marked in students:
        with in_language(marked.language):
            pages.add(f"{safe_name(marked.student, names)}.html", _feedback_page(marked))
    commit(pages)


def _feedback_page(marked: Marked) -> bytes:
    title = tr("Principal component analysis: feedback for {student}", student=marked.student)
    if marked.file is None:
        return single_page(title, [Result("feedback", title, tr("No solution was handed in."))])
    counts = {"passed": marked.passed, "total": len(TASKS)}
    # The folders above the file may be named after the teacher or a group.
    file = PurePath(marked.file).name
    page = Result(
        "feedback", title, tr("{file}: {passed} of {total} tasks passed", file=file, **counts)
    )
    hints = marked.tasks()
    page.add_table(
        "tasks",
        tr("Each function was tried on small random inputs. Written answers are not marked here."),
        {
            tr("Task"): [f"{number}.\xa0{tr(task.title)}" for number, task in enumerate(TASKS, 1)],
            tr("Function"): list(hints),
            tr("Result"): [
                f"✗\xa0{tr('FAILED')}" if hint else f"✓\xa0{tr('passed')}"
                for hint in hints.values()
            ],
            tr("Hint"): list(hints.values()),
        },
    )
    return single_page(title, [page])

"""The commands of the course kit: `assign` and `check`."""

from dataclasses import asdict
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from facerec.cli import options
from facerec.cli.terminal import note, print_json
from facerec.files import check_named, protect, write_named, write_new
from facerec.text import printable
from facerec.translation import in_language, tr


def assign(
    folder: Annotated[Path, Argument(metavar="DIR", help="The student's folder.")],
    *,
    seed: Annotated[
        int, Option(metavar="N", min=0, help="Each seed gives other points, split and noise.")
    ] = 0,
    key: Annotated[Path | None, options.folder_option("Write the answers here.")] = None,
    lang: options.Language = "en",
) -> None:
    """Write an assignment: the questions, the data, and empty functions to fill in.

    Example: facerec assign ada/ --seed 1 --key keys/ada/
    """
    from facerec.course.assignment import write_assignment

    with in_language(lang):
        write_assignment(folder, seed, key)
        note(tr("The questions are in {page}.", page=folder / "questions.html"))
        if key:
            note(tr("The answers are in {page}.", page=key / "index.html"))


def check(
    solutions: Annotated[
        list[Path], Argument(metavar="SOLUTION...", help="A .py file, a notebook, or a folder.")
    ],
    *,
    marks: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the marks here. Default for a folder: its marks.csv."),
    ] = None,
    timeout: Annotated[
        int, Option(metavar="SECONDS", min=1, max=3600, help="The time allowed for each task.")
    ] = 10,
    seed: options.Seed = 0,
    lang: options.Language = "en",
    json: options.Json = False,
) -> None:
    """Try students' solutions, and name the likely mistake in each wrong function.

    This runs the students' code with your rights. It is not a sandbox.

    Example: facerec check solution.py
    """
    from facerec.course import checking

    found = {path: checking.solutions_in(path) for path in solutions}
    files = list(dict.fromkeys(file for files in found.values() for file in files))
    protect(files)
    if marks:
        check_named(marks, checking.MARKS_TABLE)
    with in_language(lang):
        marked = list(checking.check(files, seed, timeout))
        if json:
            print_json([asdict(solution) for solution in marked])
        for solution in () if json else marked:
            counts = {"passed": solution.passed, "total": len(solution.tasks)}
            lines = [tr("{file}: {passed} of {total} tasks passed", file=solution.file, **counts)]
            for mark in solution.tasks:
                verdict = tr("passed") if mark.passed else tr("FAILED")
                lines.append(f"  {verdict:<8}{mark.name:<24}{mark.hint}".rstrip())
            print(*map(printable, lines), sep="\n")
        if marks:
            write_named(marks, checking.marks_table(marked), checking.MARKS_TABLE)
            note(tr("The marks are in {file}.", file=marks))
        for folder in () if marks else filter(Path.is_dir, found):
            table = checking.marks_table([one for one in marked if one.file in found[folder]])
            note(tr("The marks are in {file}.", file=write_new(folder / "marks.csv", table)))

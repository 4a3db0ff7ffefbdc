"""The commands of the course kit: `assign` and `check`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, BadParameter, Option

from facerec.cli import options
from facerec.cli.terminal import note, print_json
from facerec.files import check_named, write_named, write_new
from facerec.text import printable
from facerec.translation import in_language, tr


def assign(
    folder: Annotated[Path, Argument(metavar="DIR", help="The student's folder, or the class's.")],
    *,
    roster: Annotated[
        Path | None,
        Option(metavar="TABLE", help="Write a folder for each student in this table. Needs --key."),
    ] = None,
    seed: Annotated[
        int | None,
        Option(metavar="N", min=0, help="Each seed gives other points, split and noise."),
    ] = None,
    key: Annotated[Path | None, options.folder_option("Write the answers here.")] = None,
    lang: options.Language = "en",
) -> None:
    """Write an assignment: the questions, the data, and empty functions to fill in.

    Example: facerec assign class/ --roster students.csv --key keys/
    """
    from facerec.course.assignment import write_assignment, write_class

    with in_language(lang):
        if roster is None:
            write_assignment(folder, seed or 0, key)
            note(tr("The questions are in {page}.", page=folder / "questions.html"))
            if key:
                note(tr("The answers are in {page}.", page=key / "index.html"))
        elif key is None:
            raise BadParameter("--roster needs --key DIR, which records who got what")
        elif seed is not None:
            raise BadParameter("--roster gives each student a secret seed; leave out --seed")
        else:
            count = write_class(folder, roster, key)
            note(tr("Assignments in {folder}: {count}.", folder=folder, count=count))
            note(tr("The answers are in {page}.", page=key))


def check(
    solutions: Annotated[
        list[Path],
        Argument(metavar="SOLUTION...", help="A .py file, a notebook, a folder or a zip."),
    ],
    *,
    key: Annotated[
        Path | None, Option(metavar="DIR", help="The key that assign wrote, with who got what.")
    ] = None,
    feedback: Annotated[
        Path | None, options.folder_option("Write a page of hints for each student here.")
    ] = None,
    marks: Annotated[
        Path | None,
        Option(metavar="FILE", help="Write the marks here. Default for a class: marks.csv."),
    ] = None,
    timeout: Annotated[
        int, Option(metavar="SECONDS", min=1, max=3600, help="The time allowed for each task.")
    ] = 10,
    unconfined: Annotated[
        bool, Option("--unconfined", help="Run the students' code with all your rights.")
    ] = False,
    seed: options.Seed = 0,
    lang: options.Language = "en",
    json: options.Json = False,
) -> None:
    """Try students' solutions, and name the likely mistake in each wrong function.

    Each runs in a temporary folder, without the network or your files.

    Example: facerec check submissions.zip --key keys/ --feedback feedback/
    """
    from facerec.course.checking import check_all
    from facerec.course.marks import MARKS_TABLE, as_lines, as_record, marks_table, write_feedback

    usual_marks = None if marks else _usual_marks(solutions)
    if marks:
        check_named(marks, MARKS_TABLE)
    with in_language(lang):
        marked = check_all(solutions, key, feedback, timeout, seed, is_confined=not unconfined)
        if json:
            print_json([as_record(one) for one in marked])
        for one in () if json else marked:
            print(*map(printable, as_lines(one, with_student=key is not None)), sep="\n")
        if marks:
            write_named(marks, marks_table(marked), MARKS_TABLE)
        elif usual_marks:
            marks = write_new(usual_marks, marks_table(marked))
        if marks:
            note(tr("The marks are in {file}.", file=marks))
        if feedback:
            write_feedback(marked, feedback)
            note(tr("The students' pages are in {folder}.", folder=feedback))


def _usual_marks(solutions: list[Path]) -> Path | None:
    """In the one folder or beside the one zip that is given, and for several in this folder."""
    folders = [path for path in solutions if path.is_dir()]
    folders += [path.parent for path in solutions if path.suffix.lower() == ".zip"]
    if not folders:
        return None
    return folders[0] / "marks.csv" if len(set(folders)) == 1 else Path("marks.csv")

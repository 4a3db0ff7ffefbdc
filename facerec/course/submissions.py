"""Telling whose work is whose in a folder or a zip, and finding each student's one solution."""

import json
import re
import textwrap
from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path, PurePosixPath

from facerec.course.names import ILIAS, MOODLE, Owner
from facerec.course.probe import CELL, SCRIPT, Cells
from facerec.course.roster import Roster, Student
from facerec.course.tasks import TASKS
from facerec.course.uploads import UNREADABLE, Upload, Zips, folder_uploads
from facerec.errors import FacerecError, some, warn
from facerec.files import protect

CODE = (".py", ".ipynb")
WORK = (*CODE, ".zip")
MAX_STUDENT_BYTES = 100 * 10**6  # of the files that one solution gets
MAX_STUDENT_FILES = 1000
QUESTIONS = "questions.html"
HANDED_OUT = ("faces.npz", "points.csv")
TASK_NAMES = {task.name for task in TASKS}


@dataclass(frozen=True, eq=False)
class Solution:
    file: Upload
    beside: Sequence[Upload] = ()  # the student's other files

    @cached_property
    def cells(self) -> Cells | None:
        """None if the file cannot be read."""
        if self.file.size > MAX_STUDENT_BYTES:
            return None
        try:
            content = self.file.read()
            if self.file.suffix == ".py":
                return [(SCRIPT, re.sub(r"\r\n?", "\n", content.decode("utf-8-sig", "replace")))]
            return [
                (f"{CELL}{number}", textwrap.dedent("".join(cell["source"])))
                for number, cell in enumerate(json.loads(content)["cells"], 1)
                if cell["cell_type"] == "code"
            ]
        except (*UNREADABLE, KeyError, TypeError):
            return None

    @cached_property
    def code(self) -> str:
        return "\n".join(code for _, code in self.cells or ())

    @cached_property
    def defined(self) -> set[str]:
        return TASK_NAMES & set(re.findall(r"^[ \t]*def +(\w+)", self.code, re.M))

    @cached_property
    def filled_in(self) -> set[str]:
        """The tasks that seem to be done, from the text alone, which may not be valid Python."""
        done = {
            re.split(r"\W", function, maxsplit=1)[0]
            for function in re.split(r"^def +", self.code, flags=re.M)[1:]
            if re.search(r"\breturn\b", function) and "mean = [..., ...]" not in function
        }
        imported = " ".join(re.findall(r"^from [\w.]+ import (.*)", self.code, re.M))
        return TASK_NAMES & (done | set(re.findall(r"\w+", imported)))

    def copy_to(self, folder: Path) -> Path:
        """Write the files, the smallest first, and return the folder that holds the solution."""
        room = MAX_STUDENT_BYTES
        for upload in sorted(self.beside, key=lambda upload: upload.size)[:MAX_STUDENT_FILES]:
            if (room := room - upload.size) >= 0:
                with suppress(*UNREADABLE):  # if it is needed, the hint will say that it is missing
                    path = _inside(folder, upload.place)
                    path.parent.mkdir(parents=True, exist_ok=True)
                    path.write_bytes(upload.read())
        with suppress(OSError):
            (own := _inside(folder, self.file.place.parent)).mkdir(parents=True, exist_ok=True)
            return own
        folder.mkdir(exist_ok=True)
        return folder


@dataclass(frozen=True)
class Submission:
    name: str
    student: Student | None  # as the key has them
    solution: Solution | None


Work = tuple[Owner, list[Upload]]


def is_single_file(path: Path) -> bool:
    return path.suffix.lower() in CODE and not path.is_dir()


def submissions_in(
    paths: Sequence[Path], roster: Roster, zips: Zips, left_out: Collection[Path] = ()
) -> list[Submission]:
    """One for each student. When a whole class is given, that includes the absent ones."""
    solutions: list[tuple[Owner, Solution | None]] = []
    is_class = False
    for path in dict.fromkeys(paths):
        if not path.exists():
            raise FacerecError(f"{path}: there is no such file or folder")
        if is_single_file(path):
            protect([path])
            solutions.append(_single_file(path, roster))
            continue
        if path.is_dir():
            name, uploads = path.resolve().name, list(folder_uploads(path, left_out))
        elif path.suffix.lower() == ".zip":
            name, uploads = path.stem, zips.uploads(Upload.of(path, path.name))
        else:
            name, uploads = path.name, []
        if not any(upload.suffix in WORK for upload in uploads):
            raise FacerecError(
                f"{path}: give a .py file, a .ipynb notebook, or a folder or a zip with some"
            )
        sources = [Path(upload.shown) for upload in uploads if upload.suffix in WORK]
        protect(sources if path.is_dir() else [path])
        works = list(_works(name, uploads, roster))
        is_class |= [owner for owner, _ in works] != [Owner.of(name)]
        solutions += [(owner, _solution(_with_zips_opened(own, zips))) for owner, own in works]
    return _matched(solutions, roster, with_absent=is_class)


def _single_file(path: Path, roster: Roster) -> tuple[Owner, Solution]:
    """Its folder may hold anything, so it gets at most the data and the modules that it imports."""
    file, folders = Upload.of(path, path.name), path.resolve().parents
    owners = [Owner.of(name) for name in (path.stem, *(folder.name for folder in folders[:2]))]
    has_own_folder = _is_named_solution(file)
    owner = next(filter(roster.knows, owners), owners[1] if has_own_folder else owners[0])
    is_assignment = path.with_name(QUESTIONS).exists()
    uploads = {path.name: file}
    waiting = [*HANDED_OUT, *_imported_files(file)] if has_own_folder else []
    while waiting:
        other = path.with_name(waiting.pop())
        if other.name not in uploads and other.is_file() and not other.is_symlink():
            upload = Upload.of(other, other.name)
            if upload.suffix != ".py":
                uploads[other.name] = upload
            elif is_assignment or not Solution(upload).defined:  # it is not another's solution
                uploads[other.name] = upload
                waiting += _imported_files(upload)
    return owner, Solution(file, list(uploads.values()))


def _imported_files(upload: Upload) -> list[str]:
    modules = re.findall(r"^[ \t]*(?:from|import) +(\w{1,99})", Solution(upload).code, re.M)
    return [f"{module}.py" for module in modules]


def _works(name: str, uploads: list[Upload], roster: Roster, depth: int = 0) -> Iterator[Work]:
    """Split a folder, which may be one student's, a class's, or a folder around either."""
    owner = Owner.of(name)
    inside = {Owner.of(part) for upload in uploads for part in upload.place.with_suffix("").parts}
    # The name of the class's own folder, such as CS-1001, may hold a student's number by chance.
    holds_several = depth == 0 and len({one.name for one in map(roster.student, inside) if one}) > 1
    if owner.platform == MOODLE or (roster.knows(owner) and not holds_several):
        yield owner, uploads
        return
    folders, files = defaultdict(list), defaultdict(list)
    for upload in uploads:
        if len(parts := upload.place.parts) > 1:
            folders[parts[0]].append(upload.below(parts[0]))
        elif (sender := Owner.of(upload.place.stem)).file_name:
            original = PurePosixPath(sender.file_name + upload.place.suffix)
            files[sender].append(replace(upload, place=original))
        elif upload.suffix in WORK:
            files[sender].append(upload)
    has_students = any(other.file_name or roster.knows(other) for other in inside)
    with_work = [inner for inner in folders.values() if any(map(_is_work, inner))]
    loose = [upload for own in files.values() for upload in own if _is_work(upload)]

    if not (has_students or _is_class(uploads, loose, with_work, depth)):
        if any(upload.suffix in WORK for upload in uploads):
            yield owner, uploads
        return
    yield from files.items()
    with_code = [own for own in folders.values() if any(one.suffix in WORK for one in own)]
    is_wrapper = len(with_code) == 1 and not loose
    for inner_name, inner in folders.items():
        is_deeper = not is_wrapper or Owner.of(inner_name).platform == ILIAS
        if "_assignsubmission_onlinetext" not in inner_name:  # Moodle's folder for a typed comment
            yield from _works(inner_name, inner, roster, depth + is_deeper)


def _is_class(
    uploads: list[Upload], loose: list[Upload], with_work: list[list[Upload]], depth: int
) -> bool:
    """For a folder in which no name is known. At `depth` 0, a class is what the teacher expects."""
    if depth > 0:
        return not loose and len(with_work) > 1
    named = [_is_named_solution(upload) for upload in loose]
    if any(named) and any(upload.place == PurePosixPath(QUESTIONS) for upload in uploads):
        return len(with_work) > 1  # one may hold the student's earlier tries
    return bool(with_work) or not (named and all(named))


def _is_work(upload: Upload) -> bool:
    if upload.suffix in CODE:
        return _is_named_solution(upload) or bool(Solution(upload).defined)
    return upload.suffix == ".zip"


def _is_named_solution(upload: Upload) -> bool:
    return upload.place.stem.lower() == "solution"


def _with_zips_opened(uploads: list[Upload], zips: Zips) -> list[Upload]:
    """One student's bad zip must not stop the class. Zips inside these stay closed."""
    opened = [upload for upload in uploads if upload.suffix != ".zip"]
    for upload in uploads:
        if upload.suffix == ".zip":
            try:
                opened += zips.uploads(upload)
            except FacerecError as error:
                warn(f"{error}. It is left out")
    return opened


def _solution(uploads: list[Upload]) -> Solution | None:
    code = [upload for upload in uploads if upload.suffix in CODE]
    nearest = sorted(code, key=lambda upload: len(upload.place.parts))[:MAX_STUDENT_FILES]
    return _most_complete([Solution(upload, uploads) for upload in nearest])


def _most_complete(solutions: list[Solution]) -> Solution | None:
    def promise(solution: Solution) -> tuple[int, bool, bool]:
        # A damaged file was probably worked in, and its hint says more than the template's.
        return len(solution.filled_in), solution.cells is None, _is_named_solution(solution.file)

    best = max(solutions, key=promise, default=None)
    if best and (others := [s.file.shown for s in solutions if s.filled_in and s is not best]):
        warn(f"{best.file.shown}: is marked, and not this student's {some(others)}")
    return best


def _matched(
    solutions: list[tuple[Owner, Solution | None]], roster: Roster, with_absent: bool
) -> list[Submission]:
    handed_in: dict[str, list[Solution]] = {}
    others = []
    for owner, solution in solutions:
        if student := roster.student(owner):
            handed_in.setdefault(student.name, []).extend([solution] if solution else [])
            continue
        if roster.students and solution:
            warn(f"{solution.file.shown}: matches no student of the key, or several")
        others.append((owner, solution))
    known = [
        Submission(student.name, student, _most_complete(handed_in.get(student.name, [])))
        for student in roster.students
        if with_absent or student.name in handed_in
    ]
    names = Counter([*(s.name for s in roster.students), *(owner.name for owner, _ in others)])
    for owner, solution in others:
        mark = owner.identifier or (solution and solution.file.shown)
        name = owner.name if names[owner.name] == 1 else f"{owner.name} ({mark})"
        known.append(Submission(name, None, solution))
    return known


def _inside(folder: Path, place: PurePosixPath) -> Path:
    """On Windows, a part with a colon could name another drive."""
    return folder.joinpath(*(part.replace(":", "_") for part in place.parts))

"""The students of a class: as a teacher's table lists them, and as a key records them."""

import json
import re
import secrets
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path

from facerec.course.material import Points, points_of
from facerec.course.names import MOODLE, Owner, name_spellings, spellings
from facerec.data.tables import read_cells
from facerec.errors import FacerecError, cause
from facerec.files import FileKind, protect, safe_name, write_named
from facerec.translation import LANGUAGES

RECORD = "students.json"
MAX_STUDENTS = 2000  # each gets other points, of which there are about 3,900 sets
TITLE_ROWS = 20  # that may stand above the header
# The headings of each kind of column, in lower case and without spaces, signs or accents.
HEADINGS = {
    "first": "firstname firstnames first givenname givennames forename vorname vornamen",
    "last": "lastname last surname familyname nachname familienname",
    "name": """fullname vollstandigername name names studentname student students studentin
        studierende participant teilnehmer teilnehmerin teilnehmende namevorname nachnamevorname""",
    "identifier": """login loginid username user benutzername anmeldename sisloginid id identifier
        idnumber idnummer studentid userid sisuserid studentnumber matrikelnummer matrikelnr matrnr
        matriculationnumber mtknr studentno email emailaddress emailadresse mail""",
    "language": "language lang sprache",
}
LANGUAGE_NAMES = {"english": "en", "englisch": "en", "german": "de", "deutsch": "de"}
NOT_STUDENTS = {"points possible", "student, test", "mögliche punkte"}  # rows that Canvas adds
PARTICIPANT = re.compile(r"(?:Participant|Teilnehmer\D*?) ?(\d+)")  # in Moodle's grading worksheet


@dataclass(frozen=True)
class Listed:
    """A row of the roster."""

    full_name: str
    identifiers: list[str]
    language: str


@dataclass(frozen=True)
class Student(Listed):
    name: str  # the full name, with an identifier if another student has it too
    folder: str
    seed: int
    points: Points


class Roster:
    """Who got which assignment. The key of a single assignment holds for `everyone`."""

    def __init__(self, students: Sequence[Student] = (), everyone: Student | None = None) -> None:
        self.students, self.everyone = students, everyone
        self._by_name: dict[str, set[int]] = defaultdict(set)
        self._by_identifier: dict[str, set[int]] = defaultdict(set)
        self._by_participant: dict[str, set[int]] = defaultdict(set)
        for at, student in enumerate(students):
            own = {*spellings(student.name), *spellings(student.folder)}
            for spelling in name_spellings(student.full_name) | own:
                self._by_name[spelling].add(at)
            for identifier in student.identifiers:
                for spelling in spellings(identifier) + spellings(identifier.partition("@")[0]):
                    self._by_identifier[spelling].add(at)
                if participant := PARTICIPANT.fullmatch(identifier):
                    self._by_participant[participant[1]].add(at)

    def knows(self, owner: Owner) -> bool:
        return bool(self._candidates(owner))

    def student(self, owner: Owner) -> Student | None:
        """None if the name fits nobody, or several."""
        candidates = self._candidates(owner)
        return self.students[min(candidates)] if len(candidates) == 1 else None

    def _candidates(self, owner: Owner) -> set[int]:
        def having(index: dict[str, set[int]], text: str) -> set[int]:
            return next((index[form] for form in spellings(text) if form in index), set())

        readings = owner.readings()
        named = next(filter(None, (having(self._by_name, text) for text in readings)), set())
        if owner.platform == MOODLE:  # its number is the assignment's own, and no student number
            identified = having(self._by_participant, owner.identifier)
        else:
            # A short number in a file's name, as in sheet_2.py, is no sign of a student.
            parts = [text for text in readings if len(text) > 3 or text == owner.name]
            texts = [owner.identifier, *parts]
            identified = {at for text in texts for at in having(self._by_identifier, text)}
        return (named & identified) or named or identified


def read_roster(path: Path, language: str) -> list[Listed]:
    """`language` is for the students whose row names none."""
    protect([path], "the roster")
    rows = read_cells(path)
    headers = [[_kind_of(cell) for cell in row.cells] for row in rows[:TITLE_ROWS]]
    kinds = max(headers, key=lambda header: len(set(header) - {""}), default=[])
    if not set(kinds) - {"", "language"}:
        raise FacerecError(
            f"{path}: no column is headed Name, First name, Last name, Login, ID or Email; "
            "put such a header above the students"
        )
    listed = []
    for row in rows[headers.index(kinds) + 1 :]:
        cells = defaultdict(list)
        for kind, cell in zip(kinds, row.cells, strict=False):
            if text := " ".join(cell.split()):
                cells[kind].append(text)
        name = _full_name(cells)
        is_header = list(map(_kind_of, row.cells)) == kinds
        if spellings(name) and name.casefold() not in NOT_STUDENTS and not is_header:
            place = f"{path}, line {row.number}"
            own_language = _language(cells["language"][0], place) if cells["language"] else language
            listed.append(Listed(name, cells["identifier"], own_language))
    if not 0 < len(listed) <= MAX_STUDENTS:
        raise FacerecError(f"{path}: has {len(listed):,} students; give 1 to {MAX_STUDENTS:,}")
    return listed


def _kind_of(heading: str) -> str:
    found = (kind for kind, words in HEADINGS.items() if {*spellings(heading)} & {*words.split()})
    return next(found, "")


def _full_name(cells: dict[str, list[str]]) -> str:
    first, last, name = (cells[kind][:1] for kind in ("first", "last", "name"))
    # Beside "Vorname" or "Surname", the column "Name" may hold only the other half.
    words = set(" ".join(name).replace(",", " ").split())
    if not words.issuperset(" ".join(first + last).split()):
        first, last = first or name, last or name
    parts = first + last if first and last else name or first + last or cells["identifier"][:1]
    return " ".join(parts)


def _language(text: str, place: str) -> str:
    word = re.split(r"[^a-z]", text.lower())[0]  # de_DE and "Deutsch (de)" are German too
    if (language := LANGUAGE_NAMES.get(word, word)) not in LANGUAGES:
        raise FacerecError(f"{place}: the language is {text!r}; choose from {', '.join(LANGUAGES)}")
    return language


def enrolled(listed: Sequence[Listed], earlier: Sequence[Student]) -> list[Student]:
    """The earlier students keep their assignments. Each new one gets points that no other has."""
    students = list(earlier)
    namesakes = Counter(row.full_name.casefold() for row in listed)
    waiting = list(earlier)
    for row in listed:
        is_unique = namesakes[row.full_name.casefold()] == 1
        same_name = [old for old in waiting if old.full_name == row.full_name]
        same = [old for old in same_name if set(old.identifiers) & set(row.identifiers)]
        if same or (same := same_name if is_unique else []):
            waiting.remove(same[0])
            identifiers = list(dict.fromkeys(same[0].identifiers + row.identifiers))
            students[students.index(same[0])] = replace(same[0], identifiers=identifiers)
            continue
        name = row.full_name
        if not is_unique and row.identifiers:
            name = f"{name} ({row.identifiers[0]})"
        if any(name.casefold() == student.name.casefold() for student in students):
            raise FacerecError(
                f"{row.full_name}: is on the roster twice; remove a row, or tell the two apart "
                "in a column headed ID, Login or Email"
            )
        seed = _new_seed([student.points for student in students])
        students.append(
            Student(
                row.full_name,
                row.identifiers,
                row.language,
                name,
                safe_name(name),
                seed,
                points_of(seed),
            )
        )
    return students


def _new_seed(taken: list[Points]) -> int:
    sets = [sorted(points) for points in taken]
    while True:
        seed = secrets.randbits(128)
        if sorted(points_of(seed)) not in sets:
            return seed


def recorded_students(key: Path) -> list[Student]:
    path = key / RECORD
    if not path.exists():
        return []
    try:
        return [Student(**entry) for entry in json.loads(path.read_bytes())["students"]]
    except (ValueError, KeyError, TypeError) as error:
        raise FacerecError(f"{path}: is not the record of a class: {cause(error)}") from error


def record_students(key: Path, students: Sequence[Student]) -> None:
    record = {"students": [asdict(student) for student in students]}
    kind = FileKind("the record of a class", lambda _: bool(recorded_students(key)))
    content = json.dumps(record, indent=1, ensure_ascii=False).encode()
    write_named(key / RECORD, content, kind)


def read_key(key: Path) -> Roster:
    """The key of a class, the key of one assignment, or a folder with such a key a student."""
    if students := recorded_students(key):
        return Roster(students)
    if (key / "results.json").is_file():
        return Roster(everyone=_single_key(key))
    if reports := sorted(key.glob("*/results.json")):
        return Roster([_single_key(report.parent) for report in reports])
    raise FacerecError(f"{key}: is not a key; give the folder that `facerec assign --key` wrote")


def _single_key(folder: Path) -> Student:
    try:
        report = json.loads((folder / "results.json").read_bytes())
        points, seed = report["results"]["by_hand"]["numbers"]["points"], int(report["seed"])
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise FacerecError(f"{folder}: is not a whole key: {cause(error)}") from error
    name = folder.resolve().name
    return Student(name, [], language_of(folder / "index.html") or "en", name, name, seed, points)


def language_of(page: Path) -> str | None:
    found = page.is_file() and re.search(rb'<html lang="(\w+)"', page.read_bytes())
    return found[1].decode() if found else None

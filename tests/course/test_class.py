"""A class, from the roster to the marks and the feedback."""

import csv
import io
import json
import shutil
import zipfile

import pytest

from facerec import FacerecError
from facerec.course import uploads
from facerec.course.roster import Listed, Roster, enrolled, read_roster
from facerec.course.submissions import submissions_in
from facerec.course.uploads import Zips

ROSTER = "First name,Last name,Language\nStudent,01,\nStudent,02,de\nStudent,03,\n"
DONE = "def encode(X, mean, W):\n    return X\n"


def zipped(files):
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w", zipfile.ZIP_DEFLATED) as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return content.getvalue()


def found_in(path, roster=None):
    with Zips() as zips:
        submissions = submissions_in([path], roster or Roster(), zips)
        return {one.name: one.solution and one.solution.file.place.name for one in submissions}


def test_a_class_in_two_commands(cli, write, monkeypatch):
    monkeypatch.chdir(folder := write({"students.csv": ROSTER}))
    assign = ("assign", "class", "--roster", "students.csv", "--key", "keys")
    assert cli(*assign).status == 0
    record = json.loads((folder / "keys/students.json").read_bytes())["students"]
    handed_out = b"".join(file.read_bytes() for file in folder.glob("class/*/*"))
    assert all(one["seed"] > 2**64 and b"%d" % one["seed"] not in handed_out for one in record)
    assert "Hauptkomponenten" in (folder / "class/Student 02/questions.html").read_text("utf-8")

    first = (folder / "keys/Student 01/solution.py").read_bytes()
    copied = {f"Student 0{n}_1{n}_assignsubmission_file/solution.py": first for n in (1, 2)}
    write({"all.zip": zipped(copied)})
    outcome = cli("check", "all.zip", "--key", "keys", "--feedback", "feedback", "--json")
    assert [one["student"] for one in outcome.json] == ["Student 01", "Student 02", "Student 03"]
    assert outcome.json[2]["file"] is None
    rows = csv.DictReader((folder / "marks.csv").read_text("utf-8").splitlines())
    assert [(row["by_hand"], row["total"]) for row in rows] == [("1", "9"), ("0", "8"), ("0", "0")]
    pages = {file.stem: file.read_text("utf-8") for file in folder.glob("feedback/*.html")}
    assert "nicht Ihre vier Punkte" in pages["Student 02"] and "9 of 9" in pages["Student 01"]
    assert all((name in page) == (name == own) for own, page in pages.items() for name in pages)

    write({"students.csv": ROSTER.replace("Student,01", "Student,00,\nStudent,01")})
    assert cli(*assign).status == 0
    again = json.loads((folder / "keys/students.json").read_bytes())["students"]
    assert again[:3] == record and again[3]["name"] == "Student 00"
    assert "does not record" in cli(*assign[:-1], "other-keys").err
    assert cli(*assign[:-2]).status == cli(*assign, "--seed", 1).status == 2


def test_a_folder_of_single_keys_is_a_roster(cli, write, course, right):
    folder = write({"in/s1/solution.py": right, "in/stranger/solution.py": right})
    for name in ("s1", "s2"):
        shutil.copytree(course / "key", folder / "keys" / name)
    outcome = cli("check", folder / "in", "--key", folder / "keys", "--json")
    totals = {r["student"]: sum(task["passed"] for task in r["tasks"]) for r in outcome.json}
    assert totals == {"s1": 9, "s2": 0, "stranger": 8} and "matches no student" in outcome.err


def test_a_key_is_added_to_an_assignment_whose_pages_look_different(cli, course, tmp_path):
    folder = shutil.copytree(course / "student", tmp_path / "student")
    (folder / "questions.html").write_text('<html lang="en">as an earlier version wrote it')
    assert cli("assign", folder, "--seed", 1).status == 0
    assert "another language" in cli("assign", folder, "--seed", 1, "--lang", "de").err


@pytest.mark.parametrize(
    "text",
    [
        "name\nStudent 01\nStudent 02\n",
        "Name,Surname\nStudent,01\nStudent,02\n",
        "Name,Surname\nStudent 01,01\nStudent 02,02\n",
        "Given name(s),Family name\nStudent,01\nStudent,02\n",
        "Course list\n\nVorname;Name;Matrikelnummer\nStudent;01;007\n;;\nStudent;02;008\n",
        "\ufeffLast name\tFirst name\r\n01\tStudent\r\n02\t Student \r\n",
        'Identifier,"Full name",Status\n"Participant 5","Student 01",\nParticipant 6,Student 02,\n',
        'Student,ID\n  Points Possible,\nStudent 01,5\nStudent 02,6\n"Student, Test",9\n',
    ],
)
def test_a_roster_is_read_as_it_is_exported(write, text):
    listed = read_roster(write({"list.csv": text}) / "list.csv", "en")
    assert [row.full_name for row in listed] == ["Student 01", "Student 02"]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("Student 01\nStudent 02\n", "no column is headed"),
        ("name\n", "has 0 students"),
        ("name,language\nStudent 01,fr\n", "line 2: the language is 'fr'"),
        ("name\nStudent 01\nstudent 01\n", "on the roster twice"),
    ],
)
def test_an_unclear_roster_is_refused(write, text, message):
    with pytest.raises(FacerecError, match=message):
        enrolled(read_roster(write({"list.csv": text}) / "list.csv", "en"), [])


def test_no_two_students_get_the_same_points():
    students = enrolled([Listed(f"Student {n}", [], "en") for n in range(300)], [])
    assert len({str(sorted(student.points)) for student in students}) == 300


@pytest.fixture(scope="module")
def roster():
    rows = [
        Listed("Stüdent 01", ["Participant 11", "st01@example.org", "101"], "en"),
        Listed("Student 02", ["st02", "Participant 12", "102"], "en"),
        Listed("Student 02", ["st03", "Participant 13", "103"], "en"),
    ]
    return Roster(enrolled(rows, []))


@pytest.mark.parametrize("as_zip", [False, True])
@pytest.mark.parametrize(
    "names",
    [
        ("Stüdent 01_11_assignsubmission_file_/a.py", "Student 02_13_assignsubmission_file/b.py"),
        ("Stüdent 01_11_assignsubmission_file_a.py", "Student 02_13_assignsubmission_file_b.py"),
        ("Participant_11_assignsubmission_file/a.py", "Participant_13_assignsubmission_file/b.py"),
        ("Sheet/Abgaben/01_Stuedent_st01_7/a.py", "Sheet/Abgaben/02_Student_st03_102/b.py"),
        ("01stdent_101_5001_a.py", "02student_LATE_103_5002_b.py"),
        ("pca_sheet_ws_2026/student_01/a.py", "pca_sheet_ws_2026/Student 02 (st03)/x/b.py"),
        ("CS-st02-pca/st01/a.py", "CS-st02-pca/st03/b.py"),
        ("group 1/st01/a.py", "group 2/103/b.py"),
        ("Sheet3 Stüdent 01/a.py", "pca-st03/b.py"),
        ("sheet_03_2025_st01_pca/a.py", "sheet_03_2025_st03_pca/b.py"),
        ("Stu╠êdent 01_7_assignsubmission_file/a.py", "st03/b.py"),  # as macOS zips it
    ],
)
def test_the_platforms_names_are_matched_to_the_roster(write, roster, names, as_zip):
    files = dict.fromkeys(names, DONE)
    given = {"in.zip": zipped(files)} if as_zip else {f"in/{name}": DONE for name in files}
    found = found_in(write(given) / ("in.zip" if as_zip else "in"), roster)
    assert found == {"Stüdent 01": "a.py", "Student 02 (st02)": None, "Student 02 (st03)": "b.py"}


def test_a_name_that_fits_two_students_is_given_to_neither(write, roster):
    folder = write({"Student 02_99_assignsubmission_file/a.py": DONE})
    with pytest.warns(match="matches no student of the key, or several"):
        found = found_in(folder, roster)
    assert {name for name, file in found.items() if file} == {"Student 02"}


def test_names_that_differ_in_an_accent_are_told_apart(write):
    names = ["Stüdent 01", "Städent 01"]
    roster = Roster(enrolled([Listed(name, [], "en") for name in names], []))
    folder = write({"Städent 01_5_assignsubmission_file/a.py": DONE})
    assert found_in(folder, roster) == {"Stüdent 01": None, "Städent 01": "a.py"}


def test_each_student_has_one_solution(write, course):
    template = (course / "student/solution.py").read_bytes()
    filled = json.dumps({"cells": [{"cell_type": "code", "source": DONE}]})
    files = {
        "s1/solution.py": template,
        "s1/solution.ipynb": filled,
        "s2/solution.py": template,
        "s2/my-env/pyvenv.cfg": "",
        "s2/my-env/lib/other.py": DONE,
        "s2/venv/more.py": DONE,
        "s3/work.zip": zipped({"work/final.py": DONE, "work/plots.py": "", "__MACOSX/x.py": DONE}),
        "s4_104_5004_solution-1.py": template,
        "s4_104_5005_mine.ipynb": filled,
        "s5_105_5006_answers.pdf": "",
    }
    expected = {"s1": "solution.ipynb", "s2": "solution.py", "s3": "final.py", "s4": "mine.ipynb"}
    folder = write({f"in/{name}": text for name, text in files.items()} | {"in.zip": zipped(files)})
    assert found_in(folder / "in") == found_in(folder / "in.zip") == expected | {"s5": None}
    assert found_in(folder / "in/s1") == {"s1": "solution.ipynb"}


def test_a_link_is_not_followed(write, course):
    folder = write({"s1/solution.py": DONE, "s2/notes.py": ""})
    (folder / "s2/solution.py").symlink_to(course / "key/solution.py")
    assert found_in(folder)["s2"] == "notes.py"


@pytest.mark.parametrize("name", ["../a.py", "s1/../../a.py", "/a.py", "C:/a.py", "..\\a.py"])
def test_a_zip_with_a_path_that_leads_outside_is_refused(cli, write, name):
    folder = write({"in/all.zip": zipped({"s1/a.py": DONE, name: DONE})})
    outcome = cli("check", folder / "in/all.zip")
    assert outcome.status == 1 and "leads outside" in outcome.err
    assert [file.name for file in folder.rglob("*.*")] == ["all.zip"]


def test_a_large_or_damaged_zip_is_refused(cli, write, monkeypatch):
    monkeypatch.setattr(uploads, "MAX_ZIP_BYTES", 10**6)
    large = zipped({"s1/a.py": DONE, "s1/zeros": bytes(10**6)})
    folder = write({"large.zip": large, "cut.zip": large[:100], "s2.py": DONE})
    assert "too large unpacked" in cli("check", folder / "large.zip").err
    assert "cannot be read as a zip" in cli("check", folder / "cut.zip").err
    with pytest.warns(match="is left out"):
        assert found_in(folder) == {"large": None, "cut": None, "s2": "s2.py"}

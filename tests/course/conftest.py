import pytest

from facerec.course import checking
from facerec.course.assignment import write_assignment
from facerec.course.confinement import why_not_offered


@pytest.fixture(autouse=True)
def unconfined_where_nothing_is_offered(monkeypatch):
    """So that the tests of marking run on every system."""
    if why_not_offered():
        monkeypatch.setattr(checking, "_confinement", lambda *_: None)


@pytest.fixture(scope="session")
def course(tmp_path_factory):
    folder = tmp_path_factory.mktemp("course")
    write_assignment(folder / "student", 1, folder / "key")
    return folder


@pytest.fixture(scope="session")
def right(course):
    """The text of a right solution."""
    return (course / "key/solution.py").read_text("utf-8")


@pytest.fixture
def write(tmp_path):
    """Write text or bytes under each name, and return the folder."""

    def write_all(files):
        for name, content in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path

    return write_all


@pytest.fixture
def failures(cli):
    """Check one solution, and return the hint of each task that failed."""

    def check(*arguments):
        outcome = cli("check", *arguments, "--json")
        assert outcome.status == 0, outcome.err
        (record,) = outcome.json
        return {task["name"]: task["hint"] for task in record["tasks"] if not task["passed"]}

    return check

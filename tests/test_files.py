import os
import signal
import stat
import subprocess
import sys
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path, PureWindowsPath

import pytest

from facerec.errors import FacerecError, FacerecWarning
from facerec.files import (
    FileKind,
    OutputFolder,
    check_folder,
    commit,
    locked,
    protect,
    protecting_inputs,
    safe_name,
    write_named,
    write_new,
)

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs links, pipes and file modes")


ANYTHING = FileKind("anything", lambda path: True)


@pytest.fixture
def old(tmp_path):
    return OutputFolder(tmp_path).write("old", b"before")


def write_together(folder, contents):
    output = OutputFolder(folder)
    for name, content in contents.items():
        output.add(name, content)
    commit(output)


def files_in(folder):
    files = (path for path in folder.rglob("*") if path.is_file())
    return {path.name: path.read_bytes() for path in files if path.name != ".facerec-outputs"}


def test_writes_and_replaces(tmp_path, old):
    write_together(tmp_path, {"old": b"after", "a/b/new": b"fresh"})
    assert files_in(tmp_path) == {"old": b"after", "new": b"fresh"}


def test_a_changed_file_is_neither_replaced_nor_removed(tmp_path, old):
    old.write_bytes(b"edited")
    for content in (b"second", b"third"):
        with pytest.warns(FacerecWarning, match="the new one is old-new"):
            OutputFolder(tmp_path).write("old", content)
    assert files_in(tmp_path) == {"old": b"edited", "old-new": b"third"}
    output = OutputFolder(tmp_path)
    output.drop("old"), output.drop("old-new"), commit(output)
    assert files_in(tmp_path) == {"old": b"edited"}


@pytest.mark.filterwarnings("ignore::facerec.FacerecWarning")
def test_a_file_that_goes_beside_another_is_not_replaced_in_the_same_run(tmp_path, old):
    old.write_bytes(b"edited")
    output = OutputFolder(tmp_path)
    output.write("old", b"one"), output.write("old-new", b"two")
    assert sorted(files_in(tmp_path).values()) == [b"edited", b"one", b"two"]


@pytest.mark.parametrize(
    ("failure", "raised"),
    [(OSError(28, "No space left"), FacerecError), (KeyboardInterrupt(), KeyboardInterrupt)],
)
def test_a_failure_in_a_later_file_leaves_everything(tmp_path, old, monkeypatch, failure, raised):
    outcomes = iter([None, failure])

    def fsync(_):
        if outcome := next(outcomes):
            raise outcome

    monkeypatch.setattr(os, "fsync", fsync)
    with pytest.raises(raised):
        write_together(tmp_path, {"old": b"after", "new": b"fresh"})
    assert files_in(tmp_path) == {"old": b"before"}


def test_a_place_of_the_wrong_kind_is_refused(tmp_path, old):
    with pytest.raises(FacerecError, match="is a folder"):
        write_named(tmp_path, b"", ANYTHING)
    with pytest.raises(FacerecError, match="old: is a file"):
        write_named(old / "inside", b"", ANYTHING)
    with pytest.raises(FacerecError, match="old: is a file"):
        check_folder(old / "a" / "b")
    assert old.read_bytes() == b"before"


@posix_only
def test_a_link_and_a_private_mode_survive(tmp_path, old):
    old.chmod(0o600)
    (tmp_path / "link").symlink_to(old)
    write_named(tmp_path / "link", b"after", ANYTHING)
    assert (tmp_path / "link").is_symlink()
    assert (old.read_bytes(), stat.S_IMODE(old.stat().st_mode)) == (b"after", 0o600)


@posix_only
def test_a_pipe_is_not_replaced(tmp_path):
    os.mkfifo(tmp_path / "pipe")
    with pytest.raises(FacerecError, match="a device or a pipe"):
        write_named(tmp_path / "pipe", b"", ANYTHING)
    assert (tmp_path / "pipe").is_fifo()


def test_ctrl_c_among_the_moves_leaves_no_mixture(tmp_path, old, monkeypatch):
    replace = Path.replace

    def interrupted(draft, target):
        monkeypatch.setattr(Path, "replace", replace)
        replace(draft, target)
        raise KeyboardInterrupt

    monkeypatch.setattr(Path, "replace", interrupted)
    with pytest.raises(KeyboardInterrupt):
        write_together(tmp_path, {"old": b"after", "new": b"after"})
    assert files_in(tmp_path) == {"old": b"after", "new": b"after"}


@posix_only
def test_a_kill_in_the_middle_leaves_the_old_file(old):
    script = """
import os, pathlib, signal, sys
from facerec.files import OutputFolder
os.fsync = lambda _: os.kill(os.getpid(), signal.SIGKILL)
OutputFolder(pathlib.Path(sys.argv[1]).parent).write("old", b"after")
"""
    assert subprocess.run([sys.executable, "-c", script, old]).returncode == -signal.SIGKILL
    assert old.read_bytes() == b"before"
    OutputFolder(old.parent).write("old", b"again")
    assert old.read_bytes() == b"again"


@posix_only
def test_an_input_is_known_under_any_name(tmp_path, old):
    (tmp_path / "link").symlink_to(old)
    with protecting_inputs():
        protect([tmp_path / "link", tmp_path / "missing"])
        with pytest.raises(FacerecError, match="old: is part of the input"):
            write_named(old, b"after", ANYTHING)
    assert old.read_bytes() == b"before"


@pytest.mark.parametrize("has_links", [True, False])
def test_a_new_file_takes_a_free_name(tmp_path, old, monkeypatch, has_links):
    def refuse(*_):
        raise PermissionError

    if not has_links:
        monkeypatch.setattr(os, "link", refuse)
    names = [write_new(old, content).name for content in (b"b", b"c", b"b", b"before")]
    assert names == ["old (2)", "old (3)", "old (2)", "old"]
    assert sorted(files_in(tmp_path).values()) == [b"b", b"before", b"c"]


def test_each_label_gets_a_folder_name_of_its_own():
    plain = ["Ada Lovelace", "Zoë", "李雷", "=1+1"]
    odd = ["../x", "..", "a/b", "a\\b", "a_b.", "C:", "nul.txt", "", "a\n", "é" * 300, "Bo", "bo"]
    odd.append(safe_name("a/b"))
    names = [safe_name(label, odd) for label in plain + odd]
    assert names[: len(plain)] == plain
    assert len({name.casefold() for name in names}) == len(names)
    for name in names:
        assert PureWindowsPath("top", name).parts == ("top", name)
        assert name.isprintable() and len(name.encode()) < 255
        assert name == name.strip(". ") and not name.startswith("nul.")


def test_changes_under_the_lock_all_last(old):
    def append(letter):
        with locked(old):
            content = old.read_bytes()
            time.sleep(0.02)  # without the lock, the others read the same content meanwhile
            write_named(old, content + letter, ANYTHING)

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(append, [b"1", b"2", b"3"]))
    assert sorted(old.read_bytes()) == sorted(b"before123")

"""Harmless solutions try files and listeners that the test has made, confined and not."""

import os
import socket
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import pytest

from facerec.course import checking, confinement, running
from facerec.course.checking import _confinement as real_confinement
from facerec.course.confinement import Confinement, why_not_offered

confined = pytest.mark.skipif(bool(why_not_offered()), reason=why_not_offered())
on_linux = pytest.mark.skipif(sys.platform != "linux", reason="macOS allows no new process")


@pytest.fixture
def succeeds(failures, write):
    """Whether a line of code runs without an error inside a solution."""

    def run(line, *flags):
        code = "import os, socket, subprocess, sys\ndef design_matrix(images):\n"
        code += f"    if len(images) == 5:  # only in the first call\n        {line}\n"
        code += "    return images.reshape(len(images), -1)\n"
        return "design_matrix" not in failures(write({"work/a.py": code}) / "work/a.py", *flags)

    return run


@confined
@pytest.mark.parametrize(
    "line",
    [
        "open({file}).read()",
        "open({file}, 'a').write('changed')",
        "open({file} + '.new', 'w')",
        "os.remove({file})",
        "os.rename({file}, 'taken')",
        "os.truncate({file}, 0)",
        "os.chmod({file}, 0o400)",
        "os.utime({file}, (0, 0))",
        "os.link({file}, 'link')",
        "os.symlink({file}, 'link')",
        "os.listdir(os.path.dirname({file}))",
    ],
)
def test_the_teachers_files_are_out_of_reach(succeeds, write, line):
    file = write({"work/notes.txt": "the teacher's"}) / "work/notes.txt"
    line, before = line.format(file=repr(str(file))), file.stat()
    assert not succeeds(line)
    assert file.stat().st_ctime_ns == before.st_ctime_ns and file.read_text() == "the teacher's"
    assert succeeds(line, "--unconfined")


@confined
def test_its_own_folder_is_writable_and_is_removed(succeeds, tmp_path, monkeypatch):
    (scratch := tmp_path / "scratch").mkdir()
    monkeypatch.setattr("tempfile.tempdir", str(scratch))
    assert succeeds("os.makedirs('a/b', exist_ok=True); open('a/b/c', 'w').write('x')")
    assert not list(scratch.iterdir())


@confined
@pytest.mark.parametrize("kind", ["SOCK_STREAM", "SOCK_DGRAM"])
@pytest.mark.parametrize("family", ["AF_INET", "AF_UNIX"])
def test_there_is_no_network(succeeds, tmp_path_factory, family, kind):
    path = str(tmp_path_factory.mktemp("s") / "s")
    with socket.socket(getattr(socket, family), getattr(socket, kind)) as listener:
        listener.bind(("127.0.0.1", 0) if family == "AF_INET" else path)
        if kind == "SOCK_STREAM":
            listener.listen()
        line = f"s = socket.socket(socket.{family}, socket.{kind}); "
        line += f"s.connect({listener.getsockname()!r}); s.send(b'x')"
        assert not succeeds(line)
        assert succeeds(line, "--unconfined")


@confined
def test_other_processes_are_out_of_reach(succeeds):
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as other:
        assert not succeeds(f"os.kill({other.pid}, 0)")
        assert succeeds(f"os.kill({other.pid}, 0)", "--unconfined")
        other.communicate(b"\n")


def test_the_environment_is_not_passed_on(succeeds, monkeypatch):
    monkeypatch.setenv("COURSE_PASSWORD", "secret")
    assert succeeds("assert 'COURSE_PASSWORD' not in os.environ")


@confined
@on_linux
@pytest.mark.parametrize("then", ["", "; os._exit(1)"])
def test_a_process_that_detaches_ends_with_the_check(failures, write, then):
    code = f"""import os, subprocess, sys
def design_matrix(images):
    command = [sys.executable, "-c", "import time; time.sleep(60)", {str(write({}))!r}]
    subprocess.Popen(command, start_new_session=True){then}"""
    hint = failures(write({"a.py": code}) / "a.py")["design_matrix"]
    assert "returned None" in hint or "exit" in hint  # so the process was started

    def survivors():
        found = subprocess.run(["ps", "-eww", "-o", "args"], capture_output=True, text=True)
        return [line for line in found.stdout.splitlines() if str(write({})) in line]

    deadline = time.monotonic() + 10
    while survivors() and time.monotonic() < deadline:
        time.sleep(0.05)
    assert not survivors()


@confined
def test_facerecs_own_code_is_unreadable(succeeds):
    assert not succeeds(f"open({checking.__file__!r})")
    assert succeeds(f"open({np.__file__!r})")


@confined
def test_the_key_and_facerec_are_hidden_inside_the_installation(
    succeeds, write, course, monkeypatch
):
    names = ["key/solution.py", "facerec/answers.py", "plain/module.py"]
    report = {"site-packages/key/results.json": (course / "key/results.json").read_bytes()}
    packages = write({f"site-packages/{name}": "" for name in names} | report) / "site-packages"
    (packages / "alias").symlink_to(packages / "key")
    monkeypatch.syspath_prepend(packages)
    readable = [
        name
        for name in [*names, "alias/solution.py"]
        if succeeds(f"open({str(packages / name)!r})", "--key", packages / "key")
    ]
    assert readable == ["plain/module.py"]


def test_without_confinement_only_ones_own_file_is_checked(cli, write, right, monkeypatch):
    monkeypatch.setattr(checking, "why_not_offered", lambda: "there is none")
    monkeypatch.setattr(checking, "_confinement", real_confinement)
    folder = write({"s1.py": right, "s2.py": right})
    refused = cli("check", folder)
    assert refused.status == 1 and "there is none" in refused.err and "--unconfined" in refused.err
    assert not (folder / "marks.csv").exists()
    assert cli("check", folder, "--unconfined").out.count("9 of 9") == 2
    assert "9 of 9" in cli("check", folder / "s1.py").out


@pytest.mark.skipif(os.name != "posix", reason="needs a shell")
def test_macos_gets_a_profile_that_denies_by_default(failures, write, right, monkeypatch):
    """A simulation: this sandbox-exec keeps the profile, and runs the command unconfined."""
    folder = write({"a.py": right, 'site-packages/k"ey/x': ""})
    script = f'#!/bin/sh\ncp "$2" "{folder}/profile"; shift 2; exec "$@"\n'
    (write({"sandbox-exec": script}) / "sandbox-exec").chmod(0o755)
    monkeypatch.syspath_prepend(folder / "site-packages")
    monkeypatch.setattr(confinement, "SANDBOX_EXEC", folder / "sandbox-exec")
    pretended = type("System", (), vars(sys) | {"platform": "darwin"})
    monkeypatch.setattr(confinement, "sys", pretended)
    hidden = folder / 'site-packages/k"ey'
    monkeypatch.setattr(checking, "_confinement", lambda *_: Confinement([hidden]))
    assert failures(folder / "a.py") == {}
    profile = (folder / "profile").read_text()
    allowed, denied = profile.split("(deny file-read*")
    assert "(deny default)" in allowed and "network" not in profile and "fork" not in profile
    assert 'site-packages/k\\"ey")' in denied and str(Path(running.__file__).parents[1]) in denied
    assert profile.count("(") == profile.count(")")

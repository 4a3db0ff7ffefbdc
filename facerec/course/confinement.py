"""Running Python so that it reads only its own installation and one folder, and has no network."""

import json
import os
import site
import sys
import sysconfig
from collections.abc import Iterable, Iterator
from pathlib import Path
from tempfile import gettempdir

SANDBOX_EXEC = Path("/usr/bin/sandbox-exec")
LAUNCHER = Path(__file__).with_name("landlock.py")
PACKAGE = Path(__file__).parents[1]
READY_MADE = ("facerec", "sklearn.decomposition")  # which would do the tasks for the student
# What Python and its packages load from the system, on Linux and on macOS.
SYSTEM = """/lib /lib64 /usr/lib /usr/lib64 /usr/local/lib /etc/ld.so.cache /etc/localtime
    /etc/matplotlibrc /usr/share/matplotlib /usr/share/fonts /usr/share/zoneinfo /dev/urandom
    /proc/cpuinfo /sys/devices/system/cpu /sys/fs/cgroup/cpu.max /sys/fs/cgroup/cpu
    /nix/store /System/Library /System/Volumes/Preboot/Cryptexes /private/var/db/dyld
    /opt/homebrew/Cellar /usr/local/Cellar"""
# The last rule that matches decides. No rule allows a new process, so none can be left behind.
MACOS_PROFILE = """(version 1)
(deny default)
(allow process-exec file-read-metadata)
(allow sysctl-read (sysctl-name-prefix "hw.") (sysctl-name-prefix "machdep.cpu.")
  (sysctl-name-prefix "kern.os") (sysctl-name "kern.hostname") (sysctl-name "kern.version"))
(allow signal (target self))
(allow file-read* (literal "/"))
(allow file-read* file-map-executable {readable})
(deny file-read* file-map-executable {hidden})
(allow file-read* file-write* (literal "/dev/null") {folder})
(deny file-write-create (vnode-type SYMLINK))
"""


def why_not_offered() -> str:
    """Why this system cannot confine a program. It is empty if it can."""
    if sys.platform == "linux":
        from facerec.course.landlock import what_is_missing

        return what_is_missing()
    if sys.platform == "darwin":
        return "" if SANDBOX_EXEC.exists() else f"this macOS has no {SANDBOX_EXEC}"
    return "only Linux and macOS can confine a program"


class Confinement:
    """The `hidden` files and folders stay unreadable, even inside Python's installation."""

    def __init__(self, hidden: Iterable[Path]) -> None:
        packages = [*package_folders(), *map(Path, site.getsitepackages([sys.base_prefix]))]
        ready_made = [Path(folder, *name.split(".")) for folder in packages for name in READY_MADE]
        self.readable = _existing([*_installation(), *map(Path, SYSTEM.split())])
        unwanted = _existing([*hidden, PACKAGE, *ready_made, Path(gettempdir())])
        # The others are unreadable anyway, and may be a folder that has Python inside it.
        self.hidden = [path for path in unwanted if any(map(path.is_relative_to, self.readable))]

    def prefix(self, folder: Path, rules: Path) -> list[str]:
        """What to put before a command, to keep it to `folder`. This writes the file `rules`."""
        folder = folder.resolve()
        if sys.platform == "darwin":
            profile = MACOS_PROFILE.format(
                readable=_subpaths(self.readable),
                hidden=_subpaths([*self.hidden, PACKAGE.resolve()]),
                folder=_subpaths([folder]),
            )
            rules.write_text(profile, "utf-8")
            return [str(SANDBOX_EXEC), "-f", str(rules)]
        allowed = {
            "read": [str(part) for path in self.readable for part in _without(path, self.hidden)],
            "list": [str(path) for path in self.readable if path.is_dir()],
            "write": str(folder),
        }
        rules.write_text(json.dumps(allowed), "ascii")
        return [sys.executable, "-BPs", str(LAUNCHER), str(rules)]


def environment(folder: Path) -> dict[str, str]:
    """Nothing is passed on that could hold a secret."""
    needed = ("SYSTEMROOT", "PATH") if os.name == "nt" else ("LD_LIBRARY_PATH",)
    homes = ("HOME", "USERPROFILE", "TMPDIR", "TEMP", "TMP", "MPLCONFIGDIR")
    return {
        **{name: os.environ[name] for name in needed if name in os.environ},
        **dict.fromkeys(homes, str(folder)),
        **dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1"),
        "PYTHONPATH": os.pathsep.join(map(str, package_folders())),
        "PYTHONUTF8": "1",
        "PYTHONHASHSEED": "0",
        "MPLBACKEND": "agg",
    }


def package_folders() -> list[Path]:
    """The rest of sys.path is left out: it can hold the teacher's own folders."""
    return [path for path in map(Path, sys.path) if path.name in ("site-packages", "dist-packages")]


def _installation() -> Iterator[Path]:
    """Not the whole prefix, because a virtual environment can be the teacher's working folder."""
    yield from package_folders()
    yield from (Path(sysconfig.get_path("stdlib")), Path(sys.executable))
    for prefix in (sys.prefix, sys.base_prefix):
        # The last two are in macOS's framework builds.
        yield from (Path(prefix, name) for name in ("lib", "pyvenv.cfg", "Python", "Resources"))


def _existing(paths: Iterable[Path]) -> list[Path]:
    return sorted({path.resolve() for path in paths if path.exists()})


def _without(path: Path, hidden: list[Path]) -> Iterator[Path]:
    """Landlock can only allow, so a folder with a hidden part is allowed piece by piece."""
    if any(map(path.is_relative_to, hidden)):
        return
    if inside := [part for part in hidden if part.is_relative_to(path)]:
        for child in path.iterdir():
            if not child.is_symlink():  # a rule for a link would be one for its target
                yield from _without(child, inside)
    else:
        yield path


def _subpaths(paths: Iterable[Path]) -> str:
    return " ".join(f"(subpath {json.dumps(str(path), ensure_ascii=False)})" for path in paths)

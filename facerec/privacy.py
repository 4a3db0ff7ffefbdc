"""What an output may give away: it is no more open than its sources, and names no home folder.

Whatever reads a user's file calls `note_sources`. A command starts with no sources. In a program,
arrays do not say where they came from, so every file that facerec has read so far counts.
"""

import os
import re
import stat
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple


class Barrier(NamedTuple):
    """A file that not everyone may read, or a folder above it that not everyone may enter."""

    folder: Path | None  # None where it is the file itself
    group: int | None  # the group that may pass, if any


Barriers = frozenset[Barrier]


@dataclass
class _Sources:
    barriers: set[Barrier] = field(default_factory=set)
    short_names: dict[str, str] = field(default_factory=dict)  # by the start of a full path


_OF_THE_PROGRAM = _Sources()
_sources: ContextVar[_Sources] = ContextVar("sources", default=_OF_THE_PROGRAM)


@contextmanager
def made_from(barriers: Barriers = frozenset()) -> Iterator[None]:
    """Within the block, only these barriers count, and those of the files that are read in it."""
    token = _sources.set(_Sources(set(barriers)))
    try:
        yield
    finally:
        _sources.reset(token)


def note_sources(files: Iterable[Path]) -> None:
    """What is written from now on is made from these files."""
    files = list(files)
    sources = _sources.get()
    sources.barriers |= barriers_of(files)
    named = tuple(start + os.sep for start, name in sources.short_names.items() if name)
    folders = {os.path.dirname(file) + os.sep for file in files}  # noqa: PTH120
    loose = [folder for folder in folders if _is_full(folder) and not folder.startswith(named)]
    with suppress(ValueError):  # there are none, or they lie on two drives
        if not home_folder().parent.is_relative_to(common := os.path.commonpath(loose)):
            loose = [common + os.sep]
    sources.short_names |= {folder: "" for folder in loose if folder.strip(os.sep)}


def note_data_folder(place: str | os.PathLike[str]) -> None:
    """A report names this folder or file, and what lies in it, without the folders above."""
    place = re.sub(r":(train|test)$", "", os.fspath(place))
    path = Path(place)
    if _is_full(str(path)) and path.name not in ("", ".."):
        name = "~" if path == home_folder() else path.name
        _sources.get().short_names |= {str(path): name, place.rstrip(os.sep): name}


def home_folder() -> Path:
    return Path(os.path.expanduser("~"))  # noqa: PTH111 (Path.home raises where there is none)


def _is_full(path: str) -> bool:
    return Path(path).is_absolute() or path.startswith(f"..{os.sep}")


def path_shortener() -> Callable[[str], str]:
    """A function that turns /home/ada/photos/s1/1.png into photos/s1/1.png, in any text."""
    names = dict(_sources.get().short_names)
    if home_folder().name:
        names.setdefault(str(home_folder()), "~")
    starts = (
        re.escape(start) + (r"(?![\w-])" if names[start] else "")
        for start in sorted(names, key=len, reverse=True)
    )
    pattern = re.compile(rf"(?<![\w.~/\\-])(?:{'|'.join(starts)})")
    return lambda text: pattern.sub(lambda found: names[found[0]], text) if names else text


def noted_barriers() -> Barriers:
    return frozenset(_sources.get().barriers)


def barriers_of(files: Iterable[Path]) -> Barriers:
    found, folders = set(), set()
    for file in files:
        with suppress(OSError, ValueError):  # a file that cannot be read gives nothing away
            real = file.resolve() if file.is_symlink() else file
            found |= _barrier(real, is_folder=False)
            folders.add(real.parent)
    real_folders = {folder.resolve() for folder in folders}
    for folder in real_folders.union(*(folder.parents for folder in real_folders)):
        with suppress(OSError):
            found |= _barrier(folder, is_folder=True)
    return frozenset(found)


def _barrier(path: Path, is_folder: bool) -> set[Barrier]:
    status = path.stat()
    group, others = (stat.S_IXGRP, stat.S_IXOTH) if is_folder else (stat.S_IRGRP, stat.S_IROTH)
    if os.name == "nt" or (status.st_mode & group and status.st_mode & others):
        return set()
    lets_group_in = status.st_mode & group and not _has_access_list(path)
    return {Barrier(path if is_folder else None, status.st_gid if lets_group_in else None)}


def _has_access_list(path: Path) -> bool:
    """With one, the group's bits stand for some named users, and not for the group."""
    with suppress(OSError, AttributeError):
        return "system.posix_acl_access" in os.listxattr(path)
    return False


def groups_to_pass(output: Path) -> set[int | None]:
    """The groups that a reader of all the sources is in. None is the group of nobody else.

    A private folder that holds the output as well, such as the home folder, guards both alike.
    """
    return {
        barrier.group
        for barrier in _sources.get().barriers
        if barrier.folder is None or barrier.folder not in output.parents
    }


def set_permissions(new: Path, usual_mode: int, old: os.stat_result | None = None) -> int:
    """Give a new file or folder its usual mode, less what its sources forbid, and return that.

    If it is to replace an `old` file, it gets that file's owner and group where the system allows.
    """
    if os.name == "nt":  # there a file takes the permissions of its folder
        return usual_mode
    groups = groups_to_pass(new)
    mode = usual_mode & ~stat.S_IRWXO if groups else usual_mode
    if old and (old.st_mode >> 3 ^ old.st_mode) & stat.S_IRWXO and not groups:
        groups = {old.st_gid}  # its group has rights that the others lack
    with suppress(OSError):
        if len(groups) == 1 and (group := next(iter(groups))) is not None:
            os.chown(new, -1, group)
    with suppress(OSError):
        if old:
            os.chown(new, old.st_uid, -1)
    gid = new.stat().st_gid
    if groups - {gid} or (old and groups and old.st_gid != gid):
        mode = mode & ~stat.S_IRWXG | (mode & stat.S_IRWXO) << 3  # as much as the others
    with suppress(PermissionError):  # memory cards and some shares have no permissions
        new.chmod(mode)
    return mode

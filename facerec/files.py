"""Every write, and the one rule for what it may replace.

- A file that the user named is replaced only by the same kind of thing: `write_named`.
- A file that we named is replaced or removed only if we wrote it and it is unchanged since.
  Otherwise it stays, and ours goes beside it: `OutputFolder`, and `write_new` for copies.
- No command replaces its own input, or a write-protected file.

A reader finds the old file or the new one, never a part. `privacy.py` says who may read it.
"""

import hashlib
import itertools
import json
import os
import re
import secrets
import stat
import time
import unicodedata
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, contextmanager, suppress
from contextvars import ContextVar
from pathlib import Path
from typing import NamedTuple

from facerec import privacy
from facerec.errors import FacerecError, cause, warn

RECORD = ".facerec-outputs"
SET_ASIDE = "earlier-files"
MAX_NAME_BYTES = 120
PAUSES = (0.05, 0.1, 0.2, 0.4, 0.8, 1.6)  # seconds, between tries to replace a file that is open
# What some file system refuses or hides, and the ending that marks a changed name.
UNSAFE = re.compile(r'[<>:"/\\|?*]|^[. ]+|[. ]+$|~(?=[0-9a-fA-F]{8}$)')
WINDOWS_DEVICE = re.compile(r"(con|conin\$|conout\$|prn|aux|nul|(com|lpt)[0-9¹²³]) *(\.|$)", re.I)


# A command's inputs by their numbers on the disk, so that a link or another spelling is seen.
_inputs: ContextVar[dict[tuple[int, int], str] | None] = ContextVar("inputs", default=None)
_locks_held: ContextVar[frozenset[Path]] = ContextVar("locks_held", default=frozenset())


class FileKind(NamedTuple):
    name: str  # as in "is not a table of marks"
    describes: Callable[[Path], bool]


def check_named(path: Path, kind: FileKind) -> None:
    """Refuse, before the long work starts, what `write_named` would refuse after it."""
    check_file(path)
    if path.is_file() and path.stat().st_size and not kind.describes(path):
        raise FacerecError(f"{path}: exists, and is not {kind.name}; write somewhere else")


def write_named(path: Path, content: bytes, kind: FileKind) -> None:
    """Write a file whose name the user chose, once any other change to it has ended."""
    check_file(path)
    with locked(path):
        check_named(path, kind)
        _write_all({path: content})


class OutputFolder:
    """A folder in which we choose the names. Files are added or dropped, and then `commit`ted.

    A hidden file in the folder lists the name and the hash of all that we have written there.
    Version 0.2 kept no hashes. Files that seem to be its own are `unhashed`: they give way to the
    new ones, but are moved into a subfolder and not deleted.
    """

    def __init__(self, path: Path, unhashed: Iterable[str] = ()) -> None:
        check_folder(path)
        self.path = path
        self._hashes = _read_record(path)
        self._unhashed = {path / name for name in unhashed}
        self._taken: set[Path] = set()  # by this run
        self._added: dict[Path, bytes] = {}
        self._dropped: list[Path] = []
        self._kept: dict[Path, Path] = {}  # a file of the user's, and ours beside it

    def has_written(self, name: str | Path) -> bool:
        """Whether we ever wrote a file of this name, changed since or not."""
        return self.path / name in self._hashes

    def add(self, name: str | Path, content: bytes) -> Path:
        """Say where the file will go: under its name, or as `name-new` beside the user's file."""
        wanted = place = self.path / name
        _check_not_input(wanted)
        while place in self._taken or not self._is_free(place, content):
            place = place.with_stem(f"{place.stem}-new")
        if place != wanted and wanted not in self._taken:
            self._kept[wanted] = place
        self._taken.add(place)
        self._added[place] = content
        return place

    def drop(self, name: str | Path) -> None:
        """Remove a file that is no longer needed, unless the user has changed it."""
        self._dropped.append(self.path / name)

    def write(self, name: str | Path, content: bytes) -> Path:
        place = self.add(name, content)
        commit(self)
        return place

    def _is_free(self, place: Path, content: bytes) -> bool:
        if not os.path.lexists(place):
            return True
        if not (place.is_file() and _is_writable(place)):
            return False
        return place in self._unhashed or self._is_unchanged(place) or _holds(place, content)

    def _is_unchanged(self, file: Path) -> bool:
        with suppress(OSError):
            return file in self._hashes and _hash(file.read_bytes()) in self._hashes[file]
        return False

    def _prepare(self) -> None:
        """The hashes are noted first, so that a run that is interrupted can be repeated."""
        for file in self._unhashed.intersection([*self._added, *self._dropped]):
            if file.is_file() and not self._is_unchanged(file):
                self._set_aside(file)
        hashes = {file: _hash(content) for file, content in self._added.items()}
        self._note({file: new for file, new in hashes.items() if new not in self._hashes[file]})

    def _set_aside(self, file: Path) -> None:
        content = file.read_bytes()
        if content != self._added.get(file):
            with privacy.made_from(privacy.barriers_of([file])):
                copy = write_new(self.path / SET_ASIDE / file.relative_to(self.path), content)
            if not any(known.is_relative_to(self.path / SET_ASIDE) for known in self._hashes):
                warn(f"{self.path}: files that you may have changed are kept in {SET_ASIDE}")
            self._note({copy: ""})
        self._note({file: _hash(content)})

    def _note(self, hashes: Mapping[Path, str]) -> None:
        _add_to_record(self.path, hashes)
        for file, new in hashes.items():
            self._hashes[file].add(new)

    def _finish(self) -> None:
        for file in self._dropped:
            with suppress(OSError, FacerecError):  # such as a table that is this command's input
                check_file(file)
                if file not in self._added and self._is_unchanged(file):
                    file.unlink()
        for theirs, ours in self._kept.items():
            warn(f"{theirs}: may hold your own work, so it is kept; the new one is {ours.name}")
        self._added, self._dropped, self._kept = {}, [], {}


def commit(*folders: OutputFolder) -> None:
    """Write all the files that were added to these folders, or none."""

    def prepare() -> None:
        for folder in folders:
            folder._prepare()

    added = {file: content for folder in folders for file, content in folder._added.items()}
    _write_all(added, prepare)
    for folder in folders:
        folder._finish()


def _hash(content: bytes) -> str:
    return hashlib.sha256(content).hexdigest()


def _read_record(folder: Path) -> defaultdict[Path, set[str]]:
    """Every hash that each file has had. A line is a name, alone or in a list with a hash."""
    hashes = defaultdict(set)
    for record in folder.glob(f"{RECORD}*"):
        with suppress(OSError):
            for line in record.read_bytes().splitlines():
                with suppress(ValueError, TypeError):  # a line that a full disk cut short
                    entry = json.loads(line)
                    name, digest = (entry, "") if isinstance(entry, str) else entry
                    if not Path(name).anchor and ".." not in Path(name).parts:
                        hashes[folder / name].add(digest)
    return hashes


def _add_to_record(folder: Path, hashes: Mapping[Path, str]) -> None:
    """Lines are only ever added, so runs that overlap or are interrupted lose nothing."""
    if not hashes:
        return
    entries = ([file.relative_to(folder).as_posix(), digest] for file, digest in hashes.items())
    with writing(folder):
        record = folder.resolve() / RECORD
        _make_folder(record.parent)
        if os.name == "posix" and record.exists() and record.stat().st_uid != os.geteuid():
            record = record.with_name(f"{RECORD}-{os.geteuid()}")  # users who share a folder
        with record.open("a", encoding="ascii") as stream:
            if privacy.groups_to_pass(record):  # the names may be those of people
                privacy.set_permissions(record, stat.S_IMODE(record.stat().st_mode))
            stream.write("".join(f"\n{json.dumps(entry)}" for entry in entries))


def recorded_outputs(folder: Path) -> set[Path]:
    """The files that we wrote into this folder, which a search for input leaves out."""
    return set(_read_record(folder))


def keep_out_of(inputs: Iterable[str], folder: Path, files: Iterable[Path]) -> None:
    """Keep the copies that are written into `folder` from being read as input by a later run.

    `files` writes each file as it is iterated, so an interrupted run loses no record.
    """
    searched = {Path(given).resolve() for given in inputs}
    is_input, is_inside = folder.resolve() in searched, searched & set(folder.resolve().parents)
    for file in files:
        if is_input or is_inside:  # a search heeds only the records in subfolders
            _add_to_record(file.parent if is_input else folder, {file: ""})


def write_new(path: Path, content: bytes) -> Path:
    """Write as `path`, or as `name (2).jpg` and so on if that is taken, and say where.

    Nothing is overwritten. If one of these files has the content already, that one is returned.
    """
    with writing(path), ExitStack() as stack:
        check_folder(path.parent)
        draft, numbers, place = None, itertools.count(2), path
        while True:
            if not os.path.lexists(place):
                draft = draft or stack.enter_context(_draft(_real(place), content))
                if _claim(draft, place):
                    return place
            if _holds(place, content):
                return place
            place = path.with_stem(f"{path.stem} ({next(numbers)})")


def _claim(draft: Path, place: Path) -> bool:
    """Give the draft this name, unless another process was quicker."""
    try:
        try:
            os.link(draft, place)
        except OSError:  # memory cards and some shares have no links
            place.touch(exist_ok=False)
            draft.replace(place)
    except FileExistsError:
        return False
    return True


def _holds(path: Path, content: bytes) -> bool:
    return path.is_file() and path.stat().st_size == len(content) and path.read_bytes() == content


@contextmanager
def protecting_inputs() -> Iterator[None]:
    """The block is one command. No file that is given to `protect` in it can be overwritten."""
    token = _inputs.set({})
    try:
        with privacy.made_from():
            yield
    finally:
        _inputs.reset(token)


def protect(paths: Iterable[Path], role: str = "the input", *, are_public: bool = False) -> None:
    """These files are read. So they are not replaced, and no output is more open than they are."""
    paths = list(paths)
    if not are_public:
        privacy.note_sources(paths)
    if (inputs := _inputs.get()) is not None:
        for path in paths:
            with suppress(OSError, ValueError):
                inputs[_identity(path)] = role


def _identity(path: Path) -> tuple[int, int]:
    status = path.stat()
    return status.st_dev, status.st_ino or hash(path.resolve())  # some shares number no files


def check_file(path: Path) -> None:
    """Refuse a destination that cannot become a file, before the long work starts."""
    _check_not_input(path)
    if path.is_file() and not _is_writable(path):
        raise FacerecError(f"{path}: is write-protected; make it writable, or write somewhere else")
    if path.exists() and not path.is_file():
        what = "a folder" if path.is_dir() else "a device or a pipe"
        raise FacerecError(f"{path}: is {what}, and a file was to be written there")
    check_folder(path.parent)


def _check_not_input(path: Path) -> None:
    if path.is_file() and (inputs := _inputs.get()) and (role := inputs.get(_identity(path))):
        raise FacerecError(f"{path}: is part of {role}; write somewhere else")


def _is_writable(file: Path) -> bool:
    return bool(file.stat().st_mode & stat.S_IWUSR) and os.access(file, os.R_OK | os.W_OK)


def check_folder(folder: Path) -> None:
    """Refuse a destination that cannot become a folder, before the long work starts."""
    existing = next(place for place in (folder, *folder.parents) if place.exists())
    if not existing.is_dir():
        raise FacerecError(f"{existing}: is a file, and a folder is needed there")


@contextmanager
def writing(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise FacerecError(f"{path}: cannot be written: {cause(error)}") from error


def _write_all(contents: Mapping[Path, bytes], prepare: Callable[[], None] = lambda: None) -> None:
    """Write all the files in full, then `prepare`, and only then let any replace an old one."""
    with ExitStack() as stack:
        moves = []
        for path, content in contents.items():
            with writing(path):
                check_file(path)
                target = _real(path)  # a link stays a link
                moves.append((stack.enter_context(_draft(target, content)), target))
        prepare()
        try:
            _move(moves)
        except KeyboardInterrupt:  # too late: stopping now would mix old files and new ones
            _move(moves)
            raise


@contextmanager
def _draft(target: Path, content: bytes) -> Iterator[Path]:
    """A whole, hidden file beside `target`, which is gone when the block ends."""
    draft = target.with_name(f".{secrets.token_hex(8)}.part")
    _make_folder(target.parent)
    old = target.stat() if target.is_file() else None
    try:
        draft.touch(exist_ok=False)  # to learn which mode a new file gets here
        usual_mode = stat.S_IMODE((old or draft.stat()).st_mode)
        draft.unlink()
        draft.touch(0o600, exist_ok=False)
        with draft.open("wb") as stream:
            mode = privacy.set_permissions(draft, usual_mode, old)
            if old and usual_mode & ~mode & (stat.S_IRGRP | stat.S_IROTH):
                _tell_of_narrowing(target, is_taken_over=draft.stat().st_uid != old.st_uid)
            stream.write(content)
            stream.flush()
            os.fsync(stream.fileno())
        yield draft
    finally:
        draft.unlink(missing_ok=True)


def _tell_of_narrowing(target: Path, is_taken_over: bool) -> None:
    if is_taken_over:
        raise FacerecError(
            f"{target}: belongs to another user, who may not read your files; work on a copy"
        )
    warn("other users can no longer read what is replaced, since it is now made from private files")


def _make_folder(folder: Path) -> None:
    if not folder.is_dir():
        _make_folder(folder.parent)
        folder.mkdir(exist_ok=True)
        if privacy.groups_to_pass(folder):  # the names in it may be those of people
            privacy.set_permissions(folder, stat.S_IMODE(folder.stat().st_mode))


def _real(path: Path) -> Path:
    return Path(os.path.realpath(path))  # Path's own method raises at a circle of links


def _move(moves: list[tuple[Path, Path]]) -> None:
    for draft, target in moves:
        with writing(target):
            if draft.exists():
                _replace(draft, target)


def _replace(draft: Path, target: Path) -> None:
    """Windows refuses while another program reads the target, which is usually over in a moment."""
    for pause in PAUSES:
        with suppress(PermissionError):
            draft.replace(target)
            return
        time.sleep(pause)
    draft.replace(target)


@contextmanager
def locked(*paths: Path) -> Iterator[None]:
    """Wait for other writers of these files, and keep them out until the block ends.

    A file that does not exist yet needs no lock, since nobody can be changing it.
    """
    held = _locks_held.get()
    targets = {_real(path) for path in paths if path.is_file()} - held
    with ExitStack() as stack:
        for target in sorted(targets):
            with writing(target):
                stack.enter_context(_lock(target))
        stack.callback(_locks_held.reset, _locks_held.set(held | targets))
        yield


@contextmanager
def _lock(target: Path) -> Iterator[None]:
    """The lock is on the file itself, so whoever may write the file may take it."""
    try:
        import fcntl
    except ImportError:  # Windows cannot replace an open file, so there the lock lies beside it
        from filelock import FileLock

        with FileLock(target.with_name(f".{target.name}.lock")):
            yield
        return
    while True:
        with target.open("r+b") as stream:
            fcntl.flock(stream, fcntl.LOCK_EX)
            if os.path.samestat(os.fstat(stream.fileno()), target.stat()):  # not replaced meanwhile
                yield
                return


def expanded(path: str | os.PathLike[str]) -> Path:
    """With ~ as the home folder. Path's own method raises at a name such as ~draft.csv."""
    return Path(os.path.expanduser(path))  # noqa: PTH111


def safe_name(label: str, among: Iterable[str] = ()) -> str:
    """One folder name for a label, valid everywhere: `Ada` stays, `a/b` is `a_b~` and a checksum.

    Windows and macOS ignore letter case, so a label whose twin is `among` the others is marked too.
    """
    name = unicodedata.normalize("NFC", label)
    name = "".join(letter if letter.isprintable() else "_" for letter in name)
    name = UNSAFE.sub("_", name.encode()[:MAX_NAME_BYTES].decode(errors="ignore"))
    if WINDOWS_DEVICE.match(name):
        name = f"_{name}"
    has_twin = any(other != label and other.casefold() == label.casefold() for other in among)
    if name and name == label and not has_twin:
        return name
    return f"{name or '_'}~{hashlib.sha256(label.encode(errors='surrogatepass')).hexdigest()[:8]}"

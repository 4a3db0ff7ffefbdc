"""The files in a folder or a zip of students' work. A zip is read where it is, never unpacked."""

import os
import stat
import zipfile
import zlib
from collections.abc import Callable, Collection, Iterator
from contextlib import ExitStack
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path, PurePosixPath, PureWindowsPath
from typing import IO

from facerec.errors import FacerecError, cause

MAX_ZIP_BYTES = 10**9  # unpacked
MAX_ZIP_FILES = 100_000
MAX_DEPTH = 30  # of the folders around a file; deeper files are left out
CLUTTER = {"__MACOSX", "__pycache__", "venv", "site-packages", "node_modules"}
ENVIRONMENT_MARKS = {"pyvenv.cfg", "conda-meta"}
UNREADABLE = (OSError, EOFError, ValueError, RuntimeError, zipfile.BadZipFile, zlib.error)


@dataclass(frozen=True)
class Upload:
    place: PurePosixPath  # below the folder that is being looked at
    shown: str  # the path by which the teacher finds it
    size: int
    open: Callable[[], IO[bytes]]

    @classmethod
    def of(cls, path: Path, place: str) -> "Upload":
        return cls(PurePosixPath(place), str(path), path.stat().st_size, lambda: path.open("rb"))

    def read(self) -> bytes:
        with self.open() as stream:
            return stream.read(self.size)

    def below(self, folder: str | PurePosixPath) -> "Upload":
        return replace(self, place=self.place.relative_to(folder))

    @property
    def suffix(self) -> str:
        return self.place.suffix.lower()


def folder_uploads(folder: Path, left_out: Collection[Path]) -> Iterator[Upload]:
    """Links are not followed, because one could lead to the key or to another student's work."""
    for parent, folders, files in os.walk(folder):
        if ENVIRONMENT_MARKS & {*folders, *files} and Path(parent) != folder:
            folders.clear()
            continue
        folders[:] = sorted(
            name
            for name in folders
            if not _is_clutter(name) and Path(parent, name).resolve() not in left_out
        )
        for path in (Path(parent, name) for name in sorted(files) if not _is_clutter(name)):
            if path.is_file() and not path.is_symlink():
                yield Upload.of(path, path.relative_to(folder).as_posix())


class Zips(ExitStack):
    """Keeps the zips open until the block ends."""

    def uploads(self, file: Upload) -> list[Upload]:
        try:
            archive = self.enter_context(zipfile.ZipFile(self.enter_context(file.open())))
        except UNREADABLE as error:
            raise FacerecError(f"{file.shown}: cannot be read as a zip: {cause(error)}") from error
        members = archive.infolist()
        size = sum(member.file_size for member in members)
        if len(members) > MAX_ZIP_FILES or size > MAX_ZIP_BYTES:
            raise FacerecError(
                f"{file.shown}: is too large unpacked; the limits are {MAX_ZIP_BYTES / 1e9:g} GB "
                f"and {MAX_ZIP_FILES:,} files. If you trust it, unpack it and check the folder"
            )
        uploads = []
        for member in members:
            _check_member(member, file.shown)
            place = PurePosixPath(member.filename.replace("\\", "/"))
            is_file = 0 < len(place.parts) < MAX_DEPTH and member.filename[-1] not in "/\\"
            if is_file and not stat.S_ISLNK(member.external_attr >> 16):
                opening = partial(archive.open, member)
                uploads.append(Upload(place, f"{file.shown}/{place}", member.file_size, opening))
        environments = {one.place.parent for one in uploads if one.place.name in ENVIRONMENT_MARKS}
        return [
            upload
            for upload in sorted(uploads, key=lambda upload: upload.place)
            if not any(map(_is_clutter, upload.place.parts))
            and environments.isdisjoint(upload.place.parents[:-1])
        ]


def _check_member(member: zipfile.ZipInfo, archive: str) -> None:
    path = PureWindowsPath(member.filename)  # which knows both kinds of slash, and drives
    if path.anchor or ".." in path.parts:
        raise FacerecError(f"{archive}: has a path that leads outside it: {member.filename}")
    if member.flag_bits & 1:
        raise FacerecError(f"{archive}: has a password; unpack it and check the folder")
    # The other methods unpack a block whole, whatever size the zip states.
    if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
        raise FacerecError(f"{archive}: has an unusual compression; unpack it and check the folder")


def _is_clutter(name: str) -> bool:
    return name.startswith(".") or name in CLUTTER

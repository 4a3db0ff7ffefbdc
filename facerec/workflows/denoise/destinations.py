"""Where the clean copies go, and the sheet that shows them before and after."""

import os
import re
from collections.abc import Mapping, Sequence
from pathlib import Path, PurePath

from facerec.data.formats.folders import images_under
from facerec.errors import FacerecError

SHEET = "before-and-after"


def names_of_copies(inputs: Sequence[Path]) -> dict[Path, Path]:
    """Where each file goes: under its own name, or its path inside the folder that was given."""
    found: dict[Path, tuple[Path, Path]] = {}  # by whole path, so that none is taken twice
    for given in inputs:
        files = images_under(given) if given.is_dir() else [given]
        for file in files:
            name = Path(file.name) if file == given else file.relative_to(given)
            found.setdefault(Path(os.path.normpath(file.absolute())), (file, name))
    names = dict(found.values())
    if _twins(names):  # more of their paths tells them apart
        names = dict(zip(names, below_common_folder(list(found)), strict=True))
    if twins := _twins(names):
        raise FacerecError(
            f"{twins[0]} and {twins[1]} differ only in case, which some disks ignore; rename one"
        )
    return names


def below_common_folder(paths: Sequence[PurePath]) -> list[Path]:
    """Files on two drives share no folder, so the drive's name becomes one."""
    shared = len(set.intersection(*(set(path.parents) for path in paths)))
    return [
        Path(*path.parts[shared:])
        if shared
        else Path(re.sub(r"\W", "", path.drive), *path.parts[1:])
        for path in paths
    ]


def name_of_sheet(copies: Mapping[Path, Path]) -> Path:
    taken = {copy.parts[0].casefold() for copy in copies.values()}
    name = f"{SHEET}.png"
    while name in taken:
        name = f"_{name}"
    return Path(name)


def _twins(names: Mapping[Path, Path]) -> tuple[Path, Path] | None:
    """Two files that would get the same name, on a disk that ignores letter case."""
    taken: dict[str, Path] = {}
    for file, name in names.items():
        if (other := taken.setdefault(str(name).casefold(), file)) != file:
            return other, file
    return None

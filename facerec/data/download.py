"""Fetching the sets that are too large to bundle, or not ours to pass on."""

import os
import tarfile
import tempfile
from pathlib import Path
from typing import Any

import pooch

from facerec.errors import FacerecError, cause
from facerec.files import expanded
from facerec.progress import Advance, task

RETRIES, STEPS = 2, 10**9


def data_home() -> Path:
    return expanded(os.environ.get("FACEREC_DATA") or pooch.os_cache("facerec"))


def fetch(url: str, checksum: str, target: Path) -> Path:
    """Download the file, unless it is there with the right checksum ("sha256:…" or "md5:…")."""
    name = target.name
    files = pooch.Pooch(target.parent, "", {name: checksum}, {name: url}, retry_if_failed=RETRIES)
    logger = pooch.get_logger()
    was_disabled, logger.disabled = logger.disabled, True  # our progress bar says the same
    try:
        files.fetch(name, downloader=_download)
    except (OSError, ValueError) as error:
        stale = "the copy there has the wrong checksum, and " if target.exists() else ""
        raise FacerecError(
            f"{name}: {stale}the download failed ({_reason(error)}); "
            f"get {url} and save it as {target}"
        ) from error
    finally:
        logger.disabled = was_disabled
    return target


class _Bar:
    """Our progress bar, as pooch drives one."""

    def __init__(self, advance: Advance) -> None:
        self.advance, self.total = advance, 0

    def update(self, count: int) -> None:
        self.advance(self.total and STEPS * count // self.total)

    reset = close = lambda _: None


def _download(url: str, file: str, files: pooch.Pooch) -> None:
    """One attempt. pooch repeats it, and checks what arrives."""

    def check(response: Any, **_: Any) -> None:
        # figshare answers 202 while it gets a file ready.
        if response.status_code != 200 and not response.is_redirect:
            raise FacerecError(f"the server answered {response.status_code}")

    with task("Downloading", STEPS) as advance:
        get = pooch.HTTPDownloader(_Bar(advance), 2**16, timeout=30, hooks={"response": check})
        get(url, file, files)


def _reason(error: OSError | ValueError) -> str:
    if isinstance(error, OSError):  # the text of a network error runs to several lines
        return error.strerror or type(error).__name__
    return str(error) if isinstance(error, FacerecError) else "what arrived has the wrong checksum"


def unpack(archive: Path, folder: Path) -> None:
    """Unpack the archive's one folder. It appears whole or not at all."""
    try:
        with (
            task(f"Unpacking {archive.name}"),
            tempfile.TemporaryDirectory(prefix=".unpacking", dir=folder.parent.resolve()) as draft,
            tarfile.open(archive) as packed,
        ):
            packed.extraction_filter = getattr(tarfile, "data_filter", None)  # new in Python 3.11.4
            packed.extractall(draft)
            (Path(draft) / folder.name).rename(folder)
    except OSError as error:
        raise FacerecError(f"{archive}: cannot be unpacked: {cause(error)}") from error

"""Fetching the sets that are too large to bundle, or not ours to pass on."""

import os
import tarfile
import tempfile
from pathlib import Path

import pooch
import requests

from facerec.errors import FacerecError, cause
from facerec.files import expanded
from facerec.progress import task

RETRIES = 2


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


def _download(url: str, file: str, _: pooch.Pooch) -> None:
    """One attempt, with a progress bar. pooch repeats it, and checks what arrives."""
    with requests.get(url, stream=True, timeout=30) as response, Path(file).open("wb") as stream:
        if response.status_code != 200:  # figshare answers 202 while it gets a file ready
            raise requests.HTTPError(f"the server answered {response.status_code}")
        length = response.headers.get("Content-Length", "")
        with task("Downloading", int(length) if length.isdecimal() else None) as advance:
            for block in response.iter_content(2**16):
                advance(stream.write(block))


def _reason(error: OSError | ValueError) -> str:
    if not isinstance(error, OSError):
        return "what arrived has the wrong checksum"
    # The text of a network error runs to several lines, so its name stands in for it.
    is_ours = isinstance(error, requests.HTTPError)
    is_network = isinstance(error, requests.RequestException) and not is_ours
    return type(error).__name__ if is_network else cause(error)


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

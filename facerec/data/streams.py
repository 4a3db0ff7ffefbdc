"""A user's file as bytes or as lines. It may be gzipped, and may claim a wrong size."""

import codecs
import gzip
import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from facerec.errors import FacerecError, cause
from facerec.limits import MAX_LINES

Stream = IO[bytes] | io.BufferedIOBase

STEP, HEAD_BYTES = 2**22, 2**21
GZIP_START, ZIP_START = b"\x1f\x8b", b"PK\x03\x04"
RESAVE = 'Save it as UTF-8 (in Excel, as "CSV UTF-8")'
OR_NAME_IT = (
    ", or give its encoding: --encoding cp1252 for Windows in Western Europe and the Americas, "
    'or utf-16 for "Unicode Text"'
)
DAMAGE = (OSError, EOFError, zlib.error, struct.error)


@contextmanager
def naming_the_file(path: Path, form: str) -> Iterator[None]:
    """Put the file's name before every error in the block. `form` says what it should be."""
    try:
        yield
    except FacerecError as error:
        raise FacerecError(f"{path}: {error}") from error
    except DAMAGE as error:
        raise FacerecError(f"{path}: unreadable {form}: {cause(error)}") from error


def is_gzipped(path: Path) -> bool:
    # By content, since browsers unpack a download and leave its name as it was.
    with path.open("rb") as stream:
        return stream.read(2) == GZIP_START


def unpacked(path: Path) -> Stream:
    return gzip.open(path) if is_gzipped(path) else path.open("rb")


def head(path: Path, count: int) -> bytes:
    """The first bytes, unpacked; none if they cannot be read."""
    try:
        with unpacked(path) as stream:
            return stream.read(count)
    except DAMAGE:
        return b""


def read_up_to(stream: Stream, count: int) -> bytearray:
    """Read in steps, so that memory grows with what the file holds and not with what it claims."""
    content = bytearray()
    while block := stream.read(min(STEP, count - len(content))):
        content += block
    return content


def check_claim(claimed: int, limit: int) -> None:
    if claimed > limit:
        raise FacerecError(f"claims {claimed:,} bytes, and at most {limit:,} are allowed")


def check_length(found: int, claimed: int) -> None:
    if found != claimed:
        fault = "is cut short" if found < claimed else "is longer than it says"
        raise FacerecError(f"{fault}: its header claims {claimed:,} bytes of data")


def read_bytes(path: Path, max_bytes: int, max_lines: int) -> bytes:
    """The whole file, unpacked. It is read only once, since it may be a pipe."""
    with path.open("rb") as file:
        stream = gzip.GzipFile(fileobj=file) if file.peek(2).startswith(GZIP_START) else file
        blocks, size, feeds, returns = [], 0, 0, 0
        while block := stream.read(STEP):
            blocks.append(block)
            size += len(block)
            feeds, returns = feeds + block.count(b"\n"), returns + block.count(b"\r")
            if size > max_bytes or max(feeds, returns) > max_lines:
                raise FacerecError(
                    f"it is past the limit of {max_bytes >> 20} MiB or {max_lines:,} lines; "
                    "save a part of it"
                )
    return b"".join(blocks)


def read_lines(path: Path, max_bytes: int, encoding: str | None) -> list[str]:
    return decode(read_bytes(path, max_bytes, MAX_LINES), encoding)


def first_lines(path: Path, encoding: str | None) -> list[str]:
    """Enough lines to tell what a file is."""
    if (start := head(path, HEAD_BYTES)).startswith(ZIP_START):
        raise FacerecError("is a workbook or a zip archive; save it as CSV, or unpack it")
    return decode(start, encoding, is_whole=False)


def decode(
    content: bytes, encoding: str | None, is_whole: bool = True, or_else: str = OR_NAME_IT
) -> list[str]:
    """The lines of a text in UTF-8, or else in `encoding`. Only the user can know any other."""
    fault = f"is not {encoding or 'UTF-8'} text. {RESAVE}{or_else}"
    try:
        text = codecs.getincrementaldecoder(encoding or "utf-8")().decode(content, is_whole)
    except (LookupError, TypeError) as error:
        raise FacerecError(f"there is no --encoding {encoding}; try cp1252 or utf-16") from error
    except ValueError as error:
        line = content.count(b"\n", 0, getattr(error, "start", 0)) + 1
        raise FacerecError(f"line {line} {fault}") from error
    if "\0" in text:
        raise FacerecError(fault)
    text = text.lstrip("\ufeff").rstrip("\x1a")
    return text.replace("\r\n", "\n").replace("\r", "\n").split("\n")

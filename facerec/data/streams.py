"""A user's file as bytes or as lines. It may be gzipped, and may claim a wrong size."""

import gzip
import io
import struct
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, NamedTuple

from facerec.errors import FacerecError, cause, warn
from facerec.limits import MAX_LINES

Stream = IO[bytes] | io.BufferedIOBase

STEP, HEAD_BYTES = 2**22, 2**21
GZIP_START = b"\x1f\x8b"
UNMARKED_ENCODINGS = ["utf-8", "cp1252", "latin-1"]  # of text with no byte-order mark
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


class Text(NamedTuple):
    lines: list[str]  # without their line breaks; none if the file is not text
    note: str | None = None  # for the user, if the file is not in Unicode


def read_lines(path: Path, max_bytes: int, encoding: str | None) -> list[str]:
    lines, note = decode(read_bytes(path, max_bytes, MAX_LINES), encoding)
    if note:
        warn(f"{path}: {note}")
    return lines


def first_lines(path: Path) -> list[str]:
    """Enough lines to tell what a file is."""
    return decode(head(path, HEAD_BYTES)).lines


def decode(content: bytes, encoding: str | None = None) -> Text:
    """UTF-8, UTF-16 or Windows-1252, as editors and spreadsheets save them, or else `encoding`."""
    note = None
    if encoding:
        try:
            text = content.decode(encoding)
        except (LookupError, ValueError) as error:
            raise FacerecError(f"{cause(error)}; give another --encoding") from error
    else:
        from bs4 import UnicodeDammit

        decoded = UnicodeDammit(content, user_encodings=UNMARKED_ENCODINGS)
        text = decoded.unicode_markup or ""
        if decoded.original_encoding in UNMARKED_ENCODINGS[1:]:
            note = (
                f"read as {decoded.original_encoding} (Western European); if names look wrong, "
                "give --encoding, such as cp1250 (Central European), cp1251 (Cyrillic) or "
                "cp932 (Japanese)"
            )
    if "\0" in text:
        return Text([])
    text = text.lstrip("\ufeff").rstrip("\x1a")
    return Text(text.replace("\r\n", "\n").replace("\r", "\n").split("\n"), note)

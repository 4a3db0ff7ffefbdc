"""Our errors and warnings, and helpers for wording them."""

import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any


class FacerecError(ValueError):
    """Bad input. The message is one line that names the cause."""


class RankError(FacerecError):
    """More components were asked for than the data has."""

    def __init__(self, requested: int, rank: int) -> None:
        super().__init__(requested, rank)
        self.requested, self.rank = requested, rank

    def __str__(self) -> str:
        return (
            f"{self.requested} components were asked for, but the centred training data has "
            f"rank {self.rank}; ask for {self.rank} at most"
        )


class TooLittleDataError(FacerecError):
    """One exercise cannot be done with so few images, though others may."""


class MissingPackageError(FacerecError):
    """The work needs a package that is not installed, so it would fail for every image."""


class NothingFoundError(FacerecError):
    """A readable image with nothing to recognise. The `reason` is such as "no-face"."""

    def __init__(self, message: str, reason: str) -> None:
        super().__init__(message, reason)
        self.reason = reason

    def __str__(self) -> str:
        return str(self.args[0])


class FacerecWarning(UserWarning):
    """The work went on, but the user should know."""


_held: ContextVar[list[str] | None] = ContextVar("held", default=None)


def warn(message: str) -> None:
    if (held := _held.get()) is None:
        warnings.warn(message, FacerecWarning, stacklevel=3)
    else:
        held.append(message)


@contextmanager
def held_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings instead of giving them."""
    messages: list[str] = []
    token = _held.set(messages)
    try:
        yield messages
    finally:
        _held.reset(token)


@contextmanager
def noted_warnings() -> Iterator[list[str]]:
    """Collect this thread's warnings, and give each of them once when the block ends."""
    messages: list[str] = []
    try:
        with held_warnings() as messages:
            yield messages
    finally:
        for message in dict.fromkeys(messages):
            warn(message)


def failure(error: FacerecError) -> dict[str, Any]:
    """The `reason` why one of many images gets no answer, and the `error` if it is unreadable."""
    if isinstance(error, NothingFoundError):
        return {"reason": error.reason}
    return {"reason": "unreadable", "error": str(error)}


def cause(error: BaseException) -> str:
    """The reason in another library's exception, on one line."""
    text = getattr(error, "strerror", None) or str(error) or type(error).__name__
    return " ".join(text.split())


def some(items: Iterable[object], most: int = 3) -> str:
    """The first few items and the number of the others, for a message."""
    names = [str(item) for item in items]
    rest = f" and {len(names) - most:,} more" if len(names) > most else ""
    return ", ".join(names[:most]) + rest


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"

"""Results go to standard output; progress, warnings and errors go to standard error."""

import io
import json
import sys
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, Any

from facerec import progress
from facerec.errors import FacerecError, FacerecWarning, cause
from facerec.files import protecting_inputs
from facerec.text import printable

if TYPE_CHECKING:
    from facerec.cli.options import Report
    from facerec.report.result import Result

_warnings_given: ContextVar[Iterable[str]] = ContextVar("warnings_given")


def note(message: str) -> None:
    print(printable(message), file=sys.stderr)


def exit_on(errors: list[str]) -> None:
    """For a command that goes on past bad files: a line for each, and exit status 1."""
    for error in errors:
        note(f"error: {error}")
    if errors:
        raise SystemExit(1)


def print_json(value: Any) -> None:
    from facerec.report.records import plain

    print(json.dumps(plain(value), indent=1))


def save_report(result: "Result", wanted: "Report") -> None:
    """Write the report, with the warnings that this command has given so far."""
    from facerec.figures.style import styled

    printing = wanted.given()
    folder = printing.pop("report")
    result.settings |= printing
    result.warnings = [*_warnings_given.get(()), *result.warnings]
    with styled(**printing):
        note(f"Wrote {result.save(folder)}")


def finish(result: "Result", as_json: bool, report: "Report", *lines: str) -> None:
    """Write the report if one is wanted, and print the numbers, or the lines and the headline."""
    if report:
        save_report(result, report)
    if as_json:
        print_json(result.numbers)
    else:
        print(*map(printable, (*lines, result.headline)), sep="\n")


@contextmanager
def reporting() -> Iterator[None]:
    """Show progress and warnings, and turn bad input into one line and exit status 1."""
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):  # ℓ must survive a redirection under cp1252
            stream.reconfigure(errors="backslashreplace")
    said: dict[str, None] = {}  # a set that keeps its order
    _warnings_given.set(said)

    def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
        if (text := str(message)) not in said:
            said[text] = None
            note(f"warning: {text}")

    try:
        with warnings.catch_warnings(), protecting_inputs(), _progress_bars():
            warnings.simplefilter("always", FacerecWarning)
            warnings.showwarning = show_warning
            yield
    except (FacerecError, OSError, MemoryError) as error:
        for line in (f"error: {_explained(error)}", *getattr(error, "__notes__", ())):
            note(line)
        raise SystemExit(1) from None
    except KeyboardInterrupt:
        raise SystemExit(130) from None


def _explained(error: Exception) -> str:
    if isinstance(error, MemoryError):
        return "out of memory; try a smaller --size, or fewer images"
    file = getattr(error, "filename", None)
    return f"{file}: {cause(error)}" if file else str(error)


@contextmanager
def _progress_bars() -> Iterator[None]:
    if not sys.stderr.isatty():
        yield
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskProgressColumn, TextColumn, TimeElapsedColumn

    bars = Progress(
        TextColumn("{task.description}", markup=False),
        BarColumn(),
        TaskProgressColumn(),
        TimeElapsedColumn(),
        console=Console(stderr=True, soft_wrap=True),
        transient=True,
        redirect_stdout=False,
    )

    @contextmanager
    def bar(description: str, total: int | None) -> Iterator[progress.Advance]:
        task = bars.add_task(description, total=total)
        bars.start()
        try:
            yield lambda steps: bars.advance(task, steps)
        finally:
            bars.remove_task(task)
            if not bars.tasks:  # results are printed between tasks, on a clean line
                bars.stop()

    try:
        with progress.listening(bar):
            yield
    finally:
        bars.stop()

"""The list of commands, and how the words of the command line reach them."""

import glob
import os
import sys
from collections.abc import Callable

import typer

from facerec import __version__
from facerec.cli import analysis, course, denoise, models, people, serve, sheet
from facerec.cli.options import with_groups
from facerec.cli.terminal import reporting

PATTERN_OPTIONS = ("--ignore", "--label-regex")


def _show_version(wanted: bool) -> None:
    if wanted:
        print(f"facerec {__version__}")
        raise typer.Exit


def _options(
    version: bool = typer.Option(
        False, "--version", callback=_show_version, is_eager=True, help="Show the version."
    ),
) -> None:
    """Eigenfaces, eigendigits and the PCA exercise sheet.

    Start with 'facerec sheet', or with 'facerec train orl:train -o faces.model'.
    """


def _app(*commands: Callable[..., None]) -> typer.Typer:
    app = typer.Typer(
        add_completion=False,
        no_args_is_help=True,
        pretty_exceptions_enable=False,
        rich_markup_mode=None,
        context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 100},
    )
    for command in commands:
        app.command()(with_groups(command))
    return app


def application() -> typer.Typer:
    app = _app(
        sheet.sheet,
        course.assign,
        course.check,
        models.train,
        people.predict,
        people.read,
        models.evaluate,
        models.sweep,
        models.reconstruct,
        models.info,
        models.compare,
        people.verify,
        people.enroll,
        people.forget,
        denoise.denoise,
        analysis.pca,
        analysis.project,
        analysis.embed,
        serve.serve,
    )
    app.callback()(_options)
    return app


def run(only_sheet: bool) -> None:
    app, name = (_app(sheet.sheet), None) if only_sheet else (application(), "facerec")
    # Jupyter names a backend here that may not be installed, and our figures need none.
    os.environ.pop("MPLBACKEND", None)
    with reporting():
        app(
            with_wildcards_expanded(sys.argv[1:]) if os.name == "nt" else sys.argv[1:],
            prog_name=name,
        )


def with_wildcards_expanded(words: list[str]) -> list[str]:
    """Windows leaves *.jpg to the program. Click would expand the pattern of --ignore too."""
    expanded = []
    for before, word in zip(["", *words], words, strict=False):
        if before in PATTERN_OPTIONS or word.startswith("-"):
            expanded.append(word)
        else:
            path = os.path.expandvars(os.path.expanduser(word))  # noqa: PTH111
            expanded += sorted(glob.glob(path, recursive=True)) or [path]  # noqa: PTH207
    return expanded

"""Arguments and options that several commands share."""

import inspect
from collections.abc import Callable
from dataclasses import Field, dataclass, fields
from enum import Enum, StrEnum
from functools import wraps
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from facerec.errors import FacerecError, warn
from facerec.files import check_folder
from facerec.translation import known_language

DATA_HELP = (
    "orl, mnist, handwriting, lfw or fashion-mnist; "
    "a folder with one subfolder a label; a path;label list; "
    "an IDX, .npz, .mat or HDF5 file; or a table of pixels. Add :train or :test for one half."
)


@dataclass(frozen=True)
class OptionGroup:
    """Each field of a subclass is an option, annotated as a command's own parameter would be."""

    def given(self) -> dict[str, Any]:
        """The options that the user gave, as keyword arguments."""
        values = ((field, getattr(self, field.name)) for field in fields(self))
        return {
            field.name: value.value if isinstance(value, Enum) else value
            for field, value in values
            if value != field.default and value != []
        }


def with_groups(command: Callable[..., None]) -> Callable[..., None]:
    """The command as typer must see it, with each group replaced by the options in it."""
    groups: dict[str, type[OptionGroup]] = {}
    parameters: dict[str, inspect.Parameter] = {}
    for name, parameter in inspect.signature(command).parameters.items():
        if isinstance(group := parameter.annotation, type) and issubclass(group, OptionGroup):
            groups[name] = group
            parameters |= {field.name: _parameter(field) for field in fields(group)}
        else:
            parameters[name] = parameter.replace(kind=parameter.KEYWORD_ONLY)

    @wraps(command)
    def expanded(**values: Any) -> None:
        own = {name: values[name] for name in inspect.signature(command).parameters.keys() - groups}
        for name, group in groups.items():
            own[name] = group(**{field.name: values[field.name] for field in fields(group)})
        command(**own)

    expanded.__signature__ = inspect.Signature(list(parameters.values()))  # type: ignore[attr-defined]
    expanded.__annotations__ = {name: each.annotation for name, each in parameters.items()}
    return expanded


def _parameter(field: Field[Any]) -> inspect.Parameter:
    kind = inspect.Parameter.KEYWORD_ONLY
    return inspect.Parameter(field.name, kind, default=field.default, annotation=field.type)


class Kinds(StrEnum):
    faces = "faces"
    digits = "digits"


class PixelOrders(StrEnum):
    rows = "rows"
    columns = "columns"


def usage_checked(check: Callable[[str], Any]) -> Callable[[str | None], Any]:
    """An option's callback, for which a value that fails the check is bad usage."""

    def callback(text: str | None) -> Any:
        try:
            return None if text is None else check(text)
        except FacerecError as error:
            raise typer.BadParameter(str(error)) from error

    return callback


def refuse(given: dict[str, Any], reason: str) -> None:
    """An option that would be ignored is bad usage."""
    for name in given:
        flag = "--" + name.replace("_", "-").replace("colour", "color")
        raise typer.BadParameter(f"it {reason}", param_hint=flag)


def _size(text: str) -> tuple[int, int]:
    from facerec.imaging.geometry import checked_size

    return checked_size(text)


def _crop(text: str) -> tuple[int, int, int, int]:
    from facerec.imaging.geometry import checked_crop

    return checked_crop(text)


def _levels(text: str) -> tuple[float, float]:
    from facerec.levels import checked_levels

    return checked_levels(text)


def _split(text: str) -> str:
    from facerec.data.splits import Split

    return str(Split.named(text))


def count_or_fraction(text: str) -> int | float:
    """`1` is a count, and `1.0` a fraction."""
    try:
        value = int(text) if text.strip().isdecimal() else float(text)
    except ValueError:
        value = 0
    if not (value >= 1 if isinstance(value, int) else 0 < value <= 1):
        raise typer.BadParameter(f"{text!r} is no count from 1, and no fraction in (0, 1]")
    return value


def counts(text: str) -> list[int]:
    words = text.replace(",", " ").replace(";", " ").split()
    if not words or not all(word.isdecimal() and int(word) > 0 for word in words):
        raise typer.BadParameter(f"{text!r} is no list of counts, such as 1,3,5")
    return list(dict.fromkeys(map(int, words)))


def components(text: str) -> int | float | str:
    return "auto" if text.strip().lower() == "auto" else count_or_fraction(text)


def _rate(text: str) -> float:
    try:
        rate = float(text.strip().removesuffix("%")) / (100 if "%" in text else 1)
    except ValueError:
        rate = 0
    if not 0 < rate < 1:
        raise typer.BadParameter(f"{text!r} is no fraction between 0 and 1; try 0.05, or 5%")
    return rate


def rate_option(help: str) -> Any:
    return Option(metavar="RATE", parser=lambda given: _rate(str(given)), help=help)


def _folder(path: Path | None) -> Path | None:
    if path is not None:
        check_folder(path)
    return path


def folder_option(help: str) -> Any:
    return Option(metavar="DIR", callback=_folder, help=help)


def _report_folder(context: typer.Context, path: Path | None) -> Path | None:
    """A command's one result has the name of the command."""
    if path is not None:
        from facerec.report.folder import check_report_folder

        check_report_folder(path, [str(context.command.name)])
    return path


def report_option(help: str) -> Any:
    return Option(metavar="DIR", callback=_report_folder, help=help)


def _width(text: str) -> str:
    from facerec.figures.style import width_in_inches

    width_in_inches(text)
    return text


def _font(text: str) -> str:
    from facerec.figures.text import installed_font

    return installed_font(text)


Data = Annotated[str, Argument(metavar="DATA", help=DATA_HELP)]
Images = Annotated[
    list[str],
    Argument(metavar="IMAGE|FOLDER|DATA...", help="Images, folders of images, or data sets."),
]
ModelFile = Annotated[Path, Argument(metavar="MODEL", help="A file that 'facerec train' wrote.")]
MaskFile = Annotated[
    Path | None,
    Option("--mask", metavar="FILE", help="A picture that is white where pixels are missing."),
]
Texts = Annotated[
    bool, Option("--texts", help="DATA is a list of path;text, with the numbers in each picture.")
]
Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Encoding = Annotated[
    str | None, Option(metavar="NAME", help="The encoding of a list or a table, such as cp1250.")
]
Variable = Annotated[
    str | None, Option(metavar="NAME", help="The array to read from a .mat, .npz or HDF5 file.")
]
Language = Annotated[
    str, Option(metavar="en|de", callback=usage_checked(known_language), help="English or German.")
]
Seed = Annotated[
    int, Option(metavar="N", min=0, max=2**32 - 1, help="The same seed gives the same results.")
]
Repeats = Annotated[
    int, Option(metavar="N", min=1, max=1000, help="Draw a random --split so many times.")
]


@dataclass(frozen=True)
class Printing(OptionGroup):
    """The arguments of `figures.styled`."""

    width: Annotated[
        str | None,
        Option(
            metavar="LENGTH",
            parser=usage_checked(_width),
            help="The width of the figures, such as 8.5cm, 3.3in or 240pt. Default: 16cm.",
        ),
    ] = None
    font_size: Annotated[
        float | None,
        Option(metavar="PT", min=4, max=40, help="The size of the figures' text. Default: 9 or 8."),
    ] = None
    font: Annotated[
        str | None,
        Option(metavar="NAME", parser=usage_checked(_font), help="An installed font, or serif."),
    ] = None


@dataclass(frozen=True)
class Report(Printing):
    """Where a command's report goes, and how it looks. It is false if none is wanted."""

    report: Annotated[Path | None, report_option("Write a page, figures and tables here.")] = None

    def __post_init__(self) -> None:
        if self.given() and not self:
            warn("--width, --font-size and --font are for the figures, which need --report DIR")

    def __bool__(self) -> bool:
        return self.report is not None


@dataclass(frozen=True)
class Preparing(OptionGroup):
    """How images are brought to one size. A model stores these."""

    kind: Annotated[
        Kinds | None,
        Option(
            case_sensitive=False,
            help="Default: digits for handwriting and for arrays of up to 28x28.",
        ),
    ] = None
    size: Annotated[
        Any,
        Option(
            metavar="WxH",
            parser=usage_checked(_size),
            help="Scale and trim to this size. Default: the commonest size, with no side over 256 "
            "(28 for digits).",
        ),
    ] = None
    squeeze: Annotated[
        bool, Option("--squeeze", help="Squeeze the whole image into --size, and trim nothing.")
    ] = False
    crop: Annotated[
        Any,
        Option(
            metavar="L,T,R,B",
            parser=usage_checked(_crop),
            help="First cut out this box: left, top, right and bottom, in pixels.",
        ),
    ] = None
    detect: Annotated[
        bool | None,
        Option(
            "--detect/--no-detect",
            help="Find and cut out the face in each photo. Default: for whole photos.",
        ),
    ] = None


@dataclass(frozen=True)
class Reading(OptionGroup):
    """How files are to be understood."""

    levels: Annotated[
        Any,
        Option(
            metavar="LOW,HIGH",
            parser=usage_checked(_levels),
            help="The stored values of black and of white, such as 0,16. Default: inferred.",
        ),
    ] = None


@dataclass(frozen=True)
class ReadingData(Reading):
    """What a list, or a file of many images, does not say about itself."""

    encoding: Encoding = None
    variable: Variable = None
    label_variable: Annotated[
        str | None, Option(metavar="NAME", help="The array that holds the labels.")
    ] = None
    pixel_order: Annotated[
        PixelOrders | None,
        Option(
            case_sensitive=False,
            help="How a file of many images stores each one. Give it if they lie sideways.",
        ),
    ] = None
    per_label: Annotated[
        int | None,
        Option(metavar="N", min=1, help="Label the images by their position: N in a row for each."),
    ] = None
    split: Annotated[
        str | None,
        Option(
            metavar="RULE",
            parser=usage_checked(_split),
            help="Which images train: first:9 or random:5 of each label, random:0.8, folds:3 or "
            "leave-one-out. DATA:train and DATA:test then mean this split.",
        ),
    ] = None
    seed: Seed = 0


@dataclass(frozen=True)
class Selecting(ReadingData):
    """Which images of DATA are used, and under which labels."""

    min_images: Annotated[
        int | None, Option(metavar="N", min=1, help="Leave out labels with fewer than N images.")
    ] = None
    ignore: Annotated[
        list[str] | None, Option(metavar="GLOB", help="Leave out matching files. May be repeated.")
    ] = None
    skip_bad: Annotated[bool, Option("--skip-bad", help="List unreadable images and go on.")] = (
        False
    )
    label_regex: Annotated[
        str | None,
        Option(metavar="REGEX", help="Take each label from the file's name: the first group."),
    ] = None

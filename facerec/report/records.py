"""Results as data: the content of results.json, and tables as CSV."""

import csv
import io
import math
import platform
import re
from collections.abc import Mapping
from dataclasses import asdict
from importlib.metadata import version
from pathlib import Path
from typing import Any

import numpy as np

from facerec import __version__
from facerec.report.findings import Findings
from facerec.text import printable
from facerec.translation import current_language, local_number, tr, translatable, translated

LIBRARIES = ("numpy", "scipy", "scikit-learn", "pillow", "matplotlib")
ORL = translatable("The ORL faces are from AT&T Laboratories Cambridge.")
MNIST = translatable("The MNIST digits are from LeCun, Cortes and Burges (CC BY-SA 3.0).")
CREDITS = {"orl": ORL, "mnist": MNIST, "handwriting": MNIST}
SETTING_NAMES = {  # the others are spelled as their flags are
    "faces": translatable("faces"),
    "digits": translatable("digits"),
    "n_components": "ℓ",
    "sigma": "σ",
    "quick": translatable("quick"),
    "seed": translatable("seed"),
    "split": translatable("split"),
    "repeats": translatable("repeats"),
    "size": translatable("size"),
    "width": translatable("width"),
    "font_size": translatable("font size"),
    "font": translatable("font"),
}
FORMULA = re.compile(r"[=@\t\r]|[-+](?![0-9.]+\Z)")  # the label -1 is none


def record_of(result: Findings) -> dict[str, Any]:
    """One result's entry in results.json."""
    names = result.settings.values() if result.data_names is None else result.data_names
    used = {name.partition(":")[0] for name in names if isinstance(name, str)}
    return plain(
        {
            "title": result.title,
            "headline": result.headline,
            "numbers": result.numbers,
            "checks": [asdict(check) for check in result.checks],
            "reading": result.reading,
            "settings": result.settings,
            "warnings": result.warnings,
            "bundled_data": [name for name in CREDITS if name in used],
        }
    )


def summary(records: Mapping[str, dict[str, Any]]) -> dict[str, Any]:
    """The content of results.json for one run, from the record of each result."""
    settings = next(iter(records.values()))["settings"]
    versions = {"facerec": __version__, "python": platform.python_version()}
    return {
        "settings": settings,
        "seed": settings.get("seed"),
        "versions": versions | {name: version(name) for name in LIBRARIES},
        "results": dict(records),
    }


def data_credits(about: Mapping[str, Any]) -> str:
    """For the bundled data that the results use. `about` is the content of results.json."""
    used = [
        name for each in about["results"].values() for name in each.get("bundled_data", CREDITS)
    ]
    return " ".join(dict.fromkeys(translated(CREDITS[name]) for name in used))


def spelled_settings(settings: Mapping[str, Any]) -> str:
    """Those that are set, as in "faces orl; quick; seed 0"."""

    def titled(name: str) -> str:
        as_flag = name.replace("_", " ") if current_language() == "en" else f"--{name}"
        return translated(SETTING_NAMES.get(name, as_flag.replace("_", "-")))

    def spelled(value: Any) -> str:
        if isinstance(value, float):
            return local_number(value)
        return ",".join(map(str, value)) if isinstance(value, list) else str(value)

    return "; ".join(
        titled(name) + ("" if value is True else f" {spelled(value)}")
        for name, value in plain(settings).items()
        if value is not None and value is not False and value != []
    )


def templates(filters: Mapping[str, Any], **options: Any) -> Any:
    """The templates, with what those for HTML and for LaTeX share. The options are Jinja's."""
    from jinja2 import Environment, PackageLoader, StrictUndefined

    made = Environment(loader=PackageLoader("facerec.report"), undefined=StrictUndefined, **options)
    made.filters |= {"spelled": spelled_settings, "credits": data_credits, **filters}
    made.filters["kind"] = lambda block: type(block).__name__
    made.globals |= {"tr": tr, "language": current_language}
    return made


def plain(value: Any) -> Any:
    """The same value in JSON's types. What is not a finite number becomes null."""
    if isinstance(value, np.ndarray | np.generic):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    if isinstance(value, Path):
        return str(value)
    return None if isinstance(value, float) and not math.isfinite(value) else value


def as_csv(columns: Mapping[str, Any]) -> bytes:
    """UTF-8 CSV. Text that a spreadsheet would run as a formula gets an apostrophe."""

    def inert(cell: Any) -> Any:
        if not isinstance(cell, str):
            return cell
        return "'" * bool(FORMULA.match(cell)) + printable(cell, keep="\t\n\r")

    content = io.StringIO()
    writer = csv.writer(content)
    writer.writerow(map(inert, columns))
    rows = zip(*(plain(list(cells)) for cells in columns.values()), strict=True)
    writer.writerows(map(inert, row) for row in rows)
    return utf8(content.getvalue())


def utf8(text: str) -> bytes:
    return text.encode(errors="backslashreplace")  # a file's name may not be valid Unicode

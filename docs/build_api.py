"""Write api.md from the docstrings of the public names. Run it after changing one of them."""

import inspect
import re
import textwrap
from collections.abc import Iterator
from functools import cached_property
from pathlib import Path
from typing import Any

import facerec
from facerec.imaging.preparation import Preparation
from facerec.recognition.matching import Match, Neighbor, Verdict
from facerec.recognition.model import Reconstruction
from facerec.recognition.reading import DigitReading, NumberReading, PageReading
from facerec.report.result import Result

PAGE = Path(__file__).with_name("api.md")
INTRODUCTION = """# Reference

This page lists everything that a program may use. [Python](python.md) is the place to start. N is
the number of images or rows, H and W an image's height and width, D the number of pixels or
columns, and ℓ the number of principal components. The page is written from the docstrings, and the
tests run its examples.
"""
# Other packages of facerec use these, so they have no underscore, but a user does not need them.
INTERNAL = {
    "Dataset.chunks",
    "Dataset.is_from_files",
    "Dataset.original_sizes",
    "Dataset.originals",
    "Dataset.paths",
    "Dataset.picture",
    "Dataset.prepared",
    "Dataset.sightings",
    "Dataset.split_rule",
    "Dataset.spread_sample",
    "Dataset.usable",
    "Dataset.views",
    "Dataset.with_main_faces",
    "Recognizer.training_images",
    "image_rows",
    "thumbnail_map",
}


def is_public(thing: Any) -> bool:
    function = getattr(thing, "fget", None) or getattr(thing, "func", thing)
    return callable(function) and function.__qualname__ not in INTERNAL


def chapters() -> dict[str, dict[str, Any]]:
    def public(module: Any) -> dict[str, Any]:
        named = {f"{module.__name__}.{name}": getattr(module, name) for name in module.__all__}
        return {name: thing for name, thing in named.items() if is_public(thing)}

    returned = (
        Preparation,
        Match,
        Neighbor,
        PageReading,
        NumberReading,
        DigitReading,
        Verdict,
        Reconstruction,
        Result,
    )
    return {
        "Data and estimators": public(facerec),
        "Figures": public(facerec.figures),
        "Exercises": public(facerec.sheet),
        "What the functions return": {kind.__name__: kind for kind in returned},
    }


def members(kind: Any) -> Iterator[tuple[str, Any]]:
    """The documented methods and properties that a public class defines itself."""
    if inspect.isclass(kind) and kind is not Preparation:  # whose methods are internal
        for name, member in vars(kind).items():
            member = getattr(member, "__func__", member)
            is_property = isinstance(member, property | cached_property)
            is_documented = (is_property or inspect.isfunction(member)) and member.__doc__
            if is_documented and name[0] != "_" and is_public(member):
                yield name, member


def call(name: str, thing: Any) -> str:
    """The signature, without the annotations, which the docstring puts into words."""
    if not callable(thing) or (inspect.isclass(thing) and issubclass(thing, Exception)):
        return name
    parameters = inspect.signature(thing).parameters.values()
    bare = [p.replace(annotation=p.empty) for p in parameters if p.name not in ("self", "cls")]
    return name if any(p.name[0] == "_" for p in bare) else f"{name}{inspect.Signature(bare)}"


def markdown(thing: Any) -> str:
    """A docstring in numpy's style, with its sections as lists and its examples as code."""
    text, *sections = re.split(r"\n\n(\w+)\n-{3,}\n", inspect.getdoc(thing) or "")
    for title, body in zip(sections[::2], sections[1::2], strict=True):
        if title == "Examples":
            body = f"```pycon\n{body}\n```"
        elif title in ("Parameters", "Attributes", "Returns"):
            entries = re.findall(r"^(\S.*)((?:\n +.*)*)", body, re.M)
            body = "\n".join(entry(*found) for found in entries)
        text += f"\n\n**{title}**\n\n{body}"
    return text


def entry(heading: str, description: str) -> str:
    names, _, kind = heading.partition(" : ")
    parts = [f"`{names}`", kind and f"({kind})" if description and kind[:1] != "(" else kind]
    line = " ".join(filter(None, parts)) + (
        f": {' '.join(description.split())}" * bool(description)
    )
    return textwrap.fill(f"- {line}", 100, subsequent_indent="  ", break_on_hyphens=False)


def page() -> str:
    parts = [INTRODUCTION.strip()]
    for title, things in chapters().items():
        parts.append(f"## {title}")
        for name, thing in things.items():
            parts.append(f"### {name.rpartition('.')[2]}")
            if "." in name and thing is not facerec.Dataset:  # the others are not made by hand
                parts.append(f"`{call(name, thing)}`")
            parts.append(markdown(thing))
            for own_name, member in members(thing):
                parts += [f"#### `{call(own_name, member)}`", markdown(member)]
    return "\n\n".join(parts) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), "utf-8")

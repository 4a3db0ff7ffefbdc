"""Bring the catalogues up to date with the messages in the source."""

from typing import Any

from babel.messages.catalog import Catalog
from babel.messages.extract import extract_from_dir
from babel.messages.pofile import read_po, write_po

from facerec.translation import CATALOGUES, LANGUAGES

KEYWORDS: dict[str, Any] = dict.fromkeys(["tr", "translatable", "explain", "interpret"])
KEYWORDS["tr_plural"] = (1, 2)
TEMPLATES = "jinja2.ext:babel_extract"
SOURCES = [("**.py", "python"), ("report/**.html", TEMPLATES), ("report/**.tex", TEMPLATES)]
TEX_SYNTAX = {"variable_start_string": "<<", "variable_end_string": ">>"}
OPTIONS = {"report/**.tex": TEX_SYNTAX | {"comment_start_string": "<#", "silent": "false"}}


def messages_in_source() -> Catalog:
    messages = Catalog()
    for _, _, message, _, _ in extract_from_dir(CATALOGUES.parent, SOURCES, OPTIONS, KEYWORDS):
        messages.add(message).flags.discard("python-format")  # "50% of" is no %-format
    return messages


def update(language: str) -> None:
    path = CATALOGUES / f"{language}.po"
    with path.open("rb") as file:
        catalogue = read_po(file)
    catalogue.update(messages_in_source(), update_creation_date=False)
    with path.open("wb") as file:
        write_po(file, catalogue, width=100, ignore_obsolete=True)


if __name__ == "__main__":
    for language in LANGUAGES[1:]:
        update(language)

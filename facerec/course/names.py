"""How Moodle, ILIAS and Canvas put a student's name into that of a file or a folder."""

import re
import unicodedata
from dataclasses import dataclass, field
from functools import cache

MOODLE, CANVAS, ILIAS = "Moodle", "Canvas", "ILIAS"
DATE = r"\d\d_20\d\d_|20\d\d_\d\d_"  # as in sheet_03_2025_name
PATTERNS = {
    # First Last_123_assignsubmission_file, as a folder or before the file's own name
    MOODLE: re.compile(r"(?P<name>.+?)_(?P<id>\d+)_assignsubmission_[a-z]+_?(?P<file>.*)"),
    # lastfirst_LATE_123_45678_solution, where 123 is the student's number
    CANVAS: re.compile(rf"(?P<name>[^_]+)_(?i:late_)?(?!{DATE})(?P<id>\d\d+)_\d\d+_(?P<file>.+)"),
    # Last_First_login_123, as a folder
    ILIAS: re.compile(r"(?P<name>[^_]+_.+)_(?P<id>[^_]+)_\d+(?P<file>)"),
}
UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue"})


@dataclass(frozen=True)
class Owner:
    """What the name of a file or a folder says about whose it is."""

    name: str
    identifier: str = ""  # Moodle's or Canvas's number, or the login in ILIAS
    platform: str = ""
    file_name: str = field(default="", compare=False)  # as the student had it

    @staticmethod
    @cache
    def of(stem: str) -> "Owner":
        for platform, pattern in PATTERNS.items():
            if found := pattern.fullmatch(stem):
                # In ILIAS's form, a name and a login can have underscores, so all of it is kept.
                name = stem if platform == ILIAS else found["name"]
                return Owner(name, found["id"], platform, found["file"])
        return Owner(stem)

    def readings(self) -> list[str]:
        """What may be the student's name or login, the longest first."""
        if self.platform in (MOODLE, CANVAS):
            return [self.name]
        fields = re.split("_" if self.platform else r"[-_. ]+", self.name)[:12]
        runs = [fields[start:end] for end in range(len(fields) + 1) for start in range(end)]
        if self.platform == ILIAS:
            runs = [fields[:end] for end in range(2, len(fields) + 1)]
        return ["_".join(run) for run in sorted(runs, key=len, reverse=True)]


@cache
def spellings(text: str) -> tuple[str, ...]:
    """Its letters and digits in lower case: as they are, and then as platforms make them ASCII."""
    text = unicodedata.normalize("NFC", text).casefold()
    plain = [unicodedata.normalize("NFKD", form) for form in (text.translate(UMLAUTS), text)]
    found = ["".join(filter(str.isalnum, form)) for form in (text, *plain)]
    stripped = re.sub(r"[^a-z0-9]", "", text)
    if len(stripped) > 0.7 * len(found[0]):  # enough is left to tell people apart
        found.append(stripped)
    return tuple(filter(None, found))


def name_spellings(name: str) -> set[str]:
    """With the family name first or last, wherever it begins."""
    words = name.replace(",", " ").split()
    orders = (" ".join(words[at:] + words[:at]) for at in range(len(words)))
    return {
        spelling for order in orders for form in _in_zips(order) for spelling in spellings(form)
    }


def _in_zips(name: str) -> set[str]:
    """macOS and Linux do not mark a zip's names as UTF-8, so there é reads as ├⌐."""
    forms = (unicodedata.normalize(form, name) for form in ("NFC", "NFD"))
    return {name, *(form.encode().decode("cp437") for form in forms)}

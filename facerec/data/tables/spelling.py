"""What one cell spells: a number, a date, a gap or a word."""

import math
import re
from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np

UNIT = re.compile(r"[%‰€£¥₹₩₽₺₪¢]|(?:US|[RACS])?\$|USD|EUR|GBP|CHF|JPY|kr|zł|Kč")
COMPACT_DATE = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])(0[1-9]|[12]\d|3[01])")

_MISSING = re.compile(
    r"|n\.?[/ ]?[ad]\.?|<na>|nat|null|none|nil|missing|[-+−]?(nan|inf|infinity|∞)|[-–—−.?]{1,3}"
    r"|#(n/a|nv|div/0!|value!|num!|ref!|name\?|null!|#+)",
    re.IGNORECASE,
)
_MONTH = (
    r"(jan(uary?)?|feb(ruary?)?|mar(ch)?|märz?|apr(il)?|ma[iy]|ju[nl][eiy]?|aug(ust)?"
    r"|sept?(ember)?|o[ck]t(ober)?|nov(ember)?|de[cz](ember)?)\.?"
)
_DAY = r"\d\d?(st|nd|rd|th|\.)?"
_TIME = r"\d\d?:\d\d(:\d\d([.,]\d+)?)?(\s?[ap]m)?(\s?(z|utc|gmt|[-+]\d\d:?(\d\d)?))?"
_DATE = re.compile(
    r"((mon|tue|wed|thu|fri|sat|sun)[a-z]{0,6},? )?"
    r"(\d{4}[-/.]\d\d?[-/.]\d\d?|\d\d?[-/.] ?\d\d?[-/.] ?(\d{4}|\d\d)"
    r"|\d{4}([-/]\d\d|[- ]?[qw]\d\d?)|\d\d?/\d{4}|\d{4}年\d\d?月\d\d?日"
    rf"|{_DAY}[- /]?{_MONTH}([- /]?\d{{2,4}})?|{_MONTH}[- ]({_DAY},? )?\d{{1,4}})"
    rf"((t|,? ){_TIME})?|{_TIME}",
    re.IGNORECASE,
)
_LIKE_A_NUMBER = re.compile(r"[-+−<>~≈'\s]*[.,]?\d")
_TYPOGRAPHY = str.maketrans("−–‒‐‑－．’\xa0\u202f\u2009", "------.'   ", "\u200b\u200e\u200f\ufeff")
_NOT_PLAIN = re.compile(r"[^-+.,0-9eE]")
_THOUSANDS = re.compile(r"[.,]\d{3}(?!\d)")
_LONGEST_NUMBER = 400
_STARTS_WITH_A_WORD = re.compile(rf"(?!{UNIT.pattern})[^\W\d]").match


class Stored(str):
    """A number that a workbook holds as a number, so that no decimal mark applies to it."""


class StoredColumn(Sequence[str]):
    """Numbers that are parsed already. One becomes a cell of text only if it is asked for."""

    def __init__(self, values: np.ndarray) -> None:
        self.values = np.where(np.isfinite(values), values, np.nan)

    def __len__(self) -> int:
        return len(self.values)

    def __getitem__(self, at: Any) -> Any:
        return Stored(float(self.values[at]))


class Notation:
    """Numbers as they are written with one decimal mark."""

    def __init__(self, decimal: str, thousands: str) -> None:
        self.thousands = thousands
        unsigned = rf"(?:\d+(?:[{decimal}]\d*)?|[{decimal}]\d+)(?:[eE][-+]?\d+)?"
        # Groups of two before the last are India's.
        grouped = (
            rf"[1-9]\d{{0,2}}(?P<gap>[{thousands} '])(?:(?:\d{{3}}(?P=gap))*|(?:\d\d(?P=gap))+)"
            rf"\d{{3}}(?:[{decimal}]\d*)?"
        )
        self._is_plain = re.compile(rf"[-+]?{unsigned}").fullmatch
        self._dressed = re.compile(rf"(?P<sign>[-+]?) ?(?P<digits>{unsigned}|{grouped})").fullmatch
        self._to_plain = str.maketrans(decimal, ".", thousands + " '")

    def value(self, cell: str) -> float:
        """The number that the cell spells, else NaN."""
        if type(cell) is Stored or self._is_plain(cell):
            return float(cell.replace(",", "."))
        if len(cell) > _LONGEST_NUMBER:
            return math.nan
        match = self._dressed(cell) or self._dressed(_undressed(cell))
        if not match:
            return math.nan
        return float(match["sign"] + match["digits"].translate(self._to_plain))

    def values(self, cells: Sequence[str]) -> list[float]:
        text = "".join(cells)
        if is_plain(text) and self.thousands not in text:
            with suppress(ValueError):  # most columns need no more than this
                return [float(cell.replace(",", ".") or "nan") for cell in cells]
        return [math.nan if _STARTS_WITH_A_WORD(cell) else self.value(cell) for cell in cells]


POINT, COMMA = Notation(".", ","), Notation(",", ".")


def read_both_ways(cells: Sequence[str]) -> np.ndarray:
    """(2, N): the values with a decimal point and with a decimal comma, NaN where there is none."""
    if isinstance(cells, StoredColumn):
        return np.broadcast_to(cells.values, (2, len(cells)))
    text = " ".join(cells)
    likely, other = (COMMA, POINT) if "," in text else (POINT, COMMA)
    first = likely.values(cells)
    # A mark that could not separate thousands has one reading, so few cells are parsed twice.
    second, has_groups = first.copy(), _THOUSANDS.search(text)
    for at, cell in enumerate(cells if "." in text or "," in text else ()):
        if ("." in cell or "," in cell) and type(cell) is not Stored:
            is_open = (has_groups and _THOUSANDS.search(cell)) or math.isnan(first[at])
            second[at] = other.value(cell) if is_open else math.nan
    values = np.array([first, second] if likely is POINT else [second, first])
    return np.where(np.isfinite(values), values, np.nan)


def without_thousands(with_point: np.ndarray, with_comma: np.ndarray) -> np.ndarray:
    """The likelier of the two readings, before the decimal mark is known: 1.234 is not 1234."""
    return np.where(
        np.isnan(with_point) | (abs(with_comma) < abs(with_point)), with_comma, with_point
    )


def _undressed(cell: str) -> str:
    """Less its unit, and with an ordinary minus: accountants write (5) or 5- for -5."""
    bare = UNIT.sub("", cell, count=1).translate(_TYPOGRAPHY).strip()
    if bare.startswith("(") and bare.endswith(")"):
        return "-" + bare[1:-1].strip()
    return "-" + bare[:-1] if bare.endswith("-") else bare


def is_plain(text: str) -> bool:
    return not _NOT_PLAIN.search(text)


def is_number(cell: str) -> bool:
    """With either decimal mark."""
    return not (math.isnan(POINT.value(cell)) and math.isnan(COMMA.value(cell)))


def is_missing(cell: str) -> bool:
    return bool(_MISSING.fullmatch(cell))


def is_date(cell: str) -> bool:
    return bool(_DATE.fullmatch(cell))


def is_formula(cell: str) -> bool:
    return cell.startswith("=")


def starts_like_a_number(cell: str) -> bool:
    return bool(_LIKE_A_NUMBER.match(cell))


def is_word(cell: str) -> bool:
    return not (is_missing(cell) or is_number(cell) or is_formula(cell))

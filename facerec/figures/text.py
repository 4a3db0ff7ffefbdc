"""The text of a figure: measuring it, breaking it into lines, and finding fonts for it."""

import difflib
import re
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from functools import cache, lru_cache
from pathlib import Path

from matplotlib import font_manager, rcParams
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.axis import Axis
from matplotlib.font_manager import FontProperties, fontManager
from matplotlib.text import Text
from matplotlib.textpath import text_to_path

from facerec.errors import FacerecError, some, warn
from facerec.text import printable
from facerec.translation import translated

POINTS_PER_INCH = 72
LONGEST_NAME = 80
# A line may end after a space, or after _ / or - inside a name. A number is never broken there.
WORDS = re.compile(r"(?<= )|(?<=[_/])(?=\w)|(?<=[^\W\d]-)(?=\w)")
LETTERS = re.compile(r"\\\$|.")
DEFAULT_FONT = "DejaVu Sans"  # comes with matplotlib, and has ℓ, Greek and Cyrillic
GENERIC_FAMILIES = ("serif", "sans-serif", "monospace")


def literal(text: object) -> str:
    """A user's text on one line, and safe from being read as a formula."""
    line = printable(translated(text), keep="\t\n\r")
    line = re.sub(r"[^\S\xa0]+", " ", line).strip()  # a no-break space stays
    if len(line) > LONGEST_NAME:  # such long names often differ only at the end
        line = f"{line[: LONGEST_NAME // 2]}…{line[1 - LONGEST_NAME // 2 :]}"
    return line.replace("$", r"\$")


def small_size() -> float:
    """The size of captions and names, in points. Nothing in a figure is smaller."""
    return 0.9 * rcParams["font.size"]


def line_height(size: float) -> float:
    """In inches, for text of `size` points."""
    return 1.3 * size / POINTS_PER_INCH


def text_width(text: str, size: float) -> float:
    """The width of the longest line, in inches."""
    families = tuple(rcParams["font.family"])
    return size * max(_width_at_one_point(line, families) for line in text.split("\n"))


def widest_word(texts: Iterable[str], size: float) -> float:
    """The least width in which `wrapped` need not break a word."""
    words = {word for text in texts for line in text.split("\n") for word in WORDS.split(line)}
    return max((text_width(word.strip(), size) for word in words), default=0)


def wrapped(text: str, width: float, size: float) -> str:
    """The whole text, in lines of at most `width` inches."""

    def fits(line: str) -> bool:
        return text_width(line.rstrip(), size) <= width + 1e-9

    if fits(text):
        return text
    lines = []
    for given in text.split("\n"):
        line = ""
        for word in WORDS.split(given):
            for piece in [word] if fits(word) else LETTERS.findall(word):
                if line and not fits(line + piece):
                    lines.append(line.rstrip())
                    line = ""
                line += piece
        lines.append(line)
    return "\n".join(lines)


@lru_cache(maxsize=20_000)
def _width_at_one_point(line: str, families: tuple[str, ...]) -> float:
    font = FontProperties(family=families_for(line, families), size=1)
    points = text_to_path.get_text_width_height_descent(line.replace(r"\$", "$"), font, False)[0]
    return points / POINTS_PER_INCH


def installed_font(name: str) -> str:
    """The font's name as matplotlib spells it."""

    def known() -> dict[str, str]:
        names = (*GENERIC_FAMILIES, *fontManager.get_font_names())
        return {each.casefold(): each for each in names}

    if name.casefold() not in known():
        _find_new_fonts()
    if (spelled := known().get(name.casefold())) is None:
        close = difflib.get_close_matches(name, sorted(known().values()), cutoff=0.5)
        raise FacerecError(
            f"no font called {name!r} is installed; try {', '.join([*close, 'serif'])}"
        )
    return spelled


def font_file(family: str) -> str:
    return font_manager.findfont(FontProperties(family=[family]))


def families_for(text: str, families: Sequence[str]) -> list[str]:
    """The families, followed by installed ones that have the letters which they lack."""
    if text.isascii():
        return list(families)
    found = (_family_with(letter) for letter in _lacking(text, families))
    return list(dict.fromkeys([*families, *filter(None, found)]))


def supply_fonts(artist: Artist) -> None:
    """Give each text in a figure or an axes the fonts that it needs, or warn that none will do."""
    lost: list[str] = []
    for text in _texts(artist):
        # A title or a label may hold a user's text that did not pass through `literal`.
        text.set_text(words := printable(text.get_text(), keep="\n"))
        if not words.isascii():
            text.set_fontfamily(families_for(words, text.get_fontfamily()))
            lost += _lacking(words, text.get_fontfamily())
    if lost:
        warn(
            f"no installed font has the letters {some(sorted(set(lost)), 5)}, so figures show "
            "boxes in their place; install a font for that script, such as one of Google's Noto"
        )


def _texts(artist: Artist) -> Iterator[Text]:
    """As `findobj`, but without an axis that is switched off, whose ticks are slow to make."""
    if isinstance(artist, Text):
        yield artist
    is_bare = isinstance(artist, Axes) and not artist.axison and artist.name != "3d"
    for child in artist.get_children():
        if not (is_bare and isinstance(child, Axis)):
            yield from _texts(child)


def _lacking(text: str, families: Sequence[str]) -> list[str]:
    charsets = [_letters(font_file(family)) for family in families]
    return [
        letter
        for letter in dict.fromkeys(text)
        if letter.isprintable() and not any(ord(letter) in charset for charset in charsets)
    ]


@cache
def _letters(file: str) -> frozenset[int]:
    return frozenset(font_manager.get_font(file).get_charmap())


@cache
def _family_with(letter: str) -> str | None:
    return next((name for name in _candidates() if ord(letter) in _letters(font_file(name))), None)


def _candidates() -> Iterator[str]:
    yield DEFAULT_FONT
    _find_new_fonts()
    # TrueType files come first, since a PDF embeds them best. "Last Resort" has only boxes.
    upright = (font for font in fontManager.ttflist if (font.style, font.weight) == ("normal", 400))
    fonts = sorted(upright, key=lambda font: (font.fname.endswith("otf"), font.name))
    yield from dict.fromkeys(font.name for font in fonts if "Last Resort" not in font.name)


@cache
def _find_new_fonts() -> None:
    """Matplotlib lists the fonts once, and so misses those that were installed later."""
    listed = {Path(font.fname).resolve() for font in fontManager.ttflist}
    for file in sorted(font_manager.findSystemFonts()):
        if Path(file).resolve() not in listed:
            with suppress(OSError, RuntimeError, ValueError):  # such as a font of coloured emoji
                fontManager.addfont(file)

"""Results as LaTeX: a whole document, each table by itself, and a macro for each number."""

import re
import textwrap
import unicodedata
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any

from facerec.errors import held_warnings, warn
from facerec.report.findings import Findings, ResultTable
from facerec.report.records import templates
from facerec.report.text import Excerpt, excerpt
from facerec.text import printable
from facerec.translation import local_number

# A table fits on a page if it has at most this many lines, of this many letters.
PAGE_LINES, PAGE_LETTERS = 44, 96
CELL_LETTERS, HEADER_LETTERS, MOST_COLUMNS, UNSHOWN_ROWS = 36, 11, 12, 25
LONGEST_LIST, LARGEST_MAPPING = 20, 100  # larger ones are data, and get no macros
DIGITS = ("Zero", "One", "Two", "Three", "Four", "Five", "Six", "Seven", "Eight", "Nine")
SPECIAL = {
    **{letter: f"\\{letter}" for letter in "#$%&{}"},
    **{letter: f"{{{letter}}}" for letter in "[]*"},  # after \\ they would be read as options
    "\xa0": "~",  # a no-break space
    "_": r"\_\allowbreak{}",
    "/": r"/\allowbreak{}",
    "\\": r"\textbackslash{}",
    "~": r"\textasciitilde{}",
    "^": r"\textasciicircum{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
}
GREEK = dict(
    zip(
        "αβγδεζηθικλμνξπρσςτυφχψωΓΔΘΛΞΠΣΥΦΨΩ",
        """alpha beta gamma delta varepsilon zeta eta theta iota kappa lambda mu nu xi pi rho sigma
        varsigma tau upsilon varphi chi psi omega Gamma Delta Theta Lambda Xi Pi Sigma Upsilon Phi
        Psi Omega""".split(),  # noqa: SIM905
        strict=True,
    )
)
MATHEMATICS = {
    **{letter: f"\\{name}" for letter, name in GREEK.items()},
    "ο": "o",
    "ℓ": r"\ell",
    "−": "-",
    "→": r"\rightarrow",
    "←": r"\leftarrow",
    "√": r"\surd",
    "≈": r"\approx",
    "≤": r"\leq",
    "≥": r"\geq",
    "≠": r"\neq",
    "∞": r"\infty",
    "∇": r"\nabla",
    "‖": r"\Vert",
    "ᵀ": r"^{\top}",
    "✓": r"\surd",
    "✗": r"\times",
    **{letter: f"_{digit}" for digit, letter in enumerate("₀₁₂₃₄₅₆₇₈₉")},
}
# What pdflatex reads from a UTF-8 file by itself, with the T1 fonts.
BUILT_IN = re.compile(r"(?![ĦħĸĿŀŉŦŧſ])[ -~\xa1-\u017f\u0218-\u021b–—‘’“”„…€]")
ACCENTS = dict(
    zip("\u0300\u0301\u0302\u0303\u0304\u0306\u0307\u0308\u030c\u0323", "`'^~=u.\"vd", strict=True)
)
LIGATURE = re.compile(r"([-',])(?=\1)")  # "--" is a flag, and not a dash


def document(
    title: str, about: Mapping[str, Any], sections: Mapping[str, str], is_report: bool = True
) -> str:
    """A report has numbers.tex beside it."""
    with held_warnings():  # each section has warned of its own letters
        return _template("report.tex").render(
            title=title, about=about, sections=sections, is_report=is_report
        )


def section(result: Findings) -> str:
    return _template("section.tex").render(result=result)


def tabular(table: ResultTable) -> str:
    """A booktabs table with no float around it, so that it can be input anywhere."""
    header, rows, omitted = _printed_part(table)
    sides = ["r" if cell.is_number else "l" for cell in rows[0]] if rows else ["l"] * len(header)
    titles = [
        _stacked(textwrap.wrap(name, width), side, "b")
        for name, width, side in zip(header, _widths(header, rows), sides, strict=True)
    ]
    body = [
        [
            number(text) if is_number else _stacked(textwrap.wrap(text, CELL_LETTERS), "l", "t")
            for text, is_number in row
        ]
        for row in rows
    ]
    lines = [
        *([f"%{omitted}"] if omitted else []),
        rf"\begin{{tabular}}{{{''.join(sides)}}}",
        r"\toprule",
        " & ".join(titles) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in body),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _stacked(lines: list[str], side: str, anchor: str) -> str:
    text = r"\\".join(map(escaped, lines))
    if len(lines) < 2:
        return text
    return rf"\begin{{tabular}}[{anchor}]{{@{{}}{side}@{{}}}}{text}\end{{tabular}}"


def _widths(header: list[str], rows: list[list[Any]]) -> list[int]:
    """The letters that each column takes."""
    return [
        min(
            CELL_LETTERS,
            max(
                1,
                min(len(name), HEADER_LETTERS),
                *map(len, name.split()),
                *(len(row[at].text) for row in rows),
            ),
        )
        for at, name in enumerate(header)
    ]


def _printed_part(table: ResultTable) -> Excerpt:
    """As many of the table's first rows and columns as fit on a page."""
    header, rows, _ = excerpt(table, MOST_COLUMNS, min(table.shown or UNSHOWN_ROWS, PAGE_LINES))
    widths = [width + 2 for width in _widths(header, rows)]
    while sum(widths) > PAGE_LETTERS:
        widths.pop()
    heights = [max(len(textwrap.wrap(cell.text, CELL_LETTERS)) for cell in row) for row in rows]
    while len(heights) > 1 and sum(heights) > PAGE_LINES:
        heights.pop()
    return excerpt(table, len(widths), len(heights))


def number_macros(records: Mapping[str, Mapping[str, Any]]) -> str:
    """The content of numbers.tex. A macro's name spells the number's place in results.json."""
    macros: dict[str, str] = {}
    with held_warnings():
        for name, record in records.items():
            for path, value in _leaves(
                {**record["numbers"], "headline": record["headline"]}, [name]
            ):
                macro = "".join(map(_letters_only, path))
                while macro in macros:
                    macro += "Again"
                if isinstance(value, float):
                    macros[macro] = number(
                        local_number(value, ",.0f" if 1e3 <= abs(value) < 1e9 else "z.4g")
                    )
                    if 0 <= value <= 1:
                        macros[f"{macro}Percent"] = escaped(local_number(value, "z.1%"))
                else:
                    macros[macro] = escaped(value)
    lines = [rf"\newcommand{{\{name}}}{{{text}}}" for name, text in macros.items()]
    return "\n".join(
        [r"% Put \input{numbers} in your preamble, and use these in your text.", *lines, ""]
    )


def _leaves(value: Any, path: list[str]) -> Iterator[tuple[list[str], Any]]:
    if isinstance(value, list) and len(value) <= LONGEST_LIST:
        value = {str(at): item for at, item in enumerate(value, 1)}
    if isinstance(value, dict) and len(value) <= LARGEST_MAPPING:
        for key, item in value.items():
            yield from _leaves(item, [*path, key])
    elif isinstance(value, int | float | str):
        yield path, value


def _letters_only(key: str) -> str:
    """A macro's name may hold only letters, so "ℓ=50" becomes "EllFiveZero"."""
    key = re.sub(r"(?<=\d)\.(?=\d)", " point ", key.replace("ℓ", " ell "))
    words = re.findall(r"[A-Za-z]+|[0-9]", unicodedata.normalize("NFKD", key))
    return "".join(DIGITS[int(word)] if word.isdigit() else word.capitalize() for word in words)


@cache
def _template(name: str) -> Any:
    environment = templates(
        {"tex": escaped, "omitted": lambda table: _printed_part(table).omitted},
        variable_start_string="<<",  # Jinja's braces would clash with TeX's
        variable_end_string=">>",
        line_statement_prefix="%%",
        block_start_string="<%",
        block_end_string="%>",
        comment_start_string="<#",
        comment_end_string="#>",
        keep_trailing_newline=True,
    )
    return environment.get_template(name)


def escaped(text: object) -> str:
    """Text that pdflatex prints and does not obey. A letter that it lacks shows as its code."""
    line = re.sub(r"[^\S\xa0]+", " ", printable(text, keep="\t\n\r"))
    letters = unicodedata.normalize("NFC", line)
    return LIGATURE.sub(r"\1{}", "".join(map(_letter, letters)))


def _letter(letter: str) -> str:
    if letter in SPECIAL:
        return SPECIAL[letter]
    if letter in MATHEMATICS:
        return rf"\ensuremath{{{{{MATHEMATICS[letter]}}}}}"
    if BUILT_IN.match(letter):
        return letter
    base, *marks = list(unicodedata.normalize("NFD", letter))
    if base.isascii() and base.isalpha() and all(mark in ACCENTS for mark in marks):
        return "".join(f"\\{ACCENTS[mark]}{{" for mark in marks[::-1]) + base + "}" * len(marks)
    warn(
        "pdflatex cannot print some letters, so the LaTeX files give their Unicode numbers, such "
        "as [U+674E]; the page and the CSV files have the letters themselves"
    )
    return f"{{[}}U+{ord(letter):04X}{{]}}"


def number(text: str) -> str:
    """A formatted number, with a true minus sign and with 1e-05 as a power of ten."""
    if power := re.fullmatch(r"(-?[\d.,]+)e([-+]\d+)", text):
        factor = power[1].replace(",", "{,}")  # or TeX would put a space after it
        return rf"\ensuremath{{{factor}\times10^{{{int(power[2])}}}}}"
    return escaped(re.sub(r"^-(?=\d)", "−", text))

"""Figures at the width of a column and of a page."""

import re
import shutil
import subprocess

import matplotlib
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from matplotlib.text import Text

from facerec import FacerecError, FacerecWarning, figures
from facerec.figures import text
from facerec.figures.canvas import blank, blank_3d, encoded, panels

RNG = np.random.default_rng(0)
NAMES = [
    "Gerhard Schröder",
    "Maria_del_Carmen_Fernández-Ordóñez",
    "$a_$",
    "Wolfeschlegelsteinhausen",
]
MANY = [f"{NAMES[at % 4]} {at}" for at in range(60)]
IMAGES, POINTS = RNG.integers(0, 256, (12, 8, 7)), RNG.standard_normal((60, 3))
DRAWINGS = {
    "biplot": lambda: figures.biplot(
        POINTS[:, :2], POINTS[:6, :2], MANY[:6], names=MANY, ax=blank(4.8)
    ),
    "confusion": lambda: figures.confusion_matrix(RNG.integers(0, 2000, (4, 4)), NAMES, ax=blank()),
    "large confusion": lambda: figures.confusion_matrix(np.eye(60, dtype=int), MANY, ax=blank()),
    "curves": lambda: figures.curves(
        np.arange(10**6, 10**6 + 4), dict.fromkeys(NAMES, range(4)), ylabel=MANY[1] * 2, ax=blank()
    ),
    "grid": lambda: figures.image_grid(IMAGES, MANY[:12], right=np.arange(12) > 5, ax=blank()),
    "rows": lambda: figures.image_rows([IMAGES] * 4, NAMES, MANY[:12], ax=blank()),
    "groups": lambda: figures.score_map(POINTS[:, :2], np.array(MANY), key="who", ax=blank(4.4)),
    "3-D": lambda: figures.score_map(
        POINTS, values=POINTS[:, 0], names=MANY, axis_names=["PC1 (50.0%)"] * 3, ax=blank_3d()
    ),
}


@pytest.mark.parametrize("width", [8.5, 16])
@pytest.mark.parametrize("name", DRAWINGS)
def test_long_names_neither_overlap_nor_are_cut(layout_faults, name, width):
    with figures.styled(width=f"{width}cm", font_size=8):
        figure = DRAWINGS[name]().figure
    assert layout_faults(figure, width) == []
    assert not any("…" in each.get_text() for each in figure.findobj(Text))


def test_the_layout_test_sees_each_kind_of_fault(layout_faults):
    with figures.styled(width="8.5cm"):
        ax = blank()
        ax.text(0.5, 0.5, "one")
        ax.text(0.5, 0.5, "two", size=6)
        ax.figure.text(0.99, 0.5, "three")
    assert sorted(layout_faults(ax.figure, 16)) == [
        "'one' covers 'two'",
        "'three' is clipped",
        "'two' has 6.0 points",
        "8.50 cm wide",
    ]


@pytest.mark.parametrize(("width", "rows"), [("8.5cm", 4), ("16cm", 2), ("30cm", 1)])
def test_panels_wrap(width, rows):
    with figures.styled(width=width):
        assert panels(4)[1][0].get_gridspec().nrows == rows


@given(st.text("ab W_-/.1$", max_size=60), st.floats(0.3, 2))
def test_wrapping_loses_no_letter(words, width):
    lines = text.wrapped(text.literal(words), width, 8)
    assert "".join(lines.split()) == "".join(words.split()).replace("$", r"\$")
    assert text.text_width(lines, 8) <= width + 1e-9


@pytest.mark.skipif(not shutil.which("pdffonts"), reason="poppler-utils is not installed")
@pytest.mark.parametrize(
    ("width", "points"), [("8,5 cm", 240.945), ("3.3in", 237.6), ("240pt", 240)]
)
def test_a_pdf_has_the_width_and_truetype_fonts(tmp_path, width, points):
    with matplotlib.rc_context({"savefig.bbox": "tight"}):
        with figures.styled(width=width, font="dejavu serif"):
            ax = figures.image_grid(IMAGES[:1], ["one"], ax=blank())
        ax.figure.savefig(tmp_path / "figure.pdf")  # the figure keeps its style
    info, listed = (
        subprocess.check_output([tool, tmp_path / "figure.pdf"], text=True)
        for tool in ("pdfinfo", "pdffonts")
    )
    assert float(re.search(r"Page size: +([\d.]+)", info)[1]) == pytest.approx(points, abs=0.01)
    assert re.search(r"DejaVuSerif +CID TrueType +\S+ +yes", listed) and "Type 3" not in listed


def test_the_users_own_settings_are_kept_unless_an_argument_says_otherwise():
    own = {"font.size": 13, "font.family": "serif", "figure.figsize": (5, 4), "lines.linewidth": 3}
    with matplotlib.rc_context(own), figures.styled():
        ax = figures.scree([3, 2, 1], ax=blank())
        with figures.styled(font_size=10), figures.styled():
            assert blank().xaxis.label.get_fontsize() == 10
    assert (ax.figure.get_figwidth(), ax.lines[0].get_linewidth()) == (5, 3)
    assert (ax.xaxis.label.get_fontsize(), ax.xaxis.label.get_fontfamily()) == (13, ["serif"])
    assert not ax.spines["top"].get_visible()


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"width": "8.5"}, "a unit"),
        ({"width": "1cm"}, "5 cm to"),
        ({"width": float("nan")}, "5 cm to"),
        ({"font_size": 0}, "4 to 40"),
        ({"width": "5cm", "font_size": 30}, "does not fit"),
        ({"font": "DejaVu Serf"}, "try DejaVu Serif"),
    ],
)
def test_a_bad_format_is_named(arguments, cause):
    with pytest.raises(FacerecError, match=cause), figures.styled(**arguments):
        pass


@pytest.mark.parametrize("points", [5, 50])
def test_curves_differ_in_more_than_colour(points):
    ax = figures.curves(range(points), dict.fromkeys("abcd", range(points)), ax=blank())
    assert len({(line.get_marker(), str(line._dash_pattern)) for line in ax.lines}) == 4


def test_chinese_names_get_a_font_that_has_them(recwarn):
    if text.families_for("李", ["DejaVu Sans"]) == ["DejaVu Sans"]:
        pytest.skip("no Chinese font is installed")
    drawn = [figures.image_grid(IMAGES[:1], [name], ax=blank()).figure for name in ("李明", "王芳")]
    assert encoded(drawn[0], "png") != encoded(drawn[1], "png")  # as boxes they would be equal
    assert b"LastResort" not in encoded(drawn[0], "pdf")
    assert not [each for each in recwarn if not issubclass(each.category, DeprecationWarning)]


def test_a_letter_that_no_font_has_is_reported(monkeypatch):
    monkeypatch.setattr(text, "_family_with", lambda letter: None)
    with (
        pytest.warns(FacerecWarning, match="no installed font has the letters 李"),
        figures.styled(),
    ):
        figures.image_grid(IMAGES[:1], ["李"], ax=blank())

"""Users' text stays text in every format that we write."""

import csv
import shutil
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from facerec import figures
from facerec.figures import scenes
from facerec.figures.annotation import NamedBox, annotated
from facerec.figures.canvas import blank
from facerec.report.findings import ImageRow
from facerec.report.result import Result
from facerec.text import printable

NAMES = ["a\x1b[31m", "b\x00", "c\x9b", "d\udcff", "e\uffff", "f\u202e", "g\x0c"]
SPELLED = [r"a\x1b[31m", r"b\x00", r"c\x9b", r"d\udcff", r"e\uffff", r"f\u202e", r"g\x0c"]
POINTS = np.random.default_rng(0).standard_normal((len(NAMES), 3))


@pytest.fixture(scope="module")
def report(tmp_path_factory):
    def draw():
        ax = figures.score_map(POINTS[:, :2], np.array(NAMES, object), names=NAMES, ax=blank())
        ax.set_title(NAMES[0])
        return ax

    said = " ".join(NAMES)
    result = Result("test", said, said, said, numbers=dict.fromkeys(NAMES, said), warnings=[said])
    result.add_figure("map", draw, said, said)
    result.add_table("names", said, {NAMES[0]: NAMES})
    result.add_image_rows([ImageRow(np.zeros((len(NAMES), 2, 2), np.uint8), NAMES)], said)
    result.add_scene(scenes.scene(scenes.cloud(POINTS, names=NAMES), NAMES[:3]), said, said)
    return result.save(tmp_path_factory.mktemp("report")).parent


@pytest.mark.parametrize(
    "file", ["index.html", "figures/test-map.svg", "tables/test-names.csv", "numbers.tex"]
)
def test_no_file_holds_a_control_character(report, file):
    content = (report / file).read_text("utf-8")
    assert [name for name in NAMES if name[1] in content] == []
    assert "x1b" in content


def test_an_svg_file_is_valid_xml(report):
    assert ElementTree.parse(report / "figures/test-map.svg").getroot().tag.endswith("svg")


def test_a_table_and_a_scene_spell_the_characters_out(report):
    with (report / "tables/test-names.csv").open(encoding="utf-8", newline="") as table:
        assert [row[0] for row in csv.reader(table)][1:] == SPELLED
    assert scenes.cloud(POINTS, names=NAMES)[0]["hovertext"] == SPELLED


@pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="needs TeX and poppler",
)
def test_the_printed_report_and_its_figure_spell_them_out(report):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
    subprocess.run(command, cwd=report, capture_output=True, check=True)
    for file in ("report.pdf", "figures/test-map.pdf"):
        printed = subprocess.check_output(["pdftotext", report / file, "-"], text=True)
        assert [name for name in SPELLED if name not in printed] == []


def test_a_name_on_a_photo_is_spelled_out():
    photo = Image.new("L", (200, 100))
    raw, spelled = (
        annotated(photo, [NamedBox((9, 9, 70, 70), names[3])]) for names in (NAMES, SPELLED)
    )
    assert raw == spelled != annotated(photo, [NamedBox((9, 9, 70, 70), "d")])


def test_the_terminal_obeys_no_label(cli, tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("a\x1b[31m,b\n1,2\n2,5\n4,1\n")
    done = cli("pca", table)
    assert "\x1b" not in done.out + done.err and SPELLED[0] in done.out


@given(st.text(st.characters(categories=["L", "M", "N", "P", "S", "Zs"])))
def test_the_letters_and_spaces_of_every_script_stay(text):
    assert printable(text + "\u200c") == text + "\u200c"  # Persian names need this joiner

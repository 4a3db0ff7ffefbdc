"""report.tex, the tables and the macros, compiled by pdflatex and read back."""

import shutil
import subprocess

import pytest

from facerec import FacerecWarning, sheet
from facerec.report.latex import MATHEMATICS, escaped
from facerec.report.result import Result

needs_tex = pytest.mark.skipif(
    not (shutil.which("pdflatex") and shutil.which("pdftotext")),
    reason="pdflatex or poppler-utils is not installed",
)
AWKWARD = [r"\input{x}", "50% & #1", "[a]_b^c~", "*$x$", "--scale", '<"q">', "Zoë Łoś"]


def compiled(tex):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", tex.name]
    done = subprocess.run(command, cwd=tex.parent, capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]
    assert "Overfull" not in done.stdout
    return subprocess.check_output(
        ["pdftotext", "-layout", tex.with_suffix(".pdf"), "-"], text=True
    )


@needs_tex
def test_an_exercise_compiles_and_its_macros_hold_the_results(tmp_path):
    result = sheet.run("cloud-3d", width="8.5cm")
    result.save(tmp_path)
    printed = " ".join(compiled(tmp_path / "report.tex").split())
    assert result.question in printed and "Figure 2: The plane seen from above." in printed
    assert "2.0532338" in printed
    (tmp_path / "own.tex").write_text(
        r"\documentclass{article}\usepackage{booktabs,geometry}\input{numbers}\begin{document}"
        r"It is \CloudThreeDEigenvaluesOne, \CloudThreeDFirstFootOnePercent.\par"
        r"\input{tables/cloud-3d-covariance}\end{document}"
    )
    assert "It is 2.053, 53.4%." in compiled(tmp_path / "own.tex")


@needs_tex
def test_users_text_is_printed_and_not_obeyed(tmp_path):
    result = Result("test", AWKWARD[0], AWKWARD[1], numbers={"a b": 1, "a_b": -2e-7, "李": "%"})
    result.add_table("names", AWKWARD[1], {AWKWARD[2]: AWKWARD, "value": [-1.23456] * 7}, ".2f")
    result.add_table(
        "long", "Long.", {f"column {at}": ["word " * 20] * 200 for at in range(30)}, shown=200
    )
    letters = [*map(chr, range(0x250)), *map(chr, range(0x1E00, 0x1F00)), *MATHEMATICS, "李"]
    result.add_text(" ".join(letters))
    with pytest.warns(FacerecWarning, match="pdflatex cannot print"):
        result.save(tmp_path)
    printed = compiled(tmp_path / "report.tex")
    assert [name for name in AWKWARD if name not in printed] == []
    assert "−1.23\n" in printed and "[U+674E]" in printed and "of 200 rows" in printed


def test_a_letter_and_its_accent_are_one_however_they_are_stored():
    assert escaped("Zoe\u0308") == "Zoë"
    assert escaped("Nguyễn") == r"Nguy\~{\^{e}}n"


@pytest.mark.parametrize("name", ["report", "numbers"])
def test_a_tex_file_that_the_user_has_edited_is_kept(tmp_path, name):
    result, path = Result("test", "Test", "Why?"), tmp_path / f"{name}.tex"
    result.save(tmp_path)
    result.save(tmp_path)
    assert not list(tmp_path.glob("*-new.tex"))
    path.write_text(mine := path.read_text() + "My own words.")
    with pytest.warns(FacerecWarning, match=f"{name}-new.tex"):
        result.save(tmp_path)
    assert path.read_text() == mine and (tmp_path / f"{name}-new.tex").exists()

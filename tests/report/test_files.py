import csv
import json
import os
from dataclasses import replace

import numpy as np
import pytest
from matplotlib.figure import Figure

from facerec import FacerecError, figures, sheet
from facerec.figures.canvas import blank
from facerec.report.records import as_csv
from facerec.report.result import Result

AWKWARD = ["<b>x</b>", "=1+1", "$a_$", "Zoë, 李"]

pytestmark = pytest.mark.filterwarnings("ignore:pdflatex cannot print", "ignore:no installed font")


@pytest.fixture
def result():
    made = Result("test", "<script>title</script>", "Why?", numbers={"gap": np.float64("nan")})
    made.add_table("names", "Names.", {"name": AWKWARD, "value": np.array([-1.5, 2, 3, np.nan])})
    made.add_figure(
        "grid", figures.confusion_matrix(np.eye(4, dtype=int), AWKWARD, ax=blank()), "c", "a"
    )
    return made


def test_users_text_stays_text(result, tmp_path):
    page = result.save(tmp_path).read_text("utf-8")
    assert "&lt;b&gt;x&lt;/b&gt;" in page and "<b>x" not in page and "<script>title" not in page
    with (tmp_path / "tables" / "test-names.csv").open(encoding="utf-8", newline="") as table:
        assert list(csv.reader(table))[1:] == [
            ["<b>x</b>", "-1.5"],
            ["'=1+1", "2.0"],
            ["$a_$", "3.0"],
            ["Zoë, 李", ""],
        ]
    record = json.loads((tmp_path / "results.json").read_text("utf-8"))
    assert record["results"]["test"]["numbers"] == {"gap": None}


def test_a_report_that_cannot_be_finished_replaces_nothing(result, tmp_path):
    (tmp_path / "results.json").write_text('{"facerec": "old"}')
    (tmp_path / "tables").touch()
    with pytest.raises(FacerecError, match="tables: is a file"):
        result.save(tmp_path)
    assert {path.name for path in tmp_path.rglob("*") if path.is_file()} == {
        "results.json",
        "tables",
    }
    assert (tmp_path / "results.json").read_text() == '{"facerec": "old"}'


@pytest.mark.parametrize("name", ["index.html", "results.json"])
def test_a_report_replaces_a_report_and_no_file_of_the_user(result, tmp_path, name):
    result.save(tmp_path)
    (tmp_path / "figures" / "mine.png").write_text("mine")
    result.save(tmp_path)
    (tmp_path / name).write_text("mine")
    with pytest.raises(FacerecError, match="not from a facerec report"):
        result.save(tmp_path)
    assert (tmp_path / name).read_text() == (tmp_path / "figures/mine.png").read_text() == "mine"


@pytest.mark.filterwarnings("ignore::facerec.FacerecWarning")
def test_nothing_is_lost_from_a_report_that_has_no_hashes(result, tmp_path):
    """As version 0.2 left it. Of two changed files, only one gives that away by its date."""
    result.blocks[0] = replace(result.blocks[0], shown=2)  # so that the page links to the file
    result.save(tmp_path)
    (tmp_path / ".facerec-outputs").write_text('\n"figures/test-grid.png"')
    os.utime(tmp_path / ".sections/test.json", (2**31 - 1, 2**31 - 1))  # it was written last
    for name, date in (("tables/test-names.csv", 2**31), ("figures/test-grid.svg", 0)):
        (tmp_path / name).write_text("mine")
        os.utime(tmp_path / name, (date, date))
    result.add_text("Second thoughts.")
    assert result.save(tmp_path) == tmp_path / "index.html"
    page = (tmp_path / "index.html").read_text("utf-8")
    assert "Second thoughts." in page and "tables/test-names-new.csv" in page
    for name in ("tables/test-names.csv", "earlier-files/figures/test-grid.svg"):
        assert (tmp_path / name).read_text() == "mine"


def test_only_a_formula_gets_an_apostrophe():
    cells = as_csv({"=a": ["-1", "+2.5", "-1+1", "+A1", "@x", "a=b"]}).decode().split()
    assert cells == ["'=a", "-1", "+2.5", "'-1+1", "'+A1", "'@x", "a=b"]


def test_the_same_seed_gives_the_same_bytes(tmp_path):
    def files(folder):
        sheet.run("not-clustering", seed=5).save(folder)
        return {path.name: path.read_bytes() for path in folder.rglob("*") if path.is_file()}

    assert files(tmp_path / "first") == files(tmp_path / "second")


def test_tables_and_figures_are_handed_out(result):
    assert result.tables["names"]["name"].tolist() == AWKWARD
    assert isinstance(result.figures["grid"], Figure)
    assert result.figures["grid"]._repr_png_().startswith(b"\x89PNG")

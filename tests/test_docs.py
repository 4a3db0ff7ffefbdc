"""The notebook and the manual's examples run, and its links lead somewhere."""

import doctest
import re
import runpy
import shlex
from pathlib import Path

import nbformat
import pytest
from matplotlib import pyplot
from nbclient import NotebookClient
from typer.main import get_command

from facerec.cli.program import application
from facerec.sheet import EXERCISES

DOCS = Path(__file__).resolve().parents[1] / "docs"
PAGES = [DOCS.parent / "README.md", *sorted(DOCS.glob("*.md"))]


def examples(page, language=r"\w*"):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.S | re.M)


def commands(page):
    lines = "".join(examples(page)).replace("python run.py", "facerec sheet").splitlines()
    return [shlex.split(line, comments=True)[1:] for line in lines if line.startswith("facerec ")]


def test_the_notebook_runs_and_shows_its_results(tmp_path):
    notebook = nbformat.read(DOCS / "eigenfaces.ipynb", as_version=4)
    NotebookClient(notebook, timeout=300, resources={"metadata": {"path": tmp_path}}).execute()
    outputs = [output for cell in notebook.cells for output in cell.get("outputs", [])]
    shown = [output.get("data", {}) for output in outputs]
    assert "88.5%" in "".join(output.get("text", "") for output in outputs)
    assert sum("image/png" in data for data in shown) >= 5
    assert any('<section id="eigenfaces">' in data.get("text/html", "") for data in shown)
    assert any('class="dataframe"' in data.get("text/html", "") for data in shown)


def test_the_python_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    for example in examples(DOCS / "python.md", "python"):
        exec(example, names)
    assert names["accuracy"][49] == pytest.approx(0.885)
    assert names["reading"].lines == ["7210"]
    assert names["search"].best_params_ == {"n_components": 20}
    exec(*examples(DOCS / "tables.md", "python"), names)
    assert names["completed"][-1] == pytest.approx([7, 14], abs=0.01)
    exec(*examples(DOCS / "methods.md", "python"), names)
    assert names["pca"].explained_variance_ratio_ == pytest.approx([0.9])
    exec(*examples(DOCS / "model-format.md", "python"), names)
    assert names["components"].shape == (50, 10304)
    (example,) = examples(DOCS / "denoising.md", "python")
    exec(example, names)
    assert names["denoiser"].estimate_sigma(names["noisy"]) == pytest.approx([25] * 5, rel=0.1)


def test_the_examples_of_the_reference_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    text = runpy.run_path(DOCS / "build_api.py")["page"]()
    assert text == (DOCS / "api.md").read_text("utf-8"), "run python docs/build_api.py"
    runner, parser = doctest.DocTestRunner(), doctest.DocTestParser()
    for example in re.findall(r"^```pycon\n(.*?)^```", text, re.S | re.M):
        runner.run(parser.get_doctest(example, {}, "api.md", None, 0))
        pyplot.close("all")
    assert runner.failures == 0 and runner.tries > 50


def test_the_tour_of_the_commands_runs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert [cli(*words).status for words in commands(DOCS / "commands.md")] == [0] * 7


def test_the_worked_assignment_runs(cli, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    steps = [words for words in commands(DOCS / "assignment.md") if "svd.model" not in words]
    assert {cli(*words).status for words in steps} == {0}
    assert Path("fisherfaces/figures/info-discriminants.pdf").is_file()
    exec(*examples(DOCS / "assignment.md", "python"), names := {})
    assert len(names["result"].numbers["curves"]) == 2


def test_the_commands_on_the_readers_own_files_parse(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    known = get_command(application()).commands
    shown = [words for page in PAGES for words in commands(page)]
    for name, *arguments in shown:
        known[name].make_context(name, arguments)
    assert len({words[0] for words in shown}) >= len(known) - 1


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_a_file_and_a_heading(page):
    for name, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text("utf-8")):
        target = page.parent / name if name else page
        assert target.exists()
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text("utf-8").lower(), re.M)
            assert anchor in [re.sub(r"[^\w -]", "", text).replace(" ", "-") for text in headings]


def test_the_manual_lists_the_exercises_in_order():
    page = (DOCS / "exercises.md").read_text("utf-8")
    assert re.findall(r"^\| `([a-z][a-z0-9-]+)` \|", page, re.M) == list(EXERCISES)

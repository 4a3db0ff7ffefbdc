"""Running one exercise into a folder that holds others."""

import json
from pathlib import Path

import pytest
import sklearn

from facerec import parallel, sheet
from facerec.errors import warn
from facerec.figures.canvas import blank
from facerec.report.result import Result
from facerec.sheet.exercises import curse, scaling


@pytest.fixture
def run(cli, tmp_path, monkeypatch):
    """The sheet, with two exercises replaced by tiny ones whose figure is named after the seed."""

    def tiny(name):
        def exercise(context):
            seed = context.settings.seed
            result = Result(name, name.title(), f"Is {name} at {seed}?", numbers={"seed": seed})
            result.add_figure(f"seed{seed}", blank, "Nothing.", "An empty frame.")
            result.add_check(
                "The seed is small.", f"It is {seed}.", seed < 5, "It must be under 5."
            )
            if seed == 9:
                warn("nine is <odd>")
            return result

        return exercise

    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(parallel, "MOST_PROCESSES", 1)  # another would do the real exercise
    monkeypatch.setattr(curse, "run", tiny("curse"))
    monkeypatch.setattr(scaling, "run", tiny("scaling"))
    return lambda *words: cli("sheet", *words, "--width", "8.5cm")


def read(name):
    return Path("reports", name).read_text("utf-8")


def figures():
    return sorted(path.stem for path in Path("reports/figures").glob("*.svg"))


def test_an_exercise_updates_its_own_section(run):
    run("curse", "scaling", "--seed", 1)
    Path("reports/figures/curse-mine.svg").write_text("mine")
    assert list(run("curse", "--seed", 2, "--json").json["results"]) == ["curse"]
    results = json.loads(read("results.json"))["results"]
    assert [(name, r["settings"]["seed"]) for name, r in results.items()] == [
        ("curse", 2),
        ("scaling", 1),
    ]
    for name in ("index.html", "report.tex"):
        assert read(name).index("Is curse at 2?") < read(name).index("Is scaling at 1?")
    assert r"{\CurseSeed}{2}" in read("numbers.tex") and r"{\ScalingSeed}{1}" in read("numbers.tex")
    assert figures() == ["curse-mine", "curse-seed2", "scaling-seed1"]

    run("curse", "--fresh")
    assert figures() == ["curse-mine", "curse-seed0"]
    run("curse")
    assert "scaling" not in read("index.html").split("<body")[1] + read("report.tex")


def test_a_section_whose_files_are_gone_or_damaged_is_dropped(run):
    run("curse", "scaling")
    Path("reports/figures/scaling-seed0.pdf").unlink()
    Path("reports/.sections/curse.json").write_text("{")
    said = run("curse").err
    assert "cannot be read" in said and "files of scaling are missing" in said
    assert list(json.loads(read("results.json"))["results"]) == ["curse"]


def test_failed_checks_and_warnings_are_on_the_console_and_the_page(run):
    done = run("curse", "--seed", 9)
    assert done.status == 0 and "warning: nine is <odd>" in done.err
    assert "check failed: curse: The seed is small. It is 9. It must be under 5." in done.err
    assert "check failed" not in run("scaling").err
    assert "nine is &lt;odd&gt;" in read("index.html") and "under 5" in read("index.html")
    run("curse")
    assert "nine is" not in read("index.html")


def test_scikit_learn_may_be_set_to_give_dataframes():
    with sklearn.config_context(transform_output="pandas"):
        numbers = sheet.run("scaling").numbers
    assert numbers == sheet.run("scaling").numbers

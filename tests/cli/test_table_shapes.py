"""Tables that are turned, have several rows of names or none, or keep only some components."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

import facerec
from facerec.data.tables import read_table
from facerec.workflows.tables.pca import analyse

X = (np.random.default_rng(0).normal(size=(12, 5)) * [5, 4, 3, 2, 1]).round(3)
VARIANCES = np.linalg.eigvalsh(np.cov(X.T))[::-1]
ROWS = [f"s{at}" for at in range(12)]


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def saved(rows, name="table.csv"):
    Path(name).write_text("".join(",".join(map(str, row)) + "\n" for row in rows))
    return name


def named(*headers):
    return saved([*headers, *([name, *row] for name, row in zip(ROWS, X, strict=True))])


def test_samples_in_columns(cli):
    genes = pd.DataFrame(X.T, [f"g{at}" for at in range(5)], ROWS).assign(length=[9, 70, 8, 20, 3])
    genes.to_csv("genes.tsv", sep="\t")
    turned = ["genes.tsv", "--transpose", "--exclude", "length", "--json"]
    found = cli("pca", *turned, "-o", "fit").json
    assert (found["rows"], found["columns"]) == (ROWS, genes.index.tolist())
    assert_allclose(found["eigenvalues"], VARIANCES)
    assert_allclose(np.var(cli("embed", *turned).json["coordinates"], 0, ddof=1), VARIANCES[:2])
    genes[::-1].to_csv("genes.tsv", sep="\t")
    placed = cli("project", "fit", "genes.tsv", "--transpose", "--columns", "s3,s4", "--json").json
    assert_allclose(placed["scores"], found["scores"][3:5])


def test_further_header_rows_of_text_are_skipped(cli):
    questions = ["Who are you?", *(f"How do you like the {what}?" for what in "vwxyz")]
    outcome = cli("pca", named(["who", *"abcde"], questions, ["QID", *"ABCDE"]), "--json")
    assert outcome.json["columns"] == [*"abcde"] and "part of the header: row 2" in outcome.err
    assert_allclose(outcome.json["eigenvalues"], VARIANCES)


@pytest.mark.parametrize("names", [[*"abcde"], [1, 2, 3, 4, 5]])
def test_a_header_row_of_numbers_is_asked_about(cli, names):
    file = named(["channel", *names], ["nm", 400, 410, 420, 430, 440])
    outcome = cli("pca", file)
    assert outcome.status == 1 and "--header-rows" in outcome.err
    assert_allclose(cli("pca", file, "--header-rows", 2, "--json").json["eigenvalues"], VARIANCES)


def test_project_does_not_guess_among_nameless_columns(cli):
    scores = cli("pca", saved(X[:, 1:]), "-o", "fit", "--json").json["scores"]
    outcome = cli("project", "fit", saved(X))
    assert outcome.status == 1 and "5 numeric columns where the fit has 4" in outcome.err
    assert_allclose(
        cli("project", "fit", saved(X), "--exclude", "V1", "--json").json["scores"], scores
    )


def test_a_nameless_table_of_the_same_width_loses_the_same_columns(cli):
    scores = cli("pca", saved(X), "--exclude", "V2", "-o", "fit", "--json").json["scores"]
    assert_allclose(cli("project", "fit", saved(X), "--json").json["scores"], scores)


@pytest.mark.parametrize("wanted", [2, round(VARIANCES[:2].sum() / VARIANCES.sum() - 0.01, 2)])
def test_only_the_kept_components_are_listed_and_saved(cli, wanted):
    whole = cli("pca", saved(X), "--json").json
    kept = cli("pca", saved(X), "-l", wanted, "-o", "fit", "--json").json
    assert_allclose(kept["explained_variance_ratio"], VARIANCES[:2] / VARIANCES.sum())
    for key in ("components", "contributions", "cos2", "row_contributions", "row_cos2"):
        assert_allclose(kept[key], whole[key][:2])
    assert kept["components_to_keep"] == whole["components_to_keep"]
    assert_allclose(facerec.load_model("fit").components_, whole["components"][:2])
    assert_allclose(cli("project", "fit", saved(X), "--json").json["scores"], kept["scores"])
    assert "PC3" not in cli("pca", saved(X), "-l", wanted).out
    assert "has 5 components" in cli("pca", saved(X), "-l", 6).err


def test_the_report_has_eigenvalues_centres_and_supplementary_variables():
    rows = [[*"abcde", "kind"], *([*row, "pq"[at % 2]] for at, row in enumerate(X))]
    result = analyse(read_table(Path(saved(rows)), exclude=["e"]), colour_by="kind", draw=True)
    eigenvalues = np.linalg.eigvalsh(np.cov(X[:, :4].T))[::-1]
    assert_allclose(result.tables["importance"]["eigenvalue"], eigenvalues)
    scores, drawn = result.numbers["scores"][:, :2], result.figures["map"].axes[0].lines
    centres = [scores[start::2].mean(axis=0) for start in (0, 1)]
    assert_allclose([line.get_xydata()[0] for line in drawn], centres)
    texts = result.figures["correlation-circle"].axes[0].texts
    dashed = [t.xy for t in texts if not t.get_text() and t.arrow_patch.get_linestyle() != "solid"]
    assert_allclose(dashed, [np.corrcoef(X[:, 4], scores.T)[0, 1:]])

"""One quick run of the whole sheet in each language, and what it writes."""

import csv
import json
import re
import shutil
import subprocess
import sys
from functools import cache
from pathlib import Path

import joblib
import numpy as np
import pytest
from babel.messages.pofile import read_po
from matplotlib.text import Text
from PIL import Image
from sklearn.datasets import make_swiss_roll
from sklearn.decomposition import PCA, KernelPCA
from sklearn.manifold import trustworthiness
from threadpoolctl import threadpool_limits

import facerec
from facerec import parallel
from facerec.report.findings import Plot, ResultTable
from facerec.report.records import plain
from facerec.report.text import excerpt
from facerec.sheet import EXERCISES, runner
from facerec.sheet.exercises import feature_selection, pca_is_linear
from facerec.sheet.runner import Sheet, finished, save
from facerec.translation import CATALOGUES, in_language

RUN = Path(__file__).resolve().parents[2] / "run.py"
DECIMAL_POINT = re.compile(r"\d\.\d{1,2}\b|\b0\.\d")  # and no thousands separator


@pytest.fixture(scope="module")
def quick_sheet():
    """The results of the whole sheet in a language. The slowest steps serve both languages."""
    answers = {}

    def once(function):
        def remembered(*arguments, **options):
            if (key := joblib.hash((function.__name__, arguments, options))) not in answers:
                answers[key] = function(*arguments, **options)
            return answers[key]

        return remembered

    @cache
    def results(lang):
        settings = {"quick": True, "seed": 1, "width": "8.5cm", "font_size": 8, "lang": lang}
        sheet = Sheet([], settings)
        with pytest.MonkeyPatch.context() as patch:
            patch.setattr(pca_is_linear, "embed", once(pca_is_linear.embed))
            patch.setattr(feature_selection, "greedy_order", once(feature_selection.greedy_order))
            return {name: sheet.result(name) for name in sheet.exercises}

    return results


@pytest.fixture(scope="module")
def results(quick_sheet):
    return quick_sheet("en")


@pytest.fixture(scope="module")
def written(results, tmp_path_factory):
    folder = tmp_path_factory.mktemp("sheet")
    save(list(map(finished, results.values())), folder / "reports", folder / "models")
    return folder


@pytest.fixture(scope="module")
def record(written):
    return json.loads((written / "reports" / "results.json").read_text("utf-8"))


@pytest.mark.parametrize("name", EXERCISES)
def test_each_exercise_checks_its_claims_and_draws(written, record, name):
    result = record["results"][name]
    assert result["checks"] and result["reading"] and result["headline"] and result["numbers"]
    assert [check for check in result["checks"] if not check["holds"]] == []
    assert all(check["threshold"] for check in result["checks"])
    assert result["warnings"] == []
    pictures = list((written / "reports" / "figures").glob(f"{name}-*.png"))
    assert pictures
    for picture in pictures:
        assert np.std(Image.open(picture).convert("L")) > 5
        assert picture.with_suffix(".pdf").read_bytes().startswith(b"%PDF")


@pytest.mark.parametrize("name", EXERCISES)
def test_each_figure_fits_a_column_and_a_page(results, layout_faults, name):
    for plot in (block for block in results[name].blocks if isinstance(block, Plot)):
        assert layout_faults(plot.figure, 8.5) == [], plot.name
        assert layout_faults(plot.drawn(width="16cm", font_size=9), 16) == [], plot.name


def words_of(*texts):
    return set(re.findall(r"[^\W\d_]{3,}", re.sub(r"\{[^}]*\}", "", " ".join(texts))))


@pytest.fixture(scope="module")
def english_words():
    """The words of the English messages that no German one has."""
    with (CATALOGUES / "de.po").open("rb") as file:
        messages = [message for message in read_po(file) if message.id and not message.pluralizable]
    return words_of(*(m.id for m in messages)) - words_of(*(m.string for m in messages))


@pytest.mark.parametrize("name", EXERCISES)
def test_each_exercise_is_german_and_fits_a_column(quick_sheet, layout_faults, english_words, name):
    result = quick_sheet("de")[name]
    texts = [result.title, result.question, result.headline, *result.reading]
    texts += [f"{check.claim} {check.measured} {check.threshold}" for check in result.checks]
    for block in result.blocks:
        if isinstance(block, Plot):
            assert layout_faults(block.figure, 8.5) == [], block.name
            texts += [text.get_text() for text in block.figure.findobj(Text)]
        elif isinstance(block, ResultTable) and block.shown:
            with in_language("de"):
                header, rows, _ = excerpt(block, 12)
            texts += [*header, *(cell for row in rows for cell, _ in row)]
        texts += [getattr(block, part, "") for part in ("text", "caption", "alt", "spoken")]
    assert words_of(*texts) & english_words == set()
    assert list(filter(DECIMAL_POINT.search, texts)) == []
    assert plain(result.numbers) == plain(quick_sheet("en")[name].numbers)


@pytest.mark.skipif(not shutil.which("pdflatex"), reason="pdflatex is not installed")
def test_the_whole_sheet_compiles_and_fits_its_pages(written):
    command = ["pdflatex", "-interaction=nonstopmode", "-halt-on-error", "report.tex"]
    done = subprocess.run(command, cwd=written / "reports", capture_output=True, errors="replace")
    assert done.returncode == 0, done.stdout[-1500:]
    assert "Overfull" not in done.stdout and "Float too large" not in done.stdout


def test_no_seconds_are_handed_in(written):
    handed_in = [written / "reports" / "index.html", *(written / "reports").rglob("*.tex")]
    assert not any(
        "Seconds to fit" in file.read_text("utf-8") or "seconds" in file.name for file in handed_in
    )


def test_run_py_writes_into_the_current_folder(tmp_path):
    subprocess.run([sys.executable, RUN, "cloud-3d", "--width", "240pt"], cwd=tmp_path, check=True)
    assert (tmp_path / "reports" / "figures" / "cloud-3d-cloud.svg").exists()


@pytest.mark.parametrize(
    ("flags", "formats"),
    [("--quick", {".png"}), ("--quick --width 16cm", {".png", ".pdf", ".svg"})],
)
def test_a_quick_run_saves_figures_for_print_only_at_a_given_width(cli, tmp_path, flags, formats):
    assert cli("sheet", "scaling", "--reports", tmp_path, *flags.split()).status == 0
    assert {file.suffix for file in (tmp_path / "figures").glob("scaling-*")} == formats
    included = re.findall(r"includegraphics\{(.*?)\}", (tmp_path / "report.tex").read_text("utf-8"))
    assert included and all((tmp_path / file).is_file() for file in included)


def test_the_page_is_small_enough_for_an_email(written):
    assert (written / "reports" / "index.html").stat().st_size < 8_000_000


def test_the_record_holds_settings_seed_and_versions(record):
    assert list(record["results"]) == list(EXERCISES)
    assert (record["seed"], record["settings"]["quick"]) == (1, True)
    assert record["versions"]["numpy"] == np.__version__


def test_a_quick_run_states_its_sample(written):
    page = (written / "reports" / "index.html").read_text("utf-8")
    assert "5,000 training and 1,000 test" in page
    assert "random sample of the 60,000 training" in page


def test_orl_gives_the_published_accuracies(written, record):
    expected = {"7": 0.785, "50": 0.885, "150": 0.895}
    assert record["results"]["eigenfaces"]["numbers"]["standard_split"]["accuracy"] == expected
    with (written / "reports" / "tables" / "eigenfaces-accuracy.csv").open() as table:
        curve = {row["components"]: float(row["accuracy"]) for row in csv.DictReader(table)}
    assert len(curve) == 199
    assert {count: curve[count] for count in expected} == expected


def test_the_flat_and_the_kernel_map_of_the_roll_are_those_of_scikit_learn(record):
    X = make_swiss_roll(750, random_state=1)[0][:600]
    kernel = KernelPCA(2, kernel="rbf", gamma=1 / X.var(axis=0).sum())
    rows = record["results"]["pca-is-linear"]["numbers"]["swiss roll"]
    for title, peer in {"PCA": PCA(2), "kernel PCA": kernel}.items():
        expected = trustworthiness(X, peer.fit_transform(X), n_neighbors=10)
        assert rows[title]["trustworthiness"] == pytest.approx(expected)


def test_the_saved_models_work(written, orl, mnist):
    assert facerec.load_model(written / "models" / "eigenfaces.model").score(orl[1]) > 0.85
    assert facerec.load_model(written / "models" / "eigendigits.model").score(mnist[1]) > 0.9


@pytest.mark.parametrize(
    "name",
    [
        "curse",
        "not-clustering",
        "eigenfaces",
        "noisy-mnist",
    ],
)
def test_an_exercise_alone_repeats_its_numbers(cli, tmp_path, record, name):
    places = ("--reports", tmp_path, "--models", tmp_path, "--width", "8.5cm", "--font-size", 8)
    again = cli("sheet", name, "--quick", "--seed", 1, "--json", *places).json
    assert again["results"] == {name: record["results"][name]}


def test_other_processes_make_the_same_files():
    sheet = Sheet(["cloud-3d", "not-clustering"], {"width": "8.5cm", "lang": "de"})
    parallel.cores()  # which loads BLAS
    with threadpool_limits(2, "blas"):
        done = {each.report.name: each for each in sheet.finish_each()}
    assert done["not-clustering"] == finished(sheet.result("not-clustering"))


@pytest.mark.parametrize("kind", ["faces", "digits"])
def test_a_students_own_images_are_read_by_one_process(monkeypatch, kind):
    sent = []
    monkeypatch.setattr(runner, "in_processes", lambda work, names: sent.extend(names) or ())
    Sheet([], {kind: "orl:train"}).finish_each()
    assert "curse" in sent and ("eigenfaces" in sent) == (kind == "digits")
    assert ("eigendigits" in sent) == (kind == "faces")


def test_another_seed_gives_other_numbers(record):
    other = facerec.sheet.run("curse", seed=2).numbers["within"].tolist()
    assert other != record["results"]["curse"]["numbers"]["within"]

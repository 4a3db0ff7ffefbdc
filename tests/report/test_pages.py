"""What the commands' reports tell a user with four people, long names and uneven counts."""

import csv
import json
import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from matplotlib.text import Text
from PIL import Image
from sklearn.metrics import pairwise_distances

import facerec
from facerec import figures
from facerec.recognition.evaluation import Evaluation
from facerec.report.findings import ImageRows, Plot
from facerec.report.result import Result
from facerec.report.sections import add_confusions
from facerec.workflows import predict_report

PEOPLE = {
    "Gerhard Schröder": 10,
    "María del Carmen Fernández": 7,
    "Jean-Pierre_Raffarin": 4,
    "Al": 3,
}


@pytest.fixture
def saved(monkeypatch, tmp_path):
    """The results that the commands would save, without the time that saving takes."""
    results = []
    monkeypatch.chdir(tmp_path)
    monkeypatch.setattr(Result, "save", lambda result, folder: results.append(result))
    return results


@pytest.fixture
def people(cli, saved):
    faces = facerec.load_dataset("orl", size="23x28")
    for at, (name, count) in enumerate(PEOPLE.items()):
        Path("people", name).mkdir(parents=True)
        for number, image in enumerate(faces.images[10 * at :][:count]):
            Image.fromarray(image).save(f"people/{name}/IMG_2024_{at}{number}.png")
    assert cli("train", "people", "-l", 10, "-o", "m").status == 0
    # Two photos now lie in the wrong folders, and no longer equal their training images.
    for source, noise in (
        ("Gerhard Schröder/IMG_2024_00.png", 20),
        ("Jean-Pierre_Raffarin/IMG_2024_20.png", 2),
    ):
        pixels = np.asarray(Image.open(f"people/{source}")) + np.uint8(noise)
        Image.fromarray(pixels).save(f"people/Al/moved-{noise}.png")


@pytest.fixture
def faults(layout_faults):
    def of(result):
        plots = [block for block in result.blocks if isinstance(block, Plot)]
        assert plots
        return [
            (plot.name, width, fault)
            for plot in plots
            for width in (8.5, 16)
            for fault in layout_faults(plot.drawn(width=f"{width}cm", font_size=8), width)
        ]

    return of


def image_rows(result):
    return next(block.rows for block in result.blocks if isinstance(block, ImageRows))


def texts(figure):
    figure.draw_without_rendering()
    return {" ".join(t.get_text().split()) for t in figure.findobj(Text) if t.get_visible()}


def test_evaluate_shows_each_mistake_surest_first(cli, people, saved, faults):
    assert cli("evaluate", "m", "people", "--report", "r").status == 0
    (result,) = saved
    first, second = image_rows(result)
    assert first.captions == ("Al\nmoved-2.png", "taken for Jean-Pierre_Raffarin", "nearest Al")
    assert second.captions[1] == "taken for Gerhard Schröder"
    assert np.array_equal(first.images[0], Image.open("people/Al/moved-2.png"))
    model = facerec.load_model("m")
    own = model.training_images(np.flatnonzero(model.labels_ == "Al"))
    distances = pairwise_distances(model.transform(first.images[:1]), model.transform(own))
    assert np.array_equal(first.images[2], own[distances.argmin()])
    assert any("copies of training images" in warning for warning in result.warnings)
    assert faults(result) == []


def test_a_mistake_with_no_ink_is_listed_though_it_has_no_picture(cli, saved, mnist):
    facerec.Recognizer(n_components=10).fit(mnist[1].subset(np.arange(200))).save("digits")
    Path("blank/7").mkdir(parents=True)
    Image.new("L", (60, 60), 255).save("blank/7/empty.png")
    assert cli("evaluate", "digits", "blank", "--report", "r").status == 0
    assert saved[0].tables["mistakes"]["answer"].tolist() == ["(no-ink)"]
    assert "0 are pictured" in saved[0]._repr_html_()


def test_predict_marks_the_answers_whose_label_is_known(cli, people, saved, faults):
    Path("people/Al/IMG_2024_30.png").rename("loose.png")
    assert (
        cli("predict", "m", "people/Al", "loose.png", "--always-name", "--report", "r").status == 0
    )
    (result,) = saved
    assert [row.right for row in image_rows(result)] == [False, False, True, True, None]
    assert result.tables["answers"]["right"].tolist() == ["no", "no", "yes", "yes", ""]
    page = result._repr_html_()
    assert "Settings: model m" in page and "not a probability" in page
    assert faults(result) == []


def test_predict_shows_every_mistake_and_explains_what_got_no_name(cli, people, saved, monkeypatch):
    monkeypatch.setattr(predict_report, "MOST_PICTURED", 1)
    for name in ("Zo\u00eb", "Zoe\u0308"):  # as it is typed, and as macOS writes it
        shutil.copytree("people/Al", f"{len(name)}/{name}")
    cli("enroll", "m", "3")
    for at in range(3):
        Image.new("L", (92, 112), 80 * at).save(f"4/Zoe\u0308/blank{at}.png")
    Path("broken.png").write_bytes(Path("4/Zoe\u0308/blank0.png").read_bytes()[:60])
    cli("predict", "m", "4", "broken.png", "--report", "r")
    (result,) = saved
    rows, wrong = image_rows(result), result.numbers["with_known_label"] - result.numbers["right"]
    assert wrong >= 3 and [row.right for row in rows] == [False] * wrong
    page = result._repr_html_()
    assert "(unknown) means" in page and "could not be read: broken.png" in page


@pytest.mark.parametrize(
    "command",
    [
        "reconstruct m people/Al",
        "info m",
        "info people",
        "sweep people",
        "embed people",
        "compare people --folds 2",
    ],
)
def test_the_other_commands_figures_fit(cli, people, saved, faults, command):
    assert cli(*command.split(), "--report", "r").status == 0
    assert faults(saved[0]) == []


@pytest.mark.parametrize("name", ["eigenfaces", "beyond-eigenfaces"])
def test_the_sheet_fits_four_people(people, faults, name):
    result = facerec.sheet.run(name, faces="people", quick=True)
    assert faults(result) == []


def test_a_confusion_matrix_of_many_labels_names_the_most_confused():
    truth = np.array([f"person {at}" for at in [*range(300), 250]])
    result = Result("test", "Test", "Why?")
    add_confusions(result, Evaluation(truth, np.where(truth == "person 250", "person 299", truth)))
    assert {"person 250", "person 299"} < texts(result.figures["confusion"])
    assert result.tables["confusions"].to_numpy().tolist() == [["person 250", "person 299", 2]]


def test_a_cut_down_confusion_matrix_is_shaded_by_whole_rows():
    truth = np.array([f"p{at}" for at in [*range(300), *[0] * 199]])
    answers = np.array([f"p{at}" for at in [*range(300), *range(1, 200)]])
    result = Result("test", "Test", "Why?")
    add_confusions(result, Evaluation(truth, answers))
    shades = result.figures["confusion"].axes[0].images[0].get_array()
    assert len(shades) < 200 and shades[0, 0] == pytest.approx((1 / 200) ** 0.5)


@pytest.fixture
def table(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    values = np.random.default_rng(0).standard_normal((15, 14)) * np.geomspace(9, 1, 14)
    with Path("t.csv").open("w", newline="") as file:
        header = ["name", "team", *(f"event {at}" for at in range(14))]
        rows = ([f"<Runner {at}>", ["red", "blue"][at % 2], *row] for at, row in enumerate(values))
        csv.writer(file).writerows([header, *rows])


def test_a_tables_maps_name_the_rows_on_the_chosen_axes(cli, table, saved, faults):
    assert cli("pca", "t.csv", "--color-by", "team", "--axes", "1,3", "--report", "r").status == 0
    (result,) = saved
    with figures.styled(width="16cm"):
        drawn = result.figures
    for name in ("biplot", "map", "3d"):
        written = texts(drawn[name])
        assert {"red", "blue"} < written and sum("Runner" in text for text in written) >= 8
    ax = drawn["biplot"].axes[0]
    points = np.vstack([dots.get_offsets() for dots in ax.collections])
    assert ax.get_ylabel().startswith("PC3")
    assert sorted(points[:, 1]) == sorted(result.numbers["scores"][:, 2])
    assert faults(result) == []


def test_a_page_has_names_on_hover_and_links_to_whole_tables(cli, table):
    assert cli("pca", "t.csv", "--report", "r", "--width", "8.5cm", "--font", "serif").status == 0
    page = Path("r/index.html").read_text("utf-8")
    assert page.count("<title>&lt;Runner 7&gt;</title>") == 3
    links = re.findall(r'href="(tables/[^"]+)"', page)
    assert "tables/pca-loadings.csv" in links and all(Path("r", link).exists() for link in links)
    assert 'width="240.94' in Path("r/figures/pca-map.svg").read_text("utf-8")
    assert json.loads(Path("r/results.json").read_bytes())["settings"]["font"] == "serif"


@pytest.mark.parametrize(
    ("command", "credited"),
    [
        ("pca t.csv --report r", []),
        ("info orl:test --size 8x8 --report r", ["Cambridge"]),
        ("sheet not-clustering --quick --reports r", []),
        ("sheet threes --quick --reports r", ["LeCun"]),
    ],
)
def test_the_footer_credits_only_the_data_that_is_used(cli, table, command, credited):
    assert cli(*command.split()).status == 0
    for file in ("r/index.html", "r/report.tex"):
        assert re.findall("Cambridge|LeCun", Path(file).read_text("utf-8")) == credited


@pytest.mark.parametrize(
    ("flags", "status"),
    [
        ("--axes 1,1", 2),
        ("--axes 0,2", 2),
        ("--axes 1,15", 1),
        ("--width 8", 2),
        ("--font None", 2),
    ],
)
def test_bad_flags_write_nothing(cli, table, flags, status):
    assert cli("pca", "t.csv", "--report", "r", *flags.split()).status == status
    assert not Path("r").exists()

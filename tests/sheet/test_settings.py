"""A student's own data and flags."""

import numpy as np
import pytest
from PIL import Image

from facerec import FacerecError, sheet


def folder_of(folder, images, labels):
    for at, (image, label) in enumerate(zip(images, labels, strict=True)):
        (folder / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(folder / label / f"{at}.png")
    return folder


@pytest.fixture
def few_faces(tmp_path, orl):
    return folder_of(tmp_path / "faces", orl[0].images[:16], orl[0].labels[:16])


@pytest.fixture
def few_digits(tmp_path, mnist):
    some = mnist[1].subset(np.flatnonzero(np.isin(mnist[1].labels, ["0", "1"]))[:24])
    return folder_of(tmp_path / "few", some.images, some.labels)


def test_the_sheets_own_counts_stop_at_the_rank(few_faces):
    numbers = sheet.run("eigenfaces", faces=few_faces, crop=(10, 20, 80, 100), size="14x16").numbers
    assert numbers["design_matrix"] == {"rows": 13, "columns": 14 * 16, "rank": 12}
    assert list(numbers["standard_split"]["accuracy"]) == [7, 12]
    assert numbers["classroom"]["size"] == [14, 16]


def test_the_students_count_above_the_rank_is_refused_and_nothing_is_lost(cli, few_faces, tmp_path):
    old = tmp_path / "reports" / "index.html"
    old.parent.mkdir()
    old.write_text('<body class="facerec">The old report')
    places = ("--reports", old.parent, "--models", tmp_path / "models")
    done = cli("sheet", "eigenfaces", "--faces", few_faces, "-l", 40, *places)
    assert done.status == 1
    assert done.err.count("\n") == 1 and "40 components" in done.err and "rank" in done.err
    assert old.read_text() == '<body class="facerec">The old report'
    assert not (tmp_path / "models").exists()


def test_missing_data_is_met_before_any_exercise_runs(cli, tmp_path):
    done = cli("sheet", "--faces", tmp_path / "nowhere", "--reports", tmp_path / "reports")
    assert (done.status, done.err.count("\n")) == (1, 1)
    assert "nowhere: no such file or folder" in done.err


def test_a_check_fails_where_the_labels_are_random(tmp_path, orl):
    labels = np.random.default_rng(0).permutation(orl[0].labels[:50])
    faces = folder_of(tmp_path, orl[0].images[:50], labels)
    result = sheet.run("eigenfaces", faces=faces, quick=True)
    assert [check.holds for check in result.checks] == [True, False]
    assert "Does not hold here" in result._repr_html_()


@pytest.mark.parametrize(
    "name", ["eigendigits", "how-many-components", "threes", "maps", "noisy-mnist"]
)
def test_a_small_folder_of_two_digits_will_do(few_digits, name):
    result = sheet.run(name, digits=few_digits, sigma=0.3)
    assert result.figures
    assert "nan" not in " ".join([*result.reading, result.headline]).split()
    if name == "noisy-mnist":
        assert list(result.numbers["psnr"]) == [0.15, 0.3, 0.6]
        assert result.numbers["n_components"] < 24


@pytest.mark.parametrize(
    ("name", "table", "column"),
    [
        ("beyond-eigenfaces", "methods", "ℓ"),
        ("feature-selection", "accuracy", "d"),
        ("how-many-components", "compression", "ℓ"),
        ("maps", "overlap", "ℓ"),
        ("threes", "variance", "ℓ"),
    ],
)
def test_the_students_count_is_in_each_table(few_faces, few_digits, name, table, column):
    result = sheet.run(name, faces=few_faces, digits=few_digits, size="23x28", n_components=7)
    assert 7 in result.tables[table][column].tolist()


def test_the_students_count_sets_the_small_experiments_too(few_digits):
    given = {"digits": few_digits, "n_components": 3}
    assert len(sheet.run("linear-autoencoder", **given).numbers["angles"]) == 3
    assert sheet.run("encode-decode", **given).numbers["bases"]["n_components"] == 3


def test_lfw_beats_its_majority_baseline(shared_data, monkeypatch):
    monkeypatch.setenv("FACEREC_DATA", str(shared_data))
    numbers = sheet.run("eigenfaces", faces="lfw", size="31x41", quick=True).numbers
    split = numbers["standard_split"]
    assert split["majority_baseline"] == pytest.approx(530 / 1288, abs=0.01)
    assert split["accuracy"][150] > 0.5


def test_listing_and_bad_names(cli):
    assert [line.split()[0] for line in cli("sheet", "--list").out.splitlines()] == list(
        sheet.EXERCISES
    )
    assert cli("sheet", "eigenface").status == 2
    with pytest.raises(FacerecError, match="no exercise 'eigenface'"):
        sheet.run("eigenface")


@pytest.mark.parametrize(
    "settings",
    [{"sigma": 0}, {"n_components": 0.5}, {"seed": -1}, {"split": "half"}, {"repeats": 3}],
)
def test_bad_settings_are_named(settings):
    with pytest.raises(FacerecError, match=next(iter(settings))):
        sheet.run("curse", **settings)


def test_an_exercise_that_the_data_is_too_small_for_does_not_stop_the_others(cli, tmp_path, mnist):
    some = mnist[1].subset(np.flatnonzero(np.isin(mnist[1].labels, ["0", "1"]))[:4])
    digits = ("--digits", folder_of(tmp_path / "digits", some.images, some.labels))
    done = cli("sheet", "curse", "threes", *digits, "--reports", tmp_path, "--json")
    assert done.status == 0 and "skipped threes" in done.err
    assert done.json["results"]["curse"]["checks"]
    assert cli("sheet", "threes", *digits, "--reports", tmp_path).status == 1


def test_the_classroom_sees_the_whole_of_a_wide_crop(tmp_path):
    images = np.zeros((8, 20, 100), np.uint8)
    images[:4, :, :10] = images[4:, :, -10:] = np.arange(200, 240, 10)[:, None, None]
    faces = folder_of(tmp_path, images, ["left"] * 4 + ["right"] * 4)
    assert sheet.run("eigenfaces", faces=faces, quick=True).numbers["classroom"]["accuracy"] == 1


def test_the_command_reports_the_mean_and_spread_of_a_split(cli, few_faces, tmp_path):
    flags = ("--faces", few_faces, "--size", "12x14", "--split", "folds:2", "--repeats", 2)
    places = ("--quick", "--reports", tmp_path / "r", "--models", tmp_path / "m")
    done = cli("sheet", "eigenfaces", *flags, "--seed", 3, "--json", *places).json
    assert done["seed"] == 3 and "±" in done["results"]["eigenfaces"]["headline"]
    assert done["results"]["eigenfaces"]["numbers"]["split"]["divisions"] == 4


def test_a_long_name_keeps_its_arrow(tmp_path, orl):
    faces = folder_of(tmp_path, orl[0].images[:10], ["a" * 100] * 5 + ["b" * 30] * 5)
    ax = sheet.run("eigenfaces", faces=faces, quick=True).figures["neighbours"].axes[0]
    assert [text.get_text().count("→") for text in ax.texts] == [1, 1]


def test_a_split_divides_the_students_images_in_each_exercise(few_faces, few_digits):
    given = {"faces": few_faces, "digits": few_digits, "split": "random:2", "repeats": 3}
    assert sheet.run("eigenfaces", **given).numbers["design_matrix"]["rows"] == 7
    assert sheet.run("eigendigits", **given).numbers["split"]["divisions"] == 3
    table = sheet.run("beyond-eigenfaces", size="23x28", **given).tables["split"]
    assert len(table) == 4 and (table["mean"] > 0.5).all()

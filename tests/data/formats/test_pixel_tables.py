import gzip

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy.ndimage import gaussian_filter

from facerec import FacerecError, load_dataset
from facerec.data.loading import is_table

NOISE = gaussian_filter(np.random.default_rng(0).normal(size=(40, 5, 5)), (0, 1.5, 1.5))
IMAGES = (255 * (NOISE - NOISE.min()) / np.ptp(NOISE)).astype(np.uint8)
PIXELS = IMAGES.reshape(40, -1).tolist()
LABELS = [str(row % 10) for row in range(40)]
NAMES = [f"pixel{at}" for at in range(25)]
FIRST = [[label, *row] for label, row in zip(LABELS, PIXELS, strict=True)]
LAST = [[*row, label] for label, row in zip(LABELS, PIXELS, strict=True)]
KAGGLE = [["label", *NAMES], *FIRST]
ALPHABETICAL = [0, *(1 + np.argsort(NAMES))]


def text(rows, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in rows)


def scaled(low, form):
    return [[row[0], *(form(low + (1 - low) * level / 255) for level in row[1:])] for row in FIRST]


@pytest.fixture
def saved(tmp_path):
    def save(content, name="digits.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


FORMS = {
    "kaggle": text(KAGGLE),
    "label last": text([[*NAMES, "class"], *LAST]),
    "no header": text(FIRST),
    "no header, label last": text(LAST),
    "1x1": text([["label", *(f"{r + 1}x{c + 1}" for r, c in np.ndindex(5, 5))], *FIRST]),
    "semicolons": text(KAGGLE, ";", ";\r\n"),
    "tabs": text(KAGGLE, "\t"),
    "gzipped": gzip.compress(text(KAGGLE).encode()),
    "BOM, title and gaps": "\ufeffDigits of 2024\n\n" + text(KAGGLE, end="\n,,,\n"),
    "quoted": text([[f'"{cell}"' for cell in row] for row in KAGGLE], ", "),
    "pandas": text([["", *range(25), "y"], *([at, *row] for at, row in enumerate(LAST))]),
    "pandas, unnamed": text([range(26), *FIRST]),
    "R": text([[f"V{at + 1}" for at in range(26)], *([at, *r] for at, r in enumerate(FIRST))], " "),
    "sorted names": text([[row[at] for at in ALPHABETICAL] for row in KAGGLE]),
    "savetxt": text([[f"{float(cell):.18e}" for cell in row] for row in FIRST], " "),
    "from -1 to 1": text(scaled(-1, "{:.4f}".format), " ", " \n"),
    "decimal commas": text(scaled(0, lambda value: f"{value:.4f}".replace(".", ",")), ";"),
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_images(saved, form):
    dataset = load_dataset(saved(FORMS[form]))
    assert_array_equal(dataset.images, IMAGES)
    assert (dataset.labels.tolist(), dataset.files[1]) == (LABELS, "digits.csv#1")


@pytest.mark.parametrize(
    "rows", [PIXELS, [NAMES, *PIXELS], [["id", *NAMES], *([a, *r] for a, r in enumerate(PIXELS))]]
)
def test_without_labels(saved, rows):
    dataset = load_dataset(saved(text(rows)))
    assert_array_equal(dataset.images, IMAGES)
    assert set(dataset.labels) == {""}


def test_labels_stay_as_written(saved):
    names = ["007", "1.10", "#1", "Zoë, Jr"]
    rows = [[f'"{name}"', *row] for name, row in zip(names, PIXELS, strict=False)]
    assert (
        load_dataset(saved(text(rows).encode("utf-16")), encoding="utf-16").labels.tolist() == names
    )


def test_a_shape_that_is_not_square(saved):
    rows = [row[:21] for row in KAGGLE]
    expected = IMAGES.reshape(40, -1)[:, :20].reshape(40, 4, 5)
    with pytest.raises(FacerecError, match=r"20 values an image.*--size"):
        load_dataset(saved(text(rows)))
    assert_array_equal(load_dataset(saved(text(rows)), size="5x4").images, expected)
    rows[0][1:] = [f"{row}x{column}" for row, column in np.ndindex(4, 5)]
    assert_array_equal(load_dataset(saved(text(rows))).images, expected)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([*KAGGLE[:3], FIRST[0][:-1]], "line 4 has 25 cells, and line 1 has 26"),
        ([*KAGGLE[:3], [*FIRST[0], 7]], "line 4 has 27 cells"),
        ([*KAGGLE[:3], [1, "NaN", *PIXELS[0][1:]]], "line 4, column 2: 'NaN' is not a grey level"),
        ([*KAGGLE[:3], [1, 256, *PIXELS[0][1:]]], "to 256; scale them"),
        ([*KAGGLE[:3], ["", *PIXELS[0]]], "line 4 has no label"),
        ([["12O", *LAST[0][1:]], *LAST[1:]], "line 1, column 1: '12O' is not a grey level"),
        (KAGGLE[:1], "a header and no images"),
        ([[0] * 26] * 3, "first column or in the last"),
        ([["age", "sex", *NAMES], [1, *FIRST[0]]], "any of age, sex"),
    ],
)
def test_faults_are_named(saved, rows, message):
    with pytest.raises(FacerecError, match=f"digits.csv: .*{message}"):
        load_dataset(saved(text(rows)))


def test_a_folder_with_both_sides(saved, tmp_path):
    saved(text(KAGGLE[:31]), "train.csv")
    saved(text([KAGGLE[0], *FIRST[30:]]), "test.csv")
    assert_array_equal(load_dataset(f"{tmp_path}:test").images, IMAGES[30:])
    saved(text(PIXELS), "test.csv")
    with pytest.raises(FacerecError, match=r"test\.csv: has no labels"):
        load_dataset(tmp_path)


def test_usps(shared_data):
    train, test = load_dataset(shared_data / "usps").split()
    rows = np.loadtxt(shared_data / "usps" / "zip.test.gz")
    assert (len(train), set(train.labels)) == (7291, set("0123456789"))
    assert test.labels.tolist() == [str(int(label)) for label in rows[:, 0]]
    assert np.abs(test.matrix - (rows[:, 1:] + 1) * 127.5).max() <= 0.5001


def test_an_analysts_table_is_not_taken_for_images(saved):
    wide = np.random.default_rng(0).integers(0, 256, (3, 257))
    tables = [FIRST, [[f"q{at}" for at in range(257)], *wide], wide / 256 - 0.5]
    assert [is_table(str(saved(text(rows)))) for rows in tables] == [True] * 3
    assert [is_table(str(saved(text(rows)))) for rows in (KAGGLE, wide)] == [False] * 2


def test_embed_maps_images_without_labels(saved, cli):
    outcome = cli("embed", saved(text([NAMES, *PIXELS])), "--json").json
    assert (outcome["rows"][1], outcome["labels"]) == ("digits.csv#1", None)


@pytest.mark.parametrize("command", ["train -o m", "sweep", "compare", "sheet threes --digits"])
def test_nothing_is_scored_without_labels(saved, cli, monkeypatch, command):
    monkeypatch.chdir(saved(text([NAMES, *PIXELS])).parent)
    outcome = cli(*command.split(), "digits.csv")
    assert outcome.status == 1 and "has images with no label" in outcome.err


def test_predict_needs_no_labels(saved, cli, tmp_path):
    cli("train", saved(text(KAGGLE), "train.csv"), "-o", tmp_path / "m")
    answers = cli("predict", tmp_path / "m", saved(text([NAMES, *PIXELS])), "--json").json
    assert [answer["label"] for answer in answers] == LABELS

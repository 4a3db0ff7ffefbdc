import json
import shutil
import zipfile
from pathlib import Path

import pytest
from PIL import Image

from facerec import Recognizer, load_dataset, load_model
from facerec.data import named


@pytest.fixture(scope="module")
def originals(tmp_path_factory, orl):
    """Three people's photos, models, and one of each kind of bad input."""
    root = tmp_path_factory.mktemp("originals")
    for side, dataset in zip(("faces", "later"), orl, strict=True):
        for file, image in zip(dataset.files[:15], dataset.images, strict=False):
            (root / side / file).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(root / side / file)
    Recognizer(n_components=5).fit(load_dataset(root / "faces")).save(root / "faces.model")
    (root / "empty").mkdir()
    shutil.copytree(root / "faces" / "s1", root / "spoilt" / "s1")
    (root / "spoilt" / "s1" / "bad.jpg").write_text("not a photo")
    (root / "one.csv").write_text("faces/s1/1.pgm;s1\n")
    (root / "cut.model").write_bytes((root / "faces.model").read_bytes()[:5000])
    with zipfile.ZipFile(root / "newer.model", "w") as archive:
        archive.writestr("model.json", json.dumps({"format": "facerec-model", "version": 99}))
    (root / "report").mkdir()
    (root / "report" / "index.html").write_text('<body class="facerec">An earlier report')
    return root


@pytest.fixture(autouse=True)
def workplace(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "here"))


def everything():
    return {path: path.is_file() and path.read_bytes() for path in Path().rglob("*")}


def test_train_evaluate_and_predict_orl(cli, orl):
    trained = cli("train", "orl:train", "-o", "new/orl.model", "-l", 50)
    assert (trained.status, "Components: 50," in trained.out) == (0, True)
    scored = cli("evaluate", "new/orl.model", "orl:test", "--json")
    assert (scored.status, scored.err) == (0, "")
    numbers = [scored.json[key] for key in ("n", "accuracy", "balanced_accuracy")]
    assert numbers == pytest.approx([200, 0.885, 0.885])
    assert "88.50%" in cli("evaluate", "new/orl.model", "orl:test").out
    records = cli("predict", "new/orl.model", "orl:test", "--always-name", "--json").json
    assert [record["file"] for record in records] == orl[1].files
    assert sum(record["file"].startswith(record["label"] + "/") for record in records) == 177
    careful = cli("predict", "new/orl.model", "orl:test", "--json").json
    assert [r["label"] or r["best_guess"] for r in careful] == [r["label"] for r in records]
    assert (
        careful
        == cli("predict", "new/orl.model", "orl:test", "--false-accept", "5%", "--json").json
    )
    assert "(unknown)" in (printed := cli("predict", "new/orl.model", "orl:test").out)
    assert printed.count("\tperhaps s") == printed.count("(unknown)")


@pytest.mark.parametrize(("given", "count"), [("1", 1), ("1.0", 14), ("14", 14), ("0.01", 1)])
def test_a_count_against_a_fraction(cli, given, count):
    assert cli("train", "faces", "-o", "m", "-l", given, "--json").json["n_components"] == count


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", {"kind": "faces", "size": [92, 112], "crop": None, "labels": ["s1", "s2", "s3"]}),
        ("--kind digits", {"kind": "digits", "size": [23, 28]}),
        ("--kind DIGITS --size 8x9", {"kind": "digits", "size": [8, 9]}),
        ("--crop 2,2,42,52", {"size": [40, 50], "crop": [2, 2, 42, 52]}),
        ("--ignore s2 --ignore s3/1.* --min-images 5", {"n": 5, "labels": ["s1"]}),
        (r"--label-regex (\d)\.", {"labels": ["1", "2", "3", "4", "5"]}),
    ],
)
def test_info_shows_the_preparation(cli, options, expected):
    assert cli("train", "faces", "-o", "m", *options.split()).status == 0
    shown = cli("info", "m", "--json").json
    assert {key: shown[key] for key in expected} == expected


def test_predict_keeps_the_order_of_its_inputs(cli):
    inputs = ["later/s3/6.pgm", "one.csv", "later/s2"]
    records = cli("predict", "faces.model", *inputs, "--json").json
    files = ["later/s3/6.pgm", "faces/s1/1.pgm", *(f"later/s2/{n}.pgm" for n in range(6, 11))]
    assert [{key: record[key] for key in ("file", "label", "distance")} for record in records] == [
        {
            "file": str(Path(file)),
            "label": Path(file).parent.name,
            "distance": pytest.approx(match.distance, abs=0.01),
        }
        for file, match in zip(files, load_model("faces.model").match(files), strict=True)
    ]
    assert cli("predict", "faces.model", "one.csv").out == f"{Path(files[1])}\ts1\t0.0\n"


def test_predict_answers_the_rest_beside_an_unreadable_image(cli):
    outcome = cli("predict", "faces.model", "spoilt", "--json")
    assert [record["label"] for record in outcome.json] == ["s1"] * 5 + [None]
    assert (outcome.status, outcome.json[-1]["reason"]) == (1, "unreadable")


def test_skip_bad_warns_and_goes_on(cli):
    outcome = cli("train", "spoilt", "-o", "m", "--skip-bad", "--json")
    assert (outcome.status, outcome.json["n"]) == (0, 5)
    assert "warning: skipped" in outcome.err


def test_evaluate_warns_of_a_misleading_score(cli):
    assert "15 of 15 images are copies" in cli("evaluate", "faces.model", "faces").err
    assert "185 of 200 images have a label" in cli("evaluate", "faces.model", "orl:test").err


def test_evaluate_prepares_a_named_set_as_the_model_says(cli, monkeypatch):
    cropped = named.NamedSet(named.NAMED_SETS["orl"].read, crop=(0, 0, 30, 30))
    monkeypatch.setitem(named.NAMED_SETS, "cropped", cropped)
    scores = [cli("evaluate", "faces.model", name, "--json").json for name in ("cropped", "orl")]
    assert scores[0] == scores[1]


def test_sweep_orl_up_to_the_rank(cli):
    curve = cli("sweep", "orl", "--json").json
    assert curve["components"] == list(range(1, 200))
    assert [curve["accuracy"][count - 1] for count in (7, 50, 150)] == [0.785, 0.885, 0.895]


def test_sweep_agrees_with_train_and_evaluate(cli):
    preparation = ["--crop", "0,0,20,20", "--size", "5x5"]
    curve = cli(
        "sweep", "faces", "--test", "orl:test", "--max-components", 3, *preparation, "--json"
    )
    for count, accuracy in zip([1, 2, 3], curve.json["accuracy"], strict=True):
        cli("train", "faces", "-o", "m", "-l", count, *preparation)
        assert cli("evaluate", "m", "orl:test", "--json").json["accuracy"] == accuracy


def test_min_images_counts_training_images_only(cli, monkeypatch):
    strict = named.NamedSet(named.NAMED_SETS["orl"].read, min_images=70)
    monkeypatch.setitem(named.NAMED_SETS, "strict", strict)
    curve = cli("sweep", "faces", "--test", "strict:test", "--min-images", 5, "--json").json
    assert curve == cli("sweep", "faces", "--test", "later", "--json").json


@pytest.mark.parametrize(
    "command", ["evaluate faces.model later", "sweep faces --test later", "info faces.model"]
)
def test_a_report_holds_the_printed_numbers(cli, command):
    outcome = cli(*command.split(), "--report", "new-report", "--json")
    saved = json.loads(Path("new-report/results.json").read_text("utf-8"))
    assert saved["results"][command.split()[0]]["numbers"] == outcome.json
    assert "data:image/" in Path("new-report/index.html").read_text("utf-8")
    assert list(Path("new-report/figures").glob("*.pdf"))


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("train missing -o faces.model", "missing: no such file or folder"),
        ("train empty -o faces.model", "empty: the folder holds no images"),
        ("train spoilt -o faces.model", "bad.jpg: unreadable image"),
        ("train faces -o faces.model -l 15", "rank 14"),
        ("train faces -o faces.model --crop 0,0,99,99", "outside this 92x112"),
        ("train faces/s1/1.pgm -o faces.model", "is one image"),
        ("train one.csv -o faces.model", "has one image"),
        ("train cut.model -o faces.model", "a zip archive"),
        ("train faces -o faces/s1/1.pgm", "is not a recogniser"),
        ("train faces -o empty", "empty: is a folder"),
        ("train faces -o one.csv/m", "one.csv: is a file"),
        ("predict missing.model faces", "no such model file"),
        ("predict cut.model faces", "cut.model: is damaged"),
        ("predict faces.model empty", "holds no images"),
        ("predict faces.model missing", "no such file or folder"),
        ("predict faces.model missing.jpg", "missing.jpg: unreadable image"),
        ("evaluate newer.model faces --report report", "newer.model: is a newer model"),
        ("evaluate faces.model spoilt --report report", "bad.jpg: unreadable image"),
        ("sweep faces --max-components 12 --report report", "rank 11"),
        ("sweep one.csv --test one.csv", "has one image"),
        ("sweep one.csv", "two different images"),
        ("sweep faces/s1 --test later --min-images 1", "has no label that --min-images leaves"),
        ("info faces/s1/1.pgm --report report", "is one image"),
        ("info faces.model --report one.csv", "one.csv: is a file"),
    ],
)
def test_bad_input_gets_one_line_and_changes_no_file(cli, command, cause):
    before = everything()
    outcome = cli(*command.split())
    assert (outcome.status, outcome.out, outcome.err.count("\n")) == (1, "", 1)
    assert cause in outcome.err
    assert everything() == before


@pytest.mark.parametrize(
    "command",
    [
        "train faces",
        *(f"train faces -o m -l {count}" for count in ("0", "-1", "1.5", "nan", "many")),
        "train faces -o m --method magic",
        "train faces -o m --size 32",
        "train faces -o m --crop 9,9,1,1",
        "predict faces.model",
        "sweep faces --max-components 0",
    ],
)
def test_bad_usage_has_status_2(cli, command):
    outcome = cli(*command.split())
    assert (outcome.status, outcome.out, "Usage:" in outcome.err) == (2, "", True)


@pytest.mark.parametrize("command", ["train", "predict", "evaluate", "sweep", "info"])
def test_help_gives_an_example(cli, command):
    outcome = cli(command, "--help")
    assert (outcome.status, f"Example: facerec {command}" in outcome.out) == (0, True)

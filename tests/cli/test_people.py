"""Living with a model: predict's outputs, verify, enroll, forget and compare."""

import shutil
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facerec import Recognizer, load_dataset, load_model


@pytest.fixture(scope="module")
def originals(tmp_path_factory):
    """A model of s1 to s12, whose training files are gone, and photos of them and of two more."""
    root = tmp_path_factory.mktemp("people")
    train, test = load_dataset("orl", size="23x28").split()
    for side, dataset in ("new", train.subset(slice(60, 70))), ("later", test.subset(slice(70))):
        for file, image in zip(dataset.files, dataset.images, strict=True):
            (root / side / file).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(root / side / file)
    Recognizer("fisher").fit(train.subset(slice(60))).save(root / "m")
    return root


@pytest.fixture(autouse=True)
def workplace(originals, tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(originals, tmp_path / "here"))


def labels(outcome):
    return [record["label"] for record in outcome.json]


def test_a_stranger_is_unknown_until_enrolled(cli):
    before = cli("predict", "m", "later/s13", "--false-accept", "5%", "--json")
    assert {(r["label"], r["reason"]) for r in before.json} == {(None, "unknown")}
    added = cli("enroll", "m", "new", "--json")
    assert (added.json["change"], added.json["n"], added.err) == (10, 70, "")
    assert labels(cli("predict", "m", "later/s13", "--json")) == ["s13"] * 5


def test_enrolling_twice_adds_nothing(cli):
    assert cli("enroll", "m", "new/s13", "--label", "Zoë", "--json").json["change"] == 5
    again = cli("enroll", "m", "new/s13/1.pgm", "--label", "Zoe\u0308", "--json")
    assert (again.json["change"], "already" in again.err) == (0, True)


def test_two_enrolments_at_once_both_last():
    command = [sys.executable, "-m", "facerec", "enroll", "m"]
    runs = [subprocess.Popen([*command, f"new/{who}", "--label", who]) for who in ("s13", "s14")]
    assert [run.wait() for run in runs] == [0, 0]
    assert {"s13", "s14"} <= set(load_model("m").classes_)


def test_forget_leaves_no_name_and_no_thumbnail(cli):
    thumbnail = load_model("m").training_images(55).tobytes()
    assert thumbnail in Path("m").read_bytes() and b"s12" in Path("m").read_bytes()
    assert cli("forget", "m", "s12", "--json").json["change"] == -5
    assert thumbnail not in Path("m").read_bytes() and b'"s12' not in Path("m").read_bytes()
    assert labels(cli("predict", "m", "later/s2", "--json")) == ["s2"] * 5


@pytest.mark.parametrize(
    ("command", "cause"),
    [
        ("forget m s1 s122", "no label 's122'; did you mean 's12'"),
        ("forget m " + " ".join(f"s{n}" for n in range(1, 13)), "with no label"),
        ("enroll m new/s13/1.pgm", "--label NAME"),
        ("enroll m new/s13 missing.png --label s13", "missing.png"),
        ("predict m later --false-accept 0.001", "too little data"),
        ("verify m new/s13/1.pgm missing.png", "missing.png"),
    ],
)
def test_a_refusal_leaves_the_model(cli, command, cause):
    before, refused = Path("m").read_bytes(), cli(*command.split())
    assert (refused.status, refused.err.count("\n")) == (1, 1)
    assert cause in refused.err
    assert Path("m").read_bytes() == before


def test_predict_shows_the_nearest_photos(cli):
    [record] = cli("predict", "m", "later/s2/6.pgm", "--nearest", 3, "--json").json
    distances = [near["distance"] for near in record["nearest"]]
    assert distances == sorted(distances)
    assert distances[0] == pytest.approx(record["distance"])
    assert [near["file"][:3] for near in record["nearest"]] == ["s2/"] * 3
    model, face = load_model("m"), np.ravel(Image.open("later/s2/6.pgm"))
    basis = model.eigenimages_.reshape(model.n_components_, -1)
    residual = np.linalg.lstsq(basis.T.astype(float), face - model.mean_image_.ravel())[1]
    assert record["distance_from_space"] == pytest.approx(residual[0] ** 0.5, rel=1e-4)


def test_copies_of_one_name_never_replace_each_other(cli):
    for _ in range(2):
        done = cli("predict", "m", "later", "--false-accept", 0.05, "--copy-to", "later/sorted")
        assert done.status == 0
    contents = sorted(path.read_bytes() for path in Path("later").glob("s[0-9]*/*"))
    assert sorted(path.read_bytes() for path in Path("later/sorted").glob("*/*")) == contents
    assert len(list(Path("later/sorted/unknown").glob("6*.pgm"))) > 1


def test_verify(cli):
    assert cli("verify", "m", "later/s2/6.pgm", "later/s2/7.pgm").out == "same: both are s2\n"
    verdict = cli("verify", "m", "later/s2/6.pgm", "later/s13/7.pgm", "--json").json
    assert (verdict["same"], verdict["labels"]) == (False, ["s2", None])


def test_evaluate_counts_strangers_and_ranks(cli):
    scored = cli("evaluate", "m", "later", "--false-accept", 0.05, "--report", "r", "--json").json
    answers = cli("predict", "m", "later/s13", "later/s14", "--false-accept", 0.05, "--json")
    assert (scored["strangers"], scored["strangers_named"]) == (10, sum(map(bool, labels(answers))))
    guesses = labels(cli("predict", "m", "later", "--always-name", "--json"))
    right = np.array(guesses) == load_dataset("later").labels
    assert scored["rank_accuracy"][0] == pytest.approx(right.sum() / 60)
    assert scored["rank_accuracy"][-1] == 1
    drawn = {path.stem for path in Path("r/figures").glob("*.png")}
    assert drawn == {f"evaluate-{name}" for name in ("confusion", "ranks", "roc", "mistakes-1")}


def test_compare_ranks_the_methods(cli):
    compared = cli("compare", "later", "--min-images", 2, "--sample", 30, "--folds", 2, "--json")
    methods = compared.json["methods"]
    assert {method["method"] for method in methods} == {"eigen", "fisher", "subspace", "pcanet"}
    accuracies = [method["accuracy"] for method in methods]
    assert accuracies == sorted(accuracies, reverse=True)
    assert all(m["interval"][0] <= m["accuracy"] <= m["interval"][1] for m in methods)
    assert accuracies[0] > 3 * compared.json["majority_baseline"]


def test_a_persons_folder_is_not_enrolled_as_its_file_names(cli):
    refused = cli("enroll", "m", "new/s13")
    assert refused.status == 1 and "--label NAME" in refused.err
    assert "New: s13, s14" in cli("enroll", "m", "new").out


def test_a_photo_that_moves_to_another_label_is_pointed_out(cli):
    assert "moved" not in cli("enroll", "m", "new/s13/1.pgm", "--label", "a").err
    assert "as a, and are moved" in cli("enroll", "m", "new/s13/1.pgm", "--label", "b").err


def test_a_model_replaces_a_model_and_no_other_file(cli):
    Path("thesis.docx").write_bytes(b"PK years of work")
    assert "is not a recogniser" in cli("train", "new", "-o", "thesis.docx").err
    assert Path("thesis.docx").read_bytes() == b"PK years of work"
    assert cli("train", "new", "-o", "m").status == 0


def test_a_crop_warns_of_photos_of_another_size(cli):
    cli("train", "new", "-o", "m", "--crop", "2,2,20,24")
    Image.open("new/s13/1.pgm").resize((92, 112)).save("large.png")
    assert cli("predict", "m", "new/s13/1.pgm", "--always-name").err == ""
    assert "chosen for images of 23x28" in cli("predict", "m", "large.png").err

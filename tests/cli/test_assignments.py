"""A course's own split and reconstructions, from the command line."""

from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facerec import load_dataset

SMALL = ("--size", "23x28")


@pytest.fixture(autouse=True)
def elsewhere(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.mark.parametrize("halves", [("orl:train", "orl:test"), ("orl", "orl")])
def test_every_command_means_the_same_split(cli, halves):
    split = ("--split", "random:7", "--seed", 3)
    assert (
        cli("train", halves[0], "-o", "model", "-l", 6, *SMALL, *split, "--json").json["n"] == 280
    )
    scored = cli("evaluate", "model", halves[1], *split, "--json").json
    assert (scored["n"], scored["copies"]) == (120, 0)
    swept = cli("sweep", "orl", "--max-components", 6, *SMALL, *split, "--json").json
    assert swept["accuracy"][5] == scored["accuracy"]
    assert len(cli("predict", "model", halves[1], *split, "--json").json) == 120
    assert cli("evaluate", "model", halves[1], *split[:2], "--json").json["copies"] > 0


def test_leave_one_out_has_no_training_half(cli):
    outcome = cli("train", "orl", "-o", "model", "--split", "leave-one-out")
    assert outcome.status == 1 and "use sweep or compare" in outcome.err


def test_compare_repeats_a_split(cli):
    few = ("orl", *SMALL, "--ignore", "s??", "--split", "random:2", "--repeats", 3)
    methods = cli("compare", *few, "--json").json["methods"]
    assert {each["method"] for each in methods} == {"eigen", "fisher", "subspace", "pcanet"}
    assert max(each["spread"] for each in methods) > 0


def test_reconstructions_have_numpys_errors(cli, orl):
    cli("train", "orl:train", "-o", "model", "-l", 170)
    Image.fromarray(orl[1].images[3]).save("face.png")
    Path("broken.png").write_bytes(Path("face.png").read_bytes()[:200])
    outcome = cli("reconstruct", "model", "face.png", "broken.png", "-l", "3,50,170", "--json")
    rows = load_dataset("orl:train").matrix.astype(float)
    face = orl[1].matrix[3] - rows.mean(axis=0)
    axes = np.linalg.svd(rows - rows.mean(axis=0), full_matrices=False)[2]
    expected = [np.mean((face - face @ axes[:n].T @ axes[:n]) ** 2) for n in (3, 50, 170)]
    good, bad = outcome.json
    assert good == {"file": "face.png", "components": [3, 50, 170], "mse": pytest.approx(expected)}
    assert (outcome.status, bad["reason"]) == (1, "unreadable")
    assert "has 170 components" in cli("reconstruct", "model", "face.png", "-l", 171).err


def test_a_plain_folder_is_split_too(cli, photos):
    folder = photos(*(f"faces/{label}/{at}.png" for label in "ab" for at in range(3))) / "faces"
    cli("train", folder, "-o", "model", "--split", "first:2")
    for command in ("predict", "reconstruct"):
        records = cli(command, "model", folder, "--split", "first:2", "--json").json
        assert [Path(record["file"]).name for record in records] == ["2.png", "2.png"]

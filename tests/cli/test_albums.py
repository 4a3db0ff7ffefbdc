"""What `train` and `enroll` make of a family's photos, and what they say of them."""

import shutil
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

from facerec import load_dataset, load_model
from facerec.errors import MissingPackageError
from facerec.imaging.faces import opencv


@pytest.fixture(scope="module")
def people():
    return load_dataset("orl").images.reshape(40, 10, 112, 92)


@pytest.fixture(autouse=True)
def in_a_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(path, pixels):
    Path(path).parent.mkdir(parents=True, exist_ok=True)
    Image.fromarray(pixels).save(path)


def on_a_wall(main, beside=None):
    """A large face in the middle, and perhaps a smaller one at the right."""
    wall = Image.new("L", (330, 190), 50)
    wall.paste(Image.fromarray(main).resize((115, 140)), (100, 25))
    if beside is not None:
        wall.paste(Image.fromarray(beside), (230, 40))
    return np.asarray(wall)


@pytest.fixture
def album(people):
    for at in range(4):
        save(f"album/ann/{at}.png", on_a_wall(people[0, at]))
        save(f"album/bo/{at}.png", on_a_wall(people[4, at]))
    save("group.png", on_a_wall(people[6, 0], people[0, 6]))


def label_of_copy(face_number):
    """The label under which the model holds this face of group.png, if it does."""
    match = next(load_model("model").match_all("group.png", false_accept=None))[face_number - 1]
    return match.label if match.distance < 0.01 else None


def test_training_takes_the_face_that_resembles_the_others(cli, album):
    Path("album/ann/group.png").write_bytes(Path("group.png").read_bytes())
    outcome = cli("train", "album", "-o", "model", "--detect")
    assert "group.png: shows 2 faces; face 2," in outcome.err
    assert (label_of_copy(1), label_of_copy(2)) == (None, "ann")


@pytest.mark.parametrize(
    ("flags", "labels"),
    [
        (["--label", "ann"], (None, "ann")),
        (["--label", "cy"], ("cy", None)),
        (["--label", "cy", "--face", 2], (None, "cy")),
    ],
)
def test_enrolling_takes_the_face_that_is_meant(cli, album, flags, labels):
    cli("train", "album", "-o", "model", "--detect")
    assert cli("enroll", "model", "group.png", *flags).status == 0
    assert (label_of_copy(1), label_of_copy(2)) == labels


def test_a_face_number_that_means_nothing_is_refused(cli, album):
    cli("train", "album", "-o", "model", "--detect")
    enroll = ("enroll", "model", "--face", 3)
    assert "has no face 3; it shows 2" in cli(*enroll, "group.png", "--label", "cy").err
    assert "goes with one photo" in cli(*enroll, "album/bo", "--label", "cy").err
    assert cli(*enroll, "album").status == 2


def test_whole_photos_get_the_finder_and_pcanet_and_cut_out_faces_do_not(cli, album, people):
    def chosen(*arguments):
        trained = cli("train", *arguments, "-o", "model", "--json").json
        return trained["method"], trained["detect"]

    assert "--method pcanet --detect" in cli("train", "album", "-o", "model").err
    assert chosen("album", "--method", "fisher") == ("fisher", True)
    assert chosen("album", "-l", 3) == ("eigen", True)
    assert chosen("album", "--no-detect") == ("eigen", False)
    for at in range(4):
        save(f"faces/{at % 2}a/{at}.png", people[at % 2, at].repeat(2, 0).repeat(2, 1))
    assert chosen("faces") == ("eigen", False)


def test_without_opencv_whole_photos_get_an_install_hint(cli, album, people, monkeypatch):
    def missing():
        raise MissingPackageError("finding faces needs the photos extra")

    monkeypatch.setattr(opencv, "_opencv", missing)
    refused = cli("train", "album", "-o", "model")
    assert refused.status == 1 and "photos extra" in refused.err
    for at in range(4):
        save(f"faces/{at % 2}a/{at}.png", people[at % 2, at].repeat(2, 0).repeat(2, 1))
    assert cli("train", "faces", "-o", "model").status == 0


def test_clean_data_gets_no_doubt_of_its_labels(cli):
    outcome = cli("train", "orl", "-o", "model", "--json")
    assert (outcome.json["method"], outcome.json["expected"]["doubtful"]) == ("eigen", [])


def test_a_poor_accuracy_names_a_better_method(cli, people):
    for person, at in np.ndindex(6, 4):
        save(f"faces/p{person}/{at}.png", np.roll(people[person, at], 23 * at, axis=1))
    assert "--method pcanet usually does far better" in cli("train", "faces", "-o", "model").out


def test_training_says_what_to_expect_and_doubts_a_wrong_label(cli, people):
    for person, at in np.ndindex(10, 6):
        save(f"faces/p{person}/{at}.png", people[person, at])
    save("faces/single/0.png", people[20, 0])
    train = ("train", "faces", "-o", "model", "--method", "fisher", "--false-accept", 0.1)
    expected = cli(*train, "--json").json["expected"]
    model = load_model("model")
    answers = model.predict(people[:10, 6:].reshape(40, 112, 92), false_accept=0.1)
    named = np.mean(answers == np.repeat([f"p{person}" for person in range(10)], 4))
    assert expected["named"] == pytest.approx(named, abs=0.15)
    assert (expected["photos"], expected["needs_more_photos"][0]) == (60, "single")
    assert expected["doubtful"] == []

    save("faces/p0/wrong.png", people[4, 7])
    outcome = cli(*train)
    assert "p0/wrong.png: may be mislabelled, since it looks like p4" in outcome.err
    assert "named rightly when 10% of strangers may get a name" in outcome.out
    assert "More photos would help for single" in outcome.out


def test_a_plain_folder_of_strangers_is_a_background(cli, people):
    for at in range(5):
        save(f"album/me/{at}.png", people[0, at])
    for person in range(15, 40):
        save(f"others/IMG_{person}.png", people[person, 0])
    save("new/me.png", people[0, 7])
    save("new/stranger.png", people[5, 0])
    trained = cli("train", "album", "-o", "model", "--method", "pcanet", "--background", "others")
    assert trained.status == 0
    predict = ("predict", "model", "new", "--false-accept", 0.05)
    me, stranger = cli(*predict, "--json", "--report", "report").json
    assert (me["label"], "best_guess" in me) == ("me", False)
    assert (stranger["label"], stranger["best_guess"]) == (None, "me")
    assert "best guess" in Path("report/index.html").read_text("utf-8")


@pytest.mark.parametrize("is_main", [True, False])
def test_of_one_person_alone_the_bystander_is_not_learned(cli, album, people, is_main):
    shutil.rmtree("album/bo")
    faces = people[0, 6], people[6, 0]
    save("album/ann/group.png", group := on_a_wall(*faces[:: 1 if is_main else -1]))
    save("group.png", group)
    cli("train", "album", "-o", "model", "--background", "none")
    assert label_of_copy(1 if is_main else 2) == "ann"
    assert label_of_copy(2 if is_main else 1) is None

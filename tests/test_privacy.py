import os
import stat
import tempfile
from pathlib import Path

import pytest

import facerec
from facerec import privacy
from facerec.files import FileKind, locked, protect, write_named, write_new

pytestmark = [
    pytest.mark.skipif(os.name != "posix", reason="needs file modes"),
    pytest.mark.filterwarnings("ignore::facerec.FacerecWarning"),
]
as_root = pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="plays several users")
ANYTHING = FileKind("anything", lambda path: True)
LAB, ADA, BO = 7000, 7001, 7002


@pytest.fixture(autouse=True)
def album(photos, tmp_path, monkeypatch):
    before = os.umask(0o022)
    monkeypatch.chdir(photos(*(f"home/photos/{who}/{n}.png" for who in "ab" for n in range(3))))
    with privacy.made_from():
        yield
    os.umask(before)


def mode(path):
    return stat.S_IMODE(Path(path).stat().st_mode)


@pytest.mark.parametrize(
    ("guarded", "guard", "output", "expected"),
    [
        ("home/photos/a/0.png", 0o644, "m", 0o644),
        ("home/photos/a/0.png", 0o600, "m", 0o600),
        ("home/photos/a/0.png", 0o640, "m", 0o640),
        ("home/photos/a/0.png", 0o604, "m", 0o600),
        ("home/photos", 0o700, "m", 0o600),
        ("home", 0o750, "m", 0o640),
        ("home", 0o711, "m", 0o644),
        ("home", 0o700, "home/m", 0o644),  # the folder guards the model too
    ],
)
def test_a_model_is_as_open_as_its_most_private_photo(cli, guarded, guard, output, expected):
    Path(guarded).chmod(guard)
    assert cli("train", "home/photos", "--method", "eigen", "-o", output).status == 0
    assert mode(output) == expected


def test_a_link_does_not_open_a_private_folder():
    Path("home").chmod(0o700)
    Path("link.png").symlink_to("home/photos/a/0.png")
    protect([Path("link.png")])
    assert mode(write_new(Path("copies/copy"), b"face")) == 0o600 and mode("copies") == 0o700


def test_enrolling_a_private_photo_closes_an_open_model(cli):
    cli("train", "home/photos", "--method", "eigen", "-o", "m")
    Path("home/photos/a/0.png").chmod(0o600)
    assert "no longer read" in cli("enroll", "m", "home/photos/a/0.png", "--label", "c").err
    assert cli("forget", "m", "b").status == 0 and mode("m") == 0o600


def test_a_program_saves_each_model_as_its_own_sources_allow():
    public = facerec.Recognizer("eigen").fit(facerec.load_dataset("home/photos"))
    Path("home/photos/a/0.png").chmod(0o600)
    private = facerec.load_dataset("home/photos")
    public.save("public")
    facerec.Recognizer("eigen").fit(private).save("fitted")
    facerec.Recognizer("eigen").fit(private.images, private.labels).save("arrays")
    facerec.save_model(facerec.PCA(2).fit(private.matrix), "pca")
    public.enroll("home/photos/a/0.png", "c").save("enrolled")
    with privacy.made_from():
        facerec.load_model("fitted").save("copied")
    assert mode("public") == 0o644
    assert {mode(name) for name in ("fitted", "arrays", "pca", "enrolled", "copied")} == {0o600}


@as_root
def test_only_the_group_of_the_photos_may_read():
    first, second = Path("home/photos/a/0.png"), Path("home/photos/a/1.png")
    for photo, group in ((first, LAB), (second, LAB + 1)):
        os.chown(photo, -1, group), photo.chmod(0o640)
    protect([first])
    assert (mode(write_new(Path("one"), b"1")), Path("one").stat().st_gid) == (0o640, LAB)
    protect([second])
    assert mode(write_new(Path("two"), b"2")) == 0o600


@as_root
def test_two_users_take_turns_at_their_groups_model():
    groups = os.getgroups()
    with tempfile.TemporaryDirectory() as folder:
        model = Path(folder, "m")
        model.write_bytes(b"0")
        for path, shared in ((model.parent, 0o770), (model, 0o660)):
            os.chown(path, ADA, LAB), path.chmod(shared)
        try:
            os.setgroups([LAB])
            for user in (ADA, BO, ADA):
                os.seteuid(0), os.seteuid(user)
                with locked(model):
                    write_named(model, model.read_bytes() + b"+", ANYTHING)
        finally:
            os.seteuid(0), os.setgroups(groups)
        assert (model.read_bytes(), mode(model), model.stat().st_gid) == (b"0+++", 0o660, LAB)


@pytest.mark.parametrize(
    ("folder", "files", "text", "expected"),
    [
        ("/u/ada/photos/", [], "in /u/ada/photos/s1/1.png.", "in photos/s1/1.png."),
        ("/u/ada/photos:test", [], "/u/ada/photos:test", "photos:test"),
        ("../ada/photos", [], "../ada/photos/1.png", "photos/1.png"),
        ("/u/ada", [], "/u/ada/s1/1.png and /u/adam", "~/s1/1.png and /u/adam"),
        ("", ["/u/ada/x/s1/1.png", "/u/ada/x/s2/1.png"], "/u/ada/x/s2/1.png", "s2/1.png"),
        ("", ["/u/ada/1.png", "/media/2.png"], "/u/ada/1.png, /media/2.png", "1.png, 2.png"),
        ("", ["/tmp/1.png"], "photos/tmp/1.png, 1/2", "photos/tmp/1.png, 1/2"),
    ],
)
def test_a_full_path_starts_at_its_data_folder(monkeypatch, folder, files, text, expected):
    monkeypatch.setenv("HOME", "/u/ada")
    privacy.note_data_folder(folder)
    privacy.note_sources(map(Path, files))
    assert privacy.path_shortener()(text) == expected


def test_a_model_does_not_store_the_name_of_the_home_folder(monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(home := tmp_path / "home/photos/a"))
    model = facerec.Recognizer("eigen", kind="faces").fit(sorted(home.iterdir()), ["x", "x", "y"])
    assert model.match(home / "0.png", nearest=1)[0].nearest[0].file == "0.png"

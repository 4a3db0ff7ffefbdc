import io
import json
import zipfile
from pathlib import Path

import numpy as np
import pytest

from facerec import FacerecError, FacerecWarning, Recognizer, load_dataset, load_model
from facerec.recognition import model_file

SAVED = Path(__file__).parent / "saved" / "eigen-v1.model"


def ripples(slopes, phase):
    """The saved models learnt from slopes 1, 2 and 3 at phases 0 to 3, with a crop and ℓ = 2."""
    y, x = np.indices((12, 10))
    return np.array(
        [127 + 100 * np.sin(0.5 * slope * x + 0.07 * y**2 + 0.2 * phase) for slope in slopes]
    ).astype(np.uint8)


@pytest.mark.parametrize("path", sorted(SAVED.parent.glob("*.model")), ids=lambda path: path.stem)
def test_a_saved_model_still_gives_its_answers(path):
    model = load_model(path)
    expected = json.loads(path.with_suffix(".json").read_text("utf-8"))
    images = ripples(expected["slopes"], expected["phase"])
    matches = model.match(images, false_accept=None)
    assert [match.label for match in matches] == expected["labels"]
    for key in ("distance", "confidence", "distance_from_space"):
        found = [getattr(match, key) for match in matches]
        assert found == pytest.approx(expected[key], rel=5e-3, abs=1e-5)
    if "threshold" in expected:
        with pytest.warns(FacerecWarning, match="only 3 people"):
            verdict = model.verify(images[0], images[1], false_accept=0.08)
        assert [verdict.similarity, verdict.threshold] == pytest.approx(
            [expected["similarity"], expected["threshold"]], rel=5e-3
        )


def test_every_method_and_part_has_a_saved_model():
    models = [model_file.read_model(path) for path in SAVED.parent.rglob("*.model")]
    assert {model.choice.method for model in models} == set(model_file.METHODS)
    assert {model.features.name for model in models} == set(model_file.known_parts("features"))
    assert {model.gallery.head.name for model in models} == set(model_file.known_parts("head"))
    finders = {name for names in model_file.FINDERS.values() for name in names}
    assert {model.preparation.finder for model in models} == {None, *finders}


@pytest.mark.parametrize(
    ("method", "wanted", "kind"),
    [
        ("eigen", None, "faces"),
        ("eigen", 0.8, "digits"),
        ("eigen", np.int64(9), "faces"),
        ("fisher", "auto", "faces"),
        ("subspace", 3, "faces"),
        ("pcanet", None, "faces"),
        ("pcanet", None, "digits"),
    ],
)
def test_a_round_trip_changes_nothing(tmp_path, orl, method, wanted, kind):
    train = load_dataset("orl:train", crop="5,5,45,55", kind=kind).subset(slice(20))
    model = Recognizer(method, n_components=wanted).fit(train)
    model.save(tmp_path / "first")
    loaded = load_model(tmp_path / "first")
    assert loaded.match(orl[1].subset(slice(30))) == model.match(orl[1].subset(slice(30)))
    assert (loaded.preparation_, loaded.n_components) == (model.preparation_, wanted)
    loaded.save(tmp_path / "second")
    assert (tmp_path / "second").read_bytes() == (tmp_path / "first").read_bytes()


def test_numpy_alone_opens_it():
    with np.load(SAVED, allow_pickle=False) as archive:
        assert archive["components"].shape == (2, 80)
        assert archive["thumbnails"].shape == (12, 10, 8)


def npy(array):
    stream = io.BytesIO()
    np.save(stream, array)
    return stream.getvalue()


@pytest.fixture
def altered(tmp_path):
    """The saved model with other header entries or members. None removes a member."""

    def write(header=(), compression=zipfile.ZIP_STORED, **arrays):
        with zipfile.ZipFile(SAVED) as archive:
            members = {name: archive.read(name) for name in archive.namelist()}
        members["model.json"] = json.dumps(json.loads(members["model.json"]) | dict(header))
        members |= {f"{name}.npy": content for name, content in arrays.items()}
        with zipfile.ZipFile(tmp_path / "altered.model", "w", compression) as archive:
            for name, content in members.items():
                if content is not None:
                    archive.writestr(name, content)
        return tmp_path / "altered.model"

    return write


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"header": {"version": 4}, "mean": None}, "newer model.*version 4.*upgrade"),
        ({"header": {"version": 2, "preparation": {"finder": "x"}}}, "unknown finder 'x'; upgrade"),
        ({"mean": npy(np.full(80, 5e45))}, "far too large"),
        ({"header": {"settings": {"method": "future"}}}, "unknown method 'future'"),
        ({"header": {"head": {"type": "future"}}}, "unknown head 'future'; upgrade"),
        ({"header": {"head": {"type": "neighbour", "metric": "x"}}}, "metric 'x'"),
        ({"header": {"features": {"type": "pixels", "deskew": "no"}}}, "deskew does not fit"),
        ({"header": {"files": ["one"]}}, "files does not fit"),
        ({"head.weights": npy(np.ones(3, "<f4"))}, "weights does not fit"),
        ({"thumbnails": npy(np.ones((12, 0, 5), "u1"))}, "thumbnails does not fit"),
        ({"mean": npy(np.zeros(2**22)), "compression": zipfile.ZIP_DEFLATED}, "far more than"),
        ({"header": {"format": "other"}}, "not ours"),
        ({"header": {"version": "1"}}, "damaged"),
        ({"header": {"labels": ["a"]}}, "label_codes does not fit"),
        ({"header": {"labels": ["a", "a", "b"]}}, "labels does not fit"),
        ({"header": {"total_variance": 0}}, "total_variance does not fit"),
        ({"header": {"preparation": {"kind": "faces", "size": [3, 3]}}}, "mean does not fit"),
        ({"scores": None}, r"\(it lacks scores\.npy\)"),
        ({"mean": npy(np.full(80, np.nan))}, "not numbers"),
        ({"mean": npy(np.zeros(80))[:-8]}, "damaged"),
        ({"label_codes": npy(np.arange(12, dtype="<i4") % 3 - 1)}, "label_codes does not fit"),
    ],
)
def test_a_model_that_does_not_hold_together_is_refused(altered, change, message):
    with pytest.raises(FacerecError, match=rf"altered\.model: .*{message}"):
        load_model(altered(**change))


@pytest.mark.parametrize(
    "place", [None, "settings", "preparation", "features", "head", "calibration"]
)
def test_a_key_that_a_later_release_adds_is_passed_over(altered, place):
    with zipfile.ZipFile(SAVED) as archive:
        header = json.loads(archive.read("model.json"))
    (header[place] if place else header)["added_later"] = [1]
    images = ripples([1, 2, 3], 0.5)
    assert load_model(altered(header)).match(images) == load_model(SAVED).match(images)


def test_a_pickle_is_never_run(altered, tmp_path):
    class Marker:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    content = npy(np.array([Marker()]))
    with pytest.raises(FacerecError, match="mean is not stored as"):
        load_model(altered(mean=content))
    assert not (tmp_path / "ran").exists()
    np.load(io.BytesIO(content), allow_pickle=True)
    assert (tmp_path / "ran").exists()


def test_a_cut_file_is_refused(tmp_path):
    content = SAVED.read_bytes()
    for length in [*range(0, len(content), 97), len(content) - 1]:
        (tmp_path / "cut").write_bytes(content[:length])
        with pytest.raises(FacerecError, match="damaged"):
            load_model(tmp_path / "cut")


def test_a_changed_byte_is_refused_or_harmless(tmp_path):
    content, refused = SAVED.read_bytes(), 0
    intact = model_file.encoded(model_file.read_model(SAVED))
    places = range(0, len(content), 13)
    for at in places:
        (tmp_path / "m").write_bytes(content[:at] + bytes([content[at] ^ 4]) + content[at + 1 :])
        try:
            assert model_file.encoded(model_file.read_model(tmp_path / "m")) == intact
        except FacerecError:
            refused += 1
    assert refused > 0.8 * len(places)  # the rest are dates and the like


def test_a_model_over_the_limit_is_not_unpacked(monkeypatch):
    monkeypatch.setattr("facerec.storage.archive.MAX_ARRAY_BYTES", 1000)
    with pytest.raises(FacerecError, match="over 1,000 bytes"):
        load_model(SAVED)


def test_a_failed_save_keeps_the_old_model(tmp_path, monkeypatch):
    def full_disk(_):
        raise OSError(28, "No space left on device")

    path = tmp_path / "old.model"
    path.write_bytes(before := SAVED.read_bytes())
    monkeypatch.setattr("os.fsync", full_disk)
    with pytest.raises(FacerecError, match=r"old\.model: cannot be written: No space"):
        load_model(SAVED).save(path)
    assert (list(tmp_path.iterdir()), path.read_bytes()) == ([path], before)

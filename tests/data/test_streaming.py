"""Chunks of a data set, and files that stay on disk."""

import pickle
import tracemalloc
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from facerec import Dataset, FacerecError, load_dataset
from facerec.data import disk
from facerec.data.labels import distinct, positions
from facerec.data.loading import load_prepared
from facerec.data.sources import PictureSource
from facerec.data.splits import held_out_quarter
from facerec.errors import FacerecWarning, NothingFoundError
from facerec.imaging.preparation import Preparation

IMAGES = np.random.default_rng(0).integers(0, 256, (300, 28, 28), np.uint8)


@pytest.fixture
def digits(tmp_path, idx):
    (tmp_path / "digits").mkdir()
    for side, rows in [("train", slice(200)), ("t10k", slice(200, 300))]:
        (tmp_path / f"digits/{side}-images-idx3-ubyte").write_bytes(idx(IMAGES[rows]))
        (tmp_path / f"digits/{side}-labels-idx1-ubyte").write_bytes(idx(IMAGES[rows, 0, 0] % 10))
    return tmp_path / "digits"


def test_any_rows_are_read_from_disk(digits, monkeypatch):
    monkeypatch.setattr(disk, "SPAN_BYTES", 7 * 784)
    rows = np.random.default_rng(0).integers(0, 300, 500)
    assert_array_equal(load_dataset(digits).subset(rows).images, IMAGES[rows])


def test_a_file_that_shrinks_meanwhile(digits):
    dataset = load_dataset(digits)
    (digits / "t10k-images-idx3-ubyte").write_bytes(b"")
    with pytest.raises(FacerecError, match="cut short while"):
        list(dataset.batches())


def test_a_large_file_is_never_held_whole(tmp_path, idx):
    count = 100_000
    with (tmp_path / "images-idx3-ubyte").open("wb") as stream:
        stream.write(idx(IMAGES[:1])[:16].replace((1).to_bytes(4), count.to_bytes(4)))
        stream.truncate(16 + count * 784)
    tracemalloc.start()
    total = sum(len(images) for images, _ in load_dataset(tmp_path).batches())
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert total == count
    assert peak < count * 784 / 5


@pytest.mark.parametrize("data", ["digits", "faces", "orl"])
def test_chunks_travel_light_and_read_anywhere(digits, photos, tmp_path, monkeypatch, data):
    photos(*(f"faces/{who}/{at}.png" for who in "ab" for at in range(30)), size=(40, 40))
    monkeypatch.chdir(tmp_path)
    dataset = load_dataset(data).subset(slice(1, None, 2))
    images, sent = dataset.images, [pickle.dumps(chunk) for chunk in dataset.chunks(20)]
    monkeypatch.chdir(digits)
    received = [pickle.loads(content) for content in sent]
    assert_array_equal(np.concatenate([chunk.images for chunk in received]), images)
    assert_array_equal(np.concatenate([chunk.labels for chunk in received]), dataset.labels)
    assert received[1].files[0].endswith(dataset.files[20])
    assert len(sent[0]) < images[:20].nbytes * (1.1 if data == "orl" else 0.2)


def test_each_size(photos):
    folder = photos("a.png")
    source = PictureSource([folder / "a.png", folder / "missing.png"])
    missing, size = source.sizes(np.array([1, 0]))
    assert missing is None and size == (6, 8)


def test_arrays_are_read_one_by_one_too():
    dataset = Dataset.from_arrays(IMAGES, ["a"] * 300)
    assert_array_equal([view.pixels for (view,) in dataset.views()], IMAGES)
    cropped = dataset.prepared(Preparation("digits", (4, 4), (0, 0, 4, 4)))
    assert_array_equal([view.pixels for (view,) in cropped.views()], IMAGES[:, :4, :4])


def test_the_quarter_equals_its_plain_definition():
    rng = np.random.default_rng(0)
    for _ in range(200):
        count = rng.integers(1, 40)
        labels, copies = rng.integers(0, 6, count).astype(str), rng.integers(0, 30, count)
        kinds = [list(dict.fromkeys(copies[labels == label])) for label in set(labels)]
        held = {image for images in kinds for image in images[3::4] or images[-1:]}
        held -= {images[0] for images in kinds}
        assert held_out_quarter(labels, copies).tolist() == [image in held for image in copies]


def test_labels_and_their_positions():
    labels = np.array(["s10", "S3", "s2", "s10"])
    assert distinct(labels) == ["s2", "S3", "s10"]
    assert positions(labels, ["other", "s2", "S3", "s10"]).tolist() == [3, 2, 1, 3]


@pytest.fixture
def album(photos, monkeypatch):
    """A face is found in every photo but those named wall."""
    plain, views = Preparation("faces", (6, 8)), Preparation.views

    def detecting(_, path, *rest):
        if "wall" in path.name:
            raise NothingFoundError(f"{path}: no face", "no-face")
        return views(plain, path)

    monkeypatch.setattr(Preparation, "views", detecting)
    return photos("ada/1.png", "ada/wall.png", "bo/1.png", "cy/wall.png")


def test_training_lists_and_leaves_out_photos_without_a_face(album):
    with pytest.warns(FacerecWarning) as caught:
        assert load_dataset(album, detect=True).labels.tolist() == ["ada", "bo"]
    listing, lost = (str(warning.message) for warning in caught)
    assert "2 of 4 photos" in listing and listing.count("wall.png") == 2
    assert lost.endswith("no image is left of cy")
    with pytest.raises(FacerecError, match="no face is found in any photo"):
        load_dataset(album / "cy", detect=True)


def test_a_missed_face_stays_in_a_test_but_damage_does_not(album):
    (album / "bo/2.png").write_bytes(b"damaged")
    with pytest.raises(FacerecError, match=r"2\.png: unreadable"):
        load_dataset(album, detect=True)
    with warnings.catch_warnings(action="ignore"):
        dataset = load_prepared(
            album, Preparation("faces", (6, 8), finder="lbp-cascade"), skip_bad=True
        )
    missed = [sighting.reason == "no-face" for sighting in dataset.sightings()]
    assert missed == [False, True, False, True]

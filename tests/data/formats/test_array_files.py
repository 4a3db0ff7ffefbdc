import warnings
from pathlib import Path

import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal

from facerec import FacerecError, load_dataset
from facerec.data.arrays.variables import read_array_file
from facerec.data.loading import is_table
from facerec.errors import FacerecWarning

IMAGES = np.random.default_rng(0).integers(0, 256, (6, 5, 5), np.uint8)
ROWS = IMAGES.reshape(6, -1)
BY_COLUMNS = IMAGES.transpose(0, 2, 1).reshape(6, -1)
Y = np.array([0, 1, 2, 0, 1, 2])
LABELS = list("012012")


@pytest.fixture
def npz(tmp_path):
    def save(*unnamed, **arrays):
        np.savez_compressed(tmp_path / "set.npz", *unnamed, **arrays)
        return tmp_path / "set.npz"

    return save


@pytest.fixture(params=[False, True], ids=["plain", "compressed"])
def mat(tmp_path, request):
    def save(**arrays):
        scipy.io.savemat(tmp_path / "set.mat", arrays, do_compression=request.param)
        return tmp_path / "set.mat"

    return save


def test_keras_has_a_published_split(npz):
    path = npz(x_test=IMAGES[4:], x_train=IMAGES[:4], y_train=Y[:4], y_test=Y[4:])
    train, test = load_dataset(path).split()
    assert_array_equal(train.images, IMAGES[:4])
    assert_array_equal(test.images, IMAGES[4:])
    assert (test.labels.tolist(), test.files[0]) == (["1", "2"], "set.npz:test#0")
    assert not is_table(str(path))


@pytest.mark.parametrize(
    "arrays",
    [
        {"X": ROWS / 255, "y": Y.astype(float)},
        {"arr_0": IMAGES[..., None], "arr_1": Y[:, None]},
        {"images": np.asfortranarray(IMAGES), "target": np.array(LABELS), "ids": np.arange(6)},
        {"x": IMAGES[:, None], "y": Y},
        {"x": np.repeat(IMAGES[:, None], 3, axis=1), "y": Y},
        {"data": IMAGES.astype(">i4"), "labels": np.array(LABELS, "S")},
        {"x": np.repeat(IMAGES[..., None], 3, axis=3), "y": np.eye(3)[Y]},
    ],
)
def test_plain_npz(npz, arrays):
    dataset = load_dataset(npz(**arrays))
    assert_array_equal(dataset.images, IMAGES)
    assert dataset.labels.tolist() == LABELS


def test_a_test_set_beside_unmarked_training_images(mat):
    train, test = load_dataset(mat(X=IMAGES[:4], y=Y[:4], Xtest=IMAGES[4:], ytest=Y[4:])).split()
    assert_array_equal(train.images, IMAGES[:4])
    assert_array_equal(test.images, IMAGES[4:])
    assert (train.labels.tolist(), test.labels.tolist()) == (LABELS[:4], LABELS[4:])


def test_a_validation_set_is_not_left_out_in_silence(npz):
    path = npz(x_train=IMAGES, x_valid=IMAGES, x_test=IMAGES)
    with pytest.warns(FacerecWarning, match="and not 'x_valid'"):
        assert len(load_dataset(path)) == 12


def test_without_labels(npz, tmp_path):
    np.save(tmp_path / "set.npy", IMAGES)
    for dataset in map(load_dataset, (npz(IMAGES), tmp_path / "set.npy")):
        assert_array_equal(dataset.images, IMAGES)
        assert set(dataset.labels) == {""}


def test_nothing_is_unpickled(npz, tmp_path):
    class Trap:
        def __reduce__(self):
            return Path.touch, (tmp_path / "ran",)

    with pytest.warns(FacerecWarning, match="y is not read, being pickled"):
        load_dataset(npz(x=IMAGES, y=np.array([Trap()] * 6)))
    assert not (tmp_path / "ran").exists()


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ({"a": IMAGES, "b": IMAGES}, r"'a' \(6x5x5\), 'b' .* --variable NAME"),
        ({"x": IMAGES, "age": Y, "sex": Y}, "the labels could be any of .*--label-variable"),
        ({"x": IMAGES, "y": Y[:5]}, "6 images for 5 labels"),
        ({"x": IMAGES, "y": ROWS}, "one label an image"),
        ({"x": IMAGES, "y": Y * np.nan}, "a label is missing"),
        ({"x": ROWS[:, :20]}, "--size WxH"),
        ({"x": IMAGES * np.nan}, "not finite"),
        ({"x": IMAGES * 4.0}, "scale them"),
    ],
)
def test_faults_are_named(npz, arrays, message):
    with pytest.raises(FacerecError, match=f"set.npz: .*{message}"):
        load_dataset(npz(**arrays))


def test_olivetti(mat):
    faces = np.random.default_rng(0).integers(0, 256, (400, 64, 64), np.uint8)
    columns = np.column_stack([face.ravel(order="F") for face in faces])
    with pytest.warns(FacerecWarning) as said:
        dataset = load_dataset(mat(faces=columns, p=4, u=np.ones((64, 3))))
    assert "read as Olivetti's" in str(said[0].message)
    assert_array_equal(dataset.images, faces)
    assert dataset.labels[[0, 9, 10, 399]].tolist() == ["1", "1", "2", "40"]


@pytest.mark.parametrize(
    "arrays",
    [
        {"fea": BY_COLUMNS.astype(float), "gnd": Y[:, None].astype(float)},
        {"faces": BY_COLUMNS.T, "who": np.array(LABELS)},
        {"X": IMAGES.transpose(1, 2, 0), "y": np.array(LABELS, object), "about": {"by": "us"}},
        {"X": IMAGES, "y": Y},
        {"X": np.repeat(IMAGES.transpose(1, 2, 0)[:, :, None], 3, axis=2), "y": Y},
    ],
)
def test_mat(mat, arrays):
    dataset = load_dataset(mat(**arrays))
    assert_array_equal(dataset.images, IMAGES)
    assert dataset.labels.tolist() == LABELS


def test_the_order_of_flattened_pixels_is_the_writers_and_is_said(mat):
    with pytest.warns(FacerecWarning, match="row by row"):
        assert_array_equal(load_dataset(mat(X=ROWS, y=Y)).images, IMAGES)
    path = mat(X=BY_COLUMNS, y=Y)
    header = b"MATLAB 5.0 MAT-file, Platform: GLNXA64".ljust(116)
    path.write_bytes(header + path.read_bytes()[116:])
    with pytest.warns(FacerecWarning, match="column by column"):
        assert_array_equal(load_dataset(path).images, IMAGES)


def test_an_ambiguous_or_newer_mat(mat):
    path = mat(X=np.zeros((25, 16)))
    with pytest.raises(FacerecError, match=r"first or the last axis of 'X' \(25x16\)"):
        load_dataset(path)
    path.write_bytes(b"MATLAB 7.3 MAT-file".ljust(124) + b"\x00\x02IM")
    with pytest.raises(FacerecError, match=r"unreadable HDF5 file.*save it with -v7"):
        load_dataset(path)


def test_cells_and_structs_that_matlab_wrote():
    samples = Path(scipy.io.__file__).parent / "matlab" / "tests" / "data"
    if not (samples / "testcellnest_7.4_GLNX86.mat").exists():
        pytest.skip("this scipy ships no sample files")

    def read(name):
        file = read_array_file(samples / f"test{name}_7.4_GLNX86.mat", 100, 100, None)
        return {each.name: each.values.ravel().tolist() for each in file.variables}

    assert list(read("cellnest").values()) == [[1], [2], [3], [4, 5]]
    assert read("stringarray") == {"teststringarray": ["one  ", "two  ", "three"]}
    assert read("complex") == read("sparse") == {}


def test_doubles_that_matlab_stores_as_bytes_keep_their_grey_levels(tmp_path):
    scipy.io.savemat(path := tmp_path / "set.mat", {"X": (IMAGES > 127).astype(np.uint8), "y": Y})
    content = bytearray(path.read_bytes())
    assert content[144] == 9  # the class of the first array, uint8
    content[144] = 6  # double
    path.write_bytes(content)
    with warnings.catch_warnings(action="error"):
        assert_array_equal(load_dataset(path).images, (IMAGES > 127) * 255)


def test_flags_choose_the_variables(npz):
    path = npz(a=IMAGES[::-1], b=IMAGES, age=Y + 20, who=Y)
    dataset = load_dataset(path, variable="b", label_variable="who")
    assert_array_equal(dataset.images, IMAGES)
    assert dataset.labels.tolist() == LABELS
    with pytest.raises(FacerecError, match=r"no variable 'c'; --variable takes 'a' \(6x5x5\)"):
        load_dataset(path, variable="c")


def test_batches_are_not_taken_for_labels(npz):
    with pytest.raises(FacerecError, match="--variable NAME"):
        load_dataset(npz(X1=IMAGES, y1=Y, X2=IMAGES, y2=Y))

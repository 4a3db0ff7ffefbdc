"""The files that courses hand out, or copies of their layout made from the bundled sets."""

import gzip
import pickle
import sys
import warnings

import h5py
import numpy as np
import pytest
import scipy.io
from numpy.testing import assert_array_equal
from PIL import Image

from facerec import FacerecError, FacerecWarning, Recognizer, load_dataset
from facerec.data.arrays.variables import read_array_file

WRITERS = {"scipy": None, "MATLAB": b"MATLAB 5.0 MAT-file, Platform: GLNXA64"}


@pytest.fixture(scope="module")
def digits(mnist):
    return mnist[1].images[:200], mnist[1].labels[:200].astype(int)


@pytest.fixture(scope="module")
def faces(orl):
    return orl[0].images[:100]  # five photos of each person, 92 × 112


@pytest.fixture(params=WRITERS)
def mat(tmp_path, request):
    def save(name="set.mat", **arrays):
        scipy.io.savemat(path := tmp_path / name, arrays)
        if header := WRITERS[request.param]:
            path.write_bytes(header.ljust(116) + path.read_bytes()[116:])
        return path

    return save


def opened(path, **options):
    """The data set, and all that was said about it."""
    with warnings.catch_warnings(record=True, action="always") as caught:
        dataset = load_dataset(path, **options)
        assert len(dataset.images)
    return dataset, "\n".join(str(warning.message) for warning in caught)


def by_columns(images):
    return images.transpose(0, 2, 1).reshape(len(images), -1)


def cells(items):
    array = np.empty(len(items), object)
    for at, item in enumerate(items):
        array[at] = item
    return array


def test_semeion(shared_data):
    rows = np.loadtxt(shared_data / "course" / "semeion.data")
    dataset, said = opened(shared_data / "course" / "semeion.data")
    assert_array_equal(dataset.matrix, rows[:, :256] * 255)
    assert_array_equal(dataset.labels.astype(int), rows[:, 256:].argmax(axis=1))
    assert "the last 10 columns" in said


@pytest.mark.parametrize("form", ["%d", "%.4f"])
def test_one_hot_columns_after_the_pixels(tmp_path, digits, form):
    images, labels = digits[0] > 127, digits[1]
    np.savetxt(tmp_path / "a.data", np.hstack([images.reshape(200, -1), np.eye(10)[labels]]), form)
    dataset, _ = opened(tmp_path / "a.data")
    assert_array_equal(dataset.images, images * 255)
    assert_array_equal(dataset.labels.astype(int), labels)


def test_a_model_of_optdigits_reads_photographed_digits(shared_data, digits):
    recognizer = Recognizer(n_components=30).fit(
        opened(shared_data / "course" / "optdigits.tes")[0]
    )
    on_paper = 230 - np.pad(digits[0], ((0, 0), (6, 6), (6, 6))) // 2
    photos = [Image.fromarray(image).resize((160, 160)) for image in on_paper[:100]]
    assert np.mean(recognizer.predict(photos).astype(int) == digits[1][:100]) > 0.5  # chance is 0.1


def test_yalefaces(shared_data):
    path = shared_data / "course" / "yalefaces.mat"
    dataset, said = opened(path)
    assert_array_equal(dataset.images, np.rint(np.stack(scipy.io.loadmat(path)["Y"][0]) * 255))
    assert dataset.labels.tolist() == [str(1 + at // 11) for at in range(132)]
    assert "holds no labels" in said


def test_flattened_digits_labelled_1_to_10(mat, digits):
    images, labels = digits[0][:, 4:24, 4:24], np.where(digits[1] == 0, 10, digits[1])
    X = by_columns(images) / 255
    X[X == 1] = 1.13
    X[X[:, 0] == 0, 0] = -0.13
    dataset, said = opened(mat(X=X, y=labels[:, None]))
    assert_array_equal(dataset.images, images)
    assert_array_equal(dataset.labels.astype(int), labels)
    assert "column by column" in said and "10 stands for 0" in said


@pytest.mark.parametrize("count", [150, 144])  # 144 images could also be 144 pixels
def test_centred_faces_without_labels(mat, count):
    images = load_dataset("orl", size="32x32").images[:count].copy()
    dataset, _ = opened(mat(X=by_columns(images) - 128.0))
    assert_array_equal(dataset.images, images)
    assert set(dataset.labels) == {""}


def test_one_variable_for_each_digit(mat, digits):
    images, labels = digits
    is_test = np.arange(200) >= 120
    arrays = {
        f"{word}{digit}": images[(labels == digit) & (is_test == (word == "test"))].reshape(-1, 784)
        for word in ("train", "test")
        for digit in range(10)
    }
    dataset, said = opened(mat(**arrays))
    for half, chosen in zip(dataset.split(), (~is_test, is_test), strict=True):
        order = np.argsort(labels[chosen], kind="stable")
        assert_array_equal(half.images, images[chosen][order])
        assert_array_equal(half.labels.astype(int), labels[chosen][order])
    assert "train0 to train9" in said and "row by row" in said


@pytest.mark.parametrize("options", [{}, {"size": "92x112"}])
def test_faces_with_a_count_for_each_person(mat, faces, options):
    counts = [5] * 18 + [10]
    path = mat(faces=by_columns(faces).T.astype(float), nfaces=counts, m=92, n=112, person=19)
    dataset, said = opened(path, **options)
    assert_array_equal(dataset.images, faces)
    assert_array_equal(dataset.labels.astype(int), np.repeat(np.arange(1, 20), counts))
    assert "nfaces is read as the number of images" in said


@pytest.mark.parametrize(
    "layout", ["cells of cells", "matrix of cells", "stacks", "matrices", "structs", "in a struct"]
)
def test_nested_faces(mat, faces, layout):
    people, labels = faces.reshape(20, 5, 112, 92), np.repeat(np.arange(1, 21), 5)
    content = {
        "cells of cells": cells([cells(person) for person in people]),
        "matrix of cells": cells(faces).reshape(20, 5),
        "stacks": cells(people.transpose(0, 2, 3, 1)),
        "matrices": cells([by_columns(person).T for person in people]),
        "structs": np.rec.fromarrays([cells(faces), cells(labels)], names="image,label"),
        "in a struct": {"images": faces.transpose(1, 2, 0), "labels": labels},
    }
    dataset, _ = opened(mat(people=content[layout]))
    assert_array_equal(dataset.images, faces)
    assert_array_equal(dataset.labels.astype(int), labels)


def test_the_pixel_order_can_be_given(mat, digits):
    path = mat(X=by_columns(digits[0]), y=digits[1])
    assert_array_equal(load_dataset(path, pixel_order="rows").matrix, by_columns(digits[0]))


@pytest.mark.parametrize("packed", [False, True])
def test_emnist_is_turned_upright(tmp_path, idx, digits, packed):
    for name in ("emnist-digits-test", "renamed"):
        content = idx(digits[0].transpose(0, 2, 1), packed)
        (tmp_path / f"{name}-images-idx3-ubyte").write_bytes(content)
    dataset, said = opened(tmp_path / "emnist-digits-test-images-idx3-ubyte")
    assert_array_equal(dataset.images, digits[0])
    assert "column by column" in said
    renamed = tmp_path / "renamed-images-idx3-ubyte"
    assert "seem to lie sideways; if so, give --pixel-order columns" in opened(renamed)[1]
    assert_array_equal(load_dataset(renamed, pixel_order="columns").images, digits[0])


@pytest.mark.parametrize("flatten", [False, True])
@pytest.mark.parametrize("labels", [{}, {"y": np.arange(100) // 5 + 1}, {"nfaces": [5] * 20}])
def test_numpy_images_along_the_last_axis(tmp_path, faces, flatten, labels):
    X = faces.reshape(100, -1).T if flatten else faces.transpose(1, 2, 0)
    np.savez(tmp_path / "set.npz", X=X, **labels)
    dataset, said = opened(tmp_path / "set.npz")
    assert_array_equal(dataset.images, faces)
    if labels:
        assert_array_equal(dataset.labels.astype(int), np.arange(100) // 5 + 1)
    else:
        assert "along its last axis" in said


def test_images_that_are_alike_stay_on_the_first_axis(tmp_path, digits, faces):
    ones = digits[0][digits[1] == 1, :, 4:24]
    for images in (ones, np.repeat(faces[:1], 50, axis=0)):
        np.save(tmp_path / "set.npy", images)
        assert len(opened(tmp_path / "set.npy")[0]) == len(images)


@pytest.mark.parametrize("off", [0, -1])
def test_one_hot_labels_in_the_columns_of_a_matrix(mat, digits, off):
    marks = np.where(np.eye(10)[digits[1]], 1, off).T
    dataset, _ = opened(mat(patterns=by_columns(digits[0]).T, T=marks))
    assert_array_equal(dataset.images, digits[0])
    assert_array_equal(dataset.labels.astype(int), digits[1])


def test_numbering_of_ours_does_not_make_10_stand_for_0(mat, digits):
    rows = [image for digit in range(10) for image in digits[0][digits[1] == digit][:5]]
    dataset, said = opened(mat(dat=cells(rows).reshape(10, 5)))
    assert dataset.labels[[0, -1]].tolist() == ["1", "10"]
    assert "stands for 0" not in said


def test_upright_images_get_no_warning(tmp_path, digits, faces):
    for images in (digits[0], faces):
        np.save(tmp_path / "set.npy", images)
        assert opened(tmp_path / "set.npy")[1] == ""


def test_hdf5_as_usps_is_passed_round(tmp_path, digits):
    images, labels = digits
    with h5py.File(tmp_path / "usps.h5", "w") as file:
        for word, rows in (("train", slice(150)), ("test", slice(150, None))):
            file[f"{word}/data"] = images[rows].reshape(-1, 784).astype(np.float32) / 255
            file[f"{word}/target"] = labels[rows]
        file["elsewhere"] = h5py.ExternalLink("other.h5", "/")
    test = load_dataset(f"{tmp_path / 'usps.h5'}:test")
    assert_array_equal(test.images, images[150:])
    assert_array_equal(test.labels.astype(int), labels[150:])
    assert_array_equal(load_dataset(tmp_path / "usps.h5", variable="test/data").labels, test.labels)


def test_hdf5_with_texts_for_labels(tmp_path, faces):
    with h5py.File(tmp_path / "set.h5", "w") as file:
        file["images"], file["names"] = faces[:2], ["Zoë", "Ann"]
    assert load_dataset(tmp_path / "set.h5").labels.tolist() == ["Zoë", "Ann"]


def test_matlab_version_7_3(tmp_path, faces):
    names = ["Zoë", "Ann", "Bo"]
    with h5py.File(path := tmp_path / "set.mat", "w", userblock_size=512) as file:
        file["X"] = faces[:3].transpose(1, 2, 0).T
        for name in names:
            file[f"#refs#/{name}"] = np.array([[ord(letter)] for letter in name], np.uint16)
            file[f"#refs#/{name}"].attrs["MATLAB_class"] = np.bytes_("char")
        file["y"] = np.array([[file[f"#refs#/{name}"].ref] for name in names], h5py.ref_dtype)
    path.write_bytes(b"MATLAB 7.3 MAT-file".ljust(512) + path.read_bytes()[512:])
    dataset = load_dataset(path)
    assert_array_equal(dataset.images, faces[:3])
    assert dataset.labels.tolist() == names


def test_hdf5_without_the_extra(tmp_path, monkeypatch):
    monkeypatch.setitem(sys.modules, "h5py", None)
    (tmp_path / "set.h5").touch()
    with pytest.raises(FacerecError, match="pip install h5py"):
        load_dataset(tmp_path / "set.h5")


@pytest.mark.parametrize(("name", "pack"), [("mnist.pkl.gz", gzip.compress), ("mnist", bytes)])
def test_a_pickle_is_refused_with_lines_that_convert_it(tmp_path, digits, cli, name, pack):
    images, labels = digits
    pairs = [(images[at::3].reshape(-1, 784) / 255, labels[at::3]) for at in range(3)]
    (tmp_path / name).write_bytes(pack(pickle.dumps(pairs, 2)))
    outcome = cli("train", tmp_path / name, "-o", tmp_path / "m")
    assert outcome.status == 1 and "is a pickle" in outcome.err
    with warnings.catch_warnings(action="ignore", category=ResourceWarning):
        exec(outcome.err.split("\n", 1)[1], {})
    assert_array_equal(load_dataset(f"{tmp_path / 'mnist.npz'}:test").images, images[2::3])


def test_pictures_of_several_sizes_in_cells_are_named(mat, faces):
    path = mat(Y=cells([faces[0], faces[1, :, :80]]))
    with pytest.warns(FacerecWarning, match="differ in size"), pytest.raises(FacerecError):
        load_dataset(path)


@pytest.fixture(scope="module")
def small_faces(faces):
    return faces[:40, ::4, ::4]  # eight people


@pytest.mark.parametrize("layout", ["height, width, photo, person", "pixel, photo, person"])
def test_an_axis_for_the_person(mat, small_faces, layout):
    array = small_faces.reshape(8, 5, 28, 23).transpose(2, 3, 1, 0)
    array = array.reshape(-1, 5, 8, order="F") if "pixel" in layout else array
    dataset, said = opened(mat(faces=array))
    assert_array_equal(dataset.images, small_faces)
    assert dataset.labels.tolist() == [str(1 + at // 5) for at in range(40)]
    assert dataset.preparation.kind == "faces" and "8 people with 5 images each" in said


def test_three_photos_of_a_person_are_no_colours(mat, small_faces):
    people = small_faces.reshape(8, 5, 28, 23)[:, :3]
    dataset, _ = opened(mat(faces=people.transpose(2, 3, 1, 0)))
    assert_array_equal(dataset.images, people.reshape(24, 28, 23))


def test_labels_by_position(mat, small_faces, cli, tmp_path):
    path = mat(face=small_faces.transpose(1, 2, 0))
    assert "give --per-label N" in cli("train", path, "--size", "23x28", "-o", tmp_path / "m").err
    dataset, _ = opened(path, per_label=5)
    assert_array_equal(dataset.images, small_faces)
    assert dataset.labels.tolist() == [str(1 + at // 5) for at in range(40)]
    with pytest.raises(FacerecError, match="40 images, which is no multiple of --per-label 3"):
        load_dataset(path, size="23x28", per_label=3)


def test_a_wrong_count_does_not_turn_the_stack(mat, faces):
    with pytest.raises(FacerecError, match="30 images, which is no multiple of --per-label 7"):
        load_dataset(mat(face=faces[:30].transpose(1, 2, 0)), per_label=7)  # 112 is one


def test_standardised_faces_of_few_people_in_a_row(mat, faces):
    small = faces[:, 8:104:4, 4:88:4].astype(float)
    small = (small - small.mean((1, 2), keepdims=True)) / small.std((1, 2), keepdims=True)
    dataset, _ = opened(mat(face=small.transpose(1, 2, 0)), per_label=5)
    assert (dataset.preparation.kind, len(set(dataset.labels))) == ("faces", 20)
    assert np.corrcoef(dataset.images.ravel(), small.ravel())[0, 1] > 0.999


def test_doubles_that_are_stored_as_bytes_are_doubles(tmp_path, digits):
    ink = (digits[0] > 127).astype(np.uint8)
    scipy.io.savemat(path := tmp_path / "set.mat", {"X": ink, "y": digits[1]})
    content = bytearray(path.read_bytes())
    assert content[144] == 9  # the first array's class, which is uint8
    content[144] = 6  # double
    path.write_bytes(content)
    assert read_array_file(path, 10**6, 10**6, None).variables[0].values.dtype == np.float64
    assert_array_equal(opened(path)[0].images, 255 * ink)


@pytest.mark.parametrize("line_end", ["\n", "\r\n"])
def test_digits_as_text_files(tmp_path, digits, line_end):
    ink = np.pad(digits[0][:6] > 127, ((0, 0), (2, 2), (2, 2))).astype(int)
    for at, image in enumerate(ink):
        (folder := tmp_path / ("trainingDigits" if at < 4 else "testDigits")).mkdir(exist_ok=True)
        lines = "".join("".join(map(str, row)) + line_end for row in image)
        (folder / f"{at}_17.txt").write_bytes(lines.encode())
    train, test = load_dataset(tmp_path).split()
    assert (train.labels.tolist(), test.labels.tolist()) == ([*"0123"], [*"45"])
    assert_array_equal(np.array(list(train.originals())), 255 * ink[:4])


@pytest.mark.parametrize("count", [10, 25])
@pytest.mark.parametrize("has_header", [False, True])
def test_one_picture_in_each_column(tmp_path, small_faces, count, has_header):
    pictures, names = small_faces[:count, :23], [f"s{at // 5}_{at % 5}" for at in range(count)]
    header = ",".join(names) * has_header
    columns = pictures.reshape(count, -1).T
    np.savetxt(path := tmp_path / "faces.csv", columns, "%d", ",", header=header, comments="")
    dataset, _ = opened(path)
    assert_array_equal(dataset.images, pictures)
    assert dataset.labels.tolist() == [name[:2] * has_header for name in names]
    path.write_text(path.read_text().rstrip() + "x\n")
    with pytest.raises(FacerecError, match=rf"column {count}: '\d+x' is not a grey level"):
        load_dataset(path)


def test_measurements_are_no_pictures_unless_the_size_says_so(tmp_path):
    table = np.random.default_rng(0).integers(0, 100, (60, 16))
    rows = np.column_stack([table, np.arange(60) % 3])
    np.savetxt(path := tmp_path / "pens.csv", rows, "%d", ",")
    with pytest.raises(FacerecError, match=r"does not look like images.*facerec pca"):
        load_dataset(path)
    assert_array_equal(opened(path, size="4x4", levels="0,255")[0].matrix, table)

import h5py
import numpy as np
import pytest
import scipy.io
import scipy.io.arff
from numpy.testing import assert_array_equal

from facerec import FacerecError
from facerec.data.tables import read_table

X = np.random.default_rng(0).normal(size=(7, 3))
ARFF = """% A remark, with 1, 2, 3
@Relation 'homes sold'
@attribute 'floor area' NUMERIC
@ATTRIBUTE rooms\tinteger
@attribute sold {0, 1}
@attribute street string

@data
54.5, 2, 0, 'Elm St, north'
% checked
120.25,5,1,"O'Hara Rd"
77,?,1,'King\\'s Way'
"""


def save_hdf5(path, arrays):
    with h5py.File(path, "w") as file:
        file.update(arrays)


SAVERS = {
    "set.mat": scipy.io.savemat,
    "set.npz": lambda path, arrays: np.savez(path, **arrays),
    "set.h5": save_hdf5,
}


@pytest.mark.parametrize("name", SAVERS)
def test_a_matrix_is_a_table_and_its_vectors_are_set_aside(tmp_path, name):
    SAVERS[name](tmp_path / name, {"cloud": X, "group": np.arange(7.0) % 2})
    table = read_table(tmp_path / name)
    assert_array_equal(table.values, X)
    assert (table.fitted, table.text) == (("V1", "V2", "V3"), {"group": list("0101010")})
    assert table.notes == []


@pytest.mark.parametrize("name", SAVERS)
def test_one_of_several_matrices_is_chosen_by_name(tmp_path, name):
    SAVERS[name](tmp_path / name, {"a": X, "b": X.T})
    with pytest.raises(FacerecError, match=r"'a' \(7x3\), 'b' \(3x7\); give --variable"):
        read_table(tmp_path / name)
    assert_array_equal(read_table(tmp_path / name, variable="b").values, X.T)


def test_no_row_of_a_matrix_is_taken_for_a_header_or_a_total(tmp_path):
    values = np.array([[2019, 2020, 2021], *[[1, 2, 3]] * 4, [2023, 2028, 2033]])
    np.save(tmp_path / "set.npy", values)
    assert_array_equal(read_table(tmp_path / "set.npy").values, values)


def test_a_gap_in_a_matrix_is_located(tmp_path):
    np.save(tmp_path / "set.npy", np.where(X[4, 1] == X, np.nan, X))
    with pytest.raises(FacerecError, match="row 5, column 'V2': the number is missing"):
        read_table(tmp_path / "set.npy")


def test_a_mat_file_in_plain_text(tmp_path):
    np.savetxt(tmp_path / "set.mat", X)
    assert_array_equal(read_table(tmp_path / "set.mat").values, X)


def test_arff(tmp_path):
    (path := tmp_path / "homes.arff").write_text(ARFF)
    with pytest.raises(FacerecError, match="row 12, column 'rooms': the number is missing"):
        read_table(path)
    table = read_table(path, exclude=["rooms"])
    assert table.columns == ("floor area", "rooms")
    assert_array_equal(table.values, [[54.5, 2], [120.25, 5], [77, np.nan]])
    streets = ["Elm St, north", "O'Hara Rd", "King's Way"]
    assert table.text == {"sold": ["0", "1", "1"], "street": streets}


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [("77,?", "{0 77", "row 12 is in sparse"), ("@data", "", "row 9 "), ("77,?,", "", "2 cells")],
)
def test_faults_in_arff_are_located(tmp_path, old, new, message):
    (tmp_path / "homes.arff").write_text(ARFF.replace(old, new))
    with pytest.raises(FacerecError, match=message):
        read_table(tmp_path / "homes.arff")


def test_the_course_files_read_as_in_scipy(shared_data):
    cloud, iris = shared_data / "course" / "ex7data1.mat", shared_data / "course" / "iris.arff"
    assert_array_equal(read_table(cloud).values, scipy.io.loadmat(cloud)["X"])
    records, table = scipy.io.arff.loadarff(iris)[0], read_table(iris)
    assert table.values.tolist() == [list(record)[:4] for record in records]
    assert table.text["class"] == records["class"].astype(str).tolist()


def test_arff_may_have_ranges_and_comments(tmp_path):
    (path := tmp_path / "set.arff").write_text(
        "@relation r % of things\n@attribute a real [0,5]\n@attribute b NUMERIC% in cm\n"
        "@attribute c integer[1, 9] % a count\n@attribute k {x,y} % the class\n"
        "@data % here\n1.5,2,3,x % the first\n4,7,6,y\n"
    )
    table = read_table(path)
    assert (table.values.tolist(), table.text) == ([[1.5, 2, 3], [4, 7, 6]], {"k": ["x", "y"]})

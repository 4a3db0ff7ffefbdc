import csv
import io

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facerec.data.tables import read_cells
from facerec.data.tables.delimited import Delimited
from facerec.data.tables.spelling import is_date, is_number
from facerec.errors import FacerecError

NUMBERS = ["1705", "-6.08", "40.25"]
TEXTS = ["77 Main St", "Lee, Ann", "b|2", "Jo; Jr", "2024-03-05 11:00", "Feb 1, 2024"]


@settings(max_examples=200)
@given(
    st.sampled_from(",;\t|"),
    st.lists(st.sampled_from(NUMBERS), min_size=2, max_size=3),
    st.lists(st.sampled_from(TEXTS), max_size=3, unique=True),
    st.sampled_from(["", "Homes in 2024\n"]),
    st.data(),
)
def test_other_separators_inside_cells_do_not_mislead(separator, numbers, texts, title, data):
    row, written = data.draw(st.permutations(numbers + texts)), io.StringIO()
    header = [f"x{at}" for at in range(len(row))]
    csv.writer(written, delimiter=separator).writerows([header, *[row] * 5])
    lines = (title + written.getvalue()).splitlines()
    text = Delimited.of(lines, lambda cell: is_number(cell) or is_date(cell))
    assert text.separator == separator


ROSTER = [["Name", "Number"], ["Müller, Zoë", "007"], ["Ada King Lovelace", "1,50"]]


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("separator", ",;\t")
def test_cells_come_as_they_are_written(tmp_path, separator, encoding):
    with (path := tmp_path / "roster.csv").open("w", encoding=encoding, newline="") as file:
        csv.writer(file, delimiter=separator).writerows([ROSTER[0], [], *ROSTER[1:]])
    assert read_cells(path) == list(zip([1, 3, 4], ROSTER, strict=True))


def test_one_column_of_names_is_not_split_at_its_spaces(tmp_path):
    (path := tmp_path / "roster.txt").write_text("Ada Lovelace\nAlan Turing\n")
    assert [row.cells for row in read_cells(path)] == [["Ada Lovelace"], ["Alan Turing"]]


def test_a_roster_in_a_code_page_is_told_how_to_be_saved(tmp_path):
    (path := tmp_path / "roster.csv").write_text("Name\nZoë\n", "cp1252")
    with pytest.raises(FacerecError, match=r"line 2 is not UTF-8 text.*CSV UTF-8.*or as xlsx$"):
        read_cells(path)

"""The quick way through a clean table must give exactly what the careful way gives."""

from dataclasses import asdict

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from facerec.data.tables import file_types, read_table
from facerec.data.tables.clean_rows import FEWEST_LINES, read_clean_rows
from facerec.data.tables.delimited import Delimited
from facerec.errors import FacerecError

ROWS = FEWEST_LINES + 37
UNSAMPLED_ROW = ROWS // 2 + 3
NUMBERS = np.random.default_rng(0).normal(0, 30, (ROWS, 3))
COLUMNS = {
    "precise": [repr(value) for value in NUMBERS[:, 0].tolist()],
    "thousandths": [f"{value:.3f}" for value in NUMBERS[:, 1]],
    "whole": [f"{value:.0f}" for value in NUMBERS[:, 2]],
    "": [f"{row:04}" for row in range(ROWS)],
    "name": [f'"Ng, A. {row}"' for row in range(ROWS)],
    "kind": [("red", "blue")[row % 2] for row in range(ROWS)],
    "day": [f"202402{row % 28 + 1:02}" for row in range(ROWS)],
}
ODD_CELLS = ["", "NA", "nan", "inf", "1e999", "1.234", "1,234", "0,5", "0.5", "1_0", "5%", "0x1F"]
ODD_CELLS += ["Total", '"1"2', '"two\nlines"', ' "7"', '"7"', " 7 ", "٣", "# note", "7\t8", "=A1"]


def lines_of(names, separator, mark="."):
    columns = [[cell.replace(".", mark) for cell in COLUMNS[name]] for name in names]
    return [separator.join(row) for row in [names, *zip(*columns, strict=True)]]


def outcome(path, **options):
    try:
        fields = asdict(read_table(path, **options))
    except FacerecError as error:
        return str(error)
    return fields | {"values": fields["values"].tobytes()}


@pytest.mark.parametrize(("separator", "mark"), [(",", "."), (";", ","), ("\t", "."), (" ", ".")])
def test_a_clean_table_is_read_the_quick_way_and_exactly(separator, mark):
    lines = ["A title", "", *lines_of(["name", "precise", "whole"], separator, mark), ""]
    data = read_clean_rows(Delimited(lines, separator), None, None, [])
    assert list(data.row_numbers) == list(range(4, ROWS + 4))
    assert data.columns[0][5] == f"Ng, A{mark} 5"
    assert data.columns[1].values.tolist() == NUMBERS[:, 0].tolist()


@settings(max_examples=60)
@given(
    names=st.lists(st.sampled_from(list(COLUMNS)), min_size=1, max_size=4, unique=True),
    form=st.sampled_from([(",", "."), (";", ","), (";", "."), ("\t", ","), (" ", ".")]),
    odd_cell=st.none() | st.sampled_from(ODD_CELLS),
    odd_line=st.sampled_from([None, None, None, "", " ", "header", "1", "# a remark"]),
    footer=st.sampled_from([[], [""], ["", "Source: a survey of shops"]]),
    decimal=st.sampled_from([None, None, ".", ","]),
    drop_missing=st.booleans(),
)
def test_both_ways_agree(
    tmp_path_factory, names, form, odd_cell, odd_line, footer, decimal, drop_missing
):
    options = {"decimal": decimal, "drop_missing": drop_missing}
    separator, lines = form[0], lines_of(names, *form)
    if odd_cell is not None:
        lines[UNSAMPLED_ROW] = separator.join([odd_cell, *(COLUMNS[n][0] for n in names[1:])])
    if odd_line is not None:
        lines.insert(UNSAMPLED_ROW + 1, lines[0] if odd_line == "header" else odd_line)
    path = tmp_path_factory.getbasetemp() / "long.csv"
    path.write_text("\n".join(lines + footer), "utf-8")
    quick = outcome(path, **options)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(file_types, "read_clean_rows", lambda *_: None)
        assert quick == outcome(path, **options)

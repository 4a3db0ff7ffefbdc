"""Row numbers and subtotals are no data, and measurements that look like them are."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from facerec.data.tables import read_table

COUNT = 24
SALES = pd.DataFrame(np.random.default_rng(0).uniform(5, 90, (COUNT, 3)).round(2), columns=[*"abc"])
IN_ORDER, SHUFFLED = np.arange(1, COUNT + 1), np.random.default_rng(1).permutation(COUNT) + 1


@pytest.fixture
def read(tmp_path):
    def read(frame, header=True, **options):
        frame.to_csv(tmp_path / "sales.csv", index=False, header=header)
        return read_table(tmp_path / "sales.csv", **options)

    return read


def with_first(name, values):
    return pd.concat([pd.Series(values, name=name), SALES], axis=1)


@pytest.mark.parametrize("name", ["id", "No.", "PassengerId", "sample", "Nr", "Obs"])
@pytest.mark.parametrize("numbers", [IN_ORDER, IN_ORDER - 1, SHUFFLED])
def test_row_numbers_are_set_aside_until_they_are_named(read, name, numbers):
    table = read(with_first(name, numbers))
    assert (table.fitted, table.set_aside) == (("a", "b", "c"), {name: "row numbers"})
    table = read(with_first(name, numbers), columns=[f"{name},a"])
    assert table.fitted == (name, "a") and table.values[:, 0].tolist() == numbers.tolist()


@pytest.mark.parametrize("numbers", [7 * SHUFFLED + 1000, IN_ORDER // 2])
def test_an_identifier_need_not_count(read, numbers):
    assert read(with_first("customer_id", numbers)).fitted == ("a", "b", "c")


@pytest.mark.parametrize("name", ["subject", "Case", "PATIENTID", "Probennummer"])
def test_numbered_cases_are_set_aside_wherever_they_stand(read, name):
    assert read(SALES.assign(**{name: SHUFFLED + 100})).fitted == ("a", "b", "c")


def test_row_numbers_without_a_header(read):
    assert read(with_first("id", IN_ORDER), header=False).fitted == ("V2", "V3", "V4")


@pytest.mark.parametrize(
    ("name", "values"),
    [
        ("rooms", SHUFFLED % 7),
        ("age", 20 + 2 * SHUFFLED),
        ("NO", SHUFFLED**2),
        ("rank", SHUFFLED),
        ("year", 1990 + IN_ORDER),
    ],
)
def test_a_measurement_in_whole_numbers_stays(read, name, values):
    assert read(with_first(name, values)).fitted == (name, "a", "b", "c")


@pytest.mark.parametrize("label", ["Subtotal", "North Total", "Summe", "", "All of them"])
@pytest.mark.parametrize("has_grand_total", [False, True])
def test_subtotals_are_skipped_whatever_they_are_called(read, label, has_grand_total):
    named, parts = with_first("shop", [f"shop {at}" for at in IN_ORDER]), []
    for start in range(0, COUNT, 8):
        parts += [named[start : start + 8], SALES[start : start + 8].sum().to_frame().T]
    parts += [SALES.sum().to_frame().T] * has_grand_total
    table = read(pd.concat(parts).fillna({"shop": label}).round(2))
    assert_allclose(table.values, SALES)
    assert table.row_names == named["shop"].tolist()
    assert "row 10, 19" in "\n".join(table.notes)


def test_a_company_called_total_stays(read):
    names = [*(f"firm {at}" for at in range(COUNT - 5)), "Total", *"wxyz"]
    assert read(with_first("firm", names)).row_names == names


def test_identifiers_name_the_variables_of_a_turned_table(read):
    genes = 7 * SHUFFLED + 1000
    assert read(with_first("gene_id", genes), transpose=True).fitted == tuple(map(str, genes))

import datetime
import gzip
import struct
import zipfile

import numpy as np
import openpyxl
import pandas as pd
import pytest
import xlsxwriter
from hypothesis import given, settings
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from facerec.data.tables import delimited, file_types, find_column, read_table
from facerec.errors import FacerecError

CLEAN = "größe,price,delta\n54.5,125000,-0.5\n120.25,1349000.5,1.25\n77,999,-2.75\n"
GERMAN = CLEAN.replace(",", ";").replace(".", ",")
NAMES = ("größe", "price", "delta")
VALUES = [[54.5, 125000, -0.5], [120.25, 1349000.5, 1.25], [77, 999, -2.75]]


@pytest.fixture
def read(tmp_path):
    def read(content, **options):
        path = tmp_path / "homes.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return read_table(path, **options)

    return read


@pytest.fixture
def workbook(tmp_path):
    def workbook(**sheets):
        book = openpyxl.Workbook()
        book.remove(book.active)
        for title, rows in sheets.items():
            sheet = book.create_sheet(title)
            for row in rows:
                sheet.append(row)
        book.save(tmp_path / "homes.xlsx")
        return tmp_path / "homes.xlsx"

    return workbook


def grouped(text, gap, decimal):
    return text.replace("125000", f"125{gap}000").replace(
        f"1349000{decimal}5", f"1{gap}349{gap}000{decimal}5"
    )


FORMS = {
    "clean": CLEAN,
    "tabs": CLEAN.replace(",", "\t"),
    "bars": CLEAN.replace(",", "|"),
    "padded": CLEAN.replace(",", " , "),
    "spaces": CLEAN.replace(",", "   ").replace("\n", " \n  "),
    "spaces and decimal commas": GERMAN.replace(";", " "),
    "semicolons": GERMAN,
    "declared separator": "sep=;\n" + GERMAN,
    "thousands points": grouped(GERMAN, ".", ","),
    "thousands spaces": grouped(GERMAN, " ", ","),
    "thousands no-break spaces": grouped(GERMAN, "\xa0", ","),
    "thousands apostrophes": grouped(CLEAN, "’", "."),
    "thousands commas": CLEAN.replace("125000", '"125,000"').replace("1349000.5", '"13,49,000.5"'),
    "currency": GERMAN.replace("125000", "125.000 €").replace("999", "€999"),
    "unicode minus": CLEAN.replace("-", "−"),
    "accountants' minus": CLEAN.replace("-0.5", "(0.5)").replace("-2.75", "2.75-"),
    "exponents": CLEAN.replace("125000", "1.25E+05"),
    "bom": CLEAN.encode("utf-8-sig"),
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "empty rows": "\n" + CLEAN.replace("\n", "\n\n,,\n"),
    "trailing separator": CLEAN.replace("\n", ",\n"),
    "trailing separator on the data": CLEAN.replace("5\n", "5,\n"),
    "title": "Homes sold, by size\nYear:,2024\n\n" + CLEAN,
    "padded title": "Homes 2024;;\n;;\n" + GERMAN,
    "title over spaces": "Homes of 2024\n" + CLEAN.replace(",", " "),
    "numpy header": "# " + CLEAN.replace(",", " "),
    "comment": CLEAN.replace("\n77", "\n# checked twice\n77"),
    "units": CLEAN.replace("delta\n", "delta\nm²,EUR,-\n"),
    "repeated header": CLEAN.replace("\n77", "\ngröße,price,delta\n77"),
    "footer": CLEAN + "Total,1474999.5,-2\n\nSource: the land registry,,\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_clean_numbers(read, form):
    table = read(FORMS[form])
    assert (table.columns, table.fitted, table.set_aside) == (NAMES, NAMES, {})
    assert_array_equal(table.values, VALUES)
    assert table.row_names == ["1", "2", "3"]


@pytest.mark.parametrize(
    "text", [CLEAN, GERMAN, GERMAN.replace(";", " "), grouped(GERMAN, " ", ",")]
)
@pytest.mark.parametrize("title", ["", "Homes sold in 2024\n"])
def test_no_header(read, text, title):
    table = read(title + text.split("\n", 1)[1])
    assert table.columns == ("V1", "V2", "V3")
    assert_array_equal(table.values, VALUES)
    assert "--header" in table.notes[-1]


@pytest.mark.parametrize(
    ("content", "note"),
    [
        (FORMS["title"], "above the table: row 1 ('Homes sold by size'), row 2"),
        (FORMS["footer"], "under the table: row 5"),
        (FORMS["thousands points"], "'125.000' and its like are read as thousands"),
        ("id,a\n1,5\n2,9\n3,4\n", "'id' only numbers the rows"),
        ("date,a\n45306,5\n45390,9\n", "'date' is taken for dates"),
        ("a,w\n5,3 kg\n9,4 kg\n", "'3 kg' is no number"),
        ("a,car\n5,Fiat\n9,Saab\n2,Opel\n4,911\n1,Audi\n", "row 5 holds '911'"),
    ],
)
def test_what_is_assumed_is_noted(read, content, note):
    assert note in "\n".join(read(content).notes)


def test_a_clean_file_has_no_notes(read):
    assert read(CLEAN).notes == []


@pytest.mark.parametrize(
    ("text", "row_names"),
    [
        ('"","x","y"\n"p",1.5,2\n"q",3,4\n', ["p", "q"]),
        ('"","x","y"\n"1",1.5,2\n"2",3,4\n', ["1", "2"]),
        ('"x" "y"\n"Mazda RX4" 1.5 2\n"Fiat 128" 3 4\n', ["Mazda RX4", "Fiat 128"]),
        ('"x" "y"\n"1" 1.5 2\n"2" 3 4\n', ["1", "2"]),
        (",x,y\n0,1.5,2\n7,3,4\n", ["0", "7"]),
        ("Unnamed: 0,x,y\n0,1.5,2\n1,3,4\n", ["0", "1"]),
        ("address,x,y\n12345 Main St,1.5,2\n678 Elm St,3,4\n", ["12345 Main St", "678 Elm St"]),
    ],
)
def test_row_names(read, text, row_names):
    table = read(text)
    assert (table.columns, table.row_names) == (("x", "y"), row_names)
    assert list(table.set_aside.values()) == ["row names"]
    assert_array_equal(table.values, [[1.5, 2], [3, 4]])


def test_measurements_without_a_name_are_not_row_names(read):
    assert read(",x\n1.5,2\n2.5,4\n").columns == ("V1", "x")


@pytest.mark.parametrize(
    "date",
    [
        *["01.02.2024", "1.2.24", "2024-02-01", "2/1/2024", "2024-02-01T10:00:00Z", "20240201"],
        *["1 Feb 2024", "February 1, 2024", "01-Feb-24", "2024-02", "10:30"],
    ],
)
def test_columns_set_aside(read, date):
    table = read(f"kind;sold;a;gap;b\nflat;{date};1,5;;2\nflat;{date};3;NA;4\n")
    assert table.set_aside == {"kind": "text", "sold": "dates", "gap": "empty"}
    assert table.text["sold"] == [date, date]
    assert_array_equal(table.values, [[1.5, 2], [3, 4]])


@pytest.mark.parametrize(
    "cell", ["", "NA", "NaN", "inf", "-Inf", "#N/A", "1e999", "12O", "1.2.3", "1_0", "n.k.", "5%"]
)
def test_a_bad_number_is_located_dropped_or_excluded(read, cell):
    text = f"Homes\n\nname,a,b\np,1,2\nq,3,{cell}\nr,5,6\n"
    with pytest.raises(FacerecError, match=r"homes.csv: row 5, column 'b': .*--drop-missing"):
        read(text)
    dropped = read(text, drop_missing=True)
    assert (dropped.dropped_rows, dropped.row_names) == ([5], ["p", "r"])
    assert_array_equal(dropped.values, [[1, 2], [5, 6]])
    for kept in read(text, exclude=["B"]), read(text, columns=["a"]):
        assert (kept.columns, kept.fitted, kept.dropped_rows) == (("a", "b"), ("a",), [])
        assert_array_equal(kept.values, [[1, 2], [3, np.nan], [5, 6]])


@pytest.mark.parametrize("spoil", ["", "unknown", "{}x"])
def test_a_mostly_spoilt_column_stays_numeric(read, spoil):
    text = "a,b\n" + "".join(f"{n}.5,{spoil.format(n)}\n" for n in range(30)) + "9,7\n"
    with pytest.raises(FacerecError, match="row 2, column 'b'"):
        read(text)
    table = read(text, drop_missing=True)
    assert (table.values.tolist(), table.row_names) == ([[9, 7]], ["31"])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("1.5,oops,3\n4,5,6\n7,8,8\n", "row 1, column 'V2'"),
        ("a,b\nNA,NA\n1,2\n3,4\n", "row 2, column 'a'"),
        ("n,a,b\np,1,2\nq,3,4\nr,,\n", "row 4, column 'a'"),
        ("a;b\n1,5;2,5\n3,5;4.5\n", "row 3, column 'b'.*decimal mark"),
        ("a,b\n$1,2\n$3,4\n€5,6\n", "row 4, column 'a'.*unit"),
        ("a,b,c\n1,2,3\n4,5\n7,8,9\n", "row 3 has 2 cells"),
        ("a,b,c\n1,2,3\n7,8,9\n4,5,6,7\n", "row 4 has 4 cells"),
        ("a,b\n1,5,2,5\n3,5,4,5\n", "header in row 1 has 2 cells"),
        ('a,b\n1,"2\n3,4\n', "row 2 .*quotation"),
        ("a,b\nx,y\n", "no numbers"),
        ("\n\n", "empty"),
        (b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1", r"old \.xls"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR", "is not UTF-8 text"),
        (b"PK\x03\x04 cut short", "no readable xlsx"),
    ],
)
def test_refusals(read, text, message):
    with pytest.raises(FacerecError, match=message):
        read(text)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"columns": ["kind"]}, "'kind' holds no numbers"),
        ({"exclude": ["cost"]}, "no column 'cost'; choose from 'a', 'kind'"),
        ({"exclude": ["a"]}, "no numeric column is left"),
        ({"decimal": ";"}, "--decimal takes"),
        ({"encoding": "klingon"}, "--encoding"),
        ({"sheet": "One"}, "--sheet"),
    ],
)
def test_bad_options(read, options, message):
    with pytest.raises(FacerecError, match=message):
        read("a,kind\n1,x\n2,x\n", **options)


def test_ragged_rows_can_be_dropped(read):
    table = read("a,b,c\n1,2,3\n4,5\n7,8,9\n", drop_missing=True)
    assert (table.values.tolist(), table.dropped_rows) == ([[1, 2, 3], [7, 8, 9]], [3])


@pytest.mark.parametrize(
    ("text", "first"),
    [
        ("a,b\n1.234,5\n2.345,6\n", 1.234),
        ("a;b\n1.234;0,5\n2.345;6\n", 1234),
        ("a;b\n1.234;0.500\n2.345;6\n", 1.234),
        ("a;b\n1,234;0,5\n2,345;6\n", 1.234),
        ('a,b\n"1,234",0.5\n"2,345",6\n', 1234),
        ("a;b\n1.234;1.000.000\n2.345;6\n", 1234),
        ("a;b\n12,5 %;5\n3%;6\n", 12.5),
    ],
)
def test_the_whole_file_decides_the_decimal_mark(read, text, first):
    assert read(text).values[0, 0] == first


@pytest.mark.parametrize(
    ("text", "with_point", "with_comma"),
    [("a;b\n1.234;5\n2.345;6\n", 1.234, 1234), ('a,b\n"1,234",5\n"2,345",6\n', 1234, 1.234)],
)
def test_an_ambiguous_decimal_mark_is_asked_for(read, text, with_point, with_comma):
    with pytest.raises(FacerecError, match=r"row 2, column 'a'.*1\.234 or 1234; give --decimal"):
        read(text)
    assert read(text, decimal=".").values[0, 0] == with_point
    assert read(text, decimal=",").values[0, 0] == with_comma


def test_one_slip_does_not_decide_the_decimal_mark(read):
    with pytest.raises(FacerecError, match="--decimal"):
        read("a;b\n" + "1,234;2,345\n" * 20 + "1.5;3,456\n")


@pytest.mark.parametrize(
    ("header", "names"),
    [("land,2019,2020", ("2019", "2020")), (",0,1", ("0", "1")), ("ore,Na,K", ("Na", "K"))],
)
def test_headers_that_look_like_data(read, header, names):
    table = read(f"{header}\np,1.5,2\nq,3,4\n")
    assert (table.columns, table.values.tolist()) == (names, [[1.5, 2], [3, 4]])


def test_a_counting_first_row_is_asked_about(read):
    text = "0,1,2\n5,3,8\n9,1,4\n"
    with pytest.raises(FacerecError, match="--header or --no-header"):
        read(text)
    assert read(text, header=True).columns == ("0", "1", "2")
    assert read(text, header=False).values[:, 0].tolist() == [0, 5, 9]


def test_totals_are_known_by_their_sums(read):
    text = "land,a,b\np,1,20\nq,2,30\nr,4,10\ns,3,15\n"
    assert read(text + "World,10,75\n").row_names == list("pqrs")
    assert read(text + "World,10,74\n").row_names == [*"pqrs", "World"]


def test_a_category_called_average_is_no_summary(read):
    table = read("grade,a,b\naverage,1,2\ngood,3,4\naverage,5,7\n")
    assert table.text["grade"] == ["average", "good", "average"]


def test_duplicate_names_become_unique(read):
    assert read("a,a,a.1,a\n1,5,2,7\n3,4,9,1\n").columns == ("a", "a.2", "a.1", "a.3")


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("cp1251", "цена"), ("cp1252", "größe"), ("utf-16", "größe"), ("utf-16-le", "size")],
)
def test_another_encoding_is_refused_until_it_is_given(read, encoding, name):
    content = f"{name};b\n1;2\n4;3\n".encode(encoding)
    with pytest.raises(FacerecError, match=r"is not UTF-8 text.*CSV UTF-8.*--encoding"):
        read(content)
    assert read(content, encoding=encoding).columns == (name, "b")


def test_find_column():
    assert find_column("PRICE", ["size", "Price"]) == "Price"
    assert find_column("x", ["X", "x"]) == "x"
    with pytest.raises(FacerecError, match="more than one"):
        find_column("ab", ["AB", "Ab"])


@pytest.mark.parametrize("suffix", ["csv", "xlsx"])
def test_what_pandas_writes(tmp_path, suffix):
    values = np.random.default_rng(0).normal(size=(300, 4)).round(9)
    frame, path = pd.DataFrame(values), tmp_path / f"frame.{suffix}"
    (frame.to_csv if suffix == "csv" else frame.to_excel)(path)
    table = read_table(path)
    assert table.columns == ("0", "1", "2", "3")
    assert_array_equal(table.values, values)


def test_workbook(workbook):
    day = datetime.date(2024, 2, 1)
    homes = [["Homes"], [], [None, "sold", "a", "b"], [None, day, 1.234, "2,5"], [None, day, 3, 4]]
    path = workbook(About=[["Read me"]], Homes=homes, Old=[["c"], [7], [8]])
    table = read_table(path)
    assert (table.columns, table.text) == (("a", "b"), {"sold": ["2024-02-01"] * 2})
    assert_array_equal(table.values, [[1.234, 2.5], [3, 4]])
    assert "read sheet 'Homes'" in table.notes[0]
    assert read_table(path, sheet="old").values.tolist() == [[7], [8]]
    with pytest.raises(FacerecError, match="--sheet takes 'About', 'Homes', 'Old'"):
        read_table(path, sheet="New")


def test_formulas_without_results(workbook):
    path = workbook(Homes=[["a", "b"], [1, "=A2*2"], [3, "=A3*2"]])
    with pytest.raises(FacerecError, match=r"row 2, column 'b': the formula '=A2\*2' has no"):
        read_table(path)


@pytest.mark.parametrize("mode", ["auto", "manual"])
def test_the_zeros_that_xlsxwriter_stores_are_no_results(tmp_path, mode):
    with xlsxwriter.Workbook(path := tmp_path / "homes.xlsx") as book:
        book.set_calc_mode(mode)
        sheet = book.add_worksheet()
        sheet.write_row(0, 0, ["a", "b", "c"])
        for row, value in enumerate([0, 3, 7], 1):
            sheet.write_row(row, 0, [value, f"=A{row + 1}+1"])
            sheet.write_formula(row, 2, f"=A{row + 1}*2", value=2 * value)
    with pytest.raises(FacerecError, match=r"row 2, column 'b': the formula '=A2\+1' has no"):
        read_table(path)
    assert read_table(path, exclude=["b"]).values[:, ::2].tolist() == [[0, 0], [3, 6], [7, 14]]


def test_a_strict_workbook_is_named(workbook, tmp_path):
    usual = openpyxl.xml.constants.SHEET_MAIN_NS.encode()
    with (
        zipfile.ZipFile(workbook(Homes=VALUES)) as ordinary,
        zipfile.ZipFile(tmp_path / "strict.xlsx", "w") as strict,
    ):
        for name in ordinary.namelist():
            part = ordinary.read(name)
            strict.writestr(
                name, part.replace(usual, b"http://purl.oclc.org/ooxml/spreadsheetml/main")
            )
    with pytest.raises(FacerecError, match=r"Strict Open XML.*ordinary"):
        read_table(tmp_path / "strict.xlsx")


def test_a_comment_does_not_choose_the_encoding(read):
    assert read("# encoding: latin-1\n" + CLEAN).columns == NAMES


def test_a_workbook_that_claims_to_be_huge(workbook):
    path = workbook(Homes=[["a"], [1]])
    with zipfile.ZipFile(path) as archive:
        size_field = archive.start_dir + 24
    data = bytearray(path.read_bytes())
    struct.pack_into("<I", data, size_field, 2**31)
    path.write_bytes(data)
    with pytest.raises(FacerecError, match="unpacks to more than"):
        read_table(path)


@pytest.mark.parametrize(
    ("module", "limit"),
    [
        (file_types, "MAX_TABLE_BYTES"),
        (delimited, "MAX_TABLE_CELLS"),
        (delimited, "MAX_TABLE_COLUMNS"),
    ],
)
def test_limits(read, monkeypatch, module, limit):
    monkeypatch.setattr(module, limit, 2)
    with pytest.raises(FacerecError, match="past the limit"):
        read(CLEAN)


def test_a_gzipped_table_is_read_and_a_cut_one_is_refused(read):
    packed = gzip.compress(CLEAN.encode())
    assert read(packed).values.tolist() == read(CLEAN).values.tolist()
    with pytest.raises(FacerecError, match="unreadable"):
        read(packed[:-12])


def test_any_bytes_give_a_table_or_our_error(read, workbook, damaged):
    files = [form if isinstance(form, bytes) else form.encode() for form in FORMS.values()]
    files += [b"", workbook(Homes=[NAMES, *VALUES]).read_bytes()]
    tables = []

    @settings(max_examples=500)
    @given(damaged(files), st.sampled_from([None, True, False]), st.booleans())
    def check(content, header, drop_missing):
        try:
            table = read(content, header=header, drop_missing=drop_missing)
        except FacerecError as error:
            assert "\n" not in str(error)
            return
        assert table.values.shape == (len(table.row_names), len(set(table.columns)))
        assert table.values.size and np.isfinite(table.values).all()
        tables.append(table)

    check()
    assert len(tables) > 50


@pytest.mark.parametrize("corner", ["sample", ""])
def test_wavelengths_as_names_are_not_taken_for_data(tmp_path, corner):
    path = tmp_path / "spectra.csv"
    path.write_text(f"{corner},400.5,410,425.5\na,0.1,0.2,0.3\nb,0.4,0.1,0.9\nc,0.2,0.8,0.1\n")
    with pytest.raises(FacerecError, match="could be names or data"):
        read_table(path)
    assert read_table(path, header=True).columns == ("400.5", "410", "425.5")
    assert len(read_table(path, header=False).values) == 4


def test_one_column_of_decimal_commas_is_not_split(tmp_path):
    path = tmp_path / "lengths.csv"
    path.write_text("length\n1,5\n7,25\n3,75\n")
    with pytest.raises(FacerecError, match="one number or two"):
        read_table(path)
    assert read_table(path, decimal=",").values.tolist() == [[1.5], [7.25], [3.75]]
    assert read_table(path, decimal=".").values.tolist() == [[1, 5], [7, 25], [3, 75]]


def test_a_spreadsheets_day_counts_are_dates_if_their_name_says_so(read):
    text = "Order Date,candidates,a\n45306,45001,5\n45390,47002,9\n"
    assert read(text).fitted == ("candidates", "a")
    assert read(text, columns=["Order Date"]).values[:, 0].tolist() == [45306, 45390]

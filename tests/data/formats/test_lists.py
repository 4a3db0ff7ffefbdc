import pytest

from facerec import FacerecError, FacerecWarning, load_dataset

FILES = ["faces/1.png", "faces/2 b.png", "faces/3.png"]
LABELS = ["café", "red, dark", "007"]
CLEAN = "faces/1.png;café\nfaces/2 b.png;red, dark\nfaces/3.png;007\n"


def rows(form, header=""):
    entries = enumerate(zip(FILES, LABELS, strict=True))
    return header + "".join(form.format(file, label, n=n) + "\n" for n, (file, label) in entries)


FORMS = {
    "clean": CLEAN,
    "no last newline": CLEAN.strip(),
    "windows": CLEAN.replace("/", "\\").replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "bom": CLEAN.encode("utf-8-sig"),
    "tabs": rows("{}\t{}"),
    "decomposed": CLEAN.replace("é", "e\u0301"),
    "no-break space": CLEAN.replace(", ", ",\xa0"),
    "commas": rows('{},"{}"', "path,label\n"),
    "bars and padding": rows(" {} | {} "),
    "spaces": rows('"{}" "{}"'),
    "encoding comment": "# encoding: latin-1\n" + CLEAN,
    "label first": rows("{1};{0}", "who;photo\n"),
    "empty rows and columns": rows(";{};;{};\n;;;"),
    "title": "sep=;\nPhotos (.png) of 01/02/2024\n\nfile;who\n" + CLEAN,
    "comments": rows("{};{}\n#note\n# a remark; with a separator\n#faces/1.png;out"),
    "named columns": rows("x;{};;{};{n}", "name;path;note;Label;age\n"),
    "row numbers": rows('{n},{},"{}"', ",path,label\n"),
}


@pytest.fixture
def read(photos):
    folder = photos(*FILES, "#1.png", "# 2.png")

    def read(content, **options):
        path = folder / "list.csv"
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        dataset = load_dataset(path, **options)
        files = [file[len(str(folder)) + 1 :].replace("\\", "/") for file in dataset.files]
        return files, dataset.labels.tolist()

    return read


@pytest.mark.parametrize("form", FORMS)
def test_every_form_reads_the_same(read, form):
    assert read(FORMS[form]) == (FILES, LABELS)


@pytest.mark.parametrize(
    ("text", "files", "labels"),
    [
        ("#1.png;a\n# 2.png;#b\n", ["#1.png", "# 2.png"], ["a", "#b"]),
        ("#1;faces/1.png\n", ["faces/1.png"], ["#1"]),
        ("a; b,faces/1.png\n", ["faces/1.png"], ["a; b"]),
        ("faces/1.png;label\nfaces/3.png;NA\n", ["faces/1.png", "faces/3.png"], ["label", "NA"]),
    ],
)
def test_odd_entries_are_kept(read, text, files, labels):
    assert read(text) == (files, labels)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("faces/1.png\n" + CLEAN, "line 1 "),
        ("faces/1.png a\n" + CLEAN, "line 1 "),
        ("faces/1.png,a\n" + CLEAN, "line 1 "),
        ("faces/1.pgn;a\n" + CLEAN, "line 1 "),
        (CLEAN + "#1.png\n", "line 4 "),
        (CLEAN + "faces/1.png;\n", "line 4 "),
        (CLEAN + "faces/1.png;;blurred\n", "line 4 "),
        (rows("{},{}"), "line 2 .*quote a label"),
        (rows("{},{}", "path,label\n"), "line 3 .*quote a label"),
        (rows("{};{};{n}"), "line 1 .*name the label column"),
        ("faces/9.png;a\n", r"9\.png: unreadable image: No such file"),
        ("faces/9.png 0\nfaces/8.png 1\n", r"9\.png: unreadable image: No such file"),
        ("faces/1.png 0\nfaces/2 b.png 1\n", "line 2 .*or a path"),
        (CLEAN.replace("007", '"007'), "row 3 .*quotation marks"),
        (rows("{}"), "is not DATA: it names images, but no labels"),
        ("path;label", "no line names an image"),
        ("", "is not DATA: it is empty"),
        (bytes(range(256)), "is not UTF-8 text"),
    ],
)
def test_what_is_unclear_is_refused(read, text, message):
    with pytest.raises(FacerecError, match=message):
        read(text)


def test_a_space_may_separate_the_path_from_the_label(read):
    assert read("faces/1.png 0\nfaces/3.png  12\n") == (FILES[::2], ["0", "12"])


@pytest.mark.parametrize(
    ("encoding", "label"), [("cp1250", "Łukasz"), ("cp1251", "Пётр"), ("cp932", "山田ソ")]
)
def test_another_code_page_is_refused_until_it_is_given(read, encoding, label):
    content = f"faces/1.png;{label}\n".encode(encoding)
    with pytest.raises(FacerecError, match=r"line 1 is not UTF-8 text.*--encoding"):
        read(content)
    assert read(content, encoding=encoding)[1] == [label]


def test_absolute_paths(read, tmp_path):
    assert read(f"{tmp_path / FILES[0]};a") == (FILES[:1], ["a"])


def test_labels_that_differ_only_in_case_get_a_warning(read):
    with pytest.warns(FacerecWarning, match="differ only in case"):
        read("faces/1.png;Cat\nfaces/3.png;cat\n")


@pytest.mark.parametrize("start", ["", "set/"])
@pytest.mark.parametrize("encoding", [None, "utf-16"])
def test_a_folder_with_two_lists_has_their_split(photos, start, encoding):
    folder = photos(*(f"set/images/{at}.png" for at in range(3))) / "set"
    for name, numbers in (("train.txt", [0, 2]), ("test.txt", [1])):
        lines = "".join(f"{start}images/{at}.png {at + 7}\n" for at in numbers)
        (folder / name).write_text(lines, encoding or "utf-8")
    train, test = load_dataset(folder, encoding=encoding).split()
    assert (train.labels.tolist(), test.labels.tolist()) == (["7", "9"], ["8"])
    assert test.paths == [folder / "images" / "1.png"]
    if encoding:
        with pytest.raises(FacerecError, match=r"train\.txt: line 1 is not UTF-8"):
            load_dataset(folder)

"""What may be replaced, who may read it and which paths it shows, for every command that writes.

To cover a new command or a new flag, add a row to WRITES.
"""

import os
import shutil
import stat
from dataclasses import dataclass
from pathlib import Path

import pytest
import typer
from PIL import Image

import facerec
from facerec.cli.program import application
from facerec.figures import canvas

pytestmark = pytest.mark.filterwarnings("ignore::facerec.FacerecWarning")


@dataclass(frozen=True)
class Write:
    """A command line. IN is the folder of inputs, and OUT the file or folder that is tested."""

    line: str
    is_one_file: bool = False  # which the user names; otherwise we name the files in a folder
    has_private_source: bool = True

    def run(self, cli, inputs, out):
        return cli(
            *(
                word.replace("IN/", f"{inputs}/").replace("OUT", str(out))
                for word in self.line.split()
            )
        )


DENOISE = "denoise IN/photos/s1 --learn-from IN/photos --method shrink"
SHEET = "sheet eigenfaces --faces IN/photos -l 3"
WRITES = [
    Write("train IN/photos --method eigen -o OUT", is_one_file=True),
    Write("pca IN/table.csv -o OUT", is_one_file=True),
    Write(f"{DENOISE} -o spare --model OUT", is_one_file=True),
    Write("check IN/class/ada.py --marks OUT", is_one_file=True),
    Write("check IN/class/ada.py --feedback OUT"),
    Write(f"{DENOISE} -o OUT"),
    Write(f"{SHEET} --reports OUT --models spare"),
    Write(f"{SHEET} --reports spare --models OUT"),
    Write("assign OUT", has_private_source=False),
    Write("assign spare --key OUT", has_private_source=False),
    Write("predict IN/faces.model IN/photos/s1 --copy-to OUT"),
    Write("predict IN/faces.model IN/photos/s1 --annotate OUT"),
    Write("predict IN/faces.model IN/photos/s1/0.png --report OUT"),
    Write("read IN/digits.model IN/page.png --annotate OUT"),
    Write("read IN/digits.model IN/page.png --report OUT"),
    Write("evaluate IN/faces.model IN/photos:test --report OUT"),
    Write("sweep IN/photos --report OUT"),
    Write("reconstruct IN/faces.model IN/photos/s1/0.png --report OUT"),
    Write("compare IN/photos --folds 2 --report OUT"),
    Write("info IN/faces.model --report OUT"),
    Write("info IN/photos --report OUT"),
    Write("pca IN/table.csv --report OUT"),
    Write("project IN/pca.model IN/table.csv --report OUT"),
    Write("embed IN/photos --report OUT"),
]
CHANGE_THEIR_MODEL = ["enroll OUT IN/photos/s1/0.png --label ada", "forget OUT s1"]
WRITE_NOTHING = {"verify", "serve"}
ONLY_READ = {"--mask", "check --key"}


def each(rows):
    return pytest.mark.parametrize("write", rows, ids=lambda row: row.line)


@pytest.fixture(scope="module")
def originals(tmp_path_factory, orl, mnist):
    folder = tmp_path_factory.mktemp("originals")
    faces = orl[0].subset(slice(15))
    for at, (face, label) in enumerate(zip(faces.images, faces.labels, strict=True)):
        (folder / "photos" / label).mkdir(parents=True, exist_ok=True)
        Image.fromarray(face[::4, ::4]).save(folder / f"photos/{label}/{at}.png")
    photos = facerec.load_dataset(folder / "photos")
    facerec.Recognizer("eigen", calibrate=False).fit(photos).save(folder / "faces.model")
    digits = mnist[0].subset(slice(200))
    facerec.Recognizer("eigen", n_components=10).fit(digits).save(folder / "digits.model")
    Image.fromarray(digits.images[0]).save(folder / "page.png")
    (folder / "table.csv").write_text("a,b\n1,5\n3,2\n4,9\n7,1\n")
    facerec.save_model(facerec.PCA().fit([[1, 5], [3, 2], [4, 9]]), folder / "pca.model")
    (folder / "class").mkdir()
    (folder / "class/ada.py").write_text("def encode(X, mean, components):\n    pass\n")
    return folder


@pytest.fixture
def inputs(originals, tmp_path, monkeypatch):
    """Everyone may read them. Figures are not drawn, as their pixels do not matter here."""
    Image.new("L", (9, 9)).save(blank := tmp_path / "blank.png")

    def texts_of(figure, formats):
        texts = (text.get_text() for text in figure.findobj(lambda it: hasattr(it, "get_text")))
        return dict.fromkeys(formats, blank.read_bytes() + " ".join(map(str, texts)).encode())

    monkeypatch.setattr(canvas, "encoded_as", texts_of)
    monkeypatch.chdir(tmp_path)
    copy = shutil.copytree(originals, tmp_path / "login-name")
    for path in (copy, *copy.rglob("*")):
        path.chmod(0o755 if path.is_dir() else 0o644)
    before = os.umask(0o022)
    yield copy
    os.umask(before)


def files_at(out):
    return [path for path in (out, *out.rglob("*")) if path.is_file()]


def shown_files(out):
    return [file for file in files_at(out) if "/." not in file.as_posix()]


def test_every_command_and_flag_that_writes_has_a_row():
    lines = [row.line.split() for row in WRITES] + [line.split() for line in CHANGE_THEIR_MODEL]
    covered = {(words[0], words[words.index("OUT") - 1]) for words in lines}
    commands = typer.main.get_command(application()).commands
    assert commands.keys() == {command for command, _ in covered} | WRITE_NOTHING
    for name, command in commands.items():
        for flag in command.params:
            if flag.param_type_name == "option" and flag.metavar in ("DIR", "FILE", "MODEL", "FIT"):
                is_read = ONLY_READ & {flag.opts[0], f"{name} {flag.opts[0]}"}
                assert is_read or covered & {(name, word) for word in flag.opts}, (name, flag.opts)


@each([row for row in WRITES if not row.is_one_file])
def test_in_a_folder_only_our_unchanged_files_are_replaced(cli, inputs, write):
    out = Path("out")
    assert write.run(cli, inputs, out).status == 0
    names = sorted(files_at(out))
    assert names and write.run(cli, inputs, out).status == 0
    assert sorted(files_at(out)) == names
    assert not [file for file in names if b"login-name" in file.read_bytes()]

    edited = {file: file.read_bytes() + b"\n" for file in shown_files(out)}
    for is_recorded in (True, False):  # without the record, they are the user's own files
        for file in files_at(out) if not is_recorded else ():
            file.unlink()
        for file, content in edited.items():
            file.write_bytes(content)
        outcome = write.run(cli, inputs, out)
        assert {file: file.read_bytes() for file in edited} == edited
        if outcome.status:
            assert outcome.err.splitlines()[-1].startswith("error: out")
        else:
            assert len(shown_files(out)) > len(edited)


@each([row for row in WRITES if row.is_one_file])
def test_a_named_file_replaces_only_its_own_kind(cli, inputs, write):
    out = Path("out.model")
    assert [write.run(cli, inputs, out).status for _ in range(2)] == [0, 0]
    own = "faces" if write.line.startswith("train") else write.line.split()[0]
    for other in {"faces.model", "pca.model", "table.csv", "class/ada.py"} - {f"{own}.model"}:
        shutil.copy(inputs / other, out)
        outcome = write.run(cli, inputs, out)
        assert outcome.status == 1 and "error: out.model: exists, and is not" in outcome.err
        assert out.read_bytes() == (inputs / other).read_bytes()


@pytest.mark.parametrize("line", CHANGE_THEIR_MODEL)
def test_only_a_recogniser_is_changed(cli, inputs, line):
    before = (inputs / "pca.model").read_bytes()
    assert Write(line).run(cli, inputs, inputs / "pca.model").status == 1
    assert (inputs / "pca.model").read_bytes() == before


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
@each([row for row in WRITES if row.has_private_source])
def test_what_is_made_from_private_files_is_private(cli, inputs, write):
    for file in files_at(inputs):
        file.chmod(0o600)
    assert write.run(cli, inputs, out := Path("out")).status == 0
    assert {stat.S_IMODE(file.stat().st_mode) for file in files_at(out)} == {0o600}


def test_a_report_does_not_replace_that_of_another_command(cli, inputs):
    assert cli("sheet", "not-clustering").status == 0
    before = {file: file.read_bytes() for file in files_at(Path("reports"))}
    outcome = cli("info", "missing.model", "--report", "reports")
    assert outcome.status == 1 and "reports: holds the report of not-clustering" in outcome.err
    with pytest.raises(facerec.FacerecError, match="holds the report of not-clustering"):
        facerec.sheet.run("cloud-3d").save("reports")
    assert {file: file.read_bytes() for file in files_at(Path("reports"))} == before


def test_the_sheet_keeps_a_model_into_which_people_were_enrolled(cli, inputs):
    sheet = Write(SHEET)
    assert sheet.run(cli, inputs, "").status == 0
    cli("enroll", "models/eigenfaces.model", inputs / "photos/s1/0.png", "--label", "ada")
    assert "the new one is eigenfaces-new.model" in sheet.run(cli, inputs, "").err
    assert "ada" in facerec.load_model("models/eigenfaces.model").classes_
    assert "ada" not in facerec.load_model("models/eigenfaces-new.model").classes_


def test_a_report_names_a_file_from_its_data_folder_down(cli, inputs):
    answers = cli("predict", inputs / "faces.model", inputs / "photos", "--report", "r", "--json")
    assert answers.json[0]["file"] == str(inputs / "photos/s1/0.png")
    rows = Path("r/tables/predict-answers.csv").read_text().splitlines()
    assert Path(rows[1].split(",")[0]) == Path("photos/s1/0.png")

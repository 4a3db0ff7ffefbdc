"""Read the numbers in images, and show where each digit was found."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

from facerec.data.labels import legible
from facerec.data.loading import only_image_files
from facerec.errors import FacerecError, counted, failure
from facerec.files import keep_out_of, protect
from facerec.levels import Levels
from facerec.progress import track
from facerec.recognition.model_file import read_model
from facerec.recognition.reading import PageReading, check_reads, read_page

if TYPE_CHECKING:
    from PIL import Image

    from facerec.report.result import Result

MOST_PICTURED, PICTURE_SIDE = 20, 1400


@dataclass(frozen=True)
class ReadFile:
    path: Path
    reading: PageReading
    failure: dict[str, str] = field(default_factory=dict)  # why there is no reading

    @property
    def error(self) -> str | None:
        return self.failure.get("error")

    @property
    def name(self) -> str:
        return legible(str(self.path))

    def record(self) -> dict[str, Any]:
        return {"file": self.name, **asdict(self.reading), **self.failure}


def read_files(
    model_file: Path, inputs: Sequence[str], levels: Levels | None = None
) -> list[ReadFile]:
    """An unreadable image gets an error, and the others are still read."""
    model = read_model(model_file)
    check_reads(model)
    protect(paths := only_image_files(inputs))
    files = []
    for path in track(paths, "Reading pages"):
        try:
            files.append(ReadFile(path, read_page(model, path, levels=levels)))
        except FacerecError as error:
            files.append(ReadFile(path, PageReading([], []), failure(error)))
    return files


def write_annotated(files: Sequence[ReadFile], inputs: Sequence[str], folder: Path) -> None:
    """Write each image with its boxes and readings."""
    from facerec.workflows.predict import write_photo

    each = track(files, "Annotating")
    keep_out_of(inputs, folder, (write_photo(_annotated(f), f.path, folder) for f in each))


def describe(model_name: str, files: Sequence[ReadFile]) -> "Result":
    from facerec.report.result import Result, by_column

    result = Result("read", "Readings", f"Which numbers does the model {model_name} read?")
    digits = [(file.name, digit) for file in files for digit in file.reading.digits]
    doubtful = sum(digit.unsure for _, digit in digits)
    result.numbers = {"images": len(files), "digits": len(digits), "unsure": doubtful}
    result.headline = (
        f"The model finds {counted(len(digits), 'digit')} in {counted(len(files), 'image')}, "
        f"and is unsure of {doubtful:,}."
    )
    result.add_text(
        f"{result.headline} It is unsure of a mark that is far from every training digit. Such "
        "a mark is a question mark in its line, and its box is red."
    )
    lines = [(file.name, *line) for file in files for line in enumerate(file.reading.lines)]
    if lines:
        table = by_column(["file", "line", "text"], lines)
        result.add_table("lines", "The lines, counted from 0 at the top.", table, shown=200)
    for at, file in enumerate(files[:MOST_PICTURED], 1):
        _add_picture(result, f"page-{at}", file)
    if len(files) > MOST_PICTURED:
        result.add_text(f"Only the first {MOST_PICTURED} are pictured; --annotate draws them all.")
    if digits:
        names = ["file", "line", "label", "unsure", "confidence", "left", "top", "right", "bottom"]
        rows = [
            (name, d.line, d.label, "yes" if d.unsure else "no", d.confidence, *d.box)
            for name, d in digits
        ]
        result.add_table("digits", "Every digit, with its box.", by_column(names, rows), ".3g")
    return result


def _add_picture(result: "Result", name: str, file: ReadFile) -> None:
    from facerec.figures.annotation import photo_figure

    picture = _annotated(file)
    if boxes := [digit.box for digit in file.reading.digits]:
        left, top, right, bottom = zip(*boxes, strict=True)
        margin = 2 * (boxes[0][3] - boxes[0][1])
        start = max(0, min(left) - margin), max(0, min(top) - margin)
        stop = min(picture.width, max(right) + margin), min(picture.height, max(bottom) + margin)
        picture = picture.crop((*start, *stop))
    picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    caption = f"The writing in {file.name}, with each digit's box and reading."
    alt = f"It reads: {', '.join(file.reading.lines) or 'nothing'}."
    result.add_figure(name, lambda: photo_figure(picture), caption, alt)


def _annotated(file: ReadFile) -> "Image.Image":
    from facerec.figures.annotation import NamedBox, annotated
    from facerec.imaging.decoding import decode

    digits = [NamedBox(digit.box, digit.label, digit.unsure) for digit in file.reading.digits]
    return annotated(decode(file.path, mode="RGB").image, digits)

"""Read the numbers in images, and show where each was found."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from itertools import groupby
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image, ImageOps

from facerec.data.labels import legible
from facerec.data.loading import only_image_files
from facerec.errors import FacerecError, counted, failure
from facerec.files import keep_out_of, protect
from facerec.imaging.decoding import decode, is_image
from facerec.imaging.geometry import Box
from facerec.levels import Levels
from facerec.progress import track
from facerec.recognition.model_file import read_model
from facerec.recognition.reading import PageReading
from facerec.recognition.reading.pages import check_reads, read_page
from facerec.recognition.reading.teaching import default_model
from facerec.storage.archive import is_model_file

if TYPE_CHECKING:
    from facerec.report.result import Result

MOST_PICTURED, PICTURE_SIDE = 20, 1400
MOST_ENLARGED, ENLARGED_SIZE = 200, (360, 180)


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


def model_and_images(arguments: list[str]) -> tuple[Path | None, list[str]]:
    """The first of several is the model, unless it is an image or a folder."""
    first, others = Path(arguments[0]), arguments[1:]
    if not others and is_model_file(first):
        raise FacerecError(f"{first}: is a model; name the images to read after it")
    is_model = others and (is_model_file(first) or not (first.is_dir() or is_image(first)))
    return (first, others) if is_model else (None, arguments)


def read_files(
    model_file: Path | None, inputs: Sequence[str], levels: Levels | None = None
) -> list[ReadFile]:
    """An unreadable image gets an error, and the others are still read."""
    if model := model_file and read_model(model_file):
        check_reads(model)
    protect(paths := only_image_files(inputs))
    model = model or default_model()
    files = []
    for path in track(paths, "Reading pages"):
        try:
            files.append(ReadFile(path, read_page(model, path, levels=levels)))
        except FacerecError as error:
            files.append(ReadFile(path, PageReading(), failure(error)))
    return files


def write_annotated(files: Sequence[ReadFile], inputs: Sequence[str], folder: Path) -> None:
    """Write each image with its boxes and readings."""
    from facerec.workflows.predict import write_photo

    each = track(files, "Annotating")
    keep_out_of(inputs, folder, (write_photo(_annotated(f), f.path, folder) for f in each))


def describe(model_file: Path | None, files: Sequence[ReadFile]) -> "Result":
    from facerec.report.findings import ImageRow
    from facerec.report.result import Result, by_column

    model = f"the model {model_file}" if model_file else "the default model"
    result = Result("read", "Readings", f"Which numbers does {model} read?")
    read, failed = [f for f in files if not f.error], [(f.name, f.error) for f in files if f.error]
    numbers = [(file, number) for file in read for number in file.reading.numbers]
    doubtful = [(file, number) for file, number in numbers if number.unsure]
    result.numbers = {
        "images": len(read),
        "unreadable": len(failed),
        "digits": sum(len(file.reading.digits) for file in read),
        "numbers": len(numbers),
        "unsure": len(doubtful),
    }
    result.headline = (
        f"The model finds {counted(len(numbers), 'number')} in {counted(len(read), 'image')}, "
        f"and is unsure of {len(doubtful):,}."
    ) + f" It could not read {counted(len(failed), 'file')}." * bool(failed)
    result.add_text(f"{result.headline} A question mark stands for a doubtful or unknown mark.")
    if failed:
        table = by_column(["file", "cause"], failed)
        result.add_table("unreadable", "The files that could not be read.", table, shown=200)
    if doubtful:
        rows = []
        for file, some in groupby(doubtful[:MOST_ENLARGED], key=lambda pair: pair[0]):
            image = decode(file.path).image
            for _, number in some:
                caption = f"{number.text} in line {number.line} of {file.path.name}"
                picture = enlarged(image, number.box, file.reading.turned)
                rows.append(ImageRow([picture], [legible(caption)]))
        which = f"The first {len(rows)} doubtful" if len(rows) < len(doubtful) else "The doubtful"
        result.add_image_rows(rows, f"{which} numbers, each with its reading.")
    lines = [(file.name, *line) for file in read for line in enumerate(file.reading.lines or [""])]
    if lines:
        table = by_column(["file", "line", "text"], lines)
        result.add_table("lines", "The lines, counted from 0 at the top.", table, shown=200)
    for at, file in enumerate(read[:MOST_PICTURED], 1):
        _add_picture(result, f"page-{at}", file)
    if len(read) > MOST_PICTURED:
        result.add_text(f"Only the first {MOST_PICTURED} are pictured; --annotate draws them all.")
    if numbers:
        names = ["file", "line", "text", "unsure", "left", "top", "right", "bottom"]
        cells = [(f.name, n.line, n.text, "yes" if n.unsure else "no", *n.box) for f, n in numbers]
        result.add_table("numbers", "Every number, with its box.", by_column(names, cells))
    return result


def enlarged(image: Image.Image, box: Box | None = None, turned: int = 0) -> np.ndarray:
    """A grey image, or a box of it with a margin, at a size at which its writing can be judged."""
    if box:
        margin = max(4, min(box[2] - box[0], box[3] - box[1]) // 2)
        image = image.crop(_widened(box, margin, image))
    image = ImageOps.autocontrast(image.rotate(turned, expand=True))
    return np.asarray(ImageOps.pad(image, ENLARGED_SIZE, color=255))


def _widened(box: Box, margin: int, image: Image.Image) -> Box:
    left, top, right, bottom = box
    start = max(0, left - margin), max(0, top - margin)
    return *start, min(image.width, right + margin), min(image.height, bottom + margin)


def _add_picture(result: "Result", name: str, file: ReadFile) -> None:
    from facerec.figures.annotation import photo_figure

    picture = _annotated(file, is_cropped=True)
    picture.thumbnail((PICTURE_SIDE, PICTURE_SIDE))
    caption = f"The writing in {file.name}, with each number's box and reading."
    alt = f"It reads: {', '.join(file.reading.lines) or 'nothing'}."
    result.add_figure(name, lambda: photo_figure(picture), caption, alt)


def _annotated(file: ReadFile, is_cropped: bool = False) -> Image.Image:
    """A small picture is enlarged, so that the readings do not cover it."""
    from facerec.figures.annotation import NamedBox, annotated

    image, numbers = decode(file.path, mode="RGB").image, file.reading.numbers
    if (zoom := max(1, ENLARGED_SIZE[0] // max(image.size))) > 1:
        image = image.resize((zoom * image.width, zoom * image.height))
    boxes = zoom * np.reshape([number.box for number in numbers], (-1, 4))
    each = zip(boxes.tolist(), numbers, strict=True)
    image = annotated(image, [NamedBox(box, number.text, number.unsure) for box, number in each])
    if is_cropped and numbers:
        whole = *boxes[:, :2].min(axis=0), *boxes[:, 2:].max(axis=0)
        return image.crop(_widened(whole, 2 * min(boxes[0, 2:] - boxes[0, :2]), image))
    return image

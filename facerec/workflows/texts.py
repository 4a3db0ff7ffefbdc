"""Teach a model from pictures whose text is known, and score it on such pictures."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple

from facerec.data.dataset import Dataset
from facerec.data.inputs import true_labels
from facerec.data.loading import load_prepared
from facerec.errors import FacerecError, counted, some, warn
from facerec.files import protect
from facerec.imaging.decoding import decode
from facerec.imaging.digits import OTHER
from facerec.levels import Levels
from facerec.progress import track
from facerec.recognition.model import Model
from facerec.recognition.model_file import change_model, read_model
from facerec.recognition.reading.pages import (
    Writing,
    as_example,
    check_reads,
    paired_digits,
    writing_in,
)
from facerec.recognition.reading.teaching import can_pair, network_of, taught
from facerec.workflows.read import MOST_ENLARGED, enlarged

if TYPE_CHECKING:
    from facerec.report.result import Result


class Scored(NamedTuple):
    row: int
    written: str
    read: str

    @property
    def is_right(self) -> bool:
        """A comma counts as a point, and a new line as a space."""
        return self.read.replace(",", ".").split() == self.written.replace(",", ".").split()

    @property
    def is_wrong_and_sure(self) -> bool:
        """Reading nothing counts too, since it shows no doubt."""
        return not self.is_right and OTHER not in self.read


def enroll_page(path: Path, page: Path, text: str, levels: Levels | None) -> dict[str, Any]:
    """Add the digits of a page, each under its character of the text."""
    from facerec.recognition.training.enrollment import enrolled  # which loads scikit-learn
    from facerec.workflows.enroll import change

    def with_page(model: Model) -> Model:
        writing = writing_in(model, page, levels=levels)
        model = enrolled(model, paired_digits(model, writing, text, str(page)))
        if not "".join(text.split()).isdecimal():  # the model has labels of its own
            return model
        return replace(model, network=taught(network_of(model), [as_example(writing, text)]))

    protect([page])
    return change(path, with_page)


def enroll_texts(path: Path, data: str, selection: dict[str, Any]) -> dict[str, Any]:
    """Train the model's network further, on each picture whose marks fit its text."""
    examples, unpaired = [], []

    def with_texts(model: Model) -> Model:
        dataset = _opened(model, data, selection)
        network = network_of(model)
        for row, writing, text in _writings(model, dataset, selection):
            if can_pair(network, example := as_example(writing, text)):
                examples.append(example)
            else:
                unpaired.append(dataset.files[row])
        if len(unpaired) > len(examples):
            raise FacerecError(
                f"{data}: the marks of {len(unpaired):,} of {counted(len(dataset), 'picture')} "
                f"cannot be paired with their texts, as in {some(unpaired)}; check the list. "
                "Nothing is enrolled"
            )
        return replace(model, network=taught(network, examples))

    change_model(path, with_texts)
    if unpaired:
        warn(f"these do not seem to show their texts, and are passed over: {some(unpaired)}")
    counts = {"paired": len(examples), "unpaired": len(unpaired)}
    return {"model": str(path), **counts, "unpaired_files": unpaired}


def readings_of(model: Model, data: str, selection: dict[str, Any]) -> tuple[Dataset, list[Scored]]:
    dataset = _opened(model, data, selection)
    return dataset, [
        Scored(row, text, " ".join(writing.reading().lines))
        for row, writing, text in _writings(model, dataset, selection)
    ]


def evaluate_texts(path: Path, data: str, selection: dict[str, Any], draw: bool) -> "Result":
    from facerec.report.result import Result

    dataset, scored = readings_of(read_model(path), data, selection)
    right = sum(each.is_right for each in scored) / len(scored)
    wrong = sum(each.is_wrong_and_sure for each in scored) / len(scored)
    result = Result("evaluate", "Evaluation", f"How well does the model {path} read {data}?")
    result.numbers = {"n": len(scored), "accuracy": right, "wrong_and_sure": wrong}
    result.headline = (
        f"Of {counted(len(scored), 'picture')}, {right:.1%} are read exactly right, and "
        f"{wrong:.1%} are read wrongly with no question mark."
    )
    result.add_text(f"{result.headline} A comma counts as a point.")
    if draw:
        _add_mistakes(result, dataset, scored)
    return result


def _add_mistakes(result: "Result", dataset: Dataset, scored: list[Scored]) -> None:
    from facerec.report.findings import ImageRow
    from facerec.report.result import by_column

    unflagged = [each for each in scored if each.is_wrong_and_sure]
    flagged = [each for each in scored if not each.is_right and not each.is_wrong_and_sure]
    for mistakes, kind in ((unflagged, "no question mark"), (flagged, "a question mark")):
        rows = [
            ImageRow(
                [enlarged(decode(dataset.picture(row)).image)],
                [f"{written} is read as {read or 'nothing'}"],
                right=False,
            )
            for row, written, read in mistakes[:MOST_ENLARGED]
        ]
        if rows:
            result.add_image_rows(rows, f"Mistakes with {kind}: {len(rows)} of {len(mistakes):,}.")
    cells = [
        (dataset.files[s.row], s.written, s.read, "yes" if s.is_right else "no") for s in scored
    ]
    table = by_column(["file", "text", "reading", "right"], cells)
    result.add_table("readings", "Every picture, with its text and its reading.", table)


def _opened(model: Model, data: str, selection: dict[str, Any]) -> Dataset:
    check_reads(model)
    return load_prepared(data, model.preparation, **selection | {"skip_bad": False})


def _writings(
    model: Model, dataset: Dataset, selection: dict[str, Any]
) -> Iterator[tuple[int, Writing, str]]:
    bad = []
    for row, text in enumerate(track(true_labels(dataset).tolist(), "Reading pictures")):
        try:
            picture, name = dataset.picture(row), dataset.files[row]
            yield row, writing_in(model, picture, name, selection.get("levels")), str(text)
        except FacerecError as error:
            bad.append(row)
            if not selection.get("skip_bad") or len(bad) == len(dataset):
                raise
            warn(f"{error}; it is passed over")

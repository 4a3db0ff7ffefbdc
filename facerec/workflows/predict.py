"""Label images, folders and data sets, and write sorted or annotated copies of photos."""

import io
import math
import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from PIL import Image

from facerec.data.dataset import Dataset
from facerec.data.inputs import as_dataset
from facerec.data.loading import half_of, image_files, load_prepared
from facerec.errors import FacerecError, warn
from facerec.files import keep_out_of, protect, safe_name, write_new
from facerec.imaging.decoding import decode
from facerec.imaging.masks import read_mask
from facerec.imaging.preparation import Preparation
from facerec.levels import Levels
from facerec.progress import track
from facerec.recognition.calibration import FEWEST_PEOPLE
from facerec.recognition.masking import filled_views
from facerec.recognition.matching import Match, matches
from facerec.recognition.model import Model
from facerec.recognition.model_file import read_model

Answers = tuple[str, list[Match]]  # a file, and a match for each face in it
Photo = tuple[Path, list[Match]]

REASON_FOLDERS = ("unknown", "no-face", "no-ink", "several-digits")


@dataclass(frozen=True)
class Predicted:
    """A model's answers about the inputs, as the user named them."""

    model: Model
    inputs: Sequence[str]
    datasets: Sequence[Dataset]
    answers: list[Answers]

    @property
    def photos(self) -> list[Photo]:
        """The readable ones, each with its own path. The name that is shown may be respelled."""
        paths = (path for dataset in self.datasets for path in dataset.paths)
        each = zip(paths, self.answers, strict=True)
        return [(path, found) for path, (_, found) in each if not found[0].error]


def predict(
    model_file: Path,
    inputs: Sequence[str],
    reading: dict[str, Any],
    *,
    false_accept: float | None = None,
    nearest: int = 0,
    mask_file: Path | None = None,
    needs_files: bool = False,
) -> Predicted:
    """An unreadable image gets a reason, and the others are still answered."""
    model = read_model(model_file)
    datasets = opened(inputs, model.preparation, **reading)
    for dataset in datasets:
        if needs_files and not dataset.is_from_files:
            raise FacerecError(f"{dataset.name}: has no image files to copy or annotate")
    protect([mask_file] if mask_file else [])
    mask = read_mask(mask_file, model.preparation) if mask_file else None
    if model.threshold(false_accept) == -math.inf:
        warn(
            f"{model_file}: cannot reliably turn strangers away; for that, train it on "
            f"{FEWEST_PEOPLE} people or more, or with --method pcanet"
        )
    answers: list[Answers] = []
    for dataset in datasets:
        views = filled_views(model, dataset, mask) if mask else dataset.sightings()
        answers += zip(dataset.files, matches(model, views, false_accept, nearest), strict=True)
    return Predicted(model, inputs, datasets, answers)


def answer_text(match: Match) -> str:
    """The label, with any doubt of it, or in brackets the reason why there is none."""
    if match.label and match.unsure:
        return f"{match.label} (unsure)"
    return match.label or f"({match.reason})"


def record(file: str, match: Match) -> dict[str, Any]:
    """A match as JSON, without the keys that do not apply to it."""
    rest = {
        "reason": match.reason,
        "best_guess": match.best_guess,
        "error": match.error,
        "box": match.box,
        "confidence": match.confidence,
        "distance_from_space": match.distance_from_space,
        "nearest": [asdict(neighbor) for neighbor in match.nearest] or None,
    }
    given = {key: value for key, value in rest.items() if value is not None}
    return {
        "file": file,
        "label": match.label,
        "distance": match.distance,
        "unsure": match.unsure,
        **given,
    }


def opened(
    inputs: Sequence[str],
    preparation: Preparation,
    levels: Levels | None = None,
    **reading: Any,
) -> list[Dataset]:
    """The inputs in their order, as few data sets as possible."""
    datasets: list[Dataset] = []
    files: list[Path] = []  # gathered, so that a run of files is one search
    for given in inputs:
        is_divided = Path(given).is_dir() and reading.keys() & {"split", "per_label"}
        if not is_divided and (found := image_files(given)) is not None:
            files += found
        else:
            datasets.append(as_dataset(files, preparation, levels=levels))
            datasets.append(
                load_prepared(
                    half_of(given, "test", reading), preparation, levels=levels, **reading
                )
            )
            files = []
    datasets.append(as_dataset(files, preparation, levels=levels))
    return list(filter(len, datasets))


def sort_photos(predicted: Predicted, folder: Path) -> None:
    copies = _sorted_copies(predicted.photos, predicted.model.labels, folder)
    keep_out_of(predicted.inputs, folder, copies)


def annotate_photos(predicted: Predicted, folder: Path) -> None:
    keep_out_of(predicted.inputs, folder, _annotated_copies(predicted.photos, folder))


def _sorted_copies(photos: Sequence[Photo], labels: Sequence[str], folder: Path) -> Iterator[Path]:
    """Copy each photo to the folder of everyone in it, and yield each copy."""
    homes = {
        label: safe_name(
            f"{label} (label)" if label.casefold() in REASON_FOLDERS else label, labels
        )
        for label in {match.label for _, found in photos for match in found if match.label}
    }
    for file, found in track(photos, "Copying"):
        content, times = file.read_bytes(), file.stat()
        for home in {homes[match.label] if match.label else str(match.reason) for match in found}:
            copy = write_new(folder / home / file.name, content)
            os.utime(copy, ns=(times.st_atime_ns, times.st_mtime_ns))  # albums sort by date
            yield copy


def _annotated_copies(photos: Sequence[Photo], folder: Path) -> Iterator[Path]:
    """Write each photo with its boxes and names, and yield each file."""
    from facerec.figures.annotation import NamedBox, annotated

    for file, found in track(photos, "Annotating"):
        photo = decode(file, mode="RGB").image
        faces = [
            NamedBox(
                match.box or (0, 0, *photo.size),
                f"{number}: " * (len(found) > 1)
                + answer_text(match)
                + f" perhaps {match.best_guess}" * bool(match.best_guess),
            )
            for number, match in enumerate(found, 1)  # as `enroll --face` counts them
        ]
        yield write_photo(annotated(photo, faces), file, folder)


def write_photo(photo: Image.Image, original: Path, folder: Path) -> Path:
    photo.save(content := io.BytesIO(), "JPEG", quality=90)
    return write_new(folder / f"{original.stem}.jpg", content.getvalue())

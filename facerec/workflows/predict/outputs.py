"""What `predict` can write beside its answers: sorted copies and annotated photos."""

import io
import os
from collections.abc import Iterator, Sequence
from pathlib import Path

from PIL import Image

from facerec.data.dataset import Dataset
from facerec.errors import FacerecError
from facerec.files import safe_name, write_new
from facerec.imaging.decoding import decode
from facerec.progress import track
from facerec.recognition.matching import Match
from facerec.workflows.predict.answers import Answers, answer_text

Photo = tuple[Path, list[Match]]

REASON_FOLDERS = ("unknown", "no-face", "no-ink", "several-digits")


def check_are_files(datasets: Sequence[Dataset]) -> None:
    for dataset in datasets:
        if not dataset.is_from_files:
            raise FacerecError(f"{dataset.name}: has no image files to copy or annotate")


def readable_photos(datasets: Sequence[Dataset], answers: Sequence[Answers]) -> list[Photo]:
    """With each photo's own path, since the name that is shown respells invalid UTF-8."""
    paths = (path for dataset in datasets for path in dataset.paths)
    return [(path, got) for path, (_, got) in zip(paths, answers, strict=True) if not got[0].error]


def copy_sorted(photos: Sequence[Photo], labels: Sequence[str], folder: Path) -> Iterator[Path]:
    """Copy each photo to the folder of everyone in it, and yield each copy."""
    homes = {
        label: safe_name(
            f"{label} (label)" if label.casefold() in REASON_FOLDERS else label, labels
        )
        for label in {match.label for _, matches in photos for match in matches if match.label}
    }
    for file, matches in track(photos, "Copying"):
        content, times = file.read_bytes(), file.stat()
        for home in {homes[match.label] if match.label else str(match.reason) for match in matches}:
            copy = write_new(folder / home / file.name, content)
            os.utime(copy, ns=(times.st_atime_ns, times.st_mtime_ns))  # albums sort by date
            yield copy


def write_annotated(photos: Sequence[Photo], folder: Path) -> Iterator[Path]:
    """Write each photo with its boxes and names, and yield each file."""
    from facerec.figures.annotation import NamedBox, annotated

    for file, matches in track(photos, "Annotating"):
        photo = decode(file, mode="RGB").image
        faces = [
            NamedBox(
                match.box or (0, 0, *photo.size),
                f"{number}: " * (len(matches) > 1) + answer_text(match),
            )
            for number, match in enumerate(matches, 1)  # as `enroll --face` counts them
        ]
        yield write_photo(annotated(photo, faces), file, folder)


def write_photo(photo: Image.Image, original: Path, folder: Path) -> Path:
    photo.save(content := io.BytesIO(), "JPEG", quality=90)
    return write_new(folder / f"{original.stem}.jpg", content.getvalue())

"""Label images, folders of images and data sets."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

from facerec.data.dataset import Dataset
from facerec.data.inputs import as_dataset
from facerec.data.loading import image_files, load_prepared
from facerec.files import protect
from facerec.imaging.levels import Levels
from facerec.imaging.masks import read_mask
from facerec.imaging.preparation import Preparation
from facerec.recognition.masking import filled_views
from facerec.recognition.matching import Match, matches
from facerec.recognition.model import Model

Answers = tuple[str, list[Match]]  # a file, and a match for each face in it


def answers(
    model: Model,
    datasets: Sequence[Dataset],
    false_accept: float | None,
    nearest: int,
    mask_file: Path | None = None,
) -> Iterator[Answers]:
    """An unreadable image gets a reason, and the others are still answered."""
    protect([mask_file] if mask_file else [])
    mask = read_mask(mask_file, model.preparation) if mask_file else None
    for dataset in datasets:
        views = filled_views(model, dataset, mask) if mask else dataset.sightings()
        found = matches(model, views, false_accept, nearest)
        yield from zip(dataset.files, found, strict=True)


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


def open_inputs(
    inputs: Sequence[str],
    preparation: Preparation,
    levels: Levels | None = None,
    **reading: Any,
) -> list[Dataset]:
    """The inputs in their order, as few data sets as possible."""
    datasets: list[Dataset] = []
    files: list[Path] = []  # gathered, so that a run of files is one search
    for given in inputs:
        if (found := image_files(given)) is not None:
            files += found
        else:
            datasets.append(as_dataset(files, preparation, levels=levels))
            datasets.append(load_prepared(given, preparation, levels=levels, **reading))
            files = []
    datasets.append(as_dataset(files, preparation, levels=levels))
    return list(filter(len, datasets))

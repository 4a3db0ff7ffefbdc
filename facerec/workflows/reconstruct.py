"""Rebuild images from their first few scores, and measure what is lost."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from facerec.errors import some
from facerec.imaging.geometry import View
from facerec.levels import EIGHT_BITS, to_uint8
from facerec.recognition.matching import in_batches
from facerec.recognition.model_file import read_model
from facerec.report.findings import ImageRow
from facerec.report.result import Result
from facerec.workflows.predict import opened

MOST_PICTURED, FIGURES = 100, 4

Pictured = tuple[str, np.ndarray, list[float]]  # a file, its image and the rebuilt ones, and errors


def reconstruct(
    model_file: Path,
    inputs: Sequence[str],
    reading: dict[str, Any],
    counts: Sequence[int] | None,
    *,
    draw: bool = False,
) -> tuple[list[dict[str, Any]], Result]:
    """A record for each face or digit, and the report. An unreadable image gets a reason."""
    model = read_model(model_file)
    counts = counts or sorted({round(len(model.components) ** power) for power in (0.25, 0.6, 1)})
    model.reconstruct(np.zeros((1, *model.preparation.shape), np.uint8), counts)  # checks them

    def rebuilt(views: list[View]) -> Any:
        found = model.reconstruct(np.array([view.pixels for view in views]), counts)
        return zip(found.originals, found.images, found.mse.tolist(), strict=True)

    records: list[dict[str, Any]] = []
    pictured: list[Pictured] = []
    for dataset in opened(inputs, model.preparation, **reading):
        each = zip(dataset.files, in_batches(model, dataset.sightings(), rebuilt), strict=True)
        for file, (sighting, answers) in each:
            if not answers:
                records.append({"file": file, "reason": sighting.reason, "error": sighting.error})
            for original, images, errors in answers:
                records.append({"file": file, "components": list(counts), "mse": errors})
                if draw and len(pictured) < MOST_PICTURED:
                    pictured.append(
                        (file, to_uint8(np.array([original, *images]), EIGHT_BITS), errors)
                    )
    return records, _described(str(model_file), counts, records, pictured)


def _described(
    name: str,
    counts: Sequence[int],
    records: list[dict[str, Any]],
    pictured: list[Pictured],
) -> Result:
    question = f"How well does {name} rebuild these images from ℓ components?"
    result = Result("reconstruct", "Reconstructions", question)
    result.settings = {"model": name, "components": list(counts)}
    done = [record for record in records if "mse" in record]
    if not done:
        result.headline = "No image could be rebuilt."
        return result
    errors = np.array([record["mse"] for record in done])
    result.numbers = {"n": len(done), "components": counts, "mean_mse": errors.mean(axis=0)}
    means = (f"{e:.1f} at ℓ={count}" for count, e in zip(counts, errors.mean(axis=0), strict=True))
    result.headline = (
        "The mean squared error per pixel (MSE), on the scale from 0 to 255, is on average "
        f"{', '.join(means)}."
    )
    result.add_text(result.headline)
    if missed := [record["file"] for record in records if "mse" not in record]:
        result.add_text(f"Nothing could be read in {some(missed, 20)}.")
    if pictured:
        from facerec.report.sections import add_image_rows, file_caption

        rows = [
            ImageRow(
                list(images),
                [file_caption(file), *map("ℓ={}\nMSE {:.1f}".format, counts, own)],
            )
            for file, images, own in pictured
        ]
        caption = "Each image as the model sees it, and then rebuilt from its first ℓ scores."
        add_image_rows(result, "reconstructions", rows, caption, FIGURES, columns=len(counts) + 1)
    columns = {f"MSE at ℓ={count}": own for count, own in zip(counts, errors.T, strict=True)}
    files = {"file": [record["file"] for record in done]}
    result.add_table("errors", "Each image's error.", files | columns, ".1f", shown=100)
    return result

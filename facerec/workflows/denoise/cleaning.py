"""Denoise image files, and draw them before and after."""

from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from math import prod
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from facerec import figures
from facerec.errors import FacerecError, NothingFoundError, failure, warn
from facerec.figures.canvas import blank, encoded
from facerec.figures.style import styled
from facerec.files import OutputFolder, check_file, protect
from facerec.imaging.decoding import upright_size
from facerec.imaging.digits.polarity import are_dark_on_light
from facerec.imaging.encoding import encode
from facerec.imaging.geometry import Size
from facerec.imaging.levels import EIGHT_BITS, to_uint8
from facerec.imaging.masks import Mask, read_mask
from facerec.imaging.preparation import Preparation
from facerec.progress import track
from facerec.subspace.blocks import slices
from facerec.subspace.denoising.denoiser import Denoiser, mean_image, restore, warn_about
from facerec.subspace.sampling import spread_rows
from facerec.workflows.denoise.destinations import name_of_sheet, names_of_copies
from facerec.workflows.denoise.learning import DenoiserSource

Record = dict[str, Any]

BATCH_PIXELS = 2**22
SHEET_IMAGES, SHEET_COLUMNS = 24, 8


class Cleaned(NamedTuple):
    before: np.ndarray
    after: np.ndarray
    sigma: float
    impulse_share: float
    is_unexplained: bool


def denoise(
    inputs: Sequence[Path], source: DenoiserSource, folder: Path, mask_file: Path | None = None
) -> tuple[list[Record], Path | None]:
    """Write each input's clean copy. Gives the records and the sheet.

    An unreadable image gets a reason in its record, and the others are still written.
    """
    targets = names_of_copies(inputs)
    if mask_file:  # it may lie among the images
        targets = {
            f: to for f, to in targets.items() if f.resolve() != mask_file.resolve()
        } or targets
    sheet = name_of_sheet(targets)
    preparation = source.open(_sizes(targets))
    mask = read_mask(mask_file, preparation) if mask_file else None
    protect([*targets, mask_file] if mask_file else targets)
    output = OutputFolder(folder)
    for name in (*targets.values(), sheet):
        check_file(path := folder / name)
        if path.exists() and not output.has_written(name):
            raise FacerecError(f"{path}: is no earlier clean copy; write somewhere else")

    model = source.fitted()
    files, records = list(targets), []
    pairs: list[tuple[np.ndarray, np.ndarray]] = []
    shown = {files[at] for at in spread_rows(len(files), SHEET_IMAGES)}
    for batch in track(slices(len(files), max(1, BATCH_PIXELS // prod(preparation.size))), "Files"):
        for file, outcome in _denoised(files[batch], model, preparation, mask):
            record: Record = {"file": str(file), "output": None, "sigma": None}
            if isinstance(outcome, NothingFoundError):
                warn(f"{outcome}, so it gets no clean copy")
            if isinstance(outcome, FacerecError):
                record |= failure(outcome)
            else:
                copy_path = output.write(targets[file], encode(outcome.after, targets[file]))
                record |= {"output": str(copy_path), "sigma": outcome.sigma / 255}
                if outcome.impulse_share:
                    record["salt_and_pepper"] = outcome.impulse_share
                if outcome.is_unexplained:
                    record["unexplained_noise"] = True
                if file in shown or not pairs:
                    pairs.append((outcome.before, outcome.after))
            records.append(record)
    shares = np.array([record.get("salt_and_pepper", 0) for record in records])
    warn_about(shares, np.array(["unexplained_noise" in record for record in records]))
    if not pairs:
        return records, None
    return records, output.write(sheet, _drawn(pairs[:SHEET_IMAGES]))


def _sizes(targets: Mapping[Path, Path]) -> Counter[Size]:
    """Of the readable images. If there is none, the error comes before the long learning."""
    sizes: Counter[Size] = Counter()
    errors = []
    for file in targets:
        try:
            sizes[upright_size(file)] += 1
        except FacerecError as error:
            errors.append(error)
    if not sizes:
        raise errors[0]
    return sizes


def _denoised(
    files: Sequence[Path], model: Denoiser, preparation: Preparation, mask: Mask | None
) -> Iterator[tuple[Path, Cleaned | FacerecError]]:
    """For each file, its clean copy and what was found in it; or else what stopped it."""
    mean = mean_image(model)
    holes = mask.holes.ravel() if mask else np.zeros(len(mean), bool)
    outcomes: dict[Path, Any] = {}
    by_scaling: dict[bool, dict[Path, np.ndarray]] = {}
    for file in files:
        try:
            if mask and (misfit := mask.misfit(str(file), upright_size(file))):
                raise misfit
            pixels, was_scaled = _read(file, preparation)
            by_scaling.setdefault(was_scaled, {})[file] = pixels
        except FacerecError as error:
            outcomes[file] = error
    for was_scaled, images in by_scaling.items():
        # Scaling changes the noise, so a σ that was given no longer holds.
        used = copy(model).set_params(sigma=None) if was_scaled else model
        before = np.array(list(images.values()))
        rows = before.reshape(len(before), -1)
        turned = _are_negatives(before, mean, holes) & (preparation.kind == "digits")
        turned = turned[:, np.newaxis]
        clean, *found = restore(used, np.where(holes, np.nan, np.where(turned, 255 - rows, rows)))
        clean = to_uint8(clean, EIGHT_BITS)
        after = np.where(turned, 255 - clean, clean).reshape(before.shape)
        cleaned = map(Cleaned, before, after, *(each.tolist() for each in found))
        outcomes |= zip(images, cleaned, strict=True)
    return ((file, outcomes[file]) for file in files)


def _are_negatives(images: np.ndarray, mean: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """Dark ink on paper where the examples are light on black, or the other way round."""
    rows = images.reshape(len(images), -1)
    known, usual = rows[:, ~holes], mean[~holes]
    whole = np.where(holes, np.median(known, axis=1, keepdims=True), rows).reshape(images.shape)
    differ = are_dark_on_light(whole) != are_dark_on_light(mean.reshape(1, *images.shape[1:]))
    return differ & (known @ (usual - usual.mean()) < 0)


def _read(file: Path, preparation: Preparation) -> tuple[np.ndarray, bool]:
    """The pixels, prepared as the examples were, and whether that took scaling."""
    size, crop, learnt = upright_size(file), preparation.crop, preparation.size
    if size == learnt or (crop and (crop[2] > size[0] or crop[3] > size[1])):
        preparation = preparation.without_cuts()  # the file holds a cut-out already
    elif crop:
        size = crop[2] - crop[0], crop[3] - crop[1]
    if size != learnt and not preparation.detect:
        warn(
            f"images of another size are scaled and trimmed to {learnt[0]}x{learnt[1]}, the size "
            "that was learnt, and written so; --size sets it"
        )
    return preparation.views(file)[0].pixels, size != learnt


@styled()
def _drawn(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> bytes:
    strips = [pairs[part] for part in slices(len(pairs), SHEET_COLUMNS)]
    rows = [list(images) for strip in strips for images in zip(*strip, strict=True)]
    ax = figures.image_rows(rows, ["before", "after"] * len(strips), white=255, ax=blank())
    return encoded(ax.figure, "png")  # type: ignore[arg-type]

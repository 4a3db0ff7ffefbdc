"""Denoise image files with a new or a saved denoiser, and draw them before and after."""

import os
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from copy import copy
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path, PurePath
from typing import Any, NamedTuple, Protocol

import numpy as np

from facerec import figures
from facerec.data.default_preparation import kind_of_size
from facerec.data.formats.folders import images_under
from facerec.data.loading import load_dataset
from facerec.errors import FacerecError, NothingFoundError, failure, warn
from facerec.figures.canvas import blank, encoded
from facerec.figures.style import styled
from facerec.files import OutputFolder, check_file, protect
from facerec.imaging.decoding import upright_size
from facerec.imaging.digits.polarity import are_dark_on_light
from facerec.imaging.encoding import encode
from facerec.imaging.geometry import Size
from facerec.imaging.masks import Mask, read_mask
from facerec.imaging.preparation import Preparation
from facerec.levels import EIGHT_BITS, to_uint8
from facerec.progress import track
from facerec.storage.archive import check_destination
from facerec.storage.estimator_file import read_estimator, write_estimator
from facerec.subspace.blocks import slices
from facerec.subspace.denoising.denoiser import Denoiser, mean_image, restore, warn_about
from facerec.subspace.sampling import spread_rows

Record = dict[str, Any]

BATCH_PIXELS = 2**22
SHEET_IMAGES, SHEET_COLUMNS = 24, 8
SHEET = "before-and-after"


class DenoiserSource(Protocol):
    """The preparation comes first, so that mistakes are found before the long learning."""

    def open(self, sizes: Counter[Size]) -> Preparation:
        """How the noisy files, which have these sizes, must be prepared."""

    def fitted(self) -> Denoiser: ...


@dataclass
class Examples:
    data: str
    options: Mapping[str, Any]
    model: Denoiser
    save_to: Path | None

    def open(self, sizes: Counter[Size]) -> Preparation:
        if self.save_to:
            check_destination(self.save_to, "denoiser")
        dataset = load_dataset(self.data, **self.options)
        if len(dataset) < 2:
            raise FacerecError(f"{self.data}: has one image, and learning takes at least two")
        preparation = dataset.preparation
        # The examples are not centred on their ink, since the noisy images cannot be.
        if preparation.handwriting:
            preparation = replace(preparation, finder=None)
        # Enlarging an image would smear its noise into blotches, so the examples are shrunk.
        commonest = sizes.most_common(1)[0][0]
        if "size" not in self.options and prod(commonest) < prod(preparation.size):
            preparation = replace(preparation, size=commonest)
        self._dataset = dataset.prepared(preparation)
        return preparation

    def fitted(self) -> Denoiser:
        preparation, matrix = self._dataset.preparation, self._dataset.matrix
        try:
            self.model.set_params(image_shape=preparation.shape).fit(matrix)
        except FacerecError as error:
            raise FacerecError(f"{self.data}: {error}") from error
        if self.save_to:
            write_estimator(self.model, self.save_to, preparation)
        return self.model


@dataclass
class SavedDenoiser:
    path: Path
    sigma: float | None

    def open(self, sizes: Counter[Size]) -> Preparation:
        self._model, preparation = read_estimator(self.path, "denoiser")[:2]
        protect([self.path])
        if preparation:
            return preparation
        if not (shape := self._model.image_shape_ or self._model.image_shape):
            raise FacerecError(f"{self.path}: was not fitted on pictures; give it an image_shape")
        size = shape[1], shape[0]
        return Preparation(kind_of_size(size), size)

    def fitted(self) -> Denoiser:
        return self._model.set_params(sigma=self.sigma)


class Noisy(NamedTuple):
    pixels: np.ndarray
    was_scaled: bool


class Cleaned(NamedTuple):
    before: np.ndarray
    after: np.ndarray
    sigma: float
    impulse_share: float
    is_unexplained: bool

    def noise(self) -> Record:
        found: Record = {"sigma": self.sigma / 255}
        if self.impulse_share:
            found["salt_and_pepper"] = self.impulse_share
        if self.is_unexplained:
            found["unexplained_noise"] = True
        return found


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
    files = list(targets)
    records: dict[Path, Record] = {
        file: {"file": str(file), "output": None, "sigma": None} for file in files
    }
    pairs: list[tuple[np.ndarray, np.ndarray]] = []
    shown = {files[at] for at in spread_rows(len(files), SHEET_IMAGES)}
    for batch in track(slices(len(files), max(1, BATCH_PIXELS // prod(preparation.size))), "Files"):
        noisy = {}
        for file in files[batch]:
            try:
                noisy[file] = _read(file, preparation, mask)
            except FacerecError as error:
                records[file] |= failure(error)
                if isinstance(error, NothingFoundError):
                    warn(f"{error}, so it gets no clean copy")
        for file, cleaned in _denoised(noisy, model, preparation, mask).items():
            path = output.write(targets[file], encode(cleaned.after, targets[file]))
            records[file] |= {"output": str(path), **cleaned.noise()}
            if file in shown or not pairs:
                pairs.append((cleaned.before, cleaned.after))
    listed = list(records.values())
    shares = np.array([record.get("salt_and_pepper", 0) for record in listed])
    warn_about(shares, np.array(["unexplained_noise" in record for record in listed]))
    return listed, output.write(sheet, _drawn(pairs[:SHEET_IMAGES])) if pairs else None


def _sizes(files: Collection[Path]) -> Counter[Size]:
    """Of the readable images. If there is none, the error comes before the long learning."""
    sizes: Counter[Size] = Counter()
    for file in files:
        with suppress(FacerecError):
            sizes[upright_size(file)] += 1
    return sizes or Counter(map(upright_size, files))  # which raises the first file's error


def _denoised(
    noisy: Mapping[Path, Noisy], model: Denoiser, preparation: Preparation, mask: Mask | None
) -> dict[Path, Cleaned]:
    """For each file, in their order, its clean copy and what was found in it."""
    mean = mean_image(model)
    holes = mask.holes.ravel() if mask else np.zeros(len(mean), bool)
    cleaned: dict[Path, Cleaned] = {}
    for was_scaled in {image.was_scaled for image in noisy.values()}:
        files = [file for file, image in noisy.items() if image.was_scaled == was_scaled]
        # Scaling changes the noise, so a σ that was given no longer holds.
        used = copy(model).set_params(sigma=None) if was_scaled else model
        before = np.array([noisy[file].pixels for file in files])
        rows = before.reshape(len(before), -1)
        turned = _are_negatives(before, mean, holes) & (preparation.kind == "digits")
        turned = turned[:, np.newaxis]
        clean, *found = restore(used, np.where(holes, np.nan, np.where(turned, 255 - rows, rows)))
        clean = to_uint8(clean, EIGHT_BITS)
        after = np.where(turned, 255 - clean, clean).reshape(before.shape)
        results = map(Cleaned, before, after, *(each.tolist() for each in found))
        cleaned |= zip(files, results, strict=True)
    return {file: cleaned[file] for file in noisy}


def _are_negatives(images: np.ndarray, mean: np.ndarray, holes: np.ndarray) -> np.ndarray:
    """Dark ink on paper where the examples are light on black, or the other way round."""
    rows = images.reshape(len(images), -1)
    known, usual = rows[:, ~holes], mean[~holes]
    whole = np.where(holes, np.median(known, axis=1, keepdims=True), rows).reshape(images.shape)
    differ = are_dark_on_light(whole) != are_dark_on_light(mean.reshape(1, *images.shape[1:]))
    return differ & (known @ (usual - usual.mean()) < 0)


def _read(file: Path, preparation: Preparation, mask: Mask | None) -> Noisy:
    """The image, prepared as the examples were."""
    if mask and (misfit := mask.misfit(str(file), upright_size(file))):
        raise FacerecError(misfit)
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
    return Noisy(preparation.views(file)[0].pixels, size != learnt)


@styled()
def _drawn(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> bytes:
    strips = [pairs[part] for part in slices(len(pairs), SHEET_COLUMNS)]
    rows = [list(images) for strip in strips for images in zip(*strip, strict=True)]
    ax = figures.image_rows(rows, ["before", "after"] * len(strips), white=255, ax=blank())
    return encoded(ax.figure, "png")  # type: ignore[arg-type]


def names_of_copies(inputs: Sequence[Path]) -> dict[Path, Path]:
    """Where each file goes: under its own name, or its path inside the folder that was given."""
    found: dict[Path, tuple[Path, Path]] = {}  # by whole path, so that none is taken twice
    for given in inputs:
        files = images_under(given) if given.is_dir() else [given]
        for file in files:
            name = Path(file.name) if file == given else file.relative_to(given)
            found.setdefault(Path(os.path.normpath(file.absolute())), (file, name))
    names = dict(found.values())
    if _twins(names):  # more of their paths tells them apart
        names = dict(zip(names, below_common_folder(list(found)), strict=True))
    if twins := _twins(names):
        raise FacerecError(
            f"{twins[0]} and {twins[1]} differ only in case, which some disks ignore; rename one"
        )
    return names


def below_common_folder(paths: Sequence[PurePath]) -> list[Path]:
    """Files on two drives share no folder, so the drive's name becomes one."""
    shared = len(set.intersection(*(set(path.parents) for path in paths)))
    return [
        Path(*path.parts[shared:])
        if shared
        else Path(re.sub(r"\W", "", path.drive), *path.parts[1:])
        for path in paths
    ]


def name_of_sheet(copies: Mapping[Path, Path]) -> Path:
    taken = {copy.parts[0].casefold() for copy in copies.values()}
    name = f"{SHEET}.png"
    while name in taken:
        name = f"_{name}"
    return Path(name)


def _twins(names: Mapping[Path, Path]) -> tuple[Path, Path] | None:
    """Two files that would get the same name, on a disk that ignores letter case."""
    taken: dict[str, Path] = {}
    for file, name in names.items():
        if (other := taken.setdefault(str(name).casefold(), file)) != file:
            return other, file
    return None

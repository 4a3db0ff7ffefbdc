"""Denoise image files with a new or a saved denoiser, and draw them before and after."""

import os
import re
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path, PurePath
from typing import Any, NamedTuple, Protocol

import numpy as np
from PIL import Image, ImageOps

from facerec import figures
from facerec.data.default_preparation import kind_of_size
from facerec.data.formats.folders import images_under
from facerec.data.loading import load_dataset
from facerec.errors import FacerecError, failure
from facerec.figures.canvas import blank, encoded
from facerec.figures.style import styled
from facerec.files import OutputFolder, check_file, protect
from facerec.imaging.decoding import decode, upright_size
from facerec.imaging.digits.polarity import are_dark_on_light
from facerec.imaging.encoding import encode
from facerec.imaging.geometry import Size
from facerec.imaging.masks import Mask, read_mask
from facerec.imaging.preparation import Preparation
from facerec.levels import EIGHT_BITS, LevelHints, to_uint8
from facerec.progress import track
from facerec.storage.archive import check_destination
from facerec.storage.estimator_file import read_estimator, write_estimator
from facerec.subspace.blocks import slices
from facerec.subspace.denoising.denoiser import Denoiser, mean_image, restore, warn_about
from facerec.subspace.denoising.gaussian_noise import GRAIN
from facerec.subspace.denoising.pictures import PictureRestorer, UnsuitableError, with_even_colours
from facerec.subspace.denoising.restoration import Restored
from facerec.subspace.sampling import spread_rows

Record = dict[str, Any]

BATCH_PIXELS, MAX_PIXELS = 2**22, 25_000_000
SHEET_IMAGES, SHEET_COLUMNS, SHEET_SIDE = 24, 8, 256
SHEET = "before-and-after"


class DenoiserSource(Protocol):
    """The preparation comes first, so that mistakes are found before the long learning."""

    def open(self, sizes: Counter[Size]) -> Preparation:
        """How the examples are prepared, for noisy files that have these sizes."""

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
        dataset = load_dataset(self.data, **{"detect": False, **self.options})
        if len(dataset) < 2:
            raise FacerecError(f"{self.data}: has one image, and learning takes at least two")
        preparation = dataset.preparation
        # The examples are not centred on their ink, since the noisy images cannot be.
        if preparation.handwriting:
            preparation = replace(preparation, finder=None)
        # Whole images are a better guide than patches, so the examples are shrunk to fit.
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


class Cleaned(NamedTuple):
    """A picture before and after, as (H, W) or (H, W, 3), and what was found in it."""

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

    A copy has the size and the colour of its original. An image that is unreadable, or for which
    the examples cannot serve, gets a reason in its record, and the others are still written.
    """
    targets = names_of_copies(inputs)
    if mask_file:  # it may lie among the images
        targets = {
            f: to for f, to in targets.items() if f.resolve() != mask_file.resolve()
        } or targets
    sheet = name_of_sheet(targets)
    sizes = _sizes(targets)
    preparation = source.open(sizes)
    mask = _mask(mask_file, preparation.kind) if mask_file else None
    protect([*targets, mask_file] if mask_file else targets)
    output = OutputFolder(folder)
    for name in (*targets.values(), sheet):
        check_file(path := folder / name)
        if path.exists() and not output.has_written(name):
            raise FacerecError(f"{path}: is no earlier clean copy; write somewhere else")

    cleaner = Cleaner(source.fitted(), preparation, mask)
    files = list(targets)
    records: dict[Path, Record] = {
        file: {"file": str(file), "output": None, "sigma": None} for file in files
    }
    pairs: list[tuple[np.ndarray, np.ndarray]] = []
    shown = {files[at] for at in spread_rows(len(files), SHEET_IMAGES)}
    for batch in track(slices(len(files), max(1, BATCH_PIXELS // max(map(prod, sizes)))), "Files"):
        for file, cleaned in cleaner.cleaned(files[batch]).items():
            if not isinstance(cleaned, Cleaned):
                records[file] |= cleaned
                continue
            path = output.write(targets[file], encode(cleaned.after, targets[file]))
            records[file] |= {"output": str(path), **cleaned.noise()}
            if file in shown or not pairs:
                pairs.append((_middle(cleaned.before), _middle(cleaned.after)))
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


def _mask(file: Path, kind: str) -> Mask:
    size = upright_size(file)
    return Mask(read_mask(file, Preparation(kind, size)).holes, size)


class Cleaner:
    """Each channel of a picture is restored as a grey image. Pictures here are (C, H, W)."""

    def __init__(self, model: Denoiser, preparation: Preparation, mask: Mask | None) -> None:
        self.model, self.preparation, self.mask = model, preparation, mask
        self.other_sizes = PictureRestorer(model)

    def cleaned(self, files: Sequence[Path]) -> dict[Path, Cleaned | Record]:
        """For each file, its clean copy or the reason why it has none."""
        results: dict[Path, Cleaned | Record] = {}
        usual = {}  # those of the examples' size, which are restored together
        for file in files:
            try:
                picture = self._read(file)
                is_negative = self._is_negative(picture)
                picture = 255 - picture if is_negative else picture
                if picture.shape[1:] == self.preparation.shape:
                    usual[file] = picture, is_negative
                else:
                    found = self.other_sizes.restored(picture, self._holes(picture))
                    results[file] = _assembled(picture, is_negative, found)
            except UnsuitableError as error:
                sizes = (*picture.shape[:0:-1], *self.preparation.size)
                reason = "has {}x{} pixels and the examples {}x{}".format(*sizes)
                results[file] = {"reason": "unsuitable", "error": f"{file}: {reason}, and {error}"}
            except FacerecError as error:
                results[file] = failure(error)
        if usual:
            channels = np.concatenate([picture for picture, _ in usual.values()])
            rows = np.where(self._holes(channels), np.nan, channels).reshape(len(channels), -1)
            found, at = restore(self.model, rows), 0
            for file, (picture, is_negative) in usual.items():
                own = Restored(*(part[at : at + len(picture)] for part in found))
                results[file], at = _assembled(picture, is_negative, own), at + len(picture)
        return {file: results[file] for file in files}

    def _read(self, file: Path) -> np.ndarray:
        size = upright_size(file)
        if self.mask and (misfit := self.mask.misfit(str(file), size)):
            raise FacerecError(misfit)
        if prod(size) > MAX_PIXELS:
            raise FacerecError(f"{file}: has over {MAX_PIXELS:,} pixels, the limit for denoising")
        image = decode(file, hints=LevelHints(trained=self.preparation.levels), mode="RGB").image
        picture = np.moveaxis(np.asarray(image), 2, 0)
        return picture[:1] if (picture == picture[0]).all() else picture

    def _holes(self, picture: np.ndarray) -> np.ndarray:
        return self.mask.holes if self.mask else np.zeros(picture.shape[1:], bool)

    def _is_negative(self, picture: np.ndarray) -> bool:
        """Dark ink on paper where the examples are light on black, or the other way round."""
        if self.preparation.kind != "digits":
            return False
        grey, holes = picture.mean(axis=0), self._holes(picture)
        mean = mean_image(self.model).reshape(self.preparation.shape)
        whole = np.where(holes, np.median(grey[~holes]), grey)
        if are_dark_on_light(whole[np.newaxis]) == are_dark_on_light(mean[np.newaxis]):
            return False
        # A bold digit can pass for paper, but it has its ink where the examples have theirs.
        return grey.shape != mean.shape or grey[~holes] @ (mean - mean[~holes].mean())[~holes] < 0


def _assembled(picture: np.ndarray, is_negative: bool, found: Restored) -> Cleaned:
    clean, sigma = found.images.reshape(picture.shape), float(found.sigmas.mean())
    if len(clean) > 1 and sigma > 255 * GRAIN:
        clean = with_even_colours(clean)
    before, after = (
        np.dstack(list(255 - each if is_negative else each))
        for each in (picture, to_uint8(clean, EIGHT_BITS))
    )
    if len(picture) == 1:
        before, after = before[..., 0], after[..., 0]
    share, is_unexplained = float(found.impulse_shares.mean()), bool(found.are_unexplained.any())
    return Cleaned(before, after, sigma, share, is_unexplained)


def _middle(pixels: np.ndarray) -> np.ndarray:
    """Scaling a large picture down for the sheet would hide its noise."""
    top, left = (max(0, length - SHEET_SIDE) // 2 for length in pixels.shape[:2])
    return pixels[top : top + SHEET_SIDE, left : left + SHEET_SIDE].copy()


@styled()
def _drawn(pairs: Sequence[tuple[np.ndarray, np.ndarray]]) -> bytes:
    frame = pairs[0][0].shape[1::-1]  # the figure gives every picture the shape of the first

    def framed(pixels: np.ndarray) -> np.ndarray:
        return np.asarray(ImageOps.pad(Image.fromarray(pixels), frame, color="white"))

    pairs = [(framed(before), framed(after)) for before, after in pairs]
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

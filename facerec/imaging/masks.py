"""A mask is a picture that is white where the pixels of other images are missing."""

from dataclasses import dataclass, replace
from pathlib import Path

import numpy as np
from PIL import Image

from facerec.errors import FacerecError, warn
from facerec.imaging.decoding import decode
from facerec.imaging.geometry import Size
from facerec.imaging.preparation import Preparation
from facerec.levels import LevelHints

TAINTED = 2  # after scaling, a pixel that took more grey levels than this from a hole is missing


@dataclass(frozen=True, eq=False)
class Mask:
    holes: np.ndarray  # (H, W) booleans, for images that have been prepared
    needed_size: Size | None  # of the originals; None if the mask was drawn at the prepared size

    def misfit(self, name: str, size: Size) -> str | None:
        """Why the mask does not fit an image of this size, or None if it does."""
        if self.needed_size in (None, size):
            return None
        sizes = (*size, *(self.needed_size or ()))
        return "{}: has {}x{} pixels, and the mask {}x{}".format(name, *sizes)


def read_mask(path: Path, preparation: Preparation) -> Mask:
    """A mask of the prepared size is used as it is. Another is cropped and scaled as a photo is."""
    image, size = decode(path, str(path), LevelHints())
    holes, is_prepared = np.asarray(image) > 127, size == preparation.size
    if not is_prepared:
        if preparation.detect:
            raise FacerecError(
                "{}: faces are cut out of the photos, so the mask must cover one face, with "
                "{}x{} pixels".format(path, *preparation.size)
            )
        white = Image.fromarray(holes).convert("L")
        holes = replace(preparation, finder=None).views_in(white, str(path))[0].pixels > TAINTED
    if holes.all():
        raise FacerecError(
            f"{path}: hides every pixel; a mask is white only where they are missing"
        )
    if not holes.any():
        warn(f"{path}: hides nothing; a mask is white where pixels are missing")
    elif holes.mean() > 0.5:
        warn(f"{path}: hides {holes.mean():.0%} of the pixels; white marks those that are missing")
    return Mask(holes, None if is_prepared else size)

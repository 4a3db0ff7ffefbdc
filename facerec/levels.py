"""Grey levels: which stored value is black and which is white. All range conversion is here.

An array, or an image of floats, does not state its range. It is inferred, once for all
the images of a collection. Whenever that takes a guess, a warning says what was assumed.
"""

import math
import re
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from facerec.errors import FacerecError, warn

OVERSHOOT = 0.25  # resampling takes values past black and white, by up to this share of the range


class Levels(NamedTuple):
    black: float
    white: float


UNIT, EIGHT_BITS, SIXTEEN_BITS = Levels(0, 1), Levels(0, 255), Levels(0, 65535)
COUNTS = Levels(0, 16)  # inked dots in a block of 4 × 4, as in scikit-learn's digits
SIGNED_UNIT, CENTRED = Levels(-1, 1), Levels(-128, 127)
STANDARDISED = Levels(-12, 12)  # pixels with a mean of 0 and a variance of 1 stay within this


class StoredRange(NamedTuple):
    """The least and the greatest value that some images hold, and the type of their values."""

    low: float
    high: float
    dtype: np.dtype

    @classmethod
    def of(cls, arrays: Iterable[np.ndarray]) -> "StoredRange":
        ends = []
        for pixels in arrays:
            if pixels.dtype.kind not in "biuf":
                raise FacerecError(f"pixels must be numbers, and these are of type {pixels.dtype}")
            ends += [pixels.min(), pixels.max()]
        values = np.array(ends)
        return cls(float(values.min()), float(values.max()), values.dtype)

    @property
    def is_bright_bytes(self) -> bool:
        """Bytes with a value over 16 are 0..255, whatever the other images hold."""
        return self.dtype == np.uint8 and self.high > COUNTS.white

    def lies_in(self, levels: Levels, slack: float = 0.001) -> bool:
        margin = slack * (levels.white - levels.black)
        return levels.black - margin <= self.low and self.high <= levels.white + margin


@dataclass(frozen=True)
class LevelHints:
    """What is known of some pixels' levels, apart from the pixels themselves."""

    given: Levels | None = None  # by the user, for these images
    trained: Levels | None = None  # those of a model's training images, if they were unusual
    # From one picture's range to the name and the range of all the pictures that are stored alike.
    collection: Callable[[StoredRange], tuple[str, StoredRange]] | None = None

    def of_picture(self, pixels: np.ndarray, name: str, declared: Levels | None) -> Levels:
        """The levels to read one picture with. `declared` is the range that its file states."""
        found = StoredRange.of([pixels])
        if declared in (None, EIGHT_BITS):  # a file of 8 bits may hold just 0 and 1 too
            declared = None
            if self.collection and math.isfinite(found.high - found.low):
                name, found = self.collection(found)
        return self.settle(found, name, declared)

    def settle(self, found: StoredRange, name: str, declared: Levels | None = None) -> Levels:
        if not math.isfinite(found.high - found.low):
            raise FacerecError(f"{name}: some pixels are not finite numbers (nan or infinity)")
        run = f"{name}: the pixels run from {found.low:g} to {found.high:g}"
        if self.given:
            if not found.lies_in(self.given, OVERSHOOT):
                warn(f"{run}, and those outside the levels that were given are clipped")
            return self.given
        usual = usual_levels(found, declared)
        if self.trained and _is_like_training(found, self.trained, usual):
            return self.trained
        if usual:
            return usual
        if (guess := declared or _guessed_levels(found)) is None:
            raise FacerecError(f"{run}; scale them to 0..1 or 0..255, or give --levels LOW,HIGH")
        dark = ", which leaves them nearly black" if found.high < guess.white / 10 else ""
        warn(
            f"{run}, and {guess.black:g} is taken as black and {guess.white:g} as white{dark}; "
            "if that is wrong, give --levels LOW,HIGH"
        )
        return guess


NO_HINTS = LevelHints()


def usual_levels(found: StoredRange, declared: Levels | None = None) -> Levels | None:
    """The levels that go without saying, if there are any: 0..255, 16 bits, or floats in 0..1."""
    if declared == SIXTEEN_BITS or (found.dtype.name == "uint16" and found.high > 255):
        # Cameras and scanners often store 8 or 12 bits in 16.
        return declared or SIXTEEN_BITS if not 0 < found.high < 2**12 else None
    if declared:
        return declared
    if found.dtype.kind in "bf" and found.lies_in(UNIT):
        return UNIT
    is_dark = 0 < found.high <= COUNTS.white
    return EIGHT_BITS if found.lies_in(EIGHT_BITS, 0) and not is_dark else None


def _guessed_levels(found: StoredRange) -> Levels | None:
    low, high, dtype = found
    if found.lies_in(UNIT, OVERSHOOT) and high > 0.5:
        return UNIT
    if found.lies_in(SIGNED_UNIT) and low < -0.9:
        return SIGNED_UNIT
    if dtype.name == "uint16" and high > 255:
        return SIXTEEN_BITS
    if dtype.name == "uint8" and high < COUNTS.white:  # more likely a very dark photo
        return EIGHT_BITS
    if found.lies_in(COUNTS) and (dtype.kind != "f" or high >= 4):
        return COUNTS
    if found.lies_in(CENTRED, 0.005) and low < -64 and high > 64:
        return CENTRED
    if dtype.kind == "f" and low < -1.25 and high > 1.25 and found.lies_in(STANDARDISED):
        return Levels(low, high)
    return None


def _is_like_training(found: StoredRange, trained: Levels, usual: Levels | None) -> bool:
    """A model that learnt from 0..16, or from 10 bits, must still read a photo as 0..255."""
    if usual:  # the training images must have been of the same depth, with less contrast
        is_same_depth = usual.white / 255 < trained.white <= usual.white and trained.black >= 0
        return is_same_depth and found.lies_in(trained, slack=1)
    if not found.lies_in(trained, OVERSHOOT) or (found.low >= 0 > trained.black):
        return False
    is_bright_enough = found.high - trained.black > (trained.white - trained.black) / 8
    # Where the training images were read as dark, other dark images are too.
    return is_bright_enough or trained.white >= EIGHT_BITS.white


def to_uint8(pixels: np.ndarray, levels: Levels) -> np.ndarray:
    """The same pixels with black as 0 and white as 255."""
    if pixels.dtype == np.uint8 and levels == EIGHT_BITS:
        return pixels
    scale = np.float32(255 / (levels.white - levels.black))
    return np.rint((pixels - np.float32(levels.black)) * scale).clip(0, 255).astype(np.uint8)


def checked_levels(levels: str | Sequence[float]) -> Levels:
    """From (black, white) or "LOW,HIGH"."""
    try:
        parts = re.split(r"\.\.|[,;\s]+", levels.strip()) if isinstance(levels, str) else levels
        black, white = map(float, parts)
    except (TypeError, ValueError):
        black = white = math.nan
    if not 1e-30 < white - black < 1e30:
        raise FacerecError(
            f"the levels are {levels!r}; give the values of black and of white as LOW,HIGH, "
            "such as 0,16"
        )
    return Levels(black, white)

"""How a picture becomes a row of the design matrix: crop, find the face or digit, and scale."""

from contextlib import suppress
from dataclasses import KW_ONLY, asdict, dataclass, field, replace
from importlib import import_module
from typing import Any, Protocol, cast

import numpy as np
from PIL import Image

from facerec.errors import FacerecError, NothingFoundError, warn
from facerec.imaging.decoding import Picture, decode, name_of
from facerec.imaging.geometry import (
    Box,
    Size,
    View,
    checked_crop,
    checked_size,
    fitted,
    whole_numbers,
)
from facerec.levels import LevelHints, Levels, checked_levels

SOUGHT = {"faces": "face", "digits": "ink"}  # for each kind, what its finder looks for
FACE_SIZE = (64, 80)  # of a detected face, unless the user gives another
# A large JPEG is decoded smaller, but with at least so many pixels a side.
DECODED_SIDE, DECODED_SIDE_FOR_PAGES, DECODED_SIDE_FOR_FACES = 256, 700, 1000


class Finder(Protocol):
    """A module that locates each face or digit in a picture, and cuts it out.

    A model stores its finder's name, and what a name computes never changes: the model's training
    images were cut by it. A better finder is a new module and a new entry in `FINDERS`.
    """

    def views(self, image: Image.Image, size: Size, original: Size) -> list[View]:
        """Everything found in a grey image, each at `size`, the main one first.

        The image may have been reduced from the size `original`, in whose pixels the boxes are.
        """


# For each kind of image, the modules by name. They are slow to import, so that waits for their use.
FINDERS = {
    "faces": {"lbp-cascade": "faces.lbp_cascade", "haar-cascade": "faces.haar_cascade"},
    "digits": {"heaviest-stroke": "digits.heaviest_stroke", "page-marks": "digits.page"},
}
DEFAULT_FINDERS = {"faces": "haar-cascade", "digits": "page-marks"}  # for new models


def finder_named(kind: str, name: str) -> Finder:
    return cast(Finder, import_module(f"facerec.imaging.{FINDERS[kind][name]}"))


@dataclass(frozen=True)
class Preparation:
    """The steps that every image takes on its way into a model. The model stores them.

    Attributes
    ----------
    kind : "faces" or "digits"
    size : (width, height) of a prepared image
    crop : (left, top, right, bottom) in pixels of the upright original, or None
    finder : the name of the part that locates the face or the digit, or None
    squeeze : whether an image of another shape is squeezed to `size`, instead of being trimmed
    levels : (black, white) of the training images, if they were given or guessed
    crop_of : the commonest size of the originals for which the crop was chosen
    """

    kind: str
    size: Size
    crop: Box | None = None
    _: KW_ONLY
    finder: str | None = None
    squeeze: bool = False
    levels: Levels | None = None
    crop_of: Size | None = field(default=None, compare=False)

    def __post_init__(self) -> None:
        check_kind(self.kind)
        check_switch("squeeze", self.squeeze)
        if self.finder is not None and self.finder not in FINDERS[self.kind]:
            raise FacerecError(f"{self.finder!r} is no finder of {self.kind}")
        # A model's file gives lists, and a user may give text such as "32x32".
        checked = {
            "size": checked_size(self.size),
            "crop": self.crop and checked_crop(self.crop),
            "levels": self.levels and checked_levels(self.levels),
            "crop_of": self.crop_of and tuple(whole_numbers(self.crop_of, 2, "size", "WxH")),
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)  # the class is frozen

    @property
    def shape(self) -> tuple[int, int]:
        """(height, width), as numpy counts."""
        return self.size[::-1]

    @property
    def detect(self) -> bool:
        """Whether faces are looked for in whole photos."""
        return self.kind == "faces" and self.finder is not None

    @property
    def handwriting(self) -> bool:
        """Whether a digit's ink is looked for on its paper, and framed as MNIST's digits are."""
        return self.kind == "digits" and self.finder is not None

    @property
    def cuts(self) -> bool:
        """Whether a crop or a face is cut out, which must not be done to an image twice."""
        return self.crop is not None or self.detect

    def without_cuts(self) -> "Preparation":
        """The preparation for images that have been cut out already."""
        return replace(self, crop=None, finder=None if self.detect else self.finder)

    def for_pixels_of(self, size: Size | None) -> "Preparation":
        """For an image that a program holds. With the prepared size, it is taken to be cut out."""
        if size != self.size:
            return self
        if self.crop and self.crop_of == size:
            warn(
                "the originals and the prepared images are both {}x{}, so an array or a Pillow "
                "image is taken as cropped already; give files or a Dataset to crop".format(*size)
            )
        return self.without_cuts()

    def summary(self) -> dict[str, Any]:
        return asdict(self) | {"detect": self.detect, "handwriting": self.handwriting}

    def are_prepared(self, images: np.ndarray) -> np.ndarray:
        """Which of the arrays (N, H, W) need no step, so that noisy digits are not framed anew."""
        if self.cuts or images.shape[1:] != self.shape:
            return np.zeros(len(images), bool)
        if not self.handwriting:
            return np.ones(len(images), bool)
        from facerec.imaging.digits.polarity import are_dark_on_light  # SciPy is slow to import

        return ~are_dark_on_light(images)

    def views(
        self, picture: Picture, name: str | None = None, hints: LevelHints | None = None
    ) -> list[View]:
        """Decode a picture, and give everything to recognise in it, the main one first."""
        name, side = name_of(picture, name), DECODED_SIDE_FOR_FACES if self.detect else DECODED_SIDE
        # A crop is in the original's pixels, so it needs all of them.
        at_least = None if self.crop else max(side, 2 * max(self.size))
        hints = hints or LevelHints(trained=self.levels)
        image, full_size = decode(picture, name, hints, at_least=at_least)
        if isinstance(picture, np.ndarray) and self.are_prepared(np.asarray(image)[np.newaxis])[0]:
            return [View(np.asarray(image))]
        if not self.handwriting or image.size == full_size:
            return self.views_in(image, name, full_size)
        views: list[View] = []
        with suppress(NothingFoundError):
            views = self.views_in(image, name, full_size)
        if not views or (views[0].is_coarse and not views[0].shows_several):
            # At that size, a page of small digits may have faded or run together.
            sharp = decode(picture, name, hints, at_least=DECODED_SIDE_FOR_PAGES).image
            with suppress(NothingFoundError):
                if (closer := self.views_in(sharp, name, full_size))[0].shows_several:
                    return closer
        return views or self.views_in(image, name, full_size)  # which says why there is none

    def views_in(self, image: Image.Image, name: str, original: Size | None = None) -> list[View]:
        """As `views`, for a grey image that is decoded already, perhaps from a larger original."""
        if self.crop:
            image, original = self._cropped(image, self.crop, name), None
        if self.finder is None:
            return [View(self._scaled(image))]
        size = FACE_SIZE if self.squeeze and self.detect else self.size
        try:
            found = finder_named(self.kind, self.finder).views(image, size, original or image.size)
        except NothingFoundError as error:
            raise NothingFoundError(f"{name}: {error}", error.reason) from None
        if not found:
            sought = SOUGHT[self.kind]
            raise NothingFoundError(f"{name}: no {sought} is found in it", f"no-{sought}")
        return [
            replace(
                view,
                pixels=self._scaled(Image.fromarray(view.pixels)),
                box=view.box and self._uncropped(view.box),
            )
            for view in found
        ]

    def _scaled(self, image: Image.Image) -> np.ndarray:
        return np.asarray(image.resize(self.size) if self.squeeze else fitted(image, self.size))

    def _cropped(self, image: Image.Image, crop: Box, name: str) -> Image.Image:
        if crop[2] > image.width or crop[3] > image.height:
            raise FacerecError(
                f"{name}: the crop {','.join(map(str, crop))} reaches outside this "
                f"{image.width}x{image.height} image"
            )
        if self.crop_of and self.crop_of != image.size:
            warn(
                "the crop was chosen for images of {}x{}, and may cut the wrong part out of "
                "those of another size".format(*self.crop_of)
            )
        return image.crop(crop)

    def _uncropped(self, box: Box) -> Box:
        x, y = self.crop[:2] if self.crop else (0, 0)
        return x + box[0], y + box[1], x + box[2], y + box[3]


def check_kind(kind: str) -> None:
    if not isinstance(kind, str) or kind not in SOUGHT:
        raise FacerecError(f"the kind is {kind!r}; choose faces or digits")


def check_switch(name: str, value: object) -> None:
    if not isinstance(value, bool):
        raise FacerecError(f"{name} is {value!r}; give True or False")

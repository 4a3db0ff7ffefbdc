"""All that training learns. The arrays have the types in which they are stored."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Integral
from pathlib import Path

import numpy as np
from PIL import Image

from facerec.data.dataset import Dataset
from facerec.data.labels import LabelValue
from facerec.errors import FacerecError
from facerec.imaging.geometry import fitted, shrunk_to
from facerec.imaging.preparation import Preparation
from facerec.levels import EIGHT_BITS, to_uint8
from facerec.privacy import home_folder
from facerec.recognition import unsure
from facerec.recognition.calibration import Calibration, DefaultRate, HeldOut
from facerec.recognition.methods.method import MethodChoice
from facerec.recognition.network import Network
from facerec.recognition.parts import BestGuesses, Features, Gallery
from facerec.subspace.blocks import project, row_blocks, slices, squared_lengths

THUMBNAIL_SIDE = {"faces": 32, "digits": 14}
COMPONENTS_AT_ONCE = 2**22  # values; all of a large basis in float64 would take 300 MB


@dataclass(frozen=True, eq=False)
class Reconstruction:
    """N images of H × W pixels, each rebuilt from K different numbers of components.

    Attributes
    ----------
    originals
        The images as the model sees them, (N, H, W).
    images
        The rebuilt images, (N, K, H, W). They are neither rounded nor clipped to 0 … 255.
    mse
        The mean squared error per pixel, (N, K), on the scale from 0 to 255.
    """

    originals: np.ndarray
    images: np.ndarray
    mse: np.ndarray


@dataclass(frozen=True, eq=False)
class Model:
    """Preparation, features, projection and head, for N training images with D features."""

    choice: MethodChoice
    preparation: Preparation
    features: Features
    mean: np.ndarray  # (D,)
    components: np.ndarray  # (ℓ, D)
    variances: np.ndarray  # (ℓ,)
    total_variance: float
    labels: list[str]
    gallery: Gallery
    thumbnails: np.ndarray  # (N, h, w), or (N, 0, 0)
    files: list[str]  # the short name of each training face; empty for digits
    calibration: Calibration
    distance_limit: float  # hardly any real digit is further from the training digits of its label
    held_out: HeldOut | None = None  # for the advice after training; it is not saved
    # Labels are texts. These are the ones that a program gave as something else, such as 7.
    label_values: dict[str, LabelValue] = field(default_factory=dict)
    network: Network | None = None  # which reads numbers, if the model has one of its own

    @property
    def training_labels(self) -> np.ndarray:
        return np.array(self.labels)[self.gallery.codes]

    @property
    def variance_shares(self) -> np.ndarray:
        return self.variances / self.total_variance

    def is_unsure(self, distance: float) -> bool:
        """Whether a thing at this distance may well be no digit at all."""
        can_tell = self.preparation.handwriting and len(self.gallery.codes) >= unsure.FEWEST
        return can_tell and distance > self.distance_limit

    def encode(self, images: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The scores of prepared images, and each one's distance from the subspace."""
        rows = self.features.rows(images)
        scores = self._projected(rows)
        squares = np.concatenate(
            [squared_lengths(rows[part] - self.mean) for part in row_blocks(rows)]
        )
        return scores.astype(np.float32), np.sqrt((squares - squared_lengths(scores)).clip(min=0))

    def scores(self, rows: np.ndarray) -> np.ndarray:
        """The scores of rows of features."""
        return self._projected(rows).astype(np.float32)

    def _projected(self, rows: np.ndarray) -> np.ndarray:
        parts = slices(len(self.variances), max(1, COMPONENTS_AT_ONCE // len(self.mean)))
        return np.hstack([project(rows, self.mean, self.components[part]) for part in parts])

    def decode(self, scores: np.ndarray) -> np.ndarray:
        """Images with grey levels from 0 to 255, rebuilt from their first scores."""
        return self.drawn(self.rebuilt(scores))

    def reconstruct(self, images: np.ndarray, counts: Sequence[int]) -> Reconstruction:
        """Rebuild prepared images from their first ℓ scores, for each of these values of ℓ."""
        most = len(self.as_images(self.components))
        if not len(counts):
            raise FacerecError("give the numbers of components to rebuild from, such as [3, 50]")
        if wrong := [n for n in counts if not isinstance(n, Integral) or not 0 <= n <= most]:
            raise FacerecError(
                f"the model has {most} components, so it cannot rebuild from {wrong[0]}; give a "
                "count up to that, or train it with more, as -l 1.0 keeps them all"
            )
        rows = self.features.rows(images)
        scores, grey = self._projected(rows), self.features.grey_levels
        originals = grey(self.as_images(rows))
        each = [grey(self.as_images(self.rebuilt(scores[:, :count]))) for count in counts]
        rebuilt = np.stack(each, axis=1)
        errors = np.square(rebuilt - originals[:, np.newaxis]).mean(axis=(2, 3))
        return Reconstruction(originals, rebuilt, errors)

    def rebuilt(self, scores: np.ndarray) -> np.ndarray:
        """Rows of features, from their first scores."""
        return (scores @ self.components[: scores.shape[1]] + self.mean).astype(scores.dtype)

    def threshold(self, false_accept: float | None) -> float | None:
        """The confidence that a name needs at this rate. With None, every image gets a name."""
        is_default = isinstance(false_accept, DefaultRate)  # which is not meant for digits
        if false_accept is None or (is_default and self.preparation.kind != "faces"):
            return None
        return self.calibration.threshold(false_accept)

    def decide(
        self, images: np.ndarray, scores: np.ndarray, threshold: float | None
    ) -> tuple[list[str | None], BestGuesses]:
        """Each image's label, or None for a stranger and for a thing that is no face."""
        guesses = self.gallery.guess(scores)
        labels = [self.labels[code] for code in self.gallery.codes[guesses.rows].tolist()]
        if threshold is None:
            return [*labels], guesses
        are_named = guesses.confidences > threshold
        if are_named.any() and not self.preparation.detect:  # a finder passes only faces
            small = thumbnails(images[are_named], "faces", self.features)
            are_named[are_named] = self._likeness.holds_for(small)
        named = zip(labels, are_named, strict=True)
        return [label if is_named else None for label, is_named in named], guesses

    @cached_property
    def _likeness(self) -> unsure.Likeness:
        return unsure.Likeness(self.thumbnails)

    def are_copies(self, images: np.ndarray, scores: np.ndarray, rows: np.ndarray) -> np.ndarray:
        """Whether each image is a copy of the training image whose index `rows` gives for it."""
        if self.preparation.kind == "faces":  # a photo that was saved again keeps its thumbnail
            small = thumbnails(images, "faces", self.features).astype(np.float32)
            return np.abs(small - self.thumbnails[rows]).mean(axis=(1, 2)) < 1
        gaps = np.linalg.norm(scores - self.gallery.scores[rows], axis=1)
        rounding = max(1e-5, 2 * float(np.finfo(self.components.dtype).eps))
        # On a single axis, different digits meet by chance.
        return (gaps < rounding * np.sqrt(self.total_variance)) & (scores.shape[1] > 1)

    def training_images(self, rows: np.ndarray) -> np.ndarray:
        """What the model keeps of some training images: thumbnails, or digits decoded anew."""
        return (
            self.thumbnails[rows]
            if self.thumbnails.size
            else self.decode(self.gallery.scores[rows])
        )

    def as_images(self, rows: np.ndarray) -> np.ndarray:
        """Rows of features, such as the components, in the shape of images."""
        if not self.features.are_pixels:
            raise FacerecError(f"the components of {self.choice.method} are not images")
        return rows.reshape(-1, *self.preparation.shape)

    def drawn(self, rows: np.ndarray) -> np.ndarray:
        levels = self.features.grey_levels(self.as_images(rows))
        return to_uint8(levels, EIGHT_BITS)


def thumbnails(images: np.ndarray, kind: str, features: Features) -> np.ndarray:
    """Small copies. Digits get none where their scores can be decoded instead."""
    if not has_thumbnails(kind, features):
        return np.empty((len(images), 0, 0), np.uint8)
    size = shrunk_to((images.shape[2], images.shape[1]), THUMBNAIL_SIDE[kind])
    return np.array([fitted(Image.fromarray(image), size) for image in images])


def has_thumbnails(kind: str, features: Features) -> bool:
    return kind == "faces" or not features.are_pixels


def short_names(dataset: Dataset) -> list[str]:
    """Each face's file and its folder, without the rest of the owner's paths."""
    if dataset.preparation.kind != "faces":
        return []
    home, paths = home_folder(), map(Path, dataset.files)
    return [path.name if path.parent == home else "/".join(path.parts[-2:]) for path in paths]

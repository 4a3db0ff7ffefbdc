"""Fisherfaces (Belhumeur et al. 1997): PCA of the pixels, then linear discriminant analysis."""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from facerec.recognition.methods.method import Method, MethodChoice, pixel_features
from facerec.recognition.parts import DistanceHead, Head, Pixels
from facerec.storage.stored_part import ArraySchema
from facerec.subspace.discriminants import fisher_axes


@dataclass(frozen=True, eq=False)
class Fisher(DistanceHead):
    """The distance between two images is the angle between them, on the discriminant axes."""

    axes: np.ndarray

    name: ClassVar = "fisher"
    schema: ClassVar[ArraySchema] = {"axes": ("<f4", "components", "axes")}
    metric = "cosine"

    def placed(self, scores: np.ndarray) -> np.ndarray:
        # Two labels have only one axis, which has no angles. A constant coordinate gives it some.
        return np.column_stack([scores @ self.axes, np.ones(len(scores), np.float32)])

    def discriminants(self) -> np.ndarray:
        return self.axes.T

    def is_sound(self, sizes: dict[str, int]) -> bool:
        return sizes["axes"] > 0 and super().is_sound(sizes)


def _fit_head(choice: MethodChoice, kind: str, scores: np.ndarray, codes: np.ndarray) -> Head:
    axes = fisher_axes(scores, codes)[:, : choice.n_discriminants]
    return Fisher(np.ascontiguousarray(axes, np.float32), k=choice.n_neighbors)


METHOD = Method(
    pixel_features,
    {"faces": 0.99, "digits": 0.99},
    _fit_head,
    parts=(Pixels, Fisher),
    options=("lighting", "deskew", "n_neighbors", "n_discriminants"),
    variants=lambda preparation: [{"lighting": True}] if preparation.kind == "faces" else [],
)

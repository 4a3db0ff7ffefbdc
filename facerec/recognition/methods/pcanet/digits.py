"""PCANet for digits: pooled filter responses, and a support vector machine."""

from dataclasses import dataclass
from itertools import combinations
from typing import ClassVar, Self

import numpy as np

from facerec.errors import FacerecError
from facerec.imaging import filters
from facerec.imaging.geometry import with_area
from facerec.imaging.normalization import deskewed
from facerec.recognition.parts import Features, Gallery, Head
from facerec.storage.stored_part import ArraySchema
from facerec.subspace.blocks import slices

MAX_SVM_IMAGES, MAX_SVM_LABELS = 250_000, 500  # its time grows with the square of each


@dataclass(frozen=True, eq=False)
class PooledDirections(Features):
    """How much of each region looks like each common mixture of the filters."""

    first: np.ndarray
    directions: np.ndarray
    deskew: bool

    name: ClassVar = "pooled-directions"
    schema: ClassVar[ArraySchema] = {"first": ("<f4", 10, 5, 5), "directions": ("<f4", 64, 10)}

    @classmethod
    def learn(cls, images: np.ndarray, deskew: bool) -> Self:
        levels = cls._levels(images, deskew)
        first, variances = filters.principal_filters(levels, 5, 10)
        first /= np.maximum(variances, 1e-4 * variances[0] + 1e-12)[:, None, None] ** 0.5
        return cls(first, filters.common_directions(levels, first, 64), deskew)

    def width(self, shape: tuple[int, int]) -> int:
        return 64 * 6 * 6

    def __call__(self, images: np.ndarray) -> np.ndarray:
        levels = self._levels(images, self.deskew)
        rows = np.sqrt(filters.pooled_agreement(levels, self.first, self.directions, 6))
        return rows / np.maximum(np.linalg.norm(rows, axis=1, keepdims=True), filters.FLAT)

    def filter_images(self) -> dict[str, np.ndarray]:
        mixtures = np.tensordot(self.directions[: len(self.first)], self.first, 1)
        return {"filters": self.first, "some mixtures": mixtures}

    @staticmethod
    def _levels(images: np.ndarray, deskew: bool) -> np.ndarray:
        levels = with_area(images, 28 * 28)
        return deskewed(levels) if deskew else levels


@dataclass(frozen=True, eq=False)
class SupportVectorMachine(Head):
    """Support vector machines with a Gaussian kernel, one for each pair of labels."""

    scales: np.ndarray  # of the scores, in the kernel exp(−|a − b|²)
    support: np.ndarray  # rows of the training scores, label by label
    support_counts: np.ndarray
    coefficients: np.ndarray  # of each support vector, against each other label
    intercepts: np.ndarray

    name: ClassVar = "svm"
    schema: ClassVar[ArraySchema] = {
        "scales": ("<f4", "components"),
        "support": ("<i4", "support"),
        "support_counts": ("<i4", "labels"),
        "coefficients": ("<f4", "other labels", "support"),
        "intercepts": ("<f4", "label pairs"),
    }

    @classmethod
    def fit(cls, scores: np.ndarray, codes: np.ndarray) -> Self:
        from facerec.subspace.support_vectors import support_vectors  # slow to import

        check_svm_size(len(codes), codes.max() + 1)
        variances = scores.var(axis=0, dtype=np.float64) + 1e-12
        scales = variances**-0.2  # part of the way to whitening
        scales = (scales / np.sqrt(2 * variances @ scales**2)).astype(np.float32)
        return cls(scales, *support_vectors(scores * scales, codes))

    def ratings(self, gallery: Gallery, scores: np.ndarray) -> np.ndarray:
        """Each label's margin in its worst contest."""
        vectors = (gallery.scores[self.support] * self.scales).astype(np.float64)
        lengths = np.einsum("sl,sl->s", vectors, vectors)
        ends = np.cumsum(self.support_counts)
        own = [slice(end - n, end) for n, end in zip(self.support_counts, ends, strict=True)]
        ratings = np.full((len(scores), len(own)), np.inf)
        for rows in slices(len(scores), 256):
            queries = (scores[rows] * self.scales).astype(np.float64)
            squares = lengths - 2 * queries @ vectors.T + (queries**2).sum(axis=1, keepdims=True)
            kernel = np.exp(-squares)
            sums = [self.coefficients[:, part] @ kernel[:, part].T for part in own]
            contests = combinations(range(len(own)), 2)
            for (a, b), intercept in zip(contests, self.intercepts, strict=True):
                margin = sums[a][b - 1] + sums[b][a] + intercept
                ratings[rows, a] = np.minimum(ratings[rows, a], margin)
                ratings[rows, b] = np.minimum(ratings[rows, b], -margin)
        return ratings

    def is_sound(self, sizes: dict[str, int]) -> bool:
        are_rows = ((self.support >= 0) & (self.support < sizes["images"])).all()
        counts = self.support_counts
        return bool(are_rows and (counts >= 0).all() and counts.sum() == len(self.support))


def check_svm_size(images: int, labels: int) -> None:
    if images > MAX_SVM_IMAGES or labels > MAX_SVM_LABELS:
        raise FacerecError(
            f"pcanet takes up to {MAX_SVM_IMAGES:,} digits with {MAX_SVM_LABELS} labels, "
            f"and these are {images:,} with {labels:,}; eigen and fisher take any number"
        )

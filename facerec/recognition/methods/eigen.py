"""Eigenfaces (Turk and Pentland 1991): PCA of the pixels, and the nearest neighbour."""

from typing import Any

import numpy as np

from facerec.imaging.preparation import Preparation
from facerec.recognition.methods.method import Method, MethodChoice, pixel_features
from facerec.recognition.parts import Head, NearestNeighbor, Pixels


def _fit_head(choice: MethodChoice, kind: str, scores: np.ndarray, codes: np.ndarray) -> Head:
    weights = np.ones(scores.shape[1], np.float32)
    if choice.whiten:
        # The spread is measured about zero, the mean that PCA saw, so that one image has one too.
        spread = np.sqrt(np.einsum("nl,nl->l", scores, scores, dtype=np.float64) / len(scores))
        np.divide(1, spread, out=weights, where=spread > 0, casting="same_kind")
    weights[: choice.drop_first] = 0
    return NearestNeighbor(weights, choice.metric, k=choice.n_neighbors)


def _variants(preparation: Preparation) -> list[dict[str, Any]]:
    whitened = {"whiten": True, "metric": "cosine"}
    if preparation.kind == "faces":
        return [whitened, whitened | {"lighting": True}]
    return [whitened, {"deskew": True}] if preparation.handwriting else [whitened]


METHOD = Method(
    pixel_features,
    {"faces": 0.95, "digits": 0.95},
    _fit_head,
    parts=(Pixels, NearestNeighbor),
    options=("whiten", "metric", "drop_first", "lighting", "deskew", "n_neighbors"),
    variants=_variants,
)

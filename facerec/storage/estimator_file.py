"""A PCA or a Denoiser in a model file. See docs/model-format.md.

What they learn is a tree of small dataclasses. The header holds the tree, with each array replaced
by its name in the archive. Only the classes in PARTS can be built, so a file runs no code.
"""

import math
import zipfile
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted

from facerec.errors import FacerecError
from facerec.imaging.preparation import Preparation
from facerec.storage import archive
from facerec.subspace.denoising import methods, noise, restoration
from facerec.subspace.denoising.clipping import PixelRange
from facerec.subspace.denoising.denoiser import Denoiser
from facerec.subspace.denoising.gaussian_noise import GaussianNoiseRemover
from facerec.subspace.denoising.impulses import ImpulseRemover
from facerec.subspace.denoising.inpainting import Inpainter
from facerec.subspace.denoising.models.gaussian import Gaussian
from facerec.subspace.denoising.models.mixture import Mixture
from facerec.subspace.denoising.other_noise import CleanTexture
from facerec.subspace.duplicates import FINGERPRINT
from facerec.subspace.pca.estimator import PCA
from facerec.subspace.pca.imputation import Imputation
from facerec.subspace.pca.outliers import OutlierDetector
from facerec.subspace.pca.probabilistic import ProbabilisticPCA

ESTIMATORS: dict[str, Any] = {"pca": PCA, "denoiser": Denoiser}
# These names, and those of the classes' fields, are part of the file format.
PARTS: dict[str, Any] = {
    "probabilistic-pca": ProbabilisticPCA,
    "imputation": Imputation,
    "outlier-detector": OutlierDetector,
    "restorer": restoration.Restorer,
    "repairs": restoration.Repairs,
    "inpainter": Inpainter,
    "impulse-remover": ImpulseRemover,
    "clean-texture": CleanTexture,
    "gaussian-noise-remover": GaussianNoiseRemover,
    "linear-filter": methods.LinearFilter,
    "blended-mixtures": methods.BlendedMixtures,
    "gaussian": Gaussian,
    "mixture": Mixture,
    "noise-estimator": noise.NoiseEstimator,
    "component-basis": noise.ComponentBasis,
    "cosine-basis": noise.CosineBasis,
}
NAMES = {kind: name for name, kind in PARTS.items()}
SEQUENCES: dict[str, Any] = {
    "tuple": tuple,
    "pixel-range": PixelRange._make,
    "texts": lambda items: np.array(items, object),
}
DTYPES = ("<f8", "<f4", "<i8", FINGERPRINT.str)


def write_estimator(
    fitted: PCA | Denoiser, path: Path, preparation: Preparation | None = None
) -> None:
    """`preparation` says how image files become the rows of a denoiser."""
    holds = next((name for name, kind in ESTIMATORS.items() if isinstance(fitted, kind)), None)
    if holds is None:
        raise FacerecError(f"got {type(fitted).__name__}; give a Recognizer, a PCA or a Denoiser")
    check_is_fitted(fitted)
    arrays: dict[str, np.ndarray] = {}
    header = {
        "holds": holds,
        "parameters": _flattened(fitted.get_params(), "parameters", arrays),
        "learnt": _flattened(fitted._learnt(), "", arrays),
        "preparation": preparation and asdict(preparation),
    }
    archive.write(path, archive.packed(header, arrays))


def read_estimator(path: Path, holds: str) -> tuple[Any, Preparation | None]:
    """The PCA or the Denoiser, as `holds` says, and any preparation that was saved with it."""
    with archive.opened(path, holds) as (zipped, header):
        kind = ESTIMATORS[holds]
        parameters = {name: _rebuilt(value, zipped) for name, value in header["parameters"].items()}
        fitted = kind(**{name: parameters[name] for name in kind().get_params()})
        for name in kind._LEARNT:
            if name != "feature_names_in_" or name in header["learnt"]:
                setattr(fitted, name, _rebuilt(header["learnt"][name], zipped))
        fitted._check_settings()
        with np.errstate(all="ignore"):
            is_sound = fitted._is_sound()
        if not is_sound:
            raise ValueError("its arrays do not fit each other")
        stored = header["preparation"]
        return fitted, stored and Preparation(**archive.known_fields(Preparation, stored))


def _flattened(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """The value as JSON. Its arrays are put into `arrays`, under names that start with `name`."""

    def inner(key: object, item: Any) -> Any:
        return _flattened(item, f"{name}.{str(key).strip('_')}".lstrip("."), arrays)

    match value:
        case np.ndarray() if value.dtype == object:
            return {"type": "texts", "items": value.tolist()}
        case np.ndarray():
            arrays[name] = value
            return {"type": "array", "name": name}
        case np.generic():
            return _flattened(value.item(), name, arrays)
        case float() if math.isinf(value):  # which JSON cannot hold
            return {"type": "infinity", "sign": math.copysign(1, value)}
        case dict():
            return {key: inner(key, item) for key, item in value.items()}
        case list():
            return [inner(*each) for each in enumerate(value)]
        case tuple():
            kind = "pixel-range" if isinstance(value, PixelRange) else "tuple"
            return {"type": kind, "items": _flattened(list(value), name, arrays)}
        case _ if type(value) in NAMES:
            own = {field.name: getattr(value, field.name) for field in fields(value) if field.init}
            return {"type": NAMES[type(value)], **_flattened(own, name, arrays)}
    return value


def _rebuilt(stored: Any, zipped: zipfile.ZipFile) -> Any:
    if isinstance(stored, list):
        return [_rebuilt(item, zipped) for item in stored]
    if not isinstance(stored, dict):
        return stored
    if (kind := stored["type"]) == "array":
        return archive.read_array(zipped, stored["name"], DTYPES, largest=math.inf)
    if kind == "infinity":
        return stored["sign"] * math.inf
    if kind in SEQUENCES:
        return SEQUENCES[kind](_rebuilt(stored["items"], zipped))
    if kind not in PARTS:
        raise archive.NewerModelError(f"has the unknown part {kind!r}")
    own = archive.known_fields(PARTS[kind], stored)
    return PARTS[kind](**{name: _rebuilt(value, zipped) for name, value in own.items()})

"""A PCA or a Denoiser in a model file. See docs/model-format.md.

The tables below are the format: they list all that is stored, and under which key. A class or an
attribute may be renamed freely, as long as its key stays. Any other change needs a migration.
Only the classes in the tables can be built, so a file runs no code.
"""

import math
import zipfile
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from sklearn.utils.validation import check_is_fitted

from facerec.errors import FacerecError
from facerec.imaging.preparation import Preparation
from facerec.storage import archive
from facerec.subspace.denoising import methods, noise, restoration
from facerec.subspace.denoising.clipping import PixelRange
from facerec.subspace.denoising.denoiser import Denoiser
from facerec.subspace.denoising.gaussian import Gaussian
from facerec.subspace.denoising.gaussian_noise import GaussianNoiseRemover
from facerec.subspace.denoising.impulses import ImpulseRemover
from facerec.subspace.denoising.inpainting import Inpainter
from facerec.subspace.denoising.mixture import Mixture
from facerec.subspace.denoising.restoration import CleanTexture
from facerec.subspace.duplicates import FINGERPRINT
from facerec.subspace.outliers import OutlierDetector
from facerec.subspace.pca.estimator import PCA, gap_model
from facerec.subspace.pca.imputation import Imputation
from facerec.subspace.pca.probabilistic import ProbabilisticPCA


class Layout:
    """What is stored of a class. Write key="attribute" where the two names differ."""

    def __init__(self, kind: type, /, *keys: str, **attributes: str) -> None:
        self.kind = kind
        self.attributes = {key: key for key in keys} | attributes

    def stored_values(self, value: object) -> dict[str, Any]:
        return {key: getattr(value, name) for key, name in self.attributes.items()}


PARAMETERS = {
    "pca": Layout(PCA, "n_components", "solver", "scale", "whiten", "ddof", "missing"),
    "denoiser": Layout(Denoiser, "method", "n_components", "sigma", "image_shape"),
}
LEARNT = {
    "pca": Layout(
        PCA,
        components="components_",
        explained_variance="explained_variance_",
        explained_variance_ratio="explained_variance_ratio_",
        singular_values="singular_values_",
        mean="mean_",
        scale="scale_",
        total_variance="total_variance_",
        n_components="n_components_",
        n_samples="n_samples_",
        n_features_in="n_features_in_",
        solver="solver_",
        imputation_rank="imputation_rank_",
        imputation="_imputation",
    ),
    "denoiser": Layout(
        Denoiser,
        n_components="n_components_",
        image_shape="image_shape_",
        pixel_range="pixel_range_",
        training_sigma="training_sigma_",
        n_features_in="n_features_in_",
        restorer="_restorer",
    ),
}
# The inner models, by their "type" in the file. Each is built by passing its attributes by name.
PARTS = {
    "probabilistic-pca": Layout(ProbabilisticPCA, "mean", "axes", "variances", "rest"),
    "imputation": Layout(Imputation, "centre", "scale", "model", "ridge", "usual_range"),
    "outlier-detector": Layout(
        OutlierDetector, "ordinary", "cutoffs", "fitted_rows", "fitted_distances"
    ),
    "restorer": Layout(
        restoration.Restorer,
        "gaussian",
        "shape",
        "extremes",
        "mean",
        "texture",
        "examples",
        "repairs",
    ),
    "repairs": Layout(restoration.Repairs, "inpainter", "impulse_remover"),
    "inpainter": Layout(Inpainter, "of_images", "shape", "of_patches", "patch_weights"),
    "impulse-remover": Layout(ImpulseRemover, "of_windows", "shape", "extreme_shares"),
    "clean-texture": Layout(CleanTexture, "shape", "spikes", "roughnesses"),
    "gaussian-noise-remover": Layout(
        GaussianNoiseRemover,
        "method",
        "estimator",
        "limits",
        "span",
        "levels",
        "training_sigma",
        "noisy_fingerprints",
    ),
    "linear-filter": Layout(methods.LinearFilter, "model", "truncate", "count"),
    "blended-mixtures": Layout(
        methods.BlendedMixtures,
        "of_images",
        "of_patches",
        "shape",
        "origin",
        "unit",
        "training_sigma",
        "held_out",
    ),
    "gaussian": Layout(Gaussian, "mean", "axes", "variances", "rest", "own_gains"),
    "mixture": Layout(Mixture, "groups", "log_priors"),
    "noise-estimator": Layout(noise.NoiseEstimator, "basis", "variances", "shape"),
    "component-basis": Layout(noise.ComponentBasis, "mean", "axes"),
    "cosine-basis": Layout(noise.CosineBasis, "mean_image"),
}
TYPE_NAMES = {layout.kind: name for name, layout in PARTS.items()}
SEQUENCES: dict[str, Any] = {"tuple": tuple, "pixel-range": PixelRange._make}
DTYPES = ("<f8", "<f4", "<i8", FINGERPRINT.str)


class SavedEstimator(NamedTuple):
    estimator: Any  # a PCA or a Denoiser
    preparation: Preparation | None  # how image files become the rows of a denoiser
    outlier_detector: OutlierDetector | None  # what `facerec pca` found ordinary in its table
    table_columns: Sequence[str]  # that table's numeric columns, if it had no header to name them


def write_estimator(
    fitted: PCA | Denoiser,
    path: Path,
    preparation: Preparation | None = None,
    outlier_detector: OutlierDetector | None = None,
    table_columns: Sequence[str] = (),
) -> None:
    holds = next((name for name, each in LEARNT.items() if isinstance(fitted, each.kind)), None)
    if holds is None:
        raise FacerecError(f"got {type(fitted).__name__}; give a Recognizer, a PCA or a Denoiser")
    check_is_fitted(fitted)
    if isinstance(fitted, Denoiser):
        fitted._restorer.learn_repairs()  # so that the file needs no examples to learn them from
    arrays: dict[str, np.ndarray] = {}
    header = {
        "holds": holds,
        "parameters": _as_json(PARAMETERS[holds].stored_values(fitted), "parameters", arrays),
        "learnt": _as_json(LEARNT[holds].stored_values(fitted), "", arrays),
        "columns": list(getattr(fitted, "feature_names_in_", [])),
        "preparation": preparation and asdict(preparation),
        "outlier_detector": _as_json(outlier_detector, "outlier_detector", arrays),
        "table_columns": list(table_columns),
    }
    archive.write(path, archive.packed(header, arrays))


def read_estimator(path: Path, holds: str) -> SavedEstimator:
    """`holds` is "pca" or "denoiser"."""
    with archive.opened(path, holds) as (zipped, header):
        if header["version"] == 2:
            header = _from_version_2(header)
        fitted = _built(PARAMETERS[holds], header["parameters"], zipped)
        for key, name in LEARNT[holds].attributes.items():
            setattr(fitted, name, _from_json(header["learnt"][key], zipped))
        if header["columns"]:
            fitted.feature_names_in_ = np.array(header["columns"], object)
        detector = _from_json(header["outlier_detector"], zipped)
        fitted._check_settings()
        with np.errstate(all="ignore"):
            is_sound = _is_sound(fitted, detector) if holds == "pca" else fitted._is_sound()
        if not is_sound:
            raise ValueError("its arrays do not fit each other")
        stored = header["preparation"]
        preparation = stored and Preparation(**archive.known_fields(Preparation, stored))
        return SavedEstimator(
            fitted, preparation, detector, list(map(str, header["table_columns"]))
        )


def _from_version_2(header: dict[str, Any]) -> dict[str, Any]:
    """Version 2 used Python's names as keys, and kept the outlier detector inside the PCA."""
    learnt = {name.strip("_"): value for name, value in header["learnt"].items()}
    # It filled gaps from all the other values in a row, however extreme, and still does.
    for imputation in (learnt.get("imputation"), (learnt.get("detector") or {}).get("ordinary")):
        if imputation:
            imputation["usual_range"] = None
    return header | {
        "parameters": {"solver": "auto"} | header["parameters"],  # a denoiser passes over it
        "learnt": learnt,
        "columns": learnt["feature_names_in"]["items"] if "feature_names_in" in learnt else [],
        "outlier_detector": learnt.get("detector"),
        "table_columns": [],
    }


def _is_sound(pca: PCA, detector: OutlierDetector | None) -> bool:
    """Whether the arrays fit each other, and give an answer for a row with a gap."""
    count, width = pca.n_components_, pca.n_features_in_
    spectra = pca.explained_variance_, pca.explained_variance_ratio_, pca.singular_values_
    columns = pca.mean_, pca.scale_, getattr(pca, "feature_names_in_", pca.mean_)
    row = np.append(np.nan, pca.mean_[1:])[np.newaxis]
    return bool(
        pca.components_.shape == (count, width)
        and all(each.shape == (count,) and (each > 0).all() for each in spectra)
        and all(each.shape == (width,) for each in columns)
        and np.isfinite(gap_model(pca).filled(row)).all()
        and (not detector or np.isfinite(detector.diagnose(row).distances).all())
    )


def _as_json(value: Any, name: str, arrays: dict[str, np.ndarray]) -> Any:
    """The value's arrays are put into `arrays`, under names that start with `name`."""

    def inner(key: object, item: Any) -> Any:
        return _as_json(item, f"{name}.{key}".lstrip("."), arrays)

    match value:
        case np.ndarray():
            arrays[name] = value
            return {"type": "array", "name": name}
        case np.generic():
            return _as_json(value.item(), name, arrays)
        case float() if math.isinf(value):  # which JSON cannot hold
            return {"type": "infinity", "sign": math.copysign(1, value)}
        case dict():
            return {key: inner(key, item) for key, item in value.items()}
        case list():
            return [inner(*each) for each in enumerate(value)]
        case tuple():
            kind = "pixel-range" if isinstance(value, PixelRange) else "tuple"
            return {"type": kind, "items": _as_json(list(value), name, arrays)}
        case _ if type(value) in TYPE_NAMES:
            kind = TYPE_NAMES[type(value)]
            return {"type": kind, **_as_json(PARTS[kind].stored_values(value), name, arrays)}
    return value


def _from_json(stored: Any, zipped: zipfile.ZipFile) -> Any:
    if isinstance(stored, list):
        return [_from_json(item, zipped) for item in stored]
    if not isinstance(stored, dict):
        return stored
    if (kind := stored["type"]) == "array":
        return archive.read_array(zipped, stored["name"], DTYPES, largest=math.inf)
    if kind == "infinity":
        return stored["sign"] * math.inf
    if kind in SEQUENCES:
        return SEQUENCES[kind](_from_json(stored["items"], zipped))
    if kind not in PARTS:
        raise archive.NewerModelError(f"has the unknown part {kind!r}")
    return _built(PARTS[kind], stored, zipped)


def _built(layout: Layout, stored: dict[str, Any], zipped: zipfile.ZipFile) -> Any:
    return layout.kind(
        **{name: _from_json(stored[key], zipped) for key, name in layout.attributes.items()}
    )

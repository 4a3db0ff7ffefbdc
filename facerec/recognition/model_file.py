"""A recogniser in a model file. See docs/model-format.md."""

import math
import zipfile
from collections.abc import Callable
from contextlib import suppress
from dataclasses import asdict, fields, replace
from pathlib import Path
from typing import Any

import numpy as np

from facerec.data.labels import LabelValue
from facerec.errors import FacerecError, warn
from facerec.files import check_file, locked
from facerec.imaging.preparation import FINDERS, Preparation
from facerec.levels import COUNTS, EIGHT_BITS
from facerec.recognition import unsure
from facerec.recognition.calibration import Calibration
from facerec.recognition.methods import METHODS
from facerec.recognition.methods.method import MethodChoice, method_named
from facerec.recognition.model import Model, thumbnails
from facerec.recognition.network import Network
from facerec.recognition.parts import Features, Gallery, Head
from facerec.storage.archive import (
    NewerModelError,
    known_fields,
    opened,
    packed,
    read_array,
    write,
)
from facerec.storage.stored_part import ArraySchema, StoredPart, check_shapes


def upgraded_header(header: dict[str, Any]) -> dict[str, Any]:
    """Version 1 had one finder for faces and one for digits, and stored only whether it was on."""
    if header["version"] > 1:
        return header
    preparation, finder = header["preparation"], None
    if preparation.get("detect"):
        finder = "lbp-cascade"
    elif preparation.get("handwriting"):
        finder = "heaviest-stroke"
    return header | {"preparation": preparation | {"finder": finder}}


ROLES = {"features": Features, "head": Head, "calibration": Calibration, "network": Network}


def known_parts(role: str) -> dict[str, type[StoredPart]]:
    parts = [part for name in METHODS for part in method_named(name).parts]
    parts += [Calibration, Network]
    return {part.name: part for part in parts if issubclass(part, ROLES[role])}


def _schema(choice: MethodChoice) -> ArraySchema:
    stored_as = np.dtype(choice.definition.stored_as).newbyteorder("<").str
    return {
        "mean": ("<f8", "features"),
        "components": (stored_as, "components", "features"),
        "variances": ("<f8", "components"),
        "scores": ("<f4", "images", "components"),
        "label_codes": ("<i4", "images"),
        "thumbnails": ("|u1", "images", "thumbnail height", "thumbnail width"),
    }


def _parts(model: Model) -> dict[str, StoredPart]:
    parts = model.features, model.gallery.head, model.calibration, model.network
    return {role: part for role, part in zip(ROLES, parts, strict=True) if part}


def encoded(model: Model) -> bytes:
    header = {
        "settings": asdict(model.choice),
        "preparation": asdict(model.preparation),
        "total_variance": model.total_variance,
        "labels": model.labels,
        "files": model.files,
    }
    if model.label_values:
        header["label_values"] = model.label_values
    if math.isfinite(model.distance_limit):
        header["distance_limit"] = model.distance_limit
    own = {
        "mean": model.mean,
        "components": model.components,
        "variances": model.variances,
        "scores": model.gallery.scores,
        "label_codes": model.gallery.codes,
        "thumbnails": model.thumbnails,
    }
    arrays = {name: (own[name], dtype) for name, (dtype, *_) in _schema(model.choice).items()}
    for role, part in _parts(model).items():
        header[role] = {"type": part.name, **part.plain_fields()}
        for name, (dtype, *_) in part.schema.items():
            arrays[f"{role}.{name}"] = getattr(part, name), dtype
    return packed(header, {name: np.asarray(*each) for name, each in arrays.items()})


def write_model(model: Model, path: Path) -> None:
    write(path, encoded(model))


def change_model(path: Path, changed: Callable[[Model], Model]) -> tuple[Model, Model]:
    """Replace a saved model by a function of it, and give the old one and the new one."""
    check_file(path)
    with locked(path):
        before = read_model(path)
        write_model(after := changed(before), path)
    return before, after


def kept_model(path: Path, trained: Callable[[], Model]) -> Model:
    """The model in a file of the cache. If it is missing or damaged, it is trained and kept."""
    with suppress(FacerecError):
        return read_model(path)
    model = trained()
    try:
        write_model(model, path)
    except FacerecError as error:
        warn(f"{error}; the model will be trained again at the next start")
    return model


def read_model(path: Path) -> Model:
    with opened(path, "recognizer") as (archive, header):
        model = _model(archive, header)
    if header["calibration"].get("stale"):  # versions 1 and 2 did not calibrate anew
        from facerec.recognition.training.enrollment import recalibrated  # loads scikit-learn

        return recalibrated(model)
    return model


def _model(archive: zipfile.ZipFile, header: dict[str, Any]) -> Model:
    header = upgraded_header(header)
    if (method := header["settings"]["method"]) not in METHODS:
        raise NewerModelError(f"has the unknown method {method!r}")
    finder = header["preparation"]["finder"]
    if finder is not None and not any(finder in known for known in FINDERS.values()):
        raise NewerModelError(f"has the unknown finder {finder!r}")
    choice = MethodChoice(**known_fields(MethodChoice, header["settings"]))
    preparation = Preparation(**known_fields(Preparation, header["preparation"]))
    count = len(labels := header["labels"])
    sizes = {"labels": count, "other labels": count - 1, "label pairs": math.comb(count, 2)}
    features = _part(archive, "features", header, sizes)
    sizes["features"] = features.width(preparation.shape)
    arrays = _arrays(archive, "", _schema(choice), sizes)
    head = _part(archive, "head", header, sizes)
    gallery = Gallery(arrays.pop("scores"), arrays.pop("label_codes"), head)
    model = Model(
        choice=choice,
        preparation=preparation,
        features=features,
        total_variance=float(header["total_variance"]),
        labels=labels,
        gallery=gallery,
        files=header["files"],
        calibration=_part(archive, "calibration", header, sizes),
        distance_limit=float(header.get("distance_limit", math.inf)),
        held_out=None,
        label_values=dict(header.get("label_values", {})),
        network=_part(archive, "network", header, sizes) if "network" in header else None,
        **arrays,
    )
    _check_values(model, sizes)
    if preparation.handwriting and "distance_limit" not in header:
        model = replace(model, distance_limit=unsure.distance_limit(gallery))
    return upgraded_model(model, header["version"])


def _part(
    archive: zipfile.ZipFile, role: str, header: dict[str, Any], sizes: dict[str, int]
) -> Any:
    name = header[role]["type"]
    if (kind := known_parts(role).get(name)) is None:
        raise NewerModelError(f"has the unknown {role} {name!r}")
    plain = known_fields(kind, header[role])
    for field in fields(kind):
        if field.name in plain and type(plain[field.name]) is not field.type:
            raise ValueError(f"{field.name} does not fit the rest")
    return kind(**plain, **_arrays(archive, f"{role}.", kind.schema, sizes))


def _arrays(
    archive: zipfile.ZipFile, prefix: str, schema: ArraySchema, sizes: dict[str, int]
) -> dict[str, np.ndarray]:
    arrays = {
        name: read_array(archive, prefix + name, [dtype]) for name, (dtype, *_) in schema.items()
    }
    check_shapes(schema, arrays, sizes)
    return arrays


def _check_values(model: Model, sizes: dict[str, int]) -> None:
    images = sizes["images"]
    blank = np.zeros((1, *model.preparation.shape), np.uint8)
    holds = {
        "labels": _is_texts(model.labels) and len(set(model.labels)) == len(model.labels),
        "files": _is_texts(model.files)
        and len(model.files) == (images if model.preparation.kind == "faces" else 0),
        "label_values": all(isinstance(value, LabelValue) for value in model.label_values.values()),
        "total_variance": 0 < model.total_variance < math.inf,
        "distance_limit": model.distance_limit > 0,
        "scores": images > 0 and sizes["components"] > 0,
        "label_codes": np.array_equal(np.unique(model.gallery.codes), np.arange(sizes["labels"])),
        "thumbnails": model.thumbnails.shape[1:]
        == thumbnails(blank, model.preparation.kind, model.features).shape[1:],
        **{role: part.is_sound(sizes) for role, part in _parts(model).items()},
    }
    if wrong := [name for name, held in holds.items() if not held]:
        raise ValueError(f"{wrong[0]} does not fit the rest")


def _is_texts(value: object) -> bool:
    return isinstance(value, list) and all(type(text) is str for text in value)


def upgraded_model(model: Model, version: int) -> Model:
    """Version 1 read levels of 0..16 as nearly black. A model that learnt from such still does."""
    if version > 1 or model.preparation.handwriting:
        return model
    brightest = (model.thumbnails if model.thumbnails.size else model.mean).max()
    if brightest > COUNTS.white:
        return model
    return replace(model, preparation=replace(model.preparation, levels=EIGHT_BITS))

"""Look inside a model: what it sees in an image, where that lies, and what scores decode to."""

import threading
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from facerec.data.sources import Sighting
from facerec.errors import FacerecError, held_warnings
from facerec.imaging.decoding import decode
from facerec.imaging.geometry import View, shrunk_to
from facerec.levels import EIGHT_BITS, to_uint8
from facerec.recognition.matching import Match, matches
from facerec.recognition.model import Model
from facerec.recognition.model_file import read_model
from facerec.recognition.reading import PageReading
from facerec.recognition.reading.pages import writing_in
from facerec.subspace.sampling import random_rows
from facerec.workflows.demo import DEMO, demo_model, samples_for
from facerec.workflows.info import describe
from facerec.workflows.predict import record

EIGENIMAGES, MAP_POINTS, PREVIEW_SIDE = 8, 1500, 720


class Explorer:
    """Every answer is made of JSON's types and of Pillow images."""

    def __init__(self, name: str, model: Model, version: str = "") -> None:
        self._name, self._model, self.version = name, model, version

    @cached_property
    def details(self) -> dict[str, Any]:
        """What `facerec info --json` prints, and what there is to draw of the model."""
        model = self._model
        count = len(model.gallery.codes)
        rows = random_rows(count, MAP_POINTS)
        strangers = model.calibration.strangers.shape[1]
        axes = (
            model.as_images(model.components[:EIGENIMAGES])
            if model.features.are_pixels
            else np.empty(0)
        )
        return {
            **describe(model, self._name).numbers,
            "version": self.version,
            "least_false_accept": 1 / (strangers + 1) if strangers else None,
            "deviations": np.sqrt(model.variances).tolist(),
            "eigenimages": [_picture(127.5 + 127.5 * axis / np.abs(axis).max()) for axis in axes],
            "map": {
                "points": self._on_map(rows),
                "labels": [model.labels[code] for code in model.gallery.codes[rows]],
            },
            "samples": samples_for(model.preparation),
        }

    def predict(
        self, file: bytes, name: str, false_accept: float | None, nearest: int
    ) -> list[dict[str, Any]]:
        """What `facerec predict --json` prints, but that an unreadable image is an error."""
        return [record(name, match) for match in self._match(file, name, false_accept, nearest)[1]]

    def explain(
        self, file: bytes, name: str, false_accept: float | None, nearest: int
    ) -> dict[str, Any]:
        """The records of `predict`, with the pictures and the scores behind them."""
        with held_warnings() as warnings:
            views, found = self._match(file, name, false_accept, nearest)
            photo, size = decode(file, name, mode="RGB", at_least=PREVIEW_SIDE)
            # Digits that touch are one figure to `predict`, which is then unsure of it.
            may_be_many = found[0].reason == "several-digits" or found[0].unsure
            is_page = may_be_many and not any(view.is_scene for view in views)
            writing = writing_in(self._model, file, name) if is_page else None
        reading = writing.reading() if writing else PageReading()
        if len(reading.digits) <= (found[0].label is not None):
            reading = PageReading()
        elif writing:
            views = writing.views(self._model, (c for c in writing.characters() if c.is_digit))
            each = next(matches(self._model, [Sighting(views)], nearest=nearest))
            found = [
                replace(match, label=digit.label, unsure=digit.unsure, confidence=digit.confidence)
                for match, digit in zip(each, reading.digits, strict=True)
            ]
        records = [record(name, match) for match in found]
        for view, entry in zip(views, records, strict=False):  # with no view, one has the reason
            entry["scores"] = self._model.encode(view.pixels[np.newaxis])[0][0].tolist()
            entry["seen"] = self._seen(view)
            for neighbor in entry.get("nearest", ()):
                rows = np.array([neighbor["index"]])
                neighbor["image"] = Image.fromarray(self._model.training_images(rows)[0])
                neighbor["point"] = self._on_map(rows)[0]
        return {
            "version": self.version,
            "size": size,
            "preview": photo.resize(shrunk_to(photo.size, PREVIEW_SIDE), reducing_gap=2),
            "matches": records,
            "lines": reading.lines,
            "warnings": list(dict.fromkeys(warnings)),
        }

    def decode(self, scores: object) -> Image.Image:
        """The mean plus the first components, each times its score."""
        most = len(self._model.as_images(self._model.components))
        if not isinstance(scores, list) or len(scores) > most or not all(map(_is_score, scores)):
            raise FacerecError(f"the scores must be a list of up to {most:,} numbers")
        return Image.fromarray(self._model.decode(np.array([scores], np.float32))[0])

    def _match(
        self, file: bytes, name: str, false_accept: float | None, nearest: int
    ) -> tuple[list[View], list[Match]]:
        sighting = Sighting.of(self._model.preparation.views, file, name)
        if sighting.error:
            raise FacerecError(sighting.error)
        return sighting.views, next(matches(self._model, [sighting], false_accept, nearest))

    def _on_map(self, rows: np.ndarray) -> list[list[float]]:
        return self._model.gallery.scores[rows, :2].tolist()

    def _seen(self, view: View) -> Image.Image:
        """The features if they are pixels, and else the prepared image."""
        features, images = self._model.features, view.pixels[np.newaxis]
        shown = self._model.drawn(features(images)) if features.are_pixels else images
        return Image.fromarray(shown[0])


class Explorers:
    """One for each file, under a name of its own. With no files, the demo's."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self._ready: dict[str, Explorer] = {}
        self._paths: dict[str, Path] = {}
        for path in paths:
            # The name goes into addresses, which have no way to say ".." or a stray byte.
            name = stem = path.stem.encode(errors="replace").decode().strip(".") or "model"
            copy = 1
            while name in self._ready:
                name = f"{stem}-{(copy := copy + 1)}"
            self._paths[name] = path
            self._read(name)
        self._locks = {name: threading.Lock() for name in self._ready or DEMO}
        self.names = list(self._locks)

    def __getitem__(self, name: str) -> Explorer:
        """A demo model is made ready when first asked for, so that none waits for another.

        A file is read again when it has changed. If it is gone, its model is still served.
        """
        with self._locks[name]:
            if name not in self._ready:
                self._ready[name] = Explorer(name, demo_model(name))
            elif name in self._paths and _version(self._paths[name]) not in (
                "",
                self._ready[name].version,
            ):
                self._read(name)
            return self._ready[name]

    def _read(self, name: str) -> None:
        version = _version(self._paths[name])  # first, so that a change meanwhile is not missed
        self._ready[name] = Explorer(name, read_model(self._paths[name]), version)


def _version(path: Path) -> str:
    """A text that changes whenever the file is replaced. It is empty if there is no file."""
    try:
        status = path.stat()
    except OSError:
        return ""
    return f"{status.st_ino:x}-{status.st_size:x}-{status.st_mtime_ns:x}"


def _is_score(value: object) -> bool:
    return type(value) in (int, float) and abs(value) < 1e30  # type: ignore[arg-type]


def _picture(levels: np.ndarray) -> Image.Image:
    return Image.fromarray(to_uint8(levels, EIGHT_BITS))

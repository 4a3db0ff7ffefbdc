"""What a method consists of, and the user's choice of one."""

from collections.abc import Callable
from dataclasses import dataclass, fields
from importlib import import_module
from numbers import Integral, Real
from typing import Any

import numpy as np

from facerec.data.dataset import Dataset
from facerec.errors import FacerecError
from facerec.imaging.preparation import Preparation
from facerec.recognition.features import Features, Pixels
from facerec.recognition.heads import Background, Gallery, Head
from facerec.recognition.methods import METHODS
from facerec.storage.stored_part import StoredPart
from facerec.subspace.neighbors.search import check_search


@dataclass(frozen=True)
class MethodChoice:
    """A method and its options, as the user chose them. `Recognizer` describes each."""

    method: str = "eigen"
    n_components: float | str | None = None
    whiten: bool = False
    metric: str = "euclidean"
    drop_first: int = 0
    lighting: bool = False
    deskew: bool = False

    def __post_init__(self) -> None:
        if not isinstance(self.method, str) or self.method not in METHODS:
            raise FacerecError(f"the method is {self.method!r}; choose from {', '.join(METHODS)}")
        for field in fields(self):  # numpy's numbers become JSON's
            if isinstance(value := getattr(self, field.name), np.generic):
                object.__setattr__(self, field.name, value.item())
        wanted = self.n_components
        if wanted not in (None, "auto") and not (isinstance(wanted, Real) and wanted > 0):
            raise FacerecError(
                f"n_components is {wanted!r}; give a count of at least 1, a fraction, or 'auto'"
            )
        if not isinstance(self.drop_first, Integral) or self.drop_first < 0:
            raise FacerecError(f"drop_first is {self.drop_first!r}; give a count")
        check_search(1, 1, self.metric)
        for option in self.options.keys() - self.definition.options:
            takers = " and ".join(name for name in METHODS if option in method_named(name).options)
            raise FacerecError(f"{option} is an option of {takers}, and not of {self.method}")

    @property
    def definition(self) -> "Method":
        return method_named(self.method)

    def fit_gallery(self, kind: str, scores: np.ndarray, codes: np.ndarray) -> Gallery:
        """Fit the head. With one label there is nothing to discriminate, and distance is left."""
        method = self.definition if codes.any() else method_named("eigen")
        return Gallery(scores, codes, method.fit_head(self, kind, scores, codes))

    @property
    def options(self) -> dict[str, Any]:
        """Those after the method and ℓ that are not at their defaults."""
        given = {f.name: (getattr(self, f.name), f.default) for f in fields(self)[2:]}
        return {name: value for name, (value, default) in given.items() if value != default}

    @property
    def flags(self) -> str:
        """The method and its options, as `facerec train` spells them."""
        spelled = (
            f"--{name.replace('_', '-')}{'' if value is True else f' {value}'}"
            for name, value in self.options.items()
        )
        return " ".join([f"--method {self.method}", *spelled])


@dataclass(frozen=True)
class Method:
    """Methods differ only in their features, their default ℓ and their head."""

    learn_features: Callable[[MethodChoice, Dataset], Features]
    components: dict[str, float]  # the default ℓ for each kind; a count stops at the rank
    fit_head: Callable[[MethodChoice, str, np.ndarray, np.ndarray], Head]
    parts: tuple[type[StoredPart], ...]  # all that a saved model of this method may hold
    options: tuple[str, ...] = ()
    variants: Callable[[Preparation], list[dict[str, Any]]] = lambda _: []  # `compare` tries these
    stored_as: type = np.float32  # of the components
    fit_against_background: Callable[[np.ndarray, np.ndarray, Background], Head] | None = None


def method_named(name: str) -> Method:
    return import_module(f"facerec.recognition.methods.{name}").METHOD


def pixel_features(choice: MethodChoice, dataset: Dataset) -> Features:
    return Pixels(bool(choice.lighting), bool(choice.deskew))

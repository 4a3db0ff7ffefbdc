"""Where `facerec denoise` gets its denoiser: it learns one from examples, or opens a saved one."""

from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, replace
from math import prod
from pathlib import Path
from typing import Any, Protocol

from facerec.data.default_preparation import kind_of_size
from facerec.data.loading import load_dataset
from facerec.errors import FacerecError
from facerec.files import protect
from facerec.imaging.geometry import Size
from facerec.imaging.preparation import Preparation
from facerec.storage.archive import check_destination
from facerec.storage.estimator_file import read_estimator, write_estimator
from facerec.subspace.denoising.denoiser import Denoiser


class DenoiserSource(Protocol):
    """The preparation comes first, so that mistakes are found before the long learning."""

    def open(self, sizes: Counter[Size]) -> Preparation:
        """How the noisy files, which have these sizes, must be prepared."""

    def fitted(self) -> Denoiser: ...


@dataclass
class Examples:
    data: str
    options: Mapping[str, Any]
    model: Denoiser
    save_to: Path | None

    def open(self, sizes: Counter[Size]) -> Preparation:
        if self.save_to:
            check_destination(self.save_to, "denoiser")
        dataset = load_dataset(self.data, **self.options)
        if len(dataset) < 2:
            raise FacerecError(f"{self.data}: has one image, and learning takes at least two")
        preparation = dataset.preparation
        # The examples are not centred on their ink, since the noisy images cannot be.
        if preparation.handwriting:
            preparation = replace(preparation, finder=None)
        # Enlarging an image would smear its noise into blotches, so the examples are shrunk.
        commonest = sizes.most_common(1)[0][0]
        if "size" not in self.options and prod(commonest) < prod(preparation.size):
            preparation = replace(preparation, size=commonest)
        self._dataset = dataset.prepared(preparation)
        return preparation

    def fitted(self) -> Denoiser:
        preparation, matrix = self._dataset.preparation, self._dataset.matrix
        try:
            self.model.set_params(image_shape=preparation.shape).fit(matrix)
        except FacerecError as error:
            raise FacerecError(f"{self.data}: {error}") from error
        if self.save_to:
            write_estimator(self.model, self.save_to, preparation)
        return self.model


@dataclass
class SavedDenoiser:
    path: Path
    sigma: float | None

    def open(self, sizes: Counter[Size]) -> Preparation:
        self._model, preparation = read_estimator(self.path, "denoiser")[:2]
        protect([self.path])
        if preparation:
            return preparation
        if not (shape := self._model.image_shape_ or self._model.image_shape):
            raise FacerecError(f"{self.path}: was not fitted on pictures; give it an image_shape")
        size = shape[1], shape[0]
        return Preparation(kind_of_size(size), size)

    def fitted(self) -> Denoiser:
        return self._model.set_params(sigma=self.sigma)

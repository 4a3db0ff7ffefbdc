"""The design matrix of a data set, and its PCA, a chunk of rows at a time.

The chunks depend on the data's shape alone, and their answers are merged in order. So the model
is the same on one thread, on many and on a cluster.
"""

import math
import weakref
from collections.abc import Callable, Iterator
from functools import cached_property, partial, reduce
from operator import add
from typing import Any, NamedTuple, Protocol

import numpy as np

from facerec.data.collection import KEPT_BYTES
from facerec.data.dataset import Dataset
from facerec.parallel import in_order, on_all_cores
from facerec.progress import track
from facerec.recognition.calibration import Folds
from facerec.recognition.training.dask_scheduler import is_on_cluster, on_workers
from facerec.subspace.blocks import WIDEST_PER_THREAD, project, row_blocks, slices
from facerec.subspace.pca.chunked import LARGEST_EXACT_SIDE, ChunkedPCA
from facerec.subspace.pca.eigen import eigenpairs
from facerec.subspace.pca.estimator import PCA
from facerec.subspace.pca.folds import UncentredFolds
from facerec.subspace.pca.moments import Moments
from facerec.subspace.pca.solvers import with_fixed_signs

FeatureMap = Callable[[np.ndarray], np.ndarray]  # images (N, H, W) uint8 to rows (N, D)
Chunk = Callable[[], np.ndarray]  # gives some rows of the design matrix

CHUNK_VALUES = 2**24
LEAST_CHUNKS = 16  # so that a small set keeps several workers busy too
KEPT_BYTES_FOR_MANY_PASSES = 2**31


class Subspace(NamedTuple):
    """What PCA makes of N rows of D features. The arrays have the types that a model stores."""

    mean: np.ndarray  # (D,)
    components: np.ndarray  # (ℓ, D)
    variances: np.ndarray  # (ℓ,)
    total_variance: float
    scores: np.ndarray  # (N, ℓ)


class Rows(Protocol):
    """The rows that training works on: a `DesignMatrix`, or those that a model can rebuild."""

    def take(self, indices: np.ndarray) -> np.ndarray:
        """Some of the rows."""

    def append(self, rows: np.ndarray) -> None:
        """Add rows at the end, before any PCA is fitted."""

    def subspace(self, wanted: float, *, up_to: bool) -> Subspace:
        """Fit PCA. With `up_to`, a count above the rank gives the rank instead of an error."""

    def folds(self, indices: np.ndarray) -> Folds:
        """For fitting PCA to parts of some of the rows."""


def pixels(images: np.ndarray) -> np.ndarray:
    return images.reshape(len(images), -1)


class DesignMatrix:
    """The features of a data set, N × D. They are held whole only if they are small, or wide."""

    def __init__(
        self,
        dataset: Dataset,
        features: FeatureMap,
        solver: str = "auto",
        stored_as: type = np.float32,
    ) -> None:
        self._dataset, self._features, self._stored_as = dataset, features, stored_as
        # Components that keep three digits gain nothing from products with sixteen.
        precision = np.float32 if stored_as is np.float16 else np.float64
        self._pca = ChunkedPCA(weakref.proxy(self), solver, precision)  # a circle would hold memory
        image = dataset.subset(slice(1)).images
        first = features(image)
        self.shape, self._dtype = (len(dataset), first.shape[1]), first.dtype
        self._bytes, self._passes = len(dataset) * first.nbytes, 0
        self._keeps_images = fits_in_memory(dataset) and not is_on_cluster()
        self._whole: np.ndarray | None = None
        if self._keeps_images and np.shares_memory(first, image):  # plain pixels need no copy
            self._whole = features(dataset.images)

    def fit(self, wanted: float | None, *, up_to: bool = False) -> PCA:
        return self._pca.fit(wanted, up_to=up_to)

    def scores(self, pca: PCA, dtype: type = np.float64) -> np.ndarray:
        """(N, ℓ), in this type."""
        work = partial(project, mean=pca.mean_, axes=pca.components_.astype(np.float64))
        return self._stacked(self._each(work, "Projecting"), pca.n_components_, dtype)

    def subspace(self, wanted: float, *, up_to: bool) -> Subspace:
        pca = self.fit(wanted, up_to=up_to)
        # Rounded and laid out now as in the file, so that saving changes no answer.
        pca.components_ = np.ascontiguousarray(pca.components_, self._stored_as)
        scores = self.scores(pca, np.float32)
        return Subspace(
            pca.mean_, pca.components_, pca.explained_variance_, pca.total_variance_, scores
        )

    def folds(self, indices: np.ndarray) -> Folds:
        return self._pca.folds(indices, partial(self.take, indices))

    def take(self, indices: np.ndarray) -> np.ndarray:
        if self._whole is None and len(indices) < self.shape[0]:
            return _rows(self._dataset.subset(indices).images, self._features)
        return self.whole() if len(indices) == self.shape[0] else self.whole()[indices]

    def append(self, rows: np.ndarray) -> None:
        self._whole = np.vstack([self.whole(), rows])
        self.shape = self._whole.shape

    def whole(self) -> np.ndarray:
        if self._whole is None:
            parts = self._each(np.asarray, "Preparing images")
            self._whole = self._stacked(parts, self.shape[1], self._dtype)
        return self._whole

    def summed(self, work: Callable[[np.ndarray], Any], description: str) -> Any:
        # A solver that comes back for a second pass will come for more, and that is worth memory.
        most_bytes = KEPT_BYTES_FOR_MANY_PASSES if self._passes else KEPT_BYTES
        if self._bytes <= most_bytes and not is_on_cluster():
            self.whole()
        self._passes += 1
        return reduce(add, self._each(work, description))

    @property
    def _step(self) -> int:
        count, width = self.shape
        rows = min(math.ceil(count / LEAST_CHUNKS), CHUNK_VALUES // width)
        # Moments take D² values, however few rows they sum up.
        return max(rows, 2 * width if width <= min(count, LARGEST_EXACT_SIDE) else 128)

    def _chunks(self) -> list[Chunk]:
        dataset, parts = self._dataset, slices(self.shape[0], self._step)
        if self._whole is not None:
            return [partial(np.asarray, self._whole[part]) for part in parts]
        if self._keeps_images:
            return [partial(_rows, dataset.images[part], self._features) for part in parts]
        return [partial(_read, part, self._features) for part in dataset.chunks(self._step)]

    def _each(self, work: Callable[[np.ndarray], Any], description: str) -> Iterator[Any]:
        parts, job = self._chunks(), partial(_work_on, work=work)
        if is_on_cluster() and self._whole is None:
            answers = on_workers(job, parts)
        elif work == Moments.of and self.shape[1] > WIDEST_PER_THREAD:
            answers = map(job, parts)  # BLAS's threads share one scatter matrix, which is large
        else:
            answers = in_order(job, parts, multiplies=True)
        return track(answers, description, len(parts))

    def _stacked(self, parts: Iterator[np.ndarray], width: int, dtype: Any) -> np.ndarray:
        stack = np.empty((self.shape[0], width), dtype)
        for part, rows in zip(parts, slices(len(stack), self._step), strict=True):
            stack[rows] = part
        return stack


class UncentredRows:
    """The same rows, for a PCA that subtracts no mean and keeps every component: their SVD."""

    def __init__(self, rows: Rows) -> None:
        self._rows = rows

    def take(self, indices: np.ndarray) -> np.ndarray:
        return self._rows.take(indices)

    def append(self, rows: np.ndarray) -> None:
        self._rows.append(rows)

    def subspace(self, wanted: float, *, up_to: bool) -> Subspace:
        return self._about_zero

    def folds(self, indices: np.ndarray) -> Folds:
        return UncentredFolds(self._about_zero.scores[indices])

    @cached_property
    def _about_zero(self) -> Subspace:
        # The components and the mean together span the rows.
        centred = self._rows.subspace(1.0, up_to=True)
        basis, along = centred.components, centred.components @ centred.mean
        scores, rest = centred.scores + along, centred.mean - along @ basis
        if (length := np.linalg.norm(rest)) > 1e-4 * np.linalg.norm(centred.mean):
            basis = np.vstack([basis, rest / length])
            scores = np.column_stack([scores, np.full(len(scores), length)])
        values, turn = eigenpairs(scores.T @ scores / (len(scores) - 1), None)
        components = with_fixed_signs(turn @ basis)
        return Subspace(
            np.zeros_like(centred.mean),
            np.ascontiguousarray(components, centred.components.dtype),
            values,
            float(values.sum()),
            (scores @ (basis @ components.T)).astype(np.float32),
        )


def fits_in_memory(dataset: Dataset) -> bool:
    return len(dataset) * math.prod(dataset.preparation.size) <= KEPT_BYTES


def _work_on(chunk: Chunk, work: Callable[[np.ndarray], Any]) -> Any:
    return work(chunk())


def _read(part: Dataset, features: FeatureMap) -> np.ndarray:
    # Not `part.images`, which would stay in memory as long as the list of chunks.
    return _rows(np.concatenate([images for images, _ in part.batches()]), features)


def _rows(images: np.ndarray, features: FeatureMap) -> np.ndarray:
    batches = [images[batch] for batch in row_blocks(pixels(images))]
    return np.concatenate(on_all_cores(features, batches))

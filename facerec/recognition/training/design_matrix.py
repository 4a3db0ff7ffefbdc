"""PCA of a data set's features, and every image's scores, a chunk at a time.

The chunks depend on the data's shape alone, and their answers are merged in order. So the model
is the same on one thread, on many and on a cluster.
"""

import math
import weakref
from collections.abc import Callable, Iterator
from functools import cache, cached_property, partial, reduce
from operator import add
from typing import Any

import numpy as np

from facerec.data.collection import KEPT_BYTES
from facerec.data.dataset import Dataset
from facerec.parallel import in_order, on_all_cores
from facerec.progress import track
from facerec.recognition.training.dask_scheduler import is_on_cluster, on_workers
from facerec.subspace.blocks import WIDEST_PER_THREAD, project, row_blocks, slices
from facerec.subspace.pca.chunked import LARGEST_EXACT_SIDE, ChunkedPCA
from facerec.subspace.pca.estimator import PCA
from facerec.subspace.pca.folds import FoldPCA
from facerec.subspace.pca.moments import Moments

FeatureMap = Callable[[np.ndarray], np.ndarray]  # images (N, H, W) uint8 to rows (N, D)
Chunk = Callable[[], np.ndarray]  # gives some rows of the design matrix

CHUNK_VALUES = 2**24
LEAST_CHUNKS = 16  # so that a small set keeps several workers busy too
KEPT_BYTES_FOR_MANY_PASSES = 2**31


def pixels(images: np.ndarray) -> np.ndarray:
    return images.reshape(len(images), -1)


class DesignMatrix:
    """The features of a data set, N × D. They are held whole only if they are small, or wide."""

    def __init__(
        self, dataset: Dataset, features: FeatureMap, stored_as: type = np.float32
    ) -> None:
        self._dataset, self._features = dataset, features
        # Components that keep three digits gain nothing from products with sixteen.
        self._product_type = np.float32 if stored_as is np.float16 else np.float64
        image = dataset.subset(slice(1)).images
        first = features(image)
        self.shape, self._dtype = (len(dataset), first.shape[1]), first.dtype
        self._bytes = len(dataset) * first.nbytes
        self._keeps_images = len(dataset) * image.nbytes <= KEPT_BYTES and not is_on_cluster()
        self._pca = cache(partial(ChunkedPCA, weakref.proxy(self), precision=self._product_type))
        self._whole: np.ndarray | None = None
        if self._keeps_images and np.shares_memory(first, image):  # plain pixels need no copy
            self._whole = features(dataset.images)

    def fit(self, wanted: float | None, solver: str = "auto", *, up_to: bool = False) -> PCA:
        """With `up_to`, a count above the rank gives all the components instead of an error."""
        return self._pca(solver).fit(wanted, up_to=up_to)

    def folds(self, sample: np.ndarray, images: np.ndarray, solver: str = "auto") -> FoldPCA:
        """For cross-validation on the rows in `sample`, whose images the caller has at hand."""
        return self._pca(solver).folds(sample, lambda: _rows(images, self._features))

    def whole(self) -> np.ndarray:
        return self._load()

    def summed(self, work: Callable[[np.ndarray], Any], description: str) -> Any:
        self._keep(KEPT_BYTES if work == Moments.of else KEPT_BYTES_FOR_MANY_PASSES)
        return self._summed(work, description)

    def scores(self, pca: PCA, dtype: type = np.float64) -> np.ndarray:
        """(N, ℓ). The components are rounded to `dtype` first, and the scores afterwards."""
        axes = pca.components_.astype(dtype, copy=False).astype(np.float64, copy=False)
        work = partial(project, mean=pca.mean_, axes=axes)
        return self._stacked(self._each(work, "Projecting"), pca.n_components_, dtype)

    @cached_property
    def _step(self) -> int:
        count, width = self.shape
        rows = min(math.ceil(count / LEAST_CHUNKS), CHUNK_VALUES // width)
        # Moments take D² values, however few rows they sum up.
        return max(rows, 2 * width if width <= min(count, LARGEST_EXACT_SIDE) else 128)

    def _chunks(self) -> list[Chunk]:
        dataset, parts = self._dataset, slices(len(self._dataset), self._step)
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

    def _summed(self, work: Callable[[np.ndarray], Any], description: str) -> Any:
        return reduce(add, self._each(work, description))

    def _stacked(self, parts: Iterator[np.ndarray], width: int, dtype: Any) -> np.ndarray:
        stack = np.empty((self.shape[0], width), dtype)
        for part, rows in zip(parts, slices(len(stack), self._step), strict=True):
            stack[rows] = part
        return stack

    def _keep(self, most_bytes: int) -> None:
        if self._bytes <= most_bytes and not is_on_cluster():
            self._load()

    def _load(self) -> np.ndarray:
        if self._whole is None:
            parts = self._each(np.asarray, "Preparing images")
            self._whole = self._stacked(parts, self.shape[1], self._dtype)
        return self._whole


def _work_on(chunk: Chunk, work: Callable[[np.ndarray], Any]) -> Any:
    return work(chunk())


def _read(part: Dataset, features: FeatureMap) -> np.ndarray:
    # Not `part.images`, which would stay in memory as long as the list of chunks.
    return _rows(np.concatenate([images for images, _ in part.batches()]), features)


def _rows(images: np.ndarray, features: FeatureMap) -> np.ndarray:
    return np.concatenate(on_all_cores(features, _batches(images)))


def _batches(images: np.ndarray) -> list[np.ndarray]:
    return [images[batch] for batch in row_blocks(pixels(images))]

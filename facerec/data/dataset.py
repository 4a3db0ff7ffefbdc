"""Labelled images that are read only when their pixels are needed."""

import math
from collections.abc import Iterator, Sequence
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from PIL import Image

from facerec.data.collection import Collection
from facerec.data.default_preparation import choose_preparation, kind_of_size
from facerec.data.in_memory import Images, source_of
from facerec.data.labels import check_label_count, distinct, labels_of, legible
from facerec.data.sources import BATCH_PIXELS, Sighting, Source
from facerec.data.splits import Split
from facerec.errors import FacerecError, some, warn
from facerec.imaging.decoding import Picture
from facerec.imaging.geometry import Size, View
from facerec.imaging.preparation import Preparation
from facerec.levels import LevelHints, checked_levels
from facerec.privacy import Barriers, barriers_of, noted_barriers
from facerec.progress import task, track
from facerec.subspace.blocks import slices


class Dataset:
    """N grey images of one size, H pixels high and W wide, each with a label.

    Make one with `load_dataset` or `Dataset.from_arrays`. The pixels are read when they are first
    asked for.

    Attributes
    ----------
    name : str
        What messages call these images.
    preparation : Preparation
        The kind, size and crop that the images are brought to.

    Examples
    --------
    >>> import facerec
    >>> train, test = facerec.load_dataset("orl").split()
    >>> train.images.shape, train.matrix.shape
    ((200, 112, 92), (200, 10304))
    """

    def __init__(
        self, name: str, collection: Collection, rows: np.ndarray, preparation: Preparation
    ) -> None:
        self.name = name
        self.preparation = preparation
        self._collection, self._rows = collection, rows
        self._faces: dict[int, int] = {}  # for some rows, the one of several faces that is meant

    @classmethod
    def from_arrays(cls, images: Images, labels: ArrayLike, **preparation: Any) -> "Dataset":
        """Make a data set of images that a program holds.

        Parameters
        ----------
        images
            An array (N, H, W), with colour channels or without; a design matrix (N, H·W); or a
            list or generator of arrays, Pillow images, paths, open files or the bytes of files.
        labels : (N,)
            They become strings, so 1 and 1.0 both become "1".
        **preparation
            `kind`, `size`, `squeeze`, `crop`, `detect` and `levels`, as for `load_dataset`.

        Examples
        --------
        >>> import facerec
        >>> from sklearn.datasets import load_digits
        >>> digits = load_digits()
        >>> facerec.Dataset.from_arrays(digits.images, digits.target, levels=(0, 16))
        <Dataset arrays: 1,797 digits of 8x8, 10 labels>
        """
        levels = preparation.pop("levels", None)
        levels = None if levels is None else checked_levels(levels)
        source, names = source_of(images, preparation.get("size")), labels_of(labels)
        if not len(source):
            raise FacerecError("there are no images")
        check_label_count(len(source), names)
        if not (preparation.get("kind") or preparation.get("detect")):
            preparation["kind"] = kind_of_size(source.size_of(0))
        collection, rows = Collection(source, names, levels=levels), np.arange(len(source))
        chosen = choose_preparation("arrays", collection, rows, **preparation)
        return cls("arrays", collection, rows, chosen)

    def __len__(self) -> int:
        return len(self._rows)

    def __repr__(self) -> str:
        width, height = self.preparation.size
        return (
            f"<Dataset {self.name}: {len(self):,} {self.preparation.kind} of {width}x{height}, "
            f"{len(distinct(self.labels))} labels>"
        )

    @cached_property
    def labels(self) -> np.ndarray:
        """Each image's label, as strings of shape (N,)."""
        return self._collection.labels[self._rows]

    @property
    def files(self) -> list[str]:
        """Each image's path, or its place in an array."""
        return [legible(self._source.name(row)) for row in self._rows.tolist()]

    @property
    def is_from_files(self) -> bool:
        """Whether each image is a file of its own, and not a part of an array or a table."""
        return len(self._source.paths) == len(self._source)

    @property
    def paths(self) -> list[Path]:
        """The file of each image, for a data set that `is_from_files`."""
        return [self._source.paths[row] for row in self._rows.tolist()]

    @property
    def barriers(self) -> Barriers:
        """What keeps other users from these images. Arrays may be from any file read so far."""
        if self._collection.is_public:
            return frozenset()
        return barriers_of(files) if (files := self._collection.files) else noted_barriers()

    @cached_property
    def images(self) -> np.ndarray:
        """All the images, (N, H, W), as whole numbers from 0 (black) to 255 (white)."""
        images = np.empty((len(self), *self.preparation.shape), np.uint8)
        done = 0
        for batch, _ in self.batches():
            images[done : done + len(batch)] = batch
            done += len(batch)
        return images

    @property
    def matrix(self) -> np.ndarray:
        """The design matrix, (N, H·W). Each row holds one image, read line by line."""
        return self.images.reshape(len(self), math.prod(self.preparation.size))

    def batches(self, size: int | None = None) -> Iterator[tuple[np.ndarray, np.ndarray]]:
        """Yield (images, labels) for `size` images at a time, without holding them all."""
        step = size or max(1, BATCH_PIXELS // math.prod(self.preparation.size))
        with task("Reading images", len(self)) as advance:
            for part in slices(len(self), step):
                rows = self._rows[part]
                yield self._read(rows), self._collection.labels[rows]
                advance(len(rows))

    def split(self) -> tuple["Dataset", "Dataset"]:
        """The training set and the test set: the published split, or else a quarter held out.

        Splitting a training set again holds out a quarter of it, as a validation set.
        """
        is_test = self._collection.is_test[self._rows]
        if is_test.all() or not is_test.any():
            is_test = self._collection.quarter(self._rows)
        if not is_test.any():
            raise FacerecError(f"{self.name}: no label has two different images to split")
        return self._halves(is_test)

    def splits(
        self, split: str, *, repeats: int = 1, seed: int = 0
    ) -> Iterator[tuple["Dataset", "Dataset"]]:
        """Yield a training set and a test set for each division that a course's rule gives.

        Parameters
        ----------
        split
            "first:9" trains on the first nine images of each label, "random:5" on five that are
            drawn at random, and "random:0.8" on that share. "folds:3" and "leave-one-out" test
            every image once.
        repeats, seed
            How many times a random rule is drawn, and the seed of the draws.

        Examples
        --------
        >>> import facerec
        >>> [len(test) for train, test in facerec.load_dataset("orl").splits("folds:3")]
        [134, 133, 133]
        """
        return map(self._halves, Split.named(split).test_masks(self.labels, repeats, seed))

    def split_rule(self, split: str | None, seed: int | None) -> tuple[str | None, int]:
        """The given rule and seed, or else those with which both halves were loaded."""
        rule = self._collection.rule
        if rule is None or len(np.unique(self._collection.is_test[self._rows])) < 2:
            return split, seed or 0
        return split or rule[0], rule[1] if seed is None else seed

    def _halves(self, is_test: np.ndarray) -> tuple["Dataset", "Dataset"]:
        train, test = self.subset(~is_test), self.subset(is_test)
        train.name, test.name = f"{self.name}:train", f"{self.name}:test"
        return train, test

    def subset(self, rows: Sequence[int] | np.ndarray | slice) -> "Dataset":
        """The images that are chosen by indices, a mask or a slice."""
        chosen = Dataset(self.name, self._collection, self._rows[rows], self.preparation)
        chosen._faces = self._faces
        return chosen

    def prepared(self, preparation: Preparation) -> "Dataset":
        """The same originals under another preparation, such as a model's `preparation_`."""
        if preparation == self.preparation:
            return self
        return Dataset(self.name, self._collection, self._rows, preparation)

    def spread_sample(self, count: int) -> "Dataset":
        """Evenly spaced images: all of them, or at least `count` and fewer than twice as many."""
        return self.subset(slice(None, None, max(1, len(self) // count)))

    def with_main_faces(self, faces: dict[int, int]) -> "Dataset":
        """The same photos, of which those at these positions show only the face with that index."""
        chosen = self.subset(slice(None))
        chosen._faces = self._faces | {int(self._rows[at]): face for at, face in faces.items()}
        return chosen

    def usable(self, skip_bad: bool, is_training: bool = True) -> "Dataset":
        """Without the photos in which no face is found, and with `skip_bad` the unreadable ones.

        Unless `is_training`, the photos with no face stay in, since they count as mistakes.
        """
        faceless, bad = [], {}
        for at, sighting in enumerate(self.sightings()):
            if sighting.views or not (is_training or sighting.error):
                continue
            if sighting.reason == "no-face":
                faceless.append(at)
            elif skip_bad:
                bad[at] = sighting
            else:
                sighting.require()
        if len(bad) == len(self):
            bad[0].require()
        if len(bad) + len(faceless) == len(self):
            raise FacerecError(f"{self.name}: no face is found in any photo")
        for sighting in bad.values():
            warn(f"skipped {sighting.message}")
        kept = self.subset(np.delete(np.arange(len(self)), [*bad, *faceless]))
        if faceless:
            files = ", ".join(self.subset(faceless).files)
            warn(
                f"no face is found in {len(faceless):,} of {len(self):,} photos; left out: {files}"
            )
        if lost := sorted(set(distinct(self.labels)) - set(distinct(kept.labels))):
            warn(f"{self.name}: no image is left of {some(lost, 10)}")
        return kept

    def chunks(self, size: int) -> list["Dataset"]:
        """Runs of `size` images that are small enough to send to another process.

        Each holds its own labels and absolute paths, and pixels only if they are in memory already.
        """
        chunks = []
        for part in slices(len(self), size):
            rows = self._rows[part]
            own = Collection(self._source.part(rows), self.labels[part], levels=self._hints.given)
            chunk = Dataset(self.name, own, np.arange(len(rows), dtype=np.int32), self.preparation)
            if faces := self._faces:
                chunk._faces = {at: faces[row] for at, row in enumerate(rows) if row in faces}
            chunks.append(chunk)
        return chunks

    def sightings(self) -> Iterator[Sighting]:
        """What each image shows. One that is unreadable or shows nothing does not stop the rest."""
        return track(self._sightings(self._rows), "Reading images", len(self))

    def views(self) -> Iterator[list[View]]:
        """All that there is to recognise in each image. An image with nothing is an error."""
        return (sighting.require() for sighting in self.sightings())

    def originals(self) -> Iterator[Image.Image]:
        """Each image in grey, before any step of its preparation."""
        return self._source.greys(self._rows, self._hints)

    def original_sizes(self) -> list[Size | None]:
        """Each original's width and height, or None if it is unreadable."""
        return self._source.sizes(self._rows)

    def picture(self, at: int) -> Picture:
        """One original, for work that decodes it in its own way. A file is not read yet."""
        return self._source.picture(int(self._rows[at]), self._hints)

    @property
    def _source(self) -> Source:
        return self._collection.source

    @cached_property
    def _hints(self) -> LevelHints:
        return self._source.hints(self.name, self._collection.levels, self.preparation.levels)

    def _read(self, rows: np.ndarray) -> np.ndarray:
        if (images := self._source.ready(rows, self.preparation, self._hints)) is not None:
            return images
        return np.array([sighting.require()[0].pixels for sighting in self._sightings(rows)])

    def _sightings(self, rows: np.ndarray) -> Iterator[Sighting]:
        found = self._collection.sightings(rows, self.preparation, self._hints)
        for row, sighting in zip(rows.tolist(), found, strict=True):
            if row in self._faces:
                yield Sighting([sighting.require()[self._faces[row]]])
            else:
                yield sighting

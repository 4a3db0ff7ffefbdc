"""All the images and labels that a DATA argument holds, and their split into training and test."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path

import numpy as np

from facerec.data.sources import Sighting, Source
from facerec.data.splits import held_out_quarter
from facerec.imaging.preparation import Preparation
from facerec.levels import LevelHints, Levels

KEPT_BYTES = 2**28  # images up to this size are kept in memory, instead of being read again


@dataclass(frozen=True, eq=False)
class Collection:
    source: Source
    labels: np.ndarray  # (N,) str
    published_test: np.ndarray | None = None  # (N,) bool
    read_from: Sequence[Path] = ()  # the list, or the files of arrays
    levels: Levels | None = None  # as the user gave them
    kind: str | None = None  # "faces" or "digits", if the file shows which
    rule: tuple[str, int] | None = None  # the split that the user gave, and its seed
    is_public: bool = False  # a named set is, wherever it is kept
    _found: dict[tuple[Preparation, int], Sighting] = field(default_factory=dict, init=False)

    @property
    def files(self) -> list[Path]:
        return [*self.read_from, *self.source.paths]

    @cached_property
    def is_test(self) -> np.ndarray:
        """Decided before any image is left out, so that no flag moves one into the other set."""
        if self.published_test is not None:
            return self.published_test
        return self.quarter(np.arange(len(self.labels)))

    def sightings(
        self, rows: np.ndarray, preparation: Preparation, hints: LevelHints
    ) -> Iterator[Sighting]:
        """Training reads each photo several times, so the faces that are found in it are kept."""
        if not preparation.detect:
            yield from self.source.sightings(rows, preparation, hints)
            return
        known = [self._found.get((preparation, row)) for row in rows.tolist()]
        fresh = self.source.sightings(rows[[not kept for kept in known]], preparation, hints)
        for row, kept in zip(rows.tolist(), known, strict=True):
            sighting = kept or next(fresh)
            if not sighting.error and len(self._found) * np.prod(preparation.size) < KEPT_BYTES:
                self._found[preparation, row] = sighting
            yield sighting

    def quarter(self, rows: np.ndarray) -> np.ndarray:
        """A mask of those among these rows that are to be held out."""
        return held_out_quarter(self.labels[rows], self.source.fingerprints(rows))

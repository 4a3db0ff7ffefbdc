"""What a model's features, head and calibration share, so that one piece of code stores them.

Each is a frozen dataclass. A saved model holds the part's name, so what that name computes must
never change: a better part gets a new name.
"""

from dataclasses import dataclass, fields
from typing import Any, ClassVar

import numpy as np

# For each array, its type and then its dimensions: a number, or a name for one size throughout.
ArraySchema = dict[str, tuple[Any, ...]]


@dataclass(frozen=True, eq=False)
class StoredPart:
    name: ClassVar[str]
    schema: ClassVar[ArraySchema] = {}  # of the fields that are arrays; the others go into JSON

    def plain_fields(self) -> dict[str, Any]:
        return {f.name: getattr(self, f.name) for f in fields(self) if f.name not in self.schema}

    def is_sound(self, sizes: dict[str, int]) -> bool:
        """Whether the values that were read from a file are possible, given the model's sizes."""
        return True


def check_shapes(schema: ArraySchema, arrays: dict[str, np.ndarray], sizes: dict[str, int]) -> None:
    """Raise ValueError for an array of the wrong shape. Sizes met for the first time are added."""
    for name, (_, *dimensions) in schema.items():
        shape = arrays[name].shape
        expected = [
            sizes.setdefault(dimension, size) if isinstance(dimension, str) else dimension
            for dimension, size in zip(dimensions, shape, strict=False)
        ]
        if len(shape) != len(dimensions) or list(shape) != expected:
            raise ValueError(f"{name} does not fit the rest")

"""A sample of the user's own points, from which the search draws cases."""

import os
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from kmref.arithmetic import F64
from kmref.files.sources import readings
from kmref.runtime import validation
from kmref.searching.points import Rng


@dataclass(frozen=True, eq=False)
class Sample:
    points: F64

    @classmethod
    def read(cls, like: Any) -> Self:
        """From an array, a frame or the name of a file."""
        if isinstance(like, str | os.PathLike):
            first, *others = readings(like)
            if others:
                raise ValueError(f"{first.name}: {first.ambiguity}; save the numbers alone")
            like = first.values
        points = validation.points(like, "like")
        if len(points) < 2:
            raise ValueError(f"like must have a point in each of 2 rows or more, not {len(points)}")
        return cls(points.copy())

    def rows(self, rng: Rng, n: int, d: int) -> F64:
        """A run of n rows, or n at random. All of them come in their order."""
        total = len(self.points)
        if n >= total or rng.integers(2):
            return self.points[np.arange(n) % total + int(rng.integers(max(total - n, 0) + 1))]
        return self.points[rng.choice(total, n, replace=False)]

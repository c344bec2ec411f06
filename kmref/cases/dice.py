"""The one source of choices for every case.

A generator written against `Dice` serves twice. The checker rolls seeded dice, so that a seed
fixes the report. Hypothesis rolls its own, so that it can search and shrink.
"""

import math
import zlib
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Self, TypeVar

import numpy as np

from kmref.arithmetic import F64

T = TypeVar("T")


@dataclass(frozen=True)
class Dice:
    """`integer(low, high)` gives an integer from low to high, both included.

    `turn` counts the rounds of a run, for the choices that must not be left to luck.
    """

    integer: Callable[[int, int], int]
    turn: int | None = None

    @classmethod
    def seeded(cls, seed: int, *labels: object) -> Self:
        """Dice that depend on the seed and the labels, and on nothing that was rolled before."""
        rng = np.random.default_rng([seed, zlib.crc32(repr(labels).encode())])
        return cls(lambda low, high: int(rng.integers(low, high + 1)))

    def pick(self, options: Sequence[T]) -> T:
        """One of the options. List the simplest first."""
        return options[self.integer(0, len(options) - 1)]

    def rotate(self, options: Sequence[T]) -> T:
        """Each of the options in turn, from round to round."""
        return self.pick(options) if self.turn is None else options[self.turn % len(options)]

    def log_uniform(self, low: float, high: float) -> float:
        """A number from about low to about high, with two digits so that it reads easily."""
        exponent = math.log(low) + math.log(high / low) * self.integer(0, 1000) / 1000
        return float(f"{math.exp(exponent):.1e}")

    def rng(self) -> np.random.Generator:
        """A generator for bulk data."""
        return np.random.default_rng(self.integer(0, 2**32 - 1))

    def quarters(self, rows: int, columns: int) -> F64:
        """Multiples of 1/4 from −2 to 2. Their many coincidences find what normal data misses."""
        if rows * columns > 48:
            return self.rng().integers(-8, 9, (rows, columns)) / 4
        return np.array([[self.integer(-8, 8) / 4 for _ in range(columns)] for _ in range(rows)])

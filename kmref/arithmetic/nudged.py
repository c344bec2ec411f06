"""Float64 in which each step is moved, at random, about as far as some rounding could move it.

How far a definition's outputs then scatter shows what rounding explains, with no error analysis.
"""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any, Self

import numpy as np

from kmref.arithmetic.number import Deferred, Number
from kmref.arithmetic.rounding import Rounding
from kmref.runtime.arrays import F64

LOST = 1 / 8  # a relative error this large no longer grows with its cause


@dataclass(frozen=True)
class Nudges:
    """One run. Without `rng` every nudge is upwards, as when a format truncates.

    `tolerance` is the relative residual that a solver may leave. The run notes its `divisors`, and
    holds them against the `plain_divisors` of a run without nudges.
    """

    rounding: Rounding
    strength: float
    rng: np.random.Generator | None
    tolerance: float = 0.0
    plain_divisors: Sequence[F64] = ()
    divisors: list[F64] = field(default_factory=list)

    def moved(self, value: F64, error: F64, *, symmetric: bool = False) -> "Nudged":
        steps = self.rng.standard_normal(np.shape(value)) if self.rng else np.ones(np.shape(value))
        if symmetric:
            steps = np.triu(steps) + np.triu(steps, 1).T
        overflows = np.abs(value) > 1 / self.rounding.tiny  # a quarter of the largest number
        return Nudged(np.where(overflows, np.nan, value + self.strength * steps * error), self)

    def divisor(self, value: F64) -> F64:
        """NaN where it might round to 0. The quotient need not show that: think of εy/ε."""
        self.divisors.append(value)
        if not self.plain_divisors:
            return value
        plain = self.plain_divisors[len(self.divisors) - 1]
        sure = (np.abs(value - plain) <= LOST * np.abs(plain)) & (
            np.abs(plain) > self.rounding.tiny
        )
        return np.where(sure, value, np.nan)

    def rounded(self, value: F64, roundings: float = 1, inherited: F64 | float = 0) -> "Nudged":
        size = np.abs(value)
        underflow = np.minimum(size, self.rounding.tiny)
        return self.moved(value, roundings * self.rounding.u * size + underflow + inherited)

    def summed(self, value: F64, sizes: F64, terms: int) -> "Nudged":
        """`sizes` is the sum of the sizes of the terms. Each of them is rounded once."""
        relative = self.rounding.u + terms**0.5 * self.rounding.u_sum
        return self.rounded(value, 1, relative * sizes + np.minimum(sizes, self.rounding.tiny))


class Nudged(Number):
    """An array in one run. An input also keeps the `original` that it was moved from."""

    __slots__ = ("nudges", "original", "value")

    def __init__(self, value: F64, nudges: Nudges, original: F64 | None = None) -> None:
        self.value, self.nudges, self.original = np.asarray(value), nudges, original

    def given(self) -> F64:
        """The doubles that this input stands for."""
        if self.original is None:
            raise TypeError("a kernel takes points as they were given, not ones computed from them")
        return self.original

    def total(self) -> "Nudged":
        v = self.value
        return self.nudges.summed(v.sum(axis=-1), np.abs(v).sum(axis=-1), v.shape[-1])

    def __matmul__(self, other: "Nudged") -> "Nudged":
        if isinstance(other, Deferred):
            return NotImplemented
        a, b = self.value, self._like(other).value
        return self.nudges.summed(a @ b, np.abs(a) @ np.abs(b), len(b))

    @property
    def T(self) -> Self:
        return type(self)(self.value.T, self.nudges)

    def __len__(self) -> int:
        return len(self.value)

    def __getitem__(self, index: Any) -> Self:
        original = None if self.original is None else self.original[index]
        return type(self)(self.value[index], self.nudges, original)

    def _integer(self, value: int) -> Self:
        return type(self)(np.asarray(float(value)), self.nudges)

    def _add(self, other: "Nudged") -> "Nudged":
        return self.nudges.rounded(self.value + other.value)

    def _multiply(self, other: "Nudged") -> "Nudged":
        return self.nudges.rounded(self.value * other.value)

    def _divide(self, other: "Nudged") -> "Nudged":
        return self.nudges.rounded(self.value / self.nudges.divisor(other.value))

    def __neg__(self) -> Self:
        return type(self)(-self.value, self.nudges)

    def __abs__(self) -> Self:
        return type(self)(np.abs(self.value), self.nudges)

"""Values that carry the error that rounding could put into them: a running error analysis.

Plain intervals would be far too wide. In (1 + s)·exp(−s), an error in s moves the two factors in
opposite directions, and intervals add what cancels. So while a value depends on one distance or
dot product alone, it is computed three times: for that quantity as it is, at its least and at
its most. The rounding of the steps in between is bounded separately.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Self

import numpy as np

from kmref.arithmetic.number import Number
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.runtime.arrays import F64


class Bounded(Number):
    """A float64 array with a bound on the error that rounding could have put into it.

    Attributes:
        value: The array.
        error: The bound for each entry.
        rounding: The floating-point format, and how much is put down to it.
        origin: None, or a token for the one distance or dot product that the value depends on.
            The first axis then holds the value for that quantity as it is, at its least and at
            its most.

    Example:
        >>> from kmref.arithmetic.rounding import Rounding
        >>> t = kmref.arithmetic.Bounded.given(np.array(1e-12), Rounding())
        >>> print(f"{((1 + t) - 1).error:.1e}")  # the rounding of 1 + t remains
        1.1e-16
    """

    __slots__ = ("error", "origin", "rounding", "value")

    def __init__(self, value: F64, error: F64, rounding: Rounding, origin: object = None) -> None:
        self.value, self.error, self.rounding, self.origin = value, error, rounding, origin

    @classmethod
    def given(cls, value: F64, rounding: Rounding, shift: F64 | float = 0.0) -> Self:
        """An input. Unstable code may first move it by up to `shift`, as centring does."""
        size = np.abs(value) + (shift if rounding.tier is Tier.UNSTABLE else 0.0)
        return cls(value, size * (0.0 if rounding.tier is Tier.FORWARD else rounding.u), rounding)

    @classmethod
    def between(cls, value: F64, least: F64, most: F64, rounding: Rounding) -> Self:
        """A distance or dot product that rounding could move anywhere from `least` to `most`."""
        return cls(np.stack(np.broadcast_arrays(value, least, most)), _ZERO, rounding, object())

    def settled(self) -> Self:
        """The same value as a plain interval."""
        if self.origin is None:
            return self
        error = (np.abs(self.value - self.value[0]) + self.error).max(axis=0)
        return type(self)(self.value[0], error, self.rounding)

    @classmethod
    def aligned(cls, *values: Self) -> tuple[list[Self], object]:
        """The values, settled if they have different origins, and the origin that is left."""
        origins = {value.origin for value in values} - {None}
        if len(origins) > 1:
            return [value.settled() for value in values], None
        return list(values), next(iter(origins), None)

    def _step(self, other: Self, step: Callable[[Self, Self], tuple[F64, F64]]) -> Self:
        (a, b), origin = self.aligned(self, other)
        value, inherited = step(a, b)
        size = np.abs(value)
        error = inherited + self.rounding.u * size + np.minimum(size, self.rounding.tiny)
        return type(self)(value, error, self.rounding, origin)

    def _add(self, other: Self) -> Self:
        return self._step(other, lambda a, b: (a.value + b.value, a.error + b.error))

    def _multiply(self, other: Self) -> Self:
        def step(a: Self, b: Self) -> tuple[F64, F64]:
            product = a.value * b.value
            error = (abs(a.value) + a.error) * b.error + a.error * abs(b.value)
            return product, _with_underflow(error, product, a.value, b.value)

        return self._step(other, step)

    def _divide(self, other: Self) -> Self:
        def step(a: Self, b: Self) -> tuple[F64, F64]:
            ratio = a.value / b.value
            error = (a.error + abs(ratio) * b.error) / np.maximum(abs(b.value) - b.error, 0)
            return ratio, _with_underflow(error, ratio, a.value, b.value)

        return self._step(other, step)

    def total(self) -> Self:
        value, error = np.broadcast_arrays(self.value, self.error)
        relative = value.shape[-1] * self.rounding.u_sum + self.rounding.u
        bound = (error + relative * np.abs(value)).sum(axis=-1)
        return type(self)(value.sum(axis=-1), bound, self.rounding)

    def __getitem__(self, index: Any) -> Self:
        plain = self.settled()
        value, error = np.broadcast_arrays(plain.value, plain.error)
        return type(self)(value[index], error[index], self.rounding)

    def _integer(self, value: int) -> Self:
        return type(self)(np.asarray(float(value)), _ZERO, self.rounding)

    def __neg__(self) -> Self:
        return type(self)(-self.value, self.error, self.rounding, self.origin)

    def __abs__(self) -> Self:
        plain = self.settled()
        return type(self)(np.abs(plain.value), plain.error, self.rounding)


_ZERO: F64 = np.zeros(())


def _with_underflow(error: F64, result: F64, a: F64, b: F64) -> F64:
    """A product that vanished is not exactly 0, and a later root or division may show it."""
    return error if result.all() else error + 2.0**-1074 * ((result == 0) & (a != 0) & (b != 0))

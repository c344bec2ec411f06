"""Values that carry their derivatives by the logarithm of each kernel parameter."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator
from typing import Any, Self, TypeAlias

import numpy as np

from kmref.arithmetic.number import Number
from kmref.runtime.arrays import F64

# A source yields (parameter number, derivative) on demand. A distance with d lengthscales is
# one source, so the chain rule costs one array per step, not d.
Source: TypeAlias = Callable[[], Iterable[tuple[int, F64]]]


class Dual(Number):
    """A float64 array with its derivatives by the logarithm of each parameter: forward mode.

    Attributes:
        value: The array.
        slopes: Its derivative by each source. A source is a parameter, or a quantity such as a
            distance that knows its own derivatives by several parameters.

    Example:
        >>> theta = kmref.arithmetic.Dual.parameter(np.array(3.0), 0)
        >>> [(i, float(D)) for i, D in (theta**2).derivatives()]  # dθ²/d log θ = 2θ²
        [(0, 18.0)]
    """

    __slots__ = ("slopes", "value")

    def __init__(self, value: F64, slopes: dict[Source, F64] | None = None) -> None:
        self.value = value
        self.slopes = slopes or {}

    @classmethod
    def of_source(cls, value: F64, source: Source) -> Self:
        """A value whose derivatives `source` yields, as pairs (parameter number, derivative)."""
        return cls(value, {source: _ONE})

    @classmethod
    def parameter(cls, value: F64, first: int) -> Self:
        """A scalar or vector whose entries are the parameters numbered from `first`."""
        if value.ndim == 0:
            # Slopes by log θ stay at the size of their values, where one by θ could underflow.
            return cls(value, {lambda: [(first, _ONE)]: value})

        def source() -> Iterator[tuple[int, F64]]:
            return enumerate(np.diag(value), first)

        return cls.of_source(value, source)

    @classmethod
    def chain(cls, value: F64, *inputs: tuple[Self, Callable[[], F64]]) -> Self:
        """The chain rule, from each input and the partial derivative of `value` by it."""
        slopes: dict[Source, F64] = {}
        for dual, partial in inputs:
            if dual.slopes:
                factor = partial()
                for source, slope in dual.slopes.items():
                    term = _times(factor, slope)
                    slopes[source] = slopes[source] + term if source in slopes else term
        return cls(value, slopes)

    def derivatives(self) -> Iterator[tuple[int, F64]]:
        """Pairs (i, D). The derivative by log parameter i is the sum of its D, broadcast."""
        for source, slope in self.slopes.items():
            for index, derivative in source():
                yield index, _times(slope, derivative)

    def _linear(self, function: Callable[[F64], F64]) -> Self:
        def source() -> Iterator[tuple[int, F64]]:
            for index, derivative in self.derivatives():
                yield index, function(np.broadcast_to(derivative, self.value.shape))

        value = function(self.value)
        return self.of_source(value, source) if self.slopes else type(self)(value)

    def total(self) -> Self:
        return self._linear(lambda values: values.sum(axis=-1))

    def __getitem__(self, index: Any) -> Self:
        return self._linear(lambda values: values[index])

    def _integer(self, value: int) -> Self:
        return type(self)(np.asarray(float(value)))

    def _add(self, other: Self) -> Self:
        return self.chain(self.value + other.value, (self, lambda: _ONE), (other, lambda: _ONE))

    def _multiply(self, other: Self) -> Self:
        product = self.value * other.value
        return self.chain(product, (self, lambda: other.value), (other, lambda: self.value))

    def _divide(self, other: Self) -> Self:
        ratio = self.value / other.value
        # (da − ratio·db)/b, since the partial derivative −a/b² could leave the range of float64.
        above = self.chain(ratio, (self, lambda: _ONE), (other, lambda: -ratio))
        return type(self)(ratio, {key: slope / other.value for key, slope in above.slopes.items()})

    def __neg__(self) -> Self:
        return self.chain(-self.value, (self, lambda: -_ONE))

    def __abs__(self) -> Self:
        return self.chain(np.abs(self.value), (self, lambda: np.sign(self.value)))


_ONE: F64 = np.ones(())


def _times(a: F64, b: F64) -> F64:
    return b if a is _ONE else a if b is _ONE else a * b

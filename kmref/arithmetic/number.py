"""The operators that every arithmetic derives from its sum, product, quotient and negation."""

from __future__ import annotations

from abc import ABC, abstractmethod
from fractions import Fraction
from typing import Any, Literal, NoReturn, Self, TypeAlias, TypeVar, cast

import numpy as np

from kmref.arithmetic.conditions import Compared
from kmref.runtime.arrays import F64


class Picked(tuple[int, ...]):
    """Some coordinates, by their positions. A plain tuple stands for a slice."""


# On the axis of coordinates: one, a slice, some, or a new such axis.
# "point" makes a point of a vector.
Selection: TypeAlias = int | tuple[int | None, ...] | Literal["point"] | None


class Deferred:
    """A matrix that is not computed yet. An array leaves any operation with it to the matrix."""

    __slots__ = ()
    __array_ufunc__ = None


class Number(Compared, ABC):
    """An array of real numbers that combines with integers and its own type."""

    __slots__ = ()
    __array_ufunc__ = None  # or NumPy would treat the whole value as one opaque object

    @abstractmethod
    def _integer(self, value: int) -> Self: ...
    @abstractmethod
    def _add(self, other: Self) -> Self: ...
    @abstractmethod
    def _multiply(self, other: Self) -> Self: ...
    @abstractmethod
    def _divide(self, other: Self) -> Self: ...
    @abstractmethod
    def __neg__(self) -> Self: ...
    @abstractmethod
    def __abs__(self) -> Self: ...
    @abstractmethod
    def total(self) -> Self:
        """The sum over the last axis."""

    @abstractmethod
    def __getitem__(self, index: Any) -> Self: ...

    def _like(self, other: Self | int) -> Self:
        if isinstance(other, int):
            return self._integer(other)
        if type(other) is not type(self):
            name = type(self).__name__
            raise TypeError(f"a {name} combines only with integers and its own type, not {other!r}")
        return other

    def __add__(self, other: Self | int) -> Self:
        return NotImplemented if isinstance(other, Deferred) else self._add(self._like(other))

    def __sub__(self, other: Self | int) -> Self:
        return NotImplemented if isinstance(other, Deferred) else self._add(-self._like(other))

    def __mul__(self, other: Self | int) -> Self:
        return NotImplemented if isinstance(other, Deferred) else self._multiply(self._like(other))

    def __truediv__(self, other: Self | int) -> Self:
        return self._divide(self._like(other))

    def __radd__(self, other: int) -> Self:
        return self + other

    def __rsub__(self, other: int) -> Self:
        return -self + other

    def __rmul__(self, other: int) -> Self:
        return self * other

    def __rtruediv__(self, other: int) -> Self:
        return self._like(other) / self

    def __pow__(self, exponent: Self | float | Fraction) -> Self:
        if not isinstance(exponent, int):  # in a formula, which is traced, any power is a step
            raise TypeError(f"a {type(self).__name__} takes integer powers only, not {exponent!r}")
        if exponent < 0:
            return 1 / self**-exponent
        return by_squaring(self, exponent) if exponent else self._integer(1)

    def __bool__(self) -> NoReturn:
        raise TypeError(f"a {type(self).__name__} is neither true nor false")


Base = TypeVar("Base", bound=Number | F64)


def by_squaring(base: Base, exponent: int) -> Base:
    """base ** exponent by multiplication, for an exponent of 1 or more."""
    if exponent == 1:
        return base
    half = by_squaring(base, exponent // 2)
    return half * half * base if exponent % 2 else half * half  # type: ignore[operator,return-value]


Value = TypeVar("Value")


def power(base: Value, exponent: int) -> Value:
    """`base ** exponent`, for a whole exponent. In a formula the two are the same.

    Example:
        >>> kmref.arithmetic.power(np.array([-2.0, 3.0]), 3)
        array([-8., 27.])
    """
    number: Any = base
    if isinstance(base, np.ndarray | np.float64) and exponent in range(1, 9):
        return cast(Value, by_squaring(number, exponent))  # many times faster, and loses little
    return cast(Value, number**exponent)


def select(value: Any, selection: Selection) -> Any:
    if selection == "point":
        return value[None, None]
    if isinstance(selection, Picked):
        return value[..., list(selection)]
    return value[..., slice(*selection) if isinstance(selection, tuple) else selection]

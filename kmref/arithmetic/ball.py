"""Arrays of balls: each entry is an interval that is proved to hold the true value."""

from __future__ import annotations

import os
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, Self, TypeVar

import numpy as np
from flint import arb, arb_mat, ctx
from numpy.typing import ArrayLike, NDArray

from kmref.arithmetic.number import Deferred, Number
from kmref.runtime.arrays import F64
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import on_this_thread

T = TypeVar("T")

PRECISIONS = (128, 256, 512, 1280, 4096, 16384)  # bits

_lock = threading.RLock()
_saved: list[int] = []


@contextmanager
def working_precision(bits: int) -> Iterator[None]:
    """Hold python-flint's precision, which is one global for all threads, and then restore it."""
    with _lock, on_this_thread():
        _saved.append(ctx.prec)
        try:
            ctx.prec = bits
            yield
        finally:
            if _saved:
                ctx.prec = _saved.pop()


def at_rising_precision(attempt: Callable[[], T | None], failure: str | Callable[[], str]) -> T:
    """The first answer of `attempt`, which gives None where the working precision is too low."""
    for bits in PRECISIONS:
        # Arb's own use of doubles sets the processor's flags.
        with working_precision(bits), np.errstate(all="ignore"):
            if (found := attempt()) is not None:
                return found
    raise PrecisionError(failure if isinstance(failure, str) else failure())


def _after_fork() -> None:
    global _lock
    _lock = threading.RLock()
    while _saved:
        ctx.prec = _saved.pop()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_after_fork)


def require_room(entries: int) -> None:
    """For an array of balls, Arb's copy of it, and one result. Arb aborts if memory runs out."""
    size = entries * (256 + ctx.prec // 2)
    require_memory(size, f"{entries:,} numbers of {ctx.prec} bits", "use fewer points at a time")


def elementwise(function: Callable[..., object], *arrays: NDArray[Any]) -> NDArray[Any]:
    """Apply `function` to each entry, with broadcasting, into an object array."""
    return np.asarray(np.frompyfunc(function, len(arrays), 1)(*arrays), dtype=object)


class Ball(Number):
    """An array of intervals, each a centre and a radius, that are proved to hold the true values.

    It combines with integers and other balls by `+ - * / **` and `@`. The precision is that of
    python-flint, which `kmref.exact` raises until each rounding is decided.

    Attributes:
        entries: An object array of python-flint's `arb`.

    Example:
        >>> third = kmref.arithmetic.Ball.exact([1.0]) / 3
        >>> (3 * third).entries[0].contains(1), third.midpoint()
        (True, array([0.3333]))
    """

    __slots__ = ("entries",)

    def __init__(self, entries: object) -> None:
        self.entries: NDArray[Any] = np.asarray(entries, dtype=object)

    @classmethod
    def exact(cls, values: ArrayLike) -> Self:
        """Balls of radius 0 around doubles."""
        return cls(elementwise(arb, np.asarray(values, dtype=np.float64)))

    @classmethod
    def from_matrix(cls, matrix: arb_mat) -> Self:
        """The entries of a python-flint matrix."""
        shape = matrix.nrows(), matrix.ncols()
        return cls(np.fromiter(matrix.entries(), object, shape[0] * shape[1]).reshape(shape))

    def to_matrix(self) -> arb_mat:
        """A two-dimensional array as a python-flint matrix."""
        rows, columns = self.entries.shape
        return arb_mat(rows, columns, self.entries.ravel().tolist())

    def map(self, function: Callable[..., arb], *others: Self) -> Self:
        """`function` of each entry, and of the matching entries of the `others`."""
        return type(self)(elementwise(function, self.entries, *(ball.entries for ball in others)))

    def midpoint(self) -> F64:
        """The double nearest to each centre. It ignores the radius, so it proves nothing."""
        with np.errstate(all="ignore"):
            return self.entries.astype(np.float64)

    def rounded(self) -> F64:
        """The double that the whole of each ball rounds to, or NaN where there is none."""
        low, high = self.map(arb.lower).midpoint(), self.map(arb.upper).midpoint()
        return np.where(low == high, high, np.nan)

    def nearest(self, scale: F64 | float = 0.0) -> F64:
        """The double at each centre, or NaN where that may be more than a rounding off.

        The rounding is at the size of the entry, or of `scale` if that is larger. Unlike `rounded`,
        this settles a tie between two doubles, either way.
        """
        centres, radii = self.midpoint(), self.map(arb.rad).midpoint()
        sharp = np.isfinite(radii) & (radii <= 2.0**-60 * np.maximum(np.abs(centres), scale))
        if sharp.all():
            return centres + 0.0
        return np.where(sharp, centres + 0.0, self.rounded())

    def given(self) -> F64:
        """The doubles that these balls were made from."""
        values = self.midpoint()
        if not (self.entries == values).all():
            raise TypeError("a kernel takes points as they were given, not ones computed from them")
        return values

    def total(self) -> Self:
        return type(self)(self.entries.sum(axis=-1))

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.entries[index])

    def __len__(self) -> int:
        return len(self.entries)

    def __matmul__(self, other: Self) -> Self:
        if isinstance(other, Deferred):
            return NotImplemented
        a, b = self.entries, self._like(other).entries
        left, right = Ball(np.atleast_2d(a)), Ball(b[:, None] if b.ndim == 1 else b)
        require_room(len(left) * right.entries.shape[1])
        product = self.from_matrix(left.to_matrix() * right.to_matrix())
        return type(self)(product.entries.reshape(a.shape[:-1] + b.shape[1:]))

    @property
    def T(self) -> Self:
        """The transpose."""
        return type(self)(self.entries.T)

    mT = T  # NumPy's name for the transpose of each matrix in a stack

    def _integer(self, value: int) -> Self:
        return type(self)(arb(value))

    def _add(self, other: Self) -> Self:
        return type(self)(self.entries + other.entries)

    def __sub__(self, other: Self | int) -> Self:
        if isinstance(other, Deferred):
            return NotImplemented
        return type(self)(self.entries - self._like(other).entries)

    def _multiply(self, other: Self) -> Self:
        return type(self)(self.entries * other.entries)

    def _divide(self, other: Self) -> Self:
        return type(self)(self.entries / other.entries)

    def __neg__(self) -> Self:
        return type(self)(-self.entries)

    def __abs__(self) -> Self:
        return type(self)(abs(self.entries))

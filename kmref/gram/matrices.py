"""The checks on a matrix that a user hands over, and how much of it may be rounding."""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg.blas import dnrm2

from kmref.kernels import tiles
from kmref.runtime import validation
from kmref.runtime.arrays import F64
from kmref.runtime.foreign import format_of
from kmref.runtime.threads import parallel

_SIDE = 128
_STRIP_ENTRIES = 2**16


@dataclass(frozen=True)
class EntryError:
    """Rounding may have moved an entry by `relative` times the size of K, plus `absolute`."""

    relative: float
    absolute: float

    @classmethod
    def of(cls, K: object, relative: float | None = None) -> Self:
        """By default 64 roundings in the dtype of K. Half precision does 60 of them in float32."""
        stored = format_of(K)
        if relative is None:
            relative = 4 * stored.u + 60 * min(stored.u, 2.0**-24)
        return cls(validation.number(relative, "entry_error", zero=True), stored.least)

    def at(self, size: float) -> float:
        return self.relative * size + self.absolute


def matrix(value: ArrayLike, name: str = "K", *, check_finite: bool = True) -> F64:
    """`value` as a finite float64 matrix."""
    if callable(value):
        raise TypeError(f"{name} must be a matrix such as k(X), not {value!r:.60}")
    ready = not check_finite and type(value) is np.ndarray and value.dtype == np.float64
    K: F64 = np.asarray(value) if ready else validation.real_array(value, name)
    if K.ndim != 2:
        raise ValueError(f"{name} must be a matrix, but its shape is {K.shape}")
    return K


def square(value: ArrayLike, *, check_finite: bool = True) -> F64:
    """`value` as a finite float64 matrix, square and not empty."""
    K = matrix(value, check_finite=check_finite)
    if K.shape[0] != K.shape[1] or not K.size:
        raise ValueError(f"K must be square and not empty, but its shape is {K.shape}")
    return K


def strips(K: F64) -> list[slice]:
    """Runs of rows that fit the cache."""
    return tiles.spans(len(K), max(_STRIP_ENTRIES // max(K.shape[1], 1), 1))


def largest(K: F64) -> float:
    """max |K|, with no temporary matrix."""
    return float(max(K.max(), -K.min()))


def norm(K: F64) -> float:
    """The Frobenius norm, even where its square is out of range."""
    return math.hypot(*(dnrm2(K[rows].ravel()) for rows in strips(K)))


def is_symmetric(K: F64) -> bool:
    """Whether K equals its transpose exactly."""
    pieces = tiles.spans(len(K), _SIDE)

    def agrees(i: int) -> bool:
        return all((K[pieces[i], other] == K[other, pieces[i]].T).all() for other in pieces[i:])

    each = range(1, len(pieces))
    return agrees(0) and all(parallel(agrees, each) if len(K) > 1024 else map(agrees, each))


def is_centered(K: F64, error: EntryError) -> bool:
    """Whether each row sums to 0. Then K came from a subtraction, which a small row remembers."""
    return bool(np.abs((K / len(K)).sum(axis=1)).max() <= error.at(largest(K)))


@np.errstate(over="ignore", under="ignore")
def asymmetric_entry(K: F64, error: EntryError, *, by_rows: bool = True) -> tuple[int, int] | None:
    """Of the entries that rounding does not reconcile with their mirror images, the furthest.

    An inner product rounds on the scale of its two lengths, √(K[i, i] K[j, j]), so one large row
    excuses nothing in the others. Without `by_rows`, the scale is that of the largest entry.
    """
    by_rows = by_rows and not is_centered(K, error)
    squares = np.full(len(K), largest(K))
    if by_rows:
        squares = np.where(K.diagonal() > 0, K.diagonal(), np.maximum(K.max(1), -K.min(1)))
    lengths, entry, widest = np.sqrt(squares), None, 0.0
    for rows in strips(K):
        gaps = np.abs(K[rows] - K[:, rows].T)
        sizes = np.maximum(np.outer(lengths[rows], lengths), np.abs(K[rows]))
        gaps[gaps <= 2 * (error.relative * sizes + error.absolute)] = 0
        i, j = divmod(int(gaps.argmax()), len(K))
        if gaps[i, j] > widest:
            entry, widest = (rows.start + i, j), gaps[i, j]
    return entry


def symmetric(value: ArrayLike, remedy: str = "pass (K + K.T) / 2 if you mean that") -> F64:
    """A square matrix, averaged with its transpose if they differ by rounding and no more."""
    K = square(value)
    if is_symmetric(K):
        return K
    if entry := asymmetric_entry(K, EntryError.of(value)):
        i, j = entry
        raise ValueError(
            f"K is not symmetric: K[{i}, {j}] is {K[i, j]} but K[{j}, {i}] is {K[j, i]}; " + remedy
        )
    return K / 2 + K.T / 2

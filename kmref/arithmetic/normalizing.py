"""The primitive that divides a kernel by the lengths of its two feature vectors."""

from __future__ import annotations

from collections.abc import Callable

import numpy as np

from kmref.arithmetic import distances
from kmref.arithmetic.ball import Ball
from kmref.arithmetic.dual import Dual
from kmref.arithmetic.functions import sqrt
from kmref.arithmetic.primitive import Form, Primitive, R
from kmref.runtime.arrays import F64


def _normalized(xz: R, xx: R, zz: R, x: R, z: R) -> R:
    return xz / (sqrt(xx) * sqrt(zz))


def _usable(square: F64) -> F64:
    """1, or NaN for a squared norm that overflowed or lost bits to underflow."""
    return np.where((square > 1e-290) & (square < np.inf), 1.0, np.nan)


def _float64_normalized(xz: F64, xx: F64, zz: F64, x: F64, z: F64) -> F64:
    return _normalized(xz, xx * _usable(xx), zz * _usable(zz), x, z)


def _dual_normalized(xz: Dual, xx: Dual, zz: Dual, x: Dual, z: Dual) -> Dual:
    return _normalized(xz, xx * Dual(_usable(xx.value)), zz * Dual(_usable(zz.value)), x, z)


def _ball_normalized(xz: Ball, xx: Ball, zz: Ball, x: Ball, z: Ball) -> Ball:
    """Exact wherever it can be, because a later sum may land on a tie between two doubles."""
    squares = xx * zz + 0 * sqrt(xx)  # two negative values must not pass for squared norms
    ratio = xz / sqrt(squares)
    if distances.all_pairs(x.entries.shape, z.entries.shape) and ratio.entries.size > 1:
        return ratio
    same = (x.entries == z.entries).all(axis=-1) & (squares.entries > 0)
    return Ball(np.where(same, Ball.exact(1).entries, ratio.entries))


normalized = Primitive(
    Form(
        "normalized(xz, xx, zz, x, z)", (1, -0.5, -0.5, 0, 0), ignores=("translation", "rotation")
    ),
    _float64_normalized,
    _ball_normalized,
    _dual_normalized,
    _normalized,
)


def normalize(k: Callable[[R, R], R], x: R, z: R) -> R:
    """k(x, z) / √(k(x, x) k(z, z)), for a function k of two points, such as an inner kernel.

    Example:
        >>> x, z = np.array([[[3.0, 4.0]]]), np.array([[[2.0, 0.0]]])
        >>> kmref.arithmetic.normalize(kmref.arithmetic.dot, x, z)
        array([[0.6]])
    """
    cosines: R = normalized(k(x, z), k(x, x), k(z, z), x, z)
    return cosines

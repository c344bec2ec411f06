"""sin²θ for the angle between two points, in float64, to a small relative error at any angle.

‖x‖²‖z‖² − (x·z)² cancels as the points line up. So each point is split into a head, with so few
bits that this expression is exact, and a small tail. That gains 11 bits. The few pairs that need
more are done one by one, from determinants whose products are exact.
"""

import numpy as np

from kmref.arithmetic.distances import all_pairs, dot
from kmref.runtime.arrays import F64

_GRID = 2.0**13
_DOUBTFUL = 2.0**-10
_RANGE = 1e120  # of a squared norm, so that a formula may multiply two of them
_COORDINATES_PER_BATCH = 2**15


def sqsin(x: F64, z: F64) -> F64:
    """sin²θ. It is 0 beside a zero vector, and NaN where float64 runs out of range."""
    (x, xx), (z, zz) = _rescaled(x), _rescaled(z)
    if x.shape[-1] == 1:
        return 0 * xx * zz
    (xh, xt), (zh, zt) = _head_and_tail(x), _head_and_tail(z)
    a, b, c = np.vecdot(xh, xh), np.vecdot(zh, zh), dot(xh, zh)
    da, db = np.vecdot(xt, x + xh), np.vecdot(zt, z + zh)
    dc = dot(np.concatenate([xh, xt], axis=-1), np.concatenate([zt, z], axis=-1))
    result: F64 = (a * b - c * c) + (a * db + da * (b + db) - dc * (2 * c + dc))
    result /= xx * zz
    rows, columns = np.nonzero(result < _DOUBTFUL)
    cross = all_pairs(x.shape, z.shape)
    left, right = (x[:, 0], z[0]) if cross else np.broadcast_arrays(x, z)
    for start in range(0, len(rows), batch := _COORDINATES_PER_BATCH // x.shape[-1] + 1):
        i, j = rows[start : start + batch], columns[start : start + batch]
        result[i, j] = _paired(left[i], right[j]) if cross else _paired(left[i, j], right[i, j])
    return result


def _rescaled(x: F64) -> tuple[F64, F64]:
    """x times a power of two, with a norm from 1/2 to 1, and a squared norm to divide by."""
    squares = np.vecdot(x, x)
    shift = -np.frexp(np.sqrt(squares))[1]
    usable = (squares > 1 / _RANGE) & (squares < _RANGE)
    divisor = np.ldexp(squares, 2 * shift)
    if not usable.all():
        divisor = np.where(usable, divisor, np.where(x.any(axis=-1), np.nan, 1.0))
    return np.ldexp(x, shift[..., None]), divisor


def _head_and_tail(x: F64) -> tuple[F64, F64]:
    head = np.trunc(x * _GRID) / _GRID  # towards 0, so that its squared norm fits 26 bits
    return head, x - head


def _product(a: F64, b: F64) -> tuple[F64, F64]:
    """a·b and its rounding error, exactly (Dekker)."""
    ah, bh = ((big := v * (2**27 + 1)) - (big - v) for v in (a, b))
    al, bl, product = a - ah, b - bh, a * b
    return product, ((ah * bh - product) + ah * bl + al * bh) + al * bl


def _paired(X: F64, Z: F64) -> F64:
    """Row by row. r = xₚz − zₚx spans the same plane as z, and is far from parallel to x."""
    if (X == Z).all():  # the diagonal of a Gram matrix, which is often all that there is to do
        return np.zeros(len(X))
    pivot = np.arange(len(X)), np.abs(X).argmax(axis=1)
    xp, zp = X[pivot][:, None], Z[pivot][:, None]
    (first, first_error), (second, second_error) = _product(xp, Z), _product(zp, X)
    r = ((first - second) + first_error) - second_error  # Kahan's determinant
    xx = np.vecdot(X, X)
    height = r - (np.vecdot(r, X) / xx)[:, None] * X
    result = np.vecdot(height, height) / (xp[:, 0] ** 2 * np.vecdot(Z, Z))
    return np.where(r.any(axis=1), np.where(result > 1e-280, result, np.nan), 0.0)

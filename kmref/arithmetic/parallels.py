"""sin²θ for the angle between two points, in float64, to a small relative error at any angle.

‖x‖²‖z‖² − (x·z)² cancels as the points line up. So each point is split into a head, with so few
bits that this expression is exact, and a small tail. That gains 11 bits. The few pairs that need
more are done one by one, from determinants whose products are exact.
"""

import numpy as np

from kmref.arithmetic.compensated import determinant
from kmref.arithmetic.distances import dot
from kmref.runtime.arrays import F64, Index
from kmref.runtime.compiled import Written, compiled

_GRID = 2.0**13
_SMALL = 2.0**-10
_RANGE = 1e120  # of a squared norm, so that a formula may multiply two of them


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
    return _mended(result, np.flatnonzero(result < _SMALL), x, z)


def from_cosine(cosine: F64, x: F64, z: F64) -> F64:
    """1 − cos²θ where that keeps its digits, which is quicker. Beside a zero vector it is 1."""
    result, d = (1 - cosine) * (1 + cosine), x.shape[-1]
    small = np.flatnonzero(result < 0.1)
    if len(small) * (40 + 16 * d) > result.size * (60 + d):  # the costs of the two ways
        return np.where(result < 0.1, sqsin(x, z), result)
    return _mended(result, small, _rescaled(x)[0], _rescaled(z)[0]) if len(small) else result


def _mended(result: F64, small: Index, x: F64, z: F64) -> F64:
    """With the `small` entries computed again."""
    # The row of x and of z that each of those entries came from, as the points were broadcast.
    i, j = (np.arange(p.size // p.shape[-1]).reshape(p.shape[:-1]) for p in (x, z))
    i, j = (np.broadcast_to(rows, result.shape).flat[small] for rows in (i, j))
    again = np.empty(len(small))
    _one_by_one(x.reshape(-1, x.shape[-1]), z.reshape(-1, z.shape[-1]), i, j, again)
    result.flat[small] = again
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


@compiled
def _one_by_one(X: F64, Z: F64, rows: Index, columns: Index, out: Written[F64]) -> None:
    """r = xₚz − zₚx spans the same plane as z, and is far from parallel to x if xₚ is largest."""
    r = np.empty(X.shape[1])
    for entry in range(len(out)):
        x, z, p = X[rows[entry]], Z[columns[entry]], 0
        for k in range(len(r)):
            p = k if abs(x[k]) > abs(x[p]) else p
        xx = zz = rx = height = 0.0
        parallel = True
        for k in range(len(r)):
            r[k] = determinant(x[p], z[p], x[k], z[k])
            xx, zz, rx = xx + x[k] * x[k], zz + z[k] * z[k], rx + r[k] * x[k]
            parallel &= r[k] == 0
        for k in range(len(r)):
            height += (r[k] - rx / xx * x[k]) ** 2
        square = height / (x[p] * x[p] * zz)
        out[entry] = 0.0 if parallel else square if square > 1e-280 else np.nan

"""Sums, products and tests over the coordinates of every pair of points, as compiled loops.

As in `distances`, the points broadcast, and shapes (n, 1, d) and (1, m, d) ask for all pairs.
"""

from collections.abc import Callable

import numpy as np

from kmref.arithmetic.distances import all_pairs, dot
from kmref.runtime.arrays import F64
from kmref.runtime.compiled import Written, compiled, muladd

_COLUMNS_PER_SUM = 256  # as in `pairwise`


def product(v: F64) -> F64:
    """Π vₖ"""
    return _unless_regrown(np.prod(v, axis=-1), _growth(v))


def _growth(v: F64) -> F64:
    growth: F64 = np.prod(np.maximum(np.abs(v), 1), axis=-1)
    return growth


def _unless_regrown(value: F64, growth: F64) -> F64:
    """NaN for a product that may have underflowed on the way, and then grown again."""
    return np.where((growth > 2.0**40) & (np.abs(value) < 1e-290 * growth), np.nan, value)


def overlap(x: F64, z: F64) -> F64:
    """Π min(xₖ, zₖ)"""
    if not all_pairs(x.shape, z.shape):
        return product(np.minimum(x, z))
    value, a, b = _all(_overlaps, x, z), _growth(x), _growth(z)
    small = x.shape[-1] == 1 or min(a.max(initial=0), b.max(initial=0)) <= 2.0**40
    return value if small else _unless_regrown(value, np.minimum(a, b))


def chi_squared(x: F64, z: F64) -> F64:
    """Σ (xₖ − zₖ)²/(xₖ + zₖ), with 0/0 as 0. No square is formed, so none leaves the range."""
    if max(x.max(initial=0), z.max(initial=0)) > 1e307:  # x + z may overflow
        x, z = (np.where(p > 1e307, np.nan, p) for p in (x, z))
    if not all_pairs(x.shape, z.shape):
        paired: F64 = ((x - z) * np.where(x == z, 0.0, (x - z) / (x + z))).sum(axis=-1)
        return paired
    if (d := x.shape[-1]) > _COLUMNS_PER_SUM:
        left, right = (chi_squared(x[..., h], z[..., h]) for h in (slice(d // 2), slice(d // 2, d)))
        return left + right
    return _all(_chi_squares, x, z)


def common(x: F64, z: F64) -> F64:
    """x·z. For many bits, float32 is exact too, and twice as quick."""
    if 64 <= x.shape[-1] <= 2**24 and all(((p == 0) | (p == 1)).all() for p in (x, z)):
        return dot(x.astype(np.float32), z.astype(np.float32)).astype(np.float64)
    return dot(x, z)


def same(x: F64, z: F64) -> F64:
    """1 where x = z, else 0."""
    if not all_pairs(x.shape, z.shape):
        return np.asarray((x == z).all(axis=-1), dtype=np.float64)
    return _all(_matches, x, z)


def _all(loop: Callable[[F64, F64, F64], None], x: F64, z: F64) -> F64:
    if x.shape[-1] != z.shape[-1]:  # the loops check no bounds
        raise ValueError(f"points of {x.shape[-1]} and of {z.shape[-1]} columns cannot be paired")
    out = np.empty((len(x), z.shape[1]))
    loop(x[:, 0], z[0].T, out)
    return out


def _fold(
    step: Callable[[float, float, float], float], start: float, X: F64, Zt: F64, out: F64
) -> None:
    for i in range(len(X)):
        row = out[i]
        for k in range(len(Zt)):
            x, z = X[i, k], Zt[k]
            for j in range(len(row)):
                row[j] = step(row[j] if k else start, x, z[j])


def _times_least(total: float, x: float, z: float) -> float:
    return total * (z if z < x else x)


def _plus_share(total: float, x: float, z: float) -> float:
    return muladd(x - z, 0.0 if x == z else (x - z) / (x + z), total)


@compiled
def _overlaps(X: F64, Zt: F64, out: Written[F64]) -> None:
    _fold(_times_least, 1.0, X, Zt, out)


@compiled
def _chi_squares(X: F64, Zt: F64, out: Written[F64]) -> None:
    _fold(_plus_share, 0.0, X, Zt, out)


@compiled
def _matches(X: F64, Zt: F64, out: Written[F64]) -> None:
    """A row stops at the first column after which nothing matches it."""
    for i in range(len(X)):
        row = out[i]
        for k in range(len(Zt)):
            x, z, any_left = X[i, k], Zt[k], False
            for j in range(len(row)):
                row[j] = (row[j] if k else 1.0) if x == z[j] else 0.0
                any_left |= row[j] > 0
            if not any_left:
                break

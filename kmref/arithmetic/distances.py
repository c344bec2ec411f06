"""Distances in float64, to a small relative error whatever the offset or scale of the data.

Every function takes points that broadcast, with coordinates on the last axis. Shapes (n, 1, d)
and (1, m, d) ask for all pairs, which is where speed matters. A matrix x with None for z asks
the three distances for its triangle: each pair of rows i < j in turn, then a row with itself.
"""

from typing import Literal

import numpy as np
from scipy.spatial.distance import cdist, pdist, squareform

from kmref.arithmetic.expansion import by_expansion, by_split_expansion, clusters
from kmref.runtime.arrays import F64

# Rounding errors line up in a long sum of equal terms. Sums of at most this many keep a kernel
# within 4e-15 even then.
_COLUMNS_PER_SUM = 224
_MANY_COLUMNS = 32  # from here, the dearer expansions also beat subtracting


def all_pairs(x_shape: tuple[int, ...], z_shape: tuple[int, ...]) -> bool:
    """Whether points of these shapes ask for every row of x against every row of z."""
    return x_shape[1] == 1 and z_shape[0] == 1


def _triangle(D: F64) -> F64:
    return np.concatenate([squareform(D, checks=False), [0.0]])


def _rescaled(x: F64, z: F64 | None, lengthscale: F64) -> tuple[F64, F64 | None, F64]:
    """Divide through by a power of two, which is exact, so that squares stay in range."""
    if not lengthscale.ndim and 1e-30 < lengthscale < 1e30:
        return x, z, lengthscale
    mantissa = np.frexp(lengthscale)[0]
    factor = mantissa / lengthscale
    return x * factor, z if z is None else z * factor, mantissa


def _summed(X: F64, Z: F64 | None, metric: Literal["sqeuclidean", "cityblock"], w: F64) -> F64:
    """Σ wₖ(xₖ − zₖ)² or Σ wₖ|xₖ − zₖ|. It subtracts first, since scaling would round the points."""
    d = X.shape[1]
    result: F64
    if d > _COLUMNS_PER_SUM:
        left, right = (
            _summed(X[:, half], Z if Z is None else Z[:, half], metric, w[half] if w.ndim else w)
            for half in (slice(d // 2), slice(d // 2, d))
        )
        return np.add(left, right, out=left)
    if Z is None:
        result = np.concatenate([pdist(X, metric, w=w if w.ndim else None), [0.0]])
    elif d == 1 and len(Z) > 16 and not w.ndim:  # NumPy's long rows are quicker
        result = X - Z.T
        (np.abs if metric == "cityblock" else np.square)(result, out=result)
    elif len(Z) == 1 < len(X):  # and so are SciPy's
        return _summed(Z, X, metric, w).T
    else:
        result = cdist(X, Z, metric, w=w) if w.ndim else cdist(X, Z, metric)
    if not w.ndim:
        result *= w
    return result


def _products_pay(n: int, m: int, d: int) -> bool:
    return (d - 10) * n * m > 250_000 + 4 * d * (n + m)


def _all_squares(X: F64, Z: F64, lengthscale: F64) -> F64:
    """‖(x − z)/ℓ‖² for all pairs, by the quickest way that keeps its digits on these points."""
    n, d = X.shape
    if _products_pay(n, len(Z), d):
        if (result := by_expansion(X, Z, lengthscale)) is not None:
            return result
        if d >= _MANY_COLUMNS and (groups := clusters(X, lengthscale)):
            result = np.empty((n, len(Z)))
            for rows in groups:
                result[rows] = _all_squares(X[rows], Z, lengthscale)
            return result
        if d >= _MANY_COLUMNS and (result := by_split_expansion(X, Z, lengthscale)) is not None:
            return result
    return _summed(X, Z, "sqeuclidean", 1 / (lengthscale * lengthscale))


def sqdist(x: F64, z: F64 | None, lengthscale: F64) -> F64:
    """‖(x − z)/ℓ‖²"""
    x, z, lengthscale = _rescaled(x, z, lengthscale)
    if z is None:
        n, d = x.shape
        if _products_pay(n, n, d // 2):  # subtracting needs only half the square
            return _triangle(_all_squares(x, x, lengthscale))
        return _summed(x, None, "sqeuclidean", 1 / (lengthscale * lengthscale))
    if all_pairs(x.shape, z.shape):
        return _all_squares(x[:, 0], z[0], lengthscale)
    paired: F64 = np.square((x - z) / lengthscale).sum(axis=-1)
    return paired


def dist(x: F64, z: F64 | None, lengthscale: F64) -> F64:
    """‖(x − z)/ℓ‖, also where its square underflows. A rough kernel still varies there."""
    if z is None:
        return _triangle(dist(x[:, None], x[None], lengthscale))
    result = np.sqrt(sqdist(x, z, lengthscale))
    close = np.nonzero(result < 1e-100)
    left, right = np.broadcast_arrays(x, z)
    for start in range(0, len(close[0]), 4096):
        part = tuple(index[start : start + 4096] for index in close)
        difference = left[part] - right[part]
        length = np.hypot.reduce(np.abs(difference) / lengthscale, axis=-1)
        result[part] = np.where((length < 1e-290) & difference.any(axis=-1), np.nan, length)
    return result


def l1dist(x: F64, z: F64 | None, lengthscale: F64) -> F64:
    """‖(x − z)/ℓ‖₁"""
    x, z, lengthscale = _rescaled(x, z, lengthscale)
    if z is None:
        return _summed(x, None, "cityblock", 1 / lengthscale)
    if all_pairs(x.shape, z.shape):
        return _summed(x[:, 0], z[0], "cityblock", 1 / lengthscale)
    paired: F64 = (np.abs(x - z) / lengthscale).sum(axis=-1)
    return paired


def _remainder(x: F64, period: F64) -> F64:
    """x reduced to [−p/2, p/2]. Both steps are exact."""
    r = np.fmod(x, period)
    return np.where(np.abs(r) > period / 2, r - np.copysign(period, r), r)


def sqsine(x: F64, z: F64, lengthscale: F64, period: F64) -> F64:
    """Σ sin²(π(xₖ − zₖ)/p)/ℓₖ²"""
    d = x.shape[-1]
    if d > 1:  # by halves: memory stays at a few tiles, and rounding grows as log d
        each = np.broadcast_to(lengthscale, d)
        halves = slice(d // 2), slice(d // 2, d)
        left, right = (sqsine(x[..., h], z[..., h], each[h], period) for h in halves)
        return left + right
    a, b = _remainder(x[..., 0], period), _remainder(z[..., 0], period)
    # The shorter way round the circle, so that the sine is small only where its angle is.
    gap = np.minimum(np.abs(a - b), (period / 2 - np.abs(a)) + (period / 2 - np.abs(b)))
    return np.square(np.sin(gap / period * np.pi) / lengthscale)


def sqsine_by_log_period(x: F64, z: F64, lengthscale: F64, period: F64) -> F64:
    """The derivative of `sqsine` by log p, which is −Σ θₖ sin(2θₖ)/ℓₖ² for θ = π(x − z)/p."""
    a, b = _remainder(x, period), _remainder(z, period)
    result: F64 = np.zeros(())
    for k, scale in enumerate(np.broadcast_to(lengthscale, x.shape[-1])):
        sine = np.sin((a[..., k] - b[..., k]) / period * (2 * np.pi))
        result = result - (x[..., k] - z[..., k]) / period * np.pi * sine / scale**2
    return result


def dot(x: F64, z: F64) -> F64:
    """x·z"""
    result: F64 = x[:, 0] @ z[0].T if all_pairs(x.shape, z.shape) else np.vecdot(x, z)
    return result


def unit(x: F64) -> F64:
    """x/‖x‖ at any scale. It is NaN for a zero vector."""
    squares = np.vecdot(x, x)[..., None]
    if not 1e-280 < squares.min(initial=1.0) <= squares.max(initial=1.0) < 1e280:
        x = np.ldexp(x, -np.frexp(np.abs(x).max(axis=-1, keepdims=True))[1])
        squares = np.vecdot(x, x)[..., None]
    result: F64 = x / np.sqrt(squares)
    return result


def cosine(x: F64, z: F64) -> F64:
    """x·z / ‖x‖‖z‖"""
    a = unit(x)
    if np.may_share_memory(x, z) and np.array_equal(x, z.swapaxes(0, 1)):
        return dot(a, a.swapaxes(0, 1))  # BLAS halves its work on AAᵀ
    return dot(a, unit(z))

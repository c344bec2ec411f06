"""Distances in float64, to a small relative error whatever the offset or scale of the data.

Every function takes points that broadcast, with coordinates on the last axis. Shapes (n, 1, d)
and (1, m, d) ask for all pairs, which is where speed matters.
"""

import numpy as np

from kmref.arithmetic import elementary, pairwise, wide
from kmref.arithmetic.compensated import two_sum
from kmref.runtime.arrays import F64


def all_pairs(x_shape: tuple[int, ...], z_shape: tuple[int, ...]) -> bool:
    """Whether points of these shapes ask for every row of x against every row of z."""
    return x_shape[1] == 1 and z_shape[0] == 1


def _suit_the_loops(x: F64, z: F64, lengthscale: F64) -> bool:
    """All pairs, with nothing else to broadcast. The loops check no bounds."""
    d = x.shape[2:]
    columns_agree = len(d) == 1 and z.shape[2:] == d != (0,) and lengthscale.shape in ((), (1,), d)
    return columns_agree and all_pairs(x.shape, z.shape)


def _steps(x: F64, z: F64, lengthscale: F64) -> F64:
    """(x − z)/ℓ. The power of two in ℓ goes first, which is exact, and keeps x − z in range."""
    mantissa = np.frexp(lengthscale)[0]
    scale = mantissa / lengthscale
    steps: F64 = (x * scale - z * scale) / mantissa
    return steps


def sqdist(x: F64, z: F64, lengthscale: F64) -> F64:
    """‖(x − z)/ℓ‖²"""
    lengthscale = np.asarray(lengthscale, dtype=np.float64)
    if not _suit_the_loops(x, z, lengthscale):
        paired: F64 = np.square(_steps(x, z, lengthscale)).sum(axis=-1)
        return paired
    X, Z, lengthscale = x[:, 0], z[0], lengthscale.ravel()
    result = wide.squares(X, Z, lengthscale) if wide.pays(len(X), *Z.shape) else None
    return pairwise.squares(X, Z, lengthscale) if result is None else result


def dist(x: F64, z: F64, lengthscale: F64) -> F64:
    """‖(x − z)/ℓ‖, also where its square underflows. A rough kernel still varies there."""
    result = elementary.sqrt(sqdist(x, z, lengthscale))
    close = np.nonzero(result < 1e-100)
    left, right = np.broadcast_arrays(x, z)
    for start in range(0, len(close[0]), 4096):
        part = tuple(index[start : start + 4096] for index in close)
        difference = left[part] - right[part]
        length = np.hypot.reduce(np.abs(difference) / lengthscale, axis=-1)
        result[part] = np.where((length < 1e-290) & difference.any(axis=-1), np.nan, length)
    return result


def l1dist(x: F64, z: F64, lengthscale: F64) -> F64:
    """‖(x − z)/ℓ‖₁"""
    lengthscale = np.asarray(lengthscale, dtype=np.float64)
    if _suit_the_loops(x, z, lengthscale):
        return pairwise.sizes(x[:, 0], z[0], lengthscale.ravel())
    paired: F64 = np.abs(_steps(x, z, lengthscale)).sum(axis=-1)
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
    return np.square(elementary.sin(gap / period * np.pi) / lengthscale)


def _sine_of_gap(a: F64, b: F64, period: F64) -> F64:
    """sin(2π(a − b)/p) for two remainders, with all its digits even next to a half period."""
    gap, lost = two_sum(a, -b)
    halves = np.rint(2 * gap / period)
    rest = (gap - halves * (period / 2)) + lost
    return elementary.sin(rest / period * np.where(np.abs(halves) == 1, -2 * np.pi, 2 * np.pi))


def sine_of_gap(a: F64, b: F64, period: F64) -> F64:
    """sin(2π(a − b)/p), entry by entry."""
    return _sine_of_gap(_remainder(a, period), _remainder(b, period), period)


def sqsine_by_log_period(x: F64, z: F64, lengthscale: F64, period: F64) -> F64:
    """The derivative of `sqsine` by log p, which is −Σ θₖ sin(2θₖ)/ℓₖ² for θ = π(x − z)/p."""
    a, b = _remainder(x, period), _remainder(z, period)
    result: F64 = np.zeros(())
    for k, scale in enumerate(np.broadcast_to(lengthscale, x.shape[-1])):
        sine = _sine_of_gap(a[..., k], b[..., k], period)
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

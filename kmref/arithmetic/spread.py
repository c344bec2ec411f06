"""How far rounding could move a distance or a dot product. Every allowance starts here.

With g = d·u_sum + 6u, and E the distance by which rounding the inputs may move the two points:

    forward    g·s
    backward   + E(2√s + E)
    unstable   + 2g(‖x‖² + ‖z‖² + 2μ²), what ‖x‖² + ‖z‖² − 2x·z loses after a shift by μ
"""

import numpy as np

from kmref.arithmetic import distances
from kmref.arithmetic.bounded import Bounded
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.runtime.arrays import F64


def _length(v: F64) -> F64:
    length: F64 = np.sqrt(np.vecdot(v, v))
    return length


def _underflow(rounding: Rounding, d: int, scale: F64) -> float:
    """What d terms lose if they flush to 0 before they are divided by `scale`."""
    if rounding.tier is Tier.FORWARD:
        return 0.0
    return d * rounding.tiny / min(max(float(scale.min()), rounding.tiny), 1.0)


def stretched(scale: Bounded) -> float:
    """The relative error of a lengthscale or period, beyond the one rounding that g covers."""
    return max(float(np.max(scale.error / np.abs(scale.value))) - scale.rounding.u, 0.0)


def _square(s: F64, moved: F64, cancelled: F64, x: Bounded, lengthscale: Bounded) -> Bounded:
    """A squared length s, of a vector that may have `moved`."""
    rounding, d = x.rounding, x.value.shape[-1]
    g = rounding.summing(d)
    slack = (g + 2 * stretched(lengthscale)) * s + moved * (2 * np.sqrt(s) + moved)
    slack = slack + _underflow(rounding, d, lengthscale.value**2)
    if rounding.tier is Tier.UNSTABLE:
        slack = slack + 2 * g * cancelled
        return Bounded.between(s, s - slack, s + slack, rounding)  # it can come out negative
    return Bounded.between(s, np.maximum(s - slack, 0), s + slack, rounding)


def sqdist(x: Bounded, z: Bounded, lengthscale: Bounded) -> Bounded:
    scale = lengthscale.value
    ex, ez = _length(x.error / scale), _length(z.error / scale)
    # In the unstable tier, error/u is the size of a point plus that of the shift.
    norms = np.square(ex / x.rounding.u) + np.square(ez / x.rounding.u)
    return _square(distances.sqdist(x.value, z.value, scale), ex + ez, norms, x, lengthscale)


def l1dist(x: Bounded, z: Bounded, lengthscale: Bounded) -> Bounded:
    rounding, d, scale = x.rounding, x.value.shape[-1], lengthscale.value
    r = distances.l1dist(x.value, z.value, scale)
    moved = (x.error / scale).sum(axis=-1) + (z.error / scale).sum(axis=-1)
    relative = rounding.summing(d) + stretched(lengthscale)
    slack = relative * r + moved + _underflow(rounding, d, scale)
    return Bounded.between(r, np.maximum(r - slack, 0), r + slack, rounding)


def sqsine(x: Bounded, z: Bounded, lengthscale: Bounded, period: Bounded) -> Bounded:
    scale = lengthscale.value
    # On its way to an angle, a coordinate is rounded about four times.
    rate = 4 * np.pi / period.value / scale
    moved = _length(x.error * rate) + _length(z.error * rate)
    s = distances.sqsine(x.value, z.value, scale, period.value)
    norms = np.broadcast_to(scale**-2.0, x.value.shape[-1]).sum()
    # Each (a − b)² of two angles may be expanded too, and sin²√t has a slope of at most 1 in t.
    cancelled = norms + np.square(moved / (4 * x.rounding.u))
    if drift := stretched(period):  # the angle's error grows with the number of turns
        moved = moved + drift * np.pi / period.value * distances.dist(x.value, z.value, scale)
    return _square(s, moved, cancelled, x, lengthscale)


def chi_squared(s: F64, x: Bounded, z: Bounded) -> Bounded:
    """Each (x − z)/√(x + z) has a slope of at most √2 in √x, and expands to x + z − 4xz/(x + z)."""
    a, b = (_length(np.fmin(p.error / np.sqrt(p.value), np.sqrt(p.error))) for p in (x, z))
    sizes = x.value.sum(axis=-1) + z.value.sum(axis=-1)
    found = _square(s, 2**0.5 * (a + b), sizes, x, x._integer(1))
    # A square that is formed first may flush to 0, and then its term, of up to √tiny, is lost.
    flushed = 0.0 if x.rounding.tier is Tier.FORWARD else x.rounding.tiny**0.5
    a, b = (np.where(p.value * x.rounding.u < flushed, p.value, 0).sum(axis=-1) for p in (x, z))
    found.error = np.minimum(a + b, x.value.shape[-1] * flushed)
    return found


def dot(x: Bounded, z: Bounded) -> Bounded:
    rounding, d = x.rounding, x.value.shape[-1]
    g = rounding.summing(d)
    a, b = np.abs(x.value), np.abs(z.value)
    # g already covers one rounding of each input.
    ea, eb = np.maximum(x.error - rounding.u * a, 0), np.maximum(z.error - rounding.u * b, 0)
    slack = distances.dot(g * a + ea, b) + distances.dot(a + ea, eb) + d * rounding.tiny
    if rounding.tier is Tier.UNSTABLE:  # (‖x‖² + ‖z‖² − ‖x − z‖²)/2
        slack = slack + 2 * g * (np.vecdot(a, a) + np.vecdot(b, b))
    t = distances.dot(x.value, z.value)
    return Bounded.between(t, t - slack, t + slack, rounding)


def _turned(x: Bounded) -> F64:
    """How far the unit vector may move, for the error of x beyond one rounding."""
    size = np.abs(x.value)
    extra, top = np.maximum(x.error - x.rounding.u * size, 0), size.max(axis=-1, keepdims=True)
    return 2 * _length(extra / top) / _length(size / top)


def cosine(x: Bounded, z: Bounded) -> Bounded:
    rounding = x.rounding
    g = rounding.summing(x.value.shape[-1])
    a, b = distances.unit(x.value), distances.unit(z.value)
    # One g for the dot product and one for the norms; 1 − (cosine distance) loses u outright.
    outright = {Tier.FORWARD: rounding.tiny, Tier.BACKWARD: 2 * rounding.u, Tier.UNSTABLE: 4 * g}
    slack = 2 * g * distances.dot(np.abs(a), np.abs(b)) + outright[rounding.tier]
    if rounding.tier is Tier.UNSTABLE:  # √(‖x‖²‖z‖²) may overflow, or lose bits to underflow
        product = np.vecdot(x.value, x.value) * np.vecdot(z.value, z.value)
        subnormal = (product < rounding.tiny) & (product > rounding.tiny * rounding.u / 4)
        slack = np.where((product > 1 / rounding.tiny) | subnormal, np.inf, slack)
    else:
        slack = slack + _turned(x) + _turned(z)
    t = distances.dot(a, b)
    return Bounded.between(t, t - slack, t + slack, rounding)

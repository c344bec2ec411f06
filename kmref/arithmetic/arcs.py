"""Cho and Saul's J_q(θ)/π, from cos θ and sin²θ, each of which has all its digits.

Near θ = π the terms of J_q cancel, down to (π − θ)^(2q + 1), so float64 sums a series.
"""

import math
from functools import partial

import numpy as np
from flint import arb

from kmref.arithmetic import parallels
from kmref.arithmetic.angles import over_pi, sqsin
from kmref.arithmetic.careful import ratio
from kmref.arithmetic.elementary import angle_of, series
from kmref.arithmetic.functions import sqrt
from kmref.arithmetic.primitive import Binary, Form, R, function, fused
from kmref.runtime.arrays import F64
from kmref.runtime.compiled import Written, compiled

_FIRST = tuple((-1) ** (k + 1) * 2 * k / math.factorial(2 * k + 1) for k in range(12, 0, -1))
_SECOND = tuple((-4) ** k * (2 * k - 2) / math.factorial(2 * k + 1) for k in range(17, 1, -1))


@compiled
def _each_arc(cosines: F64, squares: F64, order: int, out: Written[F64]) -> None:
    for i in range(len(out)):
        c = cosines[i]
        s = 1 + 0 * squares[i] if c == 0 else np.sqrt(squares[i])
        acute = angle_of(s, abs(c))
        rest = acute if c < 0 else np.pi - acute
        t, value = rest * rest, rest
        if order == 1:
            value = rest * t * series(_FIRST, t) if c < 0 else s + rest * c
        if order == 2:
            value = (
                rest * t * t * series(_SECOND, t) if c < 0 else 3 * s * c + rest * (1 + 2 * c * c)
            )
        out[i] = value / np.pi


def _arc(order: int, cosine: F64, square: F64) -> F64:
    cosine, square = np.broadcast_arrays(cosine, square)
    out = np.empty(cosine.shape)
    _each_arc(cosine.ravel(), square.ravel(), order, out.ravel())
    return out


@fused(Form("sine_squared(c, x, z)", (0, 0, 0), ignores=("rotation",)), parallels.from_cosine)
def sine_squared(c: R, x: R, z: R) -> R:
    """sin²θ for two points other than 0, whose cosine c is at hand."""
    return sqsin(x, z)


def _ball_rest(c: arb, s: arb) -> arb:
    """Exact at multiples of a right angle, as the kernel may then lie on a tie between doubles."""
    if s.is_zero() and (c > 0 or c < 0):
        return arb(int(c > 0))
    return arb(0.5) if c.is_zero() else 0.5 + arb.atan2(c, s) / arb.pi()


# (π − θ)/π. Beside a zero vector, for which c and s are both 0, θ is a right angle.
_rest: Binary = function(
    Form("rest(c, s)"),
    lambda c, s: 0.5 + np.arctan2(c, np.maximum(s, 0)) / np.pi,
    _ball_rest,
    (
        lambda y, c, s: ratio(s / np.pi, c * c + s * s),
        lambda y, c, s: ratio(-c / np.pi, c * c + s * s),
    ),
    lambda rounding, y, c, s: np.full_like(y, 4 * rounding.u),
)


@fused(Form("arc0(c, ss)"), partial(_arc, 0))
def _arc0(c: R, ss: R) -> R:
    return _rest(c, sqrt(ss))


@fused(Form("arc1(c, ss)"), partial(_arc, 1))
def _arc1(c: R, ss: R) -> R:
    return over_pi(sqrt(ss)) + _rest(c, sqrt(ss)) * c


@fused(Form("arc2(c, ss)"), partial(_arc, 2))
def _arc2(c: R, ss: R) -> R:
    return over_pi(3 * sqrt(ss) * c) + _rest(c, sqrt(ss)) * (1 + 2 * c**2)


ARCS: tuple[Binary, ...] = _arc0, _arc1, _arc2

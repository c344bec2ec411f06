"""Primitives for formulas about angles. They keep small angles, which a cosine rounds away.

An angle θ travels as its gap, 1 − cos θ, and its cogap, 1 + cos θ, or in half turns, as θ/π.
Balls stay exact where θ is 0 or π, since the value may then lie on a tie between two doubles.
"""

from __future__ import annotations

import math
from collections.abc import Callable

import numpy as np
from flint import arb

from kmref.arithmetic import elementary, parallels
from kmref.arithmetic.bounded import Bounded
from kmref.arithmetic.careful import quotient, ratio
from kmref.arithmetic.dual import Dual
from kmref.arithmetic.functions import sqrt
from kmref.arithmetic.geometry import dot
from kmref.arithmetic.primitive import Binary, Form, Primitive, R, Ternary, Unary, function
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.runtime.arrays import F64


def _in_float64(form: Form, fast: Callable[..., F64], general: Callable[..., object]) -> Primitive:
    return Primitive(form, fast, general, general, general)


def _sqsin(x: R, z: R) -> R:
    norms = dot(x, x) * dot(z, z)
    return quotient(norms - dot(x, z) ** 2, norms)


def _dual_sqsin(x: Dual, z: Dual) -> Dual:
    return _sqsin(x, z) if x.slopes or z.slopes else Dual(parallels.sqsin(x.value, z.value))


def _bounded_sqsin(x: Bounded, z: Bounded) -> Bounded:
    rounding, s = x.rounding, parallels.sqsin(x.value, z.value)
    g = rounding.summing(x.value.shape[-1])
    # Sound code may round each point a few times as it normalises, and that turns it.
    turned = 0.0 if rounding.tier is Tier.FORWARD else 2 * g
    error = 4 * g * s + turned * (2 * np.sqrt(s) + turned)
    return Bounded(s, error + (8 * g if rounding.tier is Tier.UNSTABLE else 0.0), rounding)


# sqsin(x, z) = sin²θ, or 0 beside a zero vector
sqsin: Binary = Primitive(
    Form("sqsin(x, z)", (0, 0), ignores=("rotation",)),
    parallels.sqsin,
    _sqsin,
    _dual_sqsin,
    _bounded_sqsin,
)


# atan2(y, x), for x ≥ 0
atan2: Binary = function(
    Form("atan2(height, width)", (0, 0), alike=(0, 1)),
    elementary.atan2,
    arb.atan2,
    (
        lambda angle, y, x: ratio(ratio(x, np.hypot(x, y)), np.hypot(x, y)),
        lambda angle, y, x: ratio(ratio(-y, np.hypot(x, y)), np.hypot(x, y)),
    ),
)


def arccos(t: R, /) -> R:
    """The angle from 0 to π whose cosine is t, for t from −1 to 1.

    Example:
        >>> kmref.arithmetic.arccos(np.array([1.0, -1.0]))
        array([0.    , 3.1416])
    """
    return 2 * atan2(sqrt(1 - t), sqrt(1 + t))  # by the half angle, a ball stays finite at ±1


# over_pi(x) = x/π
over_pi: Unary = function(
    Form("over_pi(t)", (1,)),
    lambda x: x * (1 / np.pi),
    lambda x: x / arb.pi(),
    (lambda y, x: np.asarray(1 / np.pi),),
    lambda rounding, y, x: 2 * rounding.u * np.abs(y),
)


def _turns(gap: F64, cogap: F64) -> F64:
    return elementary.atan2(elementary.sqrt(gap), elementary.sqrt(cogap)) * (2 / np.pi)


def _ball_turns(gap: arb, cogap: arb) -> arb:
    if gap.is_zero() or cogap.is_zero():
        return arb(0 if gap.is_zero() else 1)
    if not (gap.is_finite() and cogap.is_finite()):
        return arb.nan()
    return 2 * arb.atan2(gap.nonnegative_part().sqrt(), cogap.nonnegative_part().sqrt()) / arb.pi()


def _clipped_turns(gap: F64, cogap: F64) -> F64:
    return _turns(np.maximum(gap, 0), np.maximum(cogap, 0))


_TURNS = Form("turns(gap, cogap)")
# turns(gap, cogap) = θ/π. With its arguments swapped it is (π − θ)/π.
turns: Binary = _in_float64(
    _TURNS,
    _turns,
    function(
        _TURNS,
        _clipped_turns,
        _ball_turns,
        (
            lambda y, gap, cogap: ratio(np.sqrt(cogap), np.pi * np.sqrt(gap) * (gap + cogap)),
            lambda y, gap, cogap: ratio(-np.sqrt(gap), np.pi * np.sqrt(cogap) * (gap + cogap)),
        ),
    ),
)

_SERIES = [(-1) ** (k + 1) * 2 * k / math.factorial(2 * k + 1) for k in range(11, 0, -1)]


def _lost_in_the_sine(rounding: Rounding, sine: F64) -> F64:
    """Unstable code finds sin θ as √(1 − cos²θ), and that error is not matched by one in θ."""
    lost = 2 * rounding.u if rounding.tier is Tier.UNSTABLE else 0.0
    error: F64 = lost / np.maximum(sine, rounding.u**0.5)
    return error


def _bulge(t: F64) -> F64:
    angle = np.pi * t
    value = np.asarray(np.sin(angle) / np.pi - t * np.cos(angle))
    small = t < 0.5  # where the two terms cancel, down to θ³/3
    square = np.square(angle[small])
    value[small] = np.polyval(_SERIES, square) * square * t[small]
    return np.where((t > 0) & (t < 1e-90), np.nan, value)


# bulge(θ/π) = (sin θ − θ cos θ)/π
bulge: Unary = function(
    Form("bulge(t)"),
    _bulge,
    lambda t: t.sin_pi() / arb.pi() - t * t.cos_pi(),
    (lambda y, t: np.pi * t * np.sin(np.pi * t),),
    lambda rounding, y, t: (
        12 * rounding.u * np.abs(y) + _lost_in_the_sine(rounding, np.sin(np.pi * t))
    ),
)


def _rectified(gap: F64, cogap: F64, t: F64) -> F64:
    # The bulge cancels, to an error of θu. That moves the next angle by only u.
    value: F64 = np.maximum(gap - (np.sqrt(gap * cogap) * (1 / np.pi) - t * (1 - gap)), 0)
    return value


def _rectified_alone(gap: F64) -> F64:
    gap = np.minimum(gap, 2)
    return _rectified(gap, 2 - gap, _turns(gap, 2 - gap))


def _ball_rectified(gap: arb) -> arb:
    """At the centre, widened by the radius, as the slope is at most 1. Else the radius explodes."""
    if not gap.is_finite():
        return gap
    centre = min(max(gap.mid(), arb(0)), arb(2))
    sine = (centre * (2 - centre)).nonnegative_part().sqrt()
    value = centre - sine / arb.pi() + _ball_turns(centre, 2 - centre) * (1 - centre)
    return value + arb(0, gap.rad())


def _rectified_roundoff(rounding: Rounding, y: F64, gap: F64) -> F64:
    own = 4 * rounding.u * (y + np.sqrt(np.abs(gap)))
    error: F64 = own + _lost_in_the_sine(rounding, np.sqrt(np.abs(gap * (2 - gap))))
    return error


_rectified_gap = function(
    Form("rectified(gap)"),
    _rectified_alone,
    _ball_rectified,
    (lambda y, gap: _clipped_turns(2 - gap, gap),),
    _rectified_roundoff,
    least=0.0,
)
# rectified(gap, cogap, θ/π) = gap − bulge(θ/π), the gap after a wide layer of ReLUs.
# It depends on the gap alone; the other two arguments save float64 from computing them again.
rectified: Ternary = _in_float64(
    Form("rectified(gap, cogap, t)"), _rectified, lambda gap, cogap, t: _rectified_gap(gap)
)

"""Primitives for formulas about angles. They keep small angles, which a cosine rounds away.

An angle θ travels as its gap, 1 − cos θ, and its cogap, 1 + cos θ, or in half turns, as θ/π.
Balls stay exact where θ is 0 or π, since the value may then lie on a tie between two doubles.
"""

import math
from collections.abc import Callable

import numpy as np
from flint import arb

from kmref.arithmetic import elementary, parallels
from kmref.arithmetic.ball import Ball, elementwise
from kmref.arithmetic.bounded import Bounded
from kmref.arithmetic.dual import Dual
from kmref.arithmetic.functions import sqrt
from kmref.arithmetic.geometry import dot
from kmref.arithmetic.primitive import Binary, Form, Primitive, R, Ternary, Unary, function
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.runtime.arrays import F64


def _in_float64(form: Form, fast: Callable[..., F64], general: Callable[..., object]) -> Primitive:
    return Primitive(form, fast, general, general, general)


def _ratio(a: F64, b: F64) -> F64:
    return np.where(b == 0, 0.0, a / b)


def _quotient(a: F64, b: F64) -> F64:
    if b.min(initial=1) > 1e-280:
        return a / b
    return np.where((b > 0) & (b <= 1e-280), np.nan, _ratio(a, b))


def _ball_quotient(a: Ball, b: Ball) -> Ball:
    return a.map(lambda top, bottom: arb(0) if bottom.is_zero() else top / bottom, b)


def _dual_quotient(a: Dual, b: Dual) -> Dual:
    y = _quotient(a.value, b.value)
    inverse = _ratio(np.ones(()), b.value)
    return Dual.chain(y, (a, lambda: inverse), (b, lambda: -y * inverse))


def _bounded_quotient(a: Bounded, b: Bounded) -> Bounded:
    y, zero = (a / b).settled(), b.settled().value == 0
    return Bounded(np.where(zero, 0.0, y.value), np.where(zero, 0.0, y.error), y.rounding)


# quotient(a, b) = a/b for b > 0, and 0 for b = 0: a zero vector has no direction, and needs none.
quotient: Binary = Primitive(
    Form("quotient(a, b)", (1, -1)), _quotient, _ball_quotient, _dual_quotient, _bounded_quotient
)


def _ball_either(sign: Ball, a: Ball, b: Ball) -> Ball:
    positive = elementwise(lambda ball: ball.mid() > 0, sign.entries).astype(bool)
    return Ball(np.where(positive, a.entries, b.entries))


def _dual_either(sign: Dual, a: Dual, b: Dual) -> Dual:
    first = sign.value > 0
    value = np.where(first, a.value, b.value)
    return Dual.chain(
        value, (a, lambda: np.where(first, 1.0, 0.0)), (b, lambda: np.where(first, 0.0, 1.0))
    )


def _bounded_either(sign: Bounded, a: Bounded, b: Bounded) -> Bounded:
    first, a, b = sign.settled().value > 0, a.settled(), b.settled()
    return Bounded(np.where(first, a.value, b.value), np.where(first, a.error, b.error), a.rounding)


# either(sign, a, b) = a where sign > 0, and b elsewhere. They must be two forms of one number.
either: Ternary = Primitive(
    Form("either(sign, a, b)", (0, 1, 0), alike=(1, 2)),
    lambda sign, a, b: np.where(sign > 0, a, b),
    _ball_either,
    _dual_either,
    _bounded_either,
)


def _bounded_cancelling(value: Bounded, size: Bounded, tier: Tier) -> Bounded:
    if value.rounding.tier not in (tier, Tier.UNSTABLE):
        return value
    value, lost = value.settled(), 8 * value.rounding.u * np.abs(size.settled().value)
    return Bounded(value.value, value.error + lost, value.rounding)


def _unchanged(value: object, size: object, tier: Tier) -> object:
    return value


_cancelling = Primitive(
    Form("cancelling(t, size, tier)", (1, 0)),
    _unchanged,
    _unchanged,
    _unchanged,
    _bounded_cancelling,
)


def cancelling(value: R, size: R | int, tier: Tier = Tier.UNSTABLE) -> R:
    """`value` itself. It tells the checker that code of `tier` subtracts terms of `size` for it."""
    marked: R = _cancelling(value, size, tier)
    return marked


def _bounded_geometric_mean(a: Bounded, b: Bounded) -> Bounded:
    y = (sqrt(a) * sqrt(b)).settled()
    if y.rounding.tier is not Tier.UNSTABLE:
        return y
    limit = y.rounding.tiny**0.5  # √(ab) leaves the range long before its value does
    lost = (y.value > 0) & ((y.value < limit) | (y.value > 1 / limit))
    return Bounded(y.value, np.where(lost, np.inf, y.error), y.rounding)


def _roots(a: R, b: R) -> R:
    return sqrt(a) * sqrt(b)


def _root_difference(a: R, b: R) -> R:
    return sqrt(a) - sqrt(b)


def _ball_root_difference(a: Ball, b: Ball) -> Ball:
    return quotient(a - b, sqrt(a) + sqrt(b))


# geometric_mean(a, b) = √(ab), and root_difference(a, b) = √a − √b
geometric_mean: Binary = Primitive(
    Form("geometric_mean(a, b)", (0.5, 0.5)),
    _roots,
    lambda a, b: sqrt(a * b),
    _roots,
    _bounded_geometric_mean,
)
root_difference: Binary = Primitive(
    Form("root_difference(a, b)", (0.5, 0), alike=(0, 1)),
    _root_difference,
    _ball_root_difference,
    _root_difference,
    _root_difference,
)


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
        lambda angle, y, x: _ratio(_ratio(x, np.hypot(x, y)), np.hypot(x, y)),
        lambda angle, y, x: _ratio(_ratio(-y, np.hypot(x, y)), np.hypot(x, y)),
    ),
)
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
            lambda y, gap, cogap: _ratio(np.sqrt(cogap), np.pi * np.sqrt(gap) * (gap + cogap)),
            lambda y, gap, cogap: _ratio(-np.sqrt(gap), np.pi * np.sqrt(cogap) * (gap + cogap)),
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

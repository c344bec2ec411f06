"""Primitives that keep a built-in formula's digits, or tell the checker what other code loses."""

import numpy as np
from flint import arb

from kmref.arithmetic.ball import Ball, elementwise
from kmref.arithmetic.bounded import Bounded
from kmref.arithmetic.branches import dual_branch
from kmref.arithmetic.dual import Dual
from kmref.arithmetic.functions import sqrt
from kmref.arithmetic.geometry import dot
from kmref.arithmetic.primitive import Binary, Form, Primitive, R, Ternary, fused
from kmref.arithmetic.rounding import Tier
from kmref.runtime.arrays import F64


def ratio(a: F64, b: F64) -> F64:
    """a/b, or 0 where b is 0."""
    return np.where(b == 0, 0.0, a / b)


def _quotient(a: F64, b: F64) -> F64:
    if b.min(initial=1) > 1e-280:
        return a / b
    return np.where((b > 0) & (b <= 1e-280), np.nan, ratio(a, b))


def _ball_quotient(a: Ball, b: Ball) -> Ball:
    return a.map(lambda top, bottom: arb(0) if bottom.is_zero() else top / bottom, b)


def _dual_quotient(a: Dual, b: Dual) -> Dual:
    y = _quotient(a.value, b.value)
    inverse = ratio(np.ones(()), b.value)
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


def _bounded_either(sign: Bounded, a: Bounded, b: Bounded) -> Bounded:
    first, a, b = sign.settled().value > 0, a.settled(), b.settled()
    return Bounded(np.where(first, a.value, b.value), np.where(first, a.error, b.error), a.rounding)


# either(sign, a, b) = a where sign > 0, and b elsewhere. They must be two forms of one number.
either: Ternary = Primitive(
    Form("either(sign, a, b)", (0, 1, 0), alike=(1, 2)),
    lambda sign, a, b: np.where(sign > 0, a, b),
    _ball_either,
    dual_branch,
    _bounded_either,
)


def _bounded_cancelling(value: Bounded, size: Bounded, tier: Tier) -> Bounded:
    if value.rounding.tier not in (tier, Tier.UNSTABLE):
        return value
    value, lost = value.settled(), 8 * value.rounding.u * np.abs(size.settled().value)
    return Bounded(value.value, value.error + lost, value.rounding)


def _unchanged(value: object, size: object, tier: Tier) -> object:
    return value


marked = Primitive(
    Form("cancelling(t, size, tier)", (1, 0)),
    _unchanged,
    _unchanged,
    _unchanged,
    _bounded_cancelling,
)


def cancelling(value: R, size: R | int, tier: Tier = Tier.UNSTABLE) -> R:
    """`value` itself, marked for the checker's allowance.

    Other code of this `tier` may find it as a difference of terms as large as `size`, and so may be
    off by a few roundings of that.
    """
    found: R = marked(value, size, tier)
    return found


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


def _sqnorm(x: F64) -> F64:
    square = np.vecdot(x, x)
    usable = (square > 1e-290) & (square < 1e290)
    return square if usable.all() else np.where(usable | ~x.any(axis=-1), square, np.nan)


@fused(Form("sqnorm(x)", (2,), ignores=("rotation",)), _sqnorm)
def sqnorm(x: R) -> R:
    """‖x‖², which is 0 for a zero vector only: float64 gives up where it would underflow."""
    return dot(x, x)

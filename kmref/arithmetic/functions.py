"""Elementary functions."""

import numpy as np
from flint import arb

from kmref.arithmetic import elementary
from kmref.arithmetic.primitive import Form, Parametric, Unary, function
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.runtime.arrays import F64

exp: Unary = function(Form("exp(t)", roundings=4), elementary.exp, arb.exp, (lambda y, x: y,))
sin: Unary = function(
    Form("sin(t)", roundings=4), elementary.sin, arb.sin, (lambda y, x: np.cos(x),), monotone=False
)
cos: Unary = function(
    Form("cos(t)", roundings=4), elementary.cos, arb.cos, (lambda y, x: -np.sin(x),), monotone=False
)

sqrt: Unary = function(
    Form("sqrt(t)", degrees=(0.5,), roundings=1),
    elementary.sqrt,
    # A ball around a true 0 reaches below it, where Arb's square root is NaN.
    lambda x: x.sqrt() if x < 0 or not x.is_finite() else x.nonnegative_part().sqrt(),
    # A distance of 0 stays 0 whatever the parameters, so its infinite slope counts for nothing.
    (lambda y, x: np.where(y == 0, 0.0, 0.5 / y),),
    lambda rounding, y, x: rounding.u * y,
    least=0.0,
)


def _lost_in_one_plus(rounding: Rounding) -> float:
    """Unstable code forms 1 + x, and so loses u of x however small x is.

    A GPU's fast log₂ is off by up to 2⁻²² near 1, which is like losing 2.8 roundings more.
    """
    return rounding.u + 3 * rounding.u_sum if rounding.tier is Tier.UNSTABLE else 0.0


log1p: Unary = function(
    Form("log1p(t)", roundings=4),
    elementary.log1p,
    arb.log1p,
    (lambda y, x: 1 / (1 + x),),
    lambda rounding, y, x: 4 * rounding.u * np.abs(y) + _lost_in_one_plus(rounding),
    least=-1.0,
)


def _pow1p_roundoff(rounding: Rounding, y: F64, x: F64, a: F64) -> F64:
    steps = 4 + 2 * np.abs(a * np.log1p(np.abs(x)))
    if rounding.tier is Tier.BACKWARD:
        steps = steps + np.minimum(np.abs(a), 16)  # a plain power is sound for a modest exponent
    lost = np.abs(a) * _lost_in_one_plus(rounding)
    # Rounding 1 + x can also lose all of x, and then the power is 1.
    swallowed = np.where(np.abs(x) <= 2 * _lost_in_one_plus(rounding), np.abs(1 - y), 0.0)
    error: F64 = y * (steps * rounding.u + np.expm1(np.minimum(lost, 700))) + swallowed
    return error


# (1 + x)ᵃ. Forming 1 + x would lose a·u, which is everything at a = 1e16.
pow1p: Parametric = function(
    Form("pow1p(t, a)", roundings=4),
    elementary.pow1p,
    lambda x, a: (1 + x) ** a,
    (lambda y, x, a: a * y / (1 + x), lambda y, x, a: y * np.log1p(x)),
    _pow1p_roundoff,
    least=-1.0,
)

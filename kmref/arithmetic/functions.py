"""Elementary functions."""

from __future__ import annotations

import numbers
from typing import Any

import numpy as np
from flint import arb

from kmref.arithmetic import elementary
from kmref.arithmetic.primitive import Form, Parametric, R, Unary, function, implemented_by
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.arithmetic.symbol import Symbol
from kmref.runtime.arrays import F64


@implemented_by(function(Form("exp(t)", roundings=4), elementary.exp, arb.exp, (lambda y, x: y,)))
def exp(t: R, /) -> R:
    """eᵗ, for a number t or for each coordinate of a vector.

    Example:
        >>> kmref.arithmetic.exp(np.array([0.0, 1.0]))
        array([1.    , 2.7183])
    """


@implemented_by(
    function(
        Form("sin(t)", roundings=4),
        elementary.sin,
        arb.sin,
        (lambda y, x: np.cos(x),),
        monotone=False,
    )
)
def sin(t: R, /) -> R:
    """sin t, for t in radians. For a periodic kernel, `sqsine` keeps more digits.

    Example:
        >>> kmref.arithmetic.sin(np.array([0.0, np.pi / 6]))
        array([0. , 0.5])
    """


@implemented_by(
    function(
        Form("cos(t)", roundings=4),
        elementary.cos,
        arb.cos,
        (lambda y, x: -np.sin(x),),
        monotone=False,
    )
)
def cos(t: R, /) -> R:
    """cos t, for t in radians.

    Example:
        >>> kmref.arithmetic.cos(np.array([0.0, np.pi / 3]))
        array([1. , 0.5])
    """


@implemented_by(
    function(Form("log(t)", roundings=4), elementary.log, arb.log, (lambda y, x: 1 / x,), least=0.0)
)
def log(t: R, /) -> R:
    """The natural logarithm, for t > 0.

    Example:
        >>> kmref.arithmetic.log(np.array([1.0, np.e]))
        array([0., 1.])
    """


@implemented_by(
    function(
        Form("tanh(t)", roundings=4),
        elementary.tanh,
        arb.tanh,
        (lambda y, x: np.cosh(x) ** -2.0,),
        # Unstable code subtracts two exponentials.
        lambda rounding, y, x: 6 * rounding.u * (np.abs(y) + (rounding.tier is Tier.UNSTABLE)),
    )
)
def tanh(t: R, /) -> R:
    """The hyperbolic tangent of t.

    Example:
        >>> kmref.arithmetic.tanh(np.array([0.0, np.log(3)]))
        array([0. , 0.8])
    """


times_pi: Unary = function(
    Form("times_pi(t)", (1,)),
    lambda x: np.pi * x,
    lambda x: arb.pi() * x,
    (lambda y, x: np.asarray(np.pi),),
    lambda rounding, y, x: 2 * rounding.u * np.abs(y),
)
pi: Any = times_pi(1)  # type: ignore[type-var]
"""π, for use in a formula, where it stays exact at any precision."""


@implemented_by(
    function(
        Form("sqrt(t)", degrees=(0.5,), roundings=1),
        elementary.sqrt,
        # A ball around a true 0 reaches below it, where Arb's square root is NaN.
        lambda x: x.sqrt() if x < 0 or not x.is_finite() else x.nonnegative_part().sqrt(),
        # A distance of 0 stays 0 whatever the parameters, so its infinite slope counts for nothing.
        (lambda y, x: np.where(y == 0, 0.0, 0.5 / y),),
        lambda rounding, y, x: rounding.u * y,
        least=0.0,
    )
)
def sqrt(t: R, /) -> R:
    """√t, for t ≥ 0. In a formula, `sqrt(3)` stays exact at any precision.

    Example:
        >>> kmref.arithmetic.sqrt(np.array([4.0, 9.0]))
        array([2., 3.])
    """


def _lost_in_one_plus(rounding: Rounding) -> float:
    """Unstable code forms 1 + x, and so loses u of x however small x is.

    A GPU's fast log₂ is off by up to 2⁻²² near 1, which is like losing 2.8 roundings more.
    """
    return rounding.u + 3 * rounding.u_sum if rounding.tier is Tier.UNSTABLE else 0.0


@implemented_by(
    function(
        Form("log1p(t)", roundings=4),
        elementary.log1p,
        arb.log1p,
        (lambda y, x: 1 / (1 + x),),
        lambda rounding, y, x: 4 * rounding.u * np.abs(y) + _lost_in_one_plus(rounding),
        least=-1.0,
    )
)
def log1p(t: R, /) -> R:
    """log(1 + t), for t > −1, without rounding 1 + t.

    Example:
        >>> float(kmref.arithmetic.log1p(np.array(1e-20)))
        1e-20
    """


def _ball_power(x: arb, a: arb) -> arb:
    """Arb's power is NaN for a ball around 0, and has a value for some negative ones."""
    if x > 0 or (x.is_zero() and a.is_zero()):
        return x**a
    if x < 0 or not (a > 0 and x.is_finite()):
        return arb.nan()
    return arb(0) if x.upper() <= 0 else arb(0).union(x.upper() ** a)


def _by_base(y: F64, base: F64, a: F64) -> F64:
    """As for a root, an infinite slope at 0 counts for nothing."""
    return np.where(base == 0, 1.0 * (a == 1), a * y / base)


def _power_roundoff(rounding: Rounding, y: F64, x: F64, a: F64) -> F64:
    """Sound code may take exp(a log x)."""
    logarithm = 0.0 if rounding.tier is Tier.FORWARD else np.abs(np.log(np.where(y > 0, y, 1.0)))
    error: F64 = (6 + 2 * np.abs(a) + 2 * logarithm) * rounding.u * y
    return error


# tᵃ for t ≥ 0, which a formula writes t ** a
real_power: Parametric = function(
    Form("real_power(t, a)", roundings=4),
    elementary.power,
    _ball_power,
    (_by_base, lambda y, x, a: np.where(y == 0, 0.0, y * np.log(x))),
    _power_roundoff,
    least=0.0,
)


def _raised(base: Symbol, exponent: Any) -> Symbol:
    if isinstance(exponent, numbers.Real) and exponent % 0.5 == 0:  # a root shows its units
        return sqrt(base) ** int(2 * float(exponent))
    return real_power(base, exponent)


Symbol.raised = _raised


def _pow1p_roundoff(rounding: Rounding, y: F64, x: F64, a: F64) -> F64:
    steps = 4 + 2 * np.abs(a * np.log1p(np.where(x > -1, x, 0.0)))
    if rounding.tier is Tier.BACKWARD:
        modest = 16 if rounding.u > rounding.u_sum else 64  # a plain power is sound for such an a
        steps = steps + np.minimum(np.abs(a), modest)
    lost = np.abs(a) * _lost_in_one_plus(rounding)
    # Rounding 1 + x can also lose all of x, and then the power is 1.
    swallowed = np.where(np.abs(x) <= 2 * _lost_in_one_plus(rounding), np.abs(1 - y), 0.0)
    error: F64 = y * (steps * rounding.u + np.expm1(np.minimum(lost, 700))) + swallowed
    return error


@implemented_by(
    function(
        Form("pow1p(t, a)", roundings=4),
        elementary.pow1p,
        lambda x, a: _ball_power(1 + x, a),
        (lambda y, x, a: _by_base(y, 1 + x, a), lambda y, x, a: y * np.log1p(x)),
        _pow1p_roundoff,
        least=-1.0,
    )
)
def pow1p(t: R, a: R | float, /) -> R:
    """(1 + t)ᵃ, for t ≥ −1, without rounding 1 + t. That would lose every digit at a = 1e16.

    Example:
        >>> kmref.arithmetic.pow1p(np.array([1e-20]), 1e20)  # e
        array([2.7183])
    """

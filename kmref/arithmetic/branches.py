"""Primitives that choose between two values: `where`, `minimum` and `maximum`.

Where rounding leaves the choice open, a ball or an error bound covers both values. Where it does
not, the other value is never read, so it may be 0/0.
"""

from __future__ import annotations

from collections.abc import Callable
from fractions import Fraction
from typing import Any, TypeAlias, overload

import numpy as np
from flint import arb

from kmref.arithmetic.advice import FormulaError
from kmref.arithmetic.ball import Ball
from kmref.arithmetic.bounded import Bounded
from kmref.arithmetic.conditions import Condition
from kmref.arithmetic.dual import Dual
from kmref.arithmetic.number import Number
from kmref.arithmetic.primitive import Form, Primitive, R, Ternary, implemented_by
from kmref.runtime.arrays import F64, Mask

Constant: TypeAlias = float | Fraction


def _float64(t: F64, a: F64, b: F64) -> F64:
    if (least := t.min(initial=1)) > 0 and np.shape(a) == np.broadcast(t, a, b).shape:
        return a  # as for most guards, in most tiles
    chosen = np.where(t > 0, a, b)
    return np.where(np.isnan(t), np.nan, chosen) if np.isnan(least) else chosen


def _ball(t: arb, a: arb, b: arb) -> arb:
    return a if t > 0 else b if t <= 0 else a.union(b) if t.is_finite() else arb.nan()


def dual_branch(t: Dual, a: Dual, b: Dual) -> Dual:
    """A slope is chosen, not multiplied by 0, as the other may be NaN."""
    first, sources = t.value > 0, a.slopes | b.slopes
    slopes = {k: np.where(first, a.slopes.get(k, 0.0), b.slopes.get(k, 0.0)) for k in sources}
    return Dual(_float64(t.value, a.value, b.value), slopes)


def _bounded(*given: Bounded) -> Bounded:
    (t, a, b), origin = Bounded.aligned(*given)
    first = t.value > 0
    error, other = np.where(first, a.error, b.error), np.where(first, b.error, a.error)
    jump = np.abs(a.value - b.value) + other
    if origin is not None:  # a guarded value shows its size in the variants for which it has one
        jump = np.where(np.isnan(a.value - b.value), 0.0, jump)
    settled = (np.abs(t.value) > t.error) | (t.error == 0)
    error = np.where(settled, error, np.maximum(error, jump))
    return Bounded(_float64(t.value, a.value, b.value), error, t.rounding, origin)


# if_positive(t, a, b) = a where t > 0, and b elsewhere. Each comparison comes down to it.
if_positive: Ternary = Primitive(
    Form("if_positive(t, a, b)", (0, 1, 0), alike=(1, 2)),
    _float64,
    lambda t, a, b: t.map(_ball, a, b),
    dual_branch,
    _bounded,
)


@overload
def where(condition: Condition | Mask | bool, a: Constant, b: Constant, /) -> Any: ...
@overload
def where(condition: Condition | Mask | bool, a: R | Constant, b: R | Constant, /) -> R: ...
def where(condition: Condition | Mask | bool, a: Any, b: Any, /) -> Any:
    """`a` where the condition holds, and `b` elsewhere, as in `where(r > 0, sin(r) / r, 1)`.

    The branch is that of the true value: where rounding leaves it open, more precision decides. On
    vectors it goes coordinate by coordinate.

    Args:
        condition: Values compared by `< <= > >= == !=`, and comparisons joined by `& | ~`.
        a: The value where it holds. Elsewhere it need not exist, and may be 0/0.
        b: The value where it does not hold.

    Raises:
        FormulaError: `condition` is not a comparison.

    Example:
        >>> r = np.array([0.25, 2.0])
        >>> kmref.arithmetic.where(r < 1, 1 - r, 0)
        array([0.75, 0.  ])
    """
    if isinstance(condition, Condition):
        return condition.choose(if_positive, a, b)
    if isinstance(condition, np.ndarray | np.bool):
        return np.where(condition, a, b)
    if isinstance(condition, bool) and not (isinstance(a, Number) or isinstance(b, Number)):
        return a if condition else b
    raise FormulaError("where takes a comparison first, as in where(r > 0, sin(r) / r, 1)")


def _extreme(
    name: str, float64: Callable[[F64, F64], F64], ball: Callable[[arb, arb], arb], sign: int
) -> Primitive:
    """The one of two values that is farther in the direction of `sign`."""

    def on_balls(a: Ball, b: Ball) -> Ball:
        return a.map(ball, b)

    def on_duals(a: Dual, b: Dual) -> Dual:
        share = (1 + sign * np.sign(a.value - b.value)) / 2  # at a kink, the mean of both slopes
        return Dual.chain(float64(a.value, b.value), (a, lambda: share), (b, lambda: 1 - share))

    def on_bounded(*given: Bounded) -> Bounded:
        (a, b), origin = Bounded.aligned(*given)
        y = float64(a.value, b.value)
        error = np.maximum(a.error - np.abs(a.value - y), b.error - np.abs(b.value - y))
        return Bounded(y, error, a.rounding, origin)

    return Primitive(Form(f"{name}(a, b)", (1, 0), (0, 1)), float64, on_balls, on_duals, on_bounded)


@implemented_by(_extreme("minimum", np.minimum, arb.min, -1))
def minimum(a: R | Constant, b: R | Constant, /) -> R:
    """The smaller of a and b, by coordinate. At a tie, a parameter gets the mean of both slopes.

    Example:
        >>> kmref.arithmetic.minimum(np.array([0.5, 3.0]), 1)
        array([0.5, 1. ])
    """


@implemented_by(_extreme("maximum", np.maximum, arb.max, 1))
def maximum(a: R | Constant, b: R | Constant, /) -> R:
    """The larger of a and b, by coordinate. At a tie, a parameter gets the mean of both slopes.

    Example:
        >>> kmref.arithmetic.maximum(np.array([0.5, 3.0]), 1)
        array([1., 3.])
    """

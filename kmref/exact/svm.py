"""A proof of how near the fit of a support vector machine is to the optimum."""

from __future__ import annotations

import math
from fractions import Fraction
from typing import Any

import numpy as np

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import at_rising_precision
from kmref.linalg.balls import BallGram
from kmref.methods.machine import Machine
from kmref.methods.one_against_one import OneAgainstOne
from kmref.runtime.progress import progress


def duality_gap(fit: Machine | OneAgainstOne[Any]) -> float:
    """A proved bound on how far a support vector machine is from the optimum.

        primal(coef, bias) − optimum ≤ primal(coef, bias) − dual(c) ≤ the result

    It uses the true kernel values. Rounded coefficients miss their equality, so c is a point beside
    them that is exactly feasible. It costs one certified kernel value for each pair of a row and a
    support vector.

    Args:
        fit: From `fit_svm`, `fit_nu_svm`, `fit_svr` or `fit_one_class`.

    Returns:
        The bound. With three or more classes it is the sum over the pairs.

    Raises:
        TypeError: The fit is of another kind.

    Example:
        >>> fit = kmref.fit_svm(kmref.RBF(), [0.0, 1.0, 3.0], ["no", "yes", "yes"])
        >>> 0 <= kmref.exact.duality_gap(fit) < 1e-9
        True
    """
    if isinstance(fit, OneAgainstOne):
        gaps = []
        with progress("proving the gaps", len(fit.machines)) as show:
            for each in fit.machines:
                gaps.append(duality_gap(each))
                show(len(gaps))
        return math.nextafter(math.fsum(gaps), math.inf)
    if not isinstance(fit, Machine):
        raise TypeError(
            f"fit must come from fit_svm, fit_nu_svm, fit_svr or fit_one_class, not {fit!r:.60}"
        )

    def attempt() -> float | None:
        primal, dual = (objective.entries.item() for objective in _objectives(fit))
        gap = primal - dual
        # A gap of exactly 0 never gains relative accuracy.
        sharp = gap.rel_accuracy_bits() > 53 or gap.rad() < abs(primal) / 2**110
        return math.nextafter(float(gap.upper()), math.inf) if sharp and gap.is_finite() else None

    failure = f"no precision encloses the values of {fit.kernel} on these points"
    return at_rising_precision(attempt, failure)


def _objectives(fit: Machine) -> tuple[Ball, Ball]:
    """The primal at a = coef, and the dual at the feasible point c beside it."""
    dual, c = fit.dual, Ball.exact(0 * fit.coef)
    for group, total in enumerate(dual.sums):
        rows = (dual.targets > 0) * (len(dual.sums) - 1) == group  # all, or with two sums a class
        c.entries[rows] = _feasible(fit.coef[rows], dual.low[rows], dual.high[rows], total).entries
    t, a, low, high = map(Ball.exact, (dual.targets, fit.coef, dual.low, dual.high))
    b, epsilon = Ball.exact(fit.bias), Ball.exact(dual.epsilon)
    used = (fit.coef != 0) | [not entry.is_zero() for entry in c.entries]
    both = Ball(np.column_stack([a.entries, c.entries]))[used]
    products = BallGram(fit.kernel).times(fit.X, fit.X[used], both) if used.any() else None
    Ka, Kc = (a, c) if products is None else (products[:, 0], products[:, 1])
    under, over = t - Ka - b - epsilon, Ka + b - t - epsilon
    losses = high @ (under + abs(under)) - low @ (over + abs(over))
    primal = (a @ Ka + losses) / 2 + b * c.total()
    return primal, t @ c - epsilon * abs(c).total() - c @ Kc / 2


def _feasible(coef: F64, low: F64, high: F64, total: float) -> Ball:
    """A point of the box whose sum is `total`, or as near to that as the box allows.

    It is on the way to the first goal that is far enough: the heavier sign at 0, the support
    vectors at their bound, or every row there.
    """
    a = np.clip(coef, low, high)
    if not (lack := Fraction(total) - _sum(a)):
        return Ball.exact(a)
    bound, heavier = (high, a < 0) if lack > 0 else (low, a > 0)
    for goal in np.where(heavier, 0, a), np.where(a != 0, bound, a), bound:
        if abs(room := _sum(goal) - _sum(a)) >= abs(lack):
            share, start = lack / room, Ball.exact(a)
            return start + (Ball.exact(goal) - start) * share.numerator / share.denominator
    return Ball.exact(bound)


def _sum(values: F64) -> Fraction:
    return sum(map(Fraction, values[values != 0].tolist()), Fraction())

"""A proof of how near an SVM fit is to the optimum."""

import math

import numpy as np

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import at_rising_precision
from kmref.linalg.balls import BallGram
from kmref.methods.svm import SVMFit


def duality_gap(fit: SVMFit) -> float:
    """A proved upper bound on primal less dual, and so on the primal's excess over the optimum.

    The primal is that of `fit.coef` and `fit.bias`, with the true kernel values. Rounded
    coefficients miss y·α = 0, so the dual is taken at a point beside them that is exactly feasible.
    """
    if not isinstance(fit, SVMFit):
        raise TypeError(f"fit must come from kmref.fit_svm, not {fit!r:.60}")

    def attempt() -> float | None:
        primal, dual = (objective.entries.item() for objective in _objectives(fit))
        gap = primal - dual
        # A gap of exactly 0 never gains relative accuracy.
        sharp = gap.is_finite() and (gap.rel_accuracy_bits() > 53 or gap.rad() < primal / 2**110)
        return math.nextafter(float(gap.upper()), math.inf) if sharp else None

    failure = f"no precision encloses the values of {fit.kernel} on these points"
    return at_rising_precision(attempt, failure)


def _objectives(fit: SVMFit) -> tuple[Ball, Ball]:
    """The primal at a = coef, and the dual at the feasible point c beside it."""
    y, a, b, C = Ball.exact(fit.y), Ball.exact(fit.coef), Ball.exact(fit.bias), Ball.exact(fit.C)
    c = _feasible(fit.coef, fit.y, fit.C)
    both = Ball(np.column_stack([a.entries, c.entries]))[fit.support]
    products = BallGram(fit.kernel).times(fit.X, fit.X[fit.support], both)
    Ka, Kc = products[:, 0], products[:, 1]
    shortfall = 1 - y * (Ka + b)
    hinge = (shortfall + abs(shortfall)) / 2
    return a @ Ka / 2 + C * hinge.total(), y @ c - c @ Kc / 2


def _feasible(coef: F64, y: F64, C: float) -> Ball:
    """yα inside the box, with the heavier class scaled down to the weight of the lighter."""
    alpha = np.clip(y * coef, 0, C)
    heavy = y == math.copysign(1, math.fsum(y * alpha))  # the sign of fsum is exact
    a = Ball.exact(y * alpha)
    if alpha.any():
        ratio = Ball.exact(alpha * ~heavy).total() / Ball.exact(alpha * heavy).total()
        a.entries[heavy] = (a[heavy] * ratio).entries
    return a

"""A proof of how near an SVM fit is to the optimum."""

import math

import numpy as np

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import PRECISIONS, working_precision
from kmref.kernels import balls, tiles
from kmref.methods.svm import SVMFit
from kmref.runtime.errors import PrecisionError
from kmref.runtime.progress import progress

_COORDINATES_PER_TILE = 2**16


def duality_gap(fit: SVMFit) -> float:
    """A proved upper bound on primal less dual, and so on the primal's excess over the optimum.

    The primal is that of `fit.coef` and `fit.bias`, with the true kernel values. Rounded
    coefficients miss y·α = 0, so the dual is taken at a point beside them that is exactly feasible.
    """
    if not isinstance(fit, SVMFit):
        raise TypeError(f"fit must come from kmref.fit_svm, not {fit!r:.60}")
    for bits in PRECISIONS:
        with working_precision(bits):
            primal, dual = _objectives(fit)
            gap = (primal - dual).entries.item()
            # A gap of exactly 0 never gains relative accuracy.
            sharp = gap.rel_accuracy_bits() > 53 or gap.rad() < primal.entries.item() / 2**110
            if gap.is_finite() and sharp:
                return math.nextafter(float(gap.upper()), math.inf)
    raise PrecisionError(f"no precision encloses the values of {fit.kernel} on these points")


def _objectives(fit: SVMFit) -> tuple[Ball, Ball]:
    y, a, feasible = Ball.exact(fit.y), Ball.exact(fit.coef), _feasible(fit.coef, fit.y, fit.C)
    products = _products(fit, Ball(np.column_stack([a.entries, feasible.entries])))
    shortfall = 1 - y * (products[:, 0] + Ball.exact(fit.bias))
    hinge = (shortfall + abs(shortfall)) / 2
    primal = (a * products[:, 0] / 2 + Ball.exact(fit.C) * hinge).total()
    return primal, (feasible * (y - products[:, 1] / 2)).total()


def _feasible(coef: F64, y: F64, C: float) -> Ball:
    """yα inside the box, with the heavier class scaled down to the weight of the lighter."""
    alpha = np.clip(y * coef, 0, C)
    heavy = y == math.copysign(1, math.fsum(y * alpha))  # the sign of fsum is exact
    a = Ball.exact(y * alpha)
    if alpha.any():
        ratio = Ball.exact(alpha * ~heavy).total() / Ball.exact(alpha * heavy).total()
        a.entries[heavy] = (a[heavy] * ratio).entries
    return a


def _products(fit: SVMFit, columns: Ball) -> Ball:
    """K @ columns, whose rows are 0 outside the support."""
    X, support = fit.X, fit.support
    side = max(min(math.isqrt(_COORDINATES_PER_TILE // X.shape[1]), 128), 1)
    result = Ball.exact(np.zeros(columns.entries.shape))
    with progress("certified duality gap", len(X)) as show:
        for rows in tiles.spans(len(X), side):
            for piece in tiles.spans(len(support), side):
                K = balls.block(fit.kernel, X[rows], X[support[piece]])
                result.entries[rows] += (K @ columns[support[piece]]).entries
            show(rows.stop)
    return result

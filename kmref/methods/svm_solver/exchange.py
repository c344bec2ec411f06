"""Guess which coefficients are free, solve for them, and exchange all the wrong guesses at once.

This is the primal-dual active-set method. From a fair guess it ends in a few linear solves. But it
leaves the box on the way, and where K is nearly singular it runs wild, so it is only tried.
"""

import math

import numpy as np

from kmref.methods.svm_solver.dual import Dual
from kmref.methods.svm_solver.factor import Factor
from kmref.runtime.arrays import UNIT_ROUNDOFF
from kmref.runtime.threads import blas_for

_FEWEST = 50  # free rows; with fewer, Newton steps cost no more
_SETBACKS = 2  # turns that may fail to lower the number of wrong guesses
_MOST_LEAVING, _MOST_WRONG = 0.6, 1.5  # for each free row; past either, it has run wild


def exchange(dual: Dual) -> bool:
    """Whether it found the free coefficients. If not, `dual` is left as it was."""
    if len(dual.free()) < _FEWEST:
        return False
    before = dual.a.copy(), dual.residual.copy(), dual.fresh
    with blas_for(len(dual.a)):
        settled = _settle(dual)
    # Only a solve that lost its digits leaves more in Σa than rounding would.
    if settled and abs(math.fsum(dual.a.tolist())) <= UNIT_ROUNDOFF * np.abs(dual.a).sum():
        return True
    (dual.a, dual.residual, dual.fresh), dual.factor = before, None
    return False


def _settle(dual: Dual) -> bool:
    free = (dual.a > dual.low) & (dual.a < dual.high)
    fewest, setbacks = len(free), 0
    while setbacks <= _SETBACKS:
        if not (dual.factor and dual.factor.serves(free)):
            dual.factor = Factor(dual.rows.block, free)
        if not dual.factor.definite:
            break
        step, bias = dual.factor.solve(free, dual.residual, dual.a.sum())
        rows = free.nonzero()[0]
        values = dual.a[rows] + step[rows]
        inside = np.minimum(np.maximum(values, dual.low[rows]), dual.high[rows])
        if len(leaving := (inside != values).nonzero()[0]) > _MOST_LEAVING * len(rows):
            break
        dual.move(rows, values)
        entering = ~free & (dual.violation(bias) > 0)
        if not (wrong := len(leaving) + int(np.count_nonzero(entering))):
            dual.a[rows] = dual.balanced(rows, values)
            dual.refresh()
            return True
        if wrong > _MOST_WRONG * len(rows):
            break
        fewest, setbacks = min(fewest, wrong), setbacks + (wrong >= fewest)
        dual.move(rows[leaving], inside[leaving])
        free = free | entering
        free[rows[leaving]] = False
    return False

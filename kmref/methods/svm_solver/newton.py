"""Maximise the dual over many coefficients at once, pinning those that reach a bound.

Unlike an exchange, each step stays in the box and goes uphill, however singular K is.
"""

import math

import numpy as np
from scipy.linalg.blas import dsymv, dtrsv

from kmref.methods.svm_solver.dual import Dual
from kmref.methods.svm_solver.factor import Factor, require_room
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Index
from kmref.runtime.errors import ConvergenceError
from kmref.runtime.threads import blas_for

_LONG_WALK = 60  # rows; with more, a shorter leap is worth a try first


def newton_step(dual: Dual, rows: Index, bias: float, caution: float) -> None:
    """Raise the objective by moving the coefficients of `rows`.

    Where K is flat a Newton step is far too long, and pins nearly every row. A `caution` of 1
    damps it to about the size of the box, and one of 0 leaves it exact.
    """
    a, residual = dual.a[rows], dual.residual[rows] - bias
    box = a, dual.low[rows], dual.high[rows]
    scale, dual.factor = np.abs(dual.a).max() or dual.C, None
    require_room(len(rows))
    M = dual.rows.block(rows, rows)
    with blas_for(len(rows)):
        full_damping = np.abs(residual).max() / scale
        factor = _make_definite(dual, M, 1 / scale, caution * full_damping)
        values = _leap(M, factor, residual, *box)
        if values is None and len(rows) > _LONG_WALK:
            factor = _make_definite(dual, M, 1 / scale, full_damping)
            values = _leap(M, factor, residual, *box)
        if values is None:
            values = _walk(factor.L, residual, *box)
    dual.move(rows, dual.balanced(rows, values))


def _make_definite(dual: Dual, M: F64, rho: float, damping: float) -> Factor:
    """Add ρ11ᵀ and a diagonal to M, and factor it.

    Neither term moves the optimum: one is constant along Σa = 0, and one only shortens a step.
    """
    M += rho + M.diagonal().min()
    size, diagonal = len(M), M.diagonal().copy()
    for rounding in (4 * (size + 4) * UNIT_ROUNDOFF, 1e-11, 1e-8):
        M.flat[:: size + 1] = diagonal * (1 + rounding) + damping
        factor = Factor(lambda i, j: M.take(i, 0).take(j, 1), np.ones(size, bool))
        if factor.definite:
            return factor
    raise ConvergenceError(
        f"{dual.rows.kernel} is not positive semidefinite on X, so the SVM's dual is not concave"
    )


def _leap(M: F64, factor: Factor, residual: F64, a: F64, low: F64, high: F64) -> F64 | None:
    """Pin all that overshoot at once, until none does. None if that is no clear gain."""
    free, pinned, ends, enough = factor.was_free, np.zeros(len(a)), a, None
    while factor.definite:
        step = pinned + factor.solve(free, residual - dsymv(1.0, M.T, pinned), pinned.sum())[0]
        if not (gain := step @ (residual - dsymv(0.5, M.T, step))) > (enough or 0):
            break
        values = np.where(free, a + step, ends)
        ends = np.minimum(np.maximum(values, low), high)
        if not (over := ends != values).any():
            return values
        if enough is None:  # the walk would gain at least this much
            enough = gain * ((ends - a)[over] / step[over]).min()
        if not (free := free & ~over).any():
            break
        pinned = np.where(free, 0, ends - a)
        if not factor.serves(free):
            factor = Factor(factor.block, free)
    return None


def _walk(L: F64, residual: F64, a: F64, low: F64, high: F64) -> F64:
    """Follow the step to the first bound, pin that one, and turn. It is uphill all the way.

    With M = LLᵀ, the Newton step in the coordinates z = Lᵀa is the gradient, less its part along
    the normals of the constraints. So one factor serves however many coefficients are pinned.
    """
    size, gradient = len(a), dtrsv(L, residual, lower=1)
    normals, normal, moving = np.empty((size, size)), np.ones(size), np.ones(size)
    for pinned in range(size - 1):
        normal, earlier = dtrsv(L, normal, lower=1), normals[:pinned]
        for _ in range(2):  # Gram-Schmidt needs a second pass
            normal -= (earlier @ normal) @ earlier
        normals[pinned] = normal = normal / math.sqrt(normal @ normal)
        gradient = gradient - (normal @ gradient) * normal
        step = dtrsv(L, gradient, lower=1, trans=1) * moving
        ends = np.where(step > 0, high, low)
        reach = np.fmin(np.abs((ends - a) / step), 1.0)
        t = reach.item(i := reach.argmin())
        a = a + t * step
        if t == 1:
            break
        gradient *= 1 - t
        a[i], moving[i] = ends[i], 0.0
        normal = np.zeros(size)
        normal[i] = 1.0
    return a

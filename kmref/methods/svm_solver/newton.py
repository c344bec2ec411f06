"""Maximise the dual over many coefficients at once, pinning those that reach a bound.

With K = LLᵀ, the Newton step in the coordinates z = Lᵀa is the gradient, less its part along the
normals of the constraints. So one factorisation serves however many coefficients are pinned.
"""

import math

import numpy as np
from scipy.linalg.blas import dtrsm, dtrsv
from scipy.linalg.lapack import dgeqrf, dorgqr, dpotrf

from kmref.methods.svm_solver.dual import Dual
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Index
from kmref.runtime.errors import ConvergenceError
from kmref.runtime.memory import require_memory


def newton_step(dual: Dual, rows: Index, bias: float, caution: float) -> None:
    """Raise the objective by moving the coefficients of `rows`.

    Where K is flat a Newton step is far too long, and pins nearly every row. A `caution` of 1
    damps it to about the size of the box, and one of 0 leaves it exact.
    """
    a, residual = dual.a[rows], dual.residual[rows] - bias
    box = a, dual.low[rows], dual.high[rows]
    scale = np.abs(dual.a).max() or dual.C
    L = _factor(dual, rows, 1 / scale, caution * np.abs(residual).max() / scale)
    gradient = dtrsv(L, residual, lower=1)
    values = _leap(L, gradient, *box)
    dual.move(rows, dual.balanced(rows, _walk(L, gradient, *box) if values is None else values))


def _factor(dual: Dual, rows: Index, rho: float, damping: float) -> F64:
    """The Cholesky factor of K + ρ11ᵀ + a diagonal.

    Neither term moves the optimum: one is constant along Σa = 0, and one only shortens a step.
    """
    size, diagonal = len(rows), dual.rows.diagonal[rows]
    remedy = "fit a sample of the rows, or widen the kernel"
    require_memory(16 * size**2, f"an SVM with {size:,} free support vectors", remedy)
    rho += diagonal.min()
    for rounding in (4 * (size + 4) * UNIT_ROUNDOFF, 1e-11, 1e-8):
        M = dual.rows.block(rows)
        M += rho
        M.flat[:: size + 1] = (diagonal + rho) * (1 + rounding) + damping
        L, failed = dpotrf(M.T, lower=1, clean=0, overwrite_a=1)
        if not failed:
            return np.asarray(L)
    raise ConvergenceError(
        f"{dual.rows.kernel} is not positive semidefinite on X, so the SVM's dual is not concave"
    )


def _leap(L: F64, gradient: F64, a: F64, low: F64, high: F64) -> F64 | None:
    """Pin all that overshoot at once, until none does. None if that is no clear gain."""
    size, pinned, ends = len(a), np.arange(0), np.zeros(0)
    normals, enough = dtrsv(L, np.ones(size), lower=1)[:, None], 0.0
    while normals.shape[1] <= size:
        R, reflectors = dgeqrf(normals, lwork=64 * size)[:2]
        Q = dorgqr(R, reflectors, lwork=64 * size)[0]
        forced = dtrsv(R[: len(reflectors)], np.append(0.0, ends - a[pinned]), trans=1)
        z = gradient + Q @ (forced - gradient @ Q)
        if not (gain := gradient @ z - z @ z / 2) > enough:
            break
        values = a + dtrsv(L, z, lower=1, trans=1)
        values[pinned] = ends
        inside = np.minimum(np.maximum(values, low), high)
        if not len(over := (inside != values).nonzero()[0]):
            return np.asarray(values)
        if not len(pinned):  # the walk would gain at least this much
            enough = gain * ((inside - a)[over] / (values - a)[over]).min()
        pinned, ends = np.append(pinned, over), np.append(ends, inside[over])
        units = np.zeros((size, len(over)), order="F")
        units[over, np.arange(len(over))] = 1.0
        normals = np.hstack([normals, dtrsm(1.0, L, units, lower=1, overwrite_b=1)])
    return None


def _walk(L: F64, gradient: F64, a: F64, low: F64, high: F64) -> F64:
    """Follow the step to the first bound, pin that one, and turn. It is uphill all the way."""
    size = len(a)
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

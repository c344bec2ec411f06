"""Minimise a convex quadratic over the variables inside a box, pinning those that reach a bound.

SMO crawls where Q is ill-conditioned. This costs one Cholesky factor, however singular Q is.
"""

import math

import numpy as np
from scipy.linalg.lapack import dpotrf

from kmref.linalg.rows import Rows
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Index
from kmref.runtime.compiled import Written, compiled, muladd
from kmref.runtime.errors import ConvergenceError
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import blas_for

_PINS = 32  # at a time, so that Ctrl-C is seen


def newton(
    K: Rows, rows: Index, g: F64, a: F64, low: F64, high: F64, groups: Index, curvature: float
) -> F64:
    """Follow the Newton step to the first bound, pin that variable, and turn: downhill all the way.

    With Q = LLᵀ, the Newton step in the coordinates z = Lᵀa is minus the gradient, less its part
    along the normals of the constraints. So one factor serves however many variables are pinned.
    `curvature` is a typical gradient over a typical a.
    """
    with blas_for(n := len(a)):
        U = definite_factor(K, rows, groups, curvature).T
    a, descent, moving, normals, count = a.copy(), -g, np.ones(n), np.empty((_PINS, n)), 0
    while count := _follow(U, low, high, groups, a, descent, moving, normals, count):
        require_memory(16 * normals.size, "the SVM's Newton step", "fit a sample of the rows")
        normals = np.vstack([normals, normals[:_PINS]])
    return a


def follow(
    U: F64,
    low: F64,
    high: F64,
    groups: Index,
    a: Written[F64],
    descent: Written[F64],
    moving: Written[F64],
    normals: Written[F64],
    count: int,
) -> int:
    """Go on from `count` constraints. Returns 0 at the end, or how many have filled `normals`."""
    n, sums = len(a), 1 + (groups.min() < groups.max())
    if count == 0:
        _solve_lower(U, descent)
    step = np.empty(n)
    while count < len(normals):
        normal = normals[count]
        for v in range(n):
            normal[v] = count < sums and (groups[v] == groups[0]) == (count == 0)
        if count >= sums:
            t, i = 1.0, -1
            for v in range(n - 1, -1, -1):
                step[v] = (descent[v] - np.dot(U[v, v + 1 :], step[v + 1 :])) / U[v, v]
                share = abs(((high[v] if step[v] > 0 else low[v]) - a[v]) / (step[v] * moving[v]))
                t, i = (share, v) if share < t else (t, i)
            for v in range(n):
                a[v] = min(max(a[v] + t * step[v] * moving[v], low[v]), high[v])
                descent[v] *= 1 - t
            if i < 0:
                return 0
            a[i], moving[i], normal[i] = high[i] if step[i] > 0 else low[i], 0.0, 1.0
        if count + 1 >= n:
            return 0
        _solve_lower(U, normal)
        for earlier in range(2 * count):  # Gram-Schmidt needs a second pass
            _reject(normal, normals[earlier % count])
        length = math.sqrt(np.dot(normal, normal))
        for v in range(n):
            normal[v] /= length
        _reject(descent, normal)
        count += 1
    return count


_follow = compiled(follow)


def _solve_lower(U: F64, x: F64) -> None:
    """x becomes L⁻¹x, where L = Uᵀ."""
    for v in range(len(x)):
        if x[v] != 0:
            x[v] /= U[v, v]
            subtract(x[v + 1 :], x[v], U[v, v + 1 :])


def _reject(x: F64, unit: F64) -> None:
    """x loses its part along a unit vector."""
    subtract(x, np.dot(x, unit), unit)


def subtract(x: F64, factor: float, z: F64) -> None:
    """x loses factor·z."""
    for k in range(len(x)):
        x[k] = muladd(-factor, z[k], x[k])


def damping_for(n: int) -> float:
    """The share of the diagonal that covers the rounding of a Cholesky factor."""
    return 4 * (n + 4) * UNIT_ROUNDOFF


def definite_factor(K: Rows, rows: Index, groups: Index, curvature: float) -> F64:
    """L, once Q is made definite: by ρ between the members of a group, and a few ulps of diagonal.

    Neither moves the minimum: one is constant while the sums are, and one only shortens a step.
    """
    for damping in (damping_for(len(rows)), 1e-11, 1e-8):
        M = K.block(rows)
        together = groups[:, None] == groups if groups.any() else True
        np.add(M, curvature + M.diagonal().min(), out=M, where=together)
        M.ravel()[:: len(M) + 1] *= 1 + damping
        L, failed = dpotrf(M.T, lower=1, clean=0, overwrite_a=1)
        if not failed:
            return np.asarray(L)
    raise ConvergenceError(
        f"{K.kernel} is not positive semidefinite on X, so the SVM's dual is not concave"
    )

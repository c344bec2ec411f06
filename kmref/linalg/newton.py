"""Minimise a convex quadratic over the variables inside a box, pinning those that reach a bound.

SMO crawls where Q is ill-conditioned. This costs one Cholesky factor, however singular Q is.
"""

import math

import numpy as np
from scipy.linalg.blas import dtrsv
from scipy.linalg.lapack import dpotrf

from kmref.linalg.rows import Rows
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Index
from kmref.runtime.errors import ConvergenceError
from kmref.runtime.threads import blas_for


def newton(
    K: Rows, rows: Index, g: F64, a: F64, low: F64, high: F64, groups: Index, curvature: float
) -> F64:
    """Follow the Newton step to the first bound, pin that variable, and turn: downhill all the way.

    With Q = LLᵀ, the Newton step in the coordinates z = Lᵀa is minus the gradient, less its part
    along the normals of the constraints. So one factor serves however many variables are pinned.
    `curvature` is a typical gradient over a typical a.
    """
    n = len(a)
    with blas_for(n):
        L = definite_factor(K, rows, groups, curvature)
        descent, normals, count, moving = dtrsv(L, -g, lower=1), np.empty((n, n)), 0, np.ones(n)
        constraints = [1.0 * (groups == group) for group in set(groups.tolist())]
        while count + len(constraints) < n:
            for constraint in constraints:
                normal, earlier = dtrsv(L, constraint, lower=1), normals[:count]
                for _ in range(2):  # Gram-Schmidt needs a second pass
                    normal -= (earlier @ normal) @ earlier
                normals[count] = normal = normal / math.sqrt(normal @ normal)
                descent, count = descent - (normal @ descent) * normal, count + 1
            step = dtrsv(L, descent, lower=1, trans=1) * moving
            ends = np.where(step > 0, high, low)
            shares = np.fmin(np.abs((ends - a) / step), 1.0)
            t = shares.item(i := shares.argmin())
            a = a + t * step
            if t == 1:
                break
            a[i], moving[i], descent = ends[i], 0.0, descent * (1 - t)
            constraints = [1.0 * (np.arange(n) == i)]
    return np.minimum(np.maximum(a, low), high)


def definite_factor(K: Rows, rows: Index, groups: Index, curvature: float) -> F64:
    """L, once Q is made definite: by ρ between the members of a group, and a few ulps of diagonal.

    Neither moves the minimum: one is constant while the sums are, and one only shortens a step.
    """
    for damping in (4 * (len(rows) + 4) * UNIT_ROUNDOFF, 1e-11, 1e-8):
        M = K.block(rows)
        together = groups[:, None] == groups if groups.any() else True
        np.add(M, curvature + M.diagonal().min(), out=M, where=together)
        M.flat[:: len(M) + 1] *= 1 + damping
        L, failed = dpotrf(M.T, lower=1, clean=0, overwrite_a=1)
        if not failed:
            return np.asarray(L)
    raise ConvergenceError(
        f"{K.kernel} is not positive semidefinite on X, so the SVM's dual is not concave"
    )

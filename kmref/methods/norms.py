"""The norm of a kernel expansion, also where its sum cancels.

With a small ridge, a is huge along the directions that K nearly ignores. The relative error of
aᵀKa in float64 then grows as the square of the condition number, and is total from about 1e8.
"""

from typing import Any

import numpy as np

from kmref.arithmetic import F64
from kmref.linalg import Gram, M, dot, sqrt, true_values
from kmref.linalg.float64 import Float64Gram
from kmref.methods.accuracy import TOLERANCE
from kmref.methods.expansion import Expansion
from kmref.methods.overflow import finite
from kmref.methods.solution import Solution
from kmref.runtime.arrays import UNIT_ROUNDOFF
from kmref.runtime.errors import PrecisionError

_CHEAP_IN_BALLS = 256  # points
_MOST_IN_BALLS = 10_000


def rkhs_norm(k: Gram[M], X: F64 | M, a: M) -> M:
    """‖f‖ = √(aᵀKa)"""
    return sqrt(dot(a, k(X) @ a))


def rkhs_norms(f: Expansion, solution: Solution[Any] | None = None) -> F64:
    """‖f‖ for each target. Where f's rounded coefficients lose it, the `solution` gives it."""
    if solution is None:
        return _of_coefficients(f)
    if (errors := solution.errors) and solution.h:
        # With a trend, k(x, x) may be 0 and bound nothing, so the error comes from the solver.
        with np.errstate(all="ignore"):
            norms = rkhs_norm(Float64Gram(f.kernel), solution.X, solution.coef)
            error = errors.of_norm() + errors.size_of_a * np.sqrt(errors.roundoff * TOLERANCE)
        if (error <= TOLERANCE * norms).all() and np.isfinite(norms).all():
            return norms
        if len(solution.X) > _CHEAP_IN_BALLS and not solution.is_quick():
            raise solution.refusal("the RKHS norm cancels in float64")
    elif errors:
        norms = _of_coefficients(f)
        if (errors.of_norm() <= TOLERANCE * norms).all() or not solution.is_quick():
            return norms
    return solution.in_balls("the RKHS norm", lambda fit: rkhs_norm(fit.k, fit.X, fit.a))


@np.errstate(all="ignore")
def _of_coefficients(f: Expansion) -> F64:
    """√(aᵀKa) for a as it is stored: in float64, or in balls where that sum cancels."""
    n, k = len(f.X), Float64Gram(f.kernel)
    coef, lengths = f.coef.reshape(n, -1), np.sqrt(np.abs(k.diag(f.X)))[:, None]
    exponent = np.frexp(np.abs(coef * lengths).max(axis=0))[1]
    a = np.ldexp(coef, -exponent)  # so that no term of the sum is above 1
    scaled = rkhs_norm(k, f.X, a)
    error = 4 * UNIT_ROUNDOFF * n**0.5 * np.square(a * lengths).sum(axis=0)
    accurate = error < (1e-10 if n <= _CHEAP_IN_BALLS else 1e-3) * scaled**2
    norms: F64 = np.ldexp(scaled, exponent)
    if (lost := coef.any(axis=0) & ~(accurate & (lengths.max() > 1e-145))).any():
        if n > _MOST_IN_BALLS:
            raise PrecisionError("the RKHS norm cancels in float64; use a larger ridge")
        norms[lost] = true_values(rkhs_norm, (f.kernel, f.X, coef[:, lost]))[""]
    return finite(norms, "the RKHS norm", "y").reshape(f.coef.shape[1:])

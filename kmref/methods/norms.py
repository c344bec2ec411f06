"""‖f‖ = √(aᵀKa) for a kernel expansion, also where the sum cancels.

With a small ridge, a is huge along the directions that K nearly ignores. The relative error of
aᵀKa in float64 then grows as the square of the condition number, and is total from about 1e8.
"""

import numpy as np

from kmref.arithmetic import F64, Ball, sqrt
from kmref.arithmetic.ball import working_precision
from kmref.kernels import Kernel, balls, tiles
from kmref.kernels.products import product
from kmref.methods.enclosures import upper_strips
from kmref.methods.expansion import Expansion
from kmref.runtime.arrays import UNIT_ROUNDOFF
from kmref.runtime.errors import PrecisionError

_CHEAP_IN_BALLS = 256  # points
_MOST_IN_BALLS = 10_000


@np.errstate(all="ignore")
def rkhs_norms(f: Expansion) -> F64:
    """The norm for each column of the coefficients."""
    n = len(f.X)
    coef = f.coef.reshape(n, -1)
    lengths = np.sqrt(np.abs(tiles.pairs(f.kernel, f.X, f.X)))[:, None]
    exponent = np.frexp(np.abs(coef * lengths).max(axis=0))[1]
    a = np.ldexp(coef, -exponent)  # so that no term of the sum is above 1
    squares = (a * product(f.kernel, f.X, f.X, a)).sum(axis=0)
    error = 4 * UNIT_ROUNDOFF * n**0.5 * np.square(a * lengths).sum(axis=0)
    norms: F64 = np.ldexp(np.sqrt(squares), exponent)
    accurate = error < (1e-10 if n <= _CHEAP_IN_BALLS else 1e-3) * squares
    lost = coef.any(axis=0) & ~(accurate & (lengths.max() > 1e-145))
    if lost.any():
        norms[lost] = _in_balls(f.kernel, f.X, coef[:, lost])
    if not np.isfinite(norms).all():
        raise PrecisionError("the RKHS norm overflows float64; rescale y")
    return norms


def _in_balls(kernel: Kernel, X: F64, coef: F64) -> F64:
    if len(X) > _MOST_IN_BALLS:
        raise PrecisionError("the RKHS norm cancels in float64; use a larger ridge")
    for bits in balls.PRECISIONS:
        with working_precision(bits):
            a, squares = Ball.exact(coef), Ball.exact(0)
            for rows, K in upper_strips(kernel, X):
                twice = np.where(np.arange(rows.start, len(X)) < rows.stop, 1, 2)[:, None]
                weighted = K @ (Ball.exact(twice) * a[rows.start :])
                squares += (a[rows] * weighted).transpose().total()
            if (squares.entries < 0).any():
                raise ValueError(f"{kernel} is not positive semidefinite: aᵀKa is negative")
            norms = sqrt(squares)
            if not np.isnan(found := norms.rounded()).any():
                return found
            if all(norm.rel_accuracy_bits() > 53 for norm in norms.entries):
                return norms.midpoint()
    raise PrecisionError(f"the RKHS norm cancels even with {bits} bits")

"""A floor under the allowance that costs about one evaluation of the kernel, not twenty.

An entry within its floor is within its allowance, so it needs no more work. Each line keeps some
terms of the analysis in `kmref.arithmetic.spread` and drops the rest, which are not negative.
With g the relative error of a sum:

    exp(−c·s)           s moves by g·s, so k by g·k·|ln k|, and the exponential rounds by 4u·k
    Matérn, ν ≥ 1/2     r moves by g·r/2, and ln k is concave in r, so k moves by g·k·|ln k|/2
    (1 + t)^−α          the power rounds by (4 + 2|ln k|)·u·k
    x·z                 it moves by g·Σ|xₖzₖ|, and a convex function of it by that times its slope
"""

import numpy as np

from kmref import kernels
from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding
from kmref.kernels import Kernel

# The allowance is itself computed in float64, where a step of a few units is partly rounded away.
_SHARE = 0.5
_MOST_RATE = 2.0**-5


def _decaying(size: F64, base: float, rate: float) -> F64:
    """size·(base + rate·|ln size|), in place for speed."""
    floor: F64 = np.log(np.maximum(size, 1e-300))
    floor *= -rate
    floor += base
    floor *= size
    return floor


def _own(kernel: Kernel, X: F64, Z: F64, size: F64, rounding: Rounding) -> F64:
    """The floor before the result is rounded. `size` is |k(X, Z)|."""
    u, g = rounding.u, rounding.summing(X.shape[1])

    def part(inner: Kernel) -> tuple[F64, F64]:
        values = np.abs(np.broadcast_to(inner.in_float64(X[:, None], Z[None]), size.shape))
        values[np.isinf(values)] = np.nan  # a floor of NaN passes nothing
        return values, _own(inner, X, Z, values, rounding)

    def slack(rate: float = 1.0) -> F64:  # of the dot product
        return (np.abs(X) * min(rate * g, _MOST_RATE)) @ np.abs(Z).T

    # A user's subclass may have another formula.
    match kernel if type(kernel).__module__.startswith(kernels.__name__) else None:
        case kernels.RBF() | kernels.Laplacian() | kernels.Periodic():
            return _decaying(size, 4 * u, g)
        case kernels.Matern(nu=nu) if nu >= 0.5:
            return _decaying(size, 4 * u, g / 2)
        case kernels.RationalQuadratic():
            return _decaying(size, 4 * u, 2 * u)
        case kernels.Linear():
            return slack()
        case kernels.CosineSimilarity():
            return 2 * g * size + 2 * u
        case kernels.ExpDot(gamma=gamma):
            return size * np.minimum(4 * u + gamma * slack(), _MOST_RATE)
        case kernels.Polynomial(degree=q, gamma=gamma) if q > 0:
            return gamma * slack(q) * size ** (1 - 1 / q)
        case kernels.Scaled(scale=scale, kernel=inner) if 1e-100 < scale < 1e100:
            return scale * _own(inner, X, Z, size / scale, rounding)
        case kernels.Sum(left=left, right=right):
            return part(left)[1] + part(right)[1]
        case kernels.Product(left=left, right=right):
            (a, a_floor), (b, b_floor) = part(left), part(right)
            return a * b_floor + b * a_floor
        case kernels.Power(kernel=inner, exponent=q) if 0 < q * u < _MOST_RATE / 8:
            return q * size ** (1 - 1 / q) * part(inner)[1]
        case kernels.Normalized(kernel=inner):
            values, inner_floor = part(inner)
            return size * (3 * u + np.where(values > 1e-290, inner_floor / values, 0))
    return np.zeros_like(size)


def floor(kernel: Kernel, X: F64, Z: F64, size: F64, rounding: Rounding) -> F64:
    """At most `matrix_bound(kernel, X, Z, rounding)`, given `size` = |k(X, Z)|."""
    with np.errstate(all="ignore"):
        result = _own(kernel, X, Z, size, rounding)
        result *= _SHARE
        result += rounding.u * size
        result += rounding.tiny
    return result

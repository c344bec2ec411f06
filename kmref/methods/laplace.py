"""GP classification: f ~ GP(0, k), and the label y = ±1 has the probability σ(y f(x)).

Laplace's approximation is the normal distribution at the mode f = Ka of the posterior, with its
curvature there. The mode is kernel logistic regression: it minimises ½‖f‖² − Σ log σ(yᵢfᵢ).
"""

import math
from collections.abc import Callable
from typing import Generic

import numpy as np
from flint import arb, ctx

from kmref.arithmetic import F64, Ball
from kmref.linalg import Factor, Gram, I, M, cholesky, diagonal, dot, sqrt, total
from kmref.linalg.logistic import mean_logistic
from kmref.linalg.matrices import N
from kmref.linalg.vocabulary import log_logistic, logistic
from kmref.runtime.arrays import Mask
from kmref.runtime.errors import ConvergenceError
from kmref.runtime.progress import progress


class Laplace(Generic[M]):
    """Algorithm 3.2 of Rasmussen and Williams, given K = k(X) and the mode f = Ka."""

    def __init__(self, k: Gram[M], X: F64, y: M, K: M, a: M, f: M) -> None:
        self.k: Gram[M] = k
        self.X = X
        self.y: M = y
        self.a: M = a
        self.f: M = f
        self.root: M = root_curvature(self.f)
        self.B: Factor[M] = factor(K, self.root)

    def mean(self, Z: F64) -> M:
        return self.k(Z, self.X) @ self.a

    def variance(self, Z: F64) -> M:
        """k(z, z) − k*ᵀ(K + W⁻¹)⁻¹k*"""
        return self.k.diag(Z) - self.B.quadratic_diagonal((self.k(Z, self.X) * self.root).T)

    def probability(self, Z: F64) -> M:
        """The mean of σ(f(z))."""
        return mean_logistic(self.mean(Z), self.variance(Z))

    def log_marginal_likelihood(self) -> M:
        return log_posterior(self.y, self.a, self.f) - self.B.log_determinant() / 2


def log_posterior(y: M, a: M, f: M) -> M:
    """Σ log σ(yᵢfᵢ) − ½ fᵀK⁻¹f"""
    return total(log_logistic(y * f)) - dot(a, f) / 2


def slope(y: M, f: M) -> M:
    """The derivative of log σ(yf). At the mode it equals a."""
    return y * logistic(-y * f)


def root_curvature(f: M) -> M:
    """W^½, where −W is the second derivative."""
    return sqrt(logistic(f) * logistic(-f))


def factor(K: M, root: M) -> Factor[M]:
    """B = I + W^½ K W^½"""
    one = root[0] ** 0  # in the arithmetic of `root`
    return cholesky(root[:, None] * K * root + one * I)


def newton(K: N, y: N, a: N, solve: Callable[[N, N], N]) -> N:
    """Algorithm 3.1 from `a`, with a line search. `solve(root, b)` is B⁻¹b.

    It stops when rounding does. The caller judges how near the mode that is.
    """
    u = 2.0 ** -min(ctx.prec if isinstance(K, Ball) else 53, 1070)  # the unit roundoff
    norms = np.sqrt(np.abs(_doubles(diagonal(K))))
    # Where the classes are apart, f gains about 1 in each step until it reaches log K.
    steps = 100 + 8 * int(np.fmin(np.log1p(norms.max()), 500))
    f, least, stalls = _settled(K @ a), math.inf, 0
    with progress("finding the mode", 10) as done:
        for count in range(steps):
            step = newton_step(K, y, a, f, solve)
            move = K @ step
            size, parts = float(np.abs(_doubles(move)).max()), 1
            # A step that moves no f by more than 1 is sure to go uphill.
            while parts < size < math.inf and not _rises(y, a, f, step / parts, move / parts):
                parts *= 2
            a = _settled(a + step / parts)
            # Near the mode each step is under half of the last, unless rounding stalls it.
            stalls, least = stalls + (least / 2 < size < 1 / 4), min(least, size)
            rounding = u * norms.max() * (norms @ np.abs(_doubles(a)))  # of f
            if not (size > u**0.5 and stalls < 4 and rounding < 1):
                return a
            f = _settled(K @ a)
            done(min(count, 9))
    raise ConvergenceError(f"Newton's method found no mode in {steps} steps")


def newton_step(K: N, y: N, a: N, f: N, solve: Callable[[N, N], N]) -> N:
    """(I + WK)⁻¹(slope − a)

    The book's form, r − W^½B⁻¹W^½Kr, cancels where WK is large. There r is divided by W^½ instead.
    """
    r, root = slope(y, f) - a, root_curvature(f)
    stiff = _like(a, _doubles(root * root * diagonal(K)) > 1)
    soft = r * (1 - stiff)
    right = r * stiff / (root + (1 - stiff)) - root * (K @ soft)
    return soft + root * solve(root, right)


def enclosed(K: Ball, y: Ball, start: Ball) -> Ball:
    """Balls that hold the true coefficients of the mode, if K is positive semidefinite.

    The objective is strongly convex in the RKHS, so the mode is no farther from any Ka than the
    norm of the gradient there, √(rᵀKr) for r = slope − a.
    """
    try:
        a = newton(K, y, start, lambda root, b: factor(K, root).solve(b))
    except ConvergenceError:  # the precision is too low, and the balls will show that
        a = start
    r = slope(y, f := K @ a) - a
    radii = sqrt(abs(dot(r, K @ r)) * diagonal(K))
    return slope(y, f + radii.map(lambda radius: arb(0, radius.abs_upper())))


def _rises(y: N, a: N, f: N, step: N, move: N) -> bool:
    """Armijo's test: the step gains at least an eighth of what the slope promises."""
    gain = log_posterior(y, a + step, f + move) - log_posterior(y, a, f)
    return bool(_doubles(gain - dot(slope(y, f) - a, move) / 8) > 0)


def _doubles(values: N) -> F64:
    """NaN for a ball that is too wide to steer by."""
    if not isinstance(values, Ball):
        return values
    centres = values.midpoint()
    return np.where(values.map(arb.rad).midpoint() < np.abs(centres) / 8 + 2**-10, centres, np.nan)


def _settled(values: N) -> N:
    """An iterate needs no enclosure, so drop the radii before they compound."""
    return values.map(arb.mid) if isinstance(values, Ball) else values


def _like(example: N, values: Mask) -> N:
    return Ball.exact(values) if isinstance(example, Ball) else values.astype(np.float64)

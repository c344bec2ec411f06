"""Kernel values as balls, and correctly rounded."""

from collections.abc import Callable

import numpy as np
from flint import ctx

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import PRECISIONS, at_rising_precision
from kmref.kernels.formula import Formula
from kmref.runtime.errors import PrecisionError


def in_balls(kernel: Formula) -> Callable[[Ball, Ball], Ball]:
    return kernel.bind(lambda value, free: Ball.exact(value))


def _evaluate(kernel: Formula, x: F64, z: F64) -> Ball:
    with np.errstate(all="ignore"):  # Arb's own use of doubles sets the processor's flags
        value = in_balls(kernel)(Ball.exact(x), Ball.exact(z))
    return Ball(np.broadcast_to(value.entries, np.broadcast_shapes(x.shape[:2], z.shape[:2])))


def block(kernel: Formula, X: F64, Z: F64) -> Ball:
    """Enclosures of k(X[i], Z[j]) at the working precision. A ball may be wide, or NaN."""
    return _evaluate(kernel, X[:, None], Z[None])


def pairs(kernel: Formula, X: F64, Z: F64) -> Ball:
    """Enclosures of k(X[i], Z[i]) at the working precision."""
    return _evaluate(kernel, X[:, None], Z[:, None])[:, 0]


def symmetric(kernel: Formula, X: F64) -> Ball:
    """k(X, X), pair by pair. For a few points that beats the matrix product of `block`."""
    i, j = np.tri(len(X), dtype=bool).nonzero()
    points, K = Ball.exact(X[:, None]), np.empty((len(X), len(X)), dtype=object)
    with np.errstate(all="ignore"):
        K[i, j] = K[j, i] = in_balls(kernel)(points[i], points[j]).entries.ravel()
    return Ball(K)


def rounded_pairs(kernel: Formula, X: F64, Z: F64, tie: Callable[[F64, F64], float]) -> F64:
    """k(X[i], Z[i]) correctly rounded. `tie(x, z)` gives an entry that no precision decides."""
    result = np.full(len(X), np.nan)

    def attempt() -> F64 | None:
        todo = np.flatnonzero(np.isnan(result))
        result[todo] = pairs(kernel, X[todo], Z[todo]).rounded()
        require_in_range(kernel, result)
        if ctx.prec == PRECISIONS[-1]:
            for i in np.flatnonzero(np.isnan(result)):
                result[i] = tie(X[i : i + 1], Z[i : i + 1])
        return None if np.isnan(result).any() else result

    return at_rising_precision(attempt, "no precision gives a value") if len(X) else result


def nearest_pairs(kernel: Formula, X: F64, Z: F64) -> F64:
    """k(X[i], Z[i]) correctly rounded, except that a tie between two doubles may go either way."""

    def either(x: F64, z: F64) -> float:
        ball = pairs(kernel, x, z).entries[0]
        if not ball.is_finite() or ball.rel_accuracy_bits() < 64:
            raise PrecisionError(f"{kernel} has no finite value at x = {x[0]}, z = {z[0]}")
        return float(ball)

    return rounded_pairs(kernel, X, Z, either)


def require_in_range(kernel: Formula, values: F64) -> None:
    if np.isinf(values).any():
        raise PrecisionError(f"{kernel} overflows float64 on these points; rescale them")


def require_defined_at(kernel: Formula, points: F64, name: str) -> None:
    """Raise if the kernel has no value at one of the points. Inner formulas are asked first."""
    for _, part, read in reversed(list(kernel.walk(points))):
        if reason := part.undefined_at(read):
            raise ValueError(f"{name}: {reason}")


def require_defined(kernel: Formula, X: F64, Z: F64) -> None:
    require_defined_at(kernel, X, "X")
    if Z is not X:
        require_defined_at(kernel, Z, "Z")

"""Derivatives of a kernel by the logarithm of each parameter, from the kernel's own formula.

These functions take validated points. Parameters are numbered as in `kernel.parameters`.
"""

from collections.abc import Callable, Iterator

import numpy as np
from flint import arb, ctx

from kmref.arithmetic import F64, Ball, Dual
from kmref.arithmetic.ball import at_rising_precision, working_precision
from kmref.kernels import balls, tiles
from kmref.kernels.formula import Formula
from kmref.runtime.validation import all_finite

_REPAIR_BATCH = 256
_NEGLIGIBLE = 2.0**-40  # of the kernel's value: a smaller derivative may be 0, and has no digits


def dual_block(kernel: Formula, X: F64, Z: F64) -> Dual:
    """k(X, Z) for one tile. Call it, and read it, with NumPy's floating-point warnings off."""
    count = 0

    def lift(value: F64, free: bool) -> Dual:
        nonlocal count
        if not free:
            return Dual(value)
        count += value.size
        return Dual.parameter(np.asarray(value), count - value.size)

    return kernel.bind(lift)(Dual(X[:, None]), Dual(Z[None]))


@np.errstate(all="ignore")
def gradient_block(kernel: Formula, X: F64, Z: F64) -> F64:
    """∂k(X, Z)/∂log θ for one tile, with the parameters on the first axis."""
    result = np.zeros((len(kernel.parameters), len(X), len(Z)))
    dual = dual_block(kernel, X, Z)
    for index, derivative in dual.derivatives():
        result[index] += derivative
    if kernel.is_watched:  # a derivative has the terms of the value, and cancels with them
        result += 0 * kernel.in_float64(X[:, None], Z[None])
    if not all_finite(result):
        balls.require_defined(kernel, X, Z)
        rows, columns = np.nonzero(~np.isfinite(result).all(axis=0))
        for batch in tiles.spans(len(rows), _REPAIR_BATCH):
            i, j = rows[batch], columns[batch]
            result[:, i, j] = _in_balls(kernel, X[i], Z[j], tiles.pairs(kernel, X[i], Z[j]))
    return result


@np.errstate(all="ignore")
def weighted_gradient(kernel: Formula, X: F64, Z: F64, W: F64) -> F64:
    """Σᵢⱼ W[i, j] ∂k(xᵢ, zⱼ)/∂log θ for one tile, without an array for each parameter."""
    if not kernel.is_watched:
        result = np.zeros(len(kernel.parameters))
        for source, slope in dual_block(kernel, X, Z).slopes.items():
            weighted = W * slope
            for index, derivative in source():
                result[index] += _sum(weighted, derivative)
        if all_finite(result):
            return result
    return np.tensordot(gradient_block(kernel, X, Z), W)


def gradient_product(kernel: Formula, X: F64, v: F64) -> F64:
    """∂k(X, X)/∂log θ @ v, with one row for each parameter."""
    result = np.zeros((len(kernel.parameters), *v.shape))
    for rows, columns in tiles.layout(len(X), len(X), 1, symmetric=True):
        G = gradient_block(kernel, X[rows], X[columns])
        result[:, rows] += G @ v[columns]
        if rows != columns:
            result[:, columns] += G.mT @ v[rows]
    return result


def _sum(weighted: F64, derivative: F64) -> F64:
    if np.shape(derivative) == weighted.shape:
        return np.asarray(np.vdot(weighted, derivative))
    total: F64 = (weighted * derivative).sum() if derivative.ndim else weighted.sum() * derivative
    return total


def ball_gradient(kernel: Formula, x: Ball, z: Ball) -> Iterator[Ball]:
    """∂k(x, z)/∂log θ for each parameter in turn, to the working precision.

    It knows no rule of differentiation. Each ball holds the difference quotients on both sides
    of θ, and so holds the derivative unless that turns in between.
    """
    # The quotient loses the bits of the step, and K_ν loses them again a step from a whole order.
    bits, finer = ctx.prec, 3 * ctx.prec
    step, shape = Ball(arb(2) ** -bits), np.broadcast_shapes(x.entries.shape, z.entries.shape)[:2]
    with working_precision(finer):
        middle = balls.in_balls(kernel)(x, z)
    for index in range(len(kernel.parameters)):
        with working_precision(finer):
            up, down = ((_moved(kernel, index, h)(x, z) - middle) / h for h in (step, -step))
            slope = up.map(arb.union, down)
        yield Ball(np.broadcast_to(slope.entries, shape))


def _moved(kernel: Formula, index: int, step: Ball) -> Callable[[Ball, Ball], Ball]:
    """The kernel with one of its parameters multiplied by 1 + step."""
    count = 0

    def lift(value: F64, free: bool) -> Ball:
        nonlocal count
        count += value.size * free
        if not (free and count - value.size <= index < count):
            return Ball.exact(value)
        chosen = np.arange(count - value.size, count).reshape(value.shape) == index
        return Ball.exact(value) * (1 + step * Ball.exact(chosen))

    return kernel.bind(lift)


def _in_balls(kernel: Formula, X: F64, Z: F64, values: F64) -> F64:
    """The derivatives at the pairs (X[i], Z[i]), where float64 ran out of digits or of range."""
    result = np.full((len(kernel.parameters), len(X)), np.nan)

    def attempt() -> F64 | None:
        todo = np.flatnonzero(np.isnan(result).any(axis=0))
        slopes = ball_gradient(kernel, Ball.exact(X[todo, None]), Ball.exact(Z[todo, None]))
        result[:, todo] = [D[:, 0].nearest(_NEGLIGIBLE * np.abs(values[todo])) for D in slopes]
        balls.require_in_range(kernel, result)
        return result if all_finite(result) else None

    return at_rising_precision(
        attempt, f"{kernel} has no finite derivative at some of these points"
    )

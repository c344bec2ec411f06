"""Derivatives of a kernel by the logarithm of each parameter, from the kernel's own formula.

These functions take validated points. Parameters are numbered as in `kernel.parameters`.
"""

import functools

import numpy as np

from kmref.arithmetic import F64, Ball, Dual, exp
from kmref.arithmetic.ball import working_precision
from kmref.kernels import balls, tiles
from kmref.kernels.formula import Formula
from kmref.kernels.kernel import Normalized
from kmref.runtime.errors import PrecisionError
from kmref.runtime.validation import all_finite

_BITS = 2560
_STEP = 2.0**-1000
_REPAIR_BATCH = 256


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
    result = np.zeros((_count(kernel), len(X), len(Z)))
    dual = dual_block(kernel, X, Z)
    for index, derivative in dual.derivatives():
        result[index] += derivative
    if _can_fail_unseen(kernel):
        careful = kernel.in_float64(X[:, None], Z[None])
        agree = np.abs(dual.value - careful) <= 1e-12 * np.abs(careful) + 1e-290
        result += np.where(agree, 0.0, np.nan)
    if not all_finite(result):
        tiles.block(kernel, X, Z)  # raises if the kernel itself has no value
        rows, columns = np.nonzero(~np.isfinite(result).all(axis=0))
        for batch in tiles.spans(len(rows), _REPAIR_BATCH):
            i, j = rows[batch], columns[batch]
            result[:, i, j] = _by_differences(kernel, X[i], Z[j])
    return result


@np.errstate(all="ignore")
def weighted_gradient(kernel: Formula, X: F64, Z: F64, W: F64) -> F64:
    """Σᵢⱼ W[i, j] ∂k(xᵢ, zⱼ)/∂log θ for one tile, without an array for each parameter."""
    result = np.zeros(_count(kernel))
    for source, slope in dual_block(kernel, X, Z).slopes.items():
        weighted = W * slope
        for index, derivative in source():
            whole = np.shape(derivative) == W.shape
            result[index] += np.vdot(weighted, derivative) if whole else _sum(weighted, derivative)
    if all_finite(result) and not _can_fail_unseen(kernel):
        return result
    return np.tensordot(gradient_block(kernel, X, Z), W)


def gradient_product(kernel: Formula, X: F64, v: F64) -> F64:
    """∂k(X, X)/∂log θ @ v, with one row for each parameter."""
    result = np.zeros((_count(kernel), *v.shape))
    for rows, columns in tiles.layout(len(X), len(X), 1, symmetric=True):
        G = gradient_block(kernel, X[rows], X[columns])
        result[:, rows] += G @ v[columns]
        if rows != columns:
            result[:, columns] += G.mT @ v[rows]
    return result


def _sum(weighted: F64, derivative: F64) -> F64:
    total: F64 = (weighted * derivative).sum() if derivative.ndim else weighted.sum() * derivative
    return total


@functools.lru_cache(maxsize=8)
def _count(kernel: Formula) -> int:
    return len(kernel.parameters)


@functools.lru_cache(maxsize=8)
def _can_fail_unseen(kernel: Formula) -> bool:
    """Whether a norm or a distance can leave the range, which only the float64 formula notices."""
    return any(
        isinstance(part, Normalized) or part.arguments.get("nu", 1) < 0.5 for part in kernel.parts()
    )


def _by_differences(kernel: Formula, X: F64, Z: F64) -> F64:
    """Central differences in balls, for the pairs of rows at which float64 ran out of range."""

    def moved(index: int, step: float) -> Ball:
        count = 0

        def lift(value: F64, free: bool) -> Ball:
            nonlocal count
            if not free:
                return Ball.exact(value)
            count += value.size
            chosen = np.arange(count - value.size, count).reshape(value.shape) == index
            return Ball.exact(value) * exp(Ball.exact(step * chosen))

        values = kernel.bind(lift)(Ball.exact(X[:, None]), Ball.exact(Z[:, None]))
        return Ball(np.broadcast_to(values.entries, (len(X), 1))[:, 0])

    with working_precision(_BITS):
        slopes = [
            ((moved(index, _STEP) - moved(index, -_STEP)) / Ball.exact(2 * _STEP)).midpoint()
            for index in range(len(kernel.parameters))
        ]
    result = np.array(slopes)
    balls.require_in_range(kernel, result)
    if not all_finite(result):
        raise PrecisionError(f"{kernel} has no finite derivative at some of these points")
    return result

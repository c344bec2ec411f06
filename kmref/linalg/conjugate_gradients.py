"""Preconditioned conjugate gradients on each column of Aa = y, for a positive definite A."""

import math
from collections.abc import Callable, Iterator
from typing import TypeAlias

import numpy as np

from kmref.linalg.float64 import require_representable
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF
from kmref.runtime.errors import ConvergenceError, PrecisionError
from kmref.runtime.progress import progress

Operator: TypeAlias = Callable[[F64], F64]


def steps(A: Operator, precondition: Operator, r: F64) -> Iterator[tuple[F64, F64]]:
    """Conjugate gradients on each column of Aa = r. Yields a and the residual after each step."""
    a, p = np.zeros_like(r), precondition(r)
    rz = (r * p).sum(axis=0)
    while True:
        Ap = A(p)
        step = _ratio(rz, (p * Ap).sum(axis=0))
        a, r = a + step * p, r - step * Ap
        yield a, r
        z = precondition(r)
        previous, rz = rz, (r * z).sum(axis=0)
        p = z + _ratio(rz, previous) * p


@np.errstate(all="ignore")
def conjugate_gradients(
    A: Operator, diagonal: F64, precondition: Operator, y: F64, tol: float, limit: int
) -> tuple[F64, float, int]:
    """a, the largest ‖y − Aa‖/‖y‖ of any column, and the number of steps.

    `diagonal` is that of the part of A whose entries were rounded.
    """
    # Each column is scaled by a power of two, which is exact, so that its squares stay in range.
    exponents = np.frexp(np.abs(y).max(axis=0))[1]
    scaled = np.ldexp(y, -exponents)
    a, residual, iterations = _restarted(A, precondition, scaled, tol, limit)
    # The residual is that of the rounded A. An entry is off by about u√(AᵢᵢAⱼⱼ), of either sign.
    lengths = np.sqrt(np.abs(diagonal))
    hidden = np.hypot.reduce(lengths) * np.hypot.reduce(np.abs(a.T * lengths), axis=1)
    if (floor := UNIT_ROUNDOFF * _ratio(hidden, np.linalg.norm(scaled, axis=0)).max()) > tol:
        raise PrecisionError(
            f"rounding in the kernel's values could hide a relative residual of {floor:.0e}, "
            f"and tol is {tol:.1e}; raise tol or ridge"
        )
    return require_representable(np.ldexp(a, exponents), y), residual, iterations


def _ratio(top: F64, bottom: F64) -> F64:
    """A column that is already solved has 0/0, and stays where it is."""
    return np.where(bottom > 0, top / bottom, 0.0)


def _restarted(
    A: Operator, precondition: Operator, y: F64, tol: float, limit: int
) -> tuple[F64, float, int]:
    """The recurrence's residual drifts from the true one, so compute that, and restart on it."""
    sizes = np.linalg.norm(y, axis=0)

    def relative(r: F64) -> float:
        return float(_ratio(np.linalg.norm(r, axis=0), sizes).max())

    a, r, iterations, before = np.zeros_like(y), y, 0, math.inf
    with progress("conjugate gradients", -math.log(tol)) as done:
        while not (residual := relative(r)) <= tol:
            if iterations == limit or not residual < before / 2:
                raise ConvergenceError(_shortfall(residual, tol, iterations, limit))
            for change, estimate in steps(A, precondition, r):  # noqa: B007 (the last is used)
                iterations += 1
                if iterations == limit or not relative(estimate) > max(tol, UNIT_ROUNDOFF):
                    break
                done(-math.log(min(relative(estimate), 1)))
            a, before = a + change, residual
            r = y - A(a)
    return a, residual, iterations


def _shortfall(residual: float, tol: float, iterations: int, limit: int) -> str:
    remedy = (
        "raise max_iterations, rank or ridge"
        if iterations == limit
        else "rounding allows no better, so raise tol or ridge"
    )
    return (
        f"the relative residual is {residual:.1e} after {iterations} iterations, "
        f"and tol is {tol:.1e}; {remedy}"
    )

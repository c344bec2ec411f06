"""Exact kernel ridge without the matrix: preconditioned conjugate gradients on (K + λI)a = y."""

import math
from collections.abc import Callable, Iterator
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.linalg.float64 import Cholesky, require_representable
from kmref.linalg.pivoting import PartialCholesky
from kmref.methods.expansion import expansion
from kmref.methods.matvec import multiplier
from kmref.methods.ridge import RidgeFit
from kmref.methods.training import Training, targets, training
from kmref.runtime import validation
from kmref.runtime.arrays import UNIT_ROUNDOFF
from kmref.runtime.errors import ConvergenceError
from kmref.runtime.progress import progress

Operator: TypeAlias = Callable[[F64], F64]

_PRECONDITIONER_BYTES = 1.5e9


def fit_ridge_cg(
    kernel: Kernel,
    X: ArrayLike,
    y: ArrayLike,
    *,
    ridge: float,
    rng: int | np.random.Generator,
    tol: float = 1e-6,
    rank: int | None = None,
    max_iterations: int = 1000,
    client: Any = None,
) -> RidgeFit:
    """Solve until ‖y − (K + λI)a‖ ≤ tol·‖y‖ in every column of y, or raise ConvergenceError.

    `rank` is that of the preconditioner, whose pivots come from `rng`. By default it grows until
    more would not pay, within 1.5 GB. With a `distributed.Client`, its workers multiply by K.
    """
    data = training(kernel, X)
    values = targets(y, len(data.X), many=True)
    ridge, tol = validation.number(ridge, "ridge"), validation.number(tol, "tol")
    limit = validation.whole_number(max_iterations, "max_iterations")
    times_K = multiplier(kernel, data.X, data.X, client)
    precondition = _preconditioner(data, ridge, rank, validation.generator(rng))

    # Each column is scaled by a power of two, which is exact, so that its squares stay in range.
    Y = values.reshape(len(values), -1)
    exponents = np.frexp(np.abs(Y).max(axis=0))[1]
    with np.errstate(all="ignore"):
        a, residual, iterations = _solve(
            lambda v: times_K(v) + ridge * v, precondition, np.ldexp(Y, -exponents), tol, limit
        )
        coef = require_representable(np.ldexp(a, exponents), Y)
    function = expansion(data, coef.reshape(values.shape))
    return RidgeFit(function, values, ridge, relative_residual=residual, iterations=iterations)


def _steps(A: Operator, precondition: Operator, r: F64) -> Iterator[tuple[F64, F64]]:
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


def _ratio(top: F64, bottom: F64) -> F64:
    """A column that is already solved has 0/0, and stays where it is."""
    return np.where(bottom > 0, top / bottom, 0.0)


def _solve(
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
            for change, estimate in _steps(A, precondition, r):  # noqa: B007 (the last is used)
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


def _preconditioner(
    data: Training, ridge: float, rank: int | None, rng: np.random.Generator
) -> Operator:
    """r ↦ λ(FFᵀ + λI)⁻¹r, where K ≈ FFᵀ by randomly pivoted Cholesky."""
    n = len(data.X)
    if rank is None:
        # Building it takes n·rank² steps, against n² kernel values for each iteration.
        most = min(int(12 * math.sqrt(n)), int(_PRECONDITIONER_BYTES / (8 * n)), n)
    else:
        most = min(validation.whole_number(rank, "rank", least=0), n)
    cholesky = PartialCholesky(data.kernel, data.X, most, keep=True)
    # ‖K − FFᵀ‖ is at most its trace, so from here the condition number is at most 1.1.
    cholesky.draw(rng, lambda residual: rank is None and residual.sum() <= ridge / 10)

    # Woodbury's identity cancels down to the size of λ, which must therefore stand above rounding.
    # This changes the speed of the iteration, and never the system that it solves.
    shift = max(ridge, float((64 * UNIT_ROUNDOFF * cholesky.diagonal).sum()))
    Gt = cholesky.Ft
    assert Gt is not None
    Gt /= math.sqrt(shift)
    inner = Cholesky.attempt(Gt @ Gt.T, 1.0) if len(Gt) else None
    if inner is None:
        return lambda r: r
    return lambda r: r - Gt.T @ inner.solve(Gt @ r)

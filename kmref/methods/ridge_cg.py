"""Exact kernel ridge without the matrix: preconditioned conjugate gradients on (K + λI)a = y.

The iteration, in `linalg.conjugate_gradients`, needs only two functions. One is v ↦ Kv + λv, which
computes K afresh by tiles. The other is a preconditioner: r ↦ λ(FFᵀ + λI)⁻¹r, for a Nyström
approximation K ≈ FFᵀ. With G = F/√λ, Woodbury's identity makes that r − G(GᵀG + I)⁻¹Gᵀr.
"""

from __future__ import annotations

import math
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from kmref.kernels import Kernel
from kmref.linalg.conjugate_gradients import Operator, conjugate_gradients
from kmref.linalg.float64 import Cholesky
from kmref.linalg.pivoting import PartialCholesky
from kmref.methods.expansion import expansion
from kmref.methods.matvec import multiplier
from kmref.methods.nystrom import choose_landmarks
from kmref.methods.ridge import RidgeFit
from kmref.methods.training import Training, targets, training
from kmref.runtime import validation
from kmref.runtime.arrays import UNIT_ROUNDOFF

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
    """Fit kernel ridge regression without storing K, by preconditioned conjugate gradients.

        iterate until ‖y − (K + λI)a‖ ≤ tol·‖y‖, in every column of y

    Each step computes n²/2 kernel values. The preconditioner is a Nyström approximation of K,
    which changes the number of steps and never the system that is solved.

    Args:
        kernel: A positive semidefinite kernel.
        X: The training points, of shape (n, d). A vector is n points on a line.
        y: The targets, of shape (n,), or (n, t) for t of them at once.
        ridge: λ, above 0.
        rng: A seed or a `numpy.random.Generator`, for the preconditioner's landmarks.
        tol: The relative residual to reach.
        rank: That of the preconditioner, or 0 for none. By default it grows until its trace error
            is λ/10, its rank is 12√n, or it fills 1.5 GB.
        max_iterations: The most steps.
        client: A `distributed.Client`, whose workers then multiply by K.

    Returns:
        A `RidgeFit`, with its `relative_residual` and `iterations`.

    Raises:
        ConvergenceError: The residual stops falling, or is over `tol` after the last step.
        PrecisionError: a is so large that rounding in K could hide a residual of `tol`.

    Example:
        >>> fit = kmref.fit_ridge_cg(kmref.Linear(), [1.0, 2.0], [1.0, 2.0], ridge=5.0, rng=0)
        >>> fit.predict([4.0]), fit.relative_residual <= 1e-6
        (array([2.]), True)
    """
    data = training(kernel, X)
    values = targets(y, len(data.X), many=True)
    ridge, tol = validation.number(ridge, "ridge"), validation.number(tol, "tol")
    limit = validation.whole_number(max_iterations, "max_iterations")
    times_K = multiplier(data.kernel, data.X, data.X, client)
    precondition = _preconditioner(data, ridge, rank, validation.generator(rng))
    Y, diagonal = values.reshape(len(values), -1), data.kernel.diag(data.X)
    coef, residual, iterations = conjugate_gradients(
        lambda v: times_K(v) + ridge * v, diagonal, precondition, Y, tol, limit
    )
    function = expansion(data, coef.reshape(values.shape))
    return RidgeFit(function, values, ridge, relative_residual=residual, iterations=iterations)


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
    choose_landmarks(cholesky, rng, enough=ridge / 10 if rank is None else 0)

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

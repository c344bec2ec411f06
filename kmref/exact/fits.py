"""Ridge regression and the GP posterior, with every output correctly rounded.

Each output comes from the true coefficients, not from the rounded ones in `coef`.
"""

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.exact.singularity import evident_singularity
from kmref.kernels import Kernel, balls
from kmref.linalg.polynomials import term_count
from kmref.methods.baseline import Trend, degree_of
from kmref.methods.gp import GPFit, condition_on
from kmref.methods.ridge import RidgeFit, checked_ridge, ridge_training, solve_ridge
from kmref.methods.solution import singular
from kmref.methods.training import Training, checked_noise, checked_weights, targets, training


def fit_ridge(
    kernel: Kernel,
    X: ArrayLike,
    y: ArrayLike,
    *,
    ridge: float,
    trend: Trend | None = None,
    weights: ArrayLike | None = None,
) -> RidgeFit:
    """`kmref.fit_ridge`, for any λ ≥ 0 at which the system is not singular."""
    data = ridge_training(kernel, X, trend)
    values, ridge = targets(y, len(data.X), many=True), checked_ridge(ridge)
    counts = None if weights is None else checked_weights(weights, len(data.X))
    noise = ridge if counts is None else np.where(counts > 0, ridge, np.inf)
    _require_solvable(data, noise, trend, "ridge")
    return solve_ridge(data, values, ridge, trend, counts, certified=True)


def fit_gp(
    kernel: Kernel,
    X: ArrayLike,
    y: ArrayLike,
    *,
    noise_variance: ArrayLike,
    mean: ArrayLike = 0.0,
    trend: Trend | None = None,
) -> GPFit:
    """`kmref.fit_gp`, for any noise variance from 0 up at which the system is not singular."""
    data = training(kernel, X, trend_degree=degree_of(trend))
    values, noise = targets(y, len(data.X), many=True), checked_noise(noise_variance, len(data.X))
    _require_solvable(data, noise, trend, "noise_variance")
    fit = condition_on(data, values, noise, mean, trend, certified=True)
    fit.solution.require_definite()
    return fit


def _require_solvable(data: Training, noise: F64 | float, trend: Trend | None, name: str) -> None:
    balls.require_defined(data.kernel, data.X, data.X)
    terms = 0 if trend is None else term_count(data.X.shape[1], degree_of(trend))
    if proof := evident_singularity(data.kernel, data.X, noise, terms):
        raise singular(name, proof)

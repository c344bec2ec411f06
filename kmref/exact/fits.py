"""Ridge regression and the GP posterior, with every output correctly rounded.

Each output comes from the true coefficients, not from the rounded ones in `coef`.
"""

from __future__ import annotations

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
    """Kernel ridge regression, with every output the double nearest to its true value.

        minimise Σ wᵢ(yᵢ − f(xᵢ))² + λ‖f‖²

    `kernel`, `X`, `y`, `ridge`, `trend` and `weights` are as for `kmref.fit_ridge`, but any
    condition number will do. It takes n² to n³ operations on long numbers, and about 200n² bytes.

    Returns:
        A `RidgeFit`. Each output is proved when it is asked for, except `condition`, an estimate.

    Raises:
        SingularError: The system is proved to be singular, as it is for equal points at λ = 0.
        PrecisionError: 16,384 bits cannot decide how an output rounds, or it overflows float64.

    Example:
        In float64 the first two rows of K are equal.

        >>> fit = kmref.exact.fit_ridge(kmref.RBF(), [0.0, 1e-9, 1.0], [1.0, 2.0, 3.0], ridge=0)
        >>> fit.predict([1e-9]).item()
        2.0
    """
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
    """The posterior of a Gaussian process, with every output the double nearest to its true value.

        f ~ GP(mean, k),  y = f(X) + noise

    `kernel`, `X`, `y`, `noise_variance`, `mean` and `trend` are as for `kmref.fit_gp`, but any
    condition number will do. It takes n² to n³ operations on long numbers, and about 200n² bytes.

    Returns:
        A `GPFit`. Each output is proved when it is asked for, except `condition` and `sample`.

    Raises:
        SingularError: The system is proved to be singular, as it is for equal points without noise.
        PrecisionError: 16,384 bits cannot decide how an output rounds, or it overflows float64.

    Example:
        The variance is 1 − exp(−z²), which is 0 in plain float64.

        >>> fit = kmref.exact.fit_gp(kmref.RBF(), [0.0], [1.0], noise_variance=0)
        >>> fit.variance([2.0**-50]).item() == 2.0**-100
        True
    """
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

"""Kernel ridge regression: the f that minimises Σ wᵢ(yᵢ − f(xᵢ))² + λ‖f‖²."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace
from typing import Any, Generic

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.kernels.definiteness import require_definite
from kmref.linalg import Factor, Gram, I, M, cholesky, dot, total
from kmref.linalg.polynomials import term_count
from kmref.methods.baseline import Baseline, Trend, degree_of
from kmref.methods.expansion import Regression, expansion
from kmref.methods.norms import rkhs_norms
from kmref.methods.record import record
from kmref.methods.solution import Solution, in_range, per_weight
from kmref.methods.training import Training, checked_weights, targets, training
from kmref.runtime import validation
from kmref.runtime.arrays import frozen
from kmref.runtime.caching import cached_property


@dataclass
class Ridge(Generic[M]):
    """f(z) = Σᵢ aᵢ k(xᵢ, z), where a = (K + λI)⁻¹y. With weights, row i has the ridge λ/wᵢ."""

    k: Gram[M]
    X: F64
    y: M
    ridge: M

    def __post_init__(self) -> None:
        self.A: Factor[M] = cholesky(self.k(self.X) + self.ridge * I)
        self.a: M = self.A.solve(self.y)

    def predict(self, Z: F64) -> M:
        return self.k(Z, self.X) @ self.a


def least_objective(y: M, a: M, ridge: M) -> M:
    """‖y − Ka‖² + λaᵀKa at the minimum, where y − Ka = λa. This form cancels far less."""
    return dot(ridge * a, y)


def fit_ridge(
    kernel: Kernel,
    X: ArrayLike,
    y: ArrayLike,
    *,
    ridge: float,
    trend: Trend | None = None,
    weights: ArrayLike | None = None,
) -> RidgeFit:
    """Fit kernel ridge regression.

        minimise Σ wᵢ(yᵢ − f(xᵢ))² + λ‖f‖²
        f(z) = Σ aᵢ k(xᵢ, z),  where  (K + λW⁻¹)a = y  and  W = diag(w)

    Nothing adds a jitter or an intercept. It takes n³/3 steps and 8n² bytes. An output that would
    keep under three digits in float64 is computed again with more bits.

    Args:
        kernel: A positive semidefinite kernel, or a conditionally definite one with its trend.
        X: The training points, of shape (n, d). A vector is n points on a line.
        y: The targets, of shape (n,), or (n, t) for t of them at once.
        ridge: λ, from 0 up. At 0, f interpolates y.
        trend: "constant", "linear" or "quadratic" adds a polynomial to f, with no penalty.
        weights: w, of shape (n,), from 0 up; by default all 1. A row of weight 0 is left out.

    Returns:
        A `RidgeFit`.

    Raises:
        ValueError: The kernel is indefinite, or lacks the trend that it needs.
        PrecisionError: The points cannot determine the trend. Or the condition number is over
            about 1e13, and more bits may be slow: at λ = 0, or past about 1,000 points.
            `kmref.exact.fit_ridge` takes the time.
        TooLargeError: The job would not fit in memory.

    Example:
        With the linear kernel f(z) = cz, and here c = x·y/(x·x + λ) = 1/2.

        >>> fit = kmref.fit_ridge(kmref.Linear(), [1.0, 2.0], [1.0, 2.0], ridge=5.0)
        >>> fit.predict([4.0])
        array([2.])
    """
    data = ridge_training(kernel, X, trend)
    n = len(data.X)
    counts = None if weights is None else checked_weights(weights, n)
    return solve_ridge(data, targets(y, n, many=True), checked_ridge(ridge), trend, counts)


def fit_ridge_mean_loss(kernel: Kernel, X: ArrayLike, y: ArrayLike, *, alpha: float) -> RidgeFit:
    """Fit kernel ridge regression, with the penalty weighed against the mean of the losses.

        minimise ‖y − f(X)‖²/n + α‖f‖²,  so  (K + nαI)a = y

    It is `fit_ridge` at λ = nα, and refuses what that does.

    Args:
        kernel: A positive semidefinite kernel.
        X: The training points, of shape (n, d). A vector is n points on a line.
        y: The targets, of shape (n,), or (n, t) for t of them at once.
        alpha: α, from 0 up. The `alpha` of scikit-learn's `KernelRidge` is λ, not this.

    Returns:
        A `RidgeFit`, whose `ridge` is nα and whose `mean_loss_objective` is the minimum.

    Example:
        >>> kmref.fit_ridge_mean_loss(kmref.Linear(), [1.0, 2.0], [1.0, 2.0], alpha=2.5).ridge
        5.0
    """
    data = training(kernel, X)
    ridge = len(data.X) * validation.number(alpha, "alpha", zero=True)
    return solve_ridge(data, targets(y, len(data.X), many=True), ridge)


def solve_ridge(
    data: Training,
    y: F64,
    ridge: float,
    trend: Trend | None = None,
    weights: F64 | None = None,
    *,
    certified: bool = False,
) -> RidgeFit:
    """`fit_ridge`, for arguments that have been checked."""
    used, values, counts = data, y, weights
    rows = slice(None) if weights is None else weights > 0
    if weights is not None:  # a row of weight 0 is left out, and keeps a coefficient of 0
        used, values, counts = replace(data, X=data.X[rows]), y[rows], weights[rows]
    baseline = Baseline.of(used, values, per_weight(ridge, counts), trend=trend, exact=certified)
    given = Ridge, used, values, ridge, "ridge", "fit_ridge", certified
    solution = Solution(*given, baseline=baseline, weights=counts)
    solution.forget_factor()
    coef = np.zeros(y.shape)
    coef[rows] = solution.coef
    return RidgeFit(
        expansion(data, coef), y, ridge, solution=solution, trend=trend, weights=weights
    )


def ridge_training(kernel: Kernel, X: ArrayLike, trend: Trend | None) -> Training:
    """With no more points than the trend has terms, f is the trend, and any kernel will do."""
    if (degree := degree_of(trend)) < 0:
        return training(kernel, X)
    data = training(kernel, X, trend_degree=math.inf)
    if len(data.X) > term_count(data.X.shape[1], degree):
        require_definite(data.kernel, trend_degree=degree)
    return data


def checked_ridge(ridge: float) -> float:
    return validation.number(ridge, "ridge", zero=True)


@record("kernel", "X", "ridge", "trend", "relative_residual", "iterations")
class RidgeFit(Regression):
    """A fitted ridge regression, from `fit_ridge`, `fit_ridge_cg` or `kmref.exact.fit_ridge`.

        f(z) = Σ coefᵢ k(xᵢ, z) + trend(z)

    Z is of shape (m, d). If y has t columns, each output but `condition` gains a last axis of t.

    Attributes:
        y: A read-only copy of the targets.
        ridge: λ.
        trend: The name of the trend, or None.
        weights: The weight of each row, or None.
        relative_residual: ‖y − (K + λI)a‖/‖y‖ for the worst column, from `fit_ridge_cg` only.
        iterations: The number of steps, from `fit_ridge_cg` only.
        function: f less its trend, in plain float64. Use `predict`, which guards its digits.
        solution: The solver's state. `fit_ridge_cg` has none: its outputs are those of `coef`.

    Example:
        >>> fit = kmref.fit_ridge(kmref.Linear(), [1.0, 2.0], [1.0, 2.0], ridge=5.0)
        >>> fit
        RidgeFit(kernel=Linear(), X=<2x1 array>, ridge=5)
        >>> fit.coef
        array([0.1, 0.2])
        >>> round(fit.rkhs_norm, 4), round(fit.objective, 4)
        (0.5, 2.5)
    """

    ridge: float
    relative_residual: float | None = None
    iterations: int | None = None
    solution: Solution[Ridge[Any]] | None = None
    trend: Trend | None = None
    weights: F64 | None = None

    def predict(self, Z: ArrayLike) -> F64:
        """f(z) = k(z, X)·a + trend(z) at each row of Z, of shape (m,) or (m, t)."""
        if self.solution is None:
            return self.function(Z)
        return self.solution.predictions(lambda f, at: f.predict(at), self.function.points(Z))

    def trend_at(self, Z: ArrayLike) -> F64:
        """The polynomial part of `predict`. Without a trend it is 0."""
        points = self.function.points(Z)
        if self.solution is None:
            return np.zeros((len(points), *self.y.shape[1:]))
        return self.solution.trend_at(points)

    @cached_property
    def rkhs_norm(self) -> float | F64:
        """‖f‖ = √(aᵀKa), to which the trend adds nothing."""
        return _per_target(rkhs_norms(self.function, self.solution))

    @cached_property
    def objective(self) -> float | F64:
        """The least Σ wᵢ(yᵢ − f(xᵢ))² + λ‖f‖²."""
        return self._objective_over(np.ones(1))

    @cached_property
    def mean_loss_objective(self) -> float | F64:
        """The least ‖y − f(X)‖²/n + α‖f‖², for α = λ/n. With weights, n is their sum."""
        return self._objective_over(np.ones(len(self.X)) if self.weights is None else self.weights)

    @cached_property
    def condition(self) -> float | None:
        """An estimate of the condition number of K + λI, scaled to a unit diagonal.

        The fit keeps no n × n matrix, so the first use costs as much as the fit did. It is None for
        a fit from `fit_ridge_cg`.
        """
        return self.solution.condition() if self.solution else None

    def _objective_over(self, counts: F64) -> float | F64:
        """The objective over Σ counts. A certified fit must divide before it rounds."""

        def share(f: Ridge[Any]) -> Any:
            return least_objective(f.y, f.a, f.k.array(self.ridge)) / total(f.k.array(counts))

        what = "the objective"
        if self.solution is None:
            given = self.y, self.coef, np.asarray(self.ridge)
            return _per_target(in_range(what, lambda: least_objective(*given) / len(counts)))
        return _per_target(self.solution.value(what, share))


def _per_target(values: F64) -> float | F64:
    return frozen(values) if values.ndim else float(values)

"""Kernel ridge regression: the f that minimises Σ wᵢ(yᵢ − f(xᵢ))² + λ‖f‖²."""

import math
from dataclasses import dataclass, field, replace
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
) -> "RidgeFit":
    """Minimise Σ wᵢ(yᵢ − f(xᵢ))² + λ‖f‖², for y of shape (n,) or for each column of (n, t).

    `trend` adds to f a "constant", "linear" or "quadratic" polynomial, which is not penalised.
    `weights` are from 0 up, and a row of weight 0 is left out. At `ridge=0`, f interpolates y.
    It refuses points that cannot determine the trend, a conditionally definite kernel without the
    trend that it needs, and a system that would keep under three digits and is too large for balls.
    """
    data = ridge_training(kernel, X, trend)
    n = len(data.X)
    counts = None if weights is None else checked_weights(weights, n)
    return solve_ridge(data, targets(y, n, many=True), checked_ridge(ridge), trend, counts)


def fit_ridge_mean_loss(kernel: Kernel, X: ArrayLike, y: ArrayLike, *, alpha: float) -> "RidgeFit":
    """Minimise ‖y − f(X)‖²/n + α‖f‖², that is, solve (K + nαI)a = y. The fit's `ridge` is nα."""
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
) -> "RidgeFit":
    """`fit_ridge`, for arguments that have been checked."""
    used, values, counts, coef = data, y, weights, np.zeros(y.shape)
    rows = slice(None) if weights is None else weights > 0
    if weights is not None:
        used, values, counts = replace(data, X=data.X[rows]), y[rows], weights[rows]
    baseline = Baseline.of(used, values, per_weight(ridge, counts), trend=trend, exact=certified)
    given = Ridge, used, values, ridge, "ridge", "fit_ridge", certified
    solution = Solution(*given, baseline=baseline, weights=counts)
    solution.forget_factor()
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


@dataclass(frozen=True, eq=False)
class RidgeFit(Regression):
    """With many targets, each output has a last axis for them.

    An iterative solver gives its `relative_residual`, ‖y − (K + λI)a‖/‖y‖, and `iterations`. It has
    no `solution`, and its outputs are those of the coefficients that it reached.
    """

    ridge: float
    relative_residual: float | None = field(default=None, repr=False)
    iterations: int | None = field(default=None, repr=False)
    solution: Solution[Ridge[Any]] | None = field(default=None, repr=False)
    trend: Trend | None = None
    weights: F64 | None = field(default=None, repr=False)

    def predict(self, Z: ArrayLike) -> F64:
        """k(Z, X)·a, plus the trend."""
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
        """An estimate for K + λI, scaled to a unit diagonal. An iterative solver has none.

        The fit keeps no n × n matrix, so the first use costs as much as the fit did.
        """
        return self.solution.condition() if self.solution else None

    def _objective_over(self, counts: F64) -> float | F64:
        def share(f: Ridge[Any]) -> Any:
            return least_objective(f.y, f.a, f.k.array(self.ridge)) / total(f.k.array(counts))

        what = "the objective"
        if self.solution is None:
            given = self.y, self.coef, np.asarray(self.ridge)
            return _per_target(in_range(what, lambda: least_objective(*given) / len(counts)))
        return _per_target(self.solution.value(what, share))


def _per_target(values: F64) -> float | F64:
    return frozen(values) if values.ndim else float(values)

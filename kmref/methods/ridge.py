"""Kernel ridge regression: the f that minimises ‖y − f(X)‖² + λ‖f‖²."""

from dataclasses import dataclass, field
from typing import Any, Generic

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.linalg import Factor, Gram, I, M, cholesky, dot
from kmref.methods.expansion import Regression, expansion
from kmref.methods.norms import rkhs_norms
from kmref.methods.solution import Solution, in_range
from kmref.methods.training import Training, targets, training
from kmref.runtime import validation
from kmref.runtime.arrays import frozen
from kmref.runtime.caching import cached_property


@dataclass
class Ridge(Generic[M]):
    """f(z) = Σᵢ aᵢ k(xᵢ, z), where a = (K + λI)⁻¹y."""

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


def fit_ridge(kernel: Kernel, X: ArrayLike, y: ArrayLike, *, ridge: float) -> "RidgeFit":
    """Solve (K + λI)a = y, for one target or for each column of y."""
    data = training(kernel, X)
    return solve_ridge(data, targets(y, len(data.X), many=True), checked_ridge(ridge))


def fit_ridge_mean_loss(kernel: Kernel, X: ArrayLike, y: ArrayLike, *, alpha: float) -> "RidgeFit":
    """Minimise ‖y − f(X)‖²/n + α‖f‖², that is, solve (K + nαI)a = y. The fit's `ridge` is nα."""
    data = training(kernel, X)
    ridge = len(data.X) * validation.number(alpha, "alpha", zero=True)
    return solve_ridge(data, targets(y, len(data.X), many=True), ridge)


def solve_ridge(data: Training, y: F64, ridge: float, *, certified: bool = False) -> "RidgeFit":
    solution = Solution(Ridge, data, y, ridge, "ridge", "fit_ridge", certified)
    solution.forget_factor()
    return RidgeFit(expansion(data, solution.coef), y, ridge, solution=solution)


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

    def predict(self, Z: ArrayLike) -> F64:
        """k(Z, X)·a"""
        if self.solution is None:
            return self.function(Z)
        return self.solution.predictions(Ridge.predict, self.function.points(Z))

    @cached_property
    def rkhs_norm(self) -> float | F64:
        """‖f‖ = √(aᵀKa)"""
        return _per_target(rkhs_norms(self.function, self.solution))

    @cached_property
    def objective(self) -> float | F64:
        """The least ‖y − f(X)‖² + λ‖f‖²."""
        return self._objective_over(1)

    @cached_property
    def mean_loss_objective(self) -> float | F64:
        """The least ‖y − f(X)‖²/n + α‖f‖², for α = λ/n."""
        return self._objective_over(len(self.X))

    @cached_property
    def condition(self) -> float | None:
        """An estimate for K + λI, scaled to a unit diagonal. An iterative solver has none.

        The fit keeps no n × n matrix, so the first use costs as much as the fit did.
        """
        return self.solution.condition() if self.solution else None

    def _objective_over(self, n: int) -> float | F64:
        what = "the objective"
        if self.solution is None:
            given = self.y, self.coef, np.asarray(self.ridge)
            return _per_target(in_range(what, lambda: least_objective(*given) / n))
        return _per_target(
            self.solution.value(what, lambda f: least_objective(f.y, f.a, f.ridge) / n)
        )


def _per_target(values: F64) -> float | F64:
    return frozen(values) if values.ndim else float(values)

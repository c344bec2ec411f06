"""Kernel ridge regression: minimise ‖y − f(X)‖² + λ‖f‖², whose solution is (K + λI)a = y."""

from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.methods.cholesky import factor, require_representable
from kmref.methods.expansion import Regression, expansion
from kmref.methods.norms import rkhs_norms
from kmref.methods.training import Training, targets, training
from kmref.runtime import validation
from kmref.runtime.arrays import frozen
from kmref.runtime.errors import PrecisionError


def fit_ridge(kernel: Kernel, X: ArrayLike, y: ArrayLike, *, ridge: float) -> "RidgeFit":
    """Solve (K + λI)a = y, for one target or for each column of y."""
    data = training(kernel, X)
    return solve_ridge(data, targets(y, len(data.X), many=True), checked_ridge(ridge))


def fit_ridge_mean_loss(kernel: Kernel, X: ArrayLike, y: ArrayLike, *, alpha: float) -> "RidgeFit":
    """Minimise ‖y − f(X)‖²/n + α‖f‖², that is, solve (K + nαI)a = y. The fit's `ridge` is nα."""
    data = training(kernel, X)
    ridge = len(data.X) * validation.number(alpha, "alpha", zero=True)
    return solve_ridge(data, targets(y, len(data.X), many=True), ridge)


def solve_ridge(data: Training, y: F64, ridge: float) -> "RidgeFit":
    A = factor(data.kernel, data.X, ridge, "ridge", "fit_ridge")
    return RidgeFit(expansion(data, require_representable(A.solve(y), y)), y, ridge)


def checked_ridge(ridge: float) -> float:
    return validation.number(ridge, "ridge", zero=True)


@dataclass(frozen=True, eq=False)
class RidgeFit(Regression):
    """f(z) = Σᵢ aᵢ k(xᵢ, z). With many targets, each output has a last axis for them.

    An iterative solver gives its `relative_residual`, ‖y − (K + λI)a‖/‖y‖, and `iterations`.
    """

    ridge: float
    relative_residual: float | None = field(default=None, repr=False)
    iterations: int | None = field(default=None, repr=False)

    def predict(self, Z: ArrayLike) -> F64:
        """k(Z, X)·a"""
        return self.function(Z)

    @cached_property
    def rkhs_norm(self) -> float | F64:
        """‖f‖ = √(aᵀKa)"""
        return self._per_target(rkhs_norms(self.function))

    @cached_property
    def objective(self) -> float | F64:
        """The least ‖y − f(X)‖² + λ‖f‖². It equals λ yᵀa, which cancels far less."""
        with np.errstate(all="ignore"):
            values = (self.ridge * self.coef * self.y).sum(axis=0)
        if not np.isfinite(values).all():
            raise PrecisionError("the objective overflows float64; rescale y")
        return self._per_target(values)

    @property
    def mean_loss_objective(self) -> float | F64:
        """The least ‖y − f(X)‖²/n + α‖f‖², for α = λ/n."""
        return self.objective / len(self.X)

    @cached_property
    def condition(self) -> float | None:
        """An estimate for K + λI, scaled to a unit diagonal. An iterative solver has none.

        The fit keeps no n × n matrix, so the first use costs as much as the fit did.
        """
        if self.relative_residual is not None:
            return None
        return factor(self.kernel, self.X, self.ridge, "ridge", "fit_ridge").condition

    def _per_target(self, values: F64) -> float | F64:
        return frozen(values.ravel()) if self.y.ndim == 2 else float(values.item())

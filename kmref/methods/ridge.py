"""Kernel ridge regression: minimise ‖y − f(X)‖² + λ‖f‖², whose solution is (K + λI)a = y."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import solve

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.methods.expansion import Expansion, expansion
from kmref.methods.training import targets, training
from kmref.runtime import validation


@dataclass(frozen=True, eq=False)
class RidgeFit:
    """f(z) = Σᵢ aᵢ k(xᵢ, z). With many targets, `coef` and `predict` have a column for each.

    A direct solver gives `condition`, its estimate for K + λI. An iterative one gives
    `relative_residual`, ‖y − (K + λI)a‖/‖y‖, and `iterations`.
    """

    function: Expansion
    y: F64 = field(repr=False)
    ridge: float
    condition: float | None = None
    relative_residual: float | None = None
    iterations: int | None = None

    @property
    def kernel(self) -> Kernel:
        return self.function.kernel

    @property
    def X(self) -> F64:
        return self.function.X

    @property
    def coef(self) -> F64:
        return self.function.coef

    def predict(self, Z: ArrayLike) -> F64:
        return self.function(Z)

    @property
    def rkhs_norm(self) -> F64:
        return np.sqrt((self.coef * self.predict(self.X)).sum(axis=0))


def fit_ridge(kernel: Kernel, X: ArrayLike, y: ArrayLike, *, ridge: float) -> RidgeFit:
    """Solve (K + λI)a = y, for one target or a column of y for each."""
    data = training(kernel, X)
    values = targets(y, len(data.X), many=True)
    ridge = validation.number(ridge, "ridge", zero=True)
    A = kernel(data.X) + ridge * np.eye(len(values))
    return RidgeFit(expansion(data, solve(A, values, assume_a="pos")), values, ridge)

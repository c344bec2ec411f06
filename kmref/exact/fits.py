"""Ridge regression and the GP posterior, with every output correctly rounded.

Each output comes from the true coefficients, not from the rounded ones in `coef`.
"""

from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.exact.singularity import evident_singularity
from kmref.kernels import Kernel, balls
from kmref.methods.gp import GPFit, condition_on
from kmref.methods.ridge import RidgeFit, checked_ridge, solve_ridge
from kmref.methods.solution import singular
from kmref.methods.training import Training, checked_noise, targets, training


def fit_ridge(kernel: Kernel, X: ArrayLike, y: ArrayLike, *, ridge: float) -> RidgeFit:
    """Solve (K + λI)a = y for any λ ≥ 0 at which the system is not singular."""
    data = training(kernel, X)
    values, ridge = targets(y, len(data.X), many=True), checked_ridge(ridge)
    _require_solvable(data, ridge, "ridge")
    return solve_ridge(data, values, ridge, certified=True)


def fit_gp(kernel: Kernel, X: ArrayLike, y: ArrayLike, *, noise_variance: ArrayLike) -> GPFit:
    """The posterior for any noise variance from 0 up at which the system is not singular."""
    data = training(kernel, X)
    values, noise = targets(y, len(data.X)), checked_noise(noise_variance, len(data.X))
    _require_solvable(data, noise, "noise_variance")
    fit = condition_on(data, values, noise, certified=True)
    fit.solution.require_definite()
    return fit


def _require_solvable(data: Training, noise: F64 | float, name: str) -> None:
    balls.require_defined(data.kernel, data.X, data.X)
    if proof := evident_singularity(data.kernel, data.X, noise):
        raise singular(name, proof)

"""Ridge regression for many λ from one eigendecomposition, with the leave-one-out error of each.

With K = U diag(μ) Uᵀ, A⁻¹ = U diag(1/(μ + λ)) Uᵀ. Leaving point i out of the fit leaves the
residual aᵢ/(A⁻¹)ᵢᵢ there. The usual form, (yᵢ − ŷᵢ)/(1 − Hᵢᵢ), is the same number, but both of
its differences cancel as λ falls.
"""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import ArrayLike
from scipy.linalg import eigh

from kmref.arithmetic import F64
from kmref.kernels import Kernel, tiles
from kmref.linalg.float64 import CONDITION_LIMIT, SMALLEST, require_representable
from kmref.methods.expansion import expansion
from kmref.methods.ridge import RidgeFit
from kmref.methods.training import Training, targets, training
from kmref.runtime import validation
from kmref.runtime.arrays import frozen
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory


def ridge_path(kernel: Kernel, X: ArrayLike, y: ArrayLike, *, ridges: ArrayLike) -> "RidgePath":
    """The fit and the leave-one-out residuals for each λ of `ridges`, in the order given."""
    data = training(kernel, X)
    n = len(data.X)
    values, penalties = targets(y, n, many=True), _checked_ridges(ridges)
    require_memory(8 * (3 * n * n + 4 * len(penalties) * values.size), f"a path on {n:,} points")
    K = tiles.matrix(kernel, data.X, data.X, mirror=False)
    spectrum, U = eigh(K.T, lower=True, overwrite_a=True, check_finite=False, driver="evd")
    conditions = _conditions(spectrum, penalties)

    with np.errstate(all="ignore"):
        inverse = 1 / (spectrum[:, None] + penalties)  # eigenvalue, λ
        projected = U.T @ values.reshape(n, -1)  # eigenvalue, target
        coef = np.tensordot(U, inverse[:, :, None] * projected[:, None], 1)  # point, λ, target
        require_representable(coef, values.reshape(n, 1, -1))
        residuals = coef / (np.square(U, out=U) @ inverse)[:, :, None]

    if not validation.all_finite(residuals):
        raise PrecisionError("the leave-one-out residuals overflow float64; rescale y")
    shape = len(penalties), *values.shape
    coef, residuals = (frozen(M.swapaxes(0, 1).reshape(shape)) for M in (coef, residuals))
    return RidgePath(data, values, penalties, coef, residuals, conditions)


@dataclass(frozen=True, eq=False)
class RidgePath:
    """Each array has one entry for each of `ridges` on its first axis."""

    data: Training
    y: F64 = field(repr=False)
    ridges: F64
    coef: F64 = field(repr=False)
    loo_residuals: F64 = field(repr=False)
    conditions: F64 = field(repr=False)

    def fit(self, index: int) -> RidgeFit:
        """The fit for `ridges[index]`."""
        return RidgeFit(expansion(self.data, self.coef[index]), self.y, float(self.ridges[index]))

    def predict(self, Z: ArrayLike) -> F64:
        """The predictions of every fit, from one evaluation of the kernel."""
        columns = self.coef.swapaxes(0, 1)
        values = expansion(self.data, columns.reshape(len(columns), -1))(Z)
        return values.reshape(len(values), *columns.shape[1:]).swapaxes(0, 1)

    @property
    def loo_error(self) -> F64:
        """The mean squared leave-one-out residual, over points and targets."""
        with np.errstate(over="ignore"):
            error = np.square(self._root_mean_square)
        if not validation.all_finite(error):
            raise PrecisionError("the leave-one-out error overflows float64; rescale y")
        return error

    @property
    def best(self) -> RidgeFit:
        """The fit with the least leave-one-out error; the first, if several tie."""
        return self.fit(int(np.argmin(self._root_mean_square)))

    @property
    def _root_mean_square(self) -> F64:
        residuals = self.loo_residuals.reshape(len(self.ridges), -1)
        root: F64 = np.hypot.reduce(np.abs(residuals) / residuals.shape[1] ** 0.5, axis=1)
        return root


def _checked_ridges(ridges: ArrayLike) -> F64:
    values = validation.real_array(ridges, "ridges")
    if values.ndim != 1 or not values.size:
        raise ValueError(f"ridges must be a list of one or more numbers, not shape {values.shape}")
    if values.min() < 0:
        raise ValueError(f"ridges must be 0 or more, not {values.min()}")
    return frozen(values)


@np.errstate(all="ignore")
def _conditions(spectrum: F64, ridges: F64) -> F64:
    """The condition number of each K + λI. An eigensolver's errors are relative to ‖K‖."""
    least, most = spectrum[0] + ridges, spectrum[-1] + ridges
    if not (usable := (least > 0) & (most / CONDITION_LIMIT <= least)).all():
        enough = 2 * (abs(spectrum[-1]) / CONDITION_LIMIT - spectrum[0])
        raise PrecisionError(
            f"float64 cannot solve K + ridge·I at ridge = {ridges[~usable].max():g}: its condition "
            f"number is past {CONDITION_LIMIT:.0e}. Use ridges above {enough:.1e}, "
            "or kmref.exact.fit_ridge"
        )
    if not SMALLEST < most.min() <= most.max() < 1 / SMALLEST:
        raise PrecisionError("K + ridge·I is out of float64's range; rescale the kernel")
    return frozen(most / least)

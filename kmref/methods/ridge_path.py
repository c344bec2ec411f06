"""Ridge regression for many λ from one eigendecomposition, with the leave-one-out error of each."""

from __future__ import annotations

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel, tiles
from kmref.linalg.eigenpairs import eigendecomposition
from kmref.linalg.float64 import CONDITION_LIMIT, SMALLEST, coarseness, require_representable
from kmref.methods.accuracy import TOLERANCE, scale_of_predictions
from kmref.methods.expansion import expansion
from kmref.methods.record import record
from kmref.methods.ridge import RidgeFit, solve_ridge
from kmref.methods.solution import in_range
from kmref.methods.training import Training, targets, training
from kmref.runtime import validation
from kmref.runtime.arrays import UNIT_ROUNDOFF, Mask, frozen, length
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import blas_for


def solutions(mu: F64, U: F64, Y: F64, ridges: F64) -> tuple[F64, F64]:
    """a = A⁻¹y and the leave-one-out residuals, by point, λ and target.

    With K = U diag(μ) Uᵀ, A⁻¹ = U diag(1/(μ + λ)) Uᵀ. Leaving point i out of the fit leaves the
    residual aᵢ/(A⁻¹)ᵢᵢ there. The usual form, (yᵢ − ŷᵢ)/(1 − Hᵢᵢ), is the same number, but both of
    its differences cancel as λ falls.
    """
    inverse = 1 / (mu[:, None] + ridges)
    a = np.tensordot(U, inverse[:, :, None] * (U.T @ Y)[:, None], 1)
    return a, a / (U**2 @ inverse)[:, :, None]


def ridge_path(kernel: Kernel, X: ArrayLike, y: ArrayLike, *, ridges: ArrayLike) -> RidgePath:
    """Fit ridge regression at many λ, with the leave-one-out error of each.

        a = A⁻¹y,  where  A = K + λI = U diag(μ + λ) Uᵀ
        the residual at point i, of the fit that leaves it out, is aᵢ/(A⁻¹)ᵢᵢ

    One eigendecomposition serves every λ, so each costs only n² more steps.

    Args:
        kernel: A positive semidefinite kernel.
        X: The training points, of shape (n, d). A vector is n points on a line.
        y: The targets, of shape (n,), or (n, t) for t of them at once.
        ridges: The r values of λ, each from 0 up. They keep their order.

    Returns:
        A `RidgePath`. Its `best` is the fit that cross-validation chooses.

    Raises:
        PrecisionError: Every ridge is too small for float64 to keep three digits.
        TooLargeError: The job would not fit in memory.

    Example:
        At λ = 1, each of these two points alone predicts half of its y for the other.

        >>> path = kmref.ridge_path(kmref.Linear(), [1.0, 1.0], [2.0, 2.0], ridges=[1.0, 3.0])
        >>> path.loo_error, path.best.ridge
        (array([1.  , 2.25]), 1.0)
    """
    data = training(kernel, X)
    n = len(data.X)
    values, penalties = targets(y, n, many=True), _checked_ridges(ridges)
    require_memory(8 * (3 * n * n + 6 * len(penalties) * values.size), f"a path on {n:,} points")
    with blas_for(n):
        mu, U = eigendecomposition(tiles.matrix(data.kernel, data.X, data.X, mirror=False))
    least, most = mu[0] + penalties, mu[-1] + penalties
    if not SMALLEST < most.max() < 1 / SMALLEST:
        raise PrecisionError("K + ridge·I is out of float64's range; rescale the kernel")

    # A ridge is solved if its system is well enough conditioned and its residuals keep 3 digits.
    with np.errstate(all="ignore"), blas_for(n):
        coef, residuals = solutions(mu, U, values.reshape(n, -1), penalties)
        # The eigensolver is exact for K + E, and vᵀEw is about this much times ‖v‖‖w‖.
        error = 2 * UNIT_ROUNDOFF * coarseness(data.kernel, data.X) * most / n**0.5
        moved = error[:, None] * length(coef)
        solved = (least > most / CONDITION_LIMIT) & (most > SMALLEST)
        require_representable(coef[:, solved], values.reshape(n, 1, -1))
        in_range("a leave-one-out residual", lambda: residuals[:, solved])
        # Point i's residual moves by that times the length of row i of A⁻¹ over its diagonal.
        inverse = least / (mu[:, None] + penalties)
        rows = length(np.sqrt(np.square(U, out=U) @ inverse**2) / (U @ inverse))
        solved &= (moved * rows[:, None] <= TOLERANCE * length(residuals)).all(axis=1)
        per_length = moved / np.sqrt(least)[:, None]
    if not solved.any():
        raise PrecisionError(
            f"float64 cannot solve K + ridge·I at any of these ridges, up to {penalties.max():g}: "
            "it is too near to singular. Standardise the columns of X, or use ridges above "
            f"{max(2 * (mu[-1] / CONDITION_LIMIT - mu[0]), 100 * penalties.max()):.1e}, "
            "or kmref.exact.fit_ridge"
        )

    def by_ridge(A: F64) -> F64:
        marked = np.where(solved[:, None], A, np.nan)
        return frozen(marked.swapaxes(0, 1).reshape(len(penalties), *values.shape))

    conditions = frozen(np.where(solved, most, np.nan) / np.where(solved, least, 1))
    outputs = by_ridge(coef), by_ridge(residuals), conditions
    return RidgePath(data.kernel, data.X, data.columns, values, penalties, *outputs, per_length)


@record("kernel", "X", "ridges")
class RidgePath(Training):
    """The ridge fits at r values of λ, from `ridge_path`.

    Each array has one entry for each of `ridges` on its first axis. That entry is NaN for a ridge
    that is not `solved`, though `fit` may still deliver it.

    Attributes:
        kernel: The kernel.
        X: A read-only copy of the training points, of shape (n, d).
        columns: Their names, if X was a data frame. New frames must have the same.
        y: A read-only copy of the targets.
        ridges: The values of λ, of shape (r,).
        coef: a = (K + λI)⁻¹y, of shape (r, n) or (r, n, t).
        loo_residuals: yᵢ less its prediction from the other points, in the shape of `coef`.
        conditions: The condition number of K + λI, of shape (r,).

    Example:
        >>> path = kmref.ridge_path(kmref.Linear(), [1.0, 2.0], [1.0, 2.0], ridges=[0, 5, 15])
        >>> path.solved  # K has rank 1
        array([False,  True,  True])
        >>> path.predict([4.0])
        array([[nan],
               [ 2.],
               [ 1.]])
    """

    y: F64
    ridges: F64
    coef: F64
    loo_residuals: F64
    conditions: F64
    _errors: F64  # by ridge and target; times √k(z, z), each bounds the error of a prediction

    @property
    def solved(self) -> Mask:
        """Whether each ridge is large enough for float64 to keep three digits, of shape (r,)."""
        return ~np.isnan(self.conditions)

    def fit(self, index: int) -> RidgeFit:
        """`fit_ridge` at `ridges[index]`."""
        return solve_ridge(self, self.y, float(self.ridges[index]))

    @property
    def best(self) -> RidgeFit:
        """The fit with the least leave-one-out error of those solved; the first, if several tie."""
        return self.fit(int(np.nanargmin(self._root_mean_square)))

    @property
    def loo_error(self) -> F64:
        """The mean squared leave-one-out residual over points and targets, of shape (r,)."""
        root = self._root_mean_square
        in_range("the leave-one-out error", lambda: root[self.solved] ** 2)
        return root**2

    def predict(self, Z: ArrayLike) -> F64:
        """The predictions of every fit at the m rows of Z, of shape (r, m) or (r, m, t)."""
        points, Y = self.points(Z), self.y.reshape(len(self.y), -1)
        shape = len(self.ridges), len(points), Y.shape[1]
        job = f"{len(points):,} predictions by each of {len(self.ridges):,} fits"
        require_memory(24 * np.prod(shape, dtype=float), job, "predict fewer points at a time")
        coef = np.nan_to_num(self.coef.reshape(len(self.ridges), *Y.shape))
        values = expansion(self, np.hstack(list(coef)))(points)
        values = values.reshape(shape[1], shape[0], shape[2]).swapaxes(0, 1)
        lengths = np.sqrt(np.abs(tiles.pairs(self.kernel, points, points)))[:, None]
        for i, ridge in enumerate(self.ridges):
            size = np.maximum(np.abs(values[i]), scale_of_predictions(Y, coef[i], ridge))
            if not self.solved[i]:
                values[i] = np.nan
            elif (lengths * self._errors[i] > TOLERANCE * size).any():
                # A single fit has sharper estimates, and can repair what has lost its digits.
                values[i] = self.fit(i).predict(points).reshape(shape[1:])
        return values.reshape(*shape[:2], *self.y.shape[1:])

    @property
    def _root_mean_square(self) -> F64:
        residuals = self.loo_residuals.reshape(len(self.ridges), -1)
        return length(residuals / residuals.shape[1] ** 0.5, axis=1)


def _checked_ridges(ridges: ArrayLike) -> F64:
    values = validation.real_array(ridges, "ridges")
    if values.ndim != 1 or not values.size:
        raise ValueError(f"ridges must be a list of one or more numbers, not shape {values.shape}")
    if values.min() < 0:
        raise ValueError(f"ridges must be 0 or more, not {values.min()}")
    return frozen(values)

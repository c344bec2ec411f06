"""`fit_ridge` as an estimator."""

from __future__ import annotations

from dataclasses import KW_ONLY, dataclass
from typing import Self

from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from kmref.estimators.base import KernelEstimator, weights_of
from kmref.methods.baseline import Trend
from kmref.methods.ridge import fit_ridge
from kmref.runtime import validation
from kmref.runtime.arrays import F64


@dataclass(eq=False, repr=False)
class KernelRidge(MultiOutputMixin, RegressorMixin, KernelEstimator):
    """Kernel ridge regression, by `kmref.fit_ridge`.

        minimise Σ wᵢ(yᵢ − f(xᵢ))² + α‖f‖²

    Args:
        kernel: A kmref kernel.
        alpha: The ridge α, from 0 up. It is the `ridge` of `fit_ridge`, and one number serves
            every target.
        trend: "constant", "linear" or "quadratic" adds a polynomial that is not penalised.
            "constant" is an intercept.

    Attributes:
        fit_: The `RidgeFit`.
        dual_coef_: The coefficient of each training point, in the shape of y.

    Example:
        >>> model = kmref.estimators.KernelRidge(kmref.Linear(), alpha=5.0)
        >>> model.fit([[1.0], [2.0]], [1.0, 2.0]).predict([[4.0]])
        array([2.])
    """

    _: KW_ONLY
    alpha: float = 1.0
    trend: Trend | None = None

    def fit(self, X: ArrayLike, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit one target or several, and return the estimator.

        Args:
            X: The points, of shape (n, d).
            y: The targets, of shape (n,) or (n, t).
            sample_weight: The n weights w, from 0 up. A row of weight 0 is left out.

        Raises:
            PrecisionError: If the system is too near to singular.
        """
        kernel, (points, values) = self._training(X, y, multi_output=True, y_numeric=True)
        ridge = validation.number(self.alpha, "alpha", zero=True)
        weights = weights_of(sample_weight, len(points))
        self.fit_ = fit_ridge(
            kernel, points, values, ridge=ridge, trend=self.trend, weights=weights
        )
        self.dual_coef_ = self.fit_.coef
        return self

    def predict(self, X: ArrayLike) -> F64:
        """f at each row of X, of shape (m,), or (m, t) if y had columns."""
        points = self._points(X)
        return self.fit_.predict(points)

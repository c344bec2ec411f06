"""`fit_gp` and `tune_gp` as an estimator."""

from __future__ import annotations

import math
from collections.abc import Collection, Mapping
from dataclasses import KW_ONLY, dataclass
from functools import partial
from typing import Literal, Self, overload

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import MultiOutputMixin, RegressorMixin

from kmref.estimators.base import KernelEstimator, RandomState, rng_of
from kmref.methods.baseline import Trend
from kmref.methods.gp import GPFit, fit_gp
from kmref.methods.gp_tuning import tune_gp
from kmref.runtime import validation
from kmref.runtime.arrays import F64, length
from kmref.runtime.memory import require_memory


@dataclass(eq=False, repr=False)
class GaussianProcessRegressor(MultiOutputMixin, RegressorMixin, KernelEstimator):
    """Gaussian process regression, by `kmref.fit_gp` or `kmref.tune_gp`.

        f ~ GP(0, k),  y = f(X) + noise

    Predictions are of f, without the noise. Several targets share the kernel and the noise.

    Args:
        kernel: A kmref kernel. Write `1.0 * RBF()` to give it a variance that can be tuned.
        noise_variance: One number, or one for each row. It stands for both scikit-learn's `alpha`
            and its `WhiteKernel`.
        normalize_y: Whether to take each target to mean 0 and variance 1 first. The kernel, the
            noise and `fit_` are then in those units, and predictions are mapped back.
        trend: "constant", "linear" or "quadratic" estimates a polynomial mean, as in kriging.
        tune: Whether to maximise the marginal likelihood over the kernel's parameters and the
            noise. Without it, they are used as they are given.
        fixed: Names that tuning leaves alone, from `kernel.parameters` and "noise_variance".
        bounds: Such names, each with its (low, high).

    Attributes:
        fit_: The `GPFit`, or the `TunedGPFit`.
        kernel_: The kernel of the fit, after any tuning.
        noise_variance_: The noise of the fit, after any tuning.
        y_mean_: What was subtracted from each target: 0 without `normalize_y`.
        y_std_: What each target was then divided by: 1 without `normalize_y`, or if it is constant.

    Example:
        >>> model = kmref.estimators.GaussianProcessRegressor(kmref.RBF(), noise_variance=1.0)
        >>> model.fit([[0.0]], [2.0]).predict([[0.0], [100.0]], return_std=True)
        (array([1., 0.]), array([0.7071, 1.    ]))
    """

    _: KW_ONLY
    noise_variance: ArrayLike = 0.1
    normalize_y: bool = False
    trend: Trend | None = None
    tune: bool = False
    fixed: Collection[str] = ()
    bounds: Mapping[str, tuple[float, float]] | None = None

    def fit(self, X: ArrayLike, y: ArrayLike) -> Self:
        """Condition on the data, after any tuning, and return the estimator.

        Args:
            X: The points, of shape (n, d).
            y: The targets, of shape (n,) or (n, t). As in scikit-learn, (n, 1) counts as (n,).

        Raises:
            PrecisionError: If the system is too near to singular.
        """
        kernel, (points, given) = self._training(X, y, multi_output=True, y_numeric=True)
        values = validation.real_array(given[:, 0] if given.shape[1:] == (1,) else given, "y")
        self.y_mean_, self.y_std_ = np.zeros(values.shape[1:]), np.ones(values.shape[1:])
        if self.normalize_y:
            self.y_mean_ = np.asarray(values.mean(axis=0))
            spread = length(values - self.y_mean_) / math.sqrt(len(values))
            self.y_std_ = np.where(np.ptp(values, axis=0) > 0, spread, 1.0)
            values = (values - self.y_mean_) / self.y_std_
        method = partial(tune_gp, fixed=self.fixed, bounds=self.bounds) if self.tune else fit_gp
        self.fit_: GPFit = method(
            kernel, points, values, noise_variance=self.noise_variance, trend=self.trend
        )
        self.kernel_, self.noise_variance_ = self.fit_.kernel, self.fit_.noise_variance
        return self

    @property
    def log_marginal_likelihood_value_(self) -> float:
        """The log marginal likelihood of the fit, summed over the targets."""
        return self.fit_.log_marginal_likelihood

    @overload
    def predict(self, X: ArrayLike) -> F64: ...
    @overload
    def predict(self, X: ArrayLike, return_std: Literal[True]) -> tuple[F64, F64]: ...
    @overload
    def predict(self, X: ArrayLike, *, return_cov: Literal[True]) -> tuple[F64, F64]: ...
    @overload
    def predict(
        self, X: ArrayLike, return_std: bool = False, return_cov: bool = False
    ) -> F64 | tuple[F64, F64]: ...
    def predict(
        self, X: ArrayLike, return_std: bool = False, return_cov: bool = False
    ) -> F64 | tuple[F64, F64]:
        """The posterior mean of f at each row of X, and its spread if that is asked for.

        Args:
            X: The points, of shape (m, d).
            return_std: Whether to add the standard deviations, of shape (m,).
            return_cov: Whether to add the covariance matrix instead, of shape (m, m).

        Returns:
            The mean, of shape (m,), or the pair. With t targets, each has a last axis of length t.
        """
        if return_std and return_cov:
            raise ValueError("ask for return_std or return_cov, not both")
        points = self._points(X)
        mean = self.y_mean_ + self.y_std_ * self.fit_.mean(points)
        if return_std:
            return mean, np.multiply.outer(np.sqrt(self.fit_.variance(points)), self.y_std_)
        if not return_cov:
            return mean
        covariance, variances = self.fit_.covariance(points), self.y_std_**2
        if variances.ndim:
            job = f"a covariance at {len(points):,} points for each of {len(variances):,} targets"
            require_memory(covariance.nbytes * len(variances), job, "they share fit_.covariance")
            return mean, np.multiply.outer(covariance, variances)
        covariance *= variances
        return mean, covariance

    def sample_y(self, X: ArrayLike, n_samples: int = 1, random_state: RandomState = 0) -> F64:
        """Draws of f from the posterior. For the prior, see `kmref.sample_prior`.

        Args:
            X: The points, of shape (m, d).
            n_samples: How many draws.
            random_state: A seed, a NumPy generator or `RandomState`, or None.

        Returns:
            The draws, of shape (m, n_samples), or (m, t, n_samples) with t targets.
        """
        points, count = self._points(X), validation.whole_number(n_samples, "n_samples")
        draws = self.fit_.sample(points, count, rng=rng_of(random_state))
        draws *= self.y_std_
        draws += self.y_mean_
        return np.moveaxis(draws, 0, -1)

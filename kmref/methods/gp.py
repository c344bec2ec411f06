"""Gaussian process regression: f ~ GP(mean, k), and y = f(X) + noise."""

from __future__ import annotations

from dataclasses import dataclass, field
from functools import partial
from typing import Any, Generic

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.linalg import Factor, Gram, I, M, cholesky, dot, log, pi, sqrt, total
from kmref.linalg.vocabulary import normal_quantile
from kmref.methods import gp_variance
from kmref.methods.baseline import Baseline, Trend, degree_of
from kmref.methods.expansion import Regression, expansion
from kmref.methods.record import record
from kmref.methods.sampling import draws
from kmref.methods.solution import Solution, in_range
from kmref.methods.training import Training, checked_noise, targets, training
from kmref.runtime import validation
from kmref.runtime.caching import cached_property
from kmref.runtime.memory import require_result


@dataclass
class Posterior(Generic[M]):
    """Algorithm 2.1 of Rasmussen and Williams, for y less its mean. For a trend, see `Kriging`."""

    k: Gram[M]
    X: F64
    y: M
    noise: M

    def __post_init__(self) -> None:
        self.A: Factor[M] = cholesky(self.k(self.X) + self.noise * I)
        self.a: M = self.A.solve(self.y)

    def mean(self, Z: F64) -> M:
        """k*ᵀA⁻¹y, where k* = k(X, z)"""
        return self.k(Z, self.X) @ self.a

    def variance(self, Z: F64) -> M:
        """k(z, z) − k*ᵀA⁻¹k*"""
        return self.k.diag(Z) - self.A.quadratic_diagonal(self.k(self.X, Z))

    def covariance(self, Z: F64, W: F64) -> M:
        """k(z, w) − k(X, z)ᵀA⁻¹k(X, w)"""
        return self.k(Z, W) - self.A.quadratic_form(self.k(self.X, Z), self.k(self.X, W))

    def log_marginal_likelihood(self) -> M:
        """−½ yᵀA⁻¹y − ½ log det A − (n/2) log 2π"""
        n = len(self.X)
        return -(dot(self.y, self.a) + self.A.log_determinant() + n * log(2 * pi(self.y))) / 2


def interval_end(mean: M, variance: M, noise: M, level: M, side: M) -> M:
    """The lower (side −1) or upper (+1) end of the central interval for a new observation."""
    return mean + side * normal_quantile(level) * sqrt(variance + noise)


def fit_gp(
    kernel: Kernel,
    X: ArrayLike,
    y: ArrayLike,
    *,
    noise_variance: ArrayLike,
    mean: ArrayLike = 0.0,
    trend: Trend | None = None,
) -> GPFit:
    """Condition a Gaussian process on noisy observations.

        f ~ GP(mean, k),  y = f(X) + noise,  A = K + diag(noise_variance)
        E f(z)   = mean + k(z, X) A⁻¹(y − mean)
        Var f(z) = k(z, z) − k(z, X) A⁻¹ k(X, z)

    The kernel's parameters stay as given: `tune_gp` chooses them. Nothing adds a jitter or clamps a
    variance. It takes n³/3 steps and 8n² bytes. An output that would keep under three digits in
    float64 is computed again with more bits.

    Args:
        kernel: A positive semidefinite kernel, or a conditionally definite one with its trend.
        X: The training points, of shape (n, d). A vector is n points on a line.
        y: The observations, of shape (n,), or (n, t) for t independent functions.
        noise_variance: One variance from 0 up, or one for each point.
        mean: The known prior mean: one number, or one for each column of y.
        trend: "constant", "linear" or "quadratic" makes the prior mean an unknown polynomial, as in
            ordinary or universal kriging. It is estimated by generalised least squares, and its
            uncertainty is in the variance.

    Returns:
        A `GPFit`.

    Raises:
        ValueError: The kernel is indefinite, or lacks the trend that it needs.
        PrecisionError: The points cannot determine the trend. Or the condition number is over about
            1e13, and more bits may be slow: without noise, or past about 1,000 points.
            `kmref.exact.fit_gp` takes the time.
        TooLargeError: The job would not fit in memory.

    Example:
        With the linear kernel f(z) = cz. These data take c from N(0, 1) to N(1/2, 1/2).

        >>> fit = kmref.fit_gp(kmref.Linear(), [1.0, 2.0], [1.0, 2.0], noise_variance=5.0)
        >>> fit.mean([4.0]), fit.variance([4.0])
        (array([2.]), array([8.]))
    """
    data = training(kernel, X, trend_degree=degree_of(trend))
    n = len(data.X)
    return condition_on(
        data, targets(y, n, many=True), checked_noise(noise_variance, n), mean, trend
    )


def condition_on(
    data: Training,
    y: F64,
    noise: F64 | float,
    mean: ArrayLike = 0.0,
    trend: Trend | None = None,
    *,
    certified: bool = False,
) -> GPFit:
    """`fit_gp`, for data that have been checked."""
    baseline = Baseline.of(data, y, noise, mean, trend, exact=certified)
    given = Posterior, data, y, noise, "noise_variance", "fit_gp", certified
    solution = Solution(*given, baseline=baseline)
    return GPFit(expansion(data, solution.coef), y, noise, solution, trend=trend)


@record("kernel", "X", "noise_variance", "trend")
class GPFit(Regression):
    """The posterior of a Gaussian process, from `fit_gp` or `kmref.exact.fit_gp`.

        A = K + diag(noise_variance),  coef = A⁻¹(y − the mean or trend),  k* = k(X, z)

    It is the posterior of the latent function f: only `interval` adds the noise. Z is of shape
    (m, d). If y has t columns, they share one variance, and what depends on y gains a last axis.

    Attributes:
        y: A read-only copy of the observations.
        noise_variance: One number, or one for each point.
        trend: The name of the trend, or None.
        function: k(·, X)·coef in plain float64. Use `mean`, which guards its digits.
        solution: The solver's state.

    Example:
        >>> fit = kmref.fit_gp(kmref.RBF(), [0.0], [2.0], noise_variance=1.0)
        >>> fit
        GPFit(kernel=RBF(lengthscale=1.0), X=<1x1 array>, noise_variance=1)
        >>> Z = [0.0, 100.0]  # at the observation, and so far away that the prior returns
        >>> fit.mean(Z), fit.variance(Z)
        (array([1., 0.]), array([0.5, 1. ]))
        >>> fit.interval([100.0], noise_variance=0)
        (array([-1.96]), array([1.96]))
        >>> fit.sample(Z, 3, rng=0).shape
        (3, 2)
    """

    noise_variance: F64 | float
    solution: Solution[Posterior[Any]]
    trend: Trend | None = field(default=None, kw_only=True)

    def mean(self, Z: ArrayLike) -> F64:
        """k*ᵀcoef, plus the mean or trend, at each row of Z: of shape (m,) or (m, t)."""
        return self.solution.predictions(lambda p, at: p.mean(at), self.function.points(Z))

    def trend_at(self, Z: ArrayLike) -> F64:
        """The estimated polynomial, or else the known mean, in the shape of `mean(Z)`."""
        return self.solution.trend_at(self.function.points(Z))

    def variance(self, Z: ArrayLike) -> F64:
        """k(z, z) − k*ᵀA⁻¹k*, plus the uncertainty of any trend: of shape (m,)."""
        return gp_variance.variance(self.solution, self.function.points(Z))

    def covariance(self, Z: ArrayLike) -> F64:
        """k(Z, Z) − k(Z, X)A⁻¹k(X, Z), plus the uncertainty of any trend: of shape (m, m)."""
        return gp_variance.covariance(self.solution, self.function.points(Z))

    @cached_property
    def log_marginal_likelihood(self) -> float:
        """−½ yᵀA⁻¹y − ½ log det A − (n/2) log 2π, for y less its mean, summed over its columns.

        With a trend it is the restricted likelihood (REML), which compares kernels but not trends.
        """
        if self.y.ndim == 2:
            return self.solution.likelihood(lambda p: total(p.log_marginal_likelihood()))
        return self.solution.likelihood(lambda p: p.log_marginal_likelihood())

    @cached_property
    def condition(self) -> float:
        """An estimate of the condition number of A, scaled to a unit diagonal."""
        return self.solution.condition()

    def interval(
        self, Z: ArrayLike, level: float = 0.95, *, noise_variance: ArrayLike | None = None
    ) -> tuple[F64, F64]:
        """The ends of the central interval for a new observation at each row of Z.

            mean(z) ± Φ⁻¹((1 + level)/2) √(variance(z) + noise_variance)

        Args:
            Z: The points, of shape (m, d).
            level: The probability inside the interval, between 0 and 1.
            noise_variance: One number, or one for each row of Z; 0 gives an interval for f itself.
                By default it is that of the fit.

        Returns:
            The lower ends and the upper ends, each in the shape of `mean(Z)`.

        Raises:
            ValueError: The fit has a noise for each point, and none is given for Z.
        """
        points = self.function.points(Z)
        require_result(3 * len(points), self.y)  # the mean and the two ends
        noise = np.broadcast_to(self._noise_at(noise_variance, len(points)), len(points))
        if (probability := validation.number(level, "level")) >= 1:
            raise ValueError(f"level must be a probability below 1, such as 0.95, not {level}")
        # The points go on the last axis, after those of the two ends and of the targets.
        level_and_side = np.asarray(probability), np.reshape([-1.0, 1.0], (2, *[1] * self.y.ndim))

        def in_balls(p: Posterior[Any], rows: slice) -> Any:
            at, rest = points[rows], map(p.k.array, (noise[rows], *level_and_side))
            return interval_end(self.solution.restored(p, p.mean(at)).T, p.variance(at), *rest).T

        if self.solution.certified and len(points):
            ends = self.solution.by_rows("an interval", in_balls, len(points))
        else:
            moments = self.mean(points).T, self.variance(points), noise
            ends = in_range("an interval", lambda: interval_end(*moments, *level_and_side)).T
        return ends[..., 0], ends[..., 1]

    def sample(self, Z: ArrayLike, count: int = 1, *, rng: int | np.random.Generator) -> F64:
        """`count` draws of f(Z), of shape (count, m) or (count, m, t), with no noise or jitter.

        `rng` is a seed or a `numpy.random.Generator`. The covariance may be singular.
        """
        points, errors = self.function.points(Z), self.solution.errors
        count, mean = validation.whole_number(count, "count"), self.mean(points)
        error = partial(errors.of_variances, points) if errors else lambda: 0.0
        found = draws(self.covariance(points), count * self.y[0].size, rng, error)
        return mean + np.moveaxis(found.reshape(count, *mean.T.shape), -1, 1)

    def _noise_at(self, noise_variance: ArrayLike | None, rows: int) -> F64 | float:
        if noise_variance is not None:
            return checked_noise(noise_variance, rows, "Z")
        if isinstance(self.noise_variance, float):
            return self.noise_variance
        raise ValueError("the fit has per-point noise, so give the noise_variance at Z (0 for f)")

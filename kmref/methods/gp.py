"""Gaussian process regression: f ~ GP(mean, k), and y = f(X) + noise."""

from dataclasses import dataclass, field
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
from kmref.methods.sampling import draws
from kmref.methods.solution import Solution, in_range
from kmref.methods.training import Training, checked_noise, targets, training
from kmref.runtime import validation
from kmref.runtime.caching import cached_property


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
) -> "GPFit":
    """The posterior of f ~ GP(mean, k), given y = f(X) + noise, of shape (n,) or (n, t).

    `noise_variance` is one number, or one per point. `mean` is known: one number, or one per column
    of y. A "constant", "linear" or "quadratic" `trend` is estimated by generalised least squares,
    and its uncertainty is in the variance: that is ordinary or universal kriging.
    It refuses points that cannot determine the trend, a conditionally definite kernel without the
    trend that it needs, and a system that would keep under three digits and is too large for balls.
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
) -> "GPFit":
    """`fit_gp`, for data that have been checked."""
    baseline = Baseline.of(data, y, noise, mean, trend, exact=certified)
    given = Posterior, data, y, noise, "noise_variance", "fit_gp", certified
    solution = Solution(*given, baseline=baseline)
    return GPFit(expansion(data, solution.coef), y, noise, solution, trend=trend)


@dataclass(frozen=True, eq=False)
class GPFit(Regression):
    """The posterior of the latent function f. Only `interval` adds the noise.

    `coef` is A⁻¹(y − the mean or trend). With several targets, each output that depends on y has a
    last axis for them, and the likelihood is the sum of theirs.
    """

    noise_variance: F64 | float
    solution: Solution[Posterior[Any]] = field(repr=False)
    trend: Trend | None = field(default=None, kw_only=True)

    def mean(self, Z: ArrayLike) -> F64:
        return self.solution.predictions(lambda p, at: p.mean(at), self.function.points(Z))

    def trend_at(self, Z: ArrayLike) -> F64:
        """The estimated polynomial, or else the known mean."""
        return self.solution.trend_at(self.function.points(Z))

    def variance(self, Z: ArrayLike) -> F64:
        return gp_variance.variance(self.solution, self.function.points(Z))

    def covariance(self, Z: ArrayLike) -> F64:
        return gp_variance.covariance(self.solution, self.function.points(Z))

    @cached_property
    def log_marginal_likelihood(self) -> float:
        """With a trend, that of what the trend leaves of y: the restricted likelihood."""
        if self.y.ndim == 2:
            return self.solution.likelihood(lambda p: total(p.log_marginal_likelihood()))
        return self.solution.likelihood(lambda p: p.log_marginal_likelihood())

    @cached_property
    def condition(self) -> float:
        """An estimate for A, scaled to a unit diagonal."""
        return self.solution.condition()

    def interval(
        self, Z: ArrayLike, level: float = 0.95, *, noise_variance: ArrayLike | None = None
    ) -> tuple[F64, F64]:
        """The ends of the central interval that holds a new observation with this probability.

        The noise is that of the fit unless it is given. Give 0 for an interval for f itself.
        """
        points = self.function.points(Z)
        noise = np.broadcast_to(self._noise_at(noise_variance, len(points)), len(points))
        if (probability := validation.number(level, "level")) >= 1:
            raise ValueError(f"level must be a probability below 1, such as 0.95, not {level}")
        # The points go on the last axis, after those of the two ends and of the targets.
        given = np.asarray(probability), np.reshape([-1.0, 1.0], (2, *[1] * self.y.ndim))

        def in_balls(p: Posterior[Any], rows: slice) -> Any:
            at, rest = points[rows], map(p.k.array, (noise[rows], *given))
            return interval_end(self.solution.restored(p, p.mean(at)).T, p.variance(at), *rest).T

        if self.solution.certified and len(points):
            ends = self.solution.by_rows("an interval", in_balls, len(points))
        else:
            moments = self.mean(points).T, self.variance(points), noise
            ends = in_range("an interval", lambda: interval_end(*moments, *given)).T
        return ends[..., 0], ends[..., 1]

    def sample(self, Z: ArrayLike, count: int = 1, *, rng: int | np.random.Generator) -> F64:
        """Draws of f(Z), one in each row."""
        points, errors = self.function.points(Z), self.solution.errors
        error = (lambda: errors.of_variances(points)) if errors else (lambda: 0.0)
        count, mean = validation.whole_number(count, "count"), self.mean(points)
        found = draws(self.covariance(points), count * self.y[0].size, rng, error)
        return mean + np.moveaxis(found.reshape(count, *mean.T.shape), -1, 1)

    def _noise_at(self, noise_variance: ArrayLike | None, rows: int) -> F64 | float:
        if noise_variance is not None:
            return checked_noise(noise_variance, rows, "Z")
        if isinstance(self.noise_variance, float):
            return self.noise_variance
        raise ValueError("the fit has per-point noise, so give the noise_variance at Z (0 for f)")

"""Gaussian process regression: f ~ GP(0, k), and y = f(X) + noise."""

from dataclasses import dataclass, field
from typing import Any, Generic

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.linalg import Factor, Gram, I, M, cholesky, dot, log, pi, sqrt
from kmref.linalg.vocabulary import normal_quantile
from kmref.methods import gp_variance
from kmref.methods.expansion import Regression, expansion
from kmref.methods.sampling import draws
from kmref.methods.solution import Solution, in_range
from kmref.methods.training import Training, checked_noise, targets, training
from kmref.runtime import validation
from kmref.runtime.caching import cached_property


@dataclass
class Posterior(Generic[M]):
    """Algorithm 2.1 of Rasmussen and Williams."""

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


def fit_gp(kernel: Kernel, X: ArrayLike, y: ArrayLike, *, noise_variance: ArrayLike) -> "GPFit":
    """The posterior of a zero-mean process. `noise_variance` is one number, or one per point."""
    data = training(kernel, X)
    n = len(data.X)
    return condition_on(data, targets(y, n), checked_noise(noise_variance, n))


def condition_on(data: Training, y: F64, noise: F64 | float, *, certified: bool = False) -> "GPFit":
    solution = Solution(Posterior, data, y, noise, "noise_variance", "fit_gp", certified)
    return GPFit(expansion(data, solution.coef), y, noise, solution)


@dataclass(frozen=True, eq=False)
class GPFit(Regression):
    """The posterior of the latent function f. Only `interval` adds the noise. `coef` is A⁻¹y."""

    noise_variance: F64 | float
    solution: Solution[Posterior[Any]] = field(repr=False)

    def mean(self, Z: ArrayLike) -> F64:
        return self.solution.predictions(Posterior.mean, self.function.points(Z))

    def variance(self, Z: ArrayLike) -> F64:
        return gp_variance.variance(self.solution, self.function.points(Z))

    def covariance(self, Z: ArrayLike) -> F64:
        return gp_variance.covariance(self.solution, self.function.points(Z))

    @cached_property
    def log_marginal_likelihood(self) -> float:
        return self.solution.likelihood(Posterior.log_marginal_likelihood)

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
        given = np.asarray(probability), np.array([[-1.0], [1.0]])

        def in_balls(p: Posterior[Any], rows: slice) -> Any:
            at, rest = points[rows], map(p.k.array, (noise[rows], *given))
            return interval_end(p.mean(at), p.variance(at), *rest).T

        if self.solution.certified:
            low, high = self.solution.by_rows("an interval", in_balls, len(points)).reshape(-1, 2).T
        else:
            moments = self.mean(points), self.variance(points), noise
            low, high = in_range("an interval", lambda: interval_end(*moments, *given))
        return low, high

    def sample(self, Z: ArrayLike, count: int = 1, *, rng: int | np.random.Generator) -> F64:
        """Draws of f(Z), one in each row."""
        points, errors = self.function.points(Z), self.solution.errors
        error = (lambda: errors.of_variances(points)) if errors else (lambda: 0.0)
        return self.mean(points) + draws(self.covariance(points), count, rng, error)

    def _noise_at(self, noise_variance: ArrayLike | None, rows: int) -> F64 | float:
        if noise_variance is not None:
            return checked_noise(noise_variance, rows, "Z")
        if isinstance(self.noise_variance, float):
            return self.noise_variance
        raise ValueError("the fit has per-point noise, so give the noise_variance at Z (0 for f)")

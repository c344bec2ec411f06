"""Gaussian process regression: f ~ GP(0, k), and y = f(X) + noise.

With A = K + diag(noise) = LLᵀ and k* = k(X, z):

    mean(z)            k*ᵀA⁻¹y
    covariance(z, z′)  k(z, z′) − k*ᵀA⁻¹k*′
    log p(y)           −½ yᵀA⁻¹y − ½ log det A − (n/2) log 2π
"""

import math
from dataclasses import dataclass, field
from functools import partial

import numpy as np
from numpy.typing import ArrayLike
from scipy.special import erfinv

from kmref.arithmetic import F64
from kmref.kernels import Kernel, tiles
from kmref.kernels.kernel import require_kernel
from kmref.methods.cholesky import factor, require_representable
from kmref.methods.expansion import Regression, expansion
from kmref.methods.gp_variance import Uncertainty
from kmref.methods.sampling import draws
from kmref.methods.training import Training, targets, training
from kmref.runtime import validation
from kmref.runtime.arrays import frozen
from kmref.runtime.errors import PrecisionError


def fit_gp(kernel: Kernel, X: ArrayLike, y: ArrayLike, *, noise_variance: ArrayLike) -> "GPFit":
    """The posterior of a zero-mean process. `noise_variance` is one number, or one per point."""
    data = training(kernel, X)
    n = len(data.X)
    return condition_on(data, targets(y, n), checked_noise(noise_variance, n))


def condition_on(data: Training, y: F64, noise: F64 | float) -> "GPFit":
    A = factor(data.kernel, data.X, noise, "noise_variance", "fit_gp")
    mean = expansion(data, require_representable(A.solve(y), y))
    return GPFit(mean, y, noise, Uncertainty(data.kernel, data.X, A))


def sample_prior(
    kernel: Kernel, X: ArrayLike, count: int = 1, *, rng: int | np.random.Generator
) -> F64:
    """Draws of f(X) from GP(0, k), one in each row."""
    return draws(require_kernel(kernel)(X), count, rng)


@dataclass(frozen=True, eq=False)
class Posterior(Regression):
    """What a fit keeps, whether it is in float64 or certified. `coef` is A⁻¹y."""

    noise_variance: F64 | float

    def _interval_noise(self, noise_variance: ArrayLike | None, rows: int) -> F64 | float:
        if noise_variance is not None:
            return checked_noise(noise_variance, rows, "Z")
        if isinstance(self.noise_variance, float):
            return self.noise_variance
        raise ValueError("the fit has per-point noise, so give the noise_variance at Z (0 for f)")


@dataclass(frozen=True, eq=False)
class GPFit(Posterior):
    """The posterior of the latent function f. Only `interval` adds the noise."""

    uncertainty: Uncertainty = field(repr=False)

    def mean(self, Z: ArrayLike) -> F64:
        return self.function(Z)

    def variance(self, Z: ArrayLike) -> F64:
        return self.uncertainty.variance(self.function.points(Z))

    def covariance(self, Z: ArrayLike) -> F64:
        return self.uncertainty.covariance(self.function.points(Z))

    @property
    def log_marginal_likelihood(self) -> float:
        with np.errstate(all="ignore"):
            misfit = float(self.y @ self.coef)
        if not math.isfinite(misfit):
            raise PrecisionError("the log marginal likelihood overflows float64; rescale y")
        volume = self.uncertainty.A.log_determinant + len(self.y) * math.log(2 * math.pi)
        return -(misfit + volume) / 2

    @property
    def condition(self) -> float:
        """An estimate for A, scaled to a unit diagonal."""
        return self.uncertainty.A.condition

    def interval(
        self, Z: ArrayLike, level: float = 0.95, *, noise_variance: ArrayLike | None = None
    ) -> tuple[F64, F64]:
        """The ends of the central interval that holds a new observation with this probability.

        The noise is that of the fit unless it is given. Give 0 for an interval for f itself.
        """
        points = self.function.points(Z)
        noise = self._interval_noise(noise_variance, len(points))
        quantile = math.sqrt(2) * float(erfinv(checked_level(level)))
        mean, deviation = self.mean(points), np.hypot(self.variance(points) ** 0.5, noise**0.5)
        return mean - quantile * deviation, mean + quantile * deviation

    def sample(self, Z: ArrayLike, count: int = 1, *, rng: int | np.random.Generator) -> F64:
        """Draws of f(Z), one in each row."""
        points = self.function.points(Z)
        error = partial(self.uncertainty.error, points, tiles.pairs(self.kernel, points, points))
        return self.mean(points) + draws(self.covariance(points), count, rng, error)


def checked_noise(noise_variance: ArrayLike, rows: int, of: str = "X") -> F64 | float:
    noise = validation.real_array(noise_variance, "noise_variance")
    if noise.shape not in ((), (rows,)):
        raise ValueError(
            f"noise_variance must be one number or one for each of the {rows} rows of {of}, "
            f"but its shape is {noise.shape}"
        )
    if (least := noise.min(initial=0)) < 0:
        raise ValueError(f"noise_variance must be 0 or more, not {least}")
    return frozen(noise) if noise.ndim else float(noise)


def checked_level(level: float) -> float:
    if (probability := validation.number(level, "level")) >= 1:
        raise ValueError(f"level must be a probability below 1, such as 0.95, not {level}")
    return probability

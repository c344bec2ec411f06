"""The Gaussian process posterior with every output correctly rounded."""

from dataclasses import dataclass, field
from functools import cached_property, partial

import numpy as np
from flint import arb
from numpy.typing import ArrayLike

from kmref.arithmetic import F64, Ball, sqrt
from kmref.exact.systems import Certifier
from kmref.kernels import Kernel
from kmref.methods.enclosures import BallSystem, is_known_psd
from kmref.methods.expansion import expansion
from kmref.methods.gp import Posterior, checked_level, checked_noise
from kmref.methods.gp_variance import require_nonnegative
from kmref.methods.sampling import draws
from kmref.methods.training import targets, training
from kmref.runtime.arrays import Mask


def fit_gp(
    kernel: Kernel, X: ArrayLike, y: ArrayLike, *, noise_variance: ArrayLike
) -> "ExactGPFit":
    """The posterior for any noise variance from 0 up at which the system is not singular."""
    data = training(kernel, X)
    values, noise = targets(y, len(data.X)), checked_noise(noise_variance, len(data.X))
    certifier = Certifier(kernel, data.X, noise, "noise_variance")
    coef = certifier.rounded("a coefficient", lambda system: system.coef(values))
    fit = ExactGPFit(expansion(data, coef[:, 0]), values, noise, certifier)
    if not is_known_psd(kernel):  # no theorem says that A is a covariance, so its pivots must
        certifier.rounded("the determinant", _log_determinant, rational=False)
    return fit


def log_likelihood(system: BallSystem, y: F64) -> Ball:
    """−½ yᵀA⁻¹y − ½ log det A − (n/2) log 2π"""
    volume = _log_determinant(system) + len(y) * Ball((2 * arb.pi()).log())
    return (system.misfit(y) + volume) / -2


def _log_determinant(system: BallSystem) -> Ball:
    if (system.pivots.entries <= 0).any():
        raise ValueError(f"{system.kernel} is not positive semidefinite on these points")
    return system.pivots.map(arb.log).total()


@dataclass(frozen=True, eq=False)
class ExactGPFit(Posterior):
    """The attributes of `GPFit`. Each comes from the true A⁻¹y, not the rounded one in `coef`."""

    certifier: Certifier = field(repr=False)

    def mean(self, Z: ArrayLike) -> F64:
        return self.certifier.by_rows(
            "a mean", lambda system, part: system.predict(part, self.y), self.function.points(Z)
        ).ravel()

    def variance(self, Z: ArrayLike) -> F64:
        return self.certifier.by_rows("a variance", self._variance, self.function.points(Z))

    def covariance(self, Z: ArrayLike) -> F64:
        points = self.certifier.points(self.function.points(Z))
        rows = np.flatnonzero(~self._observed(points))
        unknown, result = points[rows], np.zeros((len(points), len(points)))

        def block(system: BallSystem) -> Ball:
            C = system.covariance(unknown, unknown)
            require_nonnegative(self.kernel, Ball(C.entries.diagonal()))
            return C

        if rows.size:
            result[np.ix_(rows, rows)] = self.certifier.rounded("a covariance", block)
        return result

    @cached_property
    def log_marginal_likelihood(self) -> float:
        likelihood = partial(log_likelihood, y=self.y)
        return float(self.certifier.rounded("the likelihood", likelihood, rational=False)[0])

    @cached_property
    def condition(self) -> float:
        """The one output that is an estimate."""
        return self.certifier.condition()

    def interval(
        self, Z: ArrayLike, level: float = 0.95, *, noise_variance: ArrayLike | None = None
    ) -> tuple[F64, F64]:
        points = self.function.points(Z)
        noise = np.broadcast_to(self._interval_noise(noise_variance, len(points)), len(points))
        probability = checked_level(level)

        def ends(system: BallSystem, part: F64, added: F64) -> Ball:
            quantile = Ball(arb(2).sqrt() * arb(probability).erfinv())
            reach = quantile * sqrt(self._variance(system, part) + Ball.exact(added))
            return system.predict(part, self.y) + reach[:, None] * Ball.exact([-1, 1])

        both = self.certifier.by_rows("an interval", ends, points, noise, rational=False)
        low, high = both.reshape(-1, 2).T
        return low, high

    def sample(self, Z: ArrayLike, count: int = 1, *, rng: int | np.random.Generator) -> F64:
        """Draws in float64, from the correctly rounded mean and covariance."""
        return self.mean(Z) + draws(self.covariance(Z), count, rng)

    def _variance(self, system: BallSystem, Z: F64) -> Ball:
        variance = system.variance(Z) * system.exact(np.where(self._observed(Z), 0.0, 1.0))
        require_nonnegative(self.kernel, variance)
        return variance

    def _observed(self, Z: F64) -> Mask:
        """Where f was seen without noise. Its variance is 0, which balls are slow to show."""
        clean = self.X[np.broadcast_to(self.noise_variance, len(self.X)) == 0]
        known = {x.tobytes() for x in clean + 0.0}
        return np.array([z.tobytes() in known for z in Z + 0.0], dtype=bool)

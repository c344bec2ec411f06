"""Kernels that depend on x − z alone. Here r = ‖(x − z)/ℓ‖, with one ℓ or one per column."""

import math
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import R, bessel_correlation, dist, exp, l1dist, pow1p, sqdist, sqrt, sqsine
from kmref.arithmetic.bessel import half_integer
from kmref.arithmetic.coordinates import same
from kmref.arithmetic.primitive import with_slope
from kmref.arithmetic.waves import wave
from kmref.kernels.kernel import Kernel, OnRequest
from kmref.kernels.parameters import Lengthscale, per_column, required
from kmref.kernels.spectra import Sampler, Spectrum
from kmref.runtime import validation


@dataclass(frozen=True)
class RBF(Kernel):
    """exp(−r²/2), the Gaussian kernel."""

    lengthscale: Lengthscale = 1.0

    @staticmethod
    def formula(x: R, z: R, lengthscale: R) -> R:
        return exp(sqdist(x, z, lengthscale) / -2)

    def spectrum(self, draw: Sampler) -> Spectrum:
        return draw.normal() / self.lengthscale

    @classmethod
    def from_gamma(cls, gamma: ArrayLike) -> Self:
        """exp(−γ‖x − z‖²), so that ℓ = 1/√(2γ)."""
        values = validation.real_array(gamma, "gamma")
        if (values <= 0).any():
            raise ValueError(f"gamma must be positive, not {gamma!r}")
        lengths = np.sqrt(0.5 / values).tolist()
        return cls(per_column(lengths, like=gamma) if values.ndim == 1 else lengths)

    @property
    def gamma(self) -> Any:
        """γ = 1/(2ℓ²): a float, or an array if there is one lengthscale per column."""
        scale = np.array(self.lengthscale)
        gamma = 0.5 / scale / scale
        return gamma if scale.ndim else float(gamma)


@dataclass(frozen=True)
class Laplacian(Kernel):
    """exp(−‖(x − z)/ℓ‖₁). With the Euclidean norm it would be Matern(nu=0.5)."""

    lengthscale: Lengthscale = 1.0

    @staticmethod
    def formula(x: R, z: R, lengthscale: R) -> R:
        return exp(-l1dist(x, z, lengthscale))

    def spectrum(self, draw: Sampler) -> Spectrum:
        return draw.cauchy() / self.lengthscale


@half_integer(0.5)
@with_slope(lambda s: -exp(-s))
def _matern12(s: R) -> R:
    return exp(-s)


# Near 0 the product rule would cancel, so these two state their derivatives.
@half_integer(1.5)
@with_slope(lambda s: -s * exp(-s))
def _matern32(s: R) -> R:
    return (1 + s) * exp(-s)


@half_integer(2.5)
@with_slope(lambda s: -s * (1 + s) * exp(-s) / 3)
def _matern52(s: R) -> R:
    return (1 + s + s**2 / 3) * exp(-s)


@dataclass(frozen=True)
class Matern(
    Kernel,
    families={
        "matern12": {"nu": 0.5},
        "matern32": {"nu": 1.5},
        "matern52": {"nu": 2.5},
        "matern_inf": {"nu": math.inf},
    },
):
    """2 (s/2)^ν K_ν(s) / Γ(ν) at s = √(2ν)·r, for ν from 0.01 to 1,000. Larger ν is smoother.

    At ν = inf it is its limit, the RBF.
    """

    nu: float = required(
        least=0.01,
        most=1000,
        fixed=True,
        usual=(3.5, 0.8, 1.0, 2.0, 0.5, 1.5, 2.5, 2.4, 5.3),
        extreme=(20, 200, 50, 1000, 0.05),
        or_infinite=True,
    )
    lengthscale: Lengthscale = 1.0

    def formula(self, x: R, z: R, nu: R, lengthscale: R) -> R:
        match self.nu:
            case 0.5:
                return _matern12(sqrt(sqdist(x, z, lengthscale)))
            case 1.5:
                return _matern32(sqrt(3 * sqdist(x, z, lengthscale)))
            case 2.5:
                return _matern52(sqrt(5 * sqdist(x, z, lengthscale)))
            case math.inf:
                return RBF.formula(x, z, lengthscale)
        return bessel_correlation(sqrt(2 * nu) * dist(x, z, lengthscale), nu)

    def spectrum(self, draw: Sampler) -> Spectrum:
        return (
            draw.student(2 * self.nu) if self.nu < math.inf else draw.normal()
        ) / self.lengthscale


@dataclass(frozen=True)
class PoweredExponential(OnRequest):
    """exp(−rᵖ), for 0 < p ≤ 2. Its sample paths are rough unless p is 2."""

    power: float = required(
        most=2, usual=(1.5, 0.7, 1.0, 2.0, 0.3, 1.9), extreme=(0.1, 0.03, 1.999)
    )
    lengthscale: Lengthscale = 1.0

    @staticmethod
    def formula(x: R, z: R, power: R, lengthscale: R) -> R:
        return exp(-(dist(x, z, lengthscale) ** power))

    def spectrum(self, draw: Sampler) -> Spectrum:
        return draw.stable(self.power) / self.lengthscale


@dataclass(frozen=True)
class RationalQuadratic(Kernel):
    """(1 + r²/2α)^−α, a mixture of Gaussian kernels that tends to the RBF as α grows."""

    alpha: float = required(
        least=1e-100,
        most=1e100,
        usual=(2.0, 0.7, 3.5, 0.3, 1.0),
        extreme=(1e16, 1e5, 1e-3, 1e8, 2e3, 150, 3e6),
    )
    lengthscale: Lengthscale = 1.0

    @staticmethod
    def formula(x: R, z: R, alpha: R, lengthscale: R) -> R:
        return pow1p(sqdist(x, z, lengthscale) / (2 * alpha), -alpha)

    def spectrum(self, draw: Sampler) -> Spectrum:
        return draw.variance_gamma(self.alpha) / self.lengthscale


@dataclass(frozen=True)
class Periodic(Kernel):
    """exp(−2 Σₖ sin²(π(xₖ − zₖ)/p)/ℓₖ²). The sine of the Euclidean distance would be no kernel."""

    period: float
    lengthscale: Lengthscale = 1.0

    @staticmethod
    def formula(x: R, z: R, period: R, lengthscale: R) -> R:
        return exp(-2 * sqsine(x, z, lengthscale, period))


@dataclass(frozen=True)
class Cosine(OnRequest):
    """cos(2π Σₖ (xₖ − zₖ)/pₖ), with one `period` or one per column. It has two features.

    Times an RBF it is one part of a spectral mixture. `CosineSimilarity` is another kernel.
    """

    period: Lengthscale = required(per_column=True)  # noqa: RUF009

    @staticmethod
    def formula(x: R, z: R, period: R) -> R:
        return wave(x, z, period)

    def spectrum(self, draw: Sampler) -> Spectrum:
        return draw.wave() / self.period


@dataclass(frozen=True)
class Delta(OnRequest):
    """1 where x = z, else 0. Unlike a method's noise, it also joins two rows that are equal."""

    @staticmethod
    def formula(x: R, z: R) -> R:
        return same(x, z)

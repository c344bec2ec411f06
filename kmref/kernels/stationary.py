"""Kernels that depend on x − z alone."""

from __future__ import annotations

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
    """The Gaussian, or squared exponential, kernel. Its functions are infinitely smooth.

        k(x, z) = exp(−r²/2),  r = ‖(x − z)/ℓ‖

    Args:
        lengthscale: ℓ > 0, one number or one per column.

    Example:
        >>> kmref.RBF(2.0)([0.0], [0.0, 2.0])  # 1 and 1/√e
        array([[1.    , 0.6065]])
    """

    lengthscale: Lengthscale = 1.0

    @staticmethod
    def formula(x: R, z: R, lengthscale: R) -> R:
        return exp(sqdist(x, z, lengthscale) / -2)

    def spectrum(self, draw: Sampler) -> Spectrum:
        return draw.normal() / self.lengthscale

    @classmethod
    def from_gamma(cls, gamma: ArrayLike) -> Self:
        """scikit-learn's exp(−γ‖x − z‖²), for a `gamma` γ > 0 or one per column: ℓ = 1/√(2γ)."""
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
    """The exponential of the Manhattan distance. With the Euclidean one it is `Matern(0.5)`.

        k(x, z) = exp(−Σₖ |xₖ − zₖ|/ℓₖ)

    Args:
        lengthscale: ℓ > 0, one number or one per column.

    Example:
        >>> kmref.Laplacian(7.0)([[0.0, 0.0]], [[3.0, 4.0]])  # 1/e
        array([[0.3679]])
    """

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
    """The Matérn kernel, whose sample paths have ⌈ν⌉ − 1 derivatives.

        k(x, z) = 2 (s/2)^ν K_ν(s) / Γ(ν),  s = √(2ν)·‖(x − z)/ℓ‖

    At ν = 1/2, 3/2 and 5/2 that is exp(−s) times 1, 1 + s and 1 + s + s²/3.

    Args:
        nu: ν, from 0.01 to 1,000, or `inf` for the limit, which is the RBF. It is not tuned.
        lengthscale: ℓ > 0, one number or one per column.

    Example:
        >>> kmref.Matern(0.5)([[0.0, 0.0]], [[0.6, 0.8]])  # 1/e
        array([[0.3679]])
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
    """The γ-exponential kernel. Its sample paths are rough unless p is 2.

        k(x, z) = exp(−rᵖ),  r = ‖(x − z)/ℓ‖

    Args:
        power: p, above 0 and at most 2.
        lengthscale: ℓ > 0, one number or one per column.

    Example:
        >>> kmref.PoweredExponential(0.5)([0.0], [4.0])  # 1/e²
        array([[0.1353]])
    """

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
    """A mixture of Gaussian kernels of all lengthscales, which tends to the RBF as α grows.

        k(x, z) = (1 + r²/(2α))^−α,  r = ‖(x − z)/ℓ‖

    Args:
        alpha: α, from 1e-100 to 1e100.
        lengthscale: ℓ > 0, one number or one per column.

    Example:
        >>> kmref.RationalQuadratic(2.0)([0.0], [2.0])
        array([[0.25]])
    """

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
    """Repeats along each column. The sine of the Euclidean distance would be no kernel.

        k(x, z) = exp(−2 Σₖ sin²(π(xₖ − zₖ)/p)/ℓₖ²)

    Args:
        period: p > 0, one number.
        lengthscale: ℓ > 0, one number or one per column.

    Example:
        >>> kmref.Periodic(7.0)([0.0], [3.5, 700.0])  # 1/e² and 1
        array([[0.1353, 1.    ]])
    """

    period: float
    lengthscale: Lengthscale = 1.0

    @staticmethod
    def formula(x: R, z: R, period: R, lengthscale: R) -> R:
        return exp(-2 * sqsine(x, z, lengthscale, period))


@dataclass(frozen=True)
class Cosine(OnRequest):
    """A plane wave, with two features. Times an RBF, it is one part of a spectral mixture.

        k(x, z) = cos(2π Σₖ (xₖ − zₖ)/pₖ)

    Args:
        period: p > 0, one number or one per column.

    Example:
        >>> kmref.Cosine(6.0)([0.0], [1.0, 3.0])
        array([[ 0.5, -1. ]])
    """

    period: Lengthscale = required(per_column=True)  # noqa: RUF009

    @staticmethod
    def formula(x: R, z: R, period: R) -> R:
        return wave(x, z, period)

    def spectrum(self, draw: Sampler) -> Spectrum:
        return draw.wave() / self.period


@dataclass(frozen=True)
class Delta(OnRequest):
    """The indicator of equal points. Unlike a method's noise, it also joins two equal rows.

        k(x, z) = 1 where x = z, else 0

    Example:
        >>> kmref.Delta()([5.0], [5.0, 6.0, 5.0])
        array([[1., 0., 1.]])
    """

    @staticmethod
    def formula(x: R, z: R) -> R:
        return same(x, z)

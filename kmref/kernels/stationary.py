"""Kernels that depend on x − z alone. Here r = ‖(x − z)/ℓ‖, with one ℓ or one per column."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import R, bessel_correlation, dist, exp, l1dist, pow1p, sqdist, sqrt, sqsine
from kmref.kernels.formula import Lengthscale, parameter, radial
from kmref.kernels.kernel import Kernel
from kmref.runtime import validation


@dataclass(frozen=True)
class RBF(Kernel):
    """exp(−r²/2), the Gaussian kernel."""

    lengthscale: Lengthscale = 1.0

    @staticmethod
    @radial
    def formula(x: R, z: R, lengthscale: R) -> R:
        return exp(sqdist(x, z, lengthscale) / -2)

    @classmethod
    def from_gamma(cls, gamma: ArrayLike) -> Self:
        """exp(−γ‖x − z‖²), so that ℓ = 1/√(2γ)."""
        values = validation.real_array(gamma, "gamma")
        if (values <= 0).any():
            raise ValueError(f"gamma must be positive, not {gamma!r}")
        return cls(np.sqrt(0.5 / values).tolist())

    @property
    def gamma(self) -> Any:
        """γ = 1/(2ℓ²): a float, or an array if there is one lengthscale per column."""
        scale = np.array(self.lengthscale) if self.column_counts else self.lengthscale
        return 0.5 / scale / scale  # type: ignore[operator]


@dataclass(frozen=True)
class Laplacian(Kernel):
    """exp(−‖(x − z)/ℓ‖₁). With the Euclidean norm it would be Matern(nu=0.5)."""

    lengthscale: Lengthscale = 1.0

    @staticmethod
    @radial
    def formula(x: R, z: R, lengthscale: R) -> R:
        return exp(-l1dist(x, z, lengthscale))


def matern12(x: R, z: R, lengthscale: R) -> R:
    return exp(-sqrt(sqdist(x, z, lengthscale)))


def matern32(x: R, z: R, lengthscale: R) -> R:
    s = sqrt(3 * sqdist(x, z, lengthscale))
    return (1 + s) * exp(-s)


def matern52(x: R, z: R, lengthscale: R) -> R:
    s = sqrt(5 * sqdist(x, z, lengthscale))
    return (1 + s + s**2 / 3) * exp(-s)


_CLOSED_FORMS = {0.5: matern12, 1.5: matern32, 2.5: matern52}


@dataclass(frozen=True)
class Matern(Kernel):
    """2 (s/2)^ν K_ν(s) / Γ(ν) at s = √(2ν)·r, for ν from 0.01 to 1,000. Larger ν is smoother."""

    nu: float = parameter(least=0.01, most=1000, fixed=True)
    lengthscale: Lengthscale = 1.0

    @radial
    def formula(self, x: R, z: R, nu: R, lengthscale: R) -> R:
        if self.nu in _CLOSED_FORMS:
            return _CLOSED_FORMS[self.nu](x, z, lengthscale)
        return bessel_correlation(sqrt(2 * nu) * dist(x, z, lengthscale), nu)


@dataclass(frozen=True)
class RationalQuadratic(Kernel):
    """(1 + r²/2α)^−α, a mixture of Gaussian kernels that tends to the RBF as α grows."""

    alpha: float = parameter(least=1e-100, most=1e100)
    lengthscale: Lengthscale = 1.0

    @staticmethod
    @radial
    def formula(x: R, z: R, alpha: R, lengthscale: R) -> R:
        return pow1p(sqdist(x, z, lengthscale) / (2 * alpha), -alpha)


@dataclass(frozen=True)
class Periodic(Kernel):
    """exp(−2 Σₖ sin²(π(xₖ − zₖ)/p)/ℓₖ²). The sine of the Euclidean distance would be no kernel."""

    period: float
    lengthscale: Lengthscale = 1.0

    @staticmethod
    def formula(x: R, z: R, period: R, lengthscale: R) -> R:
        return exp(-2 * sqsine(x, z, lengthscale, period))

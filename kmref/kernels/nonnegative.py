"""Kernels for points with no negative coordinate, such as times and histograms."""

from dataclasses import dataclass

from kmref.arithmetic import R, exp
from kmref.arithmetic.coordinates import chi_squared, overlap
from kmref.kernels.domain import Domain
from kmref.kernels.kernel import OnRequest


@dataclass(frozen=True)
class Brownian(OnRequest, domain=Domain(least=0)):
    """Πₖ min(xₖ, zₖ): Brownian motion, or the Brownian sheet. Negative coordinates are refused."""

    @staticmethod
    def formula(x: R, z: R) -> R:
        return overlap(x, z)


@dataclass(frozen=True)
class ChiSquared(OnRequest, domain=Domain(least=0)):
    """exp(−γ Σₖ (xₖ − zₖ)²/(xₖ + zₖ)), with 0/0 as 0. Negative coordinates are refused."""

    gamma: float = 1.0

    @staticmethod
    def formula(x: R, z: R, gamma: R) -> R:
        return exp(-gamma * chi_squared(x, z))

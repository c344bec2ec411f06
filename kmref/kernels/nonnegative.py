"""Kernels for points with no negative coordinate, such as times and histograms."""

from __future__ import annotations

from dataclasses import dataclass

from kmref.arithmetic import R, exp
from kmref.arithmetic.coordinates import chi_squared, overlap
from kmref.kernels.domain import Domain
from kmref.kernels.kernel import OnRequest


@dataclass(frozen=True)
class Brownian(OnRequest, domain=Domain(least=0)):
    """The covariance of Brownian motion, or of the Brownian sheet for several columns.

        k(x, z) = Πₖ min(xₖ, zₖ)

    A negative coordinate raises `ValueError`.

    Example:
        >>> kmref.Brownian()([2.0], [1.0, 3.0])
        array([[1., 2.]])
    """

    @staticmethod
    def formula(x: R, z: R) -> R:
        return overlap(x, z)


@dataclass(frozen=True)
class ChiSquared(OnRequest, domain=Domain(least=0)):
    """The exponential χ² kernel, for histograms. A negative coordinate raises `ValueError`.

        k(x, z) = exp(−γ Σₖ (xₖ − zₖ)²/(xₖ + zₖ)),  with 0/0 as 0

    Args:
        gamma: γ > 0.

    Example:
        >>> kmref.ChiSquared()([[3.0, 0.0]], [[1.0, 0.0]])  # 1/e
        array([[0.3679]])
    """

    gamma: float = 1.0

    @staticmethod
    def formula(x: R, z: R, gamma: R) -> R:
        return exp(-gamma * chi_squared(x, z))

"""Kernels that are exactly 0 from r = ‖(x − z)/ℓ‖ = 1 on."""

from __future__ import annotations

from dataclasses import dataclass

from kmref.arithmetic import R, minimum, pow1p, sqdist, sqrt
from kmref.arithmetic.careful import cancelling
from kmref.arithmetic.geometry import half_columns
from kmref.arithmetic.primitive import with_slope
from kmref.arithmetic.rounding import Tier
from kmref.kernels.domain import Domain
from kmref.kernels.kernel import OnRequest
from kmref.kernels.parameters import Lengthscale, required
from kmref.kernels.spectra import Sampler, Spectrum


@dataclass(frozen=True)
class Spherical(OnRequest, domain=Domain(most_columns=3)):
    """The share that two balls of diameter ℓ have in common, which geostatistics uses.

        k(x, z) = 1 − 3r/2 + r³/2 for r < 1, else 0,  r = ‖(x − z)/ℓ‖

    It is a kernel for up to three columns. Points with more raise `ValueError`.

    Args:
        lengthscale: ℓ > 0, one number or one per column.

    Example:
        >>> kmref.Spherical(2.0)([0.0], [1.0, 2.0])
        array([[0.3125, 0.    ]])
    """

    lengthscale: Lengthscale = 1.0

    @staticmethod
    def formula(x: R, z: R, lengthscale: R) -> R:
        r = minimum(sqrt(sqdist(x, z, lengthscale)), 1)
        # In factors it keeps its digits near r = 1. Sound code need not.
        return cancelling((1 - r) ** 2 * (1 + r / 2), 1, Tier.BACKWARD)

    def spectrum(self, draw: Sampler) -> Spectrum:
        return draw.spherical() / self.lengthscale


def _order0(r: R, j: R) -> R:
    return cancelling(pow1p(-minimum(r, 1), j), 2)  # some code multiplies it out


# Each order is an integral of r times the one before. So its slope is stated, and keeps its digits
# near r = 0. From j = 2 on there is no kink at r = 1.
_edge = with_slope(lambda r, j: -j * _order0(r, j - 1))(_order0)


@with_slope(lambda r, j: -(j + 1) * (j + 2) * r * _edge(r, j))
def _order1(r: R, j: R) -> R:
    r = minimum(r, 1)
    return _order0(r, j + 1) * ((j + 1) * r + 1)


@with_slope(lambda r, j: -(j + 3) * (j + 4) / 3 * r * _order1(r, j))
def _order2(r: R, j: R) -> R:
    r = minimum(r, 1)
    return _order0(r, j + 2) * (((j**2 + 4 * j + 3) * r + (3 * j + 6)) * r + 3) / 3


@with_slope(lambda r, j: -(j + 5) * (j + 6) / 5 * r * _order2(r, j))
def _order3(r: R, j: R) -> R:
    r, cubic, square = minimum(r, 1), j**3 + 9 * j**2 + 23 * j + 15, 6 * j**2 + 36 * j + 45
    return _order0(r, j + 3) * (((cubic * r + square) * r + (15 * j + 45)) * r + 15) / 15


@dataclass(frozen=True)
class PiecewisePolynomial(OnRequest):
    """Wendland's kernel, which is 0 from r = 1 on and has 2q derivatives at r = 0.

        k(x, z) = (1 − r)₊^(j + q) P_q(r),  r = ‖(x − z)/ℓ‖,  j = ⌊d/2⌋ + q + 1 for d columns
        P₀ = 1,  P₁ = (j + 1)r + 1,  P₂ = ((j² + 4j + 3)r² + (3j + 6)r + 3)/3
        P₃ = ((j³ + 9j² + 23j + 15)r³ + (6j² + 36j + 45)r² + (15j + 45)r + 15)/15

    It is equation 4.21 of Rasmussen and Williams.

    Args:
        order: q, from 0 to 3.
        lengthscale: ℓ > 0, one number or one per column.

    Example:
        >>> kmref.PiecewisePolynomial(0, 4.0)([0.0], [1.0, 5.0])  # a triangle
        array([[0.75, 0.  ]])
    """

    order: int = required(least=0, most=3, usual=(1, 2, 0, 3))
    lengthscale: Lengthscale = 1.0

    @staticmethod
    def formula(x: R, z: R, order: int, lengthscale: R) -> R:
        r, j = sqrt(sqdist(x, z, lengthscale)), half_columns(x) + order + 1
        found: R = (_order0, _order1, _order2, _order3)[order](r, j)
        return found

    def spectrum(self, draw: Sampler) -> Spectrum:
        return draw.wendland(self.order) / self.lengthscale

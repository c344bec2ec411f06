"""Kernels that some library has and kmref does not, each as that library documents it.

They are written as a user would write them, and get no more trust than a user's.
"""

from dataclasses import dataclass

from kmref.arithmetic import R, cos, cosine, dist, dot, exp, pow1p, sin, sqrt
from kmref.arithmetic.coordinates import chi_squared
from kmref.kernels import Domain, Kernel, parameter

_LINE = Domain(most_columns=1)


@dataclass(frozen=True)
class AdditiveChiSquared(Kernel, domain=Domain(least=0), definite=False):
    """−Σₖ (xₖ − zₖ)²/(xₖ + zₖ)"""

    @staticmethod
    def formula(x: R, z: R) -> R:
        return -chi_squared(x, z)


@dataclass(frozen=True)
class Cylindrical(Kernel, domain=Domain(least=-0.5, most=0.5, most_columns=3)):
    """(1 + c + c²)·exp(−(κ(x) − κ(z))²/2), for the cosine c and κ(x) = 1 − (1 − ‖x‖^α)^β.

    Its domain is the unit ball, which holds this box.
    """

    alpha: float = 1.0
    beta: float = 1.0

    @staticmethod
    def formula(x: R, z: R, alpha: R, beta: R) -> R:
        a, b = (pow1p(-(sqrt(dot(p, p)) ** alpha), beta) for p in (x, z))
        return (1 + cosine(x, z) + cosine(x, z) ** 2) * exp((a - b) ** 2 / -2)


@dataclass(frozen=True)
class Celerite(Kernel, domain=_LINE):
    """exp(−cτ)(a cos dτ + b sin dτ) at τ = |x − z|, for ac > bd."""

    a: float
    b: float
    c: float
    d: float

    @staticmethod
    def formula(x: R, z: R, a: R, b: R, c: R, d: R) -> R:
        gap = dist(x, z, 1)
        return exp(-c * gap) * (a * cos(d * gap) + b * sin(d * gap))


@dataclass(frozen=True)
class Oscillator(Kernel, domain=_LINE):
    """The covariance of a damped harmonic oscillator that is driven by white noise."""

    omega: float
    quality: float = parameter(fixed=True)

    def formula(self, x: R, z: R, omega: R, quality: R) -> R:
        t, f = omega * dist(x, z, 1) / (2 * quality), sqrt(abs(4 * quality**2 - 1))
        if self.quality == 0.5:
            return exp(-t) * (1 + t)
        if self.quality > 0.5:
            return exp(-t) * (cos(f * t) + sin(f * t) / f)
        return ((1 + 1 / f) * exp((f - 1) * t) + (1 - 1 / f) * exp(-(f + 1) * t)) / 2

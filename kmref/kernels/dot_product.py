"""Kernels that depend on dot products."""

from dataclasses import dataclass

import numpy as np

from kmref.arithmetic import F64, R, cosine, dot, exp, power, where
from kmref.arithmetic.arcs import ARCS, sine_squared
from kmref.arithmetic.careful import geometric_mean, quotient, sqnorm
from kmref.arithmetic.coordinates import common
from kmref.kernels.kernel import Kernel, OnRequest
from kmref.kernels.parameters import parameter, required


@dataclass(frozen=True)
class Constant(Kernel):
    """c, for c ≥ 0."""

    drawn_by_default = False  # alone it would test nothing

    value: float = required(least=0, most=np.inf)

    @staticmethod
    def formula(x: R, z: R, value: R) -> R:
        return value


@dataclass(frozen=True)
class Linear(Kernel):
    """x·z"""

    @staticmethod
    def formula(x: R, z: R) -> R:
        return dot(x, z)


@dataclass(frozen=True)
class Polynomial(Kernel):
    """(γ x·z + c)^q, for γ > 0, c ≥ 0 and a whole q ≥ 0."""

    degree: int = parameter(2, least=0, most=10**6, usual=(2, 3, 1, 4, 5), extreme=(7, 10, 16))
    gamma: float = 1.0
    coef0: float = parameter(1.0, least=0, usual=(0.5, 2.0, 0.0, 1.0, 1.7))

    @staticmethod
    def formula(x: R, z: R, degree: int, gamma: R, coef0: R) -> R:
        return power(gamma * dot(x, z) + coef0, degree)


@dataclass(frozen=True)
class CosineSimilarity(Kernel):
    """x·z / (‖x‖‖z‖), for points other than 0."""

    @staticmethod
    def formula(x: R, z: R) -> R:
        return cosine(x, z)

    def undefined_at(self, X: F64) -> str | None:
        rows = np.flatnonzero(~X.any(axis=1))
        return f"row {rows[0]} is a zero vector, which has no cosine" if rows.size else None


@dataclass(frozen=True)
class ExpDot(Kernel):
    """exp(γ x·z), for γ > 0. It is the kernel inside softmax attention."""

    gamma: float = 1.0

    @staticmethod
    def formula(x: R, z: R, gamma: R) -> R:
        return exp(gamma * dot(x, z))


@dataclass(frozen=True)
class Tanimoto(OnRequest):
    """x·z / (‖x‖² + ‖z‖² − x·z), and 1 for two zero vectors. On bits it is Jaccard's index."""

    _by_norms = True

    @staticmethod
    def formula(x: R, z: R) -> R:
        union = sqnorm(x) + sqnorm(z) - common(x, z)
        return where(union > 0, common(x, z) / union, 1)


@dataclass(frozen=True)
class ArcCosine(OnRequest):
    """Cho and Saul's ‖x‖^q ‖z‖^q J_q(θ)/π, for the angle θ from x to z and an `order` q up to 2.

    J₀ = π − θ, J₁ = sin θ + (π − θ) cos θ, and J₂ = 3 sin θ cos θ + (π − θ)(1 + 2 cos²θ).
    A zero vector is at a right angle to every point, so order 0 gives it 1/2.
    """

    _by_norms = True

    order: int = required(least=0, most=2, usual=(1, 0, 2))

    @staticmethod
    def formula(x: R, z: R, order: int) -> R:
        norms = geometric_mean(sqnorm(x), sqnorm(z))
        c = quotient(dot(x, z), norms)
        arc = ARCS[order](c, sine_squared(c, x, z))
        return (arc, norms * arc, sqnorm(x) * sqnorm(z) * arc)[order]

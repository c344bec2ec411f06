"""Kernels that depend on dot products."""

from __future__ import annotations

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
    """The kernel of constant functions. Add it to another for an offset of variance c.

        k(x, z) = c

    Args:
        value: c ≥ 0.

    Example:
        >>> kmref.Constant(3.0)([0.0], [1.0, 2.0])
        array([[3., 3.]])
    """

    drawn_by_default = False  # alone it would test nothing

    value: float = required(least=0, most=np.inf)

    @staticmethod
    def formula(x: R, z: R, value: R) -> R:
        return value


@dataclass(frozen=True)
class Linear(Kernel):
    """The dot product, whose features are the coordinates themselves.

        k(x, z) = x·z

    Example:
        >>> kmref.Linear()([[1.0, 2.0]], [[3.0, 4.0]])
        array([[11.]])
    """

    @staticmethod
    def formula(x: R, z: R) -> R:
        return dot(x, z)


@dataclass(frozen=True)
class Polynomial(Kernel):
    """The kernel of polynomials of degree q. `polynomial_features` gives its features.

        k(x, z) = (γ x·z + c)^q

    Args:
        degree: q, a whole number from 0 to 10⁶.
        gamma: γ > 0.
        coef0: c ≥ 0. At 0 only the monomials of degree exactly q remain.

    Example:
        >>> kmref.Polynomial(degree=2)([[1.0, 2.0]], [[3.0, 4.0]])  # (11 + 1)²
        array([[144.]])
    """

    degree: int = parameter(2, least=0, most=10**6, usual=(2, 3, 1, 4, 5), extreme=(7, 10, 16))
    gamma: float = 1.0
    coef0: float = parameter(1.0, least=0, usual=(0.5, 2.0, 0.0, 1.0, 1.7))

    @staticmethod
    def formula(x: R, z: R, degree: int, gamma: R, coef0: R) -> R:
        return power(gamma * dot(x, z) + coef0, degree)


@dataclass(frozen=True)
class CosineSimilarity(Kernel):
    """The cosine of the angle between two points. A zero vector raises `ValueError`.

        k(x, z) = x·z / (‖x‖‖z‖)

    Example:
        >>> kmref.CosineSimilarity()([[3.0, 4.0]], [[2.0, 0.0]])
        array([[0.6]])
    """

    @staticmethod
    def formula(x: R, z: R) -> R:
        return cosine(x, z)

    def undefined_at(self, X: F64) -> str | None:
        rows = np.flatnonzero(~X.any(axis=1))
        return f"row {rows[0]} is a zero vector, which has no cosine" if rows.size else None


@dataclass(frozen=True)
class ExpDot(Kernel):
    """The kernel inside softmax attention. A value that overflows raises `PrecisionError`.

        k(x, z) = exp(γ x·z)

    Args:
        gamma: γ > 0.

    Example:
        >>> kmref.ExpDot(0.5)([1.0], [0.0, 2.0])  # 1 and e
        array([[1.    , 2.7183]])
    """

    gamma: float = 1.0

    @staticmethod
    def formula(x: R, z: R, gamma: R) -> R:
        return exp(gamma * dot(x, z))


@dataclass(frozen=True)
class Tanimoto(OnRequest):
    """On bits, Jaccard's index: the size of the intersection over that of the union.

        k(x, z) = x·z / (‖x‖² + ‖z‖² − x·z),  and 1 for two zero vectors

    Example:
        >>> kmref.Tanimoto()([[1, 1, 1, 0]], [[0, 1, 1, 1]])
        array([[0.5]])
    """

    _by_norms = True

    @staticmethod
    def formula(x: R, z: R) -> R:
        union = sqnorm(x) + sqnorm(z) - common(x, z)
        return where(union > 0, common(x, z) / union, 1)


@dataclass(frozen=True)
class ArcCosine(OnRequest):
    """Cho and Saul's kernel of one infinitely wide layer of steps, ReLUs or squared ReLUs.

        k(x, z) = ‖x‖^q ‖z‖^q J_q(θ)/π,  for the angle θ between x and z
        J₀ = π − θ,  J₁ = sin θ + (π − θ) cos θ,  J₂ = 3 sin θ cos θ + (π − θ)(1 + 2 cos²θ)

    A zero vector is at a right angle to every point, so order 0 gives it 1/2.

    Args:
        order: q, which is 0, 1 or 2.

    Example:
        >>> kmref.ArcCosine(0)([[1.0, 0.0]], [[1.0, 1.0], [0.0, 1.0]])
        array([[0.75, 0.5 ]])
    """

    _by_norms = True

    order: int = required(least=0, most=2, usual=(1, 0, 2))

    @staticmethod
    def formula(x: R, z: R, order: int) -> R:
        norms = geometric_mean(sqnorm(x), sqnorm(z))
        c = quotient(dot(x, z), norms)
        arc = ARCS[order](c, sine_squared(c, x, z))
        return (arc, norms * arc, sqnorm(x) * sqnorm(z) * arc)[order]

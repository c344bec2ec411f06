"""What a kernel can do, and the ways to combine kernels that keep them positive semidefinite."""

import numbers
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic import F64, R, normalize, power
from kmref.kernels import tiles
from kmref.kernels.formula import Formula, parameter, radial
from kmref.runtime import validation


@dataclass(frozen=True)
class Kernel(Formula):
    """A positive semidefinite function of two points. To define one, give its formula:

    @dataclass(frozen=True)
    class Cauchy(Kernel):
        lengthscale: float = 1.0

        @staticmethod
        def formula(x: R, z: R, lengthscale: R) -> R:
            return 1 / (1 + sqdist(x, z, lengthscale))
    """

    __array_ufunc__ = None  # so that a NumPy scalar times a kernel is a kernel

    def __call__(self, X: ArrayLike, Z: ArrayLike | None = None) -> F64:
        """The matrix K[i, j] = k(X[i], Z[j]). `k(X)` is `k(X, X)`, and exactly symmetric."""
        left, right = validation.point_pair(X, Z)
        return tiles.matrix(self, left, right)

    def diag(self, X: ArrayLike) -> F64:
        """The vector k(X[i], X[i])."""
        points = validation.points(X)
        return tiles.pairs(self, points, points)

    def normalized(self) -> "Kernel":
        """k(x, z) / √(k(x, x) k(z, z)), the cosine of the angle in feature space."""
        return Normalized(self)

    def __add__(self, other: "Kernel") -> "Kernel":
        if not isinstance(other, Kernel):
            raise TypeError(f"a kernel adds to a kernel, not to {other!r}; use Constant(c) for c")
        return Sum(self, other)

    def __mul__(self, other: "Kernel | float") -> "Kernel":
        if isinstance(other, Kernel):
            return Product(self, other)
        if not isinstance(other, numbers.Real):
            raise TypeError(f"a kernel multiplies a kernel or a number, not {other!r}")
        return Scaled(other, self)

    def __rmul__(self, scale: float) -> "Kernel":
        return self * scale

    def __pow__(self, exponent: int) -> "Kernel":
        return Power(self, exponent)


def require_kernel(kernel: object, name: str = "kernel") -> Kernel:
    """`kernel` itself, if it is one."""
    if not isinstance(kernel, Kernel):
        raise TypeError(f"{name} must be a kmref kernel such as RBF(1.0), not {kernel!r:.60}")
    return kernel


def _operand(kernel: Kernel, *looser: type) -> str:
    return f"({kernel!r})" if isinstance(kernel, looser) else repr(kernel)


@dataclass(frozen=True)
class Sum(Kernel):
    """k₁ + k₂: the two feature vectors, end to end."""

    left: Kernel
    right: Kernel

    @staticmethod
    @radial
    def formula(x: R, z: R, left: Callable[[R, R], R], right: Callable[[R, R], R]) -> R:
        return left(x, z) + right(x, z)

    def __repr__(self) -> str:
        return f"{self.left!r} + {_operand(self.right, Sum)}"


@dataclass(frozen=True)
class Product(Kernel):
    """k₁·k₂: every product of a feature of one with a feature of the other."""

    left: Kernel
    right: Kernel

    @staticmethod
    @radial
    def formula(x: R, z: R, left: Callable[[R, R], R], right: Callable[[R, R], R]) -> R:
        return left(x, z) * right(x, z)

    def __repr__(self) -> str:
        return f"{_operand(self.left, Sum)} * {_operand(self.right, Sum, Product, Scaled)}"


@dataclass(frozen=True)
class Scaled(Kernel):
    """c·k, for c ≥ 0."""

    scale: float = parameter(least=0, most=np.inf)
    kernel: Kernel = parameter()  # noqa: RUF009

    @staticmethod
    @radial
    def formula(x: R, z: R, scale: R, kernel: Callable[[R, R], R]) -> R:
        return scale * kernel(x, z)

    def __repr__(self) -> str:
        return f"{self.scale!r} * {_operand(self.kernel, Sum, Product, Scaled)}"


@dataclass(frozen=True)
class Power(Kernel):
    """k^q, for a whole q ≥ 0. A fractional power of a kernel need not be a kernel."""

    kernel: Kernel
    exponent: int = parameter(least=0, most=10**6)

    @staticmethod
    @radial
    def formula(x: R, z: R, kernel: Callable[[R, R], R], exponent: int) -> R:
        return power(kernel(x, z), exponent)

    def __repr__(self) -> str:
        return f"{_operand(self.kernel, Sum, Product, Scaled, Power)} ** {self.exponent}"


@dataclass(frozen=True)
class Normalized(Kernel):
    """k(x, z) / √(k(x, x) k(z, z))"""

    kernel: Kernel

    @staticmethod
    def formula(x: R, z: R, kernel: Callable[[R, R], R]) -> R:
        return normalize(kernel, x, z)

    def undefined_at(self, X: F64) -> str | None:
        rows = tiles.rows_of_zero_norm(self.kernel, X)
        return f"row {rows[0]} has k(x, x) = 0, so it cannot be normalised" if rows else None

    def __repr__(self) -> str:
        return f"{_operand(self.kernel, Sum, Product, Scaled, Power)}.normalized()"

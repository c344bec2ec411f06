"""The ways to combine kernels that keep them kernels. The operators of `Kernel` make these."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from kmref.arithmetic import F64, R, normalize, power
from kmref.kernels import tiles
from kmref.kernels.kernel import Kernel
from kmref.kernels.parameters import required
from kmref.kernels.spectra import Sampler, Spectrum


def operand(kernel: Kernel, *looser: type) -> str:
    """The kernel as text, in brackets if its operator is among those that bind `looser`."""
    return f"({kernel!r})" if isinstance(kernel, looser) else repr(kernel)


@dataclass(frozen=True)
class Sum(Kernel):
    """k₁ + k₂: the two feature vectors, end to end."""

    left: Kernel
    right: Kernel

    @staticmethod
    def formula(x: R, z: R, left: Callable[[R, R], R], right: Callable[[R, R], R]) -> R:
        return left(x, z) + right(x, z)

    def spectrum(self, draw: Sampler) -> Spectrum:
        return draw.mixture(self.left.spectrum(draw), self.right.spectrum(draw))

    def __repr__(self) -> str:
        return f"{self.left!r} + {operand(self.right, Sum)}"


@dataclass(frozen=True)
class Product(Kernel):
    """k₁·k₂: every product of a feature of one with a feature of the other."""

    left: Kernel
    right: Kernel

    @staticmethod
    def formula(x: R, z: R, left: Callable[[R, R], R], right: Callable[[R, R], R]) -> R:
        return left(x, z) * right(x, z)

    def spectrum(self, draw: Sampler) -> Spectrum:
        a, b = self.left.spectrum(draw), self.right.spectrum(draw)  # the densities convolve
        return a.joined(b, a.frequencies + b.frequencies, a.variance * b.variance)

    def __repr__(self) -> str:
        return f"{operand(self.left, Sum)} * {operand(self.right, Sum, Product, Scaled)}"


@dataclass(frozen=True)
class Scaled(Kernel):
    """c·k, for c ≥ 0."""

    scale: float = required(least=0, most=np.inf)
    kernel: Kernel = required()  # noqa: RUF009

    @staticmethod
    def formula(x: R, z: R, scale: R, kernel: Callable[[R, R], R]) -> R:
        return scale * kernel(x, z)

    def spectrum(self, draw: Sampler) -> Spectrum:
        inner = self.kernel.spectrum(draw)
        return replace(inner, variance=self.scale * inner.variance)

    def __repr__(self) -> str:
        return f"{self.scale!r} * {operand(self.kernel, Sum, Product, Scaled)}"


@dataclass(frozen=True)
class Power(Kernel):
    """k^q, for a whole q ≥ 0. A fractional power of a kernel need not be a kernel."""

    kernel: Kernel
    exponent: int = required(least=0, most=10**6)

    @staticmethod
    def formula(x: R, z: R, kernel: Callable[[R, R], R], exponent: int) -> R:
        return power(kernel(x, z), exponent)

    def __repr__(self) -> str:
        return f"{operand(self.kernel, Sum, Product, Scaled, Power)} ** {self.exponent}"


@dataclass(frozen=True)
class Normalized(Kernel):
    """The cosine of the angle between two feature vectors.

        k(x, z) = κ(x, z) / √(κ(x, x) κ(z, z)),  for the inner kernel κ

    `Kernel.normalized` makes it.
    """

    kernel: Kernel

    @staticmethod
    def formula(x: R, z: R, kernel: Callable[[R, R], R]) -> R:
        return normalize(kernel, x, z)

    def undefined_at(self, X: F64) -> str | None:
        if not self.kernel.is_definite and (below := tiles.pairs(self.kernel, X, X) < 0).any():
            return f"row {below.argmax()} has k(x, x) < 0, so it cannot be normalised"
        rows = tiles.rows_of_zero_norm(self.kernel, X)
        return f"row {rows[0]} has k(x, x) = 0, so it cannot be normalised" if rows else None

    def __repr__(self) -> str:
        return f"{operand(self.kernel, Sum, Product, Scaled, Power)}.normalized()"

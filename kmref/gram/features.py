"""The explicit features of the polynomial kernel, from the multinomial theorem."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmref.kernels import Polynomial, tiles
from kmref.runtime import validation
from kmref.runtime.arrays import F64, Index
from kmref.runtime.errors import PrecisionError, TooLargeError
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import parallel

_REMEDY = "the kernel gives the same inner products without them"


def polynomial_features(kernel: Polynomial, X: ArrayLike) -> F64:
    """The features φ of a polynomial kernel, so that φ(X) φ(Z)ᵀ = kernel(X, Z).

        φ_α(x) = √(q!) Πⱼ tⱼ^αⱼ / √(αⱼ!),  t = (√c, √γ x₁, ..., √γ x_d),  α₀ + ... + α_d = q

    Args:
        kernel: A `Polynomial`, (γ x·z + c)^q.
        X: The points, of shape (n, d).

    Returns:
        One row per point, of C(d + q, q) columns, or C(d + q − 1, q) if c = 0.

    Raises:
        TypeError: The kernel is not a `Polynomial`.
        PrecisionError: A feature overflows float64.
        TooLargeError: The features do not fit in memory.

    Example:
        >>> kmref.polynomial_features(kmref.Polynomial(2), [3.0])  # 1, √2 x and x²
        array([[1.    , 4.2426, 9.    ]])
    """
    if not isinstance(kernel, Polynomial):
        raise TypeError(f"kernel must be a kmref.Polynomial, not {kernel!r:.60}")
    points, q = validation.points(X), kernel.degree
    n, scales = len(points), np.full(points.shape[1], math.sqrt(kernel.gamma))
    if kernel.coef0:
        points = np.column_stack([np.ones(n), points])
        scales = np.append(math.sqrt(kernel.coef0), scales)
    count = _feature_count(n, len(scales), q)
    monomials, result = _Monomials.of(len(scales), q), np.empty((n, count), order="F")

    @np.errstate(over="ignore", under="ignore")
    def fill(rows: slice) -> None:
        mantissas, exponents = _factors(points[rows].T, scales, q)
        features = result[rows].T
        if (np.abs(exponents).max() + 1) * (len(monomials.levels) + 1) < 1000:
            monomials.combine(np.multiply, np.ldexp(mantissas, exponents), features)
            return
        # A factor may be out of range although the product is not.
        powers = np.empty(features.shape, np.int64)
        monomials.combine(np.add, exponents, powers)
        monomials.combine(np.multiply, mantissas, features)
        if not validation.all_finite(np.ldexp(features, powers, out=features)):
            raise PrecisionError(f"the features of {kernel} overflow float64 on X; rescale it")

    parallel(fill, tiles.spans(n, max(2**18 // count, 16)))
    return result


def _feature_count(n: int, variables: int, q: int) -> int:
    if min(variables - 1, q) > 64:
        raise TooLargeError(f"there are more than 1e37 features of degree {q}; {_REMEDY}")
    count = math.comb(variables + q - 1, q)
    needed = 8.0 * min(count, 10**100) * (n + 8 + 4 * min(n, 16))
    require_memory(needed, f"{n:,} rows of {min(count, 10**100):.3g} features", _REMEDY)
    return count


def _factors(x: F64, scales: F64, q: int) -> tuple[F64, NDArray[np.int64]]:
    """tⱼᵃ/√(a!) at [a, j], with √(q!) in those of t₀, as mantissas and powers of two."""
    # An extra row of ones gives 1/√(a!).
    given, given_power = np.frexp(np.vstack([x, np.ones(x.shape[1])]))
    scale, scale_power = np.frexp(np.append(scales, 1.0)[:, None])
    t, t_power = given * scale, given_power + scale_power
    mantissas, exponents = np.ones((q + 1, *t.shape)), np.zeros((q + 1, *t.shape), np.int64)
    for a in range(1, q + 1):
        mantissas[a], carry = np.frexp(mantissas[a - 1] * t / math.sqrt(a))
        exponents[a] = exponents[a - 1] + t_power + carry
    mantissas[:, 0] /= mantissas[q, -1]
    exponents[:, 0] -= exponents[q, -1]
    return mantissas[:, :-1], exponents[:, :-1]


@dataclass(frozen=True)
class _Monomials:
    """Each monomial is an earlier one times a power of a later variable; t₀ makes up the degree.

    Level k lists the parent, the variable and the power of those with k variables besides t₀.
    """

    levels: list[tuple[Index, Index, Index]]
    by_degree: list[tuple[int, Index]]  # a power of t₀, and the monomials that it completes

    @classmethod
    def of(cls, variables: int, q: int) -> _Monomials:
        last, spare = np.zeros(1, np.intp), np.full(1, q)
        levels, spares = [], [spare]
        while (children := (variables - 1 - last) * spare).any():
            parent = np.repeat(np.arange(len(last)), children)
            place = np.arange(len(parent)) - (np.cumsum(children) - children)[parent]
            step, lower = np.divmod(place, spare[parent])
            last, spare = last[parent] + 1 + step, spare[parent] - (lower + 1)
            levels.append((parent, last, lower + 1))
            spares.append(spare)
        spare = np.concatenate(spares)
        order = np.argsort(-spare, kind="stable")
        groups = np.split(order, np.flatnonzero(np.diff(spare[order])) + 1)
        return cls(levels, [(spare[group[0]], group) for group in groups])

    def combine(self, operation: np.ufunc, table: NDArray[Any], out: NDArray[Any]) -> None:
        """The product, or the sum, of the entries table[a, j] that make up each monomial."""
        partial = np.empty(out.shape, out.dtype)
        level, start = partial[:1], 1
        level[:] = operation.identity
        for parent, variable, power in self.levels:
            place = partial[start : (start := start + len(parent))]
            level = operation(level.take(parent, axis=0), table[power, variable], out=place)
        start = 0
        for power_of_t0, group in self.by_degree:
            place = out[start : (start := start + len(group))]
            operation(partial.take(group, axis=0), table[power_of_t0, 0], out=place)

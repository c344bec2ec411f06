"""Distances from every row of X to every row of Z, as compiled loops.

They subtract first, so that their error is small beside the result wherever the points lie. The
lengthscale is a vector of one number, or of one for each column.
"""

import math
from collections.abc import Callable

import numpy as np

from kmref.runtime.arrays import F64
from kmref.runtime.compiled import Written, compiled, muladd

# Rounding errors line up in a long sum of equal terms. Sums over at most this many columns keep a
# kernel within 4e-15 even then.
_COLUMNS_PER_SUM = 256
_FEW_ROWS = 16
_PANEL = 520  # points of Z at a time: four of their columns fit the fastest cache


def squares(X: F64, Z: F64, lengthscale: F64) -> F64:
    """‖(x − z)/ℓ‖²"""
    return _summed(_squares if len(lengthscale) == 1 else _weighted_squares, X, Z, lengthscale)


def sizes(X: F64, Z: F64, lengthscale: F64) -> F64:
    """‖(x − z)/ℓ‖₁"""
    return _summed(_sizes, X, Z, lengthscale)


def _summed(loop: Callable[[F64, F64, F64, F64], None], X: F64, Z: F64, lengthscale: F64) -> F64:
    if (d := X.shape[1]) > _COLUMNS_PER_SUM:
        halves, shared = (slice(d // 2), slice(d // 2, d)), len(lengthscale) == 1
        left, right = (
            _summed(loop, X[:, h], Z[:, h], lengthscale if shared else lengthscale[h])
            for h in halves
        )
        return np.add(left, right, out=left)
    if len(Z) < _FEW_ROWS < len(X):  # the loop is quick along long rows
        return np.ascontiguousarray(_summed(loop, Z, X, lengthscale).T)
    out = np.empty((len(X), len(Z)))
    loop(X, Z, lengthscale, out)
    return out


@compiled
def _squares(X: F64, Z: F64, lengthscale: F64, out: Written[F64]) -> None:
    _sweep(_add_square, 1 / math.frexp(lengthscale[0])[0] ** 2, X, Z, lengthscale, out)


@compiled
def _weighted_squares(X: F64, Z: F64, lengthscale: F64, out: Written[F64]) -> None:
    _sweep(_add_weighted_square, 1.0, X, Z, lengthscale, out)


@compiled
def _sizes(X: F64, Z: F64, lengthscale: F64, out: Written[F64]) -> None:
    _sweep(_add_size, 1.0, X, Z, lengthscale, out)


def _add_square(total: float, step: float, mantissa: float) -> float:
    return muladd(step, step, total)


def _add_weighted_square(total: float, step: float, mantissa: float) -> float:
    return muladd(step * (1 / (mantissa * mantissa)), step, total)


def _add_size(total: float, step: float, mantissa: float) -> float:
    return muladd(abs(step), 1 / mantissa, total)


def _sweep(
    add: Callable[[float, float, float], float],
    factor: float,
    X: F64,
    Z: F64,
    lengthscale: F64,
    out: F64,
) -> None:
    """Add the terms of four columns at a time to every entry, times `factor`.

    With ℓ = mantissa·2ᵉ, the points are divided by 2ᵉ. That is exact, and keeps squares in range.
    """
    d = X.shape[1]
    x, z, scale, mantissa = np.empty(4), np.empty((4, _PANEL)), np.empty(4), np.empty(4)
    for left in range(0, len(Z), _PANEL):
        width = min(_PANEL, len(Z) - left)
        for start in range(0, d, 4):
            for c in range(4):
                length = lengthscale[(start + c) % len(lengthscale)]
                mantissa[c] = math.frexp(length)[0]
                scale[c] = mantissa[c] / length
            m0, m1, m2, m3 = mantissa[0], mantissa[1], mantissa[2], mantissa[3]
            for j in range(width):
                for c in range(4):
                    z[c, j] = Z[left + j, start + c] * scale[c] if start + c < d else 0.0
            for i in range(len(X)):
                for c in range(4):
                    x[c] = X[i, start + c] * scale[c] if start + c < d else 0.0
                x0, x1, x2, x3 = x[0], x[1], x[2], x[3]  # by name, they stay in registers
                row = out[i, left:]
                for j in range(width):
                    total = add(add(0.0, x0 - z[0, j], m0), x1 - z[1, j], m1)
                    total = add(add(total, x2 - z[2, j], m2), x3 - z[3, j], m3)
                    row[j] = muladd(factor, total, row[j] if start else 0.0)

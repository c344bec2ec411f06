"""Sums and products that keep their rounding errors. They are for use inside compiled loops."""

from typing import TypeVar

from kmref.runtime.arrays import F64
from kmref.runtime.compiled import fma

N = TypeVar("N", float, F64)


def two_sum(a: N, b: N) -> tuple[N, N]:
    """a + b as it rounds, and exactly what that leaves out (Knuth)."""
    total = a + b
    share = total - a
    return total, (a - (total - share)) + (b - share)


def two_product(a: float, b: float) -> tuple[float, float]:
    """a·b as it rounds, and exactly what that leaves out, unless that underflows."""
    product = a * b
    return product, fma(a, b, -product)


def determinant(a: float, b: float, c: float, d: float) -> float:
    """ad − bc, within two roundings however they cancel (Kahan)."""
    product, error = two_product(b, c)
    return fma(a, d, -product) - error


def accurate_sum(terms: F64) -> float:
    """Σ terms, within two roundings however they cancel. `terms` is overwritten.

    Each pass leaves its rounding errors in `terms`, until they are small enough to add plainly.
    """
    total = 0.0
    while True:
        rest = size = 0.0
        for k in range(len(terms)):
            total, terms[k] = two_sum(total, terms[k])
            rest, size = rest + terms[k], size + abs(terms[k])
        if not len(terms) * size > abs(total):
            return total + rest

"""A proved enclosure of vᵀSv, at the cost of a few matrix products.

Each number is cut into integer digits so short that float64 multiplies and adds them exactly,
in any order. Python's integers then put the pieces together.
"""

from collections.abc import Iterator
from fractions import Fraction

import numpy as np

from kmref.gram import matrices
from kmref.runtime.arrays import F64

_BITS = 16  # 2·16 bits for a product leave 21 for the sum, so rows may have two million entries
_VECTOR_DIGITS = 3
_MATRIX_DIGITS = 8


def shortened(v: F64) -> F64:
    """v over its largest entry, rounded to the digits that `enclose` takes."""
    unit = 2.0 ** (_BITS * _VECTOR_DIGITS)
    short: F64 = np.rint(v / v[np.argmax(np.abs(v))] * unit) / unit
    return short


def _digits(values: F64, count: int) -> Iterator[F64]:
    """Integers d₁, d₂, ... with values = Σ dₖ 2^(−16k), but for a rest under 2^(−16·count)."""
    for _ in range(count):
        values = values * 2.0**_BITS
        yield (digit := np.rint(values))
        values -= digit


def _joined(digits: F64) -> list[int]:
    """The integer that each row spells."""
    places = [1 << (_BITS * k) for k in reversed(range(digits.shape[1]))]
    return [sum(int(d) * p for d, p in zip(row, places, strict=True)) for row in digits.tolist()]


def enclose(S: F64, v: F64) -> tuple[Fraction, Fraction]:
    """Bounds on vᵀSv, for |S| ≤ 1 and a `shortened` v. Entries of S may have underflowed."""
    V = np.column_stack(list(_digits(v, _VECTOR_DIGITS)))
    whole, total = _joined(V), 0
    for rows in matrices.strips(S):
        part = 0
        for digit in _digits(S[rows], _MATRIX_DIGITS):
            products = zip(whole[rows], _joined(digit @ V), strict=True)
            part = (part << _BITS) + sum(a * b for a, b in products)
        total += part
    unit = Fraction(1, 1 << (_BITS * (_MATRIX_DIGITS + 2 * _VECTOR_DIGITS)))
    rest = sum(map(abs, whole)) ** 2
    return (total - rest) * unit, (total + rest) * unit

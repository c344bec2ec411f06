"""The vocabulary in exact fractions, for what no ball can decide: a tie, or singularity.

It applies where every kernel value is a finite binary fraction, as for dot-product kernels. Use it
at a precision that holds those values exactly. Any other number raises NotRational.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import NoReturn, Self

import numpy as np
from flint import arb, fmpq, fmpq_mat
from numpy.typing import ArrayLike

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import elementwise
from kmref.kernels import balls
from kmref.linalg.matrices import Factor, Gram, Matrix, computed

_WIDEST_EXPONENT = 2**15


class NotRational(Exception):
    """Some value is not known as a fraction."""


class Fractions(Ball):
    """An array of python-flint `fmpq`, with the arithmetic of `Ball`."""

    __slots__ = ()

    @classmethod
    def exact(cls, values: ArrayLike) -> Self:
        return cls.of(Ball.exact(values))

    @classmethod
    def of(cls, values: Ball) -> Self:
        return cls(elementwise(_fraction, values.entries))

    def map(self, function: Callable[..., arb], *others: Self) -> Self:
        first, *rest = (Ball(elementwise(arb, each.entries)) for each in (self, *others))
        return self.of(first.map(function, *rest))

    def __matmul__(self, other: Self) -> Self:
        return type(self)(self.entries @ other.entries)

    def _integer(self, value: int) -> Self:
        return type(self)(fmpq(value))

    def rounded(self) -> F64:
        return elementwise(_nearest, self.entries).astype(np.float64)


def _fraction(x: arb) -> fmpq:
    if not (x.is_finite() and x.is_exact()) or abs(x.man_exp()[1]) > _WIDEST_EXPONENT:
        raise NotRational
    return x.fmpq()


def _nearest(x: fmpq) -> float:
    try:
        return int(x.p) / int(x.q)  # Python rounds this correctly, with ties to even
    except OverflowError:
        return math.inf


class FractionGram(Gram[Ball]):
    def array(self, values: F64 | float) -> Fractions:
        return Fractions.exact(values)

    def entries(self, X: F64, Z: F64) -> Fractions:
        # Pair by pair: a block expands its distances, and then k(x, x) is no longer exact.
        rows = [Fractions.of(balls.pairs(self.kernel, np.broadcast_to(x, Z.shape), Z)) for x in X]
        return Fractions([row.entries for row in rows])

    def diagonal(self, X: F64) -> Fractions:
        return Fractions.of(balls.pairs(self.kernel, X, X))

    def factor(self, X: F64, shift: Ball) -> "FractionFactor":
        A = self.entries(X, X).entries
        A.flat[:: len(A) + 1] = A.diagonal() + shift.entries
        return FractionFactor(fmpq_mat(A.tolist()))


@dataclass(frozen=True, eq=False)
class FractionFactor(Factor[Ball]):
    A: fmpq_mat

    def solve(self, B: Matrix[Ball]) -> Fractions:
        """It raises ZeroDivisionError if A is singular."""
        right = computed(B).entries
        solution = self.A.solve(fmpq_mat(right.reshape(len(right), -1).tolist()))
        return Fractions(np.array(solution.tolist(), dtype=object).reshape(right.shape))

    def inverse(self) -> Fractions:
        return Fractions(self.A.inv().tolist())

    def log_determinant(self) -> NoReturn:
        raise NotRational

"""The same system in exact fractions, for what no ball can decide: a tie, or singularity.

It applies where every kernel value is a finite binary fraction, as for dot-product kernels.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np
from flint import arb, fmpq, fmpq_mat
from numpy.typing import ArrayLike

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import elementwise
from kmref.kernels import balls
from kmref.methods.enclosures import BallSystem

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

    def as_matrix(self) -> fmpq_mat:
        rows, columns = self.entries.shape
        return fmpq_mat(rows, columns, self.entries.ravel().tolist())

    def __matmul__(self, other: Self) -> Self:
        return type(self)((self.as_matrix() * other.as_matrix()).tolist())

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


def _root(x: fmpq) -> fmpq:
    root = fmpq(abs(x.p).isqrt(), x.q.isqrt())
    if root * root != x:
        raise NotRational
    return root


@dataclass(frozen=True, eq=False)
class RationalSystem(BallSystem):
    """Use it at a precision that holds every kernel value exactly. It may raise NotRational."""

    def exact(self, values: F64 | float) -> Ball:
        return Fractions.exact(values)

    def block(self, X: F64, Z: F64) -> Fractions:
        # Pair by pair: a block expands its distances, and then k(x, x) is no longer exact.
        rows = [Fractions.of(balls.pairs(self.kernel, np.broadcast_to(x, Z.shape), Z)) for x in X]
        return Fractions([row.entries for row in rows])

    def diagonal(self, Z: F64) -> Ball:
        return Fractions.of(super().diagonal(Z))

    def sqrt(self, squares: Ball) -> Ball:
        return Fractions(elementwise(_root, squares.entries))

    @cached_property
    def matrix(self) -> fmpq_mat:
        noise = np.diag(np.broadcast_to(self.noise, len(self.X)))
        return (self.block(self.X, self.X) + Fractions.exact(noise)).as_matrix()

    def solve(self, B: Ball) -> Ball:
        return Fractions(self.matrix.solve(Fractions(B.entries).as_matrix()).tolist())

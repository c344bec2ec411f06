"""The polynomials of a trend, in a basis that suits the points whatever their offset and scale.

Of the points, as many *anchors* are chosen as the trend has terms. Basis polynomial j is 1 at
anchor j and 0 at the others, as in Lagrange's interpolation. The anchors lie far apart, so that no
basis polynomial is much above 1 at any of the points.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from flint import arb, fmpq_mat
from scipy.linalg import lapack

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import at_rising_precision, require_room
from kmref.kernels.definiteness import TRENDS
from kmref.linalg.float64 import CONDITION_LIMIT
from kmref.linalg.fractions import Fractions
from kmref.linalg.matrices import N, raw
from kmref.runtime.arrays import Index, frozen
from kmref.runtime.caching import cached_property
from kmref.runtime.errors import PrecisionError, SingularError
from kmref.runtime.memory import require_memory
from kmref.runtime.validation import all_finite

_MOST_GROWTH = 2048  # past it, the basis is evaluated in balls


def term_count(dims: int, degree: int) -> int:
    return math.comb(dims + degree, degree)


def monomials(array: Callable[[F64], N], X: F64, degree: int, centre: F64, scale: F64) -> N:
    """The columns 1, then each tᵢ, then each tᵢtⱼ for i ≤ j, where t = (x − centre)/scale."""
    T = array(np.ones((len(X), 1 + X.shape[1] * (degree > 0))))
    if degree > 0:
        raw(T)[:, 1:] = raw((array(X) - array(centre)) / array(scale))
    if degree < 2:
        return T
    i, j = np.tri(X.shape[1] + 1, dtype=bool).T.nonzero()
    return T[:, i] * T[:, j]


def centre_and_scale(X: F64) -> tuple[F64, F64]:
    """Each column's median, and a power of two near its usual distance from there."""
    centre = np.sort(X, axis=0)[len(X) // 2]
    gaps = np.sort(np.abs(X - centre), axis=0)
    usual = gaps[3 * len(X) // 4]
    return centre, np.ldexp(0.5, np.frexp(np.where(usual > 0, usual, gaps[-1]))[1])


def nearest(in_balls: Callable[[], Ball], what: str, scale: float = 1.0) -> F64:
    """Each entry to within a rounding of itself, or of `scale` if that is larger."""

    def attempt() -> F64 | None:
        values = in_balls().nearest(scale)
        return None if np.isnan(values).any() else values

    return at_rising_precision(attempt, f"no precision gives {what}")


@dataclass(frozen=True, eq=False)
class Polynomials:
    """`anchors` are rows of X, and S holds those points. `inverse` is that of their monomials.

    The basis carries `growth` rounding errors in float64. Where those would be too many there is
    no `inverse`, and the basis is rounded from balls.
    """

    degree: int
    centre: F64
    scale: F64
    X: F64
    anchors: Index
    inverse: F64 | None = field(default=None, repr=False)
    growth: float = 1.0

    @classmethod
    @np.errstate(all="ignore")
    def on(cls, X: F64, degree: int, merit: F64 | None = None, *, exact: bool = False) -> Self:
        """Points of more `merit` make better anchors. An `exact` fit takes any that will do."""
        (n, d), p = X.shape, term_count(X.shape[1], degree)
        subject = f"the points cannot determine a {TRENDS[degree]} trend"
        if n < p:
            raise SingularError(f"{subject}: in {d} columns it has {p:,} terms, and they are {n:,}")
        if degree == 0:
            first = np.array([0 if merit is None else merit.argmax()])
            return cls(0, X[0], np.ones(d), X, first, np.ones((1, 1)))
        require_memory(64 * n * p, f"a trend of {p:,} terms on {n:,} points", "use a lower trend")
        centre, scale = centre_and_scale(X)
        P = monomials(np.asarray, X, degree, centre, scale)
        sizes = np.abs(P).max(axis=1)
        # The rounding errors of a far point can outweigh all the rest, hence the second try.
        for weights in (np.ones(n) if merit is None else merit, 1 / sizes) if all_finite(P) else ():
            anchors = lapack.dgeqp3(P.T * weights, overwrite_a=1)[1][:p].astype(np.intp) - 1
            factors, pivots, singular = lapack.dgetrf(P[anchors])
            inverse = lapack.dgetrs(factors, pivots, np.eye(p))[0]
            if not singular and (np.abs(inverse) @ sizes[anchors]).max() < CONDITION_LIMIT:
                found = cls(degree, centre, scale, X, anchors)
                growth = float((np.abs(P[anchors]) @ np.abs(inverse).sum(axis=1)).max() / p**0.5)
                fast = growth <= _MOST_GROWTH
                return replace(found, inverse=inverse, growth=growth) if fast else found
        shape = "hyperplane" if degree == 1 else "quadric"
        cause = f"{subject}: they lie on one {shape}, as when a column of X is constant"
        if not exact:
            raise PrecisionError(
                f"{cause}, to working precision. Use a lower trend, or drop a dependent column"
            )
        P = monomials(Fractions.exact, X, degree, X[0], np.ones(d)).entries
        echelon, rank = fmpq_mat(P.T.tolist()).rref()
        if rank < p:
            raise SingularError(f"{cause}. Use a lower trend, or drop a dependent column")
        anchors = (np.array(echelon.tolist()) != 0).argmax(axis=1)
        return cls(degree, X[0], np.ones(d), X, anchors)

    def __len__(self) -> int:
        return len(self.anchors)

    @cached_property
    def S(self) -> F64:
        return self.X[self.anchors]

    @cached_property
    def _on_X(self) -> F64:
        P = self._in_float64(self.X)
        P[self.anchors] = np.eye(len(self))
        return frozen(P)

    def at(self, array: Callable[[F64], N], Z: F64) -> N:
        """A row for each point and a column for each anchor, in the arithmetic of `array`."""
        if self.degree == 0:
            return array(np.ones((len(Z), 1)))
        if isinstance(array(np.ones(())), np.ndarray):
            return array(self._on_X if Z is self.X else self._in_float64(Z))
        require_room(len(Z) * len(self))
        square = self._monomials(array, self.S)
        assert isinstance(square, Ball)
        if isinstance(square, Fractions):
            inverse: Ball = Fractions(fmpq_mat(square.entries.tolist()).inv().tolist())
        else:
            inverse = Ball.from_matrix(square.to_matrix().inv(nonstop=True))
        return self._monomials(array, Z) @ inverse

    @np.errstate(all="ignore")
    def _in_float64(self, Z: F64) -> F64:
        remedy = "predict fewer points at a time"
        require_memory(32 * len(Z) * len(self), f"the trend at {len(Z):,} points", remedy)
        if self.inverse is None:
            values = nearest(lambda: self.at(Ball.exact, Z), "the trend's basis")
        else:
            values = self._monomials(np.asarray, Z) @ self.inverse
        if not all_finite(values):
            raise PrecisionError("the trend overflows float64 so far from the training points")
        return values

    def log_volume(self, array: Callable[[F64], N]) -> N:
        """log |det| of the plain monomials 1, xᵢ and xᵢxⱼ at the anchors."""

        def in_balls() -> Ball:
            plain = monomials(Ball.exact, self.S, self.degree, self.centre, 1 + 0 * self.scale)
            return Ball(arb.log(abs(plain.to_matrix().det())))

        if isinstance(zero := array(np.zeros(())), Ball):
            return zero + in_balls()
        if self.inverse is None:
            return array(nearest(in_balls, "the trend's volume"))
        powers = len(self) * self.degree / (len(self.scale) + 1)  # of each column, in all
        return array(powers * np.log(self.scale).sum() - np.linalg.slogdet(self.inverse)[1])

    def _monomials(self, array: Callable[[F64], N], Z: F64) -> N:
        return monomials(array, Z, self.degree, self.centre, self.scale)

"""The coordinates v(x) = L⁻¹k(S, x), where k(S, S) = LLᵀ is singular to float64.

Only the way to v is ill conditioned: each of its entries is a smooth function of x, of norm 1. So
L is found with as many bits as it needs, which costs nothing for each row, and float64 then does
one of two things. It divides by the rounded L, which loses half the digits that factoring would.
Or, if that is still too many, it interpolates v from well-spread landmarks.
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Self

import numpy as np
from flint import arb, ctx
from scipy.linalg import lapack

from kmref.arithmetic import F64, Ball
from kmref.arithmetic.ball import at_rising_precision, working_precision
from kmref.kernels import tiles
from kmref.linalg.balls import BallGram
from kmref.linalg.cancellation import SECONDS, at_this_precision
from kmref.linalg.float64 import SMALLEST
from kmref.linalg.projection import divide
from kmref.linalg.span import Span, blocks
from kmref.runtime.arrays import Mask
from kmref.runtime.errors import PrecisionError
from kmref.runtime.progress import progress
from kmref.runtime.threads import blas_for, parallel

_SAMPLE = 1200  # rows that landmarks are chosen from, at each stage
_FEW_LANDMARKS, _MOST_WITH_MARGIN, _MOST_LANDMARKS = 150, 300, 1000
_COVERED = 2**12  # roundoffs of k(x, x) that the landmarks may leave out
_NEGLIGIBLE, _TOLERABLE, _HOPELESS = 1e-9, 1e-5, 1e-2  # errors in v, from dividing by the rounded L


class LongFactor:
    """L in long floating point, for the points of a span. `loss` is about roundoff·‖L⁻¹‖."""

    def __init__(self, span: Span) -> None:
        self.k, self.S = BallGram(span.kernel), span.points
        self.bits, self.L, size = at_rising_precision(self._factored, "no precision factors it")
        self.loss = span.roundoff * size

    def _factored(self) -> tuple[int, Ball, float] | None:
        require_quick(len(self.S) * self._cost_of_a_point() / 2)
        K, D = self.k.entries(self.S, self.S), self.k.diag(self.S).map(arb.sqrt)
        if (L := _cholesky(K, (D * D).entries * arb(2) ** (64 - ctx.prec))) is None:
            return None
        probe = D * Ball.exact(np.random.default_rng(0).normal(size=len(D)))
        size = max(abs(_divided(L, probe[:, None])).entries.flat)
        rounding = (K.map(arb.rad) / D / D[:, None]).total().total().entries + arb(2) ** -ctx.prec
        return (ctx.prec, L, float(size)) if rounding * size * size < 2.0**-64 else None

    def _cost_of_a_point(self) -> float:
        return at_this_precision(len(self.S) * (1 + len(self.S) / 200))

    def cost(self, points: int) -> float:
        with working_precision(self.bits):
            return points * self._cost_of_a_point()

    def coordinates(self, X: F64) -> F64:
        """v as a column for each point, to float64's last digits."""
        require_quick(self.cost(len(X)))
        with working_precision(self.bits):
            return _divided(self.L, self.k.entries(self.S, X)).midpoint()


def require_quick(cost: float) -> None:
    if cost > 2 * SECONDS:
        raise PrecisionError("long floating point would take more than some seconds")


def _cholesky(A: Ball, least: F64) -> Ball | None:
    """Of the centres of the balls, whose radii would grow far faster than the errors do."""
    if (n := len(A)) == 1:
        return Ball([[pivot.sqrt().mid()]]) if (pivot := A.entries[0, 0].mid()) > least[0] else None
    top, bottom = slice(n // 2), slice(n // 2, n)
    if (first := _cholesky(A[top, top], least[top])) is None:
        return None
    below = _divided(first, A[top, bottom]).T
    if (second := _cholesky(A[bottom, bottom] - below @ below.T, least[bottom])) is None:
        return None
    zeros = np.full(below.T.entries.shape, arb(0))
    return Ball(np.block([[first.entries, zeros], [below.entries, second.entries]]))


def _divided(L: Ball, B: Ball) -> Ball:
    if (n := len(L)) == 1:
        return (B / L).map(arb.mid)
    top, bottom = slice(n // 2), slice(n // 2, n)
    first = _divided(L[top, top], B[top])
    second = _divided(L[bottom, bottom], B[bottom] - L[bottom, top] @ first)
    return Ball(np.vstack([first.entries, second.entries]))


@dataclass(frozen=True, eq=False)
class Coordinates:
    """v(x) ≈ G·L⁻¹k(T, x), for landmarks T with the factor L. Without G, T is S itself.

    `nudge` moves each kernel value by that share, to show what rounding does.
    """

    span: Span
    T: F64
    L: F64
    G: F64 | None = None
    nudge: float = 0.0

    def __call__(self, X: F64, elsewhere: Callable[[F64], F64]) -> F64:
        """A column for each point. Those that the landmarks do not cover come from `elsewhere`."""
        V, left_out = self.projected(X)
        if self.G is None:
            return V
        V, far = self.G @ V, ~self._covers(left_out)
        if far.any():
            V[:, far] = elsewhere(X[far])
        return V

    def projected(self, X: F64) -> tuple[F64, F64]:
        """L⁻¹k(T, X), and the share of each k(x, x) that it leaves out."""
        K, squares = tiles.matrix(self.span.kernel, self.T, X), self.span.k.diag(X) + SMALLEST
        if self.nudge:
            lengths = np.sqrt(self.span.k.diag(self.T))
            K += _noise(K) * np.outer(self.nudge * lengths, np.sqrt(squares))
        V = divide(K, self.L)
        return V, 1 - np.einsum("ij,ij->j", V, V) / squares

    def roundings(self) -> F64:
        """A column for what each kernel value's rounding does to v, where k(x, x) = 1."""
        moves = divide(np.diag(self.span.roundoff * np.sqrt(self.span.k.diag(self.T))), self.L)
        return moves if self.G is None else self.G @ moves

    def misses(self, X: F64) -> F64:
        """A bound on how far interpolation puts v from its true value."""
        if self.G is None:
            return np.zeros(len(X))
        share = np.abs(self.projected(X)[1])
        return np.sqrt(np.where(self._covers(share), share, 0) * self.span.k.diag(X))

    def _covers(self, left_out: F64) -> Mask:
        return np.abs(left_out) <= _COVERED * self.span.roundoff

    @classmethod
    def among(cls, span: Span, pool: F64, seed: int, most: int) -> Self | None:
        """Landmarks that cover the pool, if `most` do. Random weights vary the pivots."""
        pool = pool[span.k.diag(pool) > SMALLEST]
        D = np.sqrt(span.k.diag(pool)) * np.random.default_rng(seed).uniform(0.6, 1, len(pool))
        K = tiles.matrix(span.kernel, pool, pool) / D / D[:, None]
        with blas_for(len(pool)):
            L, order, rank, _ = lapack.dpstrf(K.T, 16 * span.roundoff, lower=1, overwrite_a=1)
        kept = order[:rank] - 1
        L = np.asfortranarray(np.tril(L[:rank, :rank]) * D[kept, None])
        return cls(span, pool[kept], L) if rank <= most else None

    def of(self, factor: LongFactor) -> Self:
        """These landmarks, as a way to the coordinates of `factor`."""
        G = divide(np.ascontiguousarray(factor.coordinates(self.T).T), self.L).T
        return replace(self, G=G)


def two_ways(span: Span, factor: LongFactor, X: F64) -> list[Coordinates]:
    """Two approximations to v on the rows of X, whose errors are unrelated."""
    most = _MOST_LANDMARKS if factor.loss > _TOLERABLE else _FEW_LANDMARKS
    if factor.loss > _NEGLIGIBLE and (ways := _landmarks(span, X, most)):
        return [ways[0].of(factor), replace(ways[1].of(factor), nudge=span.roundoff)]
    if factor.loss > _HOPELESS:
        raise PrecisionError(f"{_MOST_LANDMARKS} landmarks do not cover the data")
    L = np.asfortranarray(factor.L.midpoint())
    nudged = np.asfortranarray(L + L * span.roundoff * _noise(L))
    return [
        Coordinates(span, factor.S, L),
        Coordinates(span, factor.S, nudged, None, span.roundoff),
    ]


def _noise(A: F64) -> F64:
    """From −2 to 2, a hash of each entry and its row: equal columns move alike, as they round."""
    odd = np.random.default_rng(0).integers(2**62, size=(len(A), 1)) * 2 + 1
    return np.asarray(A.view(np.int64) * odd * 2.0**-62)


def _landmarks(span: Span, X: F64, most: int) -> list[Coordinates]:
    """From a sample of the rows, those that it covers worst, and if possible a margin around."""
    rng = np.random.default_rng(0)
    sample = X[rng.integers(len(X), size=_SAMPLE)]
    if (first := Coordinates.among(span, np.vstack([span.basis, sample]), 0, most)) is None:
        return []
    jobs, worst, gaps = blocks(len(X), len(first.T)), X[:0], np.empty(0)
    with progress("choosing landmarks", len(jobs)) as done:
        for batch in tiles.spans(len(jobs), 16):
            found = parallel(lambda rows: first.projected(X[rows])[1], jobs[batch])
            worst = np.vstack([worst, *(X[rows] for rows in jobs[batch])])
            gaps = np.concatenate([gaps, *found])
            kept = np.argsort(-gaps)[:_SAMPLE]
            worst, gaps = worst[kept], gaps[kept]
            done(batch.stop)
    pool = np.vstack([first.T, worst, sample[: _SAMPLE // 2]])
    pools = [(pool, _MOST_LANDMARKS)]
    if len(first.T) < _FEW_LANDMARKS:
        pools.insert(0, (np.vstack([pool, _margin(span, first.T, rng)]), _MOST_WITH_MARGIN))
    for points, limit in pools:
        if one := Coordinates.among(span, points, 1, limit):
            other = Coordinates.among(span, points, 2, _MOST_LANDMARKS)
            return [one, other] if other else []
    return []


def _margin(span: Span, T: F64, rng: np.random.Generator) -> F64:
    """Points beyond T that the kernel still ties to it, where a forecast may be asked for."""
    rows = T[rng.integers(len(T), size=_SAMPLE)]
    points = rows + (rows - T.mean(axis=0)) * 2 ** rng.uniform(-5, 5, (_SAMPLE, 1))
    try:
        ties = span.kernel(points, T) / np.sqrt(np.outer(span.k.diag(points), span.k.diag(T)))
    except ValueError:  # the kernel has no value there
        return T[:0]
    return np.asarray(points[np.abs(ties).max(axis=1) > 1e-9])

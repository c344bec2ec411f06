"""Σᵢⱼ A[i, j] B[π(i), π(j)] for many orders π, fast, with a bound on its rounding.

MMD and HSIC are such sums of centred matrices. A multiple of I in either adds the same to every
order, and for a narrow kernel it would swamp the rest, so it is taken out before any rounding.
"""

import contextlib
import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from scipy.linalg.lapack import dpstrf

from kmref.arithmetic.ball import Ball, at_rising_precision
from kmref.gram import matrices
from kmref.gram.centering import center, centered, u_centered
from kmref.gram.entry_errors import EntryErrors, product_error
from kmref.kernels import Kernel, tiles
from kmref.linalg import M, diagonal, total, with_diagonal
from kmref.linalg.balls import BallGram
from kmref.linalg.cancellation import SECONDS, at_this_precision, cost_of_gram
from kmref.linalg.float64 import Float64Gram
from kmref.linalg.matrices import KernelMatrix
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Index
from kmref.runtime.errors import PrecisionError
from kmref.runtime.threads import parallel

_FLOPS_PER_GATHER = 16  # what a matrix product does in the time that shuffling one entry takes
_WORTH_FACTORING = 100  # rows
_STRIP_ENTRIES = 2**17  # with fewer, threads spend their time waiting for the interpreter


@dataclass(frozen=True, eq=False)
class Shuffled:
    """`sums(orders)` has the sum for each row of `orders`, less a constant, in `unit`s.

    `errors` bound their error, each more sharply and more slowly than the last. The statistic is
    the sum times its `weight`.
    """

    sums: Callable[[Index], F64]
    errors: Iterator[float]
    unit: float
    weight: float


def shuffled_labels(
    kernel: Kernel, X: F64, n: int, unbiased: bool, weight: float, careful: bool
) -> Shuffled:
    """For an A that is 1 on the first n rows and columns, and 0 elsewhere.

    If `careful`, the centring is done in balls, where that takes only seconds.
    """
    side = _Side.of(EntryErrors.of(kernel, X), unbiased, careful)

    def sums(orders: Index) -> F64:
        chosen = np.zeros(orders.shape)
        np.put_along_axis(chosen, orders[:, :n], 1.0, axis=1)
        return np.asarray(np.vecdot(chosen @ side.matrix, chosen))

    return Shuffled(sums, (n * error for error in side.errors()), side.unit, weight)


def shuffled_rows(
    x: tuple[Kernel, F64], y: tuple[Kernel, F64], unbiased: bool, weight: float, careful: bool
) -> Shuffled:
    """For two kernels with their points, by whichever of three ways is the fastest."""
    left, right = EntryErrors.of(*x), EntryErrors.of(*y)
    n = len(left.X)
    if (
        n >= _WORTH_FACTORING
        and not careful
        and (found := _low_rank(left, right, unbiased, weight))
    ):
        return found
    A, B = _Side.of(left, unbiased, careful), _Side.of(right, unbiased, careful)
    sums = partial(_all_at_once, A.matrix, B.matrix)
    if n >= _WORTH_FACTORING:
        sums = partial(_on_threads, partial(_by_strips, _folded(A.matrix), B.matrix))
    both = zip(A.errors(), B.errors(), strict=True)
    errors = (product_error((A.norm, B.norm), pair) for pair in both)
    return Shuffled(sums, errors, A.unit * B.unit, weight)


@dataclass(frozen=True, eq=False)
class _Side:
    """The part of a Gram matrix that the order changes, over a `unit` that keeps it in range."""

    matrix: F64
    norm: float
    unit: float
    entries: EntryErrors | None  # or else it is correctly rounded
    diagonal_varies: bool = True

    @classmethod
    def of(cls, entries: EntryErrors, unbiased: bool, careful: bool) -> Self:
        if careful and not entries.is_constant:
            with contextlib.suppress(PrecisionError):
                return at_rising_precision(partial(cls._in_balls, entries, unbiased), "")
        A = _varying(Float64Gram(entries.formula)(entries.X), unbiased)
        norm = matrices.norm(A)
        unit = math.ldexp(1, math.frexp(max(norm, 1e-290))[1])
        A /= unit
        varies = not unbiased and not entries.kernel.is_stationary
        return cls(A, norm / unit, unit, None if entries.is_constant else entries, varies)

    @classmethod
    def _in_balls(cls, entries: EntryErrors, unbiased: bool) -> Self | None:
        if at_this_precision(4 * cost_of_gram(entries.X)) > SECONDS:
            raise PrecisionError
        balls = _varying(BallGram(entries.kernel)(entries.X), unbiased)
        unit = max(ball.abs_upper() for ball in balls.entries.flat)
        if np.isnan(A := (balls / Ball(unit)).nearest(scale=1 / len(balls))).any():
            return None
        return cls(A, matrices.norm(A), float(unit), None)

    def errors(self) -> Iterator[float]:
        """Of its entries, roughly and then sharply, with the worst that two nested sums can add."""
        summing = 2 * (len(self.matrix) + 2) * UNIT_ROUNDOFF * self.norm
        if self.entries is None:
            yield from (summing, summing)
            return
        yield summing + min(self.entries.rough_norm / self.unit, 1e150)
        yield summing + min(self.entries.norm(diagonal=self.diagonal_varies) / self.unit, 1e150)


def _varying(lazy: KernelMatrix[M], unbiased: bool) -> M:
    """The U-centred K; or else HKH, less the multiple of H that leaves it a trace of 0."""
    if unbiased:
        return u_centered(lazy)
    K, n = lazy.computed(), len(lazy.X)
    deviations = diagonal(K) - K[0, 0]
    level = total(total(with_diagonal(K, 0))) / max(n * (n - 1), 1)
    return centered(with_diagonal(K, deviations - total(deviations) / n + level))


def _all_at_once(A: F64, B: F64, orders: Index) -> F64:
    n = len(A)
    pieces = [orders[part] for part in tiles.spans(len(orders), max(2**16 // n**2, 1))]
    shuffled = (B.take(p[:, :, None] * n + p[:, None]) for p in pieces)
    return np.concatenate([each.reshape(len(each), -1) @ A.ravel() for each in shuffled])


def _on_threads(one: Callable[[Index], float], orders: Index) -> F64:
    return np.array(parallel(one, list(orders)))


def _folded(A: F64) -> list[tuple[slice, F64]]:
    """Strips from the diagonal to the right, doubled where they also stand for their mirror."""
    strips = tiles.spans(len(A), max(_STRIP_ENTRIES // len(A), 16))
    return [(rows, np.hstack([A[rows, rows], 2 * A[rows, rows.stop :]])) for rows in strips]


def _by_strips(A: list[tuple[slice, F64]], B: F64, order: Index) -> float:
    found = 0.0
    for rows, strip in A:
        shuffled = B.take(order[rows], axis=0).take(order[rows.start :], axis=1)
        found += np.vecdot(strip, shuffled).sum()
    return found


def _low_rank(
    left: EntryErrors, right: EntryErrors, unbiased: bool, weight: float
) -> Shuffled | None:
    """‖FᵀG[π]‖², if HKH = FFᵀ and HLH = GGᵀ with few columns. U-centring takes off a diagonal."""
    n = len(left.X)
    if (F := _factor(left)) is None or (G := _factor(right)) is None:
        return None
    if F.shape[1] * G.shape[1] >= _FLOPS_PER_GATHER * n:
        return None
    f, g = np.vecdot(F, F), np.vecdot(G, G)

    def one(order: Index) -> float:
        whole = np.square(F.T @ G.take(order, axis=0)).sum()
        return float(whole - n / (n - 2) * (f @ g[order]) if unbiased else whole)

    norms = float(f.sum()), float(g.sum())
    error = product_error(norms, (2 * left.rough_norm, 2 * right.rough_norm))
    error += 4 * n * UNIT_ROUNDOFF * norms[0] * norms[1]
    return Shuffled(partial(_on_threads, one), iter([error * (1 + unbiased)]), 1.0, weight)


def _factor(entries: EntryErrors) -> F64 | None:
    """F with FFᵀ = HKH to within the error of its entries, if pivoted Cholesky finds one."""
    A, n = center(tiles.matrix(entries.formula, entries.X, entries.X)), len(entries.X)
    packed, pivots, rank, _ = dpstrf(A.T, tol=entries.rough_norm / n, lower=1)
    if rank > n // 2:
        return None
    F = np.empty((n, rank))
    F[pivots - 1] = np.tril(packed[:, :rank])
    missed = (matrices.norm(A[rows] - F[rows] @ F.T) for rows in matrices.strips(A))
    return F if math.hypot(*missed) <= entries.rough_norm else None

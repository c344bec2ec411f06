"""Sums Σᵢ coefᵢ k(xᵢ, z) + bias whose sign is the true one, however they cancel or underflow.

A sum stands if it is far above the size of its terms' rounding, by |k(x, z)| ≤ ‖x‖‖z‖ in feature
space. For the few that are not, the formula's own error bound decides; and failing that, balls.
"""

import math

import numpy as np
from flint import ctx

from kmref.arithmetic import Ball
from kmref.arithmetic.ball import PRECISIONS, at_rising_precision, working_precision
from kmref.kernels import Kernel, balls, tiles
from kmref.kernels.bounds import matrix_bound
from kmref.kernels.products import product
from kmref.linalg.balls import BallGram
from kmref.linalg.rows import Rows, add_rows
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Mask
from kmref.runtime.caching import cached_property
from kmref.runtime.errors import PrecisionError

_LOSS = 2**12 * UNIT_ROUNDOFF  # the most that a kernel value is taken to lose, as a share of ‖x‖‖z‖
_TINY = 1e-145  # a length whose square is nearly lost to underflow
SHARE = 1e-3  # of itself that a value may be off by
_STRIP = 2**20  # entries
_TIE = 4096  # bits
_BUDGET = 3e8  # work in balls, as `_spend` counts it: about twenty seconds


def lengths(kernel: Kernel, X: F64) -> F64:
    """‖x‖ in feature space, from above. k(x, x) may overflow where k(x, z) does not."""
    try:
        return np.sqrt(np.abs(tiles.pairs(kernel, X, X))) + _TINY
    except PrecisionError:
        return np.full(len(X), np.inf)


def in_doubt(values: F64, sizes: F64, share: float = SHARE) -> Mask:
    """Which sums may be off by more than that share. `sizes` is ‖z‖ Σᵢ |coefᵢ| ‖xᵢ‖."""
    return ~(_LOSS * (sizes + _TINY**2) < share * np.abs(values))


@np.errstate(all="ignore")
def signed_sums(
    kernel: Kernel, Z: F64, X: F64, coef: F64, bias: float, share: float = SHARE
) -> F64:
    """Σᵢ coefᵢ k(xᵢ, z) + bias at each z, off by that `share` of itself at the most."""
    values = product(kernel, Z, X, coef) + bias
    sizes = lengths(kernel, Z) * (lengths(kernel, X) @ np.abs(coef))
    if (near := in_doubt(values, sizes, share)).any():
        points, errors = Z[near], np.zeros(np.count_nonzero(near))
        sums = np.zeros((2, len(points)))
        for piece in tiles.spans(len(X), _STRIP // len(points) + 1):
            K, rows = tiles.matrix(kernel, X[piece], points), np.arange(len(X[piece]))
            add_rows(K, rows, coef[piece], np.zeros(len(K)), sums)
            errors += np.abs(coef[piece]) @ matrix_bound(kernel, X[piece], points)
        values[near] = sums[0] + bias + sums[1]
        near[near] = ~(errors + len(X) * math.ulp(0) < share * np.abs(values[near]))
    if near.any():
        values[near] = InBalls(kernel).sums(Z[near], X, coef, bias)
    return values


class Scores:
    """f = Σᵢ coefᵢ k(xᵢ, ·) at the training points, as the coefficients grow from 0."""

    def __init__(self, kernel: Kernel, X: F64) -> None:
        self.K, self._balls, n = Rows(kernel, X), InBalls(kernel), len(X)
        if self.K.norms.max() < _TINY and len(tiles.rows_of_zero_norm(kernel, X)) < n:
            raise PrecisionError(
                f"{kernel} underflows float64 on X, so no score has a sign; rescale X"
            )
        self.coef, self._values = np.zeros((2, n))
        self._norms: list[float] = (self.K.norms + _TINY).tolist()
        # `_errors` bounds what the terms in `_bounded` lost, and `_loss` times a norm the rest.
        self._bounded, self._errors, self._loss = np.zeros(n), np.zeros(n), 0.0

    def add(self, i: int, weight: float) -> None:
        """Add weight·k(xᵢ, ·)."""
        self.coef[i] += weight
        self._loss += _LOSS * self._norms[i] * abs(weight)
        self._values = self.K @ self.coef

    def at(self, i: int) -> float:
        """f(xᵢ), near enough to have its sign."""
        score: float = self._values.item(i)
        if self._errors.item(i) + self._loss * self._norms[i] <= abs(score) < math.inf:
            return score
        if self._loss:
            self._bound_the_errors()
            return self.at(i)
        X, rows = self.K.X, self.coef.nonzero()[0]
        return float(self._balls.sums(X[i : i + 1], X[rows], self.coef[rows], 0.0)[0])

    def _bound_the_errors(self) -> None:
        K, added = self.K, np.abs(self.coef - self._bounded)
        rows = added.nonzero()[0]
        for piece in tiles.spans(len(rows), _STRIP // len(K.X) + 1):
            strip = K.kernel, K.X[rows[piece]], K.X
            # Whole numbers give many scores of exactly 0, which no bound could tell from rounding.
            if not self._keeps_whole_numbers or (tiles.matrix(*strip) % 1).any():
                self._errors += added[rows[piece]] @ matrix_bound(*strip)
        self._bounded, self._loss = self.coef.copy(), 0.0

    @cached_property
    def _keeps_whole_numbers(self) -> bool:
        """Whether X is whole, and even the row of the longest point has no rounding at all."""
        K, i = self.K, int(self.K.norms.argmax())
        if (K.X % 1).any() or not K.norms[i] < 2**26:
            return False
        row = K.kernel, K.X[i : i + 1], K.X
        with working_precision(PRECISIONS[0]):
            errors = balls.block(*row) - Ball.exact(tiles.block(*row))
        return all(error.is_zero() for error in errors.entries.flat)


class InBalls:
    """Sums from the true kernel values, until the work passes a budget."""

    def __init__(self, kernel: Kernel, budget: float | None = None) -> None:
        self.kernel, self.budget = kernel, budget or _BUDGET

    def sums(self, Z: F64, X: F64, coef: F64, bias: float, scale: float = 0.0) -> F64:
        """Each to an ulp of itself or of `scale`. One too small for float64 keeps its sign.

        No precision proves that inexact terms cancel wholly, so what 4,096 bits leave open is 0.
        """
        values, todo = np.full(len(Z), bias), np.ones(len(Z), bool)
        todo[tiles.rows_of_zero_norm(self.kernel, Z)] = False
        X, coef = _without_cancelled_copies(X, coef)

        def attempt() -> F64 | None:
            rows = todo.nonzero()[0]
            self._spend((len(rows) + 32) * len(X) * (X.shape[1] + 24) * max(ctx.prec / 256, 1))
            found = BallGram(self.kernel).times(Z if todo.all() else Z[rows], X, Ball.exact(coef))
            for row, ball in zip(rows, (found + Ball.exact(bias)).entries, strict=True):
                size = max(abs(float(ball)), math.ulp(0))
                values[row] = size if ball > 0 else -size if ball < 0 else 0.0
                todo[row] = not ball.rad() <= UNIT_ROUNDOFF * (abs(ball.mid()) + scale)
            tied = ctx.prec >= _TIE and all(ball.is_finite() for ball in found.entries)
            return values if tied or not todo.any() else None

        if todo.any() and len(X):
            at_rising_precision(attempt, f"no precision encloses the values of {self.kernel}")
        if not np.isfinite(values).all():
            raise PrecisionError(f"a score overflows float64 with {self.kernel}; rescale X")
        return values

    def _spend(self, work: float) -> None:
        self.budget -= work
        if self.budget < 0:
            raise PrecisionError(
                f"with {self.kernel}, too many scores cancel or underflow in float64 to find their "
                "signs; centre and rescale X, or choose a kernel that suits its distances"
            )


def _without_cancelled_copies(X: F64, coef: F64) -> tuple[F64, F64]:
    """Drop each point whose copies have coefficients that add up to 0, as balls cannot see that."""
    copies: dict[bytes, list[float]] = {}
    for x, weight in zip(X, coef.tolist(), strict=True):
        copies.setdefault(x.tobytes(), []).append(weight)
    cancelled = {point for point, weights in copies.items() if not math.fsum(weights)}
    kept = [x.tobytes() not in cancelled for x in X]
    return (X[kept], coef[kept]) if cancelled else (X, coef)

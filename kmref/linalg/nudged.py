"""The vocabulary in nudged float64."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import partial

import numpy as np
import scipy.linalg

from kmref.arithmetic import F64
from kmref.arithmetic.nudged import Nudged, Nudges
from kmref.arithmetic.rounding import Tier, eigenvector_error
from kmref.kernels import Kernel, tiles
from kmref.kernels.bounds import largest_shift, matrix_bound, pair_bound
from kmref.kernels.formula import Formula
from kmref.linalg.matrices import Factor, Gram, Matrix, computed

_TYPICAL = 1 / 4  # of a kernel's bound, which is for the worst case
_RARE = 1 / 32  # of what an eigensolver may lose: the margin and the norm of n² nudges make it up


class NudgedGram(Gram[Nudged]):
    """Runs that share `known` compute each matrix and its bound only once.

    `data` has every matrix of the call, since code that cancels may centre on any of its points.
    """

    def __init__(
        self,
        kernel: Formula,
        nudges: Nudges,
        known: dict[object, tuple[F64, F64]],
        data: Sequence[F64],
    ) -> None:
        super().__init__(kernel)
        self.nudges, self.known, self.data = nudges, known, data

    def _shift(self, X: F64) -> F64:
        return largest_shift(
            X, np.vstack([X, *(A for A in self.data if A.shape[1:] == X.shape[1:])])
        )

    def array(self, values: F64 | float) -> Nudged:
        return nudged_input(values, self.nudges)

    def entries(self, X: F64, Z: F64) -> Nudged:
        if (key := (self.kernel, X.shape, X.tobytes(), Z.tobytes())) not in self.known:
            bound = matrix_bound(self.kernel, X, Z, self.nudges.rounding, self._shift(X))
            self.known[key] = tiles.matrix(self.kernel, X, Z), _TYPICAL * bound
        return self.nudges.moved(*self.known[key], symmetric=Z is X)

    def diagonal(self, X: F64) -> Nudged:
        if (key := (self.kernel, X.shape, X.tobytes())) not in self.known:
            bound = pair_bound(self.kernel, X, X, self.nudges.rounding, self._shift(X))
            self.known[key] = tiles.pairs(self.kernel, X, X), _TYPICAL * bound
        return self.nudges.moved(*self.known[key])

    def factor(self, X: F64, shift: Nudged) -> "NudgedFactor":
        primal = (
            isinstance(self.kernel, Kernel) and self.kernel.feature_dimension(X.shape[1]) < math.inf
        )
        return NudgedFactor.of(self.entries(X, X), shift, primal=primal)


def nudged_input(values: F64 | float, nudges: Nudges) -> Nudged:
    original = np.asarray(values)
    stored = 0.0 if original.ndim else nudges.rounding.stored(original) / 2
    return Nudged(nudges.rounded(original, 1, stored).value, nudges, original)


@dataclass(frozen=True, eq=False)
class NudgedFactor(Factor[Nudged]):
    """A sound solver is exact for a matrix whose entries are off by about u√n times the largest.

    Where that could make A singular, nothing can be said, and every result is NaN. An unstable
    solver also leaves a relative `residual` and a relative `error`, as an explicit inverse does.
    """

    L: F64
    nudges: Nudges
    residual: float = 0.0
    error: float = 0.0

    @classmethod
    def of(cls, matrix: Nudged, shift: Nudged, *, primal: bool = False) -> "NudgedFactor":
        """A `primal` solver uses explicit features. Its least eigenvalue may be the shift."""
        n, nudges, rounding = len(matrix), matrix.nudges, matrix.nudges.rounding
        A = matrix.value + np.diag(np.broadcast_to(shift.value, n))
        relative = rounding.u + n**0.5 * rounding.u_sum + _RARE * eigenvector_error(rounding, n)
        entries = relative * A.diagonal().max()
        A = nudges.moved(A, np.asarray(entries), symmetric=True).value
        try:
            np.linalg.cholesky(A - 4 * n**0.5 * entries * nudges.strength * np.eye(n))
            L = np.asarray(np.linalg.cholesky(A))
            if rounding.tier is not Tier.UNSTABLE:
                return cls(L, nudges, nudges.tolerance)
            spectrum = np.linalg.eigvalsh(A)
        except np.linalg.LinAlgError:
            return cls(np.full((n, n), np.nan), nudges)
        condition = spectrum[-1] / min(spectrum[0], shift.value.min() if primal else math.inf)
        # A preconditioner changes the norm in which the tolerance is met.
        residual = nudges.tolerance * np.sqrt(condition) + relative * condition
        return cls(L, nudges, residual, relative * condition)

    def solve(self, B: Matrix[Nudged]) -> Nudged:
        right = computed(B).value
        if self.residual:
            right = self.nudges.moved(right, self.residual * np.abs(right).max(axis=0)).value
        return self._rounded(scipy.linalg.cho_solve((self.L, True), right, check_finite=False))

    def whiten(self, B: Matrix[Nudged]) -> Nudged:
        return self._substituted(self.L, computed(B).value, lower=True)

    def back_solve(self, B: Nudged) -> Nudged:
        return self._substituted(self.L.T, B.value, lower=False)

    def _substituted(self, T: F64, right: F64, *, lower: bool) -> Nudged:
        """Each column is exact for a triangle of its own, which no nudge of A stands for."""
        if not np.isfinite(T).all():
            return Nudged(right * np.nan, self.nudges)
        solve = partial(scipy.linalg.solve_triangular, T, lower=lower, check_finite=False)
        right = self.nudges.summed(right, np.abs(T) @ np.abs(solve(right)), len(T)).value
        if loose := self.nudges.tolerance:
            right = self.nudges.moved(right, loose * np.abs(right).max(axis=0)).value
        return self._rounded(solve(right))

    def _rounded(self, solution: F64) -> Nudged:
        return self.nudges.rounded(solution, 1, self.error * np.abs(solution).max(axis=0))

    def inverse(self) -> Nudged:
        return self.solve(Nudged(np.eye(len(self.L)), self.nudges))

    def log_determinant(self) -> Nudged:
        return 2 * self.nudges.rounded(np.log(self.L.diagonal()), 4).total()

"""The vocabulary in nudged float64."""

from dataclasses import dataclass

import numpy as np
import scipy.linalg

from kmref.arithmetic import F64
from kmref.arithmetic.nudged import Nudged, Nudges
from kmref.kernels import tiles
from kmref.kernels.bounds import matrix_bound, pair_bound
from kmref.kernels.formula import Formula
from kmref.linalg.matrices import Factor, Gram, Matrix, computed

_TYPICAL = 1 / 4  # of a kernel's bound, which is for the worst case


class NudgedGram(Gram[Nudged]):
    """Runs that share `known` compute each matrix and its bound only once."""

    def __init__(
        self, kernel: Formula, nudges: Nudges, known: dict[object, tuple[F64, F64]]
    ) -> None:
        super().__init__(kernel)
        self.nudges, self.known = nudges, known

    def array(self, values: F64 | float) -> Nudged:
        return nudged_input(values, self.nudges)

    def entries(self, X: F64, Z: F64) -> Nudged:
        if (key := (self.kernel, X.shape, X.tobytes(), Z.tobytes())) not in self.known:
            bound = matrix_bound(self.kernel, X, Z, self.nudges.rounding)
            self.known[key] = tiles.matrix(self.kernel, X, Z), _TYPICAL * bound
        return self.nudges.moved(*self.known[key], symmetric=Z is X)

    def diagonal(self, X: F64) -> Nudged:
        bound = pair_bound(self.kernel, X, X, self.nudges.rounding)
        return self.nudges.moved(tiles.pairs(self.kernel, X, X), _TYPICAL * bound)

    def factor(self, X: F64, shift: Nudged) -> "NudgedFactor":
        return NudgedFactor.of(self.entries(X, X), shift)


def nudged_input(values: F64 | float, nudges: Nudges) -> Nudged:
    original = np.asarray(values)
    return Nudged(nudges.rounded(original).value, nudges, original)


@dataclass(frozen=True, eq=False)
class NudgedFactor(Factor[Nudged]):
    """A sound solver is exact for a matrix whose entries are off by about u√n·√(AᵢᵢAⱼⱼ).

    Where that could make A singular, nothing can be said, and every result is NaN.
    """

    L: F64
    nudges: Nudges

    @classmethod
    def of(cls, matrix: Nudged, shift: Nudged) -> "NudgedFactor":
        n, nudges = len(matrix), matrix.nudges
        A = matrix.value + np.diag(np.broadcast_to(shift.value, n))
        units = np.outer(roots := np.sqrt(A.diagonal()), roots)
        error = nudges.rounding.u + n**0.5 * nudges.rounding.u_sum
        A = nudges.moved(A, error * units, symmetric=True).value
        margin = 4 * n**0.5 * error * nudges.strength * np.diag(A.diagonal())
        try:
            np.linalg.cholesky(A - margin)
            return cls(np.asarray(np.linalg.cholesky(A)), nudges)
        except np.linalg.LinAlgError:
            return cls(np.full((n, n), np.nan), nudges)

    def solve(self, B: Matrix[Nudged]) -> Nudged:
        right = computed(B).value
        return self.nudges.rounded(
            scipy.linalg.cho_solve((self.L, True), right, check_finite=False)
        )

    def inverse(self) -> Nudged:
        return self.solve(Nudged(np.eye(len(self.L)), self.nudges))

    def log_determinant(self) -> Nudged:
        return 2 * self.nudges.rounded(np.log(self.L.diagonal()), 4).total()

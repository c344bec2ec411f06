"""Cases and error bounds that the identities of ridge regression and Gaussian processes share."""

from dataclasses import dataclass

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.regimes import GENTLE
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws.reference import Reference
from kmref.laws.subject import Subject

SMOOTH = (*GENTLE, "offset", "tiny_scale", "huge_scale")
HARD = (*SMOOTH, "near_duplicates", "wide_kernel", "far_tails", "outlier")


def draw_regression(
    dice: Dice, scope: Scope, regime: str, *, targets: tuple[int, ...] = (), least: float = 1e-9
) -> tuple[Case, float] | None:
    """A kernel, X, y and Z, and a ridge that is at least `least` times the largest k(x, x)."""
    sample = scope.sample(dice, regime, dice.integer(2, 9), dice.integer(1, 3))
    if sample is None:
        return None
    kernel, (X, Z) = sample
    diagonal = kernel.diag(np.vstack([X, Z]))
    size = float(diagonal[: len(X)].max())
    if not 1e-80 < size <= diagonal.max() < 1e80:  # the laws square these in float64
        return None
    y = dice.rng().normal(size=(len(X), *targets)) * dice.pick((1.0, size**0.5, 1e-30, 1e30))
    case = Case({"kernel": kernel, "X": X, "y": y, "Z": Z}, regime, scope.layout(dice))
    return case, size * dice.log_uniform(least, 10)


@dataclass(frozen=True, eq=False)
class Joint:
    """The kernel matrix K of some points, S = K + diag(noise), and the backward error E of S.

    A Cholesky solve is exact for a matrix within (3n + 1)u·√(SᵢᵢSⱼⱼ) of its own (Higham, theorem
    10.4). E has the kernel's error beside that, and room for the law's own sums.
    """

    K: F64
    S: F64
    E: F64
    rounding: float

    @classmethod
    def of(cls, subject: Subject, kernel: Kernel, points: F64, noise: F64) -> "Joint":
        """`noise` belongs to the first points."""
        true = Reference(subject, kernel, points, points)
        S = true.values + np.diag(padded(noise, len(points)))
        rounding = 4 * (len(points) + 4) * subject.rounding.u
        lengths = np.sqrt(S.diagonal())
        return cls(true.values, S, true.bound + rounding * np.outer(lengths, lengths), rounding)

    def solve(self, B: F64) -> F64:
        """The leading block of S, solved for B."""
        return np.asarray(np.linalg.solve(self.S[: len(B), : len(B)], B), dtype=np.float64)

    def contrasts(self, n: int) -> F64:
        """|v| for each later point, where vᵀf is its value less its prediction from the first n."""
        v: F64 = np.abs(np.vstack([self.solve(self.S[:n, n:]), np.eye(len(self.S) - n)]))
        return v

    def mean_bound(self, y: F64) -> F64:
        bound: F64 = self.contrasts(len(y)).T @ self.E[:, : len(y)] @ np.abs(self.solve(y))
        return bound

    def covariance_bound(self, n: int) -> F64:
        v = self.contrasts(n)
        bound: F64 = v.T @ self.E @ v
        return bound

    def likelihood_bound(self, y: F64) -> float:
        n = len(y)
        a, E = np.abs(self.solve(y)), self.E[:n, :n]
        logarithms = np.abs(np.log(self.S.diagonal()[:n])).sum() + 30 * n  # a pivot is over e⁻³⁰
        inverse = np.abs(self.solve(np.eye(n)))
        return float(a @ E @ a + (inverse * E).sum() + self.rounding * logarithms)


def padded(values: F64, length: int) -> F64:
    return np.concatenate([values, np.zeros(length - len(values))])

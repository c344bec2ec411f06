"""A feasible point of the dual, and how far it is from the optimum.

The gradient is the residual r = y − Ka. At the optimum there is a bias b with rᵢ ≤ b wherever aᵢ
can rise, and rᵢ ≥ b wherever it can fall. Those are the KKT conditions.
"""

import math

import numpy as np

from kmref.methods.gram_rows import Rows
from kmref.methods.svm_solver.factor import Factor
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Index


def gap(alpha: F64, margins: F64, C: float, noise: F64 | float = 0.0) -> float:
    """Primal less dual, as a sum of terms that are never negative, so that nothing cancels.

    Each margin yᵢf(xᵢ) is first moved by its `noise`, whichever way widens the gap.
    """
    past = margins - 1
    return float(np.maximum(alpha * (past + noise), (C - alpha) * (noise - past)).sum())


class Dual:
    """It starts at a = 0. `target` is y, unless the margins are being aimed just past 1."""

    def __init__(self, rows: Rows, y: F64, C: float) -> None:
        self.rows, self.y, self.target, self.C = rows, y, y, C
        self.low, self.high = np.minimum(C * y, 0), np.maximum(C * y, 0)
        self.a, self.residual = np.zeros(len(y)), y.copy()
        self.norms, self.fresh = np.sqrt(rows.diagonal), True
        self.factor: Factor | None = None  # of the free rows, kept from the last exchange

    def move(self, where: Index, values: F64) -> None:
        """Set some of the coefficients."""
        before = self.a.copy()
        self.a[where] = values
        if self.rows.small:
            self.refresh()
        else:
            self.residual -= self.rows.combination(self.a - before)
            self.fresh = False

    def refresh(self) -> None:
        """Compute the residual anew, without the rounding that its updates have gathered."""
        self.residual, self.fresh = self.target - self.rows.combination(self.a), True

    def free(self) -> Index:
        return ((self.a > self.low) & (self.a < self.high)).nonzero()[0]

    def limits(self) -> tuple[F64, F64]:
        """The lower and the upper limit that each row puts on the bias."""
        return (
            np.where(self.a < self.high, self.residual, -np.inf),
            np.where(self.a > self.low, self.residual, np.inf),
        )

    def violation(self, bias: float) -> F64:
        """How far the bias lies beyond each row's limits. It is negative inside them."""
        lower, upper = self.limits()
        beyond: F64 = np.maximum(lower - bias, bias - upper)
        return beyond

    def noise(self) -> F64:
        """The size of one rounding of each residual's terms, by |Kᵢⱼ| ≤ √(KᵢᵢKⱼⱼ)."""
        return UNIT_ROUNDOFF * (1 + self.norms * float(self.norms @ np.abs(self.a)))

    def bias(self, free: Index, noise: F64) -> float:
        """What the free rows ask for, the least noisy first; or else the middle of its range."""
        if not len(free):
            lower, upper = self.limits()
            return float(lower.max() / 2 + upper.min() / 2)
        weights = np.square(noise[free].min() / noise[free])
        return float(weights @ self.residual[free] / weights.sum())

    def balanced(self, where: Index, values: F64) -> F64:
        """`values` for those rows, with what rounding added to Σa taken off a free one."""
        low, high = self.low[where], self.high[where]
        # A crumb that rounding left beside a bound would pass for a free support vector.
        crumb = 8 * UNIT_ROUNDOFF * np.minimum(np.abs(values).max(), 1 / self.rows.diagonal[where])
        values = np.where(values - low <= crumb, low, values)
        values = np.where(high - values <= crumb, high, values)
        room = np.minimum(values - low, high - values)
        if room[i := room.argmax()] > 0:
            a = self.a.copy()
            a[where] = values
            a[where[i]] = 0.0
            values[i] = min(max(-math.fsum(a[a != 0].tolist()), low[i]), high[i])
        return values

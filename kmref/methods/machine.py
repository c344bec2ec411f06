"""What the support vector machines share: one dual, its primal, and the gap between them.

With f(x) = ⟨w, φ(x)⟩ + b, the errors e = t − f(X), and x₊ = max(x, 0):

    Dual     maximise t·a − εΣ|a| − ½aᵀKa,   with low ≤ a ≤ high and Σa = S
    Primal   minimise ½‖w‖² + bS + Σ high·(e − ε)₊ + Σ |low|·(−e − ε)₊

They meet at w = Σᵢ aᵢφ(xᵢ), and b is the multiplier of the equality.
"""

from __future__ import annotations

import math
from collections.abc import Iterator

import numpy as np
from numpy.typing import ArrayLike

from kmref.linalg import kkt
from kmref.linalg.sums import InBalls
from kmref.methods.classifier import Classifier, Supported
from kmref.methods.record import record
from kmref.methods.training import checked_weights
from kmref.runtime import validation
from kmref.runtime.arrays import F64, sealed
from kmref.runtime.caching import cached_property
from kmref.runtime.errors import PrecisionError

COARSEST = 1e-3  # rounding that moves a fit by more than this share of its scale is refused
_MOST_IN_BALLS = 1500  # so many support vectors take a few seconds to sum again in balls


@record("epsilon", "sums")
class Dual:
    """The numbers of one such problem: t, the box, ε and S.

    The ν-SVM has two `sums`: that over the rows with t < 0, and that over the rest. `level` is
    taken off t and b before they are summed, so that an offset in t costs no digits. That changes
    nothing where S = 0.
    """

    targets: F64
    low: F64
    high: F64
    epsilon: float = 0.0
    sums: tuple[float, ...] = (0.0,)
    level: float = 0.0


@record("kernel", "X", "support")
class Machine(Supported):
    """`coef` is a, `errors` is e, and `rounding` estimates the rounding error of each f(xᵢ)."""

    dual: Dual
    errors: F64
    rounding: F64

    @property
    def alpha(self) -> F64:
        """|coef|: the dual variable α of each row. One at its bound is exactly there."""
        return np.abs(self.coef)

    @property
    def kkt_residuals(self) -> F64:
        """How far each f(xᵢ) is from where its coefficient says that it must be, of shape (n,)."""
        each = [kkt.kkt_residual(slope, a < high, a > low) for slope, a, low, high in self._sides()]
        return np.asarray(np.max(each, axis=0))

    @cached_property
    def dual_objective(self) -> float:
        """The value of the dual at `coef`, which is a lower bound on the optimum."""
        errors, rows, level = self.errors.copy(), self.support, self.dual.level
        if self._objective_rounding and len(rows) <= _MOST_IN_BALLS:  # sum f again, in balls
            X, t, bias = self.X[rows], self.dual.targets[rows] - level, self.bias - level
            exactly, scale = InBalls(self.kernel, budget=math.inf), np.abs(t).max() or abs(bias)
            errors[rows] = t - exactly.sums(X, X, self.coef[rows], bias, scale)
        return self._dual(errors)

    @property
    def primal_objective(self) -> float:
        """The value of the primal at `coef` and `bias`, which is an upper bound on the optimum."""
        return self.dual_objective + self._gap(0 * self.rounding)

    @property
    def duality_gap(self) -> float:
        """Primal less dual, with what rounding could hide. `kmref.exact.duality_gap` proves one."""
        large = np.count_nonzero(self.coef) > _MOST_IN_BALLS
        return self._gap(self.rounding) + (self._objective_rounding if large else 0)

    @property
    def relative_gap(self) -> float:
        """The duality gap over the size of the dual objective."""
        gap, size = self.duality_gap, abs(self._dual(self.errors))
        return gap and (gap / size if size else math.inf)

    def _sides(self) -> Iterator[tuple[F64, F64, F64, F64]]:
        """The slope, value and box of a; or, since ε|a| has a kink, of its two signs apart."""
        a, dual, zero = self.coef, self.dual, np.zeros(len(self.coef))
        if dual.epsilon:
            yield dual.epsilon - self.errors, np.maximum(a, 0), zero, dual.high
            yield -dual.epsilon - self.errors, np.minimum(a, 0), dual.low, zero
        else:
            yield -self.errors, a, dual.low, dual.high

    def _gap(self, noise: F64) -> float:
        return sum(kkt.duality_gap(*side, noise) for side in self._sides())

    def _dual(self, errors: F64) -> float:
        """t·a − εΣ|a| − ½‖w‖², where ‖w‖² = a·(t − e − b) needs no kernel values."""
        a, dual = self.coef, self.dual
        bias = (self.bias - dual.level) * math.fsum(a[a != 0].tolist())
        tube = dual.epsilon and dual.epsilon * self.alpha.sum()
        return float((a @ (dual.targets - dual.level + errors) + bias) / 2 - tube)

    @property
    def _objective_rounding(self) -> float:
        """What rounding could do to the dual, or 0 if that leaves it 11 digits."""
        error = float(self.alpha @ self.rounding) / 2
        return error if error > 1e-11 * abs(self._dual(self.errors)) else 0.0


@record("kernel", "X", "classes", "support")
class Separator(Machine, Classifier):
    """A machine whose sign chooses between two labels."""


def checked_tolerance(tolerance: float) -> float:
    if (tolerance := validation.number(tolerance, "tolerance")) >= 1:
        raise ValueError(f"tolerance is a relative gap and must be below 1, not {tolerance}")
    return tolerance


def checked_nu(nu: float) -> float:
    if not 1e-300 <= (nu := validation.number(nu, "nu")) <= 1:
        raise ValueError(f"nu is a share of the rows, from 1e-300 to 1, not {nu}")
    return nu


def checked_box(C: float, weights: ArrayLike | None, rows: int) -> F64:
    """The bound on each α, which is wᵢC rounded once."""
    if not 1e-300 <= C <= 1e300:
        raise ValueError(f"C must be from 1e-300 to 1e300, not {C}")
    with np.errstate(all="ignore"):
        box = np.full(rows, C) if weights is None else C * checked_weights(weights, rows)
    if weights is not None and not 1e-300 <= box.max() <= 1e300:
        raise ValueError("the weights put the largest bound on α outside 1e-300 to 1e300; rescale")
    return sealed(box)


def unresolved(fit: Machine, name: str, what: str, remedy: str) -> PrecisionError:
    largest, bound = fit.kernel.diag(fit.X).max(), (fit.dual.high - fit.dual.low).max()
    return PrecisionError(
        f"float64 cannot resolve this {name}: with coefficients in a range of {bound:g} and kernel "
        f"values up to {largest:.1e}, rounding swamps {what}; {remedy}"
    )

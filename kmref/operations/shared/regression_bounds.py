"""What rounding can do to the outputs of ridge regression and of a GP.

A sound solver gives the exact answer for A + E, where E is the error B of the kernel values plus
a matrix of norm γ‖A‖. The bounds follow from that by perturbation theory; γ is calibrated.
The reference is one more such solver, so its γ and its B are added to the subject's.
"""

import math
from dataclasses import dataclass
from typing import Self

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import eigenvector_error, solver_error
from kmref.kernels.bounds import OWN_ROUNDING, largest_shift, pair_bound
from kmref.laws import Comparison, Difficulty, Subject
from kmref.operations.shared.reference import Reference, entry_difficulty
from kmref.operations.shared.regression_cases import RegressionCase
from kmref.operations.shared.regression_truth import TrueFit
from kmref.runtime.arrays import length
from kmref.runtime.caching import cached_property

_REFUSABLE = 1e12  # a condition number, a little short of where kmref's own fits refuse


@dataclass(frozen=True, eq=False)
class Allowance:
    """The bound on each output, under the output's name.

    `cancelling` lets the kernel values cancel. `inverting` lets the solver form A⁻¹, work in the
    primal, or measure its residual in another norm.
    """

    true: TrueFit
    cancelling: bool = False
    inverting: bool = False

    def _entry_bound(self, block: Reference, others: F64) -> F64:
        if not self.cancelling:
            return block.bound
        # Code that cancels may centre on all the points, and not only on those of the block.
        wider = Reference(block.subject, block.kernel, block.X, np.vstack([block.Z, others]))
        return wider.unstable_bound[:, : len(block.Z)]

    @cached_property
    def B(self) -> F64:
        stored = self.true.subject.rounding.stored(self.true.ridge) * np.eye(len(self.true.X))
        return self._entry_bound(self.true.train, self.true.Z) + stored

    @cached_property
    def b(self) -> F64:
        """The error of k*, with that of a dot product with it."""
        cross, n = self.true.cross, len(self.true.X)
        summing = self.true.subject.rounding.summing(n) + OWN_ROUNDING.summing(n)
        entries = cross.unstable_bound if self.cancelling else cross.bound
        return entries + summing * np.abs(cross.values) + self._flushed

    @cached_property
    def b_prior(self) -> F64:
        true, subject = self.true, self.true.subject
        rounding = subject.unstable if self.cancelling else subject.rounding
        bound = pair_bound(true.kernel, true.Z, true.Z, rounding, largest_shift(true.X, true.Z))
        return bound + pair_bound(true.kernel, true.Z, true.Z)

    @property
    def gamma(self) -> float:
        subject, n = self.true.subject, len(self.true.X)
        rounding = subject.unstable if self.inverting else subject.rounding
        theirs = solver_error(rounding, n, by_eigenvectors=self.inverting)
        return theirs + solver_error(OWN_ROUNDING, n)

    @property
    def largest(self) -> float:
        return float(self.true.eigenvalues[-1])

    @cached_property
    def _primal(self) -> bool:
        """Whether the kernel has explicit features, so the system may be solved in the primal."""
        return self.inverting and self.true.kernel.feature_dimension(1) < np.inf

    @property
    def least(self) -> np.float64:
        """λmin. The primal matrix may have the eigenvalue λ even where A has none so small."""
        return np.float64(
            min(self.true.eigenvalues[0], self.true.ridge if self._primal else np.inf)
        )

    @property
    def condition(self) -> float:
        return float(self.largest / self.least)

    @property
    def _flushed(self) -> float:
        """What one entry of a right-hand side stands to lose if the solution underflows."""
        return self.true.subject.rounding.tiny * (1 + self.largest)

    @cached_property
    def eta(self) -> float:
        """‖E‖/λmin. From 1/2 on, the system is numerically singular."""
        return float((self.B.sum(axis=1).max() + self.gamma * self.largest) / self.least)

    @property
    def _growth(self) -> float:
        return 1 / (1 - self.eta) if self.eta < 0.5 else math.inf

    @property
    def _tolerance(self) -> float:
        declared = self.true.subject.tolerance
        # An eigensolver mixes only the vectors of close eigenvalues. That leaves a small residual,
        # which the condition does not magnify, so it excuses no digits that Cholesky would keep.
        mixing = 2 * eigenvector_error(self.true.subject.rounding, len(self.true.X))
        if not (declared and self.inverting):
            return declared + mixing
        # A preconditioner changes the norm, and rounding stalls an iteration as it does the
        # normal equations.
        return float(declared * self.condition**0.5 + self.gamma * np.square(self.condition))

    def _rho(self, coef: F64, *, stretched: bool = False) -> float:
        y, a = length(self.true.y), length(coef)
        if self.inverting:
            a = np.maximum(a, a * self.condition if stretched or self._primal else y / self.least)
        rounding = length(self.B @ np.abs(coef)) + self.gamma * (self.largest * a + y)
        return float(rounding + self._tolerance * y + len(coef) ** 0.5 * self._flushed)

    def residual(self, coef: F64) -> float:
        """A bound on ‖y − Aâ‖ for a solution whose entries are at most |coef|.

        An inverse that is accurate from the left only adds little to the error in a, but that
        little may lie along the largest eigenvalue.
        """
        return self._rho(coef, stretched=True)

    @cached_property
    def _lengths(self) -> tuple[F64, F64]:
        """‖w‖ and ‖k*‖ for each test point."""
        w, k = length(self.true.weights), length(self.true.cross.values)
        if not self._primal:
            return w, k
        feature = np.sqrt(self.true.prior / self.largest)
        return np.maximum(w, feature), np.maximum(k, feature * self.largest)

    @property
    def _per_column(self) -> float:
        """The residual of a solve for w, over ‖k*‖, beyond what E explains."""
        return self._tolerance + (self.gamma * self.condition if self.inverting else 0.0)

    @property
    def coef(self) -> F64:
        return np.asarray(self._rho(self.true.coef) / self.least * self._growth)

    @property
    def mean(self) -> F64:
        a, (w, k) = self.true.coef, self._lengths
        through_coef = (w + length(self.b) / self.least) * self._rho(a)
        through_weights = self._per_column * k * length(a)  # the mean is also w·y
        bound = (through_coef + through_weights + np.abs(a) @ self.b) * self._growth
        return np.asarray(bound + len(a) * self.true.subject.rounding.tiny)

    prediction = mean

    def _explained(self, *, full: bool) -> F64:
        """The error of k*ᵢᵀA⁻¹k*ⱼ and of subtracting it: for each i and j, or for i = j."""

        def products(left: F64, right: F64) -> F64:
            left, right = np.atleast_2d(left, right)
            return left.T @ right if full else np.asarray(np.sum(left * right, axis=0))

        # With δ the error of k* and r = δ − Ew, it is wᵢ·δⱼ + δᵢ·wⱼ − wᵢᵀEwⱼ + rᵢᵀ(A + E)⁻¹rⱼ.
        W, (w, k) = np.abs(self.true.weights), self._lengths
        by_delta = products(W, self.b) + self._per_column * products(w, k)
        by_E = products(W, self.B @ W) + self.gamma * self.largest * products(w, w)
        r = length(self.b) + length(self.B @ W) + self.gamma * self.largest * w
        # Code that cancels may add λ to the variance, and take it off again.
        size = np.sqrt(np.abs(self.true.prior) + self.true.ridge * self.cancelling)
        first_order = by_delta + by_delta.T + by_E + self.gamma * products(size, size)
        return first_order + products(r / self.least, r) * self._growth

    @property
    def variance(self) -> F64:
        return self.b_prior + self._explained(full=False)

    @property
    def covariance(self) -> F64:
        return self._entry_bound(self.true.test, self.true.X) + self._explained(full=True)

    @property
    def log_marginal_likelihood(self) -> F64:
        true, n = self.true, len(self.true.X)
        fit = length(true.coef) * self._rho(true.coef)
        # log det(A + E) − log det A ≈ tr(A⁻¹E), which is at most ‖E‖·tr A⁻¹.
        determinant = self.eta * (n if self._primal else np.sum(self.least / true.eigenvalues))
        logarithms = max(abs(np.log(self.least)), abs(math.log(self.largest)))
        summing = self.gamma * n * (logarithms + math.log(2 * math.pi))
        return np.asarray(((fit + determinant) * self._growth + summing) / 2)

    def __getitem__(self, output: str) -> F64:
        bound: F64 = getattr(self, output)
        return np.where(np.isnan(bound), np.inf, bound)


@dataclass(frozen=True, eq=False)
class Yardstick:
    """The truth of one case, with the allowances of a sound and of an unstable algorithm."""

    true: TrueFit
    sound: Allowance
    unstable: Allowance

    @classmethod
    def of(cls, subject: Subject, case: RegressionCase) -> Self:
        true = TrueFit.of(subject, case)
        return cls(true, Allowance(true), Allowance(true, cancelling=True, inverting=True))

    def against_truth(self, output: str, got: F64) -> Comparison:
        true, bound = self.true[output], self.sound[output]
        found = Comparison(output, got, true, bound, lambda: self.unstable[output])
        if output in ("variance", "covariance") and (jitter := self.true.subject.jitter):
            added = jitter * (np.eye(len(got)) if got.ndim == 2 else 1)  # some add it here too
            return found.plus(added, self.true.subject.rounding.u, optional=True)
        return found


def difficulty(subject: Subject, case: RegressionCase) -> Difficulty:
    stick, precision = Yardstick.of(subject, case), subject.precision
    true, condition = stick.true, stick.sound.condition
    overflows = max(np.abs(true.coef).max(), abs(true.y @ true.coef)) > precision.huge / 16
    if not stick.sound.eta < 0.5 or overflows:
        return Difficulty.SINGULAR
    if condition > _REFUSABLE:
        return Difficulty.NEARLY_SINGULAR
    # An iteration may stall once the condition passes 1/√u, or divide by a ‖k*‖² that vanishes.
    stalls = condition > precision.u**-0.5 or length(true.cross.values).min() < precision.tiny**0.4
    found = Difficulty.DELICATE
    if not stalls and stick.unstable.eta < 0.5:
        found = entry_difficulty(true.kernel, true.X, np.vstack([true.X, true.Z]), precision)
    # Sound code may require a positive λ, unless its range says that it takes 0.
    if case.shift == 0 and not subject.limits.ranges.keys() & {"ridge", "noise_variance"}:
        return Difficulty.REFUSABLE if found is Difficulty.ORDINARY else Difficulty.NEARLY_SINGULAR
    return found

"""What rounding can do to the outputs of ridge regression and of a GP.

A sound solver gives the exact answer for A + E, where E is the error B of the kernel values plus
a matrix of norm γ‖A‖. The bounds follow from that by perturbation theory; γ is calibrated.
The reference is one more such solver, so its γ and its B are added to the subject's.
A trend's terms are in `regression_trend`. Each bound has a last axis for the targets.
"""

import math
from dataclasses import dataclass

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import eigenvector_error, solver_error
from kmref.kernels.bounds import OWN_ROUNDING, largest_shift, pair_bound
from kmref.operations.shared.reference import Reference
from kmref.operations.shared.regression_trend import TrendErrors, products
from kmref.operations.shared.regression_truth import LIKELIHOOD, VARIANCES, TrueFit
from kmref.runtime.arrays import length
from kmref.runtime.caching import cached_property

_UNSCALED = 1e-7  # code may take targets of a smaller deviation for constant, and not divide


@dataclass(frozen=True, eq=False)
class Allowance:
    """The bound on each output, under the output's name.

    `cancelling` lets the kernel values cancel. `inverting` lets the solver form A⁻¹, work in the
    primal, or measure its residual in another norm.
    """

    true: TrueFit
    cancelling: bool = False
    inverting: bool = False

    def _entry_bound(self, block: Reference, *others: F64) -> F64:
        if not self.cancelling:
            return block.bound
        # Code that cancels may centre on all the points, and not only on those of the block.
        points = np.vstack([block.Z, *others, self.true.case.X[~self.true.kept]])
        wider = Reference(block.subject, block.kernel, block.X, points)
        return wider.unstable_bound[:, : len(block.Z)]

    @cached_property
    def B(self) -> F64:
        """The error of each entry of A: that of the kernel's value, and on the diagonal of λ."""
        true, shares = self.true, 1 / self.true.counts[self.true.kept]
        stored = true.subject.rounding.stored(true.ridge) * shares
        jitter = true.subject.jitter * np.abs(shares - 1)  # it may come before the weights
        return np.asarray(self._entry_bound(true.train, true.Z) + np.diag(stored + jitter))

    @cached_property
    def b(self) -> F64:
        """The error of k*, with that of a dot product with it."""
        cross, n = self.true.cross, len(self.true.X)
        summing = self.true.subject.rounding.summing(n) + OWN_ROUNDING.summing(n)
        return self._entry_bound(cross) + summing * np.abs(cross.values) + self.flushed

    @cached_property
    def b_prior(self) -> F64:
        true, subject = self.true, self.true.subject
        rounding = subject.unstable if self.cancelling else subject.rounding
        bound = pair_bound(true.kernel, true.Z, true.Z, rounding, largest_shift(true.X, true.Z))
        return bound + pair_bound(true.kernel, true.Z, true.Z)

    @cached_property
    def gamma(self) -> float:
        """γ: the subject's solver and the reference's together move A by at most γ‖A‖.

        A solver may scale the rows by their weights, and then errs by the largest of them.
        """
        subject, n = self.true.subject, self._order
        rounding = subject.unstable if self.inverting else subject.rounding
        theirs = solver_error(rounding, n, by_eigenvectors=self.inverting)
        return self._spread * (theirs + solver_error(OWN_ROUNDING, n))

    @property
    def _order(self) -> int:
        return len(self.true.kept) + len(self.true.h)

    @cached_property
    def _spread(self) -> float:
        return float(self.true.counts.max() / self.true.counts[self.true.kept].min())

    @property
    def _left(self) -> float:
        """The relative residual that a sound solver may leave.

        An eigensolver mixes only the vectors of close eigenvalues. That leaves a small residual,
        which the condition does not magnify, so it excuses no digits that Cholesky would keep.
        """
        mixing = 2 * eigenvector_error(self.true.subject.rounding, self._order)
        return self._spread * (self.true.subject.tolerance + mixing)

    @cached_property
    def trend(self) -> TrendErrors:
        return TrendErrors(self.true, self.gamma, self._left, self.inverting)

    @property
    def largest(self) -> float:
        return float(self.true.eigenvalues[-1]) if self.true.A.any() else 1.0

    @cached_property
    def _primal(self) -> bool:
        """Whether the kernel has explicit features, so the system may be solved in the primal."""
        return self.inverting and self.true.kernel.feature_dimension(1) < np.inf

    @cached_property
    def least(self) -> np.float64:
        """λmin. A primal matrix, or a row of weight 0, has the eigenvalue λ even if A has not."""
        true = self.true
        bare = true.ridge / true.counts.max() if self._primal or not true.kept.all() else np.inf
        whole = true.eigenvalues[0] if true.kernel.is_definite else self.largest
        return np.float64(true.basis.sizes.min(initial=min(whole, bare)))

    @property
    def condition(self) -> float:
        return float(self.largest / self.least)

    @property
    def flushed(self) -> float:
        """What one entry of a right-hand side stands to lose if the solution underflows."""
        return self.true.subject.rounding.tiny * (1 + self.largest)

    @cached_property
    def eta(self) -> float:
        """‖E‖/λmin. From 1/2 on, the system is numerically singular."""
        by_A = (self.B.sum(axis=1).max() + self.gamma * self.largest) / self.least
        return float(by_A + self.trend.eta(self.condition))

    @property
    def growth(self) -> float:
        """1/(1 − η), which turns a first-order bound into one that holds."""
        return 1 / (1 - self.eta) if self.eta < 0.5 else math.inf

    @property
    def tolerance(self) -> float:
        declared = self.true.subject.tolerance
        if not (declared and self.inverting):
            return self._left
        # A preconditioner changes the norm, and rounding stalls an iteration as it does the
        # normal equations.
        return float(self._left * self.condition**0.5 + self.gamma * np.square(self.condition))

    def rho(self, coef: F64, *, stretched: bool = False) -> F64:
        """A bound on ‖y − Aâ − Pb̂‖ for a solution whose entries are at most |coef|.

        An inverse that is accurate from the left only adds little to the error in a, but that
        little may lie along the largest eigenvalue. That is allowed for if `stretched`.
        """
        y, a = length(self.true.Y), length(coef) + self.trend.beside_a
        if self.inverting:
            a = np.maximum(a, a * self.condition if stretched or self._primal else y / self.least)
        rounding = length(self.B @ np.abs(coef)) + self.gamma * (self.largest * a + y)
        flushed = len(coef) ** 0.5 * self.flushed
        return np.asarray(rounding + self.tolerance * y + flushed + self.trend.rho)

    @cached_property
    def _lengths(self) -> tuple[F64, F64]:
        """‖w‖ and ‖k*‖ for each test point."""
        w, k = length(self.true.weights) + self.trend.beside_w, length(self.true.cross.values)
        if not self._primal:
            return w, k
        feature = np.sqrt(self.true.prior / self.largest)
        return np.maximum(w, feature), np.maximum(k, feature * self.largest)

    @property
    def per_column(self) -> float:
        """The residual of a solve for w, over ‖k*‖, beyond what E explains."""
        return self.tolerance + (self.gamma * self.condition if self.inverting else 0.0)

    @property
    def coef(self) -> F64:
        return np.atleast_2d((self.rho(self.true.a) / self.least + self.trend.coef) * self.growth)

    @property
    def mean(self) -> F64:
        true, (w, k) = self.true, self._lengths
        through_coef = np.outer(w + length(self.b) / self.least, self.rho(true.a))
        through_weights = self.per_column * np.outer(k, length(true.a))  # the mean is also w·y
        bound = through_coef + through_weights + self.b.T @ np.abs(true.a) + self.trend.mean
        centring = self.gamma * np.abs(true.Y).max(axis=0) if true.standardizes else 0
        return np.asarray(bound * self.growth + centring + len(true.X) * true.subject.rounding.tiny)

    prediction = mean

    def _explained(self, *, full: bool) -> F64:
        """The error of k*ᵢᵀA⁻¹k*ⱼ and of subtracting it: for each i and j, or for i = j."""
        # With δ the error of k* and r = δ − Ew, it is wᵢ·δⱼ + δᵢ·wⱼ − wᵢᵀEwⱼ + rᵢᵀ(A + E)⁻¹rⱼ.
        W, (w, k) = np.abs(self.true.weights), self._lengths
        by_delta = products(W, self.b, full) + self.per_column * products(w, k, full)
        by_E = products(W, self.B @ W, full) + self.gamma * self.largest * products(w, w, full)
        r = length(self.b) + length(self.B @ W) + self.gamma * self.largest * w
        # Code that cancels may add λ to the variance, and take it off again.
        size = np.sqrt(np.abs(self.true.prior) + self.true.ridge * self.cancelling)
        first_order = by_delta + by_delta.T + by_E + self.gamma * products(size, size, full)
        rest = products(r / self.least, r, full) + self.trend.explained(full=full)
        return first_order + rest * self.growth

    @property
    def variance(self) -> F64:
        return (self.b_prior + self._explained(full=False))[:, None] * self.true.scale**2

    @property
    def covariance(self) -> F64:
        bound = self._entry_bound(self.true.test, self.true.X) + self._explained(full=True)
        return bound[..., None] * self.true.scale**2

    @property
    def log_marginal_likelihood(self) -> F64:
        true, n = self.true, len(self.true.X)
        fit = (length(true.a) * self.rho(true.a) + self.trend.misfit) / true.scale**2
        # log det(A + E) − log det A ≈ tr(A⁻¹E), which is at most ‖E‖·tr A⁻¹.
        trace = np.minimum(self.least / true.eigenvalues, 1).sum() + 2 * len(true.h)
        determinant = self.eta * (n if self._primal else trace)
        logarithms = max(abs(np.log(self.least)), abs(math.log(self.largest)))
        summing = self.gamma * (n * (logarithms + math.log(2 * math.pi)) + self.trend.logarithms)
        return np.asarray(((fit + determinant) * self.growth + summing) / 2)

    @cached_property
    def rescaling(self) -> F64:
        """The relative error of the variance of y. One that cancels subtracts the squared mean."""
        true = self.true
        ratio = np.abs(true.Y).max(axis=0) / true.scale
        summing = true.subject.rounding.summing(len(true.Y)) + OWN_ROUNDING.summing(len(true.Y))
        error = 4 * summing * (ratio**2 if self.cancelling else ratio)
        scaled = true.deviation > max(_UNSCALED, 100 * true.subject.precision.u)
        return np.where(scaled & (error < 0.5), error, np.inf)

    def by_target(self, output: str) -> F64:
        true, bound = self.true, getattr(self, output)
        if output in (*VARIANCES, LIKELIHOOD):
            bound = bound if true.is_definite else bound + np.inf  # there is no such process
            if true.standardizes:
                size = true.misfit + len(true.X) if output == LIKELIHOOD else true.by_target(output)
                bound = bound + self.rescaling * np.abs(size)
        return np.where(np.isnan(bound), np.inf, bound)

"""The law of the SVM. The coefficients need not be unique, so the KKT conditions judge them."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kmref.arithmetic import F64
from kmref.laws import Comparison, Subject, law
from kmref.laws.comparison import THRESHOLD
from kmref.methods.svm import fit_svm
from kmref.operations.shared.reference import Reference
from kmref.operations.svm.cases import LARGE, SMALL, SVMCase
from kmref.runtime.caching import cached_property


@dataclass(frozen=True, eq=False)
class _Answer:
    """The comparisons for one answer, with the bounds of a sound or of an `unstable` algorithm.

    A given `coef` is judged by itself and then judges the rest. Otherwise kmref's stands in.
    """

    subject: Subject
    case: SVMCase
    got: dict[str, F64]
    coef: F64
    train: Reference
    test: Reference
    unstable: bool = False

    def _rounding(self, K: Reference) -> F64:
        """The error of each entry of K @ coef."""
        sums = self.subject.rounding.summing(len(self.coef) + 4) * np.abs(K.values)
        entries = (K.unstable_bound if self.unstable else K.bound) + sums
        alpha = np.minimum(np.abs(self.coef), self.case.C)
        return np.asarray(entries @ (alpha + self.subject.rounding.tiny))

    @cached_property
    def tol(self) -> float:
        return float(self.case.tol + self.subject.tolerance)

    @cached_property
    def slack(self) -> float:
        """How far a margin may be on the wrong side of 1."""
        return self.tol + 2 * (float(self._rounding(self.train).max()) + self.subject.rounding.u)

    @cached_property
    def residual(self) -> F64:
        return np.asarray(self.case.y - self.train.values @ self.coef)

    @cached_property
    def size(self) -> float:
        return float(min(np.abs(self.coef).max(), self.case.C) or self.case.C)

    @cached_property
    def allowances(self) -> tuple[F64, F64]:
        """How far each margin may be below 1, and above 1.

        An interior-point solver never reaches a bound. So an α is not either at its bound or off
        it: the nearer it is, the further its margin may go, as in the duality gap.
        """
        C, alpha = self.case.C, self.case.y * self.coef
        near = min(self.tol, C / 100) + 4 * self.subject.rounding.u * self.size
        rise, fall = (np.clip((room - near) / self.size, 0, 1) for room in (C - alpha, alpha))
        return self.slack / rise, self.slack / fall

    def feasibility(self) -> Iterator[Comparison]:
        C, alpha, n = self.case.C, self.case.y * self.coef, len(self.coef)
        drift = self.subject.rounding.summing(n + 4) * n * self.size
        off = (self.tol + 4 * self.subject.rounding.u) * self.size + self.subject.rounding.tiny
        yield Comparison("coef", alpha, 0.0, off, None, "≥", "α = y·coef", self.size)
        yield Comparison("coef", alpha, C, off, None, "≤", "α = y·coef")
        yield Comparison("coef", self.coef.sum(), 0.0, off + drift, None, "=", "Σ coef", self.size)

    def kindest_bias(self) -> float:
        """The bias with which the KKT conditions come nearest to holding."""
        below, above = self.allowances
        positive = self.case.y > 0
        least = (self.residual - THRESHOLD * np.where(positive, below, above)).max()
        most = (self.residual + THRESHOLD * np.where(positive, above, below)).min()
        ends = [end for end in (least, most) if np.isfinite(end)]
        return float(np.mean(ends)) if ends else 0.0

    def kkt(self, output: str, bias: float, extra: float = 0.0) -> Iterator[Comparison]:
        margins, (below, above) = 1 + self.case.y * (bias - self.residual), self.allowances
        yield Comparison(output, margins, 1.0, below + extra, None, "≥", "where α < C, margin")
        yield Comparison(output, margins, 1.0, above + extra, None, "≤", "where α > 0, margin")

    def distance(self, points: F64) -> F64:
        """How far Σ coef·k(x, ·) may be from the optimum's: ‖Δw‖² is at most twice the gap."""
        if "coef" in self.got:
            return np.zeros(len(points))
        gap = len(self.coef) * self.case.C * self.slack
        return np.asarray(np.sqrt(2 * gap * self.case.kernel.diag(points)))

    def bias(self, output: str, bias: float, extra: float = 0.0) -> Iterator[Comparison]:
        if "coef" in self.got:
            yield from self.kkt(output, bias, extra)
            return
        # The hinge loss is least with as many residuals above the bias as there are labels of −1.
        below = int((self.case.y > 0).sum())
        true = np.clip(bias, *np.sort(self.residual)[below - 1 : below + 1])
        bound = self.slack + self.distance(self.case.X).max() + extra
        label = "" if output == "bias" else "the bias inside decision"
        yield Comparison(output, bias, true, bound, label=label, scale=1.0)

    def comparisons(self) -> Iterator[Comparison]:
        if "coef" in self.got:
            yield from self.feasibility()
            yield from self.kkt("coef", self.kindest_bias())
        if "bias" in self.got:
            yield from self.bias("bias", float(self.got["bias"]))
        if "decision" in self.got:
            decision, sums = self.got["decision"], self.test.values @ self.coef
            u = self.subject.rounding.summing(len(self.coef) + 4)
            bound = self._rounding(self.test) + self.distance(self.case.Z) + u * np.abs(decision)
            if "bias" in self.got:
                bias, bias_error = float(self.got["bias"]), 0.0
            else:  # read it off the row that rounds least
                row = bound.argmin()
                bias, bias_error = decision[row] - sums[row], bound[row]
                yield from self.bias("decision", bias, bias_error)
            if "bias" in self.got or len(decision) > 1:
                bound, size = bound + bias_error + u * abs(bias), np.abs(sums + bias).clip(1)
                yield Comparison("decision", decision, sums + bias, bound, scale=size)


@law(
    "svm.optimal",
    "α = y·coef is feasible, and with the bias it meets the KKT conditions within tol",
    SMALL,
    large=LARGE,
    rounds=3,
)
def optimal(subject: Subject, case: SVMCase) -> Iterator[Comparison]:
    kernel, X, got = case.kernel, case.X, subject(case)
    coef = got["coef"] if "coef" in got else fit_svm(kernel, X, case.y, case.C).coef
    references = Reference(subject, kernel, X, X), Reference(subject, kernel, case.Z, X)
    answer = _Answer(subject, case, got, coef, *references)
    found = list(answer.comparisons())
    if all(comparison.holds() for comparison in found):
        yield from found
        return
    # The kindest bias depends on the bounds, so an unstable answer is judged afresh.
    for sound, wide in zip(found, replace(answer, unstable=True).comparisons(), strict=True):
        if wide.holds():
            yield replace(sound, unstable=lambda: np.inf)
        else:
            yield replace(wide, bound=sound.bound, unstable=partial(np.asarray, wide.bound))

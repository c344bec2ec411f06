"""The law of every support vector machine.

The coefficients need not be unique, so the KKT conditions judge them.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from kmref.arithmetic import F64
from kmref.laws import Comparison, Difficulty, Law, Regime, Subject
from kmref.laws.comparison import THRESHOLD
from kmref.operations.shared.machine_cases import MANY_STEPS, M, MachineCase, Problem, Side, settled
from kmref.operations.shared.reference import Reference, entry_difficulty
from kmref.runtime.caching import cached_property


@dataclass(frozen=True, eq=False)
class _Answer:
    """The comparisons for one answer, with the bounds of a sound or of an `unstable` algorithm.

    A given `coef` is judged by itself and then judges the rest. Otherwise kmref's stands in.
    """

    subject: Subject
    problem: Problem
    got: dict[str, F64]
    coef: F64
    train: Reference
    test: Reference
    unstable: bool = False

    def _rounding(self, K: Reference) -> F64:
        """The error of each entry of K @ coef."""
        sums = self.subject.rounding.summing(len(self.coef) + 4) * np.abs(K.values)
        entries = (K.unstable_bound if self.unstable else K.bound) + sums
        alpha = np.minimum(np.abs(self.coef), self.problem.box)
        promised = self.promised * np.abs(K.values).sum(axis=1)
        return np.asarray(entries @ (alpha + self.subject.rounding.tiny) + promised)

    @cached_property
    def promised(self) -> float:
        """How far each coefficient may be off, by the subject's declared accuracy."""
        return self.subject.accuracy * self.size

    @cached_property
    def tol(self) -> float:
        """The case's `tol` plus a declared tolerance, which may be absolute or a share of f."""
        return self.problem.tol + self.subject.tolerance * max(self.scale, 1)

    @cached_property
    def scale(self) -> float:
        """The size of f."""
        return self.problem.unit * max(self.problem.total, 1)

    @cached_property
    def slack(self) -> float:
        """How far a margin may be on the wrong side of its goal."""
        sides, counts = self.problem.sides, self.problem.box > 0
        aim = max((np.abs(side.origin) * counts).max() + abs(side.goal) for side in sides)
        sums = self._rounding(self.train)[counts].max()
        return self.tol + 2 * float(sums + (self.subject.rounding.u + self.subject.accuracy) * aim)

    @cached_property
    def size(self) -> float:
        """The size of a coefficient: the largest, but at most C."""
        C = self.problem.box.max()
        return float(min(np.abs(self.coef).max(), C) or C)

    @cached_property
    def off(self) -> float:
        """How far an α may be outside its box."""
        rounding = self.subject.rounding
        share = self.problem.tol / self.problem.unit + self.subject.tolerance
        return (share + 4 * rounding.u) * self.size + rounding.tiny + self.promised

    @cached_property
    def drift(self) -> float:
        """How far Σ coef may be from its total."""
        n = len(self.coef)
        return self.off + self.subject.rounding.summing(n + 4) * n * self.size + n * self.promised

    def kinks(self, side: Side) -> F64:
        """The bias at which each margin meets its goal."""
        return np.asarray(side.origin + side.signs * side.goal - self.train.values @ self.coef)

    def allowances(self, side: Side) -> tuple[F64, F64]:
        """How far each margin may be below its goal, and above it.

        An interior-point solver never reaches a bound. So an α is not either at its bound or off
        it: the nearer it is, the further its margin may go, as in the duality gap.
        """
        C, alpha = self.problem.box, np.maximum(side.signs * self.coef, 0)
        near = (
            min(self.tol, C.max() / 100) + 4 * self.subject.rounding.u * self.size + self.promised
        )
        rooms = C - alpha, np.minimum(alpha, C)
        rise, fall = (np.clip((room - near) / self.size, 0, 1) for room in rooms)
        return self.slack / rise, self.slack / fall

    def feasibility(self) -> Iterator[Comparison]:
        (side, *other), off, size = self.problem.sides, self.off, self.size
        alpha = np.abs(self.coef) if other else side.signs * self.coef
        name = "|coef|" if other else "α = y·coef" if np.ndim(side.signs) else "α = coef"
        yield Comparison("coef", alpha, 0.0, off, None, "≥", name, size)
        yield Comparison("coef", alpha, self.problem.box, off, None, "≤", name)
        total = self.problem.total
        yield Comparison("coef", self.coef.sum(), total, self.drift, None, "=", "Σ coef", size)

    def kindest_bias(self) -> float:
        """The bias with which the KKT conditions come nearest to holding."""
        least, most = -np.inf, np.inf
        for side in self.problem.sides:
            (below, above), kinks, up = self.allowances(side), self.kinks(side), side.signs > 0
            least = max(least, (kinks - THRESHOLD * np.where(up, below, above)).max())
            most = min(most, (kinks + THRESHOLD * np.where(up, above, below)).min())
        if np.isfinite(least + most):
            return float(least + most) / 2
        return float(np.clip(0, least + self.scale, most - self.scale))

    def kkt(self, output: str, bias: float, extra: float = 0.0) -> Iterator[Comparison]:
        for side in self.problem.sides:
            margins = side.goal + side.signs * (bias - self.kinks(side))
            (below, above), (low, high) = self.allowances(side), side.labels
            yield Comparison(output, margins, side.goal, below + extra, None, "≥", low, self.scale)
            yield Comparison(output, margins, side.goal, above + extra, None, "≤", high, self.scale)

    def distance(self, points: F64) -> F64:
        """How far Σ coef·k(x, ·) may be from the optimum's: ‖Δw‖² is at most twice the gap."""
        if "coef" in self.got:
            return np.zeros(len(points))
        gap = self.problem.box.sum() * self.slack
        return np.asarray(np.sqrt(2 * gap * self.problem.kernel.diag(points)))

    def optimal_biases(self) -> F64:
        """The ends of their range. The loss's slope in b rises by a box at each kink."""
        sides, box = self.problem.sides, self.problem.box
        kinks = np.concatenate([self.kinks(side) for side in sides])
        first = self.problem.total - sum((box * (side.signs > 0)).sum() for side in sides)
        slopes = first + np.append(0, np.tile(box, len(sides))[kinks.argsort()].cumsum())
        ends = slopes.searchsorted([-self.drift, self.drift])
        return np.asarray(np.concatenate([[-np.inf], np.sort(kinks), [np.inf]])[ends])

    def bias(self, output: str, bias: float, extra: float = 0.0) -> Iterator[Comparison]:
        if "coef" in self.got:
            yield from self.kkt(output, bias, extra)
            return
        true = np.clip(bias, *self.optimal_biases())
        bound = self.slack + self.distance(self.problem.X[self.problem.box > 0]).max() + extra
        label = "" if output == "bias" else f"the bias inside {output}"
        yield Comparison(output, bias, true, bound, label=label, scale=self.scale)

    def comparisons(self) -> Iterator[Comparison]:
        if "coef" in self.got:
            yield from self.feasibility()
            yield from self.kkt("coef", self.kindest_bias())
        if "bias" in self.got:
            yield from self.bias("bias", float(self.got["bias"]))
        if (name := self.problem.output) in self.got:
            f, sums = self.got[name], self.test.values @ self.coef
            u = self.subject.rounding.summing(len(self.coef) + 4) + self.subject.accuracy
            bound = self._rounding(self.test) + self.distance(self.problem.Z) + u * np.abs(f)
            if "bias" in self.got:
                bias, bias_error = float(self.got["bias"]), 0.0
            else:  # read it off the row that rounds least
                row = bound.argmin()
                bias, bias_error = f[row] - sums[row], bound[row]
                yield from self.bias(name, bias, bias_error)
            if "bias" in self.got or len(f) > 1:
                bound, size = bound + bias_error + u * abs(bias), np.abs(sums + bias)
                yield Comparison(name, f, sums + bias, bound, scale=size.clip(self.scale))


def _optimal(subject: Subject, case: MachineCase) -> Iterator[Comparison]:
    problem, got = case.problem, subject(case)
    kernel, X = problem.kernel, problem.X
    coef = got["coef"] if "coef" in got else problem.optimum()
    references = Reference(subject, kernel, X, X), Reference(subject, kernel, problem.Z, X)
    answer = _Answer(subject, problem, got, coef, *references)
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


def optimality_law(
    name: str,
    statement: str,
    valid: Callable[[M], bool],
    small: Sequence[Regime[M]],
    large: Sequence[Regime[M]],
    *,
    rounds: int,
) -> Law[M]:
    """On the valid cases of the small and the large regimes, each with a `tol` within reach."""

    def settling(regime: Regime[M]) -> Regime[M]:
        slow = regime.name == MANY_STEPS.name
        return regime.then(
            lambda _, scope, case: settled(scope, case, slow=slow) if valid(case) else None
        )

    small, large = ([*map(settling, regimes)] for regimes in (small, large))
    return Law(f"{name}.optimal", statement, _optimal, small, large=large, rounds=rounds)


def difficulty(subject: Subject, case: MachineCase) -> Difficulty:
    problem = case.problem
    return entry_difficulty(problem.kernel, problem.X, problem.Z, subject.precision)

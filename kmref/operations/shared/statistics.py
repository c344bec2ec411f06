"""What the operations `mmd` and `hsic` share: each is a sum over kernel values, in two forms."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.cases.case import C
from kmref.cases.dice import Dice
from kmref.cases.regimes import Regime, fits, is_in_domain
from kmref.cases.scope import Scope
from kmref.checking.suspects.evidence import Evidence
from kmref.kernels import Kernel
from kmref.laws import Comparison, Difficulty, Subject
from kmref.linalg import true_values
from kmref.operations.defined.cases import regimes_of
from kmref.operations.shared.reference import Reference, entry_difficulty
from kmref.runtime.arrays import UNIT_ROUNDOFF
from kmref.runtime.caching import cached_property

FORMS = {"biased": False, "unbiased": True}
OUTPUTS = dict.fromkeys(FORMS, "")

# How to get the true statistic back from a wrong one: from the case, the form and the number.
Undo: TypeAlias = Callable[[Any, bool, F64], F64]


def both_forms(statistic: Callable[..., Any], *arguments: Any) -> dict[str, Any]:
    return {name: statistic(*arguments, unbiased=form) for name, form in FORMS.items()}


def certified(definition: Callable[..., Any], *arguments: Any) -> dict[str, F64]:
    return true_values(partial(both_forms, definition), arguments)


def regimes(
    inputs: type[C], valid: Callable[[C], bool], telling: Callable[[Dice, Scope, C], C | None]
) -> tuple[list[Regime[C]], list[Regime[C]]]:
    """Those of the inputs, each made more `telling`, since few faults show in a statistic near 0.

    Long sums round more, so long samples are also spread out, which makes the statistic larger.
    """

    def apart(dice: Dice, scope: Scope, case: C) -> C:
        wider = case.changed(**{name: 4 * X for name, X in case.point_sets.items()})
        return wider if fits(wider, scope) and is_in_domain(wider) else case

    small, large = regimes_of(inputs, valid)
    return [r.then(telling) for r in small], [r.then(apart).then(telling) for r in large]


@dataclass(frozen=True, eq=False)
class Terms(Reference):
    """The kernel values of one sample, as the terms of a sum."""

    @cached_property
    def sizes(self) -> F64:
        """The size at which each term rounds. Code may sum k(x, x) + k(z, z) − 2k(x, z) instead."""
        diagonal = np.abs(self.values.diagonal()) / 2
        return np.maximum(np.abs(self.values), diagonal[:, None] + diagonal)

    def errors(self, rounding: Rounding) -> F64:
        return self.unstable_bound if rounding.tier is Tier.UNSTABLE else self.bound

    def summing(self, rounding: Rounding, *, long: bool = True) -> float:
        """The relative error of the sum, taken row by row.

        Unstable code may make one `long` sum, in which a quarter of the errors line up.
        """
        n, unstable = len(self.X), long and rounding.tier is Tier.UNSTABLE
        return rounding.summing(n + unstable * n * n // 4) + 8 * UNIT_ROUNDOFF  # the truth's too


def compared(
    subject: Subject, name: str, got: F64, true: F64, bound: Callable[[Rounding], float]
) -> Comparison:
    return Comparison(name, got, true, bound(subject.rounding), lambda: bound(subject.unstable))


def difficulty(subject: Subject, samples: list[tuple[Kernel, F64]]) -> Difficulty:
    """Code that divides only at the end may overflow on the way."""
    precision = subject.precision
    levels = np.array([np.abs(kernel.diag(X)).max() for kernel, X in samples])
    spreads = np.array([np.ptp(X, axis=0).max() for _, X in samples])
    if any(not 1e-70 < size < 1e70 for size in (*levels, *spreads) if size):
        return Difficulty.REFUSABLE  # the statistic itself may be beyond float64
    found = {entry_difficulty(kernel, X, X[:1], precision) for kernel, X in samples}
    totals = len(samples[0][1]) ** 2 * np.maximum(levels, 1)
    delicate = Difficulty.DELICATE in found or not 4 * totals.prod() < precision.huge
    return Difficulty.DELICATE if delicate else Difficulty.ORDINARY


def slips(evidence: Evidence[C], undoings: dict[str, Undo]) -> Iterator[str]:
    """The causes that explain every answer for the output that failed."""
    if (found := evidence.failure.comparison) is None:
        return
    name = found.output
    other = next(each for each in FORMS if each != name)
    answers = [(case, {name: out[name]}) for case, out in evidence.answers if name in out]
    alone = replace(evidence, answers=answers, subject=replace(evidence.subject, outputs=()))

    def mended(undo: Undo, case: C, got: F64) -> F64:
        return undo(case, FORMS[name], got)

    if alone.explained_by(undo=lambda case, outputs: {other: outputs[name]}):
        yield f"{name} is the {other} form"
    yield from alone.mendings({f"{name} {k}": partial(mended, v) for k, v in undoings.items()})

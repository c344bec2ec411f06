"""Run one law over its cases. The same runner judges kmref and everyone else."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

from kmref.cases.case import C
from kmref.cases.regimes import shows_its_kernels
from kmref.cases.scope import Scope
from kmref.checking.judging import Failure, Verdict, gravity, judge
from kmref.laws import Law, Subject


@dataclass
class Tally:
    """What one law found. `judged` counts, for each output, the cases that could have failed."""

    law: Law[Any]
    scope: Scope
    cases: int = 0
    refused: int = 0
    declined: int = 0
    regimes: list[str] = field(default_factory=list)
    sizes: Counter[str] = field(default_factory=Counter)
    returned: set[str] = field(default_factory=set)
    judged: Counter[str] = field(default_factory=Counter)
    resolutions: dict[str, float] = field(default_factory=dict)
    ratio: float = 0.0
    failures: list[Failure[Any]] = field(default_factory=list)

    @property
    def failure(self) -> Failure[Any] | None:
        return max(self.failures, key=gravity, default=None)

    @property
    def verdict(self) -> Verdict:
        if self.failure:
            return self.failure.verdict
        return Verdict.RIGHT if self.judged else Verdict.UNDECIDED


def run_law(
    law: Law[C], subject: Subject, scope: Scope, cases: Iterable[C], *, replaying: bool = False
) -> Tally:
    """Judge each case in turn. Instability does not end the run, since worse may follow.

    A case in which no entry depends on the points says nothing of a formula. Shrunk cases are
    often like that, and when `replaying` one, a pass does show that its fault is gone.
    """
    tally = Tally(law, scope)
    for case in cases:
        outcome = judge(law, subject, case)
        if outcome.resolutions and not replaying and not shows_its_kernels(case, scope):
            outcome = replace(outcome, resolutions={})
        tally.cases += 1
        tally.refused += outcome.refused
        if outcome.declined:  # its size and its regime were not tried
            tally.declined += 1
            continue
        tally.sizes |= Counter(case.sizes)
        tally.returned |= outcome.returned
        tally.judged.update(outcome.resolutions.keys())
        tally.ratio = max(tally.ratio, outcome.ratio)
        if case.regime and case.regime not in tally.regimes:
            tally.regimes.append(case.regime)
        for output, resolution in outcome.resolutions.items():
            tally.resolutions[output] = min(resolution, tally.resolutions.get(output, resolution))
        if outcome.failure:
            tally.failures.append(outcome.failure)
            if outcome.verdict is Verdict.WRONG:
                break
    return tally

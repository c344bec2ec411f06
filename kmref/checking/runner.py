"""Run laws over their cases. The same runner judges kmref and everyone else."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from kmref.cases.case import C, Case
from kmref.cases.regimes import shows_its_kernels
from kmref.cases.scope import Scope
from kmref.checking.findings import ANY, Id
from kmref.checking.judging import Failure, Outcome, Verdict, gravity, judge
from kmref.checking.ledger import Ledger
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
    passed: set[str] = field(default_factory=set)  # the regimes with a case that was judged right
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

    def add(self, case: Case, outcome: Outcome) -> None:
        self.cases += 1
        self.refused += outcome.refused
        if outcome.declined:  # its size and its regime were not tried
            self.declined += 1
            return
        self.sizes |= Counter(case.sizes)
        self.returned |= outcome.returned
        self.judged.update(outcome.resolutions.keys())
        if case.regime and case.regime not in self.regimes:
            self.regimes.append(case.regime)
        for output, resolution in outcome.resolutions.items():
            self.resolutions[output] = min(resolution, self.resolutions.get(output, resolution))
        if outcome.failure:
            self.failures.append(outcome.failure)
        else:
            self.ratio = max(self.ratio, outcome.ratio)
            self.passed |= {case.regime} if outcome.resolutions else set()


class Run:
    """The check of one kernel or family. A failure does not end it, since others may follow."""

    def __init__(self, subject: Subject, scope: Scope, accepted: Sequence[Id] = ()) -> None:
        self.subject, self.scope = subject, scope
        self.ledger = Ledger(subject, scope, accepted)
        self.tallies: dict[Law[Any], Tally] = {}
        self.finished: set[Law[Any]] = set()  # laws whose further cases could add nothing
        self._cases = 0

    @property
    def stop(self) -> str:
        """Why further cases could tell nothing more, or "" while they can."""
        returned = {name for tally in self.tallies.values() for name in tally.returned}
        lost = self.ledger.fails_everywhere(returned)
        return self.ledger.stop or ("ordinary cases fail, which would hide the rest" * lost)

    def judge(self, law: Law[C], case: C) -> Outcome:
        """Judge one case, count it, and file what failed under its finding.

        A case in which no entry depends on the points says nothing of a formula.
        """
        outcome = judge(law, self.subject, case)
        if outcome.resolutions and not shows_its_kernels(case, self.scope):
            outcome = replace(outcome, resolutions={})
        self._tally(law).add(case, outcome)
        self._cases += 1
        for failure in outcome.failures:
            entry = self.ledger.file(failure, self._cases)
            # Only an exact truth can tell faults apart, so any other law stops at its first.
            coarse = law is not self.subject.operation.truth or self.subject.operation.is_random
            own = entry and entry.id.law == law.id and entry.id.condition == ANY
            if coarse and own and entry and not entry.accepted and failure.verdict is Verdict.WRONG:
                self.finished.add(law)
        return outcome

    def try_law(self, law: Law[Any], seed: int, after_each: Callable[[], object]) -> None:
        """Run its schedule. Where ordinary cases fail, one round still looks for other manners."""
        for regime, turn in law.schedule():
            first_round = law is self.subject.operation.truth and not turn
            cheap = first_round and regime not in law.large and not self.ledger.stop
            if law in self.finished or (self.stop and not cheap):
                return
            self._tally(law)
            if case := law.case(self.scope, seed, regime, turn):
                self.judge(law, case)
            after_each()

    def _tally(self, law: Law[Any]) -> Tally:
        return self.tallies.get(law) or self.tallies.setdefault(law, Tally(law, self.scope))

"""Sort the failures of a run into distinct findings.

Two failures are one finding if they break the same law in the same manner, and go away under the
same change to their cases. What that change removes, such as "far_points", is their condition.
"""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, fields, replace
from itertools import chain
from typing import Any, Self

from kmref.cases.case import Case
from kmref.cases.scope import Scope
from kmref.checking.boundaries import sizes_needed
from kmref.checking.conditions import CLOSE, FAR, instability, is_another, needs, without
from kmref.checking.findings import ANY, GROSS, ORDINARY, Id, kernel_in_id
from kmref.checking.judging import Failure, Verdict, gravity, judge
from kmref.checking.shrinking import is_dear
from kmref.checking.trials import Bench, Trials, aspect, is_small, manner, output_of, relative_error
from kmref.laws import Law, Subject
from kmref.runtime.arrays import F64

MOST_FINDINGS = 8
_CALLS_BLAMED = 4
_KEPT = 3
_TAKEN_APART = 4


@dataclass(eq=False)
class Entry:
    """The failures of one finding. `found` is the first, and `trials` has the plainest so far.

    `accepted` is the id by which the user has accepted it, if any.
    """

    id: Id
    found: Failure[Any]
    trials: Trials[Any]
    accepted: Id | None = None
    outputs: set[str] = field(default_factory=set)
    failures: list[Failure[Any]] = field(default_factory=list)  # the first few, of the truth
    cases: dict[int, str] = field(default_factory=dict)  # the regime of each, by its number

    def add(self, found: Failure[Any], failure: Failure[Any], number: int) -> Self:
        """Count the case with this `number`. `failure` is `found` as `Ledger._of_truth` gave it."""
        same = found.law is self.found.law and manner(found) == manner(self.found)
        if same and not self.found.case.regime:
            self.found = found
        if len(self.failures) < _KEPT and failure.verdict is self.trials.failure.verdict:
            self.failures.append(failure)
        self.outputs |= {output_of(failure)} - {""}
        self.cases[number] = found.case.regime
        return self


@dataclass(frozen=True, eq=False)
class _Recorded(Subject):
    """A subject that notes each call that a law makes."""

    calls: list[Case] = field(default_factory=list)

    def answer(self, case: Case) -> dict[str, F64]:
        self.calls.append(case)
        return super().answer(case)


def _clarity(failure: Failure[Any]) -> tuple[bool, bool, float]:
    """A sort key: numbers before faults, small cases first, then the largest error over bound."""
    return (
        failure.fault is not None,
        not is_small(failure.case),
        -failure.ratio,
    )


class Ledger:
    """The findings for one kernel. Those with an id in `accepted` do not count against it."""

    def __init__(self, subject: Subject, scope: Scope, accepted: Sequence[Id] = ()) -> None:
        self.subject, self.scope, self.kernel = subject, scope, kernel_in_id(scope)
        self.accepted = [each for each in accepted if each.kernel in ("", self.kernel)]
        self.entries: list[Entry] = []
        self._waiting: list[tuple[Failure[Any], Failure[Any], int]] = []
        self._benches: dict[Law[Any], Bench[Any]] = {}

    @property
    def open(self) -> list[Entry]:
        return [entry for entry in self.entries if not entry.accepted]

    @property
    def spoilt(self) -> str:
        """Why the subject should not be called again, for any kernel, if there is a reason."""
        dead = any(entry.found.kind == "process" for entry in self.entries)
        if dead or any(bench.broken for bench in self._benches.values()):
            return "the subject's process broke down"
        stale = (e.found for e in self.open if e.found.case.before and e.found.kind != "overwrite")
        if any(found.verdict is Verdict.WRONG for found in stale):
            return "answers that depend on earlier calls would spoil every other law"
        return ""

    @property
    def stop(self) -> str:
        count = len({(entry.id.law, entry.id.manner, entry.id.condition) for entry in self.open})
        return self.spoilt or f"it has {count} findings" * (count >= MOST_FINDINGS)

    def fails_everywhere(self, outputs: set[str]) -> bool:
        """Whether ordinary cases leave each output so wrong that no other fault could show."""
        ordinary = (entry.found for entry in self.open if entry.id.condition == ORDINARY)
        lost = {output_of(found) for found in ordinary if relative_error(found) > GROSS}
        return "" in lost or bool(lost and lost >= outputs)

    def bench(self, law: Law[Any]) -> Bench[Any]:
        return self._benches.setdefault(law, Bench(self.subject, self.scope, law))

    def file(self, found: Failure[Any], number: int) -> Entry | None:
        """Add a failure, of the case with this number, to the finding that it belongs to.

        An instability waits until the ledger is closed, since it may belong to a graver finding.
        """
        operation, failure = self.subject.operation, self._of_truth(found)
        trials = Trials(self.bench(failure.law), failure)
        if failure.law is not operation.truth or failure.kind == "process":
            entry = self._entry(found, trials, ANY)
        elif not trials.bench.stands_out(failure):
            entry = self._ordinary(found, trials)
        elif failure.verdict is Verdict.UNSTABLE:
            self._waiting.append((found, failure, number))
            return None
        elif is_dear(failure) or (operation.is_random and not failure.fault):
            entry = self._entry(found, trials, failure.case.regime if is_dear(failure) else ANY)
        else:
            entry = self._cured(found, trials) or self._reduced(found, trials)
        return entry.add(found, failure, number)

    def close(self) -> None:
        """File the instabilities, the clearest first."""
        for found, failure, number in sorted(self._waiting, key=lambda each: _clarity(each[1])):
            trials = Trials(self.bench(failure.law), failure)
            entry = self._cured(found, trials) or self._entry(found, trials, instability(trials))
            entry.add(found, failure, number)
        self._waiting.clear()

    def _of_truth(self, failure: Failure[Any]) -> Failure[Any]:
        """The truth's failure on one of the calls that this law made, or else the failure itself.

        A law such as symmetry has found nothing new if it fails because one of its calls is untrue.
        """
        truth = self.subject.operation.truth
        if not truth or failure.law is truth or failure.case.before or failure.kind == "process":
            return failure
        recorded = _Recorded(**{f.name: getattr(self.subject, f.name) for f in fields(Subject)})
        judge(failure.law, recorded, failure.case)
        for case in recorded.calls[:_CALLS_BLAMED]:
            for untrue in self.bench(truth).outcome(case).failures:
                if aspect(untrue) == aspect(failure):
                    return untrue
        return failure

    def _covers(self, known: Id, failure: Failure[Any]) -> bool:
        """Whether a known finding is about this law and output, and fails in this manner.

        A wrong finding covers an unstable failure too, as a fault may be slight on some cases.
        """
        if known.law != failure.law.id:
            return False
        if manner(failure) == "unstable":
            return known.manner in ("unstable", "wrong")
        outputs = known.outputs or {output_of(failure)}
        return known.manner == manner(failure) and output_of(failure) in outputs

    def _entry(self, found: Failure[Any], trials: Trials[Any], condition: str) -> Entry:
        """The entry that this failure joins under this condition. It is made if there is none."""
        failure = trials.failure
        known = (each for each in self.accepted if each.condition == condition)
        accepted = next((each for each in known if self._covers(each, failure)), None)
        accepted = None if failure.kind == "process" else accepted
        name = Id(failure.law.id, self.kernel, manner(failure), condition)
        for entry in self.entries:
            if accepted and entry.accepted == accepted:
                return entry
            if not (accepted or entry.accepted) and entry.id.condition == condition:
                if self._covers(entry.id, failure):
                    return entry
                if self._covers(name, entry.trials.failure):  # the fault is worse than it seemed
                    entry.id, entry.found, entry.trials = name, found, trials
                    return entry
        self.entries.append(Entry(name, found, trials, accepted=accepted))
        return self.entries[-1]

    def error_of(self, bench: Bench[Any], outputs: frozenset[str]) -> float | None:
        """The typical relative error of these outputs on ordinary cases, if they all have one."""
        names = outputs or bench.returned
        if not names or not names <= bench.everywhere.keys():
            return None
        errors = (
            relative_error(each) or 1e-300 for name in names for each in bench.everywhere[name]
        )
        return statistics.geometric_mean(errors)

    def _ordinary(self, found: Failure[Any], trials: Trials[Any]) -> Entry:
        """The entry for a fault that ordinary cases show too.

        Each output has its own, since only a suspect can tell whether they share a cause.
        """
        bench, name = trials.bench, aspect(trials.failure)
        known = (entry for entry in self.entries if entry.id.condition == ORDINARY)
        entry = next((each for each in known if aspect(each.trials.failure) == name), None)
        entry = entry or self._new_ordinary(found, bench, name)
        if trials.failure.verdict.severity > entry.trials.failure.verdict.severity:
            entry.id, entry.found = replace(entry.id, manner=manner(trials.failure)), found
            entry.trials = Trials(bench, trials.failure, ordinary=True)
        return entry

    def _new_ordinary(self, found: Failure[Any], bench: Bench[Any], name: str) -> Entry:
        failure = max(bench.everywhere[name], key=gravity)

        def accepts(known: Id) -> bool:
            if failure.fault:
                return self._covers(known, failure)
            error = self.error_of(bench, known.outputs)
            return name in (known.outputs or {name}) and bool(error and known.has_error(error))

        known = (k for k in self.accepted if (k.law, k.condition) == (bench.law.id, ORDINARY))
        own = Id(bench.law.id, self.kernel, manner(failure), ORDINARY)
        if found.law is failure.law and found.verdict is not failure.verdict:
            found = failure
        accepted = next(filter(accepts, known), None)
        self.entries.append(Entry(own, found, Trials(bench, failure, ordinary=True), accepted))
        return self.entries[-1]

    def _cured(self, found: Failure[Any], trials: Trials[Any]) -> Entry | None:
        """The entry of a known wrong finding, if this case passes without that one's condition."""
        known = (*self.accepted, *(entry.id for entry in self.entries))
        if (plain := trials.plain) is None:
            return None
        graver = (k for k in known if k.manner != "unstable" and self._covers(k, trials.failure))
        for name in dict.fromkeys(each.condition for each in graver):
            if name in (FAR, CLOSE) and is_another(trials, name):
                continue
            if trials.needs(*without(trials.case, plain, name)):
                return self._entry(found, trials, name)
        return None

    def _reduced(self, found: Failure[Any], trials: Trials[Any]) -> Entry:
        """The entry for the first condition that experiments show this failure to need.

        Those are dear, so they are skipped for a small case once several have shown no condition.
        """
        for entry in self.entries:
            same = entry.id.condition == ANY and self._covers(
                entry.accepted or entry.id, trials.failure
            )
            if same and len(entry.cases) >= _TAKEN_APART and is_small(trials.case):
                largest = max(map(relative_error, entry.failures), default=0.0)
                if relative_error(trials.failure) <= 100 * largest:
                    return entry
        first = next(chain(needs(trials), sizes_needed(trials)), None)
        return self._entry(found, trials, first.name if first else ANY)

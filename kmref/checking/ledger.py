"""Sort the failures of a run into distinct findings, by what each of them needs."""

import statistics
from collections.abc import Sequence
from dataclasses import dataclass, field, fields
from itertools import chain
from typing import Any

from kmref.cases.case import C, Case
from kmref.cases.editing import attempt, moved, resized
from kmref.cases.scope import Scope
from kmref.checking.boundaries import sizes_needed
from kmref.checking.conditions import CLOSE, FAR, POINTS, conditions, needs
from kmref.checking.findings import ANY, GROSS, ORDINARY, Id, kernel_in_id
from kmref.checking.judging import Failure, Verdict, gravity, judge
from kmref.checking.shrinking import is_dear
from kmref.checking.trials import Bench, Trials, aspect, manner, output_of, relative_error
from kmref.laws import Law, Subject
from kmref.runtime.arrays import F64

MOST_FINDINGS = 8
_CALLS_BLAMED = 4


@dataclass(eq=False)
class Entry:
    """The failures of one finding. `trials` has its plainest case so far."""

    id: Id
    found: Failure[Any]
    trials: Trials[Any]
    accepted: Id | None = None
    outputs: set[str] = field(default_factory=set)
    cases: dict[int, str] = field(default_factory=dict)  # the regime of each, by its number


@dataclass(frozen=True, eq=False)
class _Recorded(Subject):
    calls: list[Case] = field(default_factory=list)

    def answer(self, case: Case) -> dict[str, F64]:
        self.calls.append(case)
        return super().answer(case)


def _without(trials: Trials[C], condition: str) -> Sequence[C | None]:
    """The case without the condition of this name, if it has that condition."""
    axis, _, length = condition.partition("_past_")
    if length.isdigit() and trials.case.sizes.get(axis, 0) > int(length):
        return [attempt(resized, trials.case, {axis: int(length)})]
    found = trials.plain and conditions(trials.case, trials.plain).get(condition)
    return found.without if found else ()


class Ledger:
    """The findings for one kernel. Those with an id in `accepted` do not count against it."""

    def __init__(self, subject: Subject, scope: Scope, accepted: Sequence[Id] = ()) -> None:
        self.subject, self.scope, self.kernel = subject, scope, kernel_in_id(scope)
        self.accepted = [each for each in accepted if each.kernel in ("", self.kernel)]
        self.entries: list[Entry] = []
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
        """Whether ordinary cases leave none of these outputs near enough right to tell of more."""
        ordinary = (entry.found for entry in self.open if entry.id.condition == ORDINARY)
        lost = {output_of(found) for found in ordinary if relative_error(found) > GROSS}
        return "" in lost or bool(lost and lost >= outputs)

    def bench(self, law: Law[Any]) -> Bench[Any]:
        return self._benches.setdefault(law, Bench(self.subject, self.scope, law))

    def file(self, found: Failure[Any], number: int) -> Entry:
        """Add a failure, of the case with this number, to the finding that it belongs to."""
        failure = self._of_truth(found)
        trials = Trials(self.bench(failure.law), failure)
        alone = failure.law is not self.subject.operation.truth or failure.kind == "process"
        if alone:
            entry = self._entry(found, trials, ANY)
        elif not trials.bench.stands_out(failure):
            entry = self._ordinary(found, trials)
        elif is_dear(failure):
            entry = self._entry(found, trials, failure.case.regime)
        else:
            entry = self._cured(found, trials) or self._reduced(found, trials)
        if not entry.found.case.regime and manner(found) == manner(entry.found):
            entry.found = found if found.law is entry.found.law else entry.found
        entry.outputs |= {output_of(failure)} - {""}
        entry.cases[number] = found.case.regime
        return entry

    def _of_truth(self, failure: Failure[Any]) -> Failure[Any]:
        """A law that fails because one of its calls is untrue has found nothing of its own."""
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
        """What makes an answer wrong on one case may only cost it digits on the next."""
        if known.law != failure.law.id:
            return False
        if manner(failure) == "unstable":
            return known.manner in ("unstable", "wrong")
        outputs = known.outputs or {output_of(failure)}
        return known.manner == manner(failure) and output_of(failure) in outputs

    def _entry(self, found: Failure[Any], trials: Trials[Any], condition: str) -> Entry:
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
        """Each output has an entry, since only a suspect can tell whether they share a cause."""
        bench, name = trials.bench, aspect(trials.failure)
        for entry in self.entries:
            if entry.id.condition == ORDINARY and aspect(entry.trials.failure) == name:
                return entry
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
        """A known finding, if taking its condition away is all that this case needs."""
        known = (*self.accepted, *(entry.id for entry in self.entries))
        names = dict.fromkeys(k.condition for k in known if self._covers(k, trials.failure))
        for name in names:
            for cure in (FAR, CLOSE) if name == POINTS and self._cancels(trials) else [name]:
                if trials.needs(*_without(trials, cure)):
                    return self._entry(found, trials, self._name(trials, cure))
        return None

    def _cancels(self, trials: Trials[Any]) -> bool:
        return manner(trials.failure) == "unstable"

    def _name(self, trials: Trials[Any], condition: str) -> str:
        """Cancellation strikes far points and close ones alike, and is one finding.

        It is a finding beside a wrong one only if merely moving ordinary points shows it.
        """
        if not self._cancels(trials) or condition not in (FAR, CLOSE):
            return condition
        known = (*self.accepted, *(entry.id for entry in self.entries))
        if any((each.manner, each.condition) == ("wrong", condition) for each in known):
            offset = self.subject.precision.u**-0.375
            far = trials.bench.outcome(attempt(moved, trials.plain, lambda points: points + offset))
            if far.verdict is not Verdict.UNSTABLE:
                return condition
        return POINTS

    def _reduced(self, found: Failure[Any], trials: Trials[Any]) -> Entry:
        first = next(chain(needs(trials), sizes_needed(trials)), None)
        return self._entry(found, trials, self._name(trials, first.name) if first else ANY)

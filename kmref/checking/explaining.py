"""Turn each entry of a ledger into a finding, with its smallest case, boundary and suspect."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

from kmref.checking.boundaries import boundary, described
from kmref.checking.findings import ANY, ORDINARY, Finding, Id
from kmref.checking.judging import Failure, Verdict
from kmref.checking.ledger import Entry, Ledger
from kmref.checking.shrinking import is_dear, shrink
from kmref.checking.suspects import suspect
from kmref.checking.suspects.evidence import gather
from kmref.checking.trials import Trials, aspect


def _kind(entry: Entry) -> tuple[str, ...]:
    """What an entry has in common with the same fault in another output, or for another kernel."""
    ordinary = entry.id.condition == ORDINARY and not entry.trials.failure.fault
    return entry.id.law, "" if ordinary else entry.id.manner, entry.id.condition


def _order(entry: Entry) -> tuple[object, ...]:
    """A sort key: the gravest first, then those of ordinary cases, then numbers before faults."""
    failure = entry.trials.failure
    return -failure.verdict.severity, entry.id.condition != ORDINARY, failure.fault is not None


@dataclass(frozen=True)
class _Explainer:
    """Explains the ledger of one kernel.

    `advised` has each suspect that was tested by declaring a fact, with the verdict that gave.
    """

    ledger: Ledger
    if_declared: Callable[[str, object], Verdict] | None
    advised: list[tuple[str, Verdict]] = field(default_factory=list)

    def findings(self, seen: dict[tuple[str, ...], str]) -> list[Finding]:
        """The ledger's findings. Those that an earlier kernel had, in `seen`, are not explained."""
        groups: list[tuple[list[Entry], Finding]] = []
        for entry in sorted(self.ledger.entries, key=_order):
            explains = bool(self.if_declared) and not entry.accepted and _kind(entry) not in seen
            trials = self._trials(entry)
            # A fact that mends the whole check is the suspect of every finding that it removes.
            mended = (
                text for text, v in self.advised if v.severity < trials.failure.verdict.severity
            )
            cause = next(mended, None) if explains else None
            # Outputs that fail on ordinary cases are one finding, unless their suspects differ.
            key = _kind(entry), entry.accepted
            alike = [group for group in groups if (_kind(group[0][0]), group[0][0].accepted) == key]
            if alike and explains and not cause:
                own = self._suspect(entry, trials.failure, trials.failure)
                alike = [group for group in alike if group[1].suspect == own]
            if alike:
                alike[0][0].append(entry)
                continue
            finding = Finding(
                "", trials.failure.verdict, entry.found, trials.failure, suspect=cause
            )
            if explains and not cause:
                finding = self._explained(finding, entry, trials)
            groups.append(([entry], replace(finding, accepted=bool(entry.accepted))))
        findings, causes, earlier = [], dict[str | None, str](), dict(seen)
        for entries, finding in groups:
            kind, finding = _kind(entries[0]), self._named(finding, entries)
            if not finding.accepted:
                finding = replace(finding, repeats=earlier.get(kind) or causes.get(finding.suspect))
                seen.setdefault(kind, finding.repeats or finding.id)
                if finding.suspect:
                    causes.setdefault(finding.suspect, finding.id)
            findings.append(finding)
        return findings

    def _trials(self, entry: Entry) -> Trials[Any]:
        """The failure to shrink. That of a law such as symmetry is kept, since it shows more."""
        law = entry.found.law
        if law is entry.trials.failure.law or law in self.ledger.subject.operation.relations:
            return entry.trials
        return Trials(self.ledger.bench(law), entry.found)

    def _explained(self, finding: Finding, entry: Entry, trials: Trials[Any]) -> Finding:
        operation, law = self.ledger.subject.operation, trials.failure.law
        exact = law is operation.truth and bool(not operation.is_random or trials.failure.fault)
        bounded = (exact or law in operation.relations) and not trials.ordinary
        bounded &= not is_dear(trials.failure) and trials.failure.kind != "process"
        needed = described(trials) if bounded and exact else []
        larger, shrunk = trials.failure, shrink(trials)
        return replace(
            finding,
            failure=shrunk,
            boundary=boundary(needed, Trials(trials.bench, shrunk)) if bounded else [],
            suspect=self._suspect(
                entry, larger, shrunk, plain=all(isinstance(n, str) for n in needed)
            ),
        )

    def _suspect(
        self, entry: Entry, larger: Failure[Any], shrunk: Failure[Any], *, plain: bool = False
    ) -> str | None:
        ledger, truth = self.ledger, self.ledger.subject.operation.truth
        bench = ledger.bench(truth or shrunk.law)
        if shrunk.kind == "process" or ledger.bench(shrunk.law).broken:
            return None
        # Whatever explains the ordinary cases belongs to their finding, and not to this one.
        ordinary = entry.id.condition == ORDINARY
        if (
            truth
            and not ordinary
            and entry.id.law == truth.id
            and aspect(shrunk) in bench.everywhere
        ):
            return None
        # A cause must fit every case of its finding, but another finding may share those cases.
        alone = len(ledger.entries) == 1 and not ordinary
        failures = [*entry.failures, larger] if alone else [larger]
        case = larger.case if plain and larger.verdict is Verdict.WRONG else None
        verdicts = []

        def if_declared(fact: str, value: object) -> Verdict:
            verdicts.append(self.if_declared(fact, value) if self.if_declared else Verdict.WRONG)
            return verdicts[-1]

        text = suspect(gather(bench, failures, shrunk, plain=case, if_declared=if_declared))
        if text and verdicts and verdicts[-1] is not Verdict.UNDECIDED:
            self.advised.append((text, verdicts[-1]))
        return text

    def _named(self, finding: Finding, entries: Sequence[Entry]) -> Finding:
        cases = {number: name for entry in entries for number, name in entry.cases.items()}
        regimes = [name for name in dict.fromkeys(cases.values()) if name]
        return replace(finding, id=str(self._id(entries)), cases=len(cases), regimes=regimes)

    def _id(self, entries: Sequence[Entry]) -> Id:
        first, outputs = entries[0], frozenset().union(*(entry.outputs for entry in entries))
        if first.accepted or first.id.condition == ANY:
            return first.accepted or first.id
        bench, error = first.trials.bench, None
        if first.id.condition == ORDINARY:
            error = self.ledger.error_of(bench, outputs) if outputs else None
        elif first.id.manner == "unstable":  # which outputs lose their digits first is luck
            outputs = frozenset()
        whole = len(self.ledger.subject.operation.outputs) == 1 or outputs == bench.returned
        return replace(first.id, outputs=frozenset() if whole else outputs, error=error)


def explain(
    ledgers: Sequence[Ledger], if_declared: Callable[[str, object], Verdict] | None
) -> list[Finding]:
    """Every finding, with the gravest of those that count first.

    `if_declared` gives the verdict of the check with one more fact. Without it, nothing is shrunk.
    """
    for ledger in ledgers:
        ledger.close()
    seen: dict[tuple[str, ...], str] = {}
    findings = [f for ledger in ledgers for f in _Explainer(ledger, if_declared).findings(seen)]
    return sorted(findings, key=lambda each: (each.accepted, -Verdict(each.verdict).severity))

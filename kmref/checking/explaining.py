"""Turn each entry of a ledger into a finding, with its smallest case, boundary and suspect."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from kmref.checking.boundaries import boundary, described
from kmref.checking.findings import ANY, ORDINARY, Finding, Id
from kmref.checking.judging import Failure, Verdict
from kmref.checking.ledger import Entry, Ledger
from kmref.checking.shrinking import is_dear, shrink
from kmref.checking.suspects import suspect
from kmref.checking.trials import Trials


def _id(ledger: Ledger, entries: Sequence[Entry]) -> Id:
    first, outputs = entries[0], frozenset().union(*(entry.outputs for entry in entries))
    if first.accepted:
        return first.accepted
    if first.id.condition == ANY:
        return first.id
    error = None
    if first.id.condition == ORDINARY:
        error = ledger.error_of(first.trials.bench, outputs) if outputs else None
    elif first.id.manner == "unstable":  # which outputs lose their digits first is luck
        outputs = frozenset()
    whole = len(ledger.subject.operation.outputs) == 1 or outputs == first.trials.bench.returned
    return replace(first.id, outputs=frozenset() if whole else outputs, error=error)


def _speaks_for_itself(ledger: Ledger, entry: Entry) -> bool:
    """A law such as symmetry has its own witness, though the truth gives the finding its id."""
    law = entry.found.law
    return law is not entry.trials.failure.law and law not in ledger.subject.operation.relations


def _finding(ledger: Ledger, entries: Sequence[Entry], **details: Any) -> Finding:
    first, cases = entries[0], {n: name for entry in entries for n, name in entry.cases.items()}
    plain = first.found if _speaks_for_itself(ledger, first) else first.trials.failure
    regimes = [name for name in dict.fromkeys(cases.values()) if name]
    finding = Finding(
        str(_id(ledger, entries)), plain.verdict, first.found, plain, len(cases), regimes
    )
    return replace(finding, accepted=bool(first.accepted), **details)


def _explained(ledger: Ledger, entry: Entry) -> dict[str, Any]:
    trials, found = entry.trials, entry.found
    if _speaks_for_itself(ledger, entry):
        trials = Trials(ledger.bench(found.law), found)
    # Without a truth, no case is known to be ordinary for the subject.
    bounded = bool(ledger.subject.operation.truth) and not trials.ordinary
    bounded &= not is_dear(trials.failure) and found.kind != "process"
    needed = described(trials) if bounded else []
    larger, shrunk = trials.failure, shrink(trials)
    return {
        "failure": shrunk,
        "boundary": boundary(needed, Trials(trials.bench, shrunk)) if bounded else [],
        "suspect": _suspect(ledger, larger, shrunk),
    }


def _suspect(ledger: Ledger, larger: Failure[Any], shrunk: Failure[Any]) -> str | None:
    return suspect(larger, shrunk, ledger.subject, ledger.scope)


def _order(entry: Entry) -> tuple[object, ...]:
    """The gravest first, then the commonest, then a number before a fault."""
    failure = entry.trials.failure
    return -failure.verdict.severity, entry.id.condition != ORDINARY, failure.fault is not None


def _findings(ledger: Ledger, seen: dict[tuple[str, ...], str]) -> list[Finding]:
    """The outputs that fail on ordinary cases are one finding, unless their suspects differ."""
    groups: list[tuple[list[Entry], dict[str, Any]]] = []
    for entry in sorted(ledger.entries, key=_order):
        failure, kind = entry.trials.failure, _kind(entry)
        alike = [
            (entries, details)
            for entries, details in groups
            if entries[0].accepted == entry.accepted and _kind(entries[0]) == kind
        ]
        if alike and not entry.accepted and kind not in seen:
            cause = _suspect(ledger, failure, failure)
            alike = [
                (entries, details) for entries, details in alike if details["suspect"] == cause
            ]
        if alike:
            alike[0][0].append(entry)
        elif entry.accepted:
            groups.append(([entry], {}))
        else:
            repeat = {"repeats": seen[kind]} if kind in seen else None
            groups.append(([entry], repeat or _explained(ledger, entry)))
    findings = [_finding(ledger, entries, **details) for entries, details in groups]
    for (entries, _), finding in zip(groups, findings, strict=True):
        if not finding.accepted:
            seen.setdefault(_kind(entries[0]), finding.id)
    return findings


def _kind(entry: Entry) -> tuple[str, ...]:
    ordinary = entry.id.condition == ORDINARY and not entry.trials.failure.fault
    return entry.id.law, "" if ordinary else entry.id.manner, entry.id.condition


def explain(ledgers: Sequence[Ledger]) -> list[Finding]:
    """Every finding, with the gravest of those that count first."""
    seen: dict[tuple[str, ...], str] = {}
    findings = [finding for ledger in ledgers for finding in _findings(ledger, seen)]
    return sorted(findings, key=lambda each: (each.accepted, -Verdict(each.verdict).severity))

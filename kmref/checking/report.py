"""The result of a check."""

from __future__ import annotations

import json
import os
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from kmref.cases.encoding import encode, encode_case
from kmref.checking import wording
from kmref.checking.declaring import declared, promises
from kmref.checking.facts import model_of
from kmref.checking.findings import Finding
from kmref.checking.judgement import Judgement
from kmref.checking.judging import Failure, VerdictWord
from kmref.checking.runner import Tally
from kmref.laws import Subject
from kmref.laws.comparison import THRESHOLD
from kmref.runtime.files import replacing

REPLAY_FORMAT = "kmref-replay"
REPLAY_VERSION = 1


@dataclass(frozen=True, eq=False, repr=False)
class Report(Judgement):
    """What `check` found: a verdict and its grounds. Print it to read them.

    A report is true only if its verdict is right, so `assert report` is a test. Each distinct
    fault is a finding, and `failure`, `found` and `suspect` are those of the gravest one that was
    not accepted.

    Attributes:
        verdict: A `Verdict`, which equals "right", "unstable", "wrong" or "undecided".
        subject: The function that was judged, with its operation and the declared facts.
        kernels: The kernels or families that were tried, as text.
        seed: The seed that gives this report again.
        tallies: The count of cases and failures, for each law and kernel.
        unjudged: The outputs that came back, but that too few cases could judge.
        findings: Every distinct fault, the gravest first. Each has an `id` to give as `accept`, a
            `verdict`, a smallest `failure`, a `boundary` at which it begins, and a `suspect`.
        unmet: The ids in `accept` that no case met.
        stopped: Why some cases were not run, or "" if all were.
        replay: The command that runs the failing cases again.
        unreached: For each of the function's source files, the lines that no case ran.
        offer: If the function raised, the facts within which it did not.

    Example:
        >>> def ones(kernel, X):
        ...     return np.ones(len(X))
        >>> report = kmref.check(ones, "linear", operation="diag", max_rows=8, seconds=0)
        >>> bool(report), report.verdict == "wrong"
        (False, True)
        >>> report.suspect
        'the diagonal is taken to be 1, which holds for stationary kernels only'
        >>> report.failure.case.X.shape
        (1, 1)
    """

    verdict: VerdictWord
    subject: Subject
    kernels: str
    seed: int
    tallies: list[Tally] = field(default_factory=list)
    unjudged: list[str] = field(default_factory=list)
    findings: list[Finding] = field(default_factory=list)
    unmet: list[str] = field(default_factory=list)
    stopped: str = ""
    replay: str = ""
    unreached: Mapping[str, list[int]] = field(default_factory=dict)
    offer: str = ""

    @property
    def open(self) -> list[Finding]:
        """The findings that were not accepted."""
        return [finding for finding in self.findings if not finding.accepted]

    @property
    def found(self) -> Failure[Any] | None:
        """The same as `failure`, on the case in which the check met it, before any shrinking."""
        return self.open[0].found if self.open else None

    @property
    def failure(self) -> Failure[Any] | None:
        """The smallest failing `case` with the `law` that it breaks, or None if there is none.

        Its `comparison` has the numbers, or else its `fault` says why no number came back.
        """
        return self.open[0].failure if self.open else None

    @property
    def suspect(self) -> str | None:
        """The likely cause in words, or None unless the evidence singles one out."""
        return self.open[0].suspect if self.open else None

    @property
    def passed(self) -> list[str]:
        """The regimes (named kinds of case) in which some case was judged, and none failed."""
        failed = {failure.case.regime for tally in self.tallies for failure in tally.failures}
        names = (name for tally in self.tallies for name in tally.regimes if name in tally.passed)
        return [name for name in dict.fromkeys(names) if name not in failed]

    @property
    def cases(self) -> int:
        """How many cases were tried, over all laws and kernels."""
        return sum(tally.cases for tally in self.tallies)

    @property
    def refused(self) -> int:
        """How many numerically singular cases the subject gave no answer on."""
        return sum(tally.refused for tally in self.tallies)

    @property
    def declined(self) -> int:
        """How many cases the subject met with NotImplementedError."""
        return sum(tally.declined for tally in self.tallies)

    @property
    def unchecked(self) -> list[str]:
        """The outputs that the subject never returned."""
        returned = {name for tally in self.tallies for name in tally.returned}
        missing = [name for name in self.subject.operation.outputs if name not in returned]
        return missing if returned or not self.failure else []

    @property
    def sensitivity(self) -> dict[str, float]:
        """For each output, the least relative error that would have failed, for every kernel."""
        least: dict[str, float] = {}
        for tally in self.tallies:
            if tally.law is self.subject.operation.truth:
                least |= {k: max(v, least.get(k, 0.0)) for k, v in tally.resolutions.items()}
        return least

    def __str__(self) -> str:
        parts = [self.subject.operation.name, self.kernels, str(self.subject.precision)]
        parts += [f"{name}={value}" for name, value in model_of(self.subject.facts).items()]
        parts += promises(self.subject.jitter, self.subject.accuracy)
        head = f"{self.verdict.upper()}  {self.subject.name}  {', '.join(filter(None, parts))}"
        accepted = [finding for finding in self.findings if finding.accepted]
        if len(self.open) > 1:
            head += f": {wording.counted(len(self.open), 'finding')}"
        if accepted:
            head += f", apart from {wording.counted(len(accepted), 'accepted finding')}"
        if (lines := sum(map(len, self.unreached.values()))) and not self.open:
            head += f"; {wording.counted(lines, 'line')} never ran"
        rows = self._finding_rows() if self.open else self._coverage_rows()
        met = (f"{each.id}, in {wording.counted(each.cases, 'case')}" for each in accepted)
        rows += [
            (
                "worked within",
                self.offer and f"{self.offer}\nDeclare that, if it is documented.",
            ),
            ("accepted", "\n".join(met)),
            ("never met", "\n".join(self.unmet)),
            ("stopped early", self.stopped),
            ("replay", self.replay),
        ]
        return wording.table(head, rows)

    __repr__ = __str__

    def _finding_rows(self) -> list[tuple[str, str]]:
        rows, first = [], [finding for finding in self.open if not finding.repeats]
        for finding in first:
            others = [each.id for each in self.open if each.repeats == finding.id]
            regimes = [name for name in finding.regimes if name != finding.found.case.regime]
            rows += [
                ("finding", finding.id),
                *wording.failure_rows(finding.found, finding.failure, self.subject),
                ("also in", wording.listed(regimes, most=6)),
                ("boundary", "\n".join(finding.boundary)),
                ("suspect", finding.suspect or ""),
                ("likewise", "\n".join(others)),
                *[wording.GAP] * (len(first) > 1),
            ]
        return [*rows, ("passed", wording.listed(self.passed)), self._declined_row()]

    def _declined_row(self) -> tuple[str, str]:
        return "declined", f"{self.declined:,} of {self.cases:,} cases" if self.declined else ""

    def _coverage_rows(self) -> list[tuple[str, str]]:
        sizes: Counter[str] = Counter()
        for tally in self.tallies:
            sizes |= tally.sizes
        # A law about an output that never came back was not tried.
        tried = [tally for tally in self.tallies if tally.returned or tally.refused]
        laws = dict.fromkeys(tally.law.id for tally in tried)
        regimes = dict.fromkeys(name for tally in tried for name in tally.regimes)
        extent = ", ".join(f"{axis} ≤ {length:,}" for axis, length in sizes.items())
        seen = ", ".join(f"{least:.1e} in {k}" for k, least in self.sensitivity.items() if least)
        worst = max((tally.ratio for tally in self.tallies), default=0.0) / THRESHOLD
        return [
            ("never ran", wording.line_ranges(self.unreached)),
            ("tried", f"{wording.counted(self.cases, 'case')}, seed {self.seed}: {extent}"),
            ("laws", ", ".join(laws)),
            ("passed", wording.listed(self.passed))
            if self.findings
            else ("regimes", wording.listed(list(regimes))),
            ("worst error", f"{worst:.0%} of what was allowed" if self.verdict == "right" else ""),
            ("would have seen", seen and f"every entry off by a relative {seen}"),
            ("refused", f"{self.refused} singular or oversized cases" if self.refused else ""),
            self._declined_row(),
            ("not returned", ", ".join(self.unchecked)),
            ("too few judged", ", ".join(self.unjudged)),
        ]

    def to_json(self) -> dict[str, Any]:
        """The report as plain values, for `json.dump`. That of a failure is a replay file."""
        subject = self.subject
        result = {
            "format": REPLAY_FORMAT,
            "version": REPLAY_VERSION,
            "verdict": str(self.verdict),
            "subject": subject.name,
            "operation": subject.operation.name,
            "kernels": self.kernels,
            "dtype": subject.precision.dtype,
            "internal_dtype": subject.precision.internal,
            "tolerance": subject.tolerance,
            "facts": declared(subject),
            "seed": self.seed,
            "cases": self.cases,
            "refused": self.refused,
            "declined": self.declined,
            "laws": [_tally_json(tally) for tally in self.tallies],
            "sensitivity": self.sensitivity,
            "unchecked": self.unchecked,
            "unjudged": self.unjudged,
            "failure": self.failure and _failure_json(self.failure) | {"suspect": self.suspect},
            "findings": [_finding_json(finding) for finding in self.findings],
            "passed": self.passed,
            "unreached": dict(self.unreached),
            "unmet": self.unmet,
            "stopped": self.stopped or None,
            "offer": self.offer or None,
            "replay": self.replay or None,
        }
        return dict(encode(result))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report as JSON, for `kmref.replay` or the command `kmref replay`.

        Args:
            path: The file, which is replaced if it exists.
        """
        with replacing(path) as scratch:
            scratch.write_text(json.dumps(self.to_json()) + "\n", encoding="utf-8")


def _tally_json(tally: Tally) -> dict[str, Any]:
    return {
        "id": tally.law.id,
        "kernels": wording.kernels_label(tally.scope.kernels),
        "verdict": tally.verdict.value,
        "cases": tally.cases,
        "regimes": tally.regimes,
        "failed_regimes": list(
            dict.fromkeys(f.case.regime for f in tally.failures if f.case.regime)
        ),
    }


def _finding_json(finding: Finding) -> dict[str, Any]:
    """Only the findings that count hold a case, which `kmref replay` runs."""
    return {
        "id": finding.id,
        "verdict": str(finding.verdict),
        "accepted": finding.accepted,
        "cases": finding.cases,
        "regimes": finding.regimes,
        "boundary": finding.boundary,
        "suspect": finding.suspect,
        "failure": None if finding.accepted else _failure_json(finding.failure),
    }


def _failure_json(failure: Failure[Any]) -> dict[str, Any]:
    result = {"law": failure.law.id, "kind": failure.kind, "case": encode_case(failure.case)}
    if failure.comparison is None:
        return result | {"message": str(failure.fault)}
    numbers = dict(zip(("got", "true", "allowed"), failure.entry(), strict=True))
    where = {"output": failure.comparison.output, "index": list(failure.index)}
    return result | where | numbers | {"witness": dict(failure.comparison.witness)}

"""The result of a check."""

import json
import os
from abc import ABC, abstractmethod
from collections import Counter
from dataclasses import dataclass, field
from typing import Any

from kmref.cases.encoding import encode, encode_case
from kmref.checking import wording
from kmref.checking.declaring import declared, promises
from kmref.checking.judging import Failure, Verdict, VerdictWord
from kmref.checking.runner import Tally
from kmref.laws import Subject
from kmref.laws.comparison import THRESHOLD
from kmref.runtime.files import replacing

REPLAY_FORMAT = "kmref-replay"
REPLAY_VERSION = 1


class Judgement(ABC):
    """What every report can do."""

    verdict: VerdictWord

    @abstractmethod
    def to_json(self) -> dict[str, Any]: ...

    def require(self) -> None:
        """Raise AssertionError, with the report as its message, unless the verdict is right."""
        __tracebackhide__ = True
        if not self:
            raise AssertionError(str(self))

    def __bool__(self) -> bool:
        """So that `assert report` cannot pass by mistake."""
        return self.verdict is Verdict.RIGHT

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Judgement) and self.to_json() == other.to_json()


@dataclass(frozen=True, eq=False, repr=False)
class Report(Judgement):
    """A verdict and its grounds. `failure` is the shrunk case, and `found` the one it came from.

    `unjudged` names the outputs that came back but that too few cases could judge.
    """

    verdict: VerdictWord
    subject: Subject
    kernels: str
    seed: int
    tallies: list[Tally] = field(default_factory=list)
    unjudged: list[str] = field(default_factory=list)
    found: Failure[Any] | None = None
    failure: Failure[Any] | None = None
    suspect: str | None = None
    replay: str = ""

    @property
    def cases(self) -> int:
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
        parts += promises(self.subject)
        head = f"{self.verdict.upper()}  {self.subject.name}  {', '.join(filter(None, parts))}"
        if self.failure and self.found:
            rows = wording.failure_rows(self.found, self.failure, self.subject)
            rows += [("suspect", self.suspect or ""), ("replay", self.replay)]
        else:
            rows = self._coverage_rows()
        return wording.table(head, rows)

    __repr__ = __str__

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
            ("tried", f"{self.cases:,} case{'s' * (self.cases != 1)}, seed {self.seed}: {extent}"),
            ("laws", ", ".join(laws)),
            ("regimes", ", ".join(name.replace("_", " ") for name in regimes)),
            ("worst error", f"{worst:.0%} of what was allowed" if self.verdict == "right" else ""),
            ("would have seen", seen and f"every entry off by a relative {seen}"),
            ("refused", f"{self.refused} singular or oversized cases" if self.refused else ""),
            ("declined", f"{self.declined:,} of {self.cases:,} cases" if self.declined else ""),
            ("not returned", ", ".join(self.unchecked)),
            ("too few judged", ", ".join(self.unjudged)),
        ]

    def to_json(self) -> dict[str, Any]:
        """The report as plain values. That of a failure is also a replay file."""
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
            "replay": self.replay or None,
        }
        return dict(encode(result))

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the report as JSON, for `kmref replay`."""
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


def _failure_json(failure: Failure[Any]) -> dict[str, Any]:
    result = {"law": failure.law.id, "kind": failure.kind, "case": encode_case(failure.case)}
    if failure.comparison is None:
        return result | {"message": str(failure.fault)}
    numbers = dict(zip(("got", "true", "allowed"), failure.entry(), strict=True))
    where = {"output": failure.comparison.output, "index": list(failure.index)}
    return result | where | numbers | {"witness": dict(failure.comparison.witness)}

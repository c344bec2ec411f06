"""Judge a function on the saved case of each finding."""

from __future__ import annotations

import json
import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import numpy as np

from kmref.cases.case import C
from kmref.cases.encoding import decode_case, member
from kmref.cases.precision import Precision
from kmref.checking.declaring import read_facts
from kmref.checking.findings import Finding
from kmref.checking.judging import judge
from kmref.checking.plan import make_subject
from kmref.checking.report import REPLAY_FORMAT, REPLAY_VERSION, Report
from kmref.checking.runner import Tally
from kmref.laws import Law, Operation, OperationName, Subject, operation_named
from kmref.laws.answers import Fault
from kmref.laws.catalogue import NAMES
from kmref.laws.comparison import THRESHOLD

_OWN = "pass your own as operation=, or as --operation FILE.py:NAME"


@contextmanager
def _reading(path: Path) -> Iterator[None]:
    try:
        yield
    except (
        ValueError,
        TypeError,
        LookupError,
        AttributeError,
        OverflowError,
        RecursionError,
    ) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise ValueError(f"cannot replay {path}: {' '.join(str(cause).split())}") from None


def _operation(name: str, given: str | Operation[Any] | None) -> Operation[Any]:
    """A file can only name a built-in operation: it is data, and never says what to run."""
    if given is None and name not in NAMES:
        raise ValueError(f"its operation {name!r:.40} is not built in; {_OWN}")
    if (operation := operation_named(given or name)).name != name:
        raise ValueError(f"it is a case of the operation {name!r:.40}, not of {operation.name}")
    return operation


def _failures(
    saved: dict[str, Any], operation: Operation[Any]
) -> Iterator[tuple[str, Law[Any], dict[str, Any]]]:
    """The id, law and failure of each finding. The first failure may be all that a file has."""
    laws = {law.id: law for law in operation.laws}
    first, *others = saved.get("findings") or [{"id": ""}]
    for finding in (first | {"failure": saved["failure"]}, *others):
        if failure := finding["failure"]:
            if (law := member(failure, "law", str)) not in laws:
                raise ValueError(f"{operation.name} has no law {law!r:.40}; {_OWN}")
            yield member(finding, "id", str), laws[law], failure


@np.errstate(all="ignore")
def _free_of(error: float, law: Law[C], subject: Subject, case: C) -> set[str]:
    """The outputs that pass, and in which an error of this size would have failed.

    A shrunk case may have a true value of 0, so that no relative error would fail on it. It can
    still show that the error which was saved is gone.
    """
    try:
        found = law.comparisons(subject, case)
    except Fault:
        return set()
    return {c.output for c in found if c.holds() and THRESHOLD * np.max(c.bound) < error}


@dataclass(frozen=True)
class Replay:
    """Cases stay undecoded until they are run, as the subject's module may define their kernel."""

    path: Path
    operation: Operation[Any]
    failures: list[tuple[str, Law[Any], dict[str, Any]]]
    facts: dict[str, Any]
    saved: dict[str, Any]

    @property
    def precision(self) -> Precision:
        return Precision(self.facts["dtype"], self.facts["internal_dtype"])

    @classmethod
    def load(
        cls, path: str | os.PathLike[str], operation: str | Operation[Any] | None = None
    ) -> Self:
        """Read what `report.save` or `kmref check --json` wrote."""
        with _reading(file := Path(path)):
            saved = json.loads(file.read_bytes())
            if not isinstance(saved, dict) or saved.get("format") != REPLAY_FORMAT:
                raise ValueError("it is not a report of kmref check")
            if saved["version"] != REPLAY_VERSION:
                raise ValueError(
                    f"it has version {saved['version']!r:.40}, which needs a newer kmref"
                )
            if not saved["failure"]:
                raise ValueError(f"its verdict was {saved['verdict']!s:.40}, so it holds no case")
            operation = _operation(member(saved, "operation", str), operation)
            facts = {name: saved[name] for name in ("dtype", "internal_dtype", "tolerance")}
            facts = read_facts(saved.get("facts", {}) | facts, operation)
            return cls(file, operation, list(_failures(saved, operation)), facts, saved)

    def run(self, fn: Callable[..., object], name: str | None = None) -> Report:
        with _reading(self.path):
            cases = [
                decode_case(each["case"], self.operation.inputs) for _, _, each in self.failures
            ]
            errors = [
                abs(float(each.get("got", 0)) - float(each.get("true", 0)))
                for _, _, each in self.failures
            ]
            for case in cases:
                self.operation.require_valid(case)
            label, seed = member(self.saved, "kernels", str), member(self.saved, "seed", int)
        subject = make_subject(fn, self.operation, self.facts, name)
        tallies, findings = [], []
        for (saved_id, law, saved), case, error in zip(self.failures, cases, errors, strict=True):
            tallies.append(tally := Tally(law, subject.limits))
            tally.add(case, outcome := judge(law, subject, case))
            if outcome.verdict == "undecided" and saved.get("output") in outcome.returned:
                tally.judged.update({saved["output"]} & _free_of(error, law, subject, case))
            if failure := outcome.failure:
                findings.append(Finding(saved_id, failure.verdict, failure, failure))
                if failure.kind == "process":
                    break
        findings.sort(key=lambda finding: -finding.failure.verdict.severity)
        verdict = max((tally.verdict for tally in tallies), key=lambda each: each.severity)
        return Report(verdict, subject, label, seed, tallies, findings=findings)


def replay(
    path: str | os.PathLike[str],
    fn: Callable[..., object],
    *,
    operation: OperationName | Operation[Any] | None = None,
) -> Report:
    """Judge a function on just the cases that a failed check saved, to see if a fault is mended.

    The file holds the smallest case of each finding, and the facts that were declared. It is data
    only, and never says what to run.

    Args:
        path: What `Report.save` or `kmref check` wrote.
        fn: The function to judge, with the same signature as the one that was checked.
        operation: Needed only if the check was of an operation or a law of your own.

    Returns:
        A `Report` on those cases alone. Run `check` again before you call the function right.

    Raises:
        ValueError: If the file is not the report of a failed check, or is of another operation.
        OSError: If it cannot be read.
        TypeError: If `fn` has the wrong signature.

    Example:
        >>> import tempfile
        >>> facts = {"operation": "diag", "max_rows": 8, "seconds": 0}
        >>> report = kmref.check(lambda k, X: np.ones(len(X)), "linear", **facts)
        >>> with tempfile.TemporaryDirectory() as folder:
        ...     report.save(f"{folder}/case.json")
        ...     mended = kmref.replay(f"{folder}/case.json", lambda k, X: (X * X).sum(axis=1))
        >>> print(report.verdict, mended.verdict)
        wrong right
    """
    return Replay.load(path, operation).run(fn)

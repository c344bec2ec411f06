"""What a subject answered on a few cases, and whether a theory explains all of it."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import INTEGER_LAYOUTS, Case
from kmref.cases.dice import Dice
from kmref.cases.precision import Precision
from kmref.cases.scope import Scope
from kmref.checking.judging import Failure, Verdict, judge
from kmref.laws import Law, Subject, laws_of
from kmref.laws.subject import Fault

Outputs: TypeAlias = dict[str, F64]

_PROBES = 4
_SMALL = 300
# Each format's name, and the typical error past which it is no likely cause.
NARROWER = {
    "float32": ("float32", 1e-4),
    "tf32": ("float16 or TF32", 1.5e-3),
    "bfloat16": ("bfloat16", 2e-2),
}


@dataclass(frozen=True)
class Evidence:
    """`answers` has the subject's outputs on ordinary cases, then on the cases that failed."""

    subject: Subject
    law: Law
    failure: Failure
    answers: list[tuple[Case, Outputs]]
    probes: tuple[Case, ...] = ()

    def ask(self, case: Case) -> Outputs | None:
        """The subject's outputs on one more case, or None if it has none."""
        try:
            return self.subject(case)
        except Fault:
            return None

    def explained_by(
        self,
        reading: Callable[[Case], Case] = lambda case: case,
        undo: Callable[[Case, Outputs], Outputs] = lambda case, outputs: outputs,
        precision: Precision | None = None,
    ) -> bool:
        """Whether the answers are those to `reading(case)`, once `undo` has been applied to them.

        A theory that does not apply to some case raises ValueError there, and explains nothing.
        """
        subject = replace(self.subject, precision=precision or self.subject.precision)
        try:
            verdicts = [
                judge(self.law, subject.answering(undo(case, outputs)), reading(case)).verdict
                for case, outputs in self.answers
            ]
        except ValueError:
            return False
        if self.failure.verdict is Verdict.UNSTABLE and Verdict.UNSTABLE in verdicts:
            return False
        return Verdict.WRONG not in verdicts and Verdict.RIGHT in verdicts


def gather(found: Failure, shrunk: Failure, subject: Subject, scope: Scope) -> Evidence | None:
    if shrunk.kind == "process":
        return None
    law = laws_of(subject.operation)[0]
    drawn = (law.draw(Dice.seeded(0, "probe", i), scope, law.regimes[0]) for i in range(_PROBES))
    evidence = Evidence(subject, law, shrunk, [], tuple(filter(None, drawn)))
    small = max(subject.operation.sizes(found.case).values()) <= _SMALL
    for case in [*evidence.probes, *([found.case] if small else []), shrunk.case]:
        if outputs := evidence.ask(case):
            evidence.answers.append((case, outputs))
    return evidence


def general_suspects(evidence: Evidence) -> Iterator[str]:
    """The causes that can strike any operation."""
    failure, subject = evidence.failure, evidence.subject
    if failure.case.layout != "rows":
        plain = judge(failure.law, subject, replace(failure.case, layout="rows"))
        if plain.failure is None and failure.case.layout in INTEGER_LAYOUTS:
            yield "integer arithmetic wraps round; convert to floating point first"
        elif plain.failure is None and failure.case.layout == "shared":
            yield "a special case for `Z is X`; it is right when Z is a copy"
        elif plain.failure is None:
            yield "the arrays are assumed to be contiguous and in row order"
    sampled = "seed" in subject.operation.arguments  # its error is sampling noise
    if failure.verdict is Verdict.WRONG and failure.comparison is not None and not sampled:
        size = _typical_error(evidence)
        for narrower, (_, most) in NARROWER.items():
            theory = Precision(subject.precision.dtype, narrower)
            plausible = subject.precision.u < theory.u and theory.u / 8 < size < most
            # Many faults leave errors of half precision's size. Where the subject can be asked
            # again, `formats` has looked for better evidence.
            plausible &= narrower == "float32" or not evidence.probes
            if plausible and evidence.explained_by(precision=theory):
                yield inside(theory)


def inside(theory: Precision) -> str:
    name, _ = NARROWER[theory.internal or theory.dtype]
    return f"{name} inside; if that is meant, declare it as the internal dtype"


def _typical_error(evidence: Evidence) -> float:
    """The median relative error of the cases that fail. A narrow format leaves about its own."""
    errors = []
    for case, outputs in evidence.answers:
        found = evidence.law.measure(evidence.subject.answering(outputs), case)
        failed = [(c.error, c.true if c.scale is None else c.scale) for c in found if not c.holds()]
        errors += [np.max(error) / np.max(np.abs(size)) for error, size in failed]
    return float(statistics.median(errors or [0.0]))

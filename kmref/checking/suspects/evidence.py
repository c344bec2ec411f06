"""What a subject answered on a few cases, and whether a theory explains all of it."""

import statistics
from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace
from typing import Generic, TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import INTEGER_LAYOUTS, C
from kmref.cases.dice import Dice
from kmref.cases.precision import Precision
from kmref.cases.scope import Scope
from kmref.checking.judging import Failure, Verdict, judge
from kmref.laws import Law, Subject
from kmref.laws.subject import Fault
from kmref.runtime.caching import cached_property

Outputs: TypeAlias = dict[str, F64]

_PROBES = 4
_SMALL = 300
DECLARE = "if that is meant, declare it as the internal dtype"
# Each format's name, and the typical error past which it is no likely cause.
NARROWER = {
    "float32": ("float32", 1e-4),
    "tf32": ("float16 or TF32", 1.5e-3),
    "bfloat16": ("bfloat16", 2e-2),
}


@dataclass(frozen=True)
class Evidence(Generic[C]):
    """`answers` has the subject's outputs on the plain `probes`, then on the cases that failed.

    `law` is the operation's truth, if it has one.
    """

    subject: Subject
    law: Law[C]
    failure: Failure[C]
    answers: list[tuple[C, Outputs]]
    probes: tuple[C, ...] = ()

    def passes(self, case: C) -> bool:
        """Whether the subject shows no fault on one more case."""
        return judge(self.law, self.subject, case).failure is None

    def ask(self, case: C) -> Outputs | None:
        """The subject's outputs on one more case, or None if it has none."""
        try:
            return self.subject(case)
        except Fault:
            return None

    def explained_by(
        self,
        reading: Callable[[C], C] | None = None,
        undo: Callable[[C, Outputs], Outputs] | None = None,
        precision: Precision | None = None,
    ) -> bool:
        """Whether the answers are those to `reading(case)`, once `undo` has been applied to them.

        A theory that does not apply to some case raises ValueError there, and explains nothing.
        Nor does any theory if another law failed and the answers are true as they stand.
        """
        if (reading or undo or precision) and self._nothing_to_explain:
            return False
        reading, undo = reading or (lambda case: case), undo or (lambda case, outputs: outputs)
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

    @cached_property
    def _nothing_to_explain(self) -> bool:
        return self.failure.law is not self.law and self.explained_by()

    def explained_by_format(self, name: str) -> bool:
        """Whether that format is narrower than the declared one, and would allow every answer."""
        theory = Precision(self.subject.precision.dtype, name)
        return self.subject.precision.u < theory.u and self.explained_by(precision=theory)


def changing(name: str, change: Callable[[C, Outputs], F64]) -> Callable[[C, Outputs], Outputs]:
    """Undo a fault in one output. It explains nothing if the outputs that it needs are missing."""

    def undo(case: C, outputs: Outputs) -> Outputs:
        try:
            return outputs | {name: change(case, outputs).reshape(outputs[name].shape)}
        except KeyError as error:
            raise ValueError(f"no {error}") from None

    return undo


def gather(
    found: Failure[C], shrunk: Failure[C], subject: Subject, scope: Scope
) -> Evidence[C] | None:
    if shrunk.kind == "process":
        return None
    law = subject.operation.truth or shrunk.law
    drawn = (law.plain_case(Dice.seeded(0, "probe", i), scope) for i in range(_PROBES))
    evidence = Evidence(subject, law, shrunk, [], tuple(filter(None, drawn)))
    small = max(found.case.sizes.values(), default=0) <= _SMALL
    for case in [*evidence.probes, *([found.case] if small else []), shrunk.case]:
        if outputs := evidence.ask(case):
            evidence.answers.append((case, outputs))
    return evidence


def general_suspects(evidence: Evidence[C]) -> Iterator[str]:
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
    sampled = subject.operation.is_random  # its error is sampling noise
    if failure.verdict is Verdict.WRONG and failure.comparison is not None and not sampled:
        size = _typical_error(evidence)
        for narrower, (_, most) in NARROWER.items():
            theory = Precision(subject.precision.dtype, narrower)
            plausible = theory.u / 8 < size < most
            # Many faults leave errors of half precision's size. Where the subject can be asked
            # again, `formats` has looked for better evidence.
            plausible &= narrower == "float32" or not evidence.probes
            if plausible and evidence.explained_by_format(narrower):
                yield inside(theory)


def inside(theory: Precision) -> str:
    name, _ = NARROWER[theory.internal or theory.dtype]
    return f"{name} inside; {DECLARE}"


def _typical_error(evidence: Evidence[C]) -> float:
    """The median relative error of the cases that fail. A narrow format leaves about its own."""
    errors = []
    for case, outputs in evidence.answers:
        found = evidence.law.measure(evidence.subject.answering(outputs), case)
        failed = [(c.error, c.true if c.scale is None else c.scale) for c in found if not c.holds()]
        errors += [np.max(error) / np.max(np.abs(size)) for error, size in failed]
    return float(statistics.median(errors or [0.0]))

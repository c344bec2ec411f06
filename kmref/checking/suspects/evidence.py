"""What a subject answered on a few cases, and whether a theory explains all of it."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Generic, TypeAlias

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import C
from kmref.cases.precision import Precision
from kmref.checking.judging import Failure, Verdict, judge
from kmref.checking.trials import Bench, output_of
from kmref.laws import Law, Subject
from kmref.laws.answers import Fault
from kmref.runtime.caching import cached_property

Outputs: TypeAlias = dict[str, F64]

_FAILURES = 4
_SMALL = 300


@dataclass(frozen=True)
class Evidence(Generic[C]):
    """`answers` has the subject's outputs on the plain `probes`, then on the cases that failed.

    `law` is the operation's truth, if it has one. `plain` is a failing case whose points lie at
    ordinary distances, if there is one. `if_declared` gives the check's verdict with one more fact.
    """

    subject: Subject
    law: Law[C]
    failure: Failure[C]
    answers: list[tuple[C, Outputs]]
    probes: tuple[C, ...] = ()
    plain: C | None = None
    if_declared: Callable[[str, object], Verdict] = lambda fact, value: Verdict.UNDECIDED

    def verdict_on(self, case: C) -> Verdict:
        """On one more case. It is undecided if the operation or the facts rule that case out."""
        return (
            Bench(self.subject, replace(self.subject.limits, per_column=True), self.law)
            .outcome(case)
            .verdict
        )

    def passes(self, case: C) -> bool:
        """Whether the subject is judged on one more case, and is right."""
        return self.verdict_on(case) is Verdict.RIGHT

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
        if self.failure.fault or ((reading or undo or precision) and self._nothing_to_explain):
            return False
        rereads = bool(reading or precision)
        reading, undo = reading or (lambda case: case), undo or (lambda case, outputs: outputs)
        subject = replace(self.subject, precision=precision or self.subject.precision)
        verdicts = []
        for case, outputs in self.answers:
            try:
                found = judge(self.law, subject.answering(undo(case, outputs)), reading(case))
            except ValueError:
                return False
            # In half precision, a theory that is only near the truth could pass for instability.
            narrow = case in self.probes and subject.precision.u > subject.precision.u_sum
            strict = narrow or self.failure.verdict is Verdict.UNSTABLE
            if found.failure and (strict or found.verdict is Verdict.WRONG):
                return False
            verdicts.append(found.verdict)
        # To make the failing case undecidable is not to explain it.
        return Verdict.RIGHT in verdicts and not (rereads and verdicts[-1] is Verdict.UNDECIDED)

    def readings(self, theories: Mapping[str, Callable[[C], C]]) -> Iterator[str]:
        """The causes that fit, of some that each give the question which the subject answers."""
        return (cause for cause, reading in theories.items() if self.explained_by(reading))

    def undoings(self, theories: Mapping[str, Callable[[C, Outputs], Outputs]]) -> Iterator[str]:
        """The causes that fit, of some that each give the outputs without that mistake."""
        return (cause for cause, undo in theories.items() if self.explained_by(undo=undo))

    def mendings(self, theories: Mapping[str, Callable[[C, F64], F64]]) -> Iterator[str]:
        """The same for just the output that failed, since the others may have other faults."""
        name = output_of(self.failure)

        def undo(mend: Callable[[C, F64], F64], case: C, outputs: Outputs) -> Outputs:
            return {name: mend(case, outputs[name])} if name in outputs else {}

        return self.undoings({cause: partial(undo, mend) for cause, mend in theories.items()})

    def change_by_ulps(self, case: C, output: str) -> float:
        """How far an output moves when the inputs move by a few ulps, or NaN if it is not given.

        Rounding errors are drawn afresh by that, and an error in the logic stays as it is.
        """
        precision = self.subject.precision
        answers = [self.ask(case)]
        for factor in 1 + 2 * precision.u * np.arange(1, 9):
            arrays = {k: A * factor for k, A in (case.point_sets or case.arrays).items()}
            numbers = {k: v * factor for k, v in case.arguments.items() if isinstance(v, float)}
            nudged = {k: precision.round(A) for k, A in arrays.items()} | numbers
            answers.append(self.ask(case.changed(**nudged)))
        values = [answer[output] for answer in answers if answer and output in answer]
        same = len(values) == len(answers) and len({value.shape for value in values}) == 1
        return float(np.ptp(values, axis=0).max()) if same else np.nan

    @cached_property
    def is_rounding(self) -> bool:
        """Whether the error of some failing case is as changeable as a rounding error."""
        for case, outputs in reversed(
            [each for each in self.answers if each[0] not in self.probes]
        ):
            failure = judge(self.law, self.subject.answering(outputs), case).failure
            if failure and (found := failure.comparison) and found.output in outputs:
                error = float(np.max(found.error))
                if found.label or self.change_by_ulps(case, found.output) > error / 8:
                    return True
        return False

    def advice(self, cause: str, fact: str, value: object) -> Iterator[str]:
        """The cause and the fact that declares it, if the whole check then passes."""
        spelt = f'{fact}="{value}"' if isinstance(value, str) else f"{fact}={value:g}"
        if self.if_declared(fact, value) is Verdict.RIGHT:
            yield f"{cause}; if that is meant, declare {spelt}, with which the whole check passes"

    @cached_property
    def _nothing_to_explain(self) -> bool:
        """Whether the answers are true as they stand, so that any harmless theory would fit."""
        return self.failure.law is not self.law and self.explained_by()


def changing(name: str, change: Callable[[C, Outputs], F64]) -> Callable[[C, Outputs], Outputs]:
    """Undo a fault in one output. It explains nothing if the outputs that it needs are missing."""

    def undo(case: C, outputs: Outputs) -> Outputs:
        try:
            return outputs | {name: change(case, outputs).reshape(outputs[name].shape)}
        except KeyError as error:
            raise ValueError(f"no {error}") from None

    return undo


def gather(
    bench: Bench[C], failures: Sequence[Failure[C]], shrunk: Failure[C], **known: Any
) -> Evidence[C]:
    """The answers on ordinary cases, on the small ones of these `failures`, and on the `shrunk`."""
    evidence = Evidence(bench.subject, bench.law, shrunk, [], tuple(bench.ordinary), **known)
    cases = (each.case for each in failures if each.case is not shrunk.case)
    small = [case for case in cases if max(case.sizes.values(), default=0) <= _SMALL]
    for case in (
        [*evidence.probes, *small[-_FAILURES:], shrunk.case] if not shrunk.case.before else ()
    ):
        if outputs := evidence.ask(case):
            evidence.answers.append((case, outputs))
    return evidence

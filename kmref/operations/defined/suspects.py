"""Suspects that need no knowledge of the method: a kernel or a number is read in another way."""

import math
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from kmref.cases.case import C
from kmref.cases.inputs import Positive
from kmref.checking.judging import Verdict
from kmref.checking.suspects.cancellation import cancellation
from kmref.checking.suspects.evidence import Evidence
from kmref.checking.suspects.kernels import kernel_suspects
from kmref.operations.defined.truth import Truth

# The number that a subject uses, from the one that it was given and the length of the first axis.
_MISREADINGS: dict[str, Callable[[float, int], float]] = {
    "{} is doubled": lambda v, n: 2 * v,
    "{} is halved": lambda v, n: v / 2,
    "{} is squared": lambda v, n: v * v,
    "the square root of {} is used": lambda v, n: math.sqrt(v),
    "1/{} is used": lambda v, n: 1 / v if v else 0.0,
    "{} is multiplied by the number of rows": lambda v, n: v * n,
    "{} is divided by the number of rows": lambda v, n: v / n,
    "{} is ignored and taken as 1": lambda v, n: 1.0,
}


def _misread(name: str, misreading: Callable[[float, int], float], case: C) -> C:
    rows = next(map(len, case.arrays.values()), 1)
    return case.changed(**{name: misreading(case[name], rows)})


def suspects(evidence: Evidence[C]) -> Iterator[str]:
    if evidence.failure.comparison is None:
        return
    if evidence.failure.verdict is Verdict.UNSTABLE:
        yield from cancellation(evidence)
        return
    # A misreading shows on plain cases. Elsewhere it could fit by making the case undecidable.
    if all(map(evidence.passes, evidence.probes)):
        return
    yield from kernel_suspects(evidence)
    for name, kind in evidence.failure.case.declared().items():
        if isinstance(kind, Positive):
            yield from evidence.readings(
                {k.format(name): partial(_misread, name, v) for k, v in _MISREADINGS.items()}
            )


def jitters(evidence: Evidence[C], truth: Truth, matrix: str) -> Iterator[str]:
    """For a definition that takes one: the nearest usual amount, if declaring it puts all right."""
    subject, comparison = evidence.subject, evidence.failure.comparison
    if comparison is None or comparison.label or subject.jitter:
        return

    def distance(amount: float) -> float:
        arguments = evidence.failure.case.completed.values()
        try:
            true = truth.of(replace(subject, jitter=amount)).in_float64(*arguments)
            return float(np.abs(true[comparison.output] - comparison.got).max())
        except ValueError:
            return math.inf

    usual = [float(f"1e-{power}") for power in range(2, 15)] + [(2 * subject.precision.u) ** 0.5]
    amount = min(usual, key=distance)
    if replace(evidence, subject=replace(subject, jitter=amount)).explained_by():
        yield f"{amount:.3g} is added to the diagonal of {matrix}; if that is meant, declare it"

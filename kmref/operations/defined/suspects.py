"""Suspects that need no knowledge of the method: a kernel or a number is read in another way."""

import math
from collections.abc import Callable, Iterator
from functools import partial

from kmref.cases.case import C
from kmref.cases.inputs import Positive
from kmref.checking.judging import Verdict
from kmref.checking.suspects.cancellation import cancellation
from kmref.checking.suspects.evidence import Evidence
from kmref.checking.suspects.kernels import kernel_suspects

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
        for text, misreading in _MISREADINGS.items() if isinstance(kind, Positive) else ():
            if evidence.explained_by(partial(_misread, name, misreading)):
                yield text.format(name)

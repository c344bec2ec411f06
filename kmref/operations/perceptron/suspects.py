"""Suspects for the operation `perceptron`."""

from collections.abc import Callable, Iterator
from dataclasses import replace

import numpy as np

from kmref.checking.suspects.evidence import Evidence, Outputs, changing
from kmref.checking.suspects.kernels import kernel_suspects
from kmref.kernels import Constant
from kmref.operations.perceptron.cases import PerceptronCase

_UNDOINGS: dict[str, Callable[[PerceptronCase, Outputs], Outputs]] = {
    "counts carries the factor y": changing("counts", lambda c, o: o["counts"] * c.y),
    "mistakes is a running total": changing(
        "mistakes", lambda _, o: np.diff(o["mistakes"], prepend=0)
    ),
    "the sign of decision is reversed": changing("decision", lambda _, o: -o["decision"]),
}
_READINGS: dict[str, Callable[[PerceptronCase], PerceptronCase]] = {
    "a bias is learnt too, which adds 1 to the kernel": lambda case: replace(
        case, kernel=case.kernel + Constant(1.0)
    ),
    "it runs one epoch too many": lambda case: replace(case, epochs=case.epochs + 1),
    "it runs one epoch too few": lambda case: replace(case, epochs=case.epochs - 1),
}


def suspects(evidence: Evidence[PerceptronCase]) -> Iterator[str]:
    if evidence.answers and not any(v.any() for _, o in evidence.answers for v in o.values()):
        yield "it never updates: a score of exactly 0 is a mistake, so test y·f(x) ≤ 0"
    yield from evidence.undoings(_UNDOINGS)
    yield from evidence.readings(_READINGS)
    yield from kernel_suspects(evidence)

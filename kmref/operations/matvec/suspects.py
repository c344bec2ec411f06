"""Suspects for a kernel matrix times a vector."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import product

import numpy as np

from kmref.checking.suspects.cancellation import cancellation
from kmref.checking.suspects.evidence import Evidence
from kmref.checking.suspects.kernels import kernel_suspects
from kmref.operations.matvec.cases import MatvecCase

_LONG = 64
_BLOCKS = 1, 16, 32, 64, 128


def suspects(evidence: Evidence[MatvecCase]) -> Iterator[str]:
    if evidence.failure.fault is not None:
        return
    yield from _stalled(evidence)
    if evidence.failure.verdict == "unstable":
        yield from cancellation(evidence)
        return
    yield from kernel_suspects(evidence)
    if evidence.explained_by(lambda case: replace(case, v=np.abs(case.v))):
        yield "the signs of v are lost"
    if evidence.explained_by(lambda case: replace(case, v=case.v / len(case.v))):
        yield "a mean over the rows of Z where the sum belongs"
    yield from _lost_terms(evidence, evidence.failure.case)


def _stalled(evidence: Evidence[MatvecCase]) -> Iterator[str]:
    """Add the terms, or the sums of blocks of them, in half precision, from either end."""
    case, precision = evidence.failure.case, evidence.subject.precision
    if precision.dtype not in ("float16", "bfloat16") or len(case.v) < _LONG:
        return
    if answer := evidence.ask(case):
        got, terms = answer["product"], (case.kernel(case.X, case.Z) * case.v).T
        error = np.abs(got - terms.sum(axis=0)).max()
        for block, step in product(_BLOCKS, (1, -1)):
            sums = np.add.reduceat(terms, np.arange(0, len(terms), block))[::step]
            total = reduce(lambda total, term: precision.round(total + term), sums)
            if np.abs(got - total).max() < error / 4:
                yield f"the sum is kept in {precision.dtype}, where it stalls; keep it in float32"


def _lost_terms(evidence: Evidence[MatvecCase], case: MatvecCase) -> Iterator[str]:
    """Ask for the first and the last column alone."""
    m = len(case.v)
    for place, column in (("last", m - 1), ("first", 0)) if m > 1 else ():
        alone = replace(case, v=np.eye(1, m, column)[0], layout="rows")
        answer = evidence.ask(alone)
        lost = answer is not None and not answer["product"].any()
        if lost and not evidence.passes(alone):
            yield f"the {place} row of Z is left out, as when a tile or its remainder is skipped"

"""Suspects for a kernel matrix times a vector."""

from collections.abc import Iterator
from dataclasses import replace
from functools import reduce
from itertools import product

import numpy as np

from kmref.cases.case import Case
from kmref.cases.scope import natural_length
from kmref.checking.judging import judge
from kmref.checking.suspects.evidence import Evidence
from kmref.checking.suspects.kernels import kernel_suspects
from kmref.kernels import RBF, Matern, RationalQuadratic

_LONG = 64
_BLOCKS = 1, 16, 32, 64, 128


def suspects(evidence: Evidence) -> Iterator[str]:
    if evidence.failure.fault is not None:
        return
    yield from _stalled(evidence)
    if evidence.failure.verdict == "unstable":
        yield from cancellation(evidence, "X", "Z")
        return
    yield from kernel_suspects(evidence)
    if evidence.explained_by(lambda case: case.changed(v=np.abs(case["v"]))):
        yield "the signs of v are lost"
    if evidence.explained_by(lambda case: case.changed(v=case["v"] / len(case["v"]))):
        yield "a mean over the rows of Z where the sum belongs"
    yield from _lost_terms(evidence, evidence.failure.case)


def cancellation(evidence: Evidence, *names: str) -> Iterator[str]:
    """The same points, moved to the origin, leave nothing to cancel."""
    failure, subject = evidence.failure, evidence.subject
    case = failure.case
    kernel = case["kernel"]
    far = any((np.abs(case[name]) > natural_length(kernel)).any() for name in names)
    if far and any(isinstance(part, RBF | Matern | RationalQuadratic) for part in kernel.parts()):
        origin = case[names[-1]][0]
        moved = case.changed(
            **{name: subject.precision.round(case[name] - origin) for name in names}
        )
        if judge(failure.law, subject, moved).verdict == "right":
            yield "|x|² + |z|² − 2x·z cancels; subtract the points first"


def _stalled(evidence: Evidence) -> Iterator[str]:
    """Add the terms, or the sums of blocks of them, in half precision, from either end."""
    case, precision = evidence.failure.case, evidence.subject.precision
    if precision.dtype not in ("float16", "bfloat16") or len(case["v"]) < _LONG:
        return
    if answer := evidence.ask(case):
        got, terms = answer["product"], (case["kernel"](case["X"], case["Z"]) * case["v"]).T
        error = np.abs(got - terms.sum(axis=0)).max()
        for block, step in product(_BLOCKS, (1, -1)):
            sums = np.add.reduceat(terms, np.arange(0, len(terms), block))[::step]
            total = reduce(lambda total, term: precision.round(total + term), sums)
            if np.abs(got - total).max() < error / 4:
                yield f"the sum is kept in {precision.dtype}, where it stalls; keep it in float32"


def _lost_terms(evidence: Evidence, case: Case) -> Iterator[str]:
    """Ask for the first and the last column alone."""
    m = len(case["v"])
    for place, column in (("last", m - 1), ("first", 0)) if m > 1 else ():
        alone = replace(case.changed(v=np.eye(1, m, column)[0]), layout="rows")
        answer = evidence.ask(alone)
        lost = answer is not None and not answer["product"].any()
        if lost and judge(evidence.law, evidence.subject, alone).failure:
            yield f"the {place} row of Z is left out, as when a tile or its remainder is skipped"

"""The usual cause of instability in any operation that takes a kernel and points."""

from collections.abc import Iterator

import numpy as np

from kmref.arithmetic import dist, sqdist
from kmref.cases.case import C
from kmref.cases.editing import moved
from kmref.checking.judging import Verdict
from kmref.checking.suspects.evidence import Evidence
from kmref.runtime.arrays import F64


def cancels_far_out(evidence: Evidence[C]) -> bool:
    """Whether ordinary points lose digits in two far clusters, which no centring brings in."""
    offset = evidence.subject.precision.u**-0.375

    def apart(points: F64) -> F64:
        return np.asarray(points + offset * (-1.0) ** np.arange(len(points))[:, None])

    verdicts = (evidence.verdict_on(moved(case, apart)) for case in evidence.probes)
    return Verdict.UNSTABLE in verdicts


def cancellation(evidence: Evidence[C], without: C | None = None) -> Iterator[str]:
    """`without` is the failing case with nothing left to cancel: by default, at the origin."""
    case = evidence.failure.case
    if not any(
        part.is_stationary and part.trace.varies
        for k in case.kernels.values()
        for part in k.parts()
    ):
        return
    without = without or moved(case, lambda points: points - points[-1])
    if evidence.verdict_on(without) is Verdict.RIGHT and cancels_far_out(evidence):
        squares = any(kernel.uses(sqdist, dist) for kernel in case.kernels.values())
        cause = "|x|² + |z|² − 2x·z cancels" if squares else "large terms cancel"
        yield f"{cause}; subtract the points first"

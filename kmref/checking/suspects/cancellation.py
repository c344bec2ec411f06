"""The usual cause of instability in any operation that takes a kernel and points."""

from collections.abc import Iterator

import numpy as np

from kmref.arithmetic import dist, sqdist
from kmref.cases.case import C
from kmref.checking.judging import Verdict, judge
from kmref.checking.suspects.evidence import Evidence
from kmref.kernels.scales import natural_length


def cancellation(evidence: Evidence[C]) -> Iterator[str]:
    """The same points, moved to the origin, leave nothing to cancel."""
    failure, subject = evidence.failure, evidence.subject
    case, sets = failure.case, failure.case.point_sets
    for kernel in case.kernels.values():
        far = any((np.abs(points) > natural_length(kernel)).any() for points in sets.values())
        if far and kernel.uses(sqdist, dist):
            origin = list(sets.values())[-1][0]
            moved = {
                name: subject.precision.round(points - origin) for name, points in sets.items()
            }
            if judge(failure.law, subject, case.changed(**moved)).verdict is Verdict.RIGHT:
                yield "|x|² + |z|² − 2x·z cancels; subtract the points first"

"""Name the likely cause of a failure, but only if it explains answers that the truth does not."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from kmref.cases.case import INTEGER_LAYOUTS, C
from kmref.cases.editing import moved
from kmref.checking.judging import Verdict, judge
from kmref.checking.suspects import formats
from kmref.checking.suspects.evidence import Evidence

_STALE = "something kept from an earlier call, as in a cache with a poor key"


def _wrapping(evidence: Evidence[C]) -> Iterator[str]:
    """Integer overflow, if the case passes as floats, and so do small integers.

    Rounding to whole numbers, or a division of them, would also show on small ones.
    """
    case = evidence.failure.case
    if case.layout in INTEGER_LAYOUTS and evidence.passes(replace(case, layout="rows")):
        # Unsigned differences wrap at any size, so the small numbers come signed.
        small = (moved(each, lambda points: 2 * points) for each in evidence.probes)
        verdicts = {evidence.verdict_on(replace(each, layout="int64")) for each in small}
        if Verdict.RIGHT in verdicts and Verdict.WRONG not in verdicts:
            yield "integer arithmetic wraps round; convert to floating point first"


def _candidates(evidence: Evidence[C]) -> Iterator[str]:
    # Another formula must fit to the last digits, so it comes first. The causes of instability
    # are known only by the size of their errors, which a narrow format may share.
    sources = [evidence.subject.operation.suspects, formats.suspects]
    if evidence.failure.verdict is Verdict.UNSTABLE:
        sources.reverse()
    for source in (_wrapping, *sources):
        yield from source(evidence)


def suspect(evidence: Evidence[C]) -> str | None:
    failure = evidence.failure
    if failure.case.before is not None:
        # An answer that is merely random would not go wrong again after the same history.
        again = (judge(failure.law, evidence.subject, failure.case).failure for _ in range(3))
        return _STALE if failure.fault is None and all(again) else None
    with np.errstate(all="ignore"):
        return next(_candidates(evidence), None)

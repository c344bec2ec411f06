"""Name the likely cause of a failure, but only a cause that fits the data."""

from collections.abc import Iterator

import numpy as np

from kmref.cases.case import C
from kmref.cases.scope import Scope
from kmref.checking.judging import Failure, Verdict, judge
from kmref.checking.suspects import formats
from kmref.checking.suspects.evidence import Evidence, gather, general_suspects
from kmref.laws import Subject

_STALE = "something kept from an earlier call, as in a cache with a poor key"


def _candidates(evidence: Evidence[C]) -> Iterator[str]:
    # Another formula must fit to the last digits, so it comes first. The causes of instability
    # are known only by the size of their errors, which a narrow format may share.
    sources = [evidence.subject.operation.suspects, formats.suspects]
    if evidence.failure.verdict is Verdict.UNSTABLE:
        sources.reverse()
    if evidence.subject.operation.truth:
        sources.append(general_suspects)
    for source in sources:
        yield from source(evidence)


def suspect(found: Failure[C], shrunk: Failure[C], subject: Subject, scope: Scope) -> str | None:
    if shrunk.case.before is not None:
        # An answer that is merely random would not go wrong again after the same history.
        again = (judge(shrunk.law, subject, shrunk.case).failure for _ in range(3))
        return _STALE if shrunk.fault is None and all(again) else None
    if (evidence := gather(found, shrunk, subject, scope)) is None:
        return None
    with np.errstate(all="ignore"):
        return next(_candidates(evidence), None)

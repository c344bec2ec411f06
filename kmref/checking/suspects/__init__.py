"""Name the likely cause of a failure, but only a cause that fits the data.

The module named after an operation has `suspects(evidence)`, which yields the causes that fit.
"""

import importlib
import importlib.util
from collections.abc import Iterator

import numpy as np

from kmref.cases.scope import Scope
from kmref.checking.judging import Failure, Verdict
from kmref.checking.suspects import formats
from kmref.checking.suspects.evidence import Evidence, gather, general_suspects
from kmref.laws import Subject

_STALE = "something kept from the call before, as in a cache with a poor key; or an unused argument"


def _of_the_operation(evidence: Evidence) -> Iterator[str]:
    name = f"kmref.operations.{evidence.subject.operation.name}.suspects"
    if evidence.subject.operation.has_truth and importlib.util.find_spec(name):
        yield from importlib.import_module(name).suspects(evidence)


def _candidates(evidence: Evidence) -> Iterator[str]:
    # Another formula must fit to the last digits, so it comes first. The causes of instability
    # are known only by the size of their errors, which a narrow format may share.
    sources = [_of_the_operation, formats.suspects]
    if evidence.failure.verdict is Verdict.UNSTABLE:
        sources.reverse()
    if evidence.subject.operation.has_truth:
        sources.append(general_suspects)
    for source in sources:
        yield from source(evidence)


def suspect(found: Failure, shrunk: Failure, subject: Subject, scope: Scope) -> str | None:
    if shrunk.case.before is not None:
        return _STALE if shrunk.fault is None else None
    evidence = gather(found, shrunk, subject, scope) if subject.operation.public else None
    if evidence is None:
        return None
    with np.errstate(all="ignore"):
        return next(_candidates(evidence), None)

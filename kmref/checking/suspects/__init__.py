"""Name the likely cause of a failure, but only a cause that fits the data.

The module named after an operation has `suspects(evidence)`, which yields the causes that fit.
"""

import importlib
import importlib.util
from collections.abc import Iterator

import numpy as np

from kmref.cases.scope import Scope
from kmref.checking.judging import Failure
from kmref.checking.suspects.evidence import Evidence, gather, general_suspects
from kmref.laws import Subject


def _candidates(evidence: Evidence) -> Iterator[str]:
    name = f"{__name__}.{evidence.subject.operation.name}"
    if importlib.util.find_spec(name):
        yield from importlib.import_module(name).suspects(evidence)
    yield from general_suspects(evidence)


def suspect(found: Failure, shrunk: Failure, subject: Subject, scope: Scope) -> str | None:
    if shrunk.case.before is not None:
        stale = shrunk.fault is None
        return (
            "something kept from the call before, as in a cache with a poor key" if stale else None
        )
    evidence = (
        gather(found, shrunk, subject, scope)
        if subject.operation.public and subject.operation.has_truth
        else None
    )
    if evidence is None:
        return None
    with np.errstate(all="ignore"):
        return next(_candidates(evidence), None)

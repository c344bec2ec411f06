"""Every law fails on a planted fault, and by its own measure rather than through a crash."""

import pytest

from kmref.cases.scope import OWN_SCOPE
from kmref.checking.judging import judge
from kmref.laws import Subject, all_laws
from tests.planted import faults

FAULTS = faults()


def stale(operation):
    """kmref's own function behind a cache whose key is the identity of the arrays."""
    cache = {}

    def cached(*arguments):
        key = tuple(id(a) for a in arguments if hasattr(a, "shape"))
        if key not in cache:
            cache[key] = arguments, operation.own(*arguments)
        return cache[key][1]

    return cached


@pytest.mark.parametrize("law", all_laws(), ids=lambda law: law.id)
def test_law_catches_its_fault(law):
    faulty = stale(law.operation) if law.id.endswith(".sequence") else FAULTS[law.id]
    subject = Subject.own(law.operation, faulty)
    failures = (judge(law, subject, case).failure for case in law.cases(OWN_SCOPE))
    assert any(f and f.verdict == "wrong" and f.kind == "value" for f in failures)


def test_ids_are_unique_and_no_fault_is_left_over():
    ids = [law.id for law in all_laws()]
    assert len(set(ids)) == len(ids)
    assert FAULTS.keys() <= set(ids)

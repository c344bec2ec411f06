"""Every law holds for kmref itself: on each named regime, and wherever Hypothesis looks."""

from dataclasses import replace

import pytest
from hypothesis import given, settings

from kmref.cases.scope import OWN_SCOPE
from kmref.checking.judging import judge
from kmref.checking.plan import Plan
from kmref.checking.wording import failure_rows, table
from kmref.laws import Subject, operations

every_law = pytest.mark.parametrize(
    ("operation", "law"),
    [pytest.param(each, law, id=law.id) for each in operations().values() for law in each.laws],
)


@every_law
def test_regimes(operation, law):
    subject = replace(Subject.own(operation), facts={"seconds": 0})
    Plan(subject, (OWN_SCOPE,)).run([law]).require()


@every_law
def test_search(operation, law):
    subject = Subject.own(operation)
    depth = settings().max_examples // settings.get_profile("quick").max_examples

    @settings(max_examples=law.examples * max(depth, 1))
    @given(law.strategy())
    def holds(case):
        failure = judge(law, subject, case).failure
        assert failure is None, table(law.id, failure_rows(failure, failure, subject))

    holds()

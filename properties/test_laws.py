"""Every law holds for kmref itself: on each named regime, and wherever Hypothesis looks."""

from dataclasses import replace

import pytest
from hypothesis import given, settings

from kmref.cases.scope import OWN_SCOPE
from kmref.checking.judging import judge
from kmref.checking.plan import Plan
from kmref.checking.wording import failure_rows, table
from kmref.laws import Law, Subject, operations

every_law = pytest.mark.parametrize(
    ("operation", "law"),
    [pytest.param(each, law, id=law.id) for each in operations().values() for law in each.laws],
)


DEPTH = settings().max_examples // settings.get_profile("quick").max_examples


def one_round(law, every_round=Law.schedule):
    """Each regime once, but a dozen cases at least. A sequence is many calls, so a few will do."""
    slots = every_round(law)
    if law.id.endswith(".sequence"):
        return [slot for slot in slots if law.case(OWN_SCOPE, 0, *slot)][::8]
    return [(regime, turn) for i, (regime, turn) in enumerate(slots) if turn == 0 or i < 12]


@every_law
def test_regimes(operation, law, monkeypatch):
    if DEPTH <= 1:
        monkeypatch.setattr(Law, "schedule", one_round)
    subject = replace(Subject.own(operation), facts={"seconds": 0})
    Plan(subject, (OWN_SCOPE,)).run([law]).require()


@every_law
def test_search(operation, law):
    subject = Subject.own(operation)

    @settings(max_examples=law.examples * DEPTH if DEPTH > 1 else 1 + law.examples // 6)
    @given(law.strategy())
    def holds(case):
        failure = judge(law, subject, case).failure
        assert failure is None, table(law.id, failure_rows(failure, failure, subject))

    holds()

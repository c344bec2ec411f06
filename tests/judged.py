"""Quick verdicts: one round of an operation's small cases, with no search and no shrinking."""

from dataclasses import replace

from kmref.checking.judging import Verdict, judge
from kmref.checking.plan import make_plan
from kmref.laws import operation_named


def planned(function, kernel, operation, **facts):
    kind = operation_named(operation)
    kernel = kernel if kind.takes_kernel else None
    return make_plan(function or kind.own, kernel, kind, **{"max_rows": 10} | facts)


def cases(plan, law, rounds=1):
    return list(replace(law, rounds=rounds, large=()).cases(plan.scopes[0]))


def verdict(function, kernel="rbf", operation="gram", *, rounds=1, every_law=False, **facts):
    """The worst on any case, or undecided if fewer than five were judged."""
    plan = planned(function, kernel, operation, **facts)
    kind = plan.subject.operation
    laws = kind.laws if every_law or not kind.truth else [kind.truth]
    found = []
    for law, case in ((each, case) for each in laws for case in cases(plan, each, rounds)):
        found.append(judge(law, plan.subject, case).verdict)
        if found[-1] is Verdict.WRONG:
            return "wrong"
    enough = found.count(Verdict.RIGHT) >= 5
    return "unstable" if Verdict.UNSTABLE in found else "right" if enough else "undecided"


def on_case(function, operation, *arguments, **facts):
    """The outcome of the operation's truth on one call."""
    subject = planned(function, "rbf", operation, **facts).subject
    return judge(subject.operation.truth, subject, subject.operation.inputs(*arguments))

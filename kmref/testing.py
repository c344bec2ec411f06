"""For your own tests: the laws as pytest items, and assertions that need no guessed tolerance.

kmref registers no pytest plugin, so it changes nothing until it is imported. `U` is 2⁻⁵³, the
largest relative error of one rounding in float64.
"""

from __future__ import annotations

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any, TypeAlias, Unpack

from kmref.assertions import (
    U,
    assert_at_most,
    assert_close,
    assert_psd,
    in_range,
    rounding_of,
    rounding_of_solve,
)
from kmref.auditing.assertion import assert_gram_close
from kmref.checking.facts import Facts
from kmref.checking.judging import Verdict
from kmref.checking.plan import Kernels, Plan, make_plan
from kmref.checking.report import Report
from kmref.checking.wording import kernels_label
from kmref.laws import Law, Operation, OperationName, operation_named

if TYPE_CHECKING:
    import pytest

__all__ = [
    "LawCheck",
    "U",
    "assert_at_most",
    "assert_close",
    "assert_gram_close",
    "assert_psd",
    "in_range",
    "parametrize_with_laws",
    "rounding_of",
    "rounding_of_solve",
]

Expectations: TypeAlias = Mapping[str, str] | Iterable[str]


class Unstable(AssertionError):
    """The formula is right, but it loses digits."""


@dataclass(frozen=True, repr=False)
class LawCheck:
    """One law for one kernel, which `parametrize_with_laws` hands to a test as `check`.

    Calling it returns the `Report` if the law holds, and raises `AssertionError` with the report if
    the verdict is unstable, wrong or undecided. It skips the test if the law has nothing to judge,
    but the law that compares with the true values is never skipped.

    Attributes:
        plan: The function with its facts, the kernel and the seed.
        law: The `Law` that it tries.

    Example:
        >>> mark = kmref.testing.parametrize_with_laws(
        ...     lambda k, X: np.ones(len(X)), "rbf", operation="diag", max_rows=8, seconds=0
        ... )
        >>> check = mark.args[1][0].values[0]  # what pytest passes to the first item
        >>> print(check.id, check().verdict)
        diag.value-rbf right
    """

    plan: Plan
    law: Law[Any]

    @property
    def kernel(self) -> str:
        """The family or kernel as text, or "" if the operation takes none."""
        return kernels_label(self.plan.scopes[0].kernels)

    @property
    def id(self) -> str:
        """The id of the pytest item, such as "gram.psd-rbf"."""
        return f"{self.law.id}-{self.kernel}" if self.kernel else self.law.id

    def __repr__(self) -> str:
        return f"<check of {self.id}>"

    def __call__(self) -> Report:
        __tracebackhide__ = True
        import pytest

        report = self.plan.run([self.law])
        if report.verdict is Verdict.UNDECIDED and (reason := self._does_not_apply(report)):
            pytest.skip(f"{self.id} does not apply: {reason}")
        if report.verdict is Verdict.UNSTABLE:
            raise Unstable(str(report))
        report.require()
        return report

    def _does_not_apply(self, report: Report) -> str | None:
        """The truth is never skipped, so that a run which judged nothing cannot be green."""
        if self.plan.subject.operation.requires(self.law) or report.refused:
            return None
        if not report.cases:
            return "it has no case for this kernel and these facts"
        if not any(tally.returned for tally in report.tallies):
            return f"{self.plan.subject.name} returned nothing that it can judge"
        if self.plan.subject.accuracy or self.plan.subject.jitter:
            return "the declared accuracy or jitter leaves it nothing to decide"
        return None


def _reasons(expected: Expectations, argument: str, checks: list[LawCheck]) -> dict[str, str]:
    """The reason for each item that is expected to fail, by the id of the item."""
    names = [expected] if isinstance(expected, str) else list(expected)
    reasons: dict[str, str] = {}
    for name in names:
        matching = [check.id for check in checks if name in (check.id, check.law.id)]
        if not matching:
            laws = ", ".join(dict.fromkeys(check.law.id for check in checks))
            raise ValueError(
                f"{argument} has the unknown id {name!r}; name an item, such as"
                f" {checks[0].id!r}, or one of the laws {laws}. A finding's id goes in accept"
            )
        reason = expected[name] if isinstance(expected, Mapping) else f"listed in {argument}"
        reasons |= dict.fromkeys(matching, reason)
    return reasons


def parametrize_with_laws(
    fn: Callable[..., Any],
    kernels: Kernels = None,
    *,
    operation: OperationName | Operation[Any] = "gram",
    name: str | None = None,
    expected_failures: Expectations = (),
    expected_unstable: Expectations = (),
    **facts: Unpack[Facts],
) -> pytest.MarkDecorator:
    """Turn `kmref.check` into pytest items, one for each law and kernel.

    The two expectations list ids, or map them to reasons. An id is a law's, "gram.value", or an
    item's, "gram.value-rbf". Both are strict: such an item fails if it passes. To excuse one
    finding and no other, give that finding's id as the fact `accept` instead.

    Args:
        fn: Your function, as for `kmref.check`.
        kernels: The families or kernels to try it on.
        operation: What it computes.
        name: What reports call it.
        expected_failures: Items that are known to be unstable, wrong or undecided.
        expected_unstable: Items that are known to be unstable. They fail if wrong or undecided.
        **facts: Those of `kmref.check`, such as `dtype="float32"`.

    Returns:
        A pytest mark, which gives the test's argument `check` one `LawCheck` for each item.

    Raises:
        ValueError: If an expectation has an unknown id, and where `kmref.check` raises it.
        TypeError: Where `kmref.check` raises it.

    Example:
        >>> @kmref.testing.parametrize_with_laws(lambda k, X, Z: X @ Z.T, "linear", dtype="float32")
        ... def test_my_gram(check):
        ...     check()
    """
    import pytest

    plan = make_plan(fn, kernels, operation_named(operation), name=name, **facts)
    plans = [replace(plan, scopes=(scope,)) for scope in dict.fromkeys(plan.scopes)]
    checks = [LawCheck(one, law) for one in plans for law in plan.subject.operation.laws]
    marks = {
        item: pytest.mark.xfail(reason=reason, raises=error, strict=True)
        for argument, expected, error in (
            ("expected_unstable", expected_unstable, Unstable),
            ("expected_failures", expected_failures, AssertionError),
        )
        for item, reason in _reasons(expected, argument, checks).items()
    }
    items = [pytest.param(check, id=check.id, marks=marks.get(check.id, ())) for check in checks]
    return pytest.mark.parametrize("check", items)

"""`kmref.check` and `kmref.check_kernel`."""

from collections.abc import Callable
from typing import Any, Unpack

from kmref.checking.facts import Facts
from kmref.checking.plan import Kernels, make_plan
from kmref.checking.report import Report
from kmref.laws import Operation, OperationName, operation_named


def check(
    fn: Callable[..., object],
    kernels: Kernels = None,
    *,
    operation: OperationName | Operation[Any] = "gram",
    name: str | None = None,
    **facts: Unpack[Facts],
) -> Report:
    """Judge `fn` as an implementation of `operation`: right, unstable, wrong or undecided.

    `kernels` is a family name, whose parameters are drawn, a kernel or its text, or a list.
    `operation` is the name of a built-in one, or your own. `name` is what the report calls `fn`.
    The `facts` about `fn`, such as `dtype="float32"` or `max_rows=100`, are those of
    `kmref.checking.facts.Facts`, which `kmref check --help` lists.
    """
    return make_plan(fn, kernels, operation_named(operation), name=name, **facts).run()


def check_kernel(fn: Callable[..., object], **facts: Unpack[Facts]) -> Report:
    """Is `fn(X, Z)` a kernel at all: finite, symmetric, positive semidefinite and pointwise?

    A witness shows that it is not. A pass means only that the search found none. `dims` gives the
    numbers of columns to try, and `positive` keeps every coordinate at 0 or above.
    """
    return check(fn, operation="kernel", **facts)

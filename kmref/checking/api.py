"""`kmref.check` and `kmref.check_kernel`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, Unpack

from kmref.checking.facts import Facts, with_facts_described
from kmref.checking.plan import Kernels, make_plan
from kmref.checking.report import Report
from kmref.laws import Operation, OperationName, operation_named


@with_facts_described
def check(
    fn: Callable[..., object],
    kernels: Kernels = None,
    *,
    operation: OperationName | Operation[Any] = "gram",
    name: str | None = None,
    **facts: Unpack[Facts],
) -> Report:
    """Judge your implementation of a kernel method: right, unstable, wrong or undecided.

    `fn` is called on hundreds of seeded cases, and each output is compared with the true value.
    The error that an entry may have follows from the formula, the case and `dtype`, so you declare
    facts about your code and choose no tolerance. A failing case is shrunk to a few round numbers.

    Args:
        fn: Your function. For "gram" it is called as `fn(kernel, X, Z)`, with a kmref kernel to
            read the parameters from and points of shapes (n, d) and (m, d), and it returns the
            (n, m) matrix. `kmref.laws.operation_named(name)` shows the call of each operation.
            It may raise `NotImplementedError` to decline a case.
        kernels: What to try it on: a family such as "rbf" or a kernel class, whose parameters are
            drawn; a kernel or its text, which is used as it is; or a list of these. Leave it out
            for an operation that takes no kernel, such as "attention".
        operation: What `fn` computes: a name such as "gram", "ridge", "gp" or "svm", or the result
            of `define_operation`. `kmref.laws.operations()` has the built-in ones.
        name: What the report calls `fn`. By default that is its `__name__`.
        **facts: What is true of `fn`, and how to search. Each of these keywords is also an option
            of the command `kmref check`.

    Returns:
        A `Report`, which is true only if the verdict is right. Print it for the grounds.

    Raises:
        TypeError: If `fn` has the wrong signature or returns the wrong kind of object, or a fact
            is unknown. An exception that `fn` raises on a case is a finding, and is not passed on.
        ValueError: If the operation or a family is unknown, the operation cannot take the kernel,
            or a fact has an impossible value or does not apply to the operation.

    Example:
        >>> def rbf(kernel, X, Z):
        ...     return np.exp(-kernel.gamma * ((X[:, None] - Z) ** 2).sum(-1))
        >>> kmref.check(rbf, "rbf", dtype="float32", max_rows=8, dims=2, seconds=0).verdict
        <Verdict.RIGHT: 'right'>
    """
    return make_plan(fn, kernels, operation_named(operation), name=name, **facts).run()


def check_kernel(fn: Callable[..., object], **facts: Unpack[Facts]) -> Report:
    """Search for points that show `fn(X, Z)` to be no kernel. It needs no reference.

        K = fn(X, X) is finite,  K = Kᵀ,  wᵀKw ≥ 0,  and K[i, j] depends on xᵢ and xⱼ alone

    A failure comes with the points, and with w if wᵀKw < 0. A pass means only that the search
    found none.

    Args:
        fn: Takes points of shapes (n, d) and (m, d), and returns the (n, m) matrix.
        **facts: Those of `check`. `dims` gives the numbers of columns to try, and `positive=True`
            keeps every coordinate at 0 or above.

    Returns:
        A `Report`, which is true only if nothing was found.

    Raises:
        TypeError: If `fn` has the wrong signature, or a fact is unknown.
        ValueError: If a fact has an impossible value, or does not apply.

    Example:
        >>> report = kmref.check_kernel(lambda X, Z: -X @ Z.T, dims=1, max_rows=8, seconds=0)
        >>> print(report.verdict, report.failure.law.id)
        wrong kernel.psd
    """
    return check(fn, operation="kernel", **facts)

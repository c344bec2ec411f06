"""`kmref.check` and `kmref.check_kernel`."""

from collections.abc import Callable, Sequence
from typing import Any

from kmref.checking.plan import Kernels, make_plan
from kmref.checking.report import Report
from kmref.laws import operation_named


def check(
    fn: Callable[..., Any],
    kernels: Kernels = None,
    *,
    operation: str = "gram",
    dtype: Any = "float64",
    internal_dtype: Any = None,
    seed: int = 0,
    per_column: bool = False,
    dims: int | Sequence[int] | None = None,
    max_rows: int | None = None,
    integers: bool = False,
    tolerance: float = 0.0,
    name: str | None = None,
) -> Report:
    """Judge `fn` as an implementation of `operation`: right, unstable, wrong or undecided.

    `kernels` is a family name, whose parameters are drawn, a kernel or its text, or a list.
    The other arguments are facts about `fn`:

    dtype           what it takes: float64, float32, float16, or bfloat16 (in float32 arrays)
    internal_dtype  a narrower format that it uses inside: one of those, or tf32
    per_column      it takes one lengthscale per column
    dims            it takes only these numbers of columns
    max_rows        it takes at most this many rows
    integers        it also takes integer arrays
    tolerance       it is an iterative solver that stops at this relative residual
    """
    return make_plan(
        fn,
        kernels,
        operation_named(operation),
        dtype=dtype,
        internal_dtype=internal_dtype,
        seed=seed,
        per_column=per_column,
        dims=dims,
        max_rows=max_rows,
        integers=integers,
        tolerance=tolerance,
        name=name,
    ).run()


def check_kernel(
    fn: Callable[..., Any],
    *,
    dims: int | Sequence[int] | None = None,
    dtype: Any = "float64",
    internal_dtype: Any = None,
    positive: bool = False,
    seed: int = 0,
) -> Report:
    """Is `fn(X, Z)` a kernel at all: finite, symmetric, positive semidefinite and pointwise?

    A witness shows that it is not. A pass means only that the search found none. `dims` gives the
    numbers of columns to try, and `positive` keeps every coordinate at 0 or above.
    """
    facts = {"dtype": dtype, "internal_dtype": internal_dtype, "positive": positive}
    return make_plan(fn, None, operation_named("kernel"), dims=dims, seed=seed, **facts).run()

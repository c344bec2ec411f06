"""Kernels, points, and kernels with points that suit them."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import TypeAlias, TypeVar

import numpy as np
from hypothesis import assume, reject
from hypothesis import strategies as st

from kmref.arithmetic import F64
from kmref.cases.dice import Dice
from kmref.cases.families import (
    BUILT_IN,
    DEFINITE,
    Draw,
    KernelChoice,
    domain_of,
    expression,
    family,
)
from kmref.cases.precision import Precision
from kmref.cases.scope import Scope
from kmref.kernels import RBF, Kernel
from kmref.kernels.scales import natural_length
from kmref.runtime import validation
from kmref.strategies.geometry import RegimeNames, draw_arrangement, pick, require_regimes

T = TypeVar("T")
KernelChoices: TypeAlias = Sequence[KernelChoice]

ANY_KERNEL = (*DEFINITE, "expression")


def _dice(draw: st.DrawFn) -> Dice:
    return Dice(lambda low, high: draw(st.integers(low, high)))


def rolled(generate: Callable[[Dice], T | None]) -> st.SearchStrategy[T]:
    """Make a strategy of a function that takes all its choices from dice, as a `Regime` does.

    Args:
        generate: Takes dice, which have `pick(options)`, `integer(low, high)`,
            `log_uniform(low, high)` and `rng()`. It returns an example, or None to reject it.

    Returns:
        A strategy in which Hypothesis rolls the dice, and so can shrink what they made.

    Example:
        >>> from hypothesis import find
        >>> find(kmref.strategies.rolled(lambda dice: dice.pick([1, 10, 100])), lambda n: n > 5)
        10
    """

    @st.composite
    def strategy(draw: st.DrawFn) -> T:
        value = generate(_dice(draw))
        return reject() if value is None else value

    return strategy()


def families(having: Callable[[Kernel], bool] = lambda kernel: True) -> tuple[str, ...]:
    """List the built-in families of kernels, or those with some property.

    Args:
        having: A test of one kernel of each family. By default all pass.

    Returns:
        Their names, which `kmref.check` and the strategies here take.

    Example:
        >>> stationary = kmref.strategies.families(having=lambda k: k.is_stationary)
        >>> "rbf" in stationary, "linear" in stationary
        (True, False)
    """
    return tuple(name for name, each in BUILT_IN.items() if having(each.example))


def kernels(*families: str | type[Kernel], dims: int | None = None) -> st.SearchStrategy[Kernel]:
    """Draw kernels of some families, with parameters that suit points of about unit size.

    Args:
        *families: Names such as "rbf", or kernel classes, your own too. By default, the usual
            families that are positive semidefinite.
        dims: If given, a kernel has one lengthscale for each of this many columns.

    Returns:
        A strategy of kernels.

    Raises:
        ValueError: If a family is unknown.

    Example:
        >>> from hypothesis import given
        >>> @given(kmref.strategies.kernels("rbf", "matern32"))
        ... def test_it_is_1_on_the_diagonal(k):
        ...     assert k.diag([[3.0]]) == 1
        >>> test_it_is_1_on_the_diagonal()
    """
    makers = [family(name) for name in families or DEFINITE]
    return rolled(lambda dice: dice.pick(makers)(Draw(dice, columns=dims)))


def kernel_expressions(depth: int = 2, *, dims: int | None = None) -> st.SearchStrategy[Kernel]:
    """Draw sums, products, scalings, powers and normalisations of positive semidefinite kernels.

    Args:
        depth: How deeply they may be nested.
        dims: If given, each part has one lengthscale for each of this many columns.

    Returns:
        A strategy of kernels.

    Example:
        >>> from hypothesis import given
        >>> @given(kmref.strategies.kernel_expressions(depth=1))
        ... def test_its_text_reads_back(k):
        ...     assert kmref.parse_kernel(repr(k)) == k
        >>> test_its_text_reads_back()
    """
    return rolled(lambda dice: expression(Draw(dice, columns=dims), depth))


def _row_counts(min_rows: int, max_rows: int, dims: int | None) -> tuple[int, int]:
    if dims is not None:
        validation.whole_number(dims, "dims", least=1)
    if not 1 <= min_rows <= max_rows:
        raise ValueError(f"need 1 ≤ min_rows ≤ max_rows, not {min_rows} and {max_rows}")
    return min_rows, max_rows


def _stored(draw: st.DrawFn, X: F64) -> F64:
    """X by rows, by columns or with gaps, and read-only, so that writing to it fails the test."""
    layout = pick(draw, ("rows", "rows", "columns", "strided"))
    stored = np.repeat(X, 2, axis=1)[:, ::2] if layout == "strided" else X
    stored = np.asfortranarray(X) if layout == "columns" else stored
    stored.flags.writeable = False
    return stored


def kernels_with_points(
    kernels: KernelChoices = ANY_KERNEL,
    *,
    regime: RegimeNames = None,
    min_rows: int = 1,
    max_rows: int = 8,
    dims: int | None = None,
    dtype: str = "float64",
    extremes: bool = False,
) -> st.SearchStrategy[tuple[Kernel, F64]]:
    """Draw a kernel, with points that are hard for it but on which it does not overflow.

    Args:
        kernels: Families, kernel classes or kernels. By default any positive semidefinite one.
        regime: One name from `REGIMES`, or a list of those that may be mixed. By default all may.
        min_rows: The fewest points.
        max_rows: The most points.
        dims: The number of columns. By default it is drawn, up to 1,000.
        dtype: The format of the points: "float64", "float32", "float16", or "bfloat16" in float32
            arrays.
        extremes: Also draw scales of 1e±170, offsets of 1e10, one lengthscale per column, and
            read-only arrays in any memory order.

    Returns:
        A strategy of pairs (kernel, X), with X of shape (n, d) inside the kernel's domain.

    Raises:
        ValueError: If a family, regime or format is unknown, or no number of rows is allowed.

    Example:
        >>> from hypothesis import given
        >>> @given(kmref.strategies.kernels_with_points(["rbf"], regime="far_clusters"))
        ... def test_the_matrix_is_psd(sample):
        ...     k, X = sample
        ...     kmref.testing.assert_psd(k(X), within=kmref.testing.rounding_of(k, X))
        >>> test_the_matrix_is_psd()
    """
    require_regimes(regime)
    entries = (kernels,) if isinstance(kernels, str | type) else tuple(kernels)
    if not entries:
        raise ValueError("kernels must hold at least one family or kernel")
    makers = {entry: family(entry) for entry in entries if not isinstance(entry, Kernel)}
    rows, precision = _row_counts(min_rows, max_rows, dims), Precision(dtype)
    scope, largest = Scope(entries, precision, extremes=extremes), precision.huge / 16

    @st.composite
    def strategy(draw: st.DrawFn) -> tuple[Kernel, F64]:
        entry = pick(draw, entries)
        d = min(entry.column_counts, default=dims) if isinstance(entry, Kernel) else dims
        if d is None and (most := domain_of(entry).most_columns) < np.inf:
            d = draw(st.integers(domain_of(entry).fewest_columns, int(most)))
        drawn = draw_arrangement(draw, regime, rows, d, precision, extremes)
        if not isinstance(entry, Kernel):
            mixed_units = "mixed_units" in drawn.regimes
            per_column = extremes and (draw(st.booleans()) or mixed_units)
            columns = drawn.shape.shape[1] if per_column else None
            extreme, spread = "extreme_parameter" in drawn.regimes, 1e6 if mixed_units else 1.0
            entry = makers[entry](Draw(_dice(draw), drawn.scale, columns, extreme, largest, spread))
        X = drawn.points(natural_length(entry, drawn.scale))
        X = precision.round(entry.domain.folded(X))
        assume(np.isfinite(X).all() and scope.fits(entry, X))
        X = X.astype(precision.carrier)
        return entry, _stored(draw, X) if extremes else X

    return strategy()


def point_sets(
    regime: RegimeNames = None,
    *,
    min_rows: int = 1,
    max_rows: int = 8,
    dims: int | None = None,
    dtype: str = "float64",
) -> st.SearchStrategy[F64]:
    """Draw matrices of points, from plain ones to far clusters and near-duplicates.

    Args:
        regime: One name from `REGIMES`, or a list of those that may be mixed. By default all may.
        min_rows: The fewest points.
        max_rows: The most points.
        dims: The number of columns. By default it is drawn, up to 1,000.
        dtype: The format of the points: "float64", "float32", "float16", or "bfloat16" in float32
            arrays.

    Returns:
        A strategy of arrays of shape (n, d).

    Raises:
        ValueError: If a regime or format is unknown, or no number of rows is allowed.

    Example:
        >>> from hypothesis import given
        >>> @given(kmref.strategies.point_sets())
        ... def test_an_rbf_is_at_most_1(X):
        ...     assert kmref.RBF()(X).max() <= 1
        >>> test_an_rbf_is_at_most_1()
    """
    require_regimes(regime)
    rows, precision = _row_counts(min_rows, max_rows, dims), Precision(dtype)

    @st.composite
    def strategy(draw: st.DrawFn) -> F64:
        drawn = draw_arrangement(draw, regime, rows, dims, precision, extremes=False)
        X = precision.round(drawn.points(drawn.scale))
        assume(Scope(precision=precision).fits(RBF(), X))
        return X.astype(precision.carrier)

    return strategy()

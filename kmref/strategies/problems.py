"""Whole problems to fit, in float64 and with the `extremes` of `kernels_with_points`."""

from __future__ import annotations

import math
from typing import NamedTuple

import numpy as np
from hypothesis import assume
from hypothesis import strategies as st

from kmref.arithmetic import F64
from kmref.kernels import Kernel
from kmref.strategies.geometry import RegimeNames, pick, values
from kmref.strategies.samples import ANY_KERNEL, KernelChoices, kernels_with_points


class Regression(NamedTuple):
    """A problem for ridge regression or a GP, as `regressions` draws it.

    Attributes:
        kernel: The kernel.
        X: The training points, of shape (n, d).
        y: Their targets, of shape (n,) or (n, targets).
        Z: The test points, of shape (m, d). Those drawn are two new ones, and the last of X.
        ridge: A ridge or noise variance, above 0.

    Example:
        >>> X, y = np.array([[1.0], [2.0]]), np.array([1.0, 2.0])
        >>> p = kmref.strategies.Regression(kmref.Linear(), X, y, Z=2 * X, ridge=5.0)
        >>> kmref.fit_ridge(p.kernel, p.X, p.y, ridge=p.ridge).predict(p.Z)
        array([1., 2.])
    """

    kernel: Kernel
    X: F64
    y: F64
    Z: F64
    ridge: float


class Classification(NamedTuple):
    """A problem with two classes, as `classifications` draws it.

    Attributes:
        kernel: The kernel.
        X: The points, of shape (n, d).
        y: Their labels, of shape (n,). They are ±1, and both occur.
        C: The SVM's penalty, above 0.

    Example:
        >>> y = np.array([-1.0, 1.0])
        >>> p = kmref.strategies.Classification(kmref.Linear(), y[:, None], y, C=1.0)
        >>> kmref.fit_svm(p.kernel, p.X, p.y, C=p.C).decision([[3.0]])
        array([3.])
    """

    kernel: Kernel
    X: F64
    y: F64
    C: float


def _decade(kernel: Kernel, X: F64) -> int:
    """The least power of ten that no k(x, x) exceeds. A law may square it and stay in range."""
    largest = float(kernel.diag(X).max())
    assume(1e-100 < largest < 1e100)
    return math.ceil(math.log10(largest))


def regressions(
    kernels: KernelChoices = ANY_KERNEL,
    *,
    regime: RegimeNames = None,
    min_rows: int = 2,
    max_rows: int = 9,
    dims: int | None = None,
    targets: int | None = None,
    least_ridge: float = 1e-9,
) -> st.SearchStrategy[Regression]:
    """Draw whole regression problems: a kernel, training and test points, targets and a ridge.

    Args:
        kernels: Families, kernel classes or kernels. By default any positive semidefinite one.
        regime: One name from `REGIMES`, or a list of those that may be mixed. By default all may.
        min_rows: The fewest training points.
        max_rows: The most training points.
        dims: The number of columns. By default it is drawn.
        targets: The number of columns of y. Without it, y is a vector.
        least_ridge: The ridge runs from this to 10, in units of the largest k(x, x).

    Returns:
        A strategy of `Regression`s.

    Raises:
        ValueError: If a family or regime is unknown, or `least_ridge` is not in (0, 1].

    Example:
        >>> from hypothesis import given
        >>> @given(kmref.strategies.regressions(["rbf"], regime="ordinary", least_ridge=0.1))
        ... def test_a_variance_is_positive(p):
        ...     fit = kmref.fit_gp(p.kernel, p.X, p.y, noise_variance=p.ridge)
        ...     assert (fit.variance(p.Z) > 0).all()
        >>> test_a_variance_is_positive()
    """
    samples = kernels_with_points(
        kernels,
        regime=regime,
        min_rows=min_rows + 2,
        max_rows=max_rows + 2,
        dims=dims,
        extremes=True,
    )
    if not 0 < least_ridge <= 1:
        raise ValueError(f"least_ridge must be above 0 and at most 1, not {least_ridge!r}")
    powers = [0, 1, *range(-1, round(math.log10(least_ridge)) - 1, -1)]

    @st.composite
    def strategy(draw: st.DrawFn) -> Regression:
        kernel, points = draw(samples)
        X, Z = points[:-2], points[-3:][::-1]
        decade = _decade(kernel, X)
        _decade(kernel, Z)
        ridge = float(f"1e{decade + pick(draw, powers)}")
        size = pick(draw, (1.0, 1.0, 10.0 ** (decade // 2), 1e-30, 1e30))
        return Regression(kernel, X, size * draw(values(len(X), targets)), Z, ridge)

    return strategy()


def classifications(
    kernels: KernelChoices = ANY_KERNEL,
    *,
    regime: RegimeNames = None,
    min_rows: int = 2,
    max_rows: int = 14,
    dims: int | None = None,
) -> st.SearchStrategy[Classification]:
    """Draw whole problems with two classes, which overlap or which a plane parts.

    C runs from 1e-9 to 1e9, over the largest k(x, x).

    Args:
        kernels: Families, kernel classes or kernels. By default any positive semidefinite one.
        regime: One name from `REGIMES`, or a list of those that may be mixed. By default all may.
        min_rows: The fewest points. There are always at least 2.
        max_rows: The most points.
        dims: The number of columns. By default it is drawn.

    Returns:
        A strategy of `Classification`s.

    Raises:
        ValueError: If a family or regime is unknown, or no number of rows is allowed.

    Example:
        >>> from hypothesis import given
        >>> @given(kmref.strategies.classifications(["rbf"]))
        ... def test_both_labels_occur(p):
        ...     assert set(p.y) == {-1, 1}
        >>> test_both_labels_occur()
    """
    samples = kernels_with_points(
        kernels,
        regime=regime,
        min_rows=max(min_rows, 2),
        max_rows=max_rows,
        dims=dims,
        extremes=True,
    )

    @st.composite
    def strategy(draw: st.DrawFn) -> Classification:
        kernel, X = draw(samples)
        C = float(f"1e{pick(draw, (0, 1, 2, -2, 4, 6, 9, -9)) - _decade(kernel, X)}")
        negatives = max(int(len(X) * pick(draw, (0.5, 0.5, 0.2, 0.85))), 1)
        scores = draw(values(len(X))) if pick(draw, (False, True, True)) else X[:, -1]
        rank = scores.argsort(kind="stable").argsort()
        return Classification(kernel, X, np.where(rank < negatives, -1.0, 1.0), C)

    return strategy()

"""Whole problems to fit, in float64 and with the `extremes` of `kernels_with_points`."""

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
    """Training points X with targets y, test points Z, and a ridge or noise variance."""

    kernel: Kernel
    X: F64
    y: F64
    Z: F64
    ridge: float


class Classification(NamedTuple):
    """Points X with the labels y = ±1, both of which occur, and the SVM's C."""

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
    """The ridge runs from `least_ridge` to 10, in units of the largest k(x, x).

    Z is two new points and the last of X. y is a vector, or has a column for each of `targets`.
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
    """The classes overlap, or a plane parts them. C runs from 1e-9 to 1e9 over k(x, x)."""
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

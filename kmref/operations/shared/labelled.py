"""Points with the labels −1 and +1, for the SVM and the perceptron."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated, Literal, TypeAlias, get_args

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.arranging import in_order, spread
from kmref.cases.dice import Dice
from kmref.cases.regimes import (
    by_geometry,
)
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.laws import Case, Points, Regime, Targets

Labelling: TypeAlias = Literal["overlapping", "separable", "unbalanced", "sorted", "alternating"]
_LABELLINGS: tuple[Labelling, ...] = get_args(Labelling)


@dataclass(frozen=True)
class LabelledCase(Case):
    kernel: Kernel
    X: Annotated[F64, Points("n d")]
    y: Annotated[F64, Targets("n")]
    Z: Annotated[F64, Points("m d")]


def has_both_labels(case: LabelledCase) -> bool:
    """y must hold both −1 and 1, and nothing else."""
    return set(case.y.tolist()) == {-1.0, 1.0}


def _labels(dice: Dice, X: F64, kind: Labelling) -> F64:
    """Each kind cuts a ranking of the rows, so that both labels occur."""
    rng, n = dice.rng(), len(X)
    if kind == "alternating":
        return np.where(np.arange(n) % 2, -1.0, 1.0)
    rank = (X @ rng.normal(size=X.shape[1])).argsort(kind="stable").argsort()
    if kind == "sorted":
        rank = np.arange(n)
    elif kind != "separable":
        rank = (rank + rng.normal(size=n) * n / 3).argsort().argsort()
    cut = max(n // 6, 1) if kind == "unbalanced" else max(n // 2 + dice.integer(-1, 0), 1)
    return np.where(rank < cut, 1.0, -1.0) * dice.pick((1, -1))


def neighbours(kernel: Kernel, X: F64) -> float:
    """About how many terms count in the sum of a row of K."""
    K = np.abs(kernel(X[:32], X))
    return float(K.sum() / K.trace()) if K.trace() else len(X)


def thinned(most: float, dice: Dice, scope: Scope, case: LabelledCase) -> LabelledCase:
    """The points moved apart until each has at `most` so many neighbours, itself included."""
    kernel, X = case.kernel, case.X
    factors = (1.05**step for step in range(-8, 75))
    tries = (scope.precision.round(spread(kernel, X, factor, scope)) for factor in factors)
    return replace(case, X=next((moved for moved in tries if neighbours(kernel, moved) <= most), X))


def draw_labelled(
    dice: Dice, scope: Scope, regime: Regime[LabelledCase], kinds: Sequence[Labelling] = _LABELLINGS
) -> LabelledCase | None:
    """The shape has the rows of X and of Z."""
    shape = regime.shape or (dice.integer(6, 14), dice.integer(3, 5))
    if (sample := scope.sample(dice, regime.geometry, *shape, dims=regime.dims)) is None:
        return None
    kernel, (X, Z) = sample
    return LabelledCase(kernel, X, _labels(dice, X, dice.pick(kinds)), Z, layout=scope.layout(dice))


def _one_class_first(dice: Dice, scope: Scope, case: LabelledCase) -> LabelledCase:
    X = np.vstack([in_order(case.X[case.y > 0]), in_order(case.X[case.y < 0])])
    return replace(case, X=X, y=np.sort(case.y)[::-1].copy())


draw_overlapping = partial(draw_labelled, kinds=["overlapping"])

# Libraries start to shrink, cache, batch or give up at such sizes.
TWO_ROWS = Regime("two_rows", draw_labelled, shape=(2, 3))
PAST_64_ROWS = Regime("past_64_rows", draw_labelled, shape=(67, 5))
PAST_1024_ROWS = Regime("past_1024_rows", draw_overlapping, shape=(1031, 5))
_SHAPES = (
    TWO_ROWS,
    Regime("one_test_row", draw_labelled, shape=(7, 1)),
    Regime("square", draw_labelled, shape=(8, 8)),
    PAST_64_ROWS,
)
SMALL = (
    *by_geometry(draw_labelled),
    *(Regime(kind, partial(draw_labelled, kinds=[kind])) for kind in _LABELLINGS),
    *_SHAPES,
)
# For the machines that need no two labels.
UNLABELLED = (*by_geometry(draw_labelled), Regime("one_row", draw_labelled, shape=(1, 3)), *_SHAPES)
LARGE = (
    Regime("past_256_rows", draw_overlapping, shape=(263, 5)),
    PAST_1024_ROWS,
    Regime("many_test_rows", draw_overlapping, shape=(9, 1100)),
    Regime("one_class_first", draw_overlapping, shape=(263, 5)).then(_one_class_first),
)

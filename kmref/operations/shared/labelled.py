"""Points with the labels −1 and +1, for the SVM and the perceptron."""

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.arranging import in_order, spread
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.geometries import GEOMETRIES
from kmref.cases.scope import Scope
from kmref.kernels import Kernel

# The rows of X and of Z. Libraries start to shrink, cache, batch or give up at such sizes.
SIZES = {"two_rows": (2, 3), "one_test_row": (7, 1), "square": (8, 8), "past_64_rows": (67, 5)}
LARGE = {"past_256_rows": (263, 5), "past_1024_rows": (1031, 5), "many_test_rows": (9, 1100)}
LARGE |= {"one_class_first": (263, 5)}
# Points far enough apart that most are free support vectors, which SMO must visit many times each.
SLOW = {"many_steps": (1543, 5)}
# Few neighbours make a margin round little. With none, a score is far below any epsilon.
_NEIGHBOURS = {"many_steps": 10, "faint_neighbours": 1}
_LABELLINGS = ("overlapping", "separable", "unbalanced", "sorted", "alternating")
LABELLED = (*GEOMETRIES, *_LABELLINGS, *SIZES)


def has_both_labels(case: Case) -> bool:
    return set(case["y"].tolist()) == {-1.0, 1.0}


def _labels(dice: Dice, X: F64, kind: str) -> F64:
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


def _thinned(kernel: Kernel, X: F64, scope: Scope, most: float) -> F64:
    """The points moved apart until each has at `most` so many neighbours, itself included."""
    factors = (1.05**step for step in range(-8, 75))
    tries = (scope.precision.round(spread(kernel, X, factor, scope)) for factor in factors)
    return next((moved for moved in tries if neighbours(kernel, moved) <= most), X)


def draw_labelled(dice: Dice, scope: Scope, regime: str) -> Case | None:
    """A kernel, X, y and Z."""
    shape = (SIZES | LARGE | SLOW).get(regime) or (dice.integer(6, 14), dice.integer(3, 5))
    geometry = regime if regime in GEOMETRIES else "ordinary"
    dims = 6 if regime in _NEIGHBOURS else None
    if (sample := scope.sample(dice, GEOMETRIES[geometry], *shape, dims=dims)) is None:
        return None
    kernel, (X, Z) = sample
    kinds = ("overlapping",) if regime in LARGE | SLOW else _LABELLINGS
    y = _labels(dice, X, regime if regime in _LABELLINGS else dice.pick(kinds))
    if regime == "one_class_first":
        X, y = np.vstack([in_order(X[y > 0]), in_order(X[y < 0])]), np.sort(y)[::-1].copy()
    elif regime in _NEIGHBOURS:
        X = _thinned(kernel, X, scope, _NEIGHBOURS[regime])
    return Case({"kernel": kernel, "X": X, "y": y, "Z": Z}, regime, scope.layout(dice))


def draw_perceptron(dice: Dice, scope: Scope, regime: str) -> Case | None:
    case = draw_labelled(dice, scope, regime)
    epochs = (
        120 if regime == "many_epochs" else 2 if regime in LARGE else dice.pick((3, 1, 2, 7, 12))
    )
    return case and case.changed(epochs=epochs)

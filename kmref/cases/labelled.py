"""Points with the labels −1 and +1, and the cases of the SVM and the perceptron."""

import math
from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.arranging import in_order, spread
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.regimes import REGIMES
from kmref.cases.scope import Scope
from kmref.kernels import Kernel
from kmref.methods.gram_rows import Rows
from kmref.methods.svm_solver.dual import Dual
from kmref.methods.svm_solver.smo import smo

# The rows of X and of Z. Libraries start to shrink, cache, batch or give up at such sizes.
SIZES = {"two_rows": (2, 3), "one_test_row": (7, 1), "square": (8, 8), "past_64_rows": (67, 5)}
LARGE = {"past_256_rows": (263, 5), "past_1024_rows": (1031, 5), "many_test_rows": (9, 1100)}
LARGE |= {"one_class_first": (263, 5)}
# Points far enough apart that most are free support vectors, which SMO must visit many times each.
SLOW = {"many_steps": (1543, 5)}
_NEIGHBOURS = 10
_LABELLINGS = ("overlapping", "separable", "unbalanced", "sorted", "alternating")
_TOLS = (1e-9, 1e-6, 1e-3)
LABELLED = (*REGIMES, *_LABELLINGS, *SIZES)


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


def _neighbours(kernel: Kernel, X: F64) -> float:
    """About how many terms count in the sum of a row of K."""
    K = np.abs(kernel(X[:32], X))
    return float(K.sum() / K.trace()) if K.trace() else len(X)


def _thinned(kernel: Kernel, X: F64, scope: Scope) -> F64:
    """The points moved apart until each has few neighbours, so that a margin rounds little."""
    tries = (scope.precision.round(spread(kernel, X, 1.2**step, scope)) for step in range(20))
    return next((moved for moved in tries if _neighbours(kernel, moved) <= _NEIGHBOURS), X)


def draw_labelled(dice: Dice, scope: Scope, regime: str) -> Case | None:
    """A kernel, X, y and Z."""
    shape = (SIZES | LARGE | SLOW).get(regime) or (dice.integer(6, 14), dice.integer(3, 5))
    geometry = regime if regime in REGIMES else "ordinary"
    if (sample := scope.sample(dice, geometry, *shape, dims=6 if regime in SLOW else None)) is None:
        return None
    kernel, (X, Z) = sample
    kinds = ("overlapping",) if regime in LARGE | SLOW else _LABELLINGS
    y = _labels(dice, X, regime if regime in _LABELLINGS else dice.pick(kinds))
    if regime == "one_class_first":
        X, y = np.vstack([in_order(X[y > 0]), in_order(X[y < 0])]), np.sort(y)[::-1].copy()
    elif regime in SLOW:
        X = _thinned(kernel, X, scope)
    return Case({"kernel": kernel, "X": X, "y": y, "Z": Z}, regime, scope.layout(dice))


def draw_perceptron(dice: Dice, scope: Scope, regime: str) -> Case | None:
    case = draw_labelled(dice, scope, regime)
    epochs = (
        120 if regime == "many_epochs" else 2 if regime in LARGE else dice.pick((3, 1, 2, 7, 12))
    )
    return case and case.changed(epochs=epochs)


def draw_svm(dice: Dice, scope: Scope, regime: str) -> Case | None:
    """A problem that plain SMO solves in few steps, to a `tol` that the precision can reach.

    Its steps grow with C·k(x, x), and it never stops if `tol` is below its rounding.
    """
    case = draw_labelled(dice, scope, "two_rows" if regime == "close_pair" else regime)
    if case is None:
        return None
    if regime == "close_pair":  # only a huge α parts them, and SMO still takes a single step
        X = case["X"][0] + (case["X"] - case["X"][0]) / 64
        case = replace(case.changed(X=scope.precision.round(X)), regime=regime)
    n, top = len(case["X"]), float(case["kernel"].diag(case["X"]).max())
    hardness = {"large_C": 300.0, "small_C": 0.02}.get(regime) or dice.pick((3.0, 0.6, 12.0, 25.0))
    if n > 100:
        hardness = 15.0 if regime in SLOW else 6.0 if n < 1000 else 2.0
    C = float(f"{hardness / max(top, hardness / 500):.1e}")
    drawn = all(isinstance(entry, str) for entry in scope.kernels)
    if C < 1e-3 and drawn and not scope.harsh:  # solvers fairly take a smaller α for 0
        return None
    C = {"close_pair": 2e4, "tiny_C": 3e-6}.get(regime, 1.5 if C == 1 else C)
    C = float(scope.precision.round(np.array(C)))
    terms = min(n, 4 * _neighbours(case["kernel"], case["X"])) if regime in SLOW else n
    rounding = (4 * scope.precision.u + 8 * terms * min(scope.precision.u, 2.0**-24)) * (
        1 + C * top
    )
    wish = 1e-3 if n > 1000 else dice.pick((1e-6, 1e-9, 1e-3, 1e-9))
    wish = min(_TOLS) if regime in SLOW else wish
    if scope.precision.tiny > C:
        return None
    for tol in sorted({max(t, wish, 10.0 ** math.ceil(math.log10(rounding))) for t in _TOLS}):
        if tol <= 0.1 and (regime == "past_1024_rows" or _is_quick(case, C, tol)):
            return case.changed(C=C, tol=tol)
    return None


@np.errstate(all="ignore")
def _is_quick(case: Case, C: float, tol: float) -> bool:
    """Whether SMO gets there soon. On a few problems it crawls, and sound code may give up."""
    n = len(case["y"])
    start = Dual(Rows(case["kernel"], case["X"]), case["y"], C)
    most = 100 + (40 if case.regime in SLOW else 12) * n
    if smo(start, np.arange(n), tol, most)[1] >= most:
        return False
    return n > 100 or _worst_pairs_get_there(case["kernel"](case["X"]), case["y"], C, tol)


def _worst_pairs_get_there(K: F64, y: F64, C: float, tol: float) -> bool:
    """The textbook's choice, always the worst pair, can zigzag where a better one does not."""
    a, residual = np.zeros(len(y)), y.copy()
    low, high = np.minimum(C * y, 0), np.maximum(C * y, 0)
    for _ in range(1000 + 100 * len(y)):
        i = np.where(a < high, residual, -np.inf).argmax()
        j = np.where(a > low, residual, np.inf).argmin()
        if (violation := residual[i] - residual[j]) <= tol:
            return True
        curvature = np.maximum(K[i, i] + K[j, j] - 2 * K[i, j], 0)
        step = min(violation / curvature, high[i] - a[i], a[j] - low[j])
        a[i], a[j] = a[i] + step, a[j] - step
        residual -= step * (K[i] - K[j])
    return False

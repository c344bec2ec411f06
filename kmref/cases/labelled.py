"""Points with the labels −1 and +1, and the cases of the SVM and the perceptron."""

import math

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.regimes import REGIMES
from kmref.cases.scope import Scope
from kmref.methods.gram_rows import Rows
from kmref.methods.svm_solver.dual import Dual
from kmref.methods.svm_solver.smo import smo

# The rows of X and of Z. Libraries start to shrink, cache, batch or give up at such sizes.
SIZES = {"two_rows": (2, 3), "one_test_row": (7, 1), "square": (8, 8), "past_64_rows": (67, 5)}
LARGE = {"past_256_rows": (263, 5), "past_1024_rows": (1031, 5), "many_test_rows": (9, 1100)}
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


def draw_labelled(dice: Dice, scope: Scope, regime: str) -> Case | None:
    """A kernel, X, y and Z."""
    shape = (SIZES | LARGE).get(regime) or (dice.integer(6, 14), dice.integer(3, 5))
    geometry = regime if regime in REGIMES else "ordinary"
    if (sample := scope.sample(dice, geometry, *shape)) is None:
        return None
    kernel, (X, Z) = sample
    kinds = ("overlapping",) if regime in LARGE else _LABELLINGS
    y = _labels(dice, X, regime if regime in _LABELLINGS else dice.pick(kinds))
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
    case = draw_labelled(dice, scope, regime)
    if case is None:
        return None
    n, top = len(case["X"]), float(case["kernel"].diag(case["X"]).max())
    hardness = {"large_C": 300.0, "small_C": 0.02}.get(regime) or dice.pick((3.0, 0.6, 12.0, 25.0))
    if n > 100:
        hardness = 6.0 if n < 1000 else 2.0
    C = float(f"{hardness / max(top, hardness / 500):.1e}")
    drawn = all(isinstance(entry, str) for entry in scope.kernels)
    if C < 1e-3 and drawn and not scope.harsh:  # solvers fairly take a smaller α for 0
        return None
    C = float(scope.precision.round(np.array(1.5 if C == 1 else C)))
    rounding = (4 * scope.precision.u + 8 * n * min(scope.precision.u, 2.0**-24)) * (1 + C * top)
    wish = 1e-3 if n > 1000 else dice.pick((1e-6, 1e-9, 1e-3, 1e-9))
    if scope.precision.tiny > C:
        return None
    for tol in sorted({max(t, wish, 10.0 ** math.ceil(math.log10(rounding))) for t in _TOLS}):
        if tol <= 0.1 and (n > 1000 or _is_quick(case, C, tol)):
            return case.changed(C=C, tol=tol)
    return None


@np.errstate(all="ignore")
def _is_quick(case: Case, C: float, tol: float) -> bool:
    """Whether SMO gets there soon. On a few problems it crawls, and sound code may give up."""
    n = len(case["y"])
    start, most = Dual(Rows(case["kernel"], case["X"]), case["y"], C), 100 + 12 * n
    return smo(start, np.arange(n), tol, most)[1] < most

"""SVM problems that any sound solver can finish."""

import math
from dataclasses import replace

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.methods.gram_rows import Rows
from kmref.methods.svm_solver.dual import Dual
from kmref.methods.svm_solver.smo import smo
from kmref.operations.shared.labelled import SLOW, draw_labelled, neighbours

_TOLS = (1e-9, 1e-6, 1e-3)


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
    terms = min(n, 4 * neighbours(case["kernel"], case["X"])) if regime in SLOW else n
    rounding = (4 * scope.precision.u + 8 * terms * scope.precision.u_sum) * (1 + C * top)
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

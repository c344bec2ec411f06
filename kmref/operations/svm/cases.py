"""SVM problems that any sound solver can finish."""

import math
from dataclasses import replace

import numpy as np

from kmref.cases.case import Case
from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.linalg.smo import smo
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


def _is_quick(case: Case, C: float, tol: float) -> bool:
    """Whether SMO gets there soon. On a few problems it crawls, and sound code may give up."""
    K, y, n = case["kernel"](case["X"]), case["y"], len(case["y"])
    box = np.minimum(C * y, 0), np.maximum(C * y, 0), np.zeros(n, np.intp)
    # The textbook's choice, always the steepest pair, can zigzag where a better one does not.
    by_gain = smo(
        K, -y, np.zeros(n), *box, tol, 100 + (40 if case.regime in SLOW else 12) * n, True
    )
    return by_gain and (n > 100 or smo(K, -y, np.zeros(n), *box, tol, 1000 + 100 * n, False))

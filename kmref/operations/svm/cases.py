"""SVM problems that any sound solver can finish."""

import math
from dataclasses import dataclass, replace
from functools import partial
from typing import Annotated

import numpy as np

from kmref.cases.dice import Dice
from kmref.cases.scope import Scope
from kmref.laws import Positive, Regime
from kmref.linalg.smo import smo
from kmref.operations.shared import labelled
from kmref.operations.shared.labelled import (
    PAST_1024_ROWS,
    LabelledCase,
    draw_labelled,
    draw_overlapping,
    neighbours,
    thinned,
)

_TOLS = (1e-9, 1e-6, 1e-3)


@dataclass(frozen=True)
class SVMCase(LabelledCase):
    C: Annotated[float, Positive()]
    tol: Annotated[float, Positive()]


@dataclass(frozen=True)
class _Setting:
    """Gives labelled points a C, and a `tol` that plain SMO and the precision can both attain.

    SMO's steps grow with the `hardness` C·k(x, x), and it never stops if `tol` is below its
    rounding. It may take `steps_per_row`, which is None where it would be too dear to try.
    """

    hardness: tuple[float, ...] = (3.0, 0.6, 12.0, 25.0)
    C: float | None = None
    steps_per_row: int | None = 12
    slow: bool = False

    def __call__(self, dice: Dice, scope: Scope, case: LabelledCase) -> SVMCase | None:
        n, top, precision = len(case.X), float(case.kernel.diag(case.X).max()), scope.precision
        hardness = dice.pick(self.hardness)
        if n > 100:
            hardness = 15.0 if self.slow else 6.0 if n < 1000 else 2.0
        C = float(f"{hardness / max(top, hardness / 500):.1e}")
        if C < 1e-3 and scope.draws_kernels and not scope.extremes:
            return None  # sound solvers take a smaller α for 0
        C = float(precision.round(np.array(self.C or (1.5 if C == 1 else C))))
        terms = min(n, 4 * neighbours(case.kernel, case.X)) if self.slow else n
        rounding = (4 * precision.u + 8 * terms * precision.u_sum) * (1 + C * top)
        wish = 1e-3 if n > 1000 else dice.pick((1e-6, 1e-9, 1e-3, 1e-9))
        least = max(min(_TOLS) if self.slow else wish, 10.0 ** math.ceil(math.log10(rounding)))
        for tol in sorted({max(tol, least) for tol in _TOLS}) if precision.tiny <= C else ():
            if tol <= 0.1 and self._is_quick(case, C, tol):
                return SVMCase(case.kernel, case.X, case.y, case.Z, C, tol, layout=case.layout)
        return None

    def _is_quick(self, case: LabelledCase, C: float, tol: float) -> bool:
        """Whether SMO gets there soon. On a few problems it crawls, and sound code may give up."""
        if self.steps_per_row is None:
            return True
        K, y, n = case.kernel(case.X), case.y, len(case.y)
        box = np.minimum(C * y, 0), np.maximum(C * y, 0), np.zeros(n, np.intp)
        # The textbook's choice, always the steepest pair, can zigzag where a better one does not.
        by_gain = smo(K, -y, np.zeros(n), *box, tol, 100 + self.steps_per_row * n, True)
        return by_gain and (n > 100 or smo(K, -y, np.zeros(n), *box, tol, 1000 + 100 * n, False))


def _close(dice: Dice, scope: Scope, case: LabelledCase) -> LabelledCase:
    """Only a huge α parts two close points, and SMO still takes a single step."""
    return replace(case, X=scope.precision.round(case.X[0] + (case.X - case.X[0]) / 64))


SMALL = (
    *(regime.then(_Setting()) for regime in labelled.SMALL),
    Regime("small_C", draw_labelled).then(_Setting(hardness=(0.02,))),
    Regime("large_C", draw_labelled).then(_Setting(hardness=(300.0,))),
    replace(labelled.TWO_ROWS, name="close_pair").then(_close).then(_Setting(C=2e4)),
    Regime("tiny_C", draw_labelled).then(_Setting(C=3e-6)),
)
# Points far enough apart that most are free support vectors, which SMO must visit many times each.
# Few neighbours also make a margin round little.
MANY_STEPS = (
    Regime("many_steps", draw_overlapping, shape=(1543, 5), dims=6, shrinks=False)
    .then(partial(thinned, 10))
    .then(_Setting(steps_per_row=40, slow=True))
)
LARGE = (
    *(
        regime.then(_Setting(steps_per_row=None) if regime is PAST_1024_ROWS else _Setting())
        for regime in labelled.LARGE
    ),
    MANY_STEPS,
)

"""Drive the solver to the optimum, and decide when float64 can come no nearer."""

import math
from collections.abc import Callable

import numpy as np

from kmref.kernels import Kernel
from kmref.methods.gram_rows import Rows
from kmref.methods.svm_solver.approach import approach
from kmref.methods.svm_solver.dual import Dual, gap
from kmref.methods.svm_solver.exchange import exchange
from kmref.methods.svm_solver.newton import newton_step
from kmref.methods.svm_solver.selection import among_worst
from kmref.methods.svm_solver.smo import smo
from kmref.runtime.arrays import F64
from kmref.runtime.errors import ConvergenceError, PrecisionError
from kmref.runtime.progress import progress

_ENTERING = 48  # rows that may leave a bound in one Newton step
_COARSEST = 1e-3  # rounding that moves a margin, or the relative gap, by more is refused


@np.errstate(all="ignore")
def solve(
    kernel: Kernel, X: F64, y: F64, C: float, tolerance: float
) -> tuple[F64, float, F64, F64]:
    """The optimal a, the bias, Ka, and the rounding of each entry of Ka."""
    dual = Dual(Rows(kernel, X), y, C)
    with progress("fitting the SVM", digits := -math.log(tolerance)) as show:

        def report(violation: float) -> None:
            show(min(max(-math.log(max(violation, tolerance)), 0), digits))

        approach(dual, report)
        bias, noise = _finish(dual, tolerance, report)
        if np.abs(dual.a).mean() < C / 16 and _doubt(dual, bias, 32 * noise) > tolerance:
            # A margin that rounding leaves short of 1 costs C, and one past 1 only α. So aim past.
            # Where the tolerance has room, also cover kernels that lose some hundreds of ulps.
            error = noise + noise[dual.a != 0].min()
            dual.target = y * (1 + np.clip(tolerance / 8, 3 * error, 512 * error))
            dual.refresh()
            if dual.factor:
                exchange(dual)
            bias, noise = _finish(dual, 0.0, report)
    margins = np.maximum(np.abs(dual.residual - bias), 1)
    if not max((noise / margins).max(), _doubt(dual, bias, noise)) <= max(_COARSEST, tolerance):
        raise _out_of_reach(dual)
    return dual.a, bias, dual.target - dual.residual, noise


def _doubt(dual: Dual, bias: float, noise: F64) -> float:
    """The relative duality gap, were each margin off by its noise in the worse direction."""
    alpha, Ka = np.abs(dual.a), dual.target - dual.residual
    objective = alpha.sum() - dual.a @ Ka / 2
    return gap(alpha, dual.y * (Ka + bias), dual.C, noise) / objective if objective > 0 else np.inf


def _finish(dual: Dual, tolerance: float, report: Callable[[float], None]) -> tuple[float, F64]:
    """Newton steps on the free rows and the worst of the rest. Returns the bias and the noise."""
    n, patience, best = len(dual.a), 1.0, np.inf
    for turn in range(rounds := 200 + 2 * n):
        free, noise = dual.free(), dual.noise()
        bias = dual.bias(free, noise)
        violation = dual.violation(bias)
        if not (least := noise[free].min() if len(free) else noise.min()) < 1:
            raise _out_of_reach(dual)
        report(worst := violation.max())
        level = (violation / (noise + least)).max()
        # A sum of n terms may round up to n times worse than one, which shows as a stall.
        if max(best / 2, patience) < level < 4 * (n + 4):
            patience *= 1.5
        best, noise = min(best, level), noise * patience
        if level <= patience or (worst <= tolerance and _doubt(dual, bias, noise) <= tolerance):
            if dual.fresh:
                return bias, noise
            dual.refresh()
            continue
        violation[free] = 0.0
        most = _ENTERING + len(free) // 8
        entering = among_worst(violation - noise - least * patience, most, turn)
        rows, before = np.concatenate([free, entering]), dual.a.copy()
        newton_step(dual, rows, bias, (len(entering) / most) ** 2)
        if np.array_equal(dual.a, before):  # it pinned the wrong rows, but the worst pair can move
            rows.sort()
            dual.move(rows, dual.balanced(rows, smo(dual, rows, 0.0, 1)[0]))
    raise ConvergenceError(
        f"the SVM still breaks its KKT conditions by {worst:.1e} after {rounds:,} Newton steps; "
        "lower C or rescale X"
    )


def _out_of_reach(dual: Dual) -> PrecisionError:
    return PrecisionError(
        f"float64 cannot resolve this SVM: with C = {dual.C:g} and kernel values up to "
        f"{dual.rows.diagonal.max():.1e}, rounding swamps the margins; "
        "lower C, or centre and rescale X"
    )

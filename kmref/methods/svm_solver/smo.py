"""Sequential minimal optimisation: move the best pair of coefficients, again and again."""

from collections.abc import Callable
from functools import partial

import numpy as np
from scipy.linalg.blas import daxpy

from kmref.methods.svm_solver.dual import Dual
from kmref.methods.svm_solver.selection import among_worst, worst
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Index

_FRESH = 72  # rows that enter each working set from either side
_KEPT = 128  # rows that stay for the next one: the free, those that moved, then the newest
_FEW = 100  # with fewer free rows than this, the worst rows tend to be neighbours
_ROUGH = 0.02  # the KKT violation at which Newton steps take over
_STEPS_PER_SUPPORT_VECTOR = 4
_SHARE = 0.1  # of the violation that a working set may leave


def smo(dual: Dual, rows: Index, goal: float, most: int) -> tuple[F64, int]:
    """SMO on some rows, until their violation is under `goal`. Returns their a and the steps."""
    K, r, size = dual.rows.block(rows), dual.residual[rows], len(rows)
    a, low, high = dual.a[rows].tolist(), dual.low[rows].tolist(), dual.high[rows].tolist()
    no_rise = np.where(dual.a[rows] < dual.high[rows], 0.0, -np.inf)
    no_fall = np.where(dual.a[rows] > dual.low[rows], 0.0, -np.inf)
    # Moving t from aⱼ to aᵢ gains t(rᵢ − rⱼ) − t²‖φᵢ − φⱼ‖²/2, which is most at
    # t = (rᵢ − rⱼ)/‖φᵢ − φⱼ‖². The padding only shortens a step, and keeps duplicates finite.
    half = K.diagonal() * (0.5 + 1e-12) + UNIT_ROUNDOFF / dual.C
    distances: dict[int, F64] = {}  # ‖φᵢ − φⱼ‖/√2 for each j
    for step in range(most):
        i = int((r + no_rise).argmax())
        top = r.item(i)
        gains = no_fall - r
        gains += top
        if not step % 8 and not gains.item(gains.argmax()) > goal:
            break
        if (distance := distances.get(i)) is None:
            distance = distances[i] = np.sqrt(np.abs(half - K[i] + half.item(i)))
        gains /= distance
        j = int(gains.argmax())
        rise, fall = high[i] - a[i], a[j] - low[j]
        t = min(gains.item(j) / distance.item(j) / 2, rise, fall)
        if not t > 0:
            break
        a[i] = high[i] if t == rise else a[i] + t
        a[j] = low[j] if t == fall else a[j] - t
        no_fall[i] = no_rise[j] = 0.0
        if a[i] >= high[i]:
            no_rise[i] = -np.inf
        if a[j] <= low[j]:
            no_fall[j] = -np.inf
        daxpy(K[i], r, size, -t)
        daxpy(K[j], r, size, t)
    return np.array(a), step + 1


def approach(dual: Dual, report: Callable[[float], None]) -> None:
    """Run SMO while it makes good progress. A large problem is taken in small working sets."""
    n = len(dual.a)
    if dual.rows.whole:
        rows = np.arange(n)
        dual.move(rows, dual.balanced(rows, smo(dual, rows, _ROUGH, n)[0]))
        return
    kept, spent = np.arange(0), 0
    while True:
        (lower, upper), free = dual.limits(), dual.free()
        top, bottom = lower.max(), upper.min()
        # A Newton step costs the cube of the free rows, so the more of them, the longer SMO runs.
        goal = _ROUGH / (1 + len(free) / 100)
        budget = _STEPS_PER_SUPPORT_VECTOR * np.count_nonzero(dual.a) + len(free) ** 2 / 100
        if not top - bottom > goal or spent > budget:
            return
        report(top - bottom)
        bias = dual.residual[free].mean() if len(free) else top / 2 + bottom / 2
        choose = partial(among_worst, turn=spent) if len(free) < _FEW else worst
        sides = choose(lower - bias, _FRESH), choose(bias - upper, _FRESH)
        rows = np.unique(np.concatenate([*sides, kept, [lower.argmax(), upper.argmin()]]))
        values, steps = smo(dual, rows, (top - bottom) * _SHARE, len(rows))
        moved, inside = (
            values != dual.a[rows],
            (values > dual.low[rows]) & (values < dual.high[rows]),
        )
        kept = rows[np.lexsort((np.isin(rows, kept, kind="table"), ~moved, ~inside))[:_KEPT]]
        dual.move(rows, dual.balanced(rows, values))
        spent += max(steps, _FRESH // 2)

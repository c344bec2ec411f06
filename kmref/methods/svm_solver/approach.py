"""Come near the optimum cheaply: run SMO while it makes good progress, and try exchanges."""

from collections.abc import Callable
from functools import partial

import numpy as np

from kmref.methods.svm_solver.dual import Dual
from kmref.methods.svm_solver.exchange import exchange
from kmref.methods.svm_solver.selection import among_worst, worst
from kmref.methods.svm_solver.smo import smo

_ROUGH = 0.02  # the KKT violation at which linear solves take over
_FRESH = 72  # rows that enter each working set from either side
_KEPT = 128  # rows that stay for the next one: the free, those that moved, then the newest
_FEW = 100  # with fewer free rows than this, the worst rows tend to be neighbours
_SHARE = 0.1  # of the violation that a working set may leave


def approach(dual: Dual, report: Callable[[float], None]) -> None:
    if not dual.rows.whole:
        _by_working_sets(dual, report)
    if dual.rows.whole:  # as it may have become
        _on_all_rows(dual, report)


def _on_all_rows(dual: Dual, report: Callable[[float], None]) -> None:
    n, spent, budget = len(dual.a), 0, 1.0
    rows, most = np.arange(n), n - min(n // 2, 500)
    while spent < budget:
        values, steps = smo(dual, rows, _ROUGH, most)
        dual.move(rows, dual.balanced(rows, values))
        if exchange(dual) or steps < most:
            return
        lower, upper = dual.limits()
        report(lower.max() - upper.min())
        # A Newton step costs the cube of the free rows, so the more of them, the longer SMO runs.
        spent, budget = spent + steps, n * (0.75 + len(dual.free()) // 400)


def _by_working_sets(dual: Dual, report: Callable[[float], None]) -> None:
    """SMO on a few rows at a time, so that only the rows of K that it moves are computed."""
    kept, spent, retry = np.arange(0), 0, 0
    while True:
        (lower, upper), free, support = dual.limits(), dual.free(), np.count_nonzero(dual.a)
        top, bottom = lower.max(), upper.min()
        goal, budget = _ROUGH / (1 + len(free) / 100), 4 * support + len(free) ** 2 / 100
        if not top - bottom > goal or spent > budget:
            return
        report(top - bottom)
        bias = dual.residual[free].mean() if len(free) else top / 2 + bottom / 2
        wrong = int(np.count_nonzero(dual.violation(bias) > 0)) - len(free)
        if support > 200 + len(dual.a) / 64 and dual.rows.anticipate(wrong):
            return
        if spent >= retry and (wrong < len(free) / (4 + len(free) / 200) or spent > 3 * support):
            if exchange(dual):
                return
            retry = 2 * spent
        choose = partial(among_worst, turn=spent) if len(free) < _FEW else worst
        sides = choose(lower - bias, _FRESH), choose(bias - upper, _FRESH)
        rows = np.unique(np.concatenate([*sides, kept, [lower.argmax(), upper.argmin()]]))
        values, steps = smo(dual, rows, (top - bottom) * _SHARE, len(rows))
        moved = values != dual.a[rows]
        inside = (values > dual.low[rows]) & (values < dual.high[rows])
        kept = rows[np.lexsort((np.isin(rows, kept, kind="table"), ~moved, ~inside))[:_KEPT]]
        dual.move(rows, dual.balanced(rows, values))
        spent += max(steps, _FRESH // 2)

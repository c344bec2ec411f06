"""Come near the optimum cheaply: run SMO while it makes good progress, and try exchanges.

The numbers here were tuned for speed. Whatever they are, `solve` goes on to the optimum.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from kmref.methods.svm_solver.dual import Dual
from kmref.methods.svm_solver.exchange import exchange
from kmref.methods.svm_solver.selection import among_worst, worst
from kmref.methods.svm_solver.smo import smo
from kmref.runtime.arrays import F64, Index

_ROUGH = 0.02  # the KKT violation at which linear solves take over
_FRESH = 72  # rows that enter each working set from either side
_KEPT = 128  # rows that stay for the next one
_FEW = 100  # with fewer free rows than this, the worst rows tend to be neighbours
_SHARE = 0.1  # of the violation that a working set may leave


def approach(dual: Dual, report: Callable[[float], None]) -> None:
    if not dual.rows.whole:
        _by_working_sets(dual, report)
    if dual.rows.whole:  # as it may have become
        _on_all_rows(dual, report)


def _on_all_rows(dual: Dual, report: Callable[[float], None]) -> None:
    """Rounds of SMO, of half a step to one step for each row, with an exchange after each."""
    n, spent = len(dual.a), 0
    rows, most = np.arange(n), min(n, max(150, n // 2, n - 500))
    while True:
        values, steps = smo(dual, rows, _ROUGH, most)
        dual.move(rows, dual.balanced(rows, values))
        spent += steps
        # A Newton step costs the cube of the free rows, so the more of them, the longer SMO runs.
        if exchange(dual) or steps < most or spent >= n * (0.75 + len(dual.free()) // 400):
            return
        lower, upper = dual.limits()
        report(lower.max() - upper.min())


def _by_working_sets(dual: Dual, report: Callable[[float], None]) -> None:
    """SMO on a few rows at a time, so that only the rows of K that it moves are computed."""
    kept, spent, retry = np.arange(0), 0, 0
    while True:
        (lower, upper), free, support = dual.limits(), dual.free(), np.count_nonzero(dual.a)
        top, bottom, f = lower.max(), upper.min(), len(free)
        if not top - bottom > _ROUGH / (1 + f / 100) or spent > 4 * support + f**2 / 100:
            return
        report(top - bottom)
        bias = dual.residual[free].mean() if f else top / 2 + bottom / 2
        wrong = int(np.count_nonzero(dual.violation(bias) > 0)) - f  # rows that want off a bound
        if support > 200 + len(dual.a) / 64 and dual.rows.anticipate(wrong):
            return
        near, crawling = wrong < f / (4 + f / 200), spent > 3 * support
        if (near or crawling) and spent >= retry:
            if exchange(dual):
                return
            retry = 2 * spent
        choose = partial(among_worst, turn=spent) if f < _FEW else worst
        sides = choose(lower - bias, _FRESH), choose(bias - upper, _FRESH)
        rows = np.unique(np.concatenate([*sides, kept, [lower.argmax(), upper.argmin()]]))
        values, steps = smo(dual, rows, (top - bottom) * _SHARE, len(rows))
        kept = _worth_keeping(dual, rows, values, kept)
        dual.move(rows, dual.balanced(rows, values))
        spent += max(steps, _FRESH // 2)


def _worth_keeping(dual: Dual, rows: Index, values: F64, kept: Index) -> Index:
    """The rows for the next working set: the free, those that moved, then the newest."""
    inside, moved = (values > dual.low[rows]) & (values < dual.high[rows]), values != dual.a[rows]
    return rows[np.lexsort((np.isin(rows, kept, kind="table"), ~moved, ~inside))[:_KEPT]]

"""SMO and Newton steps in one compiled call, for a programme whose whole matrix is at hand.

On some hundreds of rows, Python between the steps would take longer than they do, and several
classes make that worse. This only proposes a point: `minimise` judges it, and goes on if it must.
"""

import math

import numpy as np

from kmref.linalg.newton import damping_for, follow, subtract
from kmref.linalg.programme import Programme
from kmref.linalg.smo import move_pairs
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Index
from kmref.runtime.compiled import Written, compiled

_ROUGH = 1e-2  # at this KKT residual, SMO has mostly found which variables lie at a bound
_LOOSE = 1e-6  # a goal that SMO reaches alone
_MOST_FREE = 200  # past this, LAPACK is worth the way back to Python
_NEWTON_STEPS = 5


def head_start(programme: Programme, tolerance: float) -> F64:
    """A feasible point, which is mostly the minimum."""
    K, a = programme.K, programme.start.copy()
    Q = K.store if len(a) == len(K.X) else K.block(programme.rows)
    _descend(Q, programme.p, a, programme.low, programme.high, programme.groups, tolerance**2)
    return programme.tidied(a)


@compiled
def _descend(
    Q: F64, p: F64, a: Written[F64], low: F64, high: F64, groups: Index, goal: float
) -> None:
    """SMO to a rough solution, and then Newton steps, with a little SMO to free some variables."""
    n, g, seen, loose = len(a), p.copy(), np.zeros(len(a)), goal >= _LOOSE
    for turn in range(2 * _NEWTON_STEPS):
        for v in range(n):
            if a[v] != seen[v]:  # g is that of the point `seen`
                subtract(g, seen[v] - a[v], Q[v])
        unit, noise = _sizes(Q, p, g, a, low, high)
        aim = max((_ROUGH if turn == 0 and not loose else goal) * unit, noise)
        asking = turn % 2 == 1  # only whether the Newton step has finished the work
        steps = 1000 + 6 * n if turn == 0 else 1 if asking else 8 + n // 8
        if move_pairs(Q, g, a, low, high, groups, aim, steps, True) and (asking or loose):
            return
        for v in range(n):
            seen[v] = a[v]
        if not (asking or _newton(Q, g, a, low, high, groups, unit)):
            return


def _sizes(Q: F64, p: F64, g: F64, a: F64, low: F64, high: F64) -> tuple[float, float]:
    """The gradient's `unit`, as a `Point` has it, and roughly what its plain updates lose."""
    linear = square = total = longest = 0.0
    for v in range(len(a)):
        linear, longest = max(linear, abs(p[v]) * (low[v] < high[v])), max(longest, Q[v, v])
        square, total = square + a[v] * g[v], total + abs(a[v])
    return linear or square / total, 16 * UNIT_ROUNDOFF * (linear + longest * total)


def _newton(Q: F64, g: F64, a: F64, low: F64, high: F64, groups: Index, unit: float) -> bool:
    """As `newton.newton`, with a Cholesky factor of its own. Returns whether it could be made."""
    free, f, largest, shortest = np.empty(len(a), np.intp), 0, 0.0, np.inf
    for v in range(len(a)):
        largest = max(largest, abs(a[v]))
        if low[v] < a[v] < high[v]:
            free[f], f, shortest = v, f + 1, min(shortest, Q[v, v])
    if not 0 < f <= _MOST_FREE:
        return f == 0
    U, normals, state, sets = np.empty((f, f)), np.empty((f, f)), np.empty((5, f)), free[:f].copy()
    for i in range(f):
        v = free[i]
        state[0, i], state[1, i], state[2, i], state[3, i] = low[v], high[v], a[v], -g[v]
        state[4, i], sets[i] = 1.0, groups[v]
        for j in range(i, f):
            U[i, j] = Q[v, free[j]] + (unit / largest + shortest) * (groups[v] == groups[free[j]])
        U[i, i] *= 1 + damping_for(f)
        for earlier in range(i):
            subtract(U[i, i:], U[earlier, i], U[earlier, i:])
        if not 0 < U[i, i] < np.inf:
            return False
        root = math.sqrt(U[i, i])
        for j in range(i, f):
            U[i, j] /= root
    follow(U, state[0], state[1], sets, state[2], state[3], state[4], normals, 0)
    for i in range(f):
        a[free[i]] = state[2, i]
    return True

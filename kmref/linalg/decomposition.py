"""Solve a `Programme` a working set at a time: by SMO, and by a Newton step where SMO crawls.

Only the variables that move need their row of K. The sizes and budgets here were tuned for speed.
Whatever they are, every step goes downhill, and only the KKT conditions end the search.
"""

import math

import numpy as np

from kmref.linalg.head_start import head_start
from kmref.linalg.newton import definite_factor, newton
from kmref.linalg.point import Point
from kmref.linalg.programme import Programme
from kmref.linalg.smo import smo
from kmref.runtime.arrays import F64, Index
from kmref.runtime.errors import ConvergenceError
from kmref.runtime.progress import progress

_ALL_AT_ONCE = 400  # variables
_ROUGH = 1e-4  # at this KKT residual, SMO has mostly found which variables lie at a bound
_LONGEST_CALL = 2**26  # steps times variables: Ctrl-C is seen within a fraction of a second
_GOLDEN = (5**0.5 - 1) / 2


@np.errstate(all="ignore")
def minimise(programme: Programme, tolerance: float) -> Point:
    """A point whose relative gap and KKT residuals are under `tolerance`, or lost in rounding.

    The caller judges by its `noise` whether that is good enough. After an overflow that is NaN.
    """
    K, n = programme.K, len(programme.K.X)
    if not K.kernel.is_known_psd:  # SMO would stop at a local minimum, with a gap of 0
        sample = np.arange(0, n, n // 1000 + 1)
        definite_factor(K, sample, 0 * sample, K.norms.max() ** 2 or 1.0)
    a = head_start(programme, tolerance) if K.is_whole else programme.start
    tidy, roundings, best, visited = True, 1.0, np.inf, set()
    with progress("fitting the SVM", digits := -math.log(tolerance)) as show:
        for turn in range(rounds := 200 + 2 * len(a)):
            point = Point(programme, a, roundings)
            if not point.has_digits:
                return point
            worst, level = point.worst, point.level
            if level <= 1 or (worst <= tolerance and point.relative_gap() <= tolerance):
                if tidy:
                    return point
                a, tidy = programme.tidied(a), True
                continue
            show(min(max(-math.log(worst), 0), digits))
            # Many roundings may add up to more than one, which shows as a stall or a circle.
            if best / 2 < level * roundings < 4 * (len(a) + 4):
                roundings *= 1.5
            if (place := hash(a.tobytes())) in visited:
                roundings *= 4
            best = min(best, level * roundings)
            visited.add(place)
            W, complete = _working_set(point, turn)
            finest = max(min(tolerance**2, worst / 16) * point.unit, point.noise.min())
            a = _solved_for(point, W, finest if complete else point.residuals[W].max() / 8)
            a, tidy = programme.tidied(a) if complete else a, complete
    raise ConvergenceError(
        f"the SVM still breaks its KKT conditions by {worst:.1e} after {rounds:,} rounds; "
        "lower C or rescale X"
    )


def _working_set(point: Point, turn: int) -> tuple[Index, bool]:
    """The free variables, and from each bound of each group those that most want to leave it.

    Also whether so few want to that the set may well hold all that will ever move.
    """
    if len(point.a) <= _ALL_AT_ONCE:
        return np.arange(len(point.a)), True
    chosen, free = point.free.copy(), int(np.count_nonzero(point.free))
    wrong = ((point.residuals > point.resolution) & ~point.free).nonzero()[0]
    most = min(64 + int(np.count_nonzero(point.a)) // 8, 32 + len(wrong) + free // 32, 512)
    urgency = -np.abs(point.slope)
    urgency[wrong] = point.residuals[wrong]
    if free < 100:  # the very worst are then neighbours, which one step cures, so spread the choice
        spread = (wrong + 7.0 * turn) * _GOLDEN
        urgency[wrong] *= (spread - np.floor(spread)) ** 32
    programme = point.programme
    can_rise, can_fall = point.a < programme.high, point.a > programme.low
    groups = (programme.groups == 0, programme.groups == 1) if programme.groups.any() else [True]
    for members in groups:
        for at_bound in can_rise > can_fall, can_fall > can_rise:
            k = (at_bound & members).nonzero()[0]
            chosen[k[urgency[k].argpartition(-most)[-most:]] if len(k) > most else k] = True
    return chosen.nonzero()[0], len(wrong) <= 8 + free / 8


def _solved_for(point: Point, W: Index, goal: float) -> F64:
    """a, with the variables W moved until their KKT residuals are about `goal`."""
    programme, a, free = point.programme, point.a.copy(), point.free[W]
    K, rows, groups = programme.K, programme.rows[W], programme.groups[W]
    Q, g, values = K.block(rows), point.slope[W], a[W]
    low, high, aim = programme.low[W], programme.high[W], point.residuals[W].max()
    reached, most = True, _LONGEST_CALL // len(W)
    while reached and aim > goal:
        # For two more digits SMO gets the time of a Newton step, and once past `_ROUGH` far less.
        aim, f = max(aim / 100, goal), int(np.count_nonzero(free))
        steps = (f**3 // 100 + 20 * f**2 + 400_000) // (2 * len(W) + 30)  # both in nanoseconds
        steps = steps + 3 * len(W) if aim > _ROUGH * point.unit else steps // 32 + 1
        for done in range(0, steps, most):
            if reached := smo(Q, g, values, low, high, groups, aim, min(steps - done, most), True):
                break
        free = (values > low) & (values < high)
    if not reached and free.any():
        box, curvature = (low[free], high[free], groups[free]), point.unit / np.abs(values).max()
        values[free] = newton(K, rows[free], g[free], values[free], *box, curvature)
    a[W] = values
    return a

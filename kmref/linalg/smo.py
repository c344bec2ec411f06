"""Sequential minimal optimisation (Platt), with the choice of pairs of Fan, Chen and Lin.

Moving t from aⱼ to aᵢ keeps their sum. With the gradient g, it lowers ½aᵀQa + pᵀa by
t(gⱼ − gᵢ) − ½t²κ, where κ = Qᵢᵢ + Qⱼⱼ − 2Qᵢⱼ. That is most at t = (gⱼ − gᵢ)/κ.
"""

import numpy as np

from kmref.runtime.arrays import F64, Index
from kmref.runtime.compiled import Written, compiled

_FLAT = 1e-300  # ranks pairs of duplicates, whose κ is 0, without a 0/0
_LAST = -(2**63)
_INDEX = 2**20 - 1  # a matrix with more rows than this would take 8 TB


def move_pairs(
    Q: F64,
    g: Written[F64],
    a: Written[F64],
    low: F64,
    high: F64,
    groups: Index,
    tolerance: float,
    steps: int,
    second_order: bool,
) -> bool:
    """Update `a` and `g` for so many steps, or until no pair has gⱼ − gᵢ above `tolerance`.

    Returns whether it got there. Both of a pair are in one group, of those numbered 0 and 1.
    Without `second_order` the pair is the steepest, as in the first descriptions.
    """
    diagonal, no_rise, no_fall = np.empty(len(a)), np.empty((2, len(a))), np.empty((2, len(a)))
    for k in range(len(a)):
        diagonal[k] = Q[k, k]
        _mark(no_rise, no_fall, k, groups[k], a[k] < high[k], a[k] > low[k])
    group, level = 0, 0.0
    for _ in range(steps):
        for _ in range(2):  # stay with one group until it has no pair left
            i = _lowest(g, level, no_rise[group])
            j = _partner(i, g, no_fall[group], Q[i], diagonal, tolerance, second_order)
            if g[j] - no_fall[group, j] - g[i] - no_rise[group, i] > tolerance:
                break
            group = 1 - group
        else:
            return True
        rise, fall = high[i] - a[i], a[j] - low[j]
        t = min((g[j] - g[i]) / abs(Q[i, i] + Q[j, j] - 2 * Q[i, j]), rise, fall)
        a[i] = high[i] if t == rise else min(a[i] + t, high[i])
        a[j] = low[j] if t == fall else max(a[j] - t, low[j])
        for k in range(len(a)):
            g[k] += t * (Q[i, k] - Q[j, k])
        for k in (i, j):
            _mark(no_rise, no_fall, k, group, a[k] < high[k], a[k] > low[k])
        level = g[i]
    return False


smo = compiled(move_pairs)


def _mark(no_rise: F64, no_fall: F64, k: int, group: int, can_rise: bool, can_fall: bool) -> None:
    """An infinite penalty keeps a variable out of a group's search, quicker than a branch would."""
    no_rise[group, k], no_rise[1 - group, k] = 0.0 if can_rise else np.inf, np.inf
    no_fall[group, k], no_fall[1 - group, k] = 0.0 if can_fall else np.inf, np.inf


def _lowest(g: F64, level: float, no_rise: F64) -> int:
    """The variable with the least g of those that can rise. It sees finest near `level`."""
    best = _LAST
    for k in range(len(g)):
        best = max(best, _ranked(level - g[k] - no_rise[k], k))
    return best & _INDEX


def _partner(
    i: int, g: F64, no_fall: F64, row: F64, diagonal: F64, tolerance: float, by_gain: bool
) -> int:
    """The j that can fall with the most gain (gⱼ − gᵢ)²/κ, or else with the most g."""
    best, g_i, Q_ii = _LAST, g[i], diagonal[i]
    for k in range(len(g)):
        slope, curvature = g[k] - no_fall[k] - g_i, abs(Q_ii + diagonal[k] - 2 * row[k])
        gain = (slope - tolerance) * abs(slope) / (curvature + _FLAT)
        best = max(best, _ranked(gain if by_gain else slope, k))
    return best & _INDEX


def _ranked(score: float, k: int) -> int:
    """An integer that sorts as `score` does to nine digits, with k in its last bits.

    The processor finds the largest of integers several at a time, and of floats only one by one.
    """
    bits = int(np.float64(score).view(np.int64))
    return (bits if bits >= 0 else ~bits + _LAST) & ~_INDEX | k

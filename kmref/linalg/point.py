"""How near a point is to solving a `Programme`."""

import numpy as np

from kmref.linalg.kkt import duality_gap, kkt_residual
from kmref.linalg.programme import Programme
from kmref.runtime.arrays import F64, Index
from kmref.runtime.compiled import Written, compiled


class Point:
    """A feasible `a`, with the multiplier of each group's sum and the KKT residuals that follow.

    noise       the programme's, times `roundings`. `resolution` adds that of the multiplier
    unit        the size of the gradient: the largest |p|, or without any, aᵀQa/Σ|a|
    worst       the largest KKT residual, in that unit
    level       the largest of them over its resolution
    has_digits  whether the noise is under that unit, on the whole
    """

    def __init__(self, programme: Programme, a: F64, roundings: float) -> None:
        K, rows = programme.K, programme.rows
        self.programme, self.a, self.noise = programme, a, programme.noise(a, roundings)
        self.free = (a > programme.low) & (a < programme.high)
        weights = np.asarray(np.bincount(rows, a, len(K.X)), float)
        self.Qa: F64 = K.times(weights, likely_again=rows[self.free])[rows]
        found, self.multipliers = np.empty((3, len(a))), np.zeros(2)
        box = programme.low, programme.high, programme.groups
        self.unit, self.worst, self.level, self.has_digits = _assess(
            a, programme.p, self.Qa, *box, self.noise, self.multipliers, found
        )
        self.slope: F64 = found[0]
        self.residuals: F64 = found[1]
        self.resolution: F64 = found[2]

    def relative_gap(self, roundings: float = 1.0) -> float:
        """The duality gap over |½aᵀQa + pᵀa|, were each slope off by so many times its noise."""
        programme, a = self.programme, self.a
        gap = duality_gap(self.slope, a, programme.low, programme.high, roundings * self.noise)
        return gap and float(gap / abs(a @ self.Qa / 2 + a @ programme.p))

    def is_sharp(self, tolerance: float) -> bool:
        """Whether rounding is far too small to matter, at this tolerance."""
        return self.relative_gap(32) <= tolerance and self.noise.max() <= 1e-6 * self.unit


@compiled
def _assess(
    a: F64,
    p: F64,
    Qa: F64,
    low: F64,
    high: F64,
    groups: Index,
    noise: F64,
    multipliers: Written[F64],
    found: Written[F64],
) -> tuple[float, float, float, bool]:
    slope, residuals, resolution = found[0], found[1], found[2]
    linear = square = total = worst = level = blur = 0.0
    for group in range(2):
        multipliers[group], error = _multiplier(a, p, Qa, low, high, groups, group, noise)
        for v in range(len(a)):
            if groups[v] == group:
                slope[v], resolution[v] = p[v] + Qa[v] + multipliers[group], noise[v] + error
                residuals[v] = kkt_residual(slope[v], a[v] < high[v], a[v] > low[v])
                worst, level = max(worst, residuals[v]), max(level, residuals[v] / resolution[v])
                linear = max(linear, abs(p[v]) * (low[v] < high[v]))
                square, total = square + a[v] * Qa[v], total + abs(a[v])
    unit = linear or square / total
    for v in range(len(a)):
        blur += abs(a[v]) * (noise[v] - unit) + 0 * slope[v]  # NaN after an overflow
    return unit, worst / unit, level, blur <= 0 <= unit


def _multiplier(
    a: F64, p: F64, Qa: F64, low: F64, high: F64, groups: Index, group: int, noise: F64
) -> tuple[float, float]:
    """What the free variables ask for, the least noisy first, and its own noise."""
    quietest = rising = falling = -1
    for v in range(len(a)):
        if groups[v] == group:
            can_rise, can_fall = a[v] < high[v], a[v] > low[v]
            if can_rise and can_fall and (quietest < 0 or noise[v] < noise[quietest]):
                quietest = v
            # A tiny Qa is lost in p + Qa, so they are compared apart.
            if can_rise and (rising < 0 or p[v] - p[rising] < Qa[rising] - Qa[v]):
                rising = v
            if can_fall and (falling < 0 or p[v] - p[falling] > Qa[falling] - Qa[v]):
                falling = v
    if quietest >= 0:
        first, more, total = p[quietest] + Qa[quietest], 0.0, 0.0
        for v in range(len(a)):
            if groups[v] == group and low[v] < a[v] < high[v]:
                weight = (noise[quietest] / noise[v]) ** 2
                more, total = more + weight * (p[v] + Qa[v] - first), total + weight
        return -(first + more / total), noise[quietest]
    # Without any, take the middle of its range, or the only end that it has.
    i, j = rising if rising >= 0 else falling, falling if falling >= 0 else rising
    if i < 0:
        return 0.0, np.inf
    return -((p[i] + p[j]) + (Qa[i] + Qa[j])) / 2, min(noise[i], noise[j])

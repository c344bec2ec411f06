"""The quadratic programme of every support vector machine, and how near a point is to solving it.

    minimise ½aᵀQa + pᵀa,   with low ≤ a ≤ high, and a fixed sum over each group of variables

Q[v, w] = K[rows[v], rows[w]], so that variables may share a row of K. Signs go into the box:

    SVM         p = −y               a from 0 to yC                 one group, with sum 0
    SVR         p = ε − y, −ε − y    a from 0 to C, from −C to 0    one group, and each row twice
    ν-SVM       p = 0                a from 0 to y                  a group for each class
    one class   p = 0                a from 0 to 1                  one group, with sum νn
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy.linalg.blas import dnrm2

from kmref.linalg.kkt import duality_gap, kkt_residuals
from kmref.linalg.rows import Rows
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Index, Mask
from kmref.runtime.caching import cached_property

_UNDERFLOW = 2.0**-1022


@dataclass(frozen=True, eq=False)
class Programme:
    """`start` is any point of the box, and fixes the sums. `groups` holds 0, or 0 and 1."""

    K: Rows
    p: F64
    low: F64
    high: F64
    start: F64
    rows: Index
    groups: Index

    @cached_property
    def members(self) -> list[Mask]:
        """Which variables are in each group."""
        return [self.groups == group for group in range(self.groups.max() + 1)]

    @cached_property
    def norms(self) -> F64:
        """The length of each variable's point in feature space, so that |Qᵢⱼ| ≤ normᵢ·normⱼ.

        A point at 0 counts as the shortest, since others must make up its rounding in the sums.
        """
        lengths = self.K.norms[self.rows]
        return np.where(lengths > 0, lengths, lengths[lengths > 0].min(initial=lengths.max()))

    def noise(self, a: F64) -> F64:
        """The error of each entry of the gradient: one rounding of each of its terms, all the same
        way, and what the kernel's formula loses besides, which differs from term to term.
        """
        norms, losses = self.norms, self.K.losses[self.rows]
        terms: F64 = np.abs(self.p) + norms * (norms @ np.abs(a)) + losses * dnrm2(losses * a)
        return UNIT_ROUNDOFF * terms + _UNDERFLOW

    def tidied(self, a: F64) -> F64:
        """`a` without what rounding did to the sums, or left of a variable beside its bound."""
        low, high, norms, ulp = self.low, self.high, self.norms, UNIT_ROUNDOFF * np.abs(a).max()
        crumb = 4 * np.fmin(ulp, self.noise(a).min() / norms**2)
        a = np.where(a - low <= crumb, low, np.where(high - a <= crumb, high, a))
        for members in self.members:
            terms = np.concatenate([self.start[members], -a[members]])
            lack, free = math.fsum(terms[terms != 0].tolist()), members & (a > low) & (a < high)
            # The shortest in feature space makes it up with the least change to the gradient.
            while abs(lack) > ulp and free.any():
                i = np.where(free, norms, np.inf).argmin()
                old, a[i], free[i] = a[i], min(max(a[i] + lack, low[i]), high[i]), False
                lack -= a[i] - old
        return a


class Point:
    """A feasible `a`, with the multiplier of each group's sum and the KKT residuals that follow.

    `noise` is the programme's, times `roundings`. `resolution` adds that of the multiplier. `unit`
    is the size of the gradient, which the KKT residuals are judged against.
    """

    def __init__(self, programme: Programme, a: F64, roundings: float) -> None:
        K, p, rows, groups = programme.K, programme.p, programme.rows, programme.groups
        self.programme, self.a = programme, a
        self.Qa = Qa = (K @ np.asarray(np.bincount(rows, a, len(K.X)), float))[rows]
        self.unit = float(np.abs(p if p.any() else Qa).max())
        self.can_rise, self.can_fall = a < programme.high, a > programme.low
        self.free = self.can_rise & self.can_fall
        self.noise = roundings * programme.noise(a)
        self.multipliers, errors = np.array(list(map(self._multiplier, programme.members))).T
        self.slope: F64 = p + Qa + self.multipliers[groups]
        self.residuals = kkt_residuals(self.slope, self.can_rise, self.can_fall)
        self.resolution: F64 = self.noise + errors[groups]

    def relative_gap(self, roundings: float = 1.0) -> float:
        """The duality gap over |½aᵀQa + pᵀa|, were each slope off by so many times its noise."""
        rooms = self.programme.high - self.a, self.a - self.programme.low
        size = abs(self.a @ (self.Qa / 2 + self.programme.p))
        return float(duality_gap(self.slope, *rooms, roundings * self.noise) / size)

    def _multiplier(self, members: Mask) -> tuple[float, float]:
        """What the free variables ask for, the least noisy first, and its own noise."""
        p, Qa, free = self.programme.p, self.Qa, (self.free & members).nonzero()[0]
        if len(free):
            noise = self.noise[free]
            weights = np.square((least := noise.min()) / noise)
            return -(weights @ (p[free] + Qa[free])) / weights.sum(), least
        # Without any, take the middle of its range. A tiny Qa is lost in p + Qa, so it goes apart.
        ends = []
        for sign, movable in (1, self.can_rise), (-1, self.can_fall):
            if len(k := (movable & members).nonzero()[0]):
                nearly = k[(sign * (p[k] + Qa[k])).argmin()]
                ends.append(k[(sign * (p[k] - p[nearly] + Qa[k])).argmin()])
        middle = -(p[ends].sum() + Qa[ends].sum()) / max(len(ends), 1)
        return middle, self.noise[ends].min(initial=np.inf)

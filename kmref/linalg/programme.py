"""The quadratic programme of every support vector machine.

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

from kmref.arithmetic.compensated import two_sum
from kmref.linalg.rows import Rows
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, Index
from kmref.runtime.caching import cached_property
from kmref.runtime.compiled import Written, compiled

_UNDERFLOW = 2.0**-1022


@dataclass(frozen=True, eq=False)
class Programme:
    """`start` is any point of the box, and fixes the sums. `groups` holds 0, or 0 and 1.

    With as many variables as K has rows, `rows` counts up from 0.
    """

    K: Rows
    p: F64
    low: F64
    high: F64
    start: F64
    rows: Index
    groups: Index

    @cached_property
    def norms(self) -> F64:
        """The length of each variable's point in feature space, so that |Qᵢⱼ| ≤ normᵢ·normⱼ.

        A point at 0 counts as the shortest, since others must make up its rounding in the sums.
        """
        if (lengths := self.K.norms[self.rows]).all():
            return lengths
        return np.where(lengths > 0, lengths, lengths[lengths > 0].min(initial=lengths.max()))

    @cached_property
    def losses(self) -> F64:
        return self.K.losses[self.rows]

    def noise(self, a: F64, roundings: float = 1.0) -> F64:
        """The error of each entry of the gradient: one rounding of each of its terms, all the same
        way, and what the kernel's formula loses besides, which differs from term to term.
        """
        return _noise(a, self.p, self.norms, self.losses, roundings)

    def tidied(self, a: F64) -> F64:
        """`a` without what rounding did to the sums, or left of a variable beside its bound."""
        box = self.low, self.high, self.groups
        _tidy(a := a.copy(), self.start, *box, self.norms, self.noise(a).min())
        return a


@compiled
def _noise(a: F64, p: F64, norms: F64, losses: F64, roundings: float) -> F64:
    size, lost, noise = 0.0, 0.0, np.empty(len(a))
    for v in range(len(a)):
        size += norms[v] * abs(a[v])
        if losses[v] * a[v] != 0:
            lost = math.hypot(lost, losses[v] * a[v])
    for v in range(len(a)):
        terms = abs(p[v]) + norms[v] * size + losses[v] * lost
        noise[v] = roundings * (UNIT_ROUNDOFF * terms + _UNDERFLOW)
    return noise


@compiled
def _tidy(
    a: Written[F64], start: F64, low: F64, high: F64, groups: Index, norms: F64, noise: float
) -> None:
    ulp = 0.0
    for v in range(len(a)):
        ulp = max(ulp, UNIT_ROUNDOFF * abs(a[v]))
    for group in range(2):
        lack = rest = 0.0
        for v in range(len(a)):
            if groups[v] == group:
                crumb = 4 * (noise / norms[v] ** 2 if noise < ulp * norms[v] ** 2 else ulp)
                above, below = high[v] - a[v], a[v] - low[v]
                if min(above, below) <= crumb:
                    a[v] = low[v] if below <= above else high[v]
                for term in (start[v], -a[v]):
                    lack, error = two_sum(lack, term)
                    rest += error
        lack, used = lack + rest, -1
        while abs(lack) > ulp:
            # The shortest in feature space makes it up with the least change to the gradient.
            i = -1
            for v in range(len(a)):
                free = groups[v] == group and low[v] < a[v] < high[v]
                if free and (i < 0 or norms[v] < norms[i]):
                    i = v
            if i in (-1, used):
                break
            old, a[i], used = a[i], min(max(a[i] + lack, low[i]), high[i]), i
            lack -= a[i] - old

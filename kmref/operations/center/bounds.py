"""The truth of centring, and how far rounding may move it."""

import numpy as np

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.runtime.arrays import UNIT_ROUNDOFF


def centered(K: F64, M: F64) -> F64:
    """The rows M, centred by the means of a symmetric K, as the book writes it."""
    means = np.ascontiguousarray(K).mean(axis=1)
    result: F64 = M - np.ascontiguousarray(M).mean(axis=1)[:, None] - means + means.mean()
    return result


def spread_by_centering(K: F64, M: F64) -> F64:
    """|M| plus the three means that centring adds to it: what errors of that size can become."""
    means, sizes = np.abs(K).mean(axis=1), np.abs(M)
    result: F64 = sizes + sizes.mean(axis=1)[:, None] + means + means.mean()
    return result


def centering_bound(K: F64, M: F64, rounding: Rounding) -> F64:
    """The error of centring, with that of `centered`, whose pairwise sums lose little."""
    n = len(K)
    relative = rounding.summing(n) + min(n + 3, 32) * UNIT_ROUNDOFF
    bound = relative * spread_by_centering(K, M) + rounding.tiny * (4 + n * rounding.u)
    if rounding.tier is Tier.UNSTABLE:  # one running sum of n² entries; a shift by any entry
        size = max(np.abs(K).max(), np.abs(M).max())
        bound += n * n * rounding.u_sum * np.abs(K).mean() + 4 * relative * size
    return bound

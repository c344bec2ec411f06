"""Where the solver of a `Programme` starts, and where it goes on from once it has stopped."""

import math
from dataclasses import replace

import numpy as np

from kmref.kernels import tiles
from kmref.linalg.decomposition import minimise
from kmref.linalg.point import Point
from kmref.linalg.rows import Rows
from kmref.runtime.arrays import F64

_SAMPLE = 32  # rows


def corner(K: Rows, signs: F64, box: F64, total: float) -> F64:
    """a = signs·α, where α is in the box and adds up to `total` over the rows of each sign.

    The rows with the least margin from the mean of a sample fill up first. Most of them will stay
    so, and a row that moves later has to be computed again.
    """
    a, margins = np.zeros(len(box)), np.zeros(len(box))
    sides = [rows for sign in (-1, 1) if len(rows := (signs * box * sign > 0).nonzero()[0])]
    for rows in () if K.is_whole else sides:
        sample = rows[:: len(rows) // _SAMPLE + 1]
        margins += tiles.matrix(K.kernel, K.X[sample], K.X).mean(axis=0) * signs * signs[rows[0]]
    for rows in sides:
        order = rows[margins[rows].argsort(kind="stable")]
        full = min(int(box[order].cumsum().searchsorted(total)), len(order) - 1)
        a[order[:full]], last = box[order[:full]], order[full]
        a[last] = min(max(math.fsum([total, *(-a[order[:full]]).tolist()]), 0), box[last])
    return signs * a + 0.0


def refined(best: Point, slack: float) -> Point:
    """`best` if its KKT residuals are under `slack`, and otherwise as good as rounding allows."""
    if best.residuals.max() <= slack or best.level <= 1 or not best.has_digits:
        return best
    return minimise(replace(best.programme, start=best.a), 1e-300)


def past_rounding(best: Point, tolerance: float, most: float = math.inf) -> Point:
    """A margin that rounding leaves short of 1 costs C, and one past 1 only α. So aim past.

    No target moves by more than `most`, or than the size of the targets.
    """
    dual, alpha = best.programme, np.abs(best.a)
    least = alpha @ best.noise / alpha.sum() / best.unit
    if not (best.relative_gap() > 40 * least and least < 1):
        return best
    # Where the tolerance has room, also cover kernels that lose some hundreds of ulps.
    past = np.clip(tolerance / 8 * best.unit, 3 * best.resolution, 512 * best.resolution)
    past = np.minimum(past, min(most, best.unit)) * (alpha < (dual.high - dual.low) / 2)
    start = np.clip(best.a * (1 + past.min() / best.unit), dual.low, dual.high)
    p = dual.p - past * np.sign(dual.low + dual.high)  # for a hard margin, `start` is the answer
    return minimise(replace(dual, p=p, start=dual.tidied(start)), 1e-300)

"""When a point of a box minimises a convex function under equalities: the KKT conditions.

`slope` is the gradient plus the multiplier of the variable's equality. At the minimum no variable
can go downhill: the slope is ≥ 0 wherever one can rise, and ≤ 0 wherever one can fall.
For the SVM's α, the slope is the margin less 1.
"""

import numpy as np

from kmref.runtime.arrays import F64, Mask
from kmref.runtime.compiled import compiled


def kkt_residual(slope: F64 | float, can_rise: Mask | bool, can_fall: Mask | bool) -> F64:
    """How steeply a variable, or each of many, could still go downhill."""
    downhill = ((slope < 0) & can_rise) | ((slope > 0) & can_fall)
    residual: F64 = np.abs(slope * downhill)
    return residual


@compiled
def duality_gap(slope: F64, a: F64, low: F64, high: F64, noise: F64) -> float:
    """The most that the tangent plane at `a` falls within the box: primal less dual.

    No term is negative, so nothing cancels. Each slope is first moved by its `noise`, whichever
    way widens the gap.
    """
    gap = 0.0
    for v in range(len(a)):
        rise, fall = high[v] - a[v], a[v] - low[v]
        gap += np.maximum(rise * (noise[v] - slope[v]), fall * (noise[v] + slope[v]))
    return gap

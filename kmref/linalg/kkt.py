"""When a point of a box minimises a convex function under equalities: the KKT conditions.

`slope` is the gradient plus the multiplier of the variable's equality. At the minimum no variable
can go downhill: the slope is ≥ 0 wherever one can rise, and ≤ 0 wherever one can fall.
For the SVM's α, the slope is the margin less 1.
"""

import numpy as np

from kmref.runtime.arrays import F64, Mask


def kkt_residuals(slope: F64, can_rise: Mask | F64, can_fall: Mask | F64) -> F64:
    """How steeply each variable could still go downhill. A weight from 0 to 1 softens a bound."""
    return np.maximum(np.maximum(-slope, 0) * can_rise, np.maximum(slope, 0) * can_fall)


def duality_gap(slope: F64, room_above: F64, room_below: F64, noise: F64 | float = 0.0) -> float:
    """The most that the tangent plane falls within the box: primal less dual.

    No term is negative, so nothing cancels. Each slope is first moved by its `noise`, whichever
    way widens the gap.
    """
    return float(np.maximum(room_above * (noise - slope), room_below * (noise + slope)).sum())

"""When a point of a box minimises a convex function under equalities: the KKT conditions.

`slope` is the gradient plus the multiplier of the variable's equality. At the minimum no variable
can go downhill: the slope is ≥ 0 wherever one can rise, and ≤ 0 wherever one can fall.
For the SVM's α, the slope is the margin less 1.
"""

import numpy as np

from kmref.runtime.arrays import F64, Mask


@np.errstate(all="ignore")
def slope_limits(can_rise: Mask | F64, can_fall: Mask | F64, slack: float = 0.0) -> tuple[F64, F64]:
    """The least and the most slope that each variable may have, give or take `slack`.

    A weight between 0 and 1 stands for a variable near its bound, and widens the slack.
    """
    least = np.where(can_rise, -slack / can_rise, -np.inf)
    most = np.where(can_fall, slack / can_fall, np.inf)
    return least, most


def kkt_residuals(slope: F64, can_rise: Mask, can_fall: Mask) -> F64:
    """How far each slope is beyond its limits."""
    least, most = slope_limits(can_rise, can_fall)
    return np.abs(slope - np.minimum(np.maximum(slope, least), most))


def duality_gap(slope: F64, room_above: F64, room_below: F64, noise: F64 | float = 0.0) -> float:
    """The most that the tangent plane falls within the box: primal less dual.

    No term is negative, so nothing cancels. Each slope is first moved by its `noise`, whichever
    way widens the gap.
    """
    return float(np.maximum(room_above * (noise - slope), room_below * (noise + slope)).sum())

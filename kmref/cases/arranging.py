"""Ways to arrange drawn points, for faults that a shuffled cloud would average away."""

import numpy as np

from kmref.arithmetic import F64
from kmref.cases.scope import Scope
from kmref.kernels import Kernel


def in_order(points: F64) -> F64:
    """The rows by their first column, as in a time series. No block then stands for the rest."""
    return points[np.argsort(points[:, 0], kind="stable")]


def spread(kernel: Kernel, points: F64, factor: float, scope: Scope) -> F64:
    """The points times `factor`, unless they would not fit or k(x, x) would grow."""
    moved = points * factor + 0.0
    if factor == 1 or not scope.fits(kernel, moved):
        return points
    return moved if kernel.diag(moved).max() <= 2 * kernel.diag(points).max() else points

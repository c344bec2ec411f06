"""Euclidean lengths, for values whose squares could overflow or vanish."""

import numpy as np

from kmref.arithmetic import F64


def length(values: F64, axis: int | None = 0) -> F64:
    """The length of a vector, or of each column, or along another axis."""
    return np.asarray(np.hypot.reduce(values, axis=axis, initial=0))

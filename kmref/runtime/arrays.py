"""The array types."""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

F64: TypeAlias = NDArray[np.float64]
Index: TypeAlias = NDArray[np.intp]
Mask: TypeAlias = NDArray[np.bool_]

UNIT_ROUNDOFF = 2.0**-53


def frozen(array: F64) -> F64:
    """A read-only copy, for a fit to keep."""
    return sealed(np.array(array))


def sealed(array: F64) -> F64:
    """The array itself made read-only, where nothing else will write to it."""
    array.setflags(write=False)
    return array


def length(values: F64, axis: int | None = 0) -> F64:
    """The 2-norm of a vector, of each column, or along another axis. It is right at any scale."""
    with np.errstate(over="ignore", under="ignore"):
        plain = np.sqrt(np.square(values).sum(axis=axis))
    if 1e-140 < plain.min(initial=1) <= plain.max(initial=1) < np.inf:
        return np.asarray(plain)
    return np.asarray(np.hypot.reduce(values, axis=axis, initial=0))  # ten times slower

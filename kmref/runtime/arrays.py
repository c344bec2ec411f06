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
    copy = np.array(array)
    copy.flags.writeable = False
    return copy

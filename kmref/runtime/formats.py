"""The floating-point formats."""

from dataclasses import dataclass
from typing import Any

import numpy as np


@dataclass(frozen=True)
class FloatFormat:
    """`u` is the unit roundoff, `tiny` the smallest normal number and `huge` about the largest."""

    name: str
    u: float
    tiny: float
    huge: float

    @property
    def least(self) -> float:
        """The smallest number above 0."""
        return 2 * self.u * self.tiny


FORMATS = {
    each.name: each
    for each in (
        FloatFormat("float64", 2.0**-53, 2.0**-1022, 1.7e308),
        FloatFormat("float32", 2.0**-24, 2.0**-126, 3.4e38),
        FloatFormat("tf32", 2.0**-11, 2.0**-126, 3.4e38),
        FloatFormat("float16", 2.0**-11, 2.0**-14, 65504.0),
        FloatFormat("bfloat16", 2.0**-8, 2.0**-126, 3.3e38),
    )
}


def numpy_dtype(name: str) -> np.dtype[Any]:
    """The NumPy type of a format. The library that has bfloat16 is slow to load."""
    if hasattr(np, name):
        return np.dtype(name)
    import ml_dtypes

    scalar: type[np.generic] = getattr(ml_dtypes, name)
    return np.dtype(scalar)

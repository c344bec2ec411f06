"""A result that has overflowed is refused, never returned."""

from kmref.runtime.arrays import F64
from kmref.runtime.errors import PrecisionError
from kmref.runtime.validation import all_finite


def finite(values: F64, what: str = "the result", inputs: str = "the inputs") -> F64:
    if not all_finite(values):
        raise PrecisionError(f"{what} overflows float64; rescale {inputs}")
    return values

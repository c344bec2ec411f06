"""The floating-point formats that a subject can declare."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding, Tier

# name: (unit roundoff, smallest normal number, largest number)
_FORMATS = {
    "float64": (2.0**-53, 2.0**-1022, 1.7e308),
    "float32": (2.0**-24, 2.0**-126, 3.4e38),
    "tf32": (2.0**-11, 2.0**-126, 3.4e38),
    "float16": (2.0**-11, 2.0**-14, 65504.0),
    "bfloat16": (2.0**-8, 2.0**-126, 3.3e38),
}
DTYPES = ("float64", "float32", "float16", "bfloat16")


def _format_name(dtype: Any, argument: str, known: tuple[str, ...]) -> str:
    name = str(getattr(dtype, "__name__", dtype)).removeprefix("torch.")
    if name not in known:
        raise ValueError(f"{argument} must be one of {', '.join(known)}, not {dtype!r}")
    return name


def numpy_dtype(name: str) -> Any:
    """The NumPy type of a format. The library that has bfloat16 is slow to load."""
    if name != "bfloat16":
        return np.dtype(name)
    import ml_dtypes

    return ml_dtypes.bfloat16


@dataclass(frozen=True)
class Precision:
    """The `dtype` of a subject's inputs, and the narrowest format that it uses inside."""

    dtype: str = "float64"
    internal: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", _format_name(self.dtype, "dtype", DTYPES))
        if self.internal is not None:
            internal = _format_name(self.internal, "internal_dtype", tuple(_FORMATS))
            object.__setattr__(self, "internal", internal)

    def __str__(self) -> str:
        return self.dtype + (f" with {self.internal} inside" if self.internal else "")

    @property
    def _formats(self) -> list[tuple[float, float, float]]:
        return [_FORMATS[self.dtype], _FORMATS[self.internal or self.dtype]]

    @property
    def u(self) -> float:
        return max(u for u, _, _ in self._formats)

    @property
    def u_sum(self) -> float:
        """Half precision is taken to accumulate in float32."""
        return min(self.u, _FORMATS["float32"][0])

    @property
    def tiny(self) -> float:
        return max(tiny for _, tiny, _ in self._formats)

    @property
    def huge(self) -> float:
        return min(huge for _, _, huge in self._formats)

    @property
    def carrier(self) -> DTypeLike:
        """The NumPy type that inputs travel in."""
        return np.dtype("float32" if self.dtype == "bfloat16" else self.dtype)

    def rounding(self, tier: Tier) -> Rounding:
        return Rounding(self.u, self.u_sum, self.tiny, tier)

    def round(self, values: F64) -> F64:
        """The nearest values of `dtype`, as float64."""
        dtype = numpy_dtype(self.dtype)
        with np.errstate(over="ignore"):
            return np.asarray(np.asarray(values).astype(dtype), dtype=np.float64)

"""The floating-point formats that a subject can declare."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike

from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.runtime.formats import FORMATS, FloatFormat, numpy_dtype

DTYPES = ("float64", "float32", "float16", "bfloat16")


def _format_name(dtype: Any, argument: str, known: tuple[str, ...]) -> str:
    plain = dtype.name if isinstance(dtype, np.dtype) else dtype  # without its byte order
    name = str(getattr(plain, "__name__", plain)).removeprefix("torch.")
    if name not in known:
        raise ValueError(f"{argument} must be one of {', '.join(known)}, not {dtype!r}")
    return name


@dataclass(frozen=True)
class Precision:
    """The `dtype` of a subject's inputs, and the narrowest format that it uses inside."""

    dtype: str = "float64"
    internal: str | None = None

    def __post_init__(self) -> None:
        object.__setattr__(self, "dtype", _format_name(self.dtype, "dtype", DTYPES))
        if self.internal is not None:
            internal = _format_name(self.internal, "internal_dtype", tuple(FORMATS))
            object.__setattr__(self, "internal", internal)

    def __str__(self) -> str:
        return self.dtype + (f" with {self.internal} inside" if self.internal else "")

    @property
    def _formats(self) -> list[FloatFormat]:
        return [FORMATS[self.dtype], FORMATS[self.internal or self.dtype]]

    @property
    def u(self) -> float:
        return max(each.u for each in self._formats)

    @property
    def u_sum(self) -> float:
        """Half precision is taken to accumulate in float32."""
        return min(self.u, FORMATS["float32"].u)

    @property
    def tiny(self) -> float:
        return max(each.tiny for each in self._formats)

    @property
    def huge(self) -> float:
        return min(each.huge for each in self._formats)

    @property
    def farthest(self) -> float:
        """The offset at which ‖x‖² + ‖z‖² − 2x·z has no digit left, or else nearly overflows."""
        return min(2 / math.sqrt(self.u), math.sqrt(self.huge) / 16)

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

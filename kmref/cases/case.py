"""The inputs of one call."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np

from kmref.arithmetic import F64

INTEGER_LAYOUTS = ("uint8", "int32", "int64")
LAYOUTS = ("rows", "columns", "strided", "shared", *INTEGER_LAYOUTS)


@dataclass(frozen=True, eq=False)
class Case:
    """Arguments by name: kernels, float64 arrays, floats, integers and flags.

    `layout` says how the arrays reach the subject: in C order ("rows"), in Fortran order
    ("columns"), as views with gaps ("strided"), with equal arrays as one object ("shared"), or as
    an integer type. `before` is a call to make first, with the same buffers.
    """

    arguments: Mapping[str, Any]
    regime: str = ""
    layout: str = "rows"
    before: "Case | None" = None

    def __getitem__(self, name: str) -> Any:
        return self.arguments[name]

    def __contains__(self, name: str) -> bool:
        return name in self.arguments

    @property
    def arrays(self) -> dict[str, F64]:
        return {k: v for k, v in self.arguments.items() if isinstance(v, np.ndarray)}

    def changed(self, **arguments: Any) -> Self:
        return replace(self, arguments={**self.arguments, **arguments})

"""One way to read a file."""

import textwrap
from dataclasses import dataclass
from typing import Any, Literal, TypeAlias

import numpy as np
from numpy.typing import NDArray

Labels: TypeAlias = Literal["none", "header", "rows", "both"]
LABELS: tuple[Labels, ...] = ("none", "header", "rows", "both")


@dataclass(frozen=True, eq=False)
class Reading:
    """`notes` says what was set aside, and `digits` is `digits.shown` of a text file's numbers.

    `columns` and `rows` are names, and `ambiguity` is the reason why the file has another reading.
    `stored` names the floating-point format that the numbers came in.
    """

    name: str
    values: Any
    digits: NDArray[np.int16] | None = None
    notes: tuple[str, ...] = ()
    labels: Labels = "none"
    columns: tuple[str, ...] = ()
    rows: tuple[str, ...] = ()
    ambiguity: str = ""
    stored: str = "float64"

    def __str__(self) -> str:
        shape = " × ".join(f"{length:,}" for length in self.values.shape) or "one number"
        if any(name[:1].isalpha() for name in self.columns):
            shape += f" ({textwrap.shorten(', '.join(self.columns), 40, placeholder=' ...')})"
        return f"{self.name} as {', '.join([shape, *self.notes])}"

"""Any two labels as −1 and +1, and back."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmref.arithmetic import F64
from kmref.methods.training import require_length
from kmref.runtime.foreign import on_host


@dataclass(frozen=True, eq=False)
class Labels:
    """Two labels in sorted order: the first stands for −1 and the second for +1."""

    classes: NDArray[Any]

    def of(self, scores: F64) -> NDArray[Any]:
        """The second label where the score is above 0. A score of exactly 0 gets the first."""
        labels: NDArray[Any] = self.classes[(scores > 0).astype(np.intp)]
        return labels


def two_classes(y: ArrayLike, rows: int) -> tuple[Labels, F64]:
    """The two labels in y, and y as ±1. Labels that have no order go by first appearance."""
    given = _as_given(y)
    if given.ndim != 1:
        raise ValueError(f"y must hold one label per point, but its shape is {given.shape}")
    require_length(len(given), rows)
    missing = list(map(_is_missing, given)) if given.dtype == object else given != given
    if np.any(missing):
        row = int(np.argmax(missing))
        raise ValueError(f"y[{row}] is missing (NaN or None); every point needs a label")
    try:
        classes = np.unique(given)
    except TypeError:
        classes = np.fromiter(dict.fromkeys(given), object)
    if len(classes) != 2:
        found = "only one class" if len(classes) == 1 else f"{len(classes)} classes"
        shown = ", ".join(map(repr, classes[:4].tolist())) + ", ..." * (len(classes) > 4)
        raise ValueError(f"y has {found} ({shown}); a classifier needs exactly two")
    classes.flags.writeable = False
    return Labels(classes), np.where(given == classes[1:], 1.0, -1.0)


def _as_given(y: ArrayLike) -> NDArray[Any]:
    if np.ma.is_masked(y := on_host(y)):
        raise ValueError("y has masked entries; every point needs a label")
    if isinstance(y, list | tuple) and len(set(map(type, y))) > 1:
        return np.array(y, dtype=object)  # NumPy would turn [1, "a", nan] into three strings
    return np.asarray(y)


def _is_missing(label: object) -> bool:
    try:
        return label is None or bool(label != label)
    except TypeError:  # pandas' NA is neither equal nor unequal to itself
        return True

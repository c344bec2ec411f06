"""Any labels as numbers, and back."""

from __future__ import annotations

from abc import ABC, abstractmethod
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from kmref.arithmetic import F64
from kmref.methods.record import record
from kmref.methods.training import require_length
from kmref.runtime.arrays import Index
from kmref.runtime.foreign import on_host


@record("classes")
class Labels:
    """Two labels in sorted order: the first stands for −1 and the second for +1."""

    classes: NDArray[Any]

    def of(self, scores: F64) -> NDArray[Any]:
        """The second label where the score is above 0. A score of exactly 0 gets the first."""
        labels: NDArray[Any] = self.classes[(scores > 0).astype(np.intp)]
        return labels


class BySign(ABC):
    """A classifier whose `decision` chooses between its two `labels` by its sign."""

    labels: Labels

    @abstractmethod
    def decision(self, Z: ArrayLike) -> F64:
        """f at each row of Z."""

    @property
    def classes(self) -> NDArray[Any]:
        """The two labels, which stand for −1 and +1."""
        return self.labels.classes

    def predict(self, Z: ArrayLike) -> NDArray[Any]:
        """A label for each row of Z: the second of `classes` where f > 0, and else the first."""
        return self.labels.of(self.decision(Z))


def two_classes(y: ArrayLike, rows: int) -> tuple[Labels, F64]:
    """The two labels in y, and y as ±1."""
    classes, index = classes_of(y, rows)
    if len(classes) != 2:
        raise ValueError(f"y has {listed(classes)}; this classifier needs exactly two")
    return Labels(classes), 2.0 * index - 1


def listed(classes: NDArray[Any]) -> str:
    """Such as "3 classes (1, 2, 5)"."""
    found = "only one class" if len(classes) == 1 else f"{len(classes):,} classes"
    shown = ", ".join(map(repr, classes[:4].tolist())) + ", ..." * (len(classes) > 4)
    return f"{found} ({shown})"


def classes_of(y: ArrayLike, rows: int) -> tuple[NDArray[Any], Index]:
    """The labels in sorted order, or else by first appearance, and the place of each row's."""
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
        index = classes.searchsorted(given)
    except TypeError:
        places = {label: place for place, label in enumerate(dict.fromkeys(given))}
        classes, index = np.fromiter(places, object), np.array([places[each] for each in given])
    classes.flags.writeable = False
    return classes, index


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

"""The arrays that a subject is handed."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any, Literal

import numpy as np
from numpy.typing import DTypeLike, NDArray

from kmref.arithmetic import F64
from kmref.cases.case import INTEGER_LAYOUTS


@dataclass
class Memory:
    """The buffers and results of earlier calls, for a law about sequences of calls."""

    buffers: dict[str, NDArray[Any]] = field(default_factory=dict)
    results: list[object] = field(default_factory=list)
    answers: list[dict[str, F64]] = field(default_factory=list)


def buffer_of(
    name: str, values: F64, layout: str, carrier: DTypeLike, memory: Memory | None
) -> NDArray[Any]:
    """The values in this layout. With a `memory`, an earlier call's array is filled again."""
    dtype = layout if layout in INTEGER_LAYOUTS else carrier
    if layout == "whole_X" and name == "X" and np.array_equal(values.astype(np.int32), values):
        dtype = np.int64
    dtype = bool if values.dtype == bool else dtype
    buffer: NDArray[Any]
    if layout == "strided" and values.ndim:
        every_other = (slice(None, None, 2),) * values.ndim
        buffer = np.full([2 * length for length in values.shape], 7, dtype)[every_other]
    elif layout in ("cut_rows", "cut_columns"):
        order: Literal["C", "F"] = "F" if layout == "cut_rows" else "C"
        whole = np.full([length + 3 for length in values.shape], 7, dtype, order=order)
        buffer = whole[tuple(map(slice, values.shape))]
    elif layout == "backwards":
        buffer = np.flip(np.empty(values.shape, dtype))
    else:
        buffer = np.empty(values.shape, dtype, order="F" if layout == "columns" else "C")
    # `ascontiguousarray` passes a single row with whatever strides it has, and some of torch's
    # GPU kernels refuse all but the usual ones.
    if buffer.flags.c_contiguous:
        buffer = np.empty(values.shape, dtype)
    if memory:
        buffer = memory.buffers.setdefault(f"{name}{values.shape}", buffer)
    buffer[...] = values
    return buffer


def as_views(sets: Mapping[str, NDArray[Any]]) -> dict[str, NDArray[Any]]:
    """The first two sets as slices of one array, which overlap if their rows allow it."""
    if len(sets) < 2 or len({X.shape[1:] for X in sets.values()}) != 1:
        return {}
    (first, X), (second, Z), *_ = sets.items()
    for start, step in ((0, 1), (1, 1), (0, 2), (len(X), 1)):
        whole = np.resize(X, (max(len(X), start + step * len(Z)), *X.shape[1:]))
        (view := whole[start::step][: len(Z)])[...] = Z
        if np.array_equal(whole[: len(X)], X):
            break
    return {first: whole[: len(X)], second: view}

"""The curves on which a function of the plane takes a given value."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from typing import cast

import numpy as np
from numpy.typing import ArrayLike

from kmref.runtime import validation
from kmref.runtime.arrays import F64
from kmref.runtime.memory import require_memory


def level_curves(
    f: Callable[[F64], ArrayLike],
    xlim: ArrayLike,
    ylim: ArrayLike,
    *,
    level: float = 0.0,
    resolution: int = 201,
) -> list[F64]:
    """Find the curves on which a function of the plane takes a given value. It draws nothing.

    A closed curve repeats its first point. One that the box cuts stays open: closing it would
    draw a chord on which f is not `level`. Detail finer than the grid can be missed.

    Args:
        f: It maps points of shape (n, 2) to values of shape (n,).
        xlim: The least and the greatest first coordinate.
        ylim: The same for the second.
        level: The value.
        resolution: How many times f is evaluated along each side.

    Returns:
        The curves, each an array with one point in each row.

    Example:
        >>> box = -2, 2
        >>> (circle,) = kmref.plots.level_curves(lambda P: np.hypot(*P.T), box, box, level=1)
        >>> np.allclose(np.hypot(*circle.T), 1, atol=1e-3)
        True
    """
    if (value := validation.real_array(level, "level")).ndim:
        raise TypeError(f"level must be one number, not an array of shape {value.shape}")
    return sample(f, xlim, ylim, resolution).curves(float(value))


@dataclass(frozen=True, eq=False)
class Surface:
    """`values[i, j]` is f at (x[j], y[i])."""

    x: F64
    y: F64
    values: F64

    def curves(self, level: float) -> list[F64]:
        from contourpy import contour_generator

        tracer = contour_generator(self.x, self.y, self.values, line_type="Separate")
        return cast("list[F64]", tracer.lines(level))


def sample(
    f: Callable[[F64], ArrayLike], xlim: ArrayLike, ylim: ArrayLike, resolution: int
) -> Surface:
    n = validation.whole_number(resolution, "resolution", least=2)
    require_memory(64 * n * n, f"a grid of {n:,} × {n:,}", "lower the resolution")
    x, y = np.linspace(*_limits(xlim, "xlim"), n), np.linspace(*_limits(ylim, "ylim"), n)
    values = validation.real_array(f(np.dstack(np.meshgrid(x, y)).reshape(-1, 2)), "f(grid)")
    if values.shape != (n * n,):
        raise ValueError(f"f must return one value for each of {n * n} rows, not {values.shape}")
    return Surface(x, y, values.reshape(n, n))


def _limits(pair: ArrayLike, name: str) -> tuple[float, float]:
    ends = validation.real_array(pair, name)
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise ValueError(f"{name} must be (low, high) with low < high, not {pair!r}")
    return float(ends[0]), float(ends[1])

"""The points on which a formula is a kernel."""

from __future__ import annotations

import math
from dataclasses import dataclass, replace

import numpy as np

from kmref.arithmetic import F64


@dataclass(frozen=True, kw_only=True)
class Domain:
    """The points on which a formula is a kernel. Others are refused, and the checker draws inside.

    Declare it on the class line, as in `class Mine(kmref.Kernel, domain=kmref.Domain(least=0))`.

    Attributes:
        least: The smallest value of any coordinate.
        most: The largest value of any coordinate.
        fewest_columns: The least number of columns.
        most_columns: The largest number of columns.
        whole: Whether coordinates are whole numbers.
        parts: Pairs of some columns and a domain of their own, which `Kernel.on` makes.

    Example:
        >>> kmref.Domain(least=0).excludes(np.array([[1.0], [-2.0]]))
        'has -2.0 in row 1, but coordinates must be at least 0'
    """

    least: float = -math.inf
    most: float = math.inf
    fewest_columns: int = 1
    most_columns: float = math.inf
    whole: bool = False
    parts: tuple[tuple[tuple[int, ...], Domain], ...] = ()

    def __and__(self, other: Domain) -> Domain:
        return Domain(
            least=max(self.least, other.least),
            most=min(self.most, other.most),
            fewest_columns=max(self.fewest_columns, other.fewest_columns),
            most_columns=min(self.most_columns, other.most_columns),
            whole=self.whole or other.whole,
            parts=self.parts + other.parts,
        )

    def on(self, columns: tuple[int, ...]) -> Domain:
        """The points whose `columns` lie in this domain."""
        any_points = replace(self, fewest_columns=1, most_columns=math.inf) == EVERYWHERE
        return Domain(parts=() if any_points else ((columns, self),))

    def excludes(self, points: F64) -> str | None:
        """Why some of the points lie outside, if they do."""
        if self is EVERYWHERE:
            return None
        if (d := points.shape[1]) != (nearest := self.nearest_columns(d)):
            return f"has {d} columns, but needs at {'most' if nearest < d else 'least'} {nearest}"
        if len(outside := np.argwhere((points < self.least) | (points > self.most))):
            i, k = outside[0].tolist()
            limit = f"least {self.least:g}" if points[i, k] < self.least else f"most {self.most:g}"
            return f"has {points[i, k]} in row {i}, but coordinates must be at {limit}"
        for i, k in np.argwhere(points % 1).tolist() if self.whole else ():
            return f"has {points[i, k]} in row {i}, but coordinates must be whole numbers"
        for columns, domain in self.parts:
            if reason := domain.excludes(points[:, columns]):
                return f"{reason} in the columns {list(columns)}"
        return None

    def nearest_columns(self, dims: int) -> int:
        """The number of columns that it allows which is nearest to `dims`."""
        return int(min(max(dims, self.fewest_columns), self.most_columns))

    def folded(self, points: F64) -> F64:
        """The points, reflected in the ends of the range until they lie inside it."""
        points = self._reflected(np.rint(points) if self.whole else points)
        for columns, domain in self.parts:
            points = points.copy()
            points[..., columns] = domain.folded(points[..., columns])
        return points

    def _reflected(self, points: F64) -> F64:
        if self.least == -math.inf:
            return points if self.most == math.inf else self.most - np.abs(points)
        if self.most == math.inf:
            return self.least + np.abs(points)
        width = self.most - self.least
        along = np.abs(points) % (2 * width or 1)
        return self.least + np.minimum(along, 2 * width - along)


EVERYWHERE = Domain()

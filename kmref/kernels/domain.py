"""The points on which a formula is a kernel."""

import math
from dataclasses import dataclass

import numpy as np

from kmref.arithmetic import F64


@dataclass(frozen=True)
class Domain:
    """Every coordinate is from `least` to `most`, and there are at most `columns` of them."""

    least: float = -math.inf
    most: float = math.inf
    columns: float = math.inf

    def __and__(self, other: "Domain") -> "Domain":
        least, most = max(self.least, other.least), min(self.most, other.most)
        return Domain(least, most, min(self.columns, other.columns))

    def excludes(self, points: F64) -> str | None:
        """Why some of the points lie outside, if they do."""
        if (d := points.shape[1]) > self.columns:
            return f"has {d} columns, but at most {self.columns} are allowed"
        if len(outside := np.argwhere((points < self.least) | (points > self.most))):
            i, k = outside[0].tolist()
            limits = f"from {self.least:g} " + (
                f"to {self.most:g}" if self.most < math.inf else "up"
            )
            return f"has {points[i, k]} in row {i}, but coordinates must be {limits}"
        return None


EVERYWHERE = Domain()

"""One entry that a report quotes."""

from typing import Any

import numpy as np

from kmref import exact
from kmref.arithmetic.rounding import Tier
from kmref.auditing.grading import SavedMatrix
from kmref.runtime.caching import cached_property
from kmref.runtime.errors import PrecisionError
from kmref.runtime.text import printable


class Entry:
    """Positions count from 0, and `true` is correctly rounded.

    That value and its allowance cost more than the whole audit of a small matrix, so they wait
    until they are read.
    """

    def __init__(self, saved: SavedMatrix, index: tuple[int, int]) -> None:
        self.index, self.got = index, float(saved.K[index])
        self._saved = saved.only(*index)

    @cached_property
    @np.errstate(all="ignore")
    def true(self) -> float:
        kernel, x, z = self._saved.kernel, self._saved.X, self._saved.Z
        try:
            return float(exact.gram(kernel, x, z)[0, 0]) + self._saved.jitter
        except PrecisionError:  # a tie between two doubles
            return float(kernel(x, z)[0, 0]) + self._saved.jitter

    @cached_property
    @np.errstate(all="ignore")
    def allowed(self) -> float:
        saved, i = self._saved, np.array([0])
        allowed = saved.rounding_allowance(Tier.BACKWARD, i, i) + saved.point_allowance(i, i)
        return float((allowed + saved.saving_allowance((i, i), np.abs([self.true])))[0])

    @property
    def error(self) -> float:
        return abs(self.got - self.true)

    @property
    def label(self) -> str:
        return f"K{list(self.index)}"

    def __str__(self) -> str:
        return printable(f"got {self.got!r}   true {self.true!r}   allowed ±{self.allowed:.1e}")

    def __repr__(self) -> str:
        return f"<{self.label}: {self}>"

    def to_json(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in ("index", "got", "true", "allowed", "error")}

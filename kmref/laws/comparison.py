"""What a law finds: an error and an allowance, entry by entry."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Literal, Self, TypeAlias

import numpy as np

from kmref.arithmetic import F64

Values: TypeAlias = F64 | float | np.float64

# An entry passes while its error is at most this many times its bound.
THRESHOLD = 2.0


@dataclass(frozen=True, eq=False)
class Comparison:
    """`got` against `true`, which broadcast with the bounds.

    `bound` is the error that rounding explains in a sound algorithm; it is infinite where the
    arithmetic cannot decide. `unstable` computes the wider bound of an algorithm that cancels.
    `output` is the subject's output that is being judged, and `label` the quantity, if it is not
    that output itself. Give a `scale` where `true` is no guide to size, as for a residual.
    """

    output: str
    got: Values
    true: Values
    bound: Values
    unstable: Callable[[], Values] | None = None
    relation: Literal["=", "≤", "≥"] = "="
    label: str = ""
    scale: Values | None = None
    witness: Mapping[str, F64] = field(default_factory=dict)
    against: str = "true"  # what to call `true`, where it is another answer of the subject

    @property
    def error(self) -> F64:
        excess = np.asarray(self.got, dtype=np.float64) - self.true
        if self.relation == "=":
            return np.abs(excess)
        return np.maximum(excess if self.relation == "≤" else -excess, 0)

    def ratio(self, bound: Values | None = None) -> F64:
        """Error over bound. It is 0 where the bound is infinite or unknown."""
        error, limit = self.error, self.bound if bound is None else bound
        with np.errstate(all="ignore"):
            ratio = np.where(np.isnan(error), np.inf, error / limit)
        return np.where((error == 0) | ~np.isfinite(limit), 0.0, ratio)

    def holds(self) -> bool:
        return bool(np.all(self.ratio() <= THRESHOLD))

    def widened(self, slack: Values) -> Self:
        """With so much more error allowed, to sound and to unstable code."""
        extra, wider = slack / THRESHOLD, self.unstable
        return replace(self, bound=self.bound + extra, unstable=wider and (lambda: wider() + extra))

    def plus(self, added: Values, u: float, *, optional: bool = False) -> Self:
        """Against `true + added`. If that is `optional`, only if the whole is nearer to it."""
        other = replace(self, true=self.true + added).widened(8 * u * np.abs(added))
        return self if optional and self.ratio().sum() <= other.ratio().sum() else other

    def resolution(self) -> float:
        """The least relative error that would fail, were every entry off by that much."""
        size = np.abs(self.true if self.scale is None else self.scale)
        with np.errstate(all="ignore"):
            relative = np.where(np.equal(self.bound, 0), 0.0, THRESHOLD * self.bound / size)
        return float(np.fmin.reduce(relative, axis=None, initial=np.inf))

"""What a law finds: an error and an allowance, entry by entry."""

from __future__ import annotations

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
    """What a law finds: some values, what they should be, and the error that rounding explains.

        an entry passes  while  |got − true| ≤ 2·bound

    Attributes:
        output: The subject's output that is being judged.
        got: The values that the subject gave, or some quantity made of them.
        true: What they should be. `got`, `true` and the bounds broadcast together.
        bound: The error that rounding explains in a sound algorithm. It is infinite where the
            format cannot decide.
        unstable: Computes the wider bound of an algorithm that cancels. An error that only this
            explains is unstable, and a larger one is wrong.
        relation: How `got` should stand to `true`: "=", "≤" or "≥".
        label: The name of the quantity, if it is not the output itself.
        scale: Its natural size, where `true` is no guide to that, as for a residual.
        witness: Arrays for a report to show, such as a w with wᵀKw < 0.
        against: What a report calls `true`, where that is another answer of the subject.

    Example:
        >>> found = kmref.laws.Comparison("K", got=np.array([1.1, 1.5]), true=1.0, bound=0.1)
        >>> found.ratio(), found.holds()
        (array([1., 5.]), False)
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
        """By how much each entry breaks the relation: |got − true| for "="."""
        excess = np.asarray(self.got, dtype=np.float64) - self.true
        if self.relation == "=":
            return np.abs(excess)
        return np.maximum(excess if self.relation == "≤" else -excess, 0)

    def ratio(self, bound: Values | None = None) -> F64:
        """Each error over its own bound, or over this `bound`. It is 0 where that is not finite."""
        error, limit = self.error, self.bound if bound is None else bound
        with np.errstate(all="ignore"):
            ratio = np.where(np.isnan(error), np.inf, error / limit)
        return np.where((error == 0) | ~np.isfinite(limit), 0.0, ratio)

    def wider(self) -> Values:
        """The bound for an algorithm that cancels: that of `unstable`, or else the usual one."""
        return self.unstable() if self.unstable else self.bound

    def holds(self) -> bool:
        """Whether every error is at most twice its bound."""
        return bool(np.all(self.ratio() <= THRESHOLD))

    def widened(self, slack: Values) -> Self:
        """The same with `slack` more error allowed, both to sound and to unstable code."""
        extra, wider = slack / THRESHOLD, self.unstable
        return replace(self, bound=self.bound + extra, unstable=wider and (lambda: wider() + extra))

    def plus(self, added: Values, u: float, *, optional: bool = False) -> Self:
        """The same against `true + added`, as for a jitter, where `u` is the unit roundoff.

        If the addition is `optional`, it is made only if `got` as a whole is then nearer.
        """
        other = replace(self, true=self.true + added).widened(8 * u * np.abs(added))
        return self if optional and self.ratio().sum() <= other.ratio().sum() else other

    def resolution(self) -> float:
        """The least relative error that would fail, were every entry off by that much."""
        size = np.abs(self.true if self.scale is None else self.scale)
        with np.errstate(all="ignore"):
            relative = np.where(np.equal(self.bound, 0), 0.0, THRESHOLD * self.bound / size)
        return float(np.fmin.reduce(relative, axis=None, initial=np.inf))

"""The true kernel values of a case, and the error that a subject's rounding may put into them."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from kmref import exact
from kmref.arithmetic import F64
from kmref.arithmetic.rounding import Rounding, Tier
from kmref.cases.precision import Precision
from kmref.kernels import Kernel
from kmref.kernels.bounds import OWN_ROUNDING, matrix_bound, pair_bound
from kmref.kernels.scales import value_scales
from kmref.laws import Comparison, Difficulty, Subject
from kmref.runtime.caching import cached_property

_CHEAP_IN_BALLS = 2000  # entries, counting ten columns as one more


@dataclass(frozen=True, eq=False)
class Reference:
    """k(X, Z) for a subject. Pass the same array twice for a symmetric matrix.

    A small float64 case is certified. Otherwise the float64 tier stands in, and its own error is
    added to the bounds.
    """

    subject: Subject
    kernel: Kernel
    X: F64
    Z: F64

    @cached_property
    def _certified(self) -> bool:
        work: float = len(self.X) * len(self.Z) * (1 + self.X.shape[1] / 10)
        if self.subject.tier is Tier.FORWARD:  # kmref's float64 cannot be its own reference
            return work <= _CHEAP_IN_BALLS
        return work <= (100 if self.subject.rounding.u == OWN_ROUNDING.u else 8)

    @cached_property
    def values(self) -> F64:
        return (exact.gram if self._certified else Kernel.__call__)(self.kernel, self.X, self.Z)

    def _bound(self, rounding: Rounding) -> F64:
        bound = matrix_bound(self.kernel, self.X, self.Z, rounding)
        # The float64 tier's bound is of the same form and no larger, and it scales with u.
        return bound if self._certified else bound * (1 + OWN_ROUNDING.u / rounding.u_sum)

    @cached_property
    def bound(self) -> F64:
        """B, the error of each entry in a sound algorithm."""
        return self._bound(self.subject.rounding)

    @cached_property
    def unstable_bound(self) -> F64:
        """B for an algorithm that cancels."""
        return self._bound(self.subject.unstable)


def entry_difficulty(kernel: Kernel, X: F64, Z: F64, precision: Precision) -> Difficulty:
    """Whether code that cancels, or multiplies two squared norms, may have no digit left here."""
    squares = np.concatenate([np.vecdot(X, X), np.vecdot(Z, Z)])
    squares = squares[squares > 0]
    extreme = np.any((squares < precision.tiny**0.5) | (squares > precision.huge**0.5))
    by_norms = kernel.divides_by_norms
    points = np.vstack([X, Z])
    bound = pair_bound(kernel, points, points, precision.rounding(Tier.UNSTABLE))
    delicate = (extreme and by_norms) or np.any(
        bound > value_scales(kernel, points, points) ** 2 / 4 + precision.tiny**0.5
    )
    return Difficulty.DELICATE if delicate else Difficulty.ORDINARY


def positivity(
    output: str, K: F64, bound: F64, unstable: Callable[[], F64], basis: F64 | None = None
) -> Comparison:
    """wᵀKw ≥ 0 for the w that makes it least, up to what errors within `bound` explain.

    With a `basis` of orthonormal columns, w lies in their span.
    """
    S = K / 2 + K.T / 2
    w = np.linalg.eigh(S if basis is None else basis.T @ S @ basis)[1][:, 0]
    w = w if basis is None else basis @ w

    def slack(entries: F64) -> float:
        return float(np.abs(w) @ (entries + (len(K) + 2) * OWN_ROUNDING.u * np.abs(K)) @ np.abs(w))

    return Comparison(
        output,
        got=float(w @ K @ w),
        true=0.0,
        bound=slack(bound),
        unstable=lambda: slack(unstable()),
        relation="≥",
        label=f"wᵀ{output}w" if len(output) == 1 else f"wᵀ({output})w",
        scale=np.abs(K).max(),
        witness={"w": w},
    )

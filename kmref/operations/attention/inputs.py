"""The inputs of attention: for one head, and with axes for the batch and the heads."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Annotated, Any

import numpy as np
from numpy.typing import NDArray

from kmref.arithmetic import F64
from kmref.cases.scope import Scope
from kmref.laws import Array, Case, Mask, Points, Positive
from kmref.methods.tokens import reach


@dataclass(frozen=True)
class Stacks(Points):
    """A set of points for each position on the leading axes."""

    def __post_init__(self) -> None:
        pass


@dataclass(frozen=True)
class AttentionCase(Case):
    Q: Annotated[F64, Points("n d")]
    K: Annotated[F64, Points("m d")]
    V: Annotated[F64, Array("m e")]
    scale: Annotated[float, Positive()]
    causal: bool
    mask: Annotated[NDArray[np.bool_] | None, Mask("n m")] = field(default=None, kw_only=True)

    def suits(self, scope: Scope) -> bool:
        """The logits, scaled or not, and the sum of the values must also fit the format."""
        if self.causal and not may_be_causal(self.Q.shape[-2], self.K.shape[-2], scope):
            return False
        if scope.dims and self.V.shape[-1] not in scope.dims:
            return False
        Q, K, V = np.abs(self.Q), np.abs(self.K), np.abs(self.V)
        with np.errstate(over="ignore"):
            logit = np.vecdot(Q, K.max(axis=-2, keepdims=True)).max()
            largest = max(max(logit, Q.max(), K.max()) * max(self.scale, 1), V.sum(axis=-2).max())
        return bool(largest < scope.precision.huge / 4)

    def seen(self, alignment: str | None) -> NDArray[np.bool_]:
        """Which keys each query of one head attends to."""
        n, m = len(self.Q), len(self.K)
        seen = np.tri(n, m, reach(n, m, self.causal, alignment) - 1, dtype=bool)
        return seen if self.mask is None else seen & self.mask

    def stacked(self, parts: list[Any], value: Callable[[Any], F64]) -> F64:
        """One array, from a `value` of the part that belongs to each head."""
        found = np.array([value(part) for part in parts])
        return found.reshape(self.Q.shape[:-2] + found.shape[1:])


@dataclass(frozen=True)
class BatchedCase(AttentionCase):
    leading = "b h"

    Q: Annotated[F64, Stacks("b h n d")]
    K: Annotated[F64, Stacks("b h m d")]
    V: Annotated[F64, Array("b h m e")]
    mask: Annotated[NDArray[np.bool_] | None, Mask("b h n m")] = field(default=None, kw_only=True)


def may_be_causal(n: int, m: int, scope: Scope) -> bool:
    """Aligned to the last key, extra queries see none, which only code for masks must allow."""
    return (
        n == m or scope.alignment == "first" or (bool(scope.alignment) and (n < m or scope.masks))
    )

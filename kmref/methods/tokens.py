"""The inputs of attention, checked, and cut into blocks so that no n × m matrix is stored."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kmref.kernels.tiles import spans
from kmref.linalg.logits import logits
from kmref.runtime import validation
from kmref.runtime.arrays import F64
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import parallel

_BLOCK = 2**17  # numbers held at once by a thread, unless that would be very few rows
_ROWS = 128  # enough for a matrix product at full speed


@dataclass(frozen=True, eq=False)
class Tokens:
    """Queries and keys whose logits s q·k cannot overflow."""

    Q: F64
    K: F64
    s: float
    causal: bool

    def values(self, V: ArrayLike) -> F64:
        """V, with a row for each key."""
        values = validation.points(V, "V")
        if len(values) != len(self.K):
            raise ValueError(f"V has {len(values)} rows but K has {len(self.K)}")
        require_memory(16 * len(self.Q) * values.shape[1], "the output", "pass fewer queries")
        return values

    def by_query(self, rows_of: Callable[[F64, slice], F64], width: int) -> F64:
        """Stack `rows_of(logits, keys)` for blocks of queries and the keys that they may see.

        Rows that come out shorter than `width` end in zeros.
        """
        n, m = len(self.Q), len(self.K)
        remedy = "kmref.softmax_attention never stores the weights"
        require_memory(8 * n * width, f"a {n:,} × {width:,} matrix", remedy)
        result, largest = np.zeros((n, width)), _largest(self.K)

        @np.errstate(all="ignore")
        def fill(rows: slice) -> None:
            seen = slice(rows.stop if self.causal else m)
            block = rows_of(logits(self.Q[rows], self.K[seen], self.s, self.causal, largest), seen)
            result[rows, : block.shape[1]] = finite(block)

        # The last causal queries see the most keys, so they go first.
        parallel(fill, spans(n, min(block_rows(m), _ROWS if self.causal else n + 1))[::-1])
        return result


def tokens(Q: ArrayLike, K: ArrayLike, scale: float | None, causal: bool) -> Tokens:
    if not isinstance(causal, bool | np.bool_):
        raise TypeError(f"causal must be True or False, not {causal!r:.40}")
    queries = validation.points(Q, "Q")
    keys = validation.points_like(K, queries.shape[1], validation.column_names(Q), "K", "Q")
    if not len(keys):
        raise ValueError("K has no rows, so there is nothing to attend to")
    if causal and len(queries) != len(keys):
        raise ValueError(
            f"causal attention needs a key for each query, but Q has {len(queries)} rows "
            f"and K has {len(keys)}"
        )
    s = logit_scale(scale, keys.shape[1])
    require_in_range(s, queries, keys)
    return Tokens(queries, keys, s, causal)


def logit_scale(scale: float | None, dims: int) -> float:
    return 1 / math.sqrt(dims) if scale is None else validation.number(scale, "scale", zero=True)


def require_in_range(s: float, Q: F64, K: F64) -> None:
    """Raise if a partial sum of some s q·k could overflow."""
    if not s * _largest(Q) * _largest(K) * Q.shape[1] < 1e307:
        raise PrecisionError("the logits may overflow float64; rescale Q, K or scale")


def _largest(A: F64) -> float:
    return float(np.abs(A).max(initial=0))


def block_rows(width: int) -> int:
    """How many rows of `width` numbers to work on at once."""
    return max(_BLOCK // width, min(_ROWS, 16 * _BLOCK // width), 1)


def finite(output: F64) -> F64:
    if not validation.all_finite(output):
        raise PrecisionError("the result overflows float64; rescale the inputs")
    return output

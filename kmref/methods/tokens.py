"""The inputs of attention, checked."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import numpy as np
from numpy.typing import ArrayLike

from kmref.linalg.logits import largest_entries
from kmref.runtime import validation
from kmref.runtime.arrays import F64, Mask
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory

Alignment: TypeAlias = Literal["first", "last"]


@dataclass(frozen=True, eq=False)
class Tokens:
    """Q, K and V, with their leading axes `batch` made into one.

    Query i sees those of the first `reach` + i keys that the mask allows. The entries are not yet
    known to be finite: to read a long K only once, each thread checks its part as it works.
    """

    Q: F64
    K: F64
    V: F64
    s: float
    reach: int
    mask: Mask | None
    batch: tuple[int, ...]

    def unstacked(self, A: F64) -> F64:
        return A.reshape(self.batch + A.shape[1:])

    def sizes(self, heads: slice = slice(None), rows: slice = slice(None)) -> tuple[float, ...]:
        """The largest entries of Q, K and V. Raises unless these tokens are finite and in range."""
        q, k, v = sizes = largest_entries(self.Q[heads, rows], self.K[heads], self.V[heads])
        if not q + k + v < math.inf:
            for name, A in (("Q", self.Q), ("K", self.K), ("V", self.V)):
                validation.real_array(self.unstacked(A), name)
        require_in_range(self.s * q * k * self.K.shape[2])
        return sizes

    def mask_of(self, heads: slice, rows: slice) -> Mask | None:
        """It has a single row if all the queries share it."""
        if self.mask is None:
            return None
        rows = rows if self.mask.shape[-2] > 1 else slice(None)
        if heads.stop - heads.start > 1:
            places = np.unravel_index(range(heads.start, heads.stop), self.batch)
            return self.mask[..., rows, :][places]
        return self.mask[*np.unravel_index(heads.start, self.batch), None, rows]

    def like_the_output(self, dO: ArrayLike) -> F64:
        given, shape = _rows(dO, "dO"), (*self.batch, self.Q.shape[1], self.V.shape[2])
        if given.shape != shape:
            raise ValueError(f"dO must have the output's shape {shape}, not {given.shape}")
        return validation.real_array(given, "dO").reshape(len(self.Q), *shape[-2:])


def tokens(
    Q: ArrayLike,
    K: ArrayLike,
    V: ArrayLike | None,
    scale: float | None,
    causal: bool,
    mask: ArrayLike | None = None,
    alignment: Alignment | None = None,
) -> Tokens:
    queries, keys = _rows(Q, "Q"), _rows(K, "K")
    values = keys[..., :0] if V is None else _rows(V, "V")
    batch, (n, d), (m, e) = queries.shape[:-2], queries.shape[-2:], values.shape[-2:]
    for name, A in (("K", keys), ("V", values)):
        if A.shape[:-2] != batch:
            raise ValueError(
                f"{name} has the leading axes {A.shape[:-2]} but Q has {batch}; "
                "repeat any keys and values that several heads share"
            )
    if keys.shape[-1] != d:
        raise ValueError(f"K has {keys.shape[-1]} columns but Q has {d}")
    if queries is not Q and (names := validation.column_names(Q)):
        validation.points_like(K, d, names, "K", "Q")
    if m != keys.shape[-2]:
        raise ValueError(f"V has {m} rows but K has {keys.shape[-2]}")
    if not m:
        raise ValueError("K has no rows, so there is nothing to attend to")
    heads = math.prod(batch)
    if len(batch) > 1:  # to join the leading axes of a broadcast or transposed array is to copy it
        copied = sum(A.nbytes for A in (queries, keys, values) if not A.flags.c_contiguous)
        require_memory(copied, "copying Q, K and V", "pass fewer heads at a time")
    stacks = queries.reshape(heads, n, d), keys.reshape(heads, m, d), values.reshape(heads, m, e)
    allowed = None if mask is None else _mask(mask, (*batch, n, m))
    return Tokens(*stacks, logit_scale(scale, d), reach(n, m, causal, alignment), allowed, batch)


def reach(n: int, m: int, causal: bool, alignment: str | None) -> int:
    """How many keys the first of n queries sees. Each later one sees one more."""
    if not isinstance(causal, bool | np.bool_):
        raise TypeError(f"causal must be True or False, not {causal!r:.40}")
    if alignment not in (None, "first", "last"):
        raise ValueError(f'alignment must be "first" or "last", not {alignment!r:.40}')
    if causal and n != m and alignment is None:
        raise ValueError(
            f"causal attention needs a key for each query, but Q has {n} rows and K has {m}; pass "
            'alignment="last" if they end at the same token, as in decoding, or else "first"'
        )
    return m if not causal else 1 if alignment == "first" else 1 + m - n


def _rows(value: ArrayLike, name: str) -> F64:
    """An array with a token in each row, and any leading axes."""
    ready = type(value) is np.ndarray and value.dtype == np.float64
    array: F64 = np.asarray(value) if ready else validation.real_array(value, name)
    if not array.ndim:
        raise ValueError(f"{name} must have a token in each row, but it is one number")
    if array.ndim > 1 and not array.shape[-1]:
        raise ValueError(f"{name} has no columns")
    return array[:, None] if array.ndim == 1 else array


def _mask(value: ArrayLike, shape: tuple[int, ...]) -> Mask:
    mask = validation.numeric_array(value, "mask")
    if mask.dtype != bool:  # 0 means "attend" in a mask that is added to the logits
        raise TypeError(f"mask must be boolean, with True where a query attends, not {mask.dtype}")
    if (1,) * (len(shape) - mask.ndim) + mask.shape == shape:
        return mask.reshape(shape)
    try:
        whole = np.broadcast_to(mask, shape)
    except ValueError:
        raise ValueError(f"mask has the shape {mask.shape}, but the weights have {shape}") from None
    return whole if whole.strides[-2] else whole[..., :1, :]


def logit_scale(scale: float | None, dims: int) -> float:
    return 1 / math.sqrt(dims) if scale is None else validation.number(scale, "scale", zero=True)


def require_in_range(largest_logit: float) -> None:
    if not largest_logit < 1e307:
        raise PrecisionError("the logits may overflow float64; rescale Q, K or scale")

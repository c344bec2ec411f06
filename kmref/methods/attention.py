"""Attention is kernel smoothing: each output is an average of values, weighted by exp(s q·k)."""

import math
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from kmref.kernels.tiles import spans
from kmref.runtime import validation
from kmref.runtime.arrays import F64, frozen
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import cores, parallel

_BLOCK = 2**17  # weights held at once by a thread, unless that would be very few rows
_CHUNK = 64
_HEADROOM = 64.0  # how far a key's log feature may rise above the shift that is in use
_FUTURE = ~np.tri(256, dtype=bool)


def _exponentials(Q: F64, K: F64, scale: float, causal: bool) -> F64:
    """exp(s q·k), with each row divided by its largest. Causal queries are the last tokens."""
    logits: F64 = (scale * Q) @ K.T
    if causal:
        n = len(Q)
        np.copyto(logits[:, len(K) - n :], -np.inf, where=_FUTURE[:n, :n])
    logits -= logits.max(axis=1, keepdims=True)
    return np.exp(logits, out=logits)


def softmax_attention(
    Q: ArrayLike, K: ArrayLike, V: ArrayLike, scale: float | None = None, causal: bool = False
) -> F64:
    """softmax(s QKᵀ) V, by blocks of queries. s is `scale`, or 1/√d.

    If `causal`, query i sees keys 0 to i, and no later token changes any bit of its output.
    """
    queries, keys = _tokens(Q, K, causal)
    values, s = _values(V, keys, queries), _logit_scale(scale, queries, keys)
    output = np.empty((len(queries), values.shape[1]))

    @np.errstate(all="ignore")
    def attend(rows: slice) -> None:
        seen = slice(rows.stop if causal else None)
        weights = _exponentials(queries[rows], keys[seen], s, causal)
        np.divide(weights @ values[seen], weights.sum(axis=1, keepdims=True), out=output[rows])

    parallel(attend, _blocks(len(queries), len(keys), causal))
    return _finite(output)


def attention_weights(
    Q: ArrayLike, K: ArrayLike, scale: float | None = None, causal: bool = False
) -> F64:
    """softmax(s QKᵀ): the matrix of `ExpDot(s)`, with each row divided by its sum."""
    queries, keys = _tokens(Q, K, causal)
    n, m, s = len(queries), len(keys), _logit_scale(scale, queries, keys)
    require_memory(8 * n * m, f"{n:,} × {m:,} weights", "kmref.softmax_attention never stores them")
    W = np.zeros((n, m))

    @np.errstate(under="ignore")
    def fill(rows: slice) -> None:
        seen = slice(rows.stop if causal else None)
        weights = _exponentials(queries[rows], keys[seen], s, causal)
        np.divide(weights, weights.sum(axis=1, keepdims=True), out=W[rows, seen])

    parallel(fill, _blocks(n, m, causal))
    return W


@dataclass(frozen=True, eq=False)
class PositiveFeatures:
    """φ(x) = exp(√s Wx − s‖x‖²/2)/√D, for D normal `directions` W. E φ(x)·φ(z) = exp(s x·z)."""

    directions: F64
    scale: float

    def __call__(self, X: ArrayLike) -> F64:
        """One row of features for each point."""
        (count, dims), remedy = self.directions.shape, "pass fewer rows at a time"
        points = validation.points_like(X, dims, None, "X", "the feature map")
        require_memory(24 * len(points) * count, f"{len(points):,} × {count:,} features", remedy)
        with np.errstate(all="ignore"):
            return _finite(np.exp(self.logarithms(points) - math.log(count) / 2))

    def projections(self, X: F64) -> F64:
        """√s Wx"""
        return (math.sqrt(self.scale) * X) @ self.directions.T

    def logarithms(self, X: F64) -> F64:
        """log(√D φ(x)), which stays in range long after φ(x) has rounded to 0."""
        result: F64 = self.projections(X) - np.vecdot(self.scale / 2 * X, X)[:, None]
        return result


def positive_features(
    *, dims: int, features: int, rng: int | np.random.Generator, scale: float | None = None
) -> PositiveFeatures:
    """A random feature map for exp(s x·z) whose features are positive. s is `scale`, or 1/√d."""
    d, count = validation.whole_number(dims, "dims"), validation.whole_number(features, "features")
    require_memory(16 * d * count, f"{count:,} × {d:,} directions", "ask for fewer features")
    s = _scale(scale, d)
    return PositiveFeatures(frozen(validation.generator(rng).standard_normal((count, d))), s)


def linear_attention(
    Q: ArrayLike, K: ArrayLike, V: ArrayLike, phi: PositiveFeatures, causal: bool = False
) -> F64:
    """φ(q)ᵀ Σⱼ φ(kⱼ)vⱼᵀ / φ(q)ᵀ Σⱼ φ(kⱼ), in time and memory linear in the number of tokens.

    If `causal`, query i sees keys 0 to i, and no later token changes any bit of its output.
    """
    if not isinstance(phi, PositiveFeatures):
        raise TypeError(f"phi must come from kmref.positive_features, not {phi!r:.60}")
    queries, keys = _tokens(Q, K, causal)
    validation.points_like(queries, phi.directions.shape[1], None, "Q", "phi")
    _logit_scale(phi.scale, keys, keys)
    values = _values(V, keys, queries)
    values = np.column_stack([values, np.ones(len(values))])  # the 1s sum to the denominator
    # BLAS is held to one thread: on a busy machine, its threads wait on each small product.
    with np.errstate(all="ignore"), cores():
        sums = (_causal_sums if causal else _full_sums)(queries, keys, values, phi)
        return _finite(sums[:, :-1] / sums[:, -1:])


class _Past:
    """Σⱼ φ(kⱼ)vⱼᵀ over the keys so far, with each feature divided by exp of its `shift`."""

    def __init__(self, phi: PositiveFeatures, width: int) -> None:
        self.phi = phi
        self.shift = np.full(len(phi.directions), -np.inf)
        self.sums = np.zeros((len(phi.directions), width))

    def raise_shift(self, logarithms: F64) -> None:
        shift = np.maximum(self.shift, logarithms)
        self.sums *= np.exp(self.shift - shift)[:, None]
        self.shift = shift

    def asking(self, Q: F64) -> F64:
        """φ(q) times exp(shift), over its largest. The shift is some key's, so no sum is 0."""
        logarithms: F64 = self.phi.projections(Q) + self.shift
        logarithms -= logarithms.max(axis=1, keepdims=True)
        return np.exp(logarithms, out=logarithms)


def _full_sums(Q: F64, K: F64, V: F64, phi: PositiveFeatures) -> F64:
    past, sums = _Past(phi, V.shape[1]), np.empty((len(Q), V.shape[1]))
    for rows in _blocks(len(K), len(phi.directions)):
        logarithms = phi.logarithms(K[rows])
        past.raise_shift(logarithms.max(axis=0))
        past.sums += np.exp(logarithms - past.shift).T @ V[rows]
    for rows in _blocks(len(Q), len(phi.directions)):
        sums[rows] = past.asking(Q[rows]) @ past.sums
    return sums


def _causal_sums(Q: F64, K: F64, V: F64, phi: PositiveFeatures) -> F64:
    """By chunks. A chunk takes its shift from its first token, which all of its queries see."""
    past, sums, start = _Past(phi, V.shape[1]), np.empty_like(V), 0
    while start < len(K):
        rows = slice(start, start + _CHUNK)
        logarithms = phi.logarithms(K[rows])
        past.raise_shift(logarithms[0])
        logarithms -= past.shift
        # A key that towers over the shift starts the next chunk, so its value here is not used.
        count = int(np.append(logarithms.max(axis=1) > _HEADROOM, True).argmax())
        keys, queries = np.exp(np.minimum(logarithms, _HEADROOM)), past.asking(Q[rows])
        sums[rows] = queries @ past.sums + np.tril(queries @ keys.T) @ V[rows]
        past.sums += keys[:count].T @ V[start : start + count]
        start += count
    return sums


def _blocks(n: int, width: int, causal: bool = False) -> list[slice]:
    rows = max(_BLOCK // width, min(128, 32 * _BLOCK // width), 1)
    return spans(n, min(rows, len(_FUTURE) // 2) if causal else rows)


def _tokens(Q: ArrayLike, K: ArrayLike, causal: bool) -> tuple[F64, F64]:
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
    return queries, keys


def _values(V: ArrayLike, keys: F64, queries: F64) -> F64:
    values = validation.points(V, "V")
    if len(values) != len(keys):
        raise ValueError(f"V has {len(values)} rows but K has {len(keys)}")
    require_memory(16 * len(queries) * values.shape[1], "the output", "pass fewer queries")
    return values


def _scale(scale: float | None, dims: int) -> float:
    return 1 / math.sqrt(dims) if scale is None else validation.number(scale, "scale", zero=True)


def _logit_scale(scale: float | None, Q: F64, K: F64) -> float:
    """The scale, if no partial sum of a logit can overflow."""
    s = _scale(scale, Q.shape[1])
    if not s * float(np.abs(Q).max(initial=0)) * float(np.abs(K).max()) * Q.shape[1] < 1e307:
        raise PrecisionError("the logits may overflow float64; rescale Q, K or scale")
    return s


def _finite(output: F64) -> F64:
    if not validation.all_finite(output):
        raise PrecisionError("the result overflows float64; rescale the inputs")
    return output

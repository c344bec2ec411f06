"""Attention in linear time: exp(s q·k) ≈ φ(q)·φ(k), so the sum over the keys is taken once.

    output(q) = φ(q)ᵀ Σⱼ φ(kⱼ)vⱼᵀ / φ(q)ᵀ Σⱼ φ(kⱼ)

The denominator is the numerator for a value of 1. Causal attention keeps a running sum. The
features are exponentials, so each is held as a logarithm and shifted before it is exponentiated.
"""

from __future__ import annotations

import math

import numpy as np
from numpy.typing import ArrayLike

from kmref.arithmetic.elementary import exp
from kmref.kernels.tiles import spans
from kmref.methods.attention_blocks import block_rows
from kmref.methods.overflow import finite
from kmref.methods.record import record
from kmref.methods.tokens import logit_scale, require_in_range, tokens
from kmref.runtime import validation
from kmref.runtime.arrays import F64, UNIT_ROUNDOFF, frozen
from kmref.runtime.errors import PrecisionError
from kmref.runtime.memory import require_memory
from kmref.runtime.threads import cores

_CHUNK = 64  # tokens, within which causal attention is quadratic
_HEADROOM = 64.0  # how far a key's log feature may rise above the shift that is in use
_MOST_ERROR = 4e-7  # the relative error of a weight that leaves the output 6 digits


class _Past:
    """Σⱼ φ(kⱼ)vⱼᵀ over the keys so far, with each feature divided by exp of its `shift`."""

    def __init__(self, phi: PositiveFeatures, width: int) -> None:
        self.phi = phi
        self.shift = np.full(len(phi.directions), -np.inf)
        self.sums = np.zeros((len(phi.directions), width))

    def raise_shift(self, logarithms: F64) -> None:
        shift = np.maximum(self.shift, logarithms)
        self.sums *= exp(self.shift - shift)[:, None]
        self.shift = shift

    def asking(self, Q: F64) -> F64:
        """φ(q) times exp(shift), over its largest. The shift is some key's, so no sum is 0."""
        logarithms: F64 = self.phi._projections(Q) + self.shift
        logarithms -= logarithms.max(axis=1, keepdims=True)
        return exp(logarithms)


def _full_sums(Q: F64, K: F64, V: F64, phi: PositiveFeatures) -> F64:
    """φ(q)ᵀ Σⱼ φ(kⱼ)vⱼᵀ for each query, up to a factor that the denominator shares."""
    past, sums = _Past(phi, V.shape[1]), np.empty((len(Q), V.shape[1]))
    for rows in spans(len(K), block_rows(len(phi.directions))):
        logarithms = phi._logarithms(K[rows])
        past.raise_shift(logarithms.max(axis=0))
        past.sums += exp(logarithms - past.shift).T @ V[rows]
    for rows in spans(len(Q), block_rows(len(phi.directions))):
        sums[rows] = past.asking(Q[rows]) @ past.sums
    return sums


def _causal_sums(Q: F64, K: F64, V: F64, phi: PositiveFeatures) -> F64:
    """By chunks. A chunk takes its shift from its first token, which all of its queries see."""
    past, sums, start = _Past(phi, V.shape[1]), np.empty_like(V), 0
    while start < len(K):
        rows = slice(start, start + _CHUNK)
        logarithms = phi._logarithms(K[rows])
        past.raise_shift(logarithms[0])
        logarithms -= past.shift
        # A key that towers over the shift starts the next chunk, so its value here is not used.
        count = int(np.append(logarithms.max(axis=1) > _HEADROOM, True).argmax())
        keys, queries = exp(np.minimum(logarithms, _HEADROOM)), past.asking(Q[rows])
        sums[rows] = queries @ past.sums + np.tril(queries @ keys.T) @ V[rows]
        past.sums += keys[:count].T @ V[start : start + count]
        start += count
    return sums


@record("directions", "scale")
class PositiveFeatures:
    """Random features of the kernel exp(s x·z), from `positive_features`.

        φ(x) = exp(√s Wx − s‖x‖²/2)/√D

    Call it on points of shape (n, d) for their features, of shape (n, D).

    Attributes:
        directions: W, standard normal, of shape (D, d).
        scale: s.

    Example:
        >>> kmref.positive_features(dims=2, features=4, rng=0)([[0.0, 0.0]])
        array([[0.5, 0.5, 0.5, 0.5]])
    """

    directions: F64
    scale: float

    def __call__(self, X: ArrayLike) -> F64:
        """One row of features for each point."""
        (count, dims), remedy = self.directions.shape, "pass fewer rows at a time"
        points = validation.points_like(X, dims, None, "X", "the feature map")
        require_memory(24 * len(points) * count, f"{len(points):,} × {count:,} features", remedy)
        with np.errstate(all="ignore"):
            return finite(exp(self._logarithms(points) - math.log(count) / 2))

    def _projections(self, X: F64) -> F64:
        """√s Wx"""
        return (math.sqrt(self.scale) * X) @ self.directions.T

    def _logarithms(self, X: F64) -> F64:
        """log(√D φ(x)), which stays in range long after φ(x) has rounded to 0."""
        result: F64 = self._projections(X) - np.vecdot(self.scale / 2 * X, X)[:, None]
        return result

    def _rounding(self, X: F64, *, keys: bool) -> F64:
        """The most that rounding adds to a row's logarithms. A query's norm is never formed."""
        size: F64 = np.abs(math.sqrt(self.scale) * X) @ np.abs(self.directions).max(axis=0)
        if keys:
            size += np.vecdot(self.scale / 2 * X, X)
        return np.asarray((X.shape[1] + 6) * UNIT_ROUNDOFF * size)


def positive_features(
    *, dims: int, features: int, rng: int | np.random.Generator, scale: float | None = None
) -> PositiveFeatures:
    """Draw positive random features for the kernel of attention, to use in `linear_attention`.

        φ(x) = exp(√s Wx − s‖x‖²/2)/√D,  for normal W,  so that  E φ(x)·φ(z) = exp(s x·z)

    The relative variance is (exp(s‖x + z‖²) − 1)/D, so it is accurate only for short tokens.

    Args:
        dims: d, the number of columns of a token.
        features: D.
        rng: A seed or a `numpy.random.Generator`.
        scale: s, from 0 up. By default it is 1/√d.

    Returns:
        A `PositiveFeatures`.

    Example:
        For z = −x the variance is 0, and the product is exactly exp(−1).

        >>> phi = kmref.positive_features(dims=1, features=8, rng=0)
        >>> phi([1.0]) @ phi([-1.0]).T
        array([[0.3679]])
    """
    d, count = validation.whole_number(dims, "dims"), validation.whole_number(features, "features")
    require_memory(16 * d * count, f"{count:,} × {d:,} directions", "ask for fewer features")
    s = logit_scale(scale, d)
    return PositiveFeatures(frozen(validation.generator(rng).standard_normal((count, d))), s)


def linear_attention(
    Q: ArrayLike, K: ArrayLike, V: ArrayLike, phi: PositiveFeatures, causal: bool = False
) -> F64:
    """Approximate softmax attention, in time and memory linear in the number of tokens.

        output(q) = φ(q)ᵀ Σⱼ φ(kⱼ)vⱼᵀ / φ(q)ᵀ Σⱼ φ(kⱼ)

    It takes one head and no mask. It works on log φ, so it holds where `phi(K)` rounds to 0.

    Args:
        Q: The queries, of shape (n, d).
        K: The keys, of shape (m, d).
        V: The values, of shape (m, e).
        phi: φ, from `positive_features`. It holds the scale s.
        causal: Whether query i sees only the keys 0 to i. No later token then changes any bit of
            its output.

    Returns:
        The outputs, of shape (n, e).

    Raises:
        ValueError: It is causal with n ≠ m.
        PrecisionError: Rounding would leave under 6 digits, as it may from about s‖k‖² = 1e8.

    Example:
        >>> Q, K, V = np.random.default_rng(0).normal(size=(3, 10, 4)) / 4
        >>> phi = kmref.positive_features(dims=4, features=1000, rng=0)
        >>> exact = kmref.softmax_attention(Q, K, V)
        >>> np.allclose(kmref.linear_attention(Q, K, V, phi), exact, atol=0.01)
        True
    """
    if not isinstance(phi, PositiveFeatures):
        raise TypeError(f"phi must come from kmref.positive_features, not {phi!r:.60}")
    given = tokens(Q, K, V, 0.0, causal, alignment="first")
    queries = validation.points_like(Q, phi.directions.shape[1], None, "Q", "phi")
    keys, largest = given.K[0], given.sizes()[1]
    if causal and len(queries) != len(keys):
        raise ValueError(
            f"causal linear attention needs a key for each query, but Q has {len(queries)} rows "
            f"and K has {len(keys)}"
        )
    require_in_range(phi.scale * largest * largest * keys.shape[1])
    # BLAS is held to one thread: on a busy machine, its threads wait on each small product.
    with np.errstate(all="ignore"), cores():
        # Two more values: the 1s sum to the denominator, and the keys' errors average as V does.
        more = phi._rounding(keys, keys=True), np.ones(len(keys))
        values = np.column_stack([given.V[0], *more])
        count, width = len(phi.directions), values.shape[1]
        rows = min(len(keys) + len(queries), _CHUNK if causal else block_rows(count))
        need = 16 * (count + len(queries)) * width + 32 * rows * count
        require_memory(need, f"sums of {count:,} features", "use fewer features or columns of V")
        sums = (_causal_sums if causal else _full_sums)(queries, keys, values, phi)
        errors = sums[:, -2] / sums[:, -1] + phi._rounding(queries, keys=False)
        if not errors.max(initial=0) <= _MOST_ERROR:
            raise PrecisionError(
                "the tokens are so long that rounding would leave under 6 digits of their "
                "features; scale them down, or use kmref.softmax_attention"
            )
        return finite(sums[:, :-2] / sums[:, -1:])

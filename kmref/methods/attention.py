"""Attention is kernel smoothing: each output is an average of values, weighted by exp(s q·k)."""

from numpy.typing import ArrayLike

from kmref.arithmetic.elementary import exp
from kmref.methods.tokens import tokens
from kmref.runtime.arrays import F64


def _kernel(logits: F64) -> F64:
    """exp(s q·k), over the largest in its row. That factor cancels, and nothing overflows."""
    logits -= logits.max(axis=1, keepdims=True)
    return exp(logits)


def softmax_attention(
    Q: ArrayLike, K: ArrayLike, V: ArrayLike, scale: float | None = None, causal: bool = False
) -> F64:
    """softmax(s QKᵀ) V, with one row for each query. s is `scale`, or 1/√d.

    If `causal`, query i sees keys 0 to i, and no later token changes any bit of its output.
    """
    given = tokens(Q, K, scale, causal)
    values = given.values(V)

    def average(logits: F64, seen: slice) -> F64:
        weights = _kernel(logits)
        output: F64 = weights @ values[seen] / weights.sum(axis=1, keepdims=True)
        return output

    return given.by_query(average, values.shape[1])


def attention_weights(
    Q: ArrayLike, K: ArrayLike, scale: float | None = None, causal: bool = False
) -> F64:
    """softmax(s QKᵀ): the matrix of `ExpDot(s)`, with each row divided by its sum."""
    given = tokens(Q, K, scale, causal)

    def softmax(logits: F64, seen: slice) -> F64:
        weights = _kernel(logits)
        weights /= weights.sum(axis=1, keepdims=True)
        return weights

    return given.by_query(softmax, len(given.K))

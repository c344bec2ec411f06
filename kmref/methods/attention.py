"""Attention is kernel smoothing: each output is an average of values, weighted by exp(s q·k)."""

from typing import NamedTuple

from numpy.typing import ArrayLike

from kmref.linalg.logits import A, through_softmax
from kmref.methods.attention_blocks import Block, by_query, summed_gradients
from kmref.methods.tokens import Alignment, tokens
from kmref.runtime.arrays import F64


def average(E: A, sums: A, V: A) -> A:
    """O = WV. The weights W are the kernel E = exp(s QKᵀ), with each row divided by its sum."""
    return E @ V / sums


def gradients(W: A, Q: A, K: A, V: A, dO: A, s: A) -> tuple[A, A, A]:
    """dQ, dK and dV: the chain rule, back through O = WV, W = softmax(L) and L = s QKᵀ."""
    dV, dW = W.mT @ dO, dO @ V.mT
    dL = through_softmax(W, dW)
    return s * (dL @ K), dL.mT @ (s * Q), dV


def softmax_attention(
    Q: ArrayLike,
    K: ArrayLike,
    V: ArrayLike,
    scale: float | None = None,
    causal: bool = False,
    *,
    mask: ArrayLike | None = None,
    alignment: Alignment | None = None,
) -> F64:
    """softmax(s QKᵀ) V, where s is `scale`, or 1/√d.

    Q is (..., n, d), K is (..., m, d) and V is (..., m, e), with the same leading axes, such as
    batch and head. The result is (..., n, e).

    `mask` is boolean and broadcasts to (..., n, m), with True where a query attends. If `causal`,
    query i also sees no key after key i. With n ≠ m that needs an `alignment`: "first" for that
    rule, or "last" for keys up to i + m − n, as in decoding. A key that a query does not see
    changes no bit of its output, and a query that sees none gives 0.

    Logits or sums that overflow float64 raise PrecisionError.
    """
    given = tokens(Q, K, V, scale, causal, mask, alignment)

    def fill(output: F64, block: Block) -> None:
        output[block.queries] = average(block.E, block.sums, given.V[block.keys])

    return by_query(given, fill, given.V.shape[-1])


def attention_weights(
    Q: ArrayLike,
    K: ArrayLike,
    scale: float | None = None,
    causal: bool = False,
    *,
    mask: ArrayLike | None = None,
    alignment: Alignment | None = None,
) -> F64:
    """softmax(s QKᵀ), of shape (..., n, m): the matrix of `ExpDot(s)`, with rows that sum to 1.

    The arguments are those of `softmax_attention`. A key that is not seen has the weight 0.
    """
    given = tokens(Q, K, None, scale, causal, mask, alignment)

    def fill(W: F64, block: Block) -> None:
        W[*block.queries, block.keys[1]] = block.E / block.sums

    return by_query(given, fill, given.K.shape[-2])


class AttentionGradients(NamedTuple):
    """The gradients of a loss, in the shapes of Q, K and V."""

    dQ: F64
    dK: F64
    dV: F64


def attention_backward(
    Q: ArrayLike,
    K: ArrayLike,
    V: ArrayLike,
    scale: float | None = None,
    causal: bool = False,
    *,
    dO: ArrayLike,
    mask: ArrayLike | None = None,
    alignment: Alignment | None = None,
) -> AttentionGradients:
    """The gradients of Σ dO∘O by Q, K and V, for O = `softmax_attention` of the other arguments.

    `dO` has the shape of O. A query that sees no key, and a key that no query sees, get 0.
    Logits or gradients that overflow float64 raise PrecisionError.
    """
    given = tokens(Q, K, V, scale, causal, mask, alignment)
    return AttentionGradients(*summed_gradients(given, given.like_the_output(dO), gradients))

"""Attention is kernel smoothing: each output is an average of values, weighted by exp(s q·k)."""

from __future__ import annotations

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
    """Scaled dot-product attention: for each query, a kernel-weighted average of the values.

        O = softmax(s QKᵀ) V,  with the softmax along each row

    It never stores the n × m weights. A key that a query does not see changes no bit of its output,
    and a query that sees none gives 0.

    Args:
        Q: The queries, of shape (..., n, d). Any leading axes are such as batch and head.
        K: The keys, of shape (..., m, d), with the same leading axes.
        V: The values, of shape (..., m, e), with the same leading axes.
        scale: s, from 0 up. By default it is 1/√d.
        causal: Whether query i sees only the keys 0 to i, of those that the mask allows.
        mask: Booleans that broadcast to (..., n, m), with True where a query attends.
        alignment: What `causal` means if n ≠ m. "first" is the rule above, as in torch. "last" lets
            query i see the keys 0 to i + m − n, as in decoding.

    Returns:
        O, of shape (..., n, e).

    Raises:
        ValueError: It is causal with n ≠ m and no `alignment`, or the shapes do not agree.
        TypeError: The mask is not boolean.
        PrecisionError: The logits or the sums may overflow float64.

    Example:
        Equal keys get equal weights, so causal attention gives the running mean.

        >>> Q = K = np.ones((3, 2))
        >>> kmref.softmax_attention(Q, K, [[2.0], [4.0], [9.0]], causal=True).ravel()
        array([2., 3., 5.])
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
    """The weights that attention gives to the keys.

        W = softmax(s QKᵀ):  the Gram matrix of `ExpDot(s)`, with each row divided by its sum

    `Q`, `K`, `scale`, `causal`, `mask`, `alignment` and the refusals are as for
    `softmax_attention`.

    Returns:
        W, of shape (..., n, m). A key that is not seen has the weight 0.

    Example:
        >>> kmref.attention_weights([[1.0]], np.log([[1.0], [3.0]]))
        array([[0.25, 0.75]])
    """
    given = tokens(Q, K, None, scale, causal, mask, alignment)

    def fill(W: F64, block: Block) -> None:
        W[*block.queries, block.keys[1]] = block.E / block.sums

    return by_query(given, fill, given.K.shape[-2])


class AttentionGradients(NamedTuple):
    """The gradients of a loss, as the named tuple that `attention_backward` returns.

    Attributes:
        dQ: By the queries, in the shape of Q.
        dK: By the keys, in the shape of K.
        dV: By the values, in the shape of V.

    Example:
        >>> kmref.attention_backward([[1.0]], [[1.0]], [[5.0]], dO=[[2.0]]).dV
        array([[2.]])
    """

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
    """The backward pass of attention: the gradients of Σ dO∘O, for O = WV and W = softmax(s QKᵀ).

        dV = WᵀdO,  dW = dO Vᵀ,  dL = W∘(dW − rowsum(W∘dW)),  dQ = s dL K,  dK = s dLᵀQ

    `Q`, `K`, `V`, `scale`, `causal`, `mask`, `alignment` and the refusals are as for
    `softmax_attention`. `dO` is the gradient of the loss by O, of shape (..., n, e).

    Returns:
        An `AttentionGradients`. A query that sees no key, and a key that no query sees, get 0.

    Example:
        >>> dQ, dK, dV = kmref.attention_backward([0.0], [-1.0, 1.0], [0.0, 4.0], dO=[1.0])
        >>> dQ, dV.ravel()
        (array([[2.]]), array([0.5, 0.5]))
    """
    given = tokens(Q, K, V, scale, causal, mask, alignment)
    return AttentionGradients(*summed_gradients(given, given.like_the_output(dO), gradients))

"""Masks, heads and the backward pass of attention."""

from typing import NamedTuple

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

import kmref
from kmref import attention_backward, softmax_attention
from kmref.arithmetic import Ball, exp
from kmref.arithmetic.ball import working_precision
from kmref.strategies import values
from kmref.testing import U, assert_close

S, TINY = 0.7, 2.0**-1022


class Tokens(NamedTuple):
    Q: np.ndarray
    K: np.ndarray
    V: np.ndarray
    dO: np.ndarray
    mask: np.ndarray


@st.composite
def tokens(draw, offsets=(0,)):
    """The first query sees the first key. Keys may share a far offset, and so may values."""
    n, m, d = (draw(st.sampled_from(each)) for each in ([3, 1, 6], [4, 1, 2, 19], [2, 1, 3]))
    mask = np.random.default_rng(draw(st.integers(0, 99))).random((n, m)) < 0.7
    mask[0, 0] = True
    K, V = (draw(values(m, width)) + draw(st.sampled_from(offsets)) for width in (d, 2))
    Q = draw(values(n, d)) * draw(st.sampled_from([1, 1, 30]))
    return Tokens(Q, K, V, draw(values(n, 2)), mask)


@given(tokens(), st.sampled_from([-3, 1e12]))
def test_a_masked_key_changes_no_bit(tokens, other):
    Q, K, V, _, mask = tokens
    hidden = ~mask[0][:, None]
    before = softmax_attention(Q, K, V, S, mask=mask)
    after = softmax_attention(Q, K + other * hidden, V + other * hidden, S, mask=mask)
    assert_close(after[0], before[0], within=0)


@given(tokens())
def test_a_masked_key_is_a_missing_key(tokens):
    Q, K, V, _, mask = tokens
    without = softmax_attention(Q[:1], K[mask[0]], V[mask[0]], S)
    rounding = 16 * U * (len(K) + (abs(Q[0]) @ abs(K).T).max()) * abs(V).max()
    assert_close(softmax_attention(Q, K, V, S, mask=mask)[:1], without, within=rounding)


@given(tokens())
def test_a_query_that_sees_no_key_has_the_output_and_the_gradient_0(tokens):
    Q, K, V, dO, mask = tokens
    mask[-1] = False
    assert_close(softmax_attention(Q, K, V, S, mask=mask)[-1], 0, within=0)
    assert_close(attention_backward(Q, K, V, S, dO=dO, mask=mask).dQ[-1], 0, within=0)


@given(tokens(), st.sampled_from(["first", "last"]))
def test_causal_attention_is_a_triangular_mask(tokens, alignment):
    """Its corner is at the first query and key, or at the last."""
    Q, K, V, _, mask = tokens
    triangle = np.tri(len(Q), len(K), 0 if alignment == "first" else len(K) - len(Q), dtype=bool)
    causal = softmax_attention(Q, K, V, S, True, mask=mask, alignment=alignment)
    rounding = 16 * U * (len(K) + (abs(Q) @ abs(K).T).max()) * abs(V).max()
    assert_close(causal, softmax_attention(Q, K, V, S, mask=mask & triangle), within=rounding)


@given(tokens(), st.sampled_from([0.5, 1000]))
def test_heads_are_independent(tokens, factor):
    other = [factor * A[::-1] for A in tokens[:4]] + [~tokens.mask]
    Q, K, V, _, mask = (np.stack([[a, b], [b, b]]) for a, b in zip(other, tokens, strict=True))
    alone = softmax_attention(*tokens[:3], S, mask=tokens.mask)
    assert_close(softmax_attention(Q, K, V, S, mask=mask)[1, 0], alone, within=0)


def loss(Q, K, V, dO, mask):
    """Σ dO∘O, in balls."""
    E = exp(Ball.exact(S) * (Q @ K.T)) * Ball.exact(mask)
    output = E @ V / (E.total() + Ball.exact(~mask.any(axis=1)))[:, None]
    return (Ball.exact(dO) * output).total().total()


@given(tokens(), st.integers(0, 2), st.integers(0, 99))
def test_the_certified_backward_pass_is_the_derivative(tokens, which, seed):
    """Along any direction, by a difference so short that it is exact to float64."""
    direction = np.random.default_rng(seed).normal(size=tokens[which].shape)
    with working_precision(1600):
        at, step = [Ball.exact(A) for A in tokens[:3]], Ball.exact(2.0**-600) * Ball.exact(2.0**-99)
        moved = [A + step * Ball.exact(direction) if k == which else A for k, A in enumerate(at)]
        slope = ((loss(*moved, *tokens[3:]) - loss(*at, *tokens[3:])) / step).midpoint()
    found = kmref.exact.attention_backward(*tokens[:3], S, dO=tokens.dO, mask=tokens.mask)
    terms = found[which] * direction
    assert_close(terms.sum(), slope, within=(terms.size + 2) * U * abs(terms).sum() + 1e-150)


@given(tokens(offsets=(0, 1e3, 1e12)))
def test_each_gradient_keeps_eight_digits_of_its_terms(tokens):
    """Keys and values count from each query's heaviest key, so an offset must cost nothing."""
    Q, K, V, dO, mask = tokens
    W = kmref.exact.softmax_attention(Q, K, np.eye(len(K)), S, mask=mask)
    keys, values = (abs(A - A[W.argmax(axis=1), None]).max(axis=2) for A in (K, V))
    dW = abs(dO).sum(axis=1, keepdims=True) * values
    dL = W * (dW + (W * dW).sum(axis=1, keepdims=True))
    sizes = S * (dL * keys).sum(axis=1).max(), S * (dL.T @ abs(Q)).max(), (W.T @ abs(dO)).max()
    got = attention_backward(Q, K, V, S, dO=dO, mask=mask)
    true = kmref.exact.attention_backward(Q, K, V, S, dO=dO, mask=mask)
    for one, other, size in zip(got, true, sizes, strict=True):
        assert_close(one, other, within=1e-8 * size + TINY)

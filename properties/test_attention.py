"""Attention averages the values V with the weights softmax(s QKᵀ): a kernel smoother."""

import numpy as np
from hypothesis import given, reject
from hypothesis import strategies as st
from scipy.special import logsumexp, softmax

from kmref import (
    ExpDot,
    PrecisionError,
    attention_weights,
    linear_attention,
    positive_features,
    softmax_attention,
)
from kmref.strategies import values
from kmref.testing import U, assert_at_most, assert_close, assert_psd, rounding_of
from properties import fewer

scales, seeds = st.sampled_from([0.5, 0.3, 1.3]), st.integers(0, 2**32)
counts = st.sampled_from([8, 1, 33])


@st.composite
def tokens(draw, causal=False):
    """Q, K, V and whether they are causal. In some, each key towers over all that follow it."""
    causal, d = causal or draw(st.booleans()), draw(st.sampled_from([1, 2, 3, 4, 16]))
    m = draw(st.sampled_from([2, 3, 1, 5, 7, 67]))
    n = m if causal else draw(st.sampled_from([2, 1, 5, 35]))
    first, last = draw(st.sampled_from([(1, 1), (1, 1), (100, 100), (300, 1)]))
    Q = draw(values(n, d)) * draw(st.sampled_from([1, 1, 10, 1000]))
    return Q, draw(values(m, d)) * np.linspace(first, last, m)[:, None], draw(values(m, 2)), causal


def masked(logits, causal):
    return np.where(np.tri(*logits.shape, dtype=bool) | (not causal), logits, -np.inf)


@given(tokens(), scales)
def test_the_weights_of_each_query_are_a_distribution(tokens, s):
    Q, K, _, causal = tokens
    W = attention_weights(Q, K, s, causal)
    assert_at_most(0, W)
    assert_close(W.sum(axis=1), 1, within=(2 * len(K) + 2) * U)


@given(tokens(), scales)
def test_the_weights_are_the_softmax_of_the_logits(tokens, s):
    """Errors δ in a row's logits move its weights by Wⱼ(δⱼ − Σ Wδ), here and in SciPy."""
    Q, K, _, causal = tokens
    logits = s * Q @ K.T
    true = softmax(masked(logits, causal), axis=1)
    shifts = abs(logits - masked(logits, causal).max(axis=1, keepdims=True))
    delta = U * ((Q.shape[1] + 6) * s * abs(Q) @ abs(K).T + 2 * shifts + 4)
    others = (true * delta) @ (1 - np.eye(len(K)))
    error = true * ((1 - true) * delta + others + (2 * len(K) + 6) * U) + np.finfo(float).tiny
    assert_close(attention_weights(Q, K, s, causal), true, within=2 * error)


@given(values(5, 3), scales)
def test_self_attention_is_a_kernel_over_its_row_sums(X, s):
    """W = D⁻¹G for the Gram matrix G of exp(s x·z). So DW is symmetric and PSD, though W is not."""
    G = ExpDot(s)(X)
    DW = G.sum(axis=1, keepdims=True) * attention_weights(X, X, s)
    error = (4 * (rounding_of(ExpDot(s), X) / G).max() + (2 * len(X) + 8) * U) * G
    assert_close(DW, G, within=error)
    assert_psd(DW, within=error)


def unless_too_long(Q, K, *rest):
    """Linear attention may refuse tokens so long that their features would keep few digits."""
    try:
        return linear_attention(Q, K, *rest)
    except PrecisionError:
        assert np.linalg.norm(np.vstack([Q, K]), axis=1).max() > 1000
        reject()


@given(tokens(), scales, counts, seeds)
def test_linear_attention_is_quadratic_attention_on_the_same_features(tokens, s, count, seed):
    """φ(Q)(φ(K)ᵀV) = (φ(Q)φ(K)ᵀ)V, for φ(x) ∝ exp(√s ω·x − s‖x‖²/2)."""
    Q, K, V, causal = tokens
    phi = positive_features(dims=Q.shape[1], features=count, rng=seed, scale=s)
    omega, halves = s**0.5 * phi.directions.T, s / 2 * np.vecdot(K, K)[:, None]
    logits = logsumexp((Q @ omega)[:, None] + (K @ omega - halves), axis=2)
    W = softmax(masked(logits, causal), axis=1)
    exponent = (abs(Q) @ abs(omega)).max() + (abs(K) @ abs(omega) + halves).max()
    relative = 4 * ((Q.shape[1] + 8) * exponent + len(K) + count) * U
    within = relative * W @ abs(V) + 1e-250  # far smaller weights may underflow
    assert_close(unless_too_long(Q, K, V, phi, causal), W @ V, within=within)


@given(tokens(causal=True), counts, seeds, st.sampled_from([-32, 0]))
def test_a_future_token_changes_no_bit_of_linear_attention(tokens, count, seed, factor):
    Q, K, V, _ = tokens
    phi, past = positive_features(dims=Q.shape[1], features=count, rng=seed), len(K) // 2
    change = np.where(np.arange(len(K)) < past, 1, factor)[:, None]
    before = unless_too_long(Q, K, V, phi, True)
    after = unless_too_long(change * Q, change * K, change * V, phi, True)
    assert_close(after[:past], before[:past], within=0)


@fewer(3)
@given(values(3, 2), values(3, 2), st.booleans(), st.sampled_from([2**18, 2**12]), seeds)
def test_linear_attention_converges_to_softmax_attention(Q, K, causal, count, seed):
    """One feature has the relative variance exp(s‖q + k‖²) − 1. Allow seven standard deviations."""
    Q, K, V, s = Q / 3, K / 3, np.eye(3), 0.6
    W, sums = softmax_attention(Q, K, V, s, causal), Q[:, None] + K
    spread = np.sqrt(np.expm1(s * np.vecdot(sums, sums)) / count)
    deviation = W * (spread + np.vecdot(W, spread)[:, None])
    phi = positive_features(dims=2, features=count, rng=seed, scale=s)
    assert_close(linear_attention(Q, K, V, phi, causal), W, within=7 * deviation + 16 * U)

"""How many digits attention and the empirical NTK keep, against their definitions in balls."""

import numpy as np
from flint import arb
from hypothesis import example, given
from hypothesis import strategies as st

from kmref import (
    PrecisionError,
    attention_weights,
    empirical_ntk,
    linear_attention,
    positive_features,
    softmax_attention,
)
from kmref.arithmetic import Ball
from kmref.arithmetic.ball import working_precision
from kmref.strategies import values
from kmref.testing import U, assert_close

TINY = 2.0**-1022
NEAR_TIE = np.array([[1e5 + 0.1]]), np.array([[1e5], [1e5 + 1e-5]]), np.eye(2), False


@st.composite
def tokens(draw, sizes=(0, 30, 1e3, 1e8, 1e15, 1e100)):
    """Q, K, V and `causal`. Tokens share far offsets, which make large logits that nearly tie."""
    n, d = draw(st.integers(1, 4)), draw(st.integers(1, 3))
    far = draw(st.sampled_from(sizes)) * draw(values(2, d))
    share = st.lists(st.sampled_from([1, 1, 0, -1]), min_size=n, max_size=n)
    Q, K = (draw(values(n, d)) + np.outer(draw(share), offset) for offset in far)
    return Q, K, draw(values(n, 2)), draw(st.booleans())


def normalized(E, causal):
    """Each row over its sum."""
    E = Ball(np.where(np.tri(len(E.entries), dtype=bool), E.entries, arb(0))) if causal else E
    return E / E.total()[:, None]


def softmax(Q, K, s, causal):
    logits = Ball.exact(s) * (Ball.exact(Q)[:, None] * Ball.exact(K)[None]).total()
    return normalized(logits.map(arb.exp), causal)


def features(phi, X):
    x, s = Ball.exact(X)[:, None], Ball.exact(phi.scale)
    logarithms = (
        s.map(arb.sqrt) * (x * Ball.exact(phi.directions)).total() - s * (x * x).total() / 2
    )
    return logarithms.map(arb.exp) / Ball(arb(len(phi.directions)).sqrt())


@given(tokens(), st.sampled_from([1.0, 0.3, 1e-9]))
@example(NEAR_TIE, 0.3)
def test_each_attention_weight_keeps_nine_digits(tokens, s):
    Q, K, _, causal = tokens
    with working_precision(1600):
        true = softmax(Q, K, s, causal).midpoint()
    assert_close(attention_weights(Q, K, s, causal), true, within=1e-9 * true + TINY)


@given(tokens(), st.sampled_from([1.0, 0.3, 1e-9]))
@example(NEAR_TIE, 0.3)
def test_attention_keeps_nine_digits_of_the_average_size_of_the_values(tokens, s):
    Q, K, V, causal = tokens
    with working_precision(1600):
        W = softmax(Q, K, s, causal)
        true, size = (W @ Ball.exact(V)).midpoint(), W.midpoint() @ abs(V)
    assert_close(softmax_attention(Q, K, V, s, causal), true, within=1e-9 * size + TINY)


@given(tokens(sizes=(0, 3, 30, 1e8)), st.integers(0, 9))
def test_each_positive_feature_keeps_twelve_digits(tokens, seed):
    X = tokens[0]
    phi = positive_features(dims=X.shape[1], features=4, rng=seed)
    with working_precision(256):
        true = features(phi, X).midpoint()
    assert_close(phi(X), true, within=1e-12 * true + TINY)


@given(tokens(sizes=(0, 30, 1e3, 1e4, 1e6, 1e8)), st.integers(0, 9))
def test_linear_attention_keeps_six_digits_or_refuses(tokens, seed):
    """Of the largest value. Only tokens of a length over 1,000 may be refused."""
    Q, K, V, causal = tokens
    phi = positive_features(dims=Q.shape[1], features=4, rng=seed)
    with working_precision(256):
        W = normalized((features(phi, Q)[:, None] * features(phi, K)[None]).total(), causal)
        true = (W @ Ball.exact(V)).midpoint()
    try:
        assert_close(linear_attention(Q, K, V, phi, causal), true, within=1e-6 * abs(V).max(axis=0))
    except PrecisionError:
        assert max(abs(Q).max(), abs(K).max()) > 1e3


@given(values(3, 2), values(2), st.sampled_from([1, 1e-9, 1e9]), st.sampled_from([0, 1, 1e12]))
def test_an_ntk_by_differences_keeps_six_digits_of_its_largest_entry_or_refuses(X, w, unit, level):
    """For f = level + exp(−(θ·x)²), whose peak is narrow if θ is in small units."""
    X, theta = X / unit, w * unit / 4
    with working_precision(128):
        t = (Ball.exact(X) * Ball.exact(theta)).total()
        J = (-2 * t * (-t * t).map(arb.exp))[:, None] * Ball.exact(X)
        true = (J[:, None] * J[None]).total().midpoint()
    try:
        K = empirical_ntk(lambda theta, X: level + np.exp(-((X @ theta) ** 2)), theta, X)
        assert_close(K, true, within=2e-6 * true.max() + TINY)
    except PrecisionError:
        assert level > 1 or unit != 1 or true.max() < 1e-4


@given(values(3, 4), st.sampled_from([1, 1e8]))
def test_an_ntk_from_a_jacobian_is_rounded_as_a_dot_product_is(X, offset):
    J = X + offset * np.array([[1, 1, 0, 0], [1, -1, 0, 0], [0, 0, 0, 0]]) / 3
    with working_precision(256):
        true = (Ball.exact(J) @ Ball.exact(J.T)).midpoint()
    K = empirical_ntk(lambda theta, X: X @ theta, np.ones(4), J, jacobian=lambda theta, X: X)
    assert_close(K, true, within=5 * U * abs(J) @ abs(J.T))

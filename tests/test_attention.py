"""Attention with masks and heads, and its backward pass: known values, blocks and refusals."""

import mpmath as mp
import numpy as np
import pytest

import kmref
from kmref import PrecisionError, attention_backward, softmax_attention
from tests.peak import with_peak
from tests.zoo.attention import backward, textbook

A = np.arange(6.0).reshape(3, 2)


def tokens(n, m, batch=(), d=3):
    rng = np.random.default_rng(n * m)
    return [rng.normal(size=(*batch, *shape)) for shape in ((n, d), (m, d), (m, 2), (n, 2))]


@pytest.mark.parametrize("tier", [kmref, kmref.exact])
def test_the_corners(tier):
    """One query of 32 equal keys; a row with every key masked; the backward pass on one token."""
    q, K, V = [[1.0]], np.ones(32), np.arange(32.0)
    assert tier.softmax_attention(q, K, V, causal=True, alignment="last") == 15.5
    assert tier.softmax_attention(q, K, V, causal=True, alignment="first") == 0
    assert tier.softmax_attention(q, K, V + 1, mask=K < 0) == 0
    assert tier.attention_backward([0.3], [0.7], [1.1], dO=[2.0]) == (0, 0, 2)


@pytest.mark.parametrize(
    ("n", "m", "batch", "shape"),
    [
        (700, 900, (), (700, 900)),
        (600, 300, (2,), (600, 1)),
        (40, 50, (30, 3), (30, 1, 1, 50)),
        (200, 260, (2, 2), (2, 200, 260)),
        (1, 3000, (2, 1, 3), (3000,)),
    ],
)
@pytest.mark.parametrize("alignment", [None, "first", "last"])
def test_blocks_and_heads_are_put_together(n, m, batch, shape, alignment):
    Q, K, V, dO = tokens(n, m, batch)
    mask = np.random.default_rng(0).random(shape) < 0.8
    mask[..., : shape[-1] // 5] = False
    corner = {None: m, "first": 0, "last": m - n}[alignment]
    seen = mask & np.tri(n, m, corner, dtype=bool)
    options = {"scale": 0.7, "causal": bool(alignment), "mask": mask, "alignment": alignment}
    true = textbook(Q, K, V, 0.7, False, seen)
    assert np.abs(softmax_attention(Q, K, V, **options) - true).max() < 1e-14
    assert np.abs(kmref.attention_weights(Q, K, **options) @ V - true).max() < 1e-14
    found = attention_backward(Q, K, V, dO=dO, **options)._asdict()
    for name, true in backward(Q, K, V, 0.7, False, dO, seen).items():
        assert np.abs(found[name] - true).max() < 1e-12


def test_the_certified_output_is_that_of_mpmath():
    Q, K, V, _ = tokens(2, 4, (2,))
    K += 1e9
    found = kmref.exact.softmax_attention(Q, K, V, 0.7, True, alignment="last")
    with mp.workprec(300):
        for head, i, c in np.ndindex(found.shape):
            E = [mp.exp(0.7 * mp.fdot(Q[head, i], k)) for k in K[head, : i + 3]]
            assert found[head, i, c] == float(mp.fdot(E, V[head, : i + 3, c]) / mp.fsum(E))


def test_a_certified_tie_is_one_of_its_neighbours():
    """The average of two neighbours, and a third key whose weight is exp(−10⁹)."""
    V = [1.0, 1 + 2.0**-52, 5.0]
    assert kmref.exact.softmax_attention([1.0], [0.0, 0.0], V[:2]) == 1
    assert kmref.exact.softmax_attention([1.0], [0.0, 0.0, -1e9], V).item() in V[:2]


def test_the_backward_pass_stores_no_square_matrix():
    Q, K, V, dO = tokens(3000, 3000)
    attention_backward(A, A, A, dO=A)
    _, peak = with_peak(lambda: attention_backward(Q, K, V, causal=True, dO=dO))
    assert peak < 8 * 3000**2 / 2


@pytest.mark.parametrize("tier", [kmref, kmref.exact])
def test_no_queries_and_no_heads(tier):
    assert not tier.attention_backward(A[:0], A, A, dO=A[:0]).dK.any()
    none = np.zeros((0, 4, 3, 2))
    assert tier.softmax_attention(none, none, none, mask=np.eye(3) > 0).shape == none.shape


@pytest.mark.parametrize("tier", [kmref, kmref.exact])
@pytest.mark.parametrize(
    ("given", "error", "message"),
    [
        ({"mask": np.zeros((3, 3))}, TypeError, "boolean"),
        ({"mask": np.ones((2, 3), bool)}, ValueError, r"weights have \(3, 3\)"),
        ({"Q": A[:1], "dO": A[:1], "causal": True}, ValueError, 'alignment="last"'),
        ({"alignment": "end"}, ValueError, "alignment must"),
        ({"K": A[None]}, ValueError, "leading axes"),
        ({"dO": A[:2]}, ValueError, "output's shape"),
        ({"dO": A * np.nan}, ValueError, r"dO\[0, 0\] is NaN"),
        ({"V": np.where(A > 4, np.inf, A), "mask": A[:, 0] < 1}, ValueError, r"V\[2, 1\] is inf"),
        ({"Q": A / 9, "V": 1e200 * A, "dO": 1e200 * A}, PrecisionError, "overflows"),
    ],
)
def test_refusals(tier, given, error, message):
    with pytest.raises(error, match=message):
        tier.attention_backward(**{"Q": A, "K": A, "V": A, "dO": A} | given)

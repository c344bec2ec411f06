"""Known values, refusals, memory and the checker, for attention and the neural tangent kernel."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest

import kmref
from benchmarks.deep import textbook_ntk
from kmref import NNGP, NTK, Network, PrecisionError
from kmref.cases.encoding import decode_kernel, encode
from tests.peak import with_peak

EXAMPLE = json.loads((Path(__file__).parent / "data/worked_examples.json").read_text())["network"]
A = np.arange(6.0).reshape(3, 2)
PHI = kmref.positive_features(dims=2, features=16, rng=0)
NET = Network(1, [8])


def by_hand(theta, X):
    return np.tanh(X * theta[:8] + theta[8:16]) @ theta[16:24] + theta[24]


@pytest.mark.parametrize(
    ("ntk", "tolerance"),
    [
        (NET.ntk, 1e-14),
        (lambda theta, x: kmref.empirical_ntk(NET, theta, x, jacobian=NET.jacobian), 1e-14),
        (lambda theta, x: kmref.empirical_ntk(by_hand, theta, x), 1e-9),
    ],
)
def test_worked_example(ntk, tolerance):
    K = ntk(EXAMPLE["theta"], EXAMPLE["x"])
    assert np.trace(K) == pytest.approx(EXAMPLE["ntk_trace"], rel=tolerance)
    largest = np.linalg.eigvalsh(K)[-1]
    assert largest == pytest.approx(EXAMPLE["ntk_largest_eigenvalue"], rel=tolerance)


@pytest.mark.parametrize("k", [NNGP(), NTK(3, "erf", 1.5, 0.1)], ids=repr)
def test_kernels_are_ordinary_values(k):
    assert kmref.parse_kernel(repr(k)) == decode_kernel(encode(k)) == k
    assert pickle.loads(pickle.dumps(k)) == k
    assert list(k.parameters) == ["weight_variance", "bias_variance"]
    combined = (k + kmref.RBF()).normalized()
    assert np.allclose(combined(A), kmref.exact.gram(combined, A), rtol=1e-14, atol=0)


@pytest.mark.calibration
@pytest.mark.parametrize(("activation", "dtype"), [("relu", "float64"), ("erf", "float32")])
def test_the_checker_judges_an_ntk(activation, dtype):
    k, facts = NTK(2, activation, 1.5, 0.1), {"dtype": dtype, "max_rows": 12}
    assert kmref.check(lambda k, X, Z: k(X, Z), k, **facts).verdict == "right"
    assert kmref.check(textbook_ntk, k, **facts).verdict == "unstable"
    faulty = k.with_parameters({"bias_variance": 0.101})
    assert kmref.check(lambda k, X, Z: textbook_ntk(faulty, X, Z), k, **facts).verdict == "wrong"


@pytest.mark.parametrize("causal", [False, True])
@pytest.mark.parametrize("linear", [False, True])
def test_attention_stores_no_square_matrix(causal, linear):
    X = np.random.default_rng(0).normal(size=(4000, 2))
    attend = kmref.linear_attention if linear else kmref.softmax_attention
    _, peak = with_peak(lambda: attend(X, X, X, PHI if linear else None, causal))
    assert peak < 8 * len(X) ** 2 / (40 if linear else 2)


@pytest.mark.parametrize("kernel", [NTK(3), NNGP(2, "relu", 0.7, 0.3), NTK(3, "erf", 1.5, 0.1)])
def test_the_compiled_layers_have_the_bits_of_the_formula(kernel):
    X = np.random.default_rng(0).normal(size=(15, 3))
    X[:5] = np.outer([1, 1 + 1e-9, -1, 0, 1e-70], X[0])
    with np.errstate(all="ignore"):
        for x, z in (X[:, None], X[None]), (X[:, None], X[::-1, None]):
            steps = kernel.bind(lambda value, free: value)(x, z)
            assert np.array_equal(kernel.in_float64(x, z), steps, equal_nan=True)


def test_no_queries():
    assert kmref.softmax_attention(A[:0], A, A).shape == (0, 2)
    assert kmref.linear_attention(A[:0], A, A, PHI).shape == (0, 2)


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda: NTK(0), ValueError, "depth"),
        (lambda: NTK(activation="tanh"), ValueError, "activation"),
        (lambda: NNGP(bias_variance=-1), ValueError, "bias_variance"),
        (lambda: NTK()([1e200]), PrecisionError, "overflows"),
        (lambda: kmref.softmax_attention(A, A[:, :1], A), ValueError, "K has 1 columns"),
        (lambda: kmref.softmax_attention(A, A, A[:2]), ValueError, "V has 2 rows"),
        (lambda: kmref.softmax_attention(A, A[:0], A[:0]), ValueError, "no rows"),
        (lambda: kmref.softmax_attention(A[:2], A, A, causal=True), ValueError, "key for each"),
        (lambda: kmref.softmax_attention(A, A, A, causal="no"), TypeError, "causal"),
        (lambda: kmref.softmax_attention(A, A, A, -1), ValueError, "scale"),
        (lambda: kmref.softmax_attention(1e200 * A, 1e200 * A, A), PrecisionError, "logits"),
        (lambda: kmref.softmax_attention(A, A, [1e308] * 3, 0), PrecisionError, "overflows"),
        (lambda: kmref.attention_weights(*np.zeros((2, 10**6))), kmref.TooLargeError, "never"),
        (lambda: kmref.linear_attention(A, A, A, np.exp), TypeError, "positive_features"),
        (lambda: kmref.linear_attention(A.T, A.T, A.T, PHI), ValueError, "but phi has 2"),
        (lambda: kmref.positive_features(dims=2, features=4, rng=None), TypeError, "rng"),
        (lambda: Network(1, 8), TypeError, "hidden"),
        (lambda: Network(1, [8], "gelu"), ValueError, "activation"),
        (lambda: NET(np.ones(24), [1.0]), ValueError, "25 numbers"),
        (lambda: NET.limit(), ValueError, "weight_variance"),
        (lambda: kmref.empirical_ntk(lambda t, X: X, [1.0], A), ValueError, "one number"),
        (lambda: kmref.empirical_ntk(NET, [1.0], A, jacobian=lambda t, X: X), ValueError, "shape"),
        (lambda: kmref.empirical_ntk(lambda t, X: np.float32(t), [1], [1]), ValueError, "float32"),
        (lambda: kmref.empirical_ntk(lambda t, X: 1e9 + t, [1], [1]), PrecisionError, "cannot"),
        (lambda: kmref.empirical_ntk(lambda t, X: 1e14 + t, [1], [1]), PrecisionError, "cannot"),
        (lambda: kmref.empirical_ntk(lambda t, X: np.sign(t), [0], [1]), PrecisionError, "cannot"),
    ],
)
def test_refusals(call, error, message):
    with pytest.raises(error, match=message):
        call()

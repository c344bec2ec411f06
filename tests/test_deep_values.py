"""The infinite-width kernels, attention and the network, stated again in mpmath or long hand."""

import itertools

import mpmath as mp
import numpy as np
import pytest
from scipy.special import erf

import kmref
from kmref import NNGP, NTK
from kmref.kernels.gradients import dual_block
from properties.formulas import infinite_width

U = 2.0**-53


def truth(k, X, Z, digits=150):
    with mp.workdps(digits):
        both = np.array(
            [[infinite_width(k, x, z) for z in Z.tolist()] for x in X.tolist()], dtype=float
        )
    return both[..., 0], both[..., 1]


def nearly_in_line(d, seed=0):
    rng = np.random.default_rng(seed)
    x, e = rng.normal(size=(2, d))
    near = [x + gap * e for gap in (0, 1e-15, 1e-8, 1e-3, 0.05, 0.7)]
    return x[None], np.array([*near, *(-p for p in near), 2 * x, 3 * x, -x / 3, 0 * x, e])


KERNELS = [
    kind(depth, activation, w, b)
    for kind in (NNGP, NTK)
    for activation in ("relu", "erf")
    for depth, w, b in ((1, 2.0, 0.0), (1, 0.7, 1e-9), (2, 1.3, 0.4), (3, 2.0, 0.0), (40, 4.0, 0.0))
] + [NTK(40, "erf", 4.0, 0.05), NTK(40, "relu", 1.9, 0.05)]


@pytest.mark.parametrize("k", KERNELS, ids=repr)
def test_nearly_parallel_and_opposite_points(k):
    for d, size in ((3, 1.0), (1, 0.3), (20, 1e6))[: 1 if k.depth > 3 else 3]:
        X, Z = (size * points for points in nearly_in_line(d))
        true, terms = truth(k, X, Z)
        assert np.all(np.abs(k(X, Z) - true) <= (24 + 6 * k.depth) * U * terms + 1e-200)
        assert np.all(np.abs(kmref.exact.gram(k, X, Z) - true) <= 1e-200)


@pytest.mark.parametrize(
    "k", [NTK(1), NTK(2, "relu", 1.0), NTK(2, "erf"), NNGP(2, "erf")], ids=repr
)
@pytest.mark.parametrize("size", [1e-140, 1e-70, 1e-55, 1e55, 1e70, 1e140])
def test_any_scale(k, size):
    X = size * np.array([[1.0, 2.0], [-3.0, 0.5], [0.0, 0.0]])
    assert np.allclose(k(X), truth(k, X, X, digits=700)[0], rtol=1e-14, atol=0)


def test_defaults_and_exact_ties():
    assert NTK() == NTK(1, "relu", 2.0, 0.0)
    odd = 2**27 - 1  # its square has 54 bits, so it lies between two doubles
    assert kmref.exact.gram(NNGP(), [odd])[0, 0] == float(2 * odd**2)
    assert kmref.exact.gram(NTK(3), [odd], [2 * odd])[0, 0] == float(16 * odd**2)
    assert kmref.exact.gram(NNGP(2, "relu", 2, 2), [odd])[0, 0] == float(2 * odd**2 + 6)
    assert kmref.exact.gram(NNGP(2, "relu", 2, 4), [[odd, 0, 0]]) == (2 * odd**2 + 36) / 3


def test_many_nearly_parallel_rows():
    rng = np.random.default_rng(0)
    X = rng.choice([-1.0, 1.0], (300, 1)) * (1 + 1e-7 * rng.normal(size=(300, 5)))
    K, some = NNGP()(X), [0, 150, 299]
    true = truth(NNGP(), X[some], X[::7])[0]
    assert np.allclose(K[some, ::7], true, rtol=32 * U, atol=0)


@pytest.mark.parametrize("kind", [NNGP, NTK])
@pytest.mark.parametrize("activation", ["relu", "erf"])
@pytest.mark.parametrize(("depth", "bias"), [(1, 0.4), (3, 0.4), (2, 0.0)])
def test_gradients(kind, activation, depth, bias):
    k = kind(depth, activation, 1.3, bias)
    X, Z = nearly_in_line(3)
    Z = np.vstack([Z[[0, 2, 5, 6, 11, 12, 15]], [[X[0, 1], -X[0, 0], 0]]])
    got = np.zeros((2, 1, len(Z)))
    with np.errstate(all="ignore"):
        for index, derivative in dual_block(k, X, Z).derivatives():
            got[index] += derivative
    with mp.workdps(100):
        h, w, b = mp.mpf(10) ** -20, mp.mpf(1.3), mp.mpf(bias)
        for j, z in enumerate(Z.tolist()):
            at = [(w, b), (w * (1 + h), b), (w, b * (1 + h))]
            here, *moved = (infinite_width(k, X[0].tolist(), z, *p)[0] for p in at)
            true = [float((value - here) / h) for value in moved]
            assert np.allclose(got[:, 0, j], true, rtol=1e-12, atol=1e-13)


def tokens(n, m, d=3, size=1.0):
    rng = np.random.default_rng(n)
    return size * rng.normal(size=(n, d)), size * rng.normal(size=(m, d)), rng.normal(size=(m, 2))


@pytest.mark.parametrize(("n", "m", "causal"), [(3, 5, False), (700, 400, False), (300, 300, True)])
@pytest.mark.parametrize("scale", [None, 0.0, 0.4])
def test_softmax_is_the_normalised_exponential_kernel(n, m, causal, scale):
    Q, K, V = tokens(n, m)
    E = np.exp((3**-0.5 if scale is None else scale) * Q @ K.T)
    E = np.tril(E) if causal else E
    W = E / E.sum(axis=1, keepdims=True)
    options = {"scale": scale} | ({"causal": True} if causal else {})
    assert np.allclose(kmref.attention_weights(Q, K, **options), W, rtol=1e-13, atol=0)
    assert np.allclose(kmref.softmax_attention(Q, K, V, **options), W @ V, rtol=0, atol=1e-13)


def test_softmax_of_four_nineteens():
    q = [[19.0] * 4]
    assert kmref.attention_weights(q, q) == 1
    assert kmref.softmax_attention(q, q, [[1.0]]) == 1


@pytest.mark.parametrize("far", [1e9, 1e150])
def test_large_logits_that_nearly_tie(far):
    """The logits are far² + 0, 1 and 2, in an order that rounding hides."""
    q, K = [[far, far, 1]], [[far, 0, 0], [0, far, 2], [far / 2, far / 2, 1]]
    true = np.exp([[0, 2, 1]]) / np.exp([0, 1, 2]).sum()
    assert np.allclose(kmref.attention_weights(q, K, 1), true, rtol=1e-15, atol=0)


def test_a_large_later_token_changes_no_bit():
    Q, K, V = tokens(200, 200)
    before = kmref.softmax_attention(Q, K, V, causal=True)
    K[150] *= 1e12
    assert np.array_equal(kmref.softmax_attention(Q, K, V, causal=True)[:150], before[:150])


def test_linear_attention_refuses_long_keys_only_if_they_have_weight():
    (Q, K, V), phi = tokens(3, 3), kmref.positive_features(dims=3, features=8, rng=0)
    with pytest.raises(kmref.PrecisionError, match="6 digits"):
        kmref.linear_attention(Q, K + 1e8, V, phi)
    K[2] += 1e8
    without = kmref.linear_attention(Q, K[:2], V[:2], phi)
    assert np.allclose(kmref.linear_attention(Q, K, V, phi), without, rtol=1e-14, atol=0)


@pytest.mark.parametrize("scale", [None, 0.3])
def test_positive_features(scale):
    X = tokens(4, 1)[0]
    phi, s = kmref.positive_features(dims=3, features=5, rng=7, scale=scale), scale or 3**-0.5
    W = np.random.default_rng(7).standard_normal((5, 3))
    true = np.exp(s**0.5 * X @ W.T - s * (X * X).sum(1, keepdims=True) / 2) / 5**0.5
    assert np.allclose(phi(X), true, rtol=1e-14, atol=0)


def test_linear_attention_over_many_blocks():
    Q, K, V = tokens(600, 700)
    phi = kmref.positive_features(dims=3, features=600, rng=0)
    E = phi(Q) @ phi(K).T
    assert np.allclose(kmref.linear_attention(Q, K, V, phi), E @ V / E.sum(1)[:, None], 0, 1e-13)


@pytest.mark.parametrize(
    ("activation", "phi"), [("tanh", np.tanh), ("erf", erf), ("relu", lambda h: h * (h > 0))]
)
@pytest.mark.parametrize(("w", "b"), [(None, 1.0), (1.7, 0.3)])
def test_network(activation, phi, w, b):
    net = kmref.Network(2, [3, 4], activation, *(() if w is None else (w, b)))
    theta, X = net.initial(5), tokens(300, 1, d=2)[0]
    assert np.array_equal(theta, np.random.default_rng(5).standard_normal(30))
    numbers, a = iter(theta), X
    for inputs, units in itertools.pairwise((2, 3, 4, 1)):
        W = np.array([[next(numbers) for _ in range(inputs)] for _ in range(units)])
        bias = np.array([next(numbers) for _ in range(units)])
        h = (1 if w is None else (w / inputs) ** 0.5) * a @ W.T + b**0.5 * bias
        a = phi(h)
    assert np.allclose(net(theta, X), h[:, 0], rtol=0, atol=1e-13)
    J = net.jacobian(theta, X)
    assert np.allclose(net.ntk(theta, X), J @ J.T, rtol=0, atol=1e-11)
    assert np.allclose(net.ntk(theta, X, X[:7]), J @ J[:7].T, rtol=0, atol=1e-11)
    given_one = kmref.empirical_ntk(net, theta, X, X[:7], jacobian=net.jacobian)
    assert np.allclose(given_one, J @ J[:7].T, rtol=0, atol=1e-11)


@pytest.mark.parametrize("size", [1e-12, 1.0, 1e9])
def test_differences_at_any_scale_of_parameter(size):
    X = np.array([0.5, 1.0, 2.0])
    K = kmref.empirical_ntk(lambda t, X: np.sin(t[0] / size * X[:, 0]), [0.3 * size], X)
    slope = X * np.cos(0.3 * X) / size
    assert np.allclose(K, np.outer(slope, slope), rtol=1e-7, atol=0)


def test_differences_beside_a_kink():
    K = kmref.empirical_ntk(lambda t, X: np.maximum(t[0] + X, 0), [1.0], [-1 + 1e-6, -1 - 1e-6])
    assert np.allclose(K, [[1, 0], [0, 0]], rtol=0, atol=1e-7)


def test_differences_on_a_peak_narrower_than_the_first_steps():
    K = kmref.empirical_ntk(lambda t, X: np.exp(-((t[0] * X) ** 2)), [1e-9], [1e9])
    assert K.item() == pytest.approx((2e9 / np.e) ** 2, rel=1e-7)

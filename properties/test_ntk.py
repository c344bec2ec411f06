"""A network's tangent kernel is JJᵀ, for the Jacobian J by its parameters. Width makes it fixed."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.linalg import norm

from kmref import NNGP, NTK, Network, empirical_ntk, exact
from kmref.strategies import point_sets, values
from kmref.testing import U, assert_close, assert_psd, rounding_of
from properties import fewer

# The activation, the variance of the weights, and that of the biases.
layers = st.tuples(
    st.sampled_from(["relu", "erf"]),
    st.sampled_from([2.0, 1.3, 0.7]),
    st.sampled_from([0.0, 0.4, 0.05]),
)
points = st.one_of(values(5, d) for d in (1, 2, 3))
seeds = st.integers(0, 2**32)


@st.composite
def networks(draw):
    """A small network, its initial parameters, and points."""
    X, hidden = draw(points), draw(st.lists(st.integers(3, 4), min_size=1, max_size=2))
    net = Network(X.shape[1], hidden, *draw(layers))
    return net, net.initial(draw(seeds)), X


def product_error(J):
    lengths = norm(J, axis=1)
    return 2 * (J.shape[1] + 16) * U * np.outer(lengths, lengths)


@given(
    st.sampled_from([NTK, NNGP]), st.sampled_from([1, 2, 5]), layers, point_sets(max_rows=5, dims=2)
)
def test_the_kernels_of_infinite_width_are_accurate_and_psd(kind, depth, layer, X):
    k = kind(depth, *layer)
    assert_close(k(X), exact.gram(k, X), within=rounding_of(k, X))
    assert_psd(k(X), within=rounding_of(k, X))


@given(networks())
def test_the_tangent_kernel_is_the_gram_matrix_of_the_gradients_and_so_is_psd(network):
    net, theta, X = network
    J = net.jacobian(theta, X)
    assert_close(net.ntk(theta, X), J @ J.T, within=product_error(J))
    assert_psd(net.ntk(theta, X), within=product_error(J))


@fewer(3)
@given(networks())
def test_differences_agree_with_backpropagation(network):
    """A central difference keeps about two thirds of the digits: calibrated."""
    net, theta, X = network
    J = net.jacobian(theta, X)
    assert_close(empirical_ntk(net, theta, X), J @ J.T, within=2e-8 * np.vecdot(J, J).max())


@given(networks(), values(5))
def test_gradient_descent_on_the_linearised_network_follows_the_kernel(network, residual):
    """On f₀ + Jδ with squared loss, t steps of size η take the residual r to (I − ηK)ᵗr."""
    net, theta, X = network
    J, K, steps = net.jacobian(theta, X), net.ntk(theta, X), 30
    rate, change = 1 / max(np.sum(J**2), 1), np.zeros(len(theta))
    for _ in range(steps):
        change -= rate * J.T @ (residual + J @ change)
    predicted = np.linalg.matrix_power(np.eye(len(X)) - rate * K, steps) @ residual
    within = steps * (2 * rate * norm(product_error(J)) + 16 * U) * norm(residual)
    assert_close(predicted, residual + J @ change, within=within)


@fewer(4)
@given(st.sampled_from([[16384], [256], [64, 64], [256, 256]]), layers, points, seeds)
def test_the_tangent_kernel_tends_to_its_limit_as_the_network_widens(hidden, layer, X, seed):
    """Each layer leaves about 3/√width of the diagonal: calibrated. A mean of 24 leaves less."""
    net, rng = Network(X.shape[1], hidden, *layer), np.random.default_rng(seed)
    drawn, limit = [net.ntk(net.initial(rng), X) for _ in range(24)], net.limit()(X)
    lengths = np.sqrt(limit.diagonal())
    within = 18 * len(hidden) * np.outer(lengths, lengths) / np.sqrt(hidden[0])
    assert_close(drawn[0], limit, within=within)
    assert_close(np.mean(drawn, axis=0), limit, within=within / np.sqrt(24))

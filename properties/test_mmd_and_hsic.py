"""MMD and HSIC are squared lengths in feature space, which explicit features give directly."""

import itertools

import numpy as np
from hypothesis import example, given
from hypothesis import strategies as st
from scipy.spatial.distance import cdist

from kmref import Polyharmonic, Polynomial, hsic, mmd, polynomial_features
from kmref.strategies import GENTLE, kernels_with_points, values
from kmref.testing import U, assert_close
from properties import fewer

LARGE = Polynomial(3), np.random.default_rng(0).normal(size=(571, 2))


def polynomials(regimes, least, most):
    return st.one_of(
        kernels_with_points(["polynomial"], regime=regimes, min_rows=least, max_rows=most, dims=d)
        for d in (1, 2, 3, 4)
    )


def size(features):
    return np.vecdot(features, features).max()


@given(polynomials((*GENTLE, "outlier"), 4, 16), st.floats(0, 1))
@example(LARGE, 0.53)
def test_the_mmd_is_the_distance_between_the_means_of_the_features(sample, share):
    """MMD² = ‖mean φ(X) − mean φ(Z)‖². The unbiased form takes off the variance of the means."""
    k, points = sample
    X, Z = np.split(points, [2 + int(share * (len(points) - 4))])
    x, z = polynomial_features(k, X), polynomial_features(k, Z)
    square = np.sum((x.mean(axis=0) - z.mean(axis=0)) ** 2)
    bias = x.var(axis=0, ddof=1).sum() / len(x) + z.var(axis=0, ddof=1).sum() / len(z)
    within = 8 * (len(points) + x.shape[1] + 32) * U * max(size(x), size(z))
    assert_close(mmd(k, X, Z), square, within=within)
    assert_close(mmd(k, X, Z, unbiased=True), square - bias, within=within)


@given(polynomials(GENTLE, 7, 7), polynomials(GENTLE, 7, 7), st.integers(4, 7))
def test_hsic_is_the_squared_cross_covariance_of_the_features(left, right, n):
    """HSIC = ‖cov(φ(X), ψ(Y))‖². The unbiased form multiplies estimates from disjoint pairs."""
    (a, X), (b, Y) = left, right
    x, y = polynomial_features(a, X[:n]), polynomial_features(b, Y[:n])
    covariance = (x - x.mean(axis=0)).T @ (y - y.mean(axis=0)) / n
    i, j, p, q = np.array([*itertools.permutations(range(n), 4)]).T
    terms = np.vecdot(x[i] - x[j], x[p] - x[q]) * np.vecdot(y[i] - y[j], y[p] - y[q]) / 4
    within = 8 * (n + x.shape[1] + y.shape[1] + 32) * U * size(x) * size(y)
    assert_close(hsic(a, b, X[:n], Y[:n]), np.sum(covariance**2), within=within)
    assert_close(hsic(a, b, X[:n], Y[:n], unbiased=True), terms.mean(), within=within)


@fewer(5)
@given(values(4, 2), values(3, 2), st.sampled_from([0, 2**30]))
def test_the_mmd_of_minus_the_distance_is_the_energy_distance(X, Z, offset):
    """2 E‖x − z‖ − E‖x − x′‖ − E‖z − z′‖, although −‖x − z‖ is only conditionally definite."""
    X, Z = X + offset, Z + offset
    energy = 2 * cdist(X, Z).mean() - cdist(X, X).mean() - cdist(Z, Z).mean()
    assert_close(mmd(Polyharmonic(1), X, Z), energy, within=1e-10 * energy + 256 * U)

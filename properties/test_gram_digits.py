"""How many digits the Gram tools keep, beside the true function of the matrix as it was given."""

import math

import mpmath
import numpy as np
from hypothesis import assume, given, reject
from hypothesis import strategies as st

from kmref import (
    Polynomial,
    PrecisionError,
    center,
    condition_number,
    effective_dimension,
    feature_distances,
    median_heuristic,
    normalize,
    polynomial_features,
    spectrum,
)
from kmref.linalg import diagonal, sqrt, total, true_values
from kmref.strategies import kernels_with_points, point_sets
from kmref.testing import U, assert_close

TINY = 1e-300
matrices = kernels_with_points(min_rows=2, max_rows=5).map(lambda sample: sample[0](sample[1]))


def true(definition, *arguments):
    return true_values(definition, arguments)[""]


def true_spectrum(K):
    with mpmath.workdps(40):
        return np.array(sorted(mpmath.eigsy(mpmath.matrix(K), eigvals_only=True))[::-1])


@given(matrices)
def test_centring_keeps_fifteen_digits_of_its_largest_entry_however_much_cancels(K):
    def centred(K):
        means = total(K) / len(K)
        return K - means[:, None] - means[None] + total(means) / len(K)

    HKH = true(centred, K)
    assert_close(center(K), HKH, within=32 * U * (abs(HKH).max() + U * abs(K).max()) + TINY)


@given(matrices)
def test_every_cosine_keeps_fifteen_digits(K):
    assume(K.diagonal().min() > 0)
    cosines = true(lambda K: K / sqrt(diagonal(K)[:, None] * diagonal(K)[None]), K)
    assert_close(normalize(K), cosines, within=4 * U * abs(cosines) + TINY)


@given(matrices)
def test_every_distance_keeps_fifteen_digits_however_close_the_points(K):
    squares = true(lambda K: diagonal(K)[:, None] - 2 * K + diagonal(K)[None], K)
    distances = np.sqrt(np.maximum(squares, 0))
    assume(squares.min() > -U * K.diagonal().min())  # or ill-conditioned entries made it no Gram
    assert_close(feature_distances(K), distances, within=8 * U * distances + TINY**0.5)


@given(matrices)
def test_eigenvalues_keep_fourteen_digits_of_the_largest(K):
    mu = true_spectrum(K).astype(float)
    assert_close(spectrum(K), mu, within=16 * U * mu[0] + TINY)


@given(matrices, st.integers(-16, 2))
def test_condition_and_dimension_lose_only_the_digits_of_the_condition_number(K, decade):
    """Their relative error is 16uκ. Where that would leave under one digit, they are refused."""
    ridge, mu = 10.0**decade * K.max(), true_spectrum(K)
    assume(ridge > TINY)
    try:
        got = condition_number(K, ridge), effective_dimension(K, ridge)
    except PrecisionError:
        reject()
    wanted = np.array([(mu[0] + ridge) / (mu[-1] + ridge), sum(mu / (mu + ridge))], float)
    assert_close(got, wanted, within=min(16 * len(K) * U * wanted[0], 0.1) * wanted)


@given(point_sets(min_rows=2, max_rows=6))
def test_the_median_distance_keeps_the_digits_of_one_distance(X):
    i, j = np.triu_indices(len(X), 1)
    median = np.median(true(lambda x, z: sqrt(total((x - z) * (x - z))), X[i], X[j]))
    assume(median > 0)
    assert_close(median_heuristic(X), median, within=(X.shape[1] + 6) * U * median)


@given(point_sets(max_rows=3, dims=2), st.integers(1, 9), st.sampled_from([1.0, 0.3, 1e-5]))
def test_every_polynomial_feature_loses_a_few_roundings_for_each_degree(X, q, gamma):
    """In the plane, with c = 0, they are √(C(q, a) γ^q) x₁ᵃ x₂^(q − a)."""
    assume(abs(X).max() < 1e30)

    def features(X, gamma):
        a_terms = (X[:, 0] ** a * X[:, 1] ** (q - a) for a in range(q + 1))
        return {a: sqrt(math.comb(q, a) * gamma**q) * term for a, term in enumerate(a_terms)}

    wanted = np.sort(np.transpose([*true_values(features, (X, gamma)).values()]))
    got = np.sort(polynomial_features(Polynomial(q, gamma, 0), X))
    assert_close(got, wanted, within=4 * (q + 1) * U * abs(wanted) + TINY)

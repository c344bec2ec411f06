"""A kernel is an inner product of features, and its Gram matrix holds their whole geometry."""

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kmref import CosineSimilarity, center, exact, feature_distances, normalize, polynomial_features
from kmref.strategies import kernels_with_points, values
from kmref.testing import U, assert_close
from properties import fewer

polynomials = st.one_of(
    kernels_with_points(["polynomial"], dims=d, extremes=True) for d in (1, 2, 3, 4)
)


@given(polynomials)
def test_the_polynomial_kernel_is_the_inner_product_of_its_features(sample):
    """φ(x)·φ(z) = (γ x·z + c)^q"""
    k, X = sample
    features = polynomial_features(k, X)
    roundings = 8 * (k.degree + 1) + features.shape[1]
    within = roundings * (U * k(abs(X)) + np.finfo(float).tiny)
    assert_close(features @ features.T, exact.gram(k, X), within=within)


@st.composite
def whole_features(draw):
    """Whole numbers, perhaps nearly equal, times a power of two in each row: φφᵀ is exact."""
    whole = draw(arrays(float, (4, 3), elements=st.integers(-1000, 1000), fill=st.nothing()))
    whole += draw(st.sampled_from([0, 2**24]))
    assume(whole.any(axis=1).all())
    return np.ldexp(whole, draw(arrays(int, (4, 1), elements=st.integers(-500, 480))))


@given(whole_features())
def test_normalising_the_matrix_gives_the_cosines_of_the_features(features):
    """Kᵢⱼ/√(KᵢᵢKⱼⱼ)"""
    cosines = exact.gram(CosineSimilarity(), features)
    assert_close(normalize(features @ features.T), cosines, within=4 * U * abs(cosines))


@given(whole_features())
def test_the_matrix_gives_the_distances_between_the_features(features):
    """‖φᵢ − φⱼ‖ = √(Kᵢᵢ − 2Kᵢⱼ + Kⱼⱼ)"""
    distances = np.hypot.reduce(features[:, None] - features, axis=2)
    assert_close(feature_distances(features @ features.T), distances, within=8 * U * distances)


@fewer(5)
@given(whole_features())
def test_a_cross_matrix_with_its_two_diagonals_gives_the_same_geometry(features):
    K = features @ features.T
    for geometry in normalize, feature_distances:
        whole, part = geometry(K), geometry(K[:1, 1:], K.diagonal()[:1], K.diagonal()[1:])
        assert_close(part, whole[:1, 1:], within=4 * U * abs(part))


@fewer(5)
@given(values(4, 2), st.sampled_from([510, -500]))
def test_the_geometry_scales_with_the_features_up_to_the_ends_of_float64(features, power):
    K = features @ features.T
    distances, scaled = feature_distances(K), np.ldexp(K, 2 * power)
    assert_close(np.ldexp(feature_distances(scaled), -power), distances, within=1e-7)
    assert_close(np.ldexp(center(scaled / 4), -2 * power), center(K / 4), within=64 * U)

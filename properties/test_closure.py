"""Sums, products, multiples, powers and cosines of kernels are kernels."""

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

from kmref.strategies import kernel_expressions, kernels, kernels_with_points, point_sets
from kmref.testing import assert_close, assert_psd, in_range, rounding_of


@given(kernels_with_points(extremes=True))
def test_a_gram_matrix_is_psd(sample):
    k, X = sample
    assert_psd(k(X), within=rounding_of(k, X))


@given(kernel_expressions(), kernels(), point_sets())
def test_a_sum_of_kernels_is_psd(a, b, X):
    assume(in_range(a + b, X))
    assert_psd((a + b)(X), within=rounding_of(a + b, X))


@given(kernel_expressions(), kernels(), point_sets())
def test_a_product_of_kernels_is_psd(a, b, X):
    """Schur's product theorem."""
    assume(in_range(a * b, X))
    assert_psd((a * b)(X), within=rounding_of(a * b, X))


@given(kernel_expressions(), kernels(), point_sets())
def test_kernels_add_and_multiply_entry_by_entry(a, b, X):
    assume(in_range(a + b, X) and in_range(a * b, X))
    assert_close((a + b)(X), a(X) + b(X), within=2 * rounding_of(a + b, X))
    assert_close((a * b)(X), a(X) * b(X), within=2 * rounding_of(a * b, X))


@given(st.floats(0, 10), kernels_with_points(extremes=True))
def test_a_multiple_of_a_kernel_scales_its_matrix_and_is_psd(c, sample):
    k, X = sample
    assert_close((c * k)(X), c * k(X), within=2 * rounding_of(c * k, X))
    assert_psd((c * k)(X), within=rounding_of(c * k, X))


@given(st.integers(0, 5), kernels_with_points(extremes=True))
def test_a_whole_power_of_a_kernel_acts_entry_by_entry_and_is_psd(q, sample):
    k, X = sample
    assume(in_range(k**q, X))
    assert_close((k**q)(X), k(X) ** q, within=2 * rounding_of(k**q, X))
    assert_psd((k**q)(X), within=rounding_of(k**q, X))


@given(kernels_with_points(extremes=True))
def test_a_normalised_kernel_gives_the_cosines_of_features_and_is_psd(sample):
    k, X = sample
    cosine = k.normalized()
    assume(in_range(cosine, X))
    lengths = np.sqrt(k.diag(X))
    assert_close(cosine(X), k(X) / np.outer(lengths, lengths), within=2 * rounding_of(cosine, X))
    assert_psd(cosine(X), within=rounding_of(cosine, X))

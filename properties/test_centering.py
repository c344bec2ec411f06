"""Centring moves the mean of the features to 0: K becomes HKH, for H = I − 11ᵀ/n."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kmref import center
from kmref.strategies import kernels_with_points, values
from kmref.testing import U, assert_close, assert_psd, rounding_of

samples = kernels_with_points(min_rows=2, extremes=True)


def centering_error(centered, K):
    """A few roundings at the size of what is left, however much of K has cancelled."""
    return 16 * (U * abs(centered).max() + U**2 * abs(K).max() + 2.0**-1074)


@given(samples)
def test_rows_and_columns_of_a_centred_matrix_sum_to_zero(sample):
    k, X = sample
    C = center(K := k(X))
    assert_close(C.mean(axis=0), 0, within=centering_error(C, K))
    assert_close(C.mean(axis=1), 0, within=centering_error(C, K))


@given(samples)
def test_centred_test_rows_sum_to_zero(sample):
    k, points = sample
    rows = center(k(points[1:]), k(points, points[1:]))
    assert_close(rows.mean(axis=1), 0, within=centering_error(rows, k(points)))


@given(samples)
def test_centring_twice_is_centring_once(sample):
    k, X = sample
    C = center(K := k(X))
    assert_close(center(C), C, within=4 * centering_error(C, K))


@given(samples)
def test_a_centred_gram_matrix_is_psd(sample):
    """Each entry of HKH is a signed sum of four means of entries of K."""
    k, X = sample
    C = center(K := k(X))
    assert_psd(C, within=4 * rounding_of(k, X).max() + centering_error(C, K))


@given(values(6, 2), st.integers(0, 24))
def test_centring_the_matrix_is_centring_the_features(points, offset):
    """Whole numbers make the inner products exact, so no offset may cost a digit."""
    features = np.round(8 * points) + 2**offset
    train, test = features[:4], features[4:]
    moved = features - train.mean(axis=0)
    K, true = train @ train.T, moved @ moved[:4].T
    got = np.vstack([center(K), center(K, test @ train.T)])
    assert_close(got, true, within=centering_error(true, K))

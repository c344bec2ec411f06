"""`psd_test` tells rounding from real indefiniteness, and proves what it claims."""

import math
from fractions import Fraction

import numpy as np
from hypothesis import assume, example, given
from hypothesis import strategies as st

from kmref import RBF, Precomputed, exact, psd_test, spectrum
from kmref.strategies import GENTLE, kernels_with_points, point_sets, values
from kmref.testing import assert_close
from properties import fewer

rational = np.frompyfunc(Fraction, 1, 1)
scales = st.sampled_from([1.0, 1e-9, 1e-170, 1e170, 1e-310])


def form(K, w):
    """wᵀKw, with no rounding."""
    return rational(w) @ rational(K) @ rational(w)


@given(kernels_with_points(dims=1, extremes=True) | kernels_with_points(dims=3, extremes=True))
@example((RBF(), np.linspace(0, 9, 130)))
def test_a_correctly_rounded_gram_matrix_is_accepted(sample):
    """Rounding may have made it indefinite. Any witness to that has wᵀKw < 0."""
    K = exact.gram(*sample)
    result = psd_test(K)
    assert result
    assert result.witness is None or form(K, result.witness) < 0


@given(point_sets(GENTLE, min_rows=2), scales)
def test_minus_the_squared_distance_is_rejected_at_any_scale(X, scale):
    K = -scale * np.square(X[:, None] - X).sum(axis=2)
    assume(K.any())
    result = psd_test(K)
    assert not result and form(K, result.witness) < 0


@given(values(4), st.sampled_from([1, 0, -1, 2]), scales)
def test_the_sigmoid_kernel_is_rejected_at_any_scale(x, c, scale):
    """For tanh(xz + c), the points 1 and 16 already break the Cauchy–Schwarz inequality."""
    x = np.append(x, [1, 16])
    K = scale * np.tanh(np.outer(x, x) + c)
    result = psd_test(K)
    assert not result and form(K, result.witness) < 0


@st.composite
def nearly_singular(draw):
    """A Gram matrix of low rank, dented a little either way, with rows of very different sizes."""
    features, w = draw(values(5, draw(st.integers(1, 5)))), draw(values(5))
    dent = draw(st.sampled_from([0, 1e-17, 1e-15, -1e-15, 1e-9, -1e-9, 1]))
    sizes = 2.0 ** np.round(draw(st.sampled_from([0, 15, 245])) * draw(values(5)))
    return (features @ features.T - dent * np.outer(w, w)) * np.outer(sizes, sizes)


def is_definite(K):
    """Whether every pivot of Gaussian elimination is positive, with no rounding."""
    A = rational(K)
    while len(A) and A[0, 0] > 0:
        A = A[1:, 1:] - np.outer(A[1:, 0], A[0, 1:]) / A[0, 0]
    return not len(A)


@given(nearly_singular())
@example(np.full((2, 2), 2.0))  # singular, though Cholesky's method succeeds in float64
def test_no_certificate_is_false(K):
    """A matrix that is called definite is so, and a witness has the wᵀKw < 0 that is reported."""
    result = psd_test(K)
    assert result.verdict != "definite" or is_definite(K)
    if result.witness is not None:
        value = form(K, result.witness)
        assert value < 0 and math.isclose(result.value, value, rel_tol=1e-12)
        assert (result.verdict == "indefinite") == (-value > result.allowance)


@fewer(3)
@given(values(4, 3), st.sampled_from([1, 1e-6, 1e6]), st.sampled_from([None, 1e-14]))
def test_asymmetry_is_rounding_only_on_the_scale_of_its_own_two_points(features, size, error):
    """A first point that is far longer than the rest excuses nothing, unless an error is given."""
    features = (features + 3) * [[size], [1], [1], [1]]
    K = features @ features.T
    rounded, broken = K.copy(), K.copy()
    rounded[2, 3] *= 1 + 2.0**-50
    broken[2, 3] *= 1 + 1e-9
    assert psd_test(rounded, entry_error=error)
    assert_close(spectrum(rounded), spectrum(K), within=1e-14 * K.max())
    result = psd_test(broken, entry_error=error)
    assert (result.verdict == "asymmetric") == (error is None or size <= 1)
    assert result.verdict != "asymmetric" or sorted(result.entry) == [2, 3]


@fewer(3)
@given(kernels_with_points(regime=GENTLE, min_rows=6, max_rows=12))
def test_a_gram_matrix_in_float32_is_judged_by_the_rounding_of_float32(sample):
    """Even if one triangle was rounded the other way. As a stored kernel it is still definite."""
    k, X = sample
    K = k(X).astype(np.float32)
    K = np.where(np.tri(len(K), dtype=bool), K, np.nextafter(K, 0 * K))
    assert psd_test(K) and Precomputed(K).is_definite
    assert_close(spectrum(K), spectrum(k(X)), within=2.0**-21 * len(K) * k(X).max() + 1e-43)

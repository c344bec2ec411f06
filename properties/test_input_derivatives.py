"""A kernel's derivatives by its points are the covariances of a Gaussian process's slopes."""

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st
from mpmath import mp

from kmref import Matern, exact, input_gradient, input_hessian
from kmref.strategies import GENTLE, kernels_with_points
from kmref.testing import assert_close, assert_psd
from properties import fewer, formulas

SMOOTH = "rbf", "matern32", "matern52", "rational_quadratic", "periodic", "polynomial", "exp_dot"
SMOOTH += "linear", "cosine_similarity", "cosine", "tanimoto"
CLOSE = (*GENTLE, "near_duplicates", "wide_kernel")
HARD = (*CLOSE, "offset", "timestamps", "far_tails", "tiny_scale", "huge_scale")


def smooth_samples(**options):
    """Tanimoto's kernel jumps at the origin."""
    return kernels_with_points(SMOOTH, **options).filter(lambda sample: sample[1].any(axis=1).all())


@given(smooth_samples(regime=CLOSE, max_rows=5, dims=2))
def test_the_block_matrix_of_values_and_derivatives_is_psd(sample):
    """It is the covariance of f and ∇f at the points: [[K, Gᵀ], [G, H]]."""
    k, X = sample
    n, d = X.shape
    G = input_gradient(k, X).transpose(0, 2, 1).reshape(n * d, n)
    H = input_hessian(k, X).transpose(0, 2, 1, 3).reshape(n * d, n * d)
    M = np.block([[k(X), G.T], [G, H]])
    sizes = np.sqrt(np.concatenate([k.diag(X), np.diag(H).reshape(n, d).sum(axis=1).repeat(d)]))
    assert_psd(M, within=1e-13 * np.outer(sizes, sizes))


def value(k, x, z):
    """`formulas` has Matérn to 30 digits only, which these differences would use up."""
    if not isinstance(k, Matern):
        return formulas.value(k, x, z)
    s = mp.sqrt(2 * k.nu) * mp.norm(formulas.differences(k, x, z))
    return (1 + s + (k.nu == 2.5) * s**2 / 3) * mp.exp(-s)


@fewer(3)
@given(smooth_samples(regime=HARD, min_rows=2, max_rows=2, dims=2), st.booleans())
def test_certified_derivatives_are_the_limits_of_differences(sample, same):
    k, (x, z) = sample
    z = x if same else z

    def moved(point, axis, step):
        return [mp.mpf(value) + step * (a == axis) for a, value in enumerate(point)]

    def slope(a, other):
        return (value(k, moved(x, a, h), other) - value(k, moved(x, a, -h), other)) / (2 * h)

    with mp.workprec(5500):
        h = mp.mpf(2) ** -1500
        G = [float(slope(a, moved(z, 0, 0))) for a in range(2)]
        H = [
            [
                float((slope(a, moved(z, b, h)) - slope(a, moved(z, b, -h))) / (2 * h))
                for b in range(2)
            ]
            for a in range(2)
        ]
    assert_close(exact.input_gradient(k, [x], [z])[0, 0], G, within=0)
    assert_close(exact.input_hessian(k, [x], [z])[0, 0], H, within=0)


@given(smooth_samples(regime=HARD, max_rows=4, dims=3))
def test_float64_derivatives_keep_twelve_digits_of_the_largest_for_each_pair(sample):
    """For a kernel such as (γx·z + c)^q, whose values may cancel, it is the largest of all."""
    k, X = sample
    for fast, true in (
        (input_gradient, exact.input_gradient),
        (input_hessian, exact.input_hessian),
    ):
        expected = true(k, X).reshape(len(X), len(X), -1)
        largest = np.abs(expected).max(axis=2 if k.is_stationary else None, keepdims=True)
        assert_close(fast(k, X).reshape(expected.shape), expected, within=1e-12 * largest + 1e-250)


@given(st.floats(1, 50, exclude_min=True) | st.sampled_from([1.5, 2.5]), st.floats(1e-3, 1e3))
def test_the_slope_of_a_matern_process_has_the_variance_nu_over_nu_minus_one(nu, length):
    """In units of 1/ℓ². So Matérn 5/2 has the Hessian 5/3ℓ² at x = z."""
    assume(nu > 1.0001)
    H = input_hessian(Matern(nu, length), [[0.5, -2.0]])[0, 0]
    variance = nu / (nu - 1) / length**2
    assert_close(H, variance * np.eye(2), within=1e-13 * variance * np.eye(2))

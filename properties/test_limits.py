"""One family of kernels tends to another, or equals it."""

import math

from hypothesis import assume, given
from hypothesis import strategies as st

from kmref import RBF, ExpDot, Laplacian, Matern, Periodic, RationalQuadratic
from kmref.strategies import GENTLE, point_sets
from kmref.testing import U, assert_close, in_range, rounding_of

lengthscales = st.floats(0.25, 4)
points = point_sets(GENTLE, min_rows=2, max_rows=6)


def assert_near(a, b, X, *, gap):
    assert_close(a(X), b(X), within=gap + rounding_of(a, X) + rounding_of(b, X))


@given(st.sampled_from([1000, 100, 7.5]), lengthscales, points)
def test_matern_tends_to_the_rbf_as_nu_grows(nu, length, X):
    """The gap is at most 1/4ν."""
    assert_near(Matern(nu, length), RBF(length), X, gap=1 / (4 * nu))


@given(st.integers(0, 12), lengthscales, points)
def test_the_rational_quadratic_tends_to_the_rbf_as_alpha_grows(power, length, X):
    """The gap is at most 1/3α."""
    alpha = 10.0**power
    assert_near(RationalQuadratic(alpha, length), RBF(length), X, gap=1 / (3 * alpha))


@given(st.integers(2, 7), lengthscales, points)
def test_the_periodic_kernel_tends_to_the_rbf_as_its_period_grows(power, length, X):
    """Periodic(p, 2πℓ/p) has sin²t for the RBF's t², so the gap is at most (2πℓ/p)²/11."""
    period = 10.0**power
    ratio = 2 * math.pi * length / period
    assert_near(Periodic(period, ratio), RBF(length), X, gap=ratio**2 / 10 + 2 * U)


@given(st.sampled_from([0.5, 1.5, 2.5]), lengthscales, points)
def test_the_bessel_form_of_matern_meets_the_closed_forms(nu, length, X):
    """At ν = 1/2, 3/2 and 5/2 it is a polynomial times exp(−s). Its slope by ν is under 1."""
    assert_near(Matern(nu + 1e-12, length), Matern(nu, length), X, gap=1e-12)


@given(lengthscales, point_sets(dims=1))
def test_on_a_line_the_laplacian_is_matern_one_half(length, X):
    assert_near(Laplacian(length), Matern(0.5, length), X, gap=0)


@given(lengthscales, points)
def test_the_rbf_is_the_normalised_exponential_of_the_dot_product(length, X):
    """exp(x·z/ℓ²) over exp(‖x‖²/2ℓ²) exp(‖z‖²/2ℓ²) is exp(−‖x − z‖²/2ℓ²)."""
    cosine = ExpDot(1 / length**2).normalized()
    assume(in_range(cosine, X))
    assert_near(cosine, RBF(length), X, gap=2 * U)

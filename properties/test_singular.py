"""Where the mathematics has no answer, kmref gives none."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmref import (
    RBF,
    Brownian,
    Laplacian,
    Linear,
    Matern,
    Periodic,
    Polynomial,
    PrecisionError,
    Sigmoid,
    Spherical,
    exact,
    fit_gp,
    fit_ridge,
    fit_svm,
    input_gradient,
    input_hessian,
    kernel_gradient,
    psd_test,
)
from kmref.strategies import values
from properties import fewer


def refuses(error, function, *arguments, **options):
    try:
        function(*arguments, **options)
    except error:
        return True
    return False


DEPENDENT = {
    "a repeated point": (RBF(), [0, 1, 2, 1], None),
    "points a period apart": (Periodic(2.0), [0, 0.5, 1, 2.5], None),
    "more points than features": (Polynomial(2), [0, 1, 2, 3], None),
    "more points than features and terms": (Linear(), [0, 1, 2, 3], "linear"),
}


@pytest.mark.parametrize("cause", DEPENDENT)
@fewer(12)
@given(y=values(4))
def test_dependent_features_cannot_be_interpolated(cause, y):
    """Without the last point they can."""
    k, x, trend = DEPENDENT[cause]
    assert refuses(exact.SingularError, exact.fit_ridge, k, x, y, ridge=0, trend=trend)
    assert refuses(PrecisionError, fit_gp, k, x, y, noise_variance=0, trend=trend)
    if not trend:
        assert np.array_equal(exact.fit_ridge(k, x[:3], y[:3], ridge=0).predict(x[:3]), y[:3])


@fewer(8)
@given(values(5), st.sampled_from(["linear", "quadratic"]))
def test_points_on_a_line_cannot_determine_a_trend_in_the_plane(y, trend):
    X, y = np.outer(np.arange(10.0), [1, 3]), np.tile(y, 2)
    for fit in fit_ridge, exact.fit_ridge:
        assert refuses(PrecisionError, fit, RBF(), X, y, ridge=1, trend=trend)


@fewer(5)
@given(values(2, 4), st.integers(0, 1))
def test_a_kernel_has_no_value_outside_its_domain(X, side):
    """0 has no direction, time is not negative, and spheres overlap only in three dimensions."""
    X = 1 + abs(X)
    outside = {
        2 * Linear().normalized(): X * [[1], [0]],
        RBF() + Brownian(): X * [1, 1, -1, 1],
        2 * Brownian().on([1, 2]): X * [1, 1, -1, 1],
        Spherical(): X,
    }
    for k, points in outside.items():
        for function in lambda k, X, Z: k(X, Z), exact.gram, kernel_gradient, input_gradient:
            assert refuses(ValueError, function, k, *((points, X), (X, points))[side])


@fewer(12)
@given(values(1, 2))
def test_a_rough_process_has_no_slope(x):
    """A Matérn process has one only for ν > 1, and at ν = 1/2 its kernel has a kink at x = z."""
    for k in Matern(0.5), Laplacian():
        assert refuses(ValueError, input_gradient, k, x)
    assert refuses(ValueError, input_hessian, Matern(0.75), x)
    assert not input_gradient(Matern(0.75), x).any()


@fewer(8)
@given(values(4))
def test_an_indefinite_kernel_is_no_covariance(y):
    k, X = Sigmoid(), [1.0, 16, 2, 3]
    assert not psd_test(k(X))
    assert refuses(ValueError, fit_gp, k, X, y, noise_variance=1)
    assert refuses(ValueError, fit_svm, k, X, [0, 1, 0, 1])

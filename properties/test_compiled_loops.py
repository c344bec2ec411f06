"""The compiled loops agree with the certified tier on every double: subnormal, huge, NaN or ∞."""

import numpy as np
from flint import arb
from hypothesis import example, given
from hypothesis import strategies as st
from hypothesis.extra.numpy import arrays

from kmref.arithmetic import Ball
from kmref.arithmetic.ball import working_precision
from kmref.arithmetic.distances import l1dist, sqdist
from kmref.arithmetic.elementary import atan2, cos, exp, log, log1p, pow1p, power, sin, sqrt, tanh
from kmref.arithmetic.parallels import sqsin
from kmref.strategies import point_sets
from kmref.testing import U, assert_close

TINY, HUGE = 2.0**-1074, np.finfo(float).max
EDGES = np.array([0, -0.0, TINY, -TINY, 2.0**-1022, 1, -1, HUGE, -HUGE, np.inf, -np.inf, np.nan])


def doubles(*more, size=11):
    """Enough for the part of a loop that takes several numbers at once, and for the rest."""
    return arrays(float, size, elements=st.one_of(st.floats(), *more), fill=st.nothing())


def assert_within_ulps(ulps, got, certified, *arguments, outside, least=0.0):
    """`outside` holds the values where an argument or the true result is not a finite double."""
    with working_precision(1200):
        first, *rest = map(Ball.exact, arguments)
        true = first.map(certified, *rest)
        finite = np.isfinite([*arguments, true.midpoint()]).all(axis=0)
        ulp = np.maximum(spacing(true.midpoint()), least)
        error = (Ball.exact(got) - true)[finite] / Ball.exact(ulp[finite])
        assert_close(error.midpoint(), 0, within=ulps)
    np.testing.assert_array_equal(got[~finite], np.broadcast_to(outside, got.shape)[~finite])


def spacing(x):
    return np.spacing(np.minimum(abs(x), np.nextafter(HUGE, 0)))


@given(doubles(st.floats(-750, 712), st.floats(-746, -707), st.floats(-1, 1)))
@example(EDGES)
@example(np.array([709.782712893384, 709.7827128933841, -745.1332191019411, -745.1332191019412]))
def test_exp_is_within_an_ulp(x):
    outside = np.where(x > 0, np.inf, np.where(x < 0, 0, np.nan))
    assert_within_ulps(1, exp(x), lambda t: t.min(800).max(-800).exp(), x, outside=outside)


@given(doubles(st.floats(-1, 3)))
@example(EDGES)
def test_log1p_is_within_an_ulp(x):
    assert_within_ulps(1, log1p(x), arb.log1p, x, outside=np.where(x == -1, -np.inf, np.nan))


@given(doubles(st.floats(0, 3)))
@example(EDGES)
def test_log_is_within_an_ulp(x):
    assert_within_ulps(1, log(x), arb.log, x, outside=np.where(x == 0, -np.inf, np.nan))


@given(doubles(st.floats(0, 3)).map(abs), st.floats(1e-3, 70))
@example(abs(EDGES), 0.3)
def test_a_real_power_loses_no_more_than_its_exponent(x, a):
    """exp(a log x) alone would lose |a log x| ulps."""
    with np.errstate(all="ignore"):
        got = power(x, np.float64(a))
    outside = np.where(x < np.inf, np.inf, np.nan)
    assert_within_ulps(3 + a, got, lambda t: t**a, x, outside=outside)


@given(doubles(st.floats(-25, 25), st.floats(-1, 1)))
@example(EDGES)
def test_tanh_is_within_three_ulps(x):
    assert_within_ulps(3, tanh(x), arb.tanh, x, outside=np.nan)


@given(doubles(st.floats(0, 4)))
@example(EDGES)
def test_sqrt_is_correctly_rounded(x):
    assert_within_ulps(0.5, sqrt(x), arb.sqrt, x, outside=np.where(x > 0, np.inf, np.nan))


@given(doubles(st.floats(-9, 9), st.integers(-(2**31), 2**31).map(lambda k: k * np.pi / 2)))
@example(EDGES)
@example(np.array([115689413.36222704, 349609419.40629846, 6381956970095103 * 2.0**797]))
def test_sin_and_cos_keep_their_digits_at_any_angle(x):
    """Within 1.5 ulp, also beside their zeros. Past 2³⁰ the C library may be off by 1e-31."""
    least = np.where(abs(x) > 2**30, 1e-31, 0)
    assert_within_ulps(1.5, sin(x), arb.sin, x, outside=np.nan, least=least)
    assert_within_ulps(1.5, cos(x), arb.cos, x, outside=np.nan, least=least)


@given(doubles(st.floats(-3, 3)), doubles(st.floats(0, 3)).map(abs))
@example(np.repeat(EDGES, len(EDGES)), np.tile(abs(EDGES), len(EDGES)))
def test_atan2_is_within_two_ulps_or_says_that_it_overflowed(y, x):
    got = atan2(y, x)
    with np.errstate(over="ignore"):
        fits = np.isfinite(abs(y) + x)
    assert np.isnan(got[~fits]).all()
    assert_within_ulps(2, got[fits], arb.atan2, y[fits], x[fits], outside=np.nan)


@given(doubles(st.floats(0, 3), st.floats(0, 1e-15)).map(abs), st.floats(1e-100, 1e100))
@example(abs(EDGES), 1e-3)
def test_pow1p_loses_only_what_its_exponent_magnifies(x, alpha):
    """(1 + x)^−α = exp(−t) for t = α log(1 + x), to (3 + 3t) roundings."""
    with np.errstate(over="ignore"):
        got, finite = pow1p(x, -alpha), np.isfinite(x)
    with working_precision(256):
        t = Ball.exact(x[finite]).map(lambda value: (alpha * value.log1p()).min(800))
        true = (-t).map(arb.exp).midpoint()
    assert_close(got[finite], true, within=(3 + 3 * t.midpoint()) * U * true + TINY)
    assert np.isnan(got[~finite]).all()


points = point_sets(max_rows=5) | doubles(st.floats(-9, 9), size=(5, 3))
lengthscales = st.floats(1e-300, 1e300) | st.floats(0.1, 10)


@st.composite
def points_and_lengthscale(draw, points):
    X = draw(points)[:, :30]
    each = arrays(float, X.shape[1], elements=lengthscales)
    return X, np.asarray(draw(lengthscales | each))


def assert_distance(distance, power, X, lengthscale):
    """Where a point is not finite in lengthscales, neither is the result, and balls take over."""
    with np.errstate(all="ignore"):
        got = distance(X[:, None], X[None], lengthscale)
        size = abs(X / lengthscale).max(axis=1)
    with working_precision(256):
        steps = (Ball.exact(X[:, None]) - Ball.exact(X[None])) / Ball.exact(lengthscale)
        true = (abs(steps) ** power).total().midpoint()
    assert not np.isfinite(got[~np.isfinite(X).all(axis=1)]).any()
    assert np.isfinite(
        got[(true < HUGE / 2) & (size < HUGE / 2) & (size < HUGE / 2)[:, None]]
    ).all()
    finite, d = np.isfinite(got), X.shape[1]
    assert_close(got[finite], true[finite], within=(d + 6) * U * true[finite] + 4 * d * TINY)


@given(points_and_lengthscale(points))
@example((EDGES[:, None], np.asarray(1e300)))
@example((EDGES[:, None], np.asarray(1e-300)))
def test_a_squared_distance_has_a_small_relative_error(sample):
    assert_distance(sqdist, 2, *sample)


@given(points_and_lengthscale(points))
@example((EDGES[:, None], np.asarray(1e300)))
@example((EDGES[:, None], np.asarray(1e-300)))
def test_an_l1_distance_has_a_small_relative_error(sample):
    assert_distance(l1dist, 1, *sample)


@given(
    st.integers(0, 99),
    st.sampled_from([1e-160, 1.0, 1e160]),
    st.sampled_from([0, 1e9]),
    st.sampled_from([*EDGES, 1e-9, 1e200]),
)
def test_wide_points_keep_their_distances_through_the_matrix_product(seed, scale, offset, odd):
    """Row 1 is beside row 0 but for one odd coordinate, and row 2 repeats it."""
    X = np.random.default_rng(seed).normal(size=(230, 300)) + offset
    X[1] = X[2] = X[0] + 1e-6 * X[3]
    X *= scale
    X[1, 0] = odd
    with np.errstate(all="ignore"):
        got = sqdist(X[:, None], X[None], np.asarray(scale))[:4, :4]
    with working_precision(128):
        steps = (Ball.exact(X[:4, None]) - Ball.exact(X[None, :4])) / Ball.exact(scale)
        true = (steps * steps).total().midpoint()
    finite = np.isfinite(true)
    assert not np.isfinite(got[~finite]).any()
    finite[1, 1] &= np.isfinite(got[1, 1])  # its coordinate may overflow in lengthscales
    assert_close(got[finite], true[finite], within=40 * U * true[finite])


@given(doubles(st.floats(-2, 2), size=(2, 3)), st.sampled_from([0, 1e-100, 1e-15, 1e-8, 1e-2, 1]))
def test_the_sine_between_two_points_keeps_its_digits_as_they_line_up(pair, gap):
    """sin²θ = 1 − (x·z)²/‖x‖²‖z‖². It is NaN only out of range, where balls take over."""
    with np.errstate(all="ignore"):
        x, z = pair[0], -3 * pair[0] + gap * pair[1]
        got = sqsin(x[None, None], z[None, None]).item()
    with working_precision(9000):
        a, b = Ball.exact(x), Ball.exact(z)
        norms = (a * a).total() * (b * b).total()
        true = ((norms - (a * b).total() ** 2) / norms).midpoint()
    sizes = abs(np.array([x, z]))
    if not np.isnan(got):
        assert np.isfinite(sizes).all()
        assert_close(got, true if x.any() and z.any() else 0, within=32 * U * abs(got) + TINY)
    else:
        assert not (1e-30 < sizes.min() <= sizes.max() < 1e30)

"""A GP or ridge regression with a known mean, a trend, weights or several targets."""

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st

import kmref
from kmref import RBF, Constant, Polyharmonic, PrecisionError, exact, fit_gp, fit_ridge
from kmref.strategies import GENTLE, regressions, values
from kmref.testing import assert_at_most, assert_close
from properties import fewer
from properties.test_certified_fits import without_ties
from properties.test_regression_digits import SURE, size_of_f

trends = st.sampled_from(["constant", "linear", "quadratic"])
DIGITS = 1e-9  # at the ridges of `gentle`, no condition number is much above 1e4


@st.composite
def with_trend(draw, problems):
    """A problem, and a trend that its points determine."""
    problem, trend = draw(problems), draw(trends)
    try:
        fit_ridge(Constant(1.0), problem.X, 0 * problem.y, ridge=1, trend=trend)
    except PrecisionError:
        trend = "constant"
    return *problem, trend


gentle = regressions(regime=GENTLE, min_rows=4, dims=1, least_ridge=1e-3)


@given(with_trend(gentle), values(3))
def test_a_trend_is_reproduced_exactly(problem, c):
    """If y is a polynomial of the trend, so is the fit, whatever the kernel and the ridge."""
    k, X, _, Z, ridge, trend = problem
    p = np.polynomial.Polynomial(c[: 1 + ["constant", "linear", "quadratic"].index(trend)])
    fit = fit_ridge(k, X, p(X[:, 0]), ridge=ridge, trend=trend)
    size = np.polynomial.Polynomial(abs(p.coef))(abs(np.vstack([X, Z])).max())
    assert_close(fit.predict(Z), p(Z[:, 0]), within=DIGITS * size)


@given(with_trend(gentle))
def test_estimating_a_trend_never_lowers_a_variance(problem):
    k, X, y, Z, noise, trend = problem
    simple, kriged = (fit_gp(k, X, y, noise_variance=noise, trend=t) for t in (None, trend))
    assert_at_most(simple.variance(Z), kriged.variance(Z), within=DIGITS * k.diag(Z))


@given(gentle)
def test_a_constant_trend_is_the_limit_of_a_wide_prior_on_the_mean(problem):
    """k + c as c grows. The likelihood differs by the prior's own height, ½ log 2πc."""
    k, X, y, Z, noise = problem
    c = 1e25 * (k.diag(X).max() + noise + y @ y)
    wide = exact.fit_gp(k + Constant(c), X, y, noise_variance=noise)
    fit = fit_gp(k, X, y, noise_variance=noise, trend="constant")
    assert_close(
        fit.mean(Z),
        wide.mean(Z),
        within=DIGITS * size_of_f(wide.mean, X, y, Z) + 1e-13 * abs(y).max(),
    )
    assert_close(fit.variance(Z), wide.variance(Z), within=DIGITS * wide.variance(Z))
    likelihood = wide.log_marginal_likelihood + np.log(2 * np.pi * c) / 2
    assert_close(fit.log_marginal_likelihood, likelihood, within=DIGITS * (1 + abs(likelihood)))


@given(gentle, st.sampled_from([3.0, -0.5, 1e3]))
def test_a_known_mean_shifts_the_posterior_mean(problem, shift):
    k, X, y, Z, noise = problem
    mean = shift * abs(y).max()
    fit, centred = (
        fit_gp(k, X, y, noise_variance=noise, mean=mean),
        fit_gp(k, X, y - mean, noise_variance=noise),
    )
    assert_close(
        fit.mean(Z), mean + centred.mean(Z), within=DIGITS * (abs(mean) + abs(fit.mean(Z)))
    )


@given(gentle, st.sampled_from([None, "constant"]), st.data())
def test_a_weight_of_2_is_a_repeated_row_and_one_of_0_a_missing_row(problem, trend, data):
    k, X, y, Z, ridge = problem
    counts = [2, *data.draw(st.lists(st.integers(0, 3), min_size=len(X) - 1, max_size=len(X) - 1))]
    weighted = fit_ridge(k, X, y, ridge=ridge, trend=trend, weights=counts)
    repeated = fit_ridge(k, X.repeat(counts, axis=0), y.repeat(counts), ridge=ridge, trend=trend)
    size = abs(y).max() + abs(repeated.predict(Z))
    assert_close(weighted.predict(Z), repeated.predict(Z), within=DIGITS * size)
    assert_close(weighted.objective, repeated.objective, within=DIGITS * y @ y)


@given(gentle, st.integers(1, 5), st.sampled_from([0.001, 1000.0]))
def test_a_spline_passes_through_its_points_and_has_no_scale(problem, order, scale):
    """Rescaling the points changes r² log r only by a polynomial that the trend absorbs."""
    _, X, y, Z, _ = problem
    X, first = np.unique(X.round(1), axis=0, return_index=True)
    assume(len(X) > 2)
    y, spline = y[first], {"ridge": 0, "trend": ["constant", "linear", "quadratic"][order // 2]}
    fit, scaled = (fit_ridge(Polyharmonic(order), c * X, y, **spline) for c in (1, scale))
    within = 1e-5 * size_of_f(fit.predict, X, y, Z)
    assert_close(fit.predict(X), y, within=1e-5 * abs(y).max())
    assert_close(scaled.predict(scale * Z), fit.predict(Z), within=within)


@given(with_trend(regressions(dims=1, max_rows=7, least_ridge=1e-17).map(without_ties)))
def test_kriging_keeps_two_digits_however_small_the_noise_and_wherever_the_points(problem):
    k, X, y, Z, noise, trend = problem
    fit, true = (f(k, X, y, noise_variance=noise, trend=trend) for f in (fit_gp, exact.fit_gp))
    assert_close(fit.coef, true.coef, within=SURE * abs(true.coef).max())
    assert_close(fit.mean(Z), true.mean(Z), within=SURE * size_of_f(true.mean, X, y, Z))
    assert_close(fit.variance(Z), true.variance(Z), within=SURE * true.variance(Z))
    likelihood = true.log_marginal_likelihood
    assert_close(fit.log_marginal_likelihood, likelihood, within=SURE * max(abs(likelihood), 1))


def monomials(X, trend):
    rows = np.column_stack([np.ones(len(X)), X])[:, : None if trend != "constant" else 1]
    i, j = np.triu_indices(rows.shape[1])
    return rows[:, i] * rows[:, j] if trend == "quadratic" else rows


@fewer(4)
@given(trends, st.sampled_from([0.1, 1e-3]), st.integers(0, 999))
def test_kriging_solves_the_bordered_system(trend, noise, seed):
    """[[K + vI, P], [Pᵀ, 0]] [a, b] = [y, 0], here in the plane and for two targets."""
    rng, k = np.random.default_rng(seed), 2 * RBF(0.8)
    X, y, Z = rng.normal(size=(9, 2)), rng.normal(size=(9, 2)), rng.normal(size=(3, 2))
    P, Q = monomials(X, trend), monomials(Z, trend)
    A = np.block([[k(X) + noise * np.eye(9), P], [P.T, 0 * P.T @ P]])
    a, b = np.split(np.linalg.solve(A, np.vstack([y, 0 * P.T @ y])), [9])
    cross, within = np.hstack([k(Z, X), Q]), DIGITS * np.linalg.cond(A)
    for tier in kmref, exact:
        gp = tier.fit_gp(k, X, y, noise_variance=noise, trend=trend)
        ridge = tier.fit_ridge(k, X, y, ridge=noise, trend=trend)
        assert_close([gp.mean(Z), ridge.predict(Z)], [cross @ np.vstack([a, b])] * 2, within=within)
        assert_close([gp.trend_at(Z), ridge.trend_at(Z)], [Q @ b] * 2, within=within)
        assert_close(gp.covariance(Z), k(Z) - cross @ np.linalg.solve(A, cross.T), within=within)
        assert_close(ridge.rkhs_norm**2, np.sum(a * (k(X) @ a), axis=0), within=within)
    got, true = (
        [*kmref.likelihood_gradient(fit).values()]
        for fit in (fit_gp(k, X, y, noise_variance=noise, trend=trend), gp)
    )
    assert_close(got, true, within=1e-6 * np.abs(true))

"""How many digits ridge, the GP and kernel PCA keep in float64, beside the certified tier."""

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from kmref import (
    RBF,
    exact,
    fit_gp,
    fit_linear_classifier,
    fit_pca,
    fit_ridge,
    likelihood_gradient,
    ridge_path,
)
from kmref.linalg import dot, total, true_values
from kmref.strategies import GENTLE, classifications, kernels_with_points, regressions
from kmref.testing import assert_at_most, assert_close
from properties import fewer
from properties.test_certified_fits import without_ties

SURE = 1e-2  # an output is computed again in balls once its likely error nears a thousandth

# Ridges so small that float64 is at its edge, or past it, for kernels of full and of low rank.
problems = regressions(dims=1, least_ridge=1e-17).map(without_ties)


def size_of_f(true, X, y, Z):
    """The larger of f at each new point and f on the data. If f is 0, a billionth of y."""
    return np.maximum(abs(true(Z)), max(abs(true(X)).max(), 1e-9 * abs(y).max()))


@given(problems)
def test_ridge_keeps_two_digits_of_every_output_however_small_the_ridge(problem):
    k, X, y, Z, ridge = problem
    fit, true = fit_ridge(k, X, y, ridge=ridge), exact.fit_ridge(k, X, y, ridge=ridge)
    assert_close(fit.coef, true.coef, within=SURE * abs(true.coef).max())
    assert_close(fit.predict(Z), true.predict(Z), within=SURE * size_of_f(true.predict, X, y, Z))
    assert_close(fit.rkhs_norm, true.rkhs_norm, within=SURE * true.rkhs_norm)
    assert_close(fit.objective, true.objective, within=SURE * true.objective)


@given(problems)
def test_a_variance_keeps_two_digits_however_far_below_the_prior(problem):
    """A covariance keeps them beside the product of the two deviations."""
    k, X, y, Z, noise = problem
    fit, true = fit_gp(k, X, y, noise_variance=noise), exact.fit_gp(k, X, y, noise_variance=noise)
    deviations = np.sqrt(variances := true.variance(Z))
    assert_close(fit.variance(Z), variances, within=SURE * variances)
    within = SURE * np.outer(deviations, deviations)
    assert_close(fit.covariance(Z), true.covariance(Z), within=within)


@given(problems)
def test_a_mean_and_an_interval_keep_two_digits_of_the_function(problem):
    k, X, y, Z, noise = problem
    fit, true = fit_gp(k, X, y, noise_variance=noise), exact.fit_gp(k, X, y, noise_variance=noise)
    size, (low, high) = size_of_f(true.mean, X, y, Z), true.interval(Z)
    assert_close(fit.mean(Z), true.mean(Z), within=SURE * size)
    assert_close(fit.interval(Z), [low, high], within=SURE * (size + high - low))


@given(problems)
def test_the_likelihood_keeps_two_digits_and_its_gradient_six(problem):
    """The likelihood, a logarithm, keeps two decimals where it is near 0."""
    k, X, y, _, noise = problem
    fit, true = fit_gp(k, X, y, noise_variance=noise), exact.fit_gp(k, X, y, noise_variance=noise)
    likelihood = true.log_marginal_likelihood
    assert_close(fit.log_marginal_likelihood, likelihood, within=SURE * max(abs(likelihood), 1))
    got, wanted = (np.array([*likelihood_gradient(each).values()]) for each in (fit, true))
    assert_close(got, wanted, within=1e-6 * abs(wanted) + 1e-28)


@given(problems)
def test_a_path_keeps_two_digits_at_each_ridge_that_it_solves(problem):
    k, X, y, Z, ridge = problem
    path = ridge_path(k, X, y, ridges=[ridge, 1e3 * ridge, 1e18 * ridge])
    for i in np.flatnonzero(path.solved[:2]):
        true = exact.fit_ridge(k, X, y, ridge=path.ridges[i])
        assert_close(path.coef[i], true.coef, within=SURE * abs(true.coef).max())
        within = SURE * size_of_f(true.predict, X, y, Z)
        assert_close(path.predict(Z)[i], true.predict(Z), within=within)
        left_out = [
            y[j] - exact.fit_ridge(k, X[rest], y[rest], ridge=true.ridge).predict(X[[j]])[0]
            for j, rest in enumerate(~np.eye(len(X), dtype=bool))
        ]
        within = SURE * np.abs(left_out).max() + 1e-15 * abs(y).max()
        assert_close(path.loo_residuals[i], left_out, within=within)


@given(classifications(["linear"], regime=[*GENTLE, "offset"], dims=1))
def test_the_linear_classifier_keeps_twelve_decimals_of_its_decision_at_any_offset(problem):
    _, X, y, _ = problem
    assume(np.ptp(X) > 0)

    def least_squares(x, y):
        x, mean = x - total(x) / len(x), total(y) / len(y)
        return mean + x * dot(x, y) / dot(x, x)

    true = true_values(least_squares, (X[:, 0], np.where(y == y.max(), 1.0, -1.0)))[""]
    assert_close(fit_linear_classifier(X, y).decision(X), true, within=1e-12)


@given(kernels_with_points(min_rows=3, max_rows=6, dims=2), st.integers(1, 3))
def test_an_eigenvalue_of_pca_is_within_its_resolution_of_the_truth(sample, count):
    """So is the squared length of its scores, and the scores of X as new points have its root."""
    k, X = sample
    fit, (lower, upper) = fit_pca(k, X, count), exact.pca_eigenvalues(k, X, count)
    for mu in fit.eigenvalues, np.square(fit.scores).sum(axis=0):
        assert_at_most(lower, mu, within=2 * fit.resolution)
        assert_at_most(mu, upper, within=2 * fit.resolution)
    assert_close(fit.transform(X), fit.scores, within=fit.resolution**0.5)


@pytest.mark.parametrize("decade", range(6, 18))
@fewer(25)
@given(seed=st.integers(0, 999))
def test_a_gp_on_crowded_points_keeps_its_digits_at_each_decade_of_noise(decade, seed):
    """One output after another outgrows float64. The data are smooth, or else pure noise."""
    rng, k, noise = np.random.default_rng([seed, decade]), 1e4 * RBF(), 10.0 ** (4 - decade)
    X, Z = rng.uniform(0, 3, 30), np.array([0.7, 2.0, 3.5, 6.0])
    y = np.column_stack([np.sin(X), 1e-6 * rng.normal(size=len(X))])
    fit, true = fit_gp(k, X, y, noise_variance=noise), exact.fit_gp(k, X, y, noise_variance=noise)
    size = np.maximum(abs(true.mean(Z)), abs(true.mean(X)).max(axis=0))
    assert_close(fit.mean(Z), true.mean(Z), within=SURE * size)
    assert_close(fit.variance(Z), true.variance(Z), within=SURE * true.variance(Z))
    got, wanted = (np.array([*likelihood_gradient(each).values()]) for each in (fit, true))
    assert_close(got, wanted, within=1e-6 * abs(wanted))

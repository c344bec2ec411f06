"""A Gaussian process, given y = f(X) + noise. Below, A = K + diag(noise) and k* = k(X, z)."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.linalg import inv, solve
from scipy.linalg import cholesky, solve_triangular
from scipy.special import ndtr

from kmref import fit_gp, fit_ridge, sample_prior
from kmref.strategies import GENTLE, kernels_with_points, regressions
from kmref.testing import U, assert_at_most, assert_close, assert_psd, rounding_of_solve
from properties import fewer


@st.composite
def with_uneven_noise(draw, problems):
    """A regression problem in which each point has its own noise variance."""
    k, X, y, Z, level = draw(problems)
    return k, X, y, Z, level * draw(st.sampled_from([1, 30])) ** np.linspace(0, 1, len(X))


observations = with_uneven_noise(regressions(least_ridge=1e-11))


def errors(k, X, y, Z, noise):
    """Bounds on the rounding errors of the posterior mean and covariance at Z.

    f(z) less its prediction is vᵀf, for v = (−A⁻¹k*, 1). So a change E in the matrix of all the
    points moves the covariance by vᵀEv, and the mean by vᵀE A⁻¹y.
    """
    E = rounding_of_solve(k, np.vstack([X, Z]), np.pad(noise, (0, len(Z))))
    A = k(X) + np.diag(noise)
    v = abs(np.vstack([solve(A, k(X, Z)), np.eye(len(Z))]))
    return v.T @ E[:, : len(X)] @ abs(solve(A, y)), v.T @ E @ v


@given(regressions())
def test_the_posterior_mean_is_ridge_regression(problem):
    """The ridge is the noise variance."""
    k, X, y, Z, noise = problem
    gp, ridge = fit_gp(k, X, y, noise_variance=noise), fit_ridge(k, X, y, ridge=noise)
    error, _ = errors(k, X, y, Z, np.full(len(X), noise))
    assert_close(gp.mean(Z), ridge.predict(Z), within=2 * error)


@given(observations)
def test_a_variance_is_never_negative_and_never_above_the_prior(data):
    k, X, y, Z, noise = data
    variance = fit_gp(k, X, y, noise_variance=noise).variance(Z)
    assert_at_most(0, variance)
    assert_at_most(variance, k.diag(Z), within=errors(*data)[1].diagonal())


@given(observations)
def test_the_posterior_covariance_is_the_prior_less_what_the_data_explain(data):
    """k(z, z′) − k*ᵀA⁻¹k*′, which is PSD. Its diagonal holds the variances."""
    k, X, y, Z, noise = data
    fit, (_, error) = fit_gp(k, X, y, noise_variance=noise), errors(*data)
    V = solve_triangular(cholesky(k(X) + np.diag(noise), lower=True), k(X, Z), lower=True)
    textbook = k(Z) - V.T @ V
    assert_close(fit.covariance(Z), textbook, within=2 * error)
    assert_close(fit.variance(Z), textbook.diagonal(), within=2 * error.diagonal())
    assert_psd(fit.covariance(Z), within=error)


@given(observations)
def test_one_more_point_never_raises_a_variance(data):
    k, X, y, Z, noise = data
    before = fit_gp(k, X[1:], y[1:], noise_variance=noise[1:])
    after = fit_gp(k, X, y, noise_variance=noise)
    error = errors(k, X[1:], y[1:], Z, noise[1:])[1] + errors(*data)[1]
    assert_at_most(after.variance(Z), before.variance(Z), within=error.diagonal())


@given(observations)
def test_the_posterior_is_the_prior_for_the_next_point(data):
    """Conditioning on one point at a time, as a Kalman filter does, is conditioning on all."""
    k, X, y, Z, noise = data
    before = fit_gp(k, X[1:], y[1:], noise_variance=noise[1:])
    after, points = fit_gp(k, X, y, noise_variance=noise), np.vstack([X[:1], Z])
    m, C = before.mean(points), before.covariance(points)
    gain, surprise = C[1:, 0] / (C[0, 0] + noise[0]), y[0] - m[0]

    # The errors of `before` go through the update, and those of `after` are no larger.
    dm, dC = errors(k, X[1:], y[1:], points, noise[1:])
    dC[0, 0] += 4 * U * noise[0]
    v = abs(np.vstack([gain, np.eye(len(Z))]))
    mean_error = v.T @ (dm + dC[0] * abs(surprise) / (C[0, 0] + noise[0]))
    assert_close(after.mean(Z), m[1:] + gain * surprise, within=2 * mean_error)
    assert_close(after.covariance(Z), C[1:, 1:] - np.outer(gain, C[0, 1:]), within=2 * v.T @ dC @ v)


@given(regressions(regime=GENTLE, least_ridge=1e-6), st.integers(0, 2**32))
def test_draws_have_the_mean_and_covariance_of_the_posterior(problem, seed):
    """Within eight standard errors. A product xz has a variance of at most 2 var(x) var(z)."""
    k, X, y, Z, noise = problem
    fit, count = fit_gp(k, X, y / max(abs(y).max(), 1), noise_variance=noise), 20_000
    draws = fit.sample(Z, count, rng=seed) - fit.mean(Z)
    deviations = np.sqrt(fit.variance(Z)) + 1e3 * U * abs(fit.mean(Z))  # each draw is rounded
    assert_close(draws.mean(axis=0), 0, within=8 * deviations / count**0.5)
    within = 8 * np.outer(deviations, deviations) * (2 / count) ** 0.5
    assert_close(draws.T @ draws / count, fit.covariance(Z), within=within)


def likelihood_error(k, X, y, noise):
    """A change E in A moves yᵀA⁻¹y by aᵀEa and log det A by tr A⁻¹E. The logarithms round too."""
    A, E = k(X) + np.diag(noise), rounding_of_solve(k, X, noise)
    a, logarithms = abs(solve(A, y)), abs(np.log(np.linalg.cholesky(A).diagonal())) + 1
    return a @ E @ a + (abs(inv(A)) * E).sum() + 4 * (len(X) + 4) * U * logarithms.sum()


@given(observations)
def test_the_likelihood_is_the_product_of_one_step_predictions(data):
    """p(y) = p(y₁ | y₂, …, yₙ) p(y₂, …, yₙ)"""
    k, X, y, _, noise = data
    before = fit_gp(k, X[1:], y[1:], noise_variance=noise[1:])
    after = fit_gp(k, X, y, noise_variance=noise)
    surprise, spread = y[0] - before.mean(X[:1])[0], before.variance(X[:1])[0] + noise[0]
    step = -(surprise**2 / spread + np.log(2 * np.pi * spread)) / 2

    dm, dC = (error.item() for error in errors(k, X[1:], y[1:], X[:1], noise[1:]))
    error = abs(surprise / spread) * dm + ((surprise / spread) ** 2 + 1 / spread) * dC
    error += likelihood_error(k, X, y, noise) + likelihood_error(k, X[1:], y[1:], noise[1:])
    assert_close(after.log_marginal_likelihood, before.log_marginal_likelihood + step, within=error)


@fewer(5)
@given(kernels_with_points(regime=GENTLE, max_rows=4), st.integers(0, 2**32))
def test_draws_from_the_prior_have_the_kernel_as_their_covariance(sample, seed):
    (k, X), count = sample, 20_000
    draws, deviations = sample_prior(k, X, count, rng=seed), np.sqrt(k.diag(X))
    within = 8 * np.outer(deviations, deviations) * (2 / count) ** 0.5
    assert_close(draws.T @ draws / count, k(X), within=within)


@fewer(5)
@given(regressions(regime=GENTLE, least_ridge=1e-3), st.floats(0.01, 0.999))
def test_an_interval_holds_its_share_of_the_normal_distribution(problem, level):
    """Here for two targets, and for a noise at the new points that is not that of the data."""
    k, X, y, Z, noise = problem
    y, new = np.outer(y / (abs(y).max() or 1), [1, -2]) * noise**0.5, noise * np.arange(1, 4)
    fit = fit_gp(k, X, y, noise_variance=noise)
    deviation = np.sqrt(fit.variance(Z) + new)[:, None]
    ends = (fit.interval(Z, level, noise_variance=new) - fit.mean(Z)) / deviation
    assert_close(ndtr(ends[1]), (1 + level) / 2, within=1e-9)
    assert_close(ndtr(ends[0]), (1 - level) / 2, within=1e-9)

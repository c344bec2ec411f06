"""Kernel ridge regression: a = (K + λI)⁻¹y minimises ‖y − Ka‖² + λaᵀKa."""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from numpy.linalg import norm, solve

from kmref import (
    Constant,
    Linear,
    exact,
    fit_least_squares_classifier,
    fit_ridge,
    fit_ridge_mean_loss,
    normalize,
    ridge_path,
)
from kmref.strategies import GENTLE, classifications, regressions
from kmref.testing import U, assert_at_most, assert_close, rounding_of_solve
from properties import fewer

problems = regressions() | regressions(targets=2)


def residual_error(k, X, a, ridge):
    """The most that rounding leaves of |y − (K + λI)a|."""
    return 2 * rounding_of_solve(k, X, ridge) @ abs(a)


def objective(k, X, y, a, ridge):
    """‖y − Ka‖² + λaᵀKa for each target, and a bound on its rounding error."""
    fitted, error = k(X) @ a, residual_error(k, X, a, ridge) + 4 * (len(X) + 4) * U * abs(y)
    value = ((y - fitted) ** 2 + ridge * a * fitted).sum(axis=0)
    return value, (error * (2 * abs(y - fitted) + 2 * ridge * abs(a) + error)).sum(axis=0)


@given(problems)
def test_the_residuals_are_the_ridge_times_the_coefficients(problem):
    """y − Ka = λa, which is where the gradient of the objective vanishes."""
    k, X, y, _, ridge = problem
    a = fit_ridge(k, X, y, ridge=ridge).coef
    assert_close(y - k(X) @ a, ridge * a, within=residual_error(k, X, a, ridge))


@given(problems)
def test_the_objective_is_the_squared_loss_plus_the_penalty(problem):
    k, X, y, _, ridge = problem
    fit = fit_ridge(k, X, y, ridge=ridge)
    value, error = objective(k, X, y, fit.coef, ridge)
    assert_close(fit.objective, value, within=error)


@given(problems, st.sampled_from([0.1, -0.1, 1e-5, -1e-5]))
def test_no_step_from_the_coefficients_lowers_the_objective(problem, size):
    k, X, y, _, ridge = problem
    a = fit_ridge(k, X, y, ridge=ridge).coef
    least, error = objective(k, X, y, a, ridge)
    newton = solve(k(X) + ridge * np.eye(len(X)), y) - a
    for step in (newton, size * a, size * np.roll(a, 1, axis=0)):
        value, more_error = objective(k, X, y, a + step, ridge)
        assert_at_most(least, value, within=error + more_error)


def squared_norm_error(fit):
    error = norm(residual_error(fit.kernel, fit.X, fit.coef, fit.ridge), axis=0)
    return error * (3 * norm(fit.coef, axis=0) + error / fit.ridge)


@given(problems)
def test_the_norm_of_the_fit_falls_as_the_ridge_grows(problem):
    """‖f‖² = aᵀKa."""
    k, X, y, _, ridge = problem
    fit, smoother = fit_ridge(k, X, y, ridge=ridge), fit_ridge(k, X, y, ridge=3 * ridge)
    a, error = fit.coef, squared_norm_error(fit)
    assert_close(fit.rkhs_norm**2, (a * (k(X) @ a)).sum(axis=0), within=error)
    error += squared_norm_error(smoother)
    assert_at_most(smoother.rkhs_norm**2, fit.rkhs_norm**2, within=error)


def quadratic_features(X):
    """1, each xₖ and each xₖxₗ: the features of 1 + x·z + (x·z)²."""
    return np.column_stack([np.ones(len(X)), X, [np.outer(x, x).ravel() for x in X]])


@given(regressions([Constant(1) + Linear() + Linear() ** 2], regime=GENTLE))
def test_the_fit_through_the_kernel_is_the_fit_on_explicit_features(problem):
    """The kernel trick: w = (ΦᵀΦ + λI)⁻¹Φᵀy is Φᵀa."""
    k, X, y, Z, ridge = problem
    fit, train, test = fit_ridge(k, X, y, ridge=ridge), quadratic_features(X), quadratic_features(Z)
    left, s, right = np.linalg.svd(train, full_matrices=False)
    w = right.T @ (s / (s**2 + ridge) * (left.T @ y))
    # A residual r moves w by at most ‖r‖/2√λ. The SVD is accurate beside ‖Φ‖, not entry by entry.
    residual = 2 * norm(rounding_of_solve(k, X, ridge)) * norm(fit.coef)
    moved = residual / ridge**0.5
    assert_close(fit.predict(Z), test @ w, within=norm(test, axis=1) * moved)
    error = moved * (2 * norm(w) + moved) + residual * norm(fit.coef)
    assert_close(fit.rkhs_norm**2, w @ w, within=error)


@given(problems)
def test_the_mean_loss_needs_a_ridge_that_is_n_times_as_large(problem):
    """‖y − Ka‖²/n + αaᵀKa is least where (K + nαI)a = y."""
    k, X, y, _, alpha = problem
    n, fit = len(X), fit_ridge_mean_loss(k, X, y, alpha=alpha)
    a = fit.coef
    assert_close(k(X) @ a + n * alpha * a, y, within=residual_error(k, X, a, n * alpha))
    value, error = objective(k, X, y, a, n * alpha)
    assert_close(fit.mean_loss_objective, value / n, within=error / n)


def path_error(k, X, ridge):
    """A path comes from an eigensolver, whose backward error is small only beside ‖K + λI‖."""
    return 2 * norm(rounding_of_solve(k, X, ridge))


@given(problems)
def test_a_path_solves_the_system_of_each_ridge(problem):
    k, X, y, _, least = problem
    ridges = [30 * least, least, 1000 * least]
    for ridge, a in zip(ridges, ridge_path(k, X, y, ridges=ridges).coef, strict=True):
        assert_close(k(X) @ a + ridge * a, y, within=path_error(k, X, ridge) * norm(a, axis=0))


@given(problems)
def test_leaving_a_point_out_needs_no_new_fit(problem):
    """The fit without point i misses yᵢ by aᵢ/(A⁻¹)ᵢᵢ, for A = K + λI."""
    k, X, y, _, ridge = problem
    path, n = ridge_path(k, X, y, ridges=[30 * ridge, ridge]), len(X)
    A, residuals, error = k(X) + ridge * np.eye(n), path.loo_residuals[1], path_error(k, X, ridge)
    for i, rest in enumerate(~np.eye(n, dtype=bool)):
        a, w = solve(A[rest][:, rest], y[rest]), solve(A[rest][:, rest], A[rest, i])
        within = error * (1 + norm(w)) * (norm(path.coef[1], axis=0) + norm(a, axis=0))
        assert_close(residuals[i], y[i] - A[i, rest] @ a, within=within)
    mean_square = np.mean(residuals**2)
    assert_close(path.loo_error[1], mean_square, within=4 * (n + 4) * U * mean_square)


gentle = regressions(regime=GENTLE, min_rows=3, least_ridge=1e-3)


@fewer(5)
@given(gentle)
def test_the_best_fit_of_a_path_has_the_least_error_on_the_points_left_out(problem):
    k, X, y, Z, least = problem
    path = ridge_path(k, X, y, ridges=least * np.array([30, 1, 1000]))
    best, fit = path.best, fit_ridge(k, X, y, ridge=path.best.ridge)
    assert_at_most(path.loo_error[path.ridges == best.ridge].item(), path.loo_error * (1 + 8 * U))
    assert_close(best.predict(Z), fit.predict(Z), within=1e-9 * abs(k(Z, X)) @ abs(fit.coef))


@fewer(5)
@given(gentle)
def test_the_condition_number_of_a_fit_is_that_of_its_balanced_system(problem):
    """It is an estimate in the 1-norm, so it is within a factor of n of that in the 2-norm."""
    k, X, y, _, ridge = problem
    true = np.linalg.cond(normalize(k(X) + ridge * np.eye(len(X))))
    for fit in fit_ridge, exact.fit_ridge:
        ratio = fit(k, X, y, ridge=ridge).condition / true
        assert_close(np.log(ratio), 0, within=np.log(3 * len(X)))


@fewer(5)
@given(classifications(regime=GENTLE, max_rows=6))
def test_the_least_squares_classifier_is_the_sign_of_ridge_regression_on_the_labels(problem):
    k, X, y, C = problem
    names = np.where(y > 0, "yes", "no")
    fit, f = fit_least_squares_classifier(k, X, names, ridge=1 / C), fit_ridge(k, X, y, ridge=1 / C)
    assert_close(fit.decision(X), f.predict(X), within=0)
    assert (fit.predict(X) == np.where(f.predict(X) > 0, "yes", "no")).all()

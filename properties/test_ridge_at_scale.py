"""Ridge regression without the Gram matrix: by conjugate gradients, or on features."""

import numpy as np
from hypothesis import assume, example, given
from hypothesis import strategies as st
from scipy.linalg import norm

from kmref import RBF, fit_feature_ridge, fit_ridge, fit_ridge_cg, nystrom
from kmref.strategies import GENTLE, Regression, regressions
from kmref.testing import U, assert_at_most, assert_close
from properties import fewer
from properties.test_nystrom import factor_error

problems = regressions(min_rows=1, max_rows=24, least_ridge=1e-4)
sizes = st.sampled_from([1, 1e-140, 1e140])
CLOUD = np.random.default_rng(0).normal(size=(300, 3))
LARGE = Regression(RBF(), CLOUD, np.sin(CLOUD[:, 0]), CLOUD[:1], 0.01)


@given(problems, sizes, st.sampled_from([3, 12, 40]))
@example(LARGE, 1, 100)
def test_conjugate_gradients_meet_the_tolerance_and_report_the_true_residual(problem, size, rank):
    """‖y − (K + λI)a‖/‖y‖"""
    k, X, y, _, ridge = problem
    assume(y.any())
    fit = fit_ridge_cg(k, X, size * y, ridge=ridge, rng=0, tol=1e-8, rank=rank)
    a = fit.coef / size
    residual = norm(y - k(X) @ a - ridge * a) / norm(y)
    error = norm(factor_error(k, X) @ abs(a)) / norm(y) + 16 * U
    assert_at_most(residual, 1e-8, within=error)
    assert_close(fit.relative_residual, residual, within=error)


@given(problems, sizes, st.integers(0, 999))
@example(LARGE, 1, 0)
def test_ridge_on_nystrom_features_of_full_rank_is_kernel_ridge(problem, size, seed):
    """The fitted values are y − λ(K + λI)⁻¹y, so an error E in K moves them by ‖Ea‖ at most."""
    k, X, y, _, ridge = problem
    fit = fit_feature_ridge(nystrom(k, X, rank=len(X), rng=seed), X, size * y, ridge=ridge)
    a = np.linalg.solve(k(X) + ridge * np.eye(len(X)), y)
    within = norm(10 * factor_error(k, X) @ abs(a) + 32 * U * abs(y))
    assert_close(fit.predict(X) / size, k(X) @ a, within=within)


@fewer(5)
@given(regressions(regime=GENTLE, least_ridge=1e-3, targets=2))
def test_an_iterative_fit_has_the_objective_and_the_norm_of_the_direct_one(problem):
    k, X, y, _, ridge = problem
    fit, direct = (
        fit_ridge_cg(k, X, y, ridge=ridge, rng=0, tol=1e-11),
        fit_ridge(k, X, y, ridge=ridge),
    )
    size = np.square(y).sum(axis=0)
    assert_close(fit.objective, direct.objective, within=1e-9 * size)
    assert_close(fit.mean_loss_objective, direct.objective / len(X), within=1e-9 * size)
    assert_close(fit.rkhs_norm**2, direct.rkhs_norm**2, within=1e-9 * size / ridge)

"""A sparse GP on inducing points S, where Q = k(X, S) k(S, S)⁺ k(S, X).

The certified tier rounds correctly, and rounding keeps order, so most of these hold exactly.
"""

import numpy as np
from hypothesis import given
from hypothesis import strategies as st

from kmref import Linear, exact, fit_sparse_gp
from kmref.strategies import GENTLE, regressions, values
from kmref.testing import assert_at_most, assert_close
from properties import fewer

KERNELS = ["rbf", "matern32", "rational_quadratic"]  # any distinct points are independent
methods = st.sampled_from(["vfe", "fitc"])


@st.composite
def with_inducing_points(draw, problems):
    """The inducing points are the test points and some of the training points."""
    k, X, y, Z, noise = draw(problems)
    return k, X, y, Z, noise, np.vstack([Z, X[: draw(st.integers(0, 3))]])


problems = with_inducing_points(regressions(KERNELS, regime=GENTLE, max_rows=6, dims=2))
hard = with_inducing_points(regressions(KERNELS, max_rows=6, dims=2))


@given(problems)
def test_the_variational_bound_is_below_the_log_marginal_likelihood(problem):
    k, X, y, _, noise, S = problem
    bound = exact.fit_sparse_gp(k, X, y, inducing=S, noise_variance=noise).objective
    assert_at_most(bound, exact.fit_gp(k, X, y, noise_variance=noise).log_marginal_likelihood)


@given(problems)
def test_one_more_inducing_point_never_lowers_the_bound(problem):
    k, X, y, _, noise, S = problem
    fewer = exact.fit_sparse_gp(k, X, y, inducing=S[1:], noise_variance=noise)
    more = exact.fit_sparse_gp(k, X, y, inducing=S, noise_variance=noise)
    assert_at_most(fewer.objective, more.objective)


@given(problems, methods)
def test_a_sparse_gp_on_all_the_points_is_the_full_gp(problem, method):
    """At S = X, Q is K."""
    k, X, y, Z, noise, _ = problem
    sparse = exact.fit_sparse_gp(k, X, y, inducing=X, noise_variance=noise, method=method)
    full = exact.fit_gp(k, X, y, noise_variance=noise)
    assert_close(sparse.objective, full.log_marginal_likelihood, within=0)
    assert_close(sparse.variance(Z), full.variance(Z), within=0)


@given(problems)
def test_fitc_is_vfe_with_the_variance_that_q_leaves_out_added_to_the_noise(problem):
    """diag(K − Q) is the variance of a GP that has seen f(S) without noise."""
    k, X, y, Z, noise, S = problem
    S = np.unique(S + 0.0, axis=0)
    left_out = exact.fit_gp(k, S, np.zeros(len(S)), noise_variance=0).variance(X)
    fitc = exact.fit_sparse_gp(k, X, y, inducing=S, noise_variance=noise, method="fitc")
    vfe = exact.fit_sparse_gp(k, X, y, inducing=S, noise_variance=noise + left_out)
    assert_close(fitc.variance(Z), vfe.variance(Z), within=1e-15 * vfe.variance(Z))


@given(hard, methods, st.sampled_from([1e-2, 1e-5, 1e-7, 1e-9, 1e-12, 0]))
def test_a_small_sparse_gp_keeps_five_digits_however_its_inducing_points_crowd(
    problem, method, gap
):
    k, X, y, Z, noise, S = problem
    given = {"inducing": np.vstack([S, S[0] + gap * (S[1] - S[0])]), "noise_variance": noise}
    fast, true = (
        fit(k, X, y, **given, method=method) for fit in (fit_sparse_gp, exact.fit_sparse_gp)
    )
    size = max(abs(true.mean(S)).max(), 1e-9 * abs(y).max())
    assert_close(fast.mean(Z), true.mean(Z), within=1e-5 * size)
    assert_close(fast.variance(X), true.variance(X), within=1e-5 * true.variance(X))
    assert_close(fast.objective, true.objective, within=1e-5 * max(abs(true.objective), 1))


@fewer(5)
@given(values(5, 2), values(5), methods)
def test_an_inducing_point_without_features_of_its_own_adds_nothing(X, y, method):
    """For the linear kernel the origin has none, and two axes span every other point."""
    S = [[0, 0], [1, 0], [0, 1], [1, 0], [2, 3]]
    sparse = fit_sparse_gp(Linear(), X, y, inducing=S, noise_variance=0.5, method=method)
    full = exact.fit_gp(Linear(), X, y, noise_variance=0.5)
    assert_close(sparse.objective, full.log_marginal_likelihood, within=1e-12)
    assert_close(sparse.covariance(S), full.covariance(S), within=1e-12)

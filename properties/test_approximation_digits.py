"""How many digits the methods for large data keep, beside ball arithmetic."""

import numpy as np
from flint import arb
from hypothesis import assume, given, reject
from hypothesis import strategies as st
from numpy.linalg import cond, norm

from kmref import (
    ConvergenceError,
    PrecisionError,
    fit_feature_ridge,
    fit_ridge_cg,
    matvec,
    nystrom,
    random_fourier,
)
from kmref.linalg import I, cholesky, true_values
from kmref.strategies import families, kernels_with_points, regressions
from kmref.testing import U, assert_at_most, assert_close, rounding_of

TINY = 1e-300
STATIONARY = families(lambda k: k.has_spectrum)
seeds = st.integers(0, 9)


def true(definition, *arguments):
    return true_values(definition, arguments)[""]


@given(regressions(max_rows=6))
def test_a_product_keeps_its_digits_beside_the_sizes_of_its_terms(problem):
    """The error is that of the entries, and n roundings of |K||v|."""
    k, X, v, Z, _ = problem
    error = (rounding_of(k, Z, X) + len(X) * U * abs(k(Z, X))) @ abs(v) + TINY
    assert_close(matvec(k, Z, X, v), true(lambda k, Z, X, v: k(Z, X) @ v, k, Z, X, v), within=error)


@given(kernels_with_points(min_rows=2, max_rows=5), st.integers(1, 4), seeds)
def test_nystrom_is_the_true_projection_to_the_rounding_of_its_weights(sample, rank, seed):
    """With w = k(S, S)⁻¹k(S, x), the scale is √k(x, x) + Σ|wⱼ|√k(sⱼ, sⱼ). Residuals round up."""
    k, X = sample
    assume(k.diag(X).min() > 1e-200)
    phi = nystrom(k, X, rank=rank, rng=seed)

    def projection(k, S, X):
        A = cholesky(k(S))
        K = A.quadratic_form(k(S, X), k(S, X))
        return {"K": K, "missed": k(X) - K, "w": A.solve(k(S, X))}

    K, missed, w = true_values(projection, (k, phi.landmarks, X)).values()
    scale = k.diag(X) ** 0.5 + k.diag(phi.landmarks) ** 0.5 @ abs(w)
    unit = 64 * U + 8 * (rounding_of(k, X).diagonal() / k.diag(X)).max()
    assert_close(phi(X) @ phi(X).T, K, within=unit * np.outer(scale, scale))
    for got in phi.residual(X), phi.residual(X.copy()[::-1])[::-1]:
        assert_close(got, missed.diagonal(), within=unit * scale**2)
        assert_at_most(missed.diagonal(), got)
    assert_close(phi.trace_error, missed.trace(), within=unit * scale @ scale)
    assert_at_most(missed.trace() / k.diag(X).sum(), phi.error, within=4 * U * phi.error)


@given(kernels_with_points(STATIONARY, max_rows=3, extremes=True), seeds)
def test_fourier_features_keep_ten_digits_of_their_amplitude_at_any_offset(sample, seed):
    k, X = sample
    phi = random_fourier(k, dims=X.shape[1], features=4, rng=seed, form="phase")
    waves = true(lambda X, w, b: (X @ w.T + b).map(arb.cos), X, phi.frequencies, phi.phases)
    assert_close(phi(X) / phi.amplitude, waves, within=(X.shape[1] + 3) * 4e-12)


@given(regressions(STATIONARY, max_rows=6, least_ridge=1e-12), st.sampled_from([2, 4, 8]), seeds)
def test_ridge_on_features_loses_only_the_digits_of_its_condition_number(problem, count, seed):
    """The error is uκ, beside ‖w‖ + ‖y‖/‖Φ‖. Near κ = 1e13 the fit is refused."""
    k, X, y, Z, ridge = problem
    phi = random_fourier(k, dims=X.shape[1], features=count, rng=seed)
    Phi = phi(X)
    system = Phi.T @ Phi if len(X) >= count else Phi @ Phi.T
    kappa = cond(system + ridge * np.eye(len(system)))
    try:
        fit = fit_feature_ridge(phi, X, y, ridge=ridge)
    except PrecisionError:
        assert kappa > 1e12
        reject()
    w = true(lambda P, y, ridge: cholesky(P.T @ P + ridge * I).solve(P.T @ y), Phi, y, ridge)
    error = 32 * U * kappa * (norm(w) + norm(y) / norm(Phi, 2))
    assert_close(fit.weights, w, within=error)
    assert_close(fit.predict(Z), phi(Z) @ w, within=error * norm(phi(Z), axis=1))


@given(regressions(max_rows=6, least_ridge=1e-20), st.sampled_from([0, 6]))
def test_conjugate_gradients_meet_the_tolerance_for_the_true_matrix_or_refuse(problem, rank):
    k, X, y, _, ridge = problem
    try:
        a = fit_ridge_cg(k, X, y, ridge=ridge, rng=0, rank=rank, tol=1e-6).coef
    except (ConvergenceError, PrecisionError):
        assert ridge < 1e-7 * k.diag(X).max()
        reject()
    residual = true(lambda k, X, y, a, ridge: y - k(X) @ a - ridge * a, k, X, y, a, ridge)
    assert_at_most(norm(residual), 4e-6 * norm(y))

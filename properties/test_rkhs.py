"""The space of functions of a kernel: its inner product, its eigenfunctions and its norm."""

import numpy as np
from hypothesis import assume, given
from hypothesis import strategies as st
from scipy.interpolate import CubicSpline

from kmref import Brownian, Polyharmonic, Precomputed, fit_gp, fit_ridge, spectrum
from kmref.strategies import GENTLE, kernels_with_points, values
from kmref.testing import U, assert_at_most, assert_close, assert_psd

samples = kernels_with_points(regime=GENTLE, min_rows=2, max_rows=6)
# A ridge of K's largest entry keeps the condition number under 8. This allowance is calibrated.
CONDITIONED = 1024 * U


@given(samples, values(6))
def test_the_inner_product_with_the_kernel_at_a_point_is_the_value_there(sample, y):
    """The reproducing property. With g = k(z, ·), f(z) = ⟨f, g⟩ = (‖f + g‖² − ‖f − g‖²)/4."""
    k, X = sample
    n, K = len(X), k(X)
    assume(1e-100 < (ridge := K.max()) < 1e100)
    f, g = ridge * y[:n], K[0] + ridge * np.eye(n)[0]  # the targets whose fits are f and k(x₀, ·)
    plus, minus = fit_ridge(k, X, np.column_stack([f + g, f - g]), ridge=ridge).rkhs_norm
    value = fit_ridge(k, X, f, ridge=ridge).predict(X[:1])
    assert_close((plus**2 - minus**2) / 4, value, within=CONDITIONED * ridge)


@given(samples)
def test_the_posterior_variance_is_the_worst_squared_error_over_functions_of_norm_1(sample):
    """The mean w·f(X) misses f(z) by ⟨f, k(z, ·) − Σ wᵢk(xᵢ, ·)⟩, and the noise adds v‖w‖²."""
    k, X = sample
    K = k(X)
    assume(1e-100 < (noise := K.max()) < 1e100)
    fit = fit_gp(k, X[1:], np.eye(len(X) - 1), noise_variance=noise)
    w = fit.mean(X[:1])[0]
    miss = np.append(1, -w)
    assert_close(fit.variance(X[:1]), miss @ K @ miss + noise * w @ w, within=CONDITIONED * noise)


@given(st.lists(st.floats(0, 1), min_size=1, max_size=8), st.integers(1, 2000))
def test_mercers_series_rises_to_the_brownian_kernel(x, m):
    """min(x, z) = Σ 2 sin ωx sin ωz/ω², for ω = (j − ½)π. Past m terms, under 2/π²m is left."""
    omega = (np.arange(m) + 0.5) * np.pi
    features = np.sqrt(2) * np.sin(np.outer(x, omega)) / omega
    rest, rounding = Brownian()(x) - features @ features.T, (m + 32) * U
    assert_psd(rest, within=rounding)
    assert_at_most(rest, 2 / (np.pi**2 * m), within=rounding)


@given(st.integers(1, 60))
def test_the_eigenvalues_of_a_gram_matrix_over_n_tend_to_mercers(n):
    """On n midpoints, those of min(x, z) are 1/(2n sin(ω/2n))², which tends to 1/ω²."""
    x, omega = (np.arange(n) + 0.5) / n, (np.arange(n) + 0.5) * np.pi
    mu = spectrum(Brownian()(x) / n)
    assert_close(mu, (2 * n * np.sin(omega / (2 * n))) ** -2, within=8 * (n + 4) * U)
    assert_close(mu, omega**-2, within=1 / (4 * n**2))


@given(st.lists(st.integers(1, 4), min_size=3, max_size=6), values(6))
def test_the_cubic_kernel_gives_the_natural_spline_and_its_norm_is_the_bending(steps, y):
    """For |x − z|³/12 with a linear trend, ‖f‖² = ∫f″². f″ is linear between the points."""
    x, y = np.cumsum(steps), np.round(y[: len(steps)], 6)
    fit = fit_ridge((1 / 12) * Polyharmonic(3), x, y, ridge=0, trend="linear")
    natural, z = CubicSpline(x, y, bc_type="natural"), np.linspace(x[0], x[-1], 9)
    a, b = natural(x[:-1], 2), natural(x[1:], 2)
    bending, weight = np.diff(x) @ (a * a + a * b + b * b) / 3, abs(fit.coef).sum()
    within = 32 * U * (weight * np.ptp(x) ** 3 / 12 + 2)  # the terms of f; 32 is calibrated
    assert_close(fit.predict(z), natural(z), within=within)
    assert_close(fit.rkhs_norm**2, bending, within=within * (weight + within))


@given(st.lists(st.text("ab", max_size=8), min_size=1, max_size=6), st.integers(1, 3), values(6))
def test_matches_between_strings_are_a_kernel_whose_features_count_words(texts, p, y):
    """The spectrum kernel counts the pairs of places where s and t have the same p letters."""
    words = [[s[i : i + p] for i in range(len(s) - p + 1)] for s in texts]
    k = Precomputed([[sum(u == v for u in s for v in t) for t in words] for s in words])
    F = np.array([[s.count(u) for u in sorted(set().union(*words))] for s in words])
    rows, y = np.arange(len(texts)), y[: len(texts)]
    assert k.is_definite
    w = np.linalg.solve(F.T @ F + 64 * np.eye(F.shape[1]), F.T @ y)  # no entry of K passes 64
    assert_close(fit_ridge(k, rows, y, ridge=64).predict(rows), F @ w, within=CONDITIONED)

"""The error estimates and second routes that keep a result right where the first route fails."""

import numpy as np
import pytest
from mpmath import mp

import kmref
from kmref import RBF, Linear
from kmref.kernels.bounds import matrix_bound
from kmref.linalg.pivoting import PartialCholesky
from kmref.methods.nystrom import choose_landmarks
from properties import formulas
from tests.test_classification_solvers import noisy

X = np.random.default_rng(0).normal(size=(30, 2))


@pytest.mark.parametrize("x", [0.99, 0.993, 0.997, 1.001, 1.003, 1.007])
def test_the_nystrom_error_is_never_under_the_truth_though_the_kernel_rounds_coarsely(x):
    """The landmark is at right angles to the point, so the residual is exactly k(x, x)."""
    kernel, point = kmref.Polynomial(200, 1, 0), [[x, 0]]
    true = kmref.exact.diag(kernel, point)[0]
    assert true <= kmref.nystrom(kernel, point, landmarks=[[0, 1]]).trace_error < true * (1 + 1e-11)


def test_nystrom_trusts_a_diagonal_that_was_repaired():
    phi = kmref.nystrom(kmref.ExpDot().normalized(), [30, 31, 32], rank=3, rng=0)
    assert phi.rank == 3 and phi.error < 1e-13


@pytest.mark.parametrize(
    ("kernel", "offset"), [(Linear(), 100), (kmref.Laplacian(1e6), 0), (RBF(100), 0)], ids=str
)
def test_a_moderate_cancellation_costs_no_digits(kernel, offset):
    points = X[:6] + offset
    with mp.workprec(200):
        H = mp.eye(6) - mp.ones(6) / 6
        true = float(max(mp.eigsy(H * formulas.gram(kernel, points, points) * H)[0]))
    fit = kmref.fit_pca(kernel, points, 1)
    assert abs(fit.eigenvalues[0] - true) <= fit.resolution < 1e-13 * true


def test_the_duality_gap_allows_for_the_rounding_of_each_margin():
    close = kmref.fit_svm(Linear(), [-2.0, 2.0], [0, 1], C=0.13)
    assert close.duality_gap >= close.alpha @ (close.rounding + close.margins - 1) > 0


def test_a_residual_that_was_only_rounding_is_not_drawn_for_ever():
    cholesky = PartialCholesky(kmref.Constant(1), X[:3], 3, keep=True)
    cholesky.residual += 1e-9
    choose_landmarks(cholesky, np.random.default_rng(0))
    assert cholesky.rank == 1


def test_a_large_bound_has_both_triangles():
    assert matrix_bound(kmref.Constant(1), *[np.ones((400, 1))] * 2).all()


@pytest.mark.parametrize("ridge", [4e-6, 2e-6])
def test_a_norm_of_many_points_keeps_three_digits(ridge):
    X, y = noisy(260, 2)
    w = np.linalg.solve(X.T @ X + ridge * np.eye(2), X.T @ y)
    fit = kmref.fit_ridge(kmref.Linear(), X, y, ridge=ridge)
    assert fit.rkhs_norm == pytest.approx(np.linalg.norm(w), rel=1e-3)


@pytest.mark.parametrize(("n", "m"), [(0, 0), (2, 3)])
def test_a_bound_has_the_shape_of_the_matrix(n, m):
    assert matrix_bound(kmref.Constant(1), X[:n], X[:m]).shape == (n, m)


def test_the_condition_estimate_repeats_itself_and_is_near_the_truth():
    """Constant vectors miss the least eigenvalue of this matrix, so the start must be random."""
    first, second = (kmref.fit_gp(RBF(), [0, 0.1], [1, 2], noise_variance=0.01) for _ in range(2))
    assert first.condition == pytest.approx(np.linalg.cond(RBF()([0, 0.1]) + np.eye(2) / 100))
    first, second = (kmref.fit_gp(RBF(0.2), X, X[:, 0], noise_variance=1) for _ in range(2))
    assert first.condition == second.condition


def test_the_condition_estimate_where_entries_are_negative():
    fit = kmref.fit_gp(Linear(), [1, -1], [1, 2], noise_variance=0.01)
    assert fit.condition == pytest.approx(201)


def test_draws_from_a_posterior_that_cancellation_left_indefinite():
    points, Z = np.linspace(0, 3, 12), np.linspace(0.1, 2.9, 40)
    fit = kmref.fit_gp(RBF(), points, np.sin(points), noise_variance=1e-8)
    scores = (fit.sample(Z, 400, rng=0) - fit.mean(Z)) / np.sqrt(fit.variance(Z))
    np.testing.assert_allclose(scores.std(axis=0), 1, atol=0.2)


@pytest.mark.parametrize("scale", [2.0**-80, 2.0**80])
def test_a_norm_that_cancels_is_found_at_any_scale(scale):
    fit = kmref.fit_ridge(scale * RBF(9), X, np.sign(X[:, 0]), ridge=1e-10 * scale)
    with mp.workprec(200):
        K, a = formulas.gram(fit.kernel, X, X), mp.matrix(fit.coef.tolist())
        assert fit.rkhs_norm == pytest.approx(float(mp.sqrt((a.T * K * a)[0])), rel=1e-12, abs=0)


def test_each_pivot_of_a_batch_is_kept_by_its_own_chance():
    """After either long point, the short one has about half of the residual."""
    points, rng = [[3, 0, 0], [3, 1, 0], [0, 0, 1]], np.random.default_rng(0)
    maps = (kmref.nystrom(Linear(), points, rank=2, rng=rng) for _ in range(500))
    share = np.mean([phi.landmarks[:, 2].any() for phi in maps])
    assert share == pytest.approx(1 / 20 + 9 / 20 / 2 + 10 / 20 / 1.9, abs=0.1)

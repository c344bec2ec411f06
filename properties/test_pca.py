"""Kernel PCA finds the eigenvalues μ of the centred Gram matrix, and the scores √μ·u."""

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from kmref import RBF, Laplacian, Linear, RationalQuadratic, exact, fit_pca
from kmref.strategies import GENTLE, kernels_with_points, point_sets
from kmref.testing import U, assert_close, rounding_of_solve
from properties import fewer

# In most of these, centring cancels nearly all of K.
REGIMES = (*GENTLE, "wide_kernel", "offset", "timestamps", "near_duplicates", "outlier")
components = st.integers(1, 3)


@given(kernels_with_points(regime=REGIMES, min_rows=4, extremes=True), components)
def test_the_eigenvalues_keep_ten_digits_however_much_centring_cancels(sample, count):
    """That is, of the largest one. The certified tier proves an enclosure of each."""
    k, X = sample
    lower, upper = exact.pca_eigenvalues(k, X, count)
    within = upper - lower + 2e-10 * upper[0]
    assert_close(fit_pca(k, X, count).eigenvalues, lower, within=within)


@given(point_sets((*REGIMES, "mixed_scales", "many_columns"), min_rows=6, max_rows=16), components)
@example(np.random.default_rng(0).normal(size=(1033, 4)) * [1, 2, 3, 4] + 1e10, 3)
def test_with_the_linear_kernel_it_is_plain_pca_at_any_offset(points, count):
    """μ are the squared singular values of the centred points, and a score is a projection."""
    fit = fit_pca(Linear(), points[2:], count)
    scores = np.vstack([fit.transform(points[:2]), fit.scores])
    moved = points - points[2]
    moved -= moved[2:].mean(axis=0)
    _, sigma, axes = np.linalg.svd(moved[2:], full_matrices=False)
    mu, error = np.pad(sigma**2, (0, 4)), 64 * sum(points.shape) * U * sum(sigma**2)
    assert_close(fit.eigenvalues, mu[:count], within=error)
    for j in range(count):
        # An axis is fixed but for its sign only where its eigenvalue stands apart (Davis–Kahan).
        if (gap := abs(np.delete(mu, j) - mu[j]).min()) > 4 * error:
            projections = moved @ axes[j]
            sign = np.sign(scores[2:, j] @ projections[2:])
            sizes = np.linalg.norm(moved, axis=1) + abs(moved[2:]).max()
            within = error / gap * sigma[0] / sigma[j] * sizes
            assert_close(sign * scores[:, j], projections, within=within)


@given(point_sets(GENTLE, min_rows=4), components, st.sampled_from([1.0, 1e-3]))
def test_the_preimages_solve_the_ridge_problem_from_scores_to_points(X, count, ridge):
    """On the training scores S, they are k(S, S)·A, where A is what they leave of X, over λ."""
    fit = fit_pca(k := RBF(2.0), X, count)
    points = fit.preimage(fit.scores, ridge=ridge)
    A, E = (X - points) / ridge, rounding_of_solve(k, fit.scores, ridge)
    within = 4 * len(X) / ridge * (E @ (abs(A) + abs(X))).max()
    assert_close(k(fit.scores) @ A, points, within=within + 1e-300)


WIDE = RBF(1e5), 3 * RBF(1e6) + Linear(), RationalQuadratic(2.0, 1e4), Laplacian(1e9)


@pytest.mark.parametrize("k", WIDE, ids=repr)
@fewer(25)
@given(seed=st.integers(0, 999))
def test_a_kernel_so_wide_that_it_is_nearly_constant_still_has_its_components(k, seed):
    X = np.random.default_rng(seed).normal(size=(7, 2))
    fit, (mu, _) = fit_pca(k, X, 2), exact.pca_eigenvalues(k, X, 2)
    assert_close(fit.scores.T @ fit.scores, np.diag(mu), within=2e-10 * mu[0])
    assert_close(fit.transform(X), fit.scores, within=1e-9 * mu[0] ** 0.5)
    assert fit.rank == 2


@fewer(3)
@given(kernels_with_points(regime=GENTLE, min_rows=4), components)
def test_the_scores_are_orthogonal_and_their_squared_lengths_are_the_eigenvalues(sample, count):
    """SᵀS = diag(μ), since the scores are √μ·u for orthonormal eigenvectors u."""
    k, X = sample
    fit = fit_pca(k, X, count)
    assert_close(fit.scores.T @ fit.scores, np.diag(fit.eigenvalues), within=2 * fit.resolution)

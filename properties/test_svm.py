"""The SVM maximises Σα − ½αᵀQα with 0 ≤ α ≤ C and y·α = 0. The margin of a point is y·f(x)."""

import numpy as np
from hypothesis import given

from kmref import fit_svm, svm_dual_matrix
from kmref.strategies import classifications
from kmref.testing import U, assert_at_most, assert_close, assert_psd, rounding_of

problems = classifications(max_rows=67)


def margins_of(fit, k, X, y):
    """The margins, and their rounding. The bias takes on the rounding of one support vector."""
    lengths, alpha = np.sqrt(k.diag(X)), abs(fit.coef)
    sums = (len(X) + 22) * U * (1 + lengths * (lengths @ alpha)) + U * abs(fit.bias)
    error = 2 * (rounding_of(k, X) @ alpha + sums)
    return y * (k(X) @ fit.coef + fit.bias), error + error[alpha > 0].min()


def dual_value(K, y, coef):
    return y @ coef - coef @ K @ coef / 2


def primal_value(K, C, coef, margins):
    return coef @ K @ coef / 2 + C * np.maximum(1 - margins, 0).sum()


@given(classifications())
def test_the_dual_problem_is_concave(problem):
    """Qᵢⱼ = yᵢyⱼ k(xᵢ, xⱼ) is PSD."""
    k, X, y, _ = problem
    Q = svm_dual_matrix(k, X, y)
    assert_close(Q, np.outer(y, y) * k(X), within=2 * rounding_of(k, X))
    assert_psd(Q, within=rounding_of(k, X))


@given(problems)
def test_the_solution_is_feasible(problem):
    """0 ≤ α ≤ C exactly, and y·α = 0."""
    k, X, y, C = problem
    alpha = y * fit_svm(k, X, y, C).coef
    assert_at_most(0, alpha)
    assert_at_most(alpha, C)
    assert_close(y @ alpha, 0, within=2 * len(X) * U * alpha.sum())


@given(problems)
def test_the_solution_meets_the_kkt_conditions(problem):
    """A margin is at least 1 unless α = C, and at most 1 unless α = 0."""
    k, X, y, C = problem
    fit = fit_svm(k, X, y, C, tolerance=1e-10)
    alpha, (margins, error) = y * fit.coef, margins_of(fit, k, X, y)
    residuals = np.maximum((alpha < C) * (1 - margins), (alpha > 0) * (margins - 1)).clip(0)
    assert_at_most(residuals, 1e-10, within=error)
    assert_close(fit.kkt_residuals, residuals, within=error)


@given(problems)
def test_the_fit_reports_its_dual_and_primal_values_and_their_gap(problem):
    """The primal is ½‖w‖² + C Σ max(0, 1 − margin)."""
    k, X, y, C = problem
    fit = fit_svm(k, X, y, C)
    margins, error = margins_of(fit, k, X, y)
    dual, primal = dual_value(k(X), y, fit.coef), primal_value(k(X), C, fit.coef, margins)
    dual_error = abs(fit.coef) @ error
    primal_error = dual_error + C * error[margins < 1 + error].sum()
    assert_close(fit.dual_objective, dual, within=dual_error)
    assert_close(fit.primal_objective, primal, within=primal_error)
    assert_close(fit.duality_gap, primal - dual, within=primal_error)


def gap_allowed(fit, k, X, y):
    """However large C is, only the rounding of the margins may keep the gap above its tolerance."""
    return 1e-10 * dual_value(k(X), y, fit.coef) + 16 * abs(fit.coef) @ margins_of(fit, k, X, y)[1]


@given(problems)
def test_the_duality_gap_closes(problem):
    k, X, y, C = problem
    fit = fit_svm(k, X, y, C, tolerance=1e-10)
    assert_at_most(0, fit.duality_gap)
    assert_at_most(fit.duality_gap, gap_allowed(fit, k, X, y))


@given(problems)
def test_the_dual_value_is_under_every_primal_value(problem):
    """Weak duality, against multiples of the fit's own w and b."""
    k, X, y, C = problem
    fit, K = fit_svm(k, X, y, C), k(X)
    margins, error = margins_of(fit, k, X, y)
    for factor in (0, 0.5, 0.999, 1, 1.001, 2):
        primal = primal_value(K, C, factor * fit.coef, factor * (margins - error / 2))
        assert_at_most(fit.dual_objective, primal, within=4 * abs(fit.coef) @ error)


@given(problems)
def test_the_primal_value_is_over_every_feasible_dual_value(problem):
    """Weak duality, against mixtures of the fit's α and one that is even within each class."""
    k, X, y, C = problem
    fit, K, class_sizes = fit_svm(k, X, y, C), k(X), (y[:, None] == y).sum(axis=1)
    even = y * abs(fit.coef).max() * class_sizes.min() / class_sizes
    error = 4 * abs(fit.coef) @ margins_of(fit, k, X, y)[1]
    for share in (0, 1e-3, 0.1, 1):
        coef = share * even + (1 - share) * fit.coef
        sums = 4 * (len(X) + 32) * U * abs(coef) @ abs(K) @ abs(coef)
        assert_at_most(dual_value(K, y, coef), fit.primal_objective, within=error + sums)


@given(problems)
def test_swapping_the_labels_negates_w(problem):
    """α need not be unique, but w is: a fit is within √(2·gap) of it."""
    k, X, y, C = problem
    fit, swapped = fit_svm(k, X, y, C), fit_svm(k, X, -y, C)
    gap, (_, error) = gap_allowed(fit, k, X, y), margins_of(fit, k, X, y)
    assert_close(swapped.dual_objective, dual_value(k(X), y, fit.coef), within=gap)
    within = 2 * np.sqrt(gap) * np.sqrt(k.diag(X)) + error
    assert_close(k(X) @ swapped.coef, -k(X) @ fit.coef, within=within)

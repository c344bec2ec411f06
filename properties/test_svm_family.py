"""The ν-SVM, SVR, the one-class SVM, and weights: each is optimal, and ν bounds two shares."""

import itertools

import numpy as np
from hypothesis import given, reject
from hypothesis import strategies as st

import kmref
from kmref import PrecisionError, exact
from kmref.strategies import classifications, values
from kmref.testing import U, assert_at_most, assert_close, rounding_of
from properties import fewer

levels = st.sampled_from([1.0, 0.0, 2.0, 0.25, 30.0])
shares = st.sampled_from([0.5, 0.1, 0.3, 0.9, 1.0])


@st.composite
def with_weights(draw, problems):
    """The SVM's problems, with a weight for each row. The first of each class has the weight 1."""
    k, X, y, C = draw(problems)
    weights = np.array(draw(st.lists(levels, min_size=len(X), max_size=len(X))))
    weights[[y.argmin(), y.argmax()]] = 1
    return k, X, y, C, weights


weighted = with_weights(classifications(min_rows=3))


def fitted(method, *arguments, **options):
    try:
        return getattr(kmref, method)(*arguments, **options)
    except PrecisionError:
        reject()


def values_of(fit, k, X):
    """f(X), and its rounding. The bias takes on that of the support vectors."""
    lengths, alpha = np.sqrt(k.diag(X)), abs(fit.coef)
    sums = (len(X) + 22) * U * (lengths * (lengths @ alpha) + abs(fit.bias))
    error = 2 * (rounding_of(k, X) @ alpha + sums)
    return k(X) @ fit.coef + fit.bias, error + error[alpha > 0].max(initial=0)


def assert_kkt(slope, a, low, high, within):
    """Nothing can go downhill: the slope is ≥ 0 where a can rise, and ≤ 0 where it can fall."""
    assert_at_most(low, a)
    assert_at_most(a, high)
    assert_at_most(np.where(a < high, -slope, 0), 0, within=within)
    assert_at_most(np.where(a > low, slope, 0), 0, within=within)


def feasible_nu(share, y, weights):
    return share * 2 * min(weights[y < 0].sum(), weights[y > 0].sum()) / weights.sum()


@given(weighted)
def test_a_weight_scales_the_box_of_its_row(problem):
    """The KKT conditions hold with 0 ≤ αᵢ ≤ wᵢC."""
    k, X, y, C, w = problem
    fit = fitted("fit_svm", k, X, y, C, weights=w)
    f, error = values_of(fit, k, X)
    assert_kkt(y * f - 1, y * fit.coef, 0, w * C, within=1e-10 + error)
    assert_close(fit.coef.sum(), 0, within=2 * len(X) * U * abs(fit.coef).sum())


@given(weighted, shares)
def test_the_nu_svm_is_the_svm_whose_alphas_add_up_to_nu_n_C(problem, share):
    k, X, y, _, w = problem
    fit = fitted("fit_nu_svm", k, X, y, nu := feasible_nu(share, y, w), weights=w)
    (f, error), half = values_of(fit, k, X), nu * w.sum() * fit.C / 2
    assert_kkt(y * f - 1, y * fit.coef, 0, w * fit.C, within=1e-10 + error)
    for label in (-1, 1):
        assert_close(fit.coef[y == label].sum(), label * half, within=8 * len(X) * U * half)


@given(weighted, shares)
def test_nu_lies_between_the_shares_of_margin_errors_and_of_support_vectors(problem, share):
    k, X, y, _, w = problem
    fit = fitted("fit_nu_svm", k, X, y, nu := feasible_nu(share, y, w), weights=w)
    f, error = values_of(fit, k, X)
    assert_at_most(w @ (y * f < 1 - 1e-10 - error) / w.sum(), nu, within=64 * U)
    assert_at_most(nu, w[fit.support].sum() / w.sum(), within=64 * U)


@given(weighted, st.data(), st.sampled_from([0.1, 0.0, 1.0]))
def test_svr_has_a_coefficient_only_on_or_outside_its_tube(problem, data, epsilon):
    """The KKT conditions: a is 0 inside the tube, ±wC outside it, and adds up to 0."""
    k, X, _, C, w = problem
    y = data.draw(values(len(X)))
    fit = fitted("fit_svr", k, X, y, C, epsilon, weights=w)
    f, error = values_of(fit, k, X)
    assert_kkt(f - y + epsilon, np.maximum(fit.coef, 0), 0, w * C, within=4e-10 + error)
    assert_kkt(f - y - epsilon, np.minimum(fit.coef, 0), -w * C, 0, within=4e-10 + error)
    assert_close(fit.coef.sum(), 0, within=4 * len(X) * U * abs(fit.coef).sum())


@given(weighted, shares)
def test_the_one_class_svm_meets_the_kkt_conditions(problem, nu):
    """f ≥ 0 unless α is the weight, f ≤ 0 unless α = 0, and Σα = νΣw."""
    k, X, _, _, w = problem
    fit = fitted("fit_one_class", k, X, nu, weights=w)
    f, error = values_of(fit, k, X)
    assert_kkt(f, fit.coef, 0, w, within=1e-10 * abs(fit.bias) + 4 * error)
    assert_close(fit.coef.sum(), nu * w.sum(), within=4 * len(X) * U * w.sum())


@given(weighted, shares)
def test_nu_lies_between_the_shares_of_outliers_and_of_support_vectors(problem, nu):
    k, X, _, _, w = problem
    fit = fitted("fit_one_class", k, X, nu, weights=w)
    assert_at_most(w @ (fit.predict(X) == -1) / w.sum(), nu, within=64 * U)
    assert_at_most(nu, w[fit.support].sum() / w.sum(), within=64 * U)


MACHINES = {
    "fit_svm": lambda X, y, C, w: (X, y, C),
    "fit_nu_svm": lambda X, y, C, w: (X, y, feasible_nu(0.7, y, w)),
    "fit_svr": lambda X, y, C, w: (X, y + np.sin(X[:, 0]), C, 0.1),
    "fit_one_class": lambda X, y, C, w: (X, 0.4),
}


@given(weighted, st.sampled_from(list(MACHINES)))
def test_every_machine_closes_its_duality_gap(problem, method):
    """The proved gap is under the tolerance, but for what the rounding of f costs."""
    k, X, y, C, w = problem
    fit = fitted(method, k, *MACHINES[method](X, y, C, w), weights=w)
    gap, size = exact.duality_gap(fit), abs(fit.dual_objective)
    assert_at_most(0, gap)
    assert_at_most(gap, 1e-10 * size, within=16 * abs(fit.coef) @ values_of(fit, k, X)[1] + 1e-300)
    assert_at_most(gap, 4 * fit.duality_gap, within=1e-11 * size + 1e-300)


@given(weighted, st.sampled_from(["fit_svm", "fit_svr", "fit_one_class"]))
def test_a_weight_of_0_is_a_missing_row_and_a_weight_of_2_a_repeated_one(problem, method):
    """α need not be unique, but w is: each fit is within √(2·gap) of it."""
    k, X, y, C, w = problem
    copies = np.repeat(np.arange(len(X)), (w := np.minimum(np.ceil(w), 2)).astype(int))
    fit = fitted(method, k, *MACHINES[method](X, y, C, w), weights=w)
    plain = fitted(method, k, *MACHINES[method](X[copies], y[copies], C, w))
    gaps = exact.duality_gap(fit) + exact.duality_gap(plain)
    within = 2 * np.sqrt(gaps) * np.sqrt(k.diag(X)) + 2 * values_of(fit, k, X)[1]
    assert_close(k(X) @ fit.coef, k(X, X[copies]) @ plain.coef, within=within)
    assert_close(fit.coef[w == 0], 0, within=0)


@given(classifications(min_rows=6), st.integers(3, 5))
def test_several_classes_are_fitted_in_pairs_which_then_vote(problem, classes):
    """The pair i < j is optimal on its rows, and votes for i where f > 0. Ties go to the first."""
    k, X, _, C = problem
    fit = fitted("fit_svm", k, X, y := np.arange(len(X)) % classes, C)
    votes, decisions = np.zeros((len(X), classes)), fit.decision(X)
    for p, (i, j) in enumerate(itertools.combinations(range(classes), 2)):
        signs, error = 1.0 * (y == i) - (y == j), values_of(fit.machines[p], k, X[fit.rows[p]])[1]
        slopes, alpha = signs * decisions[:, p] - 1, signs * fit.coef[:, p]
        assert_kkt(slopes, alpha, 0, C * abs(signs), within=1e-10 + 2 * error.max())
        votes[np.arange(len(X)), np.where(decisions[:, p] > 0, i, j)] += 1
    assert_close(fit.predict(X), votes.argmax(axis=1), within=0)


@fewer(3)
@given(weighted, st.sampled_from(list(MACHINES)))
def test_every_machine_reports_its_own_errors_and_meets_its_primal(problem, method):
    """The errors are the targets less f(X), and the primal and dual values enclose the optimum."""
    k, X, y, C, w = problem
    arguments = MACHINES[method](X, y, C, w)
    fit = fitted(method, k, *arguments, weights=w)
    (f, error), targets = values_of(fit, k, X), 0 if method == "fit_one_class" else arguments[1]
    assert_close(fit.errors, targets - f, within=error + 4 * U * np.abs(targets))
    assert_at_most(fit.kkt_residuals, 4e-10 * (1 + abs(fit.bias)), within=4 * error)
    gap, size = fit.primal_objective - fit.dual_objective, abs(fit.dual_objective)
    assert_at_most([-gap, gap - fit.duality_gap], 4 * U * (size + fit.duality_gap))

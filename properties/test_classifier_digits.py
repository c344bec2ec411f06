"""The digits that each output of the SVM and the perceptron keeps, against the certified tier."""

import numpy as np
from hypothesis import example, given, reject
from hypothesis import strategies as st

import kmref
from kmref import RBF, Linear, Polynomial, PrecisionError, exact
from kmref.linalg import true_values
from kmref.strategies import classifications
from kmref.testing import U, assert_at_most, assert_close, rounding_of


@st.composite
def cancelling(draw, plain):
    """Offset points, very wide kernels, and a huge C on the same points under both labels."""
    _, X, y, _ = draw(plain)
    offset = 10.0 ** draw(st.integers(0, 9))
    return draw(
        st.sampled_from(
            [
                (Linear(), X + offset, y, 1.0),
                (Polynomial(2), X + offset**0.5, y, 1.0),
                (RBF(offset), X, y, offset),
                (RBF(), np.vstack([X, X + 0.01 / offset]), np.append(y, -y), 100 * offset),
            ]
        )
    )


plain = classifications([RBF()], regime=["ordinary", "lattice"], max_rows=5, dims=1)
problems = classifications(max_rows=6, dims=2) | cancelling(plain)


def unless_refused(fit, *arguments):
    try:
        return fit(*arguments)
    except PrecisionError:
        reject()


def outputs(k, X, Z, y, a, b):
    Ka = k(X, X) @ a
    return {"decision": k(Z, X) @ a + b, "margins": y * (Ka + b), "dual": y @ a - a @ Ka / 2}


def truth(fit, y, Z):
    """What the fit's own coefficients and bias give with the true kernel."""
    return true_values(outputs, (fit.kernel, fit.X, Z, y, fit.coef, fit.bias))


@given(problems)
def test_margins_and_kkt_residuals_keep_three_digits_and_what_rounding_says(problem):
    fit = unless_refused(kmref.fit_svm, *problem)
    true, a, C = truth(fit, fit.y, fit.X[:1])["margins"], fit.alpha, fit.C
    within = rounding_of(fit.kernel, fit.X) @ a + 2 * U * (abs(true) + abs(fit.bias))
    assert_close(
        fit.margins, true, within=np.minimum(within, 16 * fit.rounding + 4 * U * abs(true))
    )
    assert_close(fit.margins, true, within=2e-3 * np.maximum(abs(true), 1))
    residuals = np.maximum(np.where(a < C, 1 - true, 0), np.where(a > 0, true - 1, 0)).clip(0)
    assert_close(fit.kkt_residuals, residuals, within=within + 2 * U)


@given(problems)
def test_the_dual_objective_keeps_ten_digits_and_the_gap_bounds_the_rest(problem):
    """The gap is what holds the coefficients and the bias: ‖w − w*‖² is at most twice the gap."""
    fit = unless_refused(kmref.fit_svm, *problem)
    dual, gap = truth(fit, fit.y, fit.X[:1])["dual"], exact.duality_gap(fit)
    assert_close(fit.dual_objective, dual, within=1e-10 * dual)
    assert_close(fit.primal_objective, dual + gap, within=1e-10 * dual + 2 * fit.duality_gap)
    assert_at_most(gap, 2 * fit.duality_gap, within=1e-11 * dual)
    assert_close(fit.relative_gap, fit.duality_gap / dual, within=fit.relative_gap / 500)
    assert_at_most(fit.relative_gap, 1e-3)


@given(problems, st.sampled_from(["fit_svm", "fit_perceptron"]))
@example((RBF(1e5), np.array([[0.0], [1.0]]), np.array([-1.0, 1.0]), 1.0), "fit_perceptron")
def test_each_decision_keeps_three_digits_of_itself_and_each_label_is_right(problem, method):
    k, X, y, C = problem
    fit = unless_refused(getattr(kmref, method), k, X, y, C if method == "fit_svm" else 3)
    Z = np.vstack([X, X + (np.roll(X, 1, axis=0) - X) * 0.499999999])
    true, found = truth(fit, y, Z)["decision"], unless_refused(fit.decision, Z)
    assert_close(found, true, within=1e-3 * abs(true) + 5e-324)
    assert_close(fit.predict(Z)[true != 0], np.sign(true[true != 0]), within=0)


@given(problems)
def test_the_perceptron_counts_the_mistakes_of_the_true_scores(problem):
    k, X, y, _ = problem
    fit, a = unless_refused(kmref.fit_perceptron, k, X, y, 2), np.zeros(len(y))
    for _, i in np.ndindex(2, len(y)):
        # The factor keeps the sign of a score far below the range of float64.
        score = true_values(lambda k, z, X, a: k(z, X) @ a * 2**2000, (k, X[i : i + 1], X, a))[""]
        if score == 0 and a.any() and not k(X[i : i + 1], X[a != 0]).all():
            reject()
        a[i] += y[i] * (y[i] * score.item() <= 0)
    assert_close(fit.coef, a, within=0)

"""The SVM and the perceptron against independent statements, on the paths for large sizes too."""

import mpmath
import numpy as np
import pytest

import kmref
from kmref.methods import gram_rows
from kmref.methods.svm_solver import exchange, newton, solve
from kmref.methods.svm_solver.dual import Dual
from kmref.methods.svm_solver.factor import Factor
from kmref.methods.svm_solver.smo import smo


def noisy(n, d, seed=0):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n, d))
    return X, np.where(np.sin(2 * X[:, 0]) + X[:, -1] + rng.normal(size=n) / 2 > 0, 1.0, -1.0)


def assert_optimal(fit, X, y, gap=1e-10):
    K, a, C = fit.kernel(X), fit.coef, fit.C
    margins = y * (K @ a + fit.bias)
    dual, primal = y @ a - a @ K @ a / 2, a @ K @ a / 2 + C * np.maximum(1 - margins, 0).sum()
    assert np.all((y * a >= 0) & (y * a <= C))
    assert abs(a.sum()) <= 1e-13 * np.abs(a).sum()
    assert primal - dual <= gap * dual
    assert fit.dual_objective == pytest.approx(dual, rel=gap)
    assert fit.margins == pytest.approx(margins, abs=10 * gap)


@pytest.fixture(params=["the whole matrix", "all rows kept", "30 rows kept"])
def any_cache(request, monkeypatch):
    if request.param != "the whole matrix":
        monkeypatch.setattr(gram_rows, "_WHOLE", 400)
    if request.param == "30 rows kept":
        monkeypatch.setattr(gram_rows, "_FITS", 0)
        monkeypatch.setattr(gram_rows, "_CACHE_BYTES", 8 * 600 * 30)


@pytest.mark.parametrize(
    ("kernel", "d", "C"),
    [
        (kmref.RBF(1.0), 2, 1),
        (kmref.RBF(1.0), 2, 300),
        (kmref.Laplacian(2.0), 8, 10),
        (kmref.Linear(), 3, 100),
        (kmref.RBF(300.0), 2, 1),
    ],
    ids=str,
)
def test_working_sets_reach_the_optimum(kernel, d, C, any_cache):
    X, y = noisy(600, d)
    assert_optimal(kmref.fit_svm(kernel, X, y, C), X, y)


@pytest.mark.parametrize("kernel", [kmref.RBF(0.7), kmref.Linear()], ids=str)
@pytest.mark.parametrize("without", ["leaps", "SMO"])
def test_each_fallback_reaches_the_optimum_alone(kernel, without, monkeypatch):
    if without == "leaps":
        monkeypatch.setattr(newton, "_leap", lambda *arguments: None)
    monkeypatch.setattr(solve, "approach", lambda *arguments: None)
    X, y = noisy(120, 2)
    assert_optimal(kmref.fit_svm(kernel, X, y, 30), X, y)


@pytest.mark.parametrize(("n", "d", "C"), [(150, 6, 20), (700, 12, 5), (500, 40, 1e4)])
def test_exchanges_reach_the_optimum_alone(n, d, C, any_cache, monkeypatch):
    monkeypatch.setattr(solve, "newton_step", None)
    X, y = noisy(n, d)
    assert_optimal(kmref.fit_svm(kmref.RBF.from_gamma(2 / d), X, y, C), X, y)


def after_smo(kernel, X, y, C, steps):
    dual, rows = Dual(gram_rows.Rows(kernel, X), y, C), np.arange(len(y))
    dual.move(rows, smo(dual, rows, 1e-9, steps)[0])
    return dual


@pytest.mark.parametrize("kernel", [kmref.RBF(), kmref.Linear() + kmref.RBF()], ids=str)
def test_smo_reaches_the_optimum_alone(kernel):
    X, y = noisy(40, 3)
    best = kmref.fit_svm(kernel, X, y, 2).coef
    assert after_smo(kernel, X, y, 2, 5000).a == pytest.approx(best, abs=1e-6)


@pytest.mark.parametrize("kernel", [kmref.RBF(0.6), kmref.RBF(1.5)], ids=str)
def test_an_exchange_that_fails_leaves_no_trace(kernel):
    dual = after_smo(kernel, *noisy(400, 2), 1e3, 200)
    before = dual.a.tolist(), dual.residual.tolist()
    assert len(dual.free()) >= 50
    assert not exchange.exchange(dual)
    assert (dual.a.tolist(), dual.residual.tolist(), dual.factor) == (*before, None)


@pytest.mark.parametrize("free", [range(2, 9), range(2, 12), range(4, 9), [0, 3, 4, 7, 8, 10]])
def test_a_factor_solves_for_other_rows_than_its_own(free):
    X, _ = noisy(12, 3)
    K, r, rows = kmref.RBF()(X), X[:, 0], np.arange(12)
    factor = Factor(lambda i, j: K[np.ix_(i, j)], np.isin(rows, range(2, 9)))
    step, bias = factor.solve(free := np.isin(rows, free), r, 0.3)
    assert not step[~free].any()
    assert step.sum() == pytest.approx(-0.3, abs=1e-13)
    assert (K @ step + bias)[free] == pytest.approx(r[free], abs=1e-13)


def test_every_way_to_the_rows_gives_the_same_numbers(any_cache):
    X, _ = noisy(1300, 2)
    K, rows = kmref.RBF()(X), gram_rows.Rows(kmref.RBF(), X)
    i, j = np.array([9, 0, 400, 7, 1299]), np.array([3, 1200, 0])
    for count in (10, 1300):
        a = X[:, 0] * (np.arange(1300) < count)
        rows.anticipate(count)
        assert rows.combination(a) == pytest.approx(K @ a, abs=1e-12)
        assert rows.block(i, j) == pytest.approx(K[np.ix_(i, j)], abs=1e-15)


def test_a_stall_that_only_a_fresh_residual_shows_is_taken_for_rounding(monkeypatch):
    refresh, rng = Dual.refresh, np.random.default_rng(0)

    def rounding_badly(dual):
        refresh(dual)
        dual.residual += 5 * dual.noise() * rng.choice([-1, 1], len(dual.a))

    monkeypatch.setattr(Dual, "refresh", rounding_badly)
    X, y = noisy(450, 20)
    assert_optimal(kmref.fit_svm(kmref.RBF(4.0), X, y, 1e4, tolerance=1e-15), X, y, 1e-8)


def test_two_points_by_hand():
    fit = kmref.fit_svm(kmref.Linear(), [1.0, 5.0, 9.0], ["no", "yes", "yes"], C=7)
    assert fit.coef == pytest.approx([-1 / 8, 1 / 8, 0], abs=1e-15)
    assert fit.alpha == pytest.approx([1 / 8, 1 / 8, 0], abs=1e-15)
    assert (fit.bias, fit.dual_objective) == pytest.approx((-1.5, 1 / 8), rel=1e-14)
    assert fit.decision([3.0, 11.0]) == pytest.approx([0, 4], abs=1e-14)
    assert fit.support.tolist() == [0, 1]
    assert fit.classes.tolist() == fit.predict([2.9, 3.1]).tolist() == ["no", "yes"]


def test_without_a_free_support_vector_the_bias_is_the_middle_of_its_range():
    fit = kmref.fit_svm(kmref.Linear(), [1.0, 2.0], [-1, 1], C=0.25)
    assert (fit.coef.tolist(), fit.bias, fit.duality_gap) == ([-0.25, 0.25], -0.375, 0)


def test_defaults():
    X, y = noisy(30, 2)
    assert kmref.fit_svm(kmref.RBF(), X, y).C == 1
    assert len(kmref.fit_perceptron(kmref.RBF(), X, y).mistakes) == 10


@pytest.mark.parametrize("C", [1e4, 1e8, 1e12, 1e300])
@pytest.mark.parametrize("kernel", [kmref.RBF(0.5), kmref.Matern(0.8), kmref.Linear()], ids=str)
def test_a_hard_margin_is_certified_however_large_C_is(kernel, C):
    X = np.random.default_rng(1).normal(size=(14, 2))
    X[:, 0] += np.sign(X[:, 0]) / 2
    fit = kmref.fit_svm(kernel, X, X[:, 0] > 0, C)
    assert kmref.exact.duality_gap(fit) <= 1e-10 * fit.dual_objective


def test_a_loose_tolerance_is_kept_and_the_gap_is_the_true_one():
    X, y = noisy(150, 2)
    fit = kmref.fit_svm(kmref.RBF(), X, y, 3, tolerance=0.05)
    assert 1e-8 < fit.relative_gap <= 0.05
    assert 1e-8 < fit.kkt_residuals.max() <= 0.05
    assert fit.duality_gap == pytest.approx(kmref.exact.duality_gap(fit), rel=1e-8)
    assert fit.relative_gap == pytest.approx(fit.primal_objective / fit.dual_objective - 1)


@pytest.mark.parametrize("tolerance", [1e-10, 0.1])
@pytest.mark.parametrize("seed", range(3))
def test_the_certified_gap_against_mpmath(seed, tolerance):
    X, y = noisy(12, 1, seed)
    fit = kmref.fit_svm(kmref.RBF(0.5), X, y, 3, tolerance=tolerance)
    with mpmath.workprec(300):
        x, a = (np.array([mpmath.mpf(v) for v in values]) for values in (X[:, 0], fit.coef))
        K = np.array([[mpmath.exp(-2 * (p - q) ** 2) for q in x] for p in x])
        primal = a @ K @ a / 2 + 3 * np.maximum(1 - y * (K @ a + fit.bias), 0).sum()
        weights = [abs(a[y == label].sum()) for label in (-1, 1)]
        a = a * np.where(y > 0, min(weights) / weights[1], min(weights) / weights[0])
        gap = primal - (y @ a - a @ K @ a / 2)
        assert gap <= kmref.exact.duality_gap(fit) <= gap * (1 + 1e-12) + 1e-30


@pytest.mark.parametrize("n", [40, 600])
def test_the_perceptron_against_integer_weights(n, any_cache):
    """Whole numbers give many scores of exactly 0, each of which is a mistake."""
    rng = np.random.default_rng(n)
    X = rng.integers(-2, 3, (n, 3))
    y = np.where(X @ [2, -1, 1] + rng.integers(-1, 2, n) > 0, 1, -1)
    w, counts, mistakes = np.zeros(3, int), [0] * n, [0] * 4
    for epoch, i in np.ndindex(4, n):
        if y[i] * (w @ X[i]) <= 0:
            w += y[i] * X[i]
            counts[i] += 1
            mistakes[epoch] += 1
    fit = kmref.fit_perceptron(kmref.Linear(), X, y, epochs=4)
    assert (fit.counts.tolist(), fit.mistakes.tolist()) == (counts, mistakes)
    assert fit.coef.tolist() == (counts * y).tolist()
    assert fit.decision(X).tolist() == (X @ w).tolist()
    assert fit.predict(X).tolist() == np.where(X @ w > 0, 1, -1).tolist()
    assert not fit.converged


def test_the_perceptron_converges_with_its_first_clean_epoch():
    fits = [kmref.fit_perceptron(kmref.Linear(), [2, -1], [1, 0], epochs) for epochs in (1, 2)]
    assert [fit.converged for fit in fits] == [False, True]


@pytest.mark.parametrize(
    ("X", "y"),
    [
        ([[3, 3], [-1, 3], [0, 2], [3, 1], [1, 1], [1, 2]], [1, -1, 1, -1, 1, 1]),
        ([[0, 0], [-2, -2], [1, 0], [-3, 2], [-1, 1], [-1, 2]], [1, -1, -1, -1, -1, 1]),
    ],
)
def test_where_a_newton_step_pins_every_row_that_could_move(X, y):
    assert kmref.fit_svm(kmref.Polynomial(2), X, y, C=1e-6).relative_gap <= 1e-10

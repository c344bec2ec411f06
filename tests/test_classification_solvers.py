"""The SVM and the perceptron against independent statements, on the paths for large sizes too."""

import mpmath
import numpy as np
import pytest

import kmref
from kmref.linalg import decomposition, rows
from kmref.linalg.smo import smo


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
    monkeypatch.setattr(rows, "_WHOLE", 1e9 if request.param == "the whole matrix" else 0)
    if request.param == "30 rows kept":
        monkeypatch.setattr(rows, "_MOST_BYTES", 8 * 600 * 30)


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
def test_newton_steps_reach_the_optimum_where_smo_only_frees_a_few_rows(kernel, monkeypatch):
    monkeypatch.setattr(rows, "_WHOLE", 0)
    monkeypatch.setattr(decomposition, "smo", lambda *given: smo(*given[:-2], 3, True) and False)
    X, y = noisy(60, 2)
    assert_optimal(kmref.fit_svm(kernel, X, y, 30), X, y)


@pytest.mark.parametrize("second_order", [True, False])
@pytest.mark.parametrize("kernel", [kmref.RBF(), kmref.Linear() + kmref.RBF()], ids=str)
def test_smo_reaches_the_optimum_alone(kernel, second_order):
    X, y = noisy(40, 3)
    K, g, a = kernel(X), -y, np.zeros(40)
    box = np.minimum(2 * y, 0), np.maximum(2 * y, 0), np.zeros(40, int)
    assert not smo(K, g, a, *box, 1e-9, 5, second_order)
    assert smo(K, g, a, *box, 1e-9, 50_000, second_order)
    assert a == pytest.approx(kmref.fit_svm(kernel, X, y, 2).coef, abs=1e-6)
    assert g == pytest.approx(K @ a - y, abs=1e-12)


def test_smo_returns_to_python_between_bounded_runs(monkeypatch):
    steps = []
    monkeypatch.setattr(rows, "_WHOLE", 0)
    monkeypatch.setattr(decomposition, "_LONGEST_CALL", 120 * 7)
    monkeypatch.setattr(decomposition, "smo", lambda *given: steps.append(given[-2]) or smo(*given))
    X, y = noisy(120, 2)
    assert_optimal(kmref.fit_svm(kmref.RBF(), X, y, 3), X, y)
    assert max(steps) == 7


def test_every_way_to_the_rows_gives_the_same_numbers(any_cache):
    X, _ = noisy(600, 2)
    K, kept, some = kmref.RBF()(X), rows.Rows(kmref.RBF(), X), np.array([9, 0, 400, 7, 599, 400])
    for count in (10, 600, 3):
        a = X[:, 0] * (np.arange(600) < count)
        assert kept @ a == pytest.approx(K @ a, abs=1e-13)
        assert kept.block(some) == pytest.approx(K[np.ix_(some, some)], abs=1e-15)


def test_a_product_keeps_no_trace_of_the_ones_before():
    X, y = noisy(50, 2)
    kept = rows.Rows(kmref.RBF(), X)
    first = kept @ y
    for scale in 1e9, 1e-3, 1e12:
        kept @ (scale * X[:, 0])
    assert kept @ y == pytest.approx(first, rel=0, abs=1e-15)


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


@pytest.mark.parametrize("C", [1e-20, 1e-200])
def test_a_tiny_C_keeps_the_boundary_in_the_middle(C):
    fit = kmref.fit_svm(kmref.Linear(), [1.0, 2.0], [-1, 1], C)
    assert fit.bias == pytest.approx(-1.5 * C, rel=1e-15, abs=0)
    assert fit.predict([1.4, 1.6]).tolist() == [-1, 1]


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
def test_small_lattices_at_a_small_C(X, y):
    assert kmref.fit_svm(kmref.Polynomial(2), X, y, C=1e-6).relative_gap <= 1e-10

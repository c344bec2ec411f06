"""Where float64 sums cancel or underflow, the classifiers give the true answer or refuse."""

from fractions import Fraction

import numpy as np
import pytest

import kmref
from kmref.linalg import sums
from kmref.methods import machine

rng = np.random.default_rng(0)


def perceptron_in_fractions(X, y, epochs):
    points = np.vectorize(Fraction)(X)
    w, counts = 0 * points[0], [0] * len(X)
    for _, i in np.ndindex(epochs, len(X)):
        if y[i] * (w @ points[i]) <= 0:
            w, counts[i] = w + int(y[i]) * points[i], counts[i] + 1
    return counts, (points @ w).astype(float)


@pytest.mark.parametrize("offset", [1e8, 1.7e9, 1e15])
def test_a_linear_perceptron_on_offset_data(offset):
    """The second column decides whenever the updates are balanced, and float64 loses it."""
    y = np.tile([1, -1], 10)
    X = np.column_stack([np.full(20, offset), rng.normal(size=20) + y / 2])
    counts, scores = perceptron_in_fractions(X, y, 5)
    fit = kmref.fit_perceptron(kmref.Linear(), X, y, 5)
    assert fit.counts.tolist() == counts
    assert fit.decision(X) == pytest.approx(scores, rel=1e-3)


def test_a_very_wide_kernel_is_not_a_constant():
    """k = 1 − r²/2ℓ² rounds to 1. After two mistakes f is a line, which parts the classes."""
    fit = kmref.fit_perceptron(kmref.RBF(1e10), [0.0, 3, 1, 2], [0, 1, 0, 1], 3)
    assert fit.mistakes.tolist() == [2, 0, 0]
    assert fit.decision([1.0, 2.0]) == pytest.approx([-1.5e-20, 1.5e-20], rel=1e-9, abs=0)


def test_a_very_narrow_kernel_is_the_nearest_neighbour():
    fit = kmref.fit_perceptron(kmref.RBF(1e-3), [0.0, 1, 10, 11], [0, 0, 1, 1], 2)
    assert fit.counts.tolist() == [1, 0, 1, 0]
    assert fit.predict([4.9, 5.1, 100]).tolist() == [0, 1, 1]
    assert np.abs(fit.decision([4.9, 5.1, 100])).max() < 1e-320


def test_inexact_terms_that_cancel_wholly_give_0():
    fit = kmref.fit_perceptron(kmref.RBF(), [-1.0, 1, 0], [0, 1, 1], 1)
    assert fit.counts.tolist() == [1, 1, 1]
    assert kmref.fit_perceptron(kmref.RBF(), [-1.0, 1], [0, 1]).decision([0.0]).tolist() == [0]


def test_ties_among_whole_numbers_and_zero_rows_need_no_balls(monkeypatch):
    monkeypatch.setattr(sums, "at_rising_precision", None)
    X, y = 1.0 * (rng.random((80, 12)) < 0.15), rng.choice([-1, 1], 80)
    assert not X.any(axis=1).all()
    fit = kmref.fit_perceptron(kmref.Linear(), X, y, 4)
    assert fit.counts.tolist() == perceptron_in_fractions(X, y, 4)[0]


def test_too_many_lost_signs_are_refused(monkeypatch):
    monkeypatch.setattr(sums, "_BUDGET", 1e5)
    X = 1e3 * rng.normal(size=(200, 3))
    with pytest.raises(kmref.PrecisionError, match=r"cancel or underflow.*rescale X"):
        kmref.fit_perceptron(kmref.RBF(), X, X[:, 0] > 0)


def test_a_score_that_overflows_is_refused():
    with pytest.raises(kmref.PrecisionError, match="overflows"):
        kmref.fit_perceptron(
            kmref.Linear(), [[1.3e154, 0], [0, 1.3e154], [9e153, 9e153]], [0, 0, 1]
        )


def test_labels_beside_the_boundary_of_an_offset_svm():
    fit = kmref.fit_svm(kmref.Linear(), 1e5 + np.array([0.1, 0.3, 2.2, 2.9]), [0, 0, 1, 1], 10)
    w = sum(Fraction(a) * Fraction(x) for a, x in zip(fit.coef, fit.X[:, 0], strict=True))
    Z = float(-Fraction(fit.bias) / w) + np.arange(-5, 6) * 1e-9
    true = [float(w * Fraction(z) + Fraction(fit.bias)) for z in Z]
    assert fit.decision(Z) == pytest.approx(true, rel=1e-3, abs=0)
    assert fit.predict(Z).tolist() == [int(value > 0) for value in true]


@pytest.mark.parametrize("most_in_balls", [1500, 0])
def test_the_dual_objective_of_contradictory_neighbours(most_in_balls, monkeypatch):
    """Every α is at C, so the gap is 0 however the margins round, but not the objective's error."""
    monkeypatch.setattr(machine, "_MOST_IN_BALLS", most_in_balls)
    x = np.array([1.1, 1.1 + 1e-11, 2.3, 2.3 + 2e-11])
    fit = kmref.fit_svm(kmref.Linear(), x, [0, 1, 0, 1], 1e9)
    w = sum(Fraction(a) * Fraction(point) for a, point in zip(fit.coef, x, strict=True))
    error = abs(fit.dual_objective - float(sum(map(Fraction, fit.alpha)) - w * w / 2))
    assert error <= (1e-15 * fit.dual_objective if most_in_balls else fit.duality_gap)


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kernel", [kmref.ExpDot(2.0), kmref.Polynomial(60)], ids=str)
def test_the_gap_allows_for_a_formula_that_magnifies_rounding(kernel, seed):
    X = 10 + np.random.default_rng(seed).normal(size=(8, 2)) / 16
    fit = kmref.fit_svm(kernel, X, np.arange(8) % 2)
    assert kmref.exact.duality_gap(fit) <= 2 * fit.duality_gap


@pytest.mark.parametrize("seed", range(8))
def test_an_outlier_with_a_tiny_coefficient(seed):
    X = np.random.default_rng(seed).normal(size=(6, 3)) * [[1e4], [1], [1], [1], [1], [1]]
    for C in 1e-3, 1.0:
        fit = kmref.fit_svm(kmref.Polynomial(2), X, np.arange(6) % 2, C)
        assert kmref.exact.duality_gap(fit) <= 1e-10 * fit.dual_objective


@pytest.mark.parametrize("lengthscale", [1e7, 1e10, 1e40])
def test_an_svm_with_a_very_wide_kernel_keeps_its_boundary_in_the_middle(lengthscale):
    """Every α is at C, and f is a line through the middle of the two outer points."""
    fit = kmref.fit_svm(kmref.RBF(lengthscale), [1.0, 2, 6, 9], [0, 0, 1, 1])
    expected = 12 * np.array([-0.1, 0.1]) / lengthscale**2
    assert fit.decision([4.9, 5.1]) == pytest.approx(expected, rel=1e-3, abs=0)


def test_copies_that_cancel_need_no_balls(monkeypatch):
    monkeypatch.setattr(sums, "at_rising_precision", None)
    X = rng.normal(size=(20, 2))
    fit = kmref.fit_svm(kmref.RBF(), np.vstack([X, X]), np.arange(40) < 20, C=1e9)
    assert not fit.decision(X + 1).any()
    assert fit.dual_objective == 4e10


def test_a_point_whose_own_kernel_value_overflows():
    fit = kmref.fit_perceptron(kmref.ExpDot(), [-1.0, 1], [0, 1])
    assert fit.decision([30.0]) == pytest.approx(2 * np.sinh(30), rel=1e-14)


def test_the_gap_allows_for_the_error_of_a_bessel_function():
    fit = kmref.fit_svm(kmref.Matern(0.8, 1.3), [0, 0, -3.01847671e-05], [1, 1, 0], C=1e6)
    assert kmref.exact.duality_gap(fit) <= fit.duality_gap

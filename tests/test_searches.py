"""Searches reach the same answer whatever they guess, and stop only when they may."""

import itertools

import numpy as np
import pytest
from scipy.spatial.distance import pdist

import kmref
from kmref.gram import heuristics
from kmref.linalg import lanczos
from kmref.methods.expansion import Expansion
from kmref.methods.norms import rkhs_norms
from tests.test_classification_solvers import noisy


def test_the_median_from_any_two_guesses(monkeypatch):
    monkeypatch.setattr(heuristics, "_KEEP_ALL", 0)
    X = np.array([[0.0], [0], [1], [2], [2], [3], [4], [4], [5]])
    for guesses in itertools.combinations_with_replacement([0, 1, 2, 4, 9, 16], 2):
        monkeypatch.setattr(heuristics, "_guesses", lambda *_, found=guesses: found)
        assert kmref.median_heuristic(X) == np.median(pdist(X))


@pytest.mark.parametrize("scale", [1e-30, 1, 1e30])
def test_lanczos_starts_again_until_no_copy_can_be_missing(scale, monkeypatch):
    """Rounding often brings in the missing copies by luck, so this Krylov space has none."""
    copies = 9 - 1e-12 * np.arange(5)

    def ideal(K, count, starts, removed):
        return scale * np.array([*copies[:starts], 6, 5, 4, 3, 2])[:count], None

    monkeypatch.setattr(lanczos, "_band_lanczos", ideal)
    values, _ = lanczos.centered_eigenpairs(np.eye(9), 7, 0.0)
    assert values / scale == pytest.approx([9, 9, 9, 9, 9, 6, 5])


def test_the_largest_score_of_every_component_is_positive():
    scores = kmref.fit_pca(kmref.RBF(), noisy(20, 2)[0], 12).scores
    assert np.array_equal(scores.max(axis=0), np.abs(scores).max(axis=0))


@pytest.mark.parametrize("C", [0.3, 3, 30])
@pytest.mark.parametrize("n", [60, 450])
def test_the_svm_meets_any_tolerance_in_both_senses(C, n):
    X, y = noisy(n, 2)
    for tolerance in 2.0 ** -np.arange(1, 10):
        fit = kmref.fit_svm(kmref.RBF(), X, y, C, tolerance=tolerance)
        assert max(fit.relative_gap, fit.kkt_residuals.max()) <= tolerance


def test_a_norm_that_cancels_takes_as_many_bits_as_it_needs():
    f = Expansion(kmref.RBF(), np.array([[0], [1e-30]]), None, np.array([1.0, -1]))
    assert rkhs_norms(f) == pytest.approx(1e-30, rel=1e-15, abs=0)


def test_every_part_of_an_expression_is_found():
    rbf, linear = kmref.RBF(), kmref.Linear()
    assert list((2 * rbf + linear).parts()) == [2 * rbf + linear, 2 * rbf, rbf, linear]

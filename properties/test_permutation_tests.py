"""A permutation test asks how many shuffles of the data reach the statistic that was observed."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from kmref import RBF, Laplacian, Linear, Polynomial, hsic, hsic_test, mmd, mmd_test
from kmref.strategies import GENTLE, kernels_with_points
from kmref.testing import assert_at_most, assert_close
from properties import fewer

COUNT = 12
seeds = st.integers(0, 999)
samples = kernels_with_points(
    regime=(*GENTLE, "wide_kernel", "offset"), min_rows=6, max_rows=7, dims=2
)


def shuffles(seed, n, count=COUNT):
    """The orders that a test draws from this seed."""
    return np.random.default_rng(seed).permuted(np.tile(np.arange(n), (count, 1)), axis=1)


def assert_counts_the_shuffles(test, observed, null):
    """p = (1 + those that reach it)/(1 + all). Each statistic here has ten digits, or is tied."""
    null, digits = np.array(null), 2e-10 * abs(observed)
    assert_close(test.statistic, observed, within=digits)
    assert_close(test.null, null, within=test.tolerance + digits + 2e-10 * abs(null))
    reached = round(test.p_value * (1 + COUNT), 9) - 1
    assert_at_most(np.sum(null > observed + digits), reached - test.ties)
    assert_at_most(reached, np.sum(null >= observed - digits))


@fewer(4)
@given(samples, st.booleans(), seeds)
def test_the_null_of_the_mmd_test_deals_the_pooled_points_again(sample, unbiased, seed):
    k, P = sample
    test = mmd_test(k, P[:2], P[2:], rng=seed, permutations=COUNT, unbiased=unbiased)
    null = [
        mmd(k, P[order[:2]], P[order[2:]], unbiased=unbiased) for order in shuffles(seed, len(P))
    ]
    assert_counts_the_shuffles(test, mmd(k, P[:2], P[2:], unbiased=unbiased), null)


def assert_pairs_the_rows_again(a, b, X, Y, unbiased, seed):
    test = hsic_test(a, b, X, Y, rng=seed, permutations=COUNT, unbiased=unbiased)
    null = [hsic(a, b, X, Y[order], unbiased=unbiased) for order in shuffles(seed, len(X))]
    assert_counts_the_shuffles(test, hsic(a, b, X, Y, unbiased=unbiased), null)


@fewer(5)
@given(samples, samples, st.booleans(), seeds)
def test_the_null_of_the_hsic_test_pairs_the_rows_again(left, right, unbiased, seed):
    (a, X), (b, Y) = left, right
    assert_pairs_the_rows_again(a, b, X[:6], Y[:6], unbiased, seed)


@pytest.mark.parametrize("unbiased", [False, True])
@pytest.mark.parametrize("k", [Polynomial(2), Laplacian()], ids=["low rank", "full rank"])
@fewer(25)
@given(seed=seeds)
def test_the_hsic_test_pairs_many_rows_again_too(k, unbiased, seed):
    X, Y = np.random.default_rng(seed).normal(size=(2, 370, 2))
    assert_pairs_the_rows_again(k, k, X, Y, unbiased, seed)


@fewer(8)
@given(st.sampled_from([Linear(), RBF(), RBF(1e9), RBF(0.1)]), st.booleans(), seeds)
def test_on_two_values_only_the_counts_matter_and_ties_are_exact(k, unbiased, seed):
    """For samples of 0s and 1s, MMD² grows with the gap between their means, for any kernel."""
    P = np.random.default_rng(seed).permutation([0.0, 1.0] * 6)
    test = mmd_test(k, P[:6], P[6:], rng=seed, permutations=1099, unbiased=unbiased)
    gaps, observed = abs(P[shuffles(seed, 12, 1099)[:, :6]].sum(axis=1) - 3), abs(P[:6].sum() - 3)
    assert_close(test.p_value, (1 + np.sum(gaps >= observed)) / 1100, within=0)
    assert_close(test.ties, np.sum(gaps == observed), within=0)

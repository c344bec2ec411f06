"""MMD and HSIC under cancellation, and their permutation tests against plain refitting."""

import itertools

import numpy as np
import pytest

import kmref

RBF, LINEAR = kmref.RBF(1.3), kmref.Linear()
both_forms = pytest.mark.parametrize("unbiased", [False, True])


def cloud(seed, *shape):
    return np.random.default_rng(seed).normal(size=shape)


def orders(n, count, seed):
    return np.random.default_rng(seed).permuted(np.tile(np.arange(n), (count, 1)), axis=1)


@both_forms
def test_an_offset_costs_no_digits(unbiased):
    X, Z = cloud(0, 9, 2) + 1e10, cloud(1, 9, 2) + 1e10
    for statistic, kernels in (kmref.mmd, [LINEAR]), (kmref.hsic, [LINEAR, LINEAR]):
        near = statistic(*kernels, X - 1e10, Z - 1e10, unbiased=unbiased)
        assert statistic(*kernels, X, Z, unbiased=unbiased) == pytest.approx(near, abs=1e-14)


def test_a_sample_against_itself():
    for seed in range(20):
        X = cloud(seed, 11, 2)
        assert 0 <= kmref.mmd(RBF, X, X[::-1]) < 1e-15
    assert kmref.mmd(RBF, X, X, unbiased=True) == kmref.mmd(RBF, X, X.copy(), unbiased=True) < 0
    assert kmref.mmd(LINEAR, [1], [4]) == 9


@both_forms
@pytest.mark.parametrize(("n", "m"), [(4, 9), (9, 4)])
def test_the_mmd_null_is_the_mmd_of_shuffled_samples(n, m, unbiased):
    X, Z = cloud(0, n, 2), cloud(1, m, 2)
    result = kmref.mmd_test(RBF, X, Z, rng=5, permutations=30, unbiased=unbiased)
    pooled = np.vstack(sorted([X, Z], key=len))
    null = [kmref.mmd(RBF, *np.split(pooled[p], [4]), unbiased=unbiased) for p in orders(13, 30, 5)]
    np.testing.assert_allclose(result.null, null, rtol=0, atol=1e-14)
    assert result.statistic == pytest.approx(kmref.mmd(RBF, X, Z, unbiased=unbiased), abs=1e-14)
    assert result.p_value == (1 + np.sum(result.null >= result.statistic)) / 31
    assert result.tolerance == 8 * (13 + 64) * 2.0**-53


@both_forms
@pytest.mark.parametrize(("n", "d"), [(7, 2), (90, 2), (260, 1), (260, 3), (370, 12)])
def test_the_hsic_null_is_the_hsic_of_shuffled_rows(n, d, unbiased):
    X, Y, other = cloud(0, n, d), cloud(1, n, d), kmref.Polynomial(2, 0.1)
    result = kmref.hsic_test(RBF, other, X, Y, rng=5, permutations=10, unbiased=unbiased)
    null = [kmref.hsic(RBF, other, X, Y[p], unbiased=unbiased) for p in orders(n, 10, 5)]
    np.testing.assert_allclose(result.null, null, rtol=0, atol=1e-15)
    assert result.statistic == pytest.approx(
        kmref.hsic(RBF, other, X, Y, unbiased=unbiased), abs=1e-15
    )
    assert result.p_value == (1 + np.sum(result.null >= result.statistic)) / 11
    assert 1e-16 < result.tolerance < 1e-12


@both_forms
def test_ties_count_although_rounding_splits_them(unbiased):
    labels = np.array([0, 0, 0, 0, 1, 0, 1, 1, 1, 1])
    first, shuffles, options = (
        np.arange(10) < 5,
        orders(10, 1500, 7),
        {"rng": 7, "permutations": 1500},
    )

    def exact(values):
        """All the statistics of two-valued data rise with this one."""
        return abs(2 * values[first].sum() - values.sum())

    reached = sum(exact(labels[p]) >= exact(labels) for p in shuffles)
    values = 0.1 + 0.7 * labels
    by_mmd = kmref.mmd_test(RBF, values[:5], values[5:], unbiased=unbiased, **options)
    by_hsic = kmref.hsic_test(RBF, RBF, 0.3 * first, values, unbiased=unbiased, **options)
    assert by_mmd.p_value == by_hsic.p_value == (1 + reached) / 1501


def test_p_values_are_valid_over_every_arrangement():
    pooled = np.array([0.1, 0.1, 0.4, 0.7, 0.7, 1.9, 2.3])
    splits = [list(chosen) for chosen in itertools.combinations(range(7), 3)]
    p = [kmref.mmd_test(RBF, pooled[s], np.delete(pooled, s), rng=0).p_value for s in splits]
    for level in 0.05, 0.2, 0.5:
        assert np.mean(np.array(p) <= level) <= level + 0.03  # 999 draws estimate each p


def test_power_and_constant_data():
    X = cloud(0, 60, 1)
    assert kmref.mmd_test(RBF, X, X + 2, rng=0).p_value == 1 / 1000
    assert kmref.hsic_test(RBF, RBF, X, X**2, rng=0).p_value == 1 / 1000
    assert kmref.mmd_test(RBF, np.ones(5), np.ones(7), rng=0).p_value == 1
    assert kmref.hsic_test(RBF, RBF, cloud(0, 120, 1), np.ones(120), rng=0).p_value == 1


def test_an_exactly_independent_design_has_no_negative_hsic():
    for seed in range(20):
        X, Y = (grid.ravel() for grid in np.meshgrid(cloud(seed, 3), cloud(seed + 1, 4)))
        assert 0 <= kmref.hsic(RBF, RBF, X, Y) < 1e-16
        assert 0 <= kmref.mmd_test(RBF, X, X, rng=0, permutations=1).statistic < 1e-15

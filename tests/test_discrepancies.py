"""MMD and HSIC under cancellation, and their permutation tests against plain refitting."""

import itertools

import numpy as np
import pytest
from mpmath import mp

import kmref
from properties import formulas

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
        assert kmref.mmd(RBF, X, X[::-1]) == 0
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
    assert np.abs(result.null - null).max() <= result.tolerance < 1e-12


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
        assert kmref.hsic(RBF, RBF, X, Y) == 0
        assert kmref.mmd_test(RBF, X, X, rng=0, permutations=1).statistic == 0


def true_mmd(K, n, unbiased):
    def mean(block, within):
        drop = unbiased and within
        return (block - drop * np.diag(block.diagonal()) if drop else block).sum() / (
            block.size - drop * len(block)
        )

    return mean(K[:n, :n], True) + mean(K[n:, n:], True) - 2 * mean(K[:n, n:], False)


def true_hsic(K, L, unbiased):
    """Gretton's and Song's forms, which kmref does not use."""
    n = len(K)
    if unbiased:
        K, L = (M - np.diag(M.diagonal()) for M in (K, L))
    a, b = (n - 1, n - 2) if unbiased else (n, n)
    terms = (K * L).sum() - 2 * K.sum(axis=0) @ L.sum(axis=0) / b + K.sum() * L.sum() / (a * b)
    return terms / (n * (n - 3 * unbiased))


def mp_gram(kernel, X):
    X = np.reshape(X, (len(X), -1))
    return np.array(formulas.gram(kernel, X, X).tolist())


def outlier(X):
    return np.vstack([1e7 * X[:1], X[1:]])


HARD = {
    "narrow": (kmref.RBF(), cloud(0, 10, 100)),
    "a few pairs swamp the rest": (kmref.RBF(0.1), cloud(1, 10, 3)),
    "every pair underflows": (kmref.Laplacian(3e-3), cloud(2, 10, 6)),
    "narrow above a constant": (kmref.RBF() + kmref.Constant(99), cloud(3, 10, 60)),
    "narrow and normalised": (kmref.ExpDot().normalized(), cloud(4, 10, 60)),
    "a diagonal of many sizes": (kmref.ExpDot(), cloud(5, 10, 60)),
    "wide": (kmref.RBF(1e12), cloud(6, 10, 2)),
    "wide with no closed form": (kmref.RationalQuadratic(2, 200), cloud(7, 10, 2)),
    "wide on a lattice": (kmref.RBF(1e12), np.array([0, 1, 2, 2, 0, 1, 1, 1, 3, 0.0])),
    "offset": (kmref.Polynomial(2), cloud(8, 10, 2) + 1e9),
    "an outlier": (kmref.Polynomial(3), outlier(cloud(9, 10, 2))),
    "far clusters": (kmref.Linear(), cloud(10, 10, 1) + 1e15 * (np.arange(10) % 2)[:, None]),
    "close samples": (RBF, np.tile(cloud(11, 5, 2), (2, 1)) + 1e-11 * cloud(12, 10, 2)),
}


@both_forms
@pytest.mark.parametrize("name", HARD)
def test_values_and_p_values_where_float64_cancels(name, unbiased):
    (kernel, P), options = HARD[name], {"rng": 3, "permutations": 20, "unbiased": unbiased}
    Y = P[[0, 1, 2, 3, 4, 6, 5, 8, 9, 7]]
    by_mmd = kmref.mmd_test(kernel, P[:5], P[5:], **options)
    by_hsic = kmref.hsic_test(kernel, kernel, P, Y, **options)
    with mp.workprec(7000 if "underflows" in name else 1000):
        K, L = mp_gram(kernel, P), mp_gram(kernel, Y)
        for result, statistic in (
            (by_mmd, lambda p: true_mmd(K[p][:, p], 5, unbiased)),
            (by_hsic, lambda p: true_hsic(K, L[p][:, p], unbiased)),
        ):
            true, null = statistic(np.arange(10)), np.array([*map(statistic, orders(10, 20, 3))])
            assert result.statistic == pytest.approx(float(true), rel=1e-10, abs=1e-300)
            reached = sum(null >= true - abs(true) * 2**200 * mp.eps)
            assert result.p_value == (1 + reached) / 21
            within = result.tolerance + 1e-10 * abs(result.statistic)
            assert np.abs(result.null - null.astype(float)).max() <= within


def test_the_unbiased_mmd_of_far_samples():
    assert kmref.mmd(kmref.RBF(), [0, 10], [30, 40], unbiased=True) == pytest.approx(
        2 * np.exp(-50), rel=1e-14, abs=0
    )
    x, n = 10.0 * np.arange(750), 750  # too many for balls
    got = kmref.mmd(kmref.RBF(), x, x + 1e6, unbiased=True)
    assert got == pytest.approx(4 / n * np.exp(-50), rel=1e-12, abs=0)


@both_forms
@pytest.mark.parametrize("n", [50, 400])
def test_a_diagonal_that_swamps_the_rest_hides_nothing(n, unbiased):
    X, k, options = cloud(0, n, 100), kmref.RBF(), {"permutations": 99, "unbiased": unbiased}
    assert kmref.hsic_test(k, k, X, X, rng=0, **options).p_value == 0.01
    assert kmref.mmd_test(k, X, 0.8 * cloud(1, n, 100) + 5, rng=0, **options).p_value == 0.01


@pytest.mark.parametrize("kernel", [kmref.RBF(0.1), kmref.RBF(0.5) + kmref.Constant(1)], ids=str)
def test_a_matrix_that_float64_loses_is_centred_in_balls(kernel):
    X = cloud(0, 110, 60)
    result = kmref.hsic_test(kernel, kernel, X, X, rng=0)
    assert (result.p_value, result.ties) == (0.001, 0)


def test_true_zeros_and_true_ties_cost_no_balls_at_any_size():
    X = cloud(0, 3000, 1)
    assert kmref.mmd(RBF, X, np.vstack([X, X[::-1]])) == 0
    coin = np.arange(1100) % 2
    result = kmref.mmd_test(RBF, coin, coin, rng=0, permutations=200)
    assert (result.statistic, result.p_value) == (0, 1) and result.ties > 0


def test_many_points_with_an_offset_get_their_digits_from_float64_or_are_refused():
    x, z, square = *cloud(0, 2, 1500) * [[1], [2]], kmref.Polynomial(2, coef0=0)
    with mp.workprec(200):
        means = [mp.fsum(mp.mpf(t) ** 2 for t in each + 1e3) / 1500 for each in (x, z)]
    true = float((means[0] - means[1]) ** 2)
    assert kmref.mmd(square, x + 1e3, z + 1e3) == pytest.approx(true, rel=1e-3)
    with pytest.raises(kmref.PrecisionError, match="cancels"):
        kmref.mmd(square, x + 1e9, z + 1e9)


def test_what_balls_cannot_soon_settle_is_refused():
    X = cloud(0, 2000, 1)
    with pytest.raises(kmref.PrecisionError, match=r"MMD² cancels.*subsample"):
        kmref.mmd(RBF, X, X + 1e-9)
    with pytest.raises(kmref.PrecisionError, match=r"HSIC cancels.*subsample"):
        x = np.linspace(-1, 1, 1300)
        kmref.hsic(LINEAR, LINEAR, x, x**2)
    with pytest.raises(kmref.PrecisionError, match=r"of 99 permutations.*median_heuristic"):
        x = 1e3 * np.arange(720)
        kmref.mmd_test(RBF, x, x + 500, rng=0, permutations=99)

"""On many rows the methods take other routes: tiles, working sets, iterations. The laws stay."""

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import pdist
from scipy.special import expit, softmax

import kmref
from kmref import RBF, Linear, Matern, exact
from kmref.testing import U, assert_at_most, assert_close
from properties import fewer
from properties.test_gp_classifier import rounding
from properties.test_svm_family import assert_kkt, values_of

seeds = st.integers(0, 999)


def cloud(seed, rows, columns=2):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, columns))
    return X, np.sin(2 * X[:, 0]) + rng.normal(0, 0.3, rows)


@pytest.mark.parametrize("noise", [1.0, 1e-9])
@fewer(25)
@given(seed=seeds)
def test_c_copies_of_each_row_are_one_row_with_a_cth_of_the_noise(noise, seed):
    """So a small certified GP gives the truth of a large one, and of its slope by the kernel."""
    (X, y), (Z, _), k, c = cloud(seed, 9), cloud(seed + 1, 3), 2 * RBF((0.7, 1.3)), 37
    large = kmref.fit_gp(k, np.tile(X, (c, 1)), np.tile(y, c), noise_variance=noise)
    small = exact.fit_gp(k, X, y, noise_variance=noise / c)
    digits = 1e-11 / noise + 1e-10
    assert_close(large.mean(Z), small.mean(Z), within=digits * abs(y).max())
    assert_close(large.covariance(Z), small.covariance(Z), within=digits * small.variance(Z).max())
    got, true = ([*kmref.likelihood_gradient(fit).values()][:-1] for fit in (large, small))
    assert_close(got, true, within=digits * np.abs(true).max())


CROWDED = {"a fine grid": np.linspace(-1, 1, 20), "two nearly equal": np.array([-1, 0, 1e-7, 1])}


@pytest.mark.parametrize("inducing", CROWDED)
@fewer(25)
@given(seed=seeds)
def test_crowded_inducing_points_serve_many_rows_as_they_serve_few(inducing, seed):
    """k(S, S) is singular to float64. Copies of the rows again only divide the noise."""
    (X, y), k, c = cloud(seed, 40, 1), RBF(), 150
    X, S, Z = 3 * X, CROWDED[inducing], np.array([0.1, -1.7, 4.0, 7.0, 40.0])
    large = kmref.fit_sparse_gp(
        k, np.tile(X, (c, 1)), np.tile(y, c), inducing=S, noise_variance=1.0
    )
    small = exact.fit_sparse_gp(k, X, y, inducing=S, noise_variance=1 / c)
    assert_close(large.mean(Z), small.mean(Z), within=1e-3 * abs(small.mean(Z)).max())
    deviations = np.sqrt(small.variance(Z))
    assert_close(large.variance(Z), deviations**2, within=1e-3 * deviations**2)
    within = 1e-3 * np.outer(deviations, deviations)
    assert_close(large.covariance(Z), small.covariance(Z), within=within)
    # The copies add the density of their own scatter about each mean, which is 0.
    scatter = -len(X) / 2 * ((c - 1) * np.log(2 * np.pi) + np.log(c))
    assert_close(large.objective, small.objective + scatter, within=0.1)


@pytest.mark.parametrize("scale", [1.0, 1e4])
@fewer(25)
@given(seed=seeds)
def test_the_mode_of_a_large_classifier_is_stationary(scale, seed):
    (X, f), k = cloud(seed, 260), scale * RBF()
    fit, y = kmref.fit_gp_classifier(k, X, f > 0), np.sign(f)
    assert_close(fit.mode, k(X) @ (y * expit(-y * fit.mode)), within=rounding(k, X))
    assert_close(fit.predict(X), fit.mode > 0, within=0)


@pytest.mark.parametrize("k", [RBF(), 100 * Matern(1.5), Linear()], ids=repr)
@fewer(25)
@given(seed=seeds)
def test_large_machines_meet_the_kkt_conditions(k, seed):
    X, target = cloud(seed, 700)
    y = np.sign(target)
    for fit in kmref.fit_svm(k, X, y, 3.0), kmref.fit_nu_svm(k, X, y, 0.9):
        f, error = values_of(fit, k, X)
        assert_kkt(y * f - 1, y * fit.coef, 0, fit.C, within=1e-10 + error)
        assert_close(fit.coef.sum(), 0, within=2 * len(X) * U * abs(fit.coef).sum())


@fewer(5)
@given(seeds, st.sampled_from([1.0, 1e-200, 1e200]), st.sampled_from([20, 0]))
def test_the_median_distance_of_many_points_halves_the_pairs(seed, unit, decimals):
    """Also where many distances tie, and where their squares are out of range."""
    X = cloud(seed, 402 + seed % 4)[0].round(decimals)
    median = np.median(pdist(X))
    assert_close(kmref.median_heuristic(unit * X) / unit, median, within=16 * U * median)


@fewer(12)
@given(seeds, st.sampled_from([0.0, 1e6]))
def test_several_classes_are_the_machines_of_their_pairs(seed, offset):
    """The dual values add up, and the support vectors are those of some pair."""
    (X, f), k = cloud(seed, 150), RBF()
    X, y = X + offset, np.digitize(f, [-0.7, 0, 0.7])
    fit = kmref.fit_svm(k, X, y, 2.0)
    rows = {pair: np.isin(y, pair) for pair in fit.pairs}
    alone = [kmref.fit_svm(k, X[each], y[each] == i, 2.0) for (i, _), each in rows.items()]
    dual = sum(each.dual_objective for each in alone)
    assert_close([fit.dual_objective, fit.primal_objective], dual, within=1e-9 * dual)
    assert_at_most([fit.duality_gap / dual, fit.relative_gap], 1e-9)
    assert_close(fit.decision(X), np.transpose([each.decision(X) for each in alone]), within=1e-3)
    assert_close(fit.support, np.flatnonzero(fit.coef.any(axis=1)), within=0)


@fewer(25)
@given(seeds, st.sampled_from(["vfe", "fitc"]))
def test_crowded_inducing_points_keep_three_digits_on_distinct_rows(seed, method):
    (X, y), Z = cloud(seed, 400, 1), np.array([0.1, 2.0, 5.0])
    given = {"inducing": CROWDED["a fine grid"], "noise_variance": 0.1, "method": method}
    fast, true = (tier.fit_sparse_gp(RBF(), 2 * X, y, **given) for tier in (kmref, exact))
    assert_close(fast.mean(Z), true.mean(Z), within=1e-3 * abs(true.mean(Z)).max())
    assert_close(fast.variance(Z), true.variance(Z), within=1e-3 * true.variance(Z))
    assert_close(fast.objective, true.objective, within=0.1)


@pytest.mark.parametrize("shape", [(1, 420, 420), (24, 40, 90)], ids=["long", "many heads"])
@fewer(12)
@given(seed=seeds, causal=st.booleans())
def test_attention_by_blocks_is_attention(shape, seed, causal):
    """With a mask that pads the keys. The gradient by V is WᵀdO."""
    rng, (heads, n, m) = np.random.default_rng(seed), shape
    Q, K, V, dO = (rng.normal(size=(heads, rows, 4)) for rows in (n, m, m, n))
    mask = np.arange(m) < rng.integers(m // 2, m, (heads, 1, 1))
    seen = mask & np.tri(n, m, m - n if causal else m, dtype=bool)
    W = softmax(np.where(seen, Q @ K.mT / 2, -np.inf), axis=2)
    options = {"causal": causal, "mask": mask, "alignment": "last"}
    assert_close(kmref.softmax_attention(Q, K, V, **options), W @ V, within=1e-13)
    dW = dO @ V.mT
    dL = W * (dW - np.vecdot(W, dW)[..., None]) / 2
    found = kmref.attention_backward(Q, K, V, dO=dO, **options)
    for got, true in zip(found, (dL @ K, dL.mT @ Q, W.mT @ dO), strict=True):
        assert_close(got, true, within=1e-12)

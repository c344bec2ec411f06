"""Ridge regression and Gaussian processes: known values, real data and hard inputs."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from sklearn.gaussian_process import GaussianProcessRegressor
from sklearn.gaussian_process import kernels as theirs
from sklearn.kernel_ridge import KernelRidge
from sklearn.linear_model import RidgeCV

import kmref
from kmref import RBF, Linear, exact

EXAMPLES = json.loads((Path(__file__).parent / "data/worked_examples.json").read_text())


both_tiers = pytest.mark.parametrize("tier", [kmref, exact], ids=["float64", "exact"])


@both_tiers
def test_the_worked_curve(tier):
    curve = EXAMPLES["curve"]
    x, y, z, ridge, gp = (curve[key] for key in ("x", "y", "z", "ridge", "gp"))
    fit = tier.fit_ridge(RBF.from_gamma(ridge["gamma"]), x, y, ridge=ridge["ridge"])
    np.testing.assert_allclose(fit.coef, ridge["coef"], atol=1e-12, rtol=0)
    np.testing.assert_allclose(fit.predict(z), ridge["prediction"], atol=1e-12, rtol=0)
    seen = np.take(x, gp["rows"]), np.take(y, gp["rows"])
    fit = tier.fit_gp(RBF.from_gamma(gp["gamma"]), *seen, noise_variance=gp["noise_variance"])
    np.testing.assert_allclose(fit.mean(z), gp["mean"], rtol=1e-12)
    np.testing.assert_allclose(fit.variance(z), gp["variance"], rtol=1e-12)
    assert fit.log_marginal_likelihood == pytest.approx(gp["log_marginal_likelihood"], rel=1e-13)


def test_the_worked_rings():
    rings = EXAMPLES["two_rings"]
    kernel, X, y = RBF(rings["lengthscale"]), rings["X"], rings["y"]
    fit = kmref.fit_ridge_mean_loss(kernel, X, y, alpha=rings["alpha"])
    np.testing.assert_allclose(fit.coef, rings["coef"], atol=1e-12, rtol=0)
    assert fit.rkhs_norm**2 == pytest.approx(rings["rkhs_norm_squared"], rel=1e-12)
    curved = kmref.fit_least_squares_classifier(kernel, X, y, ridge=fit.ridge)
    assert np.mean(curved.predict(X) == y) == rings["kernel_accuracy"]
    assert np.mean(kmref.fit_linear_classifier(X, y).predict(X) == y) == rings["linear_accuracy"]


def test_agreement_with_scikit_learn_on_diabetes():
    X, y = load_diabetes(return_X_y=True)
    X, Z, y, kernel = X[:350], X[350:], y[:350] - y.mean(), RBF(0.3)
    peer = KernelRidge(alpha=0.5, kernel="rbf", gamma=kernel.gamma).fit(X, y)
    np.testing.assert_allclose(kmref.fit_ridge(kernel, X, y, ridge=0.5).coef, peer.dual_coef_, 1e-9)

    prior = 4000.0 * theirs.RBF(0.3)
    peer = GaussianProcessRegressor(prior, alpha=3000, optimizer=None).fit(X, y)
    fit = kmref.fit_gp(4000 * kernel, X, y, noise_variance=3000)
    mean, covariance = peer.predict(Z, return_cov=True)
    np.testing.assert_allclose(fit.mean(Z), mean, rtol=1e-10)
    np.testing.assert_allclose(fit.covariance(Z), covariance, atol=1e-9)
    likelihood, gradient = peer.log_marginal_likelihood(prior.theta, eval_gradient=True)
    assert fit.log_marginal_likelihood == pytest.approx(likelihood, rel=1e-13)
    np.testing.assert_allclose(list(kmref.likelihood_gradient(fit).values())[:2], gradient, 1e-10)

    ridges = [0.001, 0.1, 10]
    peer = RidgeCV(ridges, fit_intercept=False, store_cv_results=True).fit(X, y)
    path = kmref.ridge_path(Linear(), X, y, ridges=ridges)
    np.testing.assert_allclose(path.loo_error, peer.cv_results_.mean(axis=0), rtol=1e-10)
    assert path.best.ridge == peer.alpha_


def test_the_co2_record():
    t, ppm = kmref.datasets.co2()
    kernel = (
        66**2 * RBF(67)
        + 2.4**2 * RBF(90) * kmref.Periodic(1, 1.3)
        + 0.66**2 * kmref.RationalQuadratic(0.78, 1.2)
        + 0.18**2 * RBF(0.134)
    )
    problem = kernel, t, ppm - ppm.mean()
    start = kmref.fit_gp(*problem, noise_variance=0.19**2)
    assert start.log_marginal_likelihood == pytest.approx(-117.02272, abs=1e-5)
    tuned = kmref.tune_gp(*problem, noise_variance=0.19**2, max_evaluations=50)
    assert tuned.log_marginal_likelihood > -114.17


@both_tiers
def test_far_from_the_origin_the_variance_is_not_clamped(tier):
    fit = tier.fit_gp(RBF.from_gamma(1), [1e8, 1e8 + 2], [0, 0], noise_variance=0.01)
    assert fit.variance([1e8 + 1]) == pytest.approx([0.7367826], abs=1e-7)


@both_tiers
def test_no_jitter_is_added(tier):
    variance = tier.fit_gp(RBF(), [0.0], [1.0], noise_variance=1e-12).variance([0.0])
    np.testing.assert_allclose(variance, 1e-12 / (1 + 1e-12), rtol=1e-15)
    assert tier.fit_gp(RBF(), [0.0], [1.0], noise_variance=0).variance([0.0, 99.0]).tolist() == [
        0,
        1,
    ]


def test_nothing_switches_at_801_points():
    X = np.random.default_rng(0).normal(size=(811, 3))
    X, Z = X[:801], X[801:]
    cross = RBF()(X, Z)
    true = 1 - (cross * np.linalg.solve(RBF()(X) + 0.01 * np.eye(801), cross)).sum(axis=0)
    fit = kmref.fit_gp(RBF(), X, X[:, 0], noise_variance=0.01)
    np.testing.assert_allclose(fit.variance(Z), true, rtol=1e-10)


def test_the_matern_derivative_at_a_short_distance():
    assert kmref.kernel_gradient(kmref.Matern(3.5), [0], [0.01]).item() == pytest.approx(
        1.399837e-4
    )


def test_a_score_of_zero_gets_the_first_label():
    fit = kmref.fit_least_squares_classifier(RBF(), [0, 1], ["yes", "no"], ridge=0.1)
    assert fit.decision([1e3]) == 0
    assert fit.predict([0, 1, 1e3]).tolist() == ["yes", "no", "no"]


@pytest.mark.parametrize("y", [[True, False], [7, 2**70], ["a", 1], pd.Categorical(["b", "a"])])
def test_labels_come_back_as_given(y):
    assert kmref.fit_linear_classifier([0, 1], y).predict([0, 1]).tolist() == list(y)


def test_one_very_noisy_point_is_merely_ignored():
    fit = kmref.fit_gp(RBF(), [0, 1, 2], [1, 2, 3], noise_variance=[0.1, 0.1, 1e30])
    without = kmref.fit_gp(RBF(), [0, 1], [1, 2], noise_variance=0.1)
    np.testing.assert_allclose(fit.mean([1.5]), without.mean([1.5]), rtol=1e-14)


def test_tuning_on_clean_data_says_where_it_stops():
    x = np.linspace(0, 3, 25)
    problem = 1.0 * RBF(), x, np.sin(x)
    assert kmref.tune_gp(*problem, noise_variance=0.1).at_edge
    fit = kmref.tune_gp(*problem, noise_variance=0.1, bounds={"noise_variance": (1e-8, 1)})
    assert fit.noise_variance == pytest.approx(1e-8, rel=1e-9) and not fit.at_edge


@pytest.mark.parametrize(
    ("scale", "length", "noise"), [(1e4, 0.3, 1e-6), (1e-3, 2, 1), (1, 9, 1e-8)]
)
def test_tuning_from_a_poor_start(scale, length, noise):
    rng = np.random.default_rng(0)
    x = rng.uniform(0, 6, 60)
    y = np.sin(x) + 0.1 * rng.normal(size=60)
    good = kmref.tune_gp(1.0 * RBF(), x, y, noise_variance=0.01)
    poor = kmref.tune_gp(scale * RBF(length), x, y, noise_variance=noise)
    assert poor.log_marginal_likelihood == pytest.approx(good.log_marginal_likelihood, abs=1e-4)

"""`tune_gp` on the sparse GP's objective and on the classifier's likelihood."""

from functools import partial

import numpy as np
import pytest

import kmref
from kmref import RBF, Linear, exact, tune_gp
from kmref.methods.tuning.approximate import LaplaceLandscape, SparseLandscape

RNG = np.random.default_rng(0)
X = RNG.normal(size=(40, 2))
Y = np.sin(2 * X[:, 0]) + 0.3 * RNG.normal(size=40)


@pytest.mark.parametrize("method", ["vfe", "fitc", "logistic"])
def test_the_gradient_is_that_of_the_certified_objective(method):
    kernel, x, y, S = 2 * RBF([1.0, 2.0]) + 0.3 * Linear(), X[:12], Y[:12], X[10:15]
    if method == "logistic":
        landscape = LaplaceLandscape.of(kernel, x, np.sign(y), 0.0, (), {})
    else:
        landscape = SparseLandscape.of(kernel, x, y, np.linspace(0.02, 0.1, 12), (), {})
        landscape.S, landscape.fitc = S, method == "fitc"

    def objective(logs):
        k, noise = landscape.model(landscape.given * np.exp(logs))
        if method == "logistic":
            return exact.fit_gp_classifier(k, x, y > 0).log_marginal_likelihood
        return exact.fit_sparse_gp(
            k, x, y, inducing=S, noise_variance=noise, method=method
        ).objective

    steps = 1e-5 * np.eye(len(landscape.names))
    differences = [(objective(h) - objective(-h)) / 2e-5 for h in steps]
    np.testing.assert_allclose(landscape.with_slopes(landscape.given)[1], differences, rtol=1e-7)


def test_on_all_the_points_the_bound_has_the_peak_of_the_full_gp():
    tune = partial(tune_gp, 1.0 * RBF(), 100 * X[:20], Y[:20], noise_variance=1)
    sparse, full = tune(inducing=100 * X[:20]), tune()
    assert sparse.objective == pytest.approx(full.log_marginal_likelihood, abs=1e-4)
    assert sparse.kernel.parameters == pytest.approx(full.kernel.parameters, rel=0.01)
    assert isinstance(sparse, kmref.SparseGPFit)


@pytest.mark.parametrize("method", ["vfe", "fitc"])
def test_many_rows_give_back_the_noise_that_made_them(method):
    rng = np.random.default_rng(1)
    x = rng.uniform(0, 1000, 10_000)
    y, S = 50 * np.sin(x / 80) + 5 * rng.normal(size=len(x)), np.linspace(0, 1000, 30)
    fit = tune_gp(1.0 * RBF(), x, y, noise_variance=1, inducing=S, method=method)
    assert fit.noise_variance == pytest.approx(np.var(y - 50 * np.sin(x / 80)), rel=2e-3)
    assert (fit.method, fit.at_edge, fit.flat) == (method, False, ())


def test_a_tuned_classifier_is_at_a_peak_within_its_bounds():
    labels = np.where(Y > 0, "up", "down")
    fit = tune_gp(1.0 * RBF(), X, labels, likelihood="logistic")
    for name, value in fit.kernel.parameters.items():
        for factor in 0.98, 1.02:
            other = kmref.fit_gp_classifier(
                fit.kernel.with_parameters({name: value * factor}), X, labels
            )
            assert other.log_marginal_likelihood < fit.log_marginal_likelihood
    assert np.mean(fit.predict(X) == labels) > 0.8
    held = {"fixed": ["kernel.lengthscale"], "bounds": {"scale": (0.5, 2)}}
    assert tune_gp(1.0 * RBF(), X, labels, likelihood="logistic", **held).kernel == 2.0 * RBF()


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({}, "give a noise_variance"),
        ({"likelihood": "probit"}, "likelihood must be"),
        ({"likelihood": "logistic", "noise_variance": 1}, "takes no noise_variance"),
        ({"likelihood": "logistic"}, "40 classes"),
        ({"noise_variance": 1, "method": "fitc"}, "needs inducing points"),
        ({"noise_variance": 1, "inducing": X[:3], "trend": "linear"}, "no trend"),
        ({"noise_variance": 1, "inducing": X[:3], "max_evaluations": 2}, "max_evaluations=2"),
    ],
)
def test_bad_input(given, message):
    with pytest.raises((ValueError, TypeError), match=message):
        tune_gp(1.0 * RBF(), X, Y, **given)

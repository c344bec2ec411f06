"""`tune_gp` climbs to the top of the marginal likelihood, whatever the start and the units."""

import itertools

import numpy as np
import pytest
from hypothesis import assume, given
from hypothesis import strategies as st

from kmref import (
    RBF,
    Linear,
    Matern,
    Periodic,
    Polyharmonic,
    RationalQuadratic,
    fit_gp,
    fit_gp_classifier,
    fit_sparse_gp,
    tune_gp,
)
from kmref.testing import assert_at_most, assert_close
from properties import fewer
from properties.language import kernel_class

SETTLED = 1e-3  # a gain in the log likelihood, for which the search does not go on
seeds = st.integers(0, 999)


def noisy_wave(seed, rows=24, columns=1):
    rng = np.random.default_rng(seed)
    X = rng.uniform(0, 8, (rows, columns))
    return X, 3 * np.sin(X[:, 0]) + rng.normal(0, 0.5, rows)


def models(X, y):
    """For each: a kernel, the options of `tune_gp`, and the height at a guess."""
    S, uneven = np.linspace(0, 8, 7)[:, None], np.linspace(0.5, 1, len(X))

    def exact(**options):
        return lambda k, v: fit_gp(k, X, y, noise_variance=v, **options).log_marginal_likelihood

    def sparse(**options):
        return lambda k, v: fit_sparse_gp(k, X, y, noise_variance=v, **options).objective

    k, fitc = 2 * Matern(2.5, 0.7), {"inducing": S, "method": "fitc"}
    linear = {"noise_variance": 1.0, "trend": "linear"}
    return {
        "known mean": (k, {"noise_variance": uneven, "mean": 1.0}, exact(mean=1.0)),
        "trend": (k, linear, exact(trend="linear")),
        "spline": (2 * Polyharmonic(3), linear, exact(trend="linear")),
        "vfe": (k, {"noise_variance": 1.0, "inducing": S}, sparse(inducing=S)),
        "fitc": (k + 0.1 * Linear(), {"noise_variance": uneven, **fitc}, sparse(**fitc)),
    }


def nudged(kernel):
    for (name, value), factor in itertools.product(kernel.parameters.items(), (0.95, 1.05)):
        yield kernel.with_parameters({name: factor * value})


@pytest.mark.parametrize("model", ["known mean", "trend", "spline", "vfe", "fitc"])
@fewer(25)
@given(seed=seeds)
def test_no_nudge_of_a_tuned_parameter_raises_the_likelihood(model, seed):
    X, y = noisy_wave(seed)
    k, options, height = models(X, y)[model]
    fit = tune_gp(k, X, y, **options)
    k, v = fit.kernel, fit.noise_variance
    top = fit.objective if "inducing" in options else fit.log_marginal_likelihood
    assert_close(top, height(k, v), within=1e-9)
    around = [height(other, v) for other in nudged(k)] + [height(k, c * v) for c in (0.95, 1.05)]
    assert_at_most(around, top, within=SETTLED)
    assert not fit.at_edge


@fewer(25)
@given(seeds)
def test_no_nudge_raises_the_likelihood_of_a_tuned_classifier(seed):
    X, f = noisy_wave(seed, rows=30)
    y = f + np.random.default_rng(seed).logistic(size=len(f)) > 0
    fit = tune_gp(2 * RBF(0.7), X, y, likelihood="logistic")
    around = [fit_gp_classifier(k, X, y).log_marginal_likelihood for k in nudged(fit.kernel)]
    assert_at_most(around, fit.log_marginal_likelihood, within=SETTLED)


@pytest.mark.parametrize("unit", [1e-30, 1e6])
@fewer(25)
@given(seed=seeds)
def test_the_top_does_not_depend_on_the_units_of_the_data(unit, seed):
    """From the same start. The density of cy is that of y over cⁿ."""
    X, y = noisy_wave(seed, columns=2)
    k, units = 1.0 * RBF((1.0, 1.0)), [unit, 1 / unit]
    plain = tune_gp(k, X, y, noise_variance=1.0).log_marginal_likelihood
    scaled = tune_gp(k, X * units, y * unit, noise_variance=1.0).log_marginal_likelihood
    assert_close(scaled + len(y) * np.log(unit), plain, within=10 * SETTLED)


@fewer(25)
@given(seeds)
def test_the_tuned_likelihood_is_at_least_that_of_the_true_period(seed):
    """The likelihood has a narrow hill for each harmonic, and the start is on none of them."""
    X, _ = noisy_wave(seed, rows=40)
    true, noise = 4 * Periodic(1.3, 2.0), np.random.default_rng(seed).normal(0, 0.1, len(X))
    y = 2 * np.sin(2 * np.pi * X[:, 0] / 1.3) + noise
    fit = tune_gp(1.0 * Periodic(5.0), X, y, noise_variance=1.0)
    wanted = fit_gp(true, X, y, noise_variance=0.01).log_marginal_likelihood
    assert_at_most(wanted, fit.log_marginal_likelihood)


@fewer(8)
@given(seeds, st.sampled_from([(0.1, 0.3), (0.1, 100.0), (50.0, 100.0)]))
def test_the_best_scale_of_a_kernel_has_a_closed_form(seed, ends):
    """With no noise and only the scale free, it is yᵀK⁻¹y/n, or else the nearest bound."""
    X, y = noisy_wave(seed, rows=10)
    shape = Matern(0.5, 2.0)
    scale, length = (k := np.mean(ends) * shape).parameters
    assume(np.linalg.cond(shape(X)) < 1e6)
    fit = tune_gp(k, X, y, noise_variance=0, fixed=[length], bounds={scale: ends})
    best = np.clip(y @ np.linalg.solve(shape(X), y) / len(y), *ends)
    assert_close(list(fit.kernel.parameters.values()), [best, 2.0], within=[1e-3 * best, 0])
    assert not (fit.at_edge or fit.flat or fit.noise_variance)


@fewer(25)
@given(seeds)
def test_without_noise_in_the_data_the_climb_ends_at_the_edge_of_float64(seed):
    """The likelihood of a smooth function rises for ever as the noise falls. The fit says so."""
    X, _ = noisy_wave(seed)
    y = np.sin(X[:, 0])
    fit = tune_gp(1.0 * RBF(), X, y, noise_variance=0.1)
    short = fit_gp(fit.kernel, X, y, noise_variance=1e-9 * fit.kernel.diag(X))
    assert fit.at_edge
    assert_at_most(short.log_marginal_likelihood, fit.log_marginal_likelihood)


@fewer(25)
@given(seeds)
def test_a_users_formula_tunes_as_the_built_in_kernel_that_it_spells(seed):
    """1/(1 + r²/a²) is the rational quadratic kernel with α = 1."""
    X, y = noisy_wave(seed)
    own = tune_gp(1.0 * kernel_class("cauchy")(1e3), X, y, noise_variance=1.0)
    k = 1.0 * RationalQuadratic(1.0).named("shape")
    built_in = tune_gp(k, X, y, noise_variance=1.0, fixed=["shape.alpha"])
    assert_close(own.log_marginal_likelihood, built_in.log_marginal_likelihood, within=SETTLED)

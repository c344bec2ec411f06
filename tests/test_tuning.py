"""Gradients against differences in mpmath, and tuning against known maxima."""

from dataclasses import dataclass

import numpy as np
import pytest
from mpmath import mp, mpf
from scipy.special import ndtr
from sklearn import datasets

import kmref
from kmref import RBF, Constant, Matern, Periodic, Polynomial
from kmref.arithmetic import R, exp, sqdist
from kmref.kernels.gradients import gradient_product
from kmref.kernels.products import product
from kmref.methods.tuning.landscape import Landscape
from properties import formulas
from tests.test_regression_values import data, doubles


@pytest.mark.parametrize("m", [None, 300])
def test_products_and_gradients_by_tiles(m):
    X, kernel = data(530)[0], 1.5 * RBF(0.8)
    Z = X if m is None else data(m, seed=1)[0]
    K = kernel(X, Z)
    for v in (Z, Z[:, 0]):
        np.testing.assert_allclose(product(kernel, X, Z, v), K @ v, atol=1e-11)
    squares = np.square(X[:, None] - Z).sum(axis=-1) / 0.64
    G = kmref.kernel_gradient(kernel, X, None if m is None else Z)
    np.testing.assert_allclose(G, [K, K * squares], rtol=1e-13)
    if m is None:
        np.testing.assert_allclose(gradient_product(kernel, X, v), G @ v, atol=1e-11)


def derivatives(kernel, X, Z):
    """Central differences in mpmath, between doubles."""
    with mp.workprec(300):
        for name, value in kernel.parameters.items():
            step = 2 * np.spacing(value)
            up, down = (kernel.with_parameters({name: value + s}) for s in (step, -step))
            rise = formulas.gram(up, X, Z) - formulas.gram(down, X, Z)
            yield doubles(rise * mpf(value) / mpf(2 * step))


@pytest.mark.parametrize(
    ("kernel", "X"),
    [
        (2 * RBF(1e-200), [0, 1e-200, 1]),
        (RBF((1e-200, 1.0)) + Constant(0.3), [[0, 0], [1e-200, 1], [1, 1]]),
        (Matern(1.5, 1e250), [0, 1e250, -3e250]),
        (Matern(0.01, 1.0), [0, 1e-170]),
        (Matern(0.7, 0.9), [0, 1e-3, 2]),
        (Matern(30.3, 0.9), [0, 1e-3, 2]),
        (kmref.ExpDot(1.0).normalized(), [27, 28, 1]),
        (Polynomial(2, 1e-290, 1e-100), [1e95, 2e95]),
        (1e300 * RBF(1.0), [0, 30, 1]),
        (kmref.RationalQuadratic(0.7, 1e-160), [0, 1e-160, 1]),
        (kmref.Laplacian((1.0, 2.0)) ** 3, [[0, 0], [0, 1], [2, 1]]),
        (Periodic(0.7, (1.0, 2.0)), [[1e9, 0], [1e9 + 0.25, 1], [1e9 - 3, 1]]),
    ],
    ids=lambda value: repr(value)[:40],
)
def test_kernel_gradient_at_the_edges_of_float64(kernel, X):
    X = np.reshape(X, (len(X), -1)).astype(float)
    true = np.array(list(derivatives(kernel, X, X)))
    allowed = 1e-11 * abs(true) + 1e-15 * kernel(X) + 1e-290
    assert (abs(kmref.kernel_gradient(kernel, X) - true) <= allowed).all()
    fit = kmref.fit_gp(kernel, X, np.sqrt(kernel.diag(X)), noise_variance=kernel.diag(X))
    W = np.outer(fit.coef, fit.coef) - np.linalg.inv(kernel(X) + np.diag(kernel.diag(X)))
    got = list(kmref.likelihood_gradient(fit).values())[:-1]
    np.testing.assert_allclose(got, np.tensordot(true, W) / 2, rtol=1e-9, atol=1e-15)


def test_tuning_finds_the_closed_form_maximum():
    """With K fixed up to a factor that the noise shares, the best factor is yᵀA⁻¹y/n."""
    y, far = data(12)[1], 100.0 * np.arange(12)
    shape = np.linspace(1, 3, 12)
    noise = kmref.tune_gp(Constant(0), far, y, noise_variance=shape).noise_variance
    np.testing.assert_allclose(noise, shape * np.mean(y * y / shape), rtol=1e-4)
    fit = kmref.tune_gp(
        5 * RBF(), far, y, noise_variance=0.01, fixed=["noise_variance", "kernel.lengthscale"]
    )
    assert fit.kernel.scale == pytest.approx(np.mean(y * y) - 0.01, rel=1e-4)
    assert fit.noise_variance == 0.01


def test_tuning_stops_where_the_free_gradient_vanishes():
    X, y = data(40)
    options = {"fixed": ["kernel.lengthscale[1]"], "bounds": {"noise_variance": (0.1, np.inf)}}
    fit = kmref.tune_gp(3 * RBF((0.3, 1.5)), X, y, noise_variance=1.0, **options)
    gradient = kmref.likelihood_gradient(fit)
    assert fit.kernel.kernel.lengthscale[1] == 1.5
    assert 0.1 <= fit.noise_variance < 0.1 + 1e-12
    assert gradient["noise_variance"] < -1
    assert abs(gradient["scale"]) + abs(gradient["kernel.lengthscale[0]"]) < 1e-3


def test_a_parameter_that_is_0_or_fixed_stays():
    X, y = data(10)
    fit = kmref.tune_gp(RBF(0.3) + Constant(0), X, y, noise_variance=0)
    assert fit.noise_variance == fit.kernel.right.value == 0
    assert abs(kmref.likelihood_gradient(fit)["left.lengthscale"]) < 1e-3
    assert kmref.tune_gp(RBF(0.3), X, y, noise_variance=0, fixed="lengthscale").kernel == RBF(0.3)
    with pytest.raises(kmref.ConvergenceError, match="max_evaluations=2"):
        kmref.tune_gp(RBF(0.3), X, y, noise_variance=1, max_evaluations=2)


@pytest.mark.parametrize("unit", [1e-12, 1e12])
@pytest.mark.parametrize(
    ("bounds", "best"), [((1 / 9, 9), 1), ((4, 9), 4), ((0, 4), 1), ((3, 4), 3)]
)
def test_the_maximum_between_bounds_or_on_one(unit, bounds, best):
    problem, limits = (Constant(0), np.arange(50), np.full(50, unit**0.5)), unit * np.array(bounds)
    fit = kmref.tune_gp(*problem, noise_variance=4 * unit, bounds={"noise_variance": limits})
    assert fit.noise_variance / unit == pytest.approx(best, rel=1e-3)
    assert not fit.at_edge and not fit.flat


LINE = np.linspace(0, 6, 40)
SINE = np.sin(LINE) + 0.1 * np.random.default_rng(0).normal(size=40)


@dataclass(frozen=True)
class Bell(kmref.Kernel):
    """An RBF whose fields have other names and other units."""

    sigma: float = 1.0
    sharpness: float = 1.0

    @staticmethod
    def formula(x: R, z: R, sigma: R, sharpness: R) -> R:
        return sigma**2 * exp(-sharpness * sqdist(x, z, 1))


@pytest.mark.parametrize("kernel", [1.0 * RBF(), Bell()], ids=str)
@pytest.mark.parametrize(("a", "b"), [(100, 1), (1e-7, 1e6), (1e12, 1e-9)])
def test_a_plain_start_finds_the_maximum_in_any_units(kernel, a, b):
    fit = kmref.tune_gp(kernel, a * LINE, b * SINE, noise_variance=0.1)
    assert fit.log_marginal_likelihood + 40 * np.log(b) == pytest.approx(31.496, abs=1e-3)
    assert not fit.at_edge and not fit.flat


def test_a_dot_product_kernel_in_any_units():
    plain, scaled = (
        kmref.tune_gp(Polynomial(3), a * LINE, b * SINE, noise_variance=0.1)
        for a, b in ((1, 1), (1e5, 1e-6))
    )
    np.testing.assert_allclose(scaled.mean(1e5 * LINE) * 1e6, plain.mean(LINE), atol=1e-3)


def test_a_period_is_found_from_a_plain_start():
    rng = np.random.default_rng(0)
    t = rng.uniform(0, 50, 60)
    y = np.sin(2 * t) + 0.5 * np.cos(4 * t) + 0.2 * rng.normal(size=60)
    fit = kmref.tune_gp(1.0 * Periodic(1.0), 300 * t, y, noise_variance=0.1)
    assert fit.kernel.kernel.period == pytest.approx(300 * np.pi, rel=0.01)


def test_raw_diabetes_gives_the_fit_of_standardised_diabetes():
    X, y = (part[:210] for part in datasets.load_diabetes(return_X_y=True, scaled=False))
    standard = (X - X.mean(axis=0)) / X.std(axis=0)
    raw, tidy = (
        kmref.tune_gp(1.0 * RBF([1.0] * 10), A, b, noise_variance=0.1)
        for A, b in ((X, y), (standard, y / 100))
    )
    np.testing.assert_allclose(raw.mean(X), 100 * tidy.mean(standard), atol=0.5)
    assert np.mean((raw.mean(X) - y) ** 2) < 0.55 * y.var()


@pytest.mark.parametrize("load", [datasets.load_breast_cancer, datasets.load_digits])
def test_raw_data_are_not_explained_as_noise(load):
    X, y = load(return_X_y=True)
    fit = kmref.tune_gp(1.0 * RBF(), X[:300:2], y[:300:2], noise_variance=0.1)
    assert np.mean((fit.mean(X[1:300:2]) - y[1:300:2]) ** 2) < 0.4 * y.var()


def test_a_plateau_is_named():
    X = np.column_stack([LINE, np.ones(40)])
    fit = kmref.tune_gp(1.0 * RBF((1.0, 1.0)), X, SINE, noise_variance=0.1)
    assert fit.flat == ("kernel.lengthscale[1]",) and not fit.at_edge
    held = {"kernel.lengthscale": (1e-5, 1e-3)}
    stuck = kmref.tune_gp(1.0 * RBF(1e-4), LINE, SINE, noise_variance=0.1, bounds=held)
    assert "kernel.lengthscale" in stuck.flat


def test_a_climb_that_ends_on_a_plateau_steps_off_it(monkeypatch):
    monkeypatch.setattr("kmref.methods.tuning.starts.ladder", lambda scales: [])
    fit = kmref.tune_gp(1.0 * RBF(1e9), LINE, SINE, noise_variance=0.1)
    assert fit.log_marginal_likelihood == pytest.approx(31.496, abs=1e-3)


def test_without_noise_the_fit_is_the_best_on_the_edge_of_float64():
    x, options = np.linspace(0, 6, 20), {"noise_variance": 1e-8, "fixed": ["noise_variance"]}
    fit = kmref.tune_gp(1.0 * RBF(), x, x**2, **options)
    assert fit.at_edge and fit.noise_variance == 1e-8 and 5e12 < fit.condition < 1e13
    np.testing.assert_allclose(fit.mean(x[1:] - 0.1), (x[1:] - 0.1) ** 2, atol=1e-3)
    for length in 4, 5, 6, 8, 10:  # the same scale keeps about the same condition number
        other = kmref.fit_gp(fit.kernel.scale * RBF(length), x, x**2, noise_variance=1e-8)
        assert other.log_marginal_likelihood < fit.log_marginal_likelihood
    wide = kmref.tune_gp(1.0 * RBF(), 1e4 * x, x**2, **options)
    assert wide.log_marginal_likelihood == pytest.approx(fit.log_marginal_likelihood, abs=0.05)


def test_a_start_that_float64_refuses_is_left_behind():
    assert kmref.tune_gp(1e9 * RBF(50.0), LINE, np.sin(LINE), noise_variance=0).at_edge
    fit = kmref.tune_gp(1e9 * RBF(50.0), LINE, SINE, noise_variance=1e-30)
    assert fit.log_marginal_likelihood == pytest.approx(31.496, abs=1e-3)
    twice = np.repeat(LINE[::4], 2)
    fit = kmref.tune_gp(
        RBF() * 1e9, twice, 1e4 * twice, noise_variance=1e-9, fixed="noise_variance"
    )
    assert fit.at_edge
    with pytest.raises(kmref.PrecisionError, match=r"any scale.*singular.*larger noise_variance"):
        kmref.tune_gp(1.0 * RBF(), [0, 0, 1], [1, 2, 3], noise_variance=0)


def test_a_good_start_is_climbed_alone(monkeypatch):
    calls, real = [], Landscape.with_slopes
    monkeypatch.setattr(Landscape, "with_slopes", lambda *given: calls.append(1) or real(*given))
    year, ppm = (part[:210] for part in kmref.datasets.co2())
    kernel = 100 * RBF(30.0) + 6 * Periodic(1.0, 1.3)
    fit = kmref.tune_gp(kernel, year, ppm - ppm.mean(), noise_variance=0.1)
    assert fit.kernel.right.kernel.period == pytest.approx(1, abs=0.01) and len(calls) < 50


def test_a_bayesian_optimisation_goes_on_as_its_points_crowd_together():
    def branin(u):
        a, b = 15 * u[:, 0] - 5, 15 * u[:, 1]
        valley = b - 5.1 / (4 * np.pi**2) * a * a + 5 / np.pi * a - 6
        return valley**2 + 10 * (1 - 1 / (8 * np.pi)) * np.cos(a) + 10

    rng = np.random.default_rng(0)
    X, options = rng.random((40, 2)), {"noise_variance": 1e-10, "fixed": "noise_variance"}
    for _ in range(3):
        fit, Z = (
            kmref.tune_gp(1.0 * RBF((1.0, 1.0)), X, branin(X), **options),
            rng.random((2000, 2)),
        )
        spread = np.sqrt(fit.variance(Z))
        u = (branin(X).min() - fit.mean(Z)) / spread
        improvement = spread * (u * ndtr(u) + np.exp(-u * u / 2) / np.sqrt(2 * np.pi))
        X = np.vstack([X, Z[improvement.argmax()]])
    assert fit.at_edge and branin(X).min() < 0.45

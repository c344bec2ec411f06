"""Gradients against differences in mpmath, and tuning against known maxima."""

import itertools

import numpy as np
import pytest
from mpmath import mp, mpf

import kmref
from kmref import RBF, Constant, Matern, Periodic, Polynomial
from kmref.kernels.gradients import gradient_product
from kmref.kernels.products import product
from kmref.methods.gp import condition_on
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
    fit = kmref.tune_gp(5 * RBF(), far, y, noise_variance=0.01, fixed="noise_variance")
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


@pytest.mark.parametrize("unit", [1.0, 1e-12])
@pytest.mark.parametrize(
    ("start", "bounds", "stops"),
    [
        (1.02, (0, 9), True),
        (1.2, (0, 9), False),
        (4, (4, 9), True),
        (4, (3, 4), False),
        (0.9, (0, 0.9), True),
        (0.9, (0.9, 9), False),
    ],
)
def test_a_search_that_is_refused_stops_only_at_a_maximum(start, bounds, stops, unit, monkeypatch):
    """The best noise is 1 here, with a standard error of 0.2."""

    def refuse(*arguments):
        raise kmref.PrecisionError("no step")

    monkeypatch.setattr("kmref.methods.gp_tuning.condition_on", refuse)
    problem, limits = (Constant(0), np.arange(50), np.full(50, unit**0.5)), unit * np.array(bounds)
    options = {"noise_variance": unit * start, "bounds": {"noise_variance": limits}}
    if stops:
        assert kmref.tune_gp(*problem, **options).noise_variance == unit * start
    else:
        with pytest.raises(kmref.ConvergenceError, match=r"still rising.*no step"):
            kmref.tune_gp(*problem, **options)


@pytest.mark.parametrize("refused", [None, 1])
@pytest.mark.parametrize("unit", [1e-12, 1e12])
def test_the_search_passes_a_refusal_and_finds_a_maximum_between_bounds(unit, refused, monkeypatch):
    calls = itertools.count()

    def refuse_once(*arguments):
        if next(calls) == refused:
            raise kmref.PrecisionError("no step")
        return condition_on(*arguments)

    monkeypatch.setattr("kmref.methods.gp_tuning.condition_on", refuse_once)
    problem = Constant(0), np.arange(50), np.full(50, unit**0.5)
    bounds = {"noise_variance": (unit / 9, unit * 9)}
    fit = kmref.tune_gp(*problem, noise_variance=4 * unit, bounds=bounds)
    assert fit.noise_variance / unit == pytest.approx(1, rel=1e-3)

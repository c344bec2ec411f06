"""The recipes of docs/own-kernel.md agree with NumPy's statement of each, under the checker."""

import numpy as np
import pytest

import kmref
from docs import redraw
from tests.zoo.book_kernels import distance


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    return redraw.execute(redraw.DOCS / "own-kernel.md", tmp_path_factory.mktemp("page"))


def mixture(k, X, Z):
    r, lag = distance(X, Z), (X[:, None] - Z).sum(axis=-1)
    parts = (2, 3.0, 1.0), (0.5, 0.7, 0.3)
    return sum(w * np.exp(-((r / s) ** 2) / 2) * np.cos(2 * np.pi * lag / p) for w, s, p in parts)


def gibbs(k, X, Z):
    a, b = k.base + k.growth * X[:, None] ** 2, k.base + k.growth * Z**2
    size = np.hypot(a, b)
    return (np.sqrt(2 * (a / size) * (b / size)) * np.exp(-(((X[:, None] - Z) / size) ** 2))).prod(
        2
    )


def change_point(k, X, Z):
    s, t = (np.exp(-np.logaddexp(0, 2 * (k.at - P[:, 0]) / k.width)) for P in (X, Z))
    return np.outer(1 - s, 1 - t) * k.before(X, Z) + np.outer(s, t) * k.after(X, Z)


def great_circle(k, X, Z):
    A, B = (P / np.linalg.norm(P, axis=1, keepdims=True) for P in (X, Z))
    return np.exp(-2 * np.arctan2(distance(A, B), distance(A, -B)) / k.radians)


RECIPES = {
    mixture: lambda page: page["mixture"],
    gibbs: lambda page: page["Gibbs"](0.8, 0.4),
    change_point: lambda page: page["ChangePoint"](kmref.RBF(0.5), kmref.Matern(1.5, 2), 0.3, 0.7),
    great_circle: lambda page: page["GreatCircle"](0.6),
}


@pytest.mark.parametrize("function", RECIPES)
def test_values_and_slopes(page, function):
    kernel, X = RECIPES[function](page), np.random.default_rng(1).normal(size=(8, 2))
    assert kmref.audit(function(kernel, X, X), kernel, X).verdict == "right"
    name, value = next(iter(kernel.parameters.items()))
    up, down = (kernel.with_parameters({name: value * (1 + h)})(X) for h in (1e-6, -1e-6))
    np.testing.assert_allclose(kmref.kernel_gradient(kernel, X)[0], (up - down) / 2e-6, atol=1e-8)


@pytest.mark.calibration
@pytest.mark.parametrize("function", RECIPES)
def test_the_checker(page, function):
    kernel, facts = RECIPES[function](page), {"max_rows": 20, "dims": (1, 2, 3)}
    assert (report := kmref.check(function, kernel, **facts)).verdict == "right", str(report)
    assert kmref.check(lambda k, X, Z: function(k, X, Z) * 1.000001, kernel).verdict == "wrong"
    assert (report := kmref.check_kernel(kernel, **facts)).verdict == "right", str(report)

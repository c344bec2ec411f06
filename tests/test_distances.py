"""Every route to a distance keeps its digits, whatever the shape of the data."""

from dataclasses import dataclass

import numpy as np
import pytest

import kmref
from kmref import RBF, Constant, Laplacian, Matern, RationalQuadratic
from kmref.arithmetic import distances, dot


def shaped(shape, n, d):
    rng = np.random.default_rng(d)
    noise, far = rng.normal(size=(n, d)), 1e7 * rng.normal(size=(40, d))
    return {
        "normal": noise,
        "offset": noise + 1e9,
        "three clusters": noise + far[rng.integers(3, size=n)],
        "forty clusters": noise + far[rng.integers(40, size=n)],
        "nested clusters": noise
        + far[rng.integers(2, size=n)]
        + far[rng.integers(5, size=n)] / 1e4,
        "line": noise[:, :1] * noise[0] + 1e-9 * noise,
        "outlier": np.vstack([far[:1], noise[1:]]),
        "unsampled outlier": np.vstack([noise[:2], far[:1] * 1e160, noise[3:]]),
        "unsampled twins": np.where(np.arange(n)[:, None] % 7 > 1, noise[2] + 1e-9 * noise, noise),
        "equal": np.ones((n, d)),
    }[shape]


SHAPES = ["normal", "offset", "three clusters", "forty clusters", "nested clusters", "line"]
SHAPES += ["outlier", "unsampled outlier", "unsampled twins", "equal"]


@pytest.mark.parametrize("per_column", [False, True])
@pytest.mark.parametrize("d", [21, 260, 601])
@pytest.mark.parametrize("shape", SHAPES)
@np.errstate(all="ignore")
def test_squared_distances_are_those_of_subtracting(shape, d, per_column):
    X, scale = shaped(shape, 240, d), np.linspace(0.7, 3, d) if per_column else np.float64(0.7)
    true = np.array([np.square((x - X[::5]) / scale).sum(axis=1) for x in X])
    whole = distances.sqdist(X[:, None], X[None], scale)
    np.testing.assert_allclose(whole[:, ::5], true, rtol=5e-15)


@pytest.mark.parametrize(
    "kernel",
    [
        RBF((1, 2, 3)),
        RBF(1e-40),
        Laplacian(2),
        Laplacian((1, 2, 3)),
        Matern(0.02),
        Matern(1.5, 1e-160),  # its squares overflow, so the entries are repaired
        Constant(3),
        (2 * Matern(2.5) + Constant(1) * RationalQuadratic(2)) ** 2,
    ],
    ids=repr,
)
def test_one_triangle_gives_the_whole_matrix(kernel):
    X = np.random.default_rng(0).normal(size=(81, 3))
    X[:3] = [[0, 0, 0], [1e-170, 0, 0], [0, 0, 0]]
    if kernel == Matern(1.5, 1e-160):
        X[4:] *= 1e-160
    np.testing.assert_allclose(kernel(X), kernel(X, X.copy()), rtol=1e-15, strict=True)


@pytest.mark.parametrize("kernel", [RBF(0.7), Laplacian(0.7)], ids=repr)
def test_a_thousand_terms_whose_rounding_errors_line_up(kernel):
    """Each point repeats eight values, and the two kinds of step differ a hundredfold."""
    rng, d = np.random.default_rng(0), 1000
    signs = np.repeat(rng.choice([-1.0, 1.0], (260, 8)), d // 8, axis=1)
    X = signs * rng.uniform(0.6, 0.9, (260, 1)) / (d**0.5 if kernel == RBF(0.7) else d)
    true = kmref.exact.gram(kernel, X[:1], 1.01 * X[:100])
    assert np.abs(kernel(X, 1.01 * X)[:1, :100] - true).max() <= 4e-15


def test_a_subclass_with_another_formula_is_not_taken_to_be_radial():
    @dataclass(frozen=True)
    class Flat(RBF):
        @staticmethod
        def formula(x, z, lengthscale):
            return dot(x, z) / lengthscale

    X = np.arange(100.0)
    assert np.array_equal((Flat(2) + kmref.Constant(1))(X), np.outer(X, X) / 2 + 1)

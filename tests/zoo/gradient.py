"""Sound and faulty derivatives of a kernel by its log parameters."""

import math

import numpy as np
from scipy import special

import kmref
from tests.zoo import Collection
from tests.zoo.gram_sound import expanded, squared_distances
from tests.zoo.solvers import sklearn_kernel

SPECIMENS = zoo = Collection(operation="gradient")


def from_sklearn(k, X, Z):
    """scikit-learn differentiates k(X, X) only, so Z is stacked under X."""
    G = sklearn_kernel(k)(np.vstack([X, Z]), eval_gradient=True)[1]
    return np.moveaxis(G[: len(X), len(X) :], -1, 0)


@zoo.right("rbf")
@zoo.right("rbf", dtype="float16")
def closed_form(k, X, Z):
    s = squared_distances(X, Z) / k.lengthscale**2
    return [s * np.exp(-s / 2)]


@zoo.right("rbf", per_column=True, dtype="float32")
def one_lengthscale_per_column(k, X, Z=None):
    scale = np.array(k.lengthscale, X.dtype)
    terms = ((X / scale)[:, None] - ((X if Z is None else Z) / scale)[None]) ** 2
    return np.moveaxis(terms, -1, 0) * np.exp(-terms.sum(-1) / 2)


@zoo.right("matern32", dtype="float32")
def product_rule(k, X, Z):
    s = np.sqrt(3 * squared_distances(X, Z)) / k.lengthscale
    return [(1 + s) * s * np.exp(-s) - s * np.exp(-s)]


@zoo.right("periodic")
@zoo.right("periodic", dtype="float32")
def angles_first(k, X, Z):
    angles = (X * (np.pi / k.period))[:, None] - (Z * (np.pi / k.period))[None]
    s = (np.sin(angles) ** 2).sum(-1) / k.lengthscale**2
    by_period = 2 * (angles * np.sin(2 * angles)).sum(-1) / k.lengthscale**2
    return np.stack([by_period, 4 * s]) * np.exp(-2 * s)


@zoo.right("polynomial")
def complex_step(k, X, Z):
    step, t = 1 + 1e-20j, k.gamma * X @ Z.T
    return [(base**k.degree).imag * 1e20 for base in (t * step + k.coef0, t + k.coef0 * step)]


@zoo.right(kmref.Matern(3.5, 0.7))
def bessel_of_lower_order(k, X, Z):
    s = np.maximum(np.sqrt(2 * k.nu * squared_distances(X, Z)) / k.lengthscale, 1e-30)
    return [2 / math.gamma(k.nu) * (s / 2) ** k.nu * s * special.kv(k.nu - 1, s)]


@zoo.right(["matern52", 4 * kmref.RBF(60.0) + 0.1 * kmref.Matern(0.5, 0.1)], max_rows=70)
def scikit_learn(k, X, Z):
    return from_sklearn(k, X, Z)


@zoo.unstable("rbf", "cancels")
def expansion(k, X, Z):
    s = expanded(X, Z) / k.lengthscale**2
    return [s * np.exp(-s / 2)]


@zoo.unstable("rational_quadratic")
def textbook_power(k, X, Z):
    t = squared_distances(X, Z) / (2 * k.alpha * k.lengthscale**2)
    return k.alpha * (1 + t) ** -k.alpha * np.stack([t / (1 + t) - np.log(1 + t), 2 * t / (1 + t)])


@zoo.wrong(kmref.Matern(3.5), "finite differences")
def scikit_learn_general_matern(k, X, Z):
    return from_sklearn(k, X, Z)


@zoo.wrong("rbf", "finite differences")
def central_differences(k, X, Z):
    up, down = (kmref.RBF(k.lengthscale * math.exp(step))(X, Z) for step in (1e-5, -1e-5))
    return [(up - down) / 2e-5]


@zoo.wrong("matern32", "not by its logarithm")
def by_the_parameter(k, X, Z):
    return [product_rule(k, X, Z)[0] / k.lengthscale]


@zoo.wrong("rbf", "by log γ", dtype="float32")
def by_log_gamma(k, X, Z):
    return [closed_form(k, X, Z)[0] / -2]


@zoo.wrong("periodic", "alphabetical")
def sorted_parameters(k, X, Z):
    return angles_first(k, X, Z)[::-1]


@zoo.wrong("periodic", "for period, the sign")
def one_sign_wrong(k, X, Z):
    return angles_first(k, X, Z) * [[[-1]], [[1]]]


@zoo.wrong("rbf", "rescaled by 1/√2")
def lengthscale_convention(k, X, Z):
    return closed_form(kmref.RBF(k.lengthscale / 2**0.5), X, Z)


@zoo.wrong("rational_quadratic")
def one_parameter_missing(k, X, Z):
    return textbook_power(k, X, Z)[1:]


@zoo.wrong("matern12")
def divides_by_a_zero_distance(k, X, Z):
    s = squared_distances(X, Z) / k.lengthscale**2
    return [s / np.sqrt(s) * np.exp(-np.sqrt(s))]


@zoo.wrong("matern12")
def epsilon_under_the_root(k, X, Z):
    s = squared_distances(X, Z) / k.lengthscale**2
    return [s / np.sqrt(s + 1e-12) * np.exp(-np.sqrt(s + 1e-12))]


@zoo.wrong(4 * kmref.RBF(60.0) + 0.1 * kmref.RBF(0.01))
def scale_missing_from_the_chain_rule(k, X, Z):
    return from_sklearn(k, X, Z) / [[[1]], [[1]], [[1]], [[k.right.scale]]]


@zoo.wrong("rbf")
def last_tile_dropped(k, X, Z):
    G = closed_form(k, X, Z)[0]
    G[256:] = 0
    return [G]
